//! Decodes a function, cuts it into blocks and joins them.

use std::collections::BTreeMap;

use gfxasm_flow::{Facts, instructions};
use gfxasm_isa::{Flow, Isa, Trait, Value};
use gfxasm_target::Setting;

use super::access::push_accesses;
use super::{Block, Exit, Function, Node};
use crate::limits::{BLOCKS, INSTRUCTIONS, SUBROUTINE_STEPS_PER_BLOCK};

/// A function with more instructions or blocks than are analysed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "a function can have at most {INSTRUCTIONS} instructions and {BLOCKS} basic blocks")
    }
}

impl Function {
    /// The graph of a function of a program. `isa` may be in any wave size.
    pub fn of(function: &gfxasm_flow::Function, isa: Isa) -> Result<Function, TooLarge> {
        let (isa, is_kernel) = (isa.with_wave(function.wave), function.entry.is_some());
        Function::with_facts(isa, function.address, function.code, is_kernel, &function.facts)
    }

    /// The graph of bare code that lies at `address`.
    pub fn of_code(isa: Isa, address: u64, code: &[u8], is_kernel: bool) -> Result<Function, TooLarge> {
        Function::with_facts(isa, address, code, is_kernel, &Facts::of(&isa, address, code, false, |_| {}))
    }

    fn with_facts(isa: Isa, address: u64, code: &[u8], is_kernel: bool, facts: &Facts) -> Result<Function, TooLarge> {
        let addresses = address..address.saturating_add(code.len() as u64);
        let code = &code[..(addresses.end - address) as usize];
        let mut function = Function {
            isa: isa.with_halves(true),
            addresses,
            is_kernel,
            xnack: Setting::Any,
            nodes: Vec::with_capacity(INSTRUCTIONS.min(code.len() / 4)),
            blocks: Vec::new(),
            order: Vec::new(),
            undecoded: Vec::new(),
            accesses: Vec::new(),
        };
        function.decode(code)?;
        let mut targets = facts.branches.clone();
        targets.extend(facts.references.iter().filter_map(|reference| Some((reference.jump?, reference.target))));
        targets.sort_unstable();
        function.cut(&targets)?;
        function.join();
        function.join_returns();
        function.walk();
        function.find_accesses();
        Ok(function)
    }

    fn decode(&mut self, code: &[u8]) -> Result<(), TooLarge> {
        for (offset, decoded) in instructions(&self.isa, code) {
            let address = self.addresses.start + offset as u64;
            match (decoded, self.undecoded.last_mut()) {
                (Ok(_), _) if self.nodes.len() == INSTRUCTIONS => return Err(TooLarge),
                (Ok(instruction), _) => self.nodes.push(Node {
                    address,
                    instruction,
                    block: 0,
                    bank: 0,
                    has_special: false,
                    accesses: 0..0,
                }),
                (Err(bytes), Some(run)) if run.end == address => run.end += bytes.len() as u64,
                (Err(bytes), _) => self.undecoded.push(address..address + bytes.len() as u64),
            }
        }
        Ok(())
    }

    /// The node at an address, or the one after the undecoded bytes that hold it.
    pub(crate) fn landing(&self, address: u64) -> Option<usize> {
        let run = self.undecoded.get(self.undecoded.partition_point(|run| run.end <= address));
        self.node_at(run.filter(|run| run.contains(&address)).map_or(address, |run| run.end))
    }

    /// `targets` holds the address of each branch and where it goes, in order.
    fn cut(&mut self, targets: &[(u64, u64)]) -> Result<(), TooLarge> {
        let mut is_label = vec![false; self.nodes.len()];
        for node in targets.iter().filter_map(|&(_, target)| self.landing(target)) {
            is_label[node] = true;
        }
        let mut start = 0;
        for index in 0..self.nodes.len() {
            self.nodes[index].block = self.blocks.len() as u32;
            let node = &self.nodes[index];
            let end = node.address + node.size() as u64;
            let adjoins = self.nodes.get(index + 1).is_some_and(|next| next.address == end);
            if adjoins && !is_label[index + 1] && node.flow() == Flow::Next {
                continue;
            } else if self.blocks.len() == BLOCKS {
                return Err(TooLarge);
            }
            let target = targets.binary_search_by_key(&node.address, |&(at, _)| at).ok().map(|found| targets[found].1);
            let is_inside = target.is_some_and(|target| self.addresses.contains(&target));
            let exit = match node.flow() {
                Flow::End => Exit::End,
                Flow::Branch | Flow::IndirectBranch | Flow::RelativeBranch => match target {
                    _ if is_inside => Exit::Onward,
                    Some(_) => Exit::TailCall,
                    None => Exit::Indirect,
                },
                Flow::Call | Flow::IndirectCall if is_inside && target != Some(self.addresses.start) => {
                    Exit::Subroutine
                }
                Flow::Call | Flow::IndirectCall => Exit::Call,
                _ if adjoins => Exit::Onward,
                _ if end < self.addresses.end => Exit::Undecoded,
                _ => Exit::OffTheEnd,
            };
            let (successors, predecessors) = (Vec::new(), Vec::new());
            let nodes = start..index + 1;
            self.blocks.push(Block { nodes, successors, predecessors, exit, target, is_reached: false });
            start = index + 1;
        }
        Ok(())
    }

    /// The block that starts where this one ends.
    pub fn block_after(&self, index: usize) -> Option<usize> {
        let end = self.blocks[index].nodes.end;
        let last = &self.nodes[end - 1];
        self.nodes.get(end).filter(|next| next.address == last.address + last.size() as u64).map(|_| index + 1)
    }

    fn join(&mut self) {
        for index in 0..self.blocks.len() {
            let block = &self.blocks[index];
            let flow = self.nodes[block.nodes.end - 1].flow();
            let goes_on = block.exit == Exit::Call || matches!(flow, Flow::Next | Flow::ConditionalBranch);
            let next = self.block_after(index).filter(|_| goes_on);
            let target = block.target.filter(|_| block.exit != Exit::Call).and_then(|target| self.node_at(target));
            let target = target.map(|node| self.nodes[node].block as usize).filter(|&target| Some(target) != next);
            self.blocks[index].successors = next.into_iter().chain(target).collect();
        }
    }

    /// The first operand of a block's last instruction: where a call puts the return address, and a return finds it.
    fn link_of(&self, block: usize) -> Option<u16> {
        match self.nodes[self.blocks[block].nodes.end - 1].operands().next()?.value {
            Value::Registers(registers) => Some(registers.first),
            _ => None,
        }
    }

    fn join_returns(&mut self) {
        let mut calls = BTreeMap::<_, Vec<usize>>::new();
        for (index, block) in self.blocks.iter().enumerate().filter(|(_, block)| block.exit == Exit::Subroutine) {
            if let Some(&entry) = block.successors.first() {
                calls.entry((entry, self.link_of(index))).or_default().extend(self.block_after(index));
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
            if returns.iter().any(|&index| self.link_of(index) == link) {
                returns.retain(|&index| self.link_of(index) == link);
            }
            for index in returns {
                let Some(left) = steps.checked_sub(sites.len()) else { return };
                steps = left;
                self.blocks[index].exit = Exit::SubroutineReturn;
                self.blocks[index].successors.extend(&sites);
            }
        }
    }

    /// The blocks that control gets to from this one by way of undecoded bytes.
    fn past_undecoded(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        let block = &self.blocks[index];
        let last = &self.nodes[block.nodes.end - 1];
        let goes_on = matches!(block.exit, Exit::Undecoded | Exit::Call | Exit::Subroutine);
        let ends = [Some(last.address + last.size() as u64).filter(|_| goes_on), block.target];
        let in_gaps = ends.into_iter().flatten().filter(|&address| self.node_at(address).is_none());
        in_gaps.filter_map(|address| self.landing(address)).map(|node| self.nodes[node].block as usize)
    }

    /// Finds the blocks that are reached, their order and their predecessors.
    fn walk(&mut self) {
        let mut roots = if self.blocks.is_empty() { Vec::new() } else { vec![0] };
        while let Some(root) = roots.pop() {
            if std::mem::replace(&mut self.blocks[root].is_reached, true) {
                continue;
            }
            let (mut stack, first) = (vec![(root, 0)], self.order.len());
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
    }

    /// A block takes its banks from the first path to it, and one that has none from the code before it.
    fn find_accesses(&mut self) {
        self.accesses.reserve(4 * self.nodes.len());
        let mut banks: Vec<Option<u8>> = vec![None; self.blocks.len()];
        let unreached = (0..self.blocks.len()).filter(|&index| !self.blocks[index].is_reached);
        for index in self.order.iter().copied().chain(unreached) {
            let block = &self.blocks[index];
            let before = block.nodes.start.checked_sub(1).map_or(0, |node| self.nodes[node].bank);
            let mut bank = banks[index].unwrap_or(before);
            for node in &mut self.nodes[block.nodes.clone()] {
                let start = self.accesses.len() as u32;
                node.has_special = push_accesses(&node.instruction, bank, &mut self.accesses);
                (node.bank, node.accesses) = (bank, start..self.accesses.len() as u32);
                if node.has(Trait::SetVgprMsb) {
                    bank = node.immediate().unwrap_or(0) as u8;
                }
            }
            for &next in &block.successors {
                banks[next].get_or_insert(bank);
            }
        }
    }
}
