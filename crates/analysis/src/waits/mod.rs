//! The wait counters, as data flow over the graph.
//!
//! [`flight`] is the state, [`issue`] adds to it, and [`conflicts`] and [`ordering`] hold each instruction against it.
//! The counters of expert scheduling mode are followed apart, in [`expert`], and only where the mode is set.

mod conflicts;
pub(crate) mod counters;
mod expert;
mod flight;
mod issue;
mod kinds;
mod ordering;
mod paths;
mod retirement;
mod strictness;

/// The model of the counters, which the sanitizer shares.
pub mod counting {
    pub use super::counters::{Counters, Wait};
    pub use super::flight::{Queue, Ticket};
    pub use super::issue::halves;
}

use std::cell::RefCell;

use gfxasm_flow::{Decoded, Exit, FoldedSet, Node, RETURN_ADDRESS};
use gfxasm_isa::{Access, HazardClass, RegisterFile, SCC, Trait, Value};
use gfxasm_target::Setting;

use self::conflicts::Conflict;
use self::counters::{Counter, Counters};
use self::expert::{ExpertMode, sets_expert_mode};
use self::flight::{Flight, Operation, Queue, Role, Ticket};
use self::kinds::Kinds;
use self::ordering::may_need_order;
use self::paths::{Crossing, Follower, follow};
pub use self::retirement::{Awaited, Wait, Waits};
use crate::findings::Findings;
use crate::limits::IN_FLIGHT;
use crate::rules::rules;
use crate::search::Search;

rules! {
    MISSING_WAIT "missing-wait" Error "A register is read or overwritten while a load into it may be outstanding."
    EXPORT_WAIT "export-wait" Error
        "A register is overwritten before an export, a GDS access or a store on gfx6 has read it (expcnt)."
    REPLAY_WAIT "replay-wait" Error
        "On gfx1250, a register is overwritten while an access that reads it may be replayed after a page fault (xcnt)."
    REPLAY_DRAIN "replay-drain" Error
        "On gfx1250, an atomic, a scalar prefetch or an endless sleep comes while an access may yet be replayed (xcnt)."
    DEALLOC_WAIT "dealloc-wait" Error "VGPRs are released early, and scratch with them, while a store to scratch may be outstanding."
    EXPERT_VALU_RESULT "expert-valu-result" Error
        "In expert scheduling mode, memory uses a VGPR that the ALU may not have written (va_vdst)."
    EXPERT_VALU_SOURCE "expert-valu-source" Warning
        "In expert scheduling mode, a load overwrites a VGPR that the ALU may not have read (va_vdst)."
    EXPERT_MEMORY_SOURCE "expert-memory-source" Error
        "In expert scheduling mode, a VGPR is overwritten before memory has read it (vm_vsrc)."
    SYSTEM_STORE_WAIT "system-store-wait" Caution
        "On gfx12.0, a store at system scope comes while other accesses may be outstanding."
    RETURN_WAIT "return-wait" Error "A function returns while a load into a register may be outstanding."
    CALLER_WAIT "caller-wait" Warning "A function uses a register before it has waited for the loads of its caller."
    BARRIER_WAIT "barrier-wait" Warning
        "An LDS read may be outstanding at a barrier after which LDS is written, or a write at one after which it is read."
    LDS_LOAD_WAIT "lds-load-wait" Warning
        "LDS is read, or handed on at a barrier, though nothing waits for the loads straight into it."
    IMAGE_ADDRESS_WAIT "image-address-wait" Warning
        "Before gfx10, a load may be outstanding into a register past the shortest length of an image address."
    STRICT_WAIT "strict-wait" Advice "A wait holds out for loads whose results are not needed before the next wait."
}

/// What the code itself does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conditions {
    /// Before gfx9 flat instructions are the way to global memory, and are taken to go nowhere else.
    pub flat_reaches_lds: bool,
    /// False if a work-group is known to be one wave.
    pub has_several_waves: bool,
    /// False if the kernel is known to have no scratch.
    pub has_scratch: bool,
    pub wants_advice: bool,
}

impl Conditions {
    pub fn usual(function: &Decoded) -> Conditions {
        let flat_reaches_lds = function.isa.processor().is_at_least(9, 0);
        Conditions { flat_reaches_lds, has_several_waves: true, has_scratch: true, wants_advice: false }
    }
}

struct Model<'a> {
    function: &'a Decoded,
    counters: Counters,
    kinds: Kinds,
    conditions: Conditions,
    /// Whether xcnt is followed.
    replays: bool,
    /// Whether `system-store-wait` applies.
    orders_system_stores: bool,
    search: Search<'a>,
    /// For each block that only computes, the registers that it touches. Such a block can be passed at a glance. Empty
    /// unless the function has subroutines, whose blocks are crossed once for each call.
    quiet_blocks: Vec<Option<FoldedSet>>,
    /// Each wait's node with what it retires, if that is wanted. The last pass fills it.
    retired: Option<RefCell<Vec<(usize, Operation)>>>,
}

/// The bit of MODE that lets accesses be replayed across other instructions. A kernel starts without it.
const REPLAY_MODE: u32 = 25;

/// For an instruction that sets this bit of a hardware register: what it sets, in the register's places, if that is known.
#[inline(always)]
fn mode_set_by(node: &Node, register: &str, bit: u32) -> Option<Option<u32>> {
    if node.hazard() != HazardClass::SetRegister {
        return None;
    }
    let field = node.field_of(register).filter(|field| field.bits().contains(&bit))?;
    // The form with a constant has it as its second word.
    let is_constant = !node.operands().any(|operand| matches!(operand.value, Value::Registers(_)));
    Some(node.words().get(1).filter(|_| is_constant).map(|value| value << field.offset))
}

pub(crate) fn check(function: &Decoded, conditions: Conditions, findings: &mut Findings) {
    let mut model = Model::new(function, conditions, conditions.wants_advice);
    let version = function.isa.processor().version();
    model.orders_system_stores = (version.major, version.minor) == (12, 0) && findings.wants(&SYSTEM_STORE_WAIT);
    let retired = model.run(findings);
    model.strict_waits(&retired, findings);
    if model.counters.are_split && function.nodes.iter().any(|node| sets_expert_mode(node) == Some(true)) {
        follow(function, &ExpertMode(&model), findings);
    }
}

impl<'a> Model<'a> {
    fn new(function: &'a Decoded, conditions: Conditions, keeps_retired: bool) -> Model<'a> {
        let counters = Counters::of(function.isa);
        let replays = function.xnack != Setting::Off && counters.has(Counter::Address);
        let (search, retired) = (Search::new(function), keeps_retired.then(RefCell::default));
        let (kinds, mut quiet_blocks) = (Kinds::of(function, &counters), Vec::new());
        if !replays && function.blocks.iter().any(|block| block.exit == Exit::Subroutine) {
            let add = |touched: FoldedSet, index: usize| {
                kinds.only_computes(&function.nodes[index]).then(|| touched.union(&function.footprint(index).touched))
            };
            quiet_blocks.extend(function.blocks.iter().map(|it| it.nodes.clone().try_fold(FoldedSet::default(), add)));
        }
        Model {
            function,
            counters,
            kinds,
            conditions,
            replays,
            orders_system_stores: false,
            search,
            quiet_blocks,
            retired,
        }
    }

    /// Gives each wait's node with what it retires, if that is kept.
    fn run(&self, findings: &mut Findings) -> Vec<(usize, Operation)> {
        follow(self.function, self, findings);
        self.retired.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// By the calling convention a caller leaves its loads in flight, and the callee waits for them.
    fn at_entry(&self) -> Flight {
        let mut flight = Flight::default();
        if self.function.blocks.iter().any(|block| block.is_reached && self.function.returns_at(block.nodes.end - 1)) {
            let vectors = Access::numbers_of(RegisterFile::Vector);
            let (vectors, scalars) = ((vectors.start as u16, vectors.end as u16), (0, RETURN_ADDRESS));
            for (counter, (first, end)) in
                [(Counter::Load, vectors), (Counter::Lds, vectors), (Counter::Scalar, scalars)]
            {
                let (ticket, halves) = (Ticket::new(self.counters.folded(counter), Queue::None), issue::BOTH_HALVES);
                flight.add(Operation { node: 0, role: Role::Inherited, first, end, halves, ticket, completion: None });
            }
        }
        flight
    }

    /// Notes what an instruction conflicts with, and goes on as if the fix were there.
    #[cold]
    fn report(
        &self,
        index: usize,
        conflicts: &[Conflict],
        flight: &mut Flight,
        crossing: &mut Crossing,
        findings: &mut Option<&mut Findings>,
    ) {
        let own = self.function.block_of(index).nodes.start..index;
        crossing.has_news = true;
        crossing.depends_on_path |= conflicts.iter().any(|it| it.is_error() && !own.contains(&it.earlier()));
        findings.iter_mut().for_each(|findings| findings.extend(self.findings(index, conflicts, flight)));
        self.settle(conflicts, flight);
    }
}

impl Follower for Model<'_> {
    type State = Flight;

    fn at_root(&self, block: usize) -> Flight {
        let mut flight = if block == 0 { self.at_entry() } else { Flight::default() };
        flight.replays_across = !(self.function.is_kernel && self.function.entries.contains(&block));
        flight
    }

    fn cross(&self, block: usize, flight: &mut Flight, mut findings: Option<&mut Findings>) -> Crossing {
        let (block, touched) = (&self.function.blocks[block], self.quiet_blocks.get(block).copied().flatten());
        // It may hold more than is in flight.
        let mut busy = flight.registers();
        let mut crossing = Crossing { has_news: self.retired.is_some(), ..Crossing::default() };
        let is_passed = touched.is_some_and(|touched| !touched.may_meet(&busy));
        let mut left = if is_passed { &[] } else { &self.function.nodes[block.nodes.clone()] };
        loop {
            if !self.replays {
                left = self.kinds.after_bystanders(left, &busy);
            }
            let index = block.nodes.end - left.len();
            let Some(node) = left.split_off_first() else { break };
            let touched = &node.footprint().touched;
            if self.replays {
                let conflicts = self.undrained(index, flight);
                if !conflicts.is_empty() {
                    self.report(index, &conflicts, flight, &mut crossing, &mut findings);
                }
                self.drain_addresses(index, flight);
                if let Some(bits) = mode_set_by(node, "HW_REG_WAVE_MODE", REPLAY_MODE) {
                    flight.replays_across = bits.is_none_or(|bits| bits >> REPLAY_MODE & 1 != 0);
                }
            }
            if !flight.operations().is_empty() {
                if let Some(wait) = self.kinds.wait_of(node) {
                    let kept = self.retired.as_ref().filter(|_| findings.is_some());
                    flight.wait(wait, |operation| kept.iter().for_each(|it| it.borrow_mut().push((index, *operation))));
                    busy = flight.registers();
                }
                // The barrier completes only after its signal has answered in SCC.
                if node.has(Trait::Barrier) && !node.has(Trait::Messages) {
                    flight.forget(|operation| operation.first == SCC.first);
                }
                let may_be_busy = touched.may_meet(&busy);
                if may_be_busy || may_need_order(self.function, index) {
                    let conflicts = self.conflicts(index, flight, may_be_busy.then_some(&busy));
                    if !conflicts.is_empty() {
                        self.report(index, &conflicts, flight, &mut crossing, &mut findings);
                    }
                }
            }
            if self.issue(index, flight, &mut busy) && flight.operations().len() > IN_FLIGHT {
                return Crossing { is_given_up: true, ..crossing };
            }
        }
        if block.exit == Exit::Call {
            self.call(block.nodes.end - 1, flight);
        }
        crossing
    }
}
