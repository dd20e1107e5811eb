//! Where a function's instructions start, so that a later pass need not decode them to find out.

use std::ops::Range;

/// One bit for each word of code. Bytes that are no instruction have starts too, and so has the end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Starts {
    bits: Vec<u64>,
}

/// The bytes of code that one element of [`Starts::bits`] covers.
const SPAN: usize = 4 * 64;

impl Starts {
    pub(crate) fn for_code(size: usize) -> Starts {
        Starts { bits: vec![0; size.next_multiple_of(4) / SPAN + 1] }
    }

    #[inline]
    pub(crate) fn add(&mut self, offset: usize) {
        self.bits[offset / SPAN] |= 1 << (offset / 4 % 64);
    }

    #[inline]
    pub(crate) fn contains(&self, offset: usize) -> bool {
        self.bits[offset / SPAN] >> (offset / 4 % 64) & 1 != 0
    }

    /// The starts from `offset` on, which is a multiple of 4.
    #[inline]
    pub fn from(&self, offset: usize) -> impl Iterator<Item = usize> {
        let mut index = offset / SPAN;
        let mut left = self.bits.get(index).map_or(0, |bits| bits & u64::MAX << (offset / 4 % 64));
        std::iter::from_fn(move || {
            while left == 0 {
                index += 1;
                left = *self.bits.get(index)?;
            }
            let start = index * SPAN + 4 * left.trailing_zeros() as usize;
            left &= left - 1;
            Some(start)
        })
    }

    /// How many lie in a stretch that begins with one, and the last of them.
    #[inline]
    pub(crate) fn count_and_last(&self, within: Range<usize>) -> (usize, usize) {
        let (last_byte, mut count, mut last) = (within.end - 1, 0, within.start);
        let mut wanted = u64::MAX << (within.start / 4 % 64);
        for index in within.start / SPAN..=last_byte / SPAN {
            let past_end = if index == last_byte / SPAN { !1 << (last_byte / 4 % 64) } else { 0 };
            let bits = self.bits[index] & std::mem::replace(&mut wanted, u64::MAX) & !past_end;
            count += bits.count_ones() as usize;
            last = bits.checked_ilog2().map_or(last, |bit| index * SPAN + 4 * bit as usize);
        }
        (count, last)
    }

    /// The offsets that each instruction covers, within a stretch that starts with one.
    #[inline]
    pub fn ranges(&self, within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (mut start, mut ends) = (within.start, self.from(within.start + 4));
        std::iter::from_fn(move || {
            let end = (start < within.end).then(|| ends.next())??.min(within.end);
            Some(std::mem::replace(&mut start, end)..end)
        })
    }
}
