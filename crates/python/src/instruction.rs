//! Decoded instructions.

use gfxasm::{OperandValue, RegisterFile};
use pyo3::prelude::*;

use crate::Bytes;
use crate::target::{AnyTarget, Lanes, decoder};

#[pyclass(module = "gfxasm")]
pub struct Instructions(pub Box<dyn Iterator<Item = gfxasm::Instruction> + Send + Sync>);

#[pyclass(module = "gfxasm", frozen)]
pub struct Instruction(pub gfxasm::Instruction);

#[pyclass(module = "gfxasm", frozen)]
pub struct Operand(gfxasm::Operand);

#[pyclass(module = "gfxasm", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Registers(pub gfxasm::Registers);

#[pyfunction]
#[pyo3(signature = (code, target, *, wave=None, address=0))]
pub fn decode(code: Bytes, target: AnyTarget, wave: Option<Lanes>, address: u64) -> PyResult<Instructions> {
    Ok(Instructions(Box::new(decoder(target, wave)?.instructions(code, address))))
}

#[pymethods]
impl Instructions {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self) -> Option<Instruction> {
        self.0.next().map(Instruction)
    }
}

class! {
    Instruction |it| {
        address: u64 = it.address(),
        size: usize = it.size(),
        encoding: Vec<u8> = it.bytes(),
        mnemonic: Option<&str> = it.mnemonic(),
        branch_target: Option<u64> = it.branch_target(),
        operands: Vec<Operand> = it.operands().into_iter().map(Operand).collect(),
        reads: Vec<Registers> = it.reads().into_iter().map(Registers).collect(),
        writes: Vec<Registers> = it.writes().into_iter().map(Registers).collect(),
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Instruction {:#x}: {}>", self.0.address(), self.0)
    }
}

class! {
    Operand |it| {
        is_read: bool = it.is_read,
        is_written: bool = it.is_written,
    }

    #[getter]
    fn registers(&self) -> Option<Registers> {
        let OperandValue::Registers(registers) = self.0.value else { return None };
        Some(Registers(registers))
    }

    #[getter]
    fn constant(&self) -> Option<i64> {
        let OperandValue::Constant(bits) = self.0.value else { return None };
        Some(bits)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Operand {}>", self.0)
    }
}

class! {
    Registers |it| {
        first: u16 = it.first,
        count: u16 = it.count,
    }

    #[getter]
    fn file(&self) -> &str {
        match self.0.file {
            RegisterFile::Scalar => "scalar",
            RegisterFile::Vector => "vector",
            RegisterFile::Accumulator => "accumulator",
            RegisterFile::Condition => "condition",
            _ => "other",
        }
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Registers {}>", self.0)
    }
}
