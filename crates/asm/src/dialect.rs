//! All that differs between gfxasm's language and llvm-mc's, apart from instructions, which `gfxasm_syntax` reads.

use gfxasm_syntax::Dialect;

/// What a [`Dialect`] means. The stages ask for a rule, and never for the dialect.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The source may say what the flags leave open of the target, and code needs a processor from one of the two.
    /// llvm-mc only compares the source with its flags, and has a default processor.
    pub source_states_target: bool,
    /// The `.gfxasm_*` directives, the symbol `.gfxasm`, includes beside the file that asks, loose types in metadata,
    /// and late values in `.amdhsa_kernarg_size` and in any member of `amd_kernel_code_t`.
    pub extensions: bool,
    /// Any name can be a global symbol: also that of a section, and one that starts with `.L`.
    pub any_symbol_name: bool,
    /// Each bad line of a descriptor or of metadata is reported where it stands. llvm-mc leaves a block at its first
    /// error, which it often reports at the block's end.
    pub errors_on_their_lines: bool,
    /// Descriptors are held against the code, and metadata against the target.
    pub checks_kernels: bool,
    /// Where llvm-mc's output is wrong, the same wrong output is made.
    pub copies_llvm_faults: bool,
}

impl Rules {
    pub fn of(dialect: Dialect) -> Rules {
        let own = dialect == Dialect::Gfxasm;
        Rules {
            source_states_target: own,
            extensions: own,
            any_symbol_name: own,
            errors_on_their_lines: own,
            checks_kernels: own,
            copies_llvm_faults: !own,
        }
    }
}
