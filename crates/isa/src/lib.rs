//! All that is true of an instruction: how it is encoded, what it does and touches, and whether it is legal.
//!
//! The facts are in the text under `description/` (docs/internals/description.md), which the build makes into static
//! tables and into the enumerations [`Operation`], [`Trait`], [`Unit`] and their like. An [`Isa`] is one processor in one
//! mode. It decodes bytes to an [`Instruction`], which is a [`Form`] with its bits, and a [`Builder`] goes the other way.
//!
//! - Nothing here knows a mnemonic. Code that cares about one instruction asks for its operation.
//! - An instruction keeps every bit that it was decoded from, so encoding it again gives the same bytes.
//! - Decoding does not judge: an instruction that breaks a rule decodes, and [`Instruction::violations`] names the rule.
//! - Decoding allocates nothing, and start-up does no work.

mod access;
mod decode;
mod encode;
mod form;
mod hardware;
mod instruction;
mod isa;
mod legality;
mod matrix;
mod meaning;
mod measures;
mod numbers;
mod operand;
mod skim;
mod tables;

pub use access::{Access, REGISTER_COUNT, SCC};
pub use decode::Unknown;
pub use encode::{Builder, PutError};
pub use form::{Form, Mnemonic, slot};
pub use gfxasm_isa_schema as schema;
pub use hardware::HardwareField;
pub use instruction::{Instruction, LabelField, Literal};
pub use isa::{Isa, RegisterNames};
pub use legality::{Objection, Violation};
pub use matrix::{Matrix, MatrixLayout, MatrixPlace};
pub use meaning::{Meaning, without_suffix};
pub use operand::{Operand, RegisterFile, Registers, Value, code, inline_float_bits};
pub use schema::{Element, NumberFormat, OperandRole};
pub use skim::Skimmer;
pub use tables::declared::*;
pub use tables::{Spelled, layouts};
