//! Conversions between integers and floats of 16 bits or more.

use gfxasm_isa::NumberFormat;
use gfxasm_isa::Operation::{self, *};

use super::integer::{range, saturate_and_pack};
use super::{Call, is_float};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::float::{Exact, Real, Rounding, flush_f16, from_f16, to_bf16, to_f16, to_f16_rounding};

pub fn is_conversion(operation: Operation) -> bool {
    matches!(operation, VCvt | SCvtHi | VCvtFloor | VCvtNearest | VCvtOff | VCvtNorm | VPack)
        || matches!(operation, VCvtUbyte0 | VCvtUbyte1 | VCvtUbyte2 | VCvtUbyte3 | VCvtIntoByte | VCvtPkaccum)
        || matches!(operation, VCvtPk | VCvtPkRtz | VCvtPkNorm)
}

#[inline(always)]
fn quieted(value: f32) -> f32 {
    if value.is_nan() { value.quiet() } else { value }
}

/// A NaN keeps its sign and the top of its payload.
#[inline(always)]
fn widened(value: f32) -> f64 {
    let bits = u64::from(value.to_bits());
    if value.is_nan() {
        f64::from_bits(bits >> 31 << 63 | 0xfff << 51 | (bits & 0x7f_ffff) << 29)
    } else {
        value.into()
    }
}

#[inline(always)]
fn narrowed(value: f64) -> f32 {
    let bits = value.to_bits();
    let nan = (bits >> 63 << 31 | 0x7fc0_0000 | bits >> 29 & 0x7f_ffff) as u32;
    if value.is_nan() { f32::from_bits(nan) } else { value as f32 }
}

/// Toward zero, with the nearest bound for what is too large, and zero for a NaN.
#[inline(always)]
fn whole(value: f64, least: f64, greatest: f64) -> u32 {
    let bounded = if value > greatest {
        greatest
    } else if value < least {
        least
    } else {
        value
    };
    // Adding this leaves a whole number in the low bits, which vectorises where a cast that saturates does not.
    if value.is_nan() { 0 } else { (bounded.trunc() + 1.5 * f64::power_of_two(52)).to_bits() as u32 }
}

fn plain(emit: &mut Emitter<'_>, call: &Call) {
    let (source, result, rounding, is_signed) = (call.source, call.result, call.rounding, call.is_signed());
    let number = move |a: u32| if is_signed { f64::from(a as i32) } else { f64::from(a) };
    let (least, greatest) = (range(result).0 as f64, range(result).1 as f64);
    // An f32 holds every 16-bit integer.
    let rounds_usually = rounding == Rounding::Nearest || source.bits == 16;
    match ((is_float(source), source.bits == 64), (is_float(result), result.bits == 64)) {
        ((false, _), (false, _)) => emit.copy(call.inputs[0], 1, call.target),
        ((false, _), (true, true)) => call.fast(emit, move |(a,): (u32,)| number(a)),
        ((false, _), _) if rounds_usually && is_signed => call.fast(emit, |(a,): (i32,)| a as f32),
        ((false, _), _) if rounds_usually => call.fast(emit, |(a,): (u32,)| a as f32),
        ((false, _), _) => call.slow(emit, move |(a,): (u32,)| Exact::of(number(a)).rounded::<f32>(rounding)),
        ((true, false), (false, _)) => call.fast(emit, move |(a,): (f32,)| whole(a.into(), least, greatest)),
        ((true, true), (false, _)) => call.fast(emit, move |(a,): (f64,)| whole(a, least, greatest)),
        ((true, false), (true, false)) => call.fast(emit, |(a,): (f32,)| quieted(a)),
        ((true, false), (true, true)) => call.fast(emit, |(a,): (f32,)| widened(a)),
        _ if rounds_usually => call.fast(emit, |(a,): (f64,)| narrowed(a)),
        _ => call
            .slow(emit, move |(a,): (f64,)| if a.is_finite() { Exact::of(a).rounded(rounding) } else { narrowed(a) }),
    }
}

pub fn apply(emit: &mut Emitter<'_>, operation: Operation, call: Call) -> Translated {
    let (source, result, rounding) = (call.source, call.result, call.rounding);
    let (saturates, flushes) = (emit.mode.saturates_overflow(), emit.mode.flushes_results(result));
    let normalised = move |a: f32| {
        let greatest = range(result).1 as f64;
        (f64::from(a).clamp(-1.0, 1.0) * greatest).round_ties_even() as i128
    };
    match operation {
        VCvt => plain(emit, &call),
        SCvtHi => {
            let flushes = emit.mode.flushes_sources(source);
            call.slow(emit, move |(a,): (u32,)| quieted(from_f16(flush_f16(a >> 16, flushes))));
        }
        VCvtFloor => call.slow(emit, |(a,): (f32,)| a.floor() as i32),
        VCvtNearest => call.slow(emit, |(a,): (f32,)| (f64::from(a) + 0.5).floor() as i32),
        VCvtOff => call.slow(emit, |(a,): (i32,)| (a << 28 >> 28) as f32 / 16.0),
        VCvtUbyte0 | VCvtUbyte1 | VCvtUbyte2 | VCvtUbyte3 => {
            let shift = 8 * [VCvtUbyte0, VCvtUbyte1, VCvtUbyte2].iter().take_while(|it| **it != operation).count();
            call.fast(emit, move |(a,): (i32,)| (a >> shift & 0xff) as f32);
        }
        VCvtIntoByte | VCvtPkaccum => call.slow(emit, |(a, place, bytes): (f32, u32, u32)| {
            let shift = 8 * (place & 3);
            bytes & !(0xff << shift) | u32::from(a.round_ties_even() as u8) << shift
        }),
        VPack => call.fast(emit, |(a, b): (u32, u32)| a | b << 16),
        VCvtNorm => call.slow(emit, move |(a,): (f32,)| saturate_and_pack([normalised(a)], result)),
        VCvtPkNorm => call.slow(emit, move |(a, b): (f32, f32)| saturate_and_pack([a, b].map(normalised), result)),
        VCvtPk if result.format == NumberFormat::Brain => {
            call.fast(emit, |(a, b): (f32, f32)| to_bf16(a) | to_bf16(b) << 16);
        }
        VCvtPk if is_float(result) && rounding == Rounding::Nearest => call.fast(
            emit,
            #[inline(always)]
            move |(a, b): (f32, f32)| {
                flush_f16(to_f16(a, saturates), flushes) | flush_f16(to_f16(b, saturates), flushes) << 16
            },
        ),
        VCvtPk | VCvtPkRtz if is_float(result) => {
            let rounding = if operation == VCvtPkRtz { Rounding::ToZero } else { rounding };
            let half = move |value| flush_f16(to_f16_rounding(value, rounding, saturates), flushes);
            call.slow(emit, move |(a, b): (f32, f32)| half(a) | half(b) << 16);
        }
        VCvtPk if is_float(source) => {
            call.slow(emit, move |(a, b): (f32, f32)| saturate_and_pack([a as i128, b as i128], result))
        }
        VCvtPk if call.is_signed() => {
            call.slow(emit, move |(a, b): (i32, i32)| saturate_and_pack([a.into(), b.into()], result))
        }
        VCvtPk => call.slow(emit, move |(a, b): (u32, u32)| saturate_and_pack([a.into(), b.into()], result)),
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}
