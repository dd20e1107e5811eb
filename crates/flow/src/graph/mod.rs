//! The control-flow graph of a function.
//!
//! Every instruction is in exactly one block, and bytes that are no instruction are in none. An edge is a path that is
//! known: a jump to an address that is not known has none.

mod build;
mod choices;
mod loops;

use std::fmt;
use std::ops::Range;

use crate::limits::{BLOCKS, INSTRUCTIONS};
pub use loops::{Loop, Loops};

/// The first of the two SGPRs that hold the return address, by the calling convention.
pub const RETURN_ADDRESS: u16 = 30;

/// Indexes of blocks. Few blocks have more than two on either side.
pub type Edges = smallvec::SmallVec<[usize; 2]>;

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It goes on to its successors, by a branch, short or long, or by falling through.
    Onward,
    /// It calls another function, or an address that is not known. Its successor is where that returns to.
    Call,
    /// It calls a subroutine in this function, which is its successor or one of them, and returns to the next block.
    Subroutine,
    /// It returns from a subroutine. Its successors are the blocks after that subroutine's calls.
    SubroutineReturn,
    /// It goes to an address in registers that is not known: a return, or a jump through a table.
    Indirect,
    /// It jumps to a known address outside the function.
    TailCall,
    /// It ends the wave, or in a jump through registers that constants show never to run.
    End,
    /// It runs into bytes that are no instruction. The code after them has no edge from it.
    Undecoded,
    /// It runs past the end of the function.
    OffTheEnd,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub addresses: Range<u64>,
    /// That of its last instruction.
    pub last_address: u64,
    /// Its instructions, numbered through the function; never empty. They index [`crate::Decoded::nodes`].
    pub nodes: Range<usize>,
    /// The block that it falls through to comes first.
    pub successors: Edges,
    /// Only those that are reached.
    pub predecessors: Edges,
    pub exit: Exit,
    /// Where its last instruction branches to or calls, if that is known.
    pub target: Option<u64>,
    /// Whether a path leads to it from an entry, taking undecoded bytes to fall through.
    pub is_reached: bool,
    /// Its place in [`Graph::order`]. Blocks that are not reached come after all those, by address.
    pub rank: usize,
    /// For a call of a subroutine or an unknown jump: the register of the return address.
    pub(crate) link: Option<u16>,
}

impl Block {
    /// Whether it ends as a function returns by the calling convention.
    pub fn is_return(&self) -> bool {
        self.exit == Exit::Indirect && self.link == Some(RETURN_ADDRESS)
    }
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub addresses: Range<u64>,
    /// By address.
    pub blocks: Vec<Block>,
    /// Where the function is entered: the first block, and that of [`crate::Function::preload_entry`].
    pub entries: Vec<usize>,
    /// The entries, and the blocks that control gets to by way of undecoded bytes. Edges lead from these to all that
    /// is reached, so a forward analysis starts at each.
    pub roots: Vec<usize>,
    /// The blocks that are reached, in reverse postorder.
    pub order: Vec<usize>,
    /// The runs of bytes that are no instruction.
    pub undecoded: Vec<Range<u64>>,
}

/// A function with more instructions or blocks than are analysed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a function can have at most {INSTRUCTIONS} instructions and {BLOCKS} basic blocks")
    }
}

impl Graph {
    pub fn node_count(&self) -> usize {
        self.blocks.last().map_or(0, |last| last.nodes.end)
    }

    /// The block that starts at an address.
    pub fn block_at(&self, address: u64) -> Option<usize> {
        self.blocks.binary_search_by_key(&address, |block| block.addresses.start).ok()
    }

    /// The block that starts where this one ends.
    pub fn block_after(&self, index: usize) -> Option<usize> {
        (self.blocks.get(index + 1)?.addresses.start == self.blocks[index].addresses.end).then_some(index + 1)
    }

    /// The blocks that control gets to from this one by way of undecoded bytes.
    pub(crate) fn past_undecoded(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        let block = &self.blocks[index];
        let goes_on = matches!(block.exit, Exit::Undecoded | Exit::Call | Exit::Subroutine);
        let onward = [Some(block.addresses.end).filter(|_| goes_on), block.target];
        onward.into_iter().filter_map(|address| self.block_at(self.undecoded_at(address?)?.end))
    }

    fn undecoded_at(&self, address: u64) -> Option<&Range<u64>> {
        self.undecoded.get(self.undecoded.partition_point(|run| run.end <= address)).filter(|run| run.start <= address)
    }
}
