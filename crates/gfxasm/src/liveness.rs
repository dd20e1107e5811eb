//! A function's live and free registers.

use std::fmt;
use std::sync::{Arc, OnceLock};

use gfxasm_flow::{Decoded, Loops, Pressure, RegisterSet};

use crate::Registers;

/// Which registers hold a value that is still to be read, and which are free. [`Graph::liveness`](crate::Graph::liveness)
/// makes one. A call uses what its callee reads, or if that is not known, what the calling convention lets it read.
///
/// ```
/// let source = "1: ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_cbranch_scc0 1b\nds_write_b32 v0, v3\ns_endpgm";
/// let code = gfxasm::Assembler::new().target("gfx942".parse()?).assemble(source)?.bytes;
/// let liveness = gfxasm::CodeObject::new(code)?.graphs("*")?[0].liveness();
/// assert_eq!(liveness.free_before(0).unwrap()[0].to_string(), "v[1:2]");
/// let registers = liveness.over_loop(0).unwrap();
/// assert_eq!([registers.free[0].to_string(), registers.unused[0].to_string()], ["v2", "v3"]);
/// # Ok::<(), gfxasm::Error>(())
/// ```
pub struct Liveness {
    solved: gfxasm_flow::Liveness,
    decoded: Arc<Decoded>,
    nesting: Arc<Loops>,
    loops: OnceLock<Vec<gfxasm_flow::LoopRegisters>>,
}

/// How many registers of each kind are live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterCounts {
    /// Without the AGPRs.
    pub vgprs: u32,
    /// The accumulator registers.
    pub agprs: u32,
    /// Without VCC, EXEC and the other special registers.
    pub sgprs: u32,
}

/// The registers of a loop, with the loops in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopRegisters {
    /// Live somewhere in it.
    pub live: Vec<Registers>,
    /// Live, though neither the loop nor what it calls uses them.
    pub unused: Vec<Registers>,
    /// They can hold a new value all the way round.
    pub free: Vec<Registers>,
    /// The greatest count of each kind.
    pub peak: RegisterCounts,
}

fn counts(&Pressure { vgprs, agprs, sgprs }: &Pressure) -> RegisterCounts {
    RegisterCounts { vgprs, agprs, sgprs }
}

impl Liveness {
    pub(crate) fn of(solved: gfxasm_flow::Liveness, decoded: Arc<Decoded>, nesting: Arc<Loops>) -> Liveness {
        Liveness { solved, decoded, nesting, loops: OnceLock::new() }
    }

    fn named(&self, set: &RegisterSet) -> Vec<Registers> {
        let isa = &self.decoded.isa;
        set.named_runs(isa).into_iter().map(|run| Registers::of(run, isa.processor())).collect()
    }

    /// The registers that are live right before an instruction. None if the function has no such instruction.
    pub fn before(&self, instruction: usize) -> Option<Vec<Registers>> {
        (instruction < self.decoded.nodes.len()).then(|| self.named(&self.solved.before(&self.decoded, instruction)))
    }

    /// The numbered registers that an instruction in this place may overwrite. They are among those that a kernel's
    /// descriptor allocates, that a callee changes anyway, or in other code, those up to the highest that it names.
    pub fn free_before(&self, instruction: usize) -> Option<Vec<Registers>> {
        let exists = instruction < self.decoded.nodes.len();
        exists.then(|| self.named(&self.solved.free_before(&self.decoded, instruction)))
    }

    /// Those of one of [`Graph::loops`](crate::Graph::loops). None if the function has no such loop.
    pub fn over_loop(&self, index: usize) -> Option<LoopRegisters> {
        let found = self.loops.get_or_init(|| self.solved.over_loops(&self.decoded, &self.nesting)).get(index)?;
        let [live, unused, free] = [&found.live, &found.unused, &found.free].map(|set| self.named(set));
        Some(LoopRegisters { live, unused, free, peak: counts(&found.peak) })
    }

    /// How many are live before each instruction. It is much quicker than counting [`Liveness::before`].
    pub fn counts(&self) -> impl ExactSizeIterator<Item = RegisterCounts> + '_ {
        self.solved.pressures.iter().map(counts)
    }

    /// The same for VGPRs alone.
    pub fn vgpr_counts(&self) -> impl ExactSizeIterator<Item = u32> + '_ {
        self.counts().map(|counts| counts.vgprs)
    }

    /// False for a function so intricate that the search reached its limit. Live registers may then be missing, and
    /// none is called free.
    pub fn is_complete(&self) -> bool {
        self.solved.is_complete
    }
}

impl fmt::Debug for Liveness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Liveness").finish_non_exhaustive()
    }
}
