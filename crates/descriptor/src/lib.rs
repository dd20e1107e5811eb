//! AMD GPU kernel descriptors: the 64 bytes of code object v3 and later, and the 256 of v2.

mod bits;
mod descriptor;
mod directives;
mod fields;
pub mod kernel_code;
mod note;
mod print;

pub use bits::{Bits, push_decimal};
pub use descriptor::{Descriptor, Unusable};
pub use directives::{Directives, Fault};
pub use fields::{Field, Role};
pub use note::{Note, note_text};
pub use print::{Entry, Style};
