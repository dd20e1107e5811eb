//! What running a kernel needs around the emulator: its arguments, its observers, and messages that name its lines.
//!
//! A [`Program`](program::Program) is the one way to the emulator. The job `run` gives it a memory that lasts for one
//! launch, and the HIP library one that lasts for a process.

pub(crate) mod buffer;
pub(crate) mod compare;
pub(crate) mod launch;
mod layout;
mod npy;
pub(crate) mod options;
pub(crate) mod outcome;
pub(crate) mod places;
mod printf;
mod probes;
pub(crate) mod profile;
pub(crate) mod program;
pub(crate) mod recording;
mod replay;
mod sanitized;
pub(crate) mod services;
mod words;

/// `work-group 1,0,0, wave 2, lane 5`.
fn whereabouts([x, y, z]: [u32; 3], wave: u32, lane: Option<u8>) -> String {
    format!("work-group {x},{y},{z}, wave {wave}{}", lane.map_or(String::new(), |lane| format!(", lane {lane}")))
}
