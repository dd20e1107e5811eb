//! Errors as exceptions, and warnings as Python's.

use std::error::Error as _;
use std::io;

use gfxasm::ErrorKind;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::import_exception!(gfxasm._errors, Error);
pyo3::import_exception!(gfxasm._errors, AssemblyError);

#[pyclass(module = "gfxasm", frozen, get_all)]
pub struct Diagnostic {
    severity: String,
    message: String,
    file: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
    text: String,
}

#[pymethods]
impl Diagnostic {
    #[new]
    fn new(
        severity: String,
        message: String,
        file: Option<String>,
        line: Option<u32>,
        column: Option<u32>,
        text: String,
    ) -> Self {
        Diagnostic { severity, message, file, line, column, text }
    }

    /// An exception crosses between processes with its diagnostics.
    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        (&self.severity, &self.message, &self.file, self.line, self.column, &self.text).into_pyobject(py)
    }

    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        format!("<Diagnostic {}>", self.text.lines().next().unwrap_or_default())
    }
}

impl From<&gfxasm::Diagnostic> for Diagnostic {
    fn from(diagnostic: &gfxasm::Diagnostic) -> Diagnostic {
        let location = diagnostic.location.as_ref();
        Diagnostic {
            severity: diagnostic.severity.to_string(),
            message: diagnostic.message.clone(),
            file: location.map(|location| location.file.clone()),
            line: location.map(|location| location.line),
            column: location.map(|location| location.column),
            text: diagnostic.to_string(),
        }
    }
}

pub fn raise(error: gfxasm::Error) -> PyErr {
    let message = error.to_string();
    match (error.kind(), error.source().and_then(|cause| cause.downcast_ref::<io::Error>())) {
        (_, Some(cause)) => io::Error::new(cause.kind(), message).into(),
        (ErrorKind::Argument, _) => PyValueError::new_err(message),
        (ErrorKind::Source, _) => {
            AssemblyError::new_err((message, error.diagnostics().iter().map(Diagnostic::from).collect::<Vec<_>>()))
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
