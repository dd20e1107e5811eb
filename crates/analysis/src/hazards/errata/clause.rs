//! The length and the contents of the clauses that `s_clause` makes.

use std::ops::Range;

use gfxasm_flow::Node;
use gfxasm_isa::{Counter, MemoryEffect, Operation, Unit};

use super::Subject::Each;
use super::{Erratum, Fault, Suspect, erratum};
use crate::hazards::class::*;
use crate::hazards::evidence::Evidence::*;
use crate::hazards::row::*;

/// The most instructions in a clause: by the manuals, and on the processors that cannot be trusted with so many.
const LONGEST: usize = 63;
const LONGEST_SAFE: usize = 32;

/// What may be in a clause of any type.
const NEUTRAL: Class = S_NOP.or(WAIT).or(ALU_DELAY).or(SET_BANKS);

#[rustfmt::skip]
pub(super) static ERRATA: &[Erratum] = &[
    erratum("clause-length", "A clause is shorter than 2 or longer than 63, or than 32 on gfx11 and gfx12.0.",
        Manual("RDNA1 to CDNA5, under S_CLAUSE. The limit of 32 is an erratum, LLVM's MaxHardClauseLength32"),
        GFX10 | GFX11 | GFX12, Each(CLAUSE), wrong_length),
    erratum("clause-member", "A clause takes in an instruction of another type than its first.",
        Manual("RDNA2, 4.1.1; RDNA3, 5.2; RDNA4 and CDNA5, 5.3. On gfx10.1 that merely ends the clause. A mix of \
            loads, stores and atomics is a warning"),
        GFX10_3 | GFX11 | GFX12, Each(CLAUSE), wrong_member),
    erratum("clause-address-list", "A clause has an image access with a list of addresses.",
        Likely("NSAClauseBug, in LLVM and ACO. Eight of PAL's shaders for gfx1010 have such clauses"), GFX10_1, Each(CLAUSE), has_address_list),
    erratum("clause-ends-scaled", "A clause ends with a scaled WMMA.", Manual("CDNA5, 7.12.6"),
        GFX12_5, Each(CLAUSE), ends_with_scaled_wmma),
];

fn length(clause: &Node) -> usize {
    (clause.immediate().unwrap_or(0) & 63) as usize + 1
}

/// A scaled WMMA is two instructions to the hardware.
fn is_double(node: &Node) -> bool {
    node.unit() == Unit::Valu && node.size() == 16 && node.passes() > 0
}

/// The nodes that the clause at a suspect takes in.
pub(super) fn members(nodes: &[Node], clause: usize) -> Range<usize> {
    let (mut end, mut room) = (clause + 1, length(&nodes[clause]));
    let follows =
        |at: usize| nodes.get(at).is_some_and(|it| it.address == nodes[at - 1].address + nodes[at - 1].size() as u64);
    while room > 0 && follows(end) {
        room = room.saturating_sub(1 + usize::from(is_double(&nodes[end])));
        end += 1;
    }
    clause + 1..end
}

fn wrong_length(suspect: &Suspect) -> Option<Fault> {
    let longest = if suspect.code.chip & (GFX11 | GFX12_0) != 0 { LONGEST_SAFE } else { LONGEST };
    let length = Some(length(suspect.node)).filter(|length| !(2..=longest).contains(length))?;
    Some(Fault::new(format!("a clause must have 2 to {longest} instructions on this processor, and this has {length}")))
}

/// The type of clause that an instruction belongs in, as far as all processors agree on it.
fn family(node: &Node) -> Option<Unit> {
    match node.unit() {
        Unit::Buffer | Unit::Image | Unit::Global | Unit::Scratch => Some(Unit::Global),
        Unit::Lds if node.pending_counter() == Counter::Async => Some(Unit::Global),
        Unit::Lds if node.on_gds() => None,
        unit @ (Unit::Valu | Unit::Smem | Unit::Flat | Unit::Lds) => Some(unit),
        _ => None,
    }
}

/// The finer type of a vector memory instruction, on the processors that have such types.
fn direction(node: &Node, chip: Chips) -> Option<(MemoryEffect, bool)> {
    let is_own_type = chip & GFX11 != 0 && node.unit() == Unit::Image;
    (node.unit().is_vector_memory() && chip != GFX12_5).then(|| (node.memory(), is_own_type))
}

fn wrong_member(suspect: &Suspect) -> Option<Fault> {
    let (nodes, chip) = (&suspect.code.function.nodes, suspect.code.chip);
    let is_neutral = |at: usize| {
        suspect.code.properties(at).is(NEUTRAL) || matches!(nodes[at].operation(), Operation::SSleep | Operation::STrap)
    };
    let members = members(nodes, suspect.index).filter(|&at| !is_neutral(at));
    let first = &nodes[members.clone().next()?];
    let foreign = members.clone().find(|&at| family(&nodes[at]).is_none() || family(&nodes[at]) != family(first));
    let other =
        foreign.or_else(|| members.clone().find(|&at| direction(&nodes[at], chip) != direction(first, chip)))?;
    let reason = match family(&nodes[other]) {
        None => "which cannot be in a clause".into(),
        Some(_) => format!("which is not of the type of {}", first.name()),
    };
    let message = format!("the clause takes in {}, {reason}: it is too long for its instructions", nodes[other].name());
    Some(Fault { message, other: Some(other), is_unproven: foreign.is_none() })
}

fn has_address_list(suspect: &Suspect) -> Option<Fault> {
    let nodes = &suspect.code.function.nodes;
    let other = members(nodes, suspect.index).find(|&at| nodes[at].unit() == Unit::Image && nodes[at].size() > 8)?;
    let message =
        format!("the clause takes in {} with a list of addresses, which is unpredictable", nodes[other].name());
    Some(Fault { other: Some(other), ..Fault::new(message) })
}

fn ends_with_scaled_wmma(suspect: &Suspect) -> Option<Fault> {
    let nodes = &suspect.code.function.nodes;
    let last = members(nodes, suspect.index).last().filter(|&last| is_double(&nodes[last]))?;
    let message = format!("a clause must not end with {}, which counts as two instructions", nodes[last].name());
    Some(Fault { other: Some(last), ..Fault::new(message) })
}
