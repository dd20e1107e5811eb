//! Instructions that move values between lanes, or between a lane and an SGPR.

use gfxasm_isa::OperandRole;
use gfxasm_isa::Operation::*;

use super::results::Destination;
use super::sources::{Source, is_high};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::map::{Input, Target};
use crate::wave::{Row, Scalar, Wave, each_lane};

fn row(emit: &mut Emitter<'_>, role: OperandRole) -> Translated<Row> {
    emit.row(&emit.required(role)?)
}

fn scalar(emit: &mut Emitter<'_>, role: OperandRole) -> Translated<Scalar> {
    emit.scalar(&emit.required(role)?)
}

/// Each active lane reads the lane that `choose` gives. Unless `reads_inactive`, a lane whose source is inactive reads
/// zero or is left alone.
fn permute(
    emit: &mut Emitter<'_>,
    [reads_inactive, reads_zero]: [bool; 2],
    choose: impl Fn(&Wave, usize) -> usize + Send + Sync + 'static,
) -> Translated {
    let (from, to) = (row(emit, OperandRole::A)?, row(emit, OperandRole::Result)?);
    emit.run(move |wave| {
        let (values, exec) = (wave.copy_of(from), wave.exec());
        let (mut moved, mut valid) = ([0; 64], 0);
        for lane in each_lane(exec) {
            let source = choose(wave, lane) % wave.lanes();
            if reads_inactive || exec >> source & 1 != 0 {
                (moved[lane], valid) = (values[source], valid | 1 << lane);
            }
        }
        wave.write(to, &moved, if reads_zero { exec } else { valid });
    });
    Ok(())
}

/// Within groups of lanes: `choose` gives a place in the group from the lane's own, the second source and the width.
fn permute_in_groups(emit: &mut Emitter<'_>, choose: fn(usize, usize, usize) -> Option<usize>) -> Translated {
    let (amount, width) = (scalar(emit, OperandRole::B)?, scalar(emit, OperandRole::C)?);
    permute(emit, [true, true], move |wave, lane| {
        let width = (width.word(wave) as usize).clamp(1, wave.lanes());
        let place = choose(lane % width, amount.word(wave) as usize, width).filter(|&place| place < width);
        place.map_or(lane, |place| lane - lane % width + place)
    })
}

/// In each pair of groups of `width` lanes, the upper one of the destination and the lower one of the source.
fn swap_groups(emit: &mut Emitter<'_>, width: usize) -> Translated {
    let (first, second) = (row(emit, OperandRole::Result)?, row(emit, OperandRole::A)?);
    let upper: u64 = (0..64).filter(|lane| lane & width != 0).map(|lane| 1 << lane).sum();
    emit.run(move |wave| {
        let [from_first, from_second] = [first, second].map(|row| {
            let values = wave.copy_of(row);
            std::array::from_fn(|lane| values[(lane ^ width) % 64])
        });
        let exec = wave.exec();
        wave.write(first, &from_second, exec & upper);
        wave.write(second, &from_first, exec & !upper);
    });
    Ok(())
}

pub fn swap(emit: &mut Emitter<'_>) -> Translated {
    let operands = [emit.required(OperandRole::Result)?, emit.required(OperandRole::A)?];
    let mut copies = Vec::new();
    for operand in operands {
        let (value, copy) = (Source::of(emit, operand)?.prepare(emit, VSwap), emit.temporary(1));
        emit.copy(value, 1, Target::whole(copy));
        copies.push(Input::Rows(copy));
    }
    for (operand, value) in operands.iter().zip(copies.into_iter().rev()) {
        let row = emit.row(operand)?;
        let whole = Destination::whole(row, emit.mask);
        if emit.element(operand).bits == 16 {
            let half = Destination { is_high: is_high(emit, operand), other_half: Some(row), ..whole };
            half.write_half(emit, value, std::convert::identity);
        } else {
            emit.copy(value, 1, whole.target());
        }
    }
    Ok(())
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let (operation, options) = (emit.operation(), [1, 2].map(|bit| emit.field("op_sel") & bit != 0));
    let other_row = if matches!(operation, VPermlanex16 | VPermlanex16Var) { 16 } else { 0 };
    match operation {
        VReadlane | VReadfirstlane => {
            let (from, to) = (row(emit, OperandRole::A)?, emit.scalar_target(&emit.required(OperandRole::Result)?)?);
            let chosen = (operation == VReadlane).then(|| scalar(emit, OperandRole::LaneSelect)).transpose()?;
            emit.run(move |wave| {
                // With no lane active, the count of zeros is 64, and lane 0 is read.
                let lane = chosen.map_or(wave.exec().trailing_zeros(), |lane| lane.word(wave));
                wave.set_scalar(to, wave.row(from)[lane as usize & (wave.lanes() - 1)]);
            });
            Ok(())
        }
        VWritelane => {
            let (value, lane) = (scalar(emit, OperandRole::A)?, scalar(emit, OperandRole::LaneSelect)?);
            let to = row(emit, OperandRole::Result)?;
            emit.run(move |wave| {
                let (value, lane) = (value.word(wave), lane.word(wave) as usize & (wave.lanes() - 1));
                wave.rows_mut(to, 1)[lane] = value;
            });
            Ok(())
        }
        VSwap => swap(emit),
        VPermlane16 | VPermlanex16 => {
            let halves = [scalar(emit, OperandRole::B)?, scalar(emit, OperandRole::C)?];
            permute(emit, options, move |wave, lane| {
                lane & !15 ^ other_row | (halves[lane / 8 % 2].word(wave) >> (4 * (lane % 8))) as usize & 15
            })
        }
        VPermlane16Var | VPermlanex16Var => {
            let choices = row(emit, OperandRole::B)?;
            permute(emit, options, move |wave, lane| lane & !15 ^ other_row | wave.row(choices)[lane] as usize & 15)
        }
        VPermlane64 if emit.lanes == 32 => Ok(()),
        VPermlane64 => permute(emit, [true, true], |_, lane| lane ^ 32),
        VPermlane16Swap => swap_groups(emit, 16),
        VPermlane32Swap => swap_groups(emit, 32),
        VPermlaneBcast => permute_in_groups(emit, |_, chosen, width| Some(chosen & 63 & (width - 1))),
        VPermlaneUp => permute_in_groups(emit, |place, distance, _| place.checked_sub(distance)),
        VPermlaneDown => permute_in_groups(emit, |place, distance, _| Some(place + distance)),
        VPermlaneXor => {
            // A mask beyond the group reaches the groups before it, but not those after it.
            let (mask, width) = (scalar(emit, OperandRole::B)?, scalar(emit, OperandRole::C)?);
            permute(emit, [true, true], move |wave, lane| {
                let (width, source) =
                    ((width.word(wave) as usize).clamp(1, wave.lanes()), lane ^ mask.word(wave) as usize);
                if source < lane - lane % width + width { source } else { lane }
            })
        }
        _ => Err(THIS_INSTRUCTION),
    }
}

/// A row that holds each lane's number.
pub fn numbers(emit: &mut Emitter<'_>) -> Input {
    let row = emit.temporary(1);
    emit.run(move |wave| wave.rows_mut(row, 1).iter_mut().zip(0..).for_each(|(value, lane)| *value = lane));
    Input::Rows(row)
}
