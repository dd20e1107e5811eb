//! The module `gfxasm._native`. Its documentation for users is in `python/gfxasm/_native.pyi`.

#![cfg(feature = "extension")]

/// Methods, and a read-only attribute for each of some fields of the wrapped value.
macro_rules! methods_and_fields {
    ($class:ident { $($field:ident: $type:ty),* } $($methods:tt)*) => {
        #[pymethods]
        impl $class {
            $(
                #[getter]
                fn $field(&self) -> &$type {
                    &self.0.$field
                }
            )*
            $($methods)*
        }
    };
}

/// The default of one of the library's option types, with some fields set.
macro_rules! options {
    (@value $field:ident $value:expr) => { $value };
    (@value $field:ident) => { $field };
    ($type:ident { $($field:ident $(: $value:expr)?),* }) => {{
        let mut options = gfxasm::$type::default();
        $(options.$field = options!(@value $field $($value)?);)*
        options
    }};
}

mod assemble;
mod check;
mod errors;
mod graph;
mod instruction;
mod jobs;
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
        check::{Finding, Site},
        errors::Diagnostic,
        graph::{Block, Graph, Loop},
        instruction::{Instruction, Operand, Registers, decode},
        jobs::Input,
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
