//! What one decoded function can hand on to the next.

use gfxasm_isa::Access;

use crate::Node;
use crate::patterns::Patterns;

/// About so many patterns are in a compiled program, and one is new in so many bytes of a small one.
const USUAL_PATTERNS: usize = 800;
const BYTES_PER_PATTERN: usize = 32;

/// The patterns of one processor's instructions, and the memory for a function's nodes and their accesses.
#[derive(Clone, Debug, Default)]
pub struct InstructionPool {
    pub(crate) patterns: Patterns,
    /// Those of all nodes, in their order.
    pub(crate) accesses: Vec<Access>,
    /// Empty.
    pub(crate) nodes: Vec<Node>,
}

impl InstructionPool {
    /// With room for the patterns of so many bytes of code. Room that is not used costs nothing, and growing costs much.
    pub fn for_code(size: usize) -> InstructionPool {
        let patterns = Patterns::with_capacity((size / BYTES_PER_PATTERN).min(USUAL_PATTERNS));
        InstructionPool { patterns, ..InstructionPool::default() }
    }

    /// Patterns are numbered from 0 up to this.
    pub fn pattern_count(&self) -> usize {
        self.patterns.count()
    }
}
