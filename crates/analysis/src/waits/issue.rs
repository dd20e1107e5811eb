//! What each kind of instruction puts in flight.

use std::ops::Range;

use gfxasm_flow::{FoldedSet, Node};
use gfxasm_isa::{Access, Flow, Half, Instruction, MemoryEffect, OperandRole, Operation as Kind, Trait, Unit, code};
use gfxasm_target::Version;

use super::Model;
use super::counters::{Counter, Counters};
use super::flight::{Flight, Operation, Queue, Role, Ticket};

pub(super) const BOTH_HALVES: u8 = 3;

/// The halves of its registers that an access touches.
pub fn halves(node: &Instruction, access: &Access) -> u8 {
    let Some(slot) = access.slot else { return BOTH_HALVES };
    match node.half() {
        _ if slot.half.exists() => 1 << u8::from(node.bits().bit(slot.half)),
        _ if !matches!(slot.role, OperandRole::Result | OperandRole::Data) => BOTH_HALVES,
        Half::Both => BOTH_HALVES,
        Half::Low => 1,
        Half::High => 2,
    }
}

fn queue(node: &Instruction) -> Queue {
    match node.unit() {
        Unit::Salu | Unit::Smem => Queue::None,
        Unit::Lds if node.on_gds() => Queue::Gds,
        Unit::Lds | Unit::LdsDirect => Queue::Lds,
        Unit::Export if node.exports_position() => Queue::Position,
        Unit::Export if node.exports_parameter() => Queue::Parameter,
        Unit::Export => Queue::Colour,
        _ => Queue::Memory,
    }
}

/// Whether the hardware waits before this instruction until every address is translated, in any mode.
#[inline]
pub(super) fn always_drains(node: &Node) -> bool {
    node.flow() != Flow::Next
        || node.form().has_any(&[Trait::Barrier, Trait::Messages])
        || node.hardware_field().is_some()
        || node.operation() == Kind::SSetVgprMsb
}

impl Counters {
    /// Where an instruction counts until it is complete. Only a flat access has two places.
    #[inline]
    pub fn tickets(&self, node: &Instruction, flat_reaches_lds: bool) -> [Option<Ticket>; 2] {
        let ticket = |counter, queue| Some(Ticket::new(self.folded(counter), queue));
        match node.pending_counter() {
            Counter::None => [None, None],
            counter if node.unit() != Unit::Flat || !flat_reaches_lds => [ticket(counter, queue(node)), None],
            counter if self.isa.processor().is_at_least(10, 0) => {
                [ticket(counter, Queue::Memory), ticket(Counter::Lds, Queue::Lds)]
            }
            counter => [ticket(counter, Queue::None), ticket(Counter::Lds, Queue::None)],
        }
    }

    /// Whether the instruction is a load whose result is sure to arrive after that of the one `before`.
    pub fn lands_after(
        &self,
        node: &Instruction,
        tickets: [Option<Ticket>; 2],
        before: &Instruction,
        earlier: Ticket,
    ) -> bool {
        let [Some(ticket), None] = tickets else { return false };
        let shares_queue = (ticket.counter, ticket.queue) == (earlier.counter, earlier.queue);
        // Before gfx12 one counter holds the results of three paths.
        let path = |node: &Instruction| Some(node.counter()).filter(|it| matches!(it, Counter::Sample | Counter::Ray));
        let processor = self.isa.processor();
        // gfx1150 to gfx1152 may take a plain sample past the sampler, and so by either path.
        let may_bypass = |node: &Instruction| {
            matches!(node.operation(), Kind::ImageSample | Kind::ImageSampleL | Kind::ImageSampleLz)
                && matches!(processor.version(), Version { major: 11, minor: 5, stepping: ..3 })
        };
        let shares_path =
            !processor.is_at_least(10, 0) || (path(node) == path(before) && !may_bypass(node) && !may_bypass(before));
        match ticket.queue {
            Queue::Memory => shares_queue && shares_path && !self.are_split,
            queue => shares_queue && queue != Queue::None && before.unit() != Unit::Flat,
        }
    }
}

impl Model<'_> {
    pub(super) fn tickets(&self, index: usize) -> [Option<Ticket>; 2] {
        self.counters.tickets(&self.function.nodes[index], self.conditions.flat_reaches_lds)
    }

    /// Drops the sources that the hardware itself waits for before this instruction.
    pub(super) fn drain_addresses(&self, index: usize, flight: &mut Flight) {
        let node = &self.function.nodes[index];
        let (is_scalar, is_vector) = (node.unit() == Unit::Smem, node.unit().is_vector_memory());
        let drains = always_drains(node) || !(flight.replays_across || is_scalar || is_vector);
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

    /// What a callee that keeps the calling convention does: it waits for all but stores and transfers that count apart.
    pub(super) fn call(&self, index: usize, flight: &mut Flight) {
        flight.forget(|it| !matches!(it.ticket.counter, Counter::Store | Counter::Async | Counter::Tensor));
        if self.conditions.has_scratch && self.counters.has(Counter::Store) {
            flight.add(Operation::bare(index, Role::MaybeScratchStore, Ticket::new(Counter::Store, Queue::Memory)));
        }
    }

    /// Puts an instruction in flight and its registers in `busy`, and says whether it counts at all.
    #[inline]
    pub(super) fn issue(&self, index: usize, flight: &mut Flight, busy: &mut FoldedSet) -> bool {
        let counts = self.function.nodes[index].counter() != Counter::None;
        if counts {
            self.issue_counted(index, flight, busy);
        }
        counts
    }

    fn issue_counted(&self, index: usize, flight: &mut Flight, busy: &mut FoldedSet) {
        let (node, tickets) = (&self.function.nodes[index], self.tickets(index));
        let bare = |role, ticket| Operation::bare(index, role, ticket);
        let mut on = |access: &Access, role, ticket| {
            *busy = busy.union(&FoldedSet::of(access.numbers()));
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
            if node.has(Trait::ToLds) && (!flight.has_awaited_lds || self.loops_without_wait(index, ticket.counter)) {
                flight.add(bare(Role::UnwaitedLds, Ticket { queue: Queue::None, ..ticket }));
            }
        }

        let Some(whole) = tickets[0] else { return };
        let processor = self.function.isa.processor();
        if whole.counter == Counter::Store {
            match node.unit() {
                Unit::Scratch => flight.add(bare(Role::ScratchStore, whole)),
                Unit::Flat if self.conditions.has_scratch => flight.add(bare(Role::MaybeScratchStore, whole)),
                _ => {}
            }
        }
        // Neither LLVM nor shipped kernels wait on xcnt for an asynchronous transfer.
        let may_be_replayed = self.replays && whole.counter != Counter::Async;
        let is_vector = node.unit().is_vector_memory();
        let stores = matches!(node.memory(), MemoryEffect::Store | MemoryEffect::Atomic);
        let is_lanes = |access: &Access| !access.is_scalar() || access.registers.first == code::EXEC;
        let is_data = |access: &Access| access.slot.is_some_and(|slot| slot.role == OperandRole::Data);
        let mut hold = |ticket: Ticket, is_held: &dyn Fn(&Access) -> bool| {
            let completion = Some(whole).filter(|_| ticket != whole);
            if completion.is_some() {
                count(flight, ticket);
            }
            for access in self.function.reads(index).filter(|access| is_held(access)) {
                flight.add(Operation { completion, ..on(access, Role::Source, ticket) });
            }
        };
        if node.unit() == Unit::Export {
            hold(whole, &is_lanes);
        } else if node.on_gds() {
            hold(Ticket::new(Counter::Export, Queue::Gds), &is_lanes);
        } else if is_vector && !processor.is_at_least(7, 0) && stores {
            hold(Ticket::new(Counter::Export, Queue::Memory), &is_data);
        } else if may_be_replayed && (is_vector || (node.unit(), node.memory()) == (Unit::Smem, MemoryEffect::Load)) {
            let queue = if is_vector { Queue::Memory } else { Queue::None };
            let is_tied = |access: &Access| access.written && node.memory() != MemoryEffect::Atomic;
            hold(Ticket::new(Counter::Address, queue), &|access| !is_tied(access));
        }
    }
}
