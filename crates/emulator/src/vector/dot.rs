//! Dot products: each lane multiplies the parts of two registers, and adds them to a third value.

use gfxasm_isa::schema::{Constant, Kind};
use gfxasm_isa::{Element, NumberFormat, Operand, OperandRole, Operation, Value, code};

use super::results::Destination;
use super::sources::{Source, unary};
use crate::adder::{Adder, Design, Sum};
use crate::emit::{Emitter, Translated};
use crate::float::{Real, flush_f16, from_f16, to_f16};
use crate::map::{Input, Target};
use crate::minifloat::Minifloat;

const LOW_SIGN: u32 = 1 << 15;
const HIGH_SIGN: u32 = 1 << 31;

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let result = emit.required(OperandRole::Result)?;
    let (a, b) = (factor(emit, OperandRole::A)?, factor(emit, OperandRole::B)?);
    let addend = Source::of(emit, emit.operand(OperandRole::C).unwrap_or(result))?;
    let destination = Destination::of(emit, &result)?;
    if super::is_float(addend.element) {
        return floats(emit, [a, b], addend, destination);
    }
    let signs = packed_field(emit, "neg");
    let is_signed = [(a.1, 1), (b.1, 2)].map(|(element, bit)| match element.format {
        NumberFormat::EitherSign => signs & bit != 0,
        format => format == NumberFormat::Signed,
    });
    let range = match (emit.modifier("clamp"), addend.element.format) {
        (0, _) => None,
        (_, NumberFormat::Unsigned) => Some((0, u32::MAX.into())),
        _ => Some((i32::MIN.into(), i32::MAX.into())),
    };
    let inputs = [a.0, b.0, addend.input];
    match a.1.bits {
        16 => integers::<16>(emit, inputs, destination.target(), is_signed, range),
        8 => integers::<8>(emit, inputs, destination.target(), is_signed, range),
        _ => integers::<4>(emit, inputs, destination.target(), is_signed, range),
    }
    Ok(())
}

fn is_packed(emit: &Emitter<'_>) -> bool {
    emit.instruction.form().layout().0.starts_with("VOP3P")
}

/// A field of the packed encoding. Hardware obeys it even where the text has no modifier for it.
fn packed_field(emit: &Emitter<'_>, name: &str) -> u32 {
    if is_packed(emit) { emit.field(name) } else { 0 }
}

fn is_inline(emit: &Emitter<'_>, operand: &Operand) -> bool {
    let is_literal = || operand.slot.kind == Kind::Literal || emit.instruction.code_of(operand.slot) == code::LITERAL;
    matches!(operand.value, Value::Constant(_)) && !is_literal()
}

/// A factor's register, with its halves chosen and its signs applied.
fn factor(emit: &mut Emitter<'_>, role: OperandRole) -> Translated<(Input, Element)> {
    let (operand, index) = (emit.required(role)?, u32::from(role == OperandRole::B));
    let Source { input, element, neg, abs, .. } = Source::of(emit, operand)?;
    let bit = |name| packed_field(emit, name) >> index & 1;
    let is_pair = super::is_float(element) && element.bits == 16;
    // Of an inline pair, gfx11 repeats the low half unless op_sel can, and gfx12 always does.
    let chooses = is_packed(emit) && operand.slot.constant == Constant::PackedHalf;
    let (low, high) = match is_inline(emit, &operand) {
        true if is_pair && emit.processor.is_at_least(if chooses { 12 } else { 11 }, 0) => (0, 0),
        true if operand.slot.constant == Constant::Bits32 => (0, 16),
        _ if is_packed(emit) => (16 * bit("op_sel"), 16 * bit("op_sel_hi")),
        _ => (0, 16),
    };
    let both = LOW_SIGN | HIGH_SIGN;
    let (cleared, flipped) = match emit.operation() {
        _ if !is_pair => (0, 0),
        _ if is_packed(emit) => (0, bit("neg") * LOW_SIGN + bit("neg_hi") * HIGH_SIGN),
        // It is run as the packed instruction, with abs in the place of neg_hi.
        Operation::VDotc => (0, u32::from(neg) * LOW_SIGN + u32::from(abs) * HIGH_SIGN),
        _ => (u32::from(abs) * both, u32::from(neg) * both),
    };
    if (low, high, cleared, flipped) == (0, 16, 0, 0) {
        return Ok((input, element));
    }
    Ok((unary(emit, input, move |a| (a >> low & 0xffff | a >> high << 16) & !cleared ^ flipped), element))
}

fn integers<const BITS: u32>(
    emit: &mut Emitter<'_>,
    inputs: [Input; 3],
    target: Target,
    is_signed: [bool; 2],
    range: Option<(i64, i64)>,
) {
    #[inline(always)]
    fn part<const BITS: u32>(word: u32, index: u32, sign: i32) -> i32 {
        ((word >> (BITS * index) & ((1 << BITS) - 1)) as i32 ^ sign) - sign
    }
    let [sign_a, sign_b] = is_signed.map(|is_signed| i32::from(is_signed) << (BITS - 1));
    let Some((least, most)) = range else {
        return emit.map(
            &inputs,
            target,
            #[inline(always)]
            move |(a, b, mut sum): (u32, u32, i32)| {
                for index in 0..32 / BITS {
                    sum = sum.wrapping_add(part::<BITS>(a, index, sign_a).wrapping_mul(part::<BITS>(b, index, sign_b)));
                }
                sum
            },
        );
    };
    emit.map_slowly(&inputs, target, move |(a, b, c): (u32, u32, u32)| {
        let product = |index| i64::from(part::<BITS>(a, index, sign_a)) * i64::from(part::<BITS>(b, index, sign_b));
        let addend = if least < 0 { i64::from(c as i32) } else { c.into() };
        (addend + (0..32 / BITS).map(product).sum::<i64>()).clamp(least, most) as u32
    });
}

/// The two values of a register.
#[inline(always)]
fn pair(word: u32, is_brain: bool) -> [f32; 2] {
    match is_brain {
        true => [f32::from_bits(word << 16), f32::from_bits(word & 0xffff_0000)],
        false => [from_f16(word), from_f16(word >> 16)],
    }
}

/// The addend as an f32. The denormal mode has no say in it.
fn float_addend(emit: &mut Emitter<'_>, addend: Source) -> Input {
    let (neg, abs) =
        (addend.neg || packed_field(emit, "neg") & 4 != 0, addend.abs || packed_field(emit, "neg_hi") & 4 != 0);
    let (bits, is_brain) = (addend.element.bits, addend.element.format == NumberFormat::Brain);
    if bits == 32 && !neg && !abs {
        return addend.input;
    }
    unary(emit, addend.input, move |c| {
        let value = if bits == 32 { c } else { pair(c, is_brain)[usize::from(addend.is_high)].to_bits() };
        value & !(u32::from(abs) << 31) ^ u32::from(neg) << 31
    })
}

fn floats(emit: &mut Emitter<'_>, [a, b]: [(Input, Element); 2], addend: Source, to: Destination) -> Translated {
    let inputs = [a.0, b.0, float_addend(emit, addend)];
    let (is_brain, clamps) = (a.1.format == NumberFormat::Brain, emit.modifier("clamp") != 0);
    let is_direct = !clamps && addend.element.bits == 32;
    let target = if is_direct { to.target() } else { Target::whole(emit.temporary(1)) };
    let adder = Adder::of(emit.processor, [a.1, b.1], addend.element, emit.mode.saturates_overflow());
    match adder.filter(|adder| matches!(adder.design, Design::Rdna3 | Design::Rdna4)) {
        Some(adder) if a.1.bits == 8 => {
            let formats = [Minifloat::of(a.1, emit.processor)?, Minifloat::of(b.1, emit.processor)?];
            emit.map_slowly(&inputs, target, move |(a, b, c): (u32, u32, f32)| {
                let [a, b] =
                    [(a, formats[0]), (b, formats[1])].map(|(word, it)| [0, 8, 16, 24].map(|at| it.widen(word >> at)));
                adder.add(&a, &b, c)
            });
        }
        Some(adder) if adder.sum != Sum::F32 => emit.map_slowly(&inputs, target, move |(a, b, c): (u32, u32, f32)| {
            adder.add(&pair(a, is_brain), &pair(b, is_brain), c)
        }),
        // Naming the kind of sum again lets the compiler drop the others, and vectorise what is left.
        Some(adder) if adder.design == Design::Rdna3 => emit.map(
            &inputs,
            target,
            #[inline(always)]
            move |(a, b, c): (u32, u32, f32)| adder.to_f32().rdna3(pair(a, is_brain), pair(b, is_brain), c),
        ),
        Some(adder) => emit.map(
            &inputs,
            target,
            #[inline(always)]
            move |(a, b, c): (u32, u32, f32)| adder.to_f32().rdna4(&pair(a, is_brain), &pair(b, is_brain), c),
        ),
        None => unmeasured(emit, inputs, target, is_brain),
    }
    let mut value = Input::Rows(target.row);
    if clamps {
        value = emit.derive(&[value], |(a,): (f32,)| if a > 0.0 { a.min(1.0) } else { 0.0 });
    }
    match addend.element.bits {
        _ if is_direct => {}
        32 => emit.copy(value, 1, to.target()),
        _ => {
            to.write_half(emit, value, move |sum| if is_brain { sum >> 16 } else { to_f16(f32::from_bits(sum), false) })
        }
    }
    Ok(())
}

/// Before gfx11 the manuals only say that denormals are flushed, and only CDNA's say that of the factors.
fn unmeasured(emit: &mut Emitter<'_>, inputs: [Input; 3], target: Target, is_brain: bool) {
    emit.approximate();
    let flushes = emit.processor.has_unified_vgprs() && !is_brain;
    emit.map(
        &inputs,
        target,
        #[inline(always)]
        move |(a, b, c): (u32, u32, f32)| {
            let mut sum = f64::from(c.flushed());
            for shift in [0, 16] {
                let (a, b) = (flush_f16(a >> shift, flushes), flush_f16(b >> shift, flushes));
                sum += f64::from(pair(a, is_brain)[0].flushed()) * f64::from(pair(b, is_brain)[0].flushed());
            }
            if sum.is_nan() { f32::DEFAULT_NAN } else { (sum as f32).flushed() }
        },
    );
}
