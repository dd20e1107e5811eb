//! A byte-level reader of source text.

use wide::u8x16;

use crate::{Error, Result};

const STARTS_NAME: u8 = 1;
const CONTINUES_NAME: u8 = 2;
/// A tab, or what may start a block comment.
const STARTS_RARE_BLANK: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        if byte.is_ascii_alphabetic() || byte == b'_' || byte == b'.' {
            classes[index] = STARTS_NAME | CONTINUES_NAME;
        } else if is_name_byte(byte) {
            classes[index] = CONTINUES_NAME;
        } else if byte == b'\t' || byte == b'/' {
            classes[index] = STARTS_RARE_BLANK;
        }
        index += 1;
    }
    classes
};

#[inline]
pub fn starts_name(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & STARTS_NAME != 0
}

#[inline]
pub fn continues_name(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & CONTINUES_NAME != 0
}

/// How many bytes are tested at once.
const WINDOW: usize = 16;

/// A bit for each byte that fails `test`.
#[inline(always)]
fn failures(window: &[u8; WINDOW], test: impl Fn(u8) -> bool) -> u32 {
    let mut lanes = [0; WINDOW];
    for (lane, &byte) in lanes.iter_mut().zip(window) {
        *lane = if test(byte) { u8::MAX } else { 0 };
    }
    u8x16::from_array(lanes).to_bitmask() ^ 0xffff
}

/// The end of the run of bytes from `at` on that pass `test`. A test without branches and tables runs on sixteen
/// bytes at once.
#[inline(always)]
pub fn run_end(text: &[u8], mut at: usize, test: impl Fn(u8) -> bool) -> usize {
    let window_at = |at: usize| text.get(at..).and_then(<[u8]>::first_chunk);
    // The first window stands apart from the loop, which would first load every constant of the test.
    if let Some(window) = window_at(at) {
        let mut stops = failures(window, &test);
        while stops == 0 {
            at += WINDOW;
            let Some(window) = window_at(at) else { return last_run_end(text, at, test) };
            stops = failures(window, &test);
        }
        return at + stops.trailing_zeros() as usize;
    }
    last_run_end(text, at, test)
}

/// Two windows of text, in which a word is found and compared without a loop.
#[derive(Clone, Copy)]
pub struct WordWindow([u8x16; 2]);

impl WordWindow {
    #[inline(always)]
    pub fn new(bytes: &[u8; 2 * WINDOW]) -> WordWindow {
        let halves = bytes.as_chunks().0;
        WordWindow([u8x16::from_array(halves[0]), u8x16::from_array(halves[1])])
    }

    #[inline(always)]
    fn equals(self, other: WordWindow) -> u32 {
        self.0[0].simd_eq(other.0[0]).to_bitmask() | self.0[1].simd_eq(other.0[1]).to_bitmask() << WINDOW
    }

    /// How many bytes come before the first blank or control character.
    #[inline(always)]
    pub fn word_length(self) -> usize {
        let blanks = u8x16::splat(b' ');
        self.equals(WordWindow([self.0[0].min(blanks), self.0[1].min(blanks)])).trailing_zeros() as usize
    }

    /// How many bytes at the start are the same.
    #[inline(always)]
    pub fn common_length(self, other: WordWindow) -> usize {
        self.equals(other).trailing_ones() as usize
    }
}

/// Near the end of the text, the window reaches back over bytes that do not count.
#[cold]
#[inline(never)]
fn last_run_end(text: &[u8], at: usize, test: impl Fn(u8) -> bool) -> usize {
    let left = text.len().saturating_sub(at);
    at + match text.last_chunk() {
        Some(window) => ((failures(window, test) | 1 << WINDOW) >> (WINDOW - left)).trailing_zeros() as usize,
        None => text[text.len() - left..].iter().take_while(|&&byte| test(byte)).count(),
    }
}

/// [`continues_name`] for [`run_end`].
#[inline(always)]
pub const fn is_name_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26)
        | (byte.wrapping_sub(b'0') < 10)
        | (byte == b'_')
        | (byte == b'.')
        | (byte == b'$')
        | (byte == b'?')
}

#[cold]
#[inline(never)]
fn block_comment_end(text: &[u8], at: usize) -> Option<usize> {
    Some(at + memchr::memmem::find(text.get(at..)?.strip_prefix(b"/*")?, b"*/")? + 4)
}

#[cold]
#[inline(never)]
fn blanks_end(text: &[u8], mut at: usize) -> usize {
    loop {
        match text.get(at..) {
            Some([b' ' | b'\t', ..]) => at += 1,
            Some([b'/', b'*', ..]) if let Some(end) = block_comment_end(text, at) => at = end,
            _ => return at,
        }
    }
}

/// A position in a buffer of source text. It is `Copy`, so looking ahead is copying it.
///
/// Methods that take a token also take the blanks and block comments after it, so the cursor rests on the first
/// byte of the next token. None of them passes the end of a statement.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Cursor<'a> {
        Cursor { text, at: 0 }
    }

    /// The next byte. The end of the text reads as a line end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    /// Takes `count` bytes and the blanks after them.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.at += count;
        self.skip_blanks();
    }

    #[inline(always)]
    pub fn skip_blanks(&mut self) {
        let mut at = self.at;
        while let Some(&byte) = self.text.get(at) {
            if byte != b' ' {
                if CLASSES[usize::from(byte)] & STARTS_RARE_BLANK != 0 {
                    at = blanks_end(self.text, at);
                }
                break;
            }
            at += 1;
        }
        self.at = at;
    }

    /// Takes a block comment, if a whole one comes next.
    #[inline]
    pub fn skip_block_comment(&mut self) -> Option<()> {
        block_comment_end(self.text, self.at).map(|end| self.at = end)
    }

    /// Whether a line end or a line comment comes next.
    #[inline]
    pub fn at_end(&self) -> bool {
        match self.peek() {
            b'\n' | b'\r' | b';' => true,
            b'/' => self.peek_at(1) == b'/',
            _ => false,
        }
    }

    /// Whether the name before the cursor is being made a label, or assigned to.
    #[inline(always)]
    pub fn at_definition(&self) -> bool {
        matches!(self.peek(), b':' | b'=') && self.peek_at(1) != b'='
    }

    /// Takes `byte` if it comes next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(byte)) }
    }

    #[cold]
    fn expected(&self, byte: u8) -> Error {
        self.error(format!("expected `{}`", char::from(byte)))
    }

    /// The name that comes next, or an empty slice.
    #[inline(always)]
    pub fn peek_name(&self) -> &'a [u8] {
        if !starts_name(self.peek()) {
            return &[];
        }
        &self.text[self.at..run_end(self.text, self.at + 1, is_name_byte)]
    }

    /// Takes the name that comes next. The slice is empty if there is none.
    #[inline]
    pub fn name(&mut self) -> &'a [u8] {
        let name = self.peek_name();
        self.advance(name.len());
        name
    }

    /// What was taken since `start`, without the blanks at its end.
    pub fn span_from(&self, start: usize) -> std::ops::Range<usize> {
        start..start + self.text.get(start..self.at).map_or(0, |taken| taken.trim_ascii_end().len())
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.at..self.at + self.peek_name().len(), message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_the_same_byte_wherever_the_window_lies() {
        for length in 0..50 {
            for stop in 0..=length {
                let text: Vec<u8> = (0..length).map(|at| if at == stop { b' ' } else { b'a' }).collect();
                for start in 0..=length {
                    assert_eq!(run_end(&text, start, is_name_byte), if start <= stop { stop } else { length });
                }
            }
        }
    }
}
