//! Reading the lines between a directive and its `.end_` twin.

use std::ops::Range;

use gfxasm_descriptor::note_text;
use gfxasm_syntax::{Cursor, Error, Result};
use memchr::memmem;

use crate::assembler::{Assembler, Stop};
use crate::{Severity, scan};

pub enum Item<'a> {
    /// The cursor is on what follows the name.
    Name(&'a [u8]),
    /// The text of a `; gfxasm:` comment.
    Note(&'a [u8]),
}

/// Gives `take` each item of a block of fields, with its span. Returns the span of `end`, or `None` if there were
/// errors. llvm-mc leaves a block at its first error, and so does `mc`; `as` reports each bad line and goes on.
pub fn read_fields<'a, 's>(
    assembler: &mut Assembler<'s>,
    cursor: &mut Cursor<'a>,
    (start, end): (usize, &str),
    mut take: impl FnMut(&mut Assembler<'s>, Item<'a>, Range<usize>, &mut Cursor<'a>) -> Result<()>,
) -> Result<Option<Range<usize>>> {
    let opening = cursor.span_from(start);
    let mut is_sound = true;
    loop {
        cursor.skip_blanks();
        let at = cursor.at;
        let result = match cursor.text.get(at) {
            None => return Err(unclosed(assembler, cursor, opening, end)),
            Some(b'\n' | b'\r') => {
                cursor.at += 1;
                continue;
            }
            Some(&first) if first == b'#' || cursor.at_end() => {
                scan::skip_line(cursor);
                let Some(note) = note_text(&cursor.text[at..cursor.at]) else { continue };
                take(assembler, Item::Note(note), at..cursor.at, cursor)
            }
            Some(_) => match cursor.name() {
                b"" => Err(cursor.error(format!("expected a field or `{end}`"))),
                name if name == end.as_bytes() => return Ok(is_sound.then_some(at..at + name.len())),
                name => take(assembler, Item::Name(name), at..at + name.len(), cursor),
            },
        };
        let Err(error) = result else { continue };
        if assembler.is_llvm() || assembler.stop != Stop::No {
            return Err(error);
        }
        if is_sound && closing(cursor, end).is_none() {
            cursor.at = at;
            return Err(unclosed(assembler, cursor, opening, end));
        }
        is_sound = false;
        assembler.report(Severity::Error, cursor, &error);
        cursor.at = cursor.at.min(cursor.text.len());
        scan::to_end(cursor);
        scan::skip_line(cursor);
    }
}

fn unclosed(assembler: &Assembler<'_>, cursor: &Cursor<'_>, opening: Range<usize>, end: &str) -> Error {
    let span = if assembler.is_llvm() { cursor.at..cursor.at } else { opening };
    Error::new(span, format!("the block has no `{end}`"))
}

/// The offset after `end`, unless another block of its kind starts first.
fn closing(cursor: &Cursor<'_>, end: &str) -> Option<usize> {
    let kind = end.strip_prefix(".end_")?;
    let after = cursor.at + memmem::find(&cursor.text[cursor.at..], kind.as_bytes())? + kind.len();
    cursor.text[..after].ends_with(end.as_bytes()).then_some(after)
}

/// Passes over the block of a directive that was refused, so that its lines are not errors too.
pub fn skip_if_block(cursor: &mut Cursor<'_>, directive: &str) {
    let is_block = [".amdhsa_kernel", ".amd_kernel_code_t"].contains(&directive) || directive.ends_with("_metadata");
    if is_block && let Some(after) = closing(cursor, &format!(".end_{}", &directive[1..])) {
        cursor.at = after;
    }
}

/// Takes the text up to the line that starts with `end`, and `end` itself. Returns the span of that text.
pub fn read_text(assembler: &Assembler<'_>, cursor: &mut Cursor<'_>, start: usize, end: &str) -> Result<Range<usize>> {
    let (opening, from, text) = (cursor.span_from(start), cursor.at, cursor.text);
    for at in memmem::find_iter(&text[from..], end.as_bytes()).map(|offset| from + offset) {
        let line_start = text[..at].iter().rposition(|byte| !matches!(byte, b' ' | b'\t')).map_or(0, |last| last + 1);
        let mut ahead = Cursor { text, at };
        if text[..line_start].ends_with(b"\n") && ahead.name() == end.as_bytes() {
            *cursor = ahead;
            return Ok(from..line_start);
        }
    }
    cursor.at = text.len();
    Err(unclosed(assembler, cursor, opening, end))
}
