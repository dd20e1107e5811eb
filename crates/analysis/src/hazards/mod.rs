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

use gfxasm_flow::{Analysis, Decoded, Exit};

use self::code::Classified;
use self::state::{Clash, HazardState};
use crate::findings::Findings;
use crate::structure::NOT_CHECKED;
use crate::{Finding, Rule};

pub(crate) fn rules() -> Vec<&'static Rule> {
    table::TABLES.iter().flat_map(|(_, hazards)| *hazards).map(|hazard| &hazard.rule).collect()
}

pub(crate) fn check(function: &Decoded, findings: &mut Findings) {
    let code = Classified::new(function);
    find_clashes(&code, |clash| findings.push(cure::finding(&code, &clash)));
    if let Some(node) = code.given_up_at.get() {
        let message = "hazards were not followed on every path to here: the code is too intricate".into();
        findings.push(Finding::new(&NOT_CHECKED, function.nodes[node].address, message));
    }
}

/// The analysis of which hazards are open.
struct OpenHazards<'a> {
    code: &'a Classified<'a>,
    /// For each block, whether a clash was seen in it. Only those need the last pass.
    has_clash: Vec<bool>,
}

impl Analysis for OpenHazards<'_> {
    type State = HazardState;

    fn cross(&mut self, index: usize, state: &mut HazardState) {
        let block = &self.code.function.blocks[index];
        block.nodes.clone().for_each(|node| self.has_clash[index] |= state.step(self.code, node, None));
        if block.exit == Exit::Call {
            state.close_all();
        }
    }
}

fn find_clashes(code: &Classified, mut take: impl FnMut(Clash)) {
    if code.rows.is_empty() {
        return;
    }
    let function = code.function;
    let mut analysis = OpenHazards { code, has_clash: vec![false; function.blocks.len()] };
    let solution = function.solve(&mut analysis, function.roots.iter().map(|&block| (block, HazardState::default())));
    solution.given_up_at.inspect(|&block| code.give_up(function.blocks[block].nodes.start));
    for ((block, arrival), has_clash) in function.blocks.iter().zip(solution.arrivals).zip(analysis.has_clash) {
        let (is_pending, mut state) =
            arrival.map_or((block.is_reached, HazardState::default()), |it| (it.is_pending, it.state));
        if is_pending || state.is_full() {
            code.give_up(block.nodes.start);
        }
        if is_pending || has_clash {
            block.nodes.clone().for_each(|node| _ = state.step(code, node, Some(&mut take)));
        }
    }
}
