//! The listing that graphics drivers read: labels, and instructions with their words.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, Object, Printable, Section};
use gfxasm_syntax::expr::SymbolId;
use gfxasm_syntax::{Printer, Text};
use hashbrown::HashMap;

use super::text::late_operand;
use crate::diagnostic::harmless;
use crate::emit::{Module, Observation, SectionPoint, Sink};
use crate::statement::{Statement, isa_of};

pub const LISTING_SECTION: &[u8] = b".AMDGPU.disasm";
/// A longer instruction does not move the words of all others.
const WIDEST: usize = 160;

enum ListedItem {
    Label(SymbolId),
    Instruction { text: Range<usize>, size: usize },
}

#[derive(Default)]
pub struct ListingSink {
    text: Text,
    entries: Vec<(SectionPoint, ListedItem)>,
}

impl Sink for ListingSink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>) {
        let start = self.text.len();
        let entry = match observation {
            Observation::Statement(Statement::Label(id)) => ListedItem::Label(*id),
            Observation::Statement(Statement::Instruction(parsed, isa)) => {
                let symbol = late_operand(parsed, module).map(|text| harmless(text.as_bytes()));
                Printer::new(*isa).echo(parsed, symbol.as_deref().map(str::as_bytes), &mut self.text);
                module.env.keep_text(self.text.len() - start);
                ListedItem::Instruction { text: start..self.text.len(), size: parsed.instruction.size() }
            }
            _ => return,
        };
        self.entries.push((module.sections.position(), entry));
    }
}

/// Puts the listing in its section, in place of any that the source had.
pub fn embed(object: &mut Object<'_>, listing: Vec<u8>) {
    let section = Section { data: listing.into(), ..Section::new(LISTING_SECTION, SHT_PROGBITS, 0) };
    match object.sections.iter_mut().find(|section| section.name == LISTING_SECTION) {
        Some(old) => *old = section,
        None => object.sections.push(section),
    }
}

impl ListingSink {
    /// Puts the lines in the order of the laid-out object.
    pub fn arrange(self, module: &Module<'_>, object: &Object<'_>) -> ArrangedListing {
        let (ListingSink { mut text, mut entries }, printer) = (self, Printer::new(isa_of(&module.settings)));
        entries.sort_by_key(|&(position, _)| module.sections.address(position));
        let mut lines = Vec::with_capacity(entries.len());
        for (position, entry) in entries {
            let (index, start) =
                (module.sections.section_of(position) as usize, module.sections.offset_of(position) as usize);
            let section = &object.sections[index];
            match entry {
                ListedItem::Label(id) if section.flags & SHF_EXECINSTR != 0 => {
                    let first = text.len();
                    text.push(format!("{}:", Printable(module.symbols[id].name)));
                    lines.push((first..text.len(), index, 0..0));
                }
                ListedItem::Instruction { text: written, size } if section.data.len() >= start + size => {
                    let added = module.sections.room_after_branch(position) as usize;
                    // A branch into a long jump no longer names its label, so it is read back like the jump.
                    let (mut at, end) = (start, start + size + added);
                    if added <= size {
                        lines.push((written, index, at..at + size));
                        at += size;
                    }
                    while let Ok(instruction) = printer.isa.decode(&section.data[at..end]) {
                        let first = text.len();
                        printer.llvm(&instruction, None, &mut text);
                        lines.push((first..text.len(), index, at..at + instruction.size()));
                        at += instruction.size();
                    }
                }
                _ => {}
            }
        }
        let sections =
            object.sections.iter().map(|it| (it.name.to_vec(), it.alignment as usize, it.data.len())).collect();
        ArrangedListing { text, lines, sections }
    }
}

/// A listing that has all but its words.
pub struct ArrangedListing {
    text: Text,
    /// Each line's text, its section, and its bytes there unless it is a label.
    lines: Vec<(Range<usize>, usize, Range<usize>)>,
    /// The name, alignment and size of each section.
    sections: Vec<(Vec<u8>, usize, usize)>,
}

impl ArrangedListing {
    fn write<'a>(&self, contents: impl Fn(usize) -> Option<&'a [u8]>) -> Option<Vec<u8>> {
        let lines =
            self.lines.iter().cloned().map(|(text, section, bytes)| Some((text, contents(section)?.get(bytes)?)));
        Some(write_listing(self.text.as_bytes(), &lines.collect::<Option<Vec<_>>>()?))
    }

    pub fn with_words_of(&self, object: &Object<'_>) -> Vec<u8> {
        self.write(|section| Some(&object.sections[section].data)).unwrap_or_default()
    }

    /// The listing with the words that linking has filled in. If `file` has the listing in it, that is updated too.
    pub fn after_linking(&self, file: &mut [u8]) -> Option<Vec<u8>> {
        let elf = Elf::parse(file).ok()?;
        // The linker appends each section to the one of its name, and `.text.f` to `.text`.
        let mut outputs: HashMap<&[u8], (&[u8], usize)> =
            elf.sections.iter().map(|it| (it.name, (it.data, 0))).collect();
        let place = |(name, alignment, size): &(Vec<u8>, usize, usize)| {
            let (data, end) = outputs.get_mut(if name.starts_with(b".text.") { &b".text"[..] } else { name })?;
            let start = end.next_multiple_of(*alignment.max(&1));
            *end = start + size;
            data.get(start..*end)
        };
        let contents: Vec<Option<&[u8]>> = self.sections.iter().map(place).collect();
        let listing = self.write(|section| contents[section])?;
        let embedded = elf.section_named(LISTING_SECTION).filter(|section| section.data.len() == listing.len());
        let offset = embedded.map(|section| section.header.offset as usize);
        drop(outputs);
        if let Some(offset) = offset {
            file[offset..][..listing.len()].copy_from_slice(&listing);
        }
        Some(listing)
    }
}

/// Each line is a stretch of `text` with the bytes of its instruction, or with none if it is a label.
pub fn write_listing(text: &[u8], lines: &[(Range<usize>, &[u8])]) -> Vec<u8> {
    let width = lines.iter().filter(|line| !line.1.is_empty()).map(|line| line.0.len()).max().unwrap_or(0).min(WIDEST);
    let mut out = Text::new();
    for (range, bytes) in lines.iter().cloned() {
        if bytes.is_empty() {
            out.push(&text[range]);
        } else {
            out.push("\t");
            out.push(&text[range.clone()]);
            out.push(&[b' '; WIDEST][..width.saturating_sub(range.len())]);
            out.line(|line| {
                line.text(" ;");
                for &word in bytes.as_chunks().0 {
                    line.byte(b' ');
                    line.upper_word(u32::from_le_bytes(word));
                }
            });
        }
        out.push("\n");
    }
    out.into_bytes()
}
