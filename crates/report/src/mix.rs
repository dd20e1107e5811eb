//! The classes into which the page divides a function's instructions, mostly by the unit that runs them.

use gfxasm_isa::{Flow, Instruction, MatrixKind, Operation, Trait, Unit};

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
        let pauses =
            instruction.form().has_any(&[Trait::Waits, Trait::Barrier]) || instruction.operation() == Operation::SNop;
        match instruction.unit() {
            _ if instruction.flow() != Flow::Next => MixClass::Branch,
            _ if pauses => MixClass::Wait,
            _ if instruction.matrix() != MatrixKind::None => MixClass::Matrix,
            Unit::Valu => MixClass::Vector,
            Unit::Salu => MixClass::Scalar,
            Unit::Smem => MixClass::ScalarMemory,
            Unit::Lds | Unit::LdsDirect => MixClass::Lds,
            Unit::Export | Unit::None => MixClass::Other,
            _ => MixClass::VectorMemory,
        }
    }
}
