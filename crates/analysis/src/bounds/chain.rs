//! Chains of dependences through registers.
//!
//! A few rounds are run on a machine with no limit but these: each instruction starts when its sources are ready. A
//! register that only some rounds write ends its chain, since what it then holds is not known.

use std::hint::select_unpredictable;

use gfxasm_isa::{Access, MemoryEffect, OperandRole, REGISTER_COUNT};

use super::Chain;
use super::paths::LoopBody;

/// In the first round a chain that starts afresh can hide a carried one. By the third, the carried one is ahead.
const ROUNDS: usize = 3;

/// A node that every round runs reads what another such has written.
#[derive(Clone, Copy)]
struct Dependence {
    /// Its place in the round.
    reader: u32,
    /// Its place counted from the start of the round before.
    writer: u32,
}

/// For each register, the [`Dependence::writer`] so far. Until the round's end shows who writes it last, a register that
/// is as yet untouched has [`UNTOUCHED`] plus its own number.
struct Writers([u32; REGISTER_COUNT]);

const UNTOUCHED: u32 = 1 << 31;
const UNKNOWN: u32 = u32::MAX;

impl Writers {
    #[inline(always)]
    fn note(&mut self, accesses: &[Access], writer: u32) {
        for access in accesses.iter().filter(|access| access.written) {
            match &mut self.0[access.numbers()] {
                [only] => *only = writer,
                [low, high] => (*low, *high) = (writer, writer),
                many => many.fill(writer),
            }
        }
    }
}

/// The nodes that every round runs, and their dependences in the order of the readers' operands.
fn dependences(body: &LoopBody) -> (Vec<usize>, Vec<Dependence>) {
    let (function, stretches) = (body.function, body.stretches());
    let size: usize = stretches.iter().map(|stretch| body.nodes(stretch.certain).len()).sum();
    let (mut nodes, mut all) = (Vec::with_capacity(size), Vec::with_capacity(4 * size));
    let mut writers = Writers(std::array::from_fn(|register| UNTOUCHED + register as u32));
    for stretch in &stretches {
        for node in body.nodes(stretch.certain) {
            // A load into half of a register does not wait for the other half.
            let keeps_part = |access: &Access| {
                access.written
                    && function.nodes[node].memory() == MemoryEffect::Load
                    && access.slot.is_some_and(|slot| slot.role == OperandRole::Result)
            };
            let (accesses, reader) = (function.accesses(node), nodes.len() as u32);
            for access in accesses.iter().filter(|access| access.read && !keeps_part(access)) {
                // The registers of an operand mostly have one writer.
                let mut last = UNKNOWN;
                for &writer in &writers.0[access.numbers()] {
                    if writer != std::mem::replace(&mut last, writer) {
                        all.push(Dependence { reader, writer });
                    }
                }
            }
            writers.note(accesses, size as u32 + reader);
            nodes.push(node);
        }
        stretch.optional.iter().for_each(|&block| writers.note(function.accesses_in(body.nodes(block)), UNKNOWN));
    }
    // Which are kept cannot be predicted, so there is no branch on it.
    let mut kept = 0;
    for index in 0..all.len() {
        let Dependence { reader, writer } = all[index];
        let last = writers.0[(writer.wrapping_sub(UNTOUCHED) as usize).min(REGISTER_COUNT - 1)];
        let in_last_round = select_unpredictable(last < UNTOUCHED, last.wrapping_sub(size as u32), UNKNOWN);
        let writer = select_unpredictable((UNTOUCHED..UNKNOWN).contains(&writer), in_last_round, writer);
        all[kept] = Dependence { reader, writer };
        kept += usize::from(writer != UNKNOWN);
    }
    all.truncate(kept);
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
    let mut latencies = Vec::with_capacity(2 * nodes.len());
    latencies.extend(nodes.iter().map(|&node| u64::from(body.costs.of(&function.nodes[node]).latency)));
    latencies.extend_from_within(..);
    let (size, mut runs) = (nodes.len(), vec![Run::default(); ROUNDS * nodes.len()]);
    for first in (0..ROUNDS).map(|round| round * size) {
        for it in &dependences {
            let Some(writer) = (first + it.writer as usize).checked_sub(size) else { continue };
            let later = Run { start: runs[writer].start + latencies[it.writer as usize], source: writer + 1 };
            let run = &mut runs[first + it.reader as usize];
            *run = select_unpredictable(later.start >= run.start, later, *run);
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
