//! Inputs that several tests use.

pub use crate::common::containers::*;

/// Two kernels, of which the first loops, calls a function and reads a table and a variable of another file.
pub const LIBRARY: &str = include_str!("../cases/inputs/library.s");

/// A code object with one function, whose code is any bytes.
pub fn code(target: &str, function: &str, text: &[u8]) -> Vec<u8> {
    code_like(&gfxasm::assemble(format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"")).unwrap(), function, text)
}

/// The source of one kernel with a descriptor and metadata, and of a variable `table`.
pub fn kernel_source(target: &str, name: &str, code: &str) -> String {
    let macros = include_str!("../cases/inputs/kernels.inc");
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n{macros}.macro body\n{code}\n.endm\none_kernel {name}, body, 64, 0\n"
    )
}
