//! The lines of instructions: the hot path.

use std::ops::Range;

use gfxasm_codeobj::ElfSection;
use gfxasm_disasm::stream::Stream;
use gfxasm_flow::Banks;
use gfxasm_isa::schema::Bits;
use gfxasm_isa::{Flow, Instruction, Isa, Trait};
use gfxasm_parallel::Spares;
use gfxasm_syntax::text::hex_digits;
use gfxasm_syntax::{Line, Printer, Text};

use crate::labels::{ListedSymbol, PlainLabels, SymbolsByAddress, spelled};
use crate::recent::{Head, RecentLines};
use crate::relocations::{ListedRelocation, RelocationTables};
use crate::source::Source;
use crate::{Options, Result};

/// Where the address starts, counting the tab as one.
const COMMENT_COLUMN: usize = 60;
/// Fewer zeros than this are listed.
const ELIDED_ZEROS: usize = 8;
/// The most code that is listed before the text is passed on.
const RUN_BYTES: usize = 512;
/// The cache has a line for this many bytes of code, up to a megabyte of lines: more gains nothing.
const CODE_PER_LINE: usize = 64;
const MOST_LINES: usize = 1 << 13;
/// What each word of an instruction adds to its comment.
const WORD: usize = " 12345678".len();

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
    /// Those that no thread is using.
    pub caches: Spares<RecentLines>,
}

/// What a thread carries from line to line.
struct ThreadState<'l, 'a> {
    printer: Printer,
    cache: RecentLines,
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
            cache: self.caches.take().unwrap_or_else(|| RecentLines::new(MOST_LINES.min(bytes.len() / CODE_PER_LINE))),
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
            let most = if source.is_some() { 0 } else { (end - at).min(RUN_BYTES) };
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
        self.caches.give_back(walk.cache);
        Ok(())
    }

    /// Lists the instruction at offset `at`, and more while they start before `end` and are not zeros. Gives the offset
    /// after them.
    #[inline(never)]
    fn run(&self, mut at: usize, mut end: usize, walk: &mut ThreadState<'l, 'a>, text: &mut Text) -> usize {
        let (code, base) = (self.section.data, self.section.address);
        walk.printer.vgpr_msb = self.banks.at(at as u64);
        let changes = &self.banks.changes[self.banks.changes.partition_point(|change| change.0 <= at as u64)..];
        end = changes.first().map_or(end, |change| end.min(change.0 as usize));
        loop {
            let (rest, address) = (&code[at..], base.wrapping_add(at as u64));
            at += self.instruction(rest, address, walk, text).unwrap_or_else(|| unknown(rest, address, text));
            if at >= end || code[at..].starts_with(&[0; ELIDED_ZEROS]) {
                return at;
            }
        }
    }

    /// Gives the size. Writes nothing where LLVM sees no instruction.
    #[inline(always)]
    fn instruction(&self, code: &[u8], address: u64, walk: &mut ThreadState<'l, 'a>, text: &mut Text) -> Option<usize> {
        let (start, mut line) = (text.len(), text.open_line());
        // Only eight digits of an address are written into a copied line.
        let is_usual = address >> 32 == 0 && code.len() >= 12;
        let (head, mode) = (Head::of(if is_usual { code } else { &[0; 12] }), walk.printer.vgpr_msb.into());
        let place = walk.cache.place(head);
        if is_usual && let Some(known) = walk.cache.find(place, head, mode) {
            line.copy(known.bytes, known.len);
            let address_at = known.len.wrapping_sub("12345678:\n".len() + WORD * (known.size / 4));
            line.overwrite(address_at, &hex_digits([address as u32; 4], b'A')[0]);
            text.commit(known.len);
            return Some(known.size);
        }
        line.byte(b'\t');
        let decoded = self.isa.decode(code);
        let instruction = decoded.as_ref().ok()?;
        walk.printer.llvm_in(instruction, &mut line).then_some(())?;
        let (width, goes_on) = (line.len(), instruction.flow() == Flow::Next);
        comment(&mut line, width, address, instruction.bits(), instruction.size() / 4);
        // What a prefix is depends on the words after it.
        if is_usual & goes_on & !instruction.has(Trait::Prefix) {
            walk.cache.keep(place, instruction, mode, line.first_chunk(), line.len());
        }
        let len = line.close();
        text.commit(len);
        if !goes_on {
            self.name_target(instruction, address, start, walk, text);
        }
        Some(instruction.size())
    }

    /// Names the target of a branch in its line, which is the last and starts at `start`.
    #[inline(never)]
    fn name_target(
        &self,
        branch: &Instruction,
        address: u64,
        start: usize,
        walk: &mut ThreadState<'l, 'a>,
        text: &mut Text,
    ) {
        let Some(target) = branch.branch_distance().map(|distance| address.wrapping_add_signed(distance)) else {
            return;
        };
        if let Some(label) = self.plain_labels.at(target) {
            text.truncate(start + 1);
            walk.printer.llvm(branch, Some(&spelled(&label.name)), text);
            let width = text.len() - start;
            text.line(|line| comment(line, width, address, branch.bits(), branch.size() / 4));
        } else if branch.operands().next().is_none() {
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

/// Ends a line that is `width` wide with the address and the first `count` words.
#[inline(always)]
fn comment(line: &mut Line, width: usize, address: u64, Bits(words): &Bits, count: usize) {
    line.spaces(COMMENT_COLUMN.saturating_sub(width));
    match address >> 32 {
        0 => line.padded(b"// 0000 ", 7),
        high => line.text(format!("// {high:04X}")),
    }
    // Whether there is a second word cannot be predicted, so one is always written, if need be beyond the end.
    let [second, first, _, low] = hex_digits([words[1], words[0], 0, address as u32], b'A');
    line.piece(WORD * (1 + count.min(2)), |piece: &mut [u8; 3 * WORD]| {
        piece[..8].copy_from_slice(&low);
        piece[8..10].copy_from_slice(b": ");
        piece[10..18].copy_from_slice(&first);
        piece[18] = b' ';
        piece[19..].copy_from_slice(&second);
    });
    if count > 2 {
        for &word in &words[2..count] {
            line.byte(b' ');
            line.upper_word(word);
        }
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
            comment(line, line.len(), address, &Bits::from_head(word.into()), 1);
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
