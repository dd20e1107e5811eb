//! What the waves of a work-group share.

use crate::access::grid::GridBarrier;
use crate::barriers::Barriers;
use crate::code::{Outcome, RecentJumps};
use crate::matrix::Workspace;
use crate::memory::Memory;
use crate::observer::{BarrierEvent, Watcher};

pub struct Group<'a> {
    pub memory: &'a Memory<'a>,
    /// Rounded up to what hardware allocates.
    pub lds: Vec<u8>,
    /// How many bytes of scratch each lane may use.
    pub scratch_bytes: u32,
    /// With ECC, a load into one half of a register clears the other.
    pub clears_other_half: bool,
    pub barriers: Barriers,
    pub grid_barrier: &'a GridBarrier,
    pub watcher: Option<Box<dyn Watcher + 'a>>,
    pub recent_jumps: RecentJumps,
    pub matrices: Workspace,
}

impl<'a> Group<'a> {
    pub fn new(memory: &'a Memory<'a>, lds_bytes: usize, scratch_bytes: u32) -> Group<'a> {
        static ALONE: GridBarrier = GridBarrier { groups: 1, arrivals: std::sync::atomic::AtomicU64::new(0) };
        Group {
            memory,
            lds: vec![0; lds_bytes],
            scratch_bytes,
            clears_other_half: false,
            barriers: Barriers::default(),
            grid_barrier: &ALONE,
            watcher: None,
            recent_jumps: RecentJumps::default(),
            matrices: Workspace::new(false),
        }
    }

    /// After a call, scratch is a stack, whose depth a compiler understates if it does not expect recursion.
    pub fn allow_stack(&mut self) {
        if self.scratch_bytes != 0 {
            self.scratch_bytes = crate::limits::SCRATCH_BYTES as u32;
        }
    }

    /// Calls the watcher, if there is one, with the contents of LDS.
    #[inline(always)]
    pub fn observe(&mut self, call: impl FnOnce(&mut dyn Watcher, &[u8])) -> Outcome {
        if let Some(watcher) = &mut self.watcher {
            call(watcher.as_mut(), &self.lds);
        }
        Ok(())
    }

    #[inline]
    pub fn tell(&mut self, event: BarrierEvent) {
        if let Some(watcher) = &mut self.watcher {
            watcher.barrier(event);
        }
    }
}
