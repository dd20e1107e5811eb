//! The lines of instructions: the hot path.

use std::ops::Range;

use gfxasm_codeobj::ElfSection;
use gfxasm_isa::schema::Bits;
use gfxasm_isa::{Flow, Instruction, Isa, Trait};
use gfxasm_parallel::Spares;
use gfxasm_syntax::text::hex_digits;
use gfxasm_syntax::{Line, Printer, Text};

use crate::labels::{Label, Labels, PlainLabels, spelled};
use crate::recent::Recent;
use crate::relocations::{Relocation, Relocations};
use crate::source::Source;
use crate::stream::Stream;
use crate::{Options, Result};

/// Where the address starts, counting the tab as one.
const COMMENT_COLUMN: usize = 60;
/// Fewer zeros than this are listed.
const ELIDED_ZEROS: usize = 8;
/// The most code that is listed before the text is passed on.
const RUN_BYTES: usize = 512;

/// One section to list.
pub struct Code<'l, 'a> {
    pub options: &'l Options,
    pub isa: Isa,
    pub section: &'l ElfSection<'a>,
    pub labels: &'l Labels<'a>,
    pub plain_labels: PlainLabels<'l, 'a>,
    pub relocations: Option<(&'l Relocations<'a>, Vec<Relocation>)>,
    /// Those that no thread is using.
    pub recents: Spares<Recent>,
}

/// All that a line depends on of the lines before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// In the section.
    pub offset: usize,
    vgpr_msb: u8,
}

impl Position {
    pub fn at(offset: usize) -> Position {
        Position { offset, vgpr_msb: 0 }
    }
}

/// What a thread carries from line to line.
struct Walk<'l, 'a> {
    printer: Printer,
    recent: Recent,
    /// The symbol that the last target was named after, and the targets that it serves.
    label: Option<(&'l Label<'a>, Range<u64>)>,
}

impl<'l, 'a> Code<'l, 'a> {
    /// Lists the instructions from `start` on that start before `stop`, in a region that ends at `end`.
    pub fn write(
        &self,
        start: Position,
        stop: usize,
        end: usize,
        mut source: Option<&mut Source>,
        out: &mut Stream,
    ) -> Result<Position> {
        let (bytes, base) = (self.section.data, self.section.address);
        let all = self.relocations.as_ref().map_or(&[][..], |(_, all)| all);
        let mut relocations = &all[all.partition_point(|early| early.entry.offset < base + start.offset as u64)..];
        let mut walk = Walk {
            printer: Printer { vgpr_msb: start.vgpr_msb, ..Printer::new(self.isa) },
            recent: self.recents.take().unwrap_or_else(|| Recent::for_code(bytes.len())),
            label: None,
        };
        let mut at = start.offset;
        while at < stop {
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
            let most = if source.is_some() { 0 } else { (stop - at).min(RUN_BYTES) };
            at += self.run(rest, next_relocation.min(most as u64) as usize, address, &mut walk, &mut out.text);
            while let [next, later @ ..] = relocations
                && next.entry.offset - address < (at as u64).wrapping_add(base).wrapping_sub(address)
                && let Some((table, _)) = &self.relocations
            {
                table.write_inline(*next, out)?;
                relocations = later;
            }
            out.drain()?;
        }
        self.recents.give_back(walk.recent);
        Ok(Position { offset: at, vgpr_msb: walk.printer.vgpr_msb })
    }

    /// An offset from `near` on at which an instruction very likely starts: decoding falls into step by itself.
    pub fn boundary(&self, near: usize) -> usize {
        let mut at = near - RUN_BYTES;
        while at < near {
            at += self.isa.decode(&self.section.data[at..]).map_or(4, |instruction| instruction.size());
        }
        at
    }

    /// Lists one instruction, and more while they start before `end` and are not zeros. Gives their size.
    #[inline(never)]
    fn run(&self, code: &[u8], end: usize, start: u64, walk: &mut Walk<'l, 'a>, text: &mut Text) -> usize {
        let mut at = 0;
        loop {
            let (rest, address) = (&code[at..], start.wrapping_add(at as u64));
            at += self.instruction(rest, address, walk, text).unwrap_or_else(|| {
                walk.printer.vgpr_msb = 0;
                unknown(rest, address, text)
            });
            if at >= end || code[at..].starts_with(&[0; ELIDED_ZEROS]) {
                return at;
            }
        }
    }

    /// Gives the size. Writes nothing where LLVM sees no instruction.
    #[inline(always)]
    fn instruction(&self, code: &[u8], address: u64, walk: &mut Walk<'l, 'a>, text: &mut Text) -> Option<usize> {
        let (start, mut line) = (text.len(), text.open_line());
        // Only eight digits of an address are written into a recent line.
        let is_usual = address >> 32 == 0 && walk.printer.vgpr_msb == 0;
        if is_usual && let Some(size) = walk.recent.repeat(code, address as u32, &mut line) {
            let len = line.len();
            text.commit(len);
            return Some(size);
        }
        line.byte(b'\t');
        let decoded = self.isa.decode(code);
        let instruction = decoded.as_ref().ok()?;
        let is_remarkable = instruction.form().has_any(&[Trait::Branch, Trait::Jump, Trait::Call, Trait::SetVgprMsb]);
        walk.printer.llvm_in(instruction, &mut line).then_some(())?;
        let width = line.len();
        let address_at = comment(&mut line, width, address, instruction.bits(), instruction.size() / 4);
        if is_usual && !is_remarkable {
            walk.recent.keep(instruction, line.first_chunk(), line.len(), address_at);
        }
        let len = line.close();
        text.commit(len);
        if is_remarkable || walk.printer.vgpr_msb != 0 {
            self.follow(instruction, address, start, walk, text);
        }
        Some(instruction.size())
    }

    /// Names the target in the line at `start`, and keeps track of the VGPR banks.
    #[inline(never)]
    fn follow(&self, instruction: &Instruction, address: u64, start: usize, walk: &mut Walk<'l, 'a>, text: &mut Text) {
        if let Some(target) = instruction.branch_distance().map(|distance| address.wrapping_add_signed(distance)) {
            if let Some(label) = self.plain_labels.at(target) {
                text.truncate(start + 1);
                walk.printer.llvm(instruction, Some(&spelled(&label.name)), text);
                let width = text.len() - start;
                text.line(|line| comment(line, width, address, instruction.bits(), instruction.size() / 4));
            } else if instruction.operands().next().is_none() {
                // LLVM does not look for a target that comes after a register.
                self.note_target(target, walk, text);
            }
        } else if instruction.has(Trait::SetVgprMsb) {
            walk.printer.vgpr_msb = instruction.immediate().unwrap_or(0) as u8;
        }
        if !matches!(instruction.flow(), Flow::Next | Flow::Call | Flow::IndirectCall) {
            walk.printer.vgpr_msb = 0;
        }
    }

    /// Adds to the line that has just ended.
    fn note_target(&self, target: u64, walk: &mut Walk<'l, 'a>, text: &mut Text) {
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

/// Ends a line that is `width` wide with the address and the first `count` words. Gives the place of the address's
/// last eight digits.
#[inline(always)]
fn comment(line: &mut Line, width: usize, address: u64, Bits(words): &Bits, count: usize) -> usize {
    const WORD: usize = " 12345678".len();
    line.spaces(COMMENT_COLUMN.saturating_sub(width));
    match address >> 32 {
        0 => line.padded(b"// 0000 ", 7),
        high => line.text(format!("// {high:04X}")),
    }
    let address_at = line.len();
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
    address_at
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
