//! `gfxasm exec`.

#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod system;

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use gfxasm::Target;
use gfxasm::unstable::device::processor_of;
use gfxasm::unstable::hip::{Settings, parse_launches};

use crate::{Failure, Outcome, flags, limits};

/// Run an unchanged HIP program, with the emulator as its GPU
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm exec --mcpu gfx942 --sanitize -- ./unit_tests")]
pub struct ExecCommand {
    /// The device, such as gfx90a:xnack- [default: one that the program has code for]
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    /// Find missing waits, races, and values that were never written
    #[arg(long)]
    sanitize: bool,
    /// Leave a rule out (may be repeated)
    #[arg(long, value_name = "RULE", value_delimiter = ',', requires = "sanitize")]
    allow: Vec<String>,
    /// Stop a launch after this many instructions [default: no limit]
    #[arg(long, value_name = "N", value_parser = flags::parse_number)]
    max_steps: Option<u64>,
    /// How many threads a launch may use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(limits::THREADS)))]
    jobs: Option<u16>,
    /// Save launches here, for `gfxasm run`
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Save only kernels whose name matches, mangled or demangled (may be repeated)
    #[arg(long, value_name = "GLOB", requires = "record")]
    kernel: Vec<String>,
    /// Which launches of each kernel to save: 3, 3-5, 3- or all [default: 1]
    #[arg(long, value_name = "RANGE", requires = "record", value_parser = parse_launches)]
    launches: Option<RangeInclusive<u64>>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn parse_device(text: &str) -> Outcome<Target> {
    let device: Target = text.parse().map_err(|error| Failure::usage(format!("--mcpu: {error}")))?;
    if !processor_of(device).is_generic() {
        return Ok(device);
    }
    let members = Target::all().filter(|&other| other.processor() != device.processor() && device.runs_on(other));
    let members = Vec::from_iter(members.map(Target::processor)).join(", ");
    Err(Failure::usage(format!("--mcpu: {device} is no device; its code runs on {members}")))
}

impl ExecCommand {
    pub fn run(self) -> Outcome {
        let device = self.mcpu.as_deref().map(parse_device).transpose()?;
        // The program may change its directory.
        let prepare = |path: &PathBuf| {
            let made = std::fs::create_dir_all(path).and_then(|()| std::path::absolute(path));
            made.map_err(|error| Failure::input(format!("{}: {error}", path.display())))
        };
        let settings = Settings {
            directory: None,
            device,
            sanitize: self.sanitize,
            allowed: self.allow,
            is_coloured: crate::output::wants_colour(&std::io::stderr()),
            jobs: self.jobs.map(usize::from),
            max_steps: self.max_steps,
            record: self.record.as_ref().map(prepare).transpose()?,
            kernels: self.kernel,
            launches: self.launches,
        };
        settings.options()?;
        system::run(settings, &self.command)
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod system {
    pub fn run(_: super::Settings, _: &[super::OsString]) -> crate::Outcome {
        Err(crate::Failure::input("`exec` needs Linux with glibc, on x86-64 or AArch64"))
    }
}
