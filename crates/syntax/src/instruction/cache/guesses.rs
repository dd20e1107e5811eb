//! Guesses at the patterns of instructions, made without decoding them.
//!
//! Instructions that start alike mostly have the same size and the same holes. A guess goes by that, and whoever takes
//! it checks it against the pattern's key, so a wrong one costs only time.

use gfxasm_isa::code;
use gfxasm_isa::schema::GROUP_SHIFT;

use super::keys::{Head, Key, NumberBits, slot_for};
use super::zeroed;

const SLOTS: usize = 1 << 14;
const GROUPS: usize = 1 << (32 - GROUP_SHIFT);
/// The sources that call for more words are from this one up, and their field is the first.
const FIRST_EXTENSION: u8 = 0xe9;

/// What the shortest instructions that start alike have in common.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Outline {
    /// The bits of the first two words that are never holes.
    kept: u64,
    /// An operand that is a hole only for some values has those three bits that follow its low six in `tops`. Turned over by
    /// `flips`, and with `bias` added, they carry into `carries` if it is none.
    tops: u64,
    flips: u64,
    bias: u64,
    carries: u64,
    third_word: u32,
    /// Zero until an instruction has occurred.
    size: u32,
    /// Those of all [`NumberBits`] so far.
    marks: u64,
    scalars: u64,
}

impl Outline {
    #[inline(always)]
    fn place(first_words: u64) -> usize {
        let group = (first_words as u32 >> GROUP_SHIFT) as usize;
        if (first_words as u8) < FIRST_EXTENSION {
            return group;
        }
        std::hint::cold_path();
        let source = first_words as u16 % 512;
        group + GROUPS * if source == code::LITERAL { 1 } else { 2 + usize::from(source >= code::VECTOR) }
    }

    #[inline(always)]
    fn slot(&self, [first_words, third]: Head) -> usize {
        let carries = (first_words & self.tops ^ self.flips).wrapping_add(self.bias) & self.carries;
        let kept = self.kept | (carries >> 2).wrapping_sub(carries >> 9);
        slot_for(first_words & kept ^ third & u64::from(self.third_word), SLOTS)
    }

    fn add(&mut self, numbers: NumberBits) {
        (self.marks, self.scalars) = (self.marks | numbers.marks, self.scalars | numbers.scalars);
        self.tops |= numbers.above_scalars | numbers.marks | numbers.marks >> 1 | numbers.marks >> 2;
        self.flips = self.marks | self.scalars << 2;
        // Of the eight values, 4 to 7 are vector registers, and 0 is a low SGPR.
        self.bias = self.flips.wrapping_sub(self.scalars);
        self.carries = self.flips << 1;
        self.kept &= !numbers.always & !(self.flips >> 1).wrapping_sub(self.flips >> 8);
    }
}

pub(super) struct Guesses {
    outlines: Box<[Outline; 4 * GROUPS]>,
    /// The last pattern that has had each slot.
    patterns: Box<[u16; SLOTS]>,
}

impl Guesses {
    pub fn new() -> Guesses {
        Guesses { outlines: zeroed(), patterns: zeroed() }
    }

    /// Notes the pattern of an instruction.
    pub fn learn(&mut self, head: Head, size: usize, numbers: NumberBits, pattern: u16) {
        let (outline, [first_words, third_word]) = (&mut self.outlines[Outline::place(head[0])], Key::words(size));
        let size = size as u32;
        if outline.size == 0 || size < outline.size {
            *outline = Outline { kept: first_words, third_word: third_word as u32, size, ..Outline::default() };
        }
        if size == outline.size {
            outline.add(numbers);
        }
        self.patterns[outline.slot(head)] = pattern;
    }

    /// The pattern and the size of the instruction at the start of `head`. The size is known much sooner.
    #[inline(always)]
    pub fn for_head(&self, head: Head) -> (u16, usize) {
        let outline = &self.outlines[Outline::place(head[0])];
        (self.patterns[outline.slot(head)], outline.size as usize & 12)
    }
}
