//! DPP: the first source comes from another lane.

use crate::emit::{Emitter, THIS_OPERAND, Translated};
use crate::map::Input;
use crate::wave::{EXEC, each_lane};

/// The code of the first source in the form of DPP8 that also reads inactive lanes.
const DPP8_FETCHING_INACTIVE: u32 = 0xea;

/// The lane that a lane reads, or None if that is outside its row or the wave.
fn source_lane(control: u32, lane: u32, lanes: u32) -> Translated<Option<u32>> {
    let (row, place, count) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        ..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (place + count < 16).then_some(lane + count),
        0x111..=0x11f => (place >= count).then(|| lane - count),
        0x121..=0x12f => Some(row | (place + 16 - count) & 15),
        0x130 => (lane + 1 < lanes).then_some(lane + 1),
        0x134 => Some((lane + 1) % lanes),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + lanes - 1) % lanes),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row | count),
        0x160..=0x16f => Some(lane ^ count),
        _ => return Err(THIS_OPERAND),
    })
}

/// Gives the moved rows, and narrows the emitter's mask to the lanes that are to be written.
pub fn fetch(emit: &mut Emitter<'_>, input: Input, words: u16) -> Translated<Input> {
    let (is_dpp8, lanes) = (emit.has_modifier("dpp8"), emit.lanes as u32);
    let (choices, control) = (emit.field("lanes"), emit.field("control"));
    let (row_mask, bank_mask) = if is_dpp8 { (15, 15) } else { (emit.field("row_mask"), emit.field("bank_mask")) };
    let (mut table, mut has_source, mut enabled) = ([0u8; 64], 0, 0);
    for lane in 0..lanes {
        let of_eight = lane & !7 | choices >> (3 * (lane & 7)) & 7;
        let source = if is_dpp8 { Some(of_eight) } else { source_lane(control, lane, lanes)? };
        table[lane as usize] = source.unwrap_or(0) as u8;
        has_source |= u64::from(source.is_some()) << lane;
        enabled |= u64::from(row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1) << lane;
    }
    let reads_zero = is_dpp8 || emit.field("bound_ctrl") != 0;
    let reads_inactive = if is_dpp8 { emit.field("src0") == DPP8_FETCHING_INACTIVE } else { emit.modifier("fi") != 0 };
    let (from, to, mask) = (emit.rows_of(input, words), emit.temporary(words), emit.scalar_temporary());
    emit.mask = mask;
    emit.run(move |wave| {
        let (exec, mut valid) = (wave.mask(EXEC), has_source);
        if !reads_inactive && exec != wave.every_lane() {
            valid = each_lane(valid).map(|lane| (exec >> table[lane] & 1) << lane).sum();
        }
        let lacking = wave.every_lane() & !valid;
        for word in 0..words {
            let (values, moved) = (wave.copy_of(from + word), wave.rows_mut(to + word, 1));
            moved.iter_mut().zip(table).for_each(|(value, source)| *value = values[usize::from(source) % 64]);
            each_lane(lacking).for_each(|lane| moved[lane] = 0);
        }
        wave.set_pair(mask, exec & enabled & if reads_zero { u64::MAX } else { valid });
    });
    Ok(Input::Rows(to))
}
