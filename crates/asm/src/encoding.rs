//! From a file as an editor saved it to the text that is read.

use std::borrow::Cow;

use bumpalo::Bump;

/// The text without a byte order mark, in an encoding that agrees with ASCII. An error is the message.
pub fn decode<'s>(bytes: &'s [u8], arena: &'s Bump) -> Result<&'s [u8], &'static str> {
    let text = match crate::decode_text(bytes) {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => arena.alloc_slice_copy(&text),
    };
    match text {
        [0x7f, b'E', b'L', b'F', ..] => return Err("this is an ELF file, not assembly source"),
        [0, ..] | [_, 0, ..] => {
            return Err(
                "this is not a text file; if it is UTF-32, or UTF-16 without a byte order mark, save it as UTF-8",
            );
        }
        _ => {}
    }
    // Lines are counted by their line feeds, so a text that has only carriage returns is given them.
    if memchr::memchr(b'\n', text.trim_ascii_end()).is_some() || memchr::memchr(b'\r', text).is_none() {
        return Ok(text);
    }
    let mut in_string = false;
    Ok(arena.alloc_slice_fill_with(text.len(), |at| {
        in_string ^= text[at] == b'"' && !text[..at].ends_with(b"\\");
        if text[at] == b'\r' && !in_string { b'\n' } else { text[at] }
    }))
}

/// Advice on the character that `text` starts with, if that is not ASCII.
pub fn advice(text: &[u8]) -> Option<String> {
    text.first().filter(|byte| !byte.is_ascii())?;
    let character = text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next();
    let (what, plain) = match character {
        Some('\u{201c}'..='\u{201f}') => ("a typographic quote", "`\"`"),
        Some('\u{2018}'..='\u{201b}') => ("a typographic quote", "`'`"),
        Some('\u{2010}'..='\u{2015}' | '\u{2212}') => ("a typographic dash", "`-`"),
        Some('\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}') => ("invisible", "nothing"),
        Some(blank) if blank.is_whitespace() => ("a special blank", "a plain one"),
        _ => return Some("only comments and strings may hold characters beyond ASCII".into()),
    };
    Some(format!("the character U+{:04X} is {what}: write {plain} in its place", u32::from(character?)))
}
