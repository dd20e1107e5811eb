//! Floating point beyond the host's: other rounding modes, 16-bit formats, and NaNs that are the same everywhere.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::map::{Results, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    ToZero,
    /// An inexact result gets an odd last bit, so that rounding it again to fewer bits is as good as rounding once.
    Odd,
}

/// A binary format with infinities, as in IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub const F16: Format = Format { exponent_bits: 5, fraction_bits: 10 };

    #[inline(always)]
    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    #[inline(always)]
    pub const fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }
}

/// f32 and f64. Sixteen-bit floats are computed as f32.
pub trait Real:
    Value
    + Results
    + Send
    + Sync
    + PartialOrd
    + From<f32>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const FORMAT: Format;
    /// What an invalid operation gives.
    const DEFAULT_NAN: Self;
    const SMALLEST_NORMAL: Self;

    fn of_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_signalling(self) -> bool;
    /// Of a NaN.
    fn quiet(self) -> Self;
    /// Of two equal values, the one that is less or greater if -0 is less than 0.
    fn of_equal(self, other: Self, greater: bool) -> Self;
    /// Zero in place of a denormal.
    fn flushed(self) -> Self;
    fn abs(self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;

    /// As it is stored, with the bias.
    #[inline(always)]
    fn exponent(self) -> i32 {
        ((self.bits() & Self::FORMAT.infinity()) >> Self::FORMAT.fraction_bits) as i32
    }

    /// For an exponent of a normal number.
    #[inline(always)]
    fn power_of_two(exponent: i32) -> Self {
        Self::of_bits(((exponent + Self::FORMAT.bias()) as u64) << Self::FORMAT.fraction_bits)
    }
}

macro_rules! real {
    ($type:ident $bits:ident $exponent_bits:literal $fraction_bits:literal $($same:ident)*) => {
        impl Real for $type {
            const FORMAT: Format = Format { exponent_bits: $exponent_bits, fraction_bits: $fraction_bits };
            const DEFAULT_NAN: $type = $type::from_bits($bits::MAX << ($fraction_bits - 1));
            const SMALLEST_NORMAL: $type = $type::MIN_POSITIVE;

            #[inline(always)]
            fn of_bits(bits: u64) -> $type {
                $type::from_bits(bits as $bits)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                $type::is_nan(self)
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                $type::is_finite(self)
            }

            #[inline(always)]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() & 1 << ($fraction_bits - 1) == 0)
            }

            #[inline(always)]
            fn quiet(self) -> $type {
                $type::from_bits(self.to_bits() | 1 << ($fraction_bits - 1))
            }

            #[inline(always)]
            fn of_equal(self, other: $type, greater: bool) -> $type {
                let (own, other) = (self.to_bits(), other.to_bits());
                $type::from_bits(if greater { own & other } else { own | other })
            }

            #[inline(always)]
            fn flushed(self) -> $type {
                if self.abs() < $type::MIN_POSITIVE { $type::copysign(0.0, self) } else { self }
            }

            #[inline(always)]
            fn mul_add(self, factor: $type, addend: $type) -> $type {
                $type::mul_add(self, factor, addend)
            }

            $(#[inline(always)]
            fn $same(self) -> $type {
                $type::$same(self)
            })*
        }
    };
}

real!(f32 u32 8 23 abs floor ceil trunc round_ties_even);
real!(f64 u64 11 52 abs floor ceil trunc round_ties_even);

/// A finite number, `mantissa * 2^exponent`, before it is rounded. After a sum, the lowest bit stands for all below it.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub negative: bool,
    pub mantissa: u128,
    pub exponent: i32,
}

impl Exact {
    /// Of a finite value.
    pub fn of(value: impl Into<f64>) -> Exact {
        let value: f64 = value.into();
        let (fraction, stored) = (value.to_bits() & ((1 << 52) - 1), value.exponent());
        let mantissa = (fraction | u64::from(stored != 0) << 52).into();
        Exact { negative: value.is_sign_negative(), mantissa, exponent: stored.max(1) - 1075 }
    }

    /// Of two values that came from [`Exact::of`].
    pub fn times(self, other: Exact) -> Exact {
        let (negative, exponent) = (self.negative != other.negative, self.exponent + other.exponent);
        Exact { negative, mantissa: self.mantissa * other.mantissa, exponent }
    }

    /// Of two values or products. The rounding only decides the sign of a zero.
    pub fn plus(self, other: Exact, rounding: Rounding) -> Exact {
        let aligned = |value: Exact| match value.mantissa.leading_zeros() {
            128 => Exact { exponent: i32::MIN / 2, ..value },
            zeros => {
                Exact { mantissa: value.mantissa << (zeros - 2), exponent: value.exponent + 2 - zeros as i32, ..value }
            }
        };
        let (a, b) = (aligned(self), aligned(other));
        let (large, small) = if (a.exponent, a.mantissa) >= (b.exponent, b.mantissa) { (a, b) } else { (b, a) };
        let distance = (large.exponent - small.exponent).min(127) as u32;
        let shifted = small.mantissa >> distance | u128::from(small.mantissa & ((1 << distance) - 1) != 0);
        let adds = large.negative == small.negative;
        let mantissa = if adds { large.mantissa + shifted } else { large.mantissa - shifted };
        let negative = if mantissa == 0 && !adds { rounding == Rounding::Down } else { large.negative };
        Exact { negative, mantissa, exponent: large.exponent }
    }

    pub fn scaled(self, exponent: i32) -> Exact {
        Exact { exponent: self.exponent + exponent.clamp(-1 << 14, 1 << 14), ..self }
    }

    pub fn to_bits(self, format: Format, rounding: Rounding) -> u64 {
        let sign = if self.negative { format.sign() } else { 0 };
        let Some(top) = self.mantissa.checked_ilog2() else { return sign };
        let binade = (self.exponent + top as i32).max(1 - format.bias());
        let (kept, half, rest) = match binade - format.fraction_bits as i32 - self.exponent {
            dropped @ ..=0 => (self.mantissa << -dropped, false, false),
            dropped @ ..=128 => {
                let with_half = self.mantissa >> (dropped - 1);
                (with_half >> 1, with_half & 1 != 0, with_half << (dropped - 1) != self.mantissa)
            }
            _ => (0, false, true),
        };
        let is_away = rounding == if self.negative { Rounding::Down } else { Rounding::Up };
        let rounds_up = match rounding {
            Rounding::Nearest => half && (rest || kept & 1 != 0),
            Rounding::Odd => (half || rest) && kept & 1 == 0,
            _ => (half || rest) && is_away,
        };
        // The leading bit of what is kept adds the last one to the exponent.
        let bits = (((binade + format.bias() - 1) as u128) << format.fraction_bits) + kept + u128::from(rounds_up);
        let largest = format.infinity() - u64::from(rounding != Rounding::Nearest && !is_away);
        sign | bits.min(largest.into()) as u64
    }

    pub fn rounded<T: Real>(self, rounding: Rounding) -> T {
        T::of_bits(self.to_bits(T::FORMAT, rounding))
    }
}

/// `(a * b + c) * 2^scale`, rounded once.
pub fn fused<T: Real>(a: T, b: T, c: Option<T>, scale: i32, rounding: Rounding) -> T {
    if !(a.is_finite() && b.is_finite() && c.is_none_or(T::is_finite)) {
        return c.map_or(a * b, |c| a.mul_add(b, c));
    }
    let product = Exact::of(a).times(Exact::of(b));
    c.map_or(product, |c| product.plus(Exact::of(c), rounding)).scaled(scale).rounded(rounding)
}

/// `a * b + c` rounded to odd, which a narrower format can then be rounded from.
#[inline(always)]
pub fn fused_to_odd(a: f32, b: f32, c: f32) -> f32 {
    #[inline(always)]
    fn to_odd(bits: u64, is_inexact: bool, is_too_large: bool) -> u64 {
        if is_inexact { (bits - u64::from(is_too_large)) | 1 } else { bits }
    }
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + addend;
    let part = sum - product;
    let error = (product - (sum - part)) + (addend - part);
    let sum = f64::from_bits(to_odd(sum.to_bits(), error.abs() > 0.0, (error < 0.0) != (sum < 0.0)));
    let narrow = sum as f32;
    let excess = f64::from(narrow).abs() - sum.abs();
    f32::from_bits(to_odd(narrow.to_bits().into(), excess.abs() > 0.0, excess > 0.0) as u32)
}

/// From the low 16 bits. A signalling NaN stays one.
#[inline(always)]
pub fn from_f16(bits: u32) -> f32 {
    let moved = (bits & 0x7fff) << 13;
    let magnitude = match moved {
        0x0f80_0000.. => moved | 0x7000_0000,
        0x0080_0000.. => moved + 0x3800_0000,
        _ => (moved as i32 as f32 * f32::power_of_two(-37)).to_bits(),
    };
    f32::from_bits(magnitude | (bits & 0x8000) << 16)
}

/// To the nearest. With `saturates`, a finite value stays finite.
#[inline(always)]
pub fn to_f16(value: f32, saturates: bool) -> u32 {
    let bits = value.abs().to_bits();
    // Adding a half leaves the denormal's bits, rounded, at the bottom.
    let small = (value.abs() + 0.5).to_bits().wrapping_sub(0x3f00_0000);
    let normal =
        (bits.wrapping_sub(0x3800_0000 - 0xfff).wrapping_add(bits >> 13 & 1) >> 13).min(0x7c00 - u32::from(saturates));
    let special = if bits > 0x7f80_0000 { 0x7e00 | bits >> 13 & 0x1ff } else { 0x7c00 };
    let finite = if bits < 0x3880_0000 { small } else { normal };
    (if bits >= 0x7f80_0000 { special } else { finite }) | value.to_bits() >> 16 & 0x8000
}

pub fn to_f16_rounding(value: f32, rounding: Rounding, saturates: bool) -> u32 {
    if !value.is_finite() {
        return to_f16(value, false);
    }
    let bits = Exact::of(value).to_bits(Format::F16, rounding) as u32;
    bits - u32::from(saturates && bits & 0x7fff == 0x7c00)
}

/// Zero in place of a denormal, if `flushes`.
#[inline(always)]
pub fn flush_f16(bits: u32, flushes: bool) -> u32 {
    if flushes & (bits & 0x7c00 == 0) { bits & 0x8000 } else { bits }
}

/// To the nearest.
#[inline(always)]
pub fn to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    if value.is_nan() { bits >> 16 | 0x40 } else { bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seeded bits, with exponents close enough for sums to cancel.
    fn doubles() -> impl Iterator<Item = f64> {
        let mut state = 0x9e37_79b9_7f4a_7c15_u64;
        std::iter::repeat_with(move || {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            let bits = (state ^ state >> 31) & u64::MAX << (state >> 58);
            f64::from_bits(if state >> 40 & 1 == 0 { bits } else { bits & !(0x7f8 << 52) | 0x3f8 << 52 })
        })
        .filter(|value| value.is_finite())
    }

    #[test]
    fn exact_arithmetic_agrees_with_the_host_and_brackets_it() {
        let values: Vec<f64> = doubles().take(30_000).collect();
        for &[a, b, c] in values.array_windows() {
            let [nearest, up, down] =
                [Rounding::Nearest, Rounding::Up, Rounding::Down].map(|mode| fused(a, b, Some(c), 0, mode));
            assert_eq!(nearest.to_bits(), a.mul_add(b, c).to_bits(), "{a:e} {b:e} {c:e}");
            assert!((nearest == up || nearest == down) && (up == down || up == down.next_up()), "{a:e} {b:e} {c:e}");
            assert_eq!(Exact::of(a).rounded::<f32>(Rounding::Nearest).to_bits(), (a as f32).to_bits());
            let [a, b, c] = [a, b, c].map(|value| value as f32);
            if a.is_finite() && b.is_finite() && c.is_finite() {
                assert_eq!(fused_to_odd(a, b, c).to_bits(), fused(a, b, Some(c), 0, Rounding::Odd).to_bits());
                assert_eq!(to_f16(a, false), to_f16_rounding(a, Rounding::Nearest, false));
            }
        }
    }

    #[test]
    fn every_f16_comes_back_and_its_midpoints_go_to_even() {
        assert_eq!([0x3c00, 0xc500, 1].map(from_f16), [1.0, -5.0, 1.0 / 16_777_216.0]);
        for bits in 0..0x7c00 {
            assert_eq!(to_f16(from_f16(bits), false), bits);
            let next = if bits == 0x7bff { 65536.0 } else { from_f16(bits + 1) };
            assert_eq!(to_f16(from_f16(bits).midpoint(next), false), bits + (bits & 1));
        }
        assert_eq!([to_f16(1e9, true), to_f16(f32::INFINITY, true)], [0x7bff, 0x7c00]);
    }
}
