//! The directives for a section of notes. Metadata can be large, and its text does not depend on the plan.

use std::sync::OnceLock;

use gfxasm_codeobj::{ElfNote, notes_in};
use gfxasm_metadata::{NoteOptions, write_note};
use gfxasm_target::Settings;

/// Chooses the kernels that metadata keeps.
pub type Keeps<'a> = &'a dyn Fn(&[u8]) -> bool;

pub struct Notes<'a> {
    /// Each note, with its directive if one gives it.
    pub all: Vec<(ElfNote<'a>, Option<Vec<u8>>)>,
}

impl<'a> Notes<'a> {
    pub fn of(bytes: &'a [u8], settings: Option<&Settings>, keeps: Option<Keeps>) -> Notes<'a> {
        let mut left = bytes.len();
        let with_directive = |note: ElfNote<'a>| {
            left -= note.record.len();
            let (options, mut text) = (NoteOptions { is_last: left == 0, keeps }, Vec::new());
            (note, settings.is_some_and(|settings| write_note(&mut text, &note, settings, options)).then_some(text))
        };
        Notes { all: notes_in(bytes).map(with_directive).collect() }
    }
}

/// A section's notes, which the first thread to ask for them prints.
pub struct EarlyNotes<'a> {
    pub bytes: &'a [u8],
    settings: Option<Settings>,
    printed: OnceLock<Notes<'a>>,
}

impl<'a> EarlyNotes<'a> {
    pub fn new(bytes: &'a [u8], settings: Option<&Settings>) -> EarlyNotes<'a> {
        EarlyNotes { bytes, settings: settings.cloned(), printed: OnceLock::new() }
    }

    pub fn printed(&self) -> &Notes<'a> {
        self.printed.get_or_init(|| Notes::of(self.bytes, self.settings.as_ref(), None))
    }
}
