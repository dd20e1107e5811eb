//! Instructions with several values in an operand.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Element, Operand, OperandRole};

use super::integer::sum_of_differences;
use super::results::{Computation, Destination};
use super::sources::Source;
use super::{F32, is_float};
use crate::emit::{Emitter, Translated};
use crate::map::{Input, Target};
use crate::wave::{ALL_LANES, DISCARDED, Row};

/// For the low and the high part of the result, one bit for each source: whether its high part is read.
fn choices(emit: &Emitter<'_>) -> [u32; 2] {
    match emit.has_modifier("op_sel_hi") {
        true => [emit.field("op_sel"), emit.field("op_sel_hi") | emit.field("op_sel_hi_2") << 2],
        false => [0, 7],
    }
}

/// The low or the high part of a pair.
fn part_of(emit: &Emitter<'_>, source: &Source, is_high: bool) -> Source {
    let element = Element { count: 1, ..source.element };
    let input = match source.input {
        // From gfx12 on, a scalar is one value for both parts.
        Input::Uniform(_) if element.bits > 32 || emit.processor.is_at_least(12, 0) => source.input,
        input => input.word(element.bits / 32 * u16::from(is_high)),
    };
    Source { input, element, is_high: is_high && element.bits == 16, ..*source }
}

/// An operation on both parts of pairs.
pub fn in_parts(emit: &mut Emitter<'_>, operation: Operation, sources: &[Source], result: &Operand) -> Translated {
    let element = Element { count: 1, ..emit.element(result) };
    let negations = ["neg", "neg_hi"].map(|name| if emit.has_modifier("neg_lo") { emit.field(name) } else { 0 });
    let [low, high] = [0, 1].map(|part| {
        let prepare = |(index, source): (usize, &Source)| {
            let chosen = part_of(emit, source, choices(emit)[part] >> index & 1 != 0);
            let neg = is_float(element) && (negations[part] >> index & 1 != 0 || chosen.neg);
            Source { neg, ..chosen }.prepare(emit, operation)
        };
        let inputs = sources.iter().enumerate().map(prepare).collect();
        Computation { operation, inputs, source: element, result: element, flag: DISCARDED }
    });
    let (row, words) = (emit.row(result)?, element.bits / 32);
    if words == 0 {
        let first = emit.temporary(1);
        low.emit(emit, Some(Destination::whole(first, ALL_LANES)))?;
        let both = Destination { is_high: true, other_half: Some(first), ..Destination::whole(row, emit.mask) };
        return high.emit(emit, Some(both));
    }
    let overwrites = |input: &Input| matches!(*input, Input::Rows(read) if read < row + words && row < read + words);
    let first = if high.inputs.iter().any(overwrites) { emit.temporary(words) } else { row };
    low.emit(emit, Some(Destination::whole(first, emit.mask)))?;
    high.emit(emit, Some(Destination::whole(row + words, emit.mask)))?;
    if first != row {
        emit.copy(Input::Rows(first), words, Destination::whole(row, emit.mask).target());
    }
    Ok(())
}

fn source(emit: &mut Emitter<'_>, role: OperandRole) -> Translated<Source> {
    Source::of(emit, emit.required(role)?)
}

/// A multiply-add whose sources are each f32 or one half of a register.
pub fn mixed(emit: &mut Emitter<'_>) -> Translated {
    let ([high, narrow], operation) = (choices(emit), emit.operation());
    let plain = if matches!(operation, VMadMix | VMadMixlo | VMadMixhi) { VMadMix } else { VFma };
    let mut inputs = Vec::new();
    for (index, role) in [OperandRole::A, OperandRole::B, OperandRole::C].into_iter().enumerate() {
        let (operand, source) = (emit.required(role)?, source(emit, role)?);
        let source = match narrow >> index & 1 != 0 {
            true => Source { is_high: high >> index & 1 != 0, ..source },
            false => Source { input: as_f32(emit, &operand, source.input), element: F32, is_high: false, ..source },
        };
        inputs.push(source.prepare(emit, plain));
    }
    let result = emit.required(OperandRole::Result)?;
    let (row, is_high) = (emit.row(&result)?, matches!(operation, VFmaMixhi | VMadMixhi));
    let destination = Destination { is_high, other_half: Some(row), ..Destination::whole(row, emit.mask) };
    let work = Computation { operation: plain, inputs, source: F32, result: emit.element(&result), flag: DISCARDED };
    work.emit(emit, Some(destination))
}

/// An inline float has the format that the source is read in.
fn as_f32(emit: &Emitter<'_>, operand: &Operand, input: Input) -> Input {
    let floats = gfxasm_isa::inline_float_bits(gfxasm_isa::schema::Constant::Bits32);
    let place = emit.instruction.code_of(operand.slot).wrapping_sub(gfxasm_isa::code::FIRST_FLOAT);
    floats.get(usize::from(place)).map_or(input, |&bits| Input::Uniform(crate::wave::Scalar::constant(bits)))
}

/// `v_pk_mov_b32` takes one dword from each source.
pub fn move_pair(emit: &mut Emitter<'_>) -> Translated {
    let (a, b, chosen) = (source(emit, OperandRole::A)?, source(emit, OperandRole::B)?, emit.field("op_sel") as u16);
    let target = emit.target(&emit.required(OperandRole::Result)?)?;
    let inputs = [a.input.word(chosen & 1), b.input.word(chosen >> 1 & 1)];
    emit.map(&inputs, target, |(low, high): (u32, u32)| u64::from(low) | u64::from(high) << 32);
    Ok(())
}

/// For operands of more than 64 bits: `function` gets each lane's sources, and gives its result.
fn on_wide_values(emit: &mut Emitter<'_>, function: impl Fn([u128; 3]) -> u128 + Send + Sync + 'static) -> Translated {
    let mut sources = [(Row::UNIFORM, 0); 3];
    for (role, place) in [OperandRole::A, OperandRole::B, OperandRole::C].into_iter().zip(&mut sources) {
        let operand = emit.required(role)?;
        let (input, words) = (emit.input(&operand)?, emit.words(&operand));
        *place = (emit.rows_of(input, words), words);
    }
    let result = emit.required(OperandRole::Result)?;
    let (Target { row, mask, .. }, words) = (emit.target(&result)?, emit.words(&result));
    emit.run(move |wave| {
        for lane in crate::wave::each_lane(wave.mask(mask)) {
            let read = |(row, words): (Row, u16)| {
                (0..words).map(|word| u128::from(wave.row(row + word)[lane]) << (32 * word)).sum()
            };
            let value = function(sources.map(read));
            (0..words).for_each(|word| wave.rows_mut(row + word, 1)[lane] = (value >> (32 * word)) as u32);
        }
    });
    Ok(())
}

/// Sixteen lookups in a table that the first two sources make up.
pub fn look_up(emit: &mut Emitter<'_>) -> Translated {
    let width = emit.element(&emit.required(OperandRole::Result)?).bits;
    let low_bits = 32 * emit.words(&emit.required(OperandRole::B)?);
    on_wide_values(emit, move |[a, b, indices]| {
        let entry = |index: u128| (a << low_bits | b) >> (index * u128::from(width)) & ((1 << width) - 1);
        (0..16).map(|place| entry(indices >> (4 * place) & 15) << (width * place)).sum()
    })
}

/// Four sums of differences, each one byte further into the first source.
pub fn sliding_differences(emit: &mut Emitter<'_>) -> Translated {
    let width = emit.element(&emit.required(OperandRole::Result)?).bits;
    let (is_masked, saturates, largest) = (emit.operation() == VMqsad, emit.modifier("clamp") != 0, (1 << width) - 1);
    on_wide_values(emit, move |[a, b, c]| {
        let sum = |place: u16| {
            let differences = sum_of_differences((a >> (8 * place)) as u32, b as u32, 8, is_masked);
            let sum = u128::from(differences) + (c >> (width * place) & largest);
            (if saturates { sum.min(largest) } else { sum & largest }) << (width * place)
        };
        (0..4).map(sum).sum()
    })
}
