//! From an operand to the value that an operation takes: DPP, SDWA, halves, signs, denormals and widening.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::schema::flag;
use gfxasm_isa::{Element, NumberFormat, Operand, OperandRole, Trait, Value};

use super::dpp;
use crate::emit::{Emitter, Translated};
use crate::float::{Real, flush_f16, from_f16};
use crate::map::Input;
use crate::wave::{Scalar, ZERO};

/// SDWA's choice of the whole register.
pub const DWORD: u32 = 6;

/// The shift and the width of SDWA's choice of a byte or a word.
pub fn selected_bits(choice: u32) -> (u32, u32) {
    if choice < 4 { (8 * choice, 8) } else { (16 * (choice & 1), 16) }
}

/// A function of a dword in a temporary, or worked out at once for a constant.
pub fn unary(emit: &mut Emitter<'_>, input: Input, function: impl Fn(u32) -> u32 + Send + Sync + 'static) -> Input {
    match input {
        Input::Uniform(Scalar { register: ZERO, constant }) => {
            Input::Uniform(Scalar::constant(function(constant as u32).into()))
        }
        _ => emit.derive(
            &[input],
            #[inline(always)]
            move |(a,): (u32,)| function(a),
        ),
    }
}

fn extract(emit: &mut Emitter<'_>, input: Input, (shift, width): (u32, u32), is_signed: bool) -> Input {
    let (up, down) = (32 - shift - width, 32 - width);
    match is_signed {
        true => unary(emit, input, move |a| ((a << up) as i32 >> down) as u32),
        false => unary(emit, input, move |a| a << up >> down),
    }
}

/// An operand after DPP and SDWA. DPP may also narrow the emitter's mask.
pub fn fetch(emit: &mut Emitter<'_>, operand: &Operand) -> Translated<Input> {
    let input = emit.input(operand)?;
    let choice = match operand.slot.role {
        OperandRole::A if emit.instruction.has(Trait::Dpp) => return dpp::fetch(emit, input, emit.words(operand)),
        OperandRole::A => emit.instruction.modifier("src0_sel"),
        OperandRole::B => emit.instruction.modifier("src1_sel"),
        _ => None,
    };
    Ok(match choice {
        Some(choice @ ..DWORD) => {
            extract(emit, input, selected_bits(choice), emit.instruction.bits().bit(operand.slot.sext))
        }
        _ => input,
    })
}

/// Whether a 16-bit operand is the upper half of its register.
pub fn is_high(emit: &Emitter<'_>, operand: &Operand) -> bool {
    let slot = operand.slot;
    if slot.half.exists() {
        // In the short encodings the bit is part of a scalar's code.
        let is_vector = matches!(operand.value, Value::Registers(it) if it.file != gfxasm_isa::RegisterFile::Scalar);
        return emit.instruction.bits().bit(slot.half) && (is_vector || !slot.has(flag::LOW));
    }
    let place = [OperandRole::A, OperandRole::B, OperandRole::C].iter().take_while(|role| **role != slot.role).count();
    let element = emit.element(operand);
    element.bits * u16::from(element.count) == 16
        && emit.has_modifier("op_sel")
        && emit.field("op_sel") >> place & 1 != 0
}

/// A source with what remains to be done to it.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub input: Input,
    pub element: Element,
    pub is_high: bool,
    pub neg: bool,
    pub abs: bool,
}

impl Source {
    pub fn of(emit: &mut Emitter<'_>, operand: Operand) -> Translated<Source> {
        let bits = *emit.instruction.bits();
        Ok(Source {
            input: fetch(emit, &operand)?,
            element: emit.element(&operand),
            is_high: is_high(emit, &operand),
            neg: bits.bit(operand.slot.neg),
            abs: bits.bit(operand.slot.abs),
        })
    }

    fn flushes(&self, emit: &Emitter<'_>, operation: Operation) -> bool {
        match operation {
            VCmpClass | VPack | VDivFmas => false,
            VMin | VMax | VMin3 | VMax3 | VMed3 if !emit.processor.is_at_least(9, 0) => false,
            _ if super::real::never_has_denormals(operation, self.element) => true,
            _ => emit.mode.flushes_sources(self.element),
        }
    }

    /// The 32-bit or 64-bit value. Several values in one operand are left as they are.
    pub fn prepare(&self, emit: &mut Emitter<'_>, operation: Operation) -> Input {
        let Source { input, element, neg, abs, .. } = *self;
        let (shift, flushes) = (16 * u32::from(self.is_high), self.flushes(emit, operation));
        let sign = 1u64 << (element.bits.clamp(16, 64) - 1);
        let (keep, flip) = ((sign - 1) | if abs { 0 } else { sign }, if neg { sign } else { 0 });
        let word = move |a: u32| a >> shift & keep as u32 ^ flip as u32;
        let takes_bits = matches!(operation, VCmpClass | VPack);
        match (element.format, element.bits) {
            _ if element.count > 1 => input,
            (NumberFormat::Float, 16) if !takes_bits => {
                unary(emit, input, move |a| from_f16(flush_f16(word(a), flushes)).to_bits())
            }
            (NumberFormat::Brain, 16) => unary(emit, input, move |a| word(a) << 16),
            (NumberFormat::Signed, 16) => extract(emit, input, (shift, 16), true),
            (_, 16) => unary(emit, input, word),
            (_, 64) if flushes => emit.derive(&[input], move |(a,): (u64,)| f64::from_bits(a & keep ^ flip).flushed()),
            (_, 64) if neg || abs => emit.derive(&[input], move |(a,): (u64,)| a & keep ^ flip),
            (_, 32) if flushes => unary(emit, input, move |a| f32::from_bits(word(a)).flushed().to_bits()),
            (_, 32) if neg || abs || self.is_high => unary(emit, input, word),
            _ => input,
        }
    }
}
