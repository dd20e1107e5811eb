//! From bytes to an instruction.

use gfxasm_isa_schema::{Bits, Field, GROUP_SHIFT, HINTS};

use crate::form::Form;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::operand::code;
use crate::tables::{GUARDS, halfword, word, word_pair};

/// For each length in words, the words that belong to the instruction.
static KEPT: [[u32; HINTS + 1]; HINTS + 1] = {
    let mut kept = [[0; HINTS + 1]; HINTS + 1];
    let mut index = 0;
    while index < kept.len() * kept.len() {
        let (len, word) = (index / kept.len(), index % kept.len());
        kept[len][word] = if word < len { !0 } else { 0 };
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

/// As many bytes as [`Bits`] has.
type Window = [u8; 4 * (HINTS + 1)];

#[cold]
#[inline(never)]
fn padded(bytes: &[u8]) -> Window {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

#[inline(always)]
fn word_at(window: &Window, index: usize) -> u32 {
    u32::from_le_bytes(window.as_chunks().0[index])
}

#[inline(always)]
fn field_in(window: &Window, field: Field) -> u32 {
    word_at(window, field.word()) >> field.shift() & field.max()
}

#[inline(always)]
fn forms_of(chain: u32) -> impl Iterator<Item = Form> {
    (chain..).map(halfword).take_while(|&number| number != 0).map(Form::numbered)
}

impl Instruction {
    /// Whether it would have its form with any values in the bits `open`, and whatever came after it.
    pub fn keeps_form_without(&self, open: u128) -> bool {
        let (head, after) = (self.bits.head(), u128::MAX.checked_shl(8 * self.size() as u32).unwrap_or(0));
        let (_, shift, mask) = self.isa.group_of(head as u32);
        let deciding = u128::from(u32::MAX << GROUP_SHIFT | u32::from(mask) << shift) | self.form.shape().identifying;
        let may_fit = |rival: Form| (head ^ rival.bits()) & rival.shape().identifying & !(open | after) == 0;
        open & deciding == 0 && !self.isa.rivals_of(head as u32).1.take_while(|&rival| rival != self.form).any(may_fit)
    }
}

impl Isa {
    /// Decodes the instruction at the start of `bytes`, whatever its filler bits.
    #[inline(always)]
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, Unknown> {
        // Fields are read from the input itself: reading a fresh copy in other sizes stalls the processor.
        let near_end;
        let window = match bytes.first_chunk() {
            Some(window) => window,
            None => {
                near_end = padded(bytes);
                &near_end
            }
        };
        let head = u128::from_le_bytes(window.as_chunks().0[0]);
        let Some(form) = self.form_of(head) else { return Err(self.unknown(window, bytes.len())) };
        let shape = form.shape();
        let called_for = |source: u16| shape.literal_sources.hold(head as u64, source);
        let mut literal_words = shape.literal_words.max(called_for(code::LITERAL).into());
        if shape.takes_literal64 && called_for(code::LITERAL64) {
            literal_words = 2;
        }
        let word_count = usize::from(shape.word_count + literal_words);
        if 4 * word_count > bytes.len() {
            return Err(Unknown { len: bytes.len() });
        }
        let (kept, mut bits) = (&KEPT[word_count & HINTS], Bits::from_head(0));
        for (index, word) in bits.0.iter_mut().enumerate() {
            *word |= word_at(window, index) & kept[index];
        }
        Ok(Instruction { bits, form, isa: *self, word_count })
    }

    /// The table of the opcodes that start as this word does, and the shift and the mask that choose among them.
    #[inline(always)]
    pub(crate) fn group_of(&self, first: u32) -> (u32, u8, u16) {
        let [table, choice] = word_pair(self.variant.groups + (first >> GROUP_SHIFT));
        (table, choice as u8 & 31, (choice >> 16) as u16)
    }

    #[inline(always)]
    fn opcode_of(&self, first: u32) -> [u32; 2] {
        let (table, shift, mask) = self.group_of(first);
        word_pair(table + (first >> shift & u32::from(mask)))
    }

    /// The guard of this word's opcode, and the forms that are tried, in order, for the instructions that meet it.
    pub(crate) fn rivals_of(&self, first: u32) -> ((u64, u64), impl Iterator<Item = Form> + use<>) {
        let [usual, chain] = self.opcode_of(first);
        (GUARDS[(usual >> 16) as usize], forms_of(chain))
    }

    #[inline(always)]
    fn form_of(&self, head: u128) -> Option<Form> {
        let [usual, chain] = self.opcode_of(head as u32);
        let fits = |form: &Form| (head ^ form.bits()) & form.shape().identifying == 0;
        let (mask, wanted) = GUARDS[(usual >> 16) as usize];
        if head as u64 & mask != wanted {
            return Some(Form::numbered(usual as u16)).filter(fits);
        }
        forms_of(chain).find(fits)
    }

    /// The length follows from the format, so that what comes after an unknown opcode is still read in step.
    #[cold]
    fn unknown(&self, window: &Window, left: usize) -> Unknown {
        let list = word(self.variant.lengths + (word_at(window, 0) >> GROUP_SHIFT));
        let sources = (list + 1..).map(word).take_while(|&source| source != 0);
        let codes = sources.map(|source| field_in(window, Field { at: (source >> 8) as u8, width: source as u8 }));
        let more = codes.filter(|&code| code < 256).map(|code| halfword(self.variant.extensions + code)).max();
        Unknown { len: left.min(4 * (word(list) as usize + usize::from(more.unwrap_or(0)))) }
    }
}
