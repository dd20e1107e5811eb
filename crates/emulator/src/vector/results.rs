//! From an operation's value to its destination: output modifiers, denormals, narrowing, halves and SDWA.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::schema::Constant;
use gfxasm_isa::{Element, NumberFormat, Operand, RegisterFile, Value};

use super::sources::{DWORD, is_high, selected_bits};
use super::{Call, compare, is_float, real};
use crate::emit::{Emitter, Translated, Unsupported};
use crate::float::{Real, Rounding, flush_f16, to_bf16, to_f16, to_f16_rounding};
use crate::map::{Arithmetic, Input, Target};
use crate::wave::{ALL_LANES, DISCARDED, Row, Sgpr};

/// SDWA's ways with the bits that it does not select.
const EXTEND_SIGN: u32 = 1;
const PRESERVE: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub row: Row,
    pub mask: Sgpr,
    /// For a 16-bit result: whether it goes into the upper half, and the row that the other half is taken from.
    pub is_high: bool,
    pub other_half: Option<Row>,
    /// Where the value goes from the row, if that is a temporary.
    pub onward: Onward,
}

#[derive(Clone, Copy, Debug)]
pub enum Onward {
    Nowhere,
    Scalar(Sgpr),
    /// Into the part of this row that SDWA selects.
    Selected(Row),
}

impl Destination {
    pub fn whole(row: Row, mask: Sgpr) -> Destination {
        Destination { row, mask, is_high: false, other_half: None, onward: Onward::Nowhere }
    }

    /// DPP's source must have been fetched, since it narrows the mask.
    pub fn of(emit: &mut Emitter<'_>, result: &Operand) -> Translated<Destination> {
        if !matches!(result.value, Value::Registers(registers) if registers.file != RegisterFile::Scalar) {
            let onward = Onward::Scalar(emit.scalar_target(result)?);
            return Ok(Destination { onward, ..Destination::whole(emit.temporary(1), ALL_LANES) });
        }
        let row = emit.row(result)?;
        Ok(match emit.instruction.modifier("dst_sel") {
            Some(..DWORD) => {
                Destination { onward: Onward::Selected(row), ..Destination::whole(emit.temporary(1), ALL_LANES) }
            }
            Some(_) => Destination::whole(row, emit.mask),
            None => {
                // Before gfx10 only the instructions with op_sel keep the other half.
                let is_half = matches!(result.slot.constant, Constant::Int16 | Constant::Half | Constant::Brain);
                let keeps = is_half && emit.processor.is_at_least(10, 0) || emit.has_modifier("op_sel");
                let is_high = is_high(emit, result);
                Destination { is_high, other_half: keeps.then_some(row), ..Destination::whole(row, emit.mask) }
            }
        })
    }

    pub fn target(&self) -> Target {
        Target { row: self.row, flag: DISCARDED, mask: self.mask }
    }

    /// Writes the low 16 bits of a function of the input.
    pub fn write_half(&self, emit: &mut Emitter<'_>, input: Input, f: impl Fn(u32) -> u32 + Send + Sync + 'static) {
        let shift = 16 * u32::from(self.is_high);
        let (other, kept) = self.other_half.map_or((self.row, 0), |row| (row, 0xffff_0000 >> shift));
        emit.map(
            &[input, Input::Rows(other)],
            self.target(),
            #[inline(always)]
            move |(a, other): (u32, u32)| (f(a) & 0xffff) << shift | other & kept,
        );
    }

    /// Takes the value from the row to where it belongs.
    pub fn finish(&self, emit: &mut Emitter<'_>) {
        let from = self.row;
        match self.onward {
            Onward::Nowhere => {}
            Onward::Scalar(register) => emit.run(move |wave| wave.set_scalar(register, wave.row(from)[0])),
            Onward::Selected(row) => {
                let ((shift, width), unused) = (selected_bits(emit.modifier("dst_sel")), emit.modifier("dst_unused"));
                let selected = ((1 << width) - 1) << shift;
                let written = if unused == EXTEND_SIGN { u32::MAX << shift } else { selected };
                let kept = if unused == PRESERVE { !selected } else { 0 };
                let target = Target { row, flag: DISCARDED, mask: emit.mask };
                emit.map(&[Input::Rows(from), Input::Rows(row)], target, move |(a, old): (i32, u32)| {
                    (a << (32 - width) >> (32 - width) << shift) as u32 & written | old & kept
                });
            }
        }
    }
}

/// An operation with its prepared sources.
pub struct Computation {
    pub operation: Operation,
    pub inputs: Vec<Input>,
    pub source: Element,
    pub result: Element,
    /// Where its lane mask goes, if it gives one.
    pub flag: Sgpr,
}

/// What is done to a float result, in this order.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Scale(f32),
    Clamp,
    Flush,
}

impl Stage {
    fn emit<T: Real>(self, emit: &mut Emitter<'_>, input: Input, target: Target) {
        let (zero, one) = (T::from(0.0), T::from(1.0));
        match self {
            Stage::Scale(factor) => {
                // Adding zero turns -0 into 0.
                emit.map_slowly(&[input], target, move |(a,): (T,)| Arithmetic((a * factor.into()).flushed() + zero));
            }
            Stage::Clamp => {
                let keeps_nan = !emit.mode.clamps_nan_to_zero(emit.processor);
                emit.map(&[input], target, move |(a,): (T,)| match a {
                    _ if a > one => one,
                    _ if (a > zero) | keeps_nan & a.is_nan() => a,
                    _ => zero,
                });
            }
            Stage::Flush => emit.map(&[input], target, |(a,): (T,)| a.flushed()),
        }
    }
}

impl Computation {
    fn flushes(&self, emit: &Emitter<'_>) -> bool {
        let only_chooses = real::is_choice(self.operation) || self.operation == VPack;
        real::never_has_denormals(self.operation, self.result)
            || !only_chooses && emit.mode.flushes_results(self.result)
    }

    /// Adds the steps of the operation and of all that follows it. A comparison has no destination.
    pub fn emit(self, emit: &mut Emitter<'_>, destination: Option<Destination>) -> Translated {
        let (result, clamps) = (self.result, emit.modifier("clamp") != 0);
        let is_real = is_float(result) && !compare::is_comparison(self.operation);
        let is_half = result.bits * u16::from(result.count) == 16 && destination.is_some();
        let factor = [1.0, 2.0, 4.0, 0.5][emit.modifier("omod") as usize & 3];
        let scales = is_real && factor != 1.0 && emit.mode.scales_results(result, emit.processor);
        if is_real && result.count > 1 && (scales || clamps) {
            return Err(Unsupported("output modifiers on a conversion to a pair"));
        }
        let flushes = is_real && result.count == 1 && (scales || self.flushes(emit));
        let stages =
            [(scales, Stage::Scale(factor)), (is_real && clamps, Stage::Clamp), (flushes && !is_half, Stage::Flush)];
        let stages: Vec<Stage> =
            stages.into_iter().filter_map(|(is_wanted, stage)| is_wanted.then_some(stage)).collect();

        // Each step writes a temporary, but for the last.
        let destination = destination.unwrap_or(Destination::whole(Row::UNIFORM, emit.mask));
        let is_direct = !is_half && stages.is_empty();
        let row = if is_direct { destination.row } else { emit.temporary(2) };
        let rounding = emit.mode.rounding(result);
        let call = Call {
            inputs: self.inputs,
            target: Target { row, flag: self.flag, mask: destination.mask },
            result,
            source: self.source,
            saturates: clamps && !is_real,
            rounding: if is_half && rounding != Rounding::Nearest { Rounding::Odd } else { rounding },
        };
        // Narrowing is all that a conversion from f32 does.
        let only_narrows = self.operation == VCvt && is_real && is_half && self.source == super::F32;
        let mut value = if only_narrows { call.inputs[0] } else { Input::Rows(row) };
        if !only_narrows {
            call.apply(emit, self.operation)?;
        }
        for (index, stage) in stages.iter().enumerate() {
            let target = if !is_half && index + 1 == stages.len() { destination.target() } else { Target::whole(row) };
            if result.bits == 64 {
                stage.emit::<f64>(emit, value, target)
            } else {
                stage.emit::<f32>(emit, value, target)
            }
            value = Input::Rows(row);
        }
        let saturates = emit.mode.saturates_overflow();
        match result.format {
            _ if !is_half => {}
            NumberFormat::Float if rounding == Rounding::Nearest => {
                destination.write_half(emit, value, move |a| flush_f16(to_f16(f32::from_bits(a), saturates), flushes));
            }
            NumberFormat::Float => {
                let narrow = move |(a,): (f32,)| flush_f16(to_f16_rounding(a, rounding, saturates), flushes);
                emit.map_slowly(&[value], Target::whole(row), narrow);
                destination.write_half(emit, Input::Rows(row), std::convert::identity);
            }
            NumberFormat::Brain => destination.write_half(emit, value, |a| to_bf16(f32::from_bits(a))),
            _ => destination.write_half(emit, value, std::convert::identity),
        }
        destination.finish(emit);
        Ok(())
    }
}
