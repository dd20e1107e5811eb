//! The checks of amdgcn code: waits, hazards, control flow, and agreement with the kernel's descriptor.
//!
//! Each check reads the decoded functions of [`gfxasm_flow`], follows their paths with its solver, and gives
//! [`Finding`]s under the names of [`Rule`]s. [`check`], [`check_raw`] and [`check_source`] run them all, and give a
//! [`Report`]; [`fix`] puts the cures into a source. A [`Baseline`] takes out what an earlier version had too.

mod advice;
mod agreement;
mod baseline;
pub mod bounds;
mod callees;
mod checker;
mod context;
mod described;
pub mod editing;
mod finding;
mod findings;
mod fix;
mod hazards;
pub mod limits;
mod loading;
pub mod output;
mod remarks;
mod report;
pub mod rules;
pub mod running;
mod search;
mod slips;
mod source;
mod structure;
mod usage;
mod waits;
mod workspace;

pub use advice::counters_of;
pub use baseline::Baseline;
pub use checker::{Checker, Onlooker, Options, check, check_raw};
pub use context::Context;
pub use finding::{Finding, Severity};
pub use fix::{Fixed, fix};
pub use remarks::{InstructionRemarks, bare_remarks};
pub use report::{Located, Report, Spot};
pub use rules::{Level, Rule};
pub use source::{ALLOW_COMMENT, SourceError, check_source};
pub use waits::{Awaited, Wait, Waits};
