//! `run`: one launch of a kernel on the CPU.

use std::fmt::Write as _;
use std::io::Write;
use std::sync::Arc;

use gfxasm_demangle::{KernelPattern, demangle};
use gfxasm_emulator::{Kernel as LoadedKernel, Launch as Dispatch, Memory, Progress};

use crate::running::compare;
use crate::running::places::Unlinked;
use crate::running::program::Program;
use crate::{CodeObject, Error, Input, Launch, Output, Result, Run, RunOptions, Target};

/// How many kernels a message lists.
const LISTED: usize = 20;

/// The code object and the kernel that an input stands for.
pub(crate) struct Build {
    input: Input,
    name: String,
    object: CodeObject,
    device: Option<Target>,
    kernel: String,
}

impl Input {
    /// `gfxasm run`: runs the chosen kernel, or the only one, on the CPU. It changes the launch's buffers in place.
    ///
    /// ```
    /// let mut bytes = [0; 16];
    /// let mut launch = gfxasm::Launch::new([1, 1, 1], [4, 1, 1]);
    /// launch.parse("array:f32:1,2,3,4")?.buffer(&mut bytes[..]).value(0.5f32.to_le_bytes()).integer(4);
    /// gfxasm::Loader::new().open("../../examples/saxpy.s")?.run(&mut launch, &Default::default())?;
    /// assert_eq!(bytes.as_chunks().0, [0.5, 1.0, 1.5, 2.0].map(f32::to_le_bytes));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn run(&self, launch: &mut Launch<'_>, options: &RunOptions) -> Result<Run> {
        let mut run = self.run_until_fault(launch, options)?;
        run.fault.take().map_or(Ok(run), Err)
    }

    /// The same, but a fault of the kernel is in the [`Run`], beside all that was seen before it.
    pub fn run_until_fault(&self, launch: &mut Launch<'_>, options: &RunOptions) -> Result<Run> {
        if let Some(other) = &options.against {
            return compare::run_both(self, other, launch, options);
        }
        let build = self.build(launch, None)?;
        build.with_dispatch(launch, options, |program, kernel, dispatch, memory| {
            program.launch(kernel, &dispatch, memory, options)
        })
    }

    /// `gfxasm run --record`: writes the code and the launch as one file, without running it. See
    /// [`Input::recorded_launch`].
    pub fn record(&self, launch: &mut Launch<'_>, out: &mut dyn Write) -> Result<()> {
        let (build, options) = (self.build(launch, None)?, RunOptions::default());
        // Buffers get their addresses as they are put into memory.
        build.with_dispatch(launch, &options, |_, _, _, _| Ok(()))?;
        let known =
            launch.buffers().iter().map(|it| (it.address, (it.position, it.has_type().then(|| it.element_type()))));
        let known = known.collect();
        build.with_dispatch(launch, &options, |program, kernel, dispatch, memory| {
            program.record_with(kernel, &dispatch, memory, &known, out)
        })
    }

    /// `counterpart` is the build that this one is compared with.
    pub(crate) fn build(&self, launch: &Launch<'_>, counterpart: Option<&Build>) -> Result<Build> {
        let mut input = self.clone();
        input.loader.assembler.output(Output::Loadable);
        let mut chosen = input.chosen()?;
        let recorded = launch.recorded.as_ref();
        let like = counterpart.map(|it| (&it.kernel, it.device.or(it.object.target().ok())));
        let (like_kernel, like_device) = like.or(recorded.map(|it| (&it.kernel, Some(it.device)))).unzip();
        let pattern = chosen.selection.kernels.clone();
        if chosen.container.is_one_object() {
            chosen.selection.kernels = None;
            chosen.selection.number = chosen.selection.number.filter(|_| counterpart.is_none());
        } else {
            chosen.selection.kernels = pattern.clone().or(KernelPattern::new(like_kernel));
            chosen.selection.device = chosen.selection.device.or(like_device.flatten().map(|device| device.0));
        }
        let entry = chosen.single()?;
        let (name, object) = (chosen.name(entry.entry), CodeObject::new(entry.bytes.into_owned())?);
        // Generic code has the banks and the LDS of the processor that it ran on before.
        let earlier = like_device.flatten().filter(|&device| object.target().is_ok_and(|own| own.runs_on(device)));
        let device = chosen.selection.device.map(Target).or(earlier);
        let elf = object.elf()?;
        let target = gfxasm_metadata::target_of(&elf, device.map(|device| device.0.processor));
        let processor = target.map_err(|why| Error::in_file(&name, why))?.processor;
        let symbols = elf.symbols().map_err(|why| Error::in_file(&name, why))?;
        let all =
            Vec::from_iter(gfxasm_metadata::entries(&elf, &symbols, processor).iter().map(|it| crate::text(it.name)));
        let exact = if pattern.is_some() { self.loader.kernels.first() } else { like_kernel };
        let kernel = choose(&name, all, pattern.as_ref(), exact)?;
        Ok(Build { input, name, object, device, kernel })
    }
}

/// A kernel that is called `exact` wins over others that match.
fn choose(file: &str, all: Vec<String>, pattern: Option<&KernelPattern>, exact: Option<&String>) -> Result<String> {
    let matching = Vec::from_iter(all.iter().filter(|name| pattern.is_none_or(|it| it.matches(name.as_bytes()))));
    let (mut message, listed) = match (&matching[..], pattern) {
        _ if let Some(exact) = exact.filter(|exact| matching.contains(exact)) => return Ok(exact.clone()),
        ([only], _) => return Ok(only.to_string()),
        _ if all.is_empty() => {
            return Err(Error::in_file(file, "there is no kernel: one needs an .amdhsa_kernel block"));
        }
        ([], Some(pattern)) => (format!("{file}: no kernel matches `{pattern}`; it has"), all.iter().collect()),
        _ => (format!("{file}: --kernel must choose one of {} kernels:", matching.len()), matching),
    };
    for name in listed.iter().take(LISTED) {
        let _ = write!(message, "\n  {}", demangle(name.as_bytes()));
    }
    if listed.len() > LISTED {
        let _ = write!(message, "\n  and {} more, which `gfxasm info` lists", listed.len() - LISTED);
    }
    Err(Error::argument(message))
}

impl Build {
    /// Loads it into a new memory with the launch's buffers, and gives `work` what [`Program::launch`] needs.
    pub(crate) fn with_dispatch<T>(
        &self,
        launch: &mut Launch<'_>,
        options: &RunOptions,
        work: impl FnOnce(&Program, &LoadedKernel, Dispatch<'_>, &Memory<'_>) -> Result<T>,
    ) -> Result<T> {
        let (mut memory, origin) = (Memory::new(), launch.recorded.as_ref().map(|recorded| recorded.origin));
        let mut program = Program::load_at(&self.name, self.object.clone(), self.device, origin, &mut memory)?;
        program.places.reads_files = self.input.loader.assembler.options.file_access;
        if self.input.is_source() {
            program.places.unlinked = Unlinked::Source(Box::new(self.input.clone()));
        }
        let not_compute =
            || Error::in_file(&self.name, format_args!("`{}` is a shader, not a compute kernel", self.kernel));
        let kernel = Arc::clone(program.kernel(&self.kernel).ok_or_else(not_compute)?);
        let proceed =
            |now: Progress| options.on_progress.as_ref().is_none_or(|listener| listener(now.groups_done, now.groups));
        let (jobs, &RunOptions { max_steps, exact_matrices, .. }) = (self.input.loader.thread_count(), options);
        launch.with_dispatch(&program, &kernel, memory, |dispatch, memory| {
            work(
                &program,
                &kernel,
                Dispatch { jobs, max_steps, exact_matrices, proceed: Some(&proceed), ..dispatch },
                memory,
            )
        })
    }
}
