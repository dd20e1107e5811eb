//! What tells one pattern from another.

use gfxasm_isa::schema::{Field, GROUP_SHIFT, Kind, Slot, flag};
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
    /// The ninth bit of each source, which is a hole if that says that it is a vector register.
    pub marks: u64,
    /// The seventh bit of each operand that is a hole if it is a low SGPR, and all its bits from there on.
    pub scalars: u64,
    pub above_scalars: u64,
    /// See [`Form::has_free_scalars`].
    pub has_free_scalars: bool,
}

impl NumberBits {
    /// None unless the form [has free numbers](Form::has_free_numbers). Whether exact text is legal can depend on which
    /// SGPRs meet on the constant bus, so there those are no holes.
    pub fn of(form: Form, is_exact: bool) -> Option<NumberBits> {
        let has_free_scalars = form.has_free_scalars();
        let mut bits = form.has_free_numbers().then(|| NumberBits { has_free_scalars, ..NumberBits::default() })?;
        let mut left = HOLES;
        let vectors =
            form.vector_numbers().filter(|(slot, number)| matches!(slot.field.width, 8 | 9) && number.at < 64);
        for (slot, number) in vectors.take(HOLES) {
            left -= 1;
            match slot.field.width {
                8 => bits.always |= u64::from(number.max()) << number.at,
                _ => bits.marks |= 1 << (number.at + 8),
            }
        }
        for (slot, number) in form.scalar_numbers().filter(|(slot, _)| has_free_scalars && slot.field.mask() >> 64 == 0)
        {
            let is_counted = bits.marks & slot.field.mask() as u64 != 0;
            if slot.field.width <= 9
                && !(is_exact && slot.has(flag::BUS) && form.shape().bus_limit != 0)
                && (is_counted || left > 0)
            {
                left -= usize::from(!is_counted);
                bits.scalars |= 1 << (number.at + number.width);
                bits.above_scalars |= (slot.field.mask() & !number.mask()) as u64;
            }
        }
        // Decoding starts from the top of the first word, so even a number's bits there stay in the key.
        Some(NumberBits { always: bits.always & !u64::from(u32::MAX << GROUP_SHIFT), ..bits })
    }

    #[inline(always)]
    pub fn holes_in(self, first_words: u64) -> u64 {
        let (marked, above) = (first_words & self.marks, first_words & self.above_scalars);
        let low = self.scalars & !(above | above >> 1 | above >> 2);
        let ends = marked >> (8 - Form::NUMBER_WIDTH) | low;
        self.always | ends.wrapping_sub(marked >> 8 | low >> Form::SCALAR_WIDTH)
    }

    /// The operands that are holes in an instruction, each with the bits of its number.
    pub fn holes_of(self, instruction: &Instruction) -> impl Iterator<Item = (&'static Slot, Field)> + use<> {
        let holes = self.holes_in(instruction.bits().head() as u64);
        let bits = *instruction.bits();
        instruction.form().operands().filter_map(move |slot| {
            let is_vector = slot.base != 0 || bits.get(slot.field) >> 8 != 0;
            let number = Field { width: if is_vector { Form::NUMBER_WIDTH } else { Form::SCALAR_WIDTH }, ..slot.field };
            (slot.kind == Kind::Register && slot.field.width > 0 && u128::from(holes) >> number.at & 1 != 0)
                .then_some((slot, number))
        })
    }
}
