//! From an instruction's address back to its line.

use std::ops::Range;

use gfxasm_syntax::Cursor;

use crate::assembler::Assembler;
use crate::sources::{Location, Sources};
use crate::{Note, Place};

#[derive(Debug)]
pub struct SourceMap {
    pub(crate) sources: Sources<'static>,
    /// The names of the sections, in the relocatable object's order.
    pub(crate) sections: Vec<Vec<u8>>,
    /// Section, offset and statement of each instruction and directive, in that order.
    pub(crate) rows: Vec<(u32, u64, Location)>,
}

impl Assembler<'_> {
    /// Notes that the bytes from here on come from the instruction or directive at `span`.
    #[inline(never)]
    pub fn record_origin(&mut self, span: Range<usize>, cursor: &Cursor<'_>) {
        let origin = (self.sections.position(), self.location(cursor, span));
        let origins = &mut self.instructions.origins;
        if origins.pop_if(|last| last.0 == origin.0).is_none() {
            self.budget.records += 1;
        }
        origins.push(origin);
    }
}

impl SourceMap {
    /// The names of the sections that [`SourceMap::locate`] counts: those of `Object::sections`.
    pub fn sections(&self) -> &[Vec<u8>] {
        &self.sections
    }

    /// The line that made the byte at `offset` in a section, and the macro calls that led to it.
    pub fn locate(&self, section: u32, offset: u64) -> Option<(Place, Vec<Note>)> {
        let before = &self.rows[..self.rows.partition_point(|row| (row.0, row.1) <= (section, offset))];
        let &(_, _, location) = before.last().filter(|row| row.0 == section)?;
        Some((self.sources.place(location), self.sources.chain(location)))
    }
}
