//! A loaded code object, and a launch of one of its kernels with all that watches it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use gfxasm_codeobj::consts::{SHF_WRITE, STT_OBJECT};
use gfxasm_emulator::{
    Cause, Fault, Fidelity, Kernel as LoadedKernel, Launch as Dispatch, Memory, Module, Observer, Runtime,
};
use gfxasm_observers::{Combined, Profiler, Tracer};
use gfxasm_sanitizer::Sanitizer;
use gfxasm_target::TargetId;

use super::places::{Places, Unlinked};
use super::services::{Formats, Services, hashed_format};
use super::{probes, sanitized, whereabouts};
use crate::jobs::link::link_files;
use crate::{CodeObject, Error, ErrorKind, Metadata, Profile, Result, Run, RunOptions, Target};

/// A code object in a [`Memory`], with what leads from its addresses back to lines.
pub struct Program {
    pub(crate) places: Places,
    pub(super) module: Module,
    by_name: HashMap<String, usize>,
    /// The descriptors' symbols of the kernels that ask for clusters.
    clustered: OnceLock<HashSet<String>>,
    /// Its own, unless it is given those of other programs on its device.
    pub services: Arc<Services>,
    formats: OnceLock<Formats>,
}

/// A symbol in a segment that kernels may write.
pub(crate) struct Variable {
    pub name: Vec<u8>,
    pub address: u64,
    pub size: u64,
}

/// For an error that is no fault of a running kernel.
pub(super) fn refusal(error: gfxasm_emulator::Error) -> Error {
    match error {
        gfxasm_emulator::Error::Launch(why) => Error::argument(why),
        other => Error::input(other),
    }
}

impl Program {
    /// `name` is what messages call it, and `device` is what runs it. A relocatable object is linked first.
    pub fn load(name: &str, object: CodeObject, device: Option<Target>, memory: &mut Memory<'_>) -> Result<Program> {
        Program::load_at(name, object, device, None, memory)
    }

    /// `origin` is where the object's address 0 is to be.
    pub(crate) fn load_at(
        name: &str,
        object: CodeObject,
        device: Option<Target>,
        origin: Option<u64>,
        memory: &mut Memory<'_>,
    ) -> Result<Program> {
        let processor = device.map(|device| device.0.processor);
        if let (Ok(own), Some(processor)) = (object.target(), processor)
            && !TargetId::new(own.0.processor).runs_on(TargetId::new(processor))
        {
            return Err(Error::argument(format_args!("{name}: code for {own} does not run on {processor}")));
        }
        let places = if object.elf()?.is_relocatable() {
            let linked = link_files([(name, object.bytes(), false)].into_iter(), &Default::default())?;
            Places::new(name, CodeObject::new(linked)?, Unlinked::Object(object))
        } else {
            Places::new(name, object, Unlinked::Unknown)
        };
        let module = match origin {
            Some(origin) => Module::load_at(places.object.bytes(), processor, origin, memory),
            None => Module::load(places.object.bytes(), processor, memory),
        };
        let module = module.map_err(|error| Error::in_file(name, error))?;
        let by_name = module.kernels.iter().enumerate().map(|(number, it)| (it.name.clone(), number)).collect();
        Ok(Program {
            places,
            module,
            by_name,
            clustered: OnceLock::new(),
            services: Arc::default(),
            formats: OnceLock::new(),
        })
    }

    /// In the order of their code.
    pub fn kernels(&self) -> &[Arc<LoadedKernel>] {
        &self.module.kernels
    }

    /// The one with exactly this symbol.
    pub fn kernel(&self, symbol: &str) -> Option<&Arc<LoadedKernel>> {
        self.by_name.get(symbol).map(|&number| &self.module.kernels[number])
    }

    /// A symbol's address in memory, and its size.
    pub fn symbol(&self, name: &[u8]) -> Option<(u64, u64)> {
        self.module.symbols.get(name).copied()
    }

    /// Each symbol's name, address and size, in no order.
    pub fn symbols(&self) -> impl Iterator<Item = (&[u8], u64, u64)> {
        self.module.symbols.iter().map(|(name, &(address, size))| (&name[..], address, size))
    }

    /// Frees its memory.
    pub fn unload(self, memory: &mut Memory<'_>) {
        self.module.unload(memory);
    }

    pub(crate) fn variables(&self) -> Result<Vec<Variable>> {
        let elf = self.places.object.elf()?;
        let symbols = elf.symbols().map_err(Error::input)?.into_iter().filter(|symbol| {
            let is_writable = elf.home_of(symbol).is_some_and(|(section, offset)| {
                section.is_allocated() && section.flags & SHF_WRITE != 0 && symbol.size <= section.size - offset
            });
            is_writable && symbol.kind == STT_OBJECT && symbol.size != 0
        });
        let address = |value| self.module.origin.wrapping_add(value);
        Ok(symbols.map(|it| Variable { name: it.name.into(), address: address(it.value), size: it.size }).collect())
    }

    /// Runs one of its kernels. Of `options`, only what watches a run counts here.
    ///
    /// An error means that the kernel never started. If it stops early, the [`Run`] has a fault.
    pub fn launch(
        &self,
        kernel: &LoadedKernel,
        dispatch: &Dispatch<'_>,
        memory: &Memory<'_>,
        options: &RunOptions,
    ) -> Result<Run> {
        self.refuse_clusters(kernel)?;
        let probes = probes::resolve(&self.places, kernel, dispatch, options)?;
        let print = |text: &str| options.on_trace.as_ref().is_some_and(|listener| listener(text));
        let tracer = Tracer {
            group: options.watched_group,
            wave: options.watched_wave,
            shows_every_instruction: options.trace,
            probes: &probes,
            headline: &|address| self.places.headline(kernel, address),
            print: &print,
        };
        let profiler = (options.profile || options.approximations).then(|| Profiler::new(kernel.processor));
        let sanitizer = options.sanitize.then(|| Sanitizer::new(kernel, memory));

        let mut observers = Combined(Vec::from_iter(dispatch.observer));
        observers.0.extend((options.trace || !probes.is_empty()).then_some(&tracer as &dyn Observer));
        observers.0.extend(profiler.as_ref().map(|profiler| profiler as &dyn Observer));
        observers.0.extend(sanitizer.as_ref().map(|sanitizer| sanitizer as &dyn Observer));
        let ended =
            self.run_served(kernel, &Dispatch { observer: observers.simplified(), ..*dispatch }, memory, options)?;

        let mut run = Run { kernel: kernel.name.clone(), ..Run::default() };
        match ended {
            Ok(summary) => (run.groups, run.steps) = (summary.groups, summary.steps),
            Err(gfxasm_emulator::Error::Fault(fault)) => {
                run.is_illegal_access =
                    matches!(fault.cause, Cause::Outside { .. } | Cause::ReadOnly { .. } | Cause::Access { .. });
                run.fault = Some(self.explain(kernel, &fault));
            }
            Err(gfxasm_emulator::Error::Load(why)) => return Err(Error::in_file(&self.places.name, why)),
            Err(other) => return Err(refusal(other)),
        }
        for (_, text) in probes.iter().zip(&options.prints).filter(|(probe, _)| !probe.was_reached.load(Relaxed)) {
            print(&format!("never reached by this wave: {}\n", text.escape_debug()));
        }
        run.findings = sanitizer.map(|sanitizer| sanitized::locate(&self.places, kernel, &sanitizer, options));
        if let Some(counted) = profiler.map(Profiler::finish) {
            let ran = counted.values().map(|(instruction, _)| instruction).filter(|_| options.approximations);
            let approximate = ran.filter(|it| gfxasm_emulator::fidelity(it) == Fidelity::Approximate);
            run.approximations.extend(BTreeSet::from_iter(approximate.map(|it| it.name().to_owned())));
            run.profile = options.profile.then(|| Profile::new(&self.places, kernel, &counted));
        }
        Ok(run)
    }

    /// Answers its calls to the host meanwhile.
    fn run_served(
        &self,
        kernel: &LoadedKernel,
        dispatch: &Dispatch<'_>,
        memory: &Memory<'_>,
        options: &RunOptions,
    ) -> Result<std::result::Result<gfxasm_emulator::Summary, gfxasm_emulator::Error>> {
        let read_formats = || {
            let documents = self.places.object.metadata().unwrap_or_default();
            let entries = documents.iter().flat_map(|document| elements(document.get("amdhsa.printf")));
            entries
                .filter_map(|it| if let Metadata::String(entry) = it { hashed_format(entry) } else { None })
                .collect()
        };
        let print = |text: &[u8], is_error| options.on_print.iter().for_each(|listener| listener(text, is_error));
        let Some(session) = self.services.session(kernel, || self.formats.get_or_init(read_formats), &print)? else {
            return Ok(dispatch.run(kernel, memory));
        };
        let hidden = [dispatch.hidden, &session.hidden()].concat();
        let runtime = Some(Runtime { memory: session.memory, serve: &|| session.serve() });
        let ended = Dispatch { hidden: &hidden, runtime, ..*dispatch }.run(kernel, memory);
        session.finish().map(|()| ended)
    }

    fn explain(&self, kernel: &LoadedKernel, fault: &Fault) -> Error {
        let note = format!("in {}", whereabouts(fault.group, fault.wave, fault.cause.lane()));
        let mut diagnostic = self.places.error_at(kernel, fault.address, &fault.cause.to_string(), vec![note]);
        if matches!(fault.cause, Cause::TooManySteps(_)) {
            diagnostic.help = Some("if it is no endless loop, raise the limit with --max-steps".into());
        }
        let kind = if fault.cause == Cause::Interrupted { ErrorKind::Interrupted } else { ErrorKind::Fault };
        Error::of_kernel(kind, diagnostic)
    }

    /// The work-groups of a cluster share a barrier and loads, which the emulator lacks.
    fn refuse_clusters(&self, kernel: &LoadedKernel) -> Result<()> {
        if !kernel.processor.is_at_least(12, 5) {
            return Ok(());
        }
        let clustered = self.clustered.get_or_init(|| {
            let documents = self.places.object.metadata().unwrap_or_default();
            let kernels = documents.iter().flat_map(|document| elements(document.get("amdhsa.kernels")));
            let is_several = |size: &Metadata| matches!(size, Metadata::Integer(2..));
            let clustered = kernels.filter(|kernel| elements(kernel.get(".cluster_dims")).iter().any(is_several));
            let symbol = |kernel: &Metadata| match kernel.get(".symbol") {
                Some(Metadata::String(symbol)) => symbol.strip_suffix(".kd").map(String::from),
                _ => None,
            };
            clustered.filter_map(symbol).collect()
        });
        if !clustered.contains(&kernel.name) {
            return Ok(());
        }
        let why = "asks for clusters of several work-groups (.cluster_dims), which the emulator does not support";
        Err(Error::in_file(&self.places.name, format_args!("`{}` {why}", kernel.name)))
    }
}

fn elements(list: Option<&Metadata>) -> &[Metadata] {
    if let Some(Metadata::List(elements)) = list { elements } else { &[] }
}
