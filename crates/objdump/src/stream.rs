//! Text that leaves in pieces small enough to stay in the cache.

use std::fmt;
use std::io::{self, Write};

use gfxasm_syntax::Text;

const PIECE: usize = 60 << 10;

pub struct Stream<'a> {
    pub text: Text,
    /// None keeps all the text, for a thread that must wait its turn.
    out: Option<&'a mut dyn Write>,
    piece: usize,
}

impl<'a> Stream<'a> {
    pub fn to(out: &'a mut dyn Write) -> Stream<'a> {
        Stream { text: Text::new(), out: Some(out), piece: PIECE }
    }

    pub fn kept_in(text: Text) -> Stream<'a> {
        Stream { text, out: None, piece: usize::MAX }
    }

    /// Passes the text on if there is enough of it.
    #[inline]
    pub fn drain(&mut self) -> io::Result<()> {
        if self.text.len() < self.piece { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(out) = &mut self.out {
            out.write_all(self.text.as_bytes())?;
            self.text.clear();
        }
        Ok(())
    }

    /// Passes on text that was made elsewhere, without a copy.
    pub fn append(&mut self, text: &Text) -> io::Result<()> {
        self.flush()?;
        match &mut self.out {
            Some(out) => out.write_all(text.as_bytes())?,
            None => self.text.push(text.as_bytes()),
        }
        Ok(())
    }

    /// Makes `write!` work, for lines that are not on the hot path.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) -> io::Result<()> {
        fmt::Write::write_fmt(&mut self.text, arguments).map_err(io::Error::other)?;
        self.drain()
    }

    /// Writes a name and ends the line.
    pub fn end_with(&mut self, name: &[u8]) -> io::Result<()> {
        self.text.push(name);
        self.text.push("\n");
        self.drain()
    }
}
