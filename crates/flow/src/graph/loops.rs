//! Loops, and how they nest.

use super::{Edges, Exit, Graph};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block that its back edges go to.
    pub header: usize,
    /// Its blocks that are in no inner loop, in order, the header among them.
    pub blocks: Vec<usize>,
    /// The index of the loop around it, which is greater than its own.
    pub parent: Option<usize>,
    /// 1 for a loop that is in no other.
    pub depth: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loops {
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    /// For each block, the innermost loop that holds it.
    pub innermost: Vec<Option<usize>>,
}

fn outermost(merged_into: &mut [usize], mut block: usize) -> usize {
    while merged_into[block] != block {
        merged_into[block] = merged_into[merged_into[block]];
        block = merged_into[block];
    }
    block
}

impl Graph {
    /// The successors as a reader sees them: a call to a subroutine comes back, so two calls make no loop.
    pub fn plain_successors(&self, index: usize) -> Edges {
        let block = &self.blocks[index];
        match block.exit {
            Exit::SubroutineReturn => Edges::new(),
            Exit::Subroutine => block.successors.iter().copied().chain(self.block_after(index)).collect(),
            _ => Edges::from_slice(&block.successors),
        }
    }

    /// A loop with several entries has the first that a search meets as its header.
    pub fn loops(&self) -> Loops {
        let count = self.blocks.len();
        // A block's descendants in the search have their places in `preorder` within its span.
        let (mut preorder, mut spans) = (Vec::new(), vec![0..0; count]);
        let mut predecessors = vec![Edges::new(); count];
        let mut stack: Vec<(usize, bool)> = self.order.iter().rev().map(|&block| (block, false)).collect();
        while let Some((block, is_done)) = stack.pop() {
            if is_done {
                spans[block].end = preorder.len();
            } else if spans[block].is_empty() {
                spans[block] = preorder.len()..count;
                preorder.push(block);
                stack.push((block, true));
                for next in self.plain_successors(block).into_iter().rev() {
                    predecessors[next].push(block);
                    stack.push((next, false));
                }
            }
        }

        let mut found = Loops { loops: Vec::new(), innermost: vec![None; count] };
        let mut merged_into: Vec<usize> = (0..count).collect();
        for &header in preorder.iter().rev() {
            let is_below = |block: &usize| spans[header].contains(&spans[*block].start);
            let mut work: Vec<usize> = predecessors[header].iter().copied().filter(is_below).collect();
            if work.is_empty() {
                continue;
            }
            let (number, mut blocks) = (found.loops.len(), vec![header]);
            found.innermost[header] = Some(number);
            while let Some(block) = work.pop() {
                let block = outermost(&mut merged_into, block);
                if block == header {
                    continue;
                }
                merged_into[block] = header;
                match found.innermost[block] {
                    Some(inner) => found.loops[inner].parent = Some(number),
                    None => {
                        found.innermost[block] = Some(number);
                        blocks.push(block);
                    }
                }
                work.extend(predecessors[block].iter().copied().filter(is_below));
            }
            blocks.sort_unstable();
            found.loops.push(Loop { header, blocks, parent: None, depth: 1 });
        }
        for index in (0..found.loops.len()).rev() {
            found.loops[index].depth += found.loops[index].parent.map_or(0, |parent| found.loops[parent].depth);
        }
        found
    }
}
