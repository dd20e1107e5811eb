//! Chains of dependences through registers.
//!
//! A few rounds are run on a machine with no limit but these: each instruction starts when its sources are ready. A
//! register that only some rounds write ends its chain, since what it then holds is not known.

use gfxasm_isa::{Access, MemoryEffect, OperandRole, REGISTER_COUNT};

use super::Chain;
use super::paths::LoopBody;

/// In the first round a chain that starts afresh can hide a carried one. By the third, the carried one is ahead.
const ROUNDS: usize = 3;

/// A node that every round runs reads what another such has written. Both are named by their places in the round.
struct Dependence {
    reader: u32,
    writer: u32,
    is_from_last_round: bool,
}

/// The nodes that every round runs, and their dependences in the order of the readers' operands.
fn dependences(body: &LoopBody) -> (Vec<usize>, Vec<Dependence>) {
    const UNTOUCHED: u32 = u32::MAX;
    const UNKNOWN: u32 = u32::MAX - 1;
    let (function, stretches) = (body.function, body.stretches());
    let size: usize = stretches.iter().map(|stretch| body.nodes(stretch.certain).len()).sum();
    let (mut nodes, mut all) = (Vec::with_capacity(size), Vec::with_capacity(4 * size));
    let mut writers = [UNTOUCHED; REGISTER_COUNT];
    for stretch in &stretches {
        for node in body.nodes(stretch.certain) {
            // A load into half of a register does not wait for the other half.
            let keeps_part = |access: &Access| {
                function.nodes[node].memory() == MemoryEffect::Load
                    && access.slot.is_some_and(|slot| slot.role == OperandRole::Result)
            };
            let reader = nodes.len() as u32;
            for register in function.reads(node).filter(|access| !keeps_part(access)).flat_map(Access::numbers) {
                // Until the round's end shows who writes it last, the register stands in for its writer.
                let is_from_last_round = writers[register] == UNTOUCHED;
                let writer = if is_from_last_round { register as u32 } else { writers[register] };
                all.push(Dependence { reader, writer, is_from_last_round });
            }
            function.writes(node).for_each(|access| writers[access.numbers()].fill(reader));
            nodes.push(node);
        }
        let optional = stretch.optional.iter().flat_map(|&block| function.accesses_in(body.nodes(block)));
        optional.filter(|access| access.written).for_each(|access| writers[access.numbers()].fill(UNKNOWN));
    }
    all.retain_mut(|it| {
        it.writer = if it.is_from_last_round { writers[it.writer as usize] } else { it.writer };
        it.writer < UNKNOWN
    });
    (nodes, all)
}

/// One instruction in one round.
#[derive(Clone, Copy, Default)]
struct Run {
    start: u64,
    /// One more than the run whose result it had to wait for the longest, or 0.
    source: usize,
}

pub(super) fn longest(body: &LoopBody) -> Chain {
    let (function, (nodes, dependences)) = (body.function, dependences(body));
    let latencies = Vec::from_iter(nodes.iter().map(|&node| u64::from(body.costs.of(&function.nodes[node]).latency)));
    let (size, mut runs) = (nodes.len(), vec![Run::default(); ROUNDS * nodes.len()]);
    for first in (0..ROUNDS).map(|round| round * size) {
        for it in &dependences {
            let before = usize::from(it.is_from_last_round) * size;
            let Some(writer) = (first + it.writer as usize).checked_sub(before) else { continue };
            let later = Run { start: runs[writer].start + latencies[it.writer as usize], source: writer + 1 };
            let run = &mut runs[first + it.reader as usize];
            *run = std::hint::select_unpredictable(later.start >= run.start, later, *run);
        }
    }
    let source_of = |&run: &usize| runs[run].source.checked_sub(1);
    // Following the sources back, the first run of an earlier round.
    let (mut entries, mut carried) = (vec![None; size], 0);
    for first in (1..ROUNDS).map(|round| round * size) {
        for run in first..first + size {
            let entry = source_of(&run).and_then(|it| if it < first { Some(it) } else { entries[it - first] });
            if entry == Some(run - size) {
                carried = carried.max(runs[run].start - runs[run - size].start);
            }
            entries[run - first] = entry;
        }
    }
    // A store or a branch has no result to wait for.
    let has_result = |&run: &usize| function.writes(nodes[run]).next().is_some();
    let ready = |&run: &usize| runs[run].start + latencies[run];
    let last = (0..size).rev().filter(has_result).max_by_key(ready);
    let mut instructions = Vec::from_iter(std::iter::successors(last, source_of).map(|run| nodes[run]));
    instructions.reverse();
    Chain { cycles: last.as_ref().map_or(0, ready), instructions, carried }
}
