//! Hands each instruction to the part that knows its unit.

use gfxasm_isa::{Instruction, MatrixKind, Unit};

use crate::emit::{Emitted, Emitter, Fidelity, Translated, Unsupported};
use crate::fault::Cause;
use crate::mode::Mode;
use crate::simd::Level;
use crate::{access, matrix, scalar, vector};

fn by_unit(emit: &mut Emitter<'_>) -> Translated {
    let unit = emit.instruction.unit();
    if !matches!(unit, Unit::Salu | Unit::Smem) && emit.mode.skips_vector_instructions(emit.processor) {
        return Ok(());
    }
    match unit {
        Unit::Salu => scalar::translate(emit),
        Unit::Valu if emit.instruction.matrix() != MatrixKind::None => matrix::translate(emit),
        Unit::Valu => vector::translate(emit),
        Unit::Image => Err(Unsupported("images, sampling and ray tracing")),
        Unit::Export | Unit::LdsDirect => Err(Unsupported("graphics instructions")),
        _ => access::translate(emit),
    }
}

/// Adds the instruction's steps. One that is not supported becomes a fault, which only comes if a wave gets there.
pub fn translate(emit: &mut Emitter<'_>) {
    if let Err(Unsupported(what)) = by_unit(emit) {
        emit.fidelity = Fidelity::Unsupported;
        emit.fail(Cause::Unsupported(what));
    }
}

/// How true the emulation of this instruction is.
pub fn fidelity(instruction: &Instruction) -> Fidelity {
    let mut emitted = Emitted::default();
    let mut emit = Emitter::new(*instruction, 0, Mode::default(), Level::PORTABLE, &mut emitted);
    translate(&mut emit);
    emit.fidelity
}
