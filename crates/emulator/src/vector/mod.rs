//! The vector ALU.
//!
//! Most operations are a function of one lane's 32-bit or 64-bit values. [`sources`] brings each operand into that form,
//! so 16-bit integers are extended and 16-bit floats become f32, and [`results`] takes the value back. A packed
//! instruction does this once for each part.

mod compare;
mod convert;
mod division;
mod dot;
mod dpp;
mod indexed;
mod integer;
mod lanes;
mod packed;
mod real;
pub mod results;
mod small;
pub mod sources;
mod transcendental;

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Element, NumberFormat, Operand, OperandRole, Trait};

use self::results::Destination;
use self::sources::Source;
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated, Unsupported};
use crate::float::Rounding;
use crate::map::{Input, Results, Sources, Target};
use crate::wave::{ALL_LANES, DISCARDED, EXEC, SCC, VCC};

pub const F32: Element = Element { format: NumberFormat::Float, bits: 32, count: 1 };

pub fn is_float(element: Element) -> bool {
    matches!(element.format, NumberFormat::Float | NumberFormat::Brain)
}

/// One application of an operation to prepared values.
pub struct Call {
    /// The sources, and then the lane mask if it reads one.
    pub inputs: Vec<Input>,
    pub target: Target,
    pub result: Element,
    /// Of the first source.
    pub source: Element,
    /// Whether an integer result is clamped to its range.
    pub saturates: bool,
    /// How the 32-bit or 64-bit result is rounded.
    pub rounding: Rounding,
}

impl Call {
    pub fn fast<I: Sources, O: Results>(&self, emit: &mut Emitter<'_>, f: impl Fn(I) -> O + Send + Sync + 'static) {
        emit.map(&self.inputs, self.target, f);
    }

    pub fn slow<I: Sources, O: Results>(&self, emit: &mut Emitter<'_>, f: impl Fn(I) -> O + Send + Sync + 'static) {
        emit.map_slowly(&self.inputs, self.target, f);
    }

    pub fn is_signed(&self) -> bool {
        self.source.format == NumberFormat::Signed
    }

    fn apply(mut self, emit: &mut Emitter<'_>, operation: Operation) -> Translated {
        let unreversed = match operation {
            VSubrev => VSub,
            VSubrevCo => VSubCo,
            VSubrevCoCi => VSubCoCi,
            VLshlrev => VLshl,
            VLshrrev => VLshr,
            VAshrrev => VAshr,
            other => other,
        };
        if unreversed != operation {
            self.inputs.swap(0, 1);
        }
        match unreversed {
            _ if compare::is_comparison(operation) => compare::apply(emit, operation, self),
            _ if convert::is_conversion(operation) => convert::apply(emit, operation, self),
            operation if self.source.format == NumberFormat::Float && self.source.bits == 64 => {
                real::apply::<f64>(emit, operation, self)
            }
            operation if is_float(self.source) => real::apply::<f32>(emit, operation, self),
            operation => integer::apply(emit, operation, self),
        }
    }
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    if emit.instruction.has(Trait::Dual) {
        dual(emit)
    } else if emit.mode.indexes_vgprs(emit.processor) {
        indexed::by_mode(emit, single)
    } else {
        single(emit)
    }
}

/// Both halves read before either writes, so the second is given a copy of what the first overwrites.
fn dual(emit: &mut Emitter<'_>) -> Translated {
    let written = emit.required(OperandRole::Result)?;
    let (first, count) = (emit.row(&written)?, emit.words(&written));
    emit.of_partner = true;
    for operand in [OperandRole::A, OperandRole::B, OperandRole::C].map(|role| emit.operand(role)).iter().flatten() {
        let words = emit.words(operand);
        if let Input::Rows(row) = emit.input(operand)?
            && row < first + count
            && first < row + words
        {
            let copy = emit.temporary(words);
            emit.copy(Input::Rows(row), words, Target::whole(copy));
            emit.moved.push((operand.slot, copy));
        }
    }
    for of_partner in [false, true] {
        emit.of_partner = of_partner;
        single(emit)?;
    }
    Ok(())
}

fn single(emit: &mut Emitter<'_>) -> Translated {
    let is_small = |operand: &Operand| {
        let element = emit.element(operand);
        matches!(element.format, NumberFormat::Small | NumberFormat::Brain) && element.bits <= 8
    };
    match emit.operation() {
        VNop | VClrexcp | VPipeflush => Ok(()),
        VDot | VDotc => dot::translate(emit),
        VCvtSr | VCvtSrPk => small::translate(emit),
        _ if emit.find(is_small).is_some() => small::translate(emit),
        VMovrels | VMovreld | VMovrelsd | VMovrelsd2 | VSwaprel => indexed::by_m0(emit),
        VReadlane | VReadfirstlane | VWritelane | VSwap | VPermlane16 | VPermlanex16 | VPermlane16Var
        | VPermlanex16Var | VPermlane64 | VPermlane16Swap | VPermlane32Swap | VPermlaneBcast | VPermlaneUp
        | VPermlaneDown | VPermlaneXor => lanes::translate(emit),
        VFmaMix | VFmaMixlo | VFmaMixhi | VMadMix | VMadMixlo | VMadMixhi => packed::mixed(emit),
        VPkMov => packed::move_pair(emit),
        VPermPk => packed::look_up(emit),
        VQsad | VMqsad => packed::sliding_differences(emit),
        VInterpP1 | VInterpP2 | VInterpMov | VInterpP1ll | VInterpP1lv | VInterpInregP10 | VInterpInregP2
        | VInterpInregP10Rtz | VInterpInregP2Rtz | VScreenPartition4se => Err(Unsupported("graphics instructions")),
        VMfmaLdScale | VWmmaLdScalePaired | VWmmaLdScale16Paired => {
            Err(Unsupported("loading scales without the matrix instruction that belongs after it"))
        }
        operation => elementwise(emit, operation),
    }
}

/// An operation on each lane's own values. The scalar unit's floating point comes here too.
pub fn elementwise(emit: &mut Emitter<'_>, operation: Operation) -> Translated {
    let result = emit.operand(OperandRole::Result);
    let accumulates = matches!(operation, VFmac | VMac | VFmacDx9Zero | VMacDx9Zero | VCvtPkaccum);
    let operands = [OperandRole::A, OperandRole::B, OperandRole::C].map(|role| emit.operand(role));
    let operands = operands.into_iter().chain([result.filter(|_| accumulates)]).flatten();
    let sources: Vec<Source> = operands.map(|operand| Source::of(emit, operand)).collect::<Translated<_>>()?;
    let first = sources.first().ok_or(THIS_INSTRUCTION)?.element;
    let element = result.map_or(first, |result| emit.element(&result));
    if let Some(result) = result
        && element.count == 2
        && first == element
    {
        return packed::in_parts(emit, operation, &sources, &result);
    }
    let mut inputs: Vec<Input> = sources.iter().map(|source| source.prepare(emit, operation)).collect();
    let mask_operand = |is_written| emit.find(|it| it.slot.role == OperandRole::LaneMask && it.written == is_written);
    let (mask_in, mask_out) = (mask_operand(false), mask_operand(true));
    match mask_in {
        Some(mask) => inputs.push(Input::Mask(emit.scalar_registers(&mask)?)),
        None => inputs.extend(emit.instruction.has(Trait::ReadsVcc).then_some(Input::Mask(VCC))),
    }
    let writes_exec = emit.instruction.has(Trait::WritesExec);
    let mut flag = mask_out.map_or(Ok(if writes_exec { EXEC } else { DISCARDED }), |mask| emit.scalar_target(&mask))?;
    let writes_scc = emit.instruction.has(Trait::WritesScc);
    if writes_scc {
        (flag, emit.mask) = (emit.scalar_temporary(), ALL_LANES);
    }
    let destination = result.map(|result| Destination::of(emit, &result)).transpose()?;
    let work = results::Computation { operation, inputs, source: first, result: element, flag };
    work.emit(emit, destination)?;
    if writes_scc {
        emit.run(move |wave| wave.set_scalar(SCC, wave.scalar(flag) & 1));
    } else if writes_exec && flag != EXEC {
        emit.run(move |wave| wave.set_pair(EXEC, wave.pair(flag)));
    }
    Ok(())
}
