//! Holds an instruction against the operations in flight.

use std::ops::Range;

use gfxasm_flow::FoldedSet;
use gfxasm_isa::{Access, MemoryEffect, OperandRole, Trait, Unit};

use super::counters::{Counter, Wait};
use super::flight::{Flight, Operation, Queue, Role};
use super::issue::{BOTH_HALVES, halves};
use super::ordering::may_need_order;
use super::{
    BARRIER_WAIT, CALLER_WAIT, EXPORT_WAIT, IMAGE_ADDRESS_WAIT, MISSING_WAIT, Model, REPLAY_DRAIN, REPLAY_WAIT,
    RETURN_WAIT, RULES, SYSTEM_STORE_WAIT,
};
use crate::described::name_of;
use crate::{Finding, Rule, Severity};

/// The kinds of image, which before gfx10 are not encoded.
const IMAGE_DIMS: Range<u8> = 0..8;

/// An operation that an instruction comes too soon after.
pub(super) struct Conflict {
    rule: &'static Rule,
    operation: Operation,
    registers: Range<usize>,
    is_written: bool,
    is_proven: bool,
}

impl Conflict {
    /// One that does not come from the registers of the later instruction.
    pub fn whole(rule: &'static Rule, operation: &Operation) -> Conflict {
        let is_proven = operation.role != Role::MaybeScratchStore;
        Conflict { rule, operation: *operation, registers: operation.registers(), is_written: false, is_proven }
    }

    pub fn earlier(&self) -> usize {
        self.operation.node as usize
    }

    pub fn is_error(&self) -> bool {
        self.is_proven && self.rule.severity() == Severity::Error
    }
}

fn common(one: Range<usize>, other: Range<usize>) -> Option<Range<usize>> {
    Some(one.start.max(other.start)..one.end.min(other.end)).filter(|range| !range.is_empty())
}

fn wait_for<'a>(conflicts: impl Iterator<Item = &'a Conflict>) -> Wait {
    let mut wait = Wait::default();
    conflicts.for_each(|conflict| wait.require(conflict.operation.ticket.counter, conflict.operation.ticket.age));
    wait
}

impl Model<'_> {
    fn lands_after(&self, index: usize, earlier: &Operation) -> bool {
        let (node, before) = (&self.function.nodes[index], &self.function.nodes[earlier.node as usize]);
        self.counters.lands_after(node, self.tickets(index), before, earlier.ticket)
    }

    fn against(&self, index: usize, access: &Access, operation: &Operation) -> Option<Conflict> {
        let registers = common(access.numbers(), operation.registers())?;
        let node = &self.function.nodes[index];
        // A load into half a register merges when it lands: it reads nothing now.
        let is_read = access.read && !(access.written && node.memory() == MemoryEffect::Load);
        // On gfx11 such a load may put back the other half as it was, and undo what the ALU wrote there meanwhile.
        let may_be_undone =
            || access.written && node.unit() == Unit::Valu && self.function.isa.processor().version().major == 11;
        let rule = match operation.role {
            Role::Inherited => &CALLER_WAIT,
            Role::Result if operation.halves & halves(node, access) == 0 && !may_be_undone() => return None,
            Role::Result if !is_read && (!access.written || self.lands_after(index, operation)) => return None,
            Role::Result => &MISSING_WAIT,
            Role::Source if !access.written => return None,
            Role::Source if operation.ticket.counter != Counter::Address => &EXPORT_WAIT,
            Role::Source => &REPLAY_WAIT,
            Role::Effect | Role::ScratchStore | Role::MaybeScratchStore | Role::UnwaitedLds => return None,
        };
        let before = &self.function.nodes[operation.node as usize];
        let is_proven = !node.has(Trait::MaskedBlock) && !before.has(Trait::MaskedBlock);
        let is_written = !is_read || operation.role == Role::Source;
        Some(Conflict { rule, operation: *operation, registers, is_written, is_proven })
    }

    /// The registers past its shortest address that an image instruction before gfx10 may also read.
    fn longer_address(&self, index: usize) -> Option<Range<usize>> {
        let node = &self.function.nodes[index];
        let is_address = |access: &&Access| access.slot.is_some_and(|slot| slot.role == OperandRole::Address);
        let address = self.function.reads(index).find(is_address)?;
        let longest = IMAGE_DIMS.filter_map(|dim| Some(node.with_image_dim(dim).count_of(address.slot?))).max()?;
        Some(address.numbers().end..address.numbers().start + usize::from(longest))
    }

    /// `busy` has the registers in flight. It is None if the instruction is known to touch none of them.
    #[inline]
    pub(super) fn conflicts(&self, index: usize, flight: &Flight, busy: Option<&FoldedSet>) -> Vec<Conflict> {
        let (node, operations) = (&self.function.nodes[index], flight.operations());
        let mut conflicts = Vec::new();
        if let Some(busy) = busy {
            for access in self.function.accesses(index).iter().filter(|it| busy.may_meet(&FoldedSet::of(it.numbers())))
            {
                conflicts.extend(operations.iter().filter_map(|operation| self.against(index, access, operation)));
            }
        }
        if node.unit() == Unit::Image && !self.function.isa.processor().is_at_least(10, 0) {
            let longer = self.longer_address(index).unwrap_or_default();
            for operation in operations.iter().filter(|operation| operation.role == Role::Result) {
                let registers = common(longer.clone(), operation.registers());
                conflicts.extend(
                    registers
                        .map(|registers| Conflict { registers, ..Conflict::whole(&IMAGE_ADDRESS_WAIT, operation) }),
                );
            }
        }
        if may_need_order(self.function, index) {
            self.unordered(index, flight, &mut conflicts);
        }
        conflicts
    }

    /// Goes on as if the fix were there, so that one missing wait is one finding. A mere warning must hide no error.
    pub(super) fn settle(&self, conflicts: &[Conflict], flight: &mut Flight) {
        flight.wait(&wait_for(conflicts.iter().filter(|conflict| conflict.is_error())), |_| {});
        flight.has_awaited_lds |= conflicts.iter().any(|conflict| conflict.operation.role == Role::UnwaitedLds);
        for role in [Role::UnwaitedLds, Role::Inherited] {
            if conflicts.iter().any(|conflict| conflict.operation.role == role) {
                flight.forget(|operation| operation.role == role);
            }
        }
    }

    /// One finding for each rule.
    pub(super) fn findings(&self, index: usize, conflicts: &[Conflict], flight: &Flight) -> Vec<Finding> {
        let of_rule = |rule: &'static Rule| {
            let own = conflicts.iter().filter(|conflict| conflict.rule == rule);
            let worst = own.clone().min_by_key(|conflict| (!conflict.is_proven, conflict.operation.ticket.age))?;
            let mut wait = wait_for(own);
            if rule == &CALLER_WAIT {
                let inherited = flight.operations().iter().filter(|operation| operation.role == Role::Inherited);
                inherited.for_each(|operation| wait.require(operation.ticket.counter, 0));
            }
            let finding = Finding::new(rule, self.function.nodes[index].address, self.message(index, worst));
            let related = self.function.nodes[worst.operation.node as usize].address;
            let finding = if rule == &CALLER_WAIT { finding } else { finding.after(related) };
            Some(finding.fixed_by(self.counters.spell(wait)).unproven_if(!worst.is_proven))
        };
        RULES.iter().copied().filter_map(of_rule).collect()
    }

    fn message(&self, index: usize, conflict: &Conflict) -> String {
        let Conflict { rule, operation, .. } = conflict;
        let earlier = self.function.nodes[operation.node as usize].name();
        let counter = self.counters.name(operation.ticket.counter);
        let registers =
            if operation.end == 0 { String::new() } else { name_of(&self.function.isa, conflict.registers.clone()) };
        let used = if conflict.is_written { "overwritten" } else { "read" };
        let half = if operation.halves == BOTH_HALVES { "" } else { "half of " };
        let order = if operation.ticket.queue == Queue::None { ", out of order" } else { "" };
        match operation.role {
            Role::UnwaitedLds => format!("nothing has waited on {counter} since {earlier} began to write LDS"),
            Role::ScratchStore => {
                format!("this frees the wave's scratch while {earlier} may still be writing it ({counter})")
            }
            Role::MaybeScratchStore => {
                format!("this frees the wave's scratch, which {earlier} may still be writing ({counter})")
            }
            _ if *rule == &BARRIER_WAIT => {
                format!("other waves may pass this barrier while {earlier} is still outstanding in LDS ({counter})")
            }
            _ if *rule == &SYSTEM_STORE_WAIT => {
                format!("this stores at system scope while {earlier} may be outstanding ({counter})")
            }
            _ if *rule == &REPLAY_DRAIN => {
                format!("{} comes while {earlier} may yet be replayed ({counter})", self.function.nodes[index].name())
            }
            Role::Inherited => format!("{registers} is {used} before the function has waited for its caller's loads"),
            Role::Source => format!("{registers} is overwritten while {earlier} may still read it ({counter})"),
            _ if *rule == &RETURN_WAIT => {
                format!("the function returns while {earlier} may still be loading {registers} ({counter})")
            }
            _ if *rule == &IMAGE_ADDRESS_WAIT => format!(
                "{registers} is part of the address if the image has enough dimensions, \
                 and {earlier} may still be loading it ({counter})"
            ),
            _ => format!("{registers} is {used} while {earlier} may still be loading {half}it ({counter}{order})"),
        }
    }
}
