//! The arguments of a macro call, `.irp` or `.irpc`.

use std::ops::Range;

use gfxasm_codeobj::Printable;
use gfxasm_syntax::cursor::continues_name;
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};

use super::Macro;
use super::template::{CHUNK, decimal};
use crate::assembler::Assembler;
use crate::scan;

#[derive(Default)]
pub struct Arguments {
    text: Vec<u8>,
    /// `None` for one that was left out.
    values: Vec<Option<Range<usize>>>,
    /// No `<` before this offset has a `>`, so none has to search for it again.
    unclosed_until: usize,
}

impl Arguments {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The text from the start of a value on, and the value's length.
    #[inline]
    pub fn padded(&self, index: usize) -> (&[u8], usize) {
        let range = self.values[index].clone().unwrap_or_default();
        (&self.text[range.start..], range.end - range.start)
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.values[..])
    }

    /// Lets the last value be copied as a whole chunk.
    fn pad(&mut self) {
        self.text.extend_from_slice(&[0; CHUNK]);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.values.clear();
        self.unclosed_until = 0;
    }
}

/// The length of the operator that comes next, or 0. Blanks beside one do not end an argument.
#[inline]
fn operator_length(cursor: &Cursor<'_>) -> usize {
    match (cursor.peek(), cursor.peek_at(1)) {
        (b'=' | b'!' | b'<' | b'>', b'=') | (b'<', b'<' | b'>') | (b'>', b'>') => 2,
        (b'/', b'/') => 0,
        (b'+' | b'-' | b'~' | b'/' | b'*' | b'=' | b'|' | b'^' | b'&' | b'!' | b'<' | b'>', _) => 1,
        (b'.', next) => usize::from(!continues_name(next)),
        _ => 0,
    }
}

/// Appends one argument, which ends at a comma or a blank outside parentheses. Strings lose their quotes.
pub fn take_plain(cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut depth = 0usize;
    loop {
        // A point by itself is an operator.
        if cursor.peek() != b'.' || continues_name(cursor.peek_at(1)) {
            while continues_name(cursor.peek()) {
                out.push(cursor.peek());
                cursor.at += 1;
            }
        }
        let start = cursor.at;
        match cursor.peek() {
            b',' if depth == 0 => break,
            _ if cursor.at_end() => break,
            b'=' if cursor.peek_at(1) != b'=' => {
                return Err(cursor
                    .error("unexpected `=` in an argument")
                    .with_help("put the argument in double quotes"));
            }
            b'"' => {
                let contents = token::raw_string(cursor)?;
                out.extend_from_slice(contents);
                cursor.at = start + contents.len() + 2;
                continue;
            }
            b'/' if cursor.peek_at(1) == b'*' => {
                cursor.skip_block_comment().ok_or_else(|| cursor.error("this comment has no closing `*/`"))?;
                continue;
            }
            b' ' | b'\t' if depth == 0 => {
                cursor.skip_blanks();
                let length = operator_length(cursor);
                if length == 0 {
                    break;
                }
                out.extend_from_slice(&cursor.text[cursor.at..][..length]);
                cursor.advance(length);
                continue;
            }
            b'\'' if cursor.peek_at(2) == b'\'' => cursor.at += 3,
            b'(' => (depth, cursor.at) = (depth + 1, start + 1),
            b')' => (depth, cursor.at) = (depth.saturating_sub(1), start + 1),
            _ => match operator_length(cursor) {
                length @ 1.. if depth == 0 => {
                    out.extend_from_slice(&cursor.text[start..][..length]);
                    cursor.advance(length);
                    continue;
                }
                length => cursor.at += length.max(1),
            },
        }
        out.extend_from_slice(&cursor.text[start..cursor.at]);
    }
    if depth == 0 { Ok(()) } else { Err(cursor.error("this argument has an unclosed parenthesis")) }
}

/// Appends the text of `<text>`, in which `!` protects the next character. Returns whether there is a `>`.
fn take_bracketed(cursor: &mut Cursor<'_>, out: &mut Vec<u8>, unclosed_until: &mut usize) -> bool {
    if cursor.at < *unclosed_until {
        return false;
    }
    let (kept, mut at) = (out.len(), 1);
    while cursor.peek_at(at) != b'>' {
        at += usize::from(cursor.peek_at(at) == b'!');
        if matches!(cursor.peek_at(at), b'\n' | b'\r') {
            out.truncate(kept);
            *unclosed_until = cursor.at + at;
            return false;
        }
        out.push(cursor.peek_at(at));
        at += 1;
    }
    cursor.advance(at + 1);
    true
}

/// Takes `name=`, if that comes next.
fn take_keyword<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let mut ahead = *cursor;
    let name = ahead.name();
    (!name.is_empty() && ahead.peek_at(1) != b'=' && ahead.eat(b'=')).then(|| {
        *cursor = ahead;
        name
    })
}

impl Assembler<'_> {
    #[inline(always)]
    fn argument(
        &mut self,
        cursor: &mut Cursor<'_>,
        takes_the_rest: bool,
        arguments: &mut Arguments,
    ) -> Result<Option<Range<usize>>> {
        let out = &mut arguments.text;
        let (start, first) = (cursor.at, out.len());
        match cursor.peek() {
            b'%' if self.macros.alternate_syntax => {
                cursor.advance(1);
                let value = parse_constant(cursor, self)?;
                out.extend((value < 0).then_some(b'-'));
                out.extend_from_slice(decimal(value.unsigned_abs(), &mut [0; 20]));
            }
            b'<' if self.macros.alternate_syntax && take_bracketed(cursor, out, &mut arguments.unclosed_until) => {}
            _ if takes_the_rest => out.extend_from_slice(scan::rest(cursor)),
            _ => take_plain(cursor, out)?,
        }
        Ok((cursor.at > start).then_some(first..out.len()))
    }

    /// Gives every parameter its value.
    pub(super) fn macro_arguments(
        &mut self,
        called: &Macro<'_>,
        cursor: &mut Cursor<'_>,
        arguments: &mut Arguments,
    ) -> Result<()> {
        let (name, count) = (Printable(called.name), called.parameters.len());
        arguments.clear();
        arguments.values.resize(count, None);
        let (mut next, mut by_keyword) = (0, false);
        while !cursor.at_end() {
            let start = cursor.at;
            let index = match take_keyword(cursor) {
                Some(keyword) => {
                    by_keyword = true;
                    *called.indexes.get(keyword).ok_or_else(|| {
                        let message = format!("the macro `{name}` has no parameter `{}`", Printable(keyword));
                        Error::new(start..start + keyword.len(), message)
                    })?
                }
                None if by_keyword => {
                    return Err(cursor.error("an argument without a name cannot follow one with a name"));
                }
                None if next < count => next,
                None if count == 0 && cursor.eat(b',') => continue,
                None => {
                    let error = cursor.error(format!("too many arguments: the macro `{name}` takes {count}"));
                    return Err(error.with_help("a blank also ends an argument, unless it is beside an operator"));
                }
            };
            let value = self.argument(cursor, called.parameters[index].takes_the_rest, arguments)?;
            if value.is_some() {
                arguments.values[index] = value;
            }
            next += 1;
            cursor.eat(b',');
        }
        for (value, parameter) in arguments.values.iter_mut().zip(&called.parameters).filter(|it| it.0.is_none()) {
            if parameter.required {
                return Err(
                    cursor.error(format!("the macro `{name}` needs a value for `{}`", Printable(parameter.name)))
                );
            }
            *value = Some(arguments.text.len()..arguments.text.len() + parameter.default.len());
            arguments.text.extend_from_slice(parameter.default);
        }
        arguments.pad();
        Ok(())
    }

    /// Gives each round its value.
    pub(super) fn repetition_arguments(
        &mut self,
        cursor: &mut Cursor<'_>,
        characters: bool,
        arguments: &mut Arguments,
    ) -> Result<()> {
        let (start, room) = (cursor.at, self.room_for_expansion());
        if characters {
            take_plain(cursor, &mut arguments.text)?;
            let count = arguments.text.len();
            if count * size_of::<Option<Range<usize>>>() > room {
                return Err(self.too_long_at_once(&(start..start)));
            }
            arguments.values.extend((0..count).map(|at| Some(at..at + 1)));
        }
        while !characters && !cursor.at_end() {
            let value = self.argument(cursor, false, arguments)?;
            arguments.values.push(value);
            if arguments.bytes() > room {
                return Err(self.too_long_at_once(&(start..start)));
            }
            cursor.eat(b',');
        }
        while arguments.values.pop_if(|value| value.is_none()).is_some() {}
        arguments.pad();
        Ok(())
    }
}
