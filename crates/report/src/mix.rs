//! The classes into which the page divides a function's instructions, mostly by the unit that runs them.

use gfxasm_isa::{Flow, Instruction, Trait};

/// The page's style has a colour for each, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MixClass {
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

impl MixClass {
    pub const NAMES: [&str; 9] = ["VALU", "matrix", "SALU", "VMEM", "SMEM", "LDS", "branch", "wait", "other"];

    pub fn of(instruction: &Instruction) -> MixClass {
        use Trait::*;
        const BY_TRAIT: [(&[Trait], MixClass); 7] = [
            (&[Waits, Barrier, Nop], MixClass::Wait),
            (&[Mfma, Wmma], MixClass::Matrix),
            (&[Lds, LdsDirect], MixClass::Lds),
            (&[Buffer, Image, Flat, Global, Scratch, Tensor], MixClass::VectorMemory),
            (&[Smem], MixClass::ScalarMemory),
            (&[Valu, Interpolation], MixClass::Vector),
            (&[Salu], MixClass::Scalar),
        ];
        if instruction.flow() != Flow::Next {
            return MixClass::Branch;
        }
        BY_TRAIT
            .iter()
            .find(|(traits, _)| instruction.form().has_any(traits))
            .map_or(MixClass::Other, |&(_, unit)| unit)
    }
}
