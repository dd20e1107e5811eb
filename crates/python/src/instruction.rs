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

#[pymethods]
impl Instruction {
    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    #[getter]
    fn encoding(&self) -> Vec<u8> {
        self.0.bytes()
    }

    #[getter]
    fn mnemonic(&self) -> Option<&str> {
        self.0.mnemonic()
    }

    #[getter]
    fn branch_target(&self) -> Option<u64> {
        self.0.branch_target()
    }

    #[getter]
    fn operands(&self) -> Vec<Operand> {
        self.0.operands().into_iter().map(Operand).collect()
    }

    #[getter]
    fn reads(&self) -> Vec<Registers> {
        self.0.reads().into_iter().map(Registers).collect()
    }

    #[getter]
    fn writes(&self) -> Vec<Registers> {
        self.0.writes().into_iter().map(Registers).collect()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Instruction {:#x}: {}>", self.0.address(), self.0)
    }
}

#[pymethods]
impl Operand {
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

    #[getter]
    fn is_read(&self) -> bool {
        self.0.is_read
    }

    #[getter]
    fn is_written(&self) -> bool {
        self.0.is_written
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Operand {}>", self.0)
    }
}

#[pymethods]
impl Registers {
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

    #[getter]
    fn first(&self) -> u16 {
        self.0.first
    }

    #[getter]
    fn count(&self) -> u16 {
        self.0.count
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Registers {}>", self.0)
    }
}
