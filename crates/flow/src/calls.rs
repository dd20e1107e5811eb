//! Which functions lead to which. That gives the wave size of those that are no kernels.

use foldhash::HashMap;
use gfxasm_codeobj::{Elf, ElfSymbol, Place, RelocationKind};
use gfxasm_metadata::KernelEntry;
use gfxasm_target::Wave;

use crate::Program;

pub(crate) fn most_common_wave(entries: &[KernelEntry]) -> Option<Wave> {
    let narrow = entries.iter().filter(|entry| entry.wave == Wave::Wave32).count();
    entries.first().map(|first| match (2 * narrow).cmp(&entries.len()) {
        std::cmp::Ordering::Less => Wave::Wave64,
        std::cmp::Ordering::Equal => first.wave,
        std::cmp::Ordering::Greater => Wave::Wave32,
    })
}

impl Program<'_> {
    /// For each function, those that it branches to, calls or takes the address of.
    pub fn callees(&self, elf: &Elf, symbols: &[ElfSymbol]) -> Vec<Vec<usize>> {
        let mut callees = vec![Vec::new(); self.functions.len()];
        let function_at = |address: u64| self.function_at(elf.section_at(address)?.index, address);
        let mut pointers = HashMap::default();
        if elf.is_relocatable() {
            for table in &elf.sections {
                for relocation in table.relocations() {
                    let symbol =
                        symbols.get(relocation.symbol as usize).filter(|_| relocation.kind != RelocationKind::REL32_HI);
                    let Some(&ElfSymbol { place: Place::Section(section), value, .. }) = symbol else { continue };
                    // The addend also holds the few bytes from the program counter to the literal.
                    let target = value.wrapping_add_signed(relocation.addend.saturating_sub(4).max(0));
                    if let Some(caller) = self.function_at(table.info, relocation.offset) {
                        callees[caller].extend(self.function_at(section, target));
                    }
                }
            }
        } else if let Some(table) = elf.section_named(".rela.dyn") {
            let named = elf.section(table.link).and_then(|table| elf.symbols_in(table).ok()).unwrap_or_default();
            let base = |symbol: u32| named.get(symbol as usize).map_or(0, |symbol| symbol.value);
            pointers.extend(
                table.relocations().map(|found| (found.offset, base(found.symbol).wrapping_add_signed(found.addend))),
            );
        }
        for (function, callees) in self.functions.iter().zip(&mut callees) {
            let references = function.facts().references.iter().map(|reference| reference.target);
            for target in function.facts().branches.iter().map(|&(_, target)| target).chain(references) {
                let target = pointers.get(&target).copied().unwrap_or(target);
                callees.extend(if elf.is_relocatable() {
                    self.function_at(function.section, target)
                } else {
                    function_at(target)
                });
            }
            callees.sort_unstable();
            callees.dedup();
        }
        callees
    }

    /// Gives each function that a kernel reaches that kernel's wave size.
    pub(crate) fn pass_waves_on(&mut self, elf: &Elf, symbols: &[ElfSymbol]) {
        if self.functions.is_sorted_by(|first, second| first.isa == second.isa) {
            return;
        }
        let callees = self.callees(elf, symbols);
        let mut is_known: Vec<bool> = self.functions.iter().map(|function| function.entry.is_some()).collect();
        let mut waiting: Vec<usize> = (0..is_known.len()).rev().filter(|&index| is_known[index]).collect();
        while let Some(caller) = waiting.pop() {
            for &callee in &callees[caller] {
                if !std::mem::replace(&mut is_known[callee], true) {
                    let (isa, function) = (self.functions[caller].isa, &mut self.functions[callee]);
                    // Some instructions exist in only one wave size, so the facts are found again.
                    if std::mem::replace(&mut function.isa, isa) != isa {
                        function.known_facts.take();
                    }
                    waiting.push(callee);
                }
            }
        }
    }
}
