//! Instructions.

use std::ops::Range;

use gfxasm_flow::Function;
use gfxasm_syntax::LineCache;

use super::SourceWriter;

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
    lines: &'f mut LineCache,
    /// What is left of its facts.
    banks: &'f [(u64, u8)],
    branches: &'f [(u64, u64)],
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
        let new_cache =
            || LineCache::exact(self.plan.printer.clone().expect("code is read only for a known processor"));
        let mut lines = self.lines.take().unwrap_or_else(new_cache);
        let (facts, part) = (function.facts(), (part.start - start) as usize..(part.end - start) as usize);
        let first = function.address + part.start as u64;
        lines.set_mode(function.isa, facts.banks.at(first));
        let (banks, branches) = (from_address(&facts.banks.changes, first), from_address(&facts.branches, first));
        let mut walk = Walk { function, start, lines: &mut lines, banks, branches };
        self.code_bytes += part.len() as u64;
        match self.plan.annotator {
            Some(annotator) => self.annotated(&mut walk, part, annotator),
            None => self.instructions(&mut walk, part),
        }
        self.lines = Some(lines);
    }

    fn instructions(&mut self, walk: &mut Walk, part: Range<usize>) {
        let (code, starts, mut at) = (walk.function.code, &walk.function.facts().starts, part.start);
        while let Some(first) = starts.ranges(at..part.end).next() {
            self.before_instruction(walk, &first);
            // Up to the instruction that the next event is in, there is nothing to do but to print.
            let mut plain = at..self.next_event(walk).min(part.end) & !3;
            while plain.end > at && starts.from(plain.end).next() != Some(plain.end) {
                plain.end -= 4;
            }
            if !plain.is_empty() {
                walk.lines.append_known(code, &mut plain, &mut self.stream.text, |_, end| {
                    end[0] = b'\n';
                    1
                });
            }
            // The next instruction has a symbol, or the cache has stopped before it.
            let is_next = plain.start == at || !plain.is_empty();
            if let Some(next) = is_next.then(|| starts.ranges(plain.start..part.end).next()).flatten() {
                plain.start = next.end;
                self.line_with_symbol(walk, next);
            }
            at = plain.start;
            self.stream.drain();
        }
    }

    /// The offset in the function of the next mark, symbolic operand or change of the bank.
    fn next_event(&self, walk: &Walk) -> usize {
        let mark = self.marks.first().map_or(u64::MAX, |mark| mark.0);
        let operand = self.operands.first().map_or(u64::MAX, |operand| operand.offset);
        let bank = walk.banks.first().map_or(u64::MAX, |bank| bank.0);
        let branch = walk.branches.first().map_or(u64::MAX, |branch| branch.0);
        let offset = mark.min(operand).saturating_sub(walk.start).min(bank.min(branch) - walk.function.address);
        offset.try_into().unwrap_or(usize::MAX)
    }

    /// Writes the marks of the instruction at these offsets, and takes up its bank.
    pub(super) fn before_instruction(&mut self, walk: &mut Walk, range: &Range<usize>) {
        self.marks_before(walk.start + range.start as u64, walk.start + range.end as u64);
        if let Some(bank) = take_at(&mut walk.banks, walk.function.address + range.start as u64) {
            walk.lines.set_mode(walk.function.isa, bank);
        }
    }

    /// Prints an instruction with the label or the expression that it may have.
    #[inline(never)]
    pub(super) fn line_with_symbol(&mut self, walk: &mut Walk, range: Range<usize>) {
        let (offset, address) = (walk.start + range.start as u64, walk.function.address + range.start as u64);
        let operand = self.operand_at(offset);
        let target = take_at(&mut walk.branches, address).and_then(|target| self.plan.offset_in(self.section, target));
        if let Some(target) = target
            && walk.lines.open_branch(&walk.function.code[range.clone()], &mut self.stream.text).is_some()
        {
            self.plan.push_target(&mut self.stream.text, self.section, target);
            return self.stream.text.push(b"\n");
        }
        let (has_symbol, line_start) = (operand.is_some() || target.is_some(), self.stream.text.len());
        self.line(walk, range, has_symbol);
        let is_gap = |&byte: &u8| byte == LineCache::GAP;
        if has_symbol && let Some(gap) = self.stream.text.as_bytes()[line_start..].iter().rposition(is_gap) {
            self.scratch.clear();
            match target {
                Some(target) => self.plan.push_target(&mut self.scratch, self.section, target),
                None => self.scratch.push(operand.map_or(&[][..], |operand| &operand.text)),
            }
            self.stream.text.replace(line_start + gap..line_start + gap + 1, self.scratch.as_bytes());
        }
    }

    fn line(&mut self, walk: &mut Walk, range: Range<usize>, has_symbol: bool) {
        let (code, text) = (walk.function.code, &mut self.stream.text);
        if let Ok(instruction) = &walk.function.isa.decode(&code[range.start..])
            && instruction.size() == range.len()
        {
            if walk.lines.append(instruction, has_symbol, text) {
                return text.push(b"\n");
            }
            text.push(["\t; ", instruction.name(), ", with bits that no text gives:\n"].concat());
        }
        self.unspelled_bytes += range.len() as u64;
        self.words(&code[range.clone()], walk.start + range.start as u64);
    }
}
