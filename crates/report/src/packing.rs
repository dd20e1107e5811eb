//! Data as compressed JSON. Nearly all of it is lines of code and short numbers, so those have short cuts.
//!
//! LZ4 takes half the time of the quickest deflate, for a page that is a tenth larger. `page/lz4.js` unpacks it.

use std::io::{self, Write};

use lz4_flex::block::{compress_into, get_maximum_output_size};
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// The memory in which data is compressed.
#[derive(Default)]
pub(crate) struct Packing {
    text: Vec<u8>,
    packed: Vec<u8>,
}

impl Packing {
    /// Gives a block of LZ4, and the size of the JSON in it.
    pub fn pack(&mut self, data: &impl Serialize) -> (&[u8], usize) {
        self.text.clear();
        let written = data.serialize(&mut serde_json::Serializer::with_formatter(&mut self.text, Terse));
        written.expect("every key is a string, and memory takes any bytes");
        self.packed.resize(self.packed.len().max(get_maximum_output_size(self.text.len())), 0);
        let size = compress_into(&self.text, &mut self.packed).expect("there is room for the worst case");
        (&self.packed[..size], self.text.len())
    }
}

/// Whether JSON can have this text between quotes as it is. It has no early way out, so that it runs on vectors.
pub(crate) fn needs_no_escape(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| is_plain & (byte >= b' ') & (byte != b'"') & (byte != b'\\'))
}

/// A string. If it `is_verbatim` it must need no escape, and only a [`Packing`] can write it.
pub(crate) struct Quoted<T> {
    pub text: T,
    pub is_verbatim: bool,
}

impl<T: AsRef<str>> Serialize for Quoted<T> {
    #[inline]
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let text = self.text.as_ref();
        if self.is_verbatim { out.serialize_bytes(text.as_bytes()) } else { out.serialize_str(text) }
    }
}

struct Terse;

impl Formatter for Terse {
    #[inline]
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, verbatim: &[u8]) -> io::Result<()> {
        out.write_all(b"\"")?;
        out.write_all(verbatim)?;
        out.write_all(b"\"")
    }

    #[inline(always)]
    fn write_u8<W: ?Sized + Write>(&mut self, out: &mut W, number: u8) -> io::Result<()> {
        self.write_u64(out, number.into())
    }

    #[inline(always)]
    fn write_i64<W: ?Sized + Write>(&mut self, out: &mut W, number: i64) -> io::Result<()> {
        if number < 0 {
            out.write_all(b"-")?;
        }
        self.write_u64(out, number.unsigned_abs())
    }

    #[inline(always)]
    fn write_u32<W: ?Sized + Write>(&mut self, out: &mut W, number: u32) -> io::Result<()> {
        self.write_u64(out, number.into())
    }

    /// A copy of a fixed length needs no call.
    #[inline(always)]
    fn write_u64<W: ?Sized + Write>(&mut self, out: &mut W, number: u64) -> io::Result<()> {
        let digit = |place: u32| b'0' + (number as u32 / place % 10) as u8;
        match number {
            ..10 => out.write_all(&[digit(1)]),
            10..100 => out.write_all(&[digit(10), digit(1)]),
            100..1000 => out.write_all(&[digit(100), digit(10), digit(1)]),
            1000..10_000 => out.write_all(&[digit(1000), digit(100), digit(10), digit(1)]),
            _ => out.write_all(itoa::Buffer::new().format(number).as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cuts_write_what_serde_json_does() {
        let texts = ["v_mov_b32 v0, 1", "", "é", "a\"b", "a\\b", "a\tb"];
        let numbers = (
            [0u8, 9, 10, 99, 100, 255],
            [999u32, 1000, 9_999, 10_000, 54_321, 99_999, 100_000],
            [(1u64 << 32) + 5, u64::MAX],
            [0i64, -1, 12, -1234, i64::MIN],
        );
        let (quoted, mut packing) =
            (texts.map(|text| Quoted { text, is_verbatim: needs_no_escape(text) }), Packing::default());
        assert_eq!(quoted.iter().filter(|it| it.is_verbatim).count(), 3);
        let (block, size) = packing.pack(&(quoted, numbers));
        assert_eq!(lz4_flex::block::decompress(block, size).unwrap(), serde_json::to_vec(&(texts, numbers)).unwrap());
    }
}
