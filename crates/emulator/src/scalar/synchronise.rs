//! Waits, sleep and barriers.

use std::sync::atomic::{Ordering, fence};

use gfxasm_isa::OperandRole;
use gfxasm_isa::Operation::*;

use crate::barriers::GROUP;
use crate::code::Stop;
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::group::Group;
use crate::observer::BarrierEvent;
use crate::wave::{SCC, Scalar, Wave, ZERO};

/// What sleeping adds to the wave's clock, so that a loop that waits for a time ends soon.
const SLEEP_TICKS: u64 = 1 << 10;

/// A barrier's number and a count of members. M0 has both, and a constant has only the number.
fn named_by(source: Scalar, wave: &Wave) -> (i32, u32) {
    let value = source.word(wave);
    if source.register == ZERO { (value as i32, 0) } else { (value as i32 & 31, value >> 16 & 0x7f) }
}

fn signal(wave: &Wave, group: &mut Group<'_>, (barrier, members): (i32, u32)) {
    if group.barriers.exists(barrier) {
        group.tell(BarrierEvent::Signalled { wave: wave.index, barrier });
        if group.barriers.signal(wave.index, barrier, members) {
            group.tell(BarrierEvent::Completed { barrier });
        }
    }
}

fn wait(emit: &mut Emitter<'_>, number: i32) {
    emit.step(move |wave, group| {
        if let Some(barrier) = group.barriers.awaited(wave.index, number) {
            if !group.barriers.pass(wave.index, barrier) {
                return Err(Stop::Wait);
            }
            group.tell(BarrierEvent::Passed { wave: wave.index, barrier });
        }
        Ok(())
    });
}

fn with_group(emit: &mut Emitter<'_>, step: impl Fn(&mut Wave, &mut Group<'_>) + Send + Sync + 'static) {
    emit.step(move |wave, group| {
        step(wave, group);
        Ok(())
    });
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let source = emit.operand(OperandRole::A).map_or(Ok(Scalar::constant(0)), |source| emit.scalar(&source))?;
    match emit.operation() {
        // Accesses complete at once, but a host with weaker ordering than x86 must not move them past a wait.
        SWaitcnt | SWaitCounter | SWaitTwoCounters | SWaitIdle if cfg!(target_arch = "x86_64") => {}
        SWaitcnt | SWaitCounter | SWaitTwoCounters | SWaitIdle => emit.run(|_| fence(Ordering::AcqRel)),
        SSleep | SSleepVar | SMonitorSleep => emit.step(|wave, _| {
            wave.clock += SLEEP_TICKS;
            Err(Stop::Yield)
        }),
        SBarrier => {
            with_group(emit, |wave, group| signal(wave, group, (GROUP, 0)));
            wait(emit, GROUP);
        }
        SBarrierWait => wait(emit, emit.instruction.immediate().unwrap_or(0) as i16 as i32),
        SBarrierSignal => with_group(emit, move |wave, group| signal(wave, group, named_by(source, wave))),
        SBarrierSignalIsfirst => with_group(emit, move |wave, group| {
            let barrier = named_by(source, wave);
            if let Some((_, signals)) = group.barriers.state(barrier.0) {
                wave.set_scalar(SCC, (signals == 0).into());
            }
            signal(wave, group, barrier);
        }),
        SBarrierInit => {
            let m0 = Scalar::register(emit.m0());
            with_group(emit, move |wave, group| {
                group.barriers.initialise(named_by(source, wave).0, named_by(m0, wave).1);
            });
        }
        SBarrierJoin => with_group(emit, move |wave, group| group.barriers.join(wave.index, named_by(source, wave).0)),
        SBarrierLeave => with_group(emit, |wave, group| {
            let joined = group.barriers.awaited(wave.index, 1);
            if let Some(barrier) = joined
                && group.barriers.leave(wave.index, barrier)
            {
                group.tell(BarrierEvent::Completed { barrier });
            }
            let members = joined.and_then(|barrier| group.barriers.state(barrier)).map(|state| state.0);
            wave.set_scalar(SCC, (members == Some(0)).into());
        }),
        SGetBarrierState => {
            let result = emit.scalar_target(&emit.required(OperandRole::Result)?)?;
            with_group(emit, move |wave, group| {
                let state = group.barriers.state(named_by(source, wave).0);
                wave.set_scalar(result, state.map_or(0, |(members, signals)| 1 | members << 4 | signals << 16));
            });
        }
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}
