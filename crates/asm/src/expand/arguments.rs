//! The parameters of a macro, and the arguments of a call, `.irp` or `.irpc`.

use std::ops::Range;

use bumpalo::Bump;
use gfxasm_codeobj::Printable;
use gfxasm_syntax::cursor::continues_name;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Error, Result};
use hashbrown::HashMap;

use super::Query;
use crate::scan::{self, since};

/// Most parts of an expansion are shorter than this, and a whole chunk is copied faster than an exact length. So the
/// text of arguments and templates has a chunk of padding after it.
pub const CHUNK: usize = 64;

#[derive(Default)]
struct Parameter<'s> {
    name: &'s [u8],
    default: &'s [u8],
    required: bool,
    takes_the_rest: bool,
}

/// A macro's name and parameters.
pub struct MacroSignature<'s> {
    pub name: &'s [u8],
    parameters: Vec<Parameter<'s>>,
    indexes: HashMap<&'s [u8], usize>,
}

impl<'s> MacroSignature<'s> {
    pub fn new(name: &'s [u8]) -> MacroSignature<'s> {
        MacroSignature { name, parameters: Vec::new(), indexes: HashMap::new() }
    }

    pub fn index_of(&self, name: &[u8]) -> Option<usize> {
        self.indexes.get(name).copied()
    }

    /// Takes `name`, `name:req` or `name:vararg`, and any `=default`.
    pub fn read_parameter(&mut self, cursor: &mut Cursor<'_>, arena: &'s Bump) -> Result<()> {
        let start = cursor.at;
        let mut parameter =
            Parameter { name: arena.alloc_slice_copy(&token::symbol_name(cursor)?), ..Default::default() };
        if cursor.eat(b':') {
            match cursor.peek_name() {
                b"req" => parameter.required = true,
                b"vararg" => parameter.takes_the_rest = true,
                _ => return Err(cursor.error("expected `req` or `vararg`")),
            }
            cursor.name();
        }
        if cursor.eat(b'=') {
            let mut default = Vec::new();
            take_plain(cursor, &mut default)?;
            parameter.default = arena.alloc_slice_copy(&default);
        }
        if self.parameters.last().is_some_and(|last| last.takes_the_rest) {
            return Err(since(cursor, start).error("no parameter can follow a `vararg` one"));
        }
        if self.indexes.insert(parameter.name, self.parameters.len()).is_some() {
            return Err(since(cursor, start).error("the macro already has a parameter of this name"));
        }
        self.parameters.push(parameter);
        Ok(())
    }
}

#[derive(Default)]
pub struct Arguments {
    text: Vec<u8>,
    /// `None` for one that was left out.
    values: Vec<Option<Range<usize>>>,
    /// No `<` before this offset has a `>`, so none has to search for it again.
    unclosed_until: usize,
    has_values_of_symbols: bool,
}

/// The digits of `value`, at the end of `digits`.
pub fn decimal(mut value: u64, digits: &mut [u8; 20]) -> &[u8] {
    let mut start = digits.len();
    while value != 0 || start == digits.len() {
        start -= 1;
        (digits[start], value) = (b'0' + (value % 10) as u8, value / 10);
    }
    &digits[start..]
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
fn take_plain(cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Result<()> {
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

    /// A text that differs where the values of a call do.
    #[inline]
    pub fn of_call(&self) -> &[u8] {
        &self.text[..self.text.len() - CHUNK]
    }

    /// The value of a repetition's round, if it has one.
    #[inline]
    pub fn of_round(&self, round: u64) -> &[u8] {
        self.values.get(round as usize).cloned().flatten().map_or(&[], |range| &self.text[range])
    }

    /// Whether a `%` may make the same text give other arguments another time.
    pub fn has_values_of_symbols(&self) -> bool {
        self.has_values_of_symbols
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.values[..])
    }

    fn pad(&mut self) {
        self.text.extend_from_slice(&[0; CHUNK]);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.values.clear();
        (self.unclosed_until, self.has_values_of_symbols) = (0, false);
    }

    /// Takes one argument. `alternate` allows `%expression` and `<text>`.
    #[inline(always)]
    fn read_one(
        &mut self,
        cursor: &mut Cursor<'_>,
        (alternate, takes_the_rest): (bool, bool),
        query: &mut impl Query,
    ) -> Result<Option<Range<usize>>> {
        let out = &mut self.text;
        let (start, first) = (cursor.at, out.len());
        match cursor.peek() {
            b'%' if alternate => {
                cursor.advance(1);
                self.has_values_of_symbols = true;
                let value = query.constant(cursor)?;
                out.extend((value < 0).then_some(b'-'));
                out.extend_from_slice(decimal(value.unsigned_abs(), &mut [0; 20]));
            }
            b'<' if alternate && take_bracketed(cursor, out, &mut self.unclosed_until) => {}
            _ if takes_the_rest => out.extend_from_slice(scan::rest(cursor)),
            _ => take_plain(cursor, out)?,
        }
        Ok((cursor.at > start).then_some(first..out.len()))
    }

    /// Gives every parameter its value.
    pub fn read_call(
        &mut self,
        called: &MacroSignature,
        cursor: &mut Cursor,
        alternate: bool,
        query: &mut impl Query,
    ) -> Result<()> {
        let (name, count) = (Printable(called.name), called.parameters.len());
        self.clear();
        self.values.resize(count, None);
        let (mut next, mut by_keyword) = (0, false);
        while !cursor.at_end() {
            let start = cursor.at;
            let index = match scan::keyword(cursor) {
                Some(keyword) => {
                    by_keyword = true;
                    called.index_of(keyword).ok_or_else(|| {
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
            let value = self.read_one(cursor, (alternate, called.parameters[index].takes_the_rest), query)?;
            if value.is_some() {
                self.values[index] = value;
            }
            next += 1;
            cursor.eat(b',');
        }
        for (value, parameter) in self.values.iter_mut().zip(&called.parameters).filter(|it| it.0.is_none()) {
            if parameter.required {
                return Err(
                    cursor.error(format!("the macro `{name}` needs a value for `{}`", Printable(parameter.name)))
                );
            }
            *value = Some(self.text.len()..self.text.len() + parameter.default.len());
            self.text.extend_from_slice(parameter.default);
        }
        // The text alone does not tell which part of it is whose.
        for Range { start, end } in self.values.iter().flatten().cloned() {
            self.text.extend_from_slice(&((start as u64) << 32 | end as u64).to_le_bytes());
        }
        self.pad();
        Ok(())
    }

    /// Gives each round of `.irpc` its character. Tells whether they fit in `room`.
    pub fn read_characters(&mut self, cursor: &mut Cursor<'_>, room: usize) -> Result<bool> {
        take_plain(cursor, &mut self.text)?;
        let fits = self.text.len() * size_of::<Option<Range<usize>>>() <= room;
        self.values.extend((0..if fits { self.text.len() } else { 0 }).map(|at| Some(at..at + 1)));
        self.pad();
        Ok(fits)
    }

    /// Gives each round of `.irp` its value. Tells whether they fit in `room`.
    pub fn read_list(
        &mut self,
        cursor: &mut Cursor,
        alternate: bool,
        room: usize,
        query: &mut impl Query,
    ) -> Result<bool> {
        while !cursor.at_end() {
            let value = self.read_one(cursor, (alternate, false), query)?;
            self.values.push(value);
            if self.bytes() > room {
                return Ok(false);
            }
            cursor.eat(b',');
        }
        while self.values.pop_if(|value| value.is_none()).is_some() {}
        self.pad();
        Ok(true)
    }
}
