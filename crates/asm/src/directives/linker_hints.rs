//! Directives that tell a linker about symbols: versions, weak references, significant addresses and call counts.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Printable, RelocationKind};
use gfxasm_syntax::expr::{SymbolId, Value, token};
use gfxasm_syntax::{Cursor, Error, Result};
use hashbrown::HashMap;

use crate::assembler::Assembler;
use crate::fixups::StatedRelocation;
use crate::scan;
use crate::sources::Location;
use crate::symbols::{Definition, Symbol};

struct Version {
    original: SymbolId,
    name: Vec<u8>,
    removes_original: bool,
    location: Location,
}

#[derive(Default)]
pub struct LinkerHints {
    has_significance_table: bool,
    significant: Vec<SymbolId>,
    /// Alias and target.
    weak_references: Vec<(SymbolId, SymbolId)>,
    versions: Vec<Version>,
    /// The versioned symbols that take the place of others.
    pub renamed: HashMap<SymbolId, SymbolId>,
    /// Caller and callee, and how often.
    calls: Vec<([SymbolId; 2], u64, Location)>,
}

impl Assembler<'_> {
    /// `.weakref`.
    pub(super) fn weak_reference(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let alias = self.symbol_operand(cursor)?;
        if self.symbols[alias].definition != Definition::Undefined {
            return Err(Error::new(
                cursor.span_from(start),
                format!("`{}` is already defined", self.symbols.shown(alias)),
            ));
        }
        cursor.expect(b',')?;
        let target = self.symbol_operand(cursor)?;
        self.echo_line(&[&".weakref ", &alias, &", ", &target]);
        (self.symbols[alias].temporary, self.symbols[target].held) = (true, true);
        self.define(alias, Value::symbol(target), None);
        self.hints.weak_references.push((alias, target));
        Ok(())
    }

    /// `.symver`.
    pub(super) fn symbol_version(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let original = self.symbol_operand(cursor)?;
        cursor.expect(b',')?;
        let start = cursor.at;
        let name = token::symbol_name(cursor)?.into_owned();
        if !name.contains(&b'@') {
            return Err(Error::new(cursor.span_from(start), "expected a name with `@` and a version"));
        }
        let location = self.location_from(cursor, start);
        let removes = cursor.eat(b',');
        if removes && cursor.name() != b"remove" {
            return Err(Error::new(cursor.span_from(start), "only `remove` can follow the name"));
        }
        self.echo_line(&[&".symver ", &original, &", ", &&name[..], &if removes { ", remove" } else { "" }]);
        let removes_original = removes || memchr::memmem::find(&name, b"@@@").is_some();
        self.budget.records += 2;
        self.budget.count_text(name.len());
        self.hints.versions.push(Version { original, name, removes_original, location });
        Ok(())
    }

    /// `.addrsig` and `.addrsig_sym`.
    pub(super) fn address_significance(&mut self, directive: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
        if directive == b".addrsig" {
            self.hints.has_significance_table = true;
            self.echo_line(&[&"\t.addrsig"]);
        } else {
            let id = self.symbol_operand(cursor)?;
            self.hints.significant.push(id);
            self.echo_line(&[&"\t.addrsig_sym ", &id]);
        }
        Ok(())
    }

    /// `.cg_profile`.
    pub(super) fn call_count(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let mut function = || self.symbol_operand(cursor).and_then(|id| cursor.expect(b',').map(|()| id));
        let ends = [function()?, function()?];
        let count: u64 = scan::integer(cursor)?;
        self.echo_line(&[&"\t.cg_profile ", &ends[0], &", ", &ends[1], &", ", &(count as i64)]);
        let location = self.location_from(cursor, start);
        self.budget.records += 4;
        self.hints.calls.push((ends, count, location));
        Ok(())
    }

    /// Appends the call counts, and defines the versioned symbols.
    pub fn apply_linker_hints(&mut self) {
        for (offset, (ends, count, location)) in (0..).step_by(8).zip(std::mem::take(&mut self.hints.calls)) {
            let section = self.section(b".llvm.call-graph-profile", SHT_LLVM_CALL_GRAPH_PROFILE, SHF_EXCLUDE, 8);
            self.in_section(section, |assembler| assembler.emit_integer(count, 8));
            for id in ends {
                let target = Value::symbol(self.listed_form(id));
                self.symbols.register_all(&target);
                let kind = RelocationKind::NONE;
                self.sections.stated_relocations.push(StatedRelocation {
                    section,
                    offset: offset.into(),
                    kind,
                    target,
                    location,
                });
            }
        }
        for Version { original, mut name, removes_original, location } in std::mem::take(&mut self.hints.versions) {
            let is_defined = self.is_defined(original);
            if let Some(at) = memchr::memmem::find(&name, b"@@@") {
                name.drain(at..at + 2 - usize::from(is_defined));
            }
            let alias = self.symbols.named(&name);
            if self.symbols.for_definition(alias) != Some(alias) {
                self.error(location, format!("`{}` is already defined", Printable(&name)));
                continue;
            }
            let Symbol { binding, other, .. } = self.symbols[original];
            (self.symbols[alias].binding, self.symbols[alias].other) = (binding, other);
            if is_defined {
                self.define(alias, Value::symbol(original), Some(location));
            }
            if removes_original || !is_defined {
                self.symbols[original].temporary |= is_defined;
                self.symbols[original].order = 0;
                self.hints.renamed.insert(original, alias);
            }
        }
        for (alias, target) in std::mem::take(&mut self.hints.weak_references) {
            // The target is weak if only the alias is used.
            if self.symbols[alias].order != 0 && self.symbols[target].order == 0 {
                self.symbols[target].binding = Some(STB_WEAK);
                self.symbols.register(target);
            }
        }
    }

    /// The section's symbol stands for a label that the file does not list.
    fn listed_form(&mut self, id: SymbolId) -> SymbolId {
        let id = self.hints.renamed.get(&id).copied().unwrap_or(id);
        let is_unlisted = self.is_defined(id) && self.symbols[id].temporary;
        let position = self.position_of(id).filter(|_| is_unlisted);
        position.map_or(id, |(position, _)| self.sections.all[self.sections.section_of(position) as usize].symbol)
    }

    /// The symbols of `.llvm_addrsig`, if there is to be one.
    pub fn address_significant_symbols(&mut self) -> Option<Vec<SymbolId>> {
        let mut ids = std::mem::take(&mut self.hints.significant);
        ids.retain_mut(|id| {
            *id = self.listed_form(*id);
            let is_listed =
                self.value_of(*id).is_ok_and(|value| self.has_entry(*id, value)) && self.symbols[*id].order != 0;
            self.symbols[*id].in_relocation |= is_listed;
            is_listed
        });
        self.hints.has_significance_table.then_some(ids)
    }
}
