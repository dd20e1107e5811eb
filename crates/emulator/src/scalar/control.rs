//! Branches, calls, and the ways in which a wave ends.

use gfxasm_isa::OperandRole;
use gfxasm_isa::Operation::*;

use crate::code::Stop;
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated, Unsupported};
use crate::fault::Cause;
use crate::group::Group;
use crate::wave::{EXEC, SCC, VCC, Wave};

/// `s_trap 3` is a breakpoint, which does nothing without a debugger.
const DEBUG_TRAP: u32 = 3;
const INTERRUPT: u32 = 1;
const DEALLOCATE_VGPRS: u32 = 3;
const GET_DOORBELL: u32 = 128;
const GET_REAL_TIME: u32 = 131;

fn label(emit: &mut Emitter<'_>) -> Translated<Stop> {
    let distance = emit.instruction.branch_distance().ok_or(THIS_INSTRUCTION)?;
    Ok(emit.jump_to(emit.address.wrapping_add_signed(distance)))
}

fn branch_if(emit: &mut Emitter<'_>, test: impl Fn(&Wave) -> bool + Send + Sync + 'static) -> Translated {
    let jump = label(emit)?;
    emit.step(move |wave, _| if test(wave) { Err(jump) } else { Ok(()) });
    Ok(())
}

/// The halves are read apart, as they were written: one wide load would have to wait for both stores.
fn branch_on_mask(emit: &mut Emitter<'_>, low: u8, if_zero: bool) -> Translated {
    let high = low + u8::from(emit.lanes == 64);
    branch_if(emit, move |wave| (wave.scalar(low) | wave.scalar(high) == 0) == if_zero)
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let (next, mode, immediate) = (emit.next_address(), emit.mode, emit.instruction.immediate().unwrap_or(0));
    let result = emit.operand(OperandRole::Result).map(|result| emit.scalar_target(&result)).transpose()?;
    let save_next = move |wave: &mut Wave, group: &mut Group<'_>| {
        if let Some(result) = result {
            wave.set_pair(result, next);
            group.allow_stack();
        }
    };
    let operation = emit.operation();
    match operation {
        SCbranchScc0 => branch_if(emit, |wave| wave.scalar(SCC) == 0)?,
        SCbranchScc1 => branch_if(emit, |wave| wave.scalar(SCC) != 0)?,
        SCbranchVccz => branch_on_mask(emit, VCC, true)?,
        SCbranchVccnz => branch_on_mask(emit, VCC, false)?,
        SCbranchExecz => branch_on_mask(emit, EXEC, true)?,
        SCbranchExecnz => branch_on_mask(emit, EXEC, false)?,
        // No debugger is attached.
        SCbranchCdbgsys | SCbranchCdbguser | SCbranchCdbgsysOrUser | SCbranchCdbgsysAndUser => {}
        SGetPc => super::state::set_result(emit, move |_| next)?,
        SBranch | SCall => {
            let jump = label(emit)?;
            emit.goes_on = operation == SCall;
            emit.step(move |wave, group| {
                save_next(wave, group);
                Err(jump)
            });
        }
        SSetPc | SSwapPc | SAddPc => {
            let source = emit.scalar(&emit.required(OperandRole::A)?)?;
            let base = if operation == SAddPc { next } else { 0 };
            emit.goes_on = operation == SSwapPc;
            emit.step(move |wave, group| {
                wave.destination = (base.wrapping_add(source.double(wave)), mode);
                save_next(wave, group);
                Err(Stop::Leave)
            });
        }
        SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone => {
            emit.goes_on = false;
            emit.step(|_, _| Err(Stop::End));
        }
        SCodeEnd => emit.fail(Cause::PastTheEnd),
        STrap if immediate & 0xff == DEBUG_TRAP => {}
        STrap => emit.fail(Cause::Trap),
        SSethalt | SSetkill if immediate & 1 == 0 => {}
        SSethalt => emit.fail(Cause::Halt),
        SSetkill => {
            emit.goes_on = false;
            emit.step(|_, _| Err(Stop::End));
        }
        // An interrupt wakes the host, which here is never asleep.
        SSendmsg if immediate == INTERRUPT => {}
        SSendmsg if immediate == DEALLOCATE_VGPRS && emit.processor.is_at_least(11, 0) => {}
        SSendmsgRtn if immediate == GET_REAL_TIME => super::state::read_clock(emit)?,
        SSendmsgRtn if immediate == GET_DOORBELL => {
            emit.approximate();
            super::state::set_result(emit, |_| 0)?;
        }
        SSendmsg | SSendmsgRtn => return Err(Unsupported("this message")),
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}
