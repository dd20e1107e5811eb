//! What each [pattern](Node::pattern) of a function is to the counters. Loops are crossed several times, and reading a
//! wait is slow, so that is worked out once.

use gfxasm_flow::{Decoded, FoldedSet, Node};
use gfxasm_isa::{Flow, Operation, Trait, Unit};

use super::counters::{Counter, Counters, Wait};

const UNSEEN: u32 = 0;
const ONLY_COMPUTES: u32 = 1;
const OTHER: u32 = 2;
/// From here on, each kind is one of [`Kinds::waits`].
const FIRST_WAIT: u32 = 3;

pub(super) struct Kinds {
    of_pattern: Vec<u32>,
    waits: Vec<Wait>,
}

fn only_computes(node: &Node) -> bool {
    matches!(node.unit(), Unit::Valu | Unit::Salu)
        && (node.counter(), node.awaits()) == (Counter::None, Counter::None)
        && !node.form().has_any(&[Trait::Waits, Trait::Barrier])
        && node.flow() != Flow::IndirectBranch
        && node.operation() != Operation::SSendmsg
}

impl Kinds {
    pub fn of(function: &Decoded, counters: &Counters) -> Kinds {
        let (mut of_pattern, mut waits) = (vec![UNSEEN; function.pool().pattern_count()], Vec::new());
        for node in &function.nodes {
            if of_pattern[node.pattern()] == UNSEEN {
                of_pattern[node.pattern()] = match counters.wait_of(node) {
                    Some(wait) => {
                        waits.push(wait);
                        FIRST_WAIT + waits.len() as u32 - 1
                    }
                    None if only_computes(node) => ONLY_COMPUTES,
                    None => OTHER,
                };
            }
        }
        Kinds { of_pattern, waits }
    }

    /// Whether an instruction has nothing to do with what is in flight but through its registers.
    #[inline(always)]
    pub fn only_computes(&self, node: &Node) -> bool {
        self.of_pattern[node.pattern()] == ONLY_COMPUTES
    }

    /// The nodes from the first that does more than compute, or may touch one of the `busy` registers.
    #[inline(always)]
    pub fn after_bystanders<'n>(&self, nodes: &'n [Node], busy: &FoldedSet) -> &'n [Node] {
        let is_involved = |node: &Node| !self.only_computes(node) | node.footprint().touched.may_meet(busy);
        &nodes[nodes.iter().position(is_involved).unwrap_or(nodes.len())..]
    }

    #[inline(always)]
    pub fn wait_of(&self, node: &Node) -> Option<&Wait> {
        self.waits.get(self.of_pattern[node.pattern()].wrapping_sub(FIRST_WAIT) as usize)
    }
}
