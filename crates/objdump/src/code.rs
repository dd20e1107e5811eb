//! The lines of instructions: the hot path.

use std::ops::Range;

use gfxasm_codeobj::ElfSection;
use gfxasm_disasm::cache::{BATCH, LineCache, LineMode, Wanted};
use gfxasm_disasm::stream::Stream;
use gfxasm_flow::Banks;
use gfxasm_isa::{Flow, Instruction, Isa};
use gfxasm_syntax::text::hex_digits;
use gfxasm_syntax::{Line, Printer, Text};

use crate::labels::{ListedSymbol, PlainLabels, SymbolIndex, spelled};
use crate::relocations::{ListedRelocation, RelocationTables};
use crate::source::Source;
use crate::{Options, Result};

/// Where the address starts, counting the tab as one.
const COMMENT_COLUMN: usize = 60;
/// Fewer zeros than this are listed.
const ELIDED_ZEROS: usize = 8;

/// One section to list.
pub struct SectionPrinter<'l, 'a> {
    pub options: &'l Options,
    pub isa: Isa,
    pub section: &'l ElfSection<'a>,
    pub labels: &'l SymbolIndex<'a>,
    pub plain_labels: PlainLabels<'l, 'a>,
    pub relocations: Option<(&'l RelocationTables<'a>, Vec<ListedRelocation>)>,
    /// By offset in the section.
    pub banks: Banks,
    pub cache: &'l LineCache,
}

/// What a thread carries from line to line.
struct ThreadState<'l, 'a> {
    printer: Printer,
    cache: LineCache,
    batch: [Wanted; BATCH],
    /// The symbol that the last target was named after, and the targets that it serves.
    label: Option<(&'l ListedSymbol<'a>, Range<u64>)>,
}

impl<'l, 'a> SectionPrinter<'l, 'a> {
    /// Lists the instructions that start at these offsets of the section.
    pub fn write(
        &self,
        Range { start, end }: Range<usize>,
        mut source: Option<&mut Source>,
        out: &mut Stream,
    ) -> Result {
        let (bytes, base) = (self.section.data, self.section.address);
        let all = self.relocations.as_ref().map_or(&[][..], |(_, all)| all);
        let mut relocations = &all[all.partition_point(|early| early.entry.offset < base + start as u64)..];
        let mut walk = ThreadState {
            printer: Printer::new(self.isa),
            cache: self.cache.for_another_thread(),
            batch: [Wanted::NONE; BATCH],
            label: None,
        };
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
            let most = if source.is_some() { 0 } else { end - at };
            at = self.run(at, at + next_relocation.min(most as u64) as usize, &mut walk, &mut out.text);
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

    /// Lists the instruction at `start`, and some more if they start before `end` and are not zeros. Gives the offset
    /// after them.
    #[inline(never)]
    fn run(&self, start: usize, end: usize, walk: &mut ThreadState<'l, 'a>, text: &mut Text) -> usize {
        let (code, address_of) = (self.section.data, |at: usize| self.section.address.wrapping_add(at as u64));
        // The sizes come first, so that the cache can fetch all the lines at once.
        let (mut at, mut count, mut branches) = (start, 0, 0u64);
        while let Ok(instruction) = self.isa.decode(&code[at..]) {
            walk.batch[count] = Wanted::new(code, at..at + instruction.size());
            branches |= u64::from(instruction.flow() != Flow::Next) << count;
            (at, count) = (at + instruction.size(), count + 1);
            if count == BATCH || at >= end || code[at..].starts_with(&[0; ELIDED_ZEROS]) {
                break;
            }
        }
        walk.cache.fetch(&mut walk.batch[..count]);
        let (wave, has_banks) = (self.isa.wave(), !self.banks.changes.is_empty());
        for index in 0..count {
            let (wanted, line_start) = (&walk.batch[index], text.len());
            let Range { start, end } = wanted.range;
            walk.printer.vgpr_msb = if has_banks { self.banks.at(start as u64) } else { 0 };
            let mode = LineMode::new(wave, walk.printer.vgpr_msb, false);
            let is_copied = walk.cache.append_fetched(std::slice::from_ref(wanted), end, mode, text) == 1;
            if !is_copied && !self.print(wanted, mode, &walk.printer, &mut walk.cache, text) {
                return start + unknown(&code[start..], address_of(start), text);
            }
            let width = text.len() - line_start;
            text.line(|line| comment(line, width, address_of(start), &code[start..end]));
            if branches >> index & 1 != 0
                && let Ok(instruction) = self.isa.decode(&code[start..])
            {
                self.name_target(&instruction, address_of(start), &code[start..end], line_start, walk, text);
            }
        }
        if count == 0 { start + unknown(&code[start..], address_of(start), text) } else { at }
    }

    /// Writes a line up to its comment. Where LLVM sees no instruction it writes nothing, and returns false.
    #[inline(never)]
    fn print(
        &self,
        wanted: &Wanted,
        mode: LineMode,
        printer: &Printer,
        cache: &mut LineCache,
        text: &mut Text,
    ) -> bool {
        if cache.append(wanted, mode, text) {
            return true;
        }
        let (start, mut line) = (text.len(), text.open_line());
        line.byte(b'\t');
        let decoded = self.isa.decode(&self.section.data[wanted.range.start..]);
        let is_known = decoded.as_ref().is_ok_and(|instruction| printer.llvm_in(instruction, &mut line));
        if is_known {
            let len = line.close();
            text.commit(len);
            cache.remember(wanted, mode, text, start);
        }
        is_known
    }

    /// Names the target of a branch in its line, which is the last and starts at `start`.
    #[inline(never)]
    fn name_target(
        &self,
        instruction: &Instruction,
        address: u64,
        bytes: &[u8],
        start: usize,
        walk: &mut ThreadState<'l, 'a>,
        text: &mut Text,
    ) {
        let Some(target) = instruction.branch_distance().map(|distance| address.wrapping_add_signed(distance)) else {
            return;
        };
        if let Some(label) = self.plain_labels.at(target) {
            text.truncate(start + 1);
            walk.printer.llvm(instruction, Some(&spelled(&label.name)), text);
            let width = text.len() - start;
            text.line(|line| comment(line, width, address, bytes));
        } else if instruction.operands().next().is_none() {
            // LLVM does not look for a target that comes after a register.
            self.note_target(target, walk, text);
        }
    }

    /// Adds to the line that has just ended.
    fn note_target(&self, target: u64, walk: &mut ThreadState<'l, 'a>, text: &mut Text) {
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

/// Ends a line that is `width` wide with the address and the words of an instruction.
#[inline(always)]
fn comment(line: &mut Line, width: usize, address: u64, bytes: &[u8]) {
    let words = bytes.as_chunks().0;
    let (count, word) = (words.len(), |index: usize| u32::from_le_bytes(words[index]));
    const WORD: usize = " 12345678".len();
    line.spaces(COMMENT_COLUMN.saturating_sub(width));
    match address >> 32 {
        0 => line.padded(b"// 0000 ", 7),
        high => line.text(format!("// {high:04X}")),
    }
    // Whether there is a second word cannot be predicted, so one is always written, if need be beyond the end.
    let [second, first, _, low] = hex_digits([word(count.min(2) - 1), word(0), 0, address as u32], b'A');
    line.piece(WORD * (1 + count.min(2)), |piece: &mut [u8; 3 * WORD]| {
        piece[..8].copy_from_slice(&low);
        piece[8..10].copy_from_slice(b": ");
        piece[10..18].copy_from_slice(&first);
        piece[18] = b' ';
        piece[19..].copy_from_slice(&second);
    });
    for index in 2..count {
        line.byte(b' ');
        line.upper_word(word(index));
    }
    line.byte(b'\n');
}

/// Lists one word as data, or the bytes that are left, and gives their count.
#[cold]
fn unknown(rest: &[u8], address: u64, text: &mut Text) -> usize {
    if let Some(word) = rest.first_chunk().copied().map(u32::from_le_bytes) {
        text.line(|line| {
            line.text("\t.long 0x");
            line.lower_word(word);
            comment(line, line.len(), address, &rest[..4]);
        });
        return 4;
    }
    let operands: Vec<_> = rest.iter().map(|byte| format!("{byte:#04x}")).collect();
    let encoding: String = rest.iter().map(|byte| format!(" {byte:02X}")).collect();
    text.push(format!("{:COMMENT_COLUMN$}// {address:012X}:{encoding}\n", format!("\t.byte {}", operands.join(", "))));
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
