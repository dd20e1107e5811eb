//! The time and memory that a process takes.
//!
//! A process inherits the peak memory of the one that starts it. So each is started by a fresh copy of this program,
//! which is small and has no other child.

use std::env;
use std::ffi::OsString;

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

/// Runs the command on its cores, and prints the figures of its [`Cost`]. It may end in `< FILE`.
#[cfg(target_os = "linux")]
pub fn run(Arguments { cores, command }: &Arguments) -> Result {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
    use nix::sys::time::TimeValLike;
    use std::process::Stdio;

    let (own, mut set) = (nix::unistd::Pid::from_raw(0), CpuSet::new());
    let allowed = sched_getaffinity(own)?;
    let allowed: Vec<_> = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect();
    if allowed.len() < *cores {
        return Err(format!("this needs {cores} cores").into());
    }
    // From the far end, since the first core takes most interrupts.
    allowed.iter().rev().take(*cores).try_for_each(|&core| set.set(core))?;
    sched_setaffinity(own, &set)?;
    setrlimit(Resource::RLIMIT_CPU, SECONDS_LIMIT, SECONDS_LIMIT)?;

    let (words, stdin) = match &command[..] {
        [words @ .., sign, path] if sign == "<" => (words, std::fs::File::open(path)?.into()),
        words => (words, Stdio::null()),
    };
    let (mut command, start) = (Call(words.into()).command(), std::time::Instant::now());
    let status = command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).status()?.code().unwrap_or(-1);
    let (seconds, usage) = (start.elapsed().as_secs_f64(), getrusage(UsageWho::RUSAGE_CHILDREN)?);
    let cpu_seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    println!("{seconds} {cpu_seconds} {} {status}", usage.max_rss() as f64 * 1024.0 / 1e6);
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: &Arguments) -> Result {
    Err("measuring a process needs Linux".into())
}
