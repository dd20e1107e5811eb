//! The assembler for AMD GPU code.
//!
//! [`assemble`] reads statements from a stack of inputs (files and macro expansions), and appends their bytes to
//! sections. What cannot be known yet waits as a gap (for sizes) or a fixup (for values). At the end the gaps are laid
//! out to a fixed point, the fixups become bytes or relocations, and the object is written or linked.

mod amdgpu;
mod assembler;
mod budget;
mod byte_text;
mod conditionals;
mod diagnostic;
mod directives;
mod dwarf;
mod echo;
mod encoding;
mod evaluate;
mod exact;
mod files;
mod finish;
mod fixups;
mod instruction;
mod layout;
pub mod limits;
mod listing;
mod long_branch;
mod macros;
mod messages;
mod name_index;
mod object;
mod options;
mod scan;
mod sections;
mod source_map;
mod sources;
mod symbols;
mod waves;

pub use byte_text::disassemble;
pub use diagnostic::{Diagnostic, Note, Place, Severity};
pub use files::{Disk, FileProvider, decode_text};
pub use gfxasm_syntax::Dialect;
pub use limits::{Limit, Limits};
pub use listing::{LISTING_SECTION, write_listing};
pub use options::{DebugOptions, Options, Product};
pub use source_map::SourceMap;

/// All that one run gives.
#[derive(Debug, Default)]
pub struct Assembly {
    /// The [`Product`]. After an error it is empty, unless it is text.
    pub output: Vec<u8>,
    pub failed: bool,
    /// Errors and warnings, in the order in which they were found.
    pub diagnostics: Vec<Diagnostic>,
    /// What `.print` wrote.
    pub printed: Vec<u8>,
    /// If [`Options::listing`] asked for it.
    pub listing: Vec<u8>,
    /// If [`Options::source_map`] asked for it.
    pub source_map: Option<SourceMap>,
}

pub fn assemble(source: &[u8], options: &Options) -> Assembly {
    let run = |needs_backslashes: bool| {
        let arena = bumpalo::Bump::new();
        let mut assembler = assembler::Assembler::new(options, &arena);
        assembler.macros.needs_backslashes = needs_backslashes;
        assembler.read_main_file(source);
        if needs_backslashes && !options.llvm15_macros {
            let message = "this source assembles only as LLVM 15 reads macros, where parameters need their backslash \
                           even after `.altmacro`; say so with `--llvm15-macros`";
            assembler.diagnose(Severity::Warning, None, message.into());
        }
        (assembler.macros.may_want_backslashes, assembler.finish())
    };
    let (is_for_llvm15, mut assembly) = run(options.llvm15_macros);
    if is_for_llvm15 && assembly.failed {
        // Such sources assembled before there was a flag for them, so they still do.
        let again = (options.dialect == Dialect::Gfxasm).then(|| run(true).1);
        if let Some(again) = again.filter(|again| !again.failed) {
            return again;
        }
        if let Some(first) = assembly.diagnostics.iter_mut().find(|it| it.severity == Severity::Error) {
            let message = "a macro here looks written for LLVM 15, which `gfxasm as --llvm15-macros` follows";
            first.notes.push(Note { message: message.into(), place: None });
        }
    }
    assembly
}
