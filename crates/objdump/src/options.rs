//! What to print.

use std::borrow::Cow;

use gfxasm_codeobj::Printable;
use gfxasm_target::Processor;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub file_header: bool,
    pub program_headers: bool,
    pub section_headers: bool,
    pub symbol_table: bool,
    pub dynamic_symbols: bool,
    /// As tables, or among the instructions when disassembling.
    pub relocations: bool,
    pub dynamic_relocations: bool,
    pub contents: bool,
    pub disassemble: bool,
    /// Disassemble sections that hold no code as well.
    pub all_sections: bool,
    /// Disassemble only from these symbols to the next.
    pub symbols: Vec<String>,
    /// Only these sections, if there are any.
    pub sections: Vec<String>,
    pub start_address: Option<u64>,
    pub stop_address: Option<u64>,
    pub demangle: bool,
    pub line_numbers: bool,
    pub source: bool,
    /// Spell out runs of zeros.
    pub zeros: bool,
    pub hide_addresses: bool,
    /// Show every symbol at an address, not just one.
    pub all_symbols: bool,
    /// Make a label for each branch target.
    pub symbolize: bool,
    /// Stands in for the one in the ELF header.
    pub processor: Option<Processor>,
    /// As `-mattr` takes them.
    pub attributes: String,
    /// None for one on each core.
    pub threads: Option<usize>,
}

impl Options {
    pub fn shows_anything(&self) -> bool {
        let headers = self.file_header || self.program_headers || self.section_headers;
        let tables = self.symbol_table || self.dynamic_symbols || self.relocations || self.dynamic_relocations;
        headers || tables || self.contents || self.disassemble
    }

    pub(crate) fn start(&self) -> u64 {
        self.start_address.unwrap_or(0)
    }

    pub(crate) fn stop(&self) -> u64 {
        self.stop_address.unwrap_or(u64::MAX)
    }

    /// A symbol's name as it is printed.
    pub(crate) fn symbol_name<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        match self.demangle.then(|| gfxasm_demangle::demangle(name)) {
            Some(Cow::Owned(demangled)) => shown(demangled.as_bytes()).into_owned().into(),
            _ => shown(name),
        }
    }
}

/// A name from the file, escaped if it could break a line or drive a terminal.
pub(crate) fn shown(name: &[u8]) -> Cow<'_, [u8]> {
    let is_plain = name.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if is_plain { name.into() } else { Printable(name).to_string().into_bytes().into() }
}
