//! The compiled description, and ways to read it.

use gfxasm_isa_schema::{Bits, Layout, NAME_LIMIT, Name, NamedField};

mod compiled {
    use gfxasm_isa_schema::*;

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

pub(crate) use compiled::*;
pub use compiled::{Table, Trait};

#[inline(always)]
pub(crate) fn word(index: u32) -> u32 {
    u32::from_le_bytes(WORDS.as_chunks().0[index as usize])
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
        (self.0 & 0xff) as usize == other.len() && self.bytes().iter().zip(other).all(|(own, other)| own == other)
    }

    #[inline(always)]
    fn bytes(self) -> &'static [u8] {
        &POOL[(self.0 >> 8) as usize..][..(self.0 & 0xff) as usize]
    }

    #[inline(always)]
    fn padded<const N: usize>(self) -> (&'static [u8; N], usize) {
        const { assert!(N <= NAME_LIMIT) };
        let start = (self.0 >> 8) as usize;
        (POOL[start..start + N].first_chunk().expect("the range has this size"), (self.0 & 0xff) as usize)
    }
}

/// Every format's name and fields, in the order of [`Shape::layout`](gfxasm_isa_schema::Shape).
pub fn layouts() -> impl ExactSizeIterator<Item = (&'static str, &'static [NamedField])> {
    LAYOUTS.iter().map(layout)
}

pub(crate) fn layout(layout: &Layout) -> (&'static str, &'static [NamedField]) {
    (layout.name.text(), layout.fields.of(&FIELDS))
}
