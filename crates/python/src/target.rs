//! Target IDs and wave sizes.

use gfxasm::{Decoder, Wave};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::errors::raise;

#[pyclass(module = "gfxasm", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Target(pub gfxasm::Target);

/// A `Target`, or its text.
#[derive(Clone, Copy)]
pub struct AnyTarget(pub gfxasm::Target);

/// 32 or 64.
#[derive(Clone, Copy)]
pub struct Lanes(pub Wave);

impl FromPyObject<'_, '_> for AnyTarget {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<AnyTarget> {
        match value.cast::<Target>() {
            Ok(target) => Ok(AnyTarget(target.get().0)),
            Err(_) => value.extract::<PyBackedStr>()?.parse().map(AnyTarget).map_err(raise),
        }
    }
}

impl FromPyObject<'_, '_> for Lanes {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Lanes> {
        match value.extract::<i64>()? {
            32 => Ok(Lanes(Wave::Wave32)),
            64 => Ok(Lanes(Wave::Wave64)),
            _ => Err(PyValueError::new_err("a wave has 32 or 64 lanes")),
        }
    }
}

pub fn decoder(target: AnyTarget, wave: Option<Lanes>) -> PyResult<Decoder> {
    let decoder = Decoder::new(target.0);
    wave.map_or(Ok(decoder), |wave| decoder.with_wave(wave.0)).map_err(raise)
}

class! {
    Target |it| {
        processor: &str = it.processor(),
        sramecc: Option<bool> = it.sramecc(),
        xnack: Option<bool> = it.xnack(),
    }

    #[new]
    fn new(id: AnyTarget) -> Target {
        Target(id.0)
    }

    #[staticmethod]
    fn all() -> Vec<Target> {
        gfxasm::Target::all().map(Target).collect()
    }

    fn runs_on(&self, device: AnyTarget) -> bool {
        self.0.runs_on(device.0)
    }

    fn merge(&self, other: AnyTarget) -> PyResult<Target> {
        self.0.merge(other.0).map(Target).map_err(raise)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_string(),)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Target('{}')", self.0)
    }
}
