//! Other threads read a large source ahead of the one that assembles it.
//!
//! The source is cut into parts, and each thread takes the next that none has taken. They use the parser that the
//! assembling thread had at the time, and their work is dropped if that has changed since. The assembling thread reads
//! whatever is not ready when it comes there, so the result does not depend on the other threads or on their pace.

mod passage;

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use gfxasm_syntax::Parser;

use self::passage::Passages;
use super::instruction::InstructionReader;
use super::metadata::HsaMetadata;
use crate::dialect::Rules;
use crate::expand::Skipped;
use crate::options::Options;
use crate::statement::{EncodedLines, Receiver};

/// The size of a part.
#[allow(unexpected_cfgs)]
const PART: usize = if cfg!(fuzzing) { 1 << 6 } else { 1 << 16 };
/// For a smaller source, starting a thread costs more than it saves.
pub const SMALLEST_SOURCE: usize = 8 * PART;
/// More threads would only wait for the one that assembles.
pub const MOST_THREADS: usize = 8;
/// How many parts may be ready at once.
const LEAD: usize = 128;

/// What the threads share.
pub struct ReadAhead<'a> {
    source: &'a [u8],
    options: &'a Options,
    board: Mutex<Board>,
    has_changed: Condvar,
    metadata: OnceLock<Option<HsaMetadata<'a>>>,
}

#[derive(Default)]
struct Board {
    /// There is none while the processor is not known.
    parser: Option<Copied>,
    first_free: usize,
    /// By their numbers, with the edition of their parser.
    ready: BTreeMap<usize, (u32, Passages)>,
    spares: Vec<Passages>,
    is_over: bool,
    sleepers: usize,
}

/// A copy of the parser, with its edition. A thread keeps its own from part to part, with all that it has learnt.
type Copied = (u32, Parser);

type Locked<'b> = MutexGuard<'b, Board>;

impl<'a> ReadAhead<'a> {
    pub fn new(source: &'a [u8], options: &'a Options) -> ReadAhead<'a> {
        let (board, has_changed, metadata) = Default::default();
        ReadAhead { source, options, board, has_changed, metadata }
    }

    fn lock(&self) -> Locked<'_> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The work of one of the other threads. The first takes the metadata, which is one long job, before any part.
    pub fn help(&self, is_first: bool) {
        if is_first && !self.lock().is_over {
            self.metadata.get_or_init(|| HsaMetadata::find(self.source, Rules::of(self.options.dialect)));
        }
        let (mut board, mut own) = (self.lock(), None);
        while !board.is_over && board.first_free * PART < self.source.len() {
            board = self.read_part(board, &mut own).unwrap_or_else(|mut board| {
                board.sleepers += 1;
                board = self.has_changed.wait(board).unwrap_or_else(PoisonError::into_inner);
                board.sleepers -= 1;
                board
            });
        }
    }

    /// Reads the first free part. The error is that none can be read now.
    fn read_part<'b>(&'b self, mut board: Locked<'b>, own: &mut Option<Copied>) -> Result<Locked<'b>, Locked<'b>> {
        let (number, start) = (board.first_free, board.first_free * PART);
        let has_room = start < self.source.len() && board.ready.len() < LEAD;
        let Some(latest) = board.parser.as_ref().filter(|_| has_room) else { return Err(board) };
        let (edition, parser) = match own {
            Some(own) if own.0 == latest.0 => own,
            _ => own.insert(latest.clone()),
        };
        let mut passages = board.spares.pop().unwrap_or_default();
        board.first_free += 1;
        drop(board);
        let part = start..self.source.len().min(start + PART);
        let part = if self.is_metadata(&self.source[part.clone()]) { start..start } else { part };
        passages.read(self.source, part, parser, self.options);
        let mut board = self.lock();
        board.ready.insert(number, (*edition, passages));
        Ok(board)
    }

    /// Whether some of the source lies within the metadata that has been found, and so has no instructions.
    fn is_metadata(&self, text: &[u8]) -> bool {
        let (inner, found) = (text.as_ptr_range(), self.metadata.get().and_then(Option::as_ref));
        found.map(|found| found.text.as_ptr_range()).is_some_and(|all| all.start <= inner.start && inner.end <= all.end)
    }

    /// Swaps the passages of the last part for those of part `number`, and gives their edition. There are none if no
    /// thread had begun it. While one is still at it, this thread reads later parts.
    fn exchange(
        &self,
        number: usize,
        reader: &InstructionReader,
        passages: &mut Passages,
        own: &mut Option<Copied>,
    ) -> Option<u32> {
        let mut board = self.lock();
        let is_new = board.parser.as_ref().is_none_or(|known| known.0 != reader.edition());
        if is_new {
            board.parser = reader.copy();
        }
        if board.sleepers > 0 && (is_new || board.ready.len() <= LEAD / 2) {
            self.has_changed.notify_all();
        }
        if board.first_free <= number {
            board.ready.clear();
            board.first_free = number + 1;
            return None;
        }
        loop {
            while let Some(entry) = board.ready.first_entry().filter(|entry| *entry.key() <= number) {
                let (found, (edition, mut ready)) = entry.remove_entry();
                if found == number {
                    std::mem::swap(passages, &mut ready);
                    board.spares.push(ready);
                    return Some(edition);
                }
            }
            board = self.read_part(board, own).ok()?;
        }
    }

    /// The metadata whose text this is, if another thread has it or is at it.
    pub(super) fn metadata(&self, text: &[u8]) -> Option<&HsaMetadata<'a>> {
        self.metadata.get_or_init(|| None).as_ref().filter(|found| std::ptr::eq(found.text, text))
    }
}

/// The assembling thread's way through the parts. When it is dropped, the other threads end.
pub struct Follower<'r, 'a> {
    pub(super) shared: &'r ReadAhead<'a>,
    part: usize,
    edition: Option<u32>,
    passages: Passages,
    parser: Option<Copied>,
    next: usize,
}

impl Drop for Follower<'_, '_> {
    fn drop(&mut self) {
        self.shared.lock().is_over = true;
        self.shared.has_changed.notify_all();
    }
}

impl<'r, 'a> Follower<'r, 'a> {
    pub fn new(shared: &'r ReadAhead<'a>) -> Self {
        Follower { shared, part: usize::MAX, edition: None, passages: Passages::default(), parser: None, next: 0 }
    }

    /// Hands on the passage that starts at `start`, if there is one of at most so many statements.
    pub(super) fn take(
        &mut self,
        (text, start): (&[u8], usize),
        most: u64,
        reader: &InstructionReader,
        out: &mut impl Receiver,
    ) -> Skipped {
        let mut skipped = Skipped::nothing(start);
        if !std::ptr::eq(text, self.shared.source) {
            return skipped;
        }
        if std::mem::replace(&mut self.part, start / PART) != start / PART {
            (self.edition, self.next) =
                (self.shared.exchange(self.part, reader, &mut self.passages, &mut self.parser), 0);
        }
        let Passages { all, rising, bytes } = &self.passages;
        let all = if self.edition.is_some() { &all[..] } else { &[] };
        while let Some(passage) = all.get(self.next).filter(|passage| passage.text.start <= start) {
            self.next += 1;
            let (rising, bytes) = (&rising[passage.rising.clone()], &bytes[passage.bytes.clone()]);
            let lines = EncodedLines { text, count: passage.count, bytes, counted: passage.counted, rising };
            let is_valid = self.edition == Some(reader.edition()) && passage.count <= most;
            if passage.text.start == start && is_valid && out.encoded_lines(lines) {
                (skipped.statements, skipped.end) = (passage.count, passage.text.end);
            }
        }
        skipped.next_start = all.get(self.next).map_or((self.part + 1) * PART, |passage| passage.text.start);
        skipped
    }
}
