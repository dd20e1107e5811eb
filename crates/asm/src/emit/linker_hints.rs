//! Directives that tell a linker about symbols: versions, weak references, significant addresses and call counts.

use gfxasm_codeobj::RelocationKind;
use gfxasm_codeobj::consts::*;
use gfxasm_syntax::Result;
use gfxasm_syntax::expr::{ExprValue, SymbolId};

use super::module::{Definition, Module, StatedRelocation, SymbolRecord};
use crate::environment::SourceSpan;
use crate::scan::Excerpt;
use crate::statement::LinkerHint;

struct SymbolVersion {
    original: SymbolId,
    name: Vec<u8>,
    removes_original: bool,
    location: SourceSpan,
}

#[derive(Default)]
pub struct LinkerHints {
    has_significance_table: bool,
    significant: Vec<SymbolId>,
    /// Alias and target.
    weak_references: Vec<(SymbolId, SymbolId)>,
    versions: Vec<SymbolVersion>,
    /// Caller and callee, and how often.
    calls: Vec<([SymbolId; 2], u64, SourceSpan)>,
}

impl LinkerHints {
    pub fn add(&mut self, module: &mut Module<'_>, hint: LinkerHint<'_>, at: Excerpt<'_>) -> Result<()> {
        module.env.keep(if matches!(hint, LinkerHint::Significant(_)) { 0 } else { 2 });
        match hint {
            LinkerHint::WeakReference(alias, _) if module.symbols[alias].definition != Definition::Undefined => {
                return Err(at.error(module.symbols.already_defined(alias)));
            }
            LinkerHint::WeakReference(alias, target) => {
                (module.symbols[alias].temporary, module.symbols[target].held) = (true, true);
                module.define(alias, &ExprValue::symbol(target), None);
                self.weak_references.push((alias, target));
            }
            LinkerHint::Version(original, name, removes) => {
                module.env.keep_text(name.len());
                let removes_original = removes || memchr::memmem::find(name, b"@@@").is_some();
                self.versions.push(SymbolVersion {
                    original,
                    name: name.into(),
                    removes_original,
                    location: module.env.location(at),
                });
            }
            LinkerHint::Significant(None) => self.has_significance_table = true,
            LinkerHint::Significant(Some(id)) => self.significant.push(id),
            LinkerHint::Calls(ends, count) => self.calls.push((ends, count, module.env.location(at))),
        }
        Ok(())
    }

    /// Appends the call counts, and defines the versioned symbols.
    pub fn apply(&mut self, module: &mut Module<'_>) {
        for (offset, (ends, count, location)) in (0..).step_by(8).zip(std::mem::take(&mut self.calls)) {
            let section = module.section(b".llvm.call-graph-profile", SHT_LLVM_CALL_GRAPH_PROFILE, SHF_EXCLUDE, 8);
            module.in_section(section, |module| module.emit_integer(count, 8));
            for id in ends {
                let (target, kind) = (ExprValue::symbol(listed_form(module, id)), RelocationKind::NONE);
                module.add_relocation(StatedRelocation { section, offset: offset.into(), kind, target, location });
            }
        }
        for SymbolVersion { original, mut name, removes_original, location } in std::mem::take(&mut self.versions) {
            let is_defined = module.is_defined(original);
            if let Some(at) = memchr::memmem::find(&name, b"@@@") {
                name.drain(at..at + 2 - usize::from(is_defined));
            }
            let alias = module.symbols.named(&name);
            if module.symbols.for_definition(alias) != Some(alias) {
                module.env.error(location, module.symbols.already_defined(alias));
                continue;
            }
            let SymbolRecord { binding, other, .. } = module.symbols[original];
            (module.symbols[alias].binding, module.symbols[alias].other) = (binding, other);
            if is_defined {
                module.define(alias, &ExprValue::symbol(original), Some(location));
            }
            if removes_original || !is_defined {
                module.symbols[original].temporary |= is_defined;
                module.symbols[original].order = 0;
                module.symbols.renamed.insert(original, alias);
            }
        }
        for (alias, target) in std::mem::take(&mut self.weak_references) {
            // The target is weak if only the alias is used.
            if module.symbols[alias].order != 0 && module.symbols[target].order == 0 {
                module.symbols[target].binding = Some(STB_WEAK);
                module.symbols.enlist(target);
            }
        }
    }

    /// The symbols of `.llvm_addrsig`, if there is to be one.
    pub fn address_significant(mut self, module: &mut Module<'_>) -> Option<Vec<SymbolId>> {
        let mut ids = std::mem::take(&mut self.significant);
        ids.retain_mut(|id| {
            *id = listed_form(module, *id);
            let is_listed =
                module.value_of(*id).is_ok_and(|value| module.has_entry(*id, value)) && module.symbols[*id].order != 0;
            module.symbols[*id].in_relocation |= is_listed;
            is_listed
        });
        self.has_significance_table.then_some(ids)
    }
}

/// The section's symbol stands for a label that the file does not list.
fn listed_form(module: &mut Module<'_>, id: SymbolId) -> SymbolId {
    let id = module.symbols.renamed.get(&id).copied().unwrap_or(id);
    let is_unlisted = module.is_defined(id) && module.symbols[id].temporary;
    let position = module.position_of(id).filter(|_| is_unlisted);
    position.map_or(id, |(position, _)| module.sections.all[module.sections.section_of(position) as usize].symbol)
}
