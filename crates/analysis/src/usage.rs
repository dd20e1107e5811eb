//! The highest registers that code names.

use gfxasm_flow::{Decoded, RegisterSet};
use gfxasm_isa::{Access, RegisterFile, Registers, code};

/// No file has more registers.
const FILE_SIZE: usize = 1024;

/// How many registers of a file are needed, and an instruction that names the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Peak {
    pub count: u64,
    pub address: u64,
    /// The instruction is a call, and it is the callee that names the register.
    pub is_in_callee: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegisterUsage {
    pub sgprs: Peak,
    pub vgprs: Peak,
    pub agprs: Peak,
    pub vcc: bool,
    pub flat_scratch: bool,
}

impl RegisterUsage {
    pub fn of(function: &Decoded) -> RegisterUsage {
        // For each register, the widest access so far that starts with it.
        let (mut peaks, mut widest) = ([Peak::default(); 4], [[0; FILE_SIZE]; 3]);
        let sgpr_end = function.isa.sgprs().end;
        // By register file. The special scalar registers go to a fourth peak, which counts for nothing.
        let ends = [sgpr_end, u16::MAX, u16::MAX];
        for nodes in function.reached_runs() {
            let mut raised_at = [None; 4];
            for (index, access) in function.accesses_in(nodes.clone()).iter().enumerate() {
                let Registers { file, first, count } = access.registers;
                let known = &mut widest[file as usize][usize::from(first) % FILE_SIZE];
                if count <= *known {
                    continue;
                }
                *known = count;
                let place = file as usize + 3 * usize::from(first >= ends[file as usize]);
                let count = u64::from(first + count);
                if count > peaks[place].count {
                    (peaks[place].count, raised_at[place]) = (count, Some(index));
                }
            }
            for (peak, index) in peaks.iter_mut().zip(raised_at) {
                let node = index.map(|index| function.node_with_access(nodes.start, index));
                peak.address = node.map_or(peak.address, |node| function.nodes[node].address);
            }
        }
        let scalars = &widest[RegisterFile::Scalar as usize];
        let ([sgprs, vgprs, agprs, _], names) = (peaks, |pair: u16| scalars[usize::from(pair)..][..2] != [0; 2]);
        RegisterUsage {
            sgprs,
            vgprs,
            agprs,
            vcc: names(code::VCC),
            flat_scratch: sgpr_end < code::VCC && names(sgpr_end),
        }
    }

    /// All scalar registers, and the others up to the highest that is named.
    pub fn span(&self) -> RegisterSet {
        let mut set = RegisterSet::default();
        set.insert(0..usize::from(code::EXEC) + 2);
        set.insert(code::SCC.into()..usize::from(code::SCC) + 1);
        for (file, peak) in [(RegisterFile::Vector, self.vgprs), (RegisterFile::Accumulator, self.agprs)] {
            let numbers = Access::numbers_of(file);
            set.insert(numbers.start..numbers.end.min(numbers.start + peak.count as usize));
        }
        set
    }

    /// Takes in the function that is called at `address`, and says whether that changed anything.
    pub fn add_callee(&mut self, callee: &RegisterUsage, address: u64) -> bool {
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
