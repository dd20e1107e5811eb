//! From an instruction's address back to its line.

use std::ops::Range;

use gfxasm_syntax::expr::ExprValue;
use gfxasm_target::Settings;

use crate::diagnostic::{Note, SourcePlace};
use crate::emit::{Module, Observation, SectionPoint, Sink};
use crate::environment::{SourceSpan, SourceTable};
use crate::statement::Statement;

#[derive(Debug)]
pub struct SourceMap {
    /// The target, as the options and the source have stated it.
    pub settings: Settings,
    sources: SourceTable<'static>,
    /// The names of the sections, in the relocatable object's order.
    sections: Vec<Vec<u8>>,
    /// Those of each section, by address.
    statements: Vec<Vec<MappedStatement>>,
}

/// An instruction or a directive that has made bytes.
#[derive(Clone, Debug)]
pub struct MappedStatement {
    /// In its section.
    pub addresses: Range<u64>,
    /// Where it starts in the source's text, unless it comes from a macro, a repetition or an included file.
    pub offset: Option<usize>,
    /// Whether its size follows from addresses, as that of an alignment does.
    pub is_padding: bool,
    location: SourceSpan,
}

#[derive(Default)]
pub struct SourceMapSink {
    /// Where the last line ended.
    end: SectionPoint,
    is_padding: bool,
    lines: Vec<(Range<SectionPoint>, SourceSpan, bool)>,
}

impl Sink for SourceMapSink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>) {
        use Statement::{Align, Fill, Origin, PreferredAlign, Space};
        match observation {
            Observation::Statement(statement) => {
                self.is_padding = matches!(
                    statement,
                    Align(_)
                        | PreferredAlign(..)
                        | Origin(..)
                        | Fill(ExprValue::Late(_), _)
                        | Space(ExprValue::Late(_), _)
                )
            }
            Observation::LineEnd(at) => {
                let here = module.sections.position();
                let start = std::mem::replace(&mut self.end, here);
                // A line that switches sections has made no bytes.
                if start != here && start.piece == here.piece && !at.text.is_empty() {
                    module.env.keep(1);
                    self.lines.push((start..here, module.env.location(*at), self.is_padding));
                }
            }
            _ => {}
        }
    }
}

impl SourceMapSink {
    pub fn finish(self, module: &Module<'_>) -> SourceMap {
        let (sections, sources) = (&module.sections, std::mem::take(&mut *module.env.sources_mut()).into_owned());
        let mut statements = vec![Vec::new(); sections.all.len()];
        for (Range { start, end }, location, is_padding) in self.lines {
            let (addresses, offset) =
                (sections.offset_of(start)..sections.offset_of(end), sources.main_offset(location));
            statements[sections.section_of(start) as usize].push(MappedStatement {
                addresses,
                offset,
                is_padding,
                location,
            });
        }
        statements.iter_mut().for_each(|list| list.sort_by_key(|it| (it.addresses.start, it.addresses.end)));
        SourceMap {
            settings: module.settings.clone(),
            sources,
            sections: sections.all.iter().map(|section| section.key.name.to_vec()).collect(),
            statements,
        }
    }
}

impl SourceMap {
    /// The names of the sections that the other methods count: those of `Object::sections`.
    pub fn sections(&self) -> &[Vec<u8>] {
        &self.sections
    }

    /// By address.
    pub fn statements(&self, section: u32) -> &[MappedStatement] {
        self.statements.get(section as usize).map_or(&[], Vec::as_slice)
    }

    /// The source and the files that it includes, as places name them.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.sources.file_names()
    }

    /// The file and line of a statement, and then those of the calls and inclusions that led to it.
    pub fn lines_of(&self, statement: &MappedStatement) -> impl Iterator<Item = (&str, u32)> {
        self.sources.names_and_lines(statement.location)
    }

    /// The line that made the byte at `offset` in a section, and the macro calls that led to it.
    pub fn locate(&self, section: u32, offset: u64) -> Option<(SourcePlace, Vec<Note>)> {
        let all = self.statements(section);
        let location = all[..all.partition_point(|it| it.addresses.start <= offset)].last()?.location;
        Some((self.sources.place(location), self.sources.chain(location)))
    }
}
