//! A body, split once at the places where something is put in.

use gfxasm_syntax::cursor::{is_name_byte, run_end};
use hashbrown::HashSet;

use super::arguments::{Arguments, CHUNK, decimal};
use crate::scan::TRAILER;

#[derive(Clone, Copy)]
enum Insert {
    Argument(u32),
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

/// A stretch of the body that is replaced. No text is as long as 4 GiB.
#[derive(Clone, Copy)]
struct Hole {
    start: u32,
    end: u32,
    insert: Insert,
}

#[derive(Default)]
pub struct BodyTemplate {
    holes: Vec<Hole>,
    has_counts: bool,
    /// The body, and a [`CHUNK`] after it that starts with the [`TRAILER`].
    padded: Vec<u8>,
}

fn in_parameter_name(byte: u8) -> bool {
    is_name_byte(byte) & (byte != b'?')
}

/// A longer body without holes is read where it lies.
const LONGEST_COPIED: usize = 1 << 12;

/// Writes over a buffer that only ever grows.
struct ChunkWriter<'t> {
    buffer: &'t mut Vec<u8>,
    end: usize,
    room: usize,
}

impl ChunkWriter<'_> {
    /// Appends the first `length` bytes of `text`. `None` if there is no room.
    #[inline(always)]
    fn push(&mut self, text: &[u8], length: usize) -> Option<()> {
        let place = self.buffer.get_mut(self.end..).and_then(<[u8]>::first_chunk_mut::<CHUNK>);
        match (place, text.first_chunk()) {
            (Some(place), Some(chunk)) if length <= CHUNK => *place = *chunk,
            _ => push_exactly(self.buffer, self.end, &text[..length], self.room)?,
        }
        self.end += length;
        Some(())
    }
}

#[inline(never)]
fn push_exactly(buffer: &mut Vec<u8>, at: usize, text: &[u8], room: usize) -> Option<()> {
    let end = Some(at + text.len()).filter(|&end| end <= room)?;
    if buffer.len() < end + CHUNK {
        buffer.resize(end + 16 * CHUNK, 0);
    }
    buffer[at..end].copy_from_slice(text);
    Some(())
}

impl BodyTemplate {
    /// With the `alternate` syntax, a parameter needs no backslash, and `&` may end its name. It gives up once its
    /// [`BodyTemplate::bytes`] pass `most`, and then [`BodyTemplate::expand`] finds no room.
    pub fn split(&mut self, body: &[u8], alternate: bool, most: usize, parameter: impl Fn(&[u8]) -> Option<usize>) {
        self.holes.clear();
        self.has_counts = false;
        self.padded.clear();
        let mut at = 0;
        loop {
            let start = match alternate {
                true => run_end(body, at, |byte| (byte != b'\\') & !in_parameter_name(byte)),
                false => run_end(body, at, |byte| byte != b'\\'),
            };
            if start == body.len() || self.bytes() > most {
                break;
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
                    (end + usize::from(joined), found.map(|index| Insert::Argument(index as u32)))
                }
            };
            at = start + length;
            if let Some(insert) = insert {
                self.has_counts |= matches!(insert, Insert::AllCalls | Insert::OwnCount);
                self.holes.push(Hole { start: start as u32, end: at as u32, insert });
            }
        }
        if !self.holes.is_empty() || body.len() <= LONGEST_COPIED {
            self.padded.reserve_exact(body.len() + CHUNK);
            self.padded.extend_from_slice(body);
            self.padded.extend_from_slice(&[TRAILER[0]; CHUNK]);
        }
    }

    /// Whether the body has both `\vmcnt` and `vmcnt(`, for a parameter `vmcnt`. Its author did not expect the second
    /// to be replaced, as LLVM 15 does not.
    pub fn replaces_a_call(&self) -> bool {
        let is_bare = |hole: &Hole| self.padded[hole.start as usize] != b'\\';
        let parameter = |hole: &Hole| if let Insert::Argument(index) = hole.insert { Some(index) } else { None };
        let escaped: HashSet<_> = self.holes.iter().filter(|hole| !is_bare(hole)).map(parameter).collect();
        let is_call = |hole: &Hole| is_bare(hole) && self.padded[hole.end as usize] == b'(';
        self.holes.iter().any(|hole| is_call(hole) && escaped.contains(&parameter(hole)))
    }

    /// The body with its holes filled, where parameter 0 gets argument `first`. `None` if the text, the template and
    /// the arguments together need more than `room`.
    #[inline(never)]
    pub fn expand<'t>(
        &'t self,
        body: &'t [u8],
        (arguments, first): (&Arguments, usize),
        counts: Counts,
        room: usize,
        buffer: &'t mut Vec<u8>,
    ) -> Option<&'t [u8]> {
        let room = room.checked_sub(self.bytes() + arguments.bytes())?;
        let length = body.len() + TRAILER.len();
        if self.holes.is_empty() {
            return Some(self.padded.get(..length).unwrap_or(body));
        }
        let (mut out, mut copied) = (ChunkWriter { buffer, end: 0, room }, 0);
        for hole in &self.holes {
            out.push(&self.padded[copied..], hole.start as usize - copied)?;
            copied = hole.end as usize;
            if let Insert::Argument(index) = hole.insert {
                let (text, length) = arguments.padded(first + index as usize);
                out.push(text, length)?;
                continue;
            }
            std::hint::cold_path();
            let mut digits = [0; 20];
            let text = match hole.insert {
                Insert::AllCalls => counts.all_calls.map_or(&b"\\@"[..], |count| decimal(count, &mut digits)),
                Insert::OwnCount => decimal(counts.own, &mut digits),
                _ => continue,
            };
            out.push(text, text.len())?;
        }
        out.push(&self.padded[copied..], length - copied)?;
        Some(&out.buffer[..out.end])
    }

    /// Whether this was made from the same text.
    pub fn has_body(&self, body: &[u8]) -> bool {
        self.padded.len() == body.len() + CHUNK && self.padded.starts_with(body)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.holes[..]) + self.padded.len()
    }

    /// Whether its expansions differ even for the same arguments.
    pub fn has_counts(&self) -> bool {
        self.has_counts
    }

    pub fn hole_count(&self) -> usize {
        self.holes.len()
    }
}
