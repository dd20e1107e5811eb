//! Compiles a step once for each of the host's vector instruction sets, and chooses one at run time.
//!
//! Steps are loops over 32 lanes, which the compiler vectorises. Only what it does not find by itself is written with
//! intrinsics. On other hosts than x86-64 the portable code is all there is: NEON is part of aarch64's baseline.

// Calling code for an instruction set that was detected at run time is unsafe, and makes kernels several times as fast.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, Zeroable};

use crate::code::{Outcome, Step};
use crate::float::from_f16;
use crate::group::Group;
use crate::wave::{Lanes, Wave};

/// One register in 16 lanes, which is what matrix instructions work on.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Strip(pub [u32; 16]);

/// What differs between the instruction sets.
pub trait Simd: 'static {
    /// All ones in the lanes whose bit is set.
    fn expand(bits: u32) -> Lanes;
    /// The top bit of each lane.
    fn collect(lanes: &Lanes) -> u32;

    /// Whether any lane is a NaN as an f32.
    #[inline(always)]
    fn has_nan(lanes: &Lanes) -> bool {
        lanes.0.iter().fold(false, |any, &value| any | f32::from_bits(value).is_nan())
    }

    /// From four dwords of each of eight lanes, to eight lanes of each of four registers.
    #[inline(always)]
    fn to_rows(items: [[u32; 4]; 8]) -> [[u32; 8]; 4] {
        std::array::from_fn(|word| items.map(|item| item[word]))
    }

    #[inline(always)]
    fn to_items(rows: [[u32; 8]; 4]) -> [[u32; 4]; 8] {
        std::array::from_fn(|lane| rows.map(|row| row[lane]))
    }

    /// Whether in each eight lanes, each value is `step` more than the one before.
    #[inline(always)]
    fn is_in_runs(values: &Lanes, step: u32) -> bool {
        (0..32).all(|lane| values.0[lane] == values.0[lane & !7].wrapping_add(step * (lane as u32 & 7)))
    }

    /// Starts to bring the byte into the host's caches.
    #[inline(always)]
    fn prefetch(_: *const u8) {}

    /// Sixteen f32 that stay in the host's registers.
    type Floats: Pod;
    /// `factor * b + c`, fused.
    fn multiply_add(factor: f32, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn add(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// The low halves and the high halves, from f16 to f32. Whether a NaN stays signalling is left open.
    fn widen_halves(words: &Strip) -> [Strip; 2];

    #[inline(always)]
    fn blend(into: &mut Lanes, from: &Lanes, bits: u32) {
        let mask = Self::expand(bits);
        for lane in 0..32 {
            into.0[lane] = from.0[lane] & mask.0[lane] | into.0[lane] & !mask.0[lane];
        }
    }
}

/// A step that is worth compiling for each instruction set. `run` and all that it calls must be `#[inline(always)]`.
pub trait Work: Send + Sync + 'static {
    fn run<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>) -> Outcome;
}

pub struct Portable;

impl Simd for Portable {
    #[inline(always)]
    fn expand(bits: u32) -> Lanes {
        Lanes(std::array::from_fn(|lane| (bits >> lane & 1).wrapping_neg()))
    }

    #[inline(always)]
    fn collect(lanes: &Lanes) -> u32 {
        lanes.0.iter().enumerate().fold(0, |bits, (lane, value)| bits | value >> 31 << lane)
    }

    type Floats = [f32; 16];

    #[inline(always)]
    fn multiply_add(factor: f32, b: [f32; 16], c: [f32; 16]) -> [f32; 16] {
        std::array::from_fn(|lane| factor.mul_add(b[lane], c[lane]))
    }

    #[inline(always)]
    fn add(a: [f32; 16], b: [f32; 16]) -> [f32; 16] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn widen_halves(words: &Strip) -> [Strip; 2] {
        [0, 16].map(|shift| Strip(words.0.map(|word| from_f16(word >> shift).to_bits())))
    }
}

/// An instruction set that this host has. Only [`Level::best`] can make any but the portable one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(u8);

impl Level {
    pub const PORTABLE: Level = Level(0);

    pub fn best() -> Level {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt") {
                return Level(1 + u8::from(has!("avx512f" "avx512vl" "avx512bw" "avx512dq")));
            }
        }
        Level::PORTABLE
    }

    /// All that this host has, from the portable one on.
    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Level> {
        (0..=Level::best().0).map(Level)
    }

    pub fn step(self, work: impl Work) -> Step {
        match self.0 {
            // SAFETY: `best` found these features.
            #[cfg(target_arch = "x86_64")]
            1 => unsafe { x86::for_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            2 => unsafe { x86::for_avx512(work) },
            _ => portable(work),
        }
    }
}

pub fn portable(work: impl Work) -> Step {
    Box::new(move |wave, group| work.run::<Portable>(wave, group))
}
