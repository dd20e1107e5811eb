//! The compiled description, and ways to read it.

use gfxasm_isa_schema::{Bits, FormatLayout, NAME_LIMIT, Name, NamedField};

mod compiled {
    use gfxasm_isa_schema::*;

    use self::declared::*;

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

pub use compiled::declared::*;
pub(crate) use compiled::*;

#[inline(always)]
pub(crate) fn word(index: u32) -> u32 {
    u32::from_le_bytes(WORDS.as_chunks().0[index as usize])
}

#[inline(always)]
pub(crate) fn word_pair(index: u32) -> [u32; 2] {
    let pair = u64::from_le_bytes(PAIRS.as_chunks().0[index as usize]);
    [pair as u32, (pair >> 32) as u32]
}

#[inline(always)]
pub(crate) fn halfword(index: u32) -> u16 {
    u16::from_le_bytes(HALFWORDS.as_chunks().0[index as usize])
}

#[inline(always)]
pub(crate) fn halfwords(start: u32, end: u32) -> impl ExactSizeIterator<Item = u16> + Clone {
    HALFWORDS.as_chunks().0[start as usize..end as usize].iter().map(|bytes| u16::from_le_bytes(*bytes))
}

#[inline]
pub(crate) fn look_up(lookup: u16, bits: &Bits) -> u32 {
    let lookup = &LOOKUPS[usize::from(lookup)];
    let index = lookup.fields.iter().rev().fold(0, |index, field| index << field.width | bits.get(*field));
    word(lookup.first_value + index)
}

/// The text of a [`Name`].
pub trait Spelled: Copy {
    fn bytes(self) -> &'static [u8];

    /// The name and whatever follows it, for a copy of fixed size, and the name's length.
    fn padded<const N: usize>(self) -> (&'static [u8; N], usize);

    /// Whether this is the name `other`. Lengths are compared first, which settles most cases.
    fn is(self, other: &[u8]) -> bool;

    fn text(self) -> &'static str {
        std::str::from_utf8(self.bytes()).unwrap_or_default()
    }
}

impl Spelled for Name {
    #[inline(always)]
    fn is(self, other: &[u8]) -> bool {
        self.len() == other.len() && same_bytes(self.bytes(), other)
    }

    #[inline(always)]
    fn bytes(self) -> &'static [u8] {
        &POOL[(self.0 >> 8) as usize..][..self.len()]
    }

    #[inline(always)]
    fn padded<const N: usize>(self) -> (&'static [u8; N], usize) {
        const { assert!(N <= NAME_LIMIT) };
        let start = (self.0 >> 8) as usize;
        (POOL[start..start + N].first_chunk().expect("the range has this size"), self.len())
    }
}

/// Equality of equally long names by overlapping words, which for most names spares a loop or a call to `memcmp`.
#[inline(always)]
fn same_bytes(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn same_at<const N: usize>(one: &[u8], other: &[u8], at: usize) -> bool {
        one[at..].first_chunk::<N>() == other[at..].first_chunk::<N>()
    }
    match other.len() {
        len @ 8..=24 => {
            same_at::<8>(one, other, len - 8) && same_at::<8>(one, other, (len - 8) / 2) & same_at::<8>(one, other, 0)
        }
        len @ 4..8 => same_at::<4>(one, other, 0) & same_at::<4>(one, other, len - 4),
        _ => one.iter().zip(other).all(|(own, other)| own == other),
    }
}

/// Every format's name and fields, in the order of [`Shape::layout`](gfxasm_isa_schema::Shape).
pub fn layouts() -> impl ExactSizeIterator<Item = (&'static str, &'static [NamedField])> {
    LAYOUTS.iter().map(layout)
}

pub(crate) fn layout(layout: &FormatLayout) -> (&'static str, &'static [NamedField]) {
    (layout.name.text(), layout.fields.of(&FIELDS))
}
