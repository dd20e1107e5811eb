//! Turns branch targets into labels, and addresses derived from the program counter into expressions.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use gfxasm_codeobj::RelocationKind;
use gfxasm_codeobj::consts::*;
use gfxasm_flow::{Addend, AddressUses, Function, Reference};
use gfxasm_isa::{Instruction, Value};
use gfxasm_link::layout::PinScope;
use gfxasm_syntax::Text;

use super::pins::wider;
use super::relocations::{push_addend, specifier};
use super::symbols::SymbolForm;
use super::variables::Variables;
use super::{Contents, Mark, Need, Plan, Substitute};
use crate::names::push_operand;

/// gfx10.1 mishandles a branch over this many bytes, so assemblers lengthen it.
const PADDED_DISTANCE: u64 = 4 + 4 * 0x3f;

/// What a whole file's references share.
struct LinkedPlaces {
    loaded: Vec<usize>,
    /// The symbol of each GOT entry, by the entry's address.
    got: HashMap<u64, u32>,
    used_entries: HashSet<u32>,
    variables: Variables,
}

/// What the function in hand does with the addresses that it makes.
struct Uses {
    targets: HashSet<u64>,
    jumped_to: HashSet<u64>,
    /// Those that further constants are added to.
    offset_from: HashSet<u64>,
    /// Finding them is costly, so it is put off. None if they are not known.
    further: OnceCell<Option<AddressUses>>,
}

impl Uses {
    fn further(&self, function: &Function) -> Option<&AddressUses> {
        self.further.get_or_init(|| function.address_uses()).as_ref()
    }

    fn is_indexed(&self, function: &Function, address: u64) -> bool {
        self.further(function).is_none_or(|uses| uses.indexed.contains(&address))
    }

    /// What must be pinned because the function gets from one variable to another by a constant distance.
    fn bridges(&self, function: &Function, variables: &Variables) -> Option<PinScope> {
        let is_possible = self.targets.iter().any(|&target| variables.has_neighbour(target));
        let offsets = &is_possible.then(|| self.further(function))??.offsets;
        offsets.iter().map(|&ends| variables.bridged(ends).map(PinScope::Variables)).fold(None, wider)
    }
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

    /// As a difference of two labels in one section. Unless `is_from_pc`, the anchor is an ordinary label.
    fn spell_difference(
        &mut self,
        section: usize,
        reference: &Reference,
        (anchor, is_from_pc): (u64, bool),
        target: u64,
        sites: &[LiteralSite],
    ) {
        let from = (section, sites[0].0);
        if !self.add_target(from, target) || (!is_from_pc && !self.add_target(from, anchor)) {
            return;
        }
        is_from_pc.then(|| self.mark(section, anchor, Mark::Anchor));
        let push_anchor = if is_from_pc { Plan::push_anchor } else { Plan::push_target };
        for (&(offset, instruction), is_high) in sites.iter().zip([false, true]) {
            let is_negated = if is_high { reference.is_negated } else { reference.low.is_negated };
            let (mut ends, mut difference) = ([Text::new(), Text::new()], Text::new());
            self.push_target(&mut ends[usize::from(is_negated)], section, target);
            push_anchor(self, &mut ends[usize::from(!is_negated)], section, anchor);
            difference.push([ends[0].as_bytes(), b"-", ends[1].as_bytes()].concat());
            push_addend(&mut difference, if is_high { 0 } else { excess(reference, &instruction) });
            let text = match reference.high {
                Some(_) => {
                    [&b"("[..], difference.as_bytes(), if is_high { b")>>32" } else { b")&0xffffffff" }].concat()
                }
                None => difference.as_bytes().to_vec(),
            };
            self.additions[section].operands.push(Substitute { offset, size: instruction.size(), text });
        }
    }

    /// As relocations that the linker resolves. The target keeps its distance from the address `base`.
    fn spell_linked(
        &mut self,
        section: usize,
        reference: &Reference,
        (anchor, base): (u64, u64),
        sites: &[LiteralSite],
        context: &mut LinkedPlaces,
    ) -> Option<()> {
        use RelocationKind as Kind;
        let entry = context.got.get(&reference.target).copied();
        let place = self.locate(&context.loaded, base);
        let is_near = reference.target.wrapping_sub(reference.anchor) >> 32 == 0;
        let kinds = match (entry, reference.high, sites[0].1.literal()?.size) {
            _ if reference.is_negated || reference.low.is_negated => return None,
            (Some(_), Some(_), _) => [Kind::GOTPCREL32_LO, Kind::GOTPCREL32_HI],
            (Some(_), None, _) if is_near => [Kind::GOTPCREL; 2],
            (None, Some(_), _) => [Kind::REL32_LO, Kind::REL32_HI],
            (None, None, 8) => [Kind::REL64; 2],
            (None, None, _) => [Kind::REL32_LO; 2],
            _ => return None,
        };
        let low_excess = Some(excess(reference, &sites[0].1)).filter(|&it| it == 0 || entry.is_none())?;
        for ((&(offset, instruction), kind), excess) in sites.iter().zip(kinds).zip([low_excess, 0]) {
            let mut term = match entry {
                Some(symbol) => self.symbol_term((section, offset), symbol, 0),
                None => self.place_term((section, offset), place?.0, place?.1 as i64),
            };
            term.addend = term.addend.wrapping_add(reference.target.wrapping_sub(base) as i64).wrapping_add(excess);
            let text = self.anchored(term, specifier(kind)?, (section, anchor), instruction.literal()?.offset);
            self.additions[section].operands.push(Substitute { offset, size: instruction.size(), text });
        }
        context.used_entries.extend(entry);
        Some(())
    }

    /// The instructions whose literals give a reference's constant, the low half first. Else what must be pinned.
    fn sites_of(&self, index: usize, reference: &Reference) -> Result<Vec<LiteralSite>, Option<PinScope>> {
        let (section, function) = (self.functions[index].0, &self.functions[index].1);
        let literals = [Some(reference.low), reference.high].into_iter().flatten().filter(|addend| addend.is_literal);
        let sites: Vec<LiteralSite> = literals.filter_map(|addend| self.site(index, addend)).collect();
        if sites.iter().any(|(offset, instruction)| self.is_relocated_in(section, *offset, instruction.size())) {
            return Err(None);
        }
        let distance = reference.target.wrapping_sub(reference.anchor);
        let high = (if reference.is_negated { distance.wrapping_neg() } else { distance }) >> 32;
        let is_high_direct = sites.get(1).is_none_or(|site| site.1.literal().is_some_and(|it| it.value == high));
        if reference.low.is_literal && is_high_direct && sites.iter().all(|site| self.takes_expression(&site.1)) {
            return Ok(sites);
        }
        let is_inside = [reference.anchor, reference.target].iter().all(|it| function.addresses().contains(it));
        Err(Some(if is_inside { PinScope::Function } else { PinScope::File }))
    }

    /// Where the high half of a reference is a constant that cannot follow, it is right only while the target stays on
    /// the same side of the anchor. This adds a line that fails to assemble otherwise. Both are offsets in the section.
    fn hold_side(&mut self, index: usize, reference: &Reference, (anchor, is_from_pc): (u64, bool), target: u64) {
        let high = reference.high.filter(|high| !high.is_literal).and_then(|high| self.site(index, high));
        let is_constant = |(_, instruction): &LiteralSite| {
            instruction.immediate().is_some() || instruction.operands().any(|it| matches!(it.value, Value::Constant(_)))
        };
        let Some((offset, _)) = high.filter(is_constant) else { return };
        let section = self.functions[index].0;
        if !self.add_target((section, offset), target) {
            return;
        }
        let (mut line, stays_behind) = (Text::new(), target < anchor || target == anchor && reference.is_negated);
        line.push("(");
        self.push_target(&mut line, section, target);
        line.push("-");
        (if is_from_pc { Plan::push_anchor } else { Plan::push_target })(self, &mut line, section, anchor);
        line.push(match (stays_behind, reference.is_negated) {
            (true, true) => ")>0",
            (true, false) => ")>=0",
            (false, true) => ")<=0",
            (false, false) => ")<0",
        });
        line.push(if stays_behind {
            " ; the target must stay before this sum"
        } else {
            " ; the target must stay after this sum"
        });
        line.push(", whose high half is fixed");
        self.mark(section, offset, Mark::Condition(self.statements.len() as u32));
        self.statements.push(line.into_bytes());
    }

    /// The function that an offset of a section lies in, if any.
    fn function_holding(&self, section: usize, offset: u64) -> Option<&Function<'_>> {
        let Contents::Function(index) = self.units[self.unit_at(section, offset)].contents else { return None };
        Some(&self.functions[index].1)
    }

    /// Whether a linked file's data at an address starts as a table of distances from there to instructions would.
    fn is_jump_table(&self, section: usize, address: u64, context: &LinkedPlaces) -> Option<bool> {
        let (home, offset) = self.locate(&context.loaded, address)?;
        let distance = i32::from_le_bytes(*self.section(home).data.get(offset as usize..)?.first_chunk()?);
        let target = address.wrapping_add_signed(distance.into());
        let function = self.function_holding(section, self.offset_in(section, target)?)?;
        let offset = (target - function.address) as usize;
        Some(distance != 0 && function.facts().starts.from(offset & !3).next() == Some(offset))
    }

    /// Spells a sum on the program counter. Returns what must be pinned because it may not follow an edit.
    fn spell_reference(
        &mut self,
        index: usize,
        reference: &Reference,
        uses: &Uses,
        context: &mut LinkedPlaces,
    ) -> Option<PinScope> {
        let sites = match self.sites_of(index, reference) {
            Ok(sites) => sites,
            Err(scope) => return scope,
        };
        let (section, function, address) = (self.functions[index].0, &self.functions[index].1, reference.target);
        let anchor = reference.anchor.wrapping_sub(self.file.addresses[section]);
        let (is_linked, is_jumped_to) = (!self.is_relocatable && !self.is_raw, uses.jumped_to.contains(&address));
        let target = self.offset_in(section, address);
        let code = target.and_then(|target| self.function_holding(section, target));
        let enters_code = code.is_some_and(|code| code.address != address);
        let is_place = |(section, offset)| {
            let is_descriptor = matches!(self.units[self.unit_at(section, offset)].contents, Contents::Descriptor(_));
            self.is_named(section, offset) && !(is_descriptor && uses.is_indexed(function, address))
        };
        let (base, mut scope) = match code {
            _ if is_jumped_to || context.got.contains_key(&address) => (address, None),
            // The flow engine has followed what a function does with addresses in itself.
            Some(code) if code.address == function.address && (enters_code || self.is_raw) => (address, None),
            Some(_) if enters_code && !uses.offset_from.contains(&address) => (address, Some(PinScope::File)),
            // Code without a name may be a pool of constants.
            Some(code) => {
                (address, (!code.name.is_empty() && uses.is_indexed(function, address)).then_some(PinScope::File))
            }
            None if !is_linked => (address, None),
            None if self.locate(&context.loaded, address).is_some_and(is_place) => {
                let orphans = context.variables.with_orphans(address).filter(|_| uses.is_indexed(function, address));
                (address, orphans.map(PinScope::Variables))
            }
            None => match context.variables.tie(address, &uses.targets, || uses.is_indexed(function, address)) {
                Some(tie) => (tie.base, tie.rivals.map(PinScope::Variables)),
                None => (address, Some(PinScope::File)),
            },
        };
        if function.facts().has_unknown_jump && is_linked && self.is_jump_table(section, address, context) == Some(true)
        {
            scope = Some(PinScope::File);
        }

        // Other contents may start at the very address where the code ends.
        let is_elsewhere = is_linked && !is_jumped_to && code.is_none() && {
            context.got.contains_key(&address) || self.locate(&context.loaded, base).is_none_or(|it| it.0 != section)
        };
        let is_plain = !reference.is_negated && !reference.low.is_negated && excess(reference, &sites[0].1) == 0;
        let has_symbol = target.is_some_and(|target| base != address || self.symbol_for(section, target).is_some());
        match target.filter(|_| !is_elsewhere) {
            Some(target) if !is_linked || enters_code || !has_symbol || (!is_plain && base == address) => {
                self.spell_difference(section, reference, (anchor, true), target, &sites);
            }
            _ if is_linked && self.spell_linked(section, reference, (anchor, base), &sites, context).is_some() => {}
            _ => return Some(PinScope::File),
        }
        if let Some(target) = target.filter(|_| !is_elsewhere && base == address) {
            self.hold_side(index, reference, (anchor, true), target);
        }
        scope
    }

    /// Spells a constant that is added to an address other than the program counter. Returns what must be pinned.
    fn spell_offset(&mut self, index: usize, offset: &Reference, context: &LinkedPlaces) -> Option<PinScope> {
        let (section, ends) = (self.functions[index].0, [offset.anchor, offset.target]);
        let in_code =
            ends.map(|end| self.offset_in(section, end).filter(|&it| self.function_holding(section, it).is_some()));
        if let [Some(anchor), Some(target)] = in_code {
            let sites = self.sites_of(index, offset);
            if sites.is_ok() {
                self.hold_side(index, offset, (anchor, false), target);
            }
            return sites.map(|sites| self.spell_difference(section, offset, (anchor, false), target, &sites)).err()?;
        }
        let variable = |end| context.variables.around(context.variables.tie(end, &HashSet::default(), || false)?.base);
        match (in_code, ends.map(variable)) {
            ([None, None], [Some(one), Some(other)]) => {
                (one != other).then(|| PinScope::Variables(one.start.min(other.start)..one.end.max(other.end)))
            }
            _ => Some(PinScope::File),
        }
    }

    /// Returns the functions whose addresses do not all follow an edit, each with what it must pin.
    pub(super) fn spell_references(&mut self) -> Vec<(usize, PinScope)> {
        let got = self.file.got.iter().map(|entry| (entry.address, entry.symbol)).collect();
        let variables = if self.is_relocatable || self.is_raw { Variables::default() } else { self.variables() };
        let mut context =
            LinkedPlaces { loaded: self.loaded_sections(), got, used_entries: HashSet::default(), variables };
        let mut unfollowed = Vec::new();
        for index in 0..self.functions.len() {
            let (section, function) = (self.functions[index].0, &self.functions[index].1);
            let (facts, start) = (function.facts(), function.address.wrapping_sub(self.file.addresses[section]));
            let (references, offsets) = (facts.references.clone(), facts.offsets.clone());
            let uses = Uses {
                targets: references.iter().map(|reference| reference.target).collect(),
                jumped_to: facts.jumps.iter().filter_map(|jump| jump.1).collect(),
                offset_from: offsets.iter().map(|offset| offset.anchor).collect(),
                further: OnceCell::new(),
            };
            // Nothing bounds an amount that is not known.
            let is_unbounded = facts.computes_addresses || function.jumps_to_vector_sum();
            let mut scope =
                is_unbounded.then_some(PinScope::File).or_else(|| uses.bridges(function, &context.variables));
            for branch in 0..facts.branches.len() {
                let (address, target) = self.functions[index].1.facts().branches[branch];
                let offset = address.wrapping_sub(self.file.addresses[section]);
                self.has_unpadded_branch |= target.wrapping_sub(address) == PADDED_DISTANCE;
                match self.offset_in(section, target) {
                    Some(target) => _ = self.add_target((section, offset), target),
                    None if self.is_relocated_in(section, offset, 4) => {}
                    None => scope = Some(PinScope::File),
                }
            }
            for reference in &references {
                scope = wider(scope, self.spell_reference(index, reference, &uses, &mut context));
            }
            for offset in &offsets {
                scope = wider(scope, self.spell_offset(index, offset, &context));
            }
            if let Some(PinScope::Variables(addresses)) = &scope {
                self.need_variables((section, start), addresses);
            }
            if self.functions[index].1.preload_offset().is_some() {
                self.mark(section, start, Mark::Place);
            }
            unfollowed.extend(scope.map(|scope| (index, scope)));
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
