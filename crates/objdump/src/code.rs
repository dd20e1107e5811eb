//! The lines of instructions: the hot path.

use std::ops::Range;

use gfxasm_codeobj::ElfSection;
use gfxasm_isa::{Flow, Instruction, Isa, Trait};
use gfxasm_syntax::{Printer, Text};

use crate::labels::{Labels, plain_label_at, spelled};
use crate::relocations::{Relocation, Relocations};
use crate::source::Source;
use crate::stream::Stream;
use crate::{Options, Result};

/// Where the address starts, counting the tab as one.
const COMMENT_COLUMN: usize = 60;
/// Fewer zeros than this are listed.
const ELIDED_ZEROS: usize = 8;

/// One section to list.
pub struct Code<'l, 'a> {
    pub options: &'l Options,
    pub isa: Isa,
    pub section: &'l ElfSection<'a>,
    pub labels: &'l Labels<'a>,
    pub relocations: Option<(&'l Relocations<'a>, Vec<Relocation>)>,
}

impl Code<'_, '_> {
    /// Lists the instructions that start in `range`.
    pub fn write(&self, range: Range<usize>, mut source: Option<&mut Source>, out: &mut Stream) -> Result {
        let (bytes, base) = (self.section.data, self.section.address);
        let all = self.relocations.as_ref().map_or(&[][..], |(_, all)| all);
        let mut relocations = &all[all.partition_point(|early| early.entry.offset < base + range.start as u64)..];
        let mut printer = Printer::new(self.isa);
        let mut at = range.start;
        while at < range.end {
            let (rest, address) = (&bytes[at..], base + at as u64);
            if rest.starts_with(&[0; ELIDED_ZEROS]) && !self.options.zeros {
                // Zeros that a relocation fills are not padding.
                let relocated = relocations.first().map_or(u64::MAX, |next| next.entry.offset - address);
                let most = relocated.min((range.end - at) as u64) as usize;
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
            at += match self.isa.decode(rest) {
                Ok(instruction) if self.instruction(&instruction, address, &mut printer, &mut out.text) => {
                    instruction.size()
                }
                _ => {
                    printer.vgpr_msb = 0;
                    unknown(rest, address, out)?
                }
            };
            while let [next, later @ ..] = relocations
                && next.entry.offset - address < (at as u64).wrapping_add(base).wrapping_sub(address)
                && let Some((table, _)) = &self.relocations
            {
                table.write_inline(*next, out)?;
                relocations = later;
            }
            out.drain()?;
        }
        Ok(())
    }

    /// Writes nothing and returns false where LLVM sees no instruction.
    #[inline(always)]
    fn instruction(&self, instruction: &Instruction, address: u64, printer: &mut Printer, text: &mut Text) -> bool {
        let start = text.len();
        text.line(|line| line.byte(b'\t'));
        let target = instruction.branch_distance().map(|distance| address.wrapping_add_signed(distance));
        let operand = target.and_then(|target| plain_label_at(self.labels.in_section(self.section), target));
        let operand = operand.map(|label| spelled(&label.name));
        if !printer.llvm(instruction, operand.as_deref(), text) {
            text.truncate(start);
            return false;
        }
        comment(text, COMMENT_COLUMN.saturating_sub(text.len() - start), address, instruction.words());
        match target {
            // LLVM does not look for a target that comes after a register.
            Some(_) if operand.is_some() || instruction.operands().next().is_some() => {}
            Some(target) => self.note_target(target, text),
            None if instruction.has(Trait::SetVgprMsb) => printer.vgpr_msb = instruction.immediate().unwrap_or(0) as u8,
            None => {}
        }
        if printer.vgpr_msb != 0 && !matches!(instruction.flow(), Flow::Next | Flow::Call | Flow::IndirectCall) {
            printer.vgpr_msb = 0;
        }
        true
    }

    /// Adds to the line that has just ended.
    fn note_target(&self, target: u64, text: &mut Text) {
        let Some(label) = self.labels.before(self.section, target) else { return };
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

/// Appends `padding` spaces, the address, the words and a line end.
#[inline(always)]
fn comment(text: &mut Text, padding: usize, address: u64, words: &[u32]) {
    const BLANK: &[u8; 35] = b"// 0000AAAAAAAA: 11111111 22222222 ";
    const WORD: usize = 9;
    let (Ok(address), 1..=2) = (u32::try_from(address), words.len()) else {
        return long_comment(text, padding, address, words);
    };
    // Whether there is a second word cannot be predicted, so one is always written, if need be beyond the end.
    let (padding, length) = (padding.min(COMMENT_COLUMN), BLANK.len() - WORD * (2 - words.len()));
    let room = text.spare(COMMENT_COLUMN + BLANK.len());
    room[..COMMENT_COLUMN].fill(b' ');
    let line = &mut room[padding..][..BLANK.len()];
    line.copy_from_slice(BLANK);
    for (value, at) in [(address, 7), (words[0], 17), (words[words.len() - 1], 26)] {
        for (index, byte) in value.to_be_bytes().into_iter().enumerate() {
            line[at + 2 * index..][..2].copy_from_slice(&DIGIT_PAIRS[usize::from(byte)]);
        }
    }
    line[length - 1] = b'\n';
    text.commit(padding + length);
}

#[inline(never)]
fn long_comment(text: &mut Text, padding: usize, address: u64, words: &[u32]) {
    text.line(|line| {
        line.spaces(padding);
        match address >> 32 {
            0 => line.text("// 0000"),
            high => line.text(format!("// {high:04X}")),
        }
        line.upper_word(address as u32);
        line.byte(b':');
        for &word in words {
            line.byte(b' ');
            line.upper_word(word);
        }
        line.byte(b'\n');
    });
}

static DIGIT_PAIRS: [[u8; 2]; 256] = {
    let (digits, mut pairs, mut byte) = (b"0123456789ABCDEF", [[0; 2]; 256], 0);
    while byte < pairs.len() {
        pairs[byte] = [digits[byte >> 4], digits[byte & 15]];
        byte += 1;
    }
    pairs
};

/// Lists one word as data, or the bytes that are left, and gives their count.
#[cold]
fn unknown(rest: &[u8], address: u64, out: &mut Stream) -> Result<usize> {
    if let Some(word) = rest.first_chunk().copied().map(u32::from_le_bytes) {
        out.text.line(|line| {
            line.text("\t.long 0x");
            line.lower_word(word);
        });
        comment(&mut out.text, COMMENT_COLUMN - "\t.long 0x12345678".len(), address, &[word]);
        return Ok(4);
    }
    let operands: Vec<_> = rest.iter().map(|byte| format!("{byte:#04x}")).collect();
    let encoding: String = rest.iter().map(|byte| format!(" {byte:02X}")).collect();
    writeln!(out, "{:COMMENT_COLUMN$}// {address:012X}:{encoding}", format!("\t.byte {}", operands.join(", ")))?;
    Ok(rest.len())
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
