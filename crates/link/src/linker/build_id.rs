//! The note that tells one build from another.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::Image;
use gfxasm_codeobj::{notes_in, push_note};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::BuildId;

pub(crate) const SECTION: &str = ".note.gnu.build-id";
/// Where the ID starts in its note.
const ID_OFFSET: usize = 16;
const LONGEST_ID: usize = 64;

/// The note, with zeros in place of a hash.
pub(super) fn note(id: &BuildId) -> Vec<u8> {
    let mut note = Vec::new();
    match id {
        BuildId::Hash(size) => push_note(&mut note, b"GNU", NT_GNU_BUILD_ID, &[0; LONGEST_ID][..LONGEST_ID.min(*size)]),
        BuildId::Given(bytes) => push_note(&mut note, b"GNU", NT_GNU_BUILD_ID, bytes),
    }
    note
}

/// Replaces the ID in `file`, if it has one, by a hash of the file.
pub(crate) fn fill_in(image: &Image, file: &mut [u8]) {
    let Some(section) = image.sections.iter().rfind(|section| *section.name == *SECTION.as_bytes()) else { return };
    let Some(note) = notes_in(&section.data).next().filter(|note| note.name == b"GNU") else { return };
    let size = note.data.len().min(LONGEST_ID);
    let id: Vec<u8> = (0..).flat_map(|seed| xxh3_128_with_seed(file, seed).to_le_bytes()).take(size).collect();
    if let Some(field) =
        file.get_mut(section.header.offset as usize + ID_OFFSET..).and_then(|rest| rest.get_mut(..size))
    {
        field.copy_from_slice(&id);
    }
}
