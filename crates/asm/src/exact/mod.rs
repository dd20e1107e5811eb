//! gfxasm's own directives, which say what LLVM's cannot: a file's exact layout and conventions.

use gfxasm_codeobj::Object;
use gfxasm_syntax::{Cursor, Result};

use crate::Product;
use crate::assembler::Assembler;

#[derive(Default)]
pub struct State {}

/// Takes the operands of the directive `name`, which begins at `start`. Returns `false` if it is not one of these.
pub fn directive(
    _assembler: &mut Assembler<'_>,
    _name: &[u8],
    _start: usize,
    _cursor: &mut Cursor<'_>,
) -> Result<bool> {
    Ok(false)
}

/// Writes or links the object. An error is a message about the whole file.
pub fn finish<'s>(assembler: &mut Assembler<'s>, object: Object<'s>) -> std::result::Result<Vec<u8>, String> {
    match assembler.options.product {
        Product::Loadable => Err("linking is not available".into()),
        _ => object.write().map_err(|error| error.to_string()),
    }
}
