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
        // By register file. The special scalar registers count for nothing there, and are noted as a set of pairs.
        let (mut peaks, mut pairs) = ([Peak::default(); 3], 0u128);
        let sgpr_end = function.isa.sgprs().end;
        function.reached_nodes().for_each(|node| {
            for registers in function.accesses(node).iter().map(|access| access.registers) {
                let is_special = (registers.file == RegisterFile::Scalar) & (registers.first >= sgpr_end);
                pairs |= u128::from(is_special) << (registers.first / 2 % 128);
                let count = u64::from(registers.first + registers.count) * u64::from(!is_special);
                if count > peaks[registers.file as usize].count {
                    peaks[registers.file as usize] =
                        Peak { count, address: function.nodes[node].address, is_in_callee: false };
                }
            }
        });
        let ([sgprs, vgprs, agprs], names) = (peaks, |first: u16| pairs >> (first / 2) & 1 != 0);
        Usage { sgprs, vgprs, agprs, vcc: names(code::VCC), flat_scratch: sgpr_end < code::VCC && names(sgpr_end) }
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
