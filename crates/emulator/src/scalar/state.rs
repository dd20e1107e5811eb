//! Hardware registers, modes, clocks, and scalar registers that M0 chooses.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{HardwareField, OperandRole};

use crate::code::Stop;
use crate::emit::{Emitter, THIS_INSTRUCTION, THIS_OPERAND, Translated};
use crate::mode::{Mode, replace_bits};
use crate::wave::{DISCARDED, SCC, Scalar, Wave};

/// Where `s_set_gpr_idx_on` and its like keep the index and the choice of operands in M0.
const INDEX: HardwareField = HardwareField { id: 0, offset: 0, size: 8 };
const INDEXED_OPERANDS: HardwareField = HardwareField { id: 0, offset: 12, size: 4 };

pub fn set_result(emit: &mut Emitter<'_>, value: impl Fn(&mut Wave) -> u64 + Send + Sync + 'static) -> Translated {
    let result = emit.required(OperandRole::Result)?;
    let (register, is_wide) = (emit.scalar_target(&result)?, emit.words(&result) > 1);
    emit.run(move |wave| match value(wave) {
        value if is_wide => wave.set_pair(register, value),
        value => wave.set_scalar(register, value as u32),
    });
    Ok(())
}

fn tick(wave: &mut Wave) -> u64 {
    wave.clock += 1;
    wave.clock
}

pub fn read_clock(emit: &mut Emitter<'_>) -> Translated {
    emit.approximate();
    set_result(emit, tick)
}

/// A mode that is only known as the wave runs takes it to the code that is translated for that mode.
fn change_mode(emit: &mut Emitter<'_>, field: HardwareField, value: impl Fn(&Wave) -> u32 + Send + Sync + 'static) {
    let (next, mode, processor) = (emit.next_address(), emit.mode, emit.processor);
    emit.step(move |wave, _| {
        wave.destination = (next, mode.with(field, value(wave), processor));
        if wave.destination.1 == mode { Ok(()) } else { Err(Stop::Leave) }
    });
}

fn set_mode(emit: &mut Emitter<'_>, field: HardwareField, value: u32) {
    emit.mode = emit.mode.with(field, value, emit.processor);
}

fn set_in_m0(emit: &mut Emitter<'_>, field: HardwareField, value: Scalar) {
    let m0 = emit.m0();
    emit.run(move |wave| wave.set_scalar(m0, replace_bits(wave.scalar(m0), field, value.word(wave))));
}

fn get_register(emit: &mut Emitter<'_>, field: HardwareField) -> Translated {
    let (mode, is) = (emit.mode.register(), |name| emit.instruction.field_of(name).is_some());
    let is_low_clock = is("HW_REG_SHADER_CYCLES") || is("HW_REG_SHADER_CYCLES_LO");
    let is_high_clock = is("HW_REG_SHADER_CYCLES_HI");
    if field.id != Mode::ROUNDING.id {
        // They tell where the wave runs and how it fares, and most are zero here.
        emit.approximate();
    }
    set_result(emit, move |wave| {
        let register = match field.id {
            id if id == Mode::ROUNDING.id => mode,
            _ if is_low_clock => tick(wave) as u32,
            _ if is_high_clock => (wave.clock >> 32) as u32,
            id => wave.hardware[id as usize],
        };
        (register >> field.offset & u32::MAX >> (32 - field.size)).into()
    })
}

fn set_register(emit: &mut Emitter<'_>, field: HardwareField, source: Option<Scalar>) {
    let constant = emit.instruction.words().get(1).copied().unwrap_or(0);
    match source {
        _ if field.id != Mode::ROUNDING.id => {
            let value = source.unwrap_or(Scalar::constant(constant.into()));
            emit.run(move |wave| {
                let id = field.id as usize;
                wave.hardware[id] = replace_bits(wave.hardware[id], field, value.word(wave));
            });
        }
        Some(source) => change_mode(emit, field, move |wave| source.word(wave)),
        None => {
            set_mode(emit, field, constant);
            emit.mode.bank = gfxasm_flow::bank_set_with_mode(&emit.instruction).unwrap_or(emit.mode.bank);
        }
    }
}

/// A source beyond the SGPRs reads s0, and such a destination is not written.
fn move_relative(emit: &mut Emitter<'_>, source: Scalar, offsets: fn(u32) -> [u32; 2]) -> Translated {
    let result = emit.required(OperandRole::Result)?;
    let (target, count, m0) = (emit.scalar_target(&result)?, emit.words(&result) as u8, emit.m0());
    let end = u32::from(emit.instruction.isa().sgprs().end);
    emit.run(move |wave| {
        let moved = |first: u8, by: u32| match u32::from(first).saturating_add(by) {
            _ if by == 0 => Some(first),
            moved => (moved <= end - u32::from(count)).then_some(moved as u8),
        };
        let [from, to] = offsets(wave.scalar(m0));
        let value = Scalar { register: moved(source.register, from).unwrap_or(0), ..source }.double(wave);
        match moved(target, to).unwrap_or(DISCARDED) {
            target if count > 1 => wave.set_pair(target, value),
            target => wave.set_scalar(target, value as u32),
        }
    });
    Ok(())
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let immediate = emit.instruction.immediate().unwrap_or(0);
    let source = emit.operand(OperandRole::A).map(|source| emit.scalar(&source)).transpose()?;
    let (field, a) = (emit.instruction.hardware_field().ok_or(THIS_OPERAND), source.ok_or(THIS_OPERAND));
    match emit.operation() {
        SGetreg => get_register(emit, field?)?,
        SSetreg => set_register(emit, field?, source),
        SGetShaderCycles => read_clock(emit)?,
        SRoundMode => set_mode(emit, Mode::ROUNDING, immediate),
        SDenormMode => set_mode(emit, Mode::DENORMALS, immediate),
        SSetVgprMsb => emit.mode.bank = immediate as u8,
        SSetvskip => {
            let (bits, choice) = (a?, emit.scalar(&emit.required(OperandRole::B)?)?);
            change_mode(emit, Mode::SKIPPING, move |wave| bits.word(wave) >> (choice.word(wave) & 31));
        }
        SSetGprIdxOn => {
            set_in_m0(emit, INDEX, a?);
            set_in_m0(emit, INDEXED_OPERANDS, Scalar::constant(immediate.into()));
            set_mode(emit, Mode::INDEXING, 1);
        }
        SSetGprIdxOff => set_mode(emit, Mode::INDEXING, 0),
        SSetGprIdxIdx => set_in_m0(emit, INDEX, a?),
        SSetGprIdxMode => set_in_m0(emit, INDEXED_OPERANDS, Scalar::constant(immediate.into())),
        SAllocVgpr => {
            let count = a?;
            emit.run(move |wave| {
                wave.vgprs = (count.word(wave) & 0x1ff).next_multiple_of(16).min(256);
                wave.set_scalar(SCC, 1);
            });
        }
        SMovrels => move_relative(emit, a?, |m0| [m0, 0])?,
        SMovreld => move_relative(emit, a?, |m0| [0, m0])?,
        SMovrelsd2 => move_relative(emit, a?, |m0| [m0 & 0x3ff, m0 >> 16 & 0x3ff])?,
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}
