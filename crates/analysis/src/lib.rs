//! Liveness, waits and hazards in amdgcn code.
//!
//! A [`Function`] is decoded code with its control-flow graph. Every check is data flow over that graph, and gives
//! [`Finding`]s under the names of [`Rule`]s.

mod finding;
mod graph;
mod hazards;
mod limits;
pub mod rules;
pub mod spelling;

pub use finding::{Finding, Severity};
pub use graph::{Access, Block, Exit, Function, Loop, Loops, Node, REGISTER_COUNT, SCC};
pub use rules::Rule;

/// What the rules for one function find in it.
pub fn check_function(function: &Function) -> Vec<Finding> {
    let mut findings = Vec::new();
    hazards::check(function, function.isa.processor(), &mut findings);
    findings
}
