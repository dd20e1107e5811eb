//! What the caller chooses.

use std::path::PathBuf;
use std::sync::Arc;

use gfxasm_syntax::Dialect;
use gfxasm_target::{Os, Settings, Triple};

use crate::files::{Disk, FileProvider};
use crate::limits::Limits;

/// What to make of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// A linked code object.
    Loadable,
    Relocatable,
    /// The bytes of the one section that has any.
    Raw,
    /// The source again, as llvm-mc prints it.
    Text {
        encodings: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Options {
    /// What messages and debug information call the source.
    pub name: String,
    pub dialect: Dialect,
    pub product: Product,
    /// Where the comments of [`Product::Text`] start, if the line leaves room.
    pub comment_column: u16,
    pub settings: Settings,
    /// Whether a flag chose the triple in `settings`. Otherwise the source may.
    pub states_triple: bool,
    /// Whether a flag chose the code object version in `settings`.
    pub states_version: bool,
    /// Symbols to define before the first line.
    pub definitions: Vec<(String, i64)>,
    /// Whether `.include` and `.incbin` may read files.
    pub file_access: bool,
    pub files: Arc<dyn FileProvider>,
    /// Searched in order, after the working directory.
    pub include_directories: Vec<PathBuf>,
    pub limits: Limits,
    /// How many threads may read a large source. The result is the same for any number.
    pub threads: usize,
    /// `--llvm15-macros`: as in LLVM 15, a macro's parameters need their backslash even after `.altmacro`.
    pub llvm15_macros: bool,
    pub debug: DebugOptions,
    /// The first of two SGPRs through which a branch that is out of range jumps.
    pub relax_branches: Option<u16>,
    pub listing: bool,
    pub embed_listing: bool,
    pub source_map: bool,
    /// Whether to record where each symbol is defined and used, as an editor needs it.
    pub symbol_index: bool,
    /// The only name that the index is to have, which spares most of its cost.
    pub only_symbol: Option<Vec<u8>>,
    /// Whether the object is only to be looked at. Then there is no warning about sections that it leaves out.
    pub is_inspected: bool,
    /// Whether to make the object and the source map in spite of errors, for an editor to look at. In code, a wrong
    /// statement leaves a word that is no instruction, so that no path is followed through it.
    pub goes_on_after_errors: bool,
    pub warnings_are_errors: bool,
    /// Whether to add an empty `.note.GNU-stack`.
    pub no_executable_stack: bool,
}

#[derive(Clone, Debug)]
pub struct DebugOptions {
    /// Whether to describe the assembly source itself.
    pub generate: bool,
    pub dwarf_version: u8,
    pub compilation_directory: String,
    /// Stands for the last part of [`Options::name`].
    pub main_file_name: Option<String>,
    /// Replacements for the starts of paths. The last that matches wins.
    pub prefix_map: Vec<(String, String)>,
    pub producer: &'static str,
}

impl DebugOptions {
    pub(crate) fn remap(&self, path: &[u8]) -> Vec<u8> {
        let mut maps = self.prefix_map.iter().rev();
        let mapped = maps.find_map(|(from, to)| Some([to.as_bytes(), path.strip_prefix(from.as_bytes())?].concat()));
        mapped.unwrap_or_else(|| path.to_vec())
    }
}

impl Options {
    /// Whether more threads than one can help with a source of so many bytes. They make bytes alone, so they cannot where
    /// more is wanted of each instruction.
    pub fn gains_from_threads(&self, size: usize) -> bool {
        let is_observed =
            self.listing || self.embed_listing || self.source_map || self.symbol_index || self.debug.generate;
        size >= crate::parse::SMALLEST_SHARED_SOURCE && !is_observed && !matches!(self.product, Product::Text { .. })
    }

    /// gfxasm's dialect, a loadable HSA object, and a target that the source must state.
    pub fn new(name: impl Into<String>) -> Options {
        Options {
            name: name.into(),
            dialect: Dialect::Gfxasm,
            product: Product::Loadable,
            comment_column: 40,
            settings: Settings::new(Triple::of(Os::Hsa), None),
            states_triple: false,
            states_version: false,
            definitions: Vec::new(),
            file_access: true,
            files: Arc::new(Disk),
            include_directories: Vec::new(),
            limits: Limits::default(),
            threads: 1,
            llvm15_macros: false,
            debug: DebugOptions {
                generate: false,
                dwarf_version: 4,
                compilation_directory: String::new(),
                main_file_name: None,
                prefix_map: Vec::new(),
                producer: concat!("gfxasm ", env!("CARGO_PKG_VERSION")),
            },
            relax_branches: None,
            listing: false,
            embed_listing: false,
            source_map: false,
            symbol_index: false,
            only_symbol: None,
            is_inspected: false,
            goes_on_after_errors: false,
            warnings_are_errors: false,
            no_executable_stack: false,
        }
    }
}
