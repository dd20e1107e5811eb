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
struct Outline {
    /// The bits of the first two words that are never holes. None until an instruction has occurred.
    kept: u64,
    marks: u64,
    third_word: u64,
    /// The bytes after the first word.
    more: usize,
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
        let sources = NumberBits { always: 0, marks: self.marks }.holes_in(first_words);
        slot_for(first_words & self.kept & !sources ^ third & self.third_word, SLOTS)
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
        if outline.kept == 0 || size < 4 + outline.more {
            *outline = Outline { kept: first_words, marks: 0, third_word, more: size - 4 };
        }
        if size == 4 + outline.more {
            (outline.kept, outline.marks) = (outline.kept & !numbers.always, outline.marks | numbers.marks);
        }
        self.patterns[outline.slot(head)] = pattern;
    }

    /// The pattern and the size of the instruction at the start of `head`. The size is known much sooner.
    #[inline(always)]
    pub fn for_head(&self, head: Head) -> (u16, usize) {
        let outline = &self.outlines[Outline::place(head[0])];
        (self.patterns[outline.slot(head)], 4 + (outline.more & 12))
    }
}
