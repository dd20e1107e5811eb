//! Flags that several commands share. Take them with `#[command(flatten)]`.

use gfxasm_target::Wave;

use crate::limits;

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
