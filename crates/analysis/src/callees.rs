//! Which functions a function calls, and the paths through those that do not keep the calling convention.
//!
//! A function that keeps it starts by waiting for everything, so no load that is open at the call reaches its code. Any
//! other is followed as a part of its caller. Wait states are not covered by the convention, so for those a short callee
//! is followed either way.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gfxasm_flow::{Decoded, Exit, Graph, RETURN_ADDRESS};
use gfxasm_isa::{HazardClass, Operation};

use crate::limits::{CALLEE_NODES, CALLEE_NODES_PER_NODE, SUBROUTINE_DEPTH};
use crate::{Checker, Finding};

/// A call: its node, and the function that it goes to.
pub(crate) type Call = (usize, usize);

/// A function that is called, with its own calls.
type Callee = (Arc<[Call]>, Arc<Decoded>);

/// The callees that have been followed.
#[derive(Default)]
pub(crate) struct Callees {
    /// None for one that is too large or empty.
    decoded: HashMap<usize, Option<Callee>>,
    pub node_count: usize,
}

/// The putting of callees into one function.
struct Splicing<'a> {
    callees: &'a mut Callees,
    /// Callees of up to so many bytes are followed even if they keep the convention.
    short: usize,
    /// For how many more instructions there is room.
    room: usize,
}

fn room_for_callees(function: &Decoded) -> usize {
    CALLEE_NODES + CALLEE_NODES_PER_NODE * function.nodes.len()
}

impl Checker<'_> {
    /// Each node that calls or jumps to another function, or in an unlinked file makes its address, with that function.
    pub(crate) fn calls(&self, index: usize, function: &Decoded) -> Vec<Call> {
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

    /// The function with copies of the callees that are followed, if there are any.
    pub(crate) fn with_callees(&self, function: &Decoded, calls: &[Call], short: usize) -> Option<Decoded> {
        let mut callees = Callees::default();
        let mut trial = Splicing { callees: &mut callees, short, room: room_for_callees(function) };
        (0..calls.len()).find(|&at| self.followed(function, calls, at, SUBROUTINE_DEPTH, &mut trial).is_some())?;
        let mut whole = function.clone();
        self.splice_callees(&mut whole, calls, short, &mut callees).map(|_| whole)
    }

    /// Puts copies of the callees that are followed into a function. Those of up to `short` bytes are followed even if
    /// they keep the convention. If there were any, gives the graph as it was.
    pub(crate) fn splice_callees(
        &self,
        function: &mut Decoded,
        calls: &[Call],
        short: usize,
        callees: &mut Callees,
    ) -> Option<Graph> {
        let room = room_for_callees(function);
        let (mut splicing, mut before) = (Splicing { callees, short, room }, None);
        for at in 0..calls.len() {
            if let Some(callee) = self.followed(function, calls, at, SUBROUTINE_DEPTH, &mut splicing) {
                before.get_or_insert_with(|| function.graph.clone());
                function.splice(function.nodes[calls[at].0].block as usize, &callee);
            }
        }
        before
    }

    /// The callee of one of `calls` together with its own callees, if it is followed.
    fn followed(
        &self,
        caller: &Decoded,
        calls: &[Call],
        at: usize,
        depth: usize,
        splicing: &mut Splicing,
    ) -> Option<Arc<Decoded>> {
        let (node, callee) = calls[at];
        let (block, piece) = (caller.nodes[node].block as usize, &self.program.functions[callee]);
        let ending = &caller.blocks[block];
        let goes_there = match ending.target {
            Some(target) => target == piece.address,
            // Of several addresses in one block, which one is called is not known before linking.
            None => calls[at.saturating_sub(2)..calls.len().min(at + 3)]
                .iter()
                .all(|it| it.1 == callee || !ending.nodes.contains(&it.0)),
        };
        if depth == 0
            || !matches!(ending.exit, Exit::Call | Exit::TailCall)
            || piece.code.len() / 4 > splicing.room
            || !goes_there
            || piece.code.len() > splicing.short && self.keeps_convention(caller, block, callee)
        {
            return None;
        }
        splicing.room -= piece.code.len() / 4;
        let Callees { decoded, node_count } = &mut *splicing.callees;
        let decode = || {
            let own = self.decoded(callee).ok().filter(|own| !own.nodes.is_empty())?;
            *node_count += own.nodes.len();
            Some((self.calls(callee, &own).into(), Arc::new(own)))
        };
        let (calls, mut whole) = decoded.entry(callee).or_insert_with(decode).clone()?;
        for (at, &(node, _)) in calls.iter().enumerate() {
            if let Some(nested) = self.followed(&whole, &calls, at, depth - 1, splicing) {
                let block = whole.nodes[node].block as usize;
                Arc::make_mut(&mut whole).splice(block, &nested);
            }
        }
        Some(whole)
    }
}

/// Takes out the findings that lie wholly in a callee, which has them as its own, and says of the others that it has a
/// part. `own` is the graph of the function without its callees.
pub(crate) fn settle_findings(own: &Graph, whole: &Decoded, findings: &mut Vec<Finding>) {
    let calls: HashSet<u64> = whole.blocks[own.blocks.len()..].iter().map(|block| block.last_address).collect();
    findings.retain(|it| !calls.contains(&it.address) || it.related.is_some_and(|related| related != it.address));
    for finding in findings {
        if calls.contains(&finding.address) {
            finding.message += ", at this call or in the function called";
        } else if finding.related.is_some_and(|related| calls.contains(&related)) {
            finding.message += ", after a call";
        }
    }
}
