//! The module `gfxasm._native`. Its documentation for users is in `python/gfxasm/_native.pyi`.

#![cfg(feature = "extension")]

/// A class that wraps a value of the library: its read-only attributes, then its methods. An attribute is the field of
/// its name, or the expression after `=`, in which the name between the bars is the wrapped value.
macro_rules! class {
    (@value $it:ident $name:ident) => { &$it.$name };
    (@value $it:ident $name:ident $value:expr) => { $value };
    ($class:ident |$it:ident| { $($name:ident: $type:ty $(= $value:expr)?,)* } $($methods:tt)*) => {
        #[pymethods]
        impl $class {
            $(
                #[getter]
                fn $name(&self) -> $type {
                    let $it = &self.0;
                    class!(@value $it $name $($value)?)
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
mod explain;
mod graph;
mod instruction;
mod jobs;
mod object;
mod run;
mod target;

use std::ffi::OsString;

// The module also carries the runtime of `gfxasm exec`.
use gfxasm_hip as _;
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
        explain::explanation,
        graph::{Awaited, Block, Graph, Loop, LoopRegisters, Wait},
        instruction::{Instruction, Operand, Registers, decode},
        jobs::Input,
        object::{Argument, CodeObject, Entry, File, Kernel, disassemble, open},
        run::{device_figures, record, run},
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
