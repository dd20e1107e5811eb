//! The steps for AVX2 and for AVX-512.

use std::arch::x86_64::*;

use super::{Lanes, Simd, Step, Strip, Work};

/// Private, so that it is only used in the steps below, which run where AVX2 is.
struct Avx2;
/// The same for AVX-512, whose hosts all have AVX2.
struct Avx512;

// A closure has the features of the function that it is written in.
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
pub fn for_avx2(work: impl Work) -> Step {
    Box::new(move |wave, group| work.run::<Avx2>(wave, group))
}

#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512vl,avx512bw,avx512dq")]
pub fn for_avx512(work: impl Work) -> Step {
    Box::new(move |wave, group| work.run::<Avx512>(wave, group))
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
        let pairs =
            unsafe { [_mm256_set_m128i(e, a), _mm256_set_m128i(f, b), _mm256_set_m128i(g, c), _mm256_set_m128i(h, d)] };
        bytemuck::cast(transposed(pairs))
    }

    #[inline(always)]
    fn is_in_runs(values: &Lanes, step: u32) -> bool {
        let runs: [__m256i; 4] = bytemuck::cast(*values);
        // SAFETY: see `Avx2`.
        unsafe {
            let steps = _mm256_mullo_epi32(_mm256_set1_epi32(step as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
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
        // Only as far as the second cache, which can have several times as many misses under way as the first.
        // SAFETY: see `Avx2`. A prefetch may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(byte.cast()) }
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
    fn has_nan(lanes: &Lanes) -> bool {
        let [a, b, c, d]: [__m256; 4] = bytemuck::cast(*lanes);
        // SAFETY: see `Avx2`.
        unsafe {
            _mm256_movemask_ps(_mm256_or_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(a, b), _mm256_cmp_ps::<_CMP_UNORD_Q>(c, d)))
                != 0
        }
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

impl Simd for Avx512 {
    #[inline(always)]
    fn to_rows(items: [[u32; 4]; 8]) -> [[u32; 8]; 4] {
        Avx2::to_rows(items)
    }

    #[inline(always)]
    fn to_items(rows: [[u32; 8]; 4]) -> [[u32; 4]; 8] {
        Avx2::to_items(rows)
    }

    #[inline(always)]
    fn is_in_runs(values: &Lanes, step: u32) -> bool {
        Avx2::is_in_runs(values, step)
    }

    #[inline(always)]
    fn prefetch(byte: *const u8) {
        Avx2::prefetch(byte);
    }

    #[inline(always)]
    fn expand(bits: u32) -> Lanes {
        // SAFETY: see `Avx512`.
        bytemuck::cast(unsafe { [_mm512_movm_epi32(bits as u16), _mm512_movm_epi32((bits >> 16) as u16)] })
    }

    #[inline(always)]
    fn collect(lanes: &Lanes) -> u32 {
        let [low, high]: [__m512i; 2] = bytemuck::cast(*lanes);
        // SAFETY: see `Avx512`.
        unsafe { u32::from(_mm512_movepi32_mask(low)) | u32::from(_mm512_movepi32_mask(high)) << 16 }
    }

    #[inline(always)]
    fn has_nan(lanes: &Lanes) -> bool {
        let [low, high]: [__m512; 2] = bytemuck::cast(*lanes);
        // SAFETY: see `Avx512`.
        unsafe { _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(low, high) != 0 }
    }

    #[inline(always)]
    fn blend(into: &mut Lanes, from: &Lanes, bits: u32) {
        let from: [__m512i; 2] = bytemuck::cast(*from);
        let [low, high]: &mut [__m512i; 2] = bytemuck::cast_mut(into);
        // Volatile, as for AVX2. The stores are as wide as the next step's loads, which can then take their values.
        // SAFETY: see `Avx512`. The pointers are references.
        unsafe {
            (&raw mut *low).write_volatile(_mm512_mask_blend_epi32(bits as u16, *low, from[0]));
            (&raw mut *high).write_volatile(_mm512_mask_blend_epi32((bits >> 16) as u16, *high, from[1]));
        }
    }

    type Floats = __m512;

    #[inline(always)]
    fn multiply_add(factor: f32, b: __m512, c: __m512) -> __m512 {
        // SAFETY: see `Avx512`.
        unsafe { _mm512_fmadd_ps(_mm512_set1_ps(factor), b, c) }
    }

    #[inline(always)]
    fn add(a: __m512, b: __m512) -> __m512 {
        // SAFETY: see `Avx512`.
        unsafe { _mm512_add_ps(a, b) }
    }

    #[inline(always)]
    fn widen_halves(words: &Strip) -> [Strip; 2] {
        let words: __m512i = bytemuck::cast(*words);
        // SAFETY: see `Avx512`.
        unsafe {
            let (low, high) = (_mm512_cvtepi32_epi16(words), _mm512_cvtepi32_epi16(_mm512_srli_epi32::<16>(words)));
            bytemuck::cast([_mm512_cvtph_ps(low), _mm512_cvtph_ps(high)])
        }
    }
}
