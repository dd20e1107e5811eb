//! Faults in the control flow, and the code that the other checks do not see.

use gfxasm_flow::{Decoded, Exit, Node};
use gfxasm_isa::{Flow, Operation, Trait};

use crate::Finding;
use crate::findings::Findings;
use crate::rules::rules;

rules! {
    OFF_THE_END "off-the-end" Error "Code runs past the end of its function."
    BRANCH_TARGET "branch-target" Error "A branch goes into the middle of an instruction, or to where there is no code."
    NOT_CHECKED "not-checked" Warning "Code could not be reached, decoded or followed, so nothing is known of it."
}

/// What lies around a function.
pub(crate) struct Surroundings<'a> {
    /// False for bare code and for shaders, which may be the first part of something.
    pub must_end: bool,
    /// Whether an address outside the function may hold code.
    pub is_code: &'a dyn Fn(u64) -> bool,
}

fn check_exits(function: &Decoded, surroundings: &Surroundings, findings: &mut Findings) {
    for block in function.order.iter().map(|&index| &function.blocks[index]) {
        let last = &function.nodes[block.nodes.end - 1];
        let mut add = |rule, message: String, is_unproven| {
            findings.push(Finding::new(rule, last.address, message).unproven_if(is_unproven));
        };
        let is_end = |target: u64| target == function.addresses.end && last.branch_distance().is_some();
        match block.target {
            Some(target) if function.addresses.contains(&target) => {
                let before = function.nodes.partition_point(|node| node.address <= target).checked_sub(1);
                let is_split = |node: &&Node| (node.address + 1..node.address + node.size() as u64).contains(&target);
                if let Some(split) = before.map(|index| &function.nodes[index]).filter(is_split) {
                    let message = format!("this goes {} bytes into {}", target - split.address, split.name());
                    findings.push(Finding::new(&BRANCH_TARGET, last.address, message).after(split.address));
                    continue;
                }
            }
            // Compilers branch there for a path that is never taken.
            Some(target) if is_end(target) && surroundings.must_end && block.exit != Exit::Call => {
                add(&OFF_THE_END, "this goes to the end of the function, where it has no code".into(), true);
            }
            Some(target) if is_end(target) => {}
            Some(target) if !(surroundings.is_code)(target) => {
                add(&BRANCH_TARGET, format!("this goes to {target:#x}, where there is no code"), false);
            }
            Some(_) if last.flow() == Flow::ConditionalBranch => {
                add(&NOT_CHECKED, "this leaves the function, and is not followed".into(), true);
            }
            None if block.exit == Exit::Indirect && function.is_kernel && surroundings.must_end => {
                add(&NOT_CHECKED, "where this goes is not known, so it is not followed".into(), true);
            }
            _ => {}
        }
        if block.exit == Exit::OffTheEnd && surroundings.must_end && !last.has(Trait::Halts) {
            let is_unproven = last.flow() == Flow::ConditionalBranch && last.has(Trait::ReadsExec);
            add(&OFF_THE_END, "the code goes on past the end of its function".into(), is_unproven);
        }
    }
}

fn check_coverage(function: &Decoded, findings: &mut Findings) {
    for run in &function.undecoded {
        let (size, processor) = (run.end - run.start, function.isa.processor().name());
        let message = format!("{size} bytes are no instruction of {processor}; checking starts afresh after them");
        findings.push(Finding::new(&NOT_CHECKED, run.start, message));
    }
    for nodes in unreached(function) {
        let message = match nodes.len() {
            1 => "no known path leads to this instruction, so it is not checked".into(),
            count => format!("no known path leads to the {count} instructions from here, so they are not checked"),
        };
        findings.push(Finding::new(&NOT_CHECKED, nodes[0].address, message));
    }
}

/// The runs of instructions that no known path leads to, each from the first that is more than padding.
pub(crate) fn unreached(function: &Decoded) -> impl Iterator<Item = &[Node]> {
    let runs = function.blocks.chunk_by(|one, other| one.is_reached == other.is_reached);
    runs.filter(|blocks| !blocks[0].is_reached).filter_map(|blocks| {
        let nodes = &function.nodes[blocks[0].nodes.start..blocks[blocks.len() - 1].nodes.end];
        let does_nothing = |node: &Node| {
            matches!(node.operation(), Operation::SNop | Operation::SCodeEnd)
                || matches!(node.flow(), Flow::End | Flow::Branch)
                || node.words() == [0]
        };
        Some(&nodes[nodes.iter().position(|node| !does_nothing(node))?..])
    })
}

pub(crate) fn check(function: &Decoded, surroundings: &Surroundings, findings: &mut Findings) {
    check_exits(function, surroundings, findings);
    check_coverage(function, findings);
}
