//! A function's live registers as the page has them. `page/stored.js` reads this.

use std::hint::select_unpredictable;
use std::ops::Range;

use gfxasm_flow::{Decoded, Liveness, RegisterSet};
use gfxasm_isa::{Access, RegisterFile};
use gfxasm_render::object;
use serde::Serialize;

use crate::listing::ShownFunction;
use crate::packing::Quoted;

/// A run of registers as one number: 64 times the number of the first, plus their count.
fn packed(run: Range<usize>) -> u32 {
    (64 * run.start + run.len()) as u32
}

pub(crate) fn runs(set: &RegisterSet) -> Vec<u32> {
    set.short_runs().map(packed).collect()
}

/// Each run as its number in three digits of base 64, and a space in place of each empty run.
fn spelled(changes: &[Range<u16>]) -> Vec<u8> {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut text, mut length) = (vec![0; 3 * changes.len()], 0);
    for run in changes {
        let number = packed(run.start.into()..run.end.into()) as usize;
        let [first, second, third] = [12, 6, 0].map(|shift| DIGITS[number >> shift & 63]);
        // Which runs are empty cannot be predicted.
        text[length..][..3].copy_from_slice(&[select_unpredictable(run.is_empty(), b' ', first), second, third]);
        length += select_unpredictable(run.is_empty(), 1, 3);
    }
    text.truncate(length);
    text
}

/// Bytes that are no instruction change nothing.
fn with_undecoded_lines(by_node: &[u8], listing: &ShownFunction) -> Vec<u8> {
    let (mut changes, mut lines_left) = (Vec::new(), listing.lines.len());
    for (own, &line) in by_node.split_inclusive(|&byte| byte == b' ').zip(listing.line_of_node.iter().rev()) {
        changes.resize(changes.len() + std::mem::replace(&mut lines_left, line).saturating_sub(line + 1), b' ');
        changes.extend(own);
    }
    changes
}

/// The registers for the page, and all that are ever live. A set for each line would be most of the page, so each line
/// has only those that differ from the next line's, and then a space. The last line comes first.
pub(crate) fn describe(
    listing: &ShownFunction,
    function: &Decoded,
    liveness: &Liveness,
    is_packed: bool,
) -> (impl Serialize, RegisterSet) {
    let (ever, mut changes) = (liveness.ever(), spelled(liveness.changes()));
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
        changes: Quoted { text: String::from_utf8(changes).expect("digits are ASCII"), is_verbatim: is_packed },
    };
    (data, ever)
}
