//! The operands of decoded instructions.

use std::fmt;

use gfxasm_isa::{Isa, SCC, Value, code};
use gfxasm_target::Processor;

/// A register or a constant that an instruction's text names. It displays as the register's name or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// What it names.
    pub value: OperandValue,
    /// Whether the instruction reads it.
    pub is_read: bool,
    /// Whether the instruction writes it.
    pub is_written: bool,
    processor: Processor,
    source: Value,
}

/// What an [`Operand`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperandValue {
    /// One register or several in a row.
    Registers(Registers),
    /// An inline constant or a literal: its bits, sign-extended if it is an inline integer.
    Constant(i64),
    /// Something else, such as `null` or an aperture. The operand displays its name.
    Special,
}

/// A run of 32-bit registers. It displays as in source: `v[4:7]`, `vcc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Registers {
    /// Their kind.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u16,
    /// How many.
    pub count: u16,
    processor: Processor,
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// Numbered as the hardware does: the SGPRs, then VCC at 106, the trap registers, M0, and EXEC at 126.
    Scalar,
    /// VGPRs.
    Vector,
    /// AGPRs.
    Accumulator,
    /// SCC, the one condition bit, numbered 0.
    Condition,
}

const FILES: [(RegisterFile, gfxasm_isa::RegisterFile); 3] = [
    (RegisterFile::Scalar, gfxasm_isa::RegisterFile::Scalar),
    (RegisterFile::Vector, gfxasm_isa::RegisterFile::Vector),
    (RegisterFile::Accumulator, gfxasm_isa::RegisterFile::Accumulator),
];

impl Registers {
    pub(crate) fn of(run: gfxasm_isa::Registers, processor: Processor) -> Registers {
        match FILES.iter().find(|(_, file)| *file == run.file).filter(|_| run != SCC) {
            Some(&(file, _)) => Registers { file, first: run.first, count: run.count, processor },
            None => Registers { file: RegisterFile::Condition, first: 0, count: 1, processor },
        }
    }
}

impl Operand {
    pub(crate) fn of(source: Value, is_read: bool, is_written: bool, processor: Processor) -> Operand {
        let value = match source {
            Value::Registers(run) => OperandValue::Registers(Registers::of(run, processor)),
            Value::Special(code::SCC) => OperandValue::Registers(Registers::of(SCC, processor)),
            Value::Special(_) => OperandValue::Special,
            Value::Constant(bits) => OperandValue::Constant(bits),
        };
        Operand { value, is_read, is_written, processor, source }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&Isa::new(self.processor).name_of(self.source))
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(&(_, file)) = FILES.iter().find(|(file, _)| *file == self.file) else { return formatter.pad("scc") };
        let run = gfxasm_isa::Registers { file, first: self.first, count: self.count };
        formatter.pad(&Isa::new(self.processor).name_of(Value::Registers(run)))
    }
}
