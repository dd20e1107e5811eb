//! A function's control-flow graph as it is shown: bytes that are no instruction have blocks too.

use std::ops::Range;

use gfxasm_flow::{Edges, Graph, Loops};

pub(crate) struct ShownBlock {
    pub addresses: Range<u64>,
    pub successors: Edges,
    /// The innermost loop that holds it.
    pub in_loop: Option<usize>,
}

pub(crate) struct ShownLoop {
    /// Its index among the function's [`Loops`].
    pub found: usize,
    pub header: usize,
    pub parent: Option<usize>,
}

pub(crate) struct ShownGraph {
    /// By address.
    pub blocks: Vec<ShownBlock>,
    /// Each is followed by those in it, and neighbours are in the order of their headers.
    pub loops: Vec<ShownLoop>,
}

impl ShownGraph {
    pub fn of(function: &Graph, found: &Loops) -> ShownGraph {
        let decoded = function.blocks.iter().enumerate().map(|(index, block)| (block.addresses.clone(), Some(index)));
        let mut runs: Vec<_> = decoded.chain(function.undecoded.iter().map(|run| (run.clone(), None))).collect();
        runs.sort_by_key(|(run, _)| run.start.wrapping_sub(function.addresses.start));
        let numbers: Vec<usize> = (0..runs.len()).filter(|&number| runs[number].1.is_some()).collect();

        let outside = found.loops.len();
        let mut latest_first: Vec<usize> = (0..outside).collect();
        latest_first.sort_by_key(|&index| !found.loops[index].header);
        let mut inner = vec![Vec::new(); outside + 1];
        latest_first.iter().for_each(|&index| inner[found.loops[index].parent.unwrap_or(outside)].push(index));
        let (mut stack, mut loops, mut loop_numbers) = (inner[outside].clone(), Vec::new(), vec![0; outside]);
        while let Some(index) = stack.pop() {
            loop_numbers[index] = loops.len();
            let parent = found.loops[index].parent.map(|parent| loop_numbers[parent]);
            loops.push(ShownLoop { found: index, header: numbers[found.loops[index].header], parent });
            stack.extend(&inner[index]);
        }

        let block = |(addresses, index): (Range<u64>, Option<usize>)| {
            let successors = index.map(|index| function.plain_successors(index)).unwrap_or_default();
            let mut successors: Edges = successors.into_iter().map(|next| numbers[next]).collect();
            successors.dedup();
            let in_loop = index.and_then(|index| found.innermost[index]).map(|index| loop_numbers[index]);
            ShownBlock { addresses, successors, in_loop }
        };
        ShownGraph { blocks: runs.into_iter().map(block).collect(), loops }
    }

    /// The label of a block, as `labelOf` in the page's script gives it.
    pub fn label(block: usize) -> String {
        [".LBB", itoa::Buffer::new().format(block)].concat()
    }

    /// The name of an address in the function: the label of its block, and any offset from that.
    pub fn name_of(&self, address: u64) -> String {
        let block = self.blocks.partition_point(|block| block.addresses.start <= address).saturating_sub(1);
        match self.blocks.get(block).map_or(0, |block| address.wrapping_sub(block.addresses.start)) {
            0 => ShownGraph::label(block),
            offset => format!("{}+{offset}", ShownGraph::label(block)),
        }
    }
}
