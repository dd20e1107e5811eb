//! Instructions that need earlier operations to be complete though they share no register with them: barriers, the
//! release of VGPRs, and what must not be replayed.

use gfxasm_flow::{Decoded, Node};
use gfxasm_isa::{Flow, MemoryEffect, Operation as Kind, Table, Trait, Unit};

use super::conflicts::Conflict;
use super::counters::Counter;
use super::flight::{Flight, Operation, Queue, Role};
use super::{BARRIER_WAIT, DEALLOC_WAIT, LDS_LOAD_WAIT, Model, REPLAY_DRAIN, RETURN_WAIT, SYSTEM_STORE_WAIT};
use crate::Rule;
use crate::described::value_of;
use crate::search::Encounter;

/// The bit of `s_sleep` that makes it sleep until it is woken.
const SLEEP_FOREVER: u32 = 1 << 15;

type NodeTest = fn(&Node) -> bool;

fn reads_lds(node: &Node) -> bool {
    match node.unit() {
        Unit::Lds => !node.on_gds() && matches!(node.memory(), MemoryEffect::Load | MemoryEffect::Atomic),
        _ => matches!(node.counter(), Counter::Async | Counter::Tensor) && !node.has(Trait::ToLds),
    }
}

fn writes_lds(node: &Node) -> bool {
    let stores = node.unit() == Unit::Lds && matches!(node.memory(), MemoryEffect::Store | MemoryEffect::Atomic);
    (stores && !node.on_gds()) || node.has(Trait::ToLds)
}

/// Whether the wave tells the others here that it has come to a barrier. It may wait for them later.
fn arrives_at_barrier(node: &Node) -> bool {
    node.has(Trait::Barrier) && node.operation() != Kind::SBarrierWait
}

/// Whether an instruction may have to wait for an operation with which it shares no register.
#[inline(always)]
pub(super) fn may_need_order(function: &Decoded, index: usize) -> bool {
    let node = &function.nodes[index];
    match node.unit() {
        Unit::Valu => false,
        Unit::Salu => {
            node.has(Trait::Barrier)
                || node.flow() == Flow::IndirectBranch && function.returns_at(index)
                || node.operation() == Kind::SSendmsg
        }
        _ => true,
    }
}

impl Model<'_> {
    /// Whether such an access may come between this barrier and the next.
    fn follows_barrier(&self, barrier: usize, is_wanted: NodeTest) -> bool {
        let judge = |later: usize| match &self.function.nodes[later] {
            node if is_wanted(node) => Encounter::Found,
            node if arrives_at_barrier(node) => Encounter::Stop,
            _ => Encounter::Onward,
        };
        self.search.after(barrier, judge) == Some(true)
    }

    /// Whether a loop can issue this load into LDS again without any wait on its counter.
    pub(super) fn loops_without_wait(&self, load: usize, counter: Counter) -> bool {
        let waits =
            |node: usize| self.counters.wait_of(&self.function.nodes[node]).is_some_and(|it| it.get(counter).is_some());
        let judge = |later: usize| match () {
            _ if later == load => Encounter::Found,
            _ if waits(later) => Encounter::Stop,
            _ => Encounter::Onward,
        };
        self.search.after(load, judge) == Some(true)
    }

    /// Adds the operations that this instruction has to wait for, whatever their registers.
    pub(super) fn unordered(&self, index: usize, flight: &Flight, conflicts: &mut Vec<Conflict>) {
        let node = &self.function.nodes[index];
        let earlier = |operation: &Operation| &self.function.nodes[operation.node as usize];
        let mut add = |rule: &'static Rule, is_open: &dyn Fn(&Operation) -> bool| {
            conflicts.extend(flight.operations().iter().filter(|it| is_open(it)).map(|it| Conflict::whole(rule, it)));
        };
        let has_any = |is_open: &dyn Fn(&Operation) -> bool| flight.operations().iter().any(is_open);
        let is_unwaited = |it: &Operation| it.role == Role::UnwaitedLds;
        if node.unit() == Unit::Lds {
            if flight.has_unwaited_lds() && reads_lds(node) {
                add(&LDS_LOAD_WAIT, &is_unwaited);
            }
        } else if arrives_at_barrier(node) && self.conditions.has_several_waves {
            if flight.has_unwaited_lds() && self.follows_barrier(index, reads_lds) {
                add(&LDS_LOAD_WAIT, &is_unwaited);
            }
            let pairs: [[NodeTest; 2]; 2] = [[reads_lds, writes_lds], [writes_lds, reads_lds]];
            for [is_earlier, is_later] in pairs {
                let is_open = |it: &Operation| {
                    it.ticket.queue == Queue::Lds && earlier(it).unit() == Unit::Lds && is_earlier(earlier(it))
                };
                if has_any(&is_open) && self.follows_barrier(index, is_later) {
                    add(&BARRIER_WAIT, &is_open);
                }
            }
        } else if self.orders_system_stores && node.memory() == MemoryEffect::Store {
            if node.modifier("scope") == value_of(&self.function.isa, Table::Scopes, "SCOPE_SYS") {
                let is_access = |it: &Operation| matches!(it.role, Role::Result | Role::Effect);
                add(&SYSTEM_STORE_WAIT, &|it| {
                    is_access(it) && !matches!(it.ticket.counter, Counter::Lds | Counter::Export)
                });
            }
        } else if node.flow() == Flow::IndirectBranch && self.function.returns_at(index) {
            add(&RETURN_WAIT, &|it| it.role == Role::Result);
        } else if node.operation() == Kind::SSendmsg
            && node.immediate() == value_of(&self.function.isa, Table::Messages, "MSG_DEALLOC_VGPRS")
        {
            add(&DEALLOC_WAIT, &|it| matches!(it.role, Role::ScratchStore | Role::MaybeScratchStore));
        }
    }

    /// The accesses that may yet be replayed, if this instruction must not come before they are past that.
    pub(super) fn undrained(&self, index: usize, flight: &Flight) -> Vec<Conflict> {
        let node = &self.function.nodes[index];
        let is_atomic = node.memory() == MemoryEffect::Atomic && node.unit().is_vector_memory();
        let needs_all = match node.operation() {
            Kind::SSleep => node.immediate().is_some_and(|bits| bits & SLEEP_FOREVER != 0),
            Kind::SPrefetchData | Kind::SPrefetchDataPcRel | Kind::SPrefetchInst | Kind::SPrefetchInstPcRel => true,
            _ => false,
        };
        if !needs_all && !is_atomic {
            return Vec::new();
        }
        // A replay repeats all that follows the faulting access. Only a run of atomics keeps track of which are done.
        let is_plain = |it: &Operation| {
            it.ticket.queue == Queue::Memory && self.function.nodes[it.node as usize].memory() != MemoryEffect::Atomic
        };
        let open = flight
            .operations()
            .iter()
            .filter(|it| it.ticket.counter == Counter::Address && (needs_all || is_plain(it)));
        open.map(|it| Conflict::whole(&REPLAY_DRAIN, it)).collect()
    }
}
