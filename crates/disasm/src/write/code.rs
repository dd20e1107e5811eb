//! Instructions.

use gfxasm_flow::{Function, instructions};
use gfxasm_isa::Instruction;
use gfxasm_syntax::Printer;

use super::Writer;
use super::recent::Key;

impl Writer<'_, '_> {
    /// The first offset at which there is more to do than to print an instruction.
    fn next_event(&self, bank_change: u64) -> u64 {
        let operand = self.operands.first().map_or(u64::MAX, |operand| operand.offset);
        self.marks.first().map_or(u64::MAX, |mark| mark.0).min(operand).min(bank_change)
    }

    /// Puts the label that a branch names in `scratch`. Returns false if it has none.
    fn branch_target(&mut self, instruction: &Instruction, address: u64) -> bool {
        let target = instruction
            .branch_distance()
            .and_then(|distance| self.plan.offset_in(self.section, address.wrapping_add_signed(distance)));
        target.is_some_and(|target| {
            self.scratch.clear();
            self.plan.push_target(&mut self.scratch, self.section, target);
            true
        })
    }

    /// `start` is the function's offset in its section.
    pub(super) fn function(&mut self, function: &Function, start: u64) {
        let printer = self.plan.printer.as_ref().expect("code is read only for a known processor");
        let isa = printer.isa.with_wave(function.wave);
        let mut printer = Printer { isa, ..printer.clone() };
        let mut banks = function
            .facts
            .banks
            .iter()
            .map(|&(address, bank)| (address.wrapping_sub(function.address) + start, bank))
            .peekable();
        let (mut event, mut unspelled) = (0, 0);
        for (at, decoded) in instructions(&isa, function.code) {
            let (offset, size) =
                (start + at as u64, decoded.as_ref().map_or_else(|bytes| bytes.len(), Instruction::size));
            let mut symbol = None;
            if offset + size as u64 > event {
                self.flush_if_full();
                self.marks_before(offset, offset + size as u64);
                if let Some((operand, rest)) =
                    self.operands.split_first().filter(|(operand, _)| operand.offset == offset)
                {
                    (symbol, self.operands) = (Some(&operand.text[..]), rest);
                }
                if let Some((_, bank)) = banks.next_if(|&(from, _)| from <= offset) {
                    printer.vgpr_msb = bank;
                }
                event = self
                    .next_event(banks.peek().map_or(u64::MAX, |&(from, _)| from))
                    .min(offset + super::FLUSH_SIZE as u64 / 16);
            }
            if let Ok(instruction) = &decoded {
                if self.branch_target(instruction, function.address.wrapping_add(at as u64)) {
                    symbol = Some(self.scratch.as_bytes());
                }
                let (key, line_start) = (Key::of(instruction, &printer).filter(|_| symbol.is_none()), self.out.len());
                if let Some(line) = key.and_then(|key| self.recent.line(key)) {
                    self.out.push(line);
                    continue;
                }
                self.out.push(b"\t");
                if printer.exact(instruction, symbol, &mut self.out) {
                    self.out.push(b"\n");
                    if let Some(key) = key {
                        self.recent.remember(key, &self.out.as_bytes()[line_start..]);
                    }
                    continue;
                }
                self.out.truncate(line_start);
            }
            unspelled += size;
            if let Ok(instruction) = decoded {
                self.out.push(["\t; ", instruction.name(), ", with bits that no text gives:\n"].concat());
            }
            self.words(&function.code[at..at + size], offset);
        }
        self.code_bytes += function.code.len() as u64;
        self.spelled_bytes += (function.code.len() - unspelled) as u64;
    }
}
