//! A decoded function and its control-flow graph.

mod access;
mod build;
mod loops;

use std::ops::{Deref, Range};

use gfxasm_isa::{Instruction, Isa};
use gfxasm_target::Setting;

pub use access::{Access, REGISTER_COUNT, SCC};
pub use build::TooLarge;
pub use loops::{Loop, Loops};

/// An instruction in its place.
#[derive(Clone, Debug)]
pub struct Node {
    pub address: u64,
    pub instruction: Instruction,
    /// The index of its block.
    pub block: u32,
    /// The operand of the `s_set_vgpr_msb` in force.
    pub bank: u8,
    /// Whether an operand is `null`, an aperture or the like, which is not among its accesses.
    pub has_special: bool,
    accesses: Range<u32>,
}

impl Deref for Node {
    type Target = Instruction;

    #[inline(always)]
    fn deref(&self) -> &Instruction {
        &self.instruction
    }
}

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It goes on to its successors, by a branch, short or long, or by falling through.
    Onward,
    /// It calls another function, or an address that is not known. Its successor is where that returns to.
    Call,
    /// It calls a subroutine in this function, which is its successor and returns to the next block.
    Subroutine,
    /// It returns from a subroutine. Its successors are the blocks after that subroutine's calls.
    SubroutineReturn,
    /// It goes to an address in registers that is not known: a return, or a jump through a table.
    Indirect,
    /// It jumps to a known address outside the function.
    TailCall,
    /// It ends the wave.
    End,
    /// It runs into bytes that are no instruction. The code after them has no edge from it.
    Undecoded,
    /// It runs past the end of the function.
    OffTheEnd,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Indexes of nodes; never empty.
    pub nodes: Range<usize>,
    /// The block that it falls through to comes first.
    pub successors: Vec<usize>,
    /// Only those that are reached.
    pub predecessors: Vec<usize>,
    pub exit: Exit,
    /// Where its last instruction branches to or calls, if that is known.
    pub target: Option<u64>,
    /// Whether a path leads to it from the entry, taking undecoded bytes to fall through.
    pub is_reached: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// In the function's wave size.
    pub isa: Isa,
    pub addresses: Range<u64>,
    /// A kernel or shader starts with nothing in flight, and has no caller.
    pub is_kernel: bool,
    /// As the file states it; `Any` for bare code.
    pub xnack: Setting,
    /// By address.
    pub nodes: Vec<Node>,
    /// By address. The first is the entry.
    pub blocks: Vec<Block>,
    /// The blocks that are reached, in reverse postorder.
    pub order: Vec<usize>,
    /// The runs of bytes that are no instruction.
    pub undecoded: Vec<Range<u64>>,
    accesses: Vec<Access>,
}

impl Function {
    /// The registers that a node reads and writes: its operands in their order, and then the implicit ones.
    #[inline]
    pub fn accesses(&self, node: usize) -> &[Access] {
        let range = &self.nodes[node].accesses;
        &self.accesses[range.start as usize..range.end as usize]
    }

    pub fn reads(&self, node: usize) -> impl Iterator<Item = &Access> + Clone {
        self.accesses(node).iter().filter(|access| access.read)
    }

    pub fn writes(&self, node: usize) -> impl Iterator<Item = &Access> + Clone {
        self.accesses(node).iter().filter(|access| access.written)
    }

    pub fn block_of(&self, node: usize) -> &Block {
        &self.blocks[self.nodes[node].block as usize]
    }

    /// The index of the node that starts at an address.
    pub fn node_at(&self, address: u64) -> Option<usize> {
        self.nodes.binary_search_by_key(&address, |node| node.address).ok()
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
