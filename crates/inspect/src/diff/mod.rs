//! How two builds differ, kernel by kernel.
//!
//! `pairing` decides which objects to compare, `objects` pairs their units (kernels, functions and variables) by name,
//! `lines` compares the instructions of two functions, and `report` writes the result. Addresses are compared by what
//! they point at, so code that has only moved is unchanged.

mod bounds;
mod lines;
mod objects;
mod pairing;
mod report;

use gfxasm_demangle::KernelPattern;
use gfxasm_flow::Function;

pub use self::bounds::{LoopChange, LoopFigures};
pub use self::pairing::{Build, ChangeGroup, compare};
use crate::Column;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub kernels: Option<&'a KernelPattern>,
    /// Whether instructions that differ only in the numbers of their registers are the same.
    pub ignores_registers: bool,
    /// The unchanged lines around a change, or `None` for no instruction diffs.
    pub context: Option<usize>,
    /// How many lines one pair of objects may show.
    pub most_lines: usize,
    pub threads: usize,
    /// Gives the bounds of a function's loops, by address. It is asked only about functions that differ.
    pub loop_figures: Option<fn(&Function) -> Vec<LoopFigures>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum UnitKind {
    /// The object's own target and versions.
    Header,
    Kernel,
    Function,
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Unchanged,
    Changed,
    Added,
    Removed,
}

/// The old and the new version of something.
pub type Both<T> = [T; 2];

/// What differs in one kernel, function or variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitChange {
    pub name: Vec<u8>,
    pub kind: UnitKind,
    pub status: Status,
    /// In the order of [`Column::ALL`].
    pub figures: Both<[Option<u64>; Column::ALL.len()]>,
    /// The descriptor fields, arguments and other properties that differ.
    pub properties: Vec<(String, Both<Option<String>>)>,
    /// How many more of each instruction there are.
    pub mix: Vec<(&'static str, i64)>,
    pub loops: Vec<LoopChange>,
    pub hunks: Vec<Hunk>,
}

/// Changed lines with the lines around them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// Of the first line, in bytes from the start of the function.
    pub offsets: Both<usize>,
    pub lines: Vec<(Status, String)>,
}
