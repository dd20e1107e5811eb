//! What only LDS has: two addresses in one instruction, counters, and atomics with both values in LDS.

use gfxasm_isa::{Half, MemoryEffect, OperandRole, Operation};

use super::address::Address;
use super::atomic::Atomic;
use super::transfer::{Destination, Load, Store};
use super::{row_of, size};
use crate::emit::{Emitter, Translated};
use crate::map::{Input, Target};

/// The offsets count in `stride` values.
pub fn two_addresses(emit: &mut Emitter<'_>, stride: u32) -> Translated {
    let (size, mut base) = (size(emit)?, Address::of(emit)?);
    let (words, offsets) = (size as u16 / 4, ["offset0", "offset1"].map(|name| emit.modifier(name) * stride * size));
    let parts = |base: Address| {
        [0u16, 1].map(|part| (part * words, base.further(offsets[usize::from(part)] as i32, (part * words).into())))
    };
    if emit.instruction.memory() == MemoryEffect::Load {
        let row = row_of(emit, OperandRole::Result)?;
        if base.row.is_some_and(|address| (row..row + words).contains(&address)) {
            base = base.saved(emit);
        }
        let destination = Destination::of(emit, row)?;
        for (word, address) in parts(base) {
            emit.work(Load::new(address, size, destination.at(row + word), false));
        }
        return Ok(());
    }
    let (data, old) = ([row_of(emit, OperandRole::Data)?, row_of(emit, OperandRole::SecondData)?], emit.temporary(4));
    let result = emit.operand(OperandRole::Result);
    // With equal offsets there is one access, which takes the first data.
    let count = if offsets[0] == offsets[1] { 1 } else { 2 };
    for ((word, address), row) in parts(base).into_iter().zip(data).take(count) {
        if result.is_some() {
            let (operation, data) = (Operation::AtomicSwap, [Some(row), None]);
            Atomic { operation, address, size, data, result: Some(old + word) }.emit(emit)?;
        } else {
            emit.work(Store::new(address, size, row, Half::Both));
        }
    }
    if let Some(result) = result {
        let target = emit.target(&result)?;
        emit.copy(Input::Rows(old), words, target);
        emit.copy(Input::Rows(old + (count as u16 - 1) * words), words, Target { row: target.row + words, ..target });
    }
    Ok(())
}

/// Adds or subtracts the number of active lanes once, and gives them all the old value.
pub fn count(emit: &mut Emitter<'_>, operation: Operation) -> Translated {
    let (result, row, mask) = (row_of(emit, OperandRole::Result)?, emit.temporary(1), emit.scalar_temporary());
    emit.run(move |wave| {
        wave.set_pair(mask, wave.exec() & wave.exec().wrapping_neg());
        wave.fill(row, wave.exec().count_ones());
    });
    let address = Address { mask, ..Address::of(emit)? };
    Atomic { operation, address, size: 4, data: [Some(row), None], result: Some(row) }.emit(emit)?;
    emit.run(move |wave| {
        let old = wave.row(row)[wave.exec().trailing_zeros() as usize % 64];
        wave.write(result, &[old; 64], wave.exec());
    });
    Ok(())
}

/// For an atomic whose data is in LDS too, the one that does the same with data in a register.
pub fn with_both_in_lds(operation: Operation) -> Option<Operation> {
    use Operation::*;
    Some(match operation {
        AtomicAddSrc2 => AtomicAdd,
        AtomicSubSrc2 => AtomicSub,
        AtomicRsubSrc2 => AtomicRsub,
        AtomicIncSrc2 => AtomicInc,
        AtomicDecSrc2 => AtomicDec,
        AtomicMinSrc2 => AtomicMin,
        AtomicMaxSrc2 => AtomicMax,
        AtomicAndSrc2 => AtomicAnd,
        AtomicOrSrc2 => AtomicOr,
        AtomicXorSrc2 => AtomicXor,
        AtomicWriteSrc2 => AtomicSwap,
        _ => return None,
    })
}

/// The data lies a signed number of dwords from the place that changes. The top bit of the instruction's offset says
/// whether that number is the rest of it, or the top 15 bits of each lane's address.
pub fn between_places(emit: &mut Emitter<'_>, operation: Operation) -> Translated {
    let (size, given, both, data) = (size(emit)?, Address::of(emit)?, emit.temporary(2), emit.temporary(2));
    let (own, offset) = (row_of(emit, OperandRole::Address)?, given.offset);
    emit.map_slowly(&[Input::Rows(own)], Target::whole(both), move |(own,): (u32,)| {
        let (place, distance) =
            if offset >> 15 != 0 { (own & 0x1_ffff, own as i32 >> 17) } else { (own, offset << 17 >> 17) };
        u64::from(place) | u64::from(place.wrapping_add_signed(4 * distance)) << 32
    });
    let [address, source] = [both, both + 1].map(|row| Address { row: Some(row), offset: 0, ..given });
    let destination = Destination::of(emit, data)?;
    emit.work(Load::new(source, size, destination, false));
    Atomic { operation, address, size, data: [Some(data), None], result: None }.emit(emit)
}
