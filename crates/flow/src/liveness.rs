//! Which registers hold a value that is still to be read.

use gfxasm_isa::{Access, Half, REGISTER_COUNT, RegisterFile};

use crate::{Analysis, Decoded, Lattice, RegisterSet};

/// How many registers are live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    pub vgprs: u32,
    pub agprs: u32,
    /// Without VCC, EXEC and the other special registers.
    pub sgprs: u32,
}

/// The registers that are live before each node. A write counts as one to all lanes, and a call as using no register.
#[derive(Clone, Debug)]
pub struct Liveness {
    pub pressures: Vec<Pressure>,
    /// False if the solver reached a limit, so that live registers may be missing.
    pub is_complete: bool,
    /// For each block, what is live at its start.
    at_starts: Vec<RegisterSet>,
}

impl Lattice for RegisterSet {
    fn join(&mut self, other: &RegisterSet) -> bool {
        std::mem::replace(self, self.union(other)) != *self
    }
}

struct LiveRegisters {
    /// For each block, what is known so far to be live at its start, and what it overwrites before reading.
    at_starts: Vec<RegisterSet>,
    killed: Vec<RegisterSet>,
}

impl Analysis for LiveRegisters {
    type State = RegisterSet;
    const IS_BACKWARD: bool = true;

    fn cross(&mut self, block: usize, live: &mut RegisterSet) {
        *live = self.at_starts[block].union(&live.without(&self.killed[block]));
        self.at_starts[block] = *live;
    }
}

impl Liveness {
    fn after_block(&self, function: &Decoded, block: usize) -> RegisterSet {
        let successors = function.blocks[block].successors.iter();
        successors.fold(RegisterSet::default(), |live, &next| live.union(&self.at_starts[next]))
    }

    /// What is live before a node of the function that this was made for. It reads the rest of the node's block.
    pub fn before(&self, function: &Decoded, node: usize) -> RegisterSet {
        let mut live = self.after_block(function, function.nodes[node].block as usize);
        (node..function.block_of(node).nodes.end).rev().for_each(|node| function.step_back(node, &mut live));
        live
    }
}

impl Decoded {
    /// Turns what is live after a node into what is live before it.
    fn step_back(&self, node: usize, live: &mut RegisterSet) {
        let instruction = &self.nodes[node];
        // A write to a high half leaves the low one, which is by convention the first to be written.
        let keeps = |access: &Access| match access.slot {
            Some(slot) if slot.half.exists() => instruction.bits().bit(slot.half),
            _ => instruction.form().half() == Half::High,
        };
        self.writes(node).filter(|access| !keeps(access)).for_each(|access| live.remove(access.numbers()));
        self.reads(node).for_each(|access| live.insert(access.numbers()));
    }

    pub fn liveness(&self) -> Liveness {
        let mut everything = RegisterSet::default();
        everything.insert(0..REGISTER_COUNT);
        let mut analysis = LiveRegisters { at_starts: Vec::new(), killed: Vec::new() };
        for block in &self.blocks {
            let (mut read, mut kept) = (RegisterSet::default(), everything);
            for node in block.nodes.clone().rev() {
                self.step_back(node, &mut read);
                self.step_back(node, &mut kept);
            }
            analysis.at_starts.push(read);
            analysis.killed.push(everything.without(&kept));
        }
        let seeds = self.order.iter().map(|&block| (block, RegisterSet::default()));
        let is_complete = self.solve(&mut analysis, seeds).given_up_at.is_none();
        let pressures = vec![Pressure::default(); self.nodes.len()];
        let mut liveness = Liveness { pressures, is_complete, at_starts: analysis.at_starts };
        for (index, block) in self.blocks.iter().enumerate() {
            let mut live = liveness.after_block(self, index);
            for node in block.nodes.clone().rev() {
                self.step_back(node, &mut live);
                liveness.pressures[node] = Pressure {
                    vgprs: live.count(Access::numbers_of(RegisterFile::Vector)),
                    agprs: live.count(Access::numbers_of(RegisterFile::Accumulator)),
                    sgprs: live.count(0..self.isa.sgprs().end.into()),
                };
            }
        }
        liveness
    }
}
