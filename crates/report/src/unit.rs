//! The kinds of instruction that a mix counts.

use gfxasm_isa::{Flow, Instruction, Trait};

/// The page's style has a colour for each, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Vector,
    Matrix,
    Scalar,
    VectorMemory,
    ScalarMemory,
    Lds,
    Branch,
    Wait,
    Other,
}

impl Unit {
    pub const NAMES: [&str; 9] = ["VALU", "matrix", "SALU", "VMEM", "SMEM", "LDS", "branch", "wait", "other"];

    pub fn of(instruction: &Instruction) -> Unit {
        use Trait::*;
        const BY_TRAIT: [(&[Trait], Unit); 7] = [
            (&[Waits, Barrier, Nop], Unit::Wait),
            (&[Mfma, Wmma], Unit::Matrix),
            (&[Lds, LdsDirect], Unit::Lds),
            (&[Buffer, Image, Flat, Global, Scratch, Tensor], Unit::VectorMemory),
            (&[Smem], Unit::ScalarMemory),
            (&[Valu, Interpolation], Unit::Vector),
            (&[Salu], Unit::Scalar),
        ];
        if instruction.flow() != Flow::Next {
            return Unit::Branch;
        }
        BY_TRAIT.iter().find(|(traits, _)| instruction.form().has_any(traits)).map_or(Unit::Other, |&(_, unit)| unit)
    }
}
