//! The lines of instructions: the hot path.

use std::ops::Range;

use gfxasm_codeobj::ElfSection;
use gfxasm_disasm::stream::Stream;
use gfxasm_flow::Banks;
use gfxasm_isa::Isa;
use gfxasm_syntax::{LineCache, OpenBranch, Printer, Text};

use crate::comment::{COLUMN, Comments, PAGE, end_line};
use crate::labels::{ListedSymbol, PlainLabels, SymbolsByAddress, spelled};
use crate::relocations::{ListedRelocation, RelocationTables};
use crate::source::Source;
use crate::{Options, Result};

/// Fewer zeros than this are listed.
const ELIDED_ZEROS: usize = 8;

/// One section to list.
pub struct SectionPrinter<'l, 'a> {
    pub options: &'l Options,
    pub isa: Isa,
    pub section: &'l ElfSection<'a>,
    pub labels: &'l SymbolsByAddress<'a>,
    pub plain_labels: PlainLabels<'l, 'a>,
    pub relocations: Option<(&'l RelocationTables<'a>, Vec<ListedRelocation>)>,
    /// By offset in the section.
    pub banks: Banks,
}

/// What a thread carries from line to line.
struct ThreadState<'c, 'l, 'a> {
    cache: &'c mut LineCache,
    /// The symbol that the last target was named after, and the targets that it serves.
    label: Option<(&'l ListedSymbol<'a>, Range<u64>)>,
}

impl<'l, 'a> SectionPrinter<'l, 'a> {
    pub fn new_cache(&self) -> LineCache {
        LineCache::listing(Printer::new(self.isa))
    }

    /// Lists the instructions that start at these offsets of the section.
    pub fn write(
        &self,
        Range { start, end }: Range<usize>,
        mut source: Option<&mut Source>,
        cache: &mut LineCache,
        out: &mut Stream,
    ) -> Result {
        let (bytes, base) = (self.section.data, self.section.address);
        let all = self.relocations.as_ref().map_or(&[][..], |(_, all)| all);
        let mut relocations = &all[all.partition_point(|early| early.entry.offset < base + start as u64)..];
        let mut walk = ThreadState { cache, label: None };
        let mut at = start;
        while at < end {
            let (rest, address) = (&bytes[at..], base + at as u64);
            if rest.starts_with(&[0; ELIDED_ZEROS]) && !self.options.zeros {
                // Zeros that a relocation fills are not padding.
                let relocated = relocations.first().map_or(u64::MAX, |next| next.entry.offset - address);
                let most = relocated.min((end - at) as u64) as usize;
                let zeros = rest[..most].iter().take_while(|&&byte| byte == 0).count();
                if zeros >= ELIDED_ZEROS {
                    out.end_with(b"\t\t...")?;
                    at += zeros & !3;
                    continue;
                }
            }
            if let Some(source) = &mut source {
                source.write(self.section, address, out)?;
            }
            let next_relocation = relocations.first().map_or(u64::MAX, |next| next.entry.offset.wrapping_sub(address));
            let most = if source.is_some() { 0 } else { (end - at).min((PAGE - address % PAGE) as usize) };
            at = self.run(at, at + next_relocation.min(most as u64) as usize, &mut walk, out);
            while let [next, later @ ..] = relocations
                && next.entry.offset - address < (at as u64).wrapping_add(base).wrapping_sub(address)
                && let Some((table, _)) = &self.relocations
            {
                table.write_inline(*next, out)?;
                relocations = later;
            }
            out.drain();
            out.status()?;
        }
        Ok(())
    }

    /// Lists the instruction at offset `at`, and more while they start before `end` and are not zeros. They are all in
    /// one page. Gives the offset after them.
    #[inline(never)]
    fn run(&self, at: usize, mut end: usize, walk: &mut ThreadState<'_, 'l, 'a>, out: &mut Stream) -> usize {
        let (code, base) = (self.section.data, self.section.address);
        walk.cache.set_mode(self.isa, self.banks.at(at as u64));
        let changes = &self.banks.changes[self.banks.changes.partition_point(|change| change.0 <= at as u64)..];
        end = changes.first().map_or(end, |change| end.min(change.0 as usize));
        let address_of = |at: usize| base.wrapping_add(at as u64);
        let (comments, mut offsets) = (Comments::for_page_of(address_of(at)), at..end.max(at + 1));
        let is_over =
            |offsets: &Range<usize>| offsets.is_empty() || code[offsets.start..].starts_with(&[0; ELIDED_ZEROS]);
        loop {
            if let Some(comments) = &comments {
                walk.cache.append_known(code, &mut offsets, &mut out.text, |it, end| {
                    comments.write(address_of(it.start), it, end)
                });
            }
            if offsets.start == at || !is_over(&offsets) {
                offsets.start += self.instruction(offsets.start, walk, &mut out.text);
            }
            if is_over(&offsets) {
                return offsets.start;
            }
            out.drain();
        }
    }

    /// Lists whatever is at an offset, and gives its size.
    #[inline(never)]
    fn instruction(&self, at: usize, walk: &mut ThreadState<'_, 'l, 'a>, text: &mut Text) -> usize {
        let (code, address, start) =
            (&self.section.data[at..], self.section.address.wrapping_add(at as u64), text.len());
        if let Some(branch) = walk.cache.open_branch(code, text) {
            let target = address.wrapping_add_signed(branch.distance());
            let label = self.plain_labels.at(target);
            match label {
                Some(label) => text.push(spelled(&label.name)),
                None => branch.push_number(text),
            }
            end_line(text, start, address, &[branch.word]);
            if label.is_none() {
                self.note_target(target, walk, text);
            }
            return OpenBranch::SIZE;
        }
        let Ok(instruction) = &self.isa.decode(code) else { return unknown(code, address, text) };
        let target = instruction.branch_distance().map(|distance| address.wrapping_add_signed(distance));
        let label = target.and_then(|target| self.plain_labels.at(target)).map(|label| spelled(&label.name));
        let mut is_printed = walk.cache.append(instruction, target.is_some(), text);
        if target.is_some() {
            // That was only for the cache to learn from.
            text.truncate(start);
            text.push("\t");
            is_printed = walk.cache.printer().llvm(instruction, label.as_deref(), text);
        }
        if !is_printed {
            text.truncate(start);
            return unknown(code, address, text);
        }
        end_line(text, start, address, instruction.words());
        // LLVM does not look for a target that comes after a register.
        if let Some(target) = target.filter(|_| label.is_none() && instruction.operands().next().is_none()) {
            self.note_target(target, walk, text);
        }
        instruction.size()
    }

    /// Adds to the line that has just ended.
    fn note_target(&self, target: u64, walk: &mut ThreadState<'_, 'l, 'a>, text: &mut Text) {
        if walk.label.as_ref().is_none_or(|(_, targets)| !targets.contains(&target)) {
            walk.label = self.labels.before(self.section, target);
        }
        let Some((label, _)) = walk.label else { return };
        text.truncate(text.len() - 1);
        text.push(" <");
        text.push(&label.shown);
        text.line(|line| {
            if target != label.address {
                line.byte(b'+');
                line.hex(target - label.address);
            }
            line.text(">\n");
        });
    }
}

/// Lists one word as data, or the bytes that are left, and gives their count.
#[cold]
fn unknown(rest: &[u8], address: u64, text: &mut Text) -> usize {
    if let Some(word) = rest.first_chunk().copied().map(u32::from_le_bytes) {
        let start = text.len();
        text.line(|line| {
            line.text("\t.long 0x");
            line.lower_word(word);
        });
        end_line(text, start, address, &[word]);
        return 4;
    }
    let operands: Vec<_> = rest.iter().map(|byte| format!("{byte:#04x}")).collect();
    let encoding: String = rest.iter().map(|byte| format!(" {byte:02X}")).collect();
    text.push(format!("{:COLUMN$}// {address:012X}:{encoding}\n", format!("\t.byte {}", operands.join(", "))));
    rest.len()
}

/// Where the branches of a section go, read from its start without regard to symbols.
pub fn branch_targets(isa: Isa, section: &ElfSection) -> Vec<u64> {
    let (printer, mut scratch) = (Printer::new(isa), Text::new());
    let (mut targets, mut at) = (Vec::new(), 0);
    while at < section.data.len() {
        scratch.clear();
        let instruction = isa.decode(&section.data[at..]).ok().filter(|known| printer.llvm(known, None, &mut scratch));
        let distance = instruction.and_then(|instruction| instruction.branch_distance());
        targets.extend(distance.map(|distance| section.address.wrapping_add(at as u64).wrapping_add_signed(distance)));
        at += instruction.map_or(4, |instruction| instruction.size());
    }
    targets
}
