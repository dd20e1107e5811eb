//! How names and strings from a file are written, so that they stay names and strings.

use gfxasm_syntax::cursor::starts_name;
use gfxasm_syntax::{Cursor, Text};

/// Whether a byte stands for itself in a string.
#[inline(always)]
fn is_plain(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\')
}

/// Whether a symbol can have this name in a source for either assembler. A name that starts with a dot could be a
/// directive, a temporary label or a predefined symbol, and `@` would start a relocation's specifier.
pub fn can_spell(name: &[u8]) -> bool {
    let is_harmless = |&byte: &u8| is_plain(byte) & (byte != b'@');
    name.first().is_some_and(|&first| starts_name(first) && first != b'.')
        && name.iter().fold(true, |all, byte| all & is_harmless(byte))
        && !name.starts_with(b"UC_VERSION_")
}

pub fn is_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|&first| starts_name(first)) && Cursor::new(name).peek_name().len() == name.len()
}

/// Appends a label that [`can_spell`] allows.
pub fn push_label(out: &mut Text, label: &[u8]) {
    if is_identifier(label) { out.push(label) } else { push_string(out, label) }
}

/// Whether an instruction's operand with this name might be read as a register, a modifier or a function.
fn may_be_reserved(name: &[u8]) -> bool {
    const WORDS: [&str; 18] = [
        "v",
        "s",
        "a",
        "m",
        "acc",
        "ttmp",
        "null",
        "off",
        "lit",
        "abs",
        "neg",
        "sext",
        "max",
        "or",
        "pc",
        "scc",
        "alignto",
        "occupancy",
    ];
    const STARTS: [&str; 13] = [
        "vcc",
        "exec",
        "tba",
        "tma",
        "src_",
        "flat_scratch",
        "xnack_mask",
        "lds_direct",
        "shared_",
        "private_",
        "pops_",
        "totalnumvgprs",
        "extrasgprs",
    ];
    let letters = &name[..name.iter().position(|byte| byte.is_ascii_digit() || *byte == b'.').unwrap_or(name.len())];
    WORDS.iter().any(|word| letters.eq_ignore_ascii_case(word.as_bytes()))
        || STARTS.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Appends a label where an operand may stand.
pub fn push_operand(out: &mut Text, label: &[u8]) {
    if may_be_reserved(label) { push_string(out, label) } else { push_label(out, label) }
}

/// Appends any bytes in quotes, as printable ASCII.
pub fn push_string(out: &mut Text, bytes: &[u8]) {
    out.push(b"\"");
    if bytes.iter().fold(true, |all, &byte| all & is_plain(byte)) {
        out.push(bytes);
    } else {
        for &byte in bytes {
            match byte {
                b'\n' => out.push(b"\\n"),
                b'\t' => out.push(b"\\t"),
                b'"' | b'\\' => out.push([b'\\', byte]),
                _ if is_plain(byte) => out.push([byte]),
                _ => out.push([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
    }
    out.push(b"\"");
}
