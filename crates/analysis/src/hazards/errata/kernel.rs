//! What some processors need of a kernel's descriptor, or of how it begins.

use gfxasm_target::Wave;

use super::Subject::Start;
use super::clause::members;
use super::{Erratum, Fault, Suspect, erratum};
use crate::agreement::descriptor_of;
use crate::hazards::class::{CLAUSE, VMEM};
use crate::hazards::evidence::Evidence::*;
use crate::hazards::row::*;

/// The only number of SGPRs that gfx802 and gfx805 set up rightly.
const FIXED_SGPRS: u64 = 96;
/// The fewest SGPRs that gfx1100 and gfx1102 want set up in wave32.
const FEWEST_INPUTS: usize = 16;

#[rustfmt::skip]
pub(super) static ERRATA: &[Erratum] = &[
    erratum("fixed-sgpr-count", "A kernel is not allocated exactly 96 SGPRs.", Erratum("LLVM's SGPRInitBug"),
        GFX8, Start, wrong_sgpr_count).only_on(&["gfx802", "gfx805"]),
    erratum("few-input-sgprs", "A kernel in wave32 starts with fewer than 16 user and system SGPRs.",
        Padding("LLVM's UserSGPRInit16Bug. The manuals ask for no such number"),
        GFX11_0, Start, few_inputs).only_on(&["gfx1100", "gfx1102", "gfx11-generic"]),
    erratum("first-access-in-clause", "A kernel's first vector memory instruction is in a clause.",
        Likely("LLVM's RequiresInitialUnclausedVmem, which hipBLASLt's generator follows and LLVM 22 does not"),
        GFX12_5, Start, first_access_in_clause),
];

fn wrong_sgpr_count(suspect: &Suspect) -> Option<Fault> {
    let count = suspect.kernel?.allocated.sgprs.filter(|&count| count != FIXED_SGPRS)?;
    Some(Fault::new(format!("this processor needs exactly {FIXED_SGPRS} SGPRs allocated, and the kernel has {count}")))
}

fn few_inputs(suspect: &Suspect) -> Option<Fault> {
    let isa = &suspect.code.function.isa;
    let descriptor = descriptor_of(suspect.kernel?).filter(|_| isa.wave() == Wave::Wave32)?;
    let count = descriptor.launch_registers(isa.processor()).sgpr_count();
    let message = || format!("this processor wants {FEWEST_INPUTS} user and system SGPRs, and the kernel has {count}");
    (count < FEWEST_INPUTS).then(|| Fault::new(message()))
}

fn first_access_in_clause(suspect: &Suspect) -> Option<Fault> {
    let (function, code) = (suspect.code.function, suspect.code);
    let is_access = |at: usize| code.properties(at).is(VMEM);
    let starts_clause = |at: usize| code.properties(at).is(CLAUSE) && members(&function.nodes, at).any(is_access);
    let (mut work, mut is_seen) = (function.entries.clone(), vec![false; function.blocks.len()]);
    while let Some(index) = work.pop() {
        let block = &function.blocks[index];
        if std::mem::replace(&mut is_seen[index], true) {
            continue;
        }
        match block.nodes.clone().find(|&at| is_access(at) || starts_clause(at)) {
            None => work.extend(&block.successors),
            Some(access) if is_access(access) => {}
            Some(clause) => {
                let message = "the kernel's first vector memory instruction must not be in a clause".into();
                return Some(Fault { other: Some(clause), ..Fault::new(message) });
            }
        }
    }
    None
}
