//! Which registers hold a value that is still to be read.
//!
//! Where the code does not say, a register counts as live: one that is called free must be safe to overwrite. [`border`]
//! has what calls and returns use, and [`partial`] the writes that leave a part of a register as it was.

mod border;
mod loops;
mod partial;
mod sets;

use std::ops::Range;

use gfxasm_isa::{Access, Flow, RegisterFile};

use self::border::Hidden;
pub use self::border::{Border, CallEffect};
pub use self::loops::LoopRegisters;
use self::partial::Marks;
use crate::registers::WordChange;
use crate::{Analysis, Block, Decoded, Lattice, RegisterSet};

/// How many registers are live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    pub vgprs: u32,
    pub agprs: u32,
    /// Without VCC, EXEC and the other special registers.
    pub sgprs: u32,
}

impl Pressure {
    /// The greater count of each file.
    pub fn max(self, other: Pressure) -> Pressure {
        Pressure {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
        }
    }
}

/// The registers that are live before each node. Its methods take the function that it was made for.
#[derive(Clone, Debug)]
pub struct Liveness {
    pub pressures: Vec<Pressure>,
    /// False if the solver reached a limit, so that live registers may be missing. None is then called free.
    pub is_complete: bool,
    /// The numbered registers that the function may use.
    pub available: RegisterSet,
    steps: Steps,
    /// For each block, what is live at its start.
    at_starts: Vec<RegisterSet>,
    /// For each block, what is live before any of its nodes.
    within: Vec<RegisterSet>,
    /// From the last node back: the runs of registers that are live before just one of it and the next node, and then
    /// an empty run.
    changes: Vec<Range<u16>>,
}

/// What a function's instructions do to liveness.
#[derive(Clone, Debug)]
struct Steps {
    /// For each node.
    marks: Vec<Marks>,
    /// What the operands do to a set on its way back, node by node, and in each node the removals first.
    changes: Vec<WordChange>,
    /// For each node, the end of its changes and the parts that they reach.
    ends: Vec<(u32, u32)>,
    /// By node.
    hidden: Vec<Hidden>,
    /// For each block, all that its operands name.
    named_in: Vec<RegisterSet>,
    /// All that its operands name, and all that they write.
    named: RegisterSet,
    written: RegisterSet,
    /// Whether the solver could tell which registers may hold something where [`Steps::hidden`] needs that.
    is_complete: bool,
}

impl Lattice for RegisterSet {
    fn join(&mut self, other: &RegisterSet) -> bool {
        self.absorb(other)
    }
}

struct LiveRegisters {
    /// For each block, what is known so far to be live at its start, and what it does not overwrite.
    at_starts: Vec<RegisterSet>,
    kept: Vec<RegisterSet>,
}

impl Analysis for LiveRegisters {
    type State = RegisterSet;
    const IS_BACKWARD: bool = true;

    fn cross(&mut self, block: usize, live: &mut RegisterSet) {
        *live = self.at_starts[block].union(&live.intersection(&self.kept[block]));
        self.at_starts[block] = *live;
    }
}

impl Steps {
    fn of(function: &Decoded, border: &Border) -> Steps {
        let (marks, none) = (partial::marks(function), RegisterSet::default());
        let mut steps = Steps {
            changes: Vec::with_capacity(4 * marks.len()),
            ends: Vec::with_capacity(marks.len()),
            marks,
            hidden: Vec::new(),
            named_in: Vec::with_capacity(function.blocks.len()),
            named: none,
            written: none,
            is_complete: true,
        };
        function.blocks.iter().for_each(|block| steps.add_operands(function, block));
        steps.add_hidden(function, border);
        steps
    }

    /// Blocks come in the order of their nodes.
    fn add_operands(&mut self, function: &Decoded, block: &Block) {
        let (changes, mut only_read_and_written) = (&mut self.changes, [RegisterSet::default(); 2]);
        for index in block.nodes.clone() {
            let (node, marks) = (&function.nodes[index], self.marks[index]);
            let (mut parts, mut first_insertion) = (0, changes.len());
            for access in function.accesses(index) {
                let removes = !access.read && access.written && !marks.keeps(node, access);
                WordChange::each(
                    access.numbers(),
                    access.read,
                    #[inline(always)]
                    |change| {
                        change.mark(&mut only_read_and_written[usize::from(access.written)]);
                        parts |= change.part();
                        if access.read {
                            changes.push(change);
                        } else if removes {
                            let displaced = changes.get_mut(first_insertion).map(|it| std::mem::replace(it, change));
                            changes.push(displaced.unwrap_or(change));
                            first_insertion += 1;
                        }
                    },
                );
            }
            self.ends.push((changes.len() as u32, parts));
        }
        let [only_read, written] = only_read_and_written;
        let named = self.named_in.push_mut(only_read.union(&written));
        (self.named, self.written) = (self.named.union(named), self.written.union(&written));
    }

    fn hidden_at(&self, node: usize) -> Option<&Hidden> {
        Some(&self.hidden[self.hidden.binary_search_by_key(&node, |it| it.node).ok()?])
    }

    /// Takes each of `sets`, as what is live at the end of a block, back to `first`. Shows them before each node on
    /// the way, with the parts that the node may have changed.
    #[inline(always)]
    fn walk<const N: usize>(
        &self,
        function: &Decoded,
        first: usize,
        sets: &mut [RegisterSet; N],
        mut visit: impl FnMut(usize, &[RegisterSet; N], u32),
    ) {
        // What is live in the lanes that EXEC has switched off for now.
        let mut parked = None;
        for node in (first..function.block_of(first).nodes.end).rev() {
            let (marks, (end, mut parts)) = (self.marks[node], self.ends[node]);
            let start = node.checked_sub(1).map_or(0, |before| self.ends[before].0);
            if marks.moves_lanes(parked.is_some()) {
                let parked = parked.get_or_insert([RegisterSet::default(); N]);
                sets.iter_mut().zip(parked).for_each(|(live, parked)| marks.step_back(live, parked));
                parts = u32::MAX;
            }
            let hidden = marks.has_hidden.then(|| self.hidden_at(node)).flatten().map(|hidden| &hidden.effect);
            if let Some(effect) = hidden {
                sets.iter_mut().for_each(|live| *live = live.intersection(&effect.kept).union(&effect.reads));
                parts = u32::MAX;
            }
            for change in &self.changes[start as usize..end as usize] {
                sets.iter_mut().for_each(|live| change.apply(live));
            }
            // A callee reads after the call has written its return address, but an indexed move before it writes.
            if let Some(effect) = hidden.filter(|_| function.nodes[node].flow() == Flow::Next) {
                sets.iter_mut().for_each(|live| *live = live.union(&effect.reads));
            }
            visit(node, sets, parts);
        }
    }

    /// What is live at the start of each block, and whether that is all.
    fn solve(&self, function: &Decoded) -> (Vec<RegisterSet>, bool) {
        let extremes = [RegisterSet::default(), RegisterSet::everything()];
        let through = |block: &Block| {
            let mut sets = extremes;
            self.walk(function, block.nodes.start, &mut sets, |_, _, _| {});
            (sets[0], sets[1])
        };
        let (at_starts, kept) = function.blocks.iter().map(through).unzip();
        let mut analysis = LiveRegisters { at_starts, kept };
        let seeds = function.order.iter().map(|&block| (block, RegisterSet::default()));
        let is_complete = function.solve(&mut analysis, seeds).given_up_at.is_none();
        (analysis.at_starts, is_complete && self.is_complete)
    }
}

impl Liveness {
    /// What is live at the end of a block. After a call, that is where the callee has returned.
    pub fn after_block(&self, function: &Decoded, block: usize) -> RegisterSet {
        let successors = function.blocks[block].successors.iter();
        successors.fold(RegisterSet::default(), |live, &next| live.union(&self.at_starts[next]))
    }

    /// What is live before a node. It reads the rest of the node's block.
    pub fn before(&self, function: &Decoded, node: usize) -> RegisterSet {
        let mut sets = [self.after_block(function, function.nodes[node].block as usize)];
        self.steps.walk(function, node, &mut sets, |_, _, _| {});
        sets[0]
    }

    /// What an instruction right before this node may overwrite.
    pub fn free_before(&self, function: &Decoded, node: usize) -> RegisterSet {
        self.free_of(&self.before(function, node))
    }

    fn free_of(&self, taken: &RegisterSet) -> RegisterSet {
        if self.is_complete { self.available.without(taken) } else { RegisterSet::default() }
    }

    /// What is live before any node.
    pub fn ever(&self) -> RegisterSet {
        self.within.iter().fold(RegisterSet::default(), |all, live| all.union(live))
    }

    /// From the last node back: the runs of registers that are live before just one of it and the next node, and then
    /// an empty run. None goes past a multiple of 64.
    pub fn changes(&self) -> &[Range<u16>] {
        &self.changes
    }

    /// Goes through the function once, for all that is kept of each node and block.
    fn record(&mut self, function: &Decoded) {
        let (mut later, mut counts) = (RegisterSet::default(), [0; 3]);
        let sgpr_end = usize::from(function.isa.sgprs().end);
        let [vgprs, agprs] = [RegisterFile::Vector, RegisterFile::Accumulator].map(|it| Access::numbers_of(it).start);
        for (index, block) in function.blocks.iter().enumerate().rev() {
            let (mut sets, mut of_edge) = ([self.after_block(function, index)], u32::MAX);
            let within = &mut self.within[index];
            self.steps.walk(function, block.nodes.start, &mut sets, |node, [live], parts| {
                later.catch_up(live, parts | of_edge, |run, coming| {
                    let file = usize::from(run.start >= vgprs) + usize::from(run.start >= agprs);
                    let (mut coming, mut count) = (coming, run.len() as u32);
                    if (run.end > sgpr_end) & (file == 0) {
                        let numbered = run.start.min(sgpr_end)..sgpr_end;
                        (coming, count) = (live.count(numbered.clone()), numbered.len() as u32);
                    }
                    counts[file] = counts[file] + coming - (count - coming);
                    within.insert(run.clone());
                    self.changes.push(run.start as u16..run.end as u16);
                });
                if std::mem::take(&mut of_edge) != 0 {
                    *within = *live;
                }
                self.changes.push(0..0);
                self.pressures[node] = Pressure { sgprs: counts[0], vgprs: counts[1], agprs: counts[2] };
            });
        }
    }
}

impl Decoded {
    /// For a function of whose file nothing is known.
    pub fn liveness(&self) -> Liveness {
        self.liveness_within(&Border::default())
    }

    pub fn liveness_within(&self, border: &Border) -> Liveness {
        let steps = Steps::of(self, border);
        let (at_starts, is_complete) = steps.solve(self);
        let available = border.allocated.unwrap_or_else(|| steps.usable(self));
        let (pressures, changes) =
            (vec![Pressure::default(); self.nodes.len()], Vec::with_capacity(3 * self.nodes.len()));
        let within = vec![RegisterSet::default(); self.blocks.len()];
        let mut liveness = Liveness { pressures, is_complete, available, steps, at_starts, within, changes };
        liveness.record(self);
        liveness
    }
}
