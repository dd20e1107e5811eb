//! Finding the ends of statements and blocks without parsing them.

use std::ops::Range;

use gfxasm_syntax::cursor::{run_end, starts_name};
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Error, MetMnemonic, Parser, Result};

/// A stretch of the text that is being read, for a message or a location.
#[derive(Clone, Copy)]
pub struct Excerpt<'t> {
    pub text: &'t [u8],
    pub start: usize,
    end: usize,
}

/// What the cursor has taken since `start`.
#[inline]
pub fn since<'t>(cursor: &Cursor<'t>, start: usize) -> Excerpt<'t> {
    Excerpt::new(cursor, start..cursor.at)
}

impl<'t> Excerpt<'t> {
    /// The place of a statement that is in no source, because the assembler made it.
    pub const NOWHERE: Excerpt<'static> = Excerpt { text: &[], start: 0, end: 0 };

    #[inline]
    pub fn new(cursor: &Cursor<'t>, span: Range<usize>) -> Excerpt<'t> {
        Excerpt { text: cursor.text, start: span.start, end: span.end }
    }

    /// With any blanks at its end.
    pub fn width(self) -> usize {
        self.end - self.start
    }

    /// Without the blanks at its end.
    #[inline]
    pub fn span(self) -> Range<usize> {
        Cursor { text: self.text, at: self.end }.span_from(self.start)
    }

    #[cold]
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.span(), message)
    }
}

/// An empty comment that follows each expansion, so that its last line too can be scanned 16 bytes at a time.
pub const TRAILER: [u8; 16] = [b';'; 16];

/// Moves to the end of the line.
#[inline(always)]
pub fn skip_line(cursor: &mut Cursor<'_>) {
    cursor.at = run_end(cursor.text, cursor.at, |byte| (byte != b'\n') & (byte != b'\r'));
}

/// Moves past what can neither end a statement nor hide its end.
#[inline(always)]
fn skip_plain(cursor: &mut Cursor<'_>) {
    cursor.at = run_end(cursor.text, cursor.at, |byte| {
        (byte != b'\n') & (byte != b'\r') & (byte != b'"') & (byte != b'/') & (byte != b';') & (byte != b'\'')
    });
}

/// Moves to the comment or line end that closes the statement. Strings and block comments may span lines.
pub fn to_end(cursor: &mut Cursor<'_>) {
    while !cursor.at_end() {
        match cursor.peek() {
            b'"' => skip_string(cursor),
            b'\'' if cursor.peek_at(2) == b'\'' => cursor.at += 3,
            b'/' if cursor.peek_at(1) == b'*' => {
                if cursor.skip_block_comment().is_none() {
                    cursor.at = cursor.text.len();
                }
            }
            _ => cursor.at += 1,
        }
        skip_plain(cursor);
    }
}

/// A string that is not closed ends with its line.
fn skip_string(cursor: &mut Cursor<'_>) {
    // A stray `\"` starts no string. If it did, each one would search the rest of the text, in quadratic time.
    if cursor.text[..cursor.at].ends_with(b"\\") {
        cursor.at += 1;
    } else if token::raw_string(cursor).is_err() {
        skip_line(cursor);
    }
}

/// Takes the rest of the statement as text.
pub fn rest<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let start = cursor.at;
    to_end(cursor);
    &cursor.text[start..cursor.at]
}

/// Moves to the start of the line after this statement.
#[inline(always)]
pub fn skip_statement(cursor: &mut Cursor<'_>) {
    #[inline(never)]
    fn line_end(mut cursor: Cursor<'_>) -> usize {
        to_end(&mut cursor);
        skip_line(&mut cursor);
        cursor.at + usize::from(cursor.text.get(cursor.at..cursor.at + 2) == Some(b"\r\n"))
    }
    skip_plain(cursor);
    if cursor.peek() != b'\n' {
        cursor.at = line_end(*cursor);
    }
    cursor.at = cursor.text.len().min(cursor.at + 1);
}

/// Moves past line ends and comments to the next statement. Returns `false` at the end of the text.
#[inline(always)]
pub fn next_statement(cursor: &mut Cursor<'_>) -> bool {
    #[inline(never)]
    fn comment_end(mut cursor: Cursor<'_>) -> Option<usize> {
        match (cursor.peek(), cursor.peek_at(1)) {
            (b';' | b'#', _) | (b'/', b'/') => skip_line(&mut cursor),
            _ => cursor.skip_block_comment()?,
        }
        Some(cursor.at)
    }
    loop {
        skip_space(cursor);
        match cursor.text.get(cursor.at) {
            None => return false,
            Some(b';' | b'#' | b'/') if let Some(end) = comment_end(*cursor) => cursor.at = end,
            Some(_) => return true,
        }
    }
}

/// Moves past line ends and line comments, and tells whether anything comes before `end`.
#[inline(always)]
pub fn to_next_statement(cursor: &mut Cursor<'_>, end: usize) -> bool {
    #[inline(never)]
    fn next_start(mut cursor: Cursor<'_>, end: usize) -> usize {
        loop {
            skip_space(&mut cursor);
            if cursor.at >= end || !cursor.at_end() {
                return cursor.at;
            }
            skip_line(&mut cursor);
        }
    }
    // Compilers start nearly every line with one tab.
    if let Some(&[b'\n', b'\t', first]) = cursor.text.get(cursor.at..).and_then(<[u8]>::first_chunk)
        && starts_name(first)
    {
        cursor.at += 2;
        return true;
    }
    cursor.at = next_start(*cursor, end);
    cursor.at < end
}

/// Takes a statement's first word if it is a mnemonic as compilers write it, and is not being defined.
#[inline(always)]
pub fn usual_instruction<'t>(cursor: &mut Cursor<'t>, parser: &mut Parser) -> Option<(MetMnemonic, Excerpt<'t>)> {
    let (start, (mnemonic, end)) = (cursor.at, parser.take_mnemonic(cursor)?);
    Some((mnemonic, Excerpt { text: cursor.text, start, end }))
}

/// Moves past blanks and line ends.
#[inline(always)]
pub fn skip_space(cursor: &mut Cursor<'_>) {
    cursor.at =
        run_end(cursor.text, cursor.at, |byte| (byte == b' ') | (byte == b'\t') | (byte == b'\n') | (byte == b'\r'));
}

/// Moves to the next statement that starts with a point, and gives its first word without taking it.
#[inline(always)]
pub fn next_directive<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    while next_statement(cursor) {
        if cursor.peek() == b'.' {
            return Some(cursor.peek_name());
        }
        skip_statement(cursor);
    }
    None
}

#[inline]
pub fn expect_end(cursor: &Cursor<'_>) -> Result<()> {
    if cursor.at_end() { Ok(()) } else { Err(unexpected(cursor)) }
}

#[cold]
fn unexpected(cursor: &Cursor<'_>) -> Error {
    let error = cursor.error("expected the end of the statement");
    if cursor.peek() == b'#' { error.with_help("after a statement, a comment starts with `;` or `//`") } else { error }
}

/// Takes an integer as written, where an expression would swallow the operand after it.
pub fn integer<T: TryFrom<u128>>(cursor: &mut Cursor<'_>) -> Result<T> {
    let start = cursor.at;
    let value = match token::short_integer(cursor) {
        Some(value) => u128::from(value as u64),
        None => match cursor.peek().is_ascii_digit().then(|| token::number(cursor)).transpose()? {
            Some(token::Number::Integer(value)) => value,
            _ => return Err(Error::new(start..cursor.at, "expected an integer")),
        },
    };
    cursor.skip_blanks();
    T::try_from(value).map_err(|_| since(cursor, start).error("this number is too large"))
}

/// Most names are so short that calling `memcmp` costs more than comparing them.
#[inline(always)]
pub fn same_name(one: &[u8], other: &[u8]) -> bool {
    fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    let length = one.len();
    if length != other.len() || length > 16 {
        one == other
    } else if length >= 8 {
        same_ends::<8>(one, other)
    } else if length >= 4 {
        same_ends::<4>(one, other)
    } else {
        length == 0 || [0, length / 2, length - 1].into_iter().all(|at| one[at] == other[at])
    }
}

/// Takes `name=`, if that comes next.
#[inline]
pub fn keyword<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let mut ahead = *cursor;
    let name = ahead.name();
    (!name.is_empty() && ahead.peek_at(1) != b'=' && ahead.eat(b'=')).then(|| {
        *cursor = ahead;
        name
    })
}
