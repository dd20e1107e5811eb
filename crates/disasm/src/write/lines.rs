//! The lines of instructions that have been printed, shared by all threads.
//!
//! An exact line is costly, since the printer reads it back, and most instructions in a library occur many times.
//! Entries are only ever added, so a table needs no lock. A full one is replaced by an empty one.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};

use gfxasm_syntax::Text;
use gfxasm_target::Wave;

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

/// An instruction of up to three words, and all else that its line depends on within one source.
#[derive(Clone, Copy, Default)]
pub(super) struct Key {
    first_words: u64,
    /// From the top: the third word, the VGPR bank, four bits of mode, the size, and 16 bits left for the line's length.
    rest: u64,
}

impl Key {
    #[inline(always)]
    pub fn of(code: &[u8], range: Range<usize>) -> Option<Key> {
        const KEPT: [u128; 4] = [0, (1 << 32) - 1, (1 << 64) - 1, (1 << 96) - 1];
        let kept = KEPT.get(range.len() / 4).filter(|_| range.len().is_multiple_of(4))?;
        let rest = &code[range.start..];
        let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
        let bits = u128::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(padded)) & kept;
        Some(Key { first_words: bits as u64, rest: ((bits >> 64) as u64) << 32 | (range.len() as u64) << 16 })
    }

    #[inline(always)]
    pub fn in_mode(self, wave: Wave, bank: u8, has_symbol: bool) -> Key {
        let mode = u64::from(bank) << 24 | u64::from(wave == Wave::Wave64) << 21 | u64::from(has_symbol) << 20;
        Key { rest: self.rest | mode, ..self }
    }

    /// The same in every mode, so that an entry can be fetched before the mode is known.
    #[inline(always)]
    fn hash(self) -> u64 {
        let product = u128::from(self.first_words ^ self.rest >> 32 << 16) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    }
}

struct Table {
    /// 0 where empty.
    slots: Vec<AtomicU32>,
    /// The entries: two cells for the key and the line's length, and then the line.
    cells: Vec<AtomicU64>,
    used: AtomicUsize,
}

impl Table {
    fn new(slots: usize) -> Arc<Table> {
        // Made in this way, the memory is not touched until it is used.
        let cells = vec![0; slots * CELLS_PER_SLOT + COPY].into_iter().map(AtomicU64::new).collect();
        Arc::new(Table { slots: vec![0; slots].into_iter().map(AtomicU32::new).collect(), cells, used: 1.into() })
    }

    #[inline(always)]
    fn slot(&self, hash: u64, probe: usize) -> &AtomicU32 {
        &self.slots[((hash >> 32) as usize + probe) & (self.slots.len() - 1)]
    }

    fn take_share(&self) -> Option<Range<usize>> {
        let start = self.used.fetch_add(SHARE, Relaxed);
        (start + SHARE + COPY <= self.cells.len()).then_some(start..start + SHARE)
    }
}

/// One thread's access to the lines.
pub(super) struct Lines {
    newest: Arc<Mutex<Arc<Table>>>,
    table: Arc<Table>,
    /// Cells of `table` that no other thread writes.
    share: Range<usize>,
}

impl Lines {
    pub fn for_code(size: usize) -> Lines {
        let table = Table::new((size / CODE_PER_SLOT).clamp(SLOTS.start, SLOTS.end).next_power_of_two());
        Lines { newest: Arc::new(Mutex::new(table.clone())), table, share: 0..0 }
    }

    pub fn for_another_thread(&self) -> Lines {
        Lines { newest: self.newest.clone(), table: self.table.clone(), share: 0..0 }
    }

    /// Brings the entries for some keys into the processor's cache. Since no branch depends on them here, the waits
    /// for memory overlap.
    #[inline]
    pub fn fetch(&self, keys: impl Iterator<Item = Key>) {
        let table = &*self.table;
        let touch = |key: Key| {
            let cells = &table.cells[(table.slot(key.hash(), 0).load(Relaxed) & PLACE) as usize..][..COPY];
            cells[0].load(Relaxed) ^ cells[COPY - 1].load(Relaxed)
        };
        std::hint::black_box(keys.map(touch).fold(0, |all, cell| all ^ cell));
    }

    /// Appends the line for `key`, if it is known.
    #[inline(always)]
    pub fn append(&self, key: Key, out: &mut Text) -> bool {
        let (table, hash) = (&*self.table, key.hash());
        for probe in 0..PROBES {
            let slot @ 1.. = table.slot(hash, probe).load(Acquire) else { break };
            if (slot ^ hash as u32) & !PLACE == 0
                && let [first_words, rest, text @ ..] = &table.cells[(slot & PLACE) as usize..]
                && let length @ ..=0xffff = rest.load(Relaxed) ^ key.rest
                && first_words.load(Relaxed) == key.first_words
            {
                let room = out.spare((length as usize).next_multiple_of(8 * COPY));
                for (to, from) in
                    room.as_chunks_mut().0.as_chunks_mut::<COPY>().0.iter_mut().zip(text.as_chunks::<COPY>().0)
                {
                    to.iter_mut().zip(from).for_each(|(to, from)| *to = from.load(Relaxed).to_le_bytes());
                }
                out.commit(length as usize);
                return true;
            }
        }
        false
    }

    /// Keeps what `out` has from `start` on as the line for `key`.
    pub fn remember(&mut self, key: Key, out: &mut Text, start: usize) {
        let length = out.len() - start;
        let count = 2 + length.div_ceil(8);
        if self.share.len() < count {
            self.take_share();
        }
        let (table, hash) = (&*self.table, key.hash());
        let free = (0..PROBES).map(|probe| table.slot(hash, probe)).find(|slot| slot.load(Relaxed) == 0);
        let Some(slot) = free.filter(|_| count <= SHARE) else { return };
        let (head, text) = table.cells[self.share.start..][..count].split_at(2);
        head[0].store(key.first_words, Relaxed);
        head[1].store(key.rest | length as u64, Relaxed);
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
    fn take_share(&mut self) {
        self.share = loop {
            if let Some(share) = self.table.take_share() {
                break share;
            }
            let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
            if Arc::ptr_eq(&newest, &self.table) {
                *newest = Table::new(self.table.slots.len());
            }
            self.table = newest.clone();
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_only_ever_find_the_line_of_their_key() {
        let run = |mut lines: Lines| {
            let mut found = 0;
            for turn in 0..100_000u32 {
                let (word, size, bank) = (turn / 1000 + turn % 7, 4 + 4 * (turn as usize % 3), turn as u8 % 2);
                let key =
                    Key::of(&[word.to_le_bytes(); 3].concat(), 0..size).unwrap().in_mode(Wave::Wave64, bank, false);
                let (line, mut out) = (format!("{word} {size} {bank};").repeat(1 + word as usize % 20), Text::new());
                if lines.append(key, &mut out) {
                    assert_eq!(out.as_bytes(), line.as_bytes());
                    found += 1;
                } else {
                    out.push(line);
                    lines.remember(key, &mut out, 0);
                }
            }
            assert!((50_000..100_000).contains(&found), "{found}");
        };
        let lines = Lines::for_code(1 << 14);
        std::thread::scope(|scope| {
            [(); 3].map(|()| lines.for_another_thread()).map(|lines| scope.spawn(move || run(lines)));
        });
    }
}
