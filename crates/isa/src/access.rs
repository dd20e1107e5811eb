//! The registers that an instruction reads and writes.

use std::ops::Range;

use gfxasm_isa_schema::Slot;

use crate::instruction::Instruction;
use crate::operand::{RegisterFile, Registers, Value, code};

/// SCC counts as one scalar register.
pub const SCC: Registers = Registers { file: RegisterFile::Scalar, first: code::SCC, count: 1 };

/// How many numbers [`Access::numbers`] has.
pub const REGISTER_COUNT: usize = 1536;

/// One run of registers that an instruction reads or writes.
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

impl Instruction {
    /// The registers that it reads and writes: its operands in their order, and then those that no operand names.
    /// `bank` is the operand of the `s_set_vgpr_msb` in force, and zero where there is none.
    #[inline]
    pub fn accesses(&self, bank: u8) -> impl Iterator<Item = Access> + '_ {
        let named = self.operands().filter_map(move |operand| {
            let mut registers = registers_of(operand.value)?;
            if bank != 0 && registers.file == RegisterFile::Vector && operand.slot.bank != 0 {
                registers.first += 256 * u16::from(bank >> (2 * (operand.slot.bank - 1)) & 3);
            }
            Some(Access { registers, read: operand.read, written: operand.written, slot: Some(operand.slot) })
        });
        named.chain(self.implicit().filter_map(|used| {
            Some(Access { registers: registers_of(used.value)?, read: used.read, written: used.written, slot: None })
        }))
    }
}

#[inline(always)]
fn registers_of(value: Value) -> Option<Registers> {
    match value {
        Value::Registers(registers) => Some(registers),
        Value::Special(code::SCC) => Some(SCC),
        _ => None,
    }
}
