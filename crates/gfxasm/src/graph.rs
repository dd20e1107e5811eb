//! Control-flow graphs: the view of a function that `check` and `report` take.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfxasm_analysis::Context;
use gfxasm_flow::{Decoded, Loops};

use crate::{Instruction, Liveness, Waits};

/// A function's basic blocks, edges and loops. [`CodeObject::graphs`](crate::CodeObject::graphs) and
/// [`Decoder::graph`](crate::Decoder::graph) make one. Instructions, blocks and loops are named by their indexes.
///
/// ```
/// let source = "s_mov_b32 s0, 4\n1: v_add_u32 v0, v0, v1\ns_sub_u32 s0, s0, 1\ns_cbranch_scc0 1b\ns_endpgm";
/// let code = gfxasm::Assembler::new().target("gfx942".parse()?).assemble(source)?.bytes;
/// let graph = gfxasm::CodeObject::new(code)?.graphs("*")?.remove(0);
/// let body = &graph.blocks[graph.loops[0].header];
/// assert_eq!((body.instructions.clone(), &body.successors[..]), (1..4, &[2, 1][..]));
/// assert_eq!(graph.instructions().nth(1).unwrap().mnemonic(), Some("v_add_u32_e32"));
///
/// let live: Vec<_> = graph.liveness().before(1).unwrap().iter().map(ToString::to_string).collect();
/// assert_eq!(live, ["s0", "exec", "v[0:1]"]);
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Graph {
    /// The function's symbol; empty for code that has none.
    pub name: String,
    /// By address. The function starts with the first.
    pub blocks: Vec<Block>,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    decoded: Arc<Decoded>,
    nesting: Arc<Loops>,
    context: Arc<Context>,
}

/// Instructions that run one after the other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Never empty.
    pub instructions: Range<usize>,
    /// The blocks that can run next. After a call, the block that it returns to is among them.
    pub successors: Vec<usize>,
    /// Whether a path leads here from the function's start.
    pub is_reached: bool,
}

/// Blocks that can run again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// The block that its back edges go to.
    pub header: usize,
    /// Its blocks that are in no inner loop, the header among them.
    pub blocks: Vec<usize>,
    /// The loop around it.
    pub parent: Option<usize>,
}

impl Graph {
    pub(crate) fn of(name: &[u8], decoded: Decoded, context: Context) -> Graph {
        let block = |(index, block): (usize, &gfxasm_flow::Block)| Block {
            instructions: block.nodes.clone(),
            successors: decoded.plain_successors(index).into_vec(),
            is_reached: block.is_reached,
        };
        let nesting = decoded.loops();
        let loops = nesting.loops.iter().cloned();
        Graph {
            name: crate::text(name),
            blocks: decoded.blocks.iter().enumerate().map(block).collect(),
            loops: loops
                .map(|gfxasm_flow::Loop { header, blocks, parent, .. }| Loop { header, blocks, parent })
                .collect(),
            decoded: Arc::new(decoded),
            nesting: Arc::new(nesting),
            context: Arc::new(context),
        }
    }

    /// By address. Bytes that are no instruction are left out.
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = Instruction> + '_ {
        self.decoded.nodes.iter().map(|node| Instruction::at(self.decoded.isa, node))
    }

    /// The instruction that starts at an address.
    pub fn instruction_at(&self, address: u64) -> Option<usize> {
        self.decoded.nodes.binary_search_by_key(&address, |node| node.address).ok()
    }

    /// The innermost loop that holds an instruction.
    pub fn loop_of(&self, instruction: usize) -> Option<usize> {
        self.nesting.innermost[self.decoded.nodes.get(instruction)?.block as usize]
    }

    /// Works out the live and the free registers of the whole function.
    pub fn liveness(&self) -> Liveness {
        Liveness::of(self.context.liveness(&self.decoded), self.decoded.clone(), self.nesting.clone())
    }

    /// Works out lower bounds on the cycles of a round, for each of [`Graph::loops`].
    pub fn bounds(&self) -> Vec<crate::LoopBounds> {
        self.context.bounds(&self.decoded)
    }

    /// Works out what each wait waits for.
    pub fn waits(&self) -> Waits {
        Waits::of(self.context.waits(&self.decoded))
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Graph").field("name", &self.name).field("blocks", &self.blocks).finish_non_exhaustive()
    }
}
