//! AMD GPU kernel descriptors: the 64 bytes of code object v3 and later, and the 256 of v2.
//!
//! One table of [`Field`]s serves both directions: [`Directives`] turns an `.amdhsa_kernel` block into a
//! [`Descriptor`], and a descriptor prints as such a block. Any bytes come back from their block: bits that no directive
//! can give are stated in a comment, a [`DescriptorNote`].

mod bits;
mod descriptor;
mod directives;
mod fields;
pub mod kernel_code;
mod launch;
mod note;
mod print;

pub use bits::BitRange;
pub use descriptor::{Descriptor, Unusable};
pub use directives::{DirectiveFault, Directives};
pub use fields::{Field, FieldRole};
pub use launch::{LaunchRegisters, LaunchValue};
pub use note::{DescriptorNote, note_text};
pub use print::{BlockStyle, EntryPoint};
