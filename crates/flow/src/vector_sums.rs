//! Jumps to an address that was summed in VGPRs, where [`Scalars`](crate::Scalars) does not follow it.

use gfxasm_isa::schema::flag;
use gfxasm_isa::{Access, NumberFormat, OperandRole, Operation};

use crate::{Analysis, Decoded, Exit, Function, Lattice, RegisterSet};

/// The registers that hold the result of a vector sum on every path. On some path would not do: compilers branch past
/// the code for lanes that are off, which leaves any old value in a register that is then not used.
#[derive(Clone, Default)]
struct Summed(RegisterSet);

impl Lattice for Summed {
    fn join(&mut self, other: &Summed) -> bool {
        let lost = self.0.without(&other.0);
        self.0 = self.0.without(&lost);
        lost != RegisterSet::default()
    }
}

struct VectorSums<'a>(&'a Decoded);

impl VectorSums<'_> {
    fn gives_sum(&self, node: usize, result: &Access, summed: &Summed) -> bool {
        use Operation::*;
        let Some(slot) = result.slot.filter(|slot| slot.role == OperandRole::Result) else { return false };
        let (form, is_partner) = (self.0.nodes[node].form(), slot.has(flag::OF_PARTNER));
        match form.partner_operation().filter(|_| is_partner).unwrap_or(form.operation()) {
            VAdd | VAdd3 | VAddCo | VAddCoCi | VAddLshl | VLshlAdd | VMad | VMadCo | VXad | VSub | VSubCo
            | VSubCoCi | VSubrev | VSubrevCo | VSubrevCoCi => {
                form.element_of(slot).is_none_or(|it| it.format != NumberFormat::Float)
            }
            VMov | VCndmask | VReadfirstlane | VReadlane | VAccvgprMov | VAccvgprRead | VAccvgprWrite | SMov
            | SCselect => {
                let is_copied = |source: &&Access| {
                    let slot = source.slot.filter(|it| it.has(flag::OF_PARTNER) == is_partner);
                    slot.is_some_and(|it| matches!(it.role, OperandRole::A | OperandRole::B))
                };
                self.0.reads(node).filter(is_copied).any(|source| summed.0.meets(source.numbers()))
            }
            _ => false,
        }
    }

    fn step(&self, node: usize, summed: &mut Summed) {
        let before = summed.clone();
        for result in self.0.writes(node) {
            match self.gives_sum(node, result, &before) {
                true => summed.0.insert(result.numbers()),
                false => summed.0.remove(result.numbers()),
            }
        }
    }
}

impl Analysis for VectorSums<'_> {
    type State = Summed;

    fn cross(&mut self, block: usize, summed: &mut Summed) {
        self.0.blocks[block].nodes.clone().for_each(|node| self.step(node, summed));
        if self.0.blocks[block].exit == Exit::Call {
            *summed = Summed::default();
        }
    }
}

impl Function<'_> {
    /// Whether it jumps, calls or returns to the result of a vector sum. True if it is too large to tell.
    pub fn jumps_to_vector_sum(&self) -> bool {
        if !self.facts().has_unknown_jump {
            return false;
        }
        let Ok(function) = Decoded::of(self) else { return true };
        let mut analysis = VectorSums(&function);
        let solution = function.solve(&mut analysis, function.roots.iter().map(|&root| (root, Summed::default())));
        let mut arrivals = solution.arrivals.into_iter().flatten();
        solution.given_up_at.is_some()
            || arrivals.any(|mut arrival| {
                let block = &function.blocks[arrival.point.block];
                if block.target.is_some() || !matches!(block.exit, Exit::Call | Exit::Indirect) {
                    return false;
                }
                let last = block.nodes.end - 1;
                (block.nodes.start..last).for_each(|node| analysis.step(node, &mut arrival.state));
                function.reads(last).any(|address| arrival.state.0.meets(address.numbers()))
            })
    }
}
