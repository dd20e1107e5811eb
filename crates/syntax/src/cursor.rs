//! A byte-level reader of source text.

use crate::{Error, Result};

const STARTS_NAME: u8 = 1;
const CONTINUES_NAME: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        if byte.is_ascii_alphabetic() || byte == b'_' || byte == b'.' {
            classes[index] = STARTS_NAME | CONTINUES_NAME;
        } else if byte.is_ascii_digit() || byte == b'$' || byte == b'?' {
            classes[index] = CONTINUES_NAME;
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
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.at += count;
        self.skip_blanks();
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'/' if self.skip_block_comment().is_some() => {}
                _ => return,
            }
        }
    }

    /// Takes a block comment, if a whole one comes next.
    #[cold]
    pub fn skip_block_comment(&mut self) -> Option<()> {
        let body = self.text.get(self.at..)?.strip_prefix(b"/*")?;
        self.at += memchr::memmem::find(body, b"*/")? + 4;
        Some(())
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
    #[inline]
    pub fn peek_name(&self) -> &'a [u8] {
        if !starts_name(self.peek()) {
            return &[];
        }
        let rest = &self.text[self.at..];
        &rest[..rest.iter().position(|&byte| !continues_name(byte)).unwrap_or(rest.len())]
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
