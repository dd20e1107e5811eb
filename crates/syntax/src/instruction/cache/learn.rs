//! From the printer's lines to patterns and names.

use gfxasm_isa::{Form, Instruction, Mnemonic, Spelled, code};

use super::LineCache;
use super::keys::Key;
use super::patterns::{Hole, NameKind, Pattern};

impl LineCache {
    /// Keeps the pattern and the names of an instruction with holes, if together they give its `line`.
    pub(super) fn learn(&mut self, key: Key, instruction: &Instruction, has_symbol: bool, line: &[u8]) -> Option<u16> {
        let (isa, first_words, mut holes) = (self.printer.isa, instruction.bits().head() as u64, Vec::new());
        for (slot, number) in self.number_bits(instruction.form())?.holes_of(instruction) {
            let (code, count) = (instruction.code_of(slot), instruction.count_of(slot));
            let name = isa.register_name(code, count).bytes();
            let is_vector = number.width == Form::NUMBER_WIDTH;
            if is_vector != (code >= code::VECTOR) || name.is_empty() || isa.objection(slot, code, count).is_some() {
                return None;
            }
            let align = if is_vector { slot.align } else { 0 };
            let kind = NameKind { first_code: code >> number.width << number.width, count, align };
            holes.push((self.patterns.hole(number.at, kind)?, name));
        }
        let pattern = self.patterns.find(&key).map(|index| *self.patterns.get(index));
        let pattern = pattern.or_else(|| self.probe(key, instruction, has_symbol, &holes))?;
        holes.iter().for_each(|&(hole, name)| self.patterns.set_name(hole, first_words, Some(name)));
        self.scratch.clear();
        if self.patterns.append(&pattern, first_words, &mut self.scratch) && self.scratch.as_bytes() == line {
            return Some(self.patterns.keep(&pattern, instruction));
        }
        holes.iter().for_each(|&(hole, _)| self.patterns.set_name(hole, first_words, None));
        None
    }

    /// The pattern of an instruction, from its line with other numbers: aligned and low, so that any form takes them.
    fn probe(
        &mut self,
        key: Key,
        instruction: &Instruction,
        has_symbol: bool,
        holes: &[(Hole, &[u8])],
    ) -> Option<Pattern> {
        let (isa, form, mut bits) = (self.printer.isa, instruction.form(), *instruction.bits());
        let mut rivals = isa.forms(Mnemonic::find(form.name().bytes())?);
        let numbers = self.number_bits(form)?;
        let has_scalars = numbers.holes_of(instruction).any(|(_, number)| number.width == Form::SCALAR_WIDTH);
        let is_free = |rival| self.number_bits(rival).is_some_and(|it| it.has_free_scalars || !has_scalars);
        // In a bank, a line has each number twice.
        (rivals.all(is_free) && self.printer.vgpr_msb == 0).then_some(())?;
        for ((_, field), number) in numbers.holes_of(instruction).zip((8..).step_by(8)) {
            bits.set(field, if bits.get(field) == number { number + 4 } else { number });
        }
        let probe = isa.decode(bits.0.map(u32::to_le_bytes).as_flattened()).ok();
        let probe = probe.filter(|probe| (probe.form(), probe.size()) == (form, instruction.size()))?;
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        // What a note says may depend on the numbers.
        (self.print(&probe, has_symbol, &mut text) && !text.as_bytes().contains(&b';')).then_some(())?;
        let (mut rest, mut parts) = (text.as_bytes(), Vec::new());
        for ((slot, _), &(hole, _)) in numbers.holes_of(&probe).zip(holes) {
            let name = isa.register_name(probe.code_of(slot), probe.count_of(slot)).bytes();
            let (before, after) = rest.split_at(rest.windows(name.len().max(1)).position(|it| it.iter().eq(name))?);
            parts.push((before, hole));
            rest = &after[name.len()..];
        }
        let pattern = self.patterns.pattern_of(key, &parts, rest);
        self.scratch = text;
        pattern
    }
}
