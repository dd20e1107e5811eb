//! A function with every instruction decoded, for the analyses that look at each.

use std::ops::{Deref, Range};

use gfxasm_isa::{Access, Instruction, Isa};
use gfxasm_target::Setting;

use crate::limits::INSTRUCTIONS;
use crate::{Block, Edges, Exit, Footprint, Function, Graph, InstructionPool, TooLarge};

/// Few functions have more for each instruction.
const USUAL_ACCESSES: usize = 5;

/// An instruction in its place.
#[derive(Clone, Debug)]
pub struct Node {
    pub address: u64,
    pub instruction: Instruction,
    /// The index of its block.
    pub block: u32,
    /// The operand of the `s_set_vgpr_msb` in force.
    pub bank: u8,
    /// Whether it may use only one half of a register.
    pub(crate) has_halves: bool,
    pub(crate) pattern: u32,
    /// In the pool.
    pub(crate) accesses: Range<u32>,
    pub(crate) footprint: Footprint,
}

impl Node {
    /// As yet without its block, its bank and all that follows from that.
    #[inline(always)]
    fn new(address: u64, instruction: Instruction) -> Node {
        Node {
            address,
            instruction,
            block: 0,
            bank: 0,
            has_halves: false,
            pattern: 0,
            accesses: 0..0,
            footprint: Footprint::EMPTY,
        }
    }

    /// Among the functions of one [`InstructionPool`], nodes have the same number if they differ only in which VGPRs,
    /// AGPRs and SGPRs below s64 they name, in inline integers and literals, in offsets in memory, and in the distance of
    /// a branch.
    #[inline(always)]
    pub fn pattern(&self) -> usize {
        self.pattern as usize
    }

    /// Its accesses in brief.
    #[inline(always)]
    pub fn footprint(&self) -> &Footprint {
        &self.footprint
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
        Decoded::with_pool(function, InstructionPool::for_code(function.code.len()))
    }

    /// Goes on with the pool of earlier functions for the same processor, which [`Decoded::into_pool`] gives back.
    pub fn with_pool(function: &Function, mut pool: InstructionPool) -> Result<Decoded, TooLarge> {
        let (most, isa) = (function.code.len() / 4, function.isa);
        if most > INSTRUCTIONS && Graph::of(function)?.node_count() > INSTRUCTIONS {
            return Err(TooLarge);
        }
        let mut nodes = std::mem::take(&mut pool.nodes);
        nodes.reserve(most.min(INSTRUCTIONS));
        function.each_instruction(
            #[inline(always)]
            |address, instruction| nodes.push(Node::new(address, *instruction)),
        );
        let (graph, banks) = (Graph::of(function)?, &function.facts().banks);
        pool.accesses.clear();
        pool.accesses.reserve(USUAL_ACCESSES * nodes.len());
        for (number, block) in (0..).zip(&graph.blocks) {
            nodes[block.nodes.clone()].iter_mut().for_each(|node| node.block = number);
        }
        if !banks.changes.is_empty() {
            nodes.iter_mut().for_each(|node| node.bank = banks.at(node.address));
        }
        pool.patterns.describe(&mut nodes, &mut pool.accesses);
        let mut decoded = Decoded { graph, isa, is_kernel: function.entry.is_some(), xnack: Setting::Any, nodes, pool };
        decoded.join_chosen_calls(function);
        Ok(decoded)
    }

    pub fn pool(&self) -> &InstructionPool {
        &self.pool
    }

    pub fn into_pool(mut self) -> InstructionPool {
        self.nodes.clear();
        InstructionPool { nodes: self.nodes, ..self.pool }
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
        let onward = std::mem::replace(&mut caller.successors, Edges::from_slice(&[blocks]));
        caller.exit = Exit::Onward;
        onward.iter().for_each(|&next| self.graph.blocks[next].predecessors.retain(|before| *before != block));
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
        let copy = |own: &Node| Node { address, block: blocks as u32 + own.block, ..own.clone() };
        self.nodes.extend(callee.nodes.iter().map(copy));
        self.pool.patterns.describe(&mut self.nodes[nodes..], &mut self.pool.accesses);
    }

    /// Undoes all splices since this was the function's graph.
    pub fn unsplice(&mut self, graph: Graph) {
        self.nodes.truncate(graph.node_count());
        self.pool.accesses.truncate(self.nodes.last().map_or(0, |last| last.accesses.end as usize));
        self.graph = graph;
    }

    /// The registers that a node reads and writes: its operands in their order, and then the implicit ones.
    #[inline(always)]
    pub fn accesses(&self, node: usize) -> &[Access] {
        let Range { start, end } = self.nodes[node].accesses;
        &self.pool.accesses[start as usize..end as usize]
    }

    /// Those of some nodes, which must be at least one, in a row.
    #[inline]
    pub fn accesses_in(&self, nodes: Range<usize>) -> &[Access] {
        let (start, end) = (self.nodes[nodes.start].accesses.start, self.nodes[nodes.end - 1].accesses.end);
        &self.pool.accesses[start as usize..end as usize]
    }

    /// The node that has the access at `index` in a row that starts with the node `first`.
    pub fn node_with_access(&self, first: usize, index: usize) -> usize {
        let place = self.nodes[first].accesses.start as usize + index;
        self.nodes.partition_point(|node| node.accesses.end as usize <= place)
    }

    /// A node's accesses in brief.
    #[inline(always)]
    pub fn footprint(&self, node: usize) -> &Footprint {
        &self.nodes[node].footprint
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

    /// The nodes of the blocks that are reached, in runs that are as long as can be.
    pub fn reached_runs(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let runs =
            self.blocks.chunk_by(|one, other| one.is_reached == other.is_reached).filter(|run| run[0].is_reached);
        runs.map(|run| run[0].nodes.start..run[run.len() - 1].nodes.end)
    }

    /// Shows each of them with its index. It is the quickest way over them.
    #[inline(always)]
    pub fn each_reached(&self, mut visit: impl FnMut(usize, &Node)) {
        for run in self.reached_runs() {
            self.nodes[run.clone()].iter().zip(run).for_each(|(node, index)| visit(index, node));
        }
    }

    /// Their indexes.
    pub fn reached_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.reached_runs().flatten()
    }
}
