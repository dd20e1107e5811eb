//! The module `gfxasm._native`. Its documentation for users is in `python/gfxasm/_native.pyi`.

#![cfg(feature = "extension")]

mod assemble;
mod check;
mod errors;
mod instruction;
mod object;
mod target;

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
fn run_command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| gfxasm_cli::run(words))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        assemble::{assemble, link},
        check::{Finding, Site, check},
        errors::Diagnostic,
        instruction::{Instruction, Operand, Registers, decode},
        object::{Argument, CodeObject, Entry, File, Kernel, disassemble, open},
        run_command,
        target::Target,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// `bytes` without a copy, or a copy of anything else that has the buffer protocol.
struct Bytes(pyo3::pybacked::PyBackedBytes);

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Bytes> {
        match value.extract() {
            Ok(bytes) => Ok(Bytes(bytes)),
            Err(_) => Ok(Bytes(pyo3::types::PyMemoryView::from(&value)?.call_method0("tobytes")?.extract()?)),
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
