//! What a wave's registers are worth: which lanes hold nothing, and which a load may yet write.

use std::ops::Range;

use gfxasm_emulator::{Row, Wave};
use gfxasm_flow::RegisterSet;
use gfxasm_isa::{Access, REGISTER_COUNT, RegisterFile};

pub const VECTORS: usize = Access::numbers_of(RegisterFile::Vector).start;
const ACCUMULATORS: usize = Access::numbers_of(RegisterFile::Accumulator).start;
const WORDS: usize = REGISTER_COUNT / 64;
/// All bits of a scalar register.
pub const SCALAR_BITS: u64 = u32::MAX as u64;

/// A register's value in one lane.
#[inline]
pub fn values(wave: &Wave, number: usize) -> &[u32] {
    wave.row_or_zeros(match number {
        ACCUMULATORS.. => Row::of(RegisterFile::Accumulator, (number - ACCUMULATORS) as u16),
        _ => Row::of(RegisterFile::Vector, number.saturating_sub(VECTORS) as u16),
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unwritten {
    Register(u16),
    #[default]
    Lds,
    Scratch,
}

/// The lanes of a VGPR, or the bits of a scalar register, that come from something that was never written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Taint {
    pub bits: u64,
    pub what: Unwritten,
    /// The instruction that read it.
    pub site: u32,
}

impl Taint {
    #[inline]
    pub fn or(self, other: Taint) -> Taint {
        Taint { bits: self.bits | other.bits, ..if self.bits != 0 { self } else { other } }
    }

    #[inline]
    pub fn and(self, other: Taint) -> Taint {
        self.only(other.bits)
    }

    #[inline]
    pub fn only(self, bits: u64) -> Taint {
        Taint { bits: self.bits & bits, ..self }
    }

    /// Every bit if the test holds, and else none.
    #[inline]
    pub fn all_if(self, holds: bool) -> Taint {
        Taint { bits: if holds { u64::MAX } else { 0 }, ..self }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Bits(pub [u64; WORDS]);

impl Bits {
    #[inline]
    pub fn has(&self, number: usize) -> bool {
        self.0[number / 64] >> (number % 64) & 1 != 0
    }

    #[inline]
    pub fn set(&mut self, number: usize, is_set: bool) {
        let word = &mut self.0[number / 64];
        *word = *word & !(1 << (number % 64)) | u64::from(is_set) << (number % 64);
    }

    #[inline]
    pub fn meets(&self, words: &[(usize, u64)]) -> bool {
        words.iter().any(|&(word, bits)| self.0[word % WORDS] & bits != 0)
    }
}

#[derive(Default)]
pub struct Shadow {
    /// The registers with any taint, and those among them that nothing has written at all.
    pub tainted: Bits,
    fresh: Bits,
    /// Only valid for the others.
    taints: Vec<Taint>,
    /// For each dword of scratch, the lanes that have written it.
    pub scratch: Vec<u64>,
    every_lane: u64,
}

impl Shadow {
    pub fn reset(&mut self, written: &RegisterSet, lanes: u32) {
        self.fresh = Bits([u64::MAX; WORDS]);
        written.numbers().for_each(|number| self.fresh.set(number, false));
        (self.tainted, self.every_lane) = (self.fresh, u64::MAX >> (64 - lanes));
        self.taints.resize(REGISTER_COUNT, Taint::default());
        self.scratch.clear();
    }

    #[inline]
    fn whole(&self, number: usize) -> u64 {
        if number < VECTORS { SCALAR_BITS } else { self.every_lane }
    }

    /// As the instruction `site` reads it.
    #[inline]
    pub fn get(&self, number: usize, site: u32) -> Taint {
        match () {
            () if !self.tainted.has(number) => Taint::default(),
            () if self.fresh.has(number) => {
                Taint { bits: self.whole(number), what: Unwritten::Register(number as u16), site }
            }
            () => Taint {
                site: if self.taints[number].site == u32::MAX { site } else { self.taints[number].site },
                ..self.taints[number]
            },
        }
    }

    /// The lanes that read nothing from a register. A scalar counts if none of its bits was written.
    #[inline]
    pub fn lanes(&self, number: usize, site: u32) -> Taint {
        let taint = self.get(number, site);
        if number < VECTORS { taint.all_if(taint.bits == SCALAR_BITS) } else { taint }
    }

    /// The bits of one or two scalar registers.
    pub fn scalar(&self, numbers: &Range<usize>, site: u32) -> Taint {
        let high = if numbers.len() > 1 { self.get(numbers.start + 1, site) } else { Taint::default() };
        self.get(numbers.start, site).or(Taint { bits: high.bits << 32, ..high })
    }

    /// Replaces the lanes or bits of `mask`.
    #[inline]
    pub fn set(&mut self, number: usize, taint: Taint, mask: u64) {
        // What stays has not been read by anything yet.
        let new = taint.only(mask & self.whole(number)).or(self.get(number, u32::MAX).only(!mask));
        self.fresh.set(number, false);
        self.tainted.set(number, new.bits != 0);
        if new.bits != 0 {
            self.taints[number] = new;
        }
    }

    pub fn set_scalar(&mut self, numbers: &Range<usize>, taint: Taint) {
        for (word, number) in numbers.clone().enumerate() {
            self.set(number, Taint { bits: taint.bits >> (32 * (word % 2)), ..taint }, u64::MAX);
        }
    }

    pub fn trust(&mut self, numbers: Range<usize>) {
        for number in numbers {
            self.tainted.set(number, false);
            self.fresh.set(number, false);
        }
    }
}
