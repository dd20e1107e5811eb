//! AMD GPU code objects as source that assembles to the same bytes.
//!
//! The linker's inverse gives the object behind a file. [`plan`] decides how each of its parts is spelled, and [`write`]
//! then prints those parts independently, on any number of threads.

mod hex;
pub mod limits;
mod names;
mod notes;
mod plan;
pub mod stream;
mod target;
mod write;

use std::io;

use gfxasm_codeobj::Elf;
use gfxasm_link::Spelling;
use gfxasm_parallel as parallel;
use gfxasm_target::{Processor, Settings, Wave};

pub use gfxasm_syntax::ImageDim;
pub use hex::parse_hex;
pub use write::{Annotator, Remark};

use notes::EarlyNotes;
use plan::{Plan, Reading};

/// So much of a file is worth another thread.
const BYTES_PER_THREAD: usize = 1 << 18;

/// Chooses kernels by their symbols.
pub type KernelFilter<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Reads the code as this processor's, whatever the file says.
    pub processor: Option<Processor>,
    /// The wave size of code for which the file states none.
    pub wave: Option<Wave>,
    /// Before gfx10, the kind of image whose address length is shown.
    pub image_dim: Option<ImageDim>,
    /// Writes only these kernels and what they need, as a source that stands alone.
    pub kernels: Option<KernelFilter<'a>>,
    /// Gives comments for the instructions, which are then all printed on one thread.
    pub annotator: Option<Annotator<'a>>,
    /// 0 counts as 1.
    pub threads: usize,
}

/// Bare instruction bytes.
#[derive(Clone, Copy, Debug)]
pub struct Raw<'a> {
    pub bytes: &'a [u8],
    /// The address of the first byte, which labels are named after.
    pub address: u64,
    /// How many of the bytes are code. The rest is data.
    pub code_size: usize,
}

/// What the reader of a source should know.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceReport {
    pub warnings: Vec<String>,
    /// The bytes of code, and how many of them are spelled as instructions.
    pub code_bytes: u64,
    pub spelled_bytes: u64,
    /// The file is not as compilers and linkers usually write them, so its source is worth assembling as a test.
    pub is_unusual: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What is wrong with the input, in one line.
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Output(#[from] io::Error),
}

impl From<gfxasm_codeobj::Error> for Error {
    fn from(error: gfxasm_codeobj::Error) -> Error {
        Error::Input(error.to_string())
    }
}

/// Writes source for a code object, linked or relocatable. Nothing is written if the input is refused.
pub fn disassemble(file: &[u8], options: &Options, out: &mut dyn io::Write) -> Result<SourceReport, Error> {
    let elf = Elf::parse(file)?;
    let threads = options.threads.clamp(1, 1 + file.len() / BYTES_PER_THREAD);
    parallel::as_one_team(threads, || write_source(&elf, &Options { threads, ..*options }, out))
}

/// Each step that keeps only one thread busy runs beside another.
fn write_source<'a>(elf: &Elf<'a>, options: &Options<'a>, out: &mut dyn io::Write) -> Result<SourceReport, Error> {
    let (settings, identity) = target::of_file(elf, options);
    let spelling = Spelling { symbol_name: names::can_spell, section: plan::sections::can_spell };
    let read_code = || Reading::of_file(elf, settings.as_ref()?, options.threads);
    let (reading, recovered) = parallel::both(options.threads, read_code, || gfxasm_link::recover(elf, spelling));
    let plan = Plan::of_file(elf, (recovered, reading), settings.clone(), identity, options);

    let section = elf.section_named(".note").filter(|_| options.threads > 1 && options.kernels.is_none());
    let notes = section.map(|section| EarlyNotes::new(section.data, settings.as_ref()));
    let write = || plan.completed()?.write(notes.as_ref(), options.threads, out);
    parallel::both(options.threads, write, || notes.as_ref().map(EarlyNotes::printed)).0
}

/// Writes source for bare instruction bytes. Of `options`, only `image_dim`, `annotator` and `threads` apply.
pub fn disassemble_raw(
    raw: Raw,
    settings: &Settings,
    options: &Options,
    out: &mut dyn io::Write,
) -> Result<SourceReport, Error> {
    if raw.code_size > raw.bytes.len() {
        return Err(Error::Input(format!(
            "the code cannot be {} bytes long: there are {}",
            raw.code_size,
            raw.bytes.len()
        )));
    }
    if raw.address > gfxasm_link::limits::ADDRESS {
        return Err(Error::Input(format!("the address {:#x} is beyond the highest, 2^56", raw.address)));
    }
    Plan::of_bytes(raw, settings, options).completed()?.write(None, options.threads, out)
}
