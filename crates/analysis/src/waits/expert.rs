//! Expert scheduling mode, from gfx12 on: hardware does not hold memory instructions and the vector ALU back for each
//! other's VGPRs, and the code waits on va_vdst and vm_vsrc instead.

use gfxasm_flow::{Exit, Lattice, Node};
use gfxasm_isa::{Access, HazardClass, MatrixKind, OperandRole, Operation, Spelled, Unit};

use super::counters::Counter;
use super::flight::{Queue, Ticket};
use super::paths::{Crossing, Follower};
use super::{EXPERT_MEMORY_SOURCE, EXPERT_VALU_RESULT, EXPERT_VALU_SOURCE, Model, mode_set_by};
use crate::described::{name_of, plain_form};
use crate::findings::Findings;
use crate::{Finding, Rule};

/// The instructions of one pipe leave their counter in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Pipe {
    Main,
    Transcendental,
    /// A WMMA with a small result. One with a large result is in order with the main pipe.
    Matrix,
    Flat,
    Described,
    Lds,
}

/// The two counters, as their fields of `s_wait_alu` and their largest counts.
const COUNTERS: [(&str, u8); 2] = [("depctr_va_vdst", 15), ("depctr_vm_vsrc", 7)];
const ALU: usize = 0;
const MEMORY: usize = 1;

/// From so many VGPRs of result on, a WMMA completes after all that came before it, and before what follows in the main pipe.
const ORDERED_RESULT: u16 = 8;

impl Pipe {
    fn counter(self) -> usize {
        if self < Pipe::Flat { ALU } else { MEMORY }
    }
}

/// An ALU instruction that may not be complete, or a memory instruction that may not have read its VGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pending {
    node: u32,
    pipe: Pipe,
    /// By how much its pipe has raised the counter since, on the path with the least.
    age: u8,
    /// Where a memory instruction counts until it is complete, and so has surely read all.
    completion: Option<Ticket>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pipes {
    /// On some path.
    is_expert: bool,
    /// By node and pipe.
    pending: Vec<Pending>,
}

impl Lattice for Pipes {
    fn join(&mut self, other: &Pipes) -> bool {
        let before = self.clone();
        self.is_expert |= other.is_expert;
        other.pending.iter().for_each(|&new| self.add(new));
        *self != before
    }

    fn records(&self) -> usize {
        self.pending.len()
    }
}

impl Pipes {
    fn add(&mut self, new: Pending) {
        match self.pending.binary_search_by_key(&(new.node, new.pipe), |it| (it.node, it.pipe)) {
            Ok(at) => {
                let old = &mut self.pending[at];
                old.age = old.age.min(new.age);
                old.completion = [old.completion, new.completion].into_iter().flatten().min_by_key(|it| it.age);
            }
            Err(at) => self.pending.insert(at, new),
        }
    }

    fn wait(&mut self, counter: usize, count: u8) {
        self.pending.retain(|it| it.pipe.counter() != counter || it.age < count);
    }

    /// Puts those that are sure to be complete before the next instruction of the main pipe into that pipe.
    fn order_before_next(&mut self, is_ordered: impl Fn(&Pending) -> bool) {
        let is_moved = |it: &Pending| matches!(it.pipe, Pipe::Transcendental | Pipe::Matrix) && is_ordered(it);
        let Some(first) = self.pending.iter().position(is_moved) else { return };
        let moved: Vec<Pending> = self.pending.extract_if(first.., |it| is_moved(it)).collect();
        moved.into_iter().for_each(|it| self.add(Pending { pipe: Pipe::Main, age: 0, ..it }));
    }
}

pub(super) struct ExpertMode<'a>(pub &'a Model<'a>);

/// For an instruction that sets the scheduling mode: whether it is known to choose mode 2.
#[inline]
pub(super) fn sets_expert_mode(node: &Node) -> Option<bool> {
    mode_set_by(node, "HW_REG_WAVE_SCHED_MODE", 1).map(|bits| bits.is_some_and(|bits| bits & 3 == 2))
}

fn is_vector(access: &&Access) -> bool {
    !access.is_scalar()
}

impl ExpertMode<'_> {
    #[inline]
    fn may_conflict(&self, index: usize, earlier: &Pending) -> bool {
        self.0.function.footprint(index).may_conflict(self.0.function.footprint(earlier.node as usize))
    }

    fn pipe_of(&self, node: &Node) -> Option<Pipe> {
        Some(match node.unit() {
            Unit::Valu if node.hazard() == HazardClass::VectorNop => return None,
            Unit::Valu if node.hazard() == HazardClass::Transcendental => Pipe::Transcendental,
            // gfx12.5, which alone has xcnt, has a unit of its own for factors of up to 16 bits.
            Unit::Valu if node.matrix() == MatrixKind::Wmma && self.0.counters.has(Counter::Address) => {
                let factor = node.form().operands().find(|slot| slot.role == OperandRole::FactorA);
                let is_narrow = factor.and_then(|slot| node.form().element_of(slot)).is_none_or(|it| it.bits < 32);
                if is_narrow { Pipe::Matrix } else { Pipe::Main }
            }
            Unit::Valu => Pipe::Main,
            Unit::Flat | Unit::Global | Unit::Scratch => Pipe::Flat,
            Unit::Buffer | Unit::Image | Unit::Tensor => Pipe::Described,
            Unit::Lds => Pipe::Lds,
            _ => return None,
        })
    }

    fn apply_waits(&self, node: &Node, pipes: &mut Pipes) {
        if node.operation() == Operation::SWaitAlu {
            for (name, count, _) in node.counters() {
                COUNTERS
                    .iter()
                    .position(|it| it.0 == name)
                    .into_iter()
                    .for_each(|counter| pipes.wait(counter, count as u8));
            }
        } else if node.operation() == Operation::SWaitIdle {
            pipes.pending.clear();
        } else if node.unit() == Unit::LdsDirect {
            pipes.wait(ALU, node.allowed_valus() as u8);
            pipes.wait(MEMORY, if node.waits_for_sources() { 0 } else { u8::MAX });
        } else if let Some(wait) = self.0.counters.wait_of(node) {
            // A pipe reads in order, so an access that is complete vouches for those before it.
            for pipe in [Pipe::Flat, Pipe::Described, Pipe::Lds] {
                let is_complete =
                    |it: &&Pending| it.pipe == pipe && it.completion.is_some_and(|it| it.is_retired_by(&wait));
                if let Some(age) = pipes.pending.iter().filter(is_complete).map(|it| it.age).min() {
                    pipes.pending.retain(|it| it.pipe != pipe || it.age < age);
                }
            }
        }
    }

    /// The rule that a node breaks by coming after `earlier`, with its own access and the other's.
    fn clash(&self, index: usize, pipe: Option<Pipe>, earlier: &Pending) -> Option<(&'static Rule, &Access, &Access)> {
        let function = self.0.function;
        if earlier.pipe.counter() == MEMORY && pipe == Some(earlier.pipe) {
            return None;
        }
        let pairs = function.accesses(index).iter().filter(is_vector).flat_map(|own| {
            let others = function.accesses(earlier.node as usize).iter();
            others.filter(|other| other.overlaps(own.registers)).map(move |other| (own, other))
        });
        let is_load = function.nodes[earlier.node as usize].memory() == gfxasm_isa::MemoryEffect::Load;
        let clashes = pairs.filter_map(|(own, other)| match earlier.pipe.counter() {
            ALU if other.written => Some((&EXPERT_VALU_RESULT, own, other)),
            ALU if own.written => Some((&EXPERT_VALU_SOURCE, own, other)),
            // A load into half a register merges when it lands: it reads nothing of it now.
            MEMORY if own.written && other.read && !(other.written && is_load) => {
                Some((&EXPERT_MEMORY_SOURCE, own, other))
            }
            _ => None,
        });
        clashes.min_by_key(|clash| clash.0 == &EXPERT_VALU_SOURCE)
    }

    fn finding(
        &self,
        index: usize,
        earlier: &Pending,
        (rule, own, other): (&'static Rule, &Access, &Access),
    ) -> Finding {
        let (function, (counter, _)) = (self.0.function, COUNTERS[earlier.pipe.counter()]);
        let (node, before) = (&function.nodes[index], &function.nodes[earlier.node as usize]);
        let common = own.numbers().start.max(other.numbers().start)..own.numbers().end.min(other.numbers().end);
        let message = format!(
            "{} {} {} too soon after {} {} it: in expert scheduling mode it needs a wait for {}",
            node.name(),
            if own.written { "writes" } else { "reads" },
            name_of(&function.isa, common),
            before.name(),
            if rule == &EXPERT_VALU_RESULT { "writes" } else { "reads" },
            counter.trim_start_matches("depctr_"),
        );
        let wait = plain_form(&function.isa, Operation::SWaitAlu, Counter::None);
        let fix = wait.map(|form| format!("{} {counter}({})", form.name().text(), earlier.age));
        Finding::new(rule, node.address, message).after(before.address).fixed_by(Vec::from_iter(fix))
    }

    fn issue(&self, index: usize, mut pipe: Pipe, pipes: &mut Pipes) {
        let (function, node) = (self.0.function, &self.0.function.nodes[index]);
        if pipe == Pipe::Matrix && function.writes(index).any(|it| it.registers.count >= ORDERED_RESULT) {
            pipe = Pipe::Main;
            pipes.order_before_next(|_| true);
        } else if pipe == Pipe::Main {
            // Hardware holds an ALU instruction back until the transcendental that it depends on is done.
            let is_read = |result: &Access| function.reads(index).any(|it| it.overlaps(result.registers));
            pipes.order_before_next(|it| {
                it.pipe == Pipe::Transcendental
                    && self.may_conflict(index, it)
                    && function.writes(it.node as usize).any(is_read)
            });
        }
        // A scaled WMMA is two instructions to the hardware.
        let is_scaled =
            node.matrix() == MatrixKind::Wmma && node.form().operands().any(|slot| slot.role == OperandRole::Scale);
        let tickets = self.0.tickets(index);
        pipes.pending.retain_mut(|it| {
            if let (Some(_), Some(own)) = (tickets[0], &mut it.completion) {
                let is_behind =
                    tickets.iter().flatten().any(|new| (new.counter, new.queue) == (own.counter, own.queue));
                own.age = own.age.saturating_add(u8::from(is_behind && own.queue != Queue::None));
            }
            it.age += u8::from(it.pipe == pipe) << u8::from(is_scaled);
            // The wave stalls before a counter would pass its largest count.
            it.age < COUNTERS[it.pipe.counter()].1
        });
        // A prefetch from a wrong address does no harm.
        if node.operation() != Operation::Prefetch {
            pipes.add(Pending { node: index as u32, pipe, age: 0, completion: tickets[0] });
        }
    }
}

impl Follower for ExpertMode<'_> {
    type State = Pipes;

    fn at_root(&self, _block: usize) -> Pipes {
        Pipes::default()
    }

    fn cross(&self, block: usize, pipes: &mut Pipes, mut findings: Option<&mut Findings>) -> Crossing {
        let (block, mut crossing) = (&self.0.function.blocks[block], Crossing::default());
        for index in block.nodes.clone() {
            let node = &self.0.function.nodes[index];
            pipes.is_expert = sets_expert_mode(node).unwrap_or(pipes.is_expert);
            if !pipes.is_expert {
                pipes.pending.clear();
                continue;
            }
            self.apply_waits(node, pipes);
            let pipe = self.pipe_of(node);
            let is_checked = !matches!(node.unit(), Unit::Salu | Unit::Smem) && node.operation() != Operation::Prefetch;
            // The ALU keeps its own order.
            let counters = if node.unit() == Unit::Valu { &[MEMORY][..] } else { &[ALU, MEMORY] };
            for &counter in counters.iter().filter(|_| is_checked) {
                let own =
                    pipes.pending.iter().filter(|it| it.pipe.counter() == counter && self.may_conflict(index, it));
                let clashes = own.filter_map(|&it| Some((it, self.clash(index, pipe, &it)?)));
                let is_warning = |rule: &Rule| rule == &EXPERT_VALU_SOURCE;
                let Some((earlier, clash)) = clashes.min_by_key(|(it, clash)| (is_warning(clash.0), it.age)) else {
                    continue;
                };
                crossing.has_news = true;
                findings.iter_mut().for_each(|findings| findings.push(self.finding(index, &earlier, clash)));
                // Go on as if the fix were there, so that one missing wait is one finding. A warning must hide no error.
                if !is_warning(clash.0) {
                    crossing.depends_on_path |= !(block.nodes.start..index).contains(&(earlier.node as usize));
                    pipes.wait(counter, earlier.age);
                }
            }
            pipe.into_iter().for_each(|pipe| self.issue(index, pipe, pipes));
        }
        if block.exit == Exit::Call {
            pipes.pending.clear();
        }
        Crossing { is_given_up: pipes.pending.len() > crate::limits::IN_FLIGHT, ..crossing }
    }
}
