//! A body, split once at the places where something is put in.

use std::ops::Range;

use gfxasm_syntax::cursor::{is_name_byte, run_end};
use hashbrown::HashSet;

use super::arguments::Arguments;
use crate::limits;

#[derive(Clone, Copy)]
enum Insert {
    Argument(usize),
    /// `\@`
    AllCalls,
    /// `\+`
    OwnCount,
    /// `\()`
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Counts {
    /// `None` in a `.rept`, which leaves `\@` as it is.
    pub all_calls: Option<u64>,
    pub own: u64,
}

#[derive(Default)]
pub struct Template {
    /// The stretches of the body that are replaced, in order.
    holes: Vec<(Range<usize>, Insert)>,
}

fn in_parameter_name(byte: u8) -> bool {
    is_name_byte(byte) & (byte != b'?')
}

pub fn push_decimal(out: &mut Vec<u8>, value: u64) {
    if value >= 10 {
        push_decimal(out, value / 10);
    }
    out.push(b'0' + (value % 10) as u8);
}

/// The length of a copy that costs no call.
pub const CHUNK: usize = 32;

/// Appends `text[range]`. Most are short, and a whole chunk is copied faster than an exact length.
#[inline(always)]
fn push_part(out: &mut Vec<u8>, text: &[u8], range: Range<usize>) {
    let (rest, length) = (&text[range.start..], range.end - range.start);
    match rest.first_chunk::<CHUNK>() {
        Some(chunk) if length <= CHUNK => {
            let end = out.len() + length;
            out.extend_from_slice(chunk);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&rest[..length]),
    }
}

impl Template {
    /// With the `alternate` syntax, a parameter needs no backslash, and `&` may end its name. It gives up once it has
    /// more [`Template::bytes`] than any expansion may.
    pub fn split(&mut self, body: &[u8], alternate: bool, parameter: impl Fn(&[u8]) -> Option<usize>) {
        self.holes.clear();
        let mut at = 0;
        loop {
            let start = match alternate {
                true => run_end(body, at, |byte| (byte != b'\\') & !in_parameter_name(byte)),
                false => run_end(body, at, |byte| byte != b'\\'),
            };
            if start == body.len() || self.bytes() > limits::EXPANSION_BYTES {
                return;
            }
            let (length, insert) = match &body[start..] {
                [b'\\', b'@', ..] => (2, Some(Insert::AllCalls)),
                [b'\\', b'+', ..] => (2, Some(Insert::OwnCount)),
                [b'\\', b'(', b')', ..] => (3, Some(Insert::Nothing)),
                rest => {
                    let first = usize::from(rest[0] == b'\\');
                    let end = run_end(body, start + first, in_parameter_name) - start;
                    let found = parameter(&rest[first..end]);
                    let joined = alternate && found.is_some() && rest.get(end) == Some(&b'&');
                    (end + usize::from(joined), found.map(Insert::Argument))
                }
            };
            at = start + length;
            self.holes.extend(insert.map(|insert| (start..at, insert)));
        }
    }

    /// Whether a bare name is replaced in the manner of `vmcnt(n)`, though the body writes that parameter as `\vmcnt`.
    pub fn replaces_a_call(&self, body: &[u8]) -> bool {
        let is_bare = |hole: &Range<usize>| body[hole.start] != b'\\';
        let parameter = |insert: Insert| if let Insert::Argument(index) = insert { Some(index) } else { None };
        let escaped: HashSet<_> = self.holes.iter().filter(|it| !is_bare(&it.0)).map(|it| parameter(it.1)).collect();
        self.holes.iter().any(|(hole, insert)| {
            is_bare(hole) && body.get(hole.end) == Some(&b'(') && escaped.contains(&parameter(*insert))
        })
    }

    /// The body with its holes filled, where parameter 0 gets argument `first`.
    /// `None` if the text, the holes and the arguments together need more than `room`.
    #[inline(never)]
    pub fn expand<'t>(
        &self,
        body: &'t [u8],
        (arguments, first): (&Arguments, usize),
        counts: Counts,
        room: usize,
        out: &'t mut Vec<u8>,
    ) -> Option<&'t [u8]> {
        let room = room.checked_sub(self.bytes() + arguments.bytes())?;
        out.clear();
        if self.holes.is_empty() {
            return Some(body);
        }
        let mut copied = 0;
        for (hole, insert) in &self.holes {
            push_part(out, body, copied..hole.start);
            copied = hole.end;
            if let Insert::Argument(index) = *insert {
                push_part(out, arguments.text(), arguments.range(first + index));
            } else {
                match (*insert, counts.all_calls) {
                    (Insert::AllCalls, Some(count)) => push_decimal(out, count),
                    (Insert::AllCalls, None) => copied = hole.start,
                    (Insert::OwnCount, _) => push_decimal(out, counts.own),
                    _ => {}
                }
            }
            if out.len() > room {
                return None;
            }
        }
        push_part(out, body, copied..body.len());
        (out.len() <= room).then_some(out)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.holes[..])
    }
}
