//! Errors as exceptions, and warnings as Python's.

use std::error::Error as _;
use std::io;

use gfxasm::ErrorKind;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::import_exception!(gfxasm._errors, Error);
pyo3::import_exception!(gfxasm._errors, AssemblyError);
pyo3::import_exception!(gfxasm._errors, Fault);

/// The arguments of the Python class `Diagnostic`.
fn fields(diagnostic: &gfxasm::Diagnostic) -> (String, String, Option<String>, Option<u32>, Option<u32>, String) {
    let (file, line, column) = match &diagnostic.location {
        Some(location) => (Some(location.file.clone()), Some(location.line), Some(location.column)),
        None => (None, None, None),
    };
    (diagnostic.severity.to_string(), diagnostic.message.clone(), file, line, column, diagnostic.to_string())
}

pub fn raise(error: gfxasm::Error) -> PyErr {
    let message = error.to_string();
    match (error.kind(), error.source().and_then(|cause| cause.downcast_ref::<io::Error>())) {
        (_, Some(cause)) => io::Error::new(cause.kind(), message).into(),
        (ErrorKind::Argument, _) => PyValueError::new_err(message),
        (ErrorKind::Source, _) => {
            AssemblyError::new_err((message, error.diagnostics().iter().map(fields).collect::<Vec<_>>()))
        }
        (ErrorKind::Fault | ErrorKind::Interrupted, _) => {
            Fault::new_err((message, error.location().map(|place| (place.file.clone(), place.line, place.column))))
        }
        _ => Error::new_err(message),
    }
}

pub fn warn(py: Python, warnings: &[gfxasm::Diagnostic]) -> PyResult<()> {
    for warning in warnings {
        let category = py.import("gfxasm._errors")?.getattr("AssemblyWarning")?;
        py.import("warnings")?.call_method1("warn", (warning.to_string(), category))?;
    }
    Ok(())
}
