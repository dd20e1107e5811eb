//! Operations on integers and bits. Sixteen-bit sources come extended, and their results are cut later.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Element, NumberFormat};

use super::{Call, lanes};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::map::{Results, Value};
use crate::wave::DISCARDED;

type Two = (u32, u32);
type Three = (u32, u32, u32);

pub fn apply(emit: &mut Emitter<'_>, operation: Operation, call: Call) -> Translated {
    match operation {
        VAdd | VSub | VMul | VMad | VMadCo | VAddCo | VAddCoCi | VSubCo | VSubCoCi if call.saturates => {
            saturating(emit, operation, call)
        }
        VMin | VMax if call.result.bits == 64 && call.is_signed() => long_choice::<i64>(emit, operation, &call),
        VMin | VMax if call.result.bits == 64 => long_choice::<u64>(emit, operation, &call),
        VMin | VMax | VMin3 | VMax3 | VMed3 | VMinmax | VMaxmin if call.is_signed() => {
            choice::<i32>(emit, operation, &call)
        }
        VMin | VMax | VMin3 | VMax3 | VMed3 | VMinmax | VMaxmin => choice::<u32>(emit, operation, &call),
        _ if call.result.bits == 64 => doubles(emit, operation, &call),
        VAdd | VSub | VAddCo | VSubCo | VAddCoCi | VSubCoCi | VMul | VMulHi | VMad | VAdd3 | VAddMax | VAddMin
        | VLerp | VSad | VSadHi | VMsad | VSatPk | VAshrPk => arithmetic(emit, operation, &call),
        _ => bitwise(emit, operation, call),
    }
}

/// The least and the greatest value of an integer type.
pub fn range(element: Element) -> (i128, i128) {
    let count = 1 << element.bits;
    if element.format == NumberFormat::Signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

/// The low bits of a value, as the element reads them.
fn number(value: u64, element: Element) -> i128 {
    let spare = 64 - element.bits;
    if element.format == NumberFormat::Signed {
        ((value << spare) as i64 >> spare).into()
    } else {
        (value << spare >> spare).into()
    }
}

fn saturating(emit: &mut Emitter<'_>, operation: Operation, call: Call) -> Translated {
    let (source, result, (least, greatest)) = (call.source, call.result, range(call.result));
    let compute = move |a: u64, b: u64, c: i128| {
        let (a, b) = (number(a, source), number(b, source));
        let exact = match operation {
            VAdd | VAddCo | VAddCoCi => a + b + c,
            VSub | VSubCo | VSubCoCi => a - b - c,
            _ => a.saturating_mul(b).saturating_add(c),
        };
        (exact.clamp(least, greatest) as u64, exact >> result.bits & 1 != 0)
    };
    let narrow = |(value, carry): (u64, bool)| (value as u32, carry);
    match (operation, result.bits) {
        (VMad | VMadCo, 64) => {
            call.slow(emit, move |(a, b, c): (u32, u32, u64)| compute(a.into(), b.into(), number(c, result)));
        }
        (_, 64) => call.slow(emit, move |(a, b): (u64, u64)| compute(a, b, 0)),
        (VMad, _) => {
            call.slow(emit, move |(a, b, c): Three| narrow(compute(a.into(), b.into(), number(c.into(), result))))
        }
        (VAddCoCi | VSubCoCi, _) => {
            call.slow(emit, move |(a, b, carry): (u32, u32, bool)| narrow(compute(a.into(), b.into(), carry.into())));
        }
        _ => call.slow(emit, move |(a, b): Two| narrow(compute(a.into(), b.into(), 0))),
    }
    Ok(())
}

fn choice<T: Value + Results + Ord>(emit: &mut Emitter<'_>, operation: Operation, call: &Call) -> Translated {
    match operation {
        VMin => call.fast(emit, |(a, b): (T, T)| a.min(b)),
        VMax => call.fast(emit, |(a, b): (T, T)| a.max(b)),
        VMin3 => call.fast(emit, |(a, b, c): (T, T, T)| a.min(b).min(c)),
        VMax3 => call.fast(emit, |(a, b, c): (T, T, T)| a.max(b).max(c)),
        VMed3 => call.fast(emit, |(a, b, c): (T, T, T)| a.max(b).min(c).max(a.min(b))),
        VMinmax => call.fast(emit, |(a, b, c): (T, T, T)| a.min(b).max(c)),
        _ => call.fast(emit, |(a, b, c): (T, T, T)| a.max(b).min(c)),
    }
    Ok(())
}

fn long_choice<T: Value + Results + Ord>(emit: &mut Emitter<'_>, operation: Operation, call: &Call) -> Translated {
    call.slow(emit, move |(a, b): (T, T)| if operation == VMin { a.min(b) } else { a.max(b) });
    Ok(())
}

/// Sums of 64 bits are written on their two dwords, which is how rows hold them.
#[inline(always)]
fn add_by_words(a: u64, b: u64) -> u64 {
    let (low, carry) = (a as u32).overflowing_add(b as u32);
    let high = ((a >> 32) as u32).wrapping_add((b >> 32) as u32).wrapping_add(carry.into());
    u64::from(low) | u64::from(high) << 32
}

fn doubles(emit: &mut Emitter<'_>, operation: Operation, call: &Call) -> Translated {
    match operation {
        VMov => emit.copy(call.inputs[0], 2, call.target),
        VAdd => call.fast(emit, |(a, b): (u64, u64)| add_by_words(a, b)),
        VSub => call.fast(emit, |(a, b): (u64, u64)| a.wrapping_sub(b)),
        VMul => call.fast(emit, |(a, b): (u64, u64)| a.wrapping_mul(b)),
        VLshl => call.fast(emit, |(a, b): (u64, u32)| {
            let (low, high, shift) = (a as u32, (a >> 32) as u32, b & 31);
            let (low, high) = (low << shift, high << shift | low >> 1 >> (31 - shift));
            let (low, high) = if b & 32 == 0 { (low, high) } else { (0, low) };
            u64::from(low) | u64::from(high) << 32
        }),
        VLshr => call.fast(emit, |(a, b): (u64, u32)| a >> (b & 63)),
        VAshr => call.fast(emit, |(a, b): (i64, u32)| a >> (b & 63)),
        VLshlAdd => {
            // Hardware before gfx12 takes a shift of more than 4 as none.
            let most = if emit.processor.is_at_least(12, 0) { 7 } else { 4 };
            call.fast(emit, move |(a, b, c): (u64, u32, u64)| {
                let (shift, low, high) = (if b & 7 > most { 0 } else { b & 7 }, a as u32, (a >> 32) as u32);
                add_by_words(u64::from(low << shift) | u64::from(high << shift | low >> 1 >> (31 - shift)) << 32, c)
            });
        }
        VMad | VMadCo if call.target.flag == DISCARDED && !call.is_signed() => {
            call.fast(emit, |(a, b, c): (u32, u32, u64)| (u64::from(a) * u64::from(b)).wrapping_add(c));
        }
        VMad | VMadCo if call.is_signed() => call.fast(emit, |(a, b, c): (i32, i32, i64)| {
            let product = i64::from(a) * i64::from(b);
            let sum = product.wrapping_add(c);
            // Bit 64 of the exact sum is its sign.
            (sum, product & c | (product | c) & sum < 0)
        }),
        VMad | VMadCo => call.fast(emit, |(a, b, c): (u32, u32, u64)| {
            let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
            (sum, sum < c)
        }),
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}

/// One step of the shift register that stochastic rounding also uses.
#[inline(always)]
pub fn next_random(seed: u32) -> u32 {
    seed << 1 ^ ((seed >> 31) * 197)
}

/// Over the parts of `bits` each. A masked sum leaves out those where `b` is zero.
pub fn sum_of_differences(a: u32, b: u32, bits: u32, is_masked: bool) -> u32 {
    let parts = (0..32).step_by(bits as usize).map(|at| [a, b].map(|value| value >> at & u32::MAX >> (32 - bits)));
    parts.filter(|[_, b]| !is_masked || *b != 0).map(|[a, b]| a.abs_diff(b)).sum()
}

/// Clamps each value to the element's range, and puts them side by side.
pub fn saturate_and_pack(values: impl IntoIterator<Item = i128>, element: Element) -> u32 {
    let ((least, greatest), mask) = (range(element), (1 << element.bits) - 1);
    let parts = values.into_iter().map(|value| value.clamp(least, greatest) as u32 & mask);
    parts.zip(0..).map(|(part, place)| part << (element.bits * place)).sum()
}

fn arithmetic(emit: &mut Emitter<'_>, operation: Operation, call: &Call) -> Translated {
    let (source, result, saturates) = (call.source, call.result, call.saturates);
    let is_24_bits = source.bits == 24;
    // Shifting up and down again leaves the 24 bits that count.
    let spare = if is_24_bits { 8 } else { 0 };
    let (signed, unsigned) = (move |a: i32| a << spare >> spare, move |a: u32| a & u32::MAX >> spare);
    match operation {
        VAdd => call.fast(emit, |(a, b): Two| a.wrapping_add(b)),
        VSub => call.fast(emit, |(a, b): Two| a.wrapping_sub(b)),
        VAdd3 => call.fast(emit, |(a, b, c): Three| a.wrapping_add(b).wrapping_add(c)),
        VAddCo => call.fast(emit, |(a, b): Two| (a.wrapping_add(b), a.wrapping_add(b) < a)),
        VSubCo => call.fast(emit, |(a, b): Two| (a.wrapping_sub(b), a < b)),
        VAddCoCi => call.fast(emit, |(a, b, carry): (u32, u32, bool)| {
            let sum = a.wrapping_add(b).wrapping_add(carry.into());
            (sum, (a & b | (a | b) & !sum) >> 31 != 0)
        }),
        VSubCoCi => call.fast(emit, |(a, b, borrow): (u32, u32, bool)| {
            let rest = a.wrapping_sub(b).wrapping_sub(borrow.into());
            (rest, (!a & b | (!a | b) & rest) >> 31 != 0)
        }),
        VMul if !is_24_bits => call.fast(emit, |(a, b): Two| a.wrapping_mul(b)),
        VMul if call.is_signed() => call.fast(emit, move |(a, b): (i32, i32)| signed(a).wrapping_mul(signed(b))),
        VMul => call.fast(emit, move |(a, b): Two| unsigned(a).wrapping_mul(unsigned(b))),
        VMad if call.is_signed() => {
            call.fast(emit, move |(a, b, c): (i32, i32, i32)| signed(a).wrapping_mul(signed(b)).wrapping_add(c));
        }
        VMad => call.fast(emit, move |(a, b, c): Three| unsigned(a).wrapping_mul(unsigned(b)).wrapping_add(c)),
        VMulHi if call.is_signed() => {
            call.fast(emit, move |(a, b): (i32, i32)| ((i64::from(signed(a)) * i64::from(signed(b))) >> 32) as i32);
        }
        VMulHi => call.fast(emit, move |(a, b): Two| ((u64::from(unsigned(a)) * u64::from(unsigned(b))) >> 32) as u32),
        VAddMax | VAddMin => call.slow(emit, move |(a, b, c): Three| {
            let ([a, b, c], (least, greatest)) = ([a, b, c].map(|it| number(it.into(), result)), range(result));
            let sum = (a + b).clamp(least, greatest);
            let chosen = if operation == VAddMax { sum.max(c) } else { sum.min(c) };
            (if saturates { chosen.max(0) } else { chosen }) as u32
        }),
        VLerp => call.slow(emit, |(a, b, c): Three| {
            let mean = |at: u32| ((a >> at & 0xff) + (b >> at & 0xff) + (c >> at & 1)) >> 1 << at;
            mean(0) | mean(8) | mean(16) | mean(24)
        }),
        VSad | VSadHi | VMsad => call.slow(emit, move |(a, b, c): Three| {
            let sum = sum_of_differences(a, b, source.bits.into(), operation == VMsad);
            let sum = if operation == VSadHi { sum << 16 } else { sum };
            if saturates { sum.saturating_add(c) } else { sum.wrapping_add(c) }
        }),
        VSatPk => call.slow(emit, move |(a,): (u32,)| {
            let parts = (0..u16::from(source.count)).map(|place| number((a >> (source.bits * place)).into(), source));
            saturate_and_pack(parts, result)
        }),
        VAshrPk => call.slow(emit, move |(a, b, c): (i32, i32, u32)| {
            saturate_and_pack([a, b].map(|value| (value >> (c & 31)).into()), result)
        }),
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}

/// The byte of `high` and `low` together that a selector of `v_perm_b32` names.
#[inline(always)]
fn selected_byte(high: u32, low: u32, selector: u32) -> u32 {
    let byte = (if selector & 4 == 0 { low } else { high }) >> (8 * (selector & 3));
    let sign = (((if selector & 2 == 0 { low } else { high }) << (16 - 16 * (selector & 1))) as i32 >> 31) as u32;
    let constant = if selector == 12 { 0 } else { 0xff };
    0xff & if selector < 8 {
        byte
    } else if selector < 12 {
        sign
    } else {
        constant
    }
}

fn bitwise(emit: &mut Emitter<'_>, operation: Operation, mut call: Call) -> Translated {
    let last = u32::from(call.result.bits) - 1;
    let found = |place: u32| if place < 32 { place } else { u32::MAX };
    let joined = |high: u32, low: u32, shift: u32| low >> shift | high << 1 << (31 - shift);
    match operation {
        VMov | VAccvgprRead | VAccvgprWrite | VAccvgprMov => emit.copy(call.inputs[0], 1, call.target),
        VCndmask => call.fast(emit, |(a, b, chosen): (u32, u32, bool)| if chosen { b } else { a }),
        VNot => call.fast(emit, |(a,): (u32,)| !a),
        VAnd => call.fast(emit, |(a, b): Two| a & b),
        VOr => call.fast(emit, |(a, b): Two| a | b),
        VXor => call.fast(emit, |(a, b): Two| a ^ b),
        VXnor => call.fast(emit, |(a, b): Two| !(a ^ b)),
        VOr3 => call.fast(emit, |(a, b, c): Three| a | b | c),
        VXor3 => call.fast(emit, |(a, b, c): Three| a ^ b ^ c),
        VAndOr => call.fast(emit, |(a, b, c): Three| a & b | c),
        VBfi => call.fast(emit, |(a, b, c): Three| a & b | !a & c),
        VXad => call.fast(emit, |(a, b, c): Three| (a ^ b).wrapping_add(c)),
        VBitop2 | VBitop3 => {
            let table = table_of(emit);
            let rows: [u32; 8] = std::array::from_fn(|row| (table >> row & 1).wrapping_neg());
            call.inputs.push(crate::map::Input::Uniform(crate::wave::Scalar::constant(0)));
            call.fast(emit, move |(a, b, c): Three| {
                let choose = |by: u32, clear: u32, set: u32| clear ^ by & (clear ^ set);
                let by_b_and_c =
                    |at: usize| choose(b, choose(c, rows[at], rows[at + 1]), choose(c, rows[at + 2], rows[at + 3]));
                choose(a, by_b_and_c(0), by_b_and_c(4))
            });
        }
        VLshl => call.fast(emit, move |(a, b): Two| a << (b & last & 31)),
        VLshr => call.fast(emit, move |(a, b): Two| a >> (b & last & 31)),
        VAshr => call.fast(emit, move |(a, b): (i32, u32)| a >> (b & last & 31)),
        VLshlAdd => call.fast(emit, |(a, b, c): Three| (a << (b & 31)).wrapping_add(c)),
        VAddLshl => call.fast(emit, |(a, b, c): Three| a.wrapping_add(b) << (c & 31)),
        VLshlOr => call.fast(emit, |(a, b, c): Three| a << (b & 31) | c),
        VAlignbit => call.fast(emit, move |(a, b, c): Three| joined(a, b, c & 31)),
        VAlignbyte => call.fast(emit, move |(a, b, c): Three| joined(a, b, 8 * (c & 3))),
        VBfe if call.is_signed() => call.fast(emit, |(a, b, c): (i32, u32, u32)| {
            let spare = c.wrapping_neg() & 31;
            if spare == 0 { 0 } else { a >> (b & 31) << spare >> spare }
        }),
        VBfe => call.fast(emit, |(a, b, c): Three| a >> (b & 31) & !(u32::MAX << (c & 31))),
        VBfm => call.fast(emit, |(a, b): Two| !(u32::MAX << (a & 31)) << (b & 31)),
        VPerm => call.fast(
            emit,
            #[inline(always)]
            |(a, b, c): Three| {
                let [first, second] = [selected_byte(a, b, c & 0xff), selected_byte(a, b, c >> 8 & 0xff)];
                first | second << 8 | selected_byte(a, b, c >> 16 & 0xff) << 16 | selected_byte(a, b, c >> 24) << 24
            },
        ),
        VBfrev => call.fast(emit, |(a,): (u32,)| a.reverse_bits()),
        VBcnt => call.fast(emit, |(a, b): Two| a.count_ones().wrapping_add(b)),
        VClz => call.fast(emit, move |(a,): (u32,)| found(a.leading_zeros())),
        VCtz => call.fast(emit, move |(a,): (u32,)| found(a.trailing_zeros())),
        VCls => call.slow(emit, move |(a,): (i32,)| found((a ^ a >> 31).leading_zeros())),
        VPrng => call.slow(emit, |(a,): (u32,)| next_random(a)),
        VMbcntLo | VMbcntHi => {
            call.inputs.push(lanes::numbers(emit));
            let first = if operation == VMbcntHi { 32 } else { 0 };
            call.fast(emit, move |(a, b, lane): Three| {
                let below = lane.saturating_sub(first);
                (if below < 32 { a & !(u32::MAX << below) } else { a }).count_ones().wrapping_add(b)
            });
        }
        VPermlaneIdxGen => {
            call.inputs.push(lanes::numbers(emit));
            call.slow(emit, |(a, width, lane): Three| {
                let within = width.wrapping_sub(1);
                ((a & 63 & within) + (lane & !within)) << 2
            });
        }
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}

/// A truth table. In a dual instruction it is an operand, in the place of the third source.
fn table_of(emit: &Emitter<'_>) -> u32 {
    match emit.operation() {
        VBitop2 => emit.field(if emit.of_partner { "ysrc2" } else { "xsrc2" }),
        _ => emit.modifier("bitop3"),
    }
}
