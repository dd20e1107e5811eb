//! The jobs of the command. `Input` is native, and `python/gfxasm/_jobs.py` makes a function of each of its methods.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use gfxasm::{Event, Loader, RawForm};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::assemble::{Source, assembler};
use crate::check::Finding;
use crate::errors::raise;
use crate::object::{CodeObject, File};
use crate::target::AnyTarget;

#[pyclass(module = "gfxasm", frozen)]
pub struct Input {
    pub input: gfxasm::Input,
    /// Each with whether it is the assembler's. Jobs run without the GIL, so Python asks for them afterwards.
    warnings: Arc<Mutex<Vec<(String, bool)>>>,
}

impl Input {
    /// What a job writes.
    fn output<T>(&self, py: Python, job: impl FnOnce(&mut Vec<u8>) -> gfxasm::Result<T> + Send) -> PyResult<Vec<u8>> {
        let mut out = Vec::new();
        py.detach(|| job(&mut out).map(drop)).map_err(raise).map(|()| out)
    }
}

fn check_options(
    py: Python,
    allow: &[String],
    advice: bool,
    strict: bool,
    baseline: Option<&Input>,
) -> PyResult<gfxasm::CheckOptions> {
    let mut options = options!(CheckOptions { advice, strict });
    allow.iter().try_fold(&mut options, |options, rule| options.allow(rule)).map_err(raise)?;
    options.baseline = baseline.map(|old| py.detach(|| old.input.baseline(&options))).transpose().map_err(raise)?;
    Ok(options)
}

#[pymethods]
impl Input {
    #[new]
    #[pyo3(signature = (code, target=None, *, name=None, kernel=None, object=None, raw=false, threads=1, **options))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        code: &Bound<PyAny>,
        target: Option<AnyTarget>,
        name: Option<&str>,
        kernel: Option<&str>,
        object: Option<usize>,
        raw: bool,
        threads: usize,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Input> {
        let (mut loader, warnings) = (Loader::from(assembler(target, options)?), Arc::new(Mutex::new(Vec::new())));
        let heard = Arc::clone(&warnings);
        loader.threads(threads).on_event(move |event| {
            let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
            match event {
                Event::Warning(text) => heard.push((text.to_owned(), false)),
                Event::Diagnostics(all) => heard.extend(all.iter().map(|each| (each.to_string(), true))),
                _ => {}
            }
        });
        kernel.into_iter().fold(&mut loader, Loader::kernel);
        object.into_iter().fold(&mut loader, Loader::object);
        raw.then(|| loader.raw(RawForm::Binary));
        let name = name.unwrap_or("<source>");
        let input = match (code.cast::<File>(), code.cast::<CodeObject>()) {
            (Ok(file), _) => loader.share(name, &file.get().0),
            (_, Ok(object)) => loader.read(name, object.get().0.bytes()),
            _ if code.hasattr("__fspath__")? => loader.open(code.extract::<PathBuf>()?).map_err(raise)?,
            _ => loader.read(name, code.extract::<Source>()?.as_ref()),
        };
        Ok(Input { input, warnings })
    }

    fn take_warnings(&self) -> Vec<(String, bool)> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn check(
        &self,
        py: Python,
        allow: Vec<String>,
        advice: bool,
        strict: bool,
        baseline: Option<&Input>,
    ) -> PyResult<Vec<Finding>> {
        let (options, mut all) = (check_options(py, &allow, advice, strict, baseline)?, Vec::new());
        let keep = |findings: gfxasm::Findings| {
            all.extend(findings.to_vec().into_iter().map(Finding));
            Ok(())
        };
        py.detach(|| self.input.check(&options, keep)).map_err(raise).map(|()| all)
    }

    fn fix(
        &self,
        py: Python,
        allow: Vec<String>,
        warnings: bool,
        strict: bool,
        baseline: Option<&Input>,
    ) -> PyResult<(Vec<u8>, usize, Vec<Finding>)> {
        let mut options = check_options(py, &allow, false, strict, baseline)?;
        options.fix_warnings = warnings;
        let fixed = py.detach(|| self.input.fix(&options)).map_err(raise)?;
        Ok((fixed.source, fixed.added, fixed.remaining.to_vec().into_iter().map(Finding).collect()))
    }

    fn verify(&self, py: Python) -> PyResult<(u64, u64, u64)> {
        let trips = py.detach(|| self.input.verify()).map_err(raise)?;
        Ok((trips.objects, trips.code_bytes, trips.spelled_bytes))
    }

    fn extract(&self, py: Python) -> PyResult<Vec<(String, Vec<u8>)>> {
        let (copy, mut all) = (|name: &str, bytes: &[u8]| Ok((name.to_owned(), bytes.to_vec())), Vec::new());
        let keep = |object| {
            all.push(object);
            Ok(())
        };
        py.detach(|| self.input.extract(copy, keep)).map_err(raise).map(|()| all)
    }

    fn info(&self, py: Python, all: bool, dynamic_lds: u32) -> PyResult<Vec<u8>> {
        self.output(py, |out| self.input.info(&options!(InfoOptions { all, dynamic_lds, json: true }), out))
    }

    fn estimate(&self, py: Python, instructions: bool) -> PyResult<Vec<u8>> {
        self.output(py, |out| self.input.estimate(&options!(EstimateOptions { instructions, json: true }), out))
    }

    fn annotate(&self, py: Python, source_directories: Vec<PathBuf>) -> PyResult<Vec<u8>> {
        let options = options!(DisassembleOptions { annotate: true, source_directories });
        self.output(py, |out| self.input.disassemble(&options, out))
    }

    fn objdump(&self, py: Python, all_headers: bool, demangle: bool, line_numbers: bool) -> PyResult<Vec<u8>> {
        let options = options!(ObjdumpOptions { all_headers, demangle, line_numbers });
        self.output(py, |out| self.input.objdump(&options, out))
    }

    fn diff(&self, py: Python, new: &Input, ignore_registers: bool, context: Option<usize>) -> PyResult<Vec<u8>> {
        self.output(py, |out| {
            self.input.diff(&new.input, &options!(DiffOptions { ignore_registers, context, json: true }), out)
        })
    }

    fn replace(&self, py: Python, new: &Input, may_move: bool) -> PyResult<Vec<u8>> {
        self.output(py, |out| self.input.replace(&new.input, &options!(ReplaceOptions { may_move }), out))
    }

    fn report(
        &self,
        py: Python,
        dot: bool,
        source_directories: Vec<PathBuf>,
        profiles: Vec<(String, Vec<u8>)>,
    ) -> PyResult<Vec<u8>> {
        self.output(py, |out| {
            let read = profiles.iter().map(|(name, bytes)| gfxasm::Measurements::read(name, bytes));
            let measurements = read.collect::<gfxasm::Result<_>>()?;
            self.input.report(&options!(ReportOptions { dot, source_directories, measurements }), out)
        })
    }
}
