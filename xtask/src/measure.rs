//! The time and memory that a process takes.
//!
//! A process inherits the peak memory of the one that starts it. So each is started by a fresh copy of this program,
//! which is small and has no other child.

use std::env;
use std::ffi::OsString;
use std::process::Stdio;
use std::time::Instant;

use crate::Result;
use crate::call::Call;

/// A command that takes more processor time is stopped.
pub const SECONDS_LIMIT: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub seconds: f64,
    /// User and system time.
    pub cpu_seconds: f64,
    /// The peak resident size.
    pub megabytes: f64,
    /// None if a signal ended it.
    pub status: Option<i32>,
}

impl Cost {
    /// Runs a command on this many cores, with its output thrown away.
    pub fn of(call: &Call, cores: usize) -> Result<Cost> {
        let starter = Call::new(env::current_exe()?).words(&format!("measure {cores} --"));
        let report = Call([starter.0, call.0.clone()].concat()).output()?;
        let figures = report.split_whitespace().map(str::parse).collect::<std::result::Result<Vec<f64>, _>>()?;
        let [seconds, cpu_seconds, megabytes, status] = figures[..] else { return Err(report.into()) };
        Ok(Cost { seconds, cpu_seconds, megabytes, status: (status >= 0.0).then_some(status as i32) })
    }

    /// Of one command after another.
    pub fn then(self, next: Cost) -> Cost {
        Cost {
            seconds: self.seconds + next.seconds,
            cpu_seconds: self.cpu_seconds + next.cpu_seconds,
            megabytes: self.megabytes.max(next.megabytes),
            status: next.status,
        }
    }

    /// Of two runs of one command: the shorter times, and the higher peak.
    pub fn best(self, other: Cost) -> Cost {
        Cost {
            seconds: self.seconds.min(other.seconds),
            cpu_seconds: self.cpu_seconds.min(other.cpu_seconds),
            megabytes: self.megabytes.max(other.megabytes),
            status: self.status,
        }
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    cores: usize,
    #[arg(required = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result {
    system::confine(arguments.cores)?;
    let mut command = Call(arguments.command.clone()).command();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let status = command.status()?;
    let seconds = start.elapsed().as_secs_f64();
    let (cpu_seconds, bytes) = system::child_usage()?;
    println!("{seconds} {cpu_seconds} {} {}", bytes / 1e6, status.code().unwrap_or(-1));
    Ok(())
}

#[cfg(target_os = "linux")]
mod system {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
    use nix::sys::time::TimeValLike;
    use nix::unistd::Pid;

    use super::{Result, SECONDS_LIMIT};

    pub fn confine(cores: usize) -> Result {
        let (own, mut set) = (Pid::from_raw(0), CpuSet::new());
        let allowed = sched_getaffinity(own)?;
        let allowed: Vec<_> = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect();
        if allowed.len() < cores {
            return Err(format!("this needs {cores} cores").into());
        }
        // From the far end, since the first core takes most interrupts.
        allowed.iter().rev().take(cores).try_for_each(|&core| set.set(core))?;
        sched_setaffinity(own, &set)?;
        Ok(setrlimit(Resource::RLIMIT_CPU, SECONDS_LIMIT, SECONDS_LIMIT)?)
    }

    /// Seconds of processor time, and bytes at the peak.
    pub fn child_usage() -> Result<(f64, f64)> {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
        let microseconds = (usage.user_time() + usage.system_time()).num_microseconds();
        Ok((microseconds as f64 / 1e6, usage.max_rss() as f64 * 1024.0))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Result;

    const REFUSAL: &str = "measuring a process needs Linux";

    pub fn confine(_cores: usize) -> Result {
        Err(REFUSAL.into())
    }

    pub fn child_usage() -> Result<(f64, f64)> {
        Err(REFUSAL.into())
    }
}
