//! What each kind of instruction puts in flight.

use std::ops::Range;

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Flow, RegisterFile, Spelled, Table, Trait, code};

use super::Model;
use super::counters::Counter;
use super::flight::{Flight, Operation, Queue, Role, Ticket};
use crate::registers::RegisterSet;
use crate::{Access, Node};

const VECTOR_MEMORY: [Trait; 5] = [Trait::Buffer, Trait::Image, Trait::Flat, Trait::Global, Trait::Scratch];

const COUNTED: [Trait; 13] = {
    use Trait::*;
    [Buffer, Image, Flat, Global, Scratch, Smem, Lds, LdsDirect, Export, Tensor, Messages, Invalidates, WritesBack]
};

pub(super) const BOTH_HALVES: u8 = 3;

/// The halves of its registers that an access touches.
pub(super) fn halves(node: &Node, access: &Access) -> u8 {
    let Some(slot) = access.slot else { return BOTH_HALVES };
    let is_data = || access.written || slot.name.text().contains("data");
    match () {
        _ if slot.half.exists() => 1 << u8::from(node.bits().bit(slot.half)),
        _ if node.has(Trait::HighHalf) && is_data() => 2,
        _ if node.has(Trait::LowHalf) && is_data() => 1,
        _ => BOTH_HALVES,
    }
}

fn is_gds(node: &Node) -> bool {
    node.has(Trait::Lds) && node.modifier("gds") == Some(1)
}

/// The path by which a load from memory writes its result.
pub(super) fn return_path(node: &Node) -> Counter {
    match () {
        _ if !node.has(Trait::Image) => Counter::Load,
        _ if node.has(Trait::Ray) => Counter::Ray,
        _ if node.has(Trait::Sampler) || node.has(Trait::Multisampled) => Counter::Sample,
        _ => Counter::Load,
    }
}

fn export_queue(node: &Node) -> Queue {
    let (target, targets) = (node.immediate().unwrap_or(0), node.isa().names(Table::ExportTargets));
    let named =
        targets.iter().find(|it| (it.value..=it.value + u32::from(it.high.saturating_sub(it.low))).contains(&target));
    match named.map(|named| named.name.bytes()) {
        Some(b"pos") => Queue::Position,
        Some(b"param") => Queue::Parameter,
        _ => Queue::Colour,
    }
}

impl Model<'_> {
    /// Where an instruction counts until it is complete. Only a flat access has two places.
    pub(super) fn tickets(&self, index: usize) -> [Option<Ticket>; 2] {
        let node = &self.function.nodes[index];
        let ticket = |counter, queue| Some(Ticket::new(self.counters.folded(counter), queue));
        let accesses_memory = node.form().has_any(&[Trait::Load, Trait::Store, Trait::Atomic, Trait::ToLds]);
        let first = match () {
            _ if node.has(Trait::Tensor) => ticket(Counter::Tensor, Queue::Memory),
            _ if node.has(Trait::Asynchronous) => ticket(Counter::Async, Queue::Memory),
            _ if node.has(Trait::Invalidates) => ticket(Counter::Load, Queue::Memory),
            _ if node.has(Trait::WritesBack) => ticket(Counter::Store, Queue::Memory),
            _ if node.has(Trait::Smem) || node.has(Trait::Messages) => ticket(Counter::Scalar, Queue::None),
            _ if node.has(Trait::Lds) => ticket(Counter::Lds, if is_gds(node) { Queue::Gds } else { Queue::Lds }),
            _ if node.has(Trait::LdsDirect) => ticket(Counter::Export, Queue::Lds),
            _ if node.has(Trait::Export) => ticket(Counter::Export, export_queue(node)),
            _ if node.form().has_any(&VECTOR_MEMORY) && (accesses_memory || node.has(Trait::Image)) => {
                let stores = node.form().has_any(&[Trait::Store, Trait::Atomic]) && !node.has(Trait::ToLds);
                let only_stores = stores && self.function.writes(index).next().is_none();
                let counter = if only_stores { Counter::Store } else { return_path(node) };
                if node.has(Trait::Flat) && self.conditions.flat_reaches_lds {
                    return match self.function.isa.processor().is_at_least(10, 0) {
                        true => [ticket(counter, Queue::Memory), ticket(Counter::Lds, Queue::Lds)],
                        false => [ticket(counter, Queue::None), ticket(Counter::Lds, Queue::None)],
                    };
                }
                ticket(counter, Queue::Memory)
            }
            _ => None,
        };
        [first, None]
    }

    /// Drops the sources that the hardware itself waits for before this instruction.
    pub(super) fn drain_addresses(&self, index: usize, flight: &mut Flight) {
        let node = &self.function.nodes[index];
        let uses_hardware_register = || node.form().operands().any(|slot| slot.kind == Kind::HardwareRegister);
        let drains = node.flow() != Flow::Next
            || node.form().has_any(&[Trait::Barrier, Trait::Messages])
            || (node.has(Trait::Salu) && uses_hardware_register());
        let (is_scalar, is_vector) = (node.has(Trait::Smem), node.form().has_any(&VECTOR_MEMORY));
        if drains || is_scalar || is_vector {
            // Scalar and vector accesses are never being translated at the same time.
            let goes_on = |queue| !drains && is_scalar == (queue == Queue::None);
            flight.forget(|it| it.ticket.counter == Counter::Address && !goes_on(it.ticket.queue));
        }
        // A vector load into a register that an earlier access reads is held until that one is translated.
        for result in self.function.writes(index).filter(|_| is_vector).map(Access::numbers) {
            let is_overwritten =
                |it: &&Operation| it.registers().start < result.end && result.start < it.registers().end;
            let held = flight.operations().iter().filter(|it| it.ticket.counter == Counter::Address);
            if let Some(age) = held.filter(is_overwritten).map(|it| it.ticket.age).min() {
                flight.forget(|it| it.ticket.counter == Counter::Address && it.ticket.age >= age);
            }
        }
    }

    /// Puts an instruction in flight and its registers in `busy`, and says whether it counts at all.
    #[inline]
    pub(super) fn issue(&self, index: usize, flight: &mut Flight, busy: &mut RegisterSet) -> bool {
        let counts = self.function.nodes[index].form().has_any(&COUNTED);
        if counts {
            self.issue_counted(index, flight, busy);
        }
        counts
    }

    fn issue_counted(&self, index: usize, flight: &mut Flight, busy: &mut RegisterSet) {
        let (node, tickets) = (&self.function.nodes[index], self.tickets(index));
        let bare = |role, ticket| Operation {
            node: index as u32,
            role,
            first: 0,
            end: 0,
            halves: BOTH_HALVES,
            ticket,
            completion: None,
        };
        let mut on = |access: &Access, role, ticket| {
            busy.insert(access.numbers());
            let Range { start, end } = access.numbers();
            Operation { first: start as u16, end: end as u16, ..bare(role, ticket) }
        };
        let count = |flight: &mut Flight, ticket: Ticket| {
            flight.issue(ticket.counter, ticket.queue, self.counters.largest(ticket.counter));
        };
        for ticket in tickets.into_iter().flatten() {
            count(flight, ticket);
            let mut results = self.function.writes(index).peekable();
            if results.peek().is_none() {
                flight.add(bare(Role::Effect, ticket));
            }
            for access in results {
                flight.add(Operation { halves: halves(node, access), ..on(access, Role::Result, ticket) });
            }
            if node.has(Trait::ToLds) || (node.has(Trait::Tensor) && node.has(Trait::Load)) {
                flight.add(bare(Role::UnwaitedLds, Ticket { queue: Queue::None, ..ticket }));
            }
        }

        let Some(whole) = tickets[0] else { return };
        let processor = self.function.isa.processor();
        let is_vector = node.form().has_any(&VECTOR_MEMORY);
        let is_lanes = |access: &Access| !access.is_scalar() || access.registers.first == code::EXEC;
        let is_data = |access: &Access| {
            access.registers.file != RegisterFile::Scalar && access.slot.is_some_and(|slot| slot.name.is(b"vdata"))
        };
        let mut hold = |ticket: Ticket, is_held: &dyn Fn(&Access) -> bool| {
            let completion = Some(whole).filter(|_| ticket != whole);
            if completion.is_some() {
                count(flight, ticket);
            }
            for access in self.function.reads(index).filter(|access| is_held(access)) {
                flight.add(Operation { completion, ..on(access, Role::Source, ticket) });
            }
        };
        if node.has(Trait::Export) {
            hold(whole, &is_lanes);
        } else if is_gds(node) {
            hold(Ticket::new(Counter::Export, Queue::Gds), &is_lanes);
        } else if is_vector && !processor.is_at_least(7, 0) && node.form().has_any(&[Trait::Store, Trait::Atomic]) {
            hold(Ticket::new(Counter::Export, Queue::Memory), &is_data);
        } else if self.replays
            && (is_vector || (node.has(Trait::Smem) && node.has(Trait::Load)))
            && !node.has(Trait::Tensor)
        {
            let queue = if is_vector { Queue::Memory } else { Queue::None };
            let is_tied = |access: &Access| access.written && !node.has(Trait::Atomic);
            hold(Ticket::new(Counter::Address, queue), &|access| !is_tied(access));
        }
    }
}
