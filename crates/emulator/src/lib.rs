//! Runs compute kernels on the CPU.
//!
//! A [`Module`] is a code object loaded into a [`Memory`], and a [`Launch`] runs one of its kernels. Each instruction is
//! decoded once, when a wave first comes near it, and becomes a few steps: closures whose operands are resolved. A VGPR
//! is a row of lanes, and a step works on whole rows with the host's vector instructions.
//!
//! - What an operation computes is written once, on one lane's values. Operands, modifiers, halves, DPP, SDWA and masks
//!   are steps around it.
//! - A kernel reaches only the buffers of its [`Memory`]. Anything else that goes wrong is a [`Fault`], never a no-op.
//! - Results are the same on every host, and for a kernel without races on any number of threads.
//! - Each memory access completes at once, so waits do nothing. An [`Observer`] can judge what hardware guarantees.

mod access;
mod adder;
mod barriers;
mod code;
mod emit;
mod fault;
mod float;
mod group;
mod launch;
pub mod limits;
mod map;
mod matrix;
mod memory;
mod minifloat;
mod mode;
mod module;
mod observer;
#[cfg(test)]
mod rows;
mod scalar;
mod schedule;
mod simd;
mod start;
mod translate;
mod vector;
mod wave;

pub use emit::Fidelity;
pub use fault::{Cause, Error, Fault, Nearest};
pub use launch::{Launch, Progress, Runtime, Summary};
pub use memory::{Buffer, Memory, Permission, RUNTIME_BASE};
pub use mode::Mode;
pub use module::{Kernel, Module};
pub use observer::{BarrierEvent, GroupShape, MemoryAccess, Observer, Site, Space, Watcher};
pub use translate::fidelity;
pub use wave::{Row, Wave, each_lane};
