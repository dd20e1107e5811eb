//! Dot products.

use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};

pub fn translate(_: &mut Emitter<'_>) -> Translated {
    Err(THIS_INSTRUCTION)
}
