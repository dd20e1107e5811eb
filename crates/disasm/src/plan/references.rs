//! Turns branch targets into labels, and addresses derived from the program counter into expressions.

use foldhash::{HashMap, HashSet};
use gfxasm_codeobj::RelocationKind;
use gfxasm_codeobj::consts::*;
use gfxasm_flow::{Addend, Reference};
use gfxasm_isa::Instruction;
use gfxasm_syntax::Text;

use super::relocations::{push_addend, specifier};
use super::symbols::SymbolForm;
use super::{Contents, Mark, Need, Plan, Replacement};
use crate::names::push_operand;

/// gfx10.1 mishandles a branch over this many bytes, so assemblers lengthen it.
const PADDED_DISTANCE: u64 = 4 + 4 * 0x3f;

/// How far the addresses reach that a function computes and that no label follows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Function,
    File,
}

/// What a whole file's references share.
struct LinkedPlaces {
    loaded: Vec<usize>,
    /// The symbol of each GOT entry, by the entry's address.
    got: HashMap<u64, u32>,
    used_entries: HashSet<u32>,
}

/// An instruction with a literal, at an offset of its section.
type LiteralSite = (u64, Instruction);

/// By how much the literal of a reference's low half exceeds the distance, because other constants are added to it.
fn excess(reference: &Reference, instruction: &Instruction) -> i64 {
    let distance = reference.target.wrapping_sub(reference.anchor);
    let distance = if reference.low.is_negated { distance.wrapping_neg() } else { distance };
    instruction.literal().map_or(0, |literal| (literal.value.wrapping_sub(distance) as i32).into())
}

impl Plan<'_> {
    /// The local symbols that an assembler resolves itself.
    pub(super) fn find_local_labels(&self) -> Vec<(u32, u64, u32)> {
        let is_label = |&&(_, _, index): &&(u32, u64, u32)| {
            let declared = &self.declarations[index as usize];
            declared.binding == STB_LOCAL
                && declared.form == SymbolForm::Label
                && matches!(declared.kind, STT_NOTYPE | STT_FUNC)
        };
        let places = self.placed.chunk_by(|first, second| (first.0, first.1) == (second.0, second.1));
        places.filter_map(|here| here.iter().take(4).find(is_label)).copied().collect()
    }

    fn local_label(&self, section: usize, offset: u64) -> Option<u32> {
        let found =
            self.local_labels.binary_search_by_key(&(section, offset), |&(home, start, _)| (home as usize, start));
        found.ok().map(|position| self.local_labels[position].2)
    }

    /// Appends what a branch to this offset names.
    pub fn push_target(&self, out: &mut Text, section: usize, offset: u64) {
        match self.local_label(section, offset) {
            Some(symbol) => push_operand(out, &self.file.labels.symbols[symbol as usize]),
            None => self.push_place(out, section, offset),
        }
    }

    /// The offset in `section` of an address that a label there can stand for.
    pub fn offset_in(&self, section: usize, address: u64) -> Option<u64> {
        Some(address.wrapping_sub(self.file.addresses[section]))
            .filter(|&offset| offset <= self.section(section).size())
    }

    /// Returns false if the source may repeat no more names.
    fn add_target(&mut self, from: (usize, u64), offset: u64) -> bool {
        self.need(from, Need::Place(from.0, offset));
        let Some(symbol) = self.local_label(from.0, offset) else {
            self.mark(from.0, offset, Mark::Place);
            return true;
        };
        self.repeats(self.file.labels.symbols[symbol as usize].len())
    }

    fn is_relocated_in(&self, section: usize, offset: u64, size: usize) -> bool {
        let relocations = &self.section(section).relocations;
        let next =
            relocations.get(relocations.partition_point(|relocation| {
                relocation.offset.saturating_add(relocation.kind.width() as u64) <= offset
            }));
        next.is_some_and(|relocation| relocation.offset < offset + size as u64)
    }

    fn site(&self, function: usize, constant: Addend) -> Option<LiteralSite> {
        let (section, function) = &self.functions[function];
        let instruction = function.instruction_at(constant.address)?;
        Some((constant.address.wrapping_sub(self.file.addresses[*section]), instruction))
    }

    /// As a difference of two labels in one section.
    fn spell_difference(
        &mut self,
        section: usize,
        reference: &Reference,
        anchor: u64,
        target: u64,
        sites: &[LiteralSite],
    ) {
        if !self.add_target((section, sites[0].0), target) {
            return;
        }
        self.mark(section, anchor, Mark::Anchor);
        for (&(offset, instruction), is_high) in sites.iter().zip([false, true]) {
            let is_negated = if is_high { reference.is_negated } else { reference.low.is_negated };
            let (mut ends, mut difference) = ([Text::new(), Text::new()], Text::new());
            self.push_target(&mut ends[usize::from(is_negated)], section, target);
            self.push_anchor(&mut ends[usize::from(!is_negated)], section, anchor);
            difference.push([ends[0].as_bytes(), b"-", ends[1].as_bytes()].concat());
            push_addend(&mut difference, if is_high { 0 } else { excess(reference, &instruction) });
            let text = match reference.high {
                Some(_) => {
                    [&b"("[..], difference.as_bytes(), if is_high { b")>>32" } else { b")&0xffffffff" }].concat()
                }
                None => difference.as_bytes().to_vec(),
            };
            self.additions[section].operands.push(Replacement { offset, size: instruction.size(), text });
        }
    }

    /// As relocations that the linker resolves.
    fn spell_linked(
        &mut self,
        section: usize,
        reference: &Reference,
        anchor: u64,
        sites: &[LiteralSite],
        context: &mut LinkedPlaces,
    ) -> Option<()> {
        use RelocationKind as Kind;
        let entry = context.got.get(&reference.target).copied();
        let place = self.locate(&context.loaded, reference.target);
        let is_near = reference.target.wrapping_sub(reference.anchor) >> 32 == 0;
        let kinds = match (entry, reference.high, sites[0].1.literal()?.size) {
            _ if reference.is_negated || reference.low.is_negated || excess(reference, &sites[0].1) != 0 => {
                return None;
            }
            (Some(_), Some(_), _) => [Kind::GOTPCREL32_LO, Kind::GOTPCREL32_HI],
            (Some(_), None, _) if is_near => [Kind::GOTPCREL; 2],
            (None, Some(_), _) => [Kind::REL32_LO, Kind::REL32_HI],
            (None, None, 8) => [Kind::REL64; 2],
            (None, None, _) => [Kind::REL32_LO; 2],
            _ => return None,
        };
        for (&(offset, instruction), kind) in sites.iter().zip(kinds) {
            let term = match entry {
                Some(symbol) => self.symbol_term((section, offset), symbol, 0),
                None => self.place_term((section, offset), place?.0, place?.1 as i64),
            };
            let text = self.anchored(term, specifier(kind)?, (section, anchor), instruction.literal()?.offset);
            self.additions[section].operands.push(Replacement { offset, size: instruction.size(), text });
        }
        context.used_entries.extend(entry);
        Some(())
    }

    /// Returns how far the reference reaches if it, or what the code may add to it, does not follow an edit.
    fn spell_reference(&mut self, index: usize, reference: &Reference, context: &mut LinkedPlaces) -> Option<Reach> {
        let (section, function) = (self.functions[index].0, &self.functions[index].1);
        let is_inside = reference.target.wrapping_sub(function.address) < function.code.len() as u64;
        let reach = if is_inside { Reach::Function } else { Reach::File };
        let constants =
            [Some(reference.low), reference.high].into_iter().flatten().filter(|constant| constant.is_literal);
        let sites: Vec<LiteralSite> = constants.filter_map(|constant| self.site(index, constant)).collect();
        if sites.iter().any(|(offset, instruction)| self.is_relocated_in(section, *offset, instruction.size())) {
            return None;
        }
        if !reference.low.is_literal || !sites.iter().all(|site| self.takes_expression(&site.1)) {
            return Some(reach);
        }

        let anchor = reference.anchor.wrapping_sub(self.file.addresses[section]);
        let target = self.offset_in(section, reference.target).filter(|_| !context.got.contains_key(&reference.target));
        let is_linked = !self.is_relocatable && !self.is_raw;
        let unit = target.map(|target| &self.units[self.unit_at(section, target)]);
        let enters_code = unit
            .zip(target)
            .is_some_and(|(unit, target)| matches!(unit.contents, Contents::Function(_)) && unit.range.start != target);
        let is_plain = !reference.is_negated && !reference.low.is_negated && excess(reference, &sites[0].1) == 0;
        let has_symbol = target.is_some_and(|target| self.symbol_for(section, target).is_some());
        match target {
            Some(target) if !is_linked || enters_code || !is_plain || !has_symbol => {
                self.spell_difference(section, reference, anchor, target, &sites);
            }
            _ if is_linked && self.spell_linked(section, reference, anchor, &sites, context).is_some() => {}
            _ => return Some(reach),
        }
        (enters_code && reference.is_indexed).then_some(reach)
    }

    /// Returns the functions whose addresses do not all follow an edit.
    pub(super) fn spell_references(&mut self) -> Vec<(usize, Reach)> {
        let got = self.file.got.iter().map(|entry| (entry.address, entry.symbol)).collect();
        let mut context = LinkedPlaces { loaded: self.loaded_sections(), got, used_entries: HashSet::default() };
        let mut unfollowed = Vec::new();
        for index in 0..self.functions.len() {
            let section = self.functions[index].0;
            let facts = &mut self.functions[index].1.facts;
            let (branches, references) = (std::mem::take(&mut facts.branches), std::mem::take(&mut facts.references));
            let mut reach = facts.computes_addresses.then_some(Reach::Function);
            let function = &self.functions[index].1;
            let is_in_code = |address| function.section_addresses.contains(&address);
            if function.facts.offsets.iter().any(|offset| is_in_code(offset.anchor) || is_in_code(offset.target)) {
                reach = Some(Reach::File);
            }
            for &(address, target) in &branches {
                let offset = address.wrapping_sub(self.file.addresses[section]);
                self.has_unpadded_branch |= target.wrapping_sub(address) == PADDED_DISTANCE;
                match self.offset_in(section, target) {
                    Some(target) => _ = self.add_target((section, offset), target),
                    None if self.is_relocated_in(section, offset, 4) => {}
                    None => reach = Some(Reach::File),
                }
            }
            self.functions[index].1.facts.branches = branches;
            for reference in &references {
                reach = reach.max(self.spell_reference(index, reference, &mut context));
            }
            unfollowed.extend(reach.map(|reach| (index, reach)));
        }
        let version = self.settings.as_ref().map(|settings| settings.processor().version());
        self.has_unpadded_branch &= version.is_some_and(|version| (version.major, version.minor) == (10, 1));

        // The linker gives the GOT the symbols that code asks for, global ones first.
        let symbols = &self.file.object.symbols;
        let is_natural =
            self.file.got.is_sorted_by_key(|entry| (symbols[entry.symbol as usize].is_local(), entry.symbol));
        let has_stand_ins = self.file.got.iter().any(|entry| self.file.labels.unlisted[entry.symbol as usize]);
        if is_natural && !has_stand_ins && context.used_entries.len() == self.file.got.len() {
            self.file.layout.got.clear();
        }
        unfollowed
    }
}
