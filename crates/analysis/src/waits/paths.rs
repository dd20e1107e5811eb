//! Follows one of the checks of waits along a function's paths, and then has it report.
//!
//! A subroutine returns only to its own call. Paths that the branches rule out are left out, but that costs more, so it
//! is done only where an error depends on the path.

use std::collections::BTreeMap;

use gfxasm_flow::{Analysis, Decoded, Exit, Graph, Guards, Lattice, Point, Solution};

use crate::Finding;
use crate::findings::Findings;
use crate::limits::SUBROUTINE_DEPTH;
use crate::structure::NOT_CHECKED;

/// What happened on the way through a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Crossing {
    /// There is something to report.
    pub has_news: bool,
    /// An error's cause lies before the block.
    pub depends_on_path: bool,
    /// More came to be in flight than is followed.
    pub is_given_up: bool,
}

pub(super) trait Follower {
    type State: Lattice + PartialEq;

    /// The state where control comes from outside the graph.
    fn at_root(&self, block: usize) -> Self::State;

    /// Takes a state from the start of a block to its end. Only the last pass has `findings`.
    fn cross(&self, block: usize, state: &mut Self::State, findings: Option<&mut Findings>) -> Crossing;
}

/// A chain of calls of subroutines. The first is the empty one.
#[derive(Clone, Copy)]
struct CallChain {
    caller: usize,
    return_block: Option<usize>,
    depth: usize,
}

/// The analysis, whose contexts are the chains of calls that lead to a block.
struct AlongCalls<'a, F> {
    follower: &'a F,
    chains: Vec<CallChain>,
    /// By the chain in which a call is made, and its block.
    chain_of_call: BTreeMap<(usize, usize), usize>,
    /// For each block, whether it needs the last pass.
    has_news: Vec<bool>,
    depends_on_path: bool,
    last: Crossing,
    given_up_at: Option<usize>,
}

impl<F: Follower> Analysis for AlongCalls<'_, F> {
    type State = F::State;

    fn cross(&mut self, block: usize, state: &mut F::State) {
        self.last = self.follower.cross(block, state, None);
        self.has_news[block] |= self.last.has_news;
        self.depends_on_path |= self.last.depends_on_path;
    }

    fn leave(&mut self, graph: &Graph, from: Point, state: &F::State, mut send: impl FnMut(Point, &F::State)) {
        let (block, CallChain { caller, return_block, depth }) = (&graph.blocks[from.block], self.chains[from.context]);
        let (context, successors) = match block.exit {
            Exit::Subroutine => {
                let called = *self.chain_of_call.entry((from.context, from.block)).or_insert(self.chains.len());
                if called == self.chains.len() {
                    let return_block = graph.block_after(from.block);
                    self.chains.push(CallChain { caller: from.context, return_block, depth: depth + 1 });
                }
                (called, &block.successors[..])
            }
            Exit::SubroutineReturn if depth > 0 => (caller, return_block.as_slice()),
            _ => (from.context, &block.successors[..]),
        };
        if !self.last.is_given_up && self.chains[context].depth <= SUBROUTINE_DEPTH {
            successors.iter().for_each(|&block| send(Point { block, context }, state));
        } else {
            self.given_up_at.get_or_insert(from.block);
        }
    }
}

pub(super) fn follow<F: Follower>(function: &Decoded, follower: &F, findings: &mut Findings) {
    let mut analysis = AlongCalls {
        follower,
        chains: vec![CallChain { caller: 0, return_block: None, depth: 0 }],
        chain_of_call: BTreeMap::new(),
        has_news: vec![false; function.blocks.len()],
        depends_on_path: false,
        last: Crossing::default(),
        given_up_at: None,
    };
    let seeds = || function.roots.iter().map(|&block| (block, follower.at_root(block)));
    let mut solution = function.solve(&mut analysis, seeds());
    let given_up_at = analysis.given_up_at.or(solution.given_up_at);
    if analysis.depends_on_path
        && given_up_at.is_none()
        && let Some(guards) = Guards::of(function)
        && let guarded @ Solution { given_up_at: None, .. } = guards.solve(&mut analysis, seeds())
    {
        solution = guarded;
    }

    for mut arrival in solution.arrivals.into_iter().flatten() {
        let Point { block, context } = arrival.point;
        if if arrival.is_pending { context == 0 } else { analysis.has_news[block] } {
            follower.cross(block, &mut arrival.state, Some(findings));
        }
    }
    if let Some(block) = given_up_at {
        let message = "waits were not followed on every path from here: the code is too intricate".into();
        findings.push(Finding::new(&NOT_CHECKED, function.blocks[block].last_address, message));
    }
}
