//! Labels, assignments, and the directives that describe symbols.

use std::ops::Range;

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::{SymbolId, Term, Value, parse_constant, parse_expression, token};
use gfxasm_syntax::{Cursor, Error, Result};

use crate::assembler::Assembler;
use crate::budget::records_of;
use crate::evaluate::Variable;
use crate::scan;
use crate::sections::{Alignment, Pattern};
use crate::sources::Location;
use crate::symbols::{Definition, Symbol};

/// GNU's name, ELF's name, and the type that results.
const SYMBOL_TYPES: [(&str, &str, u8); 7] = [
    ("function", "STT_FUNC", STT_FUNC),
    ("object", "STT_OBJECT", STT_OBJECT),
    ("notype", "STT_NOTYPE", STT_NOTYPE),
    ("tls_object", "STT_TLS", STT_TLS),
    ("common", "STT_COMMON", STT_OBJECT),
    ("gnu_indirect_function", "STT_GNU_IFUNC", STT_GNU_IFUNC),
    ("gnu_unique_object", "gnu_unique_object", STT_OBJECT),
];

fn binding_name(binding: u8) -> &'static str {
    match binding {
        STB_LOCAL => "local",
        STB_WEAK => "weak",
        STB_GLOBAL => "global",
        _ => "unique",
    }
}

impl Assembler<'_> {
    /// Takes a symbol's name.
    pub fn symbol_operand(&mut self, cursor: &mut Cursor<'_>) -> Result<SymbolId> {
        let start = cursor.at;
        match &*token::symbol_name(cursor)? {
            b"" => Err(Error::new(cursor.span_from(start), "expected a symbol name")),
            name => Ok(self.symbols.named(name)),
        }
    }

    /// In gfxasm's dialect, a file may have a symbol and a section of one name.
    #[inline]
    fn apart_from_section(&mut self, id: SymbolId) -> SymbolId {
        let Symbol { name, temporary, kind, .. } = self.symbols[id];
        if kind != STT_SECTION || self.is_llvm() {
            return id;
        }
        self.symbols.replace(id, Symbol { name, temporary, ..Symbol::default() })
    }

    /// The symbol that a definition of `id`'s name goes to.
    #[inline]
    pub fn definable(&mut self, mut id: SymbolId, span: &Range<usize>) -> Result<SymbolId> {
        id = self.apart_from_section(id);
        (self.symbols.for_definition(id))
            .ok_or_else(|| Error::new(span.clone(), format!("`{}` is already defined", self.symbols.shown(id))))
    }

    pub fn label(&mut self, name: &[u8], span: Range<usize>, cursor: &Cursor<'_>) -> Result<()> {
        if name == b"." && span.len() == 1 {
            return Err(Error::new(span, "`.` cannot be a label"));
        }
        let id = self.symbols.named(name);
        let id = self.definable(id, &span)?;
        self.symbols[id].redefinable = false;
        self.place_label(id);
        self.label_placed(id, span, cursor);
        Ok(())
    }

    /// Takes the value for `name`, which stands at `span`. Gives the symbol, unless that is `.`.
    pub fn assignment(
        &mut self,
        name: &[u8],
        span: Range<usize>,
        cursor: &mut Cursor<'_>,
        redefinable: bool,
    ) -> Result<Option<SymbolId>> {
        let start = cursor.at;
        let (value, location) = self.operand_value(cursor)?;
        scan::expect_end(cursor)?;
        if name == b"." && span.len() == 1 {
            let location = self.location(cursor, span);
            self.put_origin(value, 0, location);
            return Ok(None);
        }
        if matches!(&value, Value::Late(expr) if matches!(expr.terms(), [Term::Symbol(_, Some(_))])) {
            return Err(Error::new(cursor.span_from(start), "a symbol cannot be set to a symbol with a specifier"));
        }
        let id = self.symbols.named(name);
        self.symbols[id].redefinable &= redefinable;
        let id = self.definable(id, &span)?;
        self.symbols[id].redefinable = redefinable;
        if self.echo.is_some() {
            self.echo_line(&[&".set ", &id, &", ", &value]);
        }
        self.symbols.register_all(&value);
        self.define(id, value, location);
        Ok(Some(id))
    }

    #[inline]
    pub(super) fn define(&mut self, id: SymbolId, value: Value, location: Option<Location>) {
        self.symbols[id].definition = match value {
            Value::Constant(value) => Definition::Constant(value),
            Value::Late(expr) => {
                self.budget.records += 1 + records_of(&expr);
                self.symbols.variables.push(Variable::new(expr, location));
                Definition::Variable(self.symbols.variables.len() as u32 - 1)
            }
        };
        if self.symbols[id].counts_registers {
            self.instructions.forget_peaks();
        }
    }

    /// `.set`, `.equ` and `.equiv`.
    pub(super) fn set(&mut self, cursor: &mut Cursor<'_>, redefinable: bool) -> Result<()> {
        let start = cursor.at;
        let name = token::symbol_name(cursor)?;
        let span = start..cursor.at;
        cursor.expect(b',')?;
        if let Some(id) = self.assignment(&name, span, cursor, redefinable)?.filter(|_| self.echo.is_some()) {
            self.echo_line(&[&"\t.no_dead_strip\t", &id]);
        }
        Ok(())
    }

    /// Takes a list of symbols. `change` gives a message if it fails.
    pub(super) fn each_symbol(
        &mut self,
        cursor: &mut Cursor<'_>,
        directive: &[u8],
        mut change: impl FnMut(&mut Self, SymbolId) -> std::result::Result<(), String>,
    ) -> Result<()> {
        scan::each_operand(cursor, |cursor| {
            let start = cursor.at;
            let id = self.symbol_operand(cursor)?;
            self.symbols.register(id);
            self.echo_line(&[&"\t", &directive, &"\t", &id]);
            change(self, id).map_err(|why| Error::new(cursor.span_from(start), why))?;
            if cursor.at_end() { Ok(()) } else { self.check_room(0, start..cursor.at) }
        })
    }

    pub(super) fn bind(&mut self, cursor: &mut Cursor<'_>, binding: u8) -> Result<()> {
        let directive: &[u8] = match binding {
            STB_GLOBAL => b".globl",
            STB_WEAK => b".weak",
            _ => b".local",
        };
        self.each_symbol(cursor, directive, |assembler, id| {
            let id = if binding == STB_LOCAL { id } else { assembler.apart_from_section(id) };
            assembler.symbols.register(id);
            let is_llvm = assembler.is_llvm();
            let symbol = &mut assembler.symbols[id];
            let name = Printable(symbol.name);
            if symbol.name.starts_with(b".L") && binding == STB_GLOBAL && is_llvm {
                return Err(format!("`{name}` cannot be global: a name that starts with `.L` is local"));
            }
            symbol.temporary &= is_llvm || !symbol.name.starts_with(b".L");
            match symbol.binding.replace(binding) {
                Some(old) if old != binding && binding != STB_WEAK && assembler.echo.is_none() => Err(format!(
                    "`{name}` is already {}, and cannot become {}",
                    binding_name(old),
                    binding_name(binding)
                )),
                _ => Ok(()),
            }
        })
    }

    pub(super) fn visibility(&mut self, cursor: &mut Cursor<'_>, directive: &[u8], visibility: u8) -> Result<()> {
        self.each_symbol(cursor, directive, |assembler, id| {
            assembler.symbols[id].other = assembler.symbols[id].other & !3 | visibility;
            Ok(())
        })
    }

    pub(super) fn symbol_type(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let id = self.symbol_operand(cursor)?;
        cursor.eat(b',');
        let start = cursor.at;
        let _ = cursor.eat(b'@') || cursor.eat(b'%') || cursor.eat(b'#');
        let name = token::symbol_name(cursor)?;
        let row = SYMBOL_TYPES.iter().find(|row| row.0.as_bytes() == &*name || row.1.as_bytes() == &*name);
        let Some(&(name, _, kind)) = row else {
            let error = Error::new(cursor.span_from(start), "unknown symbol type");
            return Err(error.with_help("the usual ones are @function and @object"));
        };
        if name == "gnu_unique_object" {
            self.symbols[id].binding = Some(STB_GNU_UNIQUE);
        }
        self.symbols.uses_gnu_extensions |= name.starts_with("gnu_");
        self.symbols.refine_kind(id, kind);
        self.echo_line(&[&"\t.type\t", &id, &",@", &name]);
        Ok(())
    }

    pub(super) fn symbol_size(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let id = self.symbol_operand(cursor)?;
        cursor.expect(b',')?;
        let start = cursor.at;
        let size = parse_expression(cursor, self)?;
        self.echo_line(&[&"\t.size\t", &id, &", ", &size]);
        let location = self.location_from(cursor, start);
        self.budget.count_value(&size);
        self.symbols.set_size(id, size, Some(location));
        Ok(())
    }

    /// `.comm` and `.lcomm`. On this target the alignment is an exponent.
    pub(super) fn common(&mut self, cursor: &mut Cursor<'_>, local: bool) -> Result<()> {
        let start = cursor.at;
        let id = self.symbol_operand(cursor)?;
        let name = cursor.span_from(start);
        cursor.expect(b',')?;
        let start = cursor.at;
        let size = parse_constant(cursor, self)?;
        let exponent = if cursor.eat(b',') { parse_constant(cursor, self)? } else { 0 };
        let numbers = cursor.span_from(start);
        if size < 0 || !(0..32).contains(&exponent) {
            return Err(Error::new(numbers, "expected a size, and an exponent from 0 to 31 for the alignment"));
        }
        match local {
            true => self.echo_line(&[&"\t.lcomm\t", &id, &",", &size]),
            false => self.echo_line(&[&"\t.comm\t", &id, &",", &size, &",", &exponent]),
        }
        let alignment = 1 << exponent;
        let is_repeated = self.symbols[id].definition == Definition::Common { alignment };
        let id = if is_repeated && !local { id } else { self.definable(id, &name)? };
        let symbol = &mut self.symbols[id];
        symbol.binding = Some(if local { STB_LOCAL } else { symbol.binding.unwrap_or(STB_GLOBAL) });
        (symbol.kind, symbol.redefinable, symbol.definition) = (STT_OBJECT, false, Definition::Common { alignment });
        self.symbols.set_size(id, size.into(), None);
        if self.symbols[id].binding != Some(STB_LOCAL) || self.echo.is_some() {
            return Ok(());
        }
        let section = self.usual_section(b".bss");
        self.in_section(section, |assembler| {
            assembler.emit_alignment(Alignment { bytes: alignment, pattern: Pattern::ZERO, most: alignment }, None);
            assembler.place_label(id);
            assembler.emit_fill(size as u64, Pattern::ZERO).map_err(|why| Error::new(numbers, why))
        })
    }
}
