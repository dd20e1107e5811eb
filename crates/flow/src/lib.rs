//! Functions in amdgcn code, and what is known along their paths. Every command that reads code takes this view of it.
//!
//! There are three levels, and each costs more than the one before:
//!
//! 1. [`Program::of`] cuts a file into [`Function`]s. Each is decoded for its [`Facts`] when those are first asked for.
//! 2. A [`Graph`] has a function's basic blocks. It is made from the facts, and decodes one instruction of each block.
//! 3. [`Decoded`] adds every instruction, with the registers that it reads and writes. If the facts are not yet
//!    known, the same pass finds them.
//!
//! Whatever depends on the path is an [`Analysis`], which [`Graph::solve`] carries to a fixed point within
//! [`limits`]. The facts need that only in a function that sets a VGPR bank or reads the program counter.

mod addresses;
mod banks;
mod calls;
mod decoded;
mod footprint;
mod function;
mod graph;
mod guards;
pub mod limits;
mod liveness;
mod patterns;
mod pool;
mod program;
mod registers;
mod scalars;
mod solver;
mod starts;
mod vector_sums;

pub use addresses::{Addend, AddressUses, Reference};
pub use banks::{Banks, bank_set_with_mode};
pub use decoded::{Decoded, Node};
pub use footprint::{FoldedSet, Footprint};
pub use function::{Facts, Function};
pub use graph::{Block, Edges, Exit, Graph, Loop, Loops, RETURN_ADDRESS, TooLarge};
pub use guards::Guards;
pub use liveness::{Border, CallEffect, Liveness, LoopRegisters, Pressure};
pub use pool::InstructionPool;
pub use program::{Code, Program, Unlinked, preload_prologue};
pub use registers::RegisterSet;
pub use scalars::{Scalar, Scalars};
pub use solver::{Analysis, Arrival, Lattice, Point, Solution};
pub use starts::Starts;
