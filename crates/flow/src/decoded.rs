//! A function with every instruction decoded, for the analyses that look at each.

use std::ops::Deref;

use gfxasm_isa::{Access, Instruction, Isa};
use gfxasm_target::Setting;

use crate::limits::INSTRUCTIONS;
use crate::pool::Pooled;
use crate::{Block, Exit, Footprint, Function, Graph, InstructionPool, TooLarge};

/// An instruction in its place.
#[derive(Clone, Debug)]
pub struct Node {
    pub address: u64,
    pub instruction: Instruction,
    /// The index of its block.
    pub block: u32,
    /// The operand of the `s_set_vgpr_msb` in force.
    pub bank: u8,
    pooled: Pooled,
}

impl Node {
    /// Among the functions of one [`InstructionPool`], nodes have the same number if they differ only in which VGPRs,
    /// AGPRs and SGPRs below s64 they name, in inline integers and literals, in offsets in memory, and in the distance of
    /// a branch.
    #[inline(always)]
    pub fn pattern(&self) -> usize {
        self.pooled.pattern as usize
    }
}

impl Deref for Node {
    type Target = Instruction;

    #[inline(always)]
    fn deref(&self) -> &Instruction {
        &self.instruction
    }
}

/// A function's graph together with its instructions.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub graph: Graph,
    /// In the function's wave size.
    pub isa: Isa,
    /// A kernel or shader starts with nothing in flight, and has no caller.
    pub is_kernel: bool,
    /// `Any` unless the caller knows better.
    pub xnack: Setting,
    /// By address.
    pub nodes: Vec<Node>,
    pool: InstructionPool,
}

impl Deref for Decoded {
    type Target = Graph;

    #[inline(always)]
    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl Decoded {
    pub fn of(function: &Function) -> Result<Decoded, TooLarge> {
        Decoded::with_pool(function, InstructionPool::with_capacity(function.code.len() / 8))
    }

    /// Goes on with the pool of earlier functions for the same processor, which [`Decoded::into_pool`] gives back.
    pub fn with_pool(function: &Function, mut pool: InstructionPool) -> Result<Decoded, TooLarge> {
        let (graph, isa) = (Graph::of(function)?, function.isa);
        if graph.node_count() > INSTRUCTIONS {
            return Err(TooLarge);
        }
        pool.prepare(graph.node_count());
        let mut nodes = Vec::with_capacity(graph.node_count());
        for (index, block) in graph.blocks.iter().enumerate() {
            for (address, instruction) in function.instructions_in(block.addresses.clone()) {
                let bank = function.facts.banks.at(address);
                let pooled = pool.add(&instruction, bank);
                nodes.push(Node { address, instruction, block: index as u32, bank, pooled });
            }
        }
        let mut decoded = Decoded { graph, isa, is_kernel: function.entry.is_some(), xnack: Setting::Any, nodes, pool };
        decoded.join_chosen_calls(function);
        Ok(decoded)
    }

    pub fn pool(&self) -> &InstructionPool {
        &self.pool
    }

    pub fn into_pool(self) -> InstructionPool {
        self.pool
    }

    /// For bare code that lies at `address`.
    pub fn of_code(isa: Isa, address: u64, code: &[u8], is_kernel: bool) -> Result<Decoded, TooLarge> {
        Ok(Decoded { is_kernel, ..Decoded::of(&Function::of_code(isa, address, code))? })
    }

    /// Makes the call or jump that ends `block` lead into a copy of `callee`, whose returns lead to the block's successors.
    /// The copy's nodes come after all others, and each has the address of the call, which is where a finding belongs.
    pub fn splice(&mut self, block: usize, callee: &Decoded) {
        let (blocks, nodes) = (self.blocks.len(), self.nodes.len());
        let caller = &mut self.graph.blocks[block];
        let (is_call, address, rank) = (caller.exit == Exit::Call, caller.last_address, caller.rank);
        let onward = std::mem::replace(&mut caller.successors, vec![blocks]);
        caller.exit = Exit::Onward;
        onward.iter().for_each(|&next| self.graph.blocks[next].predecessors.retain(|&before| before != block));
        for (index, own) in (blocks..).zip(&callee.blocks) {
            let mut copy = Block { nodes: nodes + own.nodes.start..nodes + own.nodes.end, rank, ..own.clone() };
            copy.successors.iter_mut().chain(&mut copy.predecessors).for_each(|other| *other += blocks);
            copy.predecessors.extend((index == blocks).then_some(block));
            if is_call && own.exit == Exit::Indirect && own.is_reached {
                (copy.exit, copy.successors) = (Exit::Onward, onward.clone());
                onward.iter().for_each(|&next| self.graph.blocks[next].predecessors.push(index));
            }
            self.graph.blocks.push(Block { last_address: address, ..copy });
        }
        self.graph.order.extend(callee.order.iter().map(|own| blocks + own));
        self.nodes.extend(callee.nodes.iter().map(|own| Node {
            address,
            block: blocks as u32 + own.block,
            pooled: self.pool.add(own, own.bank),
            ..*own
        }));
    }

    /// Undoes all splices since this was the function's graph.
    pub fn unsplice(&mut self, graph: Graph) {
        self.nodes.truncate(graph.node_count());
        self.graph = graph;
    }

    /// The registers that a node reads and writes: its operands in their order, and then the implicit ones.
    #[inline(always)]
    pub fn accesses(&self, node: usize) -> &[Access] {
        self.pool.accesses(&self.nodes[node].pooled)
    }

    /// The same in brief.
    #[inline(always)]
    pub fn footprint(&self, node: usize) -> &Footprint {
        self.pool.footprint(&self.nodes[node].pooled)
    }

    #[inline]
    pub fn reads(&self, node: usize) -> impl Iterator<Item = &Access> + Clone {
        self.accesses(node).iter().filter(|access| access.read)
    }

    #[inline]
    pub fn writes(&self, node: usize) -> impl Iterator<Item = &Access> + Clone {
        self.accesses(node).iter().filter(|access| access.written)
    }

    #[inline]
    pub fn block_of(&self, node: usize) -> &Block {
        &self.blocks[self.nodes[node].block as usize]
    }

    /// Whether the node returns to a caller as the calling convention has it.
    pub fn returns_at(&self, node: usize) -> bool {
        !self.is_kernel && self.block_of(node).is_return() && node + 1 == self.block_of(node).nodes.end
    }

    /// The nodes that can run right before this one.
    pub fn nodes_before(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let block = self.block_of(node);
        let (inside, outside) =
            if node > block.nodes.start { (Some(node - 1), &[][..]) } else { (None, &block.predecessors[..]) };
        inside.into_iter().chain(outside.iter().map(|&before| self.blocks[before].nodes.end - 1))
    }

    /// The nodes of the blocks that are reached, by address.
    pub fn reached_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.blocks.iter().filter(|block| block.is_reached).flat_map(|block| block.nodes.clone())
    }
}
