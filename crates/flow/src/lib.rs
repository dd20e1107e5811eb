//! Functions in amdgcn code, and what is known along them.
//!
//! [`Program::of`] cuts a file's code into [`Function`]s and reads each once, for its [`Facts`]: where it branches,
//! which addresses it derives from the program counter, and which VGPR bank is in force.

mod addresses;
mod facts;
mod program;
mod starts;
mod waves;

pub use addresses::{Constant, Reference};
pub use facts::{Facts, instructions};
pub use program::{Code, Function, Program};
pub use starts::Starts;
