//! One launch on the emulator, with what the command's flags add to it: the sanitizer, and saving it for `gfxasm run`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use gfxasm::unstable::device::{Dispatch, Memory, is_illegal_access};
use gfxasm::unstable::hip::{KernelPattern, News, Shown, plain_name};
use gfxasm::{Error, ErrorKind, Run, RunOptions};

use crate::border::{Address, lock};
use crate::code::Function;
use crate::launches::Shape;
use crate::memory::{heap, heap_mut};
use crate::process::{self, SETTINGS};
use crate::status::{Code, Status, set_fault};

#[derive(Clone)]
pub struct Launch {
    pub function: Arc<Function>,
    pub arguments: Vec<u8>,
    pub shape: Shape,
}

static OPTIONS: LazyLock<RunOptions> = LazyLock::new(|| {
    let mut options = SETTINGS.options().unwrap_or_default();
    options.on_print(process::print_for_kernel);
    options
});

static JOBS: LazyLock<usize> =
    LazyLock::new(|| SETTINGS.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)));

fn is_coloured() -> bool {
    SETTINGS.is_coloured && std::io::stderr().is_terminal()
}

impl Launch {
    /// As on a GPU, a launch succeeds though its kernel faults. The calls that follow return the error.
    pub fn perform(&self) -> Status {
        let barrier = if self.shape.is_cooperative { self.new_grid_barrier()? } else { 0 };
        let run = self.run(barrier, &heap().memory);
        if barrier != 0 {
            heap_mut().memory.free(barrier);
        }
        let run = run.map_err(|error| {
            process::fail(format_args!("{} cannot run: {error}", self.function.shown()));
            if error.kind() == ErrorKind::Argument { Code::INVALID_CONFIGURATION } else { Code::NOT_SUPPORTED }
        })?;
        if let Some(findings) = &run.findings {
            static SHOWN: LazyLock<Mutex<Shown>> = LazyLock::new(Mutex::default);
            let text = lock(&SHOWN).add(findings, is_coloured());
            if !text.is_empty() {
                process::print(text.as_bytes());
                (findings.errors() > 0).then(|| SETTINGS.tell(News::Failure));
            }
        }
        if let Some(fault) = &run.fault {
            let messages = fault.diagnostics().iter().map(|diagnostic| diagnostic.render(is_coloured()));
            process::print(String::from_iter(messages).as_bytes());
            SETTINGS.tell(News::Failure);
            set_fault(if is_illegal_access(&run) { Code::ILLEGAL_ADDRESS } else { Code::LAUNCH_FAILURE });
        }
        Ok(())
    }

    fn run(&self, barrier: Address, memory: &Memory) -> Result<Run, Error> {
        let (Function { module, kernel, .. }, Shape { grid, threads, lds, .. }) = (&*self.function, self.shape);
        let hidden = [("hidden_multigrid_sync_arg", barrier)];
        let dispatch = Dispatch {
            grid,
            dynamic_lds: lds,
            hidden: &hidden[..usize::from(barrier != 0)],
            jobs: *JOBS,
            max_steps: SETTINGS.max_steps.unwrap_or(u64::MAX),
            ..Dispatch::new([1; 3], threads, &self.arguments)
        };
        if let Some((directory, name)) = SETTINGS.record.as_ref().and_then(|it| Some((it, name_to_save(&kernel.name)?)))
        {
            SETTINGS.tell(News::Recording);
            let saved = save(directory, &name, |out| module.program().record(kernel, &dispatch, memory, out));
            saved.unwrap_or_else(|error| process::fail(format_args!("{}: {error}", directory.join(name).display())));
        }
        process::with_default_floats(|| module.program().launch(kernel, &dispatch, memory, &OPTIONS))
    }

    /// What the device library's `grid.sync()` counts in. This is the only grid, so `multi_grid.sync()` needs no other.
    fn new_grid_barrier(&self) -> Result<Address, Code> {
        const COUNTER: u64 = 48;
        let memory = &mut heap_mut().memory;
        let address = memory.allocate("the grid's barrier".into(), COUNTER + 8).map_err(|_| Code::OUT_OF_MEMORY)?;
        // The counter for all grids; this grid's number and their count; the work items before it and in all; its own
        // counter; its work-groups.
        let words = [address + COUNTER, 1 << 32, 0, self.shape.grid.iter().product(), 0, self.shape.groups()];
        memory.write(address, words.map(u64::to_le_bytes).as_flattened()).then_some(address).ok_or(Code::UNKNOWN)
    }
}

/// Counts a launch, and gives its file's name if it is one of those to save.
fn name_to_save(kernel: &str) -> Option<String> {
    #[derive(Default)]
    struct Counts {
        /// The process that has counted, since a fork inherits all this, and the number that it has claimed.
        process: (u32, u32),
        all: u64,
        /// None for a kernel that is not chosen.
        by_kernel: BTreeMap<String, Option<u64>>,
    }
    static COUNTS: LazyLock<Mutex<Counts>> = LazyLock::new(Mutex::default);
    let counts = &mut *lock(&COUNTS);
    if counts.process.0 != std::process::id() {
        *counts = Counts { process: (std::process::id(), SETTINGS.claim_number()), ..Counts::default() };
    }
    counts.all += 1;
    let is_chosen = || KernelPattern::new(&SETTINGS.kernels).is_none_or(|pattern| pattern.matches(kernel.as_bytes()));
    let count = counts.by_kernel.entry(kernel.into()).or_insert_with(|| is_chosen().then_some(0)).as_mut()?;
    *count += 1;
    let process = if counts.process.1 == 1 { String::new() } else { format!("process{}-", counts.process.1) };
    let is_saved = SETTINGS.launches.as_ref().map_or(*count == 1, |range| range.contains(count));
    is_saved.then(|| format!("{process}{:04}-{}.launch", counts.all, plain_name(kernel)))
}

/// The file gets its name when it is whole.
fn save(directory: &Path, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<(), Error>) -> Result<(), Error> {
    let partial = directory.join(format!(".{name}.part"));
    let mut out = BufWriter::new(File::create(&partial)?);
    let saved =
        write(&mut out).and_then(|()| Ok(out.flush().and_then(|()| fs::rename(&partial, directory.join(name)))?));
    saved.inspect_err(|_| _ = fs::remove_file(&partial))
}
