//! The lines of branches, up to their label. Their distances are seldom alike, so no guess leads to their patterns.

use gfxasm_isa::schema::Bits;
use gfxasm_isa::{Instruction, LabelField};

use super::keys::{Mode, slot_for};
use crate::{Printer, Text};

const SLOTS: usize = 64;
/// Only branches of one word are kept, with their distance in these bits.
const DISTANCE: u32 = 0xffff;

/// A branch whose line has been written up to its label, which is its only operand and ends the line.
#[derive(Clone, Copy)]
pub struct OpenBranch {
    pub word: u32,
    label: LabelField,
}

impl OpenBranch {
    pub const SIZE: usize = 4;

    /// In bytes from its start.
    #[inline]
    pub fn distance(self) -> i64 {
        self.label.distance(&Bits::from_head(self.word.into()))
    }

    /// Appends what stands for the label where there is none.
    #[inline]
    pub fn push_number(self, out: &mut Text) {
        out.line(|line| Printer::unnamed_label(line, self.word & DISTANCE));
    }
}

#[derive(Clone, Copy, Default)]
struct Opening {
    /// The mode, and the word without its distance. The default matches nothing.
    key: u64,
    text: [u8; 32],
    len: u8,
    label: LabelField,
}

pub(super) struct Branches([Opening; SLOTS]);

impl Branches {
    pub fn new() -> Branches {
        Branches([Opening::default(); SLOTS])
    }

    /// Keeps `text` as what comes before the label of this instruction and of its like, if it is such a branch.
    pub fn learn(&mut self, instruction: &Instruction, mode: Mode, text: &[u8]) {
        if let (&[word], Some(label)) = (instruction.words(), instruction.label_field())
            && label.field.mask() == DISTANCE.into()
            && instruction.form().operands().len() == 1
            && let mut opening = (Opening { key: mode.with_word(word & !DISTANCE), label, ..Opening::default() })
            && let Some(place) = opening.text.get_mut(..text.len())
        {
            place.copy_from_slice(text);
            self.0[slot_for(opening.key, SLOTS)] = Opening { len: text.len() as u8, ..opening };
        }
    }

    #[inline]
    pub fn open(&self, code: &[u8], mode: Mode, out: &mut Text) -> Option<OpenBranch> {
        let word = u32::from_le_bytes(*code.first_chunk()?);
        let key = mode.with_word(word & !DISTANCE);
        let opening = Some(&self.0[slot_for(key, SLOTS)]).filter(|opening| opening.key == key)?;
        out.line(|line| line.padded(&opening.text, opening.len.into()));
        Some(OpenBranch { word, label: opening.label })
    }
}
