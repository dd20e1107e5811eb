//! What the sanitizer needs of an instruction, worked out once.

use std::ops::Range;

use gfxasm_analysis::running::{Counters, Wait, halves};
use gfxasm_emulator::Site;
use gfxasm_isa::schema::flag;
use gfxasm_isa::{Counter, MatrixKind, MemoryEffect, OperandRole, Operation, REGISTER_COUNT, Trait, Unit, code};

use crate::spread::Spread;

/// A run of registers that an instruction uses, by the numbers of `Access::numbers`.
#[derive(Clone, Debug)]
pub struct Use {
    pub numbers: Range<usize>,
    pub read: bool,
    pub written: bool,
    /// None if no operand names them.
    pub role: OperandRole,
    pub halves: u8,
    pub of_partner: bool,
}

impl Use {
    pub fn is_scalar(&self) -> bool {
        self.numbers.start < crate::shadow::VECTORS
    }
}

pub struct Plan {
    pub site: Site,
    pub uses: Vec<Use>,
    /// The same registers as bits, with the number of their word.
    pub touched: Vec<(usize, u64)>,
    pub wait: Option<Wait>,
    /// Whether it stays open until a wait retires it.
    pub is_counted: bool,
    pub accesses_memory: bool,
    /// Whether nothing needs doing while its registers are all settled.
    pub is_plain: bool,
    /// Whether it reads lanes that are not active.
    pub crosses_lanes: bool,
    /// For each half of a dual instruction.
    pub spreads: Vec<Spread>,
    /// The registers of what it stores, in order.
    pub data: Vec<usize>,
    /// Whether its cache policy lets other work-groups see it, or it see them.
    pub is_coherent: bool,
}

impl Plan {
    pub fn new(site: &Site, counters: &Counters) -> Plan {
        let instruction = &site.instruction;
        // EXEC is judged where it is written.
        let is_exec = |access: &gfxasm_isa::Access| access.slot.is_none() && access.registers.first == code::EXEC;
        let accesses = instruction.accesses(site.mode.bank).filter(|access| access.written || !is_exec(access));
        let uses: Vec<Use> = accesses
            .map(|access| Use {
                numbers: access.numbers(),
                // A load into half a register merges when it lands.
                read: access.read && !(access.written && instruction.memory() == MemoryEffect::Load),
                written: access.written,
                role: access.slot.map_or(OperandRole::None, |slot| slot.role),
                halves: halves(instruction, &access),
                of_partner: access.slot.is_some_and(|slot| slot.has(flag::OF_PARTNER)),
            })
            .collect();
        let mut bits = [0; REGISTER_COUNT / 64];
        uses.iter().flat_map(|it| it.numbers.clone()).for_each(|number| bits[number / 64] |= 1 << (number % 64));
        let is_data = |it: &&Use| matches!(it.role, OperandRole::Data | OperandRole::SecondData);
        let (spreads, wait) = (Spread::of(site), counters.wait_of(instruction));
        let is_counted = instruction.counter() != Counter::None;
        let is_barrier = instruction.has(Trait::Barrier) || instruction.operation() == Operation::SEndpgm;
        let policy = ["glc", "sc0", "sc1", "scc", "scope"].iter().filter_map(|name| instruction.modifier(name));
        Plan {
            site: *site,
            touched: bits.into_iter().enumerate().filter(|(_, bits)| *bits != 0).collect(),
            is_counted,
            accesses_memory: matches!(
                instruction.memory(),
                MemoryEffect::Load | MemoryEffect::Store | MemoryEffect::Atomic
            ),
            is_plain: !is_counted && wait.is_none() && !is_barrier && !spreads.contains(&Spread::Indexed),
            wait,
            crosses_lanes: instruction.matrix() != MatrixKind::None
                || instruction.unit() == Unit::Valu && spreads.contains(&Spread::AcrossLanes),
            spreads,
            data: uses.iter().filter(is_data).flat_map(|it| it.numbers.clone()).collect(),
            is_coherent: policy.sum::<u32>() != 0,
            uses,
        }
    }

    pub fn with_role(&self, role: OperandRole) -> Option<&Use> {
        self.uses.iter().find(|it| it.role == role)
    }
}
