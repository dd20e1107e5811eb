//! Comments that state bits for which LLVM has no directive, or a value that it would refuse.
//!
//! `; gfxasm: user_sgpr_count = 1 instead of 4` applies only while the directives give 4, and a note without
//! `instead of` only while they give 0. So an edit of a directive always takes effect.

use std::io::Write;

use crate::bits::{BitRange, runs};

const MARK: &str = "; gfxasm:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DescriptorNote {
    bits: BitRange,
    value: u64,
    instead_of: u64,
}

/// What follows the mark, if `line` starts with a note.
pub fn note_text(line: &[u8]) -> Option<&[u8]> {
    let text = line.strip_prefix(MARK.as_bytes())?;
    Some(text.split(|&byte| byte == b'\n').next()?.trim_ascii())
}

fn number(word: &str) -> Option<u64> {
    word.strip_prefix("0x").map_or_else(|| word.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// `bits[HIGH:LOW]` within one 32-bit word of a record of `size` bytes.
fn bit_range(name: &str, size: usize) -> Option<BitRange> {
    let (high, low) = name.strip_prefix("bits[")?.strip_suffix(']')?.split_once(':')?;
    let (high, low): (u16, u16) = (high.parse().ok()?, low.parse().ok()?);
    (low <= high && low / 32 == high / 32 && usize::from(high) < size * 8)
        .then(|| BitRange::new(low, (high - low + 1) as u8))
}

impl DescriptorNote {
    /// Reads the text after the mark, for a record of `size` bytes whose fields `named` knows.
    pub(crate) fn parse(
        text: &[u8],
        size: usize,
        named: impl Fn(&str) -> Option<BitRange>,
    ) -> Result<DescriptorNote, String> {
        let text = String::from_utf8_lossy(text);
        let words: Vec<&str> = text.split('(').next().unwrap_or_default().split_whitespace().collect();
        let (name, value, instead_of) = match words[..] {
            [name, "=", value] => (name, value, "0"),
            [name, "=", value, "instead", "of", other] => (name, value, other),
            _ => return Err("expected `FIELD = NUMBER` or `FIELD = NUMBER instead of NUMBER` in the note".into()),
        };
        let bits = named(name).or_else(|| bit_range(name, size));
        let bits = bits.ok_or_else(|| format!("unknown field `{}` in the note", name.escape_debug()))?;
        let fitting = |word: &str| {
            let value = number(word).filter(|&value| value <= bits.max());
            value.ok_or_else(|| format!("`{name}` takes 0 to {}, not `{}`", bits.max(), word.escape_debug()))
        };
        Ok(DescriptorNote { bits, value: fitting(value)?, instead_of: fitting(instead_of)? })
    }

    pub fn apply(self, record: &mut [u8]) {
        if self.bits.get(record) == self.instead_of {
            self.bits.set(record, self.value);
        }
    }
}

pub(crate) fn start_note(out: &mut Vec<u8>, indent: &str) {
    out.extend([indent, MARK, " "].iter().flat_map(|piece| piece.bytes()));
}

/// Writes the notes that turn `given` into `wanted`. Each of `fields` has its name and a remark.
pub(crate) fn write_notes(
    out: &mut Vec<u8>,
    indent: &str,
    given: &[u8],
    wanted: &[u8],
    fields: impl Iterator<Item = (&'static str, BitRange, &'static str)>,
) {
    if given == wanted {
        return;
    }
    let mut unnamed = vec![0xff; wanted.len()];
    for (name, bits, remark) in fields {
        bits.set(&mut unnamed, 0);
        let (value, instead_of) = (bits.get(wanted), bits.get(given));
        if value != instead_of {
            start_note(out, indent);
            let _ = match instead_of {
                0 => writeln!(out, "{name} = {value} ({remark})"),
                _ => writeln!(out, "{name} = {value} instead of {instead_of} ({remark})"),
            };
        }
    }
    for bits in runs(&unnamed).into_iter().filter(|bits| bits.get(wanted) != 0) {
        start_note(out, indent);
        let high = bits.offset + u16::from(bits.width) - 1;
        let _ = writeln!(out, "bits[{high}:{}] = {:#x} (reserved)", bits.offset, bits.get(wanted));
    }
}
