//! The listing that graphics drivers read: labels, and instructions with their words.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Object, Printable, Section};
use gfxasm_syntax::Text;
use gfxasm_syntax::expr::SymbolId;

use crate::assembler::Assembler;
use crate::sections::{GapKind, Position};

pub const LISTING_SECTION: &[u8] = b".AMDGPU.disasm";
/// A longer instruction does not move the words of all others.
const WIDEST: usize = 160;

enum Entry {
    Label(SymbolId),
    Instruction { text: Range<usize>, size: usize },
}

#[derive(Default)]
pub struct Listing {
    text: Text,
    entries: Vec<(Position, Entry)>,
}

impl Listing {
    pub fn add_label(&mut self, position: Position, id: SymbolId) {
        self.entries.push((position, Entry::Label(id)));
    }

    pub fn add_instruction(&mut self, position: Position, size: usize, print: impl FnOnce(&mut Text)) {
        let start = self.text.len();
        print(&mut self.text);
        self.entries.push((position, Entry::Instruction { text: start..self.text.len(), size }));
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

impl Assembler<'_> {
    /// The size of what the layout put after the branch at `position`.
    fn added_after(&self, position: Position, size: usize) -> usize {
        let gap = self.sections.pieces[position.piece as usize].gaps.get(position.gaps as usize);
        let gap = gap
            .filter(|gap| matches!(gap.kind, GapKind::AfterBranch { .. }) && gap.offset == position.after(size).offset);
        gap.map_or(0, |gap| gap.size as usize)
    }

    pub fn listing(&mut self, object: &Object<'_>) -> Vec<u8> {
        let Listing { mut text, mut entries } = self.instructions.listing.take().unwrap_or_default();
        entries.sort_by_key(|&(position, _)| (self.sections.section_of(position), self.sections.offset_of(position)));
        // Each line's text, and its bytes unless it is a label.
        let mut lines: Vec<(Range<usize>, &[u8])> = Vec::with_capacity(entries.len());
        for (position, entry) in entries {
            let section = &object.sections[self.sections.section_of(position) as usize];
            let rest = section.data.get(self.sections.offset_of(position) as usize..).unwrap_or_default();
            match entry {
                Entry::Label(id) if section.flags & SHF_EXECINSTR != 0 => {
                    let start = text.len();
                    text.push(format!("{}:", Printable(self.symbols[id].name)));
                    lines.push((start..text.len(), &[]));
                }
                Entry::Instruction { text: written, size } if rest.len() >= size => {
                    let added = self.added_after(position, size);
                    // A branch into a long jump no longer names its label, so it is read back like the jump.
                    let mut unlisted = &rest[..size + added];
                    if added <= size {
                        lines.push((written, &rest[..size]));
                        unlisted = &unlisted[size..];
                    }
                    while let Ok(instruction) = self.isa().decode(unlisted) {
                        let (start, (bytes, after)) = (text.len(), unlisted.split_at(instruction.size()));
                        self.instructions.printer.llvm(&instruction, None, &mut text);
                        lines.push((start..text.len(), bytes));
                        unlisted = after;
                    }
                }
                _ => {}
            }
        }
        write_listing(text.as_bytes(), &lines)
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
