//! Wait states and pipeline hazards.
//!
//! [`table`] holds the rules as rows of producer, consumer and distance, in the words of [`class`], [`part`] and
//! [`counter`]. [`state`] carries the hazards that are open from one instruction to the next, and this module carries
//! that state over the graph.

mod class;
mod code;
mod counter;
mod cure;
mod forwarding;
#[cfg(test)]
mod page;
mod part;
mod row;
mod state;
mod table;
#[cfg(test)]
mod tests;

use gfxasm_target::Setting;

use self::code::Code;
use self::state::{Clash, State};
use crate::{Exit, Finding, Function, Rule};

/// Each sweep carries hazards over one more backward branch, and real code settles in three or four.
const MAX_SWEEPS: usize = 32;

pub(crate) fn rules() -> Vec<&'static Rule> {
    table::TABLES.iter().flat_map(|(_, hazards)| *hazards).map(|hazard| &hazard.rule).collect()
}

pub(crate) fn check(function: &Function, xnack: Setting, findings: &mut Vec<Finding>) {
    let code = Code::new(function, xnack);
    findings.extend(clashes(&code).iter().map(|clash| cure::finding(&code, clash)));
}

fn clashes(code: &Code) -> Vec<Clash> {
    let mut clashes = Vec::new();
    if code.rows.is_empty() {
        return clashes;
    }
    let blocks = &code.function.blocks;
    for (block, mut state) in blocks.iter().zip(states_at_entry(code)).filter(|(block, _)| block.is_reached) {
        for node in block.nodes.clone() {
            state.step(code, node, Some(&mut clashes));
        }
    }
    clashes
}

/// For each block, the hazards that are open on some path to it.
fn states_at_entry(code: &Code) -> Vec<State> {
    let Function { blocks, order, .. } = code.function;
    let mut states = vec![State::default(); blocks.len()];
    let mut is_stale = vec![true; blocks.len()];
    let mut state = State::default();
    for _ in 0..MAX_SWEEPS {
        let mut has_changed = false;
        for &index in order {
            let block = &blocks[index];
            if !std::mem::take(&mut is_stale[index]) || block.successors.is_empty() {
                continue;
            }
            state.clone_from(&states[index]);
            block.nodes.clone().for_each(|node| state.step(code, node, None));
            if block.exit == Exit::Call {
                state.close_all();
            }
            for &next in &block.successors {
                if states[next].join(&state) {
                    (is_stale[next], has_changed) = (true, true);
                }
            }
        }
        if !has_changed {
            break;
        }
    }
    states
}
