//! Keeps some kernels and what they need, for a source that stands alone.

use std::collections::BTreeSet;

use foldhash::HashSet;
use gfxasm_codeobj::Place;
use gfxasm_link::Layout;

use super::symbols::SymbolForm;
use super::{Contents, Mark, Need, Plan};
use crate::KernelFilter;

impl Plan<'_> {
    /// The names of the symbols in the units that are kept.
    pub fn kept_functions(&self) -> impl Iterator<Item = &[u8]> {
        let kept =
            self.placed.iter().filter(|placed| self.unit_of(placed.2).is_some_and(|unit| self.units[unit].is_kept));
        kept.map(|placed| &*self.file.object.symbols[placed.2 as usize].name)
    }

    pub(super) fn unit_of(&self, symbol: u32) -> Option<usize> {
        let symbol = &self.file.object.symbols[symbol as usize];
        let Place::Section(section) = symbol.place else { return None };
        let is_inside = symbol.value <= self.section(section as usize).size();
        Some(self.unit_at(section as usize, if is_inside { symbol.value } else { 0 }))
    }

    /// For each unit, the units that must be kept with it and the symbols that it names.
    fn links(&self) -> Vec<(Vec<usize>, Vec<u32>)> {
        let mut links = vec![(Vec::new(), Vec::new()); self.units.len()];
        for &(section, offset, need) in &self.needs {
            let (units, symbols) = &mut links[self.unit_at(section, offset)];
            match need {
                Need::Place(section, offset) => units.push(self.unit_at(section, offset)),
                Need::Symbol(symbol) => symbols.push(symbol),
            }
        }
        for (index, unit) in self.units.iter().enumerate() {
            let is_followed = self.units.get(index + 1).is_some_and(|next| next.section == unit.section);
            let runs_on = match &unit.contents {
                Contents::Function(function) => self.functions[*function].1.facts().falls_through,
                Contents::KernelCode => true,
                Contents::Descriptor(descriptor) => {
                    links[index].1.push(descriptor.kernel);
                    if let Some(code) = self.unit_of(descriptor.kernel) {
                        links[code].0.push(index);
                    }
                    false
                }
                _ => false,
            };
            links[index].0.extend((runs_on && is_followed).then_some(index + 1));
            // A symbol that spans several units needs them all.
            for &(_, mark) in &self.additions[unit.section].marks[unit.marks.clone()] {
                if let Mark::End(symbol) = mark
                    && let Some(first) = self.unit_of(symbol).filter(|&first| first < index)
                {
                    links[index].0.push(first);
                    links[first].1.push(symbol);
                }
            }
        }
        links
    }

    pub(super) fn select(&mut self, keeps: KernelFilter) -> Result<(), String> {
        let is_chosen = |&(_, _, symbol): &(u32, u64, u32)| {
            let found = &self.file.object.symbols[symbol as usize];
            let is_code =
                |unit: usize| matches!(self.units[unit].contents, Contents::Function(_) | Contents::KernelCode);
            let is_function = found.kind != gfxasm_codeobj::consts::STT_NOTYPE || !found.is_local();
            self.unit_of(symbol).filter(|&unit| is_function && is_code(unit) && keeps(&found.name))
        };
        let mut waiting: Vec<usize> = self.placed.iter().filter_map(is_chosen).collect();
        if waiting.is_empty() {
            return Err("no kernel matches; `gfxasm info` lists the kernels".into());
        }
        let is_for_driver = |unit: &super::SourceUnit| {
            matches!(unit.contents, Contents::Notes) || *self.section(unit.section).name == *b".AMDGPU.config"
        };
        waiting.extend((0..self.units.len()).filter(|&unit| is_for_driver(&self.units[unit])));

        let links = self.links();
        let mut is_named = vec![false; self.declarations.len()];
        // Each is taken once, however many symbols span it.
        let mut unspanned: BTreeSet<usize> = (0..self.units.len()).collect();
        self.units.iter_mut().for_each(|unit| unit.is_kept = false);
        while let Some(unit) = waiting.pop() {
            if std::mem::replace(&mut self.units[unit].is_kept, true) {
                continue;
            }
            waiting.extend(&links[unit].0);
            for &index in &links[unit].1 {
                if !std::mem::replace(&mut is_named[index as usize], true)
                    && let Some(first) = self.unit_of(index)
                {
                    let symbol = &self.file.object.symbols[index as usize];
                    let last = symbol.value.saturating_add(symbol.size.saturating_sub(1));
                    waiting.extend(
                        unspanned
                            .extract_if(first..=self.unit_at(self.units[first].section, last).max(first), |_| true),
                    );
                }
            }
        }

        let mut labels = HashSet::default();
        for (index, is_named) in is_named.into_iter().enumerate() {
            match self.unit_of(index as u32) {
                Some(unit) if !self.units[unit].is_kept => {}
                None if !is_named => self.declarations[index].form = SymbolForm::Implied,
                _ => drop(labels.insert(&*self.file.labels.symbols[index])),
            }
        }
        // The file's own layout says nothing about a part of it.
        let Layout { identity, mut symbols, .. } = std::mem::take(&mut self.file.layout);
        symbols.retain_mut(|with| {
            (with.other, with.omit) = (None, false);
            labels.contains(&*with.label)
                && *with != gfxasm_link::layout::SymbolOverride { label: with.label.clone(), ..Default::default() }
        });
        self.file.layout = Layout { identity, symbols, ..Layout::default() };
        self.file.object.address_significant = None;
        Ok(())
    }
}
