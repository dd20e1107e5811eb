//! Liveness, waits and hazards in amdgcn code.
//!
//! A [`Function`] is decoded code with its control-flow graph. Every check is data flow over that graph, and gives
//! [`Finding`]s under the names of [`Rule`]s. [`check`], [`check_raw`] and [`check_source`] run them all, and give a
//! [`Report`]; [`fix`] puts the cures into a source.

mod agreement;
mod checker;
mod described;
mod finding;
mod findings;
mod fix;
mod graph;
mod hazards;
pub mod limits;
mod liveness;
pub mod output;
mod pieces;
mod registers;
mod report;
pub mod rules;
mod source;
mod structure;
mod usage;
mod waits;

pub use checker::{Checker, Options, check, check_raw};
pub use finding::{Finding, Severity};
pub use fix::{Fixed, fix};
pub use graph::{Access, Block, Exit, Function, Loop, Loops, Node, REGISTER_COUNT, SCC, TooLarge};
pub use liveness::{Liveness, Pressure};
pub use report::{Located, Report, Spot};
pub use rules::Rule;
pub use source::{ALLOW_COMMENT, SourceError, check_source};
pub use waits::Retirement;
