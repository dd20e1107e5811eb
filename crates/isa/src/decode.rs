//! From bytes to an instruction.

use gfxasm_isa_schema::{Bits, Field, GROUP_SHIFT, HINTS, NO_HINTS};

use crate::form::Form;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::operand::code;
use crate::tables::{TESTS, halfword, word};

/// The words in the longest instruction.
const MOST_WORDS: usize = 5;

/// For each length in words, the words that belong to the instruction.
static KEPT: [[u32; HINTS + 1]; HINTS + 1] = {
    let mut kept = [[0; HINTS + 1]; HINTS + 1];
    let mut index = 0;
    while index < kept.len() * kept.len() {
        let (len, word) = (index / kept.len(), index % kept.len());
        kept[len][word] = if word < len || word == HINTS { !0 } else { 0 };
        index += 1;
    }
    kept
};

/// Bytes that are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// How many bytes to skip: the format's length, or what is left of the input.
    pub len: usize,
}

#[inline(always)]
fn load(bytes: &[u8]) -> Bits {
    let mut padded = [0; 4 * MOST_WORDS];
    match bytes.first_chunk() {
        Some(whole) => padded = *whole,
        None => padded[..bytes.len()].copy_from_slice(bytes),
    }
    let mut bits = Bits::default();
    for (word, bytes) in bits.0.iter_mut().zip(padded.as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
    bits.0[HINTS] = NO_HINTS;
    bits
}

impl Isa {
    /// Decodes the instruction at the start of `bytes`, whatever its filler bits.
    #[inline(always)]
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, Unknown> {
        let mut bits = load(bytes);
        let Some(form) = self.form_of(&bits) else { return Err(self.unknown(bytes)) };
        let shape = form.shape();
        let called_for =
            |source: u16| shape.literal_sources.map(|field| bits.get(field) == source.into()) != [false; 3];
        let mut literal_words = shape.literal_words.max(called_for(code::LITERAL).into());
        if shape.takes_literal64 && called_for(code::LITERAL64) {
            literal_words = 2;
        }
        let word_count = shape.word_count + literal_words;
        if 4 * usize::from(word_count) > bytes.len() {
            return Err(Unknown { len: bytes.len() });
        }
        for (word, kept) in bits.0.iter_mut().zip(KEPT[usize::from(word_count) & HINTS]) {
            *word &= kept;
        }
        Ok(Instruction { bits, form, isa: *self, word_count })
    }

    #[inline(always)]
    fn form_of(&self, bits: &Bits) -> Option<Form> {
        let (first, head) = (bits.0[0], bits.head());
        let group = word(self.variant.groups + (first >> GROUP_SHIFT));
        let mut at = word((group >> 9) + (first >> (group >> 4 & 31) & ((1 << (group & 15)) - 1)));
        loop {
            let link = word(at);
            if link == 0 {
                return None;
            }
            let (mask, wanted) = TESTS[(link >> 16) as usize];
            if head & mask == wanted {
                return Some(Form::numbered(link as u16));
            }
            at += 1;
        }
    }

    /// The length follows from the format, so that what comes after an unknown opcode is still read in step.
    #[cold]
    fn unknown(&self, bytes: &[u8]) -> Unknown {
        let bits = load(bytes);
        let list = word(self.variant.lengths + (bits.0[0] >> GROUP_SHIFT));
        let sources = (list + 1..).map(word).take_while(|&source| source != 0);
        let codes = sources.map(|source| bits.get(Field { at: (source >> 8) as u8, width: source as u8 }));
        let more = codes.filter(|&code| code < 256).map(|code| halfword(self.variant.extensions + code)).max();
        Unknown { len: bytes.len().min(4 * (word(list) as usize + usize::from(more.unwrap_or(0)))) }
    }
}
