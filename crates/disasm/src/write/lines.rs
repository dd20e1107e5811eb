//! The lines of instructions that have been printed, shared by all threads.
//!
//! An exact line is costly, since the printer reads it back, and five of six instructions in a library have occurred
//! before. So every line is kept: with a cache of recent lines only, such as a listing has, `dis` takes a fifth longer.
//! Entries are only ever added, so a table needs no lock. A full one is replaced by an empty one.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};

use gfxasm_syntax::Text;
use gfxasm_target::Wave;

/// The lines of this many instructions are best fetched together.
pub const BATCH: usize = 64;
/// One slot for this many bytes of code, within [`SLOTS`].
const CODE_PER_SLOT: usize = 16;
const SLOTS: Range<usize> = 1 << 8..1 << 18;
/// An entry has 7 cells or so, and so the cells run out when about half of the slots are taken.
const CELLS_PER_SLOT: usize = 4;
/// The bits of a slot that say where its entry is. The others repeat part of the hash.
const PLACE: u32 = (SLOTS.end * CELLS_PER_SLOT - 1) as u32;
/// How many slots in a row may hold a key.
const PROBES: usize = 8;
/// The cells that a thread takes for itself at a time, which is more than any line needs.
const SHARE: usize = 256;
/// Text is copied this many cells at a time, which for most lines is once.
const COPY: usize = 8;

/// An instruction of up to three words.
#[derive(Clone, Copy)]
struct LineKey {
    first_words: u64,
    /// From the top: the third word, 12 bits left for the mode, the size, and 16 bits left for the line's length.
    rest: u64,
}

/// The size in the key of bytes that it cannot hold. No entry has it.
const TOO_LONG: usize = 15;

/// What a line depends on besides the instruction.
#[derive(Clone, Copy)]
pub struct LineMode(u64);

impl LineMode {
    pub fn new(wave: Wave, bank: u8, has_symbol: bool) -> LineMode {
        LineMode(u64::from(bank) << 24 | u64::from(wave == Wave::Wave64) << 21 | u64::from(has_symbol) << 20)
    }
}

/// An instruction whose line is wanted soon.
pub struct Wanted {
    /// Its offsets in the code.
    pub range: Range<usize>,
    key: LineKey,
    /// Where its entry most likely is.
    place: usize,
}

impl Wanted {
    pub const NONE: Wanted = Wanted { range: 0..0, key: LineKey { first_words: 0, rest: 0 }, place: 0 };

    #[inline(always)]
    pub fn new(code: &[u8], range: Range<usize>) -> Wanted {
        const KEPT: [u128; 4] = [0, (1 << 32) - 1, (1 << 64) - 1, (1 << 96) - 1];
        let (rest, size) = (&code[range.start..], range.end - range.start);
        let size = if size & !12 == 0 { size } else { TOO_LONG };
        let bits = u128::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(|| padded(rest))) & KEPT[size / 4];
        let key = LineKey { first_words: bits as u64, rest: ((bits >> 64) as u64) << 32 | (size as u64) << 16 };
        Wanted { range, key, place: 0 }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

impl LineKey {
    /// The length of the line, if the entry with these first cells is for this key.
    #[inline(always)]
    fn matches(self, mode: LineMode, first_words: &AtomicU64, rest: &AtomicU64) -> Option<usize> {
        let length = rest.load(Relaxed) ^ (self.rest | mode.0);
        (length <= 0xffff && first_words.load(Relaxed) == self.first_words).then_some(length as usize)
    }

    #[inline(always)]
    fn hash(self) -> u64 {
        let product = u128::from(self.first_words ^ self.rest >> 32 << 16) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    }
}

struct LineTable {
    /// 0 where empty.
    slots: Vec<AtomicU32>,
    /// The entries: two cells for the key and the line's length, and then the line.
    cells: Vec<AtomicU64>,
    used: AtomicUsize,
    /// Whether a thread has set about making the next table.
    is_ending: AtomicBool,
}

impl LineTable {
    fn new(slots: usize) -> Arc<LineTable> {
        // Made in this way, the zeros are the allocator's.
        let cells = vec![0; slots * CELLS_PER_SLOT + COPY].into_iter().map(AtomicU64::new).collect();
        Arc::new(LineTable {
            slots: vec![0; slots].into_iter().map(AtomicU32::new).collect(),
            cells,
            used: 1.into(),
            is_ending: false.into(),
        })
    }

    fn take_share(&self) -> Option<Range<usize>> {
        let start = self.used.fetch_add(SHARE, Relaxed);
        (start + SHARE + COPY <= self.cells.len()).then_some(start..start + SHARE)
    }
}

#[inline(always)]
fn slot(slots: &[AtomicU32], hash: u64, probe: usize) -> &AtomicU32 {
    &slots[((hash >> 32) as usize + probe) & (slots.len() - 1)]
}

#[inline(always)]
fn copy(from: &[AtomicU64; COPY], to: &mut [u8]) {
    to[..8 * COPY].as_chunks_mut().0.iter_mut().zip(from).for_each(|(to, from)| *to = from.load(Relaxed).to_le_bytes());
}

/// One thread's access to the lines.
pub struct LineCache {
    newest: Arc<Mutex<Arc<LineTable>>>,
    table: Arc<LineTable>,
    /// Cells of `table` that no other thread writes.
    share: Range<usize>,
    is_full: bool,
}

impl LineCache {
    pub fn for_code(size: usize) -> LineCache {
        let table = LineTable::new((size / CODE_PER_SLOT).clamp(SLOTS.start, SLOTS.end).next_power_of_two());
        LineCache { newest: Arc::new(Mutex::new(table.clone())), table, share: 0..0, is_full: false }
    }

    pub fn for_another_thread(&self) -> LineCache {
        let table = self.newest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        LineCache { newest: self.newest.clone(), table, share: 0..0, is_full: false }
    }

    /// Finds where the entries are likely to be, and brings them into the processor's cache. Since no branch depends on
    /// them here, the waits for memory overlap.
    pub fn fetch(&mut self, block: &mut [Wanted]) {
        if self.is_full {
            self.renew();
        }
        let (slots, cells) = (&self.table.slots[..], &self.table.cells[..]);
        block
            .iter_mut()
            .for_each(|wanted| wanted.place = (slot(slots, wanted.key.hash(), 0).load(Acquire) & PLACE) as usize);
        let touch = |wanted: &Wanted| cells[wanted.place + 1 + COPY].load(Relaxed) ^ cells[wanted.place].load(Relaxed);
        std::hint::black_box(block.iter().map(touch).fold(0, |all, cell| all ^ cell));
    }

    /// Appends lines for as long as they are short, lie where [`LineCache::fetch`] has looked, and are for code that ends by
    /// `limit`. Returns how many.
    #[inline(always)]
    pub fn append_fetched(&self, block: &[Wanted], limit: usize, mode: LineMode, out: &mut Text) -> usize {
        let (cells, room, mut filled) = (&self.table.cells[..], out.spare(8 * COPY * block.len()), 0);
        let mut append = |wanted: &Wanted| {
            let [first_words, rest, text @ ..] = cells.get(wanted.place..)?.first_chunk::<{ 2 + COPY }>()?;
            let length = wanted.key.matches(mode, first_words, rest).filter(|&length| length <= 8 * COPY)?;
            copy(text, &mut room[filled..]);
            filled += length;
            Some(())
        };
        let count = block.iter().take_while(|wanted| wanted.range.end <= limit && append(wanted).is_some()).count();
        out.commit(filled);
        count
    }

    /// Appends a line if it is known.
    #[inline]
    pub fn append(&self, wanted: &Wanted, mode: LineMode, out: &mut Text) -> bool {
        let (table, hash) = (&*self.table, wanted.key.hash());
        for probe in 0..PROBES {
            let found @ 1.. = slot(&table.slots, hash, probe).load(Acquire) else { break };
            if (found ^ hash as u32) & !PLACE == 0
                && let [first_words, rest, text @ ..] = &table.cells[(found & PLACE) as usize..]
                && let Some(length) = wanted.key.matches(mode, first_words, rest)
            {
                let room = out.spare(length.next_multiple_of(8 * COPY)).chunks_exact_mut(8 * COPY);
                room.zip(text.as_chunks().0).for_each(|(to, from)| copy(from, to));
                out.commit(length);
                return true;
            }
        }
        false
    }

    /// Keeps what `out` has from `start` on as the line that was wanted.
    pub fn remember(&mut self, wanted: &Wanted, mode: LineMode, out: &mut Text, start: usize) {
        let (table, key, hash, length) = (&*self.table, wanted.key, wanted.key.hash(), out.len() - start);
        let count = 2 + length.div_ceil(8);
        if self.share.len() < count && !self.is_full {
            (self.share, self.is_full) = table.take_share().map_or((0..0, true), |share| (share, false));
        }
        let free = (0..PROBES).map(|probe| slot(&table.slots, hash, probe)).find(|slot| slot.load(Relaxed) == 0);
        let Some(slot) = free.filter(|_| count <= self.share.len() && (key.rest >> 16 & 15) as usize != TOO_LONG)
        else {
            return;
        };
        let (head, text) = table.cells[self.share.start..][..count].split_at(2);
        head[0].store(key.first_words, Relaxed);
        head[1].store(key.rest | mode.0 | length as u64, Relaxed);
        out.push([0; 7]);
        for (cell, &bytes) in text.iter().zip(out.as_bytes()[start..].as_chunks().0) {
            cell.store(u64::from_le_bytes(bytes), Relaxed);
        }
        out.truncate(start + length);
        // If another thread takes the slot meanwhile, one of the two lines is forgotten.
        slot.store(hash as u32 & !PLACE | self.share.start as u32, Release);
        self.share.start += count;
    }

    #[cold]
    fn renew(&mut self) {
        // The others go on with the full table meanwhile.
        let fresh = (!self.table.is_ending.swap(true, Relaxed)).then(|| LineTable::new(self.table.slots.len()));
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(fresh) = fresh {
            *newest = fresh;
        }
        self.is_full = Arc::ptr_eq(&newest, &self.table);
        self.table = newest.clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_only_ever_find_the_line_of_their_key() {
        let run = |mut lines: LineCache| {
            let mut found = 0;
            for turn in 0..100_000u32 {
                let (word, size, bank) = (turn / 1000 + turn % 7, 4 + 4 * (turn as usize % 3), turn as u8 % 2);
                let (mut block, mode) = (
                    [Wanted::new(&[word.to_le_bytes(); 3].concat(), 0..size)],
                    LineMode::new(Wave::Wave64, bank, false),
                );
                lines.fetch(&mut block);
                let (line, mut out) = (format!("{word} {size} {bank};").repeat(1 + word as usize % 20), Text::new());
                if lines.append_fetched(&block, size, mode, &mut out) == 1 || lines.append(&block[0], mode, &mut out) {
                    assert_eq!(out.as_bytes(), line.as_bytes());
                    found += 1;
                } else {
                    out.push(line);
                    lines.remember(&block[0], mode, &mut out, 0);
                }
            }
            assert!((50_000..100_000).contains(&found), "{found}");
        };
        let lines = LineCache::for_code(1 << 14);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| run(lines.for_another_thread()));
            }
        });
    }
}
