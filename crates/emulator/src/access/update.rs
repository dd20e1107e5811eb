//! What each atomic makes of the value in memory.

use gfxasm_isa::{Element, NumberFormat, Operation, Unit};

use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::float::{Format, from_f16, to_bf16, to_f16};

/// From the old value, the data and the second data. Bits beyond the access's size are dropped.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

/// The bits of an LDS barrier that count the arrivals still missing. The phase lies above them. The width is a setting
/// of the hardware, and this is the one that Triton and MLIR assume.
const PENDING: u64 = (1 << 29) - 1;
/// The IDs that take turns at an ordered addition wrap around, as Mesa sets the hardware up.
const ORDERED_IDS: u64 = 0xfff;

/// An LDS barrier after `count` more arrivals.
pub fn arrive(barrier: u64, count: u64) -> u64 {
    let state = barrier.wrapping_sub(count & 0xffff_ffff) & 0xffff_ffff;
    let is_complete = state & PENDING > PENDING / 2;
    barrier >> 32 << 32 | if is_complete { state & !PENDING | barrier >> 32 & 0xffff } else { state }
}

/// A comparison takes the new value as its data, and what to compare with as the second.
pub fn of(emit: &mut Emitter<'_>, operation: Operation, in_lds: bool) -> Translated<Update> {
    use Operation::*;
    let element =
        emit.instruction.form().element().unwrap_or(Element { format: NumberFormat::Bits, bits: 32, count: 1 });
    if matches!(element.format, NumberFormat::Float | NumberFormat::Brain) {
        return real(emit, operation, element, in_lds);
    }
    // With the sign flipped, signed values compare as unsigned ones.
    let sign = u64::from(element.format == NumberFormat::Signed) << (element.bits - 1);
    let plain: fn(u64, u64, u64) -> u64 = match operation {
        AtomicMin => return Ok(Box::new(move |old, data, _| (old ^ sign).min(data ^ sign) ^ sign)),
        AtomicMax => return Ok(Box::new(move |old, data, _| (old ^ sign).max(data ^ sign) ^ sign)),
        AtomicAdd => |old, data, _| old.wrapping_add(data),
        AtomicSub => |old, data, _| old.wrapping_sub(data),
        AtomicRsub => |old, data, _| data.wrapping_sub(old),
        AtomicAnd => |old, data, _| old & data,
        AtomicOr => |old, data, _| old | data,
        AtomicXor => |old, data, _| old ^ data,
        AtomicSwap => |_, data, _| data,
        AtomicCmpswap => |old, data, expected| if old == expected { data } else { old },
        AtomicInc => |old, most, _| if old >= most { 0 } else { old + 1 },
        AtomicDec => |old, most, _| if old == 0 || old > most { most } else { old - 1 },
        AtomicMskor => |old, mask, bits| old & !mask | bits,
        AtomicWrap => |old, data, refill| old.checked_sub(data).unwrap_or(old + refill),
        AtomicCondSub => |old, data, _| old.checked_sub(data).unwrap_or(old),
        AtomicSubClamp => |old, data, _| old.saturating_sub(data),
        // Each half is replaced if its data has the top bit set, and without that bit.
        AtomicCondxchg32 => |old, data, _| {
            let flags = data & 0x8000_0000_8000_0000;
            let replaced = (flags >> 31) * 0xffff_ffff;
            old & !replaced | data & replaced & !flags
        },
        AtomicBarrierArrive => |old, count, _| arrive(old, count),
        AtomicAsyncBarrierArrive => |old, _, _| arrive(old, 1),
        AtomicOrderedAdd => {
            emit.approximate();
            |old, data, _| match old as u32 == data as u32 {
                true => ((old >> 32) + (data >> 32)) << 32 | old.wrapping_add(1) & ORDERED_IDS,
                false => old,
            }
        }
        _ => return Err(THIS_INSTRUCTION),
    };
    Ok(Box::new(plain))
}

/// The bits of one float, and how an atomic treats its denormals.
#[derive(Clone, Copy)]
struct Floats {
    format: Format,
    flushes_sources: bool,
    flushes_sum: bool,
}

impl Floats {
    fn is_nan(self, bits: u64) -> bool {
        bits & (self.format.sign() - 1) > self.format.infinity()
    }

    fn quiet(self, bits: u64) -> u64 {
        bits | 1 << (self.format.fraction_bits - 1)
    }

    fn flushed(self, bits: u64, flushes: bool) -> u64 {
        if flushes && bits & self.format.infinity() == 0 { bits & self.format.sign() } else { bits }
    }

    fn source(self, bits: u64) -> u64 {
        self.flushed(bits, self.flushes_sources)
    }

    /// Grows with the value, and puts -0 below 0.
    fn rank(self, bits: u64) -> i64 {
        let magnitude = (self.source(bits) & (self.format.sign() - 1)) as i64;
        if bits & self.format.sign() != 0 { !magnitude } else { magnitude }
    }

    /// Always to the nearest.
    fn add(self, old: u64, data: u64) -> u64 {
        if let Some(nan) = [old, data].into_iter().find(|&bits| self.is_nan(bits)) {
            return self.quiet(nan);
        }
        let (a, b, single) = (self.source(old), self.source(data), |bits: u64| f32::from_bits(bits as u32));
        // A sum in f32 has enough bits to be rounded again to 16 without harm.
        let sum = match self.format.fraction_bits {
            7 => to_bf16(single(a << 16) + single(b << 16)).into(),
            10 => to_f16(from_f16(a as u32) + from_f16(b as u32), false).into(),
            23 => (single(a) + single(b)).to_bits().into(),
            _ => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
        };
        match self.is_nan(sum) {
            true => self.quiet(self.format.sign() | self.format.infinity()),
            false => self.flushed(sum, self.flushes_sum),
        }
    }

    /// Before gfx12, a signalling NaN wins and a denormal that was flushed for the comparison comes back whole.
    fn extreme(self, old: u64, data: u64, is_max: bool, is_gfx12: bool) -> u64 {
        let is_signalling = |&bits: &u64| self.is_nan(bits) && self.quiet(bits) != bits;
        let chosen = match [old, data].into_iter().find(is_signalling) {
            Some(nan) if !is_gfx12 => return self.quiet(nan),
            _ if self.is_nan(old) && self.is_nan(data) => return self.quiet(old),
            _ if self.is_nan(old) => data,
            _ if self.is_nan(data) || self.rank(data) == self.rank(old) => old,
            _ if (self.rank(data) > self.rank(old)) == is_max => data,
            _ => old,
        };
        if is_gfx12 { self.source(chosen) } else { chosen }
    }

    fn swap_if_equal(self, old: u64, data: u64, expected: u64) -> u64 {
        let (own, other) = (self.source(old), self.source(expected));
        let is_equal = own == other && !self.is_nan(own) || (own | other) & !self.format.sign() == 0;
        if is_equal { self.source(data) } else { own }
    }
}

fn real(emit: &Emitter<'_>, operation: Operation, element: Element, in_lds: bool) -> Translated<Update> {
    let (bits, adds) = (u32::from(element.bits), operation == Operation::AtomicAdd);
    let exponent_bits = match bits {
        16 if element.format == NumberFormat::Float => 5,
        64 => 11,
        _ => 8,
    };
    let is_gfx12 = emit.processor.is_at_least(12, 0);
    let moded = Element { format: NumberFormat::Float, ..element };
    let by_mode = (emit.mode.flushes_sources(moded), emit.mode.flushes_results(moded));
    let (flushes_sources, flushes_sum) = match () {
        () if adds && bits == 64 || is_gfx12 && emit.instruction.unit() != Unit::Lds => (false, false),
        () if in_lds => by_mode,
        () if adds => (bits == 32, false),
        () if emit.processor.has_unified_vgprs() => (false, false),
        () => by_mode,
    };
    let format = Format { exponent_bits, fraction_bits: bits - 1 - exponent_bits };
    let floats = Floats { format, flushes_sources, flushes_sum };
    Ok(match operation {
        Operation::AtomicAdd if element.count == 2 => Box::new(move |old, data, _| {
            floats.add(old & 0xffff, data & 0xffff) | floats.add(old >> 16, data >> 16) << 16
        }),
        Operation::AtomicAdd => Box::new(move |old, data, _| floats.add(old, data)),
        Operation::AtomicMin | Operation::AtomicMax => {
            Box::new(move |old, data, _| floats.extreme(old, data, operation == Operation::AtomicMax, is_gfx12))
        }
        Operation::AtomicCmpswap => Box::new(move |old, data, expected| floats.swap_if_equal(old, data, expected)),
        _ => return Err(THIS_INSTRUCTION),
    })
}
