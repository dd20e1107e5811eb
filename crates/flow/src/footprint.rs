//! Sets of registers that are small and quick to compare, because several registers share a bit.
//!
//! They can only rule out: what is apart here is apart in truth. Loops over the accesses of every instruction are slow,
//! since their length cannot be predicted, so the analyses ask this first.

use std::ops::Range;

use gfxasm_isa::{Access, RegisterFile};

const WORDS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(16))]
pub struct FoldedSet([u64; WORDS]);

/// The registers that an instruction reads or writes, and those that it writes.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub touched: FoldedSet,
    pub written: FoldedSet,
}

/// Where a word of 64 registers goes. Code fills each file from its start, so the VGPRs start half-way round from the rest.
#[inline(always)]
fn folded(word: usize) -> usize {
    let is_vector = Access::numbers_of(RegisterFile::Vector).contains(&(64 * word));
    (word + if is_vector { 0 } else { WORDS / 2 }) % WORDS
}

/// For each count, so many bits from the first on. Past the last they start again, and clear what is set.
static FIRST_BITS: [FoldedSet; 64 * WORDS + FoldedRun::LONGEST] = {
    let (mut table, mut bit) = ([FoldedSet([0; WORDS]); 64 * WORDS + FoldedRun::LONGEST], 0);
    while bit + 1 < table.len() {
        table[bit + 1] = table[bit];
        table[bit + 1].0[bit / 64 % WORDS] ^= 1 << (bit % 64);
        bit += 1;
    }
    table
};

/// The registers of one access: the bit of the first, and how many there are.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FoldedRun {
    start: u8,
    count: u8,
}

impl FoldedRun {
    const LONGEST: usize = u8::MAX as usize;

    #[inline(always)]
    pub fn of(numbers: Range<usize>) -> FoldedRun {
        let start = (64 * folded(numbers.start / 64) + numbers.start % 64) as u8;
        FoldedRun { start, count: numbers.len() as u8 }
    }

    #[inline(always)]
    fn set(self) -> FoldedSet {
        let (start, count) = (usize::from(self.start), usize::from(self.count));
        FoldedSet(std::array::from_fn(|word| FIRST_BITS[start + count].0[word] ^ FIRST_BITS[start].0[word]))
    }

    /// The same number of registers, further on in their file.
    #[inline(always)]
    pub fn moved_by(self, count: u8) -> FoldedRun {
        FoldedRun { start: self.start.wrapping_add(count), ..self }
    }
}

impl FoldedSet {
    /// A run of registers in one file, as [`Access::numbers`] gives them.
    #[inline(always)]
    pub fn of(numbers: Range<usize>) -> FoldedSet {
        if numbers.len() > FoldedRun::LONGEST { FoldedSet([u64::MAX; WORDS]) } else { FoldedRun::of(numbers).set() }
    }

    #[inline(always)]
    pub(crate) fn of_words(words: &[u64]) -> FoldedSet {
        let mut set = FoldedSet::default();
        words.iter().enumerate().for_each(|(word, bits)| set.0[folded(word)] |= bits);
        set
    }

    #[inline(always)]
    pub fn union(&self, other: &FoldedSet) -> FoldedSet {
        FoldedSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline(always)]
    pub fn may_meet(&self, other: &FoldedSet) -> bool {
        (0..WORDS).fold(0, |common, word| common | self.0[word] & other.0[word]) != 0
    }
}

impl Footprint {
    pub(crate) const EMPTY: Footprint = Footprint { touched: FoldedSet([0; WORDS]), written: FoldedSet([0; WORDS]) };

    #[inline(always)]
    pub(crate) fn add(&mut self, run: FoldedRun, is_written: bool) {
        let (set, written) = (run.set(), u64::from(is_written).wrapping_neg());
        self.touched = self.touched.union(&set);
        self.written = self.written.union(&FoldedSet(set.0.map(|word| word & written)));
    }

    /// False only if neither writes a register that the other has.
    #[inline(always)]
    pub fn may_conflict(&self, other: &Footprint) -> bool {
        self.written.may_meet(&other.touched) | self.touched.may_meet(&other.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RegisterSet;

    #[test]
    fn no_shared_register_is_missed_and_most_others_are_ruled_out() {
        let files = [RegisterFile::Scalar, RegisterFile::Vector, RegisterFile::Accumulator].map(Access::numbers_of);
        let runs = |file: Range<usize>, length: usize| {
            file.clone().step_by(7).map(move |start| start..file.end.min(start + length))
        };
        let runs: Vec<_> = files.into_iter().flat_map(|file| runs(file.clone(), 1).chain(runs(file, 16))).collect();
        let mut doubts = 0;
        for one in &runs {
            let mut exact = RegisterSet::default();
            exact.insert(one.clone());
            assert_eq!(exact.folded().0, FoldedSet::of(one.clone()).0, "{one:?}");
            for other in &runs {
                let may_meet = FoldedSet::of(one.clone()).may_meet(&FoldedSet::of(other.clone()));
                assert!(may_meet || !exact.meets(other.clone()), "{one:?} {other:?}");
                doubts += usize::from(may_meet);
            }
        }
        assert!(10 * doubts < runs.len() * runs.len(), "{doubts}");
    }
}
