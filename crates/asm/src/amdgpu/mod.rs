//! The directives of the AMDGPU target: target IDs, kernel descriptors, metadata and notes.

use gfxasm_syntax::{Cursor, Result};

use crate::assembler::Assembler;

#[derive(Default)]
pub struct State {}

/// Runs before the first statement.
pub fn begin(_assembler: &mut Assembler<'_>) {}

/// Takes the operands of the directive `name`, which begins at `start`. Returns `false` if it is not one of these.
pub fn directive(
    _assembler: &mut Assembler<'_>,
    _name: &[u8],
    _start: usize,
    _cursor: &mut Cursor<'_>,
) -> Result<bool> {
    Ok(false)
}

/// Runs after the last statement, while sections can still grow.
pub fn end_of_source(_assembler: &mut Assembler<'_>) {}

/// Runs after the layout, when every value can be evaluated. It does not run where the product is text.
pub fn finish(_assembler: &mut Assembler<'_>) {}
