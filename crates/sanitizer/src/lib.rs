//! Watches a run for what hardware does not guarantee: missing waits, races, and values that were never written.
//!
//! The emulator completes each access at once and runs one wave at a time. The sanitizer takes no comfort from that:
//!
//! - An access is open until a wait retires it, by the same model of the counters as `check` has.
//! - Two waves are ordered only by a barrier or by atomics, whichever of them ran first.
//! - Where it cannot tell, it is quiet. docs/sanitizer.md lists what it misses for that reason.

mod barriers;
mod findings;
mod global;
mod lds;
mod loads;
mod memory;
mod order;
mod plan;
mod shadow;
mod spread;
mod watch;

use std::sync::{Mutex, MutexGuard};

use gfxasm_analysis::Finding;
use gfxasm_analysis::running::{Counters, written_by_launch};
use gfxasm_emulator::{GroupShape, Kernel, Memory, Observer, Watcher};
use gfxasm_flow::RegisterSet;
use gfxasm_isa::Isa;

/// Watches one launch.
pub struct Sanitizer<'a> {
    kernel: &'a Kernel,
    isa: Isa,
    counters: Counters,
    at_launch: RegisterSet,
    global: global::GlobalShadow<'a>,
    findings: findings::Collected,
    /// What finished work-groups have left, for the next to use again.
    spare: Mutex<Vec<watch::State>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl<'a> Sanitizer<'a> {
    pub fn new(kernel: &'a Kernel, memory: &'a Memory<'a>) -> Sanitizer<'a> {
        let isa = Isa::new(kernel.processor).with_wave(kernel.wave);
        Sanitizer {
            kernel,
            isa,
            counters: Counters::of(isa),
            at_launch: written_by_launch(&kernel.descriptor, isa),
            global: global::GlobalShadow::new(memory),
            findings: findings::Collected::default(),
            spare: Mutex::default(),
        }
    }

    /// How many different instructions have run.
    pub fn instructions(&self) -> usize {
        self.findings.site_count()
    }

    /// One for each rule and pair of instructions, by address.
    pub fn findings(&self) -> Vec<Finding> {
        self.findings.sorted()
    }
}

impl Observer for Sanitizer<'_> {
    fn watch(&self, group: &GroupShape) -> Box<dyn Watcher + '_> {
        let state = locked(&self.spare).pop().unwrap_or_default();
        Box::new(watch::GroupWatch::new(self, *group, state))
    }
}
