//! The lines that a thread has listed lately. In a library, half of all instructions are among the last few thousand.

use gfxasm_isa::schema::GROUP_SHIFT;
use gfxasm_isa::{Instruction, Trait};
use gfxasm_syntax::Line;
use gfxasm_syntax::text::hex_digits;

/// One entry for this many bytes of code, up to a megabyte in all: more gains nothing.
const CODE_PER_ENTRY: usize = 64;
const MOST_ENTRIES: usize = 1 << 13;
/// The longest line that is kept, which is also how much is copied for each.
const LINE: usize = 112;
const GROUPS: usize = 1 << (32 - GROUP_SHIFT);

#[derive(Clone, Copy)]
struct Entry {
    /// The instruction's one or two words, moved to the top.
    key: u64,
    /// By how many bits.
    shift: u8,
    len: u8,
    /// Where the last eight digits of the address are.
    address_at: u8,
}

/// No words give this key.
const EMPTY: Entry = Entry { key: 1, shift: 32, len: 0, address_at: 0 };

pub struct Recent {
    entries: Vec<Entry>,
    /// Apart from the entries, since the way to the next instruction leads through those alone.
    lines: Vec<[u8; LINE]>,
    /// 32 for each start of a word that has begun an instruction of one word. There the second is not hashed.
    shifts: [u8; GROUPS],
}

impl Recent {
    pub fn for_code(size: usize) -> Recent {
        let count = (size / CODE_PER_ENTRY).next_power_of_two().min(MOST_ENTRIES);
        Recent { entries: vec![EMPTY; count], lines: vec![[0; LINE]; count], shifts: [0; GROUPS] }
    }

    #[inline(always)]
    fn place(&self, words: u64) -> usize {
        let hashed = words << self.shifts[(words as u32 >> GROUP_SHIFT) as usize];
        (hashed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_ENTRIES.ilog2())) as usize & (self.entries.len() - 1)
    }

    /// Writes the line for the start of `code` if it is known, and gives the instruction's size.
    #[inline(always)]
    pub fn repeat(&self, code: &[u8], address: u32, line: &mut Line) -> Option<usize> {
        let words = u64::from_le_bytes(*code.first_chunk()?);
        let place = self.place(words);
        let entry = self.entries[place];
        (entry.key == words << entry.shift).then(|| {
            line.copy(&self.lines[place], entry.len.into());
            line.overwrite(entry.address_at.into(), &hex_digits([address; 4], b'A')[0]);
            8 - usize::from(entry.shift / 8)
        })
    }

    /// Keeps a line that has `len` bytes, if the instruction's own words are all that it depends on.
    #[inline(always)]
    pub fn keep(&mut self, instruction: &Instruction, line: &[u8; LINE], len: usize, address_at: usize) {
        if (instruction.size() <= 8) & (len <= LINE) & !instruction.has(Trait::Prefix) {
            let (words, shift) = (instruction.bits().head() as u64, 64 - 8 * instruction.size() as u8);
            self.shifts[(words as u32 >> GROUP_SHIFT) as usize] |= shift;
            let place = self.place(words);
            self.lines[place] = *line;
            self.entries[place] = Entry { key: words << shift, shift, len: len as u8, address_at: address_at as u8 };
        }
    }
}
