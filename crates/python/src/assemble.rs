//! Source to code.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gfxasm::{Assembler, Output};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::Bytes;
use crate::errors::{raise, warn};
use crate::target::{AnyTarget, Lanes};

#[derive(FromPyObject)]
pub enum Source {
    #[pyo3(annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(Bytes),
}

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        match self {
            Source::Text(text) => text.as_bytes(),
            Source::Bytes(bytes) => bytes.as_ref(),
        }
    }
}

/// The keyword arguments that every call which takes source has.
pub fn assembler(target: Option<AnyTarget>, options: Option<&Bound<PyDict>>) -> PyResult<Assembler> {
    let mut assembler = Assembler::new();
    if let Some(target) = target {
        assembler.target(target.0);
    }
    let mut file_access = None;
    for (key, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        match &*key.extract::<PyBackedStr>()? {
            "wave" => assembler.wave(value.extract::<Lanes>()?.0),
            "features" => assembler.features(&value.extract::<PyBackedStr>()?),
            "code_object_version" => assembler.code_object_version(value.extract()?),
            "name" => assembler.name(value.extract::<String>()?),
            "debug_info" => assembler.debug_info(value.extract()?),
            "llvm15_macros" => assembler.llvm15_macros(value.extract()?),
            "relax_branches" => assembler.relax_branches(value.extract()?).map_err(raise)?,
            "limits" => {
                let limits: BTreeMap<String, u64> = value.extract()?;
                let mut settings = limits.iter().map(|(name, value)| format!("{name}={value}"));
                settings.try_fold(&mut assembler, |assembler, setting| assembler.limit(&setting)).map_err(raise)?
            }
            "embed_listing" => assembler.embed_listing(value.extract()?),
            "output" => assembler.output(match &*value.extract::<PyBackedStr>()? {
                "loadable" => Output::Loadable,
                "relocatable" => Output::Relocatable,
                "raw" => Output::Raw,
                _ => return Err(PyValueError::new_err("output is 'loadable', 'relocatable' or 'raw'")),
            }),
            "defines" => {
                let defines: BTreeMap<String, i64> = value.extract()?;
                defines.into_iter().fold(&mut assembler, |assembler, (name, value)| assembler.define(name, value))
            }
            "include_dirs" => {
                let directories: Vec<PathBuf> = value.extract()?;
                assembler.file_access(file_access.unwrap_or(!directories.is_empty()));
                directories.into_iter().fold(&mut assembler, Assembler::include_directory)
            }
            "file_access" => assembler.file_access(*file_access.insert(value.extract()?)),
            other => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{other}'"))),
        };
    }
    Ok(assembler)
}

#[pyfunction]
#[pyo3(signature = (text, target=None, **options))]
pub fn assemble(
    py: Python,
    text: Source,
    target: Option<AnyTarget>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Vec<u8>> {
    let assembler = assembler(target, options)?;
    let assembly = py.detach(|| assembler.assemble(&text)).map_err(raise)?;
    if !assembly.printed.is_empty() {
        py.import("sys")?.getattr("stdout")?.call_method1("write", (assembly.printed,))?;
    }
    warn(py, &assembly.warnings).map(|()| assembly.bytes)
}

#[pyfunction]
#[pyo3(signature = (objects, *, no_undefined=false, gc_sections=false, build_id=false, strip_all=false))]
pub fn link(
    py: Python,
    objects: Vec<Bytes>,
    no_undefined: bool,
    gc_sections: bool,
    build_id: bool,
    strip_all: bool,
) -> PyResult<Vec<u8>> {
    let read = |(index, bytes): (usize, &Bytes)| gfxasm::Loader::new().read(format!("object {index}"), bytes.as_ref());
    let options = options!(LinkOptions { no_undefined, gc_sections, build_id, strip_all });
    py.detach(|| gfxasm::Input::link(&Vec::from_iter(objects.iter().enumerate().map(read)), &options)).map_err(raise)
}
