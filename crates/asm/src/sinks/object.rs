//! The sink that turns the finished module into an [`Object`].

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{self as codeobj, Group, Identity, Object, Place};
use gfxasm_syntax::expr::SymbolId;
use hashbrown::HashMap;

use crate::emit::{Definition, Module, ObjectParts, take_contents};

/// LLVM's name for a label of its own that a relocation needs.
const ANONYMOUS_NAME: &[u8] = b".L0 ";

/// The object's sections are in the module's order.
pub fn build_object<'s>(module: &mut Module<'s>, parts: &mut ObjectParts) -> Object<'s> {
    let header = module.settings.header();
    let is_gnu = header.os_abi == ELFOSABI_NONE && module.symbols.uses_gnu_extensions;
    let os_abi = if is_gnu { ELFOSABI_GNU } else { header.os_abi };
    let identity = Identity { os_abi, abi_version: header.abi_version, flags: header.flags };
    let mut object = Object { identity, ..Object::default() };

    let mut groups: HashMap<SymbolId, u32> = HashMap::new();
    for (index, relocations) in std::mem::take(&mut parts.relocations).into_iter().enumerate() {
        let (data, source) = (take_contents(module, index).into(), &module.sections.all[index]);
        let mut section = codeobj::Section {
            alignment: source.alignment,
            entry_size: source.entry_size,
            implicit_addends: parts.implicit_addends || source.kind == SHT_LLVM_CALL_GRAPH_PROFILE,
            linked_to: source.key.linked_to.and_then(|id| module.address_of(id)).map(|address| address.0),
            reserved: if source.kind == SHT_NOBITS { source.size } else { 0 },
            data,
            relocations,
            ..codeobj::Section::new(source.key.name, source.kind, source.flags)
        };
        section.group = source.key.group.map(|signature| {
            *groups.entry(signature).or_insert_with(|| {
                object.groups.push(Group { signature: signature.0, comdat: source.comdat });
                object.groups.len() as u32 - 1
            })
        });
        object.sections.push(section);
    }

    let mut numbers = vec![0; module.symbols.all.len()];
    let listed = listed_symbols(module, &groups);
    object.symbols.reserve_exact(listed.len());
    for id in listed {
        if module.env.has_enough() {
            break;
        }
        match build_symbol(module, id, groups.get(&id).copied()) {
            Ok(symbol) => {
                numbers[id.0 as usize] = object.symbols.len() as u32;
                object.symbols.extend(symbol);
            }
            Err(why) => {
                let location = match module.symbols[id].definition {
                    Definition::Variable(index) => module.symbols.variables[index as usize].location,
                    _ => None,
                };
                module.env.error(location, format!("`{}` has no value: {why}", module.symbols.shown(id)));
            }
        }
    }
    if object.symbols.is_empty() && module.env.failed() {
        // A symbol that has no value gets the number of the first, and there is none.
        object.sections.iter_mut().for_each(|section| section.relocations.clear());
    }
    let relocations = object.sections.iter_mut().flat_map(|section| &mut section.relocations);
    let in_relocations = relocations.filter_map(|relocation| relocation.symbol.as_mut());
    for symbol in in_relocations.chain(object.groups.iter_mut().map(|group| &mut group.signature)) {
        *symbol = numbers[*symbol as usize];
    }
    object.address_significant =
        parts.address_significant.as_ref().map(|ids| ids.iter().map(|id| numbers[id.0 as usize]).collect());
    object
}

/// The symbols that the file lists, in the order of their first use.
fn listed_symbols(module: &Module<'_>, groups: &HashMap<SymbolId, u32>) -> Vec<SymbolId> {
    let mut listed: Vec<u64> = Vec::new();
    for (id, symbol) in (0..).map(SymbolId).zip(&module.symbols.all) {
        let is_plain = symbol.order != 0 && !symbol.temporary && symbol.kind != STT_SECTION;
        if is_plain || symbol.in_relocation || groups.contains_key(&id) {
            listed.push(u64::from(symbol.order.wrapping_sub(1)) << 32 | u64::from(id.0));
        }
    }
    listed.sort();
    listed.into_iter().map(|key| SymbolId(key as u32)).collect()
}

fn build_symbol<'s>(
    module: &mut Module<'s>,
    id: SymbolId,
    group: Option<u32>,
) -> Result<Option<codeobj::Symbol<'s>>, String> {
    let value = module.value_of(id).map_err(|fault| module.explain(fault))?;
    if let Some(subtracted) = value.subtract {
        return Err(format!("it subtracts the address of `{}`", module.symbols.shown(subtracted)));
    }
    if !module.has_entry(id, value) && group.is_none() {
        return Ok(None);
    }
    let base = value.add.unwrap_or(id);
    let symbol = &module.symbols[id];
    let (place, number) = match (module.address_of(id), module.symbols[base].definition) {
        (Some((section, offset)), _) => (Place::Section(section), offset as u64),
        _ if value.add.is_none() => (Place::Absolute, value.constant as u64),
        (_, Definition::Undefined) if symbol.temporary && group.is_none() => {
            return Err("it is never defined".into());
        }
        (_, Definition::Undefined) => {
            (group.filter(|_| !symbol.in_relocation).map_or(Place::Undefined, Place::Group), 0)
        }
        (_, Definition::Common(alignment)) if base == id => (Place::Common, alignment),
        (_, Definition::Lds(alignment)) if base == id => (Place::Lds, alignment),
        _ => return Err(format!("only the linker knows where `{}` is", module.symbols.shown(base))),
    };
    let is_external = matches!(place, Place::Undefined | Place::Common | Place::Lds);
    let base_kind = module.symbols[base].kind;
    let inherits =
        base_kind != STT_SECTION && (symbol.kind == STT_NOTYPE || (symbol.kind, base_kind) == (STT_OBJECT, STT_FUNC));
    let name = match symbol.kind {
        STT_SECTION => &[],
        _ if symbol.anonymous => ANONYMOUS_NAME,
        _ => symbol.name,
    };
    Ok(Some(codeobj::Symbol {
        name: name.into(),
        place,
        value: number,
        binding: symbol.binding.unwrap_or(if is_external { STB_GLOBAL } else { STB_LOCAL }),
        kind: if inherits { base_kind } else { symbol.kind },
        other: symbol.other,
        size: size_of(module, id, value.add),
    }))
}

/// An alias without a size has that of what it names, or else of the label that it counts from.
fn size_of(module: &mut Module<'_>, id: SymbolId, base: Option<SymbolId>) -> u64 {
    let named = || match module.symbols[id].definition {
        Definition::Variable(index) => module.symbols[module.symbols.variables[index as usize].expr.as_symbol()?].size,
        _ => None,
    };
    let inherited = || base.and_then(|base| named().or(module.symbols[base].size));
    let Some(index) = module.symbols[id].size.or_else(inherited) else { return 0 };
    let (size, location) = std::mem::replace(&mut module.symbols.sizes[index as usize], (0.into(), None));
    let size = module.constant(&size).unwrap_or_else(|why| {
        module.env.error(location, format!("`{}` has no size: {why}", module.symbols.shown(id)));
        0
    });
    module.symbols.sizes[index as usize].0 = size.into();
    size as u64
}
