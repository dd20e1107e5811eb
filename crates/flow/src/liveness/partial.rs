//! Writes that leave a part of a VGPR as it was: some of its lanes, or one of its halves.
//!
//! Liveness is that of one lane. A lane that EXEC switches off skips the code up to where it is switched on again. Where
//! that code is more than a block, the branch that skips it for all lanes is an edge already. This finds the rest: the
//! stretches within a block.

use gfxasm_isa::{Access, Half, Operation, RegisterFile, Registers, Unit, Value, code};

use crate::{Decoded, FoldedSet, Node, RegisterSet};

const EXEC: Registers = Registers { file: RegisterFile::Scalar, first: code::EXEC, count: 2 };

/// How far from the write of one half the use of the other is looked for, in instructions.
const HALF_REACH: usize = 64;

/// What is special about a node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks {
    /// It writes EXEC.
    changes_lanes: bool,
    /// It may switch lanes off.
    narrows: bool,
    /// It may switch on lanes that its block has switched off.
    widens: bool,
    /// Its block has no lanes switched off before it.
    is_outermost: bool,
    /// It writes one half of a register whose other half is in use.
    keeps_half: bool,
    /// It uses registers that it does not name.
    pub has_hidden: bool,
}

/// Which half of a register an access is to, if to only one.
fn half_of(node: &Node, access: &Access) -> Half {
    match access.slot {
        Some(slot) if slot.half.exists() && node.bits().bit(slot.half) => Half::High,
        Some(slot) if slot.half.exists() => Half::Low,
        _ if access.written => node.form().half(),
        _ => Half::Both,
    }
}

impl Marks {
    /// Whether the earlier value outlives this write.
    #[inline]
    pub fn keeps(self, node: &Node, write: &Access) -> bool {
        self.keeps_half && !write.is_scalar() && half_of(node, write) != Half::Both
    }

    /// Whether [`Marks::step_back`] may do anything, if lanes may have been set aside or if none have.
    #[inline(always)]
    pub fn moves_lanes(self, has_parked: bool) -> bool {
        self.changes_lanes & (has_parked | self.widens & !self.is_outermost)
    }

    /// Takes what is live in the active lanes, and in the others, back over a write of EXEC.
    pub fn step_back(self, live: &mut RegisterSet, parked: &mut RegisterSet) {
        if self.narrows {
            *live = live.union(parked);
        }
        if self.is_outermost {
            *parked = RegisterSet::default();
        } else if self.widens {
            *parked = parked.union(&live.without(&RegisterSet::of(RegisterFile::Scalar, 0..usize::MAX)));
        }
    }
}

/// How many masks a block has laid over the EXEC that it started with.
#[derive(Default)]
struct Nesting {
    depth: usize,
    /// The SGPRs that hold a copy of EXEC, each with the depth at which it was taken.
    copies: Vec<(Registers, usize)>,
}

impl Nesting {
    fn cross(&mut self, function: &Decoded, index: usize) -> Marks {
        use Operation::*;
        let (node, before) = (&function.nodes[index], self.depth);
        let operation = node.operation();
        let changes_lanes = function.writes(index).any(|it| it.overlaps(EXEC));
        let mut marks = Marks { changes_lanes, is_outermost: before == 0, ..Marks::default() };
        if changes_lanes {
            let is_read = |copy: Registers| function.reads(index).any(|it| it.overlaps(copy));
            let restored = self.copies.iter().find(|copy| is_read(copy.0)).map(|copy| copy.1);
            let fills = node.operands().any(|operand| operand.value == Value::Constant(-1));
            (self.depth, marks.narrows, marks.widens) = match operation {
                SOr | SOrSaveexec | SMov if fills => (0, false, true),
                SOr | SOrSaveexec => (restored.unwrap_or(before.saturating_sub(1)), false, true),
                SMov => (restored.unwrap_or(before.max(1)), restored.is_none(), true),
                SAnd | SAndSaveexec => (before + 1, true, false),
                _ if node.unit() != Unit::Salu => (before + 1, true, false),
                _ => (before.max(1), true, true),
            };
        }
        let is_copy =
            matches!(operation, SMov | SAndSaveexec | SOrSaveexec) && function.reads(index).any(|it| it.overlaps(EXEC));
        for write in function.writes(index).filter(|it| it.is_scalar() && !it.overlaps(EXEC)) {
            self.copies.retain(|copy| !write.overlaps(copy.0));
            self.copies.extend((is_copy && write.slot.is_some()).then_some((write.registers, before)));
        }
        marks
    }
}

/// Whether the half that this node leaves alone is in use. Where the block does not show that, the low half is taken to
/// be the first that is written.
fn is_other_half_in_use(function: &Decoded, index: usize, write: &Access, own: Half) -> bool {
    let block = &function.block_of(index).nodes;
    let halves = |other: usize, is_write: bool| {
        let accesses = function.accesses(other).iter().filter(move |it| if is_write { it.written } else { it.read });
        accesses.filter(|it| it.overlaps(write.registers)).map(move |it| half_of(&function.nodes[other], it))
    };
    let is_read = |other: usize| match halves(other, false).find(|&half| half != own) {
        Some(Half::Both) if own == Half::Low => None,
        Some(_) => Some(true),
        None => halves(other, true).any(|half| half != own).then_some(false),
    };
    (index + 1..block.end).take(HALF_REACH).find_map(is_read).unwrap_or_else(|| {
        let mut earlier = (block.start..index).rev().take(HALF_REACH).flat_map(|other| halves(other, true));
        own == Half::High || earlier.find(|&half| half != own) == Some(Half::High)
    })
}

/// The marks of each node.
pub(super) fn marks(function: &Decoded) -> Vec<Marks> {
    let (mut marks, mut nesting) = (vec![Marks::default(); function.nodes.len()], Nesting::default());
    let exec = FoldedSet::of(EXEC.first.into()..usize::from(EXEC.first + EXEC.count));
    for block in &function.blocks {
        nesting.depth = 0;
        nesting.copies.clear();
        for index in block.nodes.clone() {
            let (node, footprint) = (&function.nodes[index], function.footprint(index));
            let may_copy = (node.unit() == Unit::Salu) & footprint.touched.may_meet(&exec);
            if (may_copy | footprint.written.may_meet(&exec) | !nesting.copies.is_empty())
                && function.writes(index).any(Access::is_scalar)
            {
                marks[index] = nesting.cross(function, index);
            }
            if node.has_halves {
                marks[index].keeps_half = function.writes(index).filter(|it| !it.is_scalar()).any(|access| {
                    let half = half_of(node, access);
                    half != Half::Both && is_other_half_in_use(function, index, access, half)
                });
            }
        }
    }
    marks
}
