//! Flags that several commands share. Take them with `#[command(flatten)]`.

use gfxasm_container::Selection;
use gfxasm_demangle::KernelPattern;
use gfxasm_target::{TargetId, Wave};

use crate::{Failure, Outcome, limits};

// What to assume where a file does not say its own target.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct TargetFlags {
    /// The processor and its features, such as gfx942 or gfx90a:xnack-
    #[arg(long, value_name = "TARGET-ID")]
    pub mcpu: Option<String>,
    /// The wave size, where the file does not state it
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    pub wave: Option<Wave>,
    /// Features as LLVM spells them, such as +wavefrontsize64,-xnack
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true)]
    pub mattr: Vec<String>,
}

fn parse_wave(text: &str) -> Result<Wave, &'static str> {
    match text {
        "32" => Ok(Wave::Wave32),
        "64" => Ok(Wave::Wave64),
        _ => Err("a wave has 32 or 64 lanes"),
    }
}

#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct Jobs {
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(limits::THREADS)))]
    pub jobs: Option<u16>,
}

impl Jobs {
    /// Counting the cores reads several system files, so ask only where threads can help.
    pub fn threads(self) -> usize {
        self.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }
}

impl TargetFlags {
    /// `--mcpu`, read as a target ID.
    pub fn target_id(&self) -> Outcome<Option<TargetId>> {
        self.mcpu.as_deref().map(parse_mcpu).transpose()
    }
}

pub fn parse_mcpu(text: &str) -> Outcome<TargetId> {
    text.parse().map_err(|error| Failure::usage(format!("--mcpu: {error}")))
}

// Which code objects of a container to work on, beside `--mcpu`.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Choice {
    /// Only kernels whose name matches, mangled or demangled (may be repeated)
    #[arg(long, value_name = "GLOB")]
    pub kernel: Vec<String>,
    /// Only the code object that `gfxasm info` lists with this number
    #[arg(long, value_name = "N")]
    pub object: Option<usize>,
}

impl Choice {
    /// `mcpu` is the text of `--mcpu`.
    pub fn selection(&self, mcpu: Option<&str>) -> Outcome<Selection> {
        let device = mcpu.map(parse_mcpu).transpose()?;
        Ok(Selection { device, kernels: KernelPattern::new(&self.kernel), number: self.object })
    }
}
