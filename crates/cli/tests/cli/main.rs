//! Tests of the command that a case file cannot hold: laws over generated inputs, made-up binaries, signals and limits.
//! They are one program, because each program costs a link.

mod check;
#[path = "../common/mod.rs"]
pub mod common;
mod containers;
mod dis;
mod fixtures;
mod frame;
mod fuzzed;
mod info;
#[cfg(target_os = "linux")]
mod limits;
mod objdump;
#[cfg(unix)]
mod output;
mod report;
#[cfg(unix)]
mod run;
