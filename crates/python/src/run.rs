//! Running a kernel. `python/gfxasm/_running.py` is the interface, and turns Python's values into these.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use gfxasm::{Buffer, ElementType, Findings, FindingsFormat, FindingsWriter, Launch, RunOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::check::Finding;
use crate::errors::raise;
use crate::jobs::Input;
use crate::target::AnyTarget;

/// How long Ctrl-C may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(30);
/// How many pieces of text may wait for Python to write them.
const BACKLOG: usize = 256;

/// The caller's memory. The buffer protocol is not in the stable interface of Python 3.10, so it comes as an address.
#[derive(FromPyObject)]
struct Region {
    start: usize,
    size: usize,
    is_read_only: bool,
    is_pinned: bool,
    name: Option<String>,
    element: Option<String>,
    shape: Option<Vec<usize>>,
}

#[derive(FromPyObject)]
enum Argument {
    Pointer(usize, u64),
    Value(PyBackedBytes),
    Word(OsString),
    Integer(i128),
    Float(f64),
}

#[derive(FromPyObject)]
pub struct Plan<'py> {
    regions: Vec<Region>,
    arguments: Vec<Argument>,
    groups: Option<[u32; 3]>,
    threads: Option<[u32; 3]>,
    lds: Option<u64>,
    packed: bool,
    types: std::collections::BTreeMap<usize, String>,
    /// The first of them that is a recorded launch is replayed.
    recordings: Vec<Bound<'py, Input>>,
}

#[derive(FromPyObject)]
pub struct Watching<'py> {
    max_steps: Option<u64>,
    against: Option<Bound<'py, Input>>,
    rtol: f64,
    atol: f64,
    sanitize: bool,
    allow: Vec<String>,
    profile: bool,
    approximations: bool,
    exact_matrices: bool,
    trace: bool,
    prints: Vec<String>,
    group: [u32; 3],
    wave: u32,
    write: Bound<'py, PyAny>,
}

fn element_type(name: &str) -> PyResult<ElementType> {
    ElementType::named(name).ok_or_else(|| PyValueError::new_err(format!("'{name}' is no type, as f32 and bf16 are")))
}

impl Region {
    #[allow(unsafe_code, reason = "the memory is Python's")]
    fn buffer(&self) -> PyResult<Buffer<'_>> {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(self.start);
        // SAFETY: `_memory.py` has the address and size from an object that it keeps alive and that cannot be resized
        // during the call, and it has merged the regions that overlap.
        let mut buffer = match (self.size, self.is_read_only) {
            (0, _) => Buffer::from(&mut [][..]),
            (size, true) => Buffer::read_only(unsafe { std::slice::from_raw_parts(start, size) }).map_err(raise)?,
            (size, false) => Buffer::from(unsafe { std::slice::from_raw_parts_mut(start, size) }),
        };
        if let Some(name) = &self.element {
            buffer.set_element_type(element_type(name)?).map_err(raise)?;
        }
        self.shape.iter().try_fold(&mut buffer, |buffer, shape| buffer.set_shape(shape)).map_err(raise)?;
        self.name.iter().fold(&mut buffer, Buffer::set_label);
        self.is_pinned.then(|| buffer.pin(self.start as u64));
        Ok(buffer)
    }
}

impl Plan<'_> {
    fn launch(&self) -> PyResult<Launch<'_>> {
        let recorded = self.recordings.iter().find_map(|it| it.get().input.recorded_launch().transpose());
        let sized = self.groups.zip(self.threads).map(|(groups, threads)| Launch::new(groups, threads));
        let needed = || PyValueError::new_err("give `groups` and `threads`, or a recorded launch");
        let mut launch = recorded.transpose().map_err(raise)?.or(sized).ok_or_else(needed)?;
        (launch.groups, launch.threads) =
            (self.groups.unwrap_or(launch.groups), self.threads.unwrap_or(launch.threads));
        (launch.lds_bytes, launch.is_packed) = (self.lds.unwrap_or(launch.lds_bytes), self.packed);
        self.regions.iter().try_for_each(|region| region.buffer().map(|buffer| _ = launch.add_memory(buffer)))?;
        for argument in &self.arguments {
            match argument {
                &Argument::Pointer(region, offset) => launch.pointer(region, offset),
                Argument::Value(bytes) => launch.value(&bytes[..]),
                Argument::Word(word) => launch.parse(word).map_err(raise)?,
                &Argument::Integer(value) => launch.integer(value),
                &Argument::Float(value) => launch.float(value),
            };
        }
        for (&position, name) in &self.types {
            let element = element_type(name)?;
            launch.buffer_of(position).and_then(|buffer| buffer.set_element_type(element)).map_err(raise)?;
        }
        Ok(launch)
    }
}

/// Writes the trace and what the kernel prints, and lets Python handle its signals, until the run has ended.
fn attend(py: Python, mut texts: Receiver<(String, bool)>, write: &Bound<PyAny>) -> PyResult<()> {
    loop {
        let texts = &mut texts;
        match py.detach(move || texts.recv_timeout(PATIENCE)) {
            Ok((text, is_error)) => drop(write.call1((text, is_error))?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        py.check_signals()?;
    }
}

fn text_of(findings: &Findings) -> std::io::Result<String> {
    let mut text = Vec::new();
    let mut writer = FindingsWriter::new(FindingsFormat::Text, &mut text);
    writer.write(findings).and_then(|()| writer.finish())?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Gives the fields of the Python class `Run`, and the fault if there was one.
#[pyfunction]
pub fn run<'py>(
    py: Python<'py>,
    code: &Input,
    plan: Plan<'py>,
    watching: Watching<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let Watching { sanitize, profile, approximations, exact_matrices, trace, prints, write, .. } = watching;
    let mut options = options!(RunOptions { sanitize, profile, approximations, exact_matrices, trace, prints });
    watching.allow.iter().try_fold(&mut options, |options, rule| options.allow(rule)).map_err(raise)?;
    options.max_steps = watching.max_steps.unwrap_or(options.max_steps);
    options.against = watching.against.map(|other| other.get().input.clone());
    (options.relative_tolerance, options.absolute_tolerance) = (watching.rtol, watching.atol);
    (options.watched_group, options.watched_wave) = (watching.group, watching.wave);
    let (mut launch, (sender, receiver), stops) =
        (plan.launch()?, sync_channel(BACKLOG), Arc::new(AtomicBool::new(false)));
    let is_stopped = Arc::clone(&stops);
    let printer = sender.clone();
    options.on_print(move |text, is_error| _ = printer.send((String::from_utf8_lossy(text).into_owned(), is_error)));
    options.on_trace(move |text| sender.send((text.to_owned(), false)).is_ok());
    options.on_progress(move |_, _| !is_stopped.load(Relaxed));

    // Only Python's main thread sees Ctrl-C, so the caller's thread waits while another one runs the kernel.
    let job = |options: RunOptions| code.input.run_until_fault(&mut launch, &options);
    let (attended, ended) = std::thread::scope(|scope| {
        let mut job = job;
        let worker = std::thread::Builder::new().spawn_scoped(scope, move || job(options))?;
        let attended = attend(py, receiver, &write);
        stops.store(true, Relaxed);
        PyResult::Ok((attended, py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    })?;
    let mut run = ended.map_err(raise);
    let fault = run.as_mut().ok().and_then(|run| run.fault.take()).map(raise);
    if let Err(interruption) = attended {
        interruption.set_cause(py, fault);
        return Err(interruption);
    }

    let (run, fields) = (run?, PyDict::new(py));
    let own = launch.buffers().iter().skip(plan.regions.len());
    let buffers = own.map(|it| (it.position().map_or(it.address(), |it| it as u64), PyBytes::new(py, it.bytes())));
    let differences = run.differences.iter().map(|it| (&it.name, it.position, it.count, it.first, it.to_string()));
    fields.set_item("fault", fault.map(|fault| fault.into_value(py)))?;
    fields.set_item("findings", Vec::from_iter(run.findings.iter().flat_map(Findings::to_vec).map(Finding)))?;
    fields.set_item("findings_text", run.findings.as_ref().map_or(Ok(String::new()), text_of)?)?;
    fields.set_item("kernel", &run.kernel)?;
    fields.set_item("groups", run.groups)?;
    fields.set_item("steps", run.steps)?;
    fields.set_item("buffers", Vec::from_iter(buffers))?;
    fields.set_item("differences", Vec::from_iter(differences))?;
    fields.set_item("profile", run.profile.as_ref().map(|profile| (profile.to_json(), profile.to_string())))?;
    fields.set_item("approximations", &run.approximations)?;
    Ok(fields)
}

#[pyfunction]
pub fn record(py: Python, code: &Input, plan: Plan) -> PyResult<Vec<u8>> {
    let (mut launch, mut file) = (plan.launch()?, Vec::new());
    py.detach(|| code.input.record(&mut launch, &mut file)).map_err(raise).map(|()| file)
}

/// The lanes of a processor's usual wave, and the bytes of LDS that a work-group may have.
#[pyfunction]
pub fn device_figures(target: AnyTarget) -> (u32, u32) {
    let processor = gfxasm::unstable::device::processor_of(target.0);
    (processor.default_wave().lanes(), processor.lds_bytes())
}
