//! The checker.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::assemble::{Source, assembler};
use crate::errors::raise;
use crate::object::CodeObject;
use crate::target::AnyTarget;

#[pyclass(module = "gfxasm", frozen)]
pub struct Finding(pub gfxasm::Finding);

#[pyclass(module = "gfxasm", frozen, get_all)]
pub struct Site {
    offset: u64,
    instruction: String,
    file: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
}

#[pyfunction]
#[pyo3(signature = (code, target=None, **options))]
pub fn check(
    py: Python,
    code: &Bound<PyAny>,
    target: Option<AnyTarget>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Vec<Finding>> {
    let findings = if let Ok(object) = code.cast::<CodeObject>() {
        let object = &object.get().0;
        py.detach(|| object.check())
    } else {
        let (code, assembler) = (code.extract::<Source>()?, assembler(target, options)?);
        py.detach(|| match code.as_ref() {
            object @ [0x7f, b'E', b'L', b'F', ..] => gfxasm::CodeObject::new(object)?.check(),
            source => assembler.check(source),
        })
    };
    Ok(findings.map_err(raise)?.into_iter().map(Finding).collect())
}

impl From<&gfxasm::Site> for Site {
    fn from(site: &gfxasm::Site) -> Site {
        let location = site.location.as_ref();
        Site {
            offset: site.offset,
            instruction: site.instruction.clone(),
            file: location.map(|location| location.file.clone()),
            line: location.map(|location| location.line),
            column: location.map(|location| location.column),
        }
    }
}

#[pymethods]
impl Finding {
    #[getter]
    fn rule(&self) -> &str {
        self.0.rule
    }

    #[getter]
    fn severity(&self) -> String {
        self.0.severity.to_string()
    }

    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }

    #[getter]
    fn function(&self) -> &str {
        &self.0.function
    }

    #[getter]
    fn site(&self) -> Site {
        Site::from(&self.0.site)
    }

    #[getter]
    fn cause(&self) -> Option<Site> {
        self.0.cause.as_ref().map(Site::from)
    }

    #[getter]
    fn fix(&self) -> Vec<String> {
        self.0.fix.clone()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Finding {}>", self.0)
    }
}
