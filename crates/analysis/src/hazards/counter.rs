//! The counters whose waits close hazards.

use gfxasm_isa::{Counter as Memory, Instruction, Operation, Unit};

const LOADS: [Memory; 4] = [Memory::Load, Memory::Sample, Memory::Ray, Memory::Async];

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
    Tensors,
    /// Every counter, which only `s_wait_idle` waits on.
    Idle,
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
            Counter::Tensors => "tensorcnt",
            Counter::Idle => "everything (s_wait_idle)",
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
            largest.filter(|_| (instruction.operation() == Operation::SWaitAlu) == is_alu)
        };
        let alone = |wanted: &[Memory]| {
            instruction.awaited().find(|(counter, _)| wanted.contains(counter)).map(|(_, count)| count & 63)
        };
        let is_direct = instruction.unit() == Unit::LdsDirect;
        match self {
            _ if instruction.operation() == Operation::SWaitIdle => Some(0),
            Counter::VaVdst if is_direct => Some(instruction.allowed_valus()).filter(|&count| count < 15),
            Counter::VmVsrc if is_direct => instruction.waits_for_sources().then_some(0),
            Counter::SaSdst | Counter::VaSdst | Counter::VaVcc | Counter::VaVdst | Counter::VmVsrc => {
                field(self.name())
            }
            Counter::WholeAlu => all(true),
            Counter::WholeMemory => all(false),
            Counter::Loads => alone(&LOADS).or_else(|| field("vmcnt")),
            Counter::Stores => alone(&[Memory::Store]),
            Counter::Lds => alone(&[Memory::Lds]).or_else(|| field("lgkmcnt")),
            Counter::Tensors => alone(&[Memory::Tensor]),
            Counter::Idle => None,
        }
    }
}
