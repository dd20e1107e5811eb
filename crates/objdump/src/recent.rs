//! The lines of the instructions that a thread has printed lately.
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
const MOST_ENTRIES: usize = 1 << 16;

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
struct CachedInstruction {
    first_words: u64,
    third_word: u32,
    mode: u16,
    size: u8,
    line_len: u8,
}

/// A line in the cache.
pub struct CachedLine<'c> {
    /// That of its instruction.
    pub size: usize,
    /// The line is the first `len` of these.
    pub bytes: &'c [u8; LINE],
    pub len: usize,
}

/// Its callers choose a `mode` that stands for all that a line depends on besides the instruction's words.
pub struct RecentLines {
    instructions: Vec<CachedInstruction>,
    /// Apart from the instructions, since the way to the next instruction leads through those alone.
    lines: Vec<[u8; LINE]>,
    /// For each start of a word: 32 once it has begun an instruction of one word.
    shifts: [u8; GROUPS],
}

impl RecentLines {
    /// With room for about so many lines.
    pub fn new(lines: usize) -> RecentLines {
        // No words match this: an instruction of no size has none.
        let empty = CachedInstruction { first_words: 1, third_word: 0, mode: 0, size: 0, line_len: 0 };
        let count = lines.next_power_of_two().clamp(2, MOST_ENTRIES);
        RecentLines { instructions: vec![empty; count], lines: vec![[0; LINE]; count], shifts: [0; GROUPS] }
    }

    #[inline(always)]
    fn place_for(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_ENTRIES.ilog2())) as usize
            & (self.instructions.len() - 1)
    }

    /// Where the line belongs, without decoding the instruction. The second word counts only as long as no
    /// instruction that starts alike has been seen to lack one.
    #[inline(always)]
    pub fn place(&self, Head(first_words, _): Head) -> usize {
        self.place_for(first_words << self.shifts[(first_words as u32 >> GROUP_SHIFT) as usize])
    }

    /// The line at a place, if it is that of the instruction at the start of `head`.
    #[inline(always)]
    pub fn find(&self, place: usize, head: Head, mode: u16) -> Option<CachedLine<'_>> {
        let known = self.instructions[place];
        let (size, len) = (known.size.into(), known.line_len.into());
        let is_same = head.cut(size) == Head(known.first_words, known.third_word) && known.mode == mode;
        is_same.then(|| CachedLine { size, bytes: &self.lines[place], len })
    }

    /// Keeps the first `len` of `line` in place of what was there, unless it or its instruction is too long.
    #[inline(always)]
    pub fn keep(&mut self, place: usize, instruction: &Instruction, mode: u16, line: &[u8; LINE], len: usize) {
        let (bits, size) = (instruction.bits().head(), instruction.size());
        if (size <= SIZE) & (len <= LINE) {
            let (first_words, third_word) = (bits as u64, (bits >> 64) as u32);
            self.shifts[(bits as u32 >> GROUP_SHIFT) as usize] |= 32 * u8::from(size == 4);
            self.instructions[place] =
                CachedInstruction { first_words, third_word, mode, size: size as u8, line_len: len as u8 };
            self.lines[place] = *line;
        }
    }
}
