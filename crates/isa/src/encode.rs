//! From a form and its operands to an instruction.

use gfxasm_isa_schema::{Bit, Bits, CodeBits, Field, Slot, flag};

use crate::form::Form;
use crate::instruction::{Instruction, WRITTEN_COUNT};
use crate::isa::Isa;
use crate::operand::code;
use crate::tables::look_up;

/// Why a value cannot be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PutError {
    DoesNotFit,
    /// Another operand has given the same bits another value.
    Disagrees,
}

/// An instruction whose operands are being set.
#[derive(Clone, Copy, Debug)]
pub struct Builder {
    instruction: Instruction,
    /// The bits that have been given a value.
    taken: Bits,
}

impl Builder {
    #[inline(always)]
    pub fn new(isa: Isa, form: Form) -> Builder {
        let word_count = form.shape().word_count.into();
        Builder::starting(&Instruction { bits: Bits::from_head(form.bits()), form, isa, word_count })
    }

    /// From the instruction of a new builder.
    #[inline(always)]
    pub fn starting(instruction: &Instruction) -> Builder {
        Builder { instruction: *instruction, taken: Bits::default() }
    }

    #[inline(always)]
    pub fn instruction(&self) -> &Instruction {
        &self.instruction
    }

    #[inline(always)]
    pub fn put(&mut self, field: Field, value: u32) -> Result<(), PutError> {
        if value > field.max() {
            return Err(PutError::DoesNotFit);
        }
        self.put_bits(field.word(), field.max() << field.shift(), value << field.shift())
    }

    #[inline(always)]
    fn put_bits(&mut self, word: usize, mask: u32, bits: u32) -> Result<(), PutError> {
        let (word, taken) = (&mut self.instruction.bits.0[word], &mut self.taken.0[word]);
        let changes = (*word ^ bits) & mask;
        if changes & *taken != 0 {
            return Err(PutError::Disagrees);
        }
        *word ^= changes;
        *taken |= mask;
        Ok(())
    }

    /// A bit that does not exist can only be clear.
    #[inline(always)]
    pub fn put_bit(&mut self, bit: Bit, value: bool) -> Result<(), PutError> {
        match bit {
            Bit::SET if !value => Err(PutError::DoesNotFit),
            _ => self.put(bit.field(), value.into()),
        }
    }

    /// Stores the value of a slot that is no register, in its field or in its scattered bits.
    #[inline]
    pub fn put_value(&mut self, slot: &Slot, value: u32) -> Result<(), PutError> {
        if slot.field.width > 0 {
            return self.put(slot.field, value);
        }
        if value >> slot.count != 0 {
            return Err(PutError::DoesNotFit);
        }
        let mut bits = slot.bits[..usize::from(slot.count)].iter().enumerate();
        bits.try_for_each(|(index, bit)| self.put_bit(*bit, value >> index & 1 != 0))
    }

    /// Stores the code of a register or constant. `high` chooses a VGPR's high half.
    #[inline(always)]
    pub fn put_code(&mut self, slot: &Slot, mut code: u16, high: bool) -> Result<(), PutError> {
        if !slot.has(flag::PLAIN) {
            code = self.put_side_bits(slot, code, high)?;
        }
        let value = code.wrapping_sub(slot.base);
        if value & slot.place.mask != value {
            return Err(PutError::DoesNotFit);
        }
        self.put_in(slot.place, value)
    }

    /// [`Builder::put_code`] for a VGPR in a slot that takes [any](flag::ANY_VGPR).
    #[inline(always)]
    pub fn put_any_vgpr(&mut self, slot: &Slot, number: u8) -> Result<(), PutError> {
        self.put_in(slot.place, (code::VECTOR | u16::from(number)) & slot.place.mask)
    }

    #[inline(always)]
    fn put_in(&mut self, place: CodeBits, value: u16) -> Result<(), PutError> {
        let [mask, value] = [place.mask, value].map(|bits| u32::from(bits).rotate_left(place.turn.into()));
        self.put_bits(place.word(), mask, value)
    }

    /// Sets the bits beside the field that are part of a code, and gives the code that the field must then hold.
    #[inline]
    fn put_side_bits(&mut self, slot: &Slot, mut code: u16, high: bool) -> Result<u16, PutError> {
        if slot.enable.exists() {
            self.put_bit(slot.enable, true)?;
        }
        if code < code::VECTOR {
            return if slot.scalar.exists() { self.put_bit(slot.scalar, true).map(|()| code + 256) } else { Ok(code) };
        }
        if slot.acc.exists() {
            self.put_bit(slot.acc, code >= code::ACCUMULATOR)?;
            code = code::VECTOR | code & 0xff;
        }
        if slot.has(flag::LOW) && slot.half.exists() {
            return if code & 0x80 == 0 { Ok(code | u16::from(high) << 7) } else { Err(PutError::DoesNotFit) };
        }
        if slot.half.exists() {
            self.put_bit(slot.half, high)?;
        }
        if slot.opposite.exists() {
            self.put_bit(slot.opposite, code & 1 == 0)?;
            code &= !1;
        }
        Ok(code)
    }

    /// Appends the literal, or sees that it is the one already there. Only its low `width` bits are in use.
    #[inline]
    pub fn put_literal(&mut self, value: u64, width: u8) -> Result<(), PutError> {
        let fixed = usize::from(self.instruction.form.shape().word_count);
        let word_count = fixed + usize::from(width.div_ceil(32));
        if self.instruction.word_count != fixed && self.instruction.literal().map(|old| old.value) != Some(value)
            || self.instruction.word_count > word_count
        {
            return Err(PutError::Disagrees);
        }
        self.instruction.word_count = word_count;
        let at = fixed & 3;
        self.instruction.bits.0[at..at + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
        self.taken.0[at] |= Field { at: 0, width: width.min(32) }.max();
        Ok(())
    }

    /// Whether a slot whose size follows from other bits can be `count` registers. Ask once those bits are set.
    #[inline]
    pub fn confirm_count(&mut self, slot: &Slot, count: u8) -> bool {
        if slot.other_counts != 0 && u64::from(look_up(slot.other_counts, &self.instruction.bits)) >> count & 1 != 0 {
            self.instruction.bits.set(WRITTEN_COUNT, count.into());
        }
        self.instruction.count_of(slot) == count
    }

    /// The bits of a field that identify the form or that an operand uses.
    pub fn in_use(&self, field: Field) -> u32 {
        self.taken.get(field) | Bits::from_head(self.instruction.form.shape().used).get(field)
    }

    /// Sets the bits of a field that are not in use, and no others.
    pub fn fill(&mut self, field: Field, value: u32) {
        let (used, old) = (self.in_use(field), self.instruction.bits.get(field));
        self.instruction.bits.set(field, old & used | value & !used);
    }
}
