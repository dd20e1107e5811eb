//! Debug information: line tables, call frames, and the description of the source itself.

mod files;
mod frames;
mod lines;
mod source;

use gfxasm_syntax::expr::{Binary, SymbolId, Value};

use crate::Options;
use crate::assembler::Assembler;
use crate::sections::Position;
use crate::symbols::Definition;

/// Every instruction's size is a multiple of this, and DWARF counts in it.
const CODE_UNIT: u64 = 4;
const ADDRESS_SIZE: u8 = 8;

#[derive(Default)]
pub struct Dwarf<'s> {
    version: u8,
    files: files::Files,
    lines: lines::Lines,
    frames: frames::Frames,
    /// Present while the assembler describes its source, which a numbered `.file` ends.
    source: Option<source::Description<'s>>,
}

impl Dwarf<'_> {
    pub fn new(options: &Options) -> Self {
        let source = options.debug.generate.then(Default::default);
        Dwarf { version: options.debug.dwarf_version, source, ..Dwarf::default() }
    }
}

impl Assembler<'_> {
    /// Reports what the debug directives have left open.
    pub fn end_debug_directives(&mut self) {
        self.dwarf.lines.pending = false;
        self.check_file_numbers();
        self.check_frames();
    }

    /// Appends the debug sections, once the code is laid out. Returns whether there are any.
    pub fn emit_debug_sections(&mut self) -> bool {
        if self.options.no_executable_stack {
            self.section(b".note.GNU-stack", gfxasm_codeobj::consts::SHT_PROGBITS, 0, 0);
        }
        !self.failed && (self.emit_frames() | self.emit_source_description() | self.emit_line_table())
    }

    /// A label for a position that has gone by.
    fn label_at(&mut self, position: Position) -> SymbolId {
        let id = self.anonymous_symbol(b".");
        self.symbols[id].definition = Definition::Label(position);
        id
    }

    /// Runs `emit` after a 32-bit count of the bytes that it appends.
    fn with_length(&mut self, emit: impl FnOnce(&mut Self)) {
        let (start, end) = (self.anonymous_symbol(b"."), self.anonymous_symbol(b"."));
        self.put_value(Value::symbol(end).binary(Binary::Subtract, Value::symbol(start)), 4, None);
        self.place_label(start);
        emit(self);
        self.place_label(end);
    }

    fn put_string(&mut self, text: &[u8]) {
        self.put_bytes(text);
        self.put_bytes(&[0]);
    }

    fn put_each_byte(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.put_bytes(&[byte]));
    }

    fn remap_path(&self, path: &[u8]) -> Vec<u8> {
        let mut maps = self.options.debug.prefix_map.iter().rev();
        let mapped = maps.find_map(|(from, to)| Some([to.as_bytes(), path.strip_prefix(from.as_bytes())?].concat()));
        mapped.unwrap_or_else(|| path.to_vec())
    }
}
