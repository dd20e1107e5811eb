//! The step of a vector atomic. Lanes take their turns from the lowest on.

use gfxasm_isa::{OperandRole, Operation, Unit};

use super::address::Address;
use super::places::Effect;
use super::update;
use crate::emit::{Emitter, Translated};
use crate::observer::Space;
use crate::wave::{Row, Wave, each_lane};

pub struct Atomic {
    pub operation: Operation,
    pub address: Address,
    pub size: u32,
    pub data: [Option<Row>; 2],
    /// Takes the old values.
    pub result: Option<Row>,
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let (address, size) = (Address::of(emit)?, super::size(emit)?);
    let operands = [emit.operand(OperandRole::Data), emit.operand(OperandRole::SecondData), emit.find(|it| it.written)];
    let [data, second, result] = operands.map(|operand| operand.map(|operand| emit.row(&operand)).transpose());
    let (data, second, result) = (data?, second?, result?);
    let (operation, data) = match emit.operation() {
        Operation::AtomicCmpswapRev => (Operation::AtomicCmpswap, [second, data]),
        // Outside LDS, both values are in one operand.
        Operation::AtomicCmpswap => {
            (Operation::AtomicCmpswap, [data, second.or(data.map(|row| row + size as u16 / 4))])
        }
        other => (other, [data, second]),
    };
    Atomic { operation, address, size, data, result }.emit(emit)
}

impl Atomic {
    pub fn emit(self, emit: &mut Emitter<'_>) -> Translated {
        let Atomic { operation, address, size, data, result } = self;
        let (in_memory, in_lds) = (update::of(emit, operation, false)?, update::of(emit, operation, true)?);
        let polls = u32::from(result.is_some() && emit.instruction.unit() != Unit::Lds);
        let value = move |wave: &Wave, row: Row, lane: usize| {
            u64::from(wave.row(row)[lane]) | if size == 8 { u64::from(wave.row(row + 1)[lane]) << 32 } else { 0 }
        };
        emit.step(move |wave, group| {
            let places = address.places(wave, 0, size);
            places.announce(wave, group, Effect::Atomic)?;
            let (mut low, mut high) = ([0; 64], [0; 64]);
            for lane in each_lane(places.lanes()) {
                let update = if places.space(lane) == Space::Lds { &in_lds } else { &in_memory };
                let [first, second] = data.map(|row| row.map_or(0, |row| value(wave, row, lane)));
                let old = places.update(lane, wave, group, |old| update(old, first, second))?;
                (low[lane], high[lane]) = (old as u32, (old >> 32) as u32);
            }
            if let Some(row) = result {
                let active = wave.mask(address.mask);
                (0..size as u16 / 4).zip([&low, &high]).for_each(|(word, old)| wave.write(row + word, old, active));
            }
            wave.polls += polls;
            Ok(())
        });
        Ok(())
    }
}
