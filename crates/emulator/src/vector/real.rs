//! Arithmetic on floats. Sixteen-bit sources come as f32, and their results are rounded again later.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Element, NumberFormat};

use super::{Call, division, transcendental};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::float::{Real, Rounding, flush_f16, from_f16, fused, fused_to_odd, to_f16_rounding};
use crate::map::Arithmetic;

/// Whether it flushes denormals of this type in any mode.
pub fn never_has_denormals(operation: Operation, element: Element) -> bool {
    element.format == NumberFormat::Float
        && match operation {
            VMad | VMac | VMadDx9Zero | VMacDx9Zero => true,
            VMadMix | VFmaDx9Zero | VFmacDx9Zero | VCubema | VCubesc | VCubetc | VCubeid => element.bits == 32,
            _ => false,
        }
}

/// Whether its result is one of its sources.
pub fn is_choice(operation: Operation) -> bool {
    matches!(operation, VMin | VMax | VMin3 | VMax3 | VMed3 | VMinmax | VMaxmin | VMinLegacy | VMaxLegacy)
        || matches!(operation, VMinimum | VMaximum | VMinimum3 | VMaximum3 | VMinimummaximum | VMaximumminimum)
}

pub fn apply<T: Real>(emit: &mut Emitter<'_>, operation: Operation, call: Call) -> Translated {
    match operation {
        _ if is_choice(operation) => choice::<T>(emit, operation, &call),
        VAdd | VSub | VMul | VFma | VFmac => basic::<T>(emit, operation, &call),
        VMad | VMac | VMadMix | VMulDx9Zero | VMadDx9Zero | VMacDx9Zero | VFmaDx9Zero | VFmacDx9Zero | VMullit => {
            legacy(emit, operation, &call);
        }
        VCubeid | VCubesc | VCubetc | VCubema => call.slow(emit, move |xyz| Arithmetic(cube(operation, xyz))),
        VDivScale | VDivFmas | VDivFixup => division::apply::<T>(emit, operation, &call),
        VFloor => call.fast(emit, |(a,): (T,)| Arithmetic(a.floor())),
        VCeil => call.fast(emit, |(a,): (T,)| Arithmetic(a.ceil())),
        VTrunc => call.fast(emit, |(a,): (T,)| Arithmetic(a.trunc())),
        VRndne => call.fast(emit, |(a,): (T,)| Arithmetic(a.round_ties_even())),
        VFract => {
            let (one, rounding) = (T::from(1.0), call.rounding);
            let digits = if call.result.bits == 16 { 11 } else { T::FORMAT.fraction_bits as i32 + 1 };
            let most = one - T::power_of_two(-digits);
            let bounded = move |rest: T| Arithmetic(if rest > most { most } else { rest });
            match rounding {
                Rounding::Nearest => call.fast(emit, move |(a,): (T,)| bounded(a - a.floor())),
                _ => call.slow(emit, move |(a,): (T,)| bounded(fused(a, one, Some(-a.floor()), 0, rounding))),
            }
        }
        VLdexp if T::FORMAT == f32::FORMAT && call.rounding == Rounding::Nearest => {
            // The result of a 16-bit float must stay finite here, in case overflow is to saturate.
            let most = if call.result.bits == 16 { 64 } else { 512 };
            call.fast(emit, move |(a, b): (f32, i32)| {
                Arithmetic((f64::from(a) * f64::power_of_two(b.max(-most).min(most))) as f32)
            });
        }
        VLdexp => {
            let rounding = call.rounding;
            call.slow(emit, move |(a, b): (T, i32)| Arithmetic(fused(a, T::from(1.0), None, b, rounding)));
        }
        VFrexpExp => call.fast(emit, |(a,): (T,)| split(a).1),
        VFrexpMant => call.fast(emit, |(a,): (T,)| Arithmetic(split(a).0)),
        VTrigPreop => call.slow(emit, |(a, b): (f64, u32)| transcendental::part_of_two_over_pi(a, b)),
        _ => return transcendental::apply(emit, operation, &call).ok_or(THIS_INSTRUCTION),
    }
    Ok(())
}

/// As C's `frexp` does. Zero and what is not finite stay as they are, with the exponent zero.
#[inline(always)]
fn split<T: Real>(value: T) -> (T, i32) {
    let (format, is_denormal) = (T::FORMAT, value.abs() < T::SMALLEST_NORMAL);
    let (normal, scale) = if is_denormal { (value * T::power_of_two(64), 64) } else { (value, 0) };
    let mantissa = T::of_bits(normal.bits() & !format.infinity() | T::from(0.5).bits());
    let is_usual = value.is_finite() & (value != T::from(0.0));
    if is_usual { (mantissa, normal.exponent() + 1 - format.bias() - scale) } else { (value, 0) }
}

fn basic<T: Real>(emit: &mut Emitter<'_>, operation: Operation, call: &Call) {
    let (rounding, one) = (call.rounding, T::from(1.0));
    // A sum or a product of 16-bit floats can be rounded twice without harm, since f32 has over twice their digits.
    match (operation, rounding) {
        (VAdd, Rounding::Nearest) => call.fast(emit, |(a, b): (T, T)| Arithmetic(a + b)),
        (VSub, Rounding::Nearest) => call.fast(emit, |(a, b): (T, T)| Arithmetic(a - b)),
        (VMul, Rounding::Nearest) => call.fast(emit, |(a, b): (T, T)| Arithmetic(a * b)),
        (_, Rounding::Nearest) if call.result.bits == 16 => call.fast(
            emit,
            #[inline(always)]
            |(a, b, c): (f32, f32, f32)| Arithmetic(fused_to_odd(a, b, c)),
        ),
        (_, Rounding::Nearest) => call.fast(emit, |(a, b, c): (T, T, T)| Arithmetic(a.mul_add(b, c))),
        (VMul, _) => call.slow(emit, move |(a, b): (T, T)| Arithmetic(fused(a, b, None, 0, rounding))),
        _ => {
            // Rounding to odd cannot know the sign of a sum that cancels.
            let of_zero = emit.mode.rounding(call.result);
            let sum = move |a: T, b: T, c: T| match fused(a, b, Some(c), 0, rounding) {
                zero if zero == T::from(0.0) => Arithmetic(fused(a, b, Some(c), 0, of_zero)),
                other => Arithmetic(other),
            };
            match operation {
                VAdd => call.slow(emit, move |(a, b): (T, T)| sum(a, one, b)),
                VSub => call.slow(emit, move |(a, b): (T, T)| sum(a, one, -b)),
                _ => call.slow(emit, move |(a, b, c): (T, T, T)| sum(a, b, c)),
            }
        }
    }
}

/// Multiply-adds that round their product, and products in which zero times anything is zero.
fn legacy(emit: &mut Emitter<'_>, operation: Operation, call: &Call) {
    let (rounding, is_half, of_halves) = (call.rounding, call.source.bits == 16, emit.mode.rounding(call.source));
    let product = move |a: f32, b: f32| match operation {
        VMulDx9Zero | VMadDx9Zero | VMacDx9Zero | VMullit if a == 0.0 || b == 0.0 => 0.0,
        _ if is_half => from_f16(flush_f16(to_f16_rounding(a * b, of_halves, false), true)),
        _ => fused(a, b, None, 0, rounding),
    };
    match operation {
        VMad | VMac | VMadMix if !is_half && rounding == Rounding::Nearest => {
            call.fast(emit, |(a, b, c): (f32, f32, f32)| Arithmetic((a * b).flushed() + c));
        }
        VMulDx9Zero => call.slow(emit, move |(a, b): (f32, f32)| Arithmetic(product(a, b))),
        _ => call.slow(emit, move |(a, b, c): (f32, f32, f32)| {
            Arithmetic(match operation {
                VMullit if b > f32::MIN && c > 0.0 => product(a, b),
                VMullit => f32::MIN,
                VFmaDx9Zero | VFmacDx9Zero if a == 0.0 || b == 0.0 => c,
                VFmaDx9Zero | VFmacDx9Zero => fused(a, b, Some(c), 0, rounding),
                _ => fused(product(a, b).flushed(), 1.0, Some(c), 0, rounding),
            })
        }),
    }
}

/// The face of a cube that a direction points at, its two coordinates there, or twice its largest component.
fn cube(operation: Operation, (x, y, z): (f32, f32, f32)) -> f32 {
    let unless_negative = |major: f32, value: f32| if major < 0.0 { -value } else { value };
    let (face, major, across, down) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, z, unless_negative(z, x), -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, unless_negative(y, z))
    } else {
        (0.0, x, unless_negative(x, -z), -y)
    };
    match operation {
        VCubeid => face + f32::from(major < 0.0),
        VCubesc => across,
        VCubetc => down,
        _ => 2.0 * major,
    }
}

/// The lesser or the greater, where -0 is less than 0. It is `b` if either is a NaN.
#[inline(always)]
fn extreme<T: Real, const GREATER: bool>(a: T, b: T) -> T {
    let is_a = if GREATER { a > b } else { a < b };
    let unequal = if is_a { a } else { b };
    if a == b { a.of_equal(b, GREATER) } else { unequal }
}

/// Prefers a number to a NaN. In IEEE mode a signalling NaN is passed on all the same.
#[inline(always)]
fn number<T: Real, const GREATER: bool>(a: T, b: T, is_ieee: bool) -> T {
    let without_b = if a.is_nan() { a.quiet() } else { a };
    let usual = if b.is_nan() { without_b } else { extreme::<T, GREATER>(a, b) };
    let unless_a = if is_ieee & b.is_signalling() { b.quiet() } else { usual };
    if is_ieee & a.is_signalling() { a.quiet() } else { unless_a }
}

/// Prefers a NaN to a number, and a signalling one most.
#[inline(always)]
fn strict<T: Real, const GREATER: bool>(a: T, b: T) -> T {
    let unless_a = if b.is_nan() { b.quiet() } else { extreme::<T, GREATER>(a, b) };
    if a.is_signalling() | a.is_nan() & !b.is_signalling() { a.quiet() } else { unless_a }
}

fn choice<T: Real>(emit: &mut Emitter<'_>, operation: Operation, call: &Call) {
    let is_ieee = emit.mode.is_ieee(emit.processor);
    // The operations on three values are two of those on two.
    let (first, second) = match operation {
        VMin3 => (VMin, VMin),
        VMax3 => (VMax, VMax),
        VMinmax => (VMin, VMax),
        VMaxmin => (VMax, VMin),
        VMinimum3 => (VMinimum, VMinimum),
        VMaximum3 => (VMaximum, VMaximum),
        VMinimummaximum => (VMinimum, VMaximum),
        VMaximumminimum => (VMaximum, VMinimum),
        VMin => {
            return call.fast(
                emit,
                #[inline(always)]
                move |(a, b): (T, T)| number::<T, false>(a, b, is_ieee),
            );
        }
        VMax => {
            return call.fast(
                emit,
                #[inline(always)]
                move |(a, b): (T, T)| number::<T, true>(a, b, is_ieee),
            );
        }
        VMinimum => {
            return call.fast(
                emit,
                #[inline(always)]
                |(a, b): (T, T)| strict::<T, false>(a, b),
            );
        }
        VMaximum => {
            return call.fast(
                emit,
                #[inline(always)]
                |(a, b): (T, T)| strict::<T, true>(a, b),
            );
        }
        VMinLegacy => return call.slow(emit, |(a, b): (T, T)| if a < b { a } else { b }),
        VMaxLegacy => return call.slow(emit, |(a, b): (T, T)| if a >= b { a } else { b }),
        _ => {
            return call.fast(
                emit,
                #[inline(always)]
                move |(a, b, c): (f32, f32, f32)| {
                    let (low, high) = (extreme::<f32, false>(a, b), extreme::<f32, true>(a, b));
                    let middle = extreme::<f32, true>(low, extreme::<f32, false>(high, c));
                    let least = number::<f32, false>(number::<f32, false>(a, b, is_ieee), c, is_ieee);
                    if a.is_nan() | b.is_nan() | c.is_nan() { least } else { middle }
                },
            );
        }
    };
    let row = emit.temporary(2);
    let of_two = Call { inputs: call.inputs[..2].to_vec(), target: crate::map::Target::whole(row), ..*call };
    choice::<T>(emit, first, &of_two);
    choice::<T>(emit, second, &Call { inputs: vec![crate::map::Input::Rows(row), call.inputs[2]], ..*call });
}
