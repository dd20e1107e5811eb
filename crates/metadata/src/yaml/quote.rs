//! Strings, with the quotes that they need.

use std::io::Write;

const SINGLE: u8 = 1;
const DOUBLE: u8 = 2;
/// llvm-mc cuts a line into its own tokens before it reads YAML, and only double quotes hide these from it.
const DOUBLE_IN_SOURCE: u8 = 4;

static NEEDS: [u8; 256] = {
    let mut needs = [0; 256];
    let mut index = 0;
    while index < 256 {
        needs[index] = match index as u8 {
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-' | b'^' | b'.' | b',' | b' ' => 0,
            b'\t' => DOUBLE_IN_SOURCE,
            ..b' ' | 0x7f.. => DOUBLE,
            b';' | b'/' | b'"' | b'\'' | b'\\' => SINGLE | DOUBLE_IN_SOURCE,
            _ => SINGLE,
        };
        index += 1;
    }
    needs
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScalarPlace {
    Key,
    Value,
}

/// Whether YAML's core schema would take the text for something other than a string.
fn looks_typed(text: &[u8]) -> bool {
    let all =
        |digits: &[u8], radix| !digits.is_empty() && digits.iter().all(|&digit| char::from(digit).is_digit(radix));
    match text {
        b"null" | b"Null" | b"NULL" | b"true" | b"True" | b"TRUE" | b"false" | b"False" | b"FALSE" => true,
        b".nan" | b".NaN" | b".NAN" | b".inf" | b".Inf" | b".INF" => true,
        [b'0', b'x', digits @ ..] => all(digits, 16),
        [b'0', b'o', digits @ ..] => all(digits, 8),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok())
        }
        _ => false,
    }
}

/// Writes a string as LLVM does or, for `is_source`, so that llvm-mc reads it back too. Returns false if it is not
/// UTF-8, and each byte has become a character.
#[inline(always)]
pub(crate) fn write_text(out: &mut Vec<u8>, text: &[u8], place: ScalarPlace, is_source: bool) -> bool {
    let add = |needs, &byte: &u8| needs | NEEDS[usize::from(byte)];
    let (groups, rest) = text.as_chunks::<4>();
    let mut needs = groups.iter().fold(rest.iter().fold(0, add), |needs, group| group.iter().fold(needs, add));
    if matches!(text, [] | [b' ' | b'\t' | b'-' | b',', ..] | [.., b' ' | b'\t'])
        || (place == ScalarPlace::Value && looks_typed(text))
    {
        needs |= SINGLE;
    }
    if is_source && place == ScalarPlace::Key && (text.starts_with(b".end_") || text.starts_with(b"...")) {
        needs |= SINGLE;
    }
    if needs == 0 {
        out.extend_from_slice(text);
        return true;
    }
    write_with_needs(out, text, needs, is_source)
}

fn write_with_needs(out: &mut Vec<u8>, text: &[u8], needs: u8, is_source: bool) -> bool {
    if needs & DOUBLE != 0 || (is_source && needs & DOUBLE_IN_SOURCE != 0) {
        let Ok(text) = str::from_utf8(text) else {
            write_bytes(out, text);
            return false;
        };
        write_escaped(out, text.chars());
    } else if needs & SINGLE != 0 {
        out.push(b'\'');
        text.iter().for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'\''))));
        out.push(b'\'');
    } else {
        out.extend_from_slice(text);
    }
    true
}

/// Writes each byte as the character with its number.
pub(crate) fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    write_escaped(out, bytes.iter().copied().map(char::from));
}

/// The characters with an escape of their own, and its letter.
pub(crate) const ESCAPES: [(char, u8); 15] = [
    ('\\', b'\\'),
    ('"', b'"'),
    ('\0', b'0'),
    ('\x07', b'a'),
    ('\x08', b'b'),
    ('\t', b't'),
    ('\n', b'n'),
    ('\x0b', b'v'),
    ('\x0c', b'f'),
    ('\r', b'r'),
    ('\x1b', b'e'),
    ('\u{85}', b'N'),
    ('\u{a0}', b'_'),
    ('\u{2028}', b'L'),
    ('\u{2029}', b'P'),
];

fn write_escaped(out: &mut Vec<u8>, text: impl Iterator<Item = char>) {
    out.push(b'"');
    for character in text {
        let is_visible = character == '\'' || character.escape_debug().len() == 1;
        let _ = match (ESCAPES.iter().find(|(escaped, _)| *escaped == character), u32::from(character)) {
            (Some(&(_, letter)), _) => out.write_all(&[b'\\', letter]),
            _ if is_visible => write!(out, "{character}"),
            (_, code @ ..=0xff) => write!(out, "\\x{code:02X}"),
            (_, code @ ..=0xffff) => write!(out, "\\u{code:04X}"),
            (_, code) => write!(out, "\\U{code:08X}"),
        };
    }
    out.push(b'"');
}
