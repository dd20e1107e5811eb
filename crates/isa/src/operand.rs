//! What an instruction's register and constant operands are.

use gfxasm_isa_schema::{Constant, Kind, Slot, class, flag};

use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::tables::Spelled;

/// Operand codes that mean the same on every processor.
pub mod code {
    pub use crate::tables::codes::*;

    pub const ZERO: u16 = 128;
    pub const MINUS_ONE: u16 = 193;
    pub const FIRST_FLOAT: u16 = 240;
    pub const SCC: u16 = 253;
    pub const LITERAL64: u16 = 254;
    pub const LITERAL: u16 = 255;
    pub const VECTOR: u16 = 256;
    pub const ACCUMULATOR: u16 = 512;
}

/// The inline floats from [`code::FIRST_FLOAT`] on, as an operand of this kind sees them: 0.5, -0.5, 1, -1, 2, -2,
/// 4, -4 and 1/(2π).
#[inline]
pub fn inline_float_bits(constant: Constant) -> &'static [u64; 9] {
    const fn table(half: u64, doubling: u64, sign: u64, last: u64) -> [u64; 9] {
        let (one, two, four) = (half + doubling, half + 2 * doubling, half + 3 * doubling);
        [half, half | sign, one, one | sign, two, two | sign, four, four | sign, last]
    }
    match constant {
        Constant::Half | Constant::PackedHalf => &const { table(0x3800, 1 << 10, 1 << 15, 0x3118) },
        Constant::Brain | Constant::PackedBrain => &const { table(0x3f00, 1 << 7, 1 << 15, 0x3e22) },
        Constant::Int64 | Constant::Double => &const { table(0x3fe << 52, 1 << 52, 1 << 63, 0x3fc4_5f30_6dc9_c882) },
        _ => &const { table(0x3f00_0000, 1 << 23, 1 << 31, 0x3e22_f983) },
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegisterFile {
    /// Numbered as the hardware does: SGPRs first, then VCC at 106, the trap registers, M0 and EXEC at 126.
    Scalar,
    Vector,
    Accumulator,
}

/// A run of 32-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Registers {
    pub file: RegisterFile,
    pub first: u16,
    pub count: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Registers(Registers),
    /// An inline constant or a literal: its bits, sign-extended if it is an inline integer.
    Constant(i64),
    /// `null`, an aperture, `src_scc` and the like, by source code.
    Special(u16),
}

/// A register or constant operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub value: Value,
    pub read: bool,
    pub written: bool,
    /// Its role, and where it is in the encoding. [`Form::element_of`](crate::Form::element_of) gives its type.
    pub slot: &'static Slot,
}

impl Isa {
    /// How a value is written. Registers that no operand could name are given as a range all the same.
    pub fn name_of(&self, value: Value) -> String {
        let (code, count, prefix) = match value {
            Value::Constant(bits) => {
                return if (-16..=64).contains(&bits) { bits.to_string() } else { format!("{bits:#x}") };
            }
            Value::Special(code) => (code, 1, "s"),
            Value::Registers(Registers { file: RegisterFile::Scalar, first, count }) => (first, count, "s"),
            Value::Registers(Registers { file: RegisterFile::Vector, first, count }) => (first, count, "v"),
            Value::Registers(Registers { file: RegisterFile::Accumulator, first, count }) => (first, count, "a"),
        };
        match self.register_name(code, count as u8).text() {
            name if prefix == "s" && code < code::VECTOR && !name.is_empty() => name.into(),
            _ if count == 1 => format!("{prefix}{code}"),
            _ => format!("{prefix}[{code}:{}]", code + count.max(1) - 1),
        }
    }
}

impl Instruction {
    /// The code in a register slot.
    #[inline(always)]
    pub fn code_of(&self, slot: &Slot) -> u16 {
        let bits = &self.bits;
        let code = slot.place.read(bits) as u16 + slot.base;
        if slot.has(flag::PLAIN) || code < code::VECTOR {
            return code;
        }
        let code = code | u16::from(slot.opposite.exists() && !bits.bit(slot.opposite));
        let half = u16::from(slot.has(flag::LOW) && slot.half.exists()) << 7;
        (code & !half) + (u16::from(bits.bit(slot.acc)) << 8) - (u16::from(bits.bit(slot.scalar)) << 8)
    }

    /// The registers and constants that the text names, in its order.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = Operand> + '_ {
        self.form.operands().filter_map(
            #[inline(always)]
            |slot| {
                let value = match slot.kind {
                    Kind::Register => self.value_in(slot)?,
                    Kind::Literal => Value::Constant(self.literal()?.value as i64),
                    _ => return None,
                };
                let written = slot.has(flag::WRITTEN) && (!slot.written_if.exists() || self.bits.bit(slot.written_if));
                Some(Operand { value, read: slot.has(flag::READ), written, slot })
            },
        )
    }

    #[inline(always)]
    pub(crate) fn value_in(&self, slot: &Slot) -> Option<Value> {
        let (code, count) = (self.code_of(slot), u16::from(self.count_of(slot)));
        let registers = |file| Value::Registers(Registers { file, first: code & 0xff, count });
        let value = match self.isa.class_of(code) {
            class::VECTOR => registers(RegisterFile::Vector),
            class::ACCUMULATOR => registers(RegisterFile::Accumulator),
            class::SCALAR | class::M0 | class::EXEC | class::EXEC_HI => registers(RegisterFile::Scalar),
            class::INLINE_INTEGER if code < code::MINUS_ONE => Value::Constant((code - code::ZERO).into()),
            class::INLINE_INTEGER => Value::Constant(-1 - i64::from(code - code::MINUS_ONE)),
            class::INLINE_FLOAT => {
                Value::Constant(inline_float_bits(slot.constant)[usize::from(code - code::FIRST_FLOAT)] as i64)
            }
            class::LITERAL | class::LITERAL64 => {
                self.literal().map_or(Value::Special(code), |literal| Value::Constant(literal.value as i64))
            }
            _ => Value::Special(code),
        };
        (count > 0).then_some(value)
    }
}
