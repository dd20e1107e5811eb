//! The addresses that a function makes from the program counter, and the jumps that go to them.

use foldhash::{HashMap, HashSet};
use gfxasm_isa::Flow;

use crate::limits::JUMP_ROUNDS;
use crate::scalars::{ScalarCode, ScalarInstruction, ScalarState, Scc};
use crate::{Function, Graph, Scalars};

/// An address that the code makes by adding a constant to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// What is added to. A value of the program counter is the address after the instruction that reads it.
    pub anchor: u64,
    pub target: u64,
    /// Where the low half of the constant comes from, or all of it.
    pub low: Addend,
    pub high: Option<Addend>,
    /// The constant is subtracted.
    pub is_negated: bool,
}

/// The instruction that supplies a constant. Further constants may be added to it on its way to the sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Addend {
    pub address: u64,
    /// Whether it is a literal that serves only this sum, and so can be given another value.
    pub is_literal: bool,
    /// The sum falls as it grows.
    pub is_negated: bool,
    /// Linking has yet to fill it in, so the target means nothing.
    pub is_unlinked: bool,
}

/// What a function goes on to do with the addresses that it has made.
#[derive(Clone, Debug, Default)]
pub struct AddressUses {
    /// Those that something unknown is added to.
    pub indexed: HashSet<u64>,
    /// Each address that a constant is added to, by a sum or by a scalar load, with the result.
    pub offsets: Vec<[u64; 2]>,
}

/// What instructions were seen to do with addresses.
#[derive(Default)]
pub(crate) struct Trace {
    pub pc_values: Vec<u64>,
    pub sums: Vec<Reference>,
    pub jumps: Vec<(u64, Option<u64>)>,
    /// The addresses that something unknown is added to, be it by a sum or by an access to memory.
    pub indexed: Vec<u64>,
    /// Each address that a scalar load adds only its own offset to, with the result.
    pub loads: Vec<[u64; 2]>,
    /// The instructions whose literals also serve something other than an address.
    pub shared_constants: Vec<u64>,
    /// Addresses in the function that registers hold when control goes to code that is not followed.
    pub handed_on: Vec<u64>,
    /// Shaders read the program counter just for its high half.
    pub copies_high_half: bool,
    /// An address was used that depends on the layout of the code in a way that is not known.
    pub is_unproven: bool,
}

impl Trace {
    pub fn clear(&mut self) {
        for list in [&mut self.pc_values, &mut self.indexed, &mut self.shared_constants, &mut self.handed_on] {
            list.clear();
        }
        self.sums.clear();
        self.loads.clear();
        self.jumps.clear();
        (self.copies_high_half, self.is_unproven) = (false, false);
    }
}

impl Function<'_> {
    /// Whether an address lies in the code, and is not just the address of a function that calls itself.
    pub(crate) fn is_inner(&self, address: u64) -> bool {
        self.addresses().contains(&address) && (address != self.address || self.entry.is_some() || self.name.is_empty())
    }

    /// Follows its addresses along all paths, which the facts do only for those that may lead to code. None if the
    /// function is too large to tell.
    pub fn address_uses(&self) -> Option<AddressUses> {
        let Trace { indexed, sums, loads, pc_values, .. } = Scalars::of(self, &Graph::of(self).ok()?).trace();
        let sums = sums.into_iter().filter(|sum| pc_values.binary_search(&sum.anchor).is_err());
        let offsets = sums.map(|sum| [sum.anchor, sum.target]).chain(loads).collect();
        Some(AddressUses { indexed: indexed.into_iter().collect(), offsets })
    }

    /// Follows each reading of the program counter straight on, without a graph. That is enough for nearly all that
    /// compilers write. Also returns whether it was.
    fn trace_straight(&self, pc_reads: &[u64], register_jumps: &[u64]) -> (Trace, bool) {
        let (mut trace, mut runs, mut is_enough) = (Trace::default(), Vec::<std::ops::Range<u64>>::new(), true);
        for &start in pc_reads {
            if runs.last().is_some_and(|run| run.contains(&start)) {
                continue;
            }
            let (mut state, mut end, mut open) = (ScalarState::default(), start, 0);
            let jumps_before = trace.jumps.len();
            for (address, instruction) in self.instructions_in(start..self.addresses().end) {
                ScalarInstruction::of(&instruction).inspect(|scalar| state.step(self, address, scalar, &mut trace));
                end = address + instruction.size() as u64;
                open = state.pointers().filter(|it| self.section_addresses.contains(&it.origin) || it.is_inner).count();
                if instruction.flow() != Flow::Next || (open == 0 && !matches!(state.condition, Scc::Carry { .. })) {
                    break;
                }
            }
            // Only the address that has just been jumped to may be left.
            is_enough &= open <= trace.jumps.len() - jumps_before && state.pointers().all(|it| !it.is_inner);
            runs.push(start..end);
        }
        let enters_run = |target: u64| {
            let run = runs.get(runs.partition_point(|run| run.end <= target));
            run.is_some_and(|run| run.start < target)
        };
        let mut targets = self.facts().branches.iter().map(|it| it.1).chain(trace.jumps.iter().filter_map(|it| it.1));
        let is_resolved = |address: &u64| trace.jumps.binary_search_by_key(address, |jump| jump.0).is_ok();
        is_enough &= !trace.is_unproven && register_jumps.iter().all(is_resolved) && !targets.any(enters_run);
        (trace, is_enough)
    }

    /// Follows the values along all paths. A jump that is resolved adds a path, so this takes rounds.
    fn trace_along_paths(&mut self, mut trace: Trace) -> Trace {
        let mut code = ScalarCode::of(self);
        for _ in 0..JUMP_ROUNDS {
            self.facts_mut().jumps = trace.jumps.clone();
            let Ok(graph) = Graph::of(self) else { break };
            let scalars = Scalars::with_code(self, &graph, code);
            (trace, code) = (scalars.trace(), scalars.code);
            let is_edge = |jump: &&(u64, Option<u64>)| jump.1.is_some_and(|it| graph.addresses.contains(&it));
            if trace.jumps.iter().filter(is_edge).eq(self.facts().jumps.iter().filter(is_edge)) {
                return trace;
            }
        }
        Trace { is_unproven: true, ..trace }
    }

    /// Finds the facts about addresses. `pc_reads` are the instructions that read the program counter, and
    /// `register_jumps` the jumps and calls through registers, returns aside.
    pub(crate) fn follow_addresses(&mut self, pc_reads: &[u64], register_jumps: &[u64]) {
        let (trace, is_enough) = self.trace_straight(pc_reads, register_jumps);
        let mut trace = if is_enough { trace } else { self.trace_along_paths(trace) };

        let mut uses = HashMap::<u64, usize>::default();
        let addends = trace.sums.iter().flat_map(|sum| [Some(sum.low), sum.high]).flatten().map(|it| it.address);
        addends.chain(trace.shared_constants).for_each(|address| *uses.entry(address).or_default() += 1);
        for sum in &mut trace.sums {
            [&mut sum.low].into_iter().chain(&mut sum.high).for_each(|it| it.is_literal &= uses[&it.address] == 1);
        }
        // A program counter that is handed on unused is meant for a sum elsewhere.
        let anchors: HashSet<u64> = trace.sums.iter().map(|sum| sum.anchor).collect();
        let is_pc = |address: &u64| trace.pc_values.binary_search(address).is_ok();
        let escapes = trace.handed_on.iter().any(|address| is_pc(address) && !anchors.contains(address));
        let facts = self.facts_mut();
        facts.computes_addresses = trace.is_unproven || (escapes && !trace.copies_high_half);
        (facts.references, facts.offsets) = trace.sums.into_iter().partition(|sum| is_pc(&sum.anchor));
        let is_unknown = |address: &u64| trace.jumps.binary_search_by_key(address, |jump| jump.0).is_err();
        facts.has_unknown_jump = register_jumps.iter().any(is_unknown);
        facts.jumps = trace.jumps;
    }
}
