//! The one hazard that takes four instructions: a write of a VGPR, a change of EXEC, a write of another VGPR, and a
//! reader of both. The table finds the last two, and this looks back for the first two.

use std::collections::BTreeSet;

use super::class::{MEMORY, SALU_WRITING_EXEC, VALU};
use super::code::Classified;
use super::counter::Counter;
use super::part::{READS_VGPR, WRITES_VGPR};
use crate::limits::FORWARDING_STEPS;

/// The most VALU instructions that can lie between the two writes.
const VALUS_BETWEEN: u8 = 2;

pub(super) fn follows_change_of_exec(code: &Classified, second_write: usize, reader: usize) -> bool {
    let writes = |node: usize, source| WRITES_VGPR.spans(code.touches(node)).any(|result| result.meets(source));
    let others = || READS_VGPR.spans(code.touches(reader)).filter(|&source| !writes(second_write, source));
    if !code.present.may_include(SALU_WRITING_EXEC) || others().next().is_none() {
        return false;
    }
    // A later write of a source in the reader's own block is the one that counts.
    let block = &code.function.block_of(reader).nodes;
    let later = if (block.start..reader).contains(&second_write) { second_write + 1 } else { block.start };
    let mut between = (later..reader).rev().take(FORWARDING_STEPS).filter(|&node| code.properties(node).is(VALU));
    if between.any(|node| READS_VGPR.spans(code.touches(reader)).any(|source| writes(node, source))) {
        return false;
    }

    let mut paths: Vec<_> =
        code.function.nodes_before(second_write).take(FORWARDING_STEPS).map(|node| (node, 0, false)).collect();
    let mut seen = BTreeSet::new();
    while let Some(path @ (node, mut valus, has_changed)) = paths.pop() {
        if !seen.insert(path) {
            continue;
        }
        if seen.len() > FORWARDING_STEPS {
            code.give_up(reader);
            break;
        }
        let properties = code.properties(node);
        if properties.is(VALU) {
            if others().any(|source| writes(node, source)) {
                if has_changed {
                    return true;
                }
                continue;
            }
            valus += 1;
        }
        let is_drained = properties.is(MEMORY) || Counter::VaVdst.awaited_by(&code.function.nodes[node]) == Some(0);
        if valus <= VALUS_BETWEEN && !is_drained {
            let has_changed = has_changed || properties.is(SALU_WRITING_EXEC);
            paths
                .extend(code.function.nodes_before(node).take(FORWARDING_STEPS).map(|node| (node, valus, has_changed)));
        }
    }
    false
}
