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
    set.short_runs().map(packed).collect()
}

/// Bytes that are no instruction change nothing.
fn with_undecoded_lines(by_node: &[u32], listing: &ShownFunction) -> Vec<u32> {
    let (mut changes, mut lines_left) = (Vec::new(), listing.lines.len());
    for (own, &line) in by_node.split_inclusive(|&run| run == 0).zip(listing.line_of_node.iter().rev()) {
        changes.resize(changes.len() + std::mem::replace(&mut lines_left, line).saturating_sub(line + 1), 0);
        changes.extend(own);
    }
    changes
}

/// The registers for the page, and all that are ever live. A set for each line would be most of the page, so each line
/// has only those that differ from the next line's, and then a zero. The last line comes first.
pub(crate) fn describe(
    listing: &ShownFunction,
    function: &Decoded,
    liveness: &Liveness,
) -> (impl Serialize, RegisterSet) {
    let as_number = |run: &Range<u16>| packed(run.start.into()..run.end.into());
    let (ever, mut changes) = (liveness.ever(), Vec::from_iter(liveness.changes().iter().map(as_number)));
    if listing.lines.len() > function.nodes.len() {
        changes = with_undecoded_lines(&changes, listing);
    }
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
