//! Slips of an edit: code that runs, but can hardly be what was meant. None of it is proof, so all are warnings.

use std::ops::Range;

use gfxasm_descriptor::LaunchValue;
use gfxasm_flow::{Decoded, Exit, FoldedSet, RegisterSet};
use gfxasm_isa::{
    Access, Flow, Instruction, MatrixKind, OperandRole, Operation, RegisterFile, Registers, SCC, Trait, Unit, code,
};
use gfxasm_metadata::{Kernel, KernelHeader};

use crate::Finding;
use crate::described::name_of;
use crate::findings::Findings;
use crate::rules::rules;
use crate::search::{Encounter, Search};
use crate::usage::RegisterUsage;

rules! {
    UNWRITTEN_REGISTER "unwritten-register" Warning
        "A kernel reads a register that neither its launch nor any instruction before has written."
    LOST_COMPARISON "lost-comparison" Warning "The result of a comparison is overwritten before anything has read it."
}

const EXEC: Registers = Registers { file: RegisterFile::Scalar, first: code::EXEC, count: 2 };

pub(crate) fn check(function: &Decoded, kernel: Option<&Kernel>, usage: &RegisterUsage, findings: &mut Findings) {
    let search = Search::new(function);
    let scc = FoldedSet::of(SCC.first.into()..usize::from(SCC.first) + 1);
    function.each_reached(|index, node| {
        if node.has(Trait::Compare) | (node.footprint().written == scc) {
            findings.extend(lost_comparison(function, &search, index));
        }
    });
    if let Some(launched) = kernel.and_then(|kernel| written_at_launch(kernel, function)) {
        unwritten_reads(function, &search, usage.span().without(&launched), findings);
    }
}

fn lost_comparison(function: &Decoded, search: &Search, index: usize) -> Option<Finding> {
    let (node, mut writes) = (&function.nodes[index], function.writes(index));
    let (result, None) = (writes.next()?, writes.next()) else { return None };
    let does_more =
        node.has(Trait::Barrier) || matches!(node.operation(), Operation::SAllocVgpr | Operation::SBarrierLeave);
    if !node.form().has_any(&[Trait::Compare, Trait::WritesScc]) || does_more || result.registers.first == code::EXEC {
        return None;
    }
    let (mut overwriter, wanted) = (None, result.numbers());
    let folded = FoldedSet::of(wanted.clone());
    let is_used = search.after(index, |later| {
        let accesses = if function.footprint(later).touched.may_meet(&folded) { function.accesses(later) } else { &[] };
        let touching = accesses.iter().filter(|it| it.overlaps(result.registers));
        let replaces = |it: &Access| !it.read && it.numbers().start <= wanted.start && it.numbers().end >= wanted.end;
        // Code that is not in sight may read it.
        let leaves = || {
            !matches!(
                function.block_of(later).exit,
                Exit::Onward | Exit::End | Exit::Subroutine | Exit::SubroutineReturn
            )
        };
        match touching.map(replaces).reduce(|one, other| one && other) {
            Some(true) => {
                overwriter.get_or_insert(later);
                Encounter::Stop
            }
            Some(false) => Encounter::Found,
            None if later + 1 == function.block_of(later).nodes.end && leaves() => Encounter::Found,
            None => Encounter::Onward,
        }
    })?;
    let overwriter = &function.nodes[overwriter.filter(|&later| !is_used && later != index)?];
    let (later, result, earlier) = (overwriter.name(), name_of(&function.isa, wanted), node.name());
    let message = format!("{later} overwrites {result} before anything has read the result of {earlier}");
    Some(Finding::new(&LOST_COMPARISON, overwriter.address, message).after(node.address))
}

/// The registers that hold something when a kernel starts. None without a descriptor that says so.
pub(crate) fn written_at_launch(kernel: &Kernel, function: &Decoded) -> Option<RegisterSet> {
    let KernelHeader::Descriptor(descriptor) = &kernel.entry.header else { return None };
    Some(written_by_launch(descriptor, function.isa))
}

/// The registers that the launch of a kernel with this descriptor writes.
pub fn written_by_launch(descriptor: &gfxasm_descriptor::Descriptor, isa: gfxasm_isa::Isa) -> RegisterSet {
    let launch = descriptor.launch_registers(isa.processor());
    let has = |value| launch.first_sgpr_of(value).is_some();
    // Older compilers add the offset to the scratch descriptor even where there is no scratch, and so no offset.
    let reads_absent_offset = has(LaunchValue::ScratchDescriptor) && !has(LaunchValue::ScratchOffset);
    // No compiler reads the IDs from SGPRs where the trap handler has them, so it is not known that they are not there.
    let doubtful_ids = launch.trap_group_ids.iter().filter(|&&is_taken| is_taken).count();
    let sgprs = launch.sgpr_count() + usize::from(reads_absent_offset) + doubtful_ids;
    let vectors = Access::numbers_of(RegisterFile::Vector).start;
    let mut written = RegisterSet::default();
    written.insert(0..sgprs);
    written.insert(vectors..vectors + if launch.packs_item_ids { 1 } else { launch.item_ids });
    // Of the special registers, only VCC and SCC are known to start without a value.
    written.insert(isa.sgprs().end.into()..vectors);
    written.remove(code::VCC.into()..usize::from(code::VCC) + 2);
    written.remove(SCC.first.into()..usize::from(SCC.first) + 1);
    written
}

/// Whether it is a fault for a part of an operand to hold nothing. Compilers leave values undefined on purpose where they
/// know that the result does not depend on them, and these are the ways in which they do.
fn is_needed(function: &Decoded, index: usize, access: &Access, unwritten: &RegisterSet) -> bool {
    let (node, role) = (&function.nodes[index], access.slot.map(|slot| slot.role));
    let holds_nothing = |access: &Access| unwritten.count(access.numbers()) == u32::from(access.registers.count);
    if node.matrix() != MatrixKind::None {
        // A product of two factors that hold nothing is there for its timing.
        let is_factor =
            |it: &&Access| it.slot.is_some_and(|it| matches!(it.role, OperandRole::FactorA | OperandRole::FactorB));
        return !function.reads(index).filter(is_factor).all(holds_nothing);
    }
    // Reading the destination mostly keeps a part of it that is never used.
    let keeps_part = access.written && !matches!(node.operation(), Operation::VFmac | Operation::VMac);
    let merges_lanes = node.unit() == Unit::Salu && function.reads(index).any(|it| it.overlaps(EXEC));
    // The high half of a sum, or of a pair of values, may be unused. That of an address is not.
    let is_address = matches!(role, Some(OperandRole::Address | OperandRole::Base | OperandRole::Resource));
    let needs_all = is_address && node.unit() != Unit::Image;
    !keeps_part && !merges_lanes && node.operation() != Operation::Prefetch && (needs_all || holds_nothing(access))
}

/// After this instruction any register may have been written.
#[inline(always)]
fn writes_anywhere(node: &Instruction) -> bool {
    use Operation::*;
    matches!(node.flow(), Flow::Call | Flow::IndirectCall)
        || matches!(
            node.operation(),
            SMovreld | SMovrelsd2 | VMovreld | VMovrelsd | VMovrelsd2 | VSwaprel | SSetGprIdxOn
        )
}

/// One pass finds the reads that no block before has a write for. Only those need a search.
fn unwritten_reads(function: &Decoded, search: &Search, mut unwritten: RegisterSet, findings: &mut Findings) {
    if function.roots.len() > function.entries.len() {
        return;
    }
    let mut folded = unwritten.folded();
    // The nodes that may write anywhere are among those that touch M0 or end a block.
    let m0 = FoldedSet::of(function.isa.m0().into()..usize::from(function.isa.m0()) + 1);
    for block in function.order.iter().map(|&block| &function.blocks[block]) {
        for (node, index) in function.nodes[block.nodes.clone()].iter().zip(block.nodes.clone()) {
            if !node.footprint().touched.may_meet(&folded.union(&m0)) && index + 1 < block.nodes.end {
                continue;
            }
            if writes_anywhere(node) {
                return;
            }
            if !node.footprint().touched.may_meet(&folded) {
                continue;
            }
            let accesses = function.accesses(index);
            let before = unwritten;
            for access in accesses.iter().filter(|access| access.read && before.meets(access.numbers())) {
                let is_unwritten = |number: &usize| unwritten.meets(*number..number + 1);
                let Some(first) = access.numbers().find(is_unwritten) else { continue };
                let missing = first..first + (first..access.numbers().end).take_while(is_unwritten).count();
                if is_needed(function, index, access, &before)
                    && is_written_in_an_earlier_round(function, search, index, missing.clone()) == Some(false)
                    && has_effect(function, search, index) == Some(true)
                {
                    let message = format!("{} is read, but nothing has written it", name_of(&function.isa, missing));
                    findings.push(Finding::new(&UNWRITTEN_REGISTER, node.address, message));
                }
                unwritten.remove(access.numbers());
            }
            function.writes(index).for_each(|access| unwritten.remove(access.numbers()));
            folded = unwritten.folded();
        }
    }
}

/// Whether what `reader` computes may get out of the ALU: to memory, an address, a branch, EXEC or a callee.
fn has_effect(function: &Decoded, search: &Search, reader: usize) -> Option<bool> {
    let mut derived = RegisterSet::default();
    let mut judge = |index: usize| {
        let node = &function.nodes[index];
        let is_derived = index == reader || function.reads(index).any(|it| derived.meets(it.numbers()));
        let only_computes = matches!(node.unit(), Unit::Salu | Unit::Valu)
            && node.flow() == Flow::Next
            && function.writes(index).next().is_some()
            && !function.writes(index).any(|it| it.overlaps(EXEC));
        if writes_anywhere(node) || is_derived && !only_computes {
            return Encounter::Found;
        }
        if is_derived {
            function.writes(index).for_each(|it| derived.insert(it.numbers()));
        }
        Encounter::Onward
    };
    if judge(reader) == Encounter::Found { Some(true) } else { search.after(reader, judge) }
}

/// Whether a loop may pass a write of these registers before it first gets to `reader`.
fn is_written_in_an_earlier_round(
    function: &Decoded,
    search: &Search,
    reader: usize,
    registers: Range<usize>,
) -> Option<bool> {
    let before = search.blocks_before(function.nodes[reader].block as usize)?;
    let writes = |node: usize| {
        let meets = |own: Range<usize>| own.start < registers.end && registers.start < own.end;
        writes_anywhere(&function.nodes[node]) || function.writes(node).any(|it| meets(it.numbers()))
    };
    let judge = |node: usize| match () {
        _ if node == reader || !before.contains(&(function.nodes[node].block as usize)) => Encounter::Stop,
        _ if writes(node) => Encounter::Found,
        _ => Encounter::Onward,
    };
    let mut entries = function.entries.iter();
    entries
        .try_fold(false, |found, &entry| Some(found || search.from(entry, function.blocks[entry].nodes.start, judge)?))
}

#[cfg(test)]
mod tests {
    use gfxasm_isa::{Builder, Isa, Mnemonic};
    use gfxasm_target::Processor;

    use super::*;

    #[test]
    fn what_writes_anywhere_touches_m0_or_ends_a_block() {
        for isa in Processor::all().filter(|processor| !processor.is_placeholder()).map(Isa::new) {
            let all = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)).map(|form| Builder::new(isa, form));
            let found = Vec::from_iter(all.map(|builder| *builder.instruction()).filter(writes_anywhere));
            assert!(found.len() > 3);
            for instruction in found {
                let has_m0 = instruction.form().has_any(&[Trait::ReadsM0, Trait::WritesM0]);
                assert!(has_m0 || instruction.flow() != Flow::Next, "{}", instruction.name());
            }
        }
    }
}
