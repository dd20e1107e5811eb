//! Calls through a register that holds one of several addresses in the function, as when code chooses a subroutine once
//! and calls it from many places.

use foldhash::HashMap;
use gfxasm_isa::{Access, Flow};

use super::{Edges, Exit, Graph};
use crate::{Analysis, Decoded, FoldedSet, Function, Lattice, RegisterSet};

/// The pairs of SGPRs that may hold the address of a block: the first register and the block, in order.
#[derive(Clone, Default)]
struct Pointers(Vec<(u16, usize)>);

impl Lattice for Pointers {
    fn join(&mut self, other: &Pointers) -> bool {
        if self.0 == other.0 {
            return false;
        }
        let before = self.0.len();
        self.0.extend(&other.0);
        self.0.sort();
        self.0.dedup();
        self.0.len() > before
    }

    fn records(&self) -> usize {
        self.0.len()
    }
}

struct TakenAddresses<'a> {
    function: &'a Decoded,
    /// By the node that reads the program counter: the block whose address is made from it.
    made: HashMap<usize, usize>,
    /// The registers that those nodes write first.
    holders: FoldedSet,
}

impl Analysis for TakenAddresses<'_> {
    type State = Pointers;

    fn cross(&mut self, block: usize, pointers: &mut Pointers) {
        let function = self.function;
        for node in function.blocks[block].nodes.clone() {
            let instruction = &function.nodes[node];
            if function.footprint(node).written.may_meet(&self.holders) && instruction.flow() == Flow::Next {
                for written in function.writes(node).map(Access::numbers) {
                    // The sum that completes an address reads the register that it writes.
                    let is_read = |register| function.reads(node).any(|access| access.numbers().contains(&register));
                    pointers.0.retain(|&(register, _)| !written.contains(&register.into()) || is_read(register.into()));
                }
                if let Some((result, &target)) = function.writes(node).next().zip(self.made.get(&node)) {
                    pointers.join(&Pointers(vec![(result.registers.first, target)]));
                }
            }
        }
    }
}

impl Decoded {
    /// Makes a call of subroutines of each call whose register may hold addresses in the function.
    pub(crate) fn join_chosen_calls(&mut self, function: &Function) {
        let is_unknown = |graph: &Graph, block: usize| {
            graph.blocks[block].exit == Exit::Call && graph.blocks[block].target.is_none()
        };
        if !(0..self.blocks.len()).any(|block| is_unknown(self, block)) {
            return;
        }
        let inner = function.facts().references.iter().filter(|it| !it.low.is_unlinked && function.is_inner(it.target));
        let reader = |anchor: u64| self.nodes.partition_point(|node| node.address < anchor).checked_sub(1);
        let made: HashMap<_, _> =
            inner.filter_map(|it| Some((reader(it.anchor)?, self.block_at(it.target)?))).collect();
        if made.is_empty() {
            return;
        }
        let mut holders = RegisterSet::default();
        let results = made.keys().filter_map(|&node| self.writes(node).next());
        results.for_each(|result| holders.insert(result.numbers().start..result.numbers().start + 1));
        let mut analysis = TakenAddresses { function: self, made, holders: holders.folded() };
        let solution = self.solve(&mut analysis, self.roots.iter().map(|&root| (root, Pointers::default())));
        let mut calls = Vec::new();
        for mut arrival in solution.arrivals.into_iter().flatten().filter(|it| is_unknown(self, it.point.block)) {
            let (block, last) = (arrival.point.block, self.blocks[arrival.point.block].nodes.end - 1);
            analysis.cross(block, &mut arrival.state);
            let [source, link] =
                [self.reads(last).next(), self.writes(last).next()].map(|it| it.map(|it| it.registers.first));
            let entries: Edges = arrival.state.0.iter().filter(|it| Some(it.0) == source).map(|it| it.1).collect();
            calls.extend((!entries.is_empty()).then_some((block, entries, link)));
        }
        if calls.is_empty() {
            return;
        }
        for (block, entries, link) in calls {
            let block = &mut self.graph.blocks[block];
            (block.exit, block.successors, block.link) = (Exit::Subroutine, entries, link);
        }
        self.graph.join_again();
    }
}
