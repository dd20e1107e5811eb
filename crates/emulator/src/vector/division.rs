//! The three instructions around the Newton steps of a division.
//!
//! Where the manuals' pseudo-code could not give a correctly rounded quotient, this follows their prose: a huge
//! denominator is scaled down, the last step scales either way, and a quotient that is not finite has overflowed.

use gfxasm_isa::Operation::{self, *};

use super::Call;
use crate::emit::Emitter;
use crate::float::{Real, Rounding, fused};
use crate::map::Arithmetic;

/// The power of two by which values are moved away from the ends of the range.
fn step<T: Real>() -> i32 {
    if T::FORMAT == f32::FORMAT { 64 } else { 128 }
}

/// The scaled value, which is the denominator or the numerator, and whether the quotient must be scaled back.
#[inline(always)]
fn scale<T: Real>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let (up, down, same) = (T::power_of_two(step::<T>()), T::power_of_two(-step::<T>()), T::from(1.0));
    let distance = numerator.exponent() - denominator.exponent();
    let is_huge = distance >= (T::FORMAT.bias() + 1) / 4 * 3;
    // Results recorded on RDNA 3 show that the exponents alone suffice, also beside a zero.
    let is_tiny = (distance <= 1 - T::FORMAT.bias()) | ((numerator / denominator).abs() < T::SMALLEST_NORMAL);
    let has_tiny_inverse = denominator.abs() > same / T::SMALLEST_NORMAL;
    // A numerator this small would leave no digits for the remainder.
    let is_faint = numerator.exponent() <= if T::FORMAT == f32::FORMAT { 23 } else { 53 };
    let only = |scaled: T, factor: T| if value == scaled { factor } else { same };
    let (factor, is_skewed) = match () {
        () if is_huge => (only(denominator, up), true),
        () if denominator.exponent() == 0 => (up, false),
        () if has_tiny_inverse & is_tiny => (only(denominator, down), true),
        () if has_tiny_inverse => (down, false),
        () if is_tiny => (only(numerator, up), true),
        () => (if is_faint { up } else { same }, false),
    };
    let has_zero = (numerator == T::from(0.0)) | (denominator == T::from(0.0));
    let scaled = if value.is_nan() { value.quiet() } else { value * factor };
    (if has_zero { T::DEFAULT_NAN } else { scaled }, is_skewed)
}

#[inline(always)]
fn fix_up<T: Real>(quotient: T, denominator: T, numerator: T, overflow: T) -> T {
    let (zero, infinity) = (T::from(0.0), T::from(f32::INFINITY));
    let (above, below) = (numerator.abs(), denominator.abs());
    let vanishes = numerator.exponent() - denominator.exponent() < -T::FORMAT.bias() - T::FORMAT.fraction_bits as i32;
    let magnitude = match () {
        () if (below == zero) | (above == infinity) => infinity,
        () if (below == infinity) | (above == zero) | vanishes => zero,
        () if quotient.is_finite() => quotient.abs(),
        () => overflow,
    };
    let signed = T::of_bits(magnitude.bits() | (numerator.bits() ^ denominator.bits()) & T::FORMAT.sign());
    match () {
        () if numerator.is_nan() => numerator.quiet(),
        () if denominator.is_nan() => denominator.quiet(),
        () if (above == below) & ((above == zero) | (above == infinity)) => T::DEFAULT_NAN,
        () => signed,
    }
}

pub fn apply<T: Real>(emit: &mut Emitter<'_>, operation: Operation, call: &Call) {
    let rounding = call.rounding;
    match operation {
        VDivScale => call.fast(
            emit,
            #[inline(always)]
            |(a, b, c): (T, T, T)| scale(a, b, c),
        ),
        VDivFmas => call.fast(
            emit,
            #[inline(always)]
            move |(a, b, c, is_skewed): (T, T, T, bool)| {
                if !is_skewed && rounding == Rounding::Nearest {
                    return Arithmetic(a.mul_add(b, c));
                }
                let scale = if c.exponent() > T::FORMAT.bias() { step::<T>() } else { -step::<T>() };
                Arithmetic(fused(a, b, Some(c), if is_skewed { scale } else { 0 }, rounding))
            },
        ),
        _ => {
            let overflow = T::of_bits(T::FORMAT.infinity() - u64::from(rounding == Rounding::ToZero));
            call.fast(
                emit,
                #[inline(always)]
                move |(a, b, c): (T, T, T)| fix_up(a, b, c, overflow),
            );
        }
    }
}
