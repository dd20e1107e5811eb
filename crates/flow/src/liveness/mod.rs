//! Which registers hold a value that is still to be read.
//!
//! Where the code does not say, a register counts as live: one that is called free must be safe to overwrite. [`border`]
//! has what calls and returns use, and [`partial`] the writes that leave a part of a register as it was.

mod border;
mod loops;
mod partial;
mod sets;

use gfxasm_isa::{Access, Flow, RegisterFile};

use self::border::Hidden;
pub use self::border::{Border, CallEffect};
pub use self::loops::LoopRegisters;
use self::partial::Marks;
use crate::{Analysis, Decoded, Lattice, RegisterSet};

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
}

/// What a function's instructions do to liveness, beyond their operands.
#[derive(Clone, Debug)]
struct Steps {
    /// For each node.
    marks: Vec<Marks>,
    /// By node.
    hidden: Vec<Hidden>,
    /// All that its operands name, and all that they write.
    named: RegisterSet,
    written: RegisterSet,
    /// Whether the solver could tell which registers may hold something where [`Steps::hidden`] needs that.
    is_complete: bool,
}

impl Lattice for RegisterSet {
    fn join(&mut self, other: &RegisterSet) -> bool {
        std::mem::replace(self, self.union(other)) != *self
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
        let (marks, named, written) = partial::marks(function);
        let mut steps = Steps { marks, hidden: Vec::new(), named, written, is_complete: true };
        steps.add_hidden(function, border);
        steps
    }

    fn hidden_at(&self, node: usize) -> Option<&Hidden> {
        Some(&self.hidden[self.hidden.binary_search_by_key(&node, |it| it.node).ok()?])
    }

    /// Takes what is live at the end of a block back to `first`, and shows what is live before each node on the way.
    #[inline]
    fn walk(
        &self,
        function: &Decoded,
        first: usize,
        mut live: RegisterSet,
        mut visit: impl FnMut(usize, &RegisterSet),
    ) -> RegisterSet {
        // What is live in the lanes that EXEC has switched off for now.
        let mut parked = RegisterSet::default();
        for node in (first..function.block_of(first).nodes.end).rev() {
            let marks = self.marks[node];
            if marks.changes_lanes {
                marks.step_back(&mut live, &mut parked);
            }
            let hidden = marks.has_hidden.then(|| self.hidden_at(node)).flatten().map(|hidden| &hidden.effect);
            if let Some(effect) = hidden {
                live = live.intersection(&effect.kept).union(&effect.reads);
            }
            let accesses = function.accesses(node);
            for access in accesses.iter().filter(|it| it.written && !marks.keeps(&function.nodes[node], it)) {
                live.remove(access.numbers());
            }
            // A callee reads after the call has written its return address, but an indexed move before it writes.
            if let Some(effect) = hidden.filter(|_| function.nodes[node].flow() == Flow::Next) {
                live = live.union(&effect.reads);
            }
            accesses.iter().filter(|access| access.read).for_each(|access| live.insert(access.numbers()));
            visit(node, &live);
        }
        live
    }

    /// What is live at the start of each block, and whether that is all.
    fn solve(&self, function: &Decoded) -> (Vec<RegisterSet>, bool) {
        let through = |after: RegisterSet| {
            function.blocks.iter().map(|block| self.walk(function, block.nodes.start, after, |_, _| {})).collect()
        };
        let mut analysis =
            LiveRegisters { at_starts: through(RegisterSet::default()), kept: through(RegisterSet::everything()) };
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
        self.steps.walk(function, node, self.after_block(function, function.nodes[node].block as usize), |_, _| {})
    }

    /// What an instruction right before this node may overwrite.
    pub fn free_before(&self, function: &Decoded, node: usize) -> RegisterSet {
        self.free_of(&self.before(function, node))
    }

    fn free_of(&self, taken: &RegisterSet) -> RegisterSet {
        if self.is_complete { self.available.without(taken) } else { RegisterSet::default() }
    }

    /// Shows what is live before each node, from the last to the first.
    pub fn each_backward(&self, function: &Decoded, mut visit: impl FnMut(usize, &RegisterSet)) {
        for (index, block) in function.blocks.iter().enumerate().rev() {
            self.steps.walk(function, block.nodes.start, self.after_block(function, index), &mut visit);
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
        // Counting stops at the highest register that can be live, which is mostly far below the end of its file.
        let possible = steps.hidden.iter().fold(steps.named, |all, it| all.union(&it.effect.reads));
        let [vgprs, agprs] =
            [RegisterFile::Vector, RegisterFile::Accumulator].map(|file| possible.span(Access::numbers_of(file)));
        let sgprs = 0..usize::from(self.isa.sgprs().end);
        let mut liveness = Liveness { pressures: Vec::new(), is_complete, available, steps, at_starts };
        let mut pressures = vec![Pressure::default(); self.nodes.len()];
        liveness.each_backward(self, |node, live| {
            let [vgprs, agprs, sgprs] = [&vgprs, &agprs, &sgprs].map(|numbers| live.count(numbers.clone()));
            pressures[node] = Pressure { vgprs, agprs, sgprs };
        });
        liveness.pressures = pressures;
        liveness
    }
}
