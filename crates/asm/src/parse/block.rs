//! Reading the lines between a directive and its `.end_` twin.

use std::ops::Range;

use gfxasm_descriptor::note_text;
use gfxasm_syntax::{Cursor, Error, Result};
use memchr::memmem;

use super::Operands;
use crate::diagnostic::Severity;
use crate::scan::{self, Excerpt};
use crate::statement::Receiver;

pub enum Item<'a> {
    /// The cursor is on what follows the name.
    Name(&'a [u8]),
    /// The text of a `; gfxasm:` comment.
    Note(&'a [u8]),
}

/// Gives `take` each item of a block of fields. Returns the place of `end`, or `None` if errors were reported.
pub fn read_fields<'a, 's, R: Receiver>(
    line: &mut Operands<'a, 's, R>,
    end: &str,
    mut take: impl FnMut(&mut Operands<'a, 's, R>, Item<'a>, Excerpt<'a>) -> Result<()>,
) -> Result<Option<Excerpt<'a>>> {
    let opening = line.since(line.head.start);
    let mut is_sound = true;
    loop {
        line.skip_blanks();
        let at = line.at;
        let result = match line.text.get(at) {
            None => return Err(unclosed(line, opening, end)),
            Some(b'\n' | b'\r') => {
                line.at += 1;
                continue;
            }
            Some(&first) if first == b'#' || line.at_end() => {
                scan::skip_line(line);
                let Some(note) = note_text(&line.text[at..line.at]) else { continue };
                take(line, Item::Note(note), line.since(at))
            }
            Some(_) => match line.name() {
                b"" => Err(line.error(format!("expected a field or `{end}`"))),
                name if name == end.as_bytes() => return Ok(is_sound.then_some(line.since(at))),
                name => take(line, Item::Name(name), Excerpt::new(line, at..at + name.len())),
            },
        };
        let Err(error) = result else { continue };
        if !line.env.rules.errors_on_their_lines || line.env.is_stopped() {
            return Err(error);
        }
        if is_sound && closing(line, end).is_none() {
            line.at = at;
            return Err(unclosed(line, opening, end));
        }
        is_sound = false;
        line.env.report(Severity::Error, line.text, &error);
        line.at = line.at.min(line.text.len());
        scan::to_end(line);
        scan::skip_line(line);
    }
}

fn unclosed(line: &Operands<impl Receiver>, opening: Excerpt<'_>, end: &str) -> Error {
    let at = if line.env.rules.errors_on_their_lines { opening } else { line.since(line.at) };
    at.error(format!("the block has no `{end}`"))
}

/// The offset after `end`, unless another block of its kind starts first.
fn closing(cursor: &Cursor<'_>, end: &str) -> Option<usize> {
    let kind = end.strip_prefix(".end_")?;
    let after = cursor.at + memmem::find(&cursor.text[cursor.at..], kind.as_bytes())? + kind.len();
    cursor.text[..after].ends_with(end.as_bytes()).then_some(after)
}

/// Passes over the block of a directive that was refused, so that its lines are not errors too.
pub fn skip_refused(line: &mut Operands<impl Receiver>, directive: &str) {
    let is_block = [".amdhsa_kernel", ".amdgpu_info", ".amd_kernel_code_t"].contains(&directive)
        || directive.ends_with("_metadata");
    let end = (is_block && line.env.rules.errors_on_their_lines).then(|| format!(".end_{}", &directive[1..]));
    if let Some(after) = end.and_then(|end| closing(line, &end)) {
        line.at = after;
    }
}

/// Takes the text up to the line that starts with `end`, and `end` itself. Returns the span of that text.
pub fn read_text(line: &mut Operands<impl Receiver>, end: &str) -> Result<Range<usize>> {
    let (opening, found) = (line.since(line.head.start), text_up_to(line.cursor, end));
    line.at = found.as_ref().map_or(line.text.len(), |(_, after)| *after);
    found.map(|(span, _)| span).ok_or_else(|| unclosed(line, opening, end))
}

/// The span from the cursor to the line that starts with `end`, and the place after `end`.
pub fn text_up_to(Cursor { text, at: from }: Cursor<'_>, end: &str) -> Option<(Range<usize>, usize)> {
    memmem::find_iter(&text[from..], end.as_bytes()).map(|offset| from + offset).find_map(|at| {
        let line_start = text[..at].iter().rposition(|byte| !matches!(byte, b' ' | b'\t')).map_or(0, |last| last + 1);
        let mut ahead = Cursor { text, at };
        (text[..line_start].ends_with(b"\n") && ahead.name() == end.as_bytes()).then_some((from..line_start, ahead.at))
    })
}
