//! The symbol table.
//!
//! Assigning to a symbol that a late expression holds makes a new symbol of the same name, so that the expression
//! keeps the value that it saw.

use bumpalo::Bump;
use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::{Expr, Meaning, Reference, SymbolId, Symbols, Value};
use gfxasm_target::Processor;
use hashbrown::HashMap;

use crate::assembler::Assembler;
use crate::evaluate::Variable;
use crate::name_index::{NameIndex, Vacancy};
use crate::sections::Position;
use crate::sources::Location;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    Label(Position),
    Constant(i64),
    /// An index into [`SymbolTable::variables`].
    Variable(u32),
    Common {
        alignment: u64,
    },
    Lds {
        alignment: u64,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Symbol<'s> {
    pub name: &'s [u8],
    pub definition: Definition,
    /// `STB_*`, where a directive has chosen one.
    pub binding: Option<u8>,
    /// `STT_*`.
    pub kind: u8,
    /// `STV_*`, and the other bits of `st_other`.
    pub other: u8,
    /// An index into [`SymbolTable::sizes`].
    pub size: Option<u32>,
    /// The file lists symbols in the order of their first use. 0 stands for none so far.
    pub order: u32,
    /// Left out of the file unless a relocation needs it.
    pub temporary: bool,
    /// Made by the assembler. Its name serves only messages and text.
    pub anonymous: bool,
    pub redefinable: bool,
    /// Some late expression refers to it.
    pub held: bool,
    pub in_relocation: bool,
    /// The assembler counts registers in it.
    pub counts_registers: bool,
}

pub struct SymbolTable<'s> {
    arena: &'s Bump,
    pub all: Vec<Symbol<'s>>,
    by_name: NameIndex,
    pub variables: Vec<Variable>,
    pub sizes: Vec<(Value, Option<Location>)>,
    /// For each number, the label before this point and the one after it.
    numeric: HashMap<u64, [Option<SymbolId>; 2]>,
    uses: u32,
    /// Values of variables that were found in another epoch are stale.
    pub epoch: u32,
    pub uses_gnu_extensions: bool,
}

impl<'s> std::ops::Index<SymbolId> for SymbolTable<'s> {
    type Output = Symbol<'s>;

    fn index(&self, id: SymbolId) -> &Symbol<'s> {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolId> for SymbolTable<'_> {
    fn index_mut(&mut self, id: SymbolId) -> &mut Self::Output {
        &mut self.all[id.0 as usize]
    }
}

impl<'s> SymbolTable<'s> {
    pub fn new(arena: &'s Bump) -> SymbolTable<'s> {
        SymbolTable {
            arena,
            all: Vec::with_capacity(28),
            by_name: NameIndex::default(),
            variables: Vec::new(),
            sizes: Vec::new(),
            numeric: HashMap::new(),
            uses: 0,
            epoch: 0,
            uses_gnu_extensions: false,
        }
    }

    #[inline(always)]
    fn search(&self, name: &[u8]) -> Result<SymbolId, Vacancy> {
        self.by_name.search(name, |id| self[id].name)
    }

    #[inline(never)]
    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.search(name).ok()
    }

    /// The symbol of this name, which is made if there is none.
    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        self.search(name).unwrap_or_else(|vacancy| self.insert(name, vacancy))
    }

    #[inline(never)]
    fn insert(&mut self, name: &[u8], vacancy: Vacancy) -> SymbolId {
        let name = self.arena.alloc_slice_copy(name);
        let id = self.push(Symbol { name, temporary: name.starts_with(b".L"), ..Symbol::default() });
        self.by_name.insert(vacancy, id);
        id
    }

    /// Adds a symbol that no name leads to.
    pub fn push(&mut self, symbol: Symbol<'s>) -> SymbolId {
        self.all.push(symbol);
        SymbolId(self.all.len() as u32 - 1)
    }

    /// Makes the name of `old` lead to a new symbol.
    pub fn replace(&mut self, old: SymbolId, symbol: Symbol<'s>) -> SymbolId {
        let (name, new) = (self[old].name, self.push(symbol));
        self.by_name.replace(name, old, new);
        new
    }

    /// Gives the symbol its place in the file, if it has none yet.
    #[inline]
    pub fn register(&mut self, id: SymbolId) {
        if self[id].order == 0 {
            self.uses += 1;
            self[id].order = self.uses;
        }
    }

    /// Registers the symbols of a value that goes into the output.
    pub fn register_all(&mut self, value: &Value) {
        if let Value::Late(expr) = value {
            expr.symbols().for_each(|id| self.register(id));
        }
    }

    /// The symbol that a new definition of `id`'s name goes to, or `None` if there cannot be one.
    #[inline]
    pub fn for_definition(&mut self, mut id: SymbolId) -> Option<SymbolId> {
        if self[id].definition != Definition::Undefined {
            if !self[id].redefinable {
                return None;
            }
            if self[id].held {
                let successor = Symbol { held: false, ..self[id].clone() };
                (self[id].temporary, self[id].binding) = (true, None);
                id = self.replace(id, successor);
            }
            self[id].order = 0;
        }
        self.register(id);
        Some(id)
    }

    pub fn set_size(&mut self, id: SymbolId, size: Value, location: Option<Location>) {
        self[id].size = Some(self.sizes.len() as u32);
        self.sizes.push((size, location));
    }

    /// Sets the type, unless the symbol has one that says more.
    pub fn refine_kind(&mut self, id: SymbolId, kind: u8) {
        let rank = |kind| [STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_GNU_IFUNC, STT_TLS].iter().position(|&it| it == kind);
        if rank(kind).unwrap_or(usize::MAX) >= rank(self[id].kind).unwrap_or(usize::MAX) {
            self[id].kind = kind;
        }
        self.register(id);
    }

    /// The name, for a message.
    pub fn shown(&self, id: SymbolId) -> Printable<'s> {
        Printable(self[id].name)
    }

    /// The symbols of `1f` and its like that no label followed.
    pub fn unmet_forward_labels(&self) -> Vec<u64> {
        let mut numbers: Vec<u64> = self.numeric.iter().filter(|entry| entry.1[1].is_some()).map(|it| *it.0).collect();
        numbers.sort_unstable();
        numbers
    }
}

impl<'s> Assembler<'s> {
    /// A symbol that only the assembler can name.
    pub fn anonymous_symbol(&mut self, shown: &'s [u8]) -> SymbolId {
        let name = self.echo.as_mut().map_or(shown, |echo| echo.fresh_name(&self.symbols, self.arena));
        self.symbols.push(Symbol { name, temporary: true, anonymous: true, held: true, ..Symbol::default() })
    }

    /// Defines an undefined symbol as the current position.
    pub fn place_label(&mut self, id: SymbolId) {
        self.symbols[id].definition = Definition::Label(self.sections.position());
        self.symbols.register(id);
        if self.sections.current().flags & SHF_TLS != 0 {
            self.symbols[id].kind = STT_TLS;
        }
        self.echo_label(id);
    }

    /// A new label at the current position.
    pub fn label_here(&mut self) -> SymbolId {
        let id = self.anonymous_symbol(b".");
        self.place_label(id);
        id
    }

    pub fn numeric_label(&mut self, number: u64) {
        let awaited = self.symbols.numeric.get(&number).and_then(|labels| labels[1]);
        let id = awaited.unwrap_or_else(|| self.anonymous_symbol(b"."));
        self.symbols.numeric.insert(number, [Some(id), None]);
        self.place_label(id);
    }

    #[inline(never)]
    fn resolve_label(&mut self, reference: Reference<'_>) -> Result<SymbolId, String> {
        Ok(match reference {
            Reference::Name(name) | Reference::Relocated(name) => self.symbols.named(name),
            Reference::Here => self.label_here(),
            Reference::Backward(number) => (self.symbols.numeric.get(&number).and_then(|labels| labels[0]))
                .ok_or_else(|| format!("there is no label `{number}:` before this"))?,
            Reference::Forward(number) => match self.symbols.numeric.get(&number).and_then(|labels| labels[1]) {
                Some(id) => id,
                None => {
                    let id = self.anonymous_symbol(self.arena.alloc_slice_copy(format!("{number}f").as_bytes()));
                    *self.symbols.numeric.entry(number).or_default()[1].insert(id)
                }
            },
        })
    }
}

impl Symbols for Assembler<'_> {
    fn number(&self, name: &[u8]) -> Option<i64> {
        // Short names are searched without any call, which spares saving registers.
        let id = if name.len() <= 16 { self.symbols.search(name).ok() } else { self.symbols.find(name) }?;
        if let Definition::Constant(value) = self.symbols[id].definition { Some(value) } else { None }
    }

    fn resolve(&mut self, reference: Reference<'_>) -> Result<Meaning, String> {
        let id = if let Reference::Name(name) = reference {
            let id = self.symbols.named(name);
            let known = match self.symbols[id].definition {
                Definition::Constant(value) => Some(value),
                Definition::Variable(_) => self.variable_as_constant(id),
                _ => None,
            };
            if let Some(value) = known {
                return Ok(Meaning::Constant(value));
            }
            id
        } else {
            self.resolve_label(reference)?
        };
        self.symbols[id].held = true;
        Ok(Meaning::Symbol(id))
    }

    fn evaluate_now(&mut self, expr: &Expr) -> Result<i64, String> {
        self.absolute(expr)
    }

    fn processor(&self) -> Option<Processor> {
        Some(self.settings.processor())
    }

    fn keeps_spelling(&self) -> bool {
        self.echo.is_some()
    }
}
