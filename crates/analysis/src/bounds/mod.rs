//! Lower bounds on the cycles of a loop's round, from the costs in the description.
//!
//! [`paths`] finds the cheapest way round for each unit, [`chain`] the dependences among the instructions that every
//! round runs, and [`waits`] the work between a wait and its load.
//!
//! Every figure errs on the low side: a branch takes its cheaper way, an inner loop runs once at most, a callee costs
//! nothing, and memory answers at once.

mod chain;
pub mod estimate;
mod paths;
mod waits;

use gfxasm_flow::{Decoded, Exit, Function, Loops, Node};
use gfxasm_inspect::diff::LoopFigures;
use gfxasm_isa::{Instruction, Table};

use self::paths::LoopBody;
use self::waits::WaitFinder;
use crate::described::value_of;
use crate::limits::{BOUND_STEPS, BOUND_STEPS_PER_NODE};
use crate::{Context, Waits};

/// What can be busy. Issue is the wave's own: it starts one instruction after the other.
struct CostedUnit {
    name: &'static str,
    /// As a sentence names it.
    phrase: &'static str,
    cycles: fn(&Instruction) -> u32,
    /// Whether several SIMDs use the same one.
    is_shared: bool,
}

const fn unit(name: &'static str, phrase: &'static str, cycles: fn(&Instruction) -> u32) -> CostedUnit {
    CostedUnit { name, phrase, cycles, is_shared: false }
}

const UNITS: [CostedUnit; 8] = [
    unit("issue", "issuing", Instruction::hold_cycles),
    unit("matrix", "the matrix unit", Instruction::matrix_cycles),
    unit("vector", "the vector ALU", Instruction::vector_cycles),
    unit("transcendental", "the transcendental unit", Instruction::transcendental_cycles),
    unit("double", "the unit for f64", Instruction::double_cycles),
    unit("scalar", "the scalar unit", Instruction::scalar_cycles),
    CostedUnit { is_shared: true, ..unit("memory", "the path to memory", Instruction::memory_cycles) },
    CostedUnit { is_shared: true, ..unit("lds", "LDS", Instruction::lds_cycles) },
];
const ISSUE: usize = 0;
const MATRIX: usize = 1;
const CHAIN: &str = "chain";

/// The cycles of each of the [`UNITS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cycles([u64; UNITS.len()]);

impl Cycles {
    fn of(instruction: &Instruction) -> Cycles {
        Cycles(std::array::from_fn(|unit| (UNITS[unit].cycles)(instruction).into()))
    }

    fn plus(self, other: Cycles) -> Cycles {
        Cycles(std::array::from_fn(|unit| self.0[unit] + other.0[unit]))
    }
}

/// What an instruction costs.
#[derive(Clone, Copy, Default)]
struct Cost {
    cycles: Cycles,
    latency: u32,
}

impl Cost {
    fn of(instruction: &Instruction) -> Cost {
        Cost { cycles: Cycles::of(instruction), latency: instruction.latency_cycles() }
    }
}

/// The costs of the [patterns](Node::pattern) of one pool. Their formulas are slow, so each is worked out once.
#[derive(Default)]
pub struct Costs {
    /// By pattern, one more than the index of its cost.
    places: Vec<u32>,
    known: Vec<Cost>,
}

impl Costs {
    fn learn(&mut self, function: &Decoded, nesting: &Loops) {
        self.places.resize(function.pool().pattern_count(), 0);
        for &block in nesting.loops.iter().flat_map(|found| &found.blocks) {
            for node in &function.nodes[function.blocks[block].nodes.clone()] {
                if self.places[node.pattern()] == 0 {
                    self.known.push(Cost::of(node));
                    self.places[node.pattern()] = self.known.len() as u32;
                }
            }
        }
    }

    /// For a node in a loop of a function that has been learnt.
    #[inline]
    fn of(&self, node: &Node) -> &Cost {
        &self.known[self.places[node.pattern()] as usize - 1]
    }
}

/// Each unit's name, and the cycles for which an instruction keeps it busy.
pub fn cycles_of(instruction: &Instruction) -> impl Iterator<Item = (&'static str, u64)> + Clone + use<> {
    let cycles = Cycles::of(instruction);
    (0..UNITS.len()).map(move |unit| (UNITS[unit].name, cycles.0[unit]))
}

/// Lower bounds for one round of a loop, in cycles. Instructions are named by their indexes in the function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoopBounds {
    /// The first instruction of its header.
    pub first: usize,
    /// 1 for a loop that is in no other.
    pub depth: usize,
    /// How many it has, with those of its inner loops.
    pub instructions: usize,
    /// Those that it uses.
    pub units: Vec<UnitCycles>,
    /// Its longest chain of dependences.
    pub chain: Chain,
    /// The least that a round takes one wave: the greatest of the units' cycles and [`Chain::carried`].
    pub bound: u64,
    /// The unit that gives `bound`, or `chain`.
    pub bound_by: &'static str,
    /// The least that a round takes of its SIMD's time when all SIMDs run the loop, with any number of waves.
    pub shared_bound: u64,
    /// The unit that gives `shared_bound`.
    pub shared_bound_by: &'static str,
    /// The most of the matrix unit's peak that is possible, from 0 to 1. None without matrix instructions, or if inner
    /// loops or callees may have some.
    pub matrix_share: Option<f64>,
    /// The same with one wave on each SIMD.
    pub matrix_share_alone: Option<f64>,
    /// One for each counter of each wait that retires an access of this loop. Waits in inner loops are not listed.
    pub waits: Vec<WaitDistance>,
    /// The waits that retire none.
    pub other_waits: Vec<usize>,
    /// Whether it calls other code, which is not counted.
    pub has_calls: bool,
    /// False if a limit was reached. The bounds then hold, but are lower, and waits may be missing.
    pub is_complete: bool,
    blocks: Vec<usize>,
}

/// How long a round keeps one unit busy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnitCycles {
    /// `issue`, `matrix`, `vector`, `transcendental`, `double`, `scalar`, `memory` or `lds`.
    pub unit: &'static str,
    /// On the way round that needs it least.
    pub cycles: u64,
    /// If every instruction of the loop runs once.
    pub most: u64,
}

/// Instructions of which each needs the result of the one before, among those that every round runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chain {
    /// The length of the longest within one round. Its end may overlap the next round.
    pub cycles: u64,
    /// Those of that chain, in order.
    pub instructions: Vec<usize>,
    /// The length of the longest that leads from an instruction to itself in the next round.
    pub carried: u64,
}

/// A wait, and the latest load that it retires on one counter, or the latest store if it retires no load.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitDistance {
    /// The instruction that waits.
    pub wait: usize,
    /// It may be of an earlier round.
    pub load: usize,
    /// Such as `vmcnt`.
    pub counter: &'static str,
    /// The wave's own work between the two, on the shortest way. That much of the load's latency is hidden.
    pub cycles: u64,
}

fn phrase(unit: &str) -> &'static str {
    UNITS.iter().find(|known| known.name == unit).map_or("a chain of dependences", |known| known.phrase)
}

impl LoopBounds {
    /// Such as "at least 512 cycles a round, bound by the matrix unit".
    pub fn headline(&self) -> String {
        format!("at least {} cycles a round, bound by {}", self.bound, phrase(self.bound_by))
    }
}

/// The work that is left for one function.
struct Budget(usize);

impl Budget {
    /// False if there is not so much, after which there is none.
    fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.saturating_sub(steps);
        self.0 > 0
    }
}

/// The first of the greatest.
fn greatest(all: impl DoubleEndedIterator<Item = (&'static str, u64)>) -> (&'static str, u64) {
    all.rev().max_by_key(|it| it.1).unwrap_or((UNITS[ISSUE].name, 0))
}

fn bounds_of(body: &LoopBody, has_inner_matrix: bool) -> LoopBounds {
    let (function, most) = (body.function, body.total());
    let least = Cycles(std::array::from_fn(|unit| if most.0[unit] == 0 { 0 } else { body.fewest_cycles(unit) }));
    let chain = chain::longest(body);
    let simds = value_of(&function.isa, Table::Sharing, "simds").map_or(1, u64::from);
    let named = |unit: usize| (UNITS[unit].name, least.0[unit]);
    let shared = |unit: usize| (UNITS[unit].name, least.0[unit] * if UNITS[unit].is_shared { simds } else { 1 });
    // Of equals, a unit says more than issuing does.
    let (bound_by, bound) = greatest((MATRIX..UNITS.len()).map(named).chain([(CHAIN, chain.carried), named(ISSUE)]));
    let (shared_bound_by, shared_bound) = greatest((MATRIX..UNITS.len()).map(shared));
    let blocks = body.blocks.iter().map(|&block| &function.blocks[block]);
    let has_calls = blocks.clone().any(|block| matches!(block.exit, Exit::Call | Exit::Subroutine));
    let matrix = Some(most.0[MATRIX]).filter(|&cycles| cycles > 0 && !has_inner_matrix && !has_calls);
    let share = |round: u64| matrix.map(|matrix| matrix as f64 / round.max(matrix) as f64);
    let used = |unit: usize| UnitCycles { unit: UNITS[unit].name, cycles: least.0[unit], most: most.0[unit] };
    LoopBounds {
        first: function.blocks[body.blocks[body.header]].nodes.start,
        depth: 1,
        instructions: blocks.map(|block| block.nodes.len()).sum(),
        units: (0..UNITS.len()).map(used).filter(|unit| unit.most > 0).collect(),
        chain,
        bound,
        bound_by,
        shared_bound,
        shared_bound_by,
        matrix_share: share(shared_bound),
        matrix_share_alone: share(shared_bound.max(bound)),
        waits: Vec::new(),
        other_waits: Vec::new(),
        has_calls,
        is_complete: true,
        blocks: body.blocks.clone(),
    }
}

impl Context {
    /// One for each of the function's loops, in their order.
    pub fn bounds(&self, function: &Decoded) -> Vec<LoopBounds> {
        let nesting = function.loops();
        if nesting.loops.is_empty() {
            return Vec::new();
        }
        Context::bounds_from(function, &nesting, &self.waits(function), &mut Costs::default())
    }

    /// The same, for a caller that has the function's loops and waits already. `costs` are of the function's pool.
    pub fn bounds_from(function: &Decoded, nesting: &Loops, waits: &Waits, costs: &mut Costs) -> Vec<LoopBounds> {
        costs.learn(function, nesting);
        let (costs, finder) = (&*costs, WaitFinder::new(waits, function.nodes.len()));
        let mut budget = Budget(BOUND_STEPS + BOUND_STEPS_PER_NODE * function.nodes.len());
        // For each loop: the blocks of its inner loops, and whether those have matrix instructions.
        let mut inner = vec![(Vec::new(), false); nesting.loops.len()];
        let mut all = Vec::new();
        for (index, found) in nesting.loops.iter().enumerate() {
            let (mut blocks, has_inner_matrix) = std::mem::take(&mut inner[index]);
            blocks.extend(&found.blocks);
            let size: usize = blocks.iter().map(|&block: &usize| function.blocks[block].nodes.len()).sum();
            let is_whole = budget.spend(UNITS.len() * size);
            let body = match is_whole {
                true => LoopBody::of(function, costs, blocks, found.header),
                false => LoopBody::of_header(function, costs, found.header),
            };
            let mut bounds = LoopBounds { depth: found.depth, ..bounds_of(&body, has_inner_matrix || !is_whole) };
            bounds.is_complete =
                is_whole && finder.measure(&body, &found.blocks, &mut bounds, &mut budget) && waits.is_complete;
            if let Some(parent) = found.parent {
                inner[parent].0.extend(&body.blocks);
                inner[parent].1 |= body.total().0[MATRIX] > 0;
            }
            all.push(bounds);
        }
        all
    }
}

/// [`Context::bounds`] for a function without a file around it.
pub fn loop_bounds(function: &Decoded) -> Vec<LoopBounds> {
    Context::bare(function).bounds(function)
}

/// False if the function has no way back. It spares decoding it.
fn may_loop(function: &Function) -> bool {
    function.facts().branches.iter().any(|&(from, to)| to <= from) || !function.facts().jumps.is_empty()
}

/// What `diff` compares of a function's loops, by address. A function that is too large has none.
pub fn loop_figures(function: &Function) -> Vec<LoopFigures> {
    let Some(decoded) = may_loop(function).then(|| Decoded::of(function).ok()).flatten() else { return Vec::new() };
    let figures = |bounds: LoopBounds| {
        let cover = bounds.waits.iter().map(|wait| wait.cycles).sum();
        let others = [
            (CHAIN, bounds.chain.cycles),
            ("carried", bounds.chain.carried),
            ("many_waves", bounds.shared_bound),
            ("before_waits", cover),
        ];
        LoopFigures {
            offset: decoded.nodes[bounds.first].address - function.address,
            bound: bounds.bound,
            bound_by: bounds.bound_by,
            cycles: bounds.units.iter().map(|unit| (unit.unit, unit.cycles)).chain(others).collect(),
        }
    };
    let mut all: Vec<LoopFigures> = loop_bounds(&decoded).into_iter().map(figures).collect();
    all.sort_by_key(|figures| figures.offset);
    all
}
