//! The object of a relocatable file.

use foldhash::{HashSet, HashSetExt};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, ElfSection, FilePart, Object, Place, Symbol};

use super::{RecoveryDraft, Spelling, disjoint, labels, style};
use crate::layout::{FrozenPlacement, LabelledObject, Layout, OriginalKind, heads};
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

pub(super) fn recover<'a>(elf: &Elf<'a>, spelling: Spelling) -> Option<(RecoveryDraft<'a>, Layout)> {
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
    let mut model = LabelledObject { object, ..LabelledObject::default() };
    labels::assign(&mut model, spelling);
    model.keep_symbols(&symbol_order);

    // Every source has `.text` first.
    let in_file = model.labels.sections.clone();
    let mut order: Vec<usize> = (0..in_file.len()).collect();
    order.sort_by_key(|&index| in_file[index] != b".text");
    model.keep_sections(&order);
    let place = |&index: &usize| {
        let section = &elf.sections[numbers[index] as usize];
        FrozenPlacement { number: section.index, address: section.address, offset: section.offset }
    };
    // Code object v1 is loaded as it is, through segments that a relocatable object does not have.
    let is_incomplete = !elf.segments.is_empty();
    let draft =
        RecoveryDraft { model, places: order.iter().map(place).collect(), is_incomplete, ..RecoveryDraft::default() };

    let mut layout = Layout { kind: Some(OriginalKind::Relocatable), ..Layout::default() };
    let opened: Vec<&[u8]> = draft.model.labels.sections.iter().map(|label| &**label).collect();
    layout.orders.sections = heads(&opened, in_file.iter().map(|label| &**label));
    layout.orders.symbols = draft.symbol_order();
    Some((draft, layout))
}

/// `layout` with what it takes for a file that llvm-mc has not written. `sections` gives the index in `model` of each
/// of the file's sections that it has.
pub(super) fn rearranged(
    elf: &Elf,
    model: &LabelledObject,
    sections: &[Option<u32>],
    layout: &Layout,
) -> Option<Layout> {
    let mut layout = Layout { style: style::style_of_relocatable(elf), ..layout.clone() };
    let index_of = |number: u32| *sections.get(number as usize)?;
    let part_of = |section: &ElfSection| match section.kind {
        _ if sections[section.index as usize].is_some() => index_of(section.index).map(FilePart::Section),
        SHT_REL | SHT_RELA => index_of(section.info).map(FilePart::Relocations),
        SHT_GROUP => {
            let first = index_of(u32::from_le_bytes(*section.data.as_chunks().0.get(1)?))?;
            model.object.sections[first as usize].group.map(FilePart::Group)
        }
        SHT_LLVM_ADDRSIG => Some(FilePart::AddressSignificant),
        SHT_SYMTAB => Some(FilePart::Symbols),
        SHT_STRTAB if layout.style.has_shstrtab && section.index == elf.header.names_index.into() => {
            Some(FilePart::SectionNames)
        }
        SHT_STRTAB => Some(FilePart::Names),
        _ => None,
    };
    let table: Vec<FilePart> = elf.sections.get(1..)?.iter().map(part_of).collect::<Option<_>>()?;
    let natural = layout.arrangement(model);
    let heads_for = |natural: &[FilePart], wanted: &[FilePart]| {
        let (natural, wanted) = (model.part_labels(natural), model.part_labels(wanted));
        heads(&natural.iter().map(|label| &**label).collect::<Vec<_>>(), wanted.iter().map(|label| &**label))
    };
    let mut contents: Vec<_> = table.iter().zip(&elf.sections[1..]).collect();
    contents.sort_by_key(|(_, section)| (section.offset, !section.data.is_empty()));
    let contents: Vec<FilePart> = contents.into_iter().map(|(&part, _)| part).collect();
    layout.orders.table = heads_for(&natural.table, &table);
    layout.orders.contents = heads_for(&natural.contents, &contents);
    Some(layout)
}
