//! How the sanitizer, the profile and the trace see a run. Without an observer, code is translated without their hooks.

use gfxasm_isa::Instruction;

use crate::mode::Mode;
use crate::wave::Wave;

/// Watches one launch. Work-groups run on several threads, so each gets a watcher of its own.
pub trait Observer: Sync {
    fn watch(&self, group: &GroupShape) -> Box<dyn Watcher + '_>;
}

/// Watches one work-group. It is dropped when that has ended, or when the launch has failed.
#[expect(unused_variables, reason = "the names document the hooks")]
pub trait Watcher: Send {
    fn before(&mut self, site: &Site, wave: &Wave, lds: &[u8]) {}
    /// Not called for an instruction that jumps or ends the wave.
    fn after(&mut self, site: &Site, wave: &Wave, lds: &[u8]) {}
    /// Comes between `before` and `after`, once for each address that the instruction has in each space.
    fn access(&mut self, wave: &Wave, access: &MemoryAccess<'_>) {}
    fn barrier(&mut self, event: BarrierEvent) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupShape {
    pub id: [u32; 3],
    /// Its place in the order of dispatch.
    pub index: u64,
    /// Its work items in each dimension. The last group of a grid may have fewer.
    pub threads: [u32; 3],
    pub waves: u32,
    /// What the descriptor and the launch ask for, before it is rounded up.
    pub lds_bytes: u32,
}

/// An instruction in one mode.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// Counts the kernel's sites from zero, so that an observer can keep a table of what it knows about each.
    pub id: u32,
    /// As its code object counts.
    pub address: u64,
    pub instruction: Instruction,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    /// An address is an offset in the lane's own scratch.
    Scratch,
}

/// The same number of bytes at one address for each lane. A scalar access has lane 0 alone.
#[derive(Clone, Copy, Debug)]
pub struct MemoryAccess<'a> {
    pub space: Space,
    /// An atomic does both.
    pub reads: bool,
    pub writes: bool,
    /// Those that a buffer's range check drops are not among them. Those beyond the end of LDS are.
    pub lanes: u64,
    pub addresses: &'a [u64],
    pub size: u32,
    /// Which dword of the instruction's data the bytes start at: the second half of `ds_read2_b64` has 2.
    pub first_word: u32,
}

/// Barrier -1 is the work-group's, and named barriers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierEvent {
    Signalled {
        wave: u32,
        barrier: i32,
    },
    /// All signals since it last completed now come before all that its waves do once they have passed.
    Completed {
        barrier: i32,
    },
    Passed {
        wave: u32,
        barrier: i32,
    },
    Ended {
        wave: u32,
    },
}
