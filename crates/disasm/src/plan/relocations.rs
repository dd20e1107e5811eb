//! Spells relocations as expressions where an assembler makes the same relocation of them, and as `.reloc` elsewhere.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Place, Relocation, RelocationKind};
use gfxasm_isa::Instruction;
use gfxasm_link::layout::{ANCHOR_LABEL, PLACE_LABEL};
use gfxasm_syntax::Text;

use super::{Contents, Mark, Need, Plan, Substitute};
use crate::names::push_operand;

/// A symbol or a label in an expression, and what is added to it.
pub(super) struct NameAndAddend {
    pub name: Text,
    pub addend: i64,
}

pub(super) fn specifier(kind: RelocationKind) -> Option<&'static str> {
    Some(match kind {
        RelocationKind::ABS32_LO => "@abs32@lo",
        RelocationKind::ABS32_HI => "@abs32@hi",
        RelocationKind::ABS64 => "@abs64",
        RelocationKind::REL32_LO => "@rel32@lo",
        RelocationKind::REL32_HI => "@rel32@hi",
        RelocationKind::REL64 => "@rel64",
        RelocationKind::GOTPCREL => "@gotpcrel",
        RelocationKind::GOTPCREL32_LO => "@gotpcrel32@lo",
        RelocationKind::GOTPCREL32_HI => "@gotpcrel32@hi",
        _ => return None,
    })
}

pub fn push_addend(out: &mut Text, addend: i64) {
    if addend != 0 {
        out.line(|line| {
            line.byte(if addend < 0 { b'-' } else { b'+' });
            line.unsigned(addend.unsigned_abs());
        });
    }
}

impl NameAndAddend {
    fn finish(mut self) -> Vec<u8> {
        push_addend(&mut self.name, self.addend);
        // The buffer has room for a whole line, which is too much to keep for each relocation.
        self.name.as_bytes().to_vec()
    }
}

impl Plan<'_> {
    fn push_numbered(&self, out: &mut Text, start: &str, section: usize, offset: u64) {
        out.line(|line| {
            line.text(start);
            line.bare_hex(self.file.addresses[section].wrapping_add(offset));
            if section != 0 {
                line.byte(b'_');
                line.unsigned(section as u64);
            }
        });
    }

    /// Appends the label of a [`Mark::Place`].
    pub fn push_place(&self, out: &mut Text, section: usize, offset: u64) {
        self.push_numbered(out, PLACE_LABEL, section, offset);
    }

    /// Appends the label of a [`Mark::Anchor`].
    pub fn push_anchor(&self, out: &mut Text, section: usize, offset: u64) {
        self.push_numbered(out, ANCHOR_LABEL, section, offset);
    }

    pub(super) fn symbol_term(&mut self, from: (usize, u64), symbol: u32, addend: i64) -> NameAndAddend {
        self.need(from, Need::Symbol(symbol));
        let mut name = Text::new();
        if self.repeats(self.file.labels.symbols[symbol as usize].len()) {
            push_operand(&mut name, &self.file.labels.symbols[symbol as usize]);
        }
        NameAndAddend { name, addend }
    }

    pub(super) fn label_term(&mut self, from: (usize, u64), section: usize, offset: u64, addend: i64) -> NameAndAddend {
        self.need(from, Need::Place(section, offset));
        self.mark(section, offset, Mark::Place);
        let mut name = Text::new();
        self.push_place(&mut name, section, offset);
        NameAndAddend { name, addend }
    }

    /// A symbol that may stand for a place: one that starts there, or a variable that holds it.
    pub(super) fn symbol_for(&self, section: usize, offset: u64) -> Option<u32> {
        let before = &self.placed
            [..self.placed.partition_point(|&(home, start, _)| (home as usize, start) <= (section, offset))];
        let is_suitable = |&&(home, start, index): &&(u32, u64, u32)| {
            let symbol = &self.file.object.symbols[index as usize];
            let is_bound = match self.is_relocatable {
                true => {
                    self.is_relocated_by_section(index)
                        && self.declarations[index as usize].kind != STT_AMDGPU_HSA_KERNEL
                }
                false => symbol.is_local() || symbol.visibility() != STV_DEFAULT,
            };
            let holds = || start == offset || (symbol.kind == STT_OBJECT && offset - start < symbol.size);
            home as usize == section && is_bound && holds()
        };
        before.iter().rev().take(4).find(is_suitable).map(|&(_, _, index)| index)
    }

    /// The best name for an offset from the start of a section, which may lie outside it.
    pub(super) fn place_term(&mut self, from: (usize, u64), section: usize, offset: i64) -> NameAndAddend {
        let inside = offset.clamp(0, self.section(section).size().min(i64::MAX as u64) as i64);
        match self.symbol_for(section, inside as u64) {
            Some(symbol) => self.symbol_term(
                from,
                symbol,
                offset.wrapping_sub(self.file.object.symbols[symbol as usize].value as i64),
            ),
            None => self.label_term(from, section, inside as u64, offset.wrapping_sub(inside)),
        }
    }

    /// The target of a relocation, whose addend exceeds the distance from its symbol by `bias`.
    fn target_term(&mut self, section: usize, relocation: &Relocation, bias: i64) -> Option<NameAndAddend> {
        let (index, from) = (relocation.symbol?, (section, relocation.offset));
        let addend = self.section(section).addend(relocation).wrapping_sub(bias);
        let symbol = &self.file.object.symbols[index as usize];
        Some(match symbol.place {
            Place::Section(home) if symbol.kind == STT_SECTION => self.place_term(from, home as usize, addend),
            _ => self.symbol_term(from, index, addend),
        })
    }

    /// `term@specifier`, counted from the anchor for a literal that lies `literal` bytes into its instruction.
    pub(super) fn anchored(
        &mut self,
        term: NameAndAddend,
        specifier: &str,
        (section, anchor): (usize, u64),
        literal: usize,
    ) -> Vec<u8> {
        let NameAndAddend { name: mut text, addend } = term;
        self.mark(section, anchor, Mark::Anchor);
        text.push(specifier);
        text.push("+(.-");
        self.push_anchor(&mut text, section, anchor);
        push_addend(&mut text, literal as i64);
        text.push(")");
        NameAndAddend { name: text, addend }.finish()
    }

    /// Whether the instruction keeps its bits with an expression for its literal.
    pub(super) fn takes_expression(&self, instruction: &Instruction) -> bool {
        // Two operands can share the literal, and an expression would stand for just one of them.
        let literal = instruction.literal().map(|literal| literal.value as u32);
        let is_literal = |operand: &gfxasm_isa::Operand| matches!(operand.value, gfxasm_isa::Value::Constant(value) if Some(value as u32) == literal);
        let is_shared = instruction.operands().filter(is_literal).count() > 1;
        !is_shared
            && self.printer.as_ref().is_some_and(|printer| printer.exact(instruction, Some(b"x"), &mut Text::new()))
    }

    fn as_statement(&mut self, section: usize, relocation: &Relocation) {
        let from = (section, relocation.offset);
        let mut text = format!("{}, ", relocation.kind).into_bytes();
        let target = relocation.symbol.map(|index| (index, &self.file.object.symbols[index as usize]));
        let term = match target.map(|(index, symbol)| (index, symbol.kind, symbol.place)) {
            // `.reloc` keeps a symbol as it is, but the layout turns a place label into its section.
            Some((_, STT_SECTION, Place::Section(home))) => {
                let inside = relocation.addend.clamp(0, self.section(home as usize).size().min(i64::MAX as u64) as i64);
                self.label_term(from, home as usize, inside as u64, relocation.addend - inside)
            }
            Some((index, ..)) => self.symbol_term(from, index, relocation.addend),
            None => {
                let mut name = Text::new();
                name.push("0");
                NameAndAddend { name, addend: relocation.addend }
            }
        };
        text.extend(term.finish());
        self.mark(section, relocation.offset, Mark::Relocation(self.statements.len() as u32));
        self.statements.push(text);
    }

    fn as_data(&mut self, section: usize, relocation: &Relocation) -> Option<()> {
        let is_plain = matches!(relocation.kind, RelocationKind::ABS64 | RelocationKind::ABS32);
        let text = is_plain.then(|| self.target_term(section, relocation, 0))??.finish();
        self.additions[section].operands.push(Substitute {
            offset: relocation.offset,
            size: relocation.kind.width(),
            text,
        });
        Some(())
    }

    /// `instruction` lies at `offset`, and `anchor` is the program counter that it adds to, if it does.
    fn as_literal(
        &mut self,
        section: usize,
        relocation: &Relocation,
        (offset, instruction): (u64, Instruction),
        anchor: Option<u64>,
    ) -> Option<()> {
        let (literal, specifier) = (instruction.literal()?, specifier(relocation.kind)?);
        let is_wide_got = relocation.kind == RelocationKind::GOTPCREL && literal.size == 8 && literal.value >> 32 == 0;
        if offset + literal.offset as u64 != relocation.offset
            || (literal.size != relocation.kind.width() && !is_wide_got)
        {
            return None;
        }
        let text = match anchor.filter(|_| relocation.kind.is_pc_relative()) {
            Some(anchor) => {
                let term = self.target_term(section, relocation, relocation.offset.wrapping_sub(anchor) as i64)?;
                self.anchored(term, specifier, (section, anchor), literal.offset)
            }
            None => {
                let mut term = self.target_term(section, relocation, 0)?;
                term.name.push(specifier);
                term.finish()
            }
        };
        self.additions[section].operands.push(Substitute { offset, size: instruction.size(), text });
        Some(())
    }

    /// The function's instructions that have a literal, by offset, each with its anchor.
    fn literals_of(&self, index: usize, start: u64) -> Vec<(u64, Instruction, Option<u64>)> {
        let function = &self.functions[index].1;
        let offset_of = |address: u64| address.wrapping_sub(function.address).wrapping_add(start);
        let mut anchors = foldhash::HashMap::default();
        for reference in &function.facts().references {
            let constants = [Some(reference.low), reference.high].into_iter().flatten();
            anchors.extend(constants.map(|constant| (offset_of(constant.address), offset_of(reference.anchor))));
        }
        let long = function.facts().starts.ranges(0..function.code.len()).filter(|range| range.len() > 4);
        let with_literal = |range: std::ops::Range<usize>| {
            let (found, at) =
                (function.instruction_at(function.address + range.start as u64)?, start + range.start as u64);
            found.literal().map(|_| (at, found, anchors.get(&at).copied()))
        };
        long.filter_map(with_literal).collect()
    }

    pub(super) fn spell_relocations(&mut self) {
        let (mut literals, mut literals_unit) = (Vec::new(), usize::MAX);
        for section in 0..self.additions.len() {
            let relocations = self.section(section).relocations.clone();
            let mut covered = 0;
            for (index, relocation) in relocations.iter().enumerate() {
                let (start, end) = (relocation.offset, relocation.offset + relocation.kind.width() as u64);
                let (home, unit) = (self.section(section), self.unit_at(section, start));
                // An expression writes its field, so that must hold nothing but the addend.
                let is_clear =
                    home.implicit_addends || home.data[start as usize..end as usize].iter().all(|&byte| byte == 0);
                let is_alone = start >= covered && relocations.get(index + 1).is_none_or(|next| next.offset >= end);
                covered = covered.max(end).max(start + 1);
                let spelled = match self.units[unit].contents {
                    // The block makes that of its entry, and only relocations that write nothing can stand beside it.
                    Contents::Descriptor(_) => (end > start).then_some(()),
                    _ if !is_clear || !is_alone || end > self.units[unit].range.end => None,
                    Contents::Function(function) => {
                        if std::mem::replace(&mut literals_unit, unit) != unit {
                            literals = self.literals_of(function, self.units[unit].range.start);
                        }
                        let found = literals[..literals.partition_point(|literal| literal.0 < start)].last().copied();
                        let found = found.filter(|found| self.takes_expression(&found.1));
                        found.and_then(|(offset, found, anchor)| {
                            self.as_literal(section, relocation, (offset, found), anchor)
                        })
                    }
                    _ => self.as_data(section, relocation),
                };
                if spelled.is_none() {
                    self.as_statement(section, relocation);
                }
            }
        }
        for index in self.file.object.address_significant.clone().into_iter().flatten() {
            let symbol = &self.file.object.symbols[index as usize];
            // `.addrsig_sym` names a section by a label in it.
            if let (STT_SECTION, Place::Section(section)) = (symbol.kind, symbol.place) {
                self.mark(section as usize, 0, Mark::Place);
            }
            self.repeats(self.file.labels.symbols[index as usize].len());
        }
    }
}
