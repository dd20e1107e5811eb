//! Text that leaves in pieces small enough to stay in the processor's cache, for `dis` and `objdump`.

use std::fmt;
use std::io::{self, Write};

use gfxasm_syntax::Text;

const PIECE: usize = 120 << 10;

/// After a failure to write, the text is thrown away, and [`Stream::status`] gives the failure.
#[derive(Default)]
pub struct Stream<'a> {
    pub text: Text,
    /// None keeps all the text, for a thread that must wait its turn.
    out: Option<&'a mut dyn Write>,
    failure: Option<io::Error>,
}

impl<'a> Stream<'a> {
    pub fn new(text: Text, out: Option<&'a mut dyn Write>) -> Stream<'a> {
        Stream { text, out, failure: None }
    }

    /// Passes the text on if there is enough of it.
    #[inline]
    pub fn drain(&mut self) {
        if self.text.len() >= PIECE && self.out.is_some() {
            self.append(&[]);
        }
    }

    /// Passes on the text, and then more that was made elsewhere, without a copy.
    pub fn append(&mut self, more: &[u8]) {
        let Some(out) = &mut self.out else { return self.text.push(more) };
        if self.failure.is_none() {
            self.failure = out.write_all(self.text.as_bytes()).and_then(|()| out.write_all(more)).err();
        }
        self.text.clear();
    }

    #[inline]
    pub fn status(&self) -> io::Result<()> {
        self.failure.as_ref().map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
    }

    /// Passes on what is left.
    pub fn finish(mut self) -> io::Result<()> {
        self.append(&[]);
        self.failure.map_or(Ok(()), Err)
    }

    /// Makes `write!` work, for lines that are not on the hot path.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) -> io::Result<()> {
        fmt::Write::write_fmt(&mut self.text, arguments).map_err(io::Error::other)?;
        self.drain();
        self.status()
    }

    /// Writes a name and ends the line.
    pub fn end_with(&mut self, name: &[u8]) -> io::Result<()> {
        self.text.push(name);
        writeln!(self)
    }
}
