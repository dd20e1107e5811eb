//! Instructions that access memory.

use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};

pub fn translate(_: &mut Emitter<'_>) -> Translated {
    Err(THIS_INSTRUCTION)
}
