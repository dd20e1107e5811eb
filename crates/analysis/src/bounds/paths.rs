//! The ways round one loop.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gfxasm_flow::{Decoded, Edges};
use smallvec::SmallVec;

use super::{Costs, Cycles, ISSUE};

/// Most loops have no more.
const FEW_BLOCKS: usize = 16;

/// A loop as a graph of its own. Its blocks are named by their places in `blocks`, and an edge to the header ends a round.
pub(super) struct LoopBody<'a> {
    pub function: &'a Decoded,
    pub costs: &'a Costs,
    /// In order, with those of inner loops.
    pub blocks: Vec<usize>,
    pub header: usize,
    pub successors: Vec<Edges>,
    block_costs: Vec<Cycles>,
}

/// A block that every round runs, with those that only some rounds run between it and the next such block.
pub(super) struct Stretch {
    pub certain: usize,
    pub optional: Vec<usize>,
}

impl<'a> LoopBody<'a> {
    pub fn of(function: &'a Decoded, costs: &'a Costs, mut blocks: Vec<usize>, header: usize) -> LoopBody<'a> {
        blocks.sort_unstable();
        let inside = |&block: &usize| {
            function.plain_successors(block).iter().filter_map(|next| blocks.binary_search(next).ok()).collect()
        };
        let cost = |&block: &usize| {
            let nodes = &function.nodes[function.blocks[block].nodes.clone()];
            nodes.iter().fold(Cycles::default(), |sum, node| sum.plus(costs.of(node).cycles))
        };
        let (successors, block_costs) = (blocks.iter().map(inside).collect(), blocks.iter().map(cost).collect());
        LoopBody { function, costs, header: blocks.partition_point(|&it| it < header), blocks, successors, block_costs }
    }

    /// The header alone, which every round runs whatever else it does.
    pub fn of_header(function: &'a Decoded, costs: &'a Costs, header: usize) -> LoopBody<'a> {
        LoopBody { successors: vec![Edges::from_slice(&[0])], ..LoopBody::of(function, costs, vec![header], header) }
    }

    pub fn nodes(&self, place: usize) -> std::ops::Range<usize> {
        self.function.blocks[self.blocks[place]].nodes.clone()
    }

    pub fn total(&self) -> Cycles {
        self.block_costs.iter().fold(Cycles::default(), |sum, &cost| sum.plus(cost))
    }

    /// The fewest cycles that a round needs of one unit.
    pub fn fewest_cycles(&self, unit: usize) -> u64 {
        self.cheapest_round(unit).0
    }

    /// The same with the blocks of such a round, from the header on.
    fn cheapest_round(&self, unit: usize) -> (u64, SmallVec<[usize; FEW_BLOCKS]>) {
        let alone = (self.block_costs[self.header].0[unit], SmallVec::from_slice(&[self.header]));
        if self.successors[self.header].contains(&self.header) {
            return alone;
        }
        let mut came_from = SmallVec::<[_; FEW_BLOCKS]>::from_elem(None, self.blocks.len());
        let mut queue = BinaryHeap::with_capacity(FEW_BLOCKS);
        queue.push(Reverse((alone.0, self.header, self.header)));
        while let Some(Reverse((cycles, block, before))) = queue.pop() {
            if came_from[block].is_some() {
                continue;
            }
            came_from[block] = Some(before);
            if self.successors[block].contains(&self.header) {
                let back = |&block: &usize| came_from[block].filter(|_| block != self.header);
                let mut path = SmallVec::from_iter(std::iter::successors(Some(block), back));
                path.reverse();
                return (cycles, path);
            }
            let onward = |&next: &usize| Reverse((cycles + self.block_costs[next].0[unit], next, block));
            queue.extend(self.successors[block].iter().map(onward));
        }
        alone
    }

    /// A round, cut at the blocks that no way round avoids. Those lie on every round, so one round is walked, and a
    /// block of it is certain unless a detour from an earlier one comes back beyond it.
    pub fn stretches(&self) -> Vec<Stretch> {
        let round = self.cheapest_round(ISSUE).1;
        let mut place_on_round = vec![None; self.blocks.len()];
        round.iter().enumerate().for_each(|(place, &block)| place_on_round[block] = Some(place));
        place_on_round[self.header] = Some(round.len());
        let (mut stretches, mut is_seen, mut furthest) = (Vec::<Stretch>::new(), vec![false; self.blocks.len()], 0);
        let mut work = Vec::new();
        for (place, &block) in round.iter().enumerate() {
            let (is_certain, mut optional) = (furthest <= place, Vec::new());
            work.push(block);
            while let Some(from) = work.pop() {
                for &next in &self.successors[from] {
                    if let Some(reached) = place_on_round[next] {
                        furthest = furthest.max(reached);
                    } else if !std::mem::replace(&mut is_seen[next], true) {
                        work.push(next);
                        optional.push(next);
                    }
                }
            }
            match stretches.last_mut().filter(|_| !is_certain) {
                Some(last) => last.optional.extend(optional.into_iter().chain([block])),
                None => stretches.push(Stretch { certain: block, optional }),
            }
        }
        stretches
    }
}
