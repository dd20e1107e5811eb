//! Debug information: line tables, call frames, and the description of the source itself.
//!
//! Directives are only recorded, with their positions. The sections are written once the code is laid out.

mod files;
mod frames;
mod lines;
mod source;

use gfxasm_syntax::Result;
use gfxasm_syntax::expr::SymbolId;

use super::module::Module;
use crate::environment::Env;
use crate::options::DebugOptions;
use crate::scan::Excerpt;
use crate::statement::{DebugFile, LocRow, Statement};

/// Every instruction's size is a multiple of this, and DWARF counts in it.
const CODE_UNIT: u64 = 4;
const ADDRESS_SIZE: u8 = 8;

pub struct Dwarf<'s> {
    files: files::FileTable,
    pub frames: frames::CallFrames,
    /// Present while the assembler describes its source, which a numbered `.file` ends.
    source: Option<source::SourceDescription<'s>>,
}

impl<'s> Dwarf<'s> {
    pub fn new(options: &DebugOptions) -> Self {
        let (files, frames) = (files::FileTable::new(options.dwarf_version), Default::default());
        Dwarf { files, frames, source: options.generate.then(Default::default) }
    }

    /// `.file`.
    pub fn file(&mut self, module: &Module<'_>, number: u64, file: DebugFile, at: Excerpt<'_>) -> Result<()> {
        if self.source.take().is_some() {
            self.files = files::FileTable::new(self.files.version);
        }
        if number != 0 && self.files.has(number) {
            return Err(at.error(format!("there already is a file {number}")));
        }
        self.files.add(module, number, file);
        Ok(())
    }

    /// `.loc`.
    pub fn row(&self, module: &mut Module<'_>, row: LocRow, at: Excerpt<'_>) -> Result<()> {
        if !self.files.has(row.file.into()) {
            return Err(at.error(format!("no `.file` has the number {}", row.file)));
        }
        module.sections.place_row();
        module.sections.waiting_row = Some(row);
        module.env.keep(1);
        Ok(())
    }

    /// For `-g`. An instruction from a macro gets the line of the outermost call.
    pub fn describe_instruction(&mut self, module: &mut Module<'s>, at: Excerpt<'_>) {
        if let Some(row) = self.source.as_mut().and_then(|source| source.add_instruction(module, &mut self.files, at)) {
            self.row(module, row, at).expect("the description has listed the file");
            module.tell_of(&Statement::Line(row));
        }
    }

    pub fn describe_label(&mut self, module: &mut Module<'s>, id: SymbolId, at: Excerpt<'_>) {
        self.source.iter_mut().for_each(|source| source.add_label(module, &mut self.files, id, at));
    }

    /// Reports what the directives have left open.
    pub fn check_complete(&self, env: Env<'_>) {
        self.files.check_numbers(env);
        self.frames.check_closed(env);
    }

    /// Appends the sections of `-g`, if there are any, and gives the label that the line table is to start with.
    pub fn emit_description(&mut self, module: &mut Module<'s>) -> Option<SymbolId> {
        self.source.take()?.emit(module, &self.files)
    }

    /// Appends the debug sections, once the code is laid out. Tells whether there are any.
    pub fn emit(&mut self, module: &mut Module<'s>) -> bool {
        let (has_frames, start) = (self.frames.emit(module, self.files.version), self.emit_description(module));
        if !self.files.is_empty() {
            lines::emit(module, &self.files, start);
        }
        has_frames || !self.files.is_empty()
    }
}
