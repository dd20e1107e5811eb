//! The registers that an instruction reads and writes.

use std::ops::Range;

use gfxasm_isa::schema::Slot;
use gfxasm_isa::{Instruction, RegisterFile, Registers, Trait, Value, code};

/// SCC counts as one scalar register.
pub const SCC: Registers = Registers { file: RegisterFile::Scalar, first: code::SCC, count: 1 };

/// How many numbers [`Access::numbers`] has.
pub const REGISTER_COUNT: usize = 1536;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// With the bank applied, so VGPRs go up to 1023.
    pub registers: Registers,
    pub read: bool,
    pub written: bool,
    /// None if no operand names the registers.
    pub slot: Option<&'static Slot>,
}

impl Access {
    /// The numbers that [`Access::numbers`] gives the registers of a file.
    #[inline]
    pub const fn numbers_of(file: RegisterFile) -> Range<usize> {
        // A table, since a branch on the file cannot be predicted.
        const BOUNDS: [usize; 4] = [0, 256, 1280, REGISTER_COUNT];
        BOUNDS[file as usize]..BOUNDS[file as usize + 1]
    }

    /// The registers in one numbering for all three files, for tables.
    #[inline]
    pub fn numbers(&self) -> Range<usize> {
        let file = Access::numbers_of(self.registers.file);
        let first = file.start + usize::from(self.registers.first);
        first..file.end.min(first + usize::from(self.registers.count))
    }

    #[inline]
    pub fn overlaps(&self, other: Registers) -> bool {
        let own = self.registers;
        own.file == other.file && own.first < other.first + other.count && other.first < own.first + own.count
    }

    #[inline]
    pub fn is_scalar(&self) -> bool {
        self.registers.file == RegisterFile::Scalar
    }
}

/// Whether an atomic whose data operand is also its result gives the old value back.
fn returns(instruction: &Instruction) -> bool {
    ["glc", "sc0", "th"].iter().find_map(|name| instruction.modifier(name)).is_none_or(|bits| bits & 1 != 0)
}

/// Says whether an operand is special, and so left out.
pub(super) fn push_accesses(instruction: &Instruction, bank: u8, accesses: &mut Vec<Access>) -> bool {
    let mut has_special = false;
    let may_not_return =
        instruction.has(Trait::Atomic) && instruction.form().has_any(&[Trait::Buffer, Trait::Image, Trait::Smem]);
    let writes = !may_not_return || returns(instruction);
    for operand in instruction.operands() {
        let mut registers = match operand.value {
            Value::Registers(registers) => registers,
            Value::Special(code::SCC) => SCC,
            other => {
                has_special |= matches!(other, Value::Special(_));
                continue;
            }
        };
        if bank != 0 && registers.file == RegisterFile::Vector && operand.slot.bank != 0 {
            registers.first += 256 * u16::from(bank >> (2 * (operand.slot.bank - 1)) & 3);
        }
        let (read, written) = (operand.read, operand.written && writes);
        accesses.push(Access { registers, read, written, slot: Some(operand.slot) });
    }
    instruction.implicit().for_each(|implicit| {
        let registers = if let Value::Registers(registers) = implicit.value { registers } else { SCC };
        accesses.push(Access { registers, read: implicit.read, written: implicit.written, slot: None });
    });
    has_special
}
