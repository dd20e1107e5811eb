//! Cuts a source into pieces that threads can print independently.

use std::ops::Range;

use super::data::BYTES_PER_BASE64_LINE;
use crate::plan::{Contents, Plan, SourceUnit};

/// About this many bytes of the file make a piece.
const SIZE: u64 = 48 << 10;
const _: () = assert!(SIZE.is_multiple_of(BYTES_PER_BASE64_LINE as u64));
/// What a unit counts for besides its bytes.
const OVERHEAD: u64 = 64;

pub(super) enum SourcePiece {
    Steps(Range<usize>),
    /// Some offsets of one step's large unit.
    Part(usize, Range<u64>),
    /// A step whose unit is large and cannot be cut. The thread that writes prints it, so that its text is never held.
    Streamed(usize),
    Closing,
    Origins(Range<usize>),
}

/// Cuts items of these sizes into runs that each fill a piece.
fn runs(items: Range<usize>, size_of: impl Fn(usize) -> u64) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut size, last) = (items.start, 0, items.end);
    items.filter_map(move |index| {
        size += size_of(index) + OVERHEAD;
        (size >= SIZE || index + 1 == last).then(|| {
            size = 0;
            std::mem::replace(&mut start, index + 1)..index + 1
        })
    })
}

impl Plan<'_> {
    /// The offsets at which a large unit can be cut, with both its ends.
    fn cuts(&self, unit: &SourceUnit) -> Option<Vec<u64>> {
        let Range { start, end } = unit.range;
        let function = match unit.contents {
            Contents::Function(function) => function,
            Contents::Data if self.is_all_base64(unit) => {
                return Some((start..end).step_by(SIZE as usize).chain([end]).collect());
            }
            _ => return None,
        };
        let starts = &self.functions[function].1.facts().starts;
        let next_start = |at: u64| Some(start + starts.from(at as usize).next()? as u64);
        let mut cuts: Vec<u64> = (0..end - start).step_by(SIZE as usize).filter_map(next_start).collect();
        cuts.retain(|&cut| cut < end);
        cuts.push(end);
        Some(cuts)
    }

    pub(super) fn pieces(&self) -> Vec<SourcePiece> {
        let unit = |step: usize| &self.units[self.steps[step].unit];
        let size = |step: usize| unit(step).range.end - unit(step).range.start;
        let (mut pieces, mut next) = (Vec::new(), 0);
        for large in (0..self.steps.len()).filter(|&step| size(step) > 2 * SIZE) {
            pieces.extend(runs(next..large, size).map(SourcePiece::Steps));
            match self.cuts(unit(large)) {
                Some(cuts) => pieces.extend(cuts.windows(2).map(|ends| SourcePiece::Part(large, ends[0]..ends[1]))),
                None => pieces.push(SourcePiece::Streamed(large)),
            }
            next = large + 1;
        }
        pieces.extend(runs(next..self.steps.len(), size).map(SourcePiece::Steps));
        pieces.push(SourcePiece::Closing);
        // An origin's text is a twelfth of that of its code.
        pieces.extend(runs(0..self.origins.len(), |origin| self.origins[origin].size / 8).map(SourcePiece::Origins));
        pieces
    }
}
