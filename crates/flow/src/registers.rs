//! Sets of registers, in the numbering of [`Access::numbers`].

use std::ops::Range;

use gfxasm_isa::{Access, REGISTER_COUNT, RegisterFile, Registers};

use crate::FoldedSet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; REGISTER_COUNT / 64]);

/// The words that hold a range, each with its bits.
#[inline]
fn masks(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let below = |limit: usize| if limit >= 64 { u64::MAX } else { (1 << limit) - 1 };
    (range.start / 64..range.end.div_ceil(64))
        .map(move |word| (word, below(range.end - 64 * word) & !below(range.start.saturating_sub(64 * word))))
}

/// The same for a range within one word, as nearly every operand is.
#[inline(always)]
fn within_word(range: &Range<usize>) -> Option<(usize, u64)> {
    let (shift, length) = (range.start % 64, range.end.wrapping_sub(range.start));
    (length < 64 && shift + length <= 64 && range.start < REGISTER_COUNT)
        .then(|| (range.start / 64, ((1 << length) - 1) << shift))
}

/// The runs of ones in a word.
#[inline(always)]
fn runs_in(mut word: u64) -> impl Iterator<Item = Range<usize>> + Clone {
    std::iter::from_fn(move || {
        let first = (word != 0).then(|| word.trailing_zeros() as usize)?;
        let count = (word >> first).trailing_ones() as usize;
        word &= word.wrapping_add(1 << first);
        Some(first..first + count)
    })
}

/// Some registers of one word come into a set, or go out of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WordChange {
    word: u8,
    mask: u64,
    added: u64,
}

impl WordChange {
    /// Shows those that insert a range, or else remove it.
    #[inline(always)]
    pub fn each(range: Range<usize>, inserts: bool, mut visit: impl FnMut(WordChange)) {
        let change = |(word, mask)| WordChange { word: word as u8, mask, added: if inserts { mask } else { 0 } };
        match within_word(&range) {
            Some(only) => visit(change(only)),
            None => masks(range).map(change).for_each(visit),
        }
    }

    #[inline(always)]
    pub fn apply(self, set: &mut RegisterSet) {
        let word = &mut set.0[usize::from(self.word)];
        *word = *word & !self.mask | self.added;
    }

    /// Inserts its registers, whichever way they go.
    #[inline(always)]
    pub fn mark(self, set: &mut RegisterSet) {
        set.0[usize::from(self.word)] |= self.mask;
    }

    /// Its word, for [`RegisterSet::catch_up`].
    #[inline(always)]
    pub fn part(self) -> u32 {
        1 << self.word
    }
}

impl RegisterSet {
    #[inline]
    pub fn insert(&mut self, range: Range<usize>) {
        match within_word(&range) {
            Some((word, mask)) => self.0[word] |= mask,
            None => masks(range).for_each(|(word, mask)| self.0[word] |= mask),
        }
    }

    #[inline]
    pub fn remove(&mut self, range: Range<usize>) {
        match within_word(&range) {
            Some((word, mask)) => self.0[word] &= !mask,
            None => masks(range).for_each(|(word, mask)| self.0[word] &= !mask),
        }
    }

    #[inline]
    pub fn meets(&self, range: Range<usize>) -> bool {
        match within_word(&range) {
            Some((word, mask)) => self.0[word] & mask != 0,
            None => masks(range).any(|(word, mask)| self.0[word] & mask != 0),
        }
    }

    #[inline]
    pub fn folded(&self) -> FoldedSet {
        FoldedSet::of_words(&self.0)
    }

    pub fn count(&self, range: Range<usize>) -> u32 {
        masks(range).map(|(word, mask)| (self.0[word] & mask).count_ones()).sum()
    }

    #[inline]
    pub fn union(&self, other: &RegisterSet) -> RegisterSet {
        RegisterSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    /// Takes in the registers of another set, and says whether any was new.
    #[inline]
    pub(crate) fn absorb(&mut self, other: &RegisterSet) -> bool {
        let take = |new: u64, (own, other): (&mut u64, &u64)| new | other & !std::mem::replace(own, *own | other);
        self.0.iter_mut().zip(&other.0).fold(0, take) != 0
    }

    #[inline]
    pub fn without(&self, other: &RegisterSet) -> RegisterSet {
        RegisterSet(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Makes these `parts`, which are a bit for each word, what they are in `other`. Shows each run of registers that
    /// changes, with how many of them come in.
    #[inline(always)]
    pub(crate) fn catch_up(&mut self, other: &RegisterSet, parts: u32, mut visit: impl FnMut(Range<usize>, u32)) {
        let mut parts = parts & ((1 << self.0.len()) - 1);
        while parts != 0 {
            let index = parts.trailing_zeros() as usize;
            parts &= parts - 1;
            let changed = std::mem::replace(&mut self.0[index], other.0[index]) ^ other.0[index];
            for run in runs_in(changed) {
                let coming = (other.0[index] >> run.start << (64 - run.len())).count_ones();
                visit(64 * index + run.start..64 * index + run.end, coming);
            }
        }
    }

    /// The numbers of its registers, as runs that go past no multiple of 64.
    pub fn short_runs(&self) -> impl Iterator<Item = Range<usize>> + Clone + '_ {
        let of_word = |(index, &word)| runs_in(word).map(move |run| 64 * index + run.start..64 * index + run.end);
        self.0.iter().enumerate().flat_map(of_word)
    }

    /// The numbers of its registers, in order.
    pub fn numbers(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        })
    }

    /// Its registers as runs, each within one file.
    pub fn runs(&self) -> impl Iterator<Item = Registers> + '_ {
        let mut pieces = self.short_runs().peekable();
        std::iter::from_fn(move || {
            let mut run = pieces.next()?;
            let files = [RegisterFile::Scalar, RegisterFile::Vector, RegisterFile::Accumulator];
            let file = files.into_iter().find(|&file| Access::numbers_of(file).contains(&run.start))?;
            let all = Access::numbers_of(file);
            while let Some(piece) = pieces.next_if(|piece| piece.start == run.end && piece.start < all.end) {
                run.end = piece.end;
            }
            Some(Registers { file, first: (run.start - all.start) as u16, count: run.len() as u16 })
        })
    }
}
