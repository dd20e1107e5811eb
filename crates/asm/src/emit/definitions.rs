//! The statements that define or describe a symbol or a section, and the conflicts between them.

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::implied_by;
use gfxasm_syntax::Result;
use gfxasm_syntax::expr::{ExprValue, SymbolId};

use super::module::{Definition, Module, SectionKey, SymbolRecord};
use crate::environment::SourceSpan;
use crate::scan::Excerpt;
use crate::statement::{AssignmentForm, Filler, SectionChoice, SymbolAttribute};

/// Where a file may have a symbol and a section of one name, the symbol that is not the section's.
#[inline]
fn apart_from_section(module: &mut Module<'_>, id: SymbolId) -> SymbolId {
    let SymbolRecord { name, temporary, kind, .. } = module.symbols[id];
    if kind != STT_SECTION || !module.env.rules.any_symbol_name {
        return id;
    }
    module.symbols.replace(id, SymbolRecord { name, temporary, ..SymbolRecord::default() })
}

/// The symbol that a definition of `id`'s name goes to.
#[inline]
pub fn definable(module: &mut Module<'_>, id: SymbolId, at: Excerpt<'_>) -> Result<SymbolId> {
    let id = apart_from_section(module, id);
    module.symbols.for_definition(id).ok_or_else(|| at.error(module.symbols.already_defined(id)))
}

pub fn label(module: &mut Module<'_>, id: SymbolId, at: Excerpt<'_>) -> Result<SymbolId> {
    let id = definable(module, id, at)?;
    module.symbols[id].redefinable = false;
    module.place_label(id);
    Ok(id)
}

#[inline]
pub fn assign(
    module: &mut Module,
    (id, at): (SymbolId, Excerpt),
    value: &ExprValue,
    location: Option<SourceSpan>,
    form: AssignmentForm,
) -> Result<SymbolId> {
    module.symbols[id].redefinable &= form != AssignmentForm::Once;
    let id = definable(module, id, at)?;
    module.symbols[id].redefinable = form != AssignmentForm::Once;
    module.symbols.enlist_all(value);
    module.define(id, value, location);
    Ok(id)
}

pub fn set_attribute(module: &mut Module<'_>, id: SymbolId, attribute: SymbolAttribute, at: Excerpt<'_>) -> Result<()> {
    module.symbols.enlist(id);
    if let SymbolAttribute::Visibility(visibility) = attribute {
        module.symbols[id].other = module.symbols[id].other & !3 | visibility;
    }
    let SymbolAttribute::Binding(binding) = attribute else { return Ok(()) };
    let id = if binding == STB_LOCAL { id } else { apart_from_section(module, id) };
    module.symbols.enlist(id);
    let (symbol, takes_any_name) = (&mut module.symbols[id], module.env.rules.any_symbol_name);
    let (name, looks_local) = (Printable(symbol.name), symbol.name.starts_with(b".L"));
    if looks_local && binding == STB_GLOBAL && !takes_any_name {
        return Err(at.error(format!("`{name}` cannot be global: a name that starts with `.L` is local")));
    }
    symbol.temporary &= !(looks_local && takes_any_name);
    let word = |binding: u8| ["local", "global", "weak"].get(usize::from(binding)).unwrap_or(&"unique");
    match symbol.binding.replace(binding) {
        Some(old) if old != binding && binding != STB_WEAK && !module.is_printed => {
            Err(at.error(format!("`{name}` is already {}, and cannot become {}", word(old), word(binding))))
        }
        _ => Ok(()),
    }
}

/// A symbol keeps a type that says more than the new one.
pub fn set_type(module: &mut Module<'_>, id: SymbolId, gnu_name: &str, kind: u8) {
    let rank = |kind| [STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_GNU_IFUNC, STT_TLS].iter().position(|&it| it == kind);
    let symbol = &mut module.symbols[id];
    if rank(kind).unwrap_or(usize::MAX) >= rank(symbol.kind).unwrap_or(usize::MAX) {
        symbol.kind = kind;
    }
    symbol.binding = (gnu_name == "gnu_unique_object").then_some(STB_GNU_UNIQUE).or(symbol.binding);
    module.symbols.uses_gnu_extensions |= gnu_name.starts_with("gnu_");
    module.symbols.enlist(id);
}

/// Makes a symbol an object that the linker or the loader places.
fn reserve(module: &mut Module<'_>, id: SymbolId, definition: Definition, size: i64) {
    let symbol = &mut module.symbols[id];
    (symbol.definition, symbol.kind, symbol.redefinable) = (definition, STT_OBJECT, false);
    symbol.binding.get_or_insert(STB_GLOBAL);
    module.symbols.set_size(id, size.into(), None);
}

pub fn common(
    module: &mut Module,
    (id, at): (SymbolId, Excerpt),
    size: i64,
    alignment: u64,
    is_local: bool,
) -> Result<()> {
    let definition = Definition::Common(alignment);
    let id = if module.symbols[id].definition == definition && !is_local { id } else { definable(module, id, at)? };
    module.symbols[id].binding = is_local.then_some(STB_LOCAL).or(module.symbols[id].binding);
    reserve(module, id, definition, size);
    if module.symbols[id].binding != Some(STB_LOCAL) || module.is_printed {
        return Ok(());
    }
    let section = module.usual_section(b".bss");
    module.in_section(section, |module| {
        module.put_zeros_to(alignment);
        module.place_label(id);
        module.repeat(&size.into(), Filler::ZERO, at)
    })
}

pub fn lds(module: &mut Module<'_>, (id, at): (SymbolId, Excerpt<'_>), size: i64, alignment: u64) -> Result<()> {
    let definition = Definition::Lds(alignment);
    let id = match module.symbols[id].definition {
        Definition::Undefined => id,
        Definition::Lds(_) if module.is_printed => id,
        old if old == definition && module.symbols.size(id) == Some(&size.into()) => id,
        _ => definable(module, id, at)?,
    };
    reserve(module, id, definition, size);
    Ok(())
}

pub fn choose_section(module: &mut Module<'_>, choice: &SectionChoice<'_>, at: Excerpt<'_>) -> Result<()> {
    let SectionChoice { name, mut flags, kind, entry_size, mut group, mut comdat, unique, .. } = *choice;
    if let Some((id, at)) = choice.linked_to
        && !(module.is_defined(id) && module.position_of(id).is_some())
    {
        return Err(at.error("this symbol is in no section"));
    }
    let current = module.sections.current();
    if let Some(signature) = group {
        module.symbols[signature].held = true;
    } else if choice.joins_last_group && current.key.group.is_some() {
        (group, comdat, flags) = (current.key.group, current.comdat, flags | SHF_GROUP);
    }
    let key = SectionKey { name, group, linked_to: choice.linked_to.map(|it| it.0), unique };
    let (is_stated, implied) = (flags != 0 || kind.is_some(), implied_by(name));
    let section = match module.sections.find(key) {
        Some(section) => section,
        None if !is_stated => module.usual_section(name),
        None => {
            let section = module.add_section(key, kind.unwrap_or(implied.0), flags | implied.1, entry_size);
            module.sections.all[section as usize].comdat = comdat;
            section
        }
    };
    if choice.pushes {
        module.env.keep(1);
        module.sections.pushed.push((module.sections.position().piece, module.sections.previous));
    }
    module.switch_section(section, choice.subsection);
    let current = module.sections.current();
    let changed = match is_stated {
        true if kind.is_some_and(|kind| kind != current.kind) => format!("type {:#x}", current.kind),
        true if flags | implied.1 != current.flags => format!("flags {:#x}", current.flags),
        true if entry_size != current.entry_size => format!("entry size {}", current.entry_size),
        _ => return Ok(()),
    };
    Err(at.error(format!("the section `{}` already has the {changed}", Printable(name))))
}
