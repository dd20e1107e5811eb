//! The registers that an instruction reads and writes.

use std::ops::Range;

use gfxasm_isa_schema::Slot;

use crate::instruction::Instruction;
use crate::operand::{RegisterFile, Registers, Value, code};
use crate::tables::Trait;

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
        let named = self.operands().filter_map(
            #[inline(always)]
            move |operand| {
                let mut registers = match operand.value {
                    Value::Registers(registers) => registers,
                    Value::Special(code::SCC) => SCC,
                    _ => return None,
                };
                if bank != 0 && registers.file == RegisterFile::Vector && operand.slot.bank != 0 {
                    registers.first += 256 * u16::from(bank >> (2 * (operand.slot.bank - 1)) & 3);
                }
                Some(Access { registers, read: operand.read, written: operand.written, slot: Some(operand.slot) })
            },
        );
        let lanes = 1 + u16::from(self.isa.variant.wave64);
        let implicit = [
            (code::EXEC, lanes, Trait::ReadsExec, Trait::WritesExec),
            (code::VCC, lanes, Trait::ReadsVcc, Trait::WritesVcc),
            (self.isa.m0(), 1, Trait::ReadsM0, Trait::WritesM0),
            (code::SCC, 1, Trait::ReadsScc, Trait::WritesScc),
        ];
        named.chain(implicit.into_iter().filter_map(
            #[inline(always)]
            |(first, count, reads, writes)| {
                let (registers, read, written) =
                    (Registers { file: RegisterFile::Scalar, first, count }, self.has(reads), self.has(writes));
                (read || written).then_some(Access { registers, read, written, slot: None })
            },
        ))
    }
}
