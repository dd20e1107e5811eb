//! The lines of the instructions that a thread has printed lately, for `dis` and `objdump`.
//!
//! Most instructions in a library have occurred before, and copying a line is far cheaper than printing it. Only a
//! printer ever makes a line, so the cache cannot change the output.

use gfxasm_isa::Instruction;
use gfxasm_isa::schema::GROUP_SHIFT;

/// The longest line that is kept, which is also how much is copied for each.
pub const LINE: usize = 112;
/// The longest instruction that is kept.
const SIZE: usize = 12;
const GROUPS: usize = 1 << (32 - GROUP_SHIFT);
const MOST_ENTRIES: usize = 1 << 18;
/// The text that a packed cache has room for, for each entry.
const PACKED_LINE: usize = 32;

/// The first two words at some place in code, and the third.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Head(u64, u32);

impl Head {
    /// Zeros make up for bytes that `code` lacks.
    #[inline(always)]
    pub fn of(code: &[u8]) -> Head {
        let padded = || std::array::from_fn(|at| code.get(at).copied().unwrap_or(0));
        let [first @ .., a, b, c, d]: [u8; SIZE] = code.first_chunk().copied().unwrap_or_else(padded);
        Head(u64::from_le_bytes(first), u32::from_le_bytes([a, b, c, d]))
    }

    /// Without what follows an instruction of this size.
    #[inline(always)]
    fn cut(self, size: usize) -> Head {
        const KEPT: [Head; 4] = [Head(0, 0), Head(u32::MAX as u64, 0), Head(u64::MAX, 0), Head(u64::MAX, u32::MAX)];
        Head(self.0 & KEPT[size / 4 % 4].0, self.1 & KEPT[size / 4 % 4].1)
    }
}

#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct CachedInstruction {
    first_words: u64,
    third_word: u32,
    /// Where its line starts in the text.
    line_at: u32,
    mode: u16,
    size: u8,
    line_len: u8,
}

/// No words match this: an instruction of no size has none.
const EMPTY: CachedInstruction =
    CachedInstruction { first_words: 1, third_word: 0, line_at: 0, mode: 0, size: 0, line_len: 0 };

/// A line in the cache.
pub struct CachedLine<'c> {
    /// That of its instruction.
    pub size: usize,
    /// The line is the first `len` of these.
    pub bytes: &'c [u8; LINE],
    pub len: usize,
}

/// Its callers choose a `mode` that stands for all that a line depends on besides the instruction's words.
pub struct LineCache {
    instructions: Vec<CachedInstruction>,
    /// Apart from the instructions, since the way to the next instruction leads through those alone.
    text: Vec<u8>,
    /// If the lines are packed: how much of the text they take.
    packed_end: Option<usize>,
    /// For each start of a word: 32 once it has begun an instruction of one word.
    shifts: [u8; GROUPS],
}

impl LineCache {
    /// With a room of its own for each of about so many lines. That suits a small cache whose lines often change.
    pub fn new(lines: usize) -> LineCache {
        LineCache::with(lines, LINE, None)
    }

    /// With its lines one after another, so that a large cache takes little of the processor's. It starts afresh
    /// when they have filled it.
    pub fn packed(lines: usize) -> LineCache {
        LineCache::with(lines, PACKED_LINE, Some(0))
    }

    fn with(lines: usize, room: usize, packed_end: Option<usize>) -> LineCache {
        let count = lines.next_power_of_two().clamp(2, MOST_ENTRIES);
        LineCache {
            instructions: vec![EMPTY; count],
            text: vec![0; count * room + LINE],
            packed_end,
            shifts: [0; GROUPS],
        }
    }

    #[inline(always)]
    fn line_at(&self, start: u32) -> &[u8; LINE] {
        self.text[start as usize..].first_chunk().expect("the text runs this far past any line")
    }

    #[inline(always)]
    fn place_for(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_ENTRIES.ilog2())) as usize
            & (self.instructions.len() - 1)
    }

    /// Where the line for an instruction of a known size belongs.
    #[inline(always)]
    pub fn place(&self, head: Head, size: usize) -> usize {
        let Head(first_words, third_word) = head.cut(size);
        self.place_for(first_words ^ u64::from(third_word) << 16)
    }

    /// Where it belongs for a caller that has not decoded the instruction. The second word counts only as long as no
    /// instruction that starts alike has been seen to lack one.
    #[inline(always)]
    pub fn place_undecoded(&self, Head(first_words, _): Head) -> usize {
        self.place_for(first_words << self.shifts[(first_words as u32 >> GROUP_SHIFT) as usize])
    }

    /// Which of a place and its neighbour more likely has the line. No branch depends on memory here, so that the waits
    /// for several instructions overlap.
    #[inline(always)]
    pub fn likely_place(&self, head: Head, size: usize) -> usize {
        let place = self.place(head, size);
        place ^ usize::from({ self.instructions[place].first_words } != head.cut(size).0)
    }

    /// Brings the lines at these places into the processor's cache.
    #[inline(always)]
    pub fn fetch(&self, places: impl Iterator<Item = usize>) {
        let touch = |place: usize| self.line_at(self.instructions[place].line_at);
        std::hint::black_box(places.map(touch).fold(0, |all, line| all ^ line[0] ^ line[LINE / 2]));
    }

    /// The line at a place, if it is that of the instruction at the start of `head`.
    #[inline(always)]
    pub fn find(&self, place: usize, head: Head, mode: u16) -> Option<CachedLine<'_>> {
        let known = self.instructions[place];
        let (size, len) = (known.size.into(), known.line_len.into());
        let is_same = head.cut(size) == Head(known.first_words, known.third_word) && known.mode == mode;
        is_same.then(|| CachedLine { size, bytes: self.line_at(known.line_at), len })
    }

    /// Keeps the first `len` of `line` in place of what was there, unless it or its instruction is too long.
    #[inline(always)]
    pub fn keep(&mut self, place: usize, instruction: &Instruction, mode: u16, line: &[u8; LINE], len: usize) {
        let (bits, size) = (instruction.bits().head(), instruction.size());
        if (size <= SIZE) & (len <= LINE) {
            if self.packed_end.is_some_and(|end| end + LINE > self.text.len()) {
                self.instructions.fill(EMPTY);
                self.packed_end = Some(0);
            }
            let line_at = self.packed_end.as_mut().map_or(place * LINE, |end| std::mem::replace(end, *end + len));
            let (first_words, third_word) = (bits as u64, (bits >> 64) as u32);
            self.shifts[(bits as u32 >> GROUP_SHIFT) as usize] |= 32 * u8::from(size == 4);
            self.instructions[place] = CachedInstruction {
                first_words,
                third_word,
                line_at: line_at as u32,
                mode,
                size: size as u8,
                line_len: len as u8,
            };
            self.text[line_at..][..LINE].copy_from_slice(line);
        }
    }

    /// In a packed cache, gives the line at a place to its neighbour `place ^ 1`, so that it outlives its replacement.
    pub fn set_aside(&mut self, place: usize) {
        if self.packed_end.is_some() && self.instructions[place].size != 0 {
            self.instructions[place ^ 1] = self.instructions[place];
        }
    }
}
