//! The wait counters, as data flow over the graph.

mod conflicts;
mod counters;
mod flight;
mod issue;
mod strictness;

use std::collections::{BTreeMap, BTreeSet};

use gfxasm_isa::{RegisterFile, Trait};
use gfxasm_target::Setting;

use self::counters::{Counter, Counters};
use self::flight::{Flight, Operation, Queue, Role, Ticket};
use crate::findings::Findings;
use crate::limits::{IN_FLIGHT, KEPT_RECORDS, SUBROUTINE_DEPTH, WAIT_STEPS, WAIT_STEPS_PER_NODE};
use crate::registers::RegisterSet;
use crate::rules::rules;
use crate::structure::NOT_CHECKED;
use crate::{Access, Exit, Finding, Function, SCC};

rules! {
    MISSING_WAIT "missing-wait" Error "A register is read or overwritten while a load into it may be outstanding."
    EXPORT_WAIT "export-wait" Error
        "A register is overwritten before an export, a GDS access or a store on gfx6 has read it (expcnt)."
    REPLAY_WAIT "replay-wait" Error
        "On gfx1250, a register is overwritten while an access that reads it may be replayed after a page fault (xcnt)."
    RETURN_WAIT "return-wait" Error "A function returns while a load into a register may be outstanding."
    CALLER_WAIT "caller-wait" Warning "A function uses a register before it has waited for the loads of its caller."
    LDS_LOAD_WAIT "lds-load-wait" Warning
        "An LDS read or a barrier is reached with no wait at all since a load straight into LDS."
    IMAGE_ADDRESS_WAIT "image-address-wait" Warning
        "Before gfx10, a load may be outstanding into a register past the shortest length of an image address."
    STRICT_WAIT "strict-wait" Advice "A wait holds out for loads whose results are not needed before the next wait."
}

/// The first of the two SGPRs that hold the return address, by the calling convention.
const RETURN_ADDRESS: u16 = 30;

/// What the code itself does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conditions {
    /// Before gfx9 flat instructions are the way to global memory, and are taken to go nowhere else.
    pub flat_reaches_lds: bool,
    pub wants_advice: bool,
}

impl Conditions {
    pub fn usual(function: &Function) -> Conditions {
        let flat_reaches_lds = function.isa.processor().is_at_least(9, 0);
        Conditions { flat_reaches_lds, wants_advice: false }
    }
}

/// A wait, and an operation that may be in flight before it and is not after it. Both are indexes of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retirement {
    pub wait: usize,
    pub operation: usize,
    pub counter: &'static str,
}

struct Model<'a> {
    function: &'a Function,
    counters: Counters,
    conditions: Conditions,
    /// Whether xcnt is followed.
    replays: bool,
}

/// A chain of calls of subroutines. The first is the empty one.
#[derive(Clone, Copy)]
struct Context {
    caller: usize,
    return_block: Option<usize>,
    depth: usize,
}

/// What a last pass over the blocks notes.
struct Record<'a, 'o> {
    findings: &'a mut Findings<'o>,
    /// Each wait's node with what it retires, if that is wanted.
    retired: Option<Vec<(usize, Operation)>>,
}

/// What is known of the start of a block, in one context.
#[derive(Default)]
struct Start {
    flight: Flight,
    /// Only a block in which a conflict was seen needs the last pass.
    has_conflict: bool,
}

/// What happened on the way through a block.
struct Crossing {
    has_conflict: bool,
    /// False if more came to be in flight than is followed.
    is_followed: bool,
}

/// What keeping a block's start costs, as a number of operations.
const START_SIZE: usize = 8;

impl Function {
    /// Whether the node returns to a caller as the calling convention has it.
    pub(crate) fn returns_at(&self, node: usize) -> bool {
        let block = self.block_of(node);
        let is_link = |access: &Access| access.is_scalar() && access.registers.first == RETURN_ADDRESS;
        !self.is_kernel && block.exit == Exit::Indirect && node + 1 == block.nodes.end && self.reads(node).any(is_link)
    }

    /// What each wait waits for, in the order of the waits. Of the stores in one queue only the last is given.
    pub fn retirements(&self) -> Vec<Retirement> {
        let model = Model::new(self, Conditions::usual(self));
        let retired = model
            .run(true, &mut Findings::default())
            .into_iter()
            .filter(|(_, operation)| operation.role != Role::Inherited);
        let name = |operation: Operation| model.counters.name(operation.ticket.counter);
        let all: BTreeSet<_> =
            retired.map(|(wait, it)| Retirement { wait, operation: it.node as usize, counter: name(it) }).collect();
        all.into_iter().collect()
    }
}

pub(crate) fn check(function: &Function, conditions: Conditions, findings: &mut Findings) {
    let model = Model::new(function, conditions);
    let retired = model.run(conditions.wants_advice, findings);
    model.strict_waits(&retired, findings);
}

impl<'a> Model<'a> {
    fn new(function: &'a Function, conditions: Conditions) -> Model<'a> {
        let counters = Counters::of(function.isa);
        let replays = function.xnack != Setting::Off && counters.has(Counter::Address);
        Model { function, counters, conditions, replays }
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

    /// Takes `flight` from the start of a block to its end.
    fn cross(&self, block: usize, flight: &mut Flight, mut record: Option<&mut Record>) -> Crossing {
        let block = &self.function.blocks[block];
        // It may hold more than is in flight.
        let mut busy: RegisterSet = flight.registers();
        let mut has_conflict = false;
        for index in block.nodes.clone() {
            let node = &self.function.nodes[index];
            if !flight.operations().is_empty() {
                if let Some(wait) = self.counters.wait_of(node) {
                    let mut kept = record.as_mut().and_then(|record| record.retired.as_mut());
                    flight.wait(&wait, |operation| kept.iter_mut().for_each(|it| it.push((index, *operation))));
                    busy = flight.registers();
                }
                if self.replays {
                    self.drain_addresses(index, flight);
                }
                // The barrier completes only after its signal has answered in SCC.
                if node.has(Trait::Barrier) && !node.has(Trait::Messages) {
                    flight.forget(|operation| operation.first == SCC.first);
                }
                let conflicts = self.conflicts(index, flight, &busy);
                if !conflicts.is_empty() {
                    has_conflict = true;
                    if let Some(record) = &mut record {
                        record.findings.extend(self.findings(index, &conflicts, flight));
                    }
                    self.settle(&conflicts, flight);
                }
            }
            if self.issue(index, flight, &mut busy) && flight.operations().len() > IN_FLIGHT {
                return Crossing { has_conflict, is_followed: false };
            }
        }
        if block.exit == Exit::Call {
            // The callee waits for everything but stores and transfers to LDS that count apart.
            flight.forget(|it| !matches!(it.ticket.counter, Counter::Store | Counter::Async | Counter::Tensor));
        }
        Crossing { has_conflict, is_followed: true }
    }

    /// Finds what is in flight at the start of each block, for each chain of calls that leads there, and then records.
    /// Gives each wait's node with what it retires, if `keeps_retired`.
    fn run(&self, keeps_retired: bool, findings: &mut Findings) -> Vec<(usize, Operation)> {
        let function = self.function;
        let mut places = vec![0; function.blocks.len()];
        function.order.iter().enumerate().for_each(|(place, &block)| places[block] = place);
        let mut contexts = vec![Context { caller: 0, return_block: None, depth: 0 }];
        let mut context_of_call = BTreeMap::new();
        let mut starts: BTreeMap<(usize, usize), Start> = BTreeMap::new();
        for (place, &block) in function.order.iter().enumerate() {
            let follows_gap = block > 0 && function.block_after(block - 1).is_none();
            if block == 0 || follows_gap {
                let flight = if block == 0 { self.at_entry() } else { Flight::default() };
                starts.insert((place, 0), Start { flight, has_conflict: false });
            }
        }
        let mut work: BTreeSet<_> = starts.keys().copied().collect();
        let mut steps = WAIT_STEPS + WAIT_STEPS_PER_NODE * function.nodes.len();
        let (mut given_up_at, mut kept, mut flight) = (None, 0, Flight::default());
        while let Some((place, context)) = work.pop_first() {
            let index = function.order[place];
            let (block, start) = (&function.blocks[index], starts.entry((place, context)).or_default());
            flight.copy_from(&start.flight);
            let Crossing { has_conflict, is_followed } = self.cross(index, &mut flight, None);
            start.has_conflict |= has_conflict;
            let Context { caller, return_block, depth } = contexts[context];
            let (next_context, successors) = match block.exit {
                Exit::Subroutine => {
                    let called = *context_of_call.entry((context, index)).or_insert(contexts.len());
                    if called == contexts.len() {
                        let return_block = function.block_after(index);
                        contexts.push(Context { caller: context, return_block, depth: depth + 1 });
                    }
                    (called, &block.successors[..])
                }
                Exit::SubroutineReturn if depth > 0 => (caller, return_block.as_slice()),
                _ => (context, &block.successors[..]),
            };
            // A state costs memory, so it is charged as much as many instructions.
            let cost = 4 * block.nodes.len() + (32 + flight.operations().len()) * successors.len();
            let most_kept = kept + (START_SIZE + flight.operations().len()) * successors.len();
            steps = if most_kept > KEPT_RECORDS { 0 } else { steps.saturating_sub(cost) };
            if !is_followed || steps == 0 || contexts[next_context].depth > SUBROUTINE_DEPTH {
                given_up_at.get_or_insert(block.nodes.end - 1);
                if steps == 0 { break } else { continue }
            }
            for key in successors.iter().map(|&next| (places[next], next_context)) {
                let is_new = !starts.contains_key(&key);
                let known = &mut starts.entry(key).or_default().flight;
                let before = known.operations().len();
                work.extend((known.join(&flight) || is_new).then_some(key));
                kept += known.operations().len() - before + if is_new { START_SIZE } else { 0 };
            }
        }

        let mut record = Record { findings, retired: keeps_retired.then(Vec::new) };
        for (key, mut start) in starts {
            let is_wanted = if work.contains(&key) { key.1 == 0 } else { keeps_retired || start.has_conflict };
            if is_wanted {
                self.cross(function.order[key.0], &mut start.flight, Some(&mut record));
            }
        }
        if let Some(node) = given_up_at {
            let message = "waits were not followed on every path from here: the code is too intricate".into();
            record.findings.push(Finding::new(&NOT_CHECKED, function.nodes[node].address, message));
        }
        record.retired.unwrap_or_default()
    }
}
