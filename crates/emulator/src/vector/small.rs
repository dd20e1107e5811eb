//! Conversions of floats of 8 bits or fewer, and scaled and stochastic ones.

use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};

pub fn translate(_: &mut Emitter<'_>) -> Translated {
    Err(THIS_INSTRUCTION)
}
