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

use self::code::Code;
use self::state::{Clash, State};
use crate::findings::Findings;
use crate::limits::{HAZARD_SWEEPS, KEPT_RECORDS};
use crate::structure::NOT_CHECKED;
use crate::{Exit, Finding, Function, Rule};

pub(crate) fn rules() -> Vec<&'static Rule> {
    table::TABLES.iter().flat_map(|(_, hazards)| *hazards).map(|hazard| &hazard.rule).collect()
}

pub(crate) fn check(function: &Function, findings: &mut Findings) {
    let code = Code::new(function);
    find_clashes(&code, |clash| findings.push(cure::finding(&code, &clash)));
    if let Some(node) = code.given_up_at.get() {
        let message = "hazards were not followed on every path to here: the code is too intricate".into();
        findings.push(Finding::new(&NOT_CHECKED, function.nodes[node].address, message));
    }
}

/// What is known of the start of a block.
#[derive(Clone)]
struct Start {
    /// The hazards that are open on some path to it.
    state: State,
    /// The block has not been crossed since the state last changed.
    is_stale: bool,
    has_clash: bool,
}

fn find_clashes(code: &Code, mut take: impl FnMut(Clash)) {
    if code.rows.is_empty() {
        return;
    }
    for (block, mut start) in code.function.blocks.iter().zip(starts(code)) {
        if start.is_stale || start.state.is_full() {
            code.give_up(block.nodes.start);
        }
        if start.is_stale || start.has_clash {
            block.nodes.clone().for_each(|node| _ = start.state.step(code, node, Some(&mut take)));
        }
    }
}

fn starts(code: &Code) -> Vec<Start> {
    let Function { blocks, order, .. } = code.function;
    let start = |is_stale| Start { state: State::default(), is_stale, has_clash: false };
    let mut starts: Vec<Start> = blocks.iter().map(|block| start(block.is_reached)).collect();
    let (mut state, mut kept) = (State::default(), 0);
    for _ in 0..HAZARD_SWEEPS {
        for &index in order {
            let (block, start) = (&blocks[index], &mut starts[index]);
            if !std::mem::take(&mut start.is_stale) {
                continue;
            }
            state.clone_from(&start.state);
            block.nodes.clone().for_each(|node| start.has_clash |= state.step(code, node, None));
            if block.exit == Exit::Call {
                state.close_all();
            }
            for &next in &block.successors {
                let (next, before) = (&mut starts[next], kept);
                kept -= next.state.room();
                next.is_stale |= before > KEPT_RECORDS || next.state.join(&state);
                kept += next.state.room();
            }
            if kept > KEPT_RECORDS {
                return starts;
            }
        }
        if starts.iter().all(|start| !start.is_stale) {
            break;
        }
    }
    starts
}
