//! What tells one pattern from another.

use gfxasm_isa::schema::{Field, GROUP_SHIFT, Slot};
use gfxasm_isa::{Form, Instruction};
use gfxasm_target::Wave;

use super::patterns::HOLES;
use crate::Printer;

/// The first four words at some place in code, in pairs.
pub(super) type Head = [u64; 2];

#[inline(always)]
pub(super) fn head_in(code: &[u8; 16]) -> Head {
    [0, 1].map(|index| u64::from_le_bytes(code.as_chunks().0[index]))
}

pub(super) fn head_of(instruction: &Instruction) -> Head {
    let head = instruction.bits().head();
    [head as u64, (head >> 64) as u64]
}

/// All that a line depends on besides its instruction. It takes the place of a fourth word.
#[derive(Clone, Copy)]
pub(super) struct Mode(u64);

impl Mode {
    pub fn of(printer: &Printer, has_symbol: bool) -> Mode {
        let is_wave64 = printer.isa.wave() == Wave::Wave64;
        // The last byte keeps it from being that of the default key.
        Mode(u64::from_le_bytes([0, 0, 0, 0, printer.vgpr_msb, is_wave64.into(), has_symbol.into(), 1]))
    }

    #[inline(always)]
    pub fn with_word(self, word: u32) -> u64 {
        self.0 | u64::from(word)
    }
}

/// The bits that the instructions of a pattern have in common, and their values. The default matches nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
pub(super) struct Key {
    mask: u64,
    value: u64,
    third_and_mode: u64,
    third_mask: u32,
}

impl Key {
    /// The longest instruction that a key holds.
    pub const SIZE: usize = 12;

    /// For an instruction, whatever it has in `holes`.
    #[inline]
    pub fn new(instruction: &Instruction, holes: u64, mode: Mode) -> Key {
        let ([first, third], [whole, third_mask]) = (head_of(instruction), Key::words(instruction.size()));
        Key {
            mask: whole & !holes,
            value: first & !holes,
            third_and_mode: third | mode.0,
            third_mask: third_mask as u32,
        }
    }

    /// The bits of an instruction of this size.
    #[inline]
    pub fn words(size: usize) -> Head {
        [if size == 4 { u32::MAX.into() } else { u64::MAX }, if size > 8 { u32::MAX.into() } else { 0 }]
    }

    #[inline(always)]
    pub fn matches(&self, head: Head, mode: Mode) -> bool {
        head[0] & self.mask == self.value && mode.with_word(head[1] as u32 & self.third_mask) == self.third_and_mode
    }

    #[inline]
    pub fn slot(&self, slots: usize) -> usize {
        slot_for(self.value ^ self.third_and_mode.rotate_left(20), slots)
    }
}

/// A hash, for a table whose size is a power of two.
#[inline(always)]
pub(super) fn slot_for(bits: u64, slots: usize) -> usize {
    (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - slots.ilog2())) as usize
}

/// The bits of a shape's holes, which all lie in the first two words.
#[derive(Clone, Copy, Default)]
pub(super) struct NumberBits {
    pub always: u64,
    /// The ninth bit of each source, which is a hole only if that says that it is a vector register.
    pub marks: u64,
}

/// The operands of a form with free numbers that can be holes.
fn open_operands(form: Form) -> impl Iterator<Item = (&'static Slot, Field)> {
    form.vector_numbers().filter(|(slot, number)| matches!(slot.field.width, 8 | 9) && number.at < 64).take(HOLES)
}

/// Those that are holes in an instruction.
pub(super) fn holes_of(instruction: &Instruction) -> impl Iterator<Item = (&'static Slot, Field)> {
    let is_vector = |slot: &Slot| slot.field.width == 8 || instruction.bits().get(slot.field) >> 8 != 0;
    open_operands(instruction.form()).filter(move |(slot, _)| is_vector(slot))
}

impl NumberBits {
    /// None unless the form [has free numbers](Form::has_free_numbers).
    pub fn of(form: Form) -> Option<NumberBits> {
        let mut bits = form.has_free_numbers().then(NumberBits::default)?;
        for (slot, number) in open_operands(form) {
            match slot.field.width {
                8 => bits.always |= u64::from(number.max()) << number.at,
                _ => bits.marks |= 1 << (number.at + 8),
            }
        }
        // Decoding starts from the top of the first word, so even a number's bits there stay in the key.
        Some(NumberBits { always: bits.always & !u64::from(u32::MAX << GROUP_SHIFT), ..bits })
    }

    #[inline(always)]
    pub fn holes_in(self, first_words: u64) -> u64 {
        let marked = first_words & self.marks;
        self.always | ((marked >> (8 - Form::NUMBER_WIDTH)) - (marked >> 8))
    }
}
