//! Chains of dependences through registers.
//!
//! A few rounds are run on a machine with no limit but these: each instruction starts when its sources are ready. A
//! register that only some rounds write ends its chain, since what it then holds is not known.

use gfxasm_isa::{Access, MemoryEffect, OperandRole, REGISTER_COUNT};

use super::Chain;
use super::paths::LoopBody;

/// In the first round a chain that starts afresh can hide a carried one. By the third, the carried one is ahead.
const ROUNDS: usize = 3;

/// One instruction in one round.
#[derive(Clone, Copy)]
struct Run {
    node: usize,
    /// The cycle in which its result is ready.
    ready: u64,
    /// The run whose result it had to wait for the longest.
    source: Option<usize>,
    /// Following `source` back, the first run of an earlier round.
    from_earlier_round: Option<usize>,
}

pub(super) fn longest(body: &LoopBody) -> Chain {
    let (function, stretches) = (body.function, body.stretches());
    let size: usize = stretches.iter().map(|stretch| body.nodes(stretch.certain).len()).sum();
    // For each register, one more than the run that wrote it.
    let (mut runs, mut writers) = (Vec::<Run>::with_capacity(ROUNDS * size), [0u32; REGISTER_COUNT]);
    // The same place has the cycle in which that run is ready.
    let mut readiness = Vec::with_capacity(1 + ROUNDS * size);
    readiness.push(0);
    for _ in 0..ROUNDS {
        let first_of_round = runs.len();
        for stretch in &stretches {
            for node in body.nodes(stretch.certain) {
                // A load into half of a register does not wait for the other half.
                let keeps_part = |access: &Access| {
                    function.nodes[node].memory() == MemoryEffect::Load
                        && access.slot.is_some_and(|slot| slot.role == OperandRole::Result)
                };
                let (mut latest, mut start) = (0, 0);
                for access in function.reads(node).filter(|access| !keeps_part(access)) {
                    for &writer in &writers[access.numbers()] {
                        let ready: u64 = readiness[writer as usize];
                        let is_later = (writer != 0) & (ready >= start);
                        (latest, start) = std::hint::select_unpredictable(is_later, (writer, ready), (latest, start));
                    }
                }
                let source = (latest as usize).checked_sub(1);
                let ready = start + u64::from(body.costs.of(&function.nodes[node]).latency);
                let from_earlier_round =
                    source.and_then(|run| if run < first_of_round { Some(run) } else { runs[run].from_earlier_round });
                runs.push(Run { node, ready, source, from_earlier_round });
                readiness.push(ready);
                function.writes(node).for_each(|access| writers[access.numbers()].fill(runs.len() as u32));
            }
            let optional = stretch.optional.iter().flat_map(|&block| function.accesses_in(body.nodes(block)));
            optional.filter(|access| access.written).for_each(|access| writers[access.numbers()].fill(0));
        }
    }
    let comes_round = |&run: &usize| runs[run].from_earlier_round == Some(run - size);
    let carried = (size..runs.len()).filter(comes_round).map(|run| runs[run].ready - runs[run - size].ready).max();
    // A store or a branch has no result to wait for.
    let has_result = |&run: &usize| function.writes(runs[run].node).next().is_some();
    let last = (0..size).rev().filter(has_result).max_by_key(|&run| runs[run].ready);
    let mut instructions =
        Vec::from_iter(std::iter::successors(last, |&run| runs[run].source).map(|run| runs[run].node));
    instructions.reverse();
    Chain { cycles: last.map_or(0, |run| runs[run].ready), instructions, carried: carried.unwrap_or(0) }
}
