//! Compiles a step once for each of the host's vector instruction sets, and chooses one at run time.
//!
//! Steps are loops over 32 lanes, which the compiler vectorises. Only what it does not find by itself is written with
//! intrinsics. On other hosts than x86-64 the portable code is all there is: NEON is part of aarch64's baseline.

// Calling code for an instruction set that was detected at run time is unsafe, and makes kernels several times as fast.
#![allow(unsafe_code)]

use crate::code::{Outcome, Step};
use crate::group::Group;
use crate::wave::{Lanes, Wave};

/// What differs between the instruction sets.
pub trait Simd: 'static {
    /// All ones in the lanes whose bit is set.
    fn expand(bits: u32) -> Lanes;
    /// The top bit of each lane.
    fn collect(lanes: &Lanes) -> u32;

    /// From four dwords of each of eight lanes, to eight lanes of each of four registers.
    #[inline(always)]
    fn to_rows(items: [[u32; 4]; 8]) -> [[u32; 8]; 4] {
        std::array::from_fn(|word| items.map(|item| item[word]))
    }

    #[inline(always)]
    fn to_items(rows: [[u32; 8]; 4]) -> [[u32; 4]; 8] {
        std::array::from_fn(|lane| rows.map(|row| row[lane]))
    }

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

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Lanes, Simd, Step, Work};

    /// Private, so that it is only used in the steps below, which run where AVX2 is.
    struct Avx2;

    // A closure has the features of the function that it is written in.
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    pub fn for_avx2(work: impl Work) -> Step {
        Box::new(move |wave, group| work.run::<Avx2>(wave, group))
    }

    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512vl,avx512bw,avx512dq")]
    pub fn for_avx512(work: impl Work) -> Step {
        Box::new(move |wave, group| work.run::<Avx2>(wave, group))
    }

    /// Transposes four by four dwords, in each half of the vectors.
    #[inline(always)]
    fn transposed([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
        // SAFETY: only `Avx2` calls it.
        unsafe {
            let (low, high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let (next_low, next_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            let (x, y) = (_mm256_unpacklo_epi64(low, next_low), _mm256_unpackhi_epi64(low, next_low));
            [x, y, _mm256_unpacklo_epi64(high, next_high), _mm256_unpackhi_epi64(high, next_high)]
        }
    }

    impl Simd for Avx2 {
        #[inline(always)]
        fn to_rows(items: [[u32; 4]; 8]) -> [[u32; 8]; 4] {
            let [a, b, c, d, e, f, g, h]: [__m128i; 8] = bytemuck::cast(items);
            // SAFETY: see `Avx2`.
            let pairs = unsafe {
                [_mm256_set_m128i(e, a), _mm256_set_m128i(f, b), _mm256_set_m128i(g, c), _mm256_set_m128i(h, d)]
            };
            bytemuck::cast(transposed(pairs))
        }

        #[inline(always)]
        fn to_items(rows: [[u32; 8]; 4]) -> [[u32; 4]; 8] {
            let [a, e, b, f, c, g, d, h]: [__m128i; 8] = bytemuck::cast(transposed(bytemuck::cast(rows)));
            bytemuck::cast([a, b, c, d, e, f, g, h])
        }

        #[inline(always)]
        fn expand(bits: u32) -> Lanes {
            const PLACES: [u32; 32] = {
                let (mut places, mut lane) = ([0; 32], 0);
                while lane < 32 {
                    places[lane] = 1 << lane;
                    lane += 1;
                }
                places
            };
            let mut parts: [__m256i; 4] = bytemuck::cast(PLACES);
            for part in &mut parts {
                // SAFETY: see `Avx2`.
                *part = unsafe { _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32(bits as i32), *part), *part) };
            }
            bytemuck::cast(parts)
        }

        #[inline(always)]
        fn collect(lanes: &Lanes) -> u32 {
            let [a, b, c, d]: [__m256; 4] = bytemuck::cast(*lanes);
            // SAFETY: see `Avx2`.
            let [a, b, c, d] =
                unsafe { [_mm256_movemask_ps(a), _mm256_movemask_ps(b), _mm256_movemask_ps(c), _mm256_movemask_ps(d)] };
            (a | b << 8 | c << 16 | d << 24) as u32
        }
    }
}
