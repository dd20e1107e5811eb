//! What the checker finds.

use pyo3::prelude::*;

#[pyclass(module = "gfxasm", frozen)]
pub struct Finding(pub gfxasm::Finding);

#[pyclass(module = "gfxasm", frozen)]
pub struct Site(gfxasm::Site);

class! {
    Site |it| {
        offset: &u64,
        instruction: &str,
        file: Option<&str> = it.location.as_ref().map(|location| &location.file[..]),
        line: Option<u32> = it.location.as_ref().map(|location| location.line),
        column: Option<u32> = it.location.as_ref().map(|location| location.column),
    }
}

class! {
    Finding |it| {
        rule: &str,
        message: &str,
        function: &str,
        fix: &Vec<String>,
        severity: String = it.severity.to_string(),
        site: Site = Site(it.site.clone()),
        cause: Option<Site> = it.cause.clone().map(Site),
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Finding {}>", self.0)
    }
}
