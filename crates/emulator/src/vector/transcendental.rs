//! The transcendental unit. Hardware is within about one unit in the last place, by tables that are not published.
//!
//! These are computed in f64 from sums and products alone, so they are nearly always the nearest f32, and are the same
//! on every host, which the host's own library would not be.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use gfxasm_isa::Operation::{self, *};

use super::Call;
use crate::emit::Emitter;
use crate::float::{Exact, Real, Rounding};
use crate::map::Arithmetic;

/// 1/0!, 1/1!, and so on.
const INVERSE_FACTORIALS: [f64; 16] = {
    let (mut all, mut index) = ([1.0; 16], 1);
    while index < all.len() {
        all[index] = all[index - 1] / index as f64;
        index += 1;
    }
    all
};

/// The sum of `coefficient(n) * x^n` for n below `count`.
#[inline(always)]
fn series(x: f64, count: usize, coefficient: impl Fn(usize) -> f64) -> f64 {
    let (mut sum, mut n) = (coefficient(count - 1), count - 1);
    while n > 0 {
        n -= 1;
        sum = sum * x + coefficient(n);
    }
    sum
}

#[inline(always)]
fn exp2(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let x = x.clamp(-200.0, 200.0);
    let whole = x + ROUNDER;
    let power = f64::from_bits(whole.to_bits().wrapping_add(1023) << 52);
    series((x - (whole - ROUNDER)) * LN_2, 10, |n| INVERSE_FACTORIALS[n]) * power
}

#[inline(always)]
fn log2(x: f32) -> f32 {
    let mantissa = f64::from(f32::from_bits(x.to_bits() & 0x7f_ffff | 0x3f80_0000));
    let is_large = mantissa > SQRT_2;
    let (near_one, exponent) =
        (if is_large { mantissa / 2.0 } else { mantissa }, x.exponent() - 127 + i32::from(is_large));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let usual = f64::from(exponent) + 2.0 * LOG2_E * ratio * series(ratio * ratio, 7, |n| 1.0 / (2 * n + 1) as f64);
    match () {
        () if x == 0.0 => f32::NEG_INFINITY,
        () if x < 0.0 => f32::NAN,
        () if x.is_finite() => usual as f32,
        () => x,
    }
}

/// Of an angle in whole turns, from -1/2 to 1/2.
#[inline(always)]
fn sine(turns: f64) -> f64 {
    let folded = if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns } * TAU;
    folded * series(-folded * folded, 8, |n| INVERSE_FACTORIALS[2 * n + 1])
}

#[inline(always)]
fn part_of_turn(turns: f32) -> f64 {
    if turns == 0.0 { turns } else { turns - turns.round_ties_even() }.into()
}

fn tanh(x: f64) -> f64 {
    let raised = exp2(2.0 * LOG2_E * x);
    if x.abs() < 0.01 {
        x * series(x * x, 3, |n| [1.0, -1.0 / 3.0, 2.0 / 15.0][n])
    } else {
        (raised - 1.0) / (raised + 1.0)
    }
}

#[inline(always)]
fn inverse_root(x: f32) -> f32 {
    (1.0 / f64::from(x).sqrt()) as f32
}

/// What gfx6 and gfx7's variants make of an infinity: the largest number, or zero.
fn without_infinity<T: Real>(operation: Operation, value: T) -> T {
    let magnitude = if matches!(operation, VRcpLegacy | VRsqLegacy) { 0 } else { T::FORMAT.infinity() - 1 };
    if value.is_finite() || value.is_nan() { value } else { T::of_bits(value.bits() & T::FORMAT.sign() | magnitude) }
}

/// For the operations that take and give no denormal f32 in any mode.
fn flushing(emit: &mut Emitter<'_>, call: &Call, function: impl Fn(f32) -> f32 + Send + Sync + 'static) {
    call.fast(
        emit,
        #[inline(always)]
        move |(a,): (f32,)| Arithmetic(function(a.flushed()).flushed()),
    );
}

/// None if the operation is none of these.
pub fn apply(emit: &mut Emitter<'_>, operation: Operation, call: &Call) -> Option<()> {
    match (operation, call.source.bits) {
        (VRcp, 64) => call.fast(emit, |(a,): (f64,)| Arithmetic(1.0 / a)),
        (VSqrt, 64) => call.fast(emit, |(a,): (f64,)| Arithmetic(a.sqrt())),
        (VRsq, 64) => call.fast(emit, |(a,): (f64,)| Arithmetic(1.0 / a.sqrt())),
        (VRcpClamp, 64) => call.slow(emit, |(a,): (f64,)| Arithmetic(without_infinity(VRcpClamp, 1.0 / a))),
        (VRsqClamp, 64) => call.slow(emit, |(a,): (f64,)| Arithmetic(without_infinity(VRsqClamp, 1.0 / a.sqrt()))),
        (VRcp | VRcpIflag, _) => flushing(emit, call, |a| 1.0 / a),
        (VSqrt, _) => flushing(emit, call, f32::sqrt),
        (VRsq, _) => flushing(emit, call, inverse_root),
        (VExp | VExpLegacy, _) => flushing(
            emit,
            call,
            #[inline(always)]
            |a| exp2(a.into()) as f32,
        ),
        (VLog | VLogLegacy, _) => flushing(emit, call, log2),
        (VSin, _) => call.fast(
            emit,
            #[inline(always)]
            |(a,): (f32,)| Arithmetic(sine(part_of_turn(a)) as f32),
        ),
        (VCos, _) => call.fast(
            emit,
            #[inline(always)]
            |(a,): (f32,)| Arithmetic(sine(0.25 - part_of_turn(a).abs()) as f32),
        ),
        (VTanh, _) => call.slow(emit, |(a,): (f32,)| Arithmetic(tanh(a.into()) as f32)),
        (VRcpClamp | VRcpLegacy | VRsqClamp | VRsqLegacy | VLogClamp, _) => call.slow(emit, move |(a,): (f32,)| {
            let plain = match operation {
                VRcpClamp | VRcpLegacy => 1.0 / a.flushed(),
                VLogClamp => log2(a.flushed()),
                _ => inverse_root(a.flushed()),
            };
            Arithmetic(without_infinity(operation, plain.flushed()))
        }),
        _ => return None,
    }
    emit.approximate();
    Some(())
}

/// The first 1201 bits of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The `part`th run of 53 bits of 2/π that matter to the angle, at its place value.
pub fn part_of_two_over_pi(angle: f64, part: u32) -> f64 {
    let skipped = 53 * (part as i32 & 31) + (angle.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let mantissa = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    // For the largest angles it is scaled up, or it would be a denormal.
    let exponent = -53 - skipped + if angle.exponent() >= 1968 { 128 } else { 0 };
    Exact { negative: false, mantissa, exponent }.rounded(Rounding::ToZero)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_within_one_unit_of_the_hosts() {
        for bits in (0x3000_0000..0x4300_0000u32).step_by(20_011).flat_map(|bits| [bits, bits | 1 << 31]) {
            let (a, x) = (f32::from_bits(bits), f64::from(f32::from_bits(bits)));
            let turn = part_of_turn(a);
            let pairs = [
                (exp2(x), x.exp2()),
                (log2(a.abs()).into(), x.abs().log2()),
                (sine(turn), (turn * TAU).sin()),
                (sine(0.25 - turn.abs()), (turn * TAU).cos()),
                (tanh(x), x.tanh()),
            ];
            for (index, (ours, hosts)) in pairs.into_iter().enumerate() {
                assert!((ours - hosts).abs() <= hosts.abs() * 6.1e-8 + 1e-15, "{index} of {a}: {ours} and {hosts}");
            }
        }
    }
}
