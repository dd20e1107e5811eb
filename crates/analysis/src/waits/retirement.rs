//! What each wait waits for.
//!
//! The check of waits asks what is complete on all paths, so one record can stand there for many operations. This asks
//! what a wait completes on any path. So it keeps every operation apart, with each age that it has on some path.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use gfxasm_flow::{Decoded, Exit, Lattice};
use gfxasm_isa::{MemoryEffect, Trait, Unit};
use smallvec::SmallVec;

use super::counters::{Counter, Wait as Counts};
use super::flight::{Queue, Ticket};
use super::paths::{Crossing, Follower, follow};
use super::{Conditions, Model, issue};
use crate::findings::Findings;
use crate::limits::IN_FLIGHT;

/// The waits of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waits {
    /// By node: each wait for counters that a path reaches.
    pub waits: Vec<Wait>,
    /// False if a limit was reached. Operations may then be missing, and waits that seemed idle are left out.
    pub is_complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub node: usize,
    pub counters: SmallVec<[Awaited; 1]>,
}

/// What a wait does about one counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Awaited {
    pub counter: &'static str,
    pub count: u8,
    /// The nodes that on some path are complete after this wait and after no earlier one, in order. A call stands for
    /// what its callee has left in flight.
    pub retired: SmallVec<[usize; 2]>,
    /// It also waits for what came before the code in sight, such as the caller's loads.
    pub is_for_caller: bool,
    /// It may stall for operations that keep no order, though it does not make sure of them.
    pub is_uncertain: bool,
}

impl Wait {
    /// Whether it waits for nothing, on any path.
    pub fn is_idle(&self) -> bool {
        self.counters.iter().all(|it| it.retired.is_empty() && !it.is_for_caller && !it.is_uncertain)
    }

    /// Takes in what the same wait does after another call of its subroutine.
    fn absorb(&mut self, other: &mut Wait) {
        for (own, other) in self.counters.iter_mut().zip(&mut other.counters) {
            own.retired.append(&mut other.retired);
            own.is_for_caller |= other.is_for_caller;
            own.is_uncertain |= other.is_uncertain;
        }
    }
}

impl Waits {
    pub fn at(&self, node: usize) -> Option<&Wait> {
        Some(&self.waits[self.waits.binary_search_by_key(&node, |wait| wait.node).ok()?])
    }

    /// The waits that retire a node.
    pub fn awaiting(&self, operation: usize) -> impl Iterator<Item = &Wait> {
        let retires = move |wait: &&Wait| wait.counters.iter().any(|it| it.retired.binary_search(&operation).is_ok());
        self.waits.iter().filter(retires)
    }

    /// `whole` is the function with the callees that are followed.
    pub(crate) fn of(function: &Decoded, whole: Option<&Decoded>, conditions: Conditions) -> Waits {
        let (whole, mut findings) = (whole.unwrap_or(function), Findings::default());
        let ledger = Ledger::of(Model::new(whole, conditions, false));
        follow(whole, &ledger, &mut findings);
        let (mut waits, is_complete) = (ledger.found.take(), findings.kept.is_empty());
        waits.retain(|wait| wait.node < function.nodes.len());
        waits.sort_by_key(|wait| wait.node);
        waits.dedup_by(|later, first| (later.node == first.node).then(|| first.absorb(later)).is_some());
        // A callee's nodes have the address of their call.
        let call_of = |node: usize| function.nodes.partition_point(|own| own.address < whole.nodes[node].address);
        for Awaited { retired, .. } in waits.iter_mut().flat_map(|wait| &mut wait.counters) {
            retired.iter_mut().filter(|node| **node >= function.nodes.len()).for_each(|node| *node = call_of(*node));
            retired.sort_unstable();
            retired.dedup();
        }
        // An instruction that only waits in passing is a wait where that has an effect.
        waits.retain(|wait| !wait.is_idle() || (is_complete && function.nodes[wait.node].has(Trait::Waits)));
        Waits { waits, is_complete }
    }
}

/// Stands for the node of what came before the code in sight.
const OUTSIDE: u32 = u32::MAX;

/// An operation that is in flight on some path.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    counter: Counter,
    queue: Queue,
    node: u32,
    /// Bit N is set if on some path N of its queue have followed it. The counter's top bit stands for more too. In no
    /// queue, bit 1 says that it may be in flight several times over.
    ages: u64,
}

impl Entry {
    /// One number, which is compared without a branch.
    fn key(&self) -> u64 {
        (self.counter as u64) << 40 | (self.queue as u64) << 32 | u64::from(self.node)
    }
}

/// In the order of their keys.
#[derive(Default, PartialEq, Eq)]
struct Entries(Vec<Entry>);

impl Clone for Entries {
    fn clone(&self) -> Entries {
        Entries(self.0.clone())
    }

    fn clone_from(&mut self, other: &Entries) {
        self.0.clone_from(&other.0);
    }
}

impl Lattice for Entries {
    fn records(&self) -> usize {
        self.0.len()
    }

    fn join(&mut self, other: &Entries) -> bool {
        let (known, mut index, mut has_changed) = (self.0.len(), 0, false);
        for new in &other.0 {
            index += self.0[index..known].iter().take_while(|old| old.key() < new.key()).count();
            match self.0[index..known].first_mut().filter(|old| old.key() == new.key()) {
                Some(old) => {
                    has_changed |= new.ages & !old.ages != 0;
                    old.ages |= new.ages;
                }
                None => self.0.push(*new),
            }
        }
        if self.0.len() > known {
            self.0.sort_by_key(Entry::key);
        }
        has_changed || self.0.len() > known
    }
}

#[derive(Clone, Copy)]
enum Event {
    Wait(Counts),
    Issue(Ticket),
    /// Hardware waits until every address is translated, or every one of the other kind than this queue's.
    Drain(Option<Queue>),
    /// A callee keeps the calling convention.
    Call,
}

struct Ledger<'a> {
    model: Model<'a>,
    /// By node. Counters that nothing waits for have none.
    events: Vec<(usize, Event)>,
    /// For each counter, the greatest count that is waited for. No wait tells the ages from there on apart.
    tops: [Option<u8>; Counter::ALL.len()],
    found: RefCell<Vec<Wait>>,
}

impl<'a> Ledger<'a> {
    fn of(model: Model<'a>) -> Ledger<'a> {
        let (function, mut events, mut tops) =
            (model.function, Vec::with_capacity(model.function.nodes.len() / 2), [None; Counter::ALL.len()]);
        let translates = model.counters.has(Counter::Address);
        for (index, node) in function.nodes.iter().enumerate() {
            if translates && issue::always_drains(node) {
                events.push((index, Event::Drain(None)));
            }
            if model.kinds.only_computes(node) {
                continue;
            }
            if let Some(&wait) = model.kinds.wait_of(node) {
                for (counter, count) in wait.counts() {
                    tops[counter as usize] = tops[counter as usize].max(Some(count));
                }
                events.push((index, Event::Wait(wait)));
            }
            if node.counter() != Counter::None {
                let [whole, second] = model.tickets(index);
                let reading = whole.and_then(|whole| model.reading_ticket(index, whole));
                if let Some(ticket) = reading.filter(|ticket| ticket.counter == Counter::Address) {
                    events.push((index, Event::Drain(Some(ticket.queue))));
                }
                events.extend([whole, second, reading].into_iter().flatten().map(|it| (index, Event::Issue(it))));
            }
        }
        let calls = function.blocks.iter().filter(|block| block.exit == Exit::Call);
        events.extend(calls.map(|block| (block.nodes.end - 1, Event::Call)));
        events.sort_by_key(|event| event.0);
        events.retain(|(_, event)| match event {
            Event::Issue(ticket) => tops[ticket.counter as usize].is_some(),
            Event::Drain(_) => tops[Counter::Address as usize].is_some(),
            _ => true,
        });
        Ledger { model, events, tops, found: RefCell::default() }
    }

    fn issue(&self, node: u32, Ticket { counter, queue, .. }: Ticket, entries: &mut Entries) {
        let Some(top) = self.tops[counter as usize].map(|top| 1u64 << top.min(63)) else { return };
        let new = Entry { counter, queue, node, ages: 1 };
        if queue != Queue::None {
            for entry in &mut entries.0 {
                let older = (entry.ages & !top) << 1 | entry.ages & top;
                entry.ages =
                    select_unpredictable((entry.counter == counter) & (entry.queue == queue), older, entry.ages);
            }
        }
        match entries.0.binary_search_by_key(&new.key(), Entry::key) {
            Ok(index) => entries.0[index].ages |= if queue == Queue::None { 2 } else { 1 },
            Err(index) => entries.0.insert(index, new),
        }
    }

    /// What an operation adds to its counter: a scalar load of several words counts twice.
    fn weight(&self, entry: &Entry) -> u32 {
        let (function, node) = (self.model.function, entry.node as usize);
        1 + u32::from(
            function.nodes[node].unit() == Unit::Smem && function.writes(node).any(|it| it.registers.count > 1),
        )
    }

    fn describe(&self, counter: Counter, count: u8, entries: &Entries) -> Awaited {
        let (name, mut retired) = (self.model.counters.name(counter), SmallVec::new());
        // The most that the counter may hold, leaving out what this wait retires.
        let (mut held, mut is_for_caller) = (0, false);
        let queues = entries.0.chunk_by(|one, other| (one.counter, one.queue) == (other.counter, other.queue));
        for queue in queues.filter(|queue| queue[0].counter == counter) {
            let mut young = 0;
            for entry in queue {
                match entry.queue {
                    _ if entry.node == OUTSIDE => is_for_caller = true,
                    Queue::None if count > 0 => held += if entry.ages > 1 { u64::BITS } else { self.weight(entry) },
                    _ => {
                        retired.extend((entry.ages >> count.min(63) != 0).then_some(entry.node as usize));
                        young |= entry.ages & below(count);
                    }
                }
            }
            held += u64::BITS - young.leading_zeros();
        }
        Awaited { counter: name, count, retired, is_for_caller, is_uncertain: held > count.into() }
    }

    fn wait(&self, wait: &Counts, entries: &mut Entries) {
        let mut complete = Vec::new();
        let has_sources = entries.0.iter().any(|entry| matches!(entry.counter, Counter::Address | Counter::Export));
        entries.0.retain_mut(|entry| {
            match wait.get(entry.counter) {
                Some(count) if count == 0 || entry.queue != Queue::None => entry.ages &= below(count),
                _ => return true,
            }
            if has_sources && entry.ages == 0 && entry.node != OUTSIDE {
                complete.push(entry.node);
            }
            entry.ages != 0
        });
        // An operation that is complete has read its registers.
        if !complete.is_empty() {
            complete.sort_unstable();
            let is_source = |entry: &Entry| matches!(entry.counter, Counter::Address | Counter::Export);
            entries.0.retain(|entry| !is_source(entry) || complete.binary_search(&entry.node).is_err());
        }
    }
}

/// The ages that a wait for `count` leaves in flight.
fn below(count: u8) -> u64 {
    (1 << count.min(63)) - 1
}

impl Model<'_> {
    /// Where an instruction counts until it has read its registers, if not only where it counts until it is complete.
    fn reading_ticket(&self, index: usize, whole: Ticket) -> Option<Ticket> {
        let node = &self.function.nodes[index];
        let is_vector = node.unit().is_vector_memory();
        let stores = matches!(node.memory(), MemoryEffect::Store | MemoryEffect::Atomic);
        let (counter, queue) = match () {
            _ if node.on_gds() => (Counter::Export, Queue::Gds),
            _ if is_vector && stores && !self.function.isa.processor().is_at_least(7, 0) => {
                (Counter::Export, Queue::Memory)
            }
            _ if !self.counters.has(Counter::Address) || whole.counter == Counter::Async => return None,
            _ if is_vector => (Counter::Address, Queue::Memory),
            _ if (node.unit(), node.memory()) == (Unit::Smem, MemoryEffect::Load) => (Counter::Address, Queue::None),
            _ => return None,
        };
        Some(Ticket::new(counter, queue))
    }
}

impl Follower for Ledger<'_> {
    type State = Entries;

    fn at_root(&self, block: usize) -> Entries {
        let (function, mut entries) = (self.model.function, Entries::default());
        let returns = || function.blocks.iter().any(|it| matches!(it.exit, Exit::Indirect | Exit::TailCall));
        if !function.entries.contains(&block) || (!function.is_kernel && returns()) {
            for &counter in Counter::ALL.iter().filter(|&&counter| self.model.counters.has(counter)) {
                self.issue(OUTSIDE, Ticket::new(counter, Queue::None), &mut entries);
            }
        }
        entries
    }

    fn cross(&self, block: usize, entries: &mut Entries, findings: Option<&mut Findings>) -> Crossing {
        let (nodes, mut crossing) = (&self.model.function.blocks[block].nodes, Crossing::default());
        let events = &self.events[self.events.partition_point(|event| event.0 < nodes.start)..];
        for &(node, event) in events.iter().take_while(|event| event.0 < nodes.end) {
            match event {
                Event::Wait(wait) => {
                    if findings.is_some() {
                        let counts = wait.counts().filter(|&(counter, _)| self.model.counters.has(counter));
                        let counters = counts.map(|(counter, count)| self.describe(counter, count, entries)).collect();
                        self.found.borrow_mut().push(Wait { node, counters });
                    }
                    crossing.has_news = true;
                    self.wait(&wait, entries);
                }
                Event::Issue(ticket) => self.issue(node as u32, ticket, entries),
                Event::Drain(kept) => entries.0.retain(|it| it.counter != Counter::Address || Some(it.queue) == kept),
                Event::Call => {
                    entries.0.retain(|it| matches!(it.counter, Counter::Store | Counter::Async | Counter::Tensor));
                    if self.model.counters.has(Counter::Store) {
                        self.issue(node as u32, Ticket::new(Counter::Store, Queue::None), entries);
                    }
                }
            }
            if entries.0.len() > IN_FLIGHT {
                return Crossing { is_given_up: true, ..crossing };
            }
        }
        crossing
    }
}
