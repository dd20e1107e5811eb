//! Control-flow graphs and liveness: the view of a function that `check` and `report` take.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfxasm_flow::Decoded;

use crate::{Instruction, Registers};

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

/// Which registers hold a value that is still to be read. A write counts as one to all lanes, and a call as using no
/// register.
pub struct Liveness {
    solved: gfxasm_flow::Liveness,
    decoded: Arc<Decoded>,
}

impl Graph {
    pub(crate) fn of(name: &[u8], decoded: Decoded) -> Graph {
        let block = |(index, block): (usize, &gfxasm_flow::Block)| Block {
            instructions: block.nodes.clone(),
            successors: decoded.plain_successors(index),
            is_reached: block.is_reached,
        };
        let loops = decoded.loops().loops.into_iter();
        Graph {
            name: crate::text(name),
            blocks: decoded.blocks.iter().enumerate().map(block).collect(),
            loops: loops
                .map(|gfxasm_flow::Loop { header, blocks, parent, .. }| Loop { header, blocks, parent })
                .collect(),
            decoded: Arc::new(decoded),
        }
    }

    /// By address. Bytes that are no instruction are left out.
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = Instruction> + '_ {
        self.decoded.nodes.iter().map(|node| Instruction::at(self.decoded.isa, node))
    }

    /// Works out the live registers of the whole function.
    pub fn liveness(&self) -> Liveness {
        Liveness { solved: self.decoded.liveness(), decoded: self.decoded.clone() }
    }
}

impl Liveness {
    /// The registers that are live right before an instruction. None if the function has no such instruction.
    pub fn before(&self, instruction: usize) -> Option<Vec<Registers>> {
        let live = (instruction < self.decoded.nodes.len()).then(|| self.solved.before(&self.decoded, instruction))?;
        Some(live.runs().map(|run| Registers::of(run, self.decoded.isa.processor())).collect())
    }

    /// How many VGPRs are live before each instruction. It is much quicker than counting [`Liveness::before`].
    pub fn vgpr_counts(&self) -> impl ExactSizeIterator<Item = u32> + '_ {
        self.solved.pressures.iter().map(|pressure| pressure.vgprs)
    }

    /// False for a function so intricate that the search reached its limit. Live registers may then be missing.
    pub fn is_complete(&self) -> bool {
        self.solved.is_complete
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Graph").field("name", &self.name).field("blocks", &self.blocks).finish_non_exhaustive()
    }
}

impl fmt::Debug for Liveness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Liveness").finish_non_exhaustive()
    }
}
