//! The operations that may be in flight at one place.
//!
//! An operation in a queue has an age: how many of that queue have been issued since, on the path with the fewest.
//! While it is in flight so are they, so a wait for a count no greater than its age retires it, whatever else shares
//! the counter. One in no queue is retired only by a wait for zero.

use std::ops::Range;

use gfxasm_flow::{FoldedSet, Lattice};

use super::counters::{Counter, Wait};
use super::issue::BOTH_HALVES;

/// Operations of one queue leave their counter in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    None,
    Memory,
    Lds,
    Gds,
    Colour,
    Position,
    Parameter,
}

/// An operation's place on a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub counter: Counter,
    pub queue: Queue,
    pub age: u8,
}

impl Ticket {
    pub fn new(counter: Counter, queue: Queue) -> Ticket {
        Ticket { counter, queue, age: 0 }
    }

    pub fn is_retired_by(&self, wait: &Wait) -> bool {
        wait.get(self.counter).is_some_and(|count| count <= self.age)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// It will write the registers.
    Result,
    /// It has yet to read them.
    Source,
    /// It writes no register.
    Effect,
    /// It stores to scratch.
    ScratchStore,
    /// It is a flat store or a call, and so may store to scratch.
    MaybeScratchStore,
    /// It writes LDS, and nothing has waited on its counter since.
    UnwaitedLds,
    /// A caller's load may write the registers.
    Inherited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operation {
    pub node: u32,
    pub role: Role,
    pub first: u16,
    pub end: u16,
    /// Bit 0 for the registers' low halves and bit 1 for the high.
    pub halves: u8,
    pub ticket: Ticket,
    /// For a source, the ticket of the whole operation, which has read all when it is complete.
    pub completion: Option<Ticket>,
}

impl Operation {
    /// One without registers.
    pub fn bare(node: usize, role: Role, ticket: Ticket) -> Operation {
        Operation { node: node as u32, role, first: 0, end: 0, halves: BOTH_HALVES, ticket, completion: None }
    }

    pub fn registers(&self) -> Range<usize> {
        self.first.into()..self.end.into()
    }

    /// Whether either of its tickets is older than that of another with the same key.
    #[inline]
    fn is_older_than(&self, other: &Operation) -> bool {
        self.ticket.age > other.ticket.age || self.completion.map(|it| it.age) > other.completion.map(|it| it.age)
    }

    /// Of two operations with one key, the younger stands for both.
    #[inline]
    fn key(&self) -> u64 {
        let of = |ticket: Ticket| (ticket.counter as u64) << 4 | ticket.queue as u64;
        let registers = u64::from(self.first) << 48 | u64::from(self.end) << 32 | u64::from(self.halves) << 24;
        registers | (self.role as u64) << 16 | of(self.ticket) << 8 | self.completion.map_or(0xff, of)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Flight {
    /// In the order of their keys.
    operations: Vec<Operation>,
    /// On some path an access can be replayed after other instructions than accesses have run.
    pub replays_across: bool,
    /// On some path a wait has followed a load straight into LDS. Later loads may then be filling another buffer.
    pub has_awaited_lds: bool,
}

impl Clone for Flight {
    fn clone(&self) -> Flight {
        Flight { operations: self.operations.clone(), ..*self }
    }

    fn clone_from(&mut self, other: &Flight) {
        self.operations.clone_from(&other.operations);
        (self.replays_across, self.has_awaited_lds) = (other.replays_across, other.has_awaited_lds);
    }
}

/// Two flights are equal if they need the same waits, whichever instructions put them so.
impl PartialEq for Flight {
    fn eq(&self, other: &Flight) -> bool {
        let nameless = |operation: &Operation| Operation { node: 0, ..*operation };
        self.replays_across == other.replays_across
            && self.operations.iter().map(nameless).eq(other.operations.iter().map(nameless))
    }
}

impl Flight {
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// Whether a load straight into LDS has had no wait since. Operations without registers come first.
    pub fn has_unwaited_lds(&self) -> bool {
        self.operations.iter().take_while(|it| it.end == 0).any(|it| it.role == Role::UnwaitedLds)
    }

    pub fn registers(&self) -> FoldedSet {
        self.operations.iter().fold(FoldedSet::default(), |all, it| all.union(&FoldedSet::of(it.registers())))
    }

    pub fn add(&mut self, operation: Operation) {
        // The first register, which is the top of the key, nearly always decides.
        let mut index = self.operations.partition_point(|known| known.first < operation.first);
        let key = operation.key();
        index += self.operations[index..].iter().take_while(|known| known.key() < key).count();
        match self.operations.get_mut(index) {
            Some(known) if known.key() == key => *known = operation,
            _ => self.operations.insert(index, operation),
        }
    }

    pub fn forget(&mut self, is_over: impl Fn(&Operation) -> bool) {
        self.operations.retain(|operation| !is_over(operation));
    }

    /// Counts one more operation in a queue, on a counter that holds no more than `largest`.
    pub fn issue(&mut self, counter: Counter, queue: Queue, largest: u8) {
        if queue == Queue::None {
            return;
        }
        let stays = |ticket: &mut Ticket| {
            let is_behind = (ticket.counter, ticket.queue) == (counter, queue);
            ticket.age += u8::from(is_behind);
            !is_behind || ticket.age < largest
        };
        self.operations
            .retain_mut(|operation| stays(&mut operation.ticket) && operation.completion.as_mut().is_none_or(stays));
    }

    pub fn wait(&mut self, wait: &Wait, mut retired: impl FnMut(&Operation)) {
        // Addresses are translated in order, so an access that is complete vouches for those before it.
        let is_complete = |operation: &Operation| operation.completion.is_some_and(|it| it.is_retired_by(wait));
        let mut implied = *wait;
        for operation in self.operations.iter().filter(|it| is_complete(it) && it.ticket.counter == Counter::Address) {
            implied.require(Counter::Address, operation.ticket.age + 1);
        }
        self.operations.retain(|operation| {
            if operation.role == Role::UnwaitedLds {
                let is_awaited = wait.get(operation.ticket.counter).is_some();
                self.has_awaited_lds |= is_awaited;
                return !is_awaited;
            }
            if operation.ticket.is_retired_by(wait) {
                retired(operation);
            }
            !operation.ticket.is_retired_by(&implied) && !is_complete(operation)
        });
    }
}

impl Lattice for Flight {
    fn records(&self) -> usize {
        self.operations.len()
    }

    fn covers(&self, other: &Flight) -> bool {
        let mut known = self.operations.iter();
        let is_covered = |new: &Operation| {
            let key = new.key();
            known.find(|old| old.key() >= key).is_some_and(|old| old.key() == key && !old.is_older_than(new))
        };
        self.replays_across >= other.replays_across
            && self.has_awaited_lds >= other.has_awaited_lds
            && other.operations.iter().all(is_covered)
    }

    fn join(&mut self, other: &Flight) -> bool {
        if self.covers(other) {
            return false;
        }
        self.replays_across |= other.replays_across;
        self.has_awaited_lds |= other.has_awaited_lds;
        let mut joined = Vec::with_capacity(self.operations.len().max(other.operations.len()));
        let mut known = self.operations.iter().copied().peekable();
        for new in &other.operations {
            let key = new.key();
            joined.extend(std::iter::from_fn(|| known.next_if(|old| old.key() < key)));
            let mut kept = known.next_if(|old| old.key() == key).unwrap_or(*new);
            if new.ticket.age < kept.ticket.age {
                (kept.ticket, kept.node) = (new.ticket, new.node);
            }
            if new.completion.map(|it| it.age) < kept.completion.map(|it| it.age) {
                kept.completion = new.completion;
            }
            joined.push(kept);
        }
        joined.extend(known);
        self.operations = joined;
        true
    }
}
