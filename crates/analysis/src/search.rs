//! Asks what may come after an instruction. All searches in one function share a bound on their steps.

use std::cell::Cell;

use foldhash::HashSet;
use gfxasm_flow::Decoded;

use crate::limits::SEARCH_STEPS_PER_NODE;

/// What a search makes of a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encounter {
    Found,
    /// The path is not followed any further.
    Stop,
    Onward,
}

pub(crate) struct Search<'a> {
    function: &'a Decoded,
    steps: Cell<usize>,
}

impl<'a> Search<'a> {
    pub fn new(function: &'a Decoded) -> Search<'a> {
        Search { function, steps: Cell::new(SEARCH_STEPS_PER_NODE * function.nodes.len()) }
    }

    /// Whether some path from after `node` leads to a node that is found. None if the steps have run out.
    pub fn after(&self, node: usize, judge: impl FnMut(usize) -> Encounter) -> Option<bool> {
        self.from(self.function.nodes[node].block as usize, node + 1, judge)
    }

    /// The same from the node `first` of a block on.
    pub fn from(&self, block: usize, first: usize, mut judge: impl FnMut(usize) -> Encounter) -> Option<bool> {
        self.spend(1)?;
        let (mut next, mut stack, mut seen) = (Some((block, first)), Vec::new(), None::<HashSet<usize>>);
        while let Some((block, first)) = next {
            let block = &self.function.blocks[block];
            let end = (first..block.nodes.end).map(|node| (node, judge(node))).find(|it| it.1 != Encounter::Onward);
            self.spend(end.map_or(block.nodes.end, |it| it.0) - first + block.successors.len())?;
            match end {
                Some((_, Encounter::Found)) => return Some(true),
                Some(_) => {}
                None => stack.extend(block.successors.iter().filter(|&&it| seen.get_or_insert_default().insert(it))),
            }
            next = stack.pop().map(|block: usize| (block, self.function.blocks[block].nodes.start));
        }
        Some(false)
    }

    /// The blocks from which a path leads to this one, and the block itself.
    pub fn blocks_before(&self, block: usize) -> Option<HashSet<usize>> {
        let (mut seen, mut stack) = (HashSet::from_iter([block]), vec![block]);
        while let Some(block) = stack.pop() {
            let before = &self.function.blocks[block].predecessors;
            self.spend(before.len())?;
            stack.extend(before.iter().filter(|&&it| seen.insert(it)));
        }
        Some(seen)
    }

    fn spend(&self, steps: usize) -> Option<()> {
        self.steps.set(self.steps.get().saturating_sub(steps));
        (self.steps.get() > 0).then_some(())
    }
}
