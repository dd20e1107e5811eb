//! The registers of loops.

use super::{Liveness, Pressure};
use crate::{Decoded, Exit, Loops, RegisterSet};

/// Those of one loop, with the loops in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopRegisters {
    /// Live somewhere in it.
    pub live: RegisterSet,
    /// Live, though neither the loop nor what it calls uses them: they could wait elsewhere.
    pub unused: RegisterSet,
    /// They can hold a new value all the way round.
    pub free: RegisterSet,
    /// The greatest count of each file.
    pub peak: Pressure,
}

impl Liveness {
    /// All that a block and its callee read or write.
    fn used_in(&self, function: &Decoded, block: usize) -> RegisterSet {
        let (nodes, all) = (&function.blocks[block].nodes, &self.steps.hidden);
        let hidden = all[all.partition_point(|it| it.node < nodes.start)..].iter().take_while(|it| it.node < nodes.end);
        hidden.fold(self.steps.named_in[block], |used, it| used.union(&it.effect.reads).union(&it.effect.writes))
    }

    /// The same for all of the function's subroutines together. Their blocks are in no loop that calls them.
    fn used_in_subroutines(&self, function: &Decoded) -> RegisterSet {
        let calls = function.blocks.iter().filter(|block| block.exit == Exit::Subroutine);
        let mut work: Vec<usize> = calls.flat_map(|block| block.successors.iter().copied()).collect();
        let (mut is_seen, mut used) = (vec![false; function.blocks.len()], RegisterSet::default());
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut is_seen[block], true) {
                used = used.union(&self.used_in(function, block));
                work.extend(function.plain_successors(block));
            }
        }
        used
    }

    /// One for each of `loops`, which are the function's.
    pub fn over_loops(&self, function: &Decoded, loops: &Loops) -> Vec<LoopRegisters> {
        let in_subroutines = self.used_in_subroutines(function);
        let mut all = vec![(LoopRegisters::default(), RegisterSet::default()); loops.loops.len()];
        for (index, found) in loops.loops.iter().enumerate() {
            let (mut registers, mut used) = all[index];
            for &block in &found.blocks {
                let pressures = &self.pressures[function.blocks[block].nodes.clone()];
                registers.live = registers.live.union(&self.within[block]);
                registers.peak = pressures.iter().copied().fold(registers.peak, Pressure::max);
                used = used.union(&self.used_in(function, block));
                if function.blocks[block].exit == Exit::Subroutine {
                    used = used.union(&in_subroutines);
                }
            }
            (registers.unused, registers.free) =
                (registers.live.without(&used), self.free_of(&registers.live.union(&used)));
            all[index].0 = registers;
            if let Some((outer, outer_used)) = found.parent.map(|parent| &mut all[parent]) {
                (outer.live, outer.peak) = (outer.live.union(&registers.live), outer.peak.max(registers.peak));
                *outer_used = outer_used.union(&used);
            }
        }
        all.into_iter().map(|(registers, _)| registers).collect()
    }
}
