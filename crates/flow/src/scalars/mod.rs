//! The values of scalar registers along the paths of a function.
//!
//! Values are followed through copies, sums, choices, joins and loops, and learnt from tests for equality. They are not
//! followed through memory or vector registers.

mod held;
mod state;

use std::ops::Range;

use gfxasm_isa::{Access, Flow, Operation};

use crate::addresses::Trace;
use crate::{Analysis, Exit, Function, Graph, Point, Solution};
use held::Held;
pub(crate) use held::{Scc, relation_of};
pub(crate) use state::ScalarState;

/// What a scalar register holds on every path to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Constant(u32),
    /// It and the next register hold this address, counted as the function's own is.
    Address(u64),
    Unknown,
}

/// The scalar registers at every place of a function. Where the solver reached a limit, nothing is known.
pub struct Scalars<'f> {
    code: ScalarCode<'f>,
    graph: &'f Graph,
    solution: Solution<ScalarState>,
}

/// The instructions of a function that can bear on its scalar registers. In a kernel most cannot.
struct ScalarCode<'f> {
    function: &'f Function<'f>,
    addresses: Vec<u64>,
}

impl ScalarCode<'_> {
    /// The addresses of those instructions.
    fn find(function: &Function) -> Vec<u64> {
        let is_relevant = |address: &u64| {
            function.instruction_at(*address).is_some_and(|instruction| {
                // Every vector instruction reads EXEC, which says nothing about what it holds.
                let counts = |access: Access| access.is_scalar() && (access.written || access.slot.is_some());
                instruction.flow() != Flow::Next || instruction.accesses(0).any(counts)
            })
        };
        let starts = function.facts.starts.ranges(0..function.code.len());
        starts.map(|range| function.address + range.start as u64).filter(is_relevant).collect()
    }

    fn run(&self, state: &mut ScalarState, addresses: Range<u64>, trace: &mut Trace) {
        let from = &self.addresses[self.addresses.partition_point(|&address| address < addresses.start)..];
        for &address in from.iter().take_while(|&&address| address < addresses.end) {
            self.function.instruction_at(address).inspect(|it| state.step(self.function, address, it, trace));
        }
    }
}

struct ScalarFlow<'f> {
    code: &'f ScalarCode<'f>,
    graph: &'f Graph,
    /// The blocks with which a run of code starts that no known path leads to.
    orphans: &'f [usize],
}

/// For a block that ends in a branch on SCC: the value of SCC that leads to `next`.
fn outcome_towards(function: &Function, graph: &Graph, block: usize, next: usize) -> Option<bool> {
    let from = &graph.blocks[block];
    let is_taken = from.target == Some(graph.blocks[next].addresses.start);
    match function.instruction_at(from.last_address)?.operation() {
        _ if from.target == Some(from.addresses.end) => None,
        Operation::SCbranchScc0 => Some(!is_taken),
        Operation::SCbranchScc1 => Some(is_taken),
        _ => None,
    }
}

impl Analysis for ScalarFlow<'_> {
    type State = ScalarState;

    fn cross(&mut self, block: usize, state: &mut ScalarState) {
        let block = &self.graph.blocks[block];
        self.code.run(state, block.addresses.clone(), &mut Trace::default());
        if block.exit == Exit::Call {
            state.forget_constants();
        }
    }

    fn leave(&mut self, graph: &Graph, from: Point, state: &ScalarState, mut send: impl FnMut(Point, &ScalarState)) {
        let own = &graph.blocks[from.block];
        // Padding that runs into a label must not spoil what is known there.
        for &block in own.successors.iter().filter(|&&next| own.is_reached || !graph.blocks[next].is_reached) {
            let is_test = matches!(state.condition, Scc::Test { .. });
            let outcome = is_test.then(|| outcome_towards(self.code.function, graph, from.block, block)).flatten();
            let mut narrowed = outcome.map(|outcome| (outcome, state.clone()));
            narrowed.iter_mut().for_each(|(outcome, state)| _ = state.assume(*outcome));
            send(Point { block, ..from }, narrowed.as_ref().map_or(state, |it| &it.1));
        }
        if own.exit == Exit::Indirect
            && !own.is_return()
            && state.pointers().any(|it| graph.addresses.contains(&it.origin))
        {
            self.orphans.iter().for_each(|&block| send(Point { block, ..from }, state));
        }
    }
}

impl<'f> Scalars<'f> {
    pub fn of(function: &'f Function<'f>, graph: &'f Graph) -> Scalars<'f> {
        let code = ScalarCode { function, addresses: ScalarCode::find(function) };
        let mut is_orphan: Vec<bool> = graph.blocks.iter().map(|block| !block.is_reached).collect();
        for (index, block) in graph.blocks.iter().enumerate() {
            block.successors.iter().filter(|&&next| next > index).for_each(|&next| is_orphan[next] = false);
        }
        let orphans: Vec<usize> = (0..is_orphan.len()).filter(|&block| is_orphan[block]).collect();
        let seeds = graph.roots.iter().chain(&orphans).map(|&block| (block, ScalarState::default()));
        let solution = graph.solve(&mut ScalarFlow { code: &code, graph, orphans: &orphans }, seeds);
        Scalars { code, graph, solution }
    }

    /// The state after the instructions of a block that lie before `end`.
    fn state_in(&self, block: usize, end: u64, trace: &mut Trace) -> ScalarState {
        let arrival = self.solution.arrivals[block].as_ref().filter(|_| self.solution.given_up_at.is_none());
        let mut state = arrival.map(|arrival| arrival.state.clone()).unwrap_or_default();
        self.code.run(&mut state, self.graph.blocks[block].addresses.start..end, trace);
        state
    }

    /// What a register holds before the instruction at `address`. It reads that instruction's block up to there.
    pub fn before(&self, address: u64, register: u16) -> Scalar {
        let block = self.graph.blocks.partition_point(|block| block.addresses.start <= address).checked_sub(1);
        let state = block.map(|block| self.state_in(block, address, &mut Trace::default())).unwrap_or_default();
        match (state.get(register), state.get(register + 1)) {
            (Held::Low(pointer), Held::High) if pointer.is_exact => Scalar::Address(pointer.origin),
            (word, _) => word.bits().map_or(Scalar::Unknown, Scalar::Constant),
        }
    }

    /// False if constants show that control never goes from a block to this successor.
    pub fn is_feasible(&self, block: usize, next: usize) -> bool {
        let state = || self.state_in(block, self.graph.blocks[block].addresses.end, &mut Trace::default());
        outcome_towards(self.code.function, self.graph, block, next).is_none_or(|outcome| state().assume(outcome))
    }

    /// What the whole function does with addresses.
    pub(crate) fn trace(&self) -> Trace {
        let mut trace = Trace { is_unproven: self.solution.given_up_at.is_some(), ..Trace::default() };
        for (index, block) in self.graph.blocks.iter().enumerate() {
            let state = self.state_in(index, block.addresses.end, &mut trace);
            let leaves = block.target.is_some_and(|target| !self.graph.addresses.contains(&target));
            if leaves || matches!(block.exit, Exit::Call | Exit::Indirect | Exit::Undecoded | Exit::OffTheEnd) {
                trace.handed_on.extend(state.pointers().filter(|it| it.is_inner).map(|it| it.origin));
            }
        }
        trace
    }
}
