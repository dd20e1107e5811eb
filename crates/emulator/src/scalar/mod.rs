//! The scalar unit.

mod alu;
mod control;
mod state;
mod synchronise;

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Flow, NumberFormat};

use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::vector;

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    if emit.instruction.flow() != Flow::Next {
        return control::translate(emit);
    }
    let is_float = |operand: &_| emit.element(operand).format == NumberFormat::Float;
    if emit.find(is_float).is_some() {
        let twin = vector_twin(emit.operation()).ok_or(THIS_INSTRUCTION)?;
        return vector::elementwise(emit, twin);
    }
    match emit.operation() {
        SNop
        | SWaitAlu
        | SWaitEvent
        | SDelayAlu
        | SClause
        | SVersion
        | SSetprio
        | SSetprioIncWg
        | SIcacheInv
        | SIncperflevel
        | SDecperflevel
        | STtracedata
        | STtracedataImm
        | SSetInstPrefetchDistance
        | SWakeup
        | SWakeupBarrier => Ok(()),
        SWaitcnt
        | SWaitCounter
        | SWaitTwoCounters
        | SWaitIdle
        | SSleep
        | SSleepVar
        | SMonitorSleep
        | SBarrier
        | SBarrierSignal
        | SBarrierSignalIsfirst
        | SBarrierWait
        | SBarrierInit
        | SBarrierJoin
        | SBarrierLeave
        | SGetBarrierState => synchronise::translate(emit),
        SGetPc | STrap | SSethalt | SSetkill | SCodeEnd | SSendmsg | SSendmsgRtn => control::translate(emit),
        SGetreg | SSetreg | SRoundMode | SDenormMode | SSetVgprMsb | SSetvskip | SSetGprIdxOn | SSetGprIdxOff
        | SSetGprIdxIdx | SSetGprIdxMode | SGetShaderCycles | SAllocVgpr | SMovrels | SMovreld | SMovrelsd2 => {
            state::translate(emit)
        }
        _ => alu::translate(emit),
    }
}

/// Scalar floating point gives the bits that the vector unit gives.
fn vector_twin(operation: Operation) -> Option<Operation> {
    Some(match operation {
        SAdd => VAdd,
        SSub => VSub,
        SMul => VMul,
        SFma => VFma,
        SFmac => VFmac,
        SMin => VMin,
        SMax => VMax,
        SMinimum => VMinimum,
        SMaximum => VMaximum,
        SCeil => VCeil,
        SFloor => VFloor,
        STrunc => VTrunc,
        SRndne => VRndne,
        SCvt => VCvt,
        SCvtHi => SCvtHi,
        SCvtPkRtz => VCvtPkRtz,
        SCmpEq => VCmpEq,
        SCmpGe => VCmpGe,
        SCmpGt => VCmpGt,
        SCmpLe => VCmpLe,
        SCmpLg => VCmpLg,
        SCmpLt => VCmpLt,
        SCmpNeq => VCmpNeq,
        SCmpNge => VCmpNge,
        SCmpNgt => VCmpNgt,
        SCmpNle => VCmpNle,
        SCmpNlg => VCmpNlg,
        SCmpNlt => VCmpNlt,
        SCmpO => VCmpO,
        SCmpU => VCmpU,
        _ => return None,
    })
}
