//! A function's live registers as the page has them. `Registers` in `page/registers.js` reads this.

use std::ops::Range;

use gfxasm_flow::{Decoded, Liveness, RegisterSet};
use gfxasm_isa::{Access, RegisterFile};
use gfxasm_render::object;
use serde::Serialize;

use crate::listing::ShownFunction;

/// A run of registers as one number: 64 times the number of the first, plus their count.
fn packed(run: Range<usize>) -> u32 {
    (64 * run.start + run.len()) as u32
}

pub(crate) fn runs(set: &RegisterSet) -> Vec<u32> {
    let mut runs = Vec::new();
    set.each_difference(&RegisterSet::default(), |run| runs.push(packed(run)));
    runs
}

/// The registers for the page, and all that are ever live. A set for each line would be most of the page, so each line
/// has only those that differ from the next line's, and then a zero. The last line comes first.
pub(crate) fn describe(
    listing: &ShownFunction,
    function: &Decoded,
    liveness: &Liveness,
) -> (impl Serialize, RegisterSet) {
    let (mut changes, mut later, mut ever) = (Vec::new(), RegisterSet::default(), RegisterSet::default());
    let mut lines_left = listing.lines.len();
    liveness.each_backward(function, |node, live| {
        let line = listing.line_of_node[node];
        // Bytes that are no instruction change nothing.
        changes.resize(changes.len() + lines_left.saturating_sub(line + 1), 0);
        live.each_difference(&later, |run| {
            ever.insert(run.clone());
            changes.push(packed(run));
        });
        changes.push(0);
        (lines_left, later) = (line, *live);
    });
    let sgprs = usize::from(function.isa.sgprs().end);
    let name = |number: usize| (number, RegisterSet::of(RegisterFile::Scalar, number..number + 1).names(&function.isa));
    let special =
        ever.numbers().filter(|number| (sgprs..Access::numbers_of(RegisterFile::Scalar).end).contains(number));
    let file = |name: &'static str, file: RegisterFile| {
        let numbers = if file == RegisterFile::Scalar { 0..sgprs } else { Access::numbers_of(file) };
        object! {name: name, first: numbers.start, end: numbers.end}
    };
    let data = object! {
        files: [
            file("VGPR", RegisterFile::Vector),
            file("AGPR", RegisterFile::Accumulator),
            file("SGPR", RegisterFile::Scalar),
        ],
        special: Vec::from_iter(special.map(name)),
        available: if liveness.is_complete { runs(&liveness.available) } else { Vec::new() },
        changes: changes,
    };
    (data, ever)
}
