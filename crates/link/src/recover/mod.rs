//! The inverse of the linker and the object writer: from a file, the object and the layout that make it.
//!
//! The layout is tried by writing the file again. Whatever still differs becomes a patch, so this succeeds for any file.

mod labels;
mod linked;
mod relocatable;
mod style;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::Image;
use gfxasm_codeobj::{Elf, ElfSection, Object, Section};

use crate::follow::{self, Extent};
use crate::layout::{Frozen, FrozenPlacement, LabelledObject, Labels, Layout, OriginalKind, heads};

/// What the assembler's syntax can say as it stands. The rest gets a label of another name.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub symbol_name: fn(&[u8]) -> bool,
    pub section: fn(&Section) -> bool,
}

#[derive(Clone, Copy, Debug)]
pub struct GotEntry {
    pub address: u64,
    pub symbol: u32,
}

/// A file taken apart. A source that gives `object` under `labels`, with its sections opened in this order and its
/// local absolute symbols set in this order, gives the file with `layout`.
///
/// The contents of a linked file's sections are as the file has them, and their relocations are the loader's.
#[derive(Clone, Debug, Default)]
pub struct Recovered<'a> {
    pub object: Object<'a>,
    pub labels: Labels<'a>,
    /// The address of each section; 0 in a relocatable file.
    pub addresses: Vec<u64>,
    /// The number in the file of each section; 0 for one that stands for a segment.
    pub numbers: Vec<u32>,
    pub got: Vec<GotEntry>,
    /// It lacks the overrides of sections and symbols, which depend on how the source spells them.
    pub layout: Layout,
}

/// A file's object before its layout is known.
#[derive(Default)]
struct RecoveryDraft<'a> {
    model: LabelledObject<'a>,
    /// For each section: its number, address and offset in the file.
    places: Vec<FrozenPlacement>,
    got: Vec<GotEntry>,
    /// Whether the file has things that a loader or a linker needs and the object lacks.
    is_incomplete: bool,
    /// Whether the layout is known to give the file.
    is_exact: bool,
}

/// Never fails: what the object and the overrides cannot give becomes a patch.
pub fn recover<'a>(elf: &Elf<'a>, spelling: Spelling) -> Recovered<'a> {
    let attempt =
        |draft: Option<(RecoveryDraft<'a>, Layout)>| draft.and_then(|(draft, layout)| draft.finish(elf, layout));
    let whole = if elf.is_relocatable() { relocatable::recover(elf, spelling) } else { linked::recover(elf, spelling) };
    let kind = if elf.is_relocatable() { OriginalKind::Relocatable } else { OriginalKind::Linked };
    let bare = |mut draft: RecoveryDraft<'a>| {
        draft.is_incomplete = true;
        draft.model.object.identity = elf.identity();
        labels::assign(&mut draft.model, spelling);
        Some((draft, Layout { kind: Some(kind), ..Layout::default() }))
    };
    (attempt(whole).or_else(|| attempt(bare(code_alone(elf)))).or_else(|| attempt(bare(RecoveryDraft::default()))))
        .expect("an empty object always links")
}

/// Those of `candidates` whose bytes no earlier one has, nor the file header, in their order.
fn disjoint<'e, 'a>(candidates: impl Iterator<Item = &'e ElfSection<'a>>) -> Vec<&'e ElfSection<'a>> {
    let mut sections: Vec<_> = candidates.collect();
    sections.sort_by_key(|section| section.offset);
    let mut end = gfxasm_codeobj::FileHeader::SIZE as u64;
    sections.retain(|section| {
        let is_free = section.data.is_empty() || section.offset >= end;
        if is_free && !section.data.is_empty() {
            end = section.offset + section.size;
        }
        is_free
    });
    sections.sort_by_key(|section| section.index);
    sections
}

/// The code of a file that makes no sense otherwise, from its sections or else its segments.
fn code_alone<'a>(elf: &Elf<'a>) -> RecoveryDraft<'a> {
    let segments = elf.segments.iter().filter(|segment| segment.kind == PT_LOAD && segment.flags & PF_X != 0);
    let as_section = |segment: &gfxasm_codeobj::Segment| {
        let (offset, address, size) = (segment.offset, segment.address, segment.file_size);
        let data = elf.bytes.get(offset as usize..)?.get(..size as usize)?;
        Some(ElfSection {
            index: 0,
            name: b".text",
            data,
            header: gfxasm_codeobj::SectionHeader { offset, address, size, ..Default::default() },
        })
    };
    let mut code: Vec<ElfSection> = elf.sections.iter().filter(|section| section.is_code()).copied().collect();
    if code.is_empty() {
        code.extend(segments.filter_map(as_section));
    }
    let mut draft = RecoveryDraft::default();
    for section in disjoint(code.iter().filter(|section| !section.data.is_empty())).into_iter().take(1) {
        let text = Section::new(&b".text"[..], SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR);
        draft.model.object.sections.push(Section { data: section.data.into(), alignment: 4, ..text });
        let address = if section.address > crate::limits::ADDRESS { 0 } else { section.address };
        draft.places.push(FrozenPlacement { number: section.index, address, offset: section.offset });
    }
    draft
}

/// Whether writing `image` gives `file`. Contents borrowed from the same offset of `file` need no comparing.
fn gives(image: &Image, file: &[u8]) -> bool {
    let mut end = 0;
    let fits = |(offset, bytes): (u64, gfxasm_codeobj::Bytes)| {
        let offset = offset as usize;
        let (Some(gap), Some(held)) = (file.get(end..offset), file.get(offset..offset.saturating_add(bytes.len())))
        else {
            return false;
        };
        end = offset + bytes.len();
        gap.iter().all(|&byte| byte == 0) && (std::ptr::eq(held, &*bytes) || *held == *bytes)
    };
    image.pieces().into_iter().all(fits) && end == file.len()
}

impl<'a> RecoveryDraft<'a> {
    /// States the order that the model's symbols have, as far as it is not the natural one.
    fn symbol_order(&self) -> Vec<Vec<u8>> {
        let labels = &self.model.labels.symbols;
        let natural: Vec<&[u8]> = self.model.natural_symbol_order().into_iter().map(|index| &*labels[index]).collect();
        heads(&natural, labels.iter().map(|label| &**label))
    }

    /// The places that the file has for the sections of `image`, where they differ.
    fn placements(&self, elf: &Elf, image: &Image, contents: &[u32]) -> Vec<FrozenPlacement> {
        let mut by_name: foldhash::HashMap<_, Vec<&ElfSection>> = Default::default();
        elf.sections
            .iter()
            .rev()
            .for_each(|section| by_name.entry((section.name, section.kind)).or_default().push(section));
        let mut places: Vec<Option<(u64, u64)>> = (image.sections.iter())
            .map(|section| {
                by_name
                    .get_mut(&(&*section.name, section.header.kind))?
                    .pop()
                    .map(|found| (found.address, found.offset))
            })
            .collect();
        for (&number, place) in contents.iter().zip(&self.places) {
            places[number as usize] = Some((place.address, place.offset));
        }
        let differing = |(number, place): (u32, Option<(u64, u64)>)| {
            let (header, (address, offset)) = (image.sections[number as usize].header, place?);
            ((header.address, header.offset) != (address, offset)).then_some(FrozenPlacement {
                number,
                address,
                offset,
            })
        };
        (0..).zip(places).skip(1).filter_map(differing).collect()
    }

    /// Adds overrides to the layout until it gives the file, and byte patches if no override does.
    fn complete(&self, elf: &Elf<'a>, mut layout: Layout) -> Option<Layout> {
        let (mut model, opened) = (self.model.clone(), &self.model.labels.sections);
        model.arrange(&layout);
        let positions: foldhash::HashMap<&[u8], usize> =
            model.labels.sections.iter().map(|label| &**label).zip(0..).collect();
        let in_source_order =
            |numbers: Vec<u32>| opened.iter().map(|label| numbers[positions[&**label]]).collect::<Vec<u32>>();
        fn image_of<'m>(model: &'m LabelledObject, layout: &'m Layout) -> Option<(Image<'m>, Vec<u32>)> {
            if layout.kind == Some(OriginalKind::Linked) {
                let linked = layout.link("", model, &layout.style.options, true).ok()?;
                return Some((linked.image, linked.section_numbers));
            }
            let (mut image, numbers) = layout.relocatable(model);
            layout.frozen.iter().for_each(|frozen| frozen.place_all(&mut image));
            Some((image, numbers))
        }

        let (image, numbers) = image_of(&model, &layout)?;
        if gives(&image, elf.bytes) {
            drop(image);
            return Some(layout);
        }
        if elf.is_relocatable() && !self.is_incomplete {
            let mut sections = vec![None; elf.sections.len()];
            for (place, label) in self.places.iter().zip(opened) {
                sections[place.number as usize] = Some(positions[&**label] as u32);
            }
            let rearranged = relocatable::rearranged(elf, &model, &sections, &layout);
            if let Some(layout) = rearranged.filter(|layout| gives(&layout.relocatable(&model).0, elf.bytes)) {
                return Some(layout);
            }
        }
        let places = self.placements(elf, &image, &in_source_order(numbers));
        let mut frozen = Frozen {
            sections_offset: elf.header.sections_offset,
            required: self.is_incomplete,
            places,
            ..Frozen::default()
        };
        drop(image);
        layout.frozen = Some(frozen.clone());
        let (image, numbers) = image_of(&model, &layout)?;
        frozen.complete(image, &numbers, elf.bytes);
        layout.frozen = Some(frozen);
        Some(layout)
    }

    fn finish(self, elf: &Elf<'a>, layout: Layout) -> Option<Recovered<'a>> {
        let layout = if self.is_exact { layout } else { self.complete(elf, layout)? };
        let RecoveryDraft { model: LabelledObject { object, labels, .. }, places, got, .. } = self;
        let address = |place: &FrozenPlacement| if elf.is_relocatable() { 0 } else { place.address };
        let (addresses, numbers) = places.iter().map(|place| (address(place), place.number)).unzip();
        Some(Recovered { object, labels, addresses, numbers, got, layout })
    }
}

impl Recovered<'_> {
    /// Whether a section depends on where the code is or what it is, so that the source must record its origins.
    pub fn has_descriptions_of_code(&self) -> bool {
        self.object.sections.iter().any(|section| follow::describes_code(section) || follow::is_build_id(section))
    }

    /// Each function, variable and bare start of a loaded section, by section and offset.
    pub fn extents(&self) -> Vec<Extent> {
        follow::extents(&self.object, &self.labels)
    }
}
