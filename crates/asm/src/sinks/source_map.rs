//! From an instruction's address back to its line.

use crate::diagnostic::{Note, Place};
use crate::emit::{Module, Observation, SectionPoint, Sink};
use crate::environment::{SourceSpan, SourceTable};

#[derive(Debug)]
pub struct SourceMap {
    sources: SourceTable<'static>,
    /// The names of the sections, in the relocatable object's order.
    sections: Vec<Vec<u8>>,
    /// Section, offset and statement of each instruction and directive, in that order.
    rows: Vec<(u32, u64, SourceSpan)>,
}

#[derive(Default)]
pub struct SourceMapSink {
    /// Where the last line ended.
    end: SectionPoint,
    starts: Vec<(SectionPoint, SourceSpan)>,
}

impl Sink for SourceMapSink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>) {
        let here = module.sections.position();
        if let (Observation::LineEnd(at), true) = (observation, here != self.end) {
            let start = std::mem::replace(&mut self.end, here);
            // A line that only switches sections has made no bytes.
            if start.piece == here.piece && !at.text.is_empty() {
                module.env.keep(1);
                self.starts.push((start, module.env.location(*at)));
            }
        }
    }
}

impl SourceMapSink {
    pub fn finish(self, module: &Module<'_>) -> SourceMap {
        let sections = &module.sections;
        let row = |(position, location)| (sections.section_of(position), sections.offset_of(position), location);
        let mut rows: Vec<_> = self.starts.into_iter().map(row).collect();
        rows.sort_by_key(|row| (row.0, row.1));
        let sections = sections.all.iter().map(|section| section.key.name.to_vec()).collect();
        SourceMap { sources: std::mem::take(&mut *module.env.sources_mut()).into_owned(), sections, rows }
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
