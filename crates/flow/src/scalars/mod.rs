//! The values of scalar registers along the paths of a function.
//!
//! Values are followed through copies, sums, choices, joins and loops, and learnt from tests for equality. They are not
//! followed through memory or vector registers.

mod code;
mod held;
mod state;

use gfxasm_isa::Operation;

use crate::addresses::Trace;
use crate::{Analysis, Exit, Function, Graph, Point, Solution};
pub(crate) use code::{ScalarCode, ScalarInstruction};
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
    function: &'f Function<'f>,
    pub(crate) code: ScalarCode,
    graph: &'f Graph,
    solution: Solution<ScalarState>,
}

struct ScalarFlow<'f> {
    function: &'f Function<'f>,
    code: &'f ScalarCode,
    graph: &'f Graph,
    /// The blocks with which a run of code starts that no known path leads to.
    orphans: &'f [usize],
    /// What is seen before the values are settled counts for nothing. It is kept for its memory, as is `narrowed`.
    trace: Trace,
    narrowed: ScalarState,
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
        self.trace.clear();
        self.code.run(self.function, state, block.addresses.clone(), &mut self.trace);
        if block.exit == Exit::Call {
            state.forget_constants();
        }
    }

    fn leave(&mut self, graph: &Graph, from: Point, state: &ScalarState, mut send: impl FnMut(Point, &ScalarState)) {
        let own = &graph.blocks[from.block];
        // Padding that runs into a label must not spoil what is known there.
        for &block in own.successors.iter().filter(|&&next| own.is_reached || !graph.blocks[next].is_reached) {
            let is_test = matches!(state.condition, Scc::Test { .. });
            let outcome = is_test.then(|| outcome_towards(self.function, graph, from.block, block)).flatten();
            if let Some(outcome) = outcome {
                self.narrowed.clone_from(state);
                self.narrowed.assume(outcome);
            }
            send(Point { block, ..from }, if outcome.is_some() { &self.narrowed } else { state });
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
        Scalars::with_code(function, graph, ScalarCode::of(function))
    }

    /// `code` is the function's.
    pub(crate) fn with_code(function: &'f Function<'f>, graph: &'f Graph, code: ScalarCode) -> Scalars<'f> {
        let mut is_orphan: Vec<bool> = graph.blocks.iter().map(|block| !block.is_reached).collect();
        for (index, block) in graph.blocks.iter().enumerate() {
            block.successors.iter().filter(|&&next| next > index).for_each(|&next| is_orphan[next] = false);
        }
        let orphans: Vec<usize> = (0..is_orphan.len()).filter(|&block| is_orphan[block]).collect();
        let seeds = graph.roots.iter().chain(&orphans).map(|&block| (block, ScalarState::default()));
        let (trace, narrowed) = Default::default();
        let mut flow = ScalarFlow { function, code: &code, graph, orphans: &orphans, trace, narrowed };
        let mut solution = graph.solve(&mut flow, seeds);
        if code.is_too_large {
            solution.given_up_at = Some(0);
        }
        Scalars { function, code, graph, solution }
    }

    /// The state after the instructions of a block that lie before `end`.
    fn state_in(&self, block: usize, end: u64, trace: &mut Trace) -> ScalarState {
        let arrival = self.solution.arrivals[block].as_ref().filter(|_| self.solution.given_up_at.is_none());
        let mut state = arrival.map(|arrival| arrival.state.clone()).unwrap_or_default();
        self.code.run(self.function, &mut state, self.graph.blocks[block].addresses.start..end, trace);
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
        outcome_towards(self.function, self.graph, block, next).is_none_or(|outcome| state().assume(outcome))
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
