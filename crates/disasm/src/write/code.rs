//! Instructions.

use std::ops::Range;

use gfxasm_flow::Function;
use gfxasm_syntax::Printer;

use super::SourceWriter;
use super::lines::{BATCH, LineMode, Wanted};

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

/// The function in hand.
pub(super) struct Walk<'f> {
    pub function: &'f Function<'f>,
    /// Its offset in its section.
    pub start: u64,
    printer: Printer,
    /// What is left of its facts.
    banks: &'f [(u64, u8)],
    branches: &'f [(u64, u64)],
}

impl Walk<'_> {
    fn mode(&self, has_symbol: bool) -> LineMode {
        LineMode::new(self.function.isa.wave(), self.printer.vgpr_msb, has_symbol)
    }
}

impl SourceWriter<'_, '_> {
    /// Prints the instructions in `part` of a section, in which the function lies at `start`. The second entry of a
    /// kernel with preloaded arguments is held in place by directives, which also make the padding before it.
    pub(super) fn entries(&mut self, function: &Function, start: u64, part: Range<u64>) {
        let Some(offset) = function.preload_offset().filter(|_| part.start == start) else {
            return self.function(function, start, part);
        };
        let (entry, size) = (start + offset as u64, offset as u64);
        let is_aligned = start.is_multiple_of(size) && self.plan.alignment_of(self.section) >= size;
        let last_mark = self.marks[..self.marks.partition_point(|mark| mark.0 < entry)].last();
        let is_padding = |range: &Range<usize>| {
            let word = <[u8; 4]>::try_from(&function.code[range.clone()]).map(u32::from_le_bytes);
            let is_free = last_mark.is_none_or(|mark| mark.0 < start + range.start as u64) && range.start != 0;
            is_aligned && is_free && word.is_ok_and(|word| self.is_usual_fill(word))
        };
        let last = function.facts().starts.ranges(0..offset).filter(|range| !is_padding(range)).last();
        let padding_start = start + last.map_or(0, |range| range.end as u64);
        self.function(function, start, start..padding_start);
        self.code_bytes += entry - padding_start;
        let text = &mut self.stream.text;
        text.push("; Firmware that preloads the arguments enters here. The code above loads them for firmware that does not.\n");
        if is_aligned {
            text.push(format!("\t.p2align {}\n", size.ilog2()));
        }
        text.push("\t.org ");
        self.plan.push_place(text, self.section, start);
        text.push(format!("+{size} ; the code before the preload entry must fit in {size} bytes\n"));
        self.function(function, start, entry..part.end);
    }

    #[inline(never)]
    fn function(&mut self, function: &Function, start: u64, part: Range<u64>) {
        let mut printer = self.plan.printer.clone().expect("code is read only for a known processor");
        let (facts, part) = (function.facts(), (part.start - start) as usize..(part.end - start) as usize);
        let first = function.address + part.start as u64;
        (printer.isa, printer.vgpr_msb) = (function.isa, facts.banks.at(first));
        let (banks, branches) = (from_address(&facts.banks.changes, first), from_address(&facts.branches, first));
        let mut walk = Walk { function, start, printer, banks, branches };
        self.code_bytes += part.len() as u64;
        if let Some(annotator) = self.plan.annotator {
            return self.annotated(&mut walk, part, annotator);
        }

        let (mut ranges, mut room) = (facts.starts.ranges(part), [Wanted::NONE; BATCH]);
        loop {
            let count = room
                .iter_mut()
                .zip(&mut ranges)
                .map(|(place, range)| *place = Wanted::new(function.code, range))
                .count();
            self.lines.fetch(&mut room[..count]);
            self.block(&mut walk, &room[..count]);
            self.stream.drain();
            if count < BATCH {
                break;
            }
        }
    }

    /// The offset in the function up to which there is nothing to do but to print instructions.
    fn next_event(&self, walk: &Walk) -> usize {
        let mark = self.marks.first().map_or(u64::MAX, |mark| mark.0);
        let operand = self.operands.first().map_or(u64::MAX, |operand| operand.offset);
        let bank = walk.banks.first().map_or(u64::MAX, |bank| bank.0);
        let branch = walk.branches.first().map_or(u64::MAX, |branch| branch.0);
        let offset = mark.min(operand).saturating_sub(walk.start).min(bank.min(branch) - walk.function.address);
        offset.try_into().unwrap_or(usize::MAX)
    }

    #[inline(always)]
    pub(super) fn block(&mut self, walk: &mut Walk, mut block: &[Wanted]) {
        let mut event = self.next_event(walk);
        loop {
            let done = self.lines.append_fetched(block, event, walk.mode(false), &mut self.stream.text);
            let Some((wanted, rest)) = block[done..].split_first() else { return };
            if wanted.range.end <= event {
                self.line(walk, wanted, false);
            } else {
                self.line_with_additions(walk, wanted);
                event = self.next_event(walk);
            }
            block = rest;
        }
    }

    fn line_with_additions(&mut self, walk: &mut Walk, wanted: &Wanted) {
        let (offset, address) =
            (walk.start + wanted.range.start as u64, walk.function.address + wanted.range.start as u64);
        self.marks_before(offset, walk.start + wanted.range.end as u64);
        walk.printer.vgpr_msb = take_at(&mut walk.banks, address).unwrap_or(walk.printer.vgpr_msb);
        let operand = self.operand_at(offset);
        let target = take_at(&mut walk.branches, address).and_then(|target| self.plan.offset_in(self.section, target));
        let (has_symbol, line_start) = (operand.is_some() || target.is_some(), self.stream.text.len());
        self.line(walk, wanted, has_symbol);
        if has_symbol && let Some(gap) = self.stream.text.as_bytes()[line_start..].iter().rposition(|&byte| byte == GAP)
        {
            self.scratch.clear();
            match target {
                Some(target) => self.plan.push_target(&mut self.scratch, self.section, target),
                None => self.scratch.push(operand.map_or(&[][..], |operand| &operand.text)),
            }
            self.stream.text.replace(line_start + gap..line_start + gap + 1, self.scratch.as_bytes());
        }
    }

    #[inline(never)]
    fn line(&mut self, walk: &Walk, wanted: &Wanted, has_symbol: bool) {
        let (mode, range, code) = (walk.mode(has_symbol), wanted.range.clone(), walk.function.code);
        if self.lines.append(wanted, mode, &mut self.stream.text) {
            return;
        }
        if let Ok(instruction) = &walk.printer.isa.decode(&code[range.start..])
            && instruction.size() == range.len()
        {
            let line_start = self.stream.text.len();
            self.stream.text.push(b"\t");
            if walk.printer.exact(instruction, has_symbol.then_some(&[GAP]), &mut self.stream.text) {
                self.stream.text.push(b"\n");
                return self.lines.remember(wanted, mode, &mut self.stream.text, line_start);
            }
            self.stream.text.push(["; ", instruction.name(), ", with bits that no text gives:\n"].concat());
        }
        self.unspelled_bytes += range.len() as u64;
        self.words(&code[range.clone()], walk.start + range.start as u64);
    }
}
