//! Which registers hold a value that is still to be read.

use std::collections::BTreeSet;

use gfxasm_isa::{RegisterFile, Trait};

use crate::limits::LIVENESS_VISITS_PER_BLOCK;
use crate::registers::RegisterSet;
use crate::{Access, Function};

/// How many registers are live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    pub vgprs: u32,
    pub agprs: u32,
    /// Without VCC, EXEC and the other special registers.
    pub sgprs: u32,
}

/// The registers that are live before each node.
pub struct Liveness {
    pub pressures: Vec<Pressure>,
    /// False if the search reached its limit, so that the counts may be too low.
    pub is_complete: bool,
}

impl Function {
    /// Turns what is live after a node into what is live before it.
    fn step_back(&self, node: usize, live: &mut RegisterSet) {
        let instruction = &self.nodes[node];
        let loads_half = instruction.form().has_any(&[Trait::LowHalf, Trait::HighHalf]);
        // A write to a high half leaves the low one, which is by convention the first to be written.
        let keeps = |access: &Access| match access.slot {
            Some(slot) if slot.half.exists() => instruction.bits().bit(slot.half),
            _ => loads_half && instruction.has(Trait::HighHalf),
        };
        self.writes(node).filter(|access| !keeps(access)).for_each(|access| live.remove(access.numbers()));
        self.reads(node).for_each(|access| live.insert(access.numbers()));
    }

    fn live_after(&self, block: usize, at_starts: &[RegisterSet]) -> RegisterSet {
        self.blocks[block].successors.iter().fold(RegisterSet::default(), |live, &next| live.union(&at_starts[next]))
    }

    /// What is live at the start of each block, and whether that is all.
    fn live_at_starts(&self) -> (Vec<RegisterSet>, bool) {
        let mut everything = RegisterSet::default();
        everything.insert(0..crate::REGISTER_COUNT);
        let (mut at_starts, mut killed) = (Vec::new(), Vec::new());
        for block in &self.blocks {
            let (mut read, mut kept) = (RegisterSet::default(), everything);
            for node in block.nodes.clone().rev() {
                self.step_back(node, &mut read);
                self.step_back(node, &mut kept);
            }
            at_starts.push(read);
            killed.push(everything.without(&kept));
        }
        let mut places = vec![0; self.blocks.len()];
        self.order.iter().enumerate().for_each(|(place, &block)| places[block] = place);
        let mut work: BTreeSet<usize> = (0..self.order.len()).collect();
        for _ in 0..LIVENESS_VISITS_PER_BLOCK * self.blocks.len() {
            let Some(block) = work.pop_last().map(|place| self.order[place]) else { break };
            let live = at_starts[block].union(&self.live_after(block, &at_starts).without(&killed[block]));
            if std::mem::replace(&mut at_starts[block], live) != live {
                work.extend(self.blocks[block].predecessors.iter().map(|&before| places[before]));
            }
        }
        (at_starts, work.is_empty())
    }

    /// A write counts as one to all lanes, and a call as using no register.
    pub fn liveness(&self) -> Liveness {
        let (at_starts, is_complete) = self.live_at_starts();
        let mut pressures = vec![Pressure::default(); self.nodes.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            let mut live = self.live_after(index, &at_starts);
            for node in block.nodes.clone().rev() {
                self.step_back(node, &mut live);
                pressures[node] = Pressure {
                    vgprs: live.count(Access::numbers_of(RegisterFile::Vector)),
                    agprs: live.count(Access::numbers_of(RegisterFile::Accumulator)),
                    sgprs: live.count(0..self.isa.sgprs().end.into()),
                };
            }
        }
        Liveness { pressures, is_complete }
    }
}
