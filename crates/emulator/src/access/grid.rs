//! The barrier across a grid, on processors whose device library takes it from global wave sync.
//!
//! A runtime sets the first resource up for one wave of each work-group. No other use of global wave sync is supported.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use gfxasm_isa::OperandRole;

use crate::code::Stop;
use crate::emit::{Emitter, Translated};
use crate::fault::Cause;
use crate::wave::each_lane;

pub struct GridBarrier {
    pub groups: u64,
    /// At all of its rounds together.
    pub arrivals: AtomicU64,
}

pub fn barrier(emit: &mut Emitter<'_>) -> Translated {
    let (others, offset) = (super::row_of(emit, OperandRole::Data)?, emit.modifier("offset"));
    let (awaited, m0) = (emit.scalar_temporary(), emit.m0());
    emit.step(move |wave, group| {
        let GridBarrier { groups, arrivals } = group.grid_barrier;
        let members = u64::from(wave.row(others)[each_lane(wave.exec()).next().unwrap_or(0)]) + 1;
        if ((wave.scalar(m0) >> 16) + offset) % 64 != 0 || members != *groups {
            return Err(wave.fail(Cause::Unsupported("global wave sync other than a barrier of all work-groups")));
        }
        wave.set_pair(awaited, (arrivals.fetch_add(1, SeqCst) + 1).next_multiple_of(members));
        Ok(())
    });
    emit.step(move |wave, group| match group.grid_barrier.arrivals.load(SeqCst) < wave.pair(awaited) {
        true => Err(Stop::Poll),
        false => Ok(()),
    });
    Ok(())
}
