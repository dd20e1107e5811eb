//! Decides what each relocation needs, and later applies it.

use foldhash::{HashMap, HashSet, HashSetExt};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Printable, Relocation, RelocationKind};

use super::symbols::SymbolHome;
use super::{Linker, SectionRole};

/// A relocation that the loader applies.
pub(super) struct Dynamic {
    pub site: RelocationSite,
    /// `RELATIVE64` where the symbol only gives the address.
    pub kind: RelocationKind,
    pub symbol: usize,
    pub addend: i64,
}

pub(super) enum RelocationSite {
    Part(usize, u64),
    Got(usize),
}

/// What becomes of one relocation.
enum Treatment {
    Applied,
    ThroughGot,
    ForLoader(RelocationKind),
    Refused(&'static str),
}

/// Whether the value for `id` is the same wherever the file is loaded.
fn is_absolute(linker: &Linker, id: Option<usize>) -> bool {
    id.is_none_or(|id| {
        matches!(linker.symbols[id].home, SymbolHome::Absolute | SymbolHome::Nowhere | SymbolHome::Discarded)
    })
}

impl<'a> Linker<'a, '_> {
    fn treatment(&self, flags: u64, kind: RelocationKind, target: Option<usize>) -> Treatment {
        let is_exact = self.exact.is_some();
        let is_half = matches!(kind, RelocationKind::ABS32_LO | RelocationKind::ABS32_HI);
        if kind.width() == 0 || kind == RelocationKind::RELATIVE64 {
            return Treatment::Refused("it has no meaning in an object file");
        }
        if flags & SHF_ALLOC == 0 {
            return if kind.uses_got() { Treatment::Refused("the section is not loaded") } else { Treatment::Applied };
        }
        let found = target.map(|id| &self.symbols[id]);
        let is_preemptible = found.is_some_and(|found| found.is_preemptible(self.options.symbolic));
        let is_defined = found.is_some_and(|found| found.is_defined());
        match (kind.is_pc_relative(), is_preemptible) {
            _ if kind.uses_got() && target.is_some() => Treatment::ThroughGot,
            _ if kind.uses_got() => Treatment::Refused("a GOT entry needs a symbol"),
            (false, false) if is_absolute(self, target) => Treatment::Applied,
            (true, false) if is_defined && is_absolute(self, target) => {
                Treatment::Refused("the distance to an absolute symbol depends on where the file is loaded")
            }
            (true, false) => Treatment::Applied,
            (true, true) if is_exact && is_defined => Treatment::Applied,
            (_, true) if is_exact => Treatment::ForLoader(kind),
            (true, true) if is_defined => Treatment::Refused(
                "another file may stand in for a global symbol of default visibility; declare it .protected or .hidden",
            ),
            (true, true) => {
                Treatment::Refused("it is not defined; reach a symbol of another file with @gotpcrel32@lo and @hi")
            }
            (false, _) if is_half || kind == RelocationKind::ABS32 => {
                Treatment::Refused("a loadable file has no 32-bit absolute addresses; use @rel32@lo and @rel32@hi")
            }
            (false, _) if flags & SHF_WRITE == 0 && !self.options.text_relocations && !is_exact => Treatment::Refused(
                "the loader would have to write to a read-only section; put the address in .data or .data.rel.ro",
            ),
            (false, true) => Treatment::ForLoader(kind),
            (false, false) => Treatment::ForLoader(RelocationKind::RELATIVE64),
        }
    }

    /// Why loaded contents may not use this symbol, if they may not.
    fn lack_of(&self, id: usize) -> Option<&'static str> {
        let found = &self.symbols[id];
        match found.symbol.visibility() {
            _ if found.is_defined() || found.symbol.binding == STB_WEAK => None,
            _ if found.home == SymbolHome::Discarded && found.symbol.is_local() => {
                Some("symbol in a discarded section")
            }
            STV_HIDDEN | STV_INTERNAL => Some("undefined hidden symbol"),
            STV_PROTECTED => Some("undefined protected symbol"),
            _ => (self.options.no_undefined || found.symbol.is_local()).then_some("undefined symbol"),
        }
    }

    fn name_of(&self, target: Option<usize>) -> &'a [u8] {
        match target.map(|id| &self.symbols[id]) {
            Some(found) => match found.home {
                SymbolHome::Part(part) if found.symbol.kind == STT_SECTION => &self.parts[part].section.name,
                _ => found.name,
            },
            None => b"address 0",
        }
    }

    /// Whether a relocation of a part has an effect on bytes that are kept.
    fn has_effect(&self, part: usize, relocation: &Relocation) -> bool {
        relocation.kind != RelocationKind::NONE && self.address_in(part, relocation.offset).is_some()
    }

    /// Finds the GOT's entries and the loader's relocations.
    pub(super) fn scan_relocations(&mut self) {
        let mut needs_got = vec![false; self.symbols.len()];
        let mut reported = HashSet::new();
        for part in 0..self.parts.len() {
            let (section, true) = (self.parts[part].section, self.parts[part].live) else { continue };
            for relocation in &section.relocations {
                if !self.has_effect(part, relocation) {
                    continue;
                }
                let Relocation { offset, kind, .. } = *relocation;
                let target = self.target_of(part, relocation);
                let lack = target.filter(|_| section.flags & SHF_ALLOC != 0).and_then(|id| self.lack_of(id));
                if let Some(lack) = lack {
                    if reported.insert(target) {
                        let (name, place) = (Printable(self.name_of(target)), self.location(part, offset));
                        self.errors.push(format_args!("{lack}: {name}\n  referenced by {place}"));
                    }
                    continue;
                }
                let is_inside = offset.saturating_add(kind.width() as u64) <= section.data.len() as u64;
                let outside = Treatment::Refused("it lies outside the section's contents");
                match (if is_inside { self.treatment(section.flags, kind, target) } else { outside }, target) {
                    (Treatment::ThroughGot, Some(id)) => needs_got[id] = true,
                    (Treatment::ForLoader(kind), Some(symbol)) => {
                        let (site, addend) = (RelocationSite::Part(part, offset), section.addend(relocation));
                        self.dynamic_relocations.push(Dynamic { site, kind, symbol, addend });
                    }
                    (Treatment::Refused(why), _) => {
                        let (name, place) = (Printable(self.name_of(target)), self.location(part, offset));
                        self.errors.push(format_args!("{place}: cannot use {kind} with `{name}`: {why}"));
                    }
                    _ => {}
                }
            }
        }

        let mut entries = Vec::new();
        if let Some(stated) = self.exact.map(|exact| &exact.layout.got).filter(|stated| !stated.is_empty()) {
            let ids: HashMap<&[u8], usize> =
                self.symbols.iter().enumerate().map(|(id, found)| (found.label, id)).collect();
            entries.extend(stated.iter().filter_map(|label| ids.get(&**label)));
        }
        for local in [false, true] {
            entries.extend(
                (0..self.symbols.len()).filter(|&id| needs_got[id] && self.symbols[id].symbol.is_local() == local),
            );
        }
        entries.into_iter().for_each(|id| self.add_got_entry(id));
    }

    fn add_got_entry(&mut self, symbol: usize) {
        if self.symbols[symbol].got_index.is_some() {
            return;
        }
        let index = self.got.len();
        self.symbols[symbol].got_index = Some(index);
        self.got.push(symbol);
        let kind = match self.symbols[symbol].is_preemptible(self.options.symbolic) {
            true => RelocationKind::ABS64,
            false if is_absolute(self, Some(symbol)) => return,
            false => RelocationKind::RELATIVE64,
        };
        self.dynamic_relocations.push(Dynamic { site: RelocationSite::Got(index), kind, symbol, addend: 0 });
    }

    pub(super) fn got_contents(&self) -> Vec<u8> {
        let is_constant =
            |id: usize| is_absolute(self, Some(id)) && !self.symbols[id].is_preemptible(self.options.symbolic);
        self.got.iter().flat_map(|&id| if is_constant(id) { self.address_of(id, 0) } else { 0 }.to_le_bytes()).collect()
    }

    pub(super) fn address_of_site(&self, site: &RelocationSite) -> u64 {
        match *site {
            RelocationSite::Part(part, offset) => self.address_in(part, offset).unwrap_or(0),
            RelocationSite::Got(index) => {
                let got = self.output_for(SectionRole::Got).map_or(0, |got| self.outputs[got].section.header.address);
                got.wrapping_add(8 * index as u64)
            }
        }
    }

    /// The value of a relocation at `place`, unless it is the loader's to write.
    fn value_of(&self, part: usize, relocation: &Relocation, place: u64) -> Option<u64> {
        let section = self.parts[part].section;
        let (target, addend) = (self.target_of(part, relocation), section.addend(relocation));
        let value = match (self.treatment(section.flags, relocation.kind, target), target) {
            (Treatment::ThroughGot, Some(id)) => {
                self.address_of_site(&RelocationSite::Got(self.symbols[id].got_index?)).wrapping_add_signed(addend)
            }
            // Debug data about discarded code gets an address that no code has: 0, or 1 in lists that a 0 would end.
            (Treatment::Applied, Some(id)) if !self.symbols[id].is_defined() && super::is_debug(&section.name) => {
                return Some(match &*section.name {
                    b".debug_loc" | b".debug_ranges" => 1,
                    b".debug_names" => u64::MAX,
                    _ => 0,
                });
            }
            (Treatment::Applied, Some(id)) => self.address_of(id, addend),
            (Treatment::Applied, None) => addend as u64,
            _ => return None,
        };
        Some(if relocation.kind.is_pc_relative() { value.wrapping_sub(place) } else { value })
    }

    fn apply(&mut self, part: usize, contents: &mut [u8]) {
        let section = self.parts[part].section;
        let base = self.outputs[self.parts[part].output].section.header.address;
        for relocation in &section.relocations {
            if !self.has_effect(part, relocation) {
                continue;
            }
            let place = self.address_in(part, relocation.offset).unwrap_or(base);
            let Some(value) = self.value_of(part, relocation, place) else { continue };
            let value = match relocation.kind {
                RelocationKind::ABS32_HI | RelocationKind::REL32_HI | RelocationKind::GOTPCREL32_HI => value >> 32,
                RelocationKind::REL16 => {
                    let words = (value as i64).wrapping_sub(4) / 4;
                    if i16::try_from(words).is_err() {
                        let name = Printable(self.name_of(self.target_of(part, relocation)));
                        let place = self.location(part, relocation.offset);
                        self.errors.push(format_args!(
                            "{place}: the branch to `{name}` is out of range: {words} words, of at most 32767"
                        ));
                    }
                    words as u64
                }
                _ => value,
            };
            let width = relocation.kind.width();
            if let Some(field) =
                contents.get_mut(place.wrapping_sub(base) as usize..).and_then(|rest| rest.get_mut(..width))
            {
                field.copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
    }

    /// Copies the inputs' contents to their places and relocates them.
    pub(super) fn fill_contents(&mut self) {
        for index in 0..self.outputs.len() {
            let output = &mut self.outputs[index];
            if output.role != SectionRole::Inputs || output.section.header.kind == SHT_NOBITS {
                continue;
            }
            let (parts, made) = (std::mem::take(&mut output.parts), std::mem::take(&mut output.made));
            if let ([only], []) = (&parts[..], &made[..])
                && let section = self.parts[*only].section
                && section.relocations.is_empty()
                && section.data.len() as u64 == output.section.header.size
            {
                output.section.data = (&*section.data).into();
                continue;
            }
            let mut contents = vec![0; output.section.header.size as usize];
            let whole = parts.iter().map(|&part| &self.parts[part]).filter(|part| part.pieces.is_empty());
            let made = made.iter().map(|(offset, bytes)| (*offset, &**bytes));
            for (offset, bytes) in whole.map(|part| (part.offset, &*part.section.data)).chain(made) {
                contents[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            parts.iter().for_each(|&part| self.apply(part, &mut contents));
            self.outputs[index].section.data = contents.into();
        }
    }
}
