//! `explain`, which `python/gfxasm/_tuning.py` makes an `Explanation` of.

use pyo3::prelude::*;

use crate::errors::raise;
use crate::target::{AnyTarget, Lanes};

/// The JSON and the text.
#[pyfunction]
pub fn explanation(name: &str, target: Option<AnyTarget>, wave: Option<Lanes>) -> PyResult<(String, String)> {
    let options = options!(ExplainOptions { target: target.map(|target| target.0), wave: wave.map(|wave| wave.0) });
    gfxasm::explain(name, &options).map(|found| (found.to_json(), found.to_string())).map_err(raise)
}
