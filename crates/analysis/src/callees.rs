//! Which functions a function calls, and the paths through those that do not keep the calling convention.
//!
//! A function that keeps it starts by waiting for everything, so no load that is open at the call reaches its code. Any
//! other is followed as a part of its caller. Wait states are not covered by the convention, so for those a short callee
//! is followed either way.

use gfxasm_flow::{Decoded, Exit, RETURN_ADDRESS};
use gfxasm_isa::{HazardClass, Operation};

use crate::limits::{CALLEE_NODES, CALLEE_NODES_PER_NODE, SUBROUTINE_DEPTH};
use crate::{Checker, Finding};

impl Checker<'_> {
    /// Each node that calls or jumps to another function, or in an unlinked file makes its address, with that function.
    pub(crate) fn calls(&self, index: usize, function: &Decoded) -> Vec<(usize, usize)> {
        let (piece, elf) = (&self.program.functions[index], &self.summary.elf);
        let home_of =
            |address| if elf.is_relocatable() { Some(piece.section) } else { Some(elf.section_at(address)?.index) };
        let function_at = |address| self.program.function_at(home_of(address)?, address);
        let leaving =
            function.blocks.iter().filter(|it| it.is_reached && matches!(it.exit, Exit::Call | Exit::TailCall));
        let linked = leaving.filter_map(|it| Some((it.nodes.end - 1, function_at(it.target?)?)));
        let unlinked = piece.unlinked.iter().filter_map(|hole| {
            let (section, address) = hole.symbol?;
            let node = function.nodes.partition_point(|node| node.address <= hole.address).checked_sub(1)?;
            Some((node, self.program.function_at(section, address)?))
        });
        linked.chain(unlinked).filter(|&(_, callee)| self.program.functions[callee].entry.is_none()).collect()
    }

    fn keeps_convention(&self, caller: &Decoded, block: usize, callee: usize) -> bool {
        let link = caller.writes(caller.blocks[block].nodes.end - 1).next();
        let callee = &self.program.functions[callee];
        let mut opening = callee.instructions_in(callee.addresses()).take(3).map(|(_, instruction)| instruction);
        let waits_for_all = opening.find(|it| it.hazard() != HazardClass::SetRegister).is_some_and(|first| {
            matches!(first.operation(), Operation::SWaitcnt | Operation::SWaitTwoCounters)
                && first.immediate() == Some(0)
        });
        waits_for_all && link.is_none_or(|link| link.registers.first == RETURN_ADDRESS)
    }

    /// The function with copies of the callees that are followed, if there are any. Those of up to `short` bytes are
    /// followed even if they keep the convention.
    pub(crate) fn with_callees(&self, function: &Decoded, calls: &[(usize, usize)], short: usize) -> Option<Decoded> {
        self.spliced(
            function,
            calls,
            short,
            SUBROUTINE_DEPTH,
            &mut (CALLEE_NODES + CALLEE_NODES_PER_NODE * function.nodes.len()),
        )
    }

    fn spliced(
        &self,
        function: &Decoded,
        calls: &[(usize, usize)],
        short: usize,
        depth: usize,
        room: &mut usize,
    ) -> Option<Decoded> {
        let mut whole: Option<Decoded> = None;
        for (at, &(node, callee)) in calls.iter().enumerate().filter(|_| depth > 0) {
            let (block, piece) = (function.nodes[node].block as usize, &self.program.functions[callee]);
            let ending = &whole.as_ref().unwrap_or(function).blocks[block];
            let is_call = matches!(ending.exit, Exit::Call | Exit::TailCall);
            let goes_there = match ending.target {
                Some(target) => target == piece.address,
                // Of several addresses in one block, which one is called is not known before linking.
                None => calls[at.saturating_sub(2)..calls.len().min(at + 3)]
                    .iter()
                    .all(|it| it.1 == callee || !ending.nodes.contains(&it.0)),
            };
            if !is_call
                || piece.code.len() / 4 > *room
                || !goes_there
                || piece.code.len() > short && self.keeps_convention(function, block, callee)
            {
                continue;
            }
            *room -= piece.code.len() / 4;
            let Some(own) = self.decoded(callee).ok().filter(|own| !own.nodes.is_empty()) else { continue };
            let nested = self.spliced(&own, &self.calls(callee, &own), short, depth - 1, room);
            whole.get_or_insert_with(|| function.clone()).splice(block, nested.as_ref().unwrap_or(&own));
        }
        whole
    }
}

/// Takes out the findings that lie wholly in a callee, which has them as its own, and says of the others that it has a part.
pub(crate) fn settle_findings(function: &Decoded, whole: &Decoded, findings: &mut Vec<Finding>) {
    let calls: std::collections::HashSet<u64> =
        whole.nodes[function.nodes.len()..].iter().map(|node| node.address).collect();
    findings.retain(|it| !calls.contains(&it.address) || it.related.is_some_and(|related| related != it.address));
    for finding in findings {
        if calls.contains(&finding.address) {
            finding.message += ", at this call or in the function called";
        } else if finding.related.is_some_and(|related| calls.contains(&related)) {
            finding.message += ", after a call";
        }
    }
}
