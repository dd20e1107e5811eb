//! Loads that transpose a matrix on its way into the registers.
//!
//! Each lane loads `COUNT` values. Then as many lanes make a square, and each takes one column of it. The manuals leave
//! to pictures which lanes those are: docs/emulator.md says where the patterns come from.

use gfxasm_isa::{OperandRole, Unit};

use super::address::Address;
use super::transfer::{Destination, Load};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::wave::Row;

/// The four rows of a wave64.
type Rows = [[u32; 64]; 4];

/// `SQUARES` squares share their lanes, and take turns after every `RUN` lanes.
fn shuffle<const BITS: usize, const COUNT: usize, const SQUARES: usize, const RUN: usize>(
    from: &Rows,
    lanes: usize,
    into: &mut Rows,
) {
    for lane in 0..lanes.min(64) {
        let first = lane - lane % (COUNT * SQUARES) + lane / COUNT % SQUARES * RUN;
        let (word, shift) = (lane % COUNT * BITS / 32, lane % COUNT * BITS % 32);
        let mut column = 0u128;
        for index in 0..COUNT {
            let source = (first + index / RUN * RUN * SQUARES + index % RUN) % 64;
            let next = if 32usize.is_multiple_of(BITS) { 0 } else { from[(word + 1) % 4][source] };
            let value = (u64::from(from[word][source]) | u64::from(next) << 32) >> shift & ((1 << BITS) - 1);
            column |= u128::from(value) << (BITS * index);
        }
        for (word, row) in into.iter_mut().enumerate().take(BITS * COUNT / 32) {
            row[lane] = (column >> (32 * word)) as u32;
        }
    }
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let (result, is_gfx12) = (emit.required(OperandRole::Result)?, emit.processor.is_at_least(12, 0));
    let shuffle = match (super::element(emit)?.bits, is_gfx12) {
        (16, false) => shuffle::<16, 4, 4, 1>,
        (8, false) => shuffle::<8, 8, 2, 1>,
        (6, false) => shuffle::<6, 16, 1, 1>,
        (4, false) => shuffle::<4, 16, 1, 1>,
        (16, true) => shuffle::<16, 8, 1, 1>,
        (8, true) => shuffle::<8, 8, 2, 4>,
        (6, true) => shuffle::<6, 16, 2, 4>,
        (4, true) => shuffle::<4, 16, 2, 8>,
        _ => return Err(THIS_INSTRUCTION),
    };
    // In a wave64 of gfx12 only the lower lanes load, and the upper ones get the second half of what those would.
    let (row, words, is_split) = (emit.row(&result)?, emit.words(&result), is_gfx12 && emit.lanes == 64);
    let (loaded_words, lanes) = if is_split { (2 * words, 32) } else { (words, emit.lanes) };
    let takes_all_lanes = is_gfx12 && emit.instruction.unit() == Unit::Lds;
    let (loaded, mask): (Row, _) = (emit.temporary(4), emit.scalar_temporary());
    emit.run(move |wave| {
        let active = if takes_all_lanes && wave.exec() != 0 { u64::MAX } else { wave.exec() };
        wave.set_pair(mask, active & u64::MAX >> (64 - lanes));
        if active.count_ones() < wave.lanes() as u32 {
            wave.rows_mut(loaded, 4).fill(0);
        }
    });
    let (address, destination) = (Address { mask, ..Address::of(emit)? }, Destination::of(emit, loaded)?);
    emit.work(Load::new(address, 4 * u32::from(loaded_words), destination, false));
    emit.run(move |wave| {
        let mut columns = [[0; 64]; 4];
        shuffle(&[0, 1, 2, 3].map(|word| wave.copy_of(loaded + word)), lanes, &mut columns);
        for word in 0..words {
            let mut values = columns[usize::from(word)];
            if is_split {
                values[32..].copy_from_slice(&columns[usize::from(words + word)][..32]);
            }
            wave.write(row + word, &values, if is_split { wave.exec() } else { wave.mask(mask) });
        }
    });
    Ok(())
}
