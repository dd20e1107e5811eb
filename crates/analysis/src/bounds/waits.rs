//! The work between a wait and its load.
//!
//! [`Waits`] says which instructions a wait retires, but not of which round. A wait for N leaves the last N accesses in
//! flight, so the search goes back past those before it looks for one that is retired.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use gfxasm_flow::Edges;
use gfxasm_isa::{MemoryEffect, Trait};
use smallvec::SmallVec;

use super::paths::LoopBody;
use super::{Budget, Cycles, LoopBounds, WaitDistance};
use crate::{Awaited, Waits};

pub(super) struct WaitFinder<'a> {
    waits: &'a Waits,
    /// For each counter, whether it counts each node. In a loop that waits for a counter, some wait retires each of them.
    counted: HashMap<&'static str, Vec<bool>>,
}

impl<'a> WaitFinder<'a> {
    pub fn new(waits: &'a Waits, node_count: usize) -> WaitFinder<'a> {
        let mut counted = HashMap::default();
        for awaited in waits.waits.iter().flat_map(|wait| &wait.counters) {
            let is_counted = counted.entry(awaited.counter).or_insert_with(|| vec![false; node_count]);
            awaited.retired.iter().for_each(|&node| is_counted[node] = true);
        }
        WaitFinder { waits, counted }
    }

    /// Lists in `bounds` the waits of `own_blocks`, which are numbered as in the function. False if the budget ran out.
    pub fn measure(&self, body: &LoopBody, own_blocks: &[usize], bounds: &mut LoopBounds, budget: &mut Budget) -> bool {
        let mut predecessors = vec![Edges::new(); body.blocks.len()];
        for (block, successors) in body.successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        let in_block = |&block: &usize| {
            let (all, nodes) = (&self.waits.waits, &body.function.blocks[block].nodes);
            all[all.partition_point(|wait| wait.node < nodes.start)..].iter().take_while(|wait| wait.node < nodes.end)
        };
        for wait in own_blocks.iter().flat_map(in_block) {
            let known = bounds.waits.len();
            for awaited in &wait.counters {
                bounds.waits.extend(self.distance(body, &predecessors, wait.node, awaited, budget));
            }
            if !budget.spend(1) {
                return false;
            }
            if bounds.waits.len() == known && body.function.nodes[wait.node].has(Trait::Waits) {
                bounds.other_waits.push(wait.node);
            }
        }
        true
    }

    fn distance(
        &self,
        body: &LoopBody,
        predecessors: &[Edges],
        wait: usize,
        awaited: &Awaited,
        budget: &mut Budget,
    ) -> Option<WaitDistance> {
        let (nodes, counted) = (&body.function.nodes, self.counted.get(awaited.counter)?);
        let place_of = |node: usize| body.blocks.binary_search(&(nodes[node].block as usize)).ok();
        let mut wanted: SmallVec<[usize; 8]> =
            awaited.retired.iter().copied().filter(|&it| place_of(it).is_some()).collect();
        let is_load = |node: &usize| nodes[*node].memory() != MemoryEffect::Store;
        if wanted.iter().any(is_load) {
            wanted.retain(|node| is_load(node));
        }
        wanted.first()?;
        // Each item is the work so far, the accesses that are still to be passed, a block, and where to go back from.
        // Most searches end in the wait's own block, and so need no memory.
        let (mut first, mut queue) =
            (Some(Reverse((Cycles::default(), awaited.count, place_of(wait)?, wait))), BinaryHeap::new());
        let (mut seen, mut best) = (HashSet::default(), None::<(u64, usize)>);
        let longest = |work: Cycles| work.0.into_iter().max().unwrap_or(0);
        while let Some(Reverse((mut work, mut to_pass, block, end))) = first.take().or_else(|| queue.pop()) {
            if best.is_some_and(|best| best.0 <= longest(work))
                || end == body.nodes(block).end && !seen.insert((block, to_pass))
            {
                continue;
            }
            let mut load = None;
            for node in (body.nodes(block).start..end).rev() {
                if to_pass == 0 && wanted.binary_search(&node).is_ok() {
                    load = Some(node);
                    break;
                }
                to_pass -= u8::from(to_pass > 0 && counted[node]);
                work = work.plus(body.costs.of(&nodes[node]).cycles);
            }
            if !budget.spend(1 + end - load.unwrap_or(body.nodes(block).start)) {
                return None;
            }
            match load {
                Some(load) => best = best.into_iter().chain([(longest(work), load)]).min(),
                None => {
                    queue.extend(predecessors[block].iter().map(|&it| Reverse((work, to_pass, it, body.nodes(it).end))))
                }
            }
        }
        best.map(|(cycles, load)| WaitDistance { wait, load, counter: awaited.counter, cycles })
    }
}
