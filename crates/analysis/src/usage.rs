//! The highest registers that code names.

use gfxasm_isa::{RegisterFile, code};

use crate::Function;

/// How many registers of a file are needed, and an instruction that names the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Peak {
    pub count: u64,
    pub address: u64,
    /// The instruction is a call, and it is the callee that names the register.
    pub is_in_callee: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub sgprs: Peak,
    pub vgprs: Peak,
    pub agprs: Peak,
    pub vcc: bool,
    pub flat_scratch: bool,
}

impl Usage {
    pub fn of(function: &Function) -> Usage {
        let mut usage = Usage::default();
        let sgpr_end = function.isa.sgprs().end;
        for node in function.reached_nodes() {
            for registers in function.accesses(node).iter().map(|access| access.registers) {
                let peak = match registers.file {
                    RegisterFile::Vector => &mut usage.vgprs,
                    RegisterFile::Accumulator => &mut usage.agprs,
                    RegisterFile::Scalar if registers.first < sgpr_end => &mut usage.sgprs,
                    RegisterFile::Scalar => {
                        usage.vcc |= registers.first & !1 == code::VCC;
                        usage.flat_scratch |= registers.first & !1 == sgpr_end && sgpr_end < code::VCC;
                        continue;
                    }
                };
                let count = u64::from(registers.first + registers.count);
                if count > peak.count {
                    *peak = Peak { count, address: function.nodes[node].address, is_in_callee: false };
                }
            }
        }
        usage
    }

    /// Takes in the function that is called at `address`, and says whether that changed anything.
    pub fn add_callee(&mut self, callee: &Usage, address: u64) -> bool {
        let before = *self;
        let pairs = [(&mut self.sgprs, callee.sgprs), (&mut self.vgprs, callee.vgprs), (&mut self.agprs, callee.agprs)];
        for (own, other) in pairs.into_iter().filter(|(own, other)| other.count > own.count) {
            *own = Peak { count: other.count, address, is_in_callee: true };
        }
        self.vcc |= callee.vcc;
        self.flat_scratch |= callee.flat_scratch;
        *self != before
    }
}
