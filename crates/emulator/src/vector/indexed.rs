//! VGPRs whose numbers M0 adds to. Such an operand is copied to temporaries, and back if it is written.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{Operand, OperandRole, RegisterFile, Value};

use crate::emit::{Emitter, THIS_OPERAND, Translated};
use crate::wave::{Row, Wave};

/// From M0 to what is added to a register's number.
type Offset = fn(u32) -> u32;

/// Runs `translate` with these operands moved.
fn with_offsets(
    emit: &mut Emitter<'_>,
    offsets: &[(OperandRole, Offset)],
    translate: impl FnOnce(&mut Emitter<'_>) -> Translated,
) -> Translated {
    let m0 = emit.m0();
    let mut written = Vec::new();
    for &(role, offset) in offsets {
        let is_vector = |it: &Operand| matches!(it.value, Value::Registers(it) if it.file == RegisterFile::Vector);
        let Some(operand) = emit.operand(role).filter(|it| is_vector(it) && emit.words(it) <= 4) else { continue };
        let (first, count) = (emit.row(&operand)?, emit.words(&operand));
        // A relative move in indexing mode has its operands moved already.
        let Some(number) = first.0.checked_sub(Row::VGPRS.0) else { return Err(THIS_OPERAND) };
        let copy = emit.temporary(count);
        let place = move |wave: &mut Wave| {
            let by = offset(wave.scalar(m0));
            let end = u32::from(number + count).saturating_add(by);
            let row = (by == 0 || end <= wave.vgprs).then(|| first + by as u16)?;
            wave.reserve(row + count);
            Some(row)
        };
        emit.run(move |wave| {
            let row = place(wave);
            copy_rows(wave, row.unwrap_or(Row::VGPRS), copy, count);
        });
        emit.moved.push((operand.slot, copy));
        written.extend(operand.written.then_some((place, copy, count)));
    }
    translate(emit)?;
    for (place, copy, count) in written {
        emit.run(move |wave| place(wave).into_iter().for_each(|row| copy_rows(wave, copy, row, count)));
    }
    Ok(())
}

fn copy_rows(wave: &mut Wave, from: Row, to: Row, count: u16) {
    wave.reserve(from + count);
    (0..count).for_each(|word| wave.write(to + word, &wave.copy_of(from + word), u64::MAX));
}

/// After `s_set_gpr_idx_on`, four bits of M0 say which operands its low byte is added to.
pub fn by_mode(emit: &mut Emitter<'_>, translate: fn(&mut Emitter<'_>) -> Translated) -> Translated {
    fn offset<const BIT: u32>(m0: u32) -> u32 {
        (m0 >> BIT & 1) * (m0 & 0xff)
    }
    let (a, b, c) = (OperandRole::A, OperandRole::B, OperandRole::C);
    let offsets: [(_, Offset); 4] =
        [(a, offset::<12>), (b, offset::<13>), (c, offset::<14>), (OperandRole::Result, offset::<15>)];
    with_offsets(emit, &offsets, translate)
}

/// The moves and the swap that are always relative.
pub fn by_m0(emit: &mut Emitter<'_>) -> Translated {
    let (source, result): (Offset, Offset) = match emit.operation() {
        VMovrels => (|m0| m0, |_| 0),
        VMovreld => (|_| 0, |m0| m0),
        VMovrelsd => (|m0| m0, |m0| m0),
        _ => (|m0| m0 & 0x3ff, |m0| m0 >> 16 & 0x3ff),
    };
    with_offsets(emit, &[(OperandRole::A, source), (OperandRole::Result, result)], |emit| match emit.operation() {
        VSwaprel => super::lanes::swap(emit),
        _ => super::elementwise(emit, VMov),
    })
}
