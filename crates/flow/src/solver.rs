//! The dataflow solver: carries an analysis over a graph until nothing changes, or a limit is reached.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::Graph;
use crate::limits::{KEPT_RECORDS, STEPS, STEPS_PER_NODE};

/// The steps that are charged for crossing an instruction, and for passing on a state besides one for each record.
const NODE_STEPS: usize = 4;
const EDGE_STEPS: usize = 32;
/// The memory of an empty state, counted in records.
const STATE_RECORDS: usize = 8;
/// After so many visits a block waits for those with fewer. Otherwise each of a loop's back edges could start it over.
const VISITS_IN_A_ROW: u32 = 4;

/// What is known at one place.
pub trait Lattice: Clone {
    /// Takes in what holds on another path. Returns whether that changed anything.
    fn join(&mut self, other: &Self) -> bool;

    /// Whether a join with `other` would change nothing.
    fn covers(&self, other: &Self) -> bool {
        !self.clone().join(other)
    }

    /// How many items of varying number it holds. They count towards the limits.
    fn records(&self) -> usize {
        0
    }
}

/// A block in a context. An analysis numbers contexts as it likes, to keep apart paths that should not be joined, such
/// as two calls of a subroutine. Most use only context 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub block: usize,
    pub context: usize,
}

pub trait Analysis {
    type State: Lattice;
    /// Whether states travel from the end of a block to its start, and on to its predecessors.
    const IS_BACKWARD: bool = false;

    /// Takes a state from one end of a block to the other.
    fn cross(&mut self, block: usize, state: &mut Self::State);

    /// Sends on the state that [`Analysis::cross`] has just made. Override it to drop or add edges, to change the
    /// context, or to send each edge a state of its own.
    fn leave(&mut self, graph: &Graph, from: Point, state: &Self::State, mut send: impl FnMut(Point, &Self::State)) {
        let block = &graph.blocks[from.block];
        for &next in if Self::IS_BACKWARD { &block.predecessors } else { &block.successors } {
            send(Point { block: next, ..from }, state);
        }
    }
}

/// What holds where the analysis enters a block, on all paths together.
#[derive(Clone, Debug)]
pub struct Arrival<S> {
    pub point: Point,
    pub state: S,
    /// The block has not been crossed with this state. In a solution, that is so only if a limit was reached.
    pub is_pending: bool,
    pub(crate) visits: u32,
}

#[derive(Clone, Debug)]
pub struct Solution<S> {
    /// One for each block in context 0, and then those of other contexts. None where no path leads.
    pub arrivals: Vec<Option<Arrival<S>>>,
    /// The block at which a limit was reached. Some paths have then not been followed.
    pub given_up_at: Option<usize>,
}

struct Solver<'g, A: Analysis> {
    graph: &'g Graph,
    arrivals: Vec<Option<Arrival<A::State>>>,
    /// The index in `arrivals` of each point whose context is not 0.
    in_context: HashMap<Point, usize>,
    /// The pending arrivals, each as its turn, its rank, its context and its index, in 32 bits each from the top.
    queue: BinaryHeap<Reverse<u128>>,
    steps: usize,
    records: usize,
}

impl<A: Analysis> Solver<'_, A> {
    fn send(&mut self, point: Point, state: &A::State) {
        let index = match point.context {
            0 => point.block,
            _ => *self.in_context.entry(point).or_insert_with(|| {
                self.arrivals.push(None);
                self.arrivals.len() - 1
            }),
        };
        let arrival = match &mut self.arrivals[index] {
            Some(known) => {
                let before = known.state.records();
                let has_changed = known.state.join(state);
                self.records = self.records + known.state.records() - before;
                if !has_changed || std::mem::replace(&mut known.is_pending, true) {
                    return;
                }
                known
            }
            unseen => {
                self.records += STATE_RECORDS + state.records();
                unseen.insert(Arrival { point, state: state.clone(), is_pending: true, visits: 0 })
            }
        };
        let rank = self.graph.blocks[point.block].rank as u32;
        let rank = if A::IS_BACKWARD { !rank } else { rank };
        let place = [arrival.visits / VISITS_IN_A_ROW, rank, point.context as u32, index as u32];
        self.queue.push(Reverse(place.into_iter().fold(0, |packed, part| packed << 32 | u128::from(part))));
    }

    fn is_exhausted(&self) -> bool {
        self.steps == 0 || self.records > KEPT_RECORDS
    }
}

impl Graph {
    /// Runs an analysis from `seeds`, which are blocks with their states. Blocks are visited by [`crate::Block::rank`].
    pub fn solve<A: Analysis>(
        &self,
        analysis: &mut A,
        seeds: impl IntoIterator<Item = (usize, A::State)>,
    ) -> Solution<A::State> {
        let mut solver = Solver::<A> {
            graph: self,
            arrivals: self.blocks.iter().map(|_| None).collect(),
            in_context: HashMap::default(),
            queue: BinaryHeap::new(),
            steps: STEPS + STEPS_PER_NODE * self.node_count(),
            records: 0,
        };
        seeds.into_iter().for_each(|(block, state)| solver.send(Point { block, context: 0 }, &state));
        // One state is reused for all crossings, which spares allocations.
        let mut scratch = None;
        while let Some(Reverse(place)) = solver.queue.pop() {
            let arrival = solver.arrivals[place as u32 as usize].as_mut().expect("only arrivals are queued");
            (arrival.is_pending, arrival.visits) = (false, arrival.visits + 1);
            let (point, state) = (arrival.point, scratch.get_or_insert_with(|| arrival.state.clone()));
            state.clone_from(&arrival.state);
            analysis.cross(point.block, state);
            solver.steps = solver.steps.saturating_sub(NODE_STEPS * self.blocks[point.block].nodes.len());
            analysis.leave(self, point, state, |next, state| {
                solver.steps = solver.steps.saturating_sub(EDGE_STEPS + state.records());
                if !solver.is_exhausted() {
                    solver.send(next, state);
                }
            });
            if solver.is_exhausted() {
                return Solution { arrivals: solver.arrivals, given_up_at: Some(point.block) };
            }
        }
        Solution { arrivals: solver.arrivals, given_up_at: None }
    }
}
