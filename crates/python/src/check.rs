//! What the checker finds.

use pyo3::prelude::*;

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

methods_and_fields! {
    Finding { rule: str, message: str, function: str, fix: Vec<String> }

    #[getter]
    fn severity(&self) -> String {
        self.0.severity.to_string()
    }

    #[getter]
    fn site(&self) -> Site {
        Site::from(&self.0.site)
    }

    #[getter]
    fn cause(&self) -> Option<Site> {
        self.0.cause.as_ref().map(Site::from)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Finding {}>", self.0)
    }
}
