//! Wait states, pipeline hazards and errata.
//!
//! [`table`] holds the rules for pairs of instructions as rows of producer, consumer and distance, in the words of
//! [`class`], [`part`] and [`counter`]. The [`catalogue`] knows which rows each instruction fits. [`state`] carries the
//! hazards that are open from one instruction to the next, and this module carries that state over the graph. [`errata`]
//! holds the faults of one instruction or kernel. Each rule names its [`evidence`], which decides how it is reported.

mod catalogue;
mod class;
mod code;
mod counter;
mod cure;
mod errata;
mod evidence;
mod forwarding;
mod page;
mod part;
mod row;
mod state;
mod table;
#[cfg(test)]
mod tests;

use gfxasm_flow::{Analysis, Arrival, Decoded, Exit, Guards, Solution};
use gfxasm_metadata::Kernel;

pub(crate) use self::catalogue::Catalogue;
use self::code::Classified;
pub(crate) use self::page::explained;
use self::state::{Clash, HazardState};
use crate::findings::Findings;
use crate::structure::NOT_CHECKED;
use crate::{Finding, Rule};

pub(crate) fn rules() -> Vec<&'static Rule> {
    table::hazards().map(|hazard| &hazard.rule).chain(errata::all().map(|erratum| &erratum.rule)).collect()
}

pub(crate) fn check(function: &Decoded, kernel: Option<&Kernel>, catalogue: &mut Catalogue, findings: &mut Findings) {
    let code = Classified::new(function, catalogue);
    errata::check(&code, kernel, findings);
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
        self.has_clash[index] |= state.cross(self.code, block.nodes.clone(), None);
        if block.exit == Exit::Call {
            state.close_all();
        }
    }
}

fn find_clashes(code: &Classified, mut take: impl FnMut(Clash)) {
    if code.openings.is_empty() {
        return;
    }
    let function = code.function;
    let mut analysis = OpenHazards { code, has_clash: vec![false; function.blocks.len()] };
    let seeds = || function.roots.iter().map(|&block| (block, HazardState::default()));
    let mut solution = function.solve(&mut analysis, seeds());
    // Leaving out the paths that cannot be taken is slow, so it is done only to confirm a clash between two blocks.
    let crosses_blocks = |(index, arrival): (usize, &Option<Arrival<HazardState>>)| {
        analysis.has_clash[index] && arrival.as_ref().is_some_and(|it| it.state.clashes_on_entry(code, index))
    };
    if solution.given_up_at.is_none()
        && solution.arrivals.iter().enumerate().any(crosses_blocks)
        && let Some(guards) = Guards::of(function)
        && let guarded @ Solution { given_up_at: None, .. } = guards.solve(&mut analysis, seeds())
    {
        solution = guarded;
    }
    let is_complete = solution.given_up_at.is_none();
    solution.given_up_at.inspect(|&block| code.give_up(function.blocks[block].nodes.start));
    for ((block, arrival), has_clash) in function.blocks.iter().zip(solution.arrivals).zip(analysis.has_clash) {
        let Some(Arrival { is_pending, mut state, .. }) = arrival else {
            if block.is_reached && !is_complete {
                code.give_up(block.nodes.start);
                HazardState::default().cross(code, block.nodes.clone(), Some(&mut take));
            }
            continue;
        };
        if is_pending || state.is_full() {
            code.give_up(block.nodes.start);
        }
        if is_pending || has_clash {
            state.cross(code, block.nodes.clone(), Some(&mut take));
        }
    }
}
