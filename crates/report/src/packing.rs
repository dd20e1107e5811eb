//! Data as compressed JSON. Nearly all of it is lines of code and short numbers, so those have short cuts.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Status};

/// The memory in which data is compressed.
pub(crate) struct Packing {
    text: Vec<u8>,
    packed: Vec<u8>,
    deflate: Deflate,
}

impl Default for Packing {
    fn default() -> Packing {
        Packing { text: Vec::new(), packed: Vec::new(), deflate: Deflate::new_with_config(DeflateConfig::new(1)) }
    }
}

impl Packing {
    pub fn pack(&mut self, data: &impl Serialize) -> &[u8] {
        self.text.clear();
        let written = data.serialize(&mut serde_json::Serializer::with_formatter(&mut self.text, Terse));
        written.expect("every key is a string, and memory takes any bytes");
        self.packed.resize(self.packed.len().max(zlib_rs::compress_bound(self.text.len())), 0);
        self.deflate.reset();
        let outcome = self.deflate.compress(&self.text, &mut self.packed, DeflateFlush::Finish);
        assert_eq!(outcome, Ok(Status::StreamEnd), "there is room for the worst case");
        &self.packed[..self.deflate.total_out() as usize]
    }
}

/// Whether JSON can have this text between quotes as it is. It has no early way out, so that it runs on vectors.
pub(crate) fn needs_no_escape(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| is_plain & (byte >= b' ') & (byte != b'"') & (byte != b'\\'))
}

/// A string. If it `is_verbatim` it must need no escape, and only a [`Packing`] can write it.
pub(crate) struct Quoted<'a> {
    pub text: &'a str,
    pub is_verbatim: bool,
}

impl Serialize for Quoted<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.is_verbatim { out.serialize_bytes(self.text.as_bytes()) } else { out.serialize_str(self.text) }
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
    fn write_u32<W: ?Sized + Write>(&mut self, out: &mut W, number: u32) -> io::Result<()> {
        self.write_u64(out, number.into())
    }

    /// A copy of a fixed length needs no call. A run of VGPRs has five digits.
    #[inline(always)]
    fn write_u64<W: ?Sized + Write>(&mut self, out: &mut W, number: u64) -> io::Result<()> {
        let digit = |place: u32| b'0' + (number as u32 / place % 10) as u8;
        match number {
            ..10 => out.write_all(&[digit(1)]),
            10..100 => out.write_all(&[digit(10), digit(1)]),
            100..1000 => out.write_all(&[digit(100), digit(10), digit(1)]),
            10_000..100_000 => out.write_all(&[digit(10_000), digit(1000), digit(100), digit(10), digit(1)]),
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
        );
        let (quoted, mut packing) =
            (texts.map(|text| Quoted { text, is_verbatim: needs_no_escape(text) }), Packing::default());
        assert_eq!(quoted.iter().filter(|it| it.is_verbatim).count(), 3);
        packing.pack(&(quoted, numbers));
        assert_eq!(packing.text, serde_json::to_vec(&(texts, numbers)).unwrap());
    }
}
