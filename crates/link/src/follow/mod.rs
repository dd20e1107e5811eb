//! Makes the sections that describe code (DWARF, call frames, an embedded listing) follow an edit.
//!
//! A source from `dis` records where each function and variable was. Comparing that with where they are gives a map
//! from old addresses to new. A section that cannot be rewritten through it is dropped with a warning, and never left
//! stale.

mod dwarf;
mod moves;

use foldhash::HashMap;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Printable, Section};

pub use moves::{Extent, Origin};
pub(crate) use moves::{Moves, extents};

use crate::layout::LabelledObject;
use crate::linker::{build_id, is_debug};

const LISTING: &[u8] = b".AMDGPU.disasm";

/// Whether a section's contents depend on where the code is, or on what it is.
pub(crate) fn describes_code(section: &Section) -> bool {
    const NAMES: [&[u8]; 6] =
        [LISTING, b".eh_frame", b".eh_frame_hdr", b".gdb_index", b".stack_sizes", b".llvm_bb_addr_map"];
    is_debug(&section.name) || matches!(section.kind, SHT_REL | SHT_RELA) || NAMES.contains(&&*section.name)
}

pub(crate) fn is_build_id(section: &Section) -> bool {
    *section.name == *build_id::SECTION.as_bytes()
}

pub(crate) fn has_listing(model: &LabelledObject) -> bool {
    !model.has_new_listing && model.object.sections.iter().any(|section| *section.name == *LISTING)
}

fn drop_sections(model: &mut LabelledObject, goes: impl Fn(&Section) -> bool, why: &str, warnings: &mut Vec<String>) {
    let sections = &model.object.sections;
    let (dropped, kept): (Vec<usize>, Vec<usize>) = (0..sections.len()).partition(|&index| goes(&sections[index]));
    if !dropped.is_empty() {
        let names: Vec<String> = dropped.iter().map(|&index| Printable(&sections[index].name).to_string()).collect();
        warnings.push(format!("left out {}: {why}", names.join(", ")));
        model.keep_sections(&kept);
    }
}

/// Relocations that a linker has kept are bytes here, which hold only in the file's own layout.
pub(crate) fn drop_kept_relocations(model: &mut LabelledObject, warnings: &mut Vec<String>) {
    let is_kept = |section: &Section| matches!(section.kind, SHT_REL | SHT_RELA) && section.flags & SHF_ALLOC == 0;
    drop_sections(model, is_kept, "they hold addresses and symbol numbers of the file before the edit", warnings);
}

const STALE_LISTING: &str = "the listing is of the code before the edit; --embed-listing makes a new one";

/// For a file whose addresses are not final. `keeps_addresses` is false if the original's were.
pub(crate) fn drop_stale(model: &mut LabelledObject, moves: &Moves, keeps_addresses: bool, warnings: &mut Vec<String>) {
    let is_listing = |section: &Section| *section.name == *LISTING;
    if moves.is_edited() && has_listing(model) {
        drop_sections(model, |section| is_listing(section), STALE_LISTING, warnings);
    }
    let describes_places = |section: &Section| describes_code(section) && !is_listing(section);
    if !keeps_addresses {
        let why = "they hold addresses of the linked file that the source was made from";
        drop_sections(model, |section| describes_places(section) || is_build_id(section), why, warnings);
    } else if moves.any_code() {
        let why = "the code has moved, and debug data follows it only in a linked file";
        drop_sections(model, |section| describes_places(section), why, warnings);
    }
}

/// Keeps the original debug data of a linked file, from which each round of linking derives the new.
pub(crate) struct DebugFollower {
    /// The index, the old address and the contents of each section that describes code.
    originals: Vec<dwarf::Original>,
    /// Why the debug data cannot follow.
    failure: Option<String>,
    has_moved: bool,
    is_edited: bool,
}

impl DebugFollower {
    pub fn new(model: &LabelledObject, origins: &[Origin]) -> DebugFollower {
        let sections = model.object.sections.iter().enumerate().filter(|(_, section)| dwarf::is_known(&section.name));
        let addresses: HashMap<&[u8], u64> =
            origins.iter().rev().map(|origin| (&*origin.label, origin.address)).collect();
        let original = |(index, section): (usize, &Section)| dwarf::Original {
            index,
            name: section.name.to_vec(),
            address: addresses.get(&*model.labels.sections[index]).copied().unwrap_or(0),
            data: section.data.to_vec(),
        };
        // The parts of DWARF refer to one another, so none can stay without the others.
        let obstacle = |section: &Section| match is_debug(&section.name) {
            true if section.flags & SHF_COMPRESSED != 0 => Some("it is compressed".to_owned()),
            true if !dwarf::is_known(&section.name) => {
                Some(format!("gfxasm does not rewrite {}", Printable(&section.name)))
            }
            _ => None,
        };
        let failure = model.object.sections.iter().find_map(obstacle);
        DebugFollower { originals: sections.map(original).collect(), failure, has_moved: false, is_edited: false }
    }

    /// Rewrites the debug data for sections at `addresses`. What cannot follow is emptied, so that it takes no room.
    pub fn update(&mut self, model: &mut LabelledObject, moves: &Moves, addresses: &[u64], give_up: bool) {
        (self.has_moved, self.is_edited) = (self.has_moved || moves.any(), moves.is_edited());
        if !self.has_moved {
            return;
        }
        if give_up {
            self.failure.get_or_insert_with(|| "its size does not settle".into());
        }
        if self.failure.is_none() {
            match dwarf::rewrite(&self.originals, moves, addresses) {
                Ok(rewritten) => {
                    rewritten.into_iter().for_each(|(index, data)| model.object.sections[index].data = data.into())
                }
                Err(why) => self.failure = Some(why),
            }
        }
        for section in model.object.sections.iter_mut().filter(|section| self.cannot_follow(section)) {
            section.data = Default::default();
        }
    }

    fn cannot_follow(&self, section: &Section) -> bool {
        describes_code(section)
            && *section.name != *LISTING
            && (self.failure.is_some() || !dwarf::is_known(&section.name))
    }

    pub fn finish(self, model: &mut LabelledObject, warnings: &mut Vec<String>) {
        if (self.is_edited || self.has_moved) && has_listing(model) {
            drop_sections(model, |section| *section.name == *LISTING, STALE_LISTING, warnings);
        }
        if self.has_moved {
            let why = format!(
                "the code has moved, and this data cannot follow it{}",
                self.failure.as_ref().map_or(String::new(), |why| format!(" ({why})"))
            );
            // A loaded section stays, empty: removing its header would move the code once more.
            let is_loaded = |section: &Section| section.flags & SHF_ALLOC != 0;
            for section in
                model.object.sections.iter().filter(|section| self.cannot_follow(section) && is_loaded(section))
            {
                warnings.push(format!("emptied {}: {why}", Printable(&section.name)));
            }
            drop_sections(model, |section| self.cannot_follow(section) && !is_loaded(section), &why, warnings);
        }
    }
}
