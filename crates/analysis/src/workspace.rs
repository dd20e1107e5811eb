//! What a thread keeps from one function of a code object to the next. It saves time, and changes no finding.

use std::ops::RangeInclusive;

use gfxasm_flow::{Function, InstructionPool};

use crate::callees::Callees;
use crate::hazards::Catalogue;

/// One instruction is kept for so many bytes of the object's code, within these bounds. Fresh memory is slow, so a
/// small object gains nothing by keeping many. With more than the most, finding one costs more than working it out.
const BYTES_PER_KEPT: usize = 64;
const KEPT: RangeInclusive<usize> = 1 << 8..=1 << 14;

pub(crate) struct Workspace {
    pub pool: InstructionPool,
    /// By the patterns of `pool`.
    pub catalogue: Catalogue,
    pub callees: Callees,
    kept: usize,
}

impl Workspace {
    pub fn new(catalogue: Catalogue, functions: &[Function]) -> Workspace {
        let sizes = functions.iter().map(|function| function.code.len());
        let kept = (sizes.clone().sum::<usize>() / BYTES_PER_KEPT).clamp(*KEPT.start(), *KEPT.end());
        let pool = InstructionPool::with_capacity(kept + sizes.max().unwrap_or(0) / 4);
        Workspace { pool, catalogue, callees: Callees::default(), kept }
    }

    /// Takes the pool back after a function, and forgets what has grown too large.
    pub fn put_back(&mut self, pool: InstructionPool) {
        if pool.pattern_count() > *KEPT.end() {
            self.catalogue.forget_patterns();
        } else {
            self.pool = pool;
        }
        if self.pool.instruction_count() > self.kept {
            self.pool.forget_instructions();
        }
        if self.callees.node_count > *KEPT.end() {
            self.callees = Callees::default();
        }
    }
}
