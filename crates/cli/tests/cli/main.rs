//! Tests that run the command. They are one program, because each program costs a link.

mod assemble;
mod check;
mod containers;
mod dis;
mod frame;
mod info;
#[cfg(target_os = "linux")]
mod limits;
mod objdump;
#[cfg(unix)]
mod output;
mod report;
pub mod support;
