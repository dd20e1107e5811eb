//! The wait counters, as data flow over the graph.

mod conflicts;
mod counters;
mod flight;
mod issue;
mod strictness;

use std::collections::{BTreeMap, BTreeSet};

use gfxasm_flow::{Analysis, Decoded, Exit, Graph, Point, RETURN_ADDRESS, RegisterSet};
use gfxasm_isa::{Access, RegisterFile, SCC, Trait};
use gfxasm_target::Setting;

use self::counters::{Counter, Counters};
use self::flight::{Flight, Operation, Queue, Role, Ticket};
use crate::Finding;
use crate::findings::Findings;
use crate::limits::{IN_FLIGHT, SUBROUTINE_DEPTH};
use crate::rules::rules;
use crate::structure::NOT_CHECKED;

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

/// What the code itself does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conditions {
    /// Before gfx9 flat instructions are the way to global memory, and are taken to go nowhere else.
    pub flat_reaches_lds: bool,
    pub wants_advice: bool,
}

impl Conditions {
    pub fn usual(function: &Decoded) -> Conditions {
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
    function: &'a Decoded,
    counters: Counters,
    conditions: Conditions,
    /// Whether xcnt is followed.
    replays: bool,
}

/// A chain of calls of subroutines. The first is the empty one.
#[derive(Clone, Copy)]
struct CallChain {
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

/// What happened on the way through a block.
struct Crossing {
    has_conflict: bool,
    /// False if more came to be in flight than is followed.
    is_followed: bool,
}

/// What each wait waits for, in the order of the waits. Of the stores in one queue only the last is given.
pub fn retirements(function: &Decoded) -> Vec<Retirement> {
    let model = Model::new(function, Conditions::usual(function));
    let retired = model.run(true, &mut Findings::default()).into_iter().filter(|it| it.1.role != Role::Inherited);
    let name = |operation: Operation| model.counters.name(operation.ticket.counter);
    let all: BTreeSet<_> =
        retired.map(|(wait, it)| Retirement { wait, operation: it.node as usize, counter: name(it) }).collect();
    all.into_iter().collect()
}

pub(crate) fn check(function: &Decoded, conditions: Conditions, findings: &mut Findings) {
    let model = Model::new(function, conditions);
    let retired = model.run(conditions.wants_advice, findings);
    model.strict_waits(&retired, findings);
}

impl<'a> Model<'a> {
    fn new(function: &'a Decoded, conditions: Conditions) -> Model<'a> {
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

    /// Finds what is in flight at the start of each block, and then crosses the blocks once more for the findings.
    /// Gives each wait's node with what it retires, if `keeps_retired`.
    fn run(&self, keeps_retired: bool, findings: &mut Findings) -> Vec<(usize, Operation)> {
        let function = self.function;
        let mut analysis = InFlight {
            model: self,
            chains: vec![CallChain { caller: 0, return_block: None, depth: 0 }],
            chain_of_call: BTreeMap::new(),
            has_conflict: vec![false; function.blocks.len()],
            is_followed: true,
            given_up_at: None,
        };
        let seed = |&block: &usize| (block, if block == 0 { self.at_entry() } else { Flight::default() });
        let solution = function.solve(&mut analysis, function.roots.iter().map(seed));

        let mut record = Record { findings, retired: keeps_retired.then(Vec::new) };
        for mut arrival in solution.arrivals.into_iter().flatten() {
            let Point { block, context } = arrival.point;
            if if arrival.is_pending { context == 0 } else { keeps_retired || analysis.has_conflict[block] } {
                self.cross(block, &mut arrival.state, Some(&mut record));
            }
        }
        if let Some(block) = analysis.given_up_at.or(solution.given_up_at) {
            let message = "waits were not followed on every path from here: the code is too intricate".into();
            let last = &function.nodes[function.blocks[block].nodes.end - 1];
            record.findings.push(Finding::new(&NOT_CHECKED, last.address, message));
        }
        record.retired.unwrap_or_default()
    }
}

/// The analysis of what is in flight. Its contexts are the chains of calls that lead to a block.
struct InFlight<'a> {
    model: &'a Model<'a>,
    chains: Vec<CallChain>,
    /// By the chain in which a call is made, and its block.
    chain_of_call: BTreeMap<(usize, usize), usize>,
    /// For each block, whether a conflict was seen in it. Only those need the last pass.
    has_conflict: Vec<bool>,
    /// Whether the block that was crossed last was followed to its end.
    is_followed: bool,
    given_up_at: Option<usize>,
}

impl Analysis for InFlight<'_> {
    type State = Flight;

    fn cross(&mut self, block: usize, flight: &mut Flight) {
        let crossing = self.model.cross(block, flight, None);
        self.has_conflict[block] |= crossing.has_conflict;
        self.is_followed = crossing.is_followed;
    }

    fn leave(&mut self, graph: &Graph, from: Point, flight: &Flight, mut send: impl FnMut(Point, &Flight)) {
        let (block, CallChain { caller, return_block, depth }) = (&graph.blocks[from.block], self.chains[from.context]);
        let (context, successors) = match block.exit {
            Exit::Subroutine => {
                let called = *self.chain_of_call.entry((from.context, from.block)).or_insert(self.chains.len());
                if called == self.chains.len() {
                    let return_block = graph.block_after(from.block);
                    self.chains.push(CallChain { caller: from.context, return_block, depth: depth + 1 });
                }
                (called, &block.successors[..])
            }
            Exit::SubroutineReturn if depth > 0 => (caller, return_block.as_slice()),
            _ => (from.context, &block.successors[..]),
        };
        if self.is_followed && self.chains[context].depth <= SUBROUTINE_DEPTH {
            successors.iter().for_each(|&block| send(Point { block, context }, flight));
        } else {
            self.given_up_at.get_or_insert(from.block);
        }
    }
}
