//! Values that go from lane to lane through the wires of LDS, and not through its memory.

use gfxasm_isa::schema::flag;
use gfxasm_isa::{OperandRole, Operation};

use super::row_of;
use crate::emit::{Emitter, Translated};
use crate::wave::{Row, Wave, each_lane};

/// A row with zeros in the lanes outside the mask.
fn masked(wave: &Wave, row: Row, mask: u64) -> [u32; 64] {
    let mut values = wave.copy_of(row);
    each_lane(wave.every_lane() & !mask).for_each(|lane| values[lane] = 0);
    values
}

pub fn permute(emit: &mut Emitter<'_>) -> Translated {
    let (addresses, data) = (row_of(emit, OperandRole::Address)?, row_of(emit, OperandRole::Data)?);
    let (result, offset, operation) = (row_of(emit, OperandRole::Result)?, emit.modifier("offset"), emit.operation());
    // On gfx10 and gfx11, the halves of a wave64 keep to themselves.
    let last = if (10..12).contains(&emit.processor.version().major) { 31 } else { emit.lanes - 1 };
    let other =
        move |lane: usize, address: u32| (lane & !last | (address.wrapping_add(offset) / 4) as usize & last) % 64;
    emit.run(move |wave| {
        let (active, addresses, mut moved) = (wave.exec(), wave.row(addresses), [0; 64]);
        let values = masked(wave, data, if operation == Operation::BpermuteFi { u64::MAX } else { active });
        if operation == Operation::Permute {
            each_lane(active).for_each(|lane| moved[other(lane, addresses[lane])] = values[lane]);
        } else {
            for (lane, (into, &address)) in moved.iter_mut().zip(addresses).enumerate() {
                *into = values[other(lane, address)];
            }
        }
        wave.write(result, &moved, active);
    });
    Ok(())
}

/// Which of its 32 lanes a lane reads.
fn swizzled(lane: u32, pattern: u32, rotates: bool) -> u32 {
    let [low, middle, high] = [0, 5, 10].map(|at| pattern >> at & 31);
    31 & match pattern {
        0xe000.. if rotates => lane.reverse_bits() >> 27 >> low.count_ones() | lane & low,
        0xc000.. if rotates => lane & low | (lane + if high & 1 == 0 { middle } else { 32 - middle }) & !low,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}

pub fn swizzle(emit: &mut Emitter<'_>) -> Translated {
    let (data, result) = (row_of(emit, OperandRole::Address)?, row_of(emit, OperandRole::Result)?);
    let (pattern, rotates) =
        (emit.field("offset"), emit.instruction.form().modifiers().any(|slot| slot.has(flag::ROTATES)));
    let sources: [u8; 64] =
        std::array::from_fn(|lane| (lane as u32 & 32 | swizzled(lane as u32 % 32, pattern, rotates)) as u8);
    emit.run(move |wave| {
        let (values, mut moved) = (masked(wave, data, wave.exec()), [0; 64]);
        for (into, &source) in moved.iter_mut().zip(&sources[..wave.lanes()]) {
            *into = values[usize::from(source) % 64];
        }
        wave.write(result, &moved, wave.exec());
    });
    Ok(())
}
