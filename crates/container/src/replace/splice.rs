//! Changes to a run of bytes, applied while it is copied.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};

/// Changes that do not overlap, at offsets in the unchanged bytes.
#[derive(Clone, Debug, Default)]
pub struct Splices<'a>(Vec<Splice<'a>>);

#[derive(Clone, Debug)]
struct Splice<'a> {
    at: u64,
    removed: u64,
    bytes: Cow<'a, [u8]>,
    zeros: u64,
}

impl<'a> Splices<'a> {
    /// Puts `bytes` and then `zeros` zeros in the place of `removed` bytes.
    pub fn swap(&mut self, at: u64, removed: u64, bytes: impl Into<Cow<'a, [u8]>>, zeros: u64) {
        self.0.push(Splice { at, removed, bytes: bytes.into(), zeros });
    }

    pub fn overwrite(&mut self, at: u64, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        self.swap(at, bytes.len() as u64, bytes, 0);
    }

    /// Makes room with zeros, or takes bytes away, so that `wanted` bytes stand where `present` did.
    pub fn resize(&mut self, at: u64, present: u64, wanted: u64) {
        if present != wanted {
            self.swap(at, present, Vec::new(), wanted);
        }
    }

    /// Adds the changes to a part that starts at `base`.
    pub fn include(&mut self, base: u64, part: Splices<'a>) {
        self.0.extend(part.0.into_iter().map(|splice| Splice { at: base + splice.at, ..splice }));
    }

    /// What `size` bytes come to.
    pub fn size_after(&self, size: u64) -> u64 {
        let added: u64 = self.0.iter().map(|splice| splice.bytes.len() as u64 + splice.zeros).sum();
        (size + added).saturating_sub(self.0.iter().map(|splice| splice.removed).sum())
    }

    /// Orders the changes, and says whether they are apart and within `size` bytes. Only a damaged file makes them not.
    pub fn settle(&mut self, size: u64) -> bool {
        self.0.sort_by_key(|splice| (splice.at, splice.removed != 0));
        let end = self.0.iter().try_fold(0, |end, splice| (splice.at >= end).then_some(splice.at + splice.removed));
        end.is_some_and(|end| end <= size)
    }

    /// Copies `source` with the changes, which have been settled.
    pub fn apply(&self, mut source: impl BufRead, out: &mut impl Write) -> io::Result<()> {
        let mut position = 0;
        for splice in &self.0 {
            copy(source.by_ref().take(splice.at - position), out)?;
            copy(source.by_ref().take(splice.removed), &mut io::sink())?;
            out.write_all(&splice.bytes)?;
            io::copy(&mut io::repeat(0).take(splice.zeros), out)?;
            position = splice.at + splice.removed;
        }
        copy(source, out)
    }
}

fn copy(mut source: impl BufRead, out: &mut impl Write) -> io::Result<()> {
    loop {
        let piece = source.fill_buf()?;
        if piece.is_empty() {
            return Ok(());
        }
        out.write_all(piece)?;
        let count = piece.len();
        source.consume(count);
    }
}
