//! Statements without registers, such as waits and delays. They are long to read, and a source has few that differ.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use gfxasm_isa::{Instruction, Mnemonic};
use hashbrown::HashTable;
use wide::u8x16;

use crate::Cursor;
use crate::expr::{SymbolProbe, Symbols};

/// When there are so many, all are forgotten.
const MOST: usize = 1 << 12;
/// Operands are shorter than this, or else are read each time. Any delay fits.
const WINDOW: usize = 80;

/// Operands, with zeros after them.
#[derive(Clone, Copy, Debug)]
struct Key([u8x16; WINDOW / 16]);

impl Key {
    /// With their length, which goes up to a control character or what may start a comment.
    #[inline(always)]
    fn of(window: &[u8; WINDOW]) -> (Key, usize) {
        static MASKS: [[u8; WINDOW]; 2] = [[u8::MAX; WINDOW], [0; WINDOW]];
        let part = |bytes: &[u8], index: usize| u8x16::from_array(bytes.as_chunks().0[index]);
        let stops = |index: usize| {
            let [bytes, control, semicolon, slash] = [part(window, index), 0x1f.into(), b';'.into(), b'/'.into()];
            (bytes.min(control).simd_eq(bytes) | bytes.simd_eq(semicolon) | bytes.simd_eq(slash)).to_bitmask()
        };
        let all = (0..WINDOW / 16).fold(1 << WINDOW, |all, index| all | u128::from(stops(index)) << (16 * index));
        let length = all.trailing_zeros() as usize;
        let mask = &MASKS.as_flattened()[WINDOW - length..][..WINDOW];
        (Key(std::array::from_fn(|index| part(window, index) & part(mask, index))), length)
    }

    #[inline(always)]
    fn is(&self, other: &Key) -> bool {
        self.0.iter().zip(other.0).fold(u8x16::ZERO, |all, (&one, other)| all | one ^ other) == u8x16::ZERO
    }
}

#[derive(Clone, Debug)]
struct Known {
    operands: Key,
    mnemonic: Mnemonic,
    /// None if the text is wrong, or needs more than itself.
    instruction: Option<Instruction>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Recurring {
    /// Indexes in `all`.
    table: HashTable<u16>,
    all: Vec<Known>,
    hasher: RandomState,
}

#[inline(always)]
fn hash_of(key: &Key, state: &RandomState) -> u64 {
    let mut hasher = state.build_hasher();
    key.0.iter().for_each(|part| hasher.write_u128(u128::from_ne_bytes(part.to_array())));
    hasher.finish()
}

impl Recurring {
    /// The instruction and the statement's end, if its text alone gives it. `read` gets operands that are new.
    #[inline(always)]
    pub fn find(
        &mut self,
        mnemonic: Mnemonic,
        Cursor { text, at }: Cursor,
        read: impl FnOnce(&[u8], &mut dyn Symbols) -> Option<Instruction>,
    ) -> Option<(&Instruction, usize)> {
        let (operands, length) = Key::of(text.get(at..)?.first_chunk()?);
        let end = Some(at + length).filter(|&at| length < WINDOW && Cursor { text, at }.at_end())?;
        let is_it = |&index: &u16| {
            let known = &self.all[usize::from(index)];
            known.mnemonic == mnemonic && known.operands.is(&operands)
        };
        let index = self.table.find(hash_of(&operands, &self.hasher), is_it).copied();
        let index = index.unwrap_or_else(|| self.learn(mnemonic, operands, |symbols| read(&text[at..end], symbols)));
        Some((self.all[usize::from(index)].instruction.as_ref()?, end))
    }

    #[cold]
    #[inline(never)]
    fn learn(
        &mut self,
        mnemonic: Mnemonic,
        operands: Key,
        read: impl FnOnce(&mut dyn Symbols) -> Option<Instruction>,
    ) -> u16 {
        if self.all.len() == MOST {
            self.forget();
        }
        let (mut symbols, index) = (SymbolProbe::default(), self.all.len() as u16);
        let instruction = read(&mut symbols).filter(|_| !symbols.was_asked());
        self.all.push(Known { operands, mnemonic, instruction });
        let hash = |&index: &u16| hash_of(&self.all[usize::from(index)].operands, &self.hasher);
        self.table.insert_unique(hash(&index), index, hash);
        index
    }

    pub fn forget(&mut self) {
        self.table.clear();
        self.all.clear();
    }
}
