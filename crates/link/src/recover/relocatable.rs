//! The object of a relocatable file.

use foldhash::{HashSet, HashSetExt};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, Object, Place, Symbol};

use super::{Draft, Spelling, disjoint, labels};
use crate::layout::{Kind, Layout, Model, Placement, heads};
use crate::limits;

/// Whether a source can give these groups and relocations.
fn is_expressible(object: &Object) -> bool {
    let mut signatures = HashSet::new();
    let members: HashSet<u32> = object.sections.iter().filter_map(|section| section.group).collect();
    let groups_are_sound = members.len() == object.groups.len()
        && (object.groups.iter()).all(|group| {
            object.symbols[group.signature as usize].kind != STT_SECTION && signatures.insert(group.signature)
        });
    let symbols_are_sound = (0..).zip(&object.symbols).all(|(index, symbol)| match symbol.place {
        Place::Group(group) => object.groups[group as usize].signature == index && symbol.value == 0,
        _ => true,
    });
    let relocations_are_sound = object.sections.iter().all(|section| {
        section.relocations.iter().all(|relocation| {
            let is_signature = |symbol: u32| matches!(object.symbols[symbol as usize].place, Place::Group(_));
            relocation.kind.name().is_some()
                && relocation.offset.saturating_add(relocation.kind.width() as u64) <= section.data.len() as u64
                && !relocation.symbol.is_some_and(is_signature)
        })
    });
    object.sections.iter().all(|section| section.size() <= limits::RESERVED_SIZE)
        && groups_are_sound
        && symbols_are_sound
        && relocations_are_sound
}

/// Leaves at most one symbol for each section, and that a plain one. Returns the symbols to keep.
fn tidy_section_symbols(object: &mut Object) -> Vec<usize> {
    let mut seen = HashSet::new();
    for symbol in object.symbols.iter_mut().filter(|symbol| symbol.kind == STT_SECTION) {
        match symbol.place {
            Place::Section(section) if symbol.value == 0 && seen.insert(section) => {
                *symbol = Symbol::for_section(section)
            }
            Place::Group(_) => (symbol.kind, symbol.place) = (STT_NOTYPE, Place::Absolute),
            _ => symbol.kind = STT_NOTYPE,
        }
    }
    let mut order: Vec<usize> = (0..object.symbols.len()).collect();
    order.sort_by_key(|&index| !object.symbols[index].is_local());
    order
}

pub(super) fn recover<'a>(elf: &Elf<'a>, spelling: Spelling) -> Option<(Draft<'a>, Layout)> {
    if disjoint(elf.sections.iter()).len() != elf.sections.len() {
        return None;
    }
    let (mut object, numbers) = Object::read_numbered(elf).ok()?;
    let symbol_order = tidy_section_symbols(&mut object);
    if !is_expressible(&object) {
        return None;
    }
    object.sections.iter_mut().for_each(|section| section.relocations.sort_by_key(|relocation| relocation.offset));
    object.symbols.iter_mut().filter(|symbol| symbol.place == Place::Undefined).for_each(|symbol| symbol.value = 0);
    let mut model = Model { object, ..Model::default() };
    labels::assign(&mut model, spelling);
    model.keep_symbols(&symbol_order);

    // Every source has `.text` first.
    let in_file = model.labels.sections.clone();
    let mut order: Vec<usize> = (0..in_file.len()).collect();
    order.sort_by_key(|&index| in_file[index] != b".text");
    model.keep_sections(&order);
    let place = |&index: &usize| {
        let section = &elf.sections[numbers[index] as usize];
        Placement { number: section.index, address: section.address, offset: section.offset }
    };
    let draft = Draft { model, places: order.iter().map(place).collect(), ..Draft::default() };

    let mut layout = Layout { kind: Some(Kind::Relocatable), ..Layout::default() };
    let opened: Vec<&[u8]> = draft.model.labels.sections.iter().map(|label| &**label).collect();
    layout.orders.sections = heads(&opened, in_file.iter().map(|label| &**label));
    layout.orders.symbols = draft.symbol_order();
    Some((draft, layout))
}
