//! The counters whose waits close hazards.

use gfxasm_isa::{Instruction, Trait};

use crate::described::count_for;

const LOAD_WAITS: [Trait; 4] = [Trait::WaitsLoad, Trait::WaitsSample, Trait::WaitsRay, Trait::WaitsAsync];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counter {
    SaSdst,
    VaSdst,
    VaVcc,
    VaVdst,
    VmVsrc,
    /// Every field of the ALU wait at once.
    WholeAlu,
    Loads,
    Stores,
    Lds,
    /// Every field of `s_waitcnt` at once.
    WholeMemory,
}

impl Counter {
    /// For the ALU's counters, the name of the field less its `depctr_`.
    pub fn name(self) -> &'static str {
        match self {
            Counter::SaSdst => "sa_sdst",
            Counter::VaSdst => "va_sdst",
            Counter::VaVcc => "va_vcc",
            Counter::VaVdst => "va_vdst",
            Counter::VmVsrc => "vm_vsrc",
            Counter::WholeAlu => "every ALU counter",
            Counter::Loads => "a load counter",
            Counter::Stores => "the store counter",
            Counter::Lds => "lgkmcnt or dscnt",
            Counter::WholeMemory => "all of s_waitcnt",
        }
    }

    /// The count that an instruction waits for on this counter, if it waits on it.
    pub fn awaited_by(self, instruction: &Instruction) -> Option<u32> {
        let field = |name: &str| {
            let mut fields = instruction.counters();
            fields.find(|(field, count, largest)| field.ends_with(name) && count < largest).map(|(_, count, _)| count)
        };
        let all = |is_alu: bool| {
            let largest = instruction.counters().map(|(_, count, _)| count).max();
            largest.filter(|_| instruction.has(Trait::WaitAlu) == is_alu)
        };
        let alone =
            |wanted: &[Trait]| wanted.iter().find_map(|&one| count_for(instruction, one)).map(|count| count & 63);
        let own_field = |names: &[&str]| names.iter().find_map(|name| instruction.modifier(name));
        match self {
            _ if instruction.has(Trait::WaitsIdle) => Some(0),
            Counter::VaVdst if instruction.has(Trait::LdsDirect) => {
                own_field(&["wait_vdst", "wait_va_vdst"]).filter(|&count| count < 15)
            }
            Counter::VmVsrc if instruction.has(Trait::LdsDirect) => {
                own_field(&["wait_vm_vsrc"]).filter(|&count| count == 0)
            }
            Counter::SaSdst | Counter::VaSdst | Counter::VaVcc | Counter::VaVdst | Counter::VmVsrc => {
                field(self.name())
            }
            Counter::WholeAlu => all(true),
            Counter::WholeMemory => all(false),
            Counter::Loads => alone(&LOAD_WAITS).or_else(|| field("vmcnt")),
            Counter::Stores => alone(&[Trait::WaitsStore]),
            Counter::Lds => alone(&[Trait::WaitsLds]).or_else(|| field("lgkmcnt")),
        }
    }
}
