//! Comparisons. Each is one of a few tests, with its sources swapped or its result inverted.

use gfxasm_isa::Operation::{self, *};

use super::{Call, is_float};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::float::{Format, Real};
use crate::map::Value;

#[derive(Clone, Copy)]
enum Test {
    Never,
    Equal,
    Less,
    AtMost,
    /// Less or greater, and so neither is a NaN.
    Differs,
    Ordered,
}

/// The test, whether the sources are swapped, and whether the result is inverted.
fn test_of(operation: Operation) -> Option<(Test, bool, bool)> {
    Some(match operation {
        VCmpF | VCmpsF => (Test::Never, false, false),
        VCmpT | VCmpsT => (Test::Never, false, true),
        VCmpEq | VCmpsEq => (Test::Equal, false, false),
        VCmpNe | VCmpNeq | VCmpsNeq => (Test::Equal, false, true),
        VCmpLt | VCmpsLt => (Test::Less, false, false),
        VCmpNlt | VCmpsNlt => (Test::Less, false, true),
        VCmpGt | VCmpsGt => (Test::Less, true, false),
        VCmpNgt | VCmpsNgt => (Test::Less, true, true),
        VCmpLe | VCmpsLe => (Test::AtMost, false, false),
        VCmpNle | VCmpsNle => (Test::AtMost, false, true),
        VCmpGe | VCmpsGe => (Test::AtMost, true, false),
        VCmpNge | VCmpsNge => (Test::AtMost, true, true),
        VCmpLg | VCmpsLg => (Test::Differs, false, false),
        VCmpNlg | VCmpsNlg => (Test::Differs, false, true),
        VCmpO | VCmpsO => (Test::Ordered, false, false),
        VCmpU | VCmpsU => (Test::Ordered, false, true),
        _ => return None,
    })
}

pub fn is_comparison(operation: Operation) -> bool {
    operation == VCmpClass || test_of(operation).is_some()
}

pub fn apply(emit: &mut Emitter<'_>, operation: Operation, mut call: Call) -> Translated {
    if operation == VCmpClass {
        match call.source.bits {
            16 => call.slow(emit, |(a, classes): (u32, u32)| classes >> class_of(a.into(), Format::F16) & 1 != 0),
            32 => call.fast(emit, |(a, classes): (u32, u32)| classes >> class_of(a.into(), f32::FORMAT) & 1 != 0),
            _ => call.fast(emit, |(a, classes): (u64, u32)| classes >> class_of(a, f64::FORMAT) & 1 != 0),
        }
        return Ok(());
    }
    let (test, swaps, inverts) = test_of(operation).ok_or(THIS_INSTRUCTION)?;
    if swaps {
        call.inputs.swap(0, 1);
    }
    match (call.source.bits == 64, is_float(call.source), call.is_signed()) {
        _ if matches!(test, Test::Never) => call.slow(emit, move |_: (u32,)| inverts),
        (false, true, _) => floats::<f32>(emit, &call, test, inverts),
        (true, true, _) => floats::<f64>(emit, &call, test, inverts),
        (false, _, true) => integers::<i32>(emit, call, test, inverts),
        (false, _, false) => integers::<u32>(emit, call, test, inverts),
        (true, _, true) => integers::<i64>(emit, call, test, inverts),
        (true, _, false) => integers::<u64>(emit, call, test, inverts),
    }
    Ok(())
}

fn integers<T: Value + PartialOrd>(emit: &mut Emitter<'_>, mut call: Call, test: Test, mut inverts: bool) {
    if matches!(test, Test::AtMost) {
        call.inputs.swap(0, 1);
        inverts = !inverts;
    }
    match test {
        Test::Less | Test::AtMost => call.fast(emit, move |(a, b): (T, T)| (a < b) != inverts),
        _ => call.fast(emit, move |(a, b): (T, T)| (a == b) != inverts),
    }
}

fn floats<T: Real>(emit: &mut Emitter<'_>, call: &Call, test: Test, inverts: bool) {
    match test {
        Test::Less => call.fast(emit, move |(a, b): (T, T)| (a < b) != inverts),
        Test::AtMost => call.fast(emit, move |(a, b): (T, T)| (a <= b) != inverts),
        Test::Differs => call.fast(emit, move |(a, b): (T, T)| ((a < b) | (a > b)) != inverts),
        Test::Ordered => call.fast(emit, move |(a, b): (T, T)| (a.is_nan() | b.is_nan()) == inverts),
        _ => call.fast(emit, move |(a, b): (T, T)| (a == b) != inverts),
    }
}

/// Signalling and quiet NaNs are 0 and 1. Then come the negative infinity, normals, denormals and zero, and the
/// positive ones in the opposite order.
#[inline(always)]
fn class_of(bits: u64, format: Format) -> u32 {
    let magnitude = bits & (format.sign() - 1);
    let size = u32::from(magnitude != 0)
        + u32::from(magnitude >> format.fraction_bits != 0)
        + u32::from(magnitude >= format.infinity());
    let number = if bits & format.sign() != 0 { 5 - size } else { 6 + size };
    if magnitude > format.infinity() { (bits >> (format.fraction_bits - 1)) as u32 & 1 } else { number }
}
