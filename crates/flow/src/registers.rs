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

    pub fn union(&self, other: &RegisterSet) -> RegisterSet {
        RegisterSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn without(&self, other: &RegisterSet) -> RegisterSet {
        RegisterSet(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Shows the numbers of those that are in one of the two sets and not in the other, as runs of at most 64.
    #[inline]
    pub fn each_difference(&self, other: &RegisterSet, mut visit: impl FnMut(Range<usize>)) {
        for index in 0..self.0.len() {
            let mut rest = self.0[index] ^ other.0[index];
            while rest != 0 {
                let first = rest.trailing_zeros();
                let start = 64 * index + first as usize;
                visit(start..start + (rest >> first).trailing_ones() as usize);
                rest &= rest.wrapping_add(1 << first);
            }
        }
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
        [RegisterFile::Scalar, RegisterFile::Vector, RegisterFile::Accumulator].into_iter().flat_map(move |file| {
            let (base, mut numbers) = (Access::numbers_of(file).start, Access::numbers_of(file));
            std::iter::from_fn(move || {
                let first = numbers.find(|&number| self.meets(number..number + 1))?;
                let more = numbers.by_ref().take_while(|&number| self.meets(number..number + 1)).count();
                Some(Registers { file, first: (first - base) as u16, count: 1 + more as u16 })
            })
        })
    }
}
