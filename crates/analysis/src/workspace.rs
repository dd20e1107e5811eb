//! What a thread keeps from one function of a code object to the next. It saves time, and changes no finding.

use gfxasm_flow::InstructionPool;

use crate::bounds::Costs;
use crate::callees::Callees;
use crate::hazards::Catalogue;

/// So many patterns are kept, and as many instructions of callees. With more they would leave the processor's cache.
const KEPT: usize = 1 << 14;

pub(crate) struct Workspace {
    pub pool: InstructionPool,
    /// These two are by the patterns of `pool`.
    pub catalogue: Catalogue,
    pub costs: Costs,
    pub callees: Callees,
}

impl Workspace {
    pub fn new(catalogue: Catalogue, code_size: usize) -> Workspace {
        Workspace {
            pool: InstructionPool::for_code(code_size),
            catalogue,
            costs: Costs::default(),
            callees: Callees::default(),
        }
    }

    /// Takes the pool back after a function, and forgets what has grown too large.
    pub fn put_back(&mut self, pool: InstructionPool) {
        if pool.pattern_count() > KEPT {
            self.catalogue.forget_patterns();
            self.costs = Costs::default();
        } else {
            self.pool = pool;
        }
        if self.callees.node_count > KEPT {
            self.callees = Callees::default();
        }
    }
}
