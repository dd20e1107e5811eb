//! The symbol table.
//!
//! Assigning to a symbol that a late expression holds makes a new symbol of the same name, so that the expression
//! keeps the value that it saw.

use bumpalo::Bump;
use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::{Expr, ExprValue, Specifier, SymbolId};
use hashbrown::{HashMap, HashSet};

use super::name_index::{NameHash, NameIndex};
use super::sections::SectionPoint;
use crate::environment::SourceSpan;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    Label(SectionPoint),
    Constant(i64),
    /// An index into [`SymbolTable::variables`].
    Variable(u32),
    /// Each of these two with its alignment.
    Common(u64),
    Lds(u64),
}

#[derive(Clone, Debug, Default)]
pub struct SymbolRecord<'s> {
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
    /// Its name now leads to another symbol.
    pub is_replaced: bool,
    pub in_relocation: bool,
    /// The assembler counts registers in it.
    pub counts_registers: bool,
}

pub struct SymbolTable<'s> {
    arena: &'s Bump,
    pub all: Vec<SymbolRecord<'s>>,
    by_name: NameIndex,
    pub variables: Vec<Variable>,
    pub sizes: Vec<(ExprValue, Option<SourceSpan>)>,
    numeric: HashMap<u64, [Option<SymbolId>; 2]>,
    invented: HashSet<&'s [u8]>,
    next_invented: u64,
    /// The versioned symbols that take the place of others.
    pub renamed: HashMap<SymbolId, SymbolId>,
    uses: u32,
    /// Values of variables that were found in another epoch are stale.
    pub epoch: u32,
    pub uses_gnu_extensions: bool,
}

impl<'s> std::ops::Index<SymbolId> for SymbolTable<'s> {
    type Output = SymbolRecord<'s>;

    fn index(&self, id: SymbolId) -> &SymbolRecord<'s> {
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
        let (by_name, variables, sizes, numeric, invented, next_invented, renamed, uses, epoch) = Default::default();
        let (all, uses_gnu_extensions) = (Vec::with_capacity(28), false);
        SymbolTable {
            arena,
            all,
            by_name,
            variables,
            sizes,
            numeric,
            invented,
            next_invented,
            renamed,
            uses,
            epoch,
            uses_gnu_extensions,
        }
    }

    /// Makes room for so many more symbols, if there is memory for that.
    pub fn expect(&mut self, count: usize) {
        _ = self.all.try_reserve(count);
        self.by_name.expect(count);
    }

    #[inline(always)]
    fn search(&self, name: &[u8]) -> Result<SymbolId, NameHash> {
        self.by_name.search(name, |id| self[id].name)
    }

    #[inline(always)]
    pub fn find_inline(&self, name: &[u8]) -> Option<SymbolId> {
        self.search(name).ok()
    }

    #[inline(never)]
    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.find_inline(name)
    }

    /// The symbol of this name, which is made if there is none.
    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        self.search(name).unwrap_or_else(|hash| self.insert(name, hash))
    }

    #[inline(never)]
    fn insert(&mut self, name: &[u8], hash: NameHash) -> SymbolId {
        let name = self.arena.alloc_slice_copy(name);
        let id = self.push(SymbolRecord { name, temporary: name.starts_with(b".L"), ..SymbolRecord::default() });
        self.by_name.insert(hash, id);
        id
    }

    /// Adds a symbol that no name leads to.
    pub fn push(&mut self, symbol: SymbolRecord<'s>) -> SymbolId {
        self.all.push(symbol);
        SymbolId(self.all.len() as u32 - 1)
    }

    /// Makes the name of `old` lead to a new symbol.
    pub fn replace(&mut self, old: SymbolId, symbol: SymbolRecord<'s>) -> SymbolId {
        let (name, new) = (self[old].name, self.push(symbol));
        self.by_name.replace(name, old, new);
        (self[old].is_replaced, self[new].is_replaced) = (true, false);
        new
    }

    /// Gives the symbol its place in the order of the file's symbol table, if it has none yet.
    #[inline]
    pub fn enlist(&mut self, id: SymbolId) {
        if self[id].order == 0 {
            self.uses += 1;
            self[id].order = self.uses;
        }
    }

    /// Enlists the symbols of a value that goes into the output.
    pub fn enlist_all(&mut self, value: &ExprValue) {
        if let ExprValue::Late(expr) = value {
            expr.symbols().for_each(|id| self.enlist(id));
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
                let successor = SymbolRecord { held: false, ..self[id].clone() };
                (self[id].temporary, self[id].binding) = (true, None);
                id = self.replace(id, successor);
            }
            self[id].order = 0;
        }
        self.enlist(id);
        Some(id)
    }

    pub fn set_size(&mut self, id: SymbolId, size: ExprValue, location: Option<SourceSpan>) {
        self[id].size = Some(self.sizes.len() as u32);
        self.sizes.push((size, location));
    }

    pub fn size(&self, id: SymbolId) -> Option<&ExprValue> {
        self[id].size.map(|index| &self.sizes[index as usize].0)
    }

    /// The label `number:` before this point, and the one after it.
    pub fn numeric(&mut self, number: u64) -> &mut [Option<SymbolId>; 2] {
        self.numeric.entry(number).or_default()
    }

    /// A name for an anonymous label in printed text, which the source has not used so far.
    pub fn invent_name(&mut self) -> &'s [u8] {
        loop {
            let name = &*self.arena.alloc_slice_copy(format!(".Ltmp{}", self.next_invented).as_bytes());
            self.next_invented += 1;
            if self.find(name).is_none() {
                self.invented.insert(name);
                return name;
            }
        }
    }

    /// Whether the source has come to use a name that an anonymous label already has.
    pub fn clashes_with_invented(&self, id: SymbolId) -> bool {
        self[id].temporary && !self[id].anonymous && self.invented.contains(self[id].name)
    }

    pub fn already_defined(&self, id: SymbolId) -> String {
        format!("`{}` is already defined", self.shown(id))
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

/// `add - subtract + constant`: the most that a relocation can express.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub add: Option<SymbolId>,
    pub subtract: Option<SymbolId>,
    pub constant: i64,
    pub specifier: Option<Specifier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    Cycle(SymbolId),
    DivisionByZero,
    /// A number was needed, and this symbol stood in the way.
    NotConstant(SymbolId),
}

/// A symbol that is set to a late expression.
#[derive(Debug)]
pub struct Variable {
    pub expr: Expr,
    pub location: Option<SourceSpan>,
    pub(super) memo: Option<Memo>,
    pub(super) being_evaluated: bool,
}

/// The last result of evaluating a variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Memo {
    pub epoch: u32,
    /// If it is an address, `add` is a label.
    pub result: Result<Linear, NoValue>,
    pub basis: Basis,
}

/// What a result rests on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Basis {
    /// The result is stale once this symbol is defined.
    pub undefined: Option<SymbolId>,
    /// One of the undefined symbols, which is watched so that a long chain is not evaluated again for each new link.
    pub awaited: Option<SymbolId>,
    pub labels: bool,
}

impl Variable {
    pub fn new(expr: Expr, location: Option<SourceSpan>) -> Variable {
        Variable { expr, location, memo: None, being_evaluated: false }
    }
}

impl Linear {
    pub fn number(constant: i64) -> Linear {
        Linear { constant, ..Linear::default() }
    }

    pub fn absolute(self) -> Result<i64, NoValue> {
        self.add.or(self.subtract).map_or(Ok(self.constant), |id| Err(NoValue::NotConstant(id)))
    }

    pub fn negated(self) -> Linear {
        Linear { add: self.subtract, subtract: self.add, constant: self.constant.wrapping_neg(), ..self }
    }
}
