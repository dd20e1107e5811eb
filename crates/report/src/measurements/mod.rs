//! What a run has measured for each instruction: the emulator's profile, or a table of AMD's profiler.
//!
//! A file is read without any code, into a [`Run`] for each kernel. [`place`] then finds the instructions.

mod place;
mod profile;
mod trace;

use std::collections::HashSet;

use gfxasm_analysis::Checker;

pub use self::place::Fit;
pub(crate) use self::place::Placed;
use crate::limits::PROFILE_SIZE;

/// What can be measured. The page knows each by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Count,
    ActiveLanes,
    BankConflicts,
    CacheLines,
    CacheLinesNeeded,
    Hits,
    Latency,
    Stall,
    Idle,
}

impl Measure {
    pub const NAMES: [&str; 9] =
        ["count", "lanes", "conflicts", "lines", "linesNeeded", "hits", "latency", "stall", "idle"];
}

/// A value for each [`Measure`].
pub(crate) type Measures = [u64; Measure::NAMES.len()];

#[derive(Debug)]
struct Sample {
    address: u64,
    /// In a trace, the first word of the instruction's text.
    mnemonic: Option<String>,
    measures: Measures,
}

#[derive(Debug)]
enum Origin {
    /// A profile, with the processor and the lanes of a wave. Its addresses are the code object's.
    Emulator { processor: String, lanes: u32 },
    /// A trace, with the address that it has for the kernel's symbol.
    Hardware { start: u64 },
}

/// What a file has for one kernel.
#[derive(Debug)]
struct Run {
    /// None in a trace that names no kernel.
    kernel: Option<String>,
    origin: Origin,
    samples: Vec<Sample>,
}

/// One file of measurements.
#[derive(Debug)]
pub struct Measurements {
    /// What messages call it.
    pub name: String,
    runs: Vec<Run>,
}

impl Measurements {
    /// The error says what is wrong with the file.
    pub fn read(name: String, bytes: &[u8]) -> Result<Measurements, String> {
        if bytes.len() > PROFILE_SIZE {
            return Err(format!("a profile can have at most {} MiB", PROFILE_SIZE >> 20));
        } else if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err("the file is in UTF-16; save it as UTF-8".into());
        }
        let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let runs =
            if text.trim_ascii_start().starts_with(b"{") { vec![profile::read(text)?] } else { trace::read(text)? };
        Ok(Measurements { name, runs })
    }

    /// How each of its kernels fits the chosen functions of one code object.
    pub(crate) fn fits(&self, checker: &Checker<'_>, chosen: &[usize]) -> Vec<Fit> {
        place::each(&self.runs, checker, chosen).map(|placed| placed.map_or_else(|fit| fit, |_| Fit::Whole)).collect()
    }

    /// Given the best of the [`Fit`]s in all code objects, says why the file is for other code, if it is.
    pub fn refusal(&self, fits: &[Fit]) -> Option<String> {
        // A trace may have several kernels of one name, from code objects of their own.
        let runs = || self.runs.iter().zip(fits);
        let fitting: HashSet<_> = runs().filter(|(_, fit)| **fit == Fit::Whole).map(|(run, _)| &run.kernel).collect();
        let wrong = runs().find_map(|(run, fit)| match fit {
            Fit::Wrong(why) if !fitting.contains(&run.kernel) => Some(why),
            _ => None,
        });
        match (wrong, self.runs.first().and_then(|run| run.kernel.as_ref())) {
            (Some(why), _) => Some(format!("it was made for other code: {why}")),
            _ if !fitting.is_empty() => None,
            (_, Some(kernel)) => {
                let others = match self.runs.len() - 1 {
                    0 => String::new(),
                    more => format!(" and {more} more"),
                };
                let kernel = gfxasm_codeobj::Printable(kernel.as_bytes());
                Some(format!("it was made for `{kernel}`{others}, and the report has no such kernel"))
            }
            _ => Some("it names no kernel".into()),
        }
    }
}
