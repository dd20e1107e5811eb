//! Files, code objects and kernels.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use gfxasm::Metadata;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList};

use crate::Bytes;
use crate::errors::raise;
use crate::graph::Graph;
use crate::instruction::Instructions;
use crate::target::{AnyTarget, Lanes, Target, decoder};

#[pyclass(module = "gfxasm", frozen)]
pub struct File(pub gfxasm::File);

#[pyclass(module = "gfxasm", frozen)]
pub struct Entry(gfxasm::Entry);

#[pyclass(module = "gfxasm", frozen)]
pub struct Objects(Mutex<gfxasm::Objects>);

#[pyclass(module = "gfxasm", frozen)]
pub struct CodeObject(pub gfxasm::CodeObject);

#[pyclass(module = "gfxasm", frozen)]
pub struct Kernel(gfxasm::Kernel);

#[pyclass(module = "gfxasm", frozen)]
pub struct Argument(gfxasm::Argument);

#[pyfunction]
pub fn open(py: Python, path: PathBuf) -> PyResult<File> {
    py.detach(|| gfxasm::File::open(path)).map(File).map_err(raise)
}

#[pyfunction]
#[pyo3(signature = (code, *, kernel=None, raw=false, target=None, wave=None))]
pub fn disassemble(
    py: Python,
    code: Bytes,
    kernel: Option<&str>,
    raw: bool,
    target: Option<AnyTarget>,
    wave: Option<Lanes>,
) -> PyResult<String> {
    match (raw, target, wave, kernel) {
        (false, None, None, _) => CodeObject::new(py, code)?.disassemble(py, kernel),
        (true, Some(target), _, None) => {
            let decoder = decoder(target, wave)?;
            py.detach(|| decoder.disassemble(code.as_ref())).map_err(raise)
        }
        (false, ..) => {
            Err(PyValueError::new_err("a code object states its own target: target and wave go with raw=True"))
        }
        (true, ..) => Err(PyValueError::new_err("raw=True needs a target, and takes no kernel")),
    }
}

class! {
    File |it| {
        entries: Vec<Entry> = it.entries().map(Entry).collect(),
    }

    #[new]
    fn new(py: Python, data: Bytes) -> PyResult<File> {
        py.detach(|| gfxasm::File::from_bytes(data.as_ref())).map(File).map_err(raise)
    }

    #[pyo3(signature = (*, device=None, kernel=None))]
    fn objects(&self, device: Option<AnyTarget>, kernel: Option<&str>) -> Objects {
        let objects = device.into_iter().fold(self.0.objects(), |objects, device| objects.running_on(device.0));
        Objects(Mutex::new(kernel.into_iter().fold(objects, gfxasm::Objects::with_kernel)))
    }

    fn object(&self, py: Python, number: usize) -> PyResult<CodeObject> {
        py.detach(|| self.0.object(number)).map(CodeObject).map_err(raise)
    }

    fn __iter__(&self) -> Objects {
        self.objects(None, None)
    }

    fn __repr__(&self) -> String {
        format!("<File with {} entries>", self.0.entries().len())
    }
}

class! {
    Entry |it| {
        number: &usize,
        id: &str,
        size: &u64,
        target: Option<Target> = it.target.map(Target),
    }

    fn __repr__(&self) -> String {
        format!("<Entry {} {:?}>", self.0.number, self.0.id)
    }
}

#[pymethods]
impl Objects {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<CodeObject>> {
        let next = py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).next());
        Ok(next.transpose().map_err(raise)?.map(CodeObject))
    }
}

class! {
    CodeObject |it| {
        target: PyResult<Target> = it.target().map(Target).map_err(raise),
    }

    #[new]
    fn new(py: Python, data: Bytes) -> PyResult<CodeObject> {
        py.detach(|| gfxasm::CodeObject::new(data.as_ref())).map(CodeObject).map_err(raise)
    }

    fn kernels(&self, py: Python) -> PyResult<Vec<Kernel>> {
        Ok(py.detach(|| self.0.kernels()).map_err(raise)?.into_iter().map(Kernel).collect())
    }

    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        py.detach(|| self.0.metadata()).map_err(raise)?.iter().map(|document| tree(py, document)).collect()
    }

    #[pyo3(signature = (kernel=None))]
    fn disassemble(&self, py: Python, kernel: Option<&str>) -> PyResult<String> {
        py.detach(|| kernel.map_or_else(|| self.0.disassemble(), |glob| self.0.disassemble_kernel(glob))).map_err(raise)
    }

    #[pyo3(signature = (kernel="*"))]
    fn graphs(&self, py: Python, kernel: &str) -> PyResult<Vec<Graph>> {
        let graphs = py.detach(|| self.0.graphs(kernel)).map_err(raise)?;
        Ok(graphs.into_iter().map(|graph| Graph(graph, Default::default())).collect())
    }

    fn listing(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.listing()).map_err(raise)
    }

    fn __bytes__(&self) -> &[u8] {
        self.0.bytes()
    }

    fn __repr__(&self) -> String {
        let target = self.0.target().map_or("an unknown processor".to_owned(), |target| target.to_string());
        format!("<CodeObject for {target}, {} bytes>", self.0.bytes().len())
    }
}

fn tree<'py>(py: Python<'py>, value: &Metadata) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Metadata::Bool(value) => value.into_bound_py_any(py),
        Metadata::Integer(value) => value.into_bound_py_any(py),
        Metadata::Float(value) => value.into_bound_py_any(py),
        Metadata::String(value) => value.into_bound_py_any(py),
        Metadata::List(values) => {
            let list = PyList::empty(py);
            values.iter().try_for_each(|value| list.append(tree(py, value)?)).map(|()| list.into_any())
        }
        Metadata::Map(entries) => {
            let dict = PyDict::new(py);
            entries.iter().try_for_each(|(key, value)| dict.set_item(tree(py, key)?, tree(py, value)?))?;
            Ok(dict.into_any())
        }
        _ => Ok(py.None().into_bound(py)),
    }
}

class! {
    Kernel |it| {
        name: &str,
        address: &u64,
        vgprs: &u64,
        agprs: &u64,
        sgprs: &Option<u64>,
        vgpr_spills: &u64,
        sgpr_spills: &u64,
        lds_bytes: &u64,
        scratch_bytes: &u64,
        kernarg_bytes: &u64,
        occupancy: &u64,
        occupancy_limit: &str,
        demangled_name: String = it.demangled_name(),
        wave: u32 = it.wave.lanes(),
        code: &[u8] = it.code(),
        arguments: Vec<Argument> = it.arguments.iter().cloned().map(Argument).collect(),
    }

    #[getter]
    fn descriptor<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.descriptor.iter().into_py_dict(py)
    }

    fn instructions(&self) -> Instructions {
        Instructions(Box::new(self.0.instructions()))
    }

    fn __repr__(&self) -> String {
        format!("<Kernel {:?}>", self.0.name)
    }
}

class! {
    Argument |it| {
        name: &Option<String>,
        type_name: &Option<String>,
        offset: &u64,
        size: &u64,
        kind: &str,
        address_space: &Option<String>,
    }

    fn __repr__(&self) -> String {
        format!("<Argument {:?} at {}>", self.0.name.as_ref().unwrap_or(&self.0.kind), self.0.offset)
    }
}
