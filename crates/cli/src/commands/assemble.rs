//! `gfxasm as`, and what the other commands that assemble share with it.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use gfxasm::{Assembler, Event, Input, Loader, Severity};

use crate::flags::{SourceFlags, thread_counts};
use crate::output::fit_for;
use crate::{Destination, Failure, Outcome, failure, input};

/// Assemble a source file into a code object
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm as kernel.s -o kernel.co")]
pub struct AsCommand {
    /// The file to read, or - for standard input
    file: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Write the bare bytes of the code
    #[arg(long, conflicts_with_all = ["relocatable", "embed_listing", "debug"])]
    raw: bool,
    /// Add line tables that lead back to this source
    #[arg(short = 'g', long)]
    debug: bool,
    /// Turn a branch that is out of range into a jump through these two free SGPRs
    #[arg(long, value_name = "s[N:N+1]", value_parser = parse_register_pair)]
    relax_branches: Option<u16>,
    /// Also write the labels and instructions, with their words, to this file
    #[arg(long, value_name = "FILE")]
    listing: Option<PathBuf>,
    /// Put that listing in the section .AMDGPU.disasm
    #[arg(long)]
    embed_listing: bool,
    /// Treat warnings as errors
    #[arg(long)]
    fatal_warnings: bool,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = thread_counts())]
    jobs: Option<u16>,
    #[command(flatten)]
    source: SourceFlags,
}

fn parse_register_pair(text: &str) -> Result<u16, &'static str> {
    let numbers = || {
        let (first, second) = text.strip_prefix("s[")?.strip_suffix(']')?.split_once(':')?;
        Some((first.trim().parse::<u16>().ok()?, second.trim().parse::<u16>().ok()?))
    };
    let pair = numbers().filter(|&(first, second)| second.checked_sub(1) == Some(first));
    pair.map(|pair| pair.0).ok_or("expected two SGPRs that start at an even number, such as s[20:21]")
}

/// The directory that debug information gives as the base of relative paths.
pub fn working_directory() -> String {
    std::env::current_dir().map(|path| path.to_string_lossy().into()).unwrap_or_default()
}

/// What a command that assembles prints beside its errors.
#[derive(Clone, Copy)]
pub struct SourceMessages {
    pub warnings: bool,
    /// Whether the text of `.print` may go to standard output. Otherwise it goes to standard error.
    pub is_stdout_free: bool,
}

impl SourceMessages {
    /// Opens a source and runs `job` on it.
    pub fn run<T>(self, mut loader: Loader, path: &Path, job: impl FnOnce(&Input) -> T) -> Outcome<T> {
        let (sender, printed) = mpsc::channel();
        loader.on_event(move |event| match event {
            Event::Printed(text) if self.is_stdout_free => drop(sender.send(text.to_vec())),
            Event::Diagnostics(_) if !self.warnings => {}
            event => input::show(event),
        });
        let result = job(&input::open(&loader, path).map_err(|error| self.refusal(error))?);
        printed.try_iter().try_for_each(|text| Destination::print_aside(fit_for(&std::io::stdout(), &text)))?;
        Ok(result)
    }

    /// The failure for a source that does not assemble.
    pub fn refusal(self, error: gfxasm::Error) -> Failure {
        if self.warnings || error.diagnostics().is_empty() {
            return error.into();
        }
        let errors = error.diagnostics().iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        failure::diagnostics(&Vec::from_iter(errors.cloned()));
        Failure::Reported
    }
}

impl AsCommand {
    pub fn run(self) -> Outcome {
        let mut loader = self.source.loader()?;
        let assembler = loader.threads(self.jobs.map_or(0, usize::from)).assembler();
        assembler.listing(self.listing.is_some()).embed_listing(self.embed_listing).fatal_warnings(self.fatal_warnings);
        self.relax_branches.into_iter().try_fold(&mut *assembler, Assembler::relax_branches)?;
        if self.raw {
            assembler.output(gfxasm::Output::Raw);
        }
        if self.debug {
            assembler.debug_info(true).debug_directory(working_directory());
        }
        let messages = SourceMessages { warnings: true, is_stdout_free: self.output != Path::new("-") };
        let assembly = messages.run(loader, &self.file, Input::assemble)??;
        match &self.listing {
            Some(path) if path == "-" => Destination::print_aside(&assembly.listing)?,
            Some(path) => Destination::save(path, &assembly.listing)?,
            None => {}
        }
        Ok(Destination::save(&self.output, &assembly.bytes)?)
    }
}
