//! The lines of instructions that were printed lately.
//!
//! An exact line is costly, since the printer reads it back, and most instructions in a library occur many times.

use gfxasm_isa::Instruction;
use gfxasm_syntax::Printer;
use gfxasm_target::Wave;

/// One slot for this many bytes of code, up to [`MOST_SLOTS`].
const CODE_PER_SLOT: usize = 16;
const MOST_SLOTS: usize = 1 << 16;
/// All is forgotten when the lines take this many bytes for each slot.
const TEXT_PER_SLOT: usize = 96;

/// All that a line depends on within one source.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Key {
    words: u64,
    /// The number of words, which is never 0, the wave size and the VGPR bank.
    mode: u16,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    words: u64,
    mode: u16,
    len: u16,
    start: u32,
}

pub(super) struct Recent {
    slots: Vec<Slot>,
    text: Vec<u8>,
}

impl Key {
    /// None for an instruction of more than two words.
    #[inline]
    pub fn of(instruction: &Instruction, printer: &Printer) -> Option<Key> {
        let (words, count) = match *instruction.words() {
            [only] => (only.into(), 1),
            [low, high] => (u64::from(high) << 32 | u64::from(low), 2),
            _ => return None,
        };
        Some(Key {
            words,
            mode: count | u16::from(printer.isa.wave() == Wave::Wave64) << 2 | u16::from(printer.vgpr_msb) << 8,
        })
    }
}

impl Recent {
    pub fn for_code(size: usize) -> Recent {
        let count = (size / CODE_PER_SLOT).clamp(1, MOST_SLOTS).next_power_of_two();
        Recent { slots: vec![Slot::default(); count], text: Vec::new() }
    }

    #[inline]
    fn index(&self, key: Key) -> usize {
        let mixed = (key.words ^ key.words >> 29 ^ u64::from(key.mode)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 40) as usize & (self.slots.len() - 1)
    }

    #[inline]
    pub fn line(&self, key: Key) -> Option<&[u8]> {
        let Slot { words, mode, len, start } = self.slots[self.index(key)];
        (Key { words, mode } == key).then(|| &self.text[start as usize..][..len.into()])
    }

    pub fn remember(&mut self, key: Key, line: &[u8]) {
        if self.text.len() >= self.slots.len() * TEXT_PER_SLOT {
            self.slots.fill(Slot::default());
            self.text.clear();
        }
        if let Ok(len) = u16::try_from(line.len()) {
            let index = self.index(key);
            self.slots[index] = Slot { words: key.words, mode: key.mode, len, start: self.text.len() as u32 };
            self.text.extend_from_slice(line);
        }
    }
}
