//! Instructions.

use std::ops::Range;

use gfxasm_flow::Function;
use gfxasm_syntax::Printer;

use super::Writer;
use super::lines::Key;

/// The lines of this many instructions are fetched together.
const BLOCK: usize = 64;
/// What a line that is remembered has in place of a label or an expression.
const GAP: u8 = 0;

/// What is left of a function's facts, which are sorted by their addresses.
fn from_address<T>(facts: &[(u64, T)], address: u64) -> &[(u64, T)] {
    &facts[facts.partition_point(|fact| fact.0 < address)..]
}

/// Takes the first fact if it is for this address.
fn take_at<T: Copy>(facts: &mut &[(u64, T)], address: u64) -> Option<T> {
    let (&(_, fact), rest) = facts.split_first().filter(|(fact, _)| fact.0 == address)?;
    *facts = rest;
    Some(fact)
}

impl Writer<'_, '_> {
    /// Prints the instructions in `part` of a section, in which the function lies at `start`.
    pub(super) fn function(&mut self, function: &Function, start: u64, part: Range<u64>) {
        let mut printer = self.printer.take().expect("code is read only for a known processor");
        let (plan, facts, code) = (self.plan, &function.facts, function.code);
        let part = (part.start - start) as usize..(part.end - start) as usize;
        let first = function.address + part.start as u64;
        (printer.isa, printer.vgpr_msb) = (printer.isa.with_wave(function.wave), facts.bank_at(first));
        let (mut banks, mut branches) = (from_address(&facts.banks, first), from_address(&facts.branches, first));
        self.code_bytes += part.len() as u64;

        // Up to this offset in the function, there is nothing to do but to print instructions.
        let mut event = 0;
        let (mut ranges, mut block) = (facts.starts.ranges(part), std::mem::take(&mut self.block));
        loop {
            block.clear();
            block.extend(ranges.by_ref().take(BLOCK).map(|range| (range.clone(), Key::of(code, range))));
            self.lines.fetch(block.iter().filter_map(|(_, key)| *key));
            for (range, key) in &block {
                let offset = start + range.start as u64;
                if range.end as u64 <= event {
                    self.line(
                        &printer,
                        key.map(|key| key.in_mode(function.wave, printer.vgpr_msb, false)),
                        None,
                        code,
                        range,
                        offset,
                    );
                    continue;
                }
                let address = function.address + range.start as u64;
                self.marks_before(offset, start + range.end as u64);
                printer.vgpr_msb = take_at(&mut banks, address).unwrap_or(printer.vgpr_msb);
                let operand = self.operand_at(offset);
                let target = take_at(&mut branches, address).and_then(|target| plan.offset_in(self.section, target));
                let (has_symbol, line_start) = (operand.is_some() || target.is_some(), self.out.len());
                let key = key.map(|key| key.in_mode(function.wave, printer.vgpr_msb, has_symbol));
                self.line(&printer, key, has_symbol.then_some(&[GAP]), code, range, offset);
                if has_symbol && let Some(gap) = self.out.as_bytes()[line_start..].iter().rposition(|&byte| byte == GAP)
                {
                    self.scratch.clear();
                    match target {
                        Some(target) => plan.push_target(&mut self.scratch, self.section, target),
                        None => self.scratch.push(operand.map_or(&[][..], |operand| &operand.text)),
                    }
                    self.out.replace(line_start + gap..line_start + gap + 1, self.scratch.as_bytes());
                }
                let offsets =
                    [self.marks.first().map(|mark| mark.0), self.operands.first().map(|operand| operand.offset)];
                let addresses = [banks.first().map(|bank| bank.0), branches.first().map(|branch| branch.0)];
                let offsets = offsets.into_iter().flatten().map(|offset| offset.saturating_sub(start));
                event = offsets
                    .chain(addresses.into_iter().flatten().map(|at| at - function.address))
                    .fold(u64::MAX, u64::min);
            }
            self.flush_if_full();
            if block.len() < BLOCK {
                break;
            }
        }
        (self.printer, self.block) = (Some(printer), block);
    }

    #[inline(always)]
    fn line(
        &mut self,
        printer: &Printer,
        key: Option<Key>,
        symbol: Option<&[u8]>,
        code: &[u8],
        range: &Range<usize>,
        offset: u64,
    ) {
        if !key.is_some_and(|key| self.lines.append(key, &mut self.out)) {
            self.new_line(printer, key, symbol, &code[range.start..], range.len(), offset);
        }
    }

    /// Prints the first `size` bytes of `code`, which lie at `offset`.
    #[inline(never)]
    fn new_line(
        &mut self,
        printer: &Printer,
        key: Option<Key>,
        symbol: Option<&[u8]>,
        code: &[u8],
        size: usize,
        offset: u64,
    ) {
        if let Ok(instruction) = &printer.isa.decode(code)
            && instruction.size() == size
        {
            let line_start = self.out.len();
            self.out.push(b"\t");
            if printer.exact(instruction, symbol, &mut self.out) {
                self.out.push(b"\n");
                key.inspect(|&key| self.lines.remember(key, &mut self.out, line_start));
                return;
            }
            self.out.push(["; ", instruction.name(), ", with bits that no text gives:\n"].concat());
        }
        self.unspelled_bytes += size as u64;
        self.words(&code[..size], offset);
    }
}
