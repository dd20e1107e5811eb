//! Assignments, and the directives that describe symbols.

use gfxasm_codeobj::consts::*;
use gfxasm_syntax::Result;
use gfxasm_syntax::expr::{ExprValue, Term, token};
use gfxasm_target::Settings;

use super::Operands;
use super::block::{self, Item};
use crate::scan::{self, Excerpt};
use crate::statement::{AssignmentForm, InfoKind, InfoValue, LinkerHint, Receiver, Statement, SymbolAttribute};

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

/// Takes the value for `name`, which stands at `at`.
#[inline]
pub fn assignment(line: &mut Operands<impl Receiver>, name: &[u8], at: Excerpt, form: AssignmentForm) -> Result<()> {
    let (start, (value, location)) = (line.at, line.located_expression()?);
    scan::expect_end(line)?;
    if name == b"." && at.span().len() == 1 {
        return line.out.accept(Statement::Origin(&value, 0), at);
    }
    if matches!(&value, ExprValue::Late(expr) if matches!(expr.terms(), [Term::Symbol(_, Some(_))])) {
        return Err(line.since(start).error("a symbol cannot be set to a symbol with a specifier"));
    }
    let symbol = line.out.symbol(name, true);
    line.out.accept(Statement::Assignment(symbol, &value, location, form), at)
}

/// `.set`, `.equ` and `.equiv`.
pub fn set(line: &mut Operands<impl Receiver>, form: AssignmentForm) -> Result<()> {
    let (start, name) = (line.at, token::symbol_name(line)?);
    let at = line.since(start);
    line.expect(b',')?;
    assignment(line, &name, at, form)
}

pub fn attribute(line: &mut Operands<impl Receiver>, attribute: SymbolAttribute, directive: &[u8]) -> Result<()> {
    line.each(|line, start| {
        line.symbol().and_then(|id| line.put(Statement::Attribute(id, attribute, directive), start))
    })
}

/// `.type`.
pub fn kind(line: &mut Operands<impl Receiver>) -> Result<()> {
    let id = line.symbol()?;
    line.eat(b',');
    let start = line.at;
    let _ = line.eat(b'@') || line.eat(b'%') || line.eat(b'#');
    let name = token::symbol_name(line)?;
    match SYMBOL_TYPES.iter().find(|row| row.0.as_bytes() == &*name || row.1.as_bytes() == &*name) {
        Some(&(name, _, kind)) => line.put(Statement::Type(id, name, kind), start),
        None => {
            Err(line.since(start).error("unknown symbol type").with_help("the usual ones are @function and @object"))
        }
    }
}

pub fn size(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (id, start, size) = (line.before_comma(Operands::symbol)?, line.at, line.expression()?);
    line.put(Statement::Size(id, &size), start)
}

/// `.comm` and `.lcomm`. On this target the alignment is an exponent.
pub fn common(line: &mut Operands<impl Receiver>, is_local: bool) -> Result<()> {
    let (symbol, name) = line.before_comma(|line| line.symbol_at(true))?;
    let (start, size, exponent) = (line.at, line.constant()?, line.further_constant(0)?);
    if size < 0 || !(0..32).contains(&exponent) {
        return Err(line.since(start).error("expected a size, and an exponent from 0 to 31 for the alignment"));
    }
    line.out.accept(Statement::Common(symbol, size, exponent, is_local), name)
}

/// `.amdgpu_lds`.
pub fn lds(line: &mut Operands<impl Receiver>, settings: &Settings) -> Result<()> {
    let (symbol, name) = line.before_comma(|line| line.symbol_at(true))?;
    let (start, size, processor) = (line.at, line.constant()?, settings.processor());
    let compute_units = 1 + i64::from((10..13).contains(&processor.version().major) && !settings.cu_mode());
    let most = i64::from(processor.lds_bytes()) * compute_units;
    if !(0..=most).contains(&size) {
        return Err(line
            .since(start)
            .error(format!("the size is {size}, and {processor} has 0 to {most} bytes of LDS")));
    }
    let (start, alignment) = (line.at, line.further_constant(4)?);
    if !(1..1 << 31).contains(&alignment) || alignment.count_ones() != 1 {
        return Err(line.since(start).error("the alignment must be a power of two below 2^31"));
    }
    scan::expect_end(line)?;
    line.out.accept(Statement::Lds(symbol, size, alignment), name)
}

/// The directives that tell a linker about symbols.
pub fn hint(line: &mut Operands<impl Receiver>, directive: &[u8]) -> Result<()> {
    let start = line.at;
    let name;
    let (hint, at) = match directive {
        b".addrsig" => (LinkerHint::Significant(None), line.head),
        b".addrsig_sym" => (LinkerHint::Significant(Some(line.symbol()?)), line.head),
        b".weakref" => {
            let (alias, at) = line.before_comma(|line| line.symbol_at(true))?;
            (LinkerHint::WeakReference(alias, line.symbol()?), at)
        }
        b".cg_profile" => {
            let ends = [line.before_comma(Operands::symbol)?, line.before_comma(Operands::symbol)?];
            (LinkerHint::Calls(ends, scan::integer(line)?), line.since(start))
        }
        _ => {
            let (original, start) = (line.before_comma(Operands::symbol)?, line.at);
            name = token::symbol_name(line)?;
            let (at, removes) = (line.since(start), line.eat(b','));
            if !name.contains(&b'@') {
                return Err(at.error("expected a name with `@` and a version"));
            } else if removes && line.name() != b"remove" {
                return Err(line.since(start).error("only `remove` can follow the name"));
            }
            (LinkerHint::Version(original, &name, removes), at)
        }
    };
    line.out.accept(Statement::Hint(hint), at)
}

/// `.amdgpu_info`.
pub fn function_info(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (function, mut records) = (line.symbol()?, Vec::new());
    let end = block::read_fields(line, InfoKind::END, |line, item, at| {
        let Item::Name(name) = item else { return Ok(()) };
        let kind =
            InfoKind::ALL.into_iter().find(|kind| name.strip_prefix(b".amdgpu_") == Some(kind.name().as_bytes()));
        let kind = kind.ok_or_else(|| at.error(format!("an `.amdgpu_info` block has no `{}`", name.escape_ascii())))?;
        let value = match kind {
            InfoKind::Use | InfoKind::Call => InfoValue::Symbol(line.symbol()?),
            InfoKind::IndirectCall | InfoKind::TypeId => InfoValue::Text(token::string(line)?.into()),
            _ => InfoValue::Number(line.word()?),
        };
        line.env.keep_text(line.at - at.start);
        records.push((kind, value));
        line.out.check_room(0, at)
    })?;
    end.map_or(Ok(()), |end| line.out.accept(Statement::FunctionInfo(function, &records), end))
}
