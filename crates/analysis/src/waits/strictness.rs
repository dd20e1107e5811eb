//! Finds waits that hold out for loads whose results are not yet needed.

use std::collections::BTreeMap;

use gfxasm_flow::{Exit, RegisterSet};
use gfxasm_isa::{Form, MemoryEffect, Trait};

use super::counters::{Counter, Wait};
use super::flight::{Operation, Queue, Role};
use super::{Model, STRICT_WAIT};
use crate::Finding;
use crate::findings::Findings;

/// Whether a wait before this instruction may be there to order memory.
fn needs_order(form: Form) -> bool {
    !matches!(form.memory(), MemoryEffect::None | MemoryEffect::Load)
        || form.has_any(&[Trait::Barrier, Trait::ToLds, Trait::Messages])
}

impl Model<'_> {
    /// `retired` holds each wait's node with what it retires.
    pub(super) fn strict_waits(&self, retired: &[(usize, Operation)], findings: &mut Findings) {
        let mut waits = BTreeMap::<(usize, Counter), Vec<Operation>>::new();
        for (node, operation) in retired {
            waits.entry((*node, operation.ticket.counter)).or_default().push(*operation);
        }
        while let Some(((index, counter), mut loads)) = waits.pop_first() {
            let (node, block) = (&self.function.nodes[index], self.function.block_of(index));
            let count_at = |index: usize| self.counters.wait_of(&self.function.nodes[index])?.get(counter);
            let is_plain = |load: &Operation| load.role == Role::Result && load.ticket.queue != Queue::None;
            let Some(count) = count_at(index).filter(|_| loads.iter().all(is_plain)) else { continue };

            // The youngest load that is needed before the next wait sets the count.
            let next = (index + 1..block.nodes.end).find_map(|later| Some((later, count_at(later)?)));
            let span = index..next.map_or(block.nodes.end, |(later, _)| later);
            let mut used = RegisterSet::default();
            span.clone().flat_map(|it| self.function.accesses(it)).for_each(|access| used.insert(access.numbers()));
            let orders = span.clone().any(|it| needs_order(self.function.nodes[it].form()));
            let is_needed = |load: &Operation| {
                let is_left = next.map_or(block.exit != Exit::End, |(_, later_count)| later_count > load.ticket.age);
                orders || is_left || used.meets(load.registers())
            };
            let needed = loads.iter().filter(|load| is_needed(load)).map(|load| load.ticket.age).min();
            if needed.is_some_and(|needed| needed <= count) {
                continue;
            }
            let name = self.counters.name(counter);
            let message = match needed {
                Some(needed) => {
                    let mut wait = Wait::default();
                    wait.require(counter, needed);
                    format!("this waits for {name} to reach {count}; `{}` would do", self.counters.spell(wait).concat())
                }
                None => format!("nothing needs this wait for {name} before the next"),
            };
            loads.retain(|load| needed.is_none_or(|needed| load.ticket.age < needed));
            let Some(youngest) = loads.iter().min_by_key(|load| load.ticket.age) else { continue };
            let related = self.function.nodes[youngest.node as usize].address;
            findings.push(Finding::new(&STRICT_WAIT, node.address, message).after(related));
            // Once the advice is taken, the next wait has these loads to see to.
            if let Some((later, _)) = next.filter(|_| loads.len() < crate::limits::IN_FLIGHT) {
                waits.entry((later, counter)).or_default().extend(loads);
            }
        }
    }
}
