//! Compiles a step once for each of the host's vector instruction sets, and chooses one at run time.
//!
//! Steps are loops over 32 lanes, which the compiler vectorises. Only what it does not find by itself is written with
//! intrinsics. On other hosts than x86-64 the portable code is all there is: NEON is part of aarch64's baseline.

// Calling code for an instruction set that was detected at run time is unsafe, and makes kernels several times as fast.
#![allow(unsafe_code)]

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

    /// Whether any lane's top bit is set.
    #[inline(always)]
    fn any(lanes: &Lanes) -> bool {
        lanes.0.iter().fold(0, |all, value| all | value) >> 31 != 0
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

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Lanes, Simd, Step, Strip, Work};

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
        fn is_in_runs(values: &Lanes, step: u32) -> bool {
            let runs: [__m256i; 4] = bytemuck::cast(*values);
            // SAFETY: see `Avx2`.
            unsafe {
                let steps =
                    _mm256_mullo_epi32(_mm256_set1_epi32(step as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
                let mut differences = _mm256_setzero_si256();
                for &run in &runs {
                    let expected = _mm256_add_epi32(_mm256_broadcastd_epi32(_mm256_castsi256_si128(run)), steps);
                    differences = _mm256_or_si256(differences, _mm256_xor_si256(run, expected));
                }
                _mm256_testz_si256(differences, differences) != 0
            }
        }

        #[inline(always)]
        fn prefetch(byte: *const u8) {
            // SAFETY: see `Avx2`. A prefetch may name any address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(byte.cast()) }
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

        #[inline(always)]
        fn any(lanes: &Lanes) -> bool {
            let [a, b, c, d]: [__m256; 4] = bytemuck::cast(*lanes);
            // SAFETY: see `Avx2`.
            unsafe { _mm256_movemask_ps(_mm256_or_ps(_mm256_or_ps(a, b), _mm256_or_ps(c, d))) != 0 }
        }

        #[inline(always)]
        fn blend(into: &mut Lanes, from: &Lanes, bits: u32) {
            let [from, mask]: [[__m256; 4]; 2] = bytemuck::cast([*from, Self::expand(bits)]);
            let into: &mut [__m256; 4] = bytemuck::cast_mut(into);
            for part in 0..4 {
                // Volatile, or the compiler makes a masked store of it, which is slow on AMD's processors.
                // SAFETY: see `Avx2`. The pointer is a reference.
                unsafe { (&raw mut into[part]).write_volatile(_mm256_blendv_ps(into[part], from[part], mask[part])) }
            }
        }

        type Floats = [__m256; 2];

        #[inline(always)]
        fn multiply_add(factor: f32, b: [__m256; 2], c: [__m256; 2]) -> [__m256; 2] {
            // SAFETY: see `Avx2`.
            unsafe {
                let factor = _mm256_set1_ps(factor);
                [_mm256_fmadd_ps(factor, b[0], c[0]), _mm256_fmadd_ps(factor, b[1], c[1])]
            }
        }

        #[inline(always)]
        fn add(a: [__m256; 2], b: [__m256; 2]) -> [__m256; 2] {
            // SAFETY: see `Avx2`.
            unsafe { [_mm256_add_ps(a[0], b[0]), _mm256_add_ps(a[1], b[1])] }
        }

        #[inline(always)]
        fn widen_halves(words: &Strip) -> [Strip; 2] {
            const LOW_HALVES_FIRST: [u8; 16] = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];
            let (words, mut wide): ([__m256i; 2], [[__m256; 2]; 2]) =
                (bytemuck::cast(*words), bytemuck::Zeroable::zeroed());
            for part in 0..2 {
                // SAFETY: see `Avx2`.
                unsafe {
                    let sorted = _mm256_shuffle_epi8(words[part], bytemuck::cast([LOW_HALVES_FIRST; 2]));
                    let sorted = _mm256_permute4x64_epi64::<0b11_01_10_00>(sorted);
                    wide[0][part] = _mm256_cvtph_ps(_mm256_castsi256_si128(sorted));
                    wide[1][part] = _mm256_cvtph_ps(_mm256_extracti128_si256::<1>(sorted));
                }
            }
            bytemuck::cast(wide)
        }
    }
}
