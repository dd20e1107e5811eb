//! Cuts a function into blocks and joins them.

use std::collections::BTreeMap;

use gfxasm_isa::Flow;

use super::{Block, Edges, Exit, Graph, TooLarge};
use crate::function::link_of;
use crate::limits::{BLOCKS, SUBROUTINE_STEPS_PER_BLOCK};
use crate::{Function, Starts};

impl Graph {
    pub fn of(function: &Function) -> Result<Graph, TooLarge> {
        let facts = function.facts();
        let mut targets: Vec<_> = facts.branches.iter().map(|&(address, target)| (address, Some(target))).collect();
        targets.extend(&facts.jumps);
        targets.sort_unstable();
        let mut graph = Graph {
            addresses: function.addresses(),
            blocks: Vec::new(),
            entries: Vec::new(),
            roots: Vec::new(),
            order: Vec::new(),
            undecoded: facts.undecoded.clone(),
        };
        graph.cut(function, &targets)?;
        graph.entries.extend(graph.blocks.first().map(|_| 0));
        graph.entries.extend(function.preload_entry.and_then(|address| graph.block_at(address)));
        graph.join();
        graph.join_returns();
        graph.walk();
        Ok(graph)
    }

    /// The offsets at which a block may end. `targets` holds the address of each jump and where it goes, in order.
    fn cuts(&self, function: &Function, targets: &[(u64, Option<u64>)]) -> Starts {
        let (facts, mut cuts) = (function.facts(), Starts::for_code(function.code.len()));
        let mut cut = |address: u64| {
            if self.addresses.contains(&address) && (address - function.address).is_multiple_of(4) {
                cuts.add((address - function.address) as usize);
            }
        };
        for &(address, target) in targets {
            let next = facts.starts.from((address - function.address) as usize + 4).next();
            next.inspect(|&next| cut(function.address.saturating_add(next as u64)));
            target.filter(|_| !function.is_unlinked(address, 4)).inspect(|&target| cut(target));
        }
        let gaps = facts.undecoded.iter().flat_map(|run| [run.start, run.end]);
        facts.block_ends.iter().copied().chain(gaps).chain(function.preload_entry).for_each(cut);
        cuts
    }

    fn cut(&mut self, function: &Function, targets: &[(u64, Option<u64>)]) -> Result<(), TooLarge> {
        let (cuts, size) = (self.cuts(function, targets), function.code.len());
        self.blocks.reserve(BLOCKS.min(2 * targets.len() + function.facts().block_ends.len()));
        let (starts, mut start) = (&function.facts().starts, 0);
        let ends = cuts.from(4).filter(|&end| end < size && starts.contains(end)).chain((size > 0).then_some(size));
        // Both come in order, so the search for a block's jump goes on from that of the last.
        let mut later_targets = targets.iter().peekable();
        for offsets in ends.map(|end| std::mem::replace(&mut start, end)..end) {
            let (count, last) = starts.count_and_last(offsets.clone());
            let [start, last_address, end] = [offsets.start, last, offsets.end].map(|it| function.address + it as u64);
            let is_undecoded = |address| self.undecoded_at(address).is_some();
            let Some(last) = function.instruction_at(last_address).filter(|_| !is_undecoded(last_address)) else {
                continue;
            };
            if self.blocks.len() == BLOCKS {
                return Err(TooLarge);
            }
            let own = std::iter::from_fn(|| later_targets.next_if(|it| it.0 <= last_address)).last();
            let found = own.filter(|it| it.0 == last_address).map(|it| it.1);
            let target = found.flatten().filter(|_| !function.is_unlinked(last_address, 4));
            let is_inside = target.is_some_and(|target| self.addresses.contains(&target));
            let exit = match last.flow() {
                Flow::End => Exit::End,
                _ if found == Some(None) => Exit::End,
                Flow::Branch | Flow::IndirectBranch | Flow::RelativeBranch => match target {
                    _ if is_inside => Exit::Onward,
                    Some(_) => Exit::TailCall,
                    None => Exit::Indirect,
                },
                Flow::Call | Flow::IndirectCall if is_inside && target != Some(function.address) => Exit::Subroutine,
                Flow::Call | Flow::IndirectCall => Exit::Call,
                _ if end == self.addresses.end => Exit::OffTheEnd,
                _ if is_undecoded(end) => Exit::Undecoded,
                _ => Exit::Onward,
            };
            let falls_through = exit == Exit::Call
                || (exit == Exit::Onward && matches!(last.flow(), Flow::Next | Flow::ConditionalBranch));
            let has_next = falls_through && end != self.addresses.end && !is_undecoded(end);
            let (index, first) = (self.blocks.len(), self.node_count());
            self.blocks.push(Block {
                addresses: start..end,
                last_address,
                nodes: first..first + count,
                successors: Edges::from_buf_and_len([index + 1, 0], has_next.into()),
                predecessors: Edges::new(),
                exit,
                target,
                is_reached: false,
                rank: BLOCKS + index,
                link: matches!(exit, Exit::Subroutine | Exit::Indirect).then(|| link_of(&last)).flatten(),
            });
        }
        Ok(())
    }

    /// Adds the edges of branches and of calls to subroutines.
    fn join(&mut self) {
        for index in 0..self.blocks.len() {
            let block = &self.blocks[index];
            let target = block.target.filter(|_| block.exit != Exit::Call).and_then(|target| self.block_at(target));
            if let Some(target) = target.filter(|target| !block.successors.contains(target)) {
                self.blocks[index].successors.push(target);
            }
        }
    }

    /// Finds the returns and what is reached once more, after calls have been given their subroutines.
    pub(super) fn join_again(&mut self) {
        for (index, block) in self.blocks.iter_mut().enumerate() {
            if block.exit == Exit::SubroutineReturn {
                (block.exit, block.successors) = (Exit::Indirect, Edges::new());
            }
            (block.predecessors, block.is_reached, block.rank) = (Edges::new(), false, BLOCKS + index);
        }
        (self.roots, self.order) = (Vec::new(), Vec::new());
        self.join_returns();
        self.walk();
    }

    /// Finds the indirect jumps by which each subroutine returns, and joins them to the blocks after its calls.
    fn join_returns(&mut self) {
        let mut calls = BTreeMap::<_, Vec<usize>>::new();
        for (index, block) in self.blocks.iter().enumerate().filter(|(_, block)| block.exit == Exit::Subroutine) {
            for &entry in &block.successors {
                calls.entry((entry, self.blocks[index].link)).or_default().extend(self.block_after(index));
            }
        }
        let mut steps = SUBROUTINE_STEPS_PER_BLOCK * self.blocks.len();
        let mut seen_in = vec![usize::MAX; if calls.is_empty() { 0 } else { self.blocks.len() }];
        for (search, ((entry, link), sites)) in calls.into_iter().enumerate() {
            let (mut stack, mut returns) = (vec![entry], Vec::new());
            while let Some(index) = stack.pop().filter(|_| steps > 0) {
                steps -= 1;
                if std::mem::replace(&mut seen_in[index], search) == search {
                    continue;
                }
                match self.blocks[index].exit {
                    Exit::Indirect | Exit::SubroutineReturn => returns.push(index),
                    Exit::Subroutine => stack.extend(self.block_after(index)),
                    _ => stack.extend(&self.blocks[index].successors),
                }
            }
            // Where none returns through the call's own registers, the address was copied to others.
            if returns.iter().any(|&index| self.blocks[index].link == link) {
                returns.retain(|&index| self.blocks[index].link == link);
            }
            for index in returns {
                let Some(left) = steps.checked_sub(sites.len()) else { return };
                steps = left;
                self.blocks[index].exit = Exit::SubroutineReturn;
                self.blocks[index].successors.extend_from_slice(&sites);
            }
        }
    }

    /// Finds the blocks that are reached, their order and their predecessors.
    fn walk(&mut self) {
        self.order.reserve(self.blocks.len());
        let mut roots: Vec<usize> = self.entries.iter().rev().copied().collect();
        let mut stack = Vec::with_capacity(self.blocks.len());
        while let Some(root) = roots.pop() {
            self.roots.push(root);
            if std::mem::replace(&mut self.blocks[root].is_reached, true) {
                continue;
            }
            let first = self.order.len();
            stack.push((root, 0));
            while let Some((index, taken)) = stack.pop() {
                // The branch is taken first, so that the order stays close to that of the addresses.
                let Some(&next) = self.blocks[index].successors.iter().rev().nth(taken) else {
                    self.order.push(index);
                    if !self.undecoded.is_empty() {
                        roots.extend(self.past_undecoded(index));
                    }
                    continue;
                };
                stack.push((index, taken + 1));
                self.blocks[next].predecessors.push(index);
                if !std::mem::replace(&mut self.blocks[next].is_reached, true) {
                    stack.push((next, 0));
                }
            }
            self.order[first..].reverse();
        }
        self.order.iter().enumerate().for_each(|(rank, &block)| self.blocks[block].rank = rank);
    }
}
