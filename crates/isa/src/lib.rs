//! The amdgcn instruction description, with its decoder and encoder.
//!
//! The description is the text in `description/`. Nothing here knows an instruction by name.

mod access;
mod decode;
mod encode;
mod form;
mod hardware;
mod instruction;
mod isa;
mod legality;
mod operand;
mod tables;

pub use access::{Access, REGISTER_COUNT, SCC};
pub use decode::Unknown;
pub use encode::{Builder, Conflict};
pub use form::{Form, Mnemonic, slot};
pub use gfxasm_isa_schema as schema;
pub use hardware::HardwareField;
pub use instruction::{Instruction, Literal};
pub use isa::{Isa, RegisterNames};
pub use legality::{Objection, Violation};
pub use operand::{Implicit, Operand, RegisterFile, Registers, Value, code, inline_float_bits};
pub use schema::{Element, NumberFormat, OperandRole};
pub use tables::declared::*;
pub use tables::{Spelled, layouts};
