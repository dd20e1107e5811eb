//! Renaming. Macros can put names together, so the renamed source is assembled, and must give the same code.

use std::ops::Range;
use std::sync::Arc;

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::SHT_NOTE;
use gfxasm_syntax::cursor::{continues_name, starts_name};

use super::Document;
use super::names::{Reference, Referent};
use super::text::{Replacement, Text};
use super::tokens::is_register;
use super::unit::{Buffers, Unit};
use crate::{Error, Result};

/// All that is loaded of an object and holds no names: each section's bytes, and how many relocations it has.
fn loaded(unit: &Unit) -> Option<Vec<(&[u8], usize)>> {
    let elf = Elf::parse(&unit.assembly.output).ok()?;
    let sections = elf.sections.iter().filter(|section| section.is_allocated() && section.kind != SHT_NOTE);
    Some(sections.map(|section| (section.data, elf.relocations_of(section.index).count())).collect())
}

fn is_met(unit: &Unit, name: &str) -> bool {
    unit.occurrences(name) != Default::default()
}

/// `references` are in order.
fn renamed(text: &Arc<Text>, references: &[Reference], new: &str) -> Option<Arc<Text>> {
    let (mut contents, mut done) = (String::new(), 0);
    for Reference { at, .. } in references.iter().filter(|it| it.at.text.identity == text.identity) {
        contents.extend([&text.contents()[std::mem::replace(&mut done, at.bytes.end)..at.bytes.start], new]);
    }
    (done > 0).then(|| Arc::new(Text::new(text.path().into(), contents + &text.contents()[done..])))
}

impl<'w> Document<'w> {
    fn renameable_at(&self, offset: usize) -> Result<(&'w str, Referent<'w>)> {
        let is_known = |name: &str| self.unit.names().symbols.contains_key(name) || is_met(self.unit, name);
        match self.name_at(offset) {
            Some((_, Referent::NumericLabel(..))) => Err(Error::input("a numeric label has no name to change")),
            Some((name, referent)) if referent != Referent::Symbol(name) || is_known(name) => Ok((name, referent)),
            _ => Err(Error::input("only symbols, macros and their parameters can be renamed")),
        }
    }

    /// The name at an offset, if it is one that can be renamed.
    pub fn name_to_change(&self, offset: usize) -> Result<Range<usize>> {
        self.renameable_at(offset)?;
        Ok(self.text.tokens().at(offset).map_or(offset..offset, |token| self.text.name_bytes(token)))
    }

    /// Renames what is named at an offset, in every open source that shares it. The error says why that is refused.
    pub fn rename(&self, offset: usize, new: &str) -> Result<Vec<Replacement>> {
        let (old, referent) = self.renameable_at(offset)?;
        if old == new {
            return Ok(Vec::new());
        } else if !new.bytes().next().is_some_and(starts_name) || !new.bytes().all(continues_name) || new == "." {
            return Err(Error::input("a name starts with a letter, `_` or `.`, and has only those, digits and `$`"));
        } else if is_register(new) && referent == Referent::Symbol(old) {
            return Err(Error::input(format_args!("`{new}` is a register")));
        }
        let (units, references) = self.reach(old, referent);
        for unit in units {
            if is_taken(unit, referent, new) {
                return Err(Error::input(format_args!("the name `{new}` is taken")));
            }
            self.try_out(unit, referent, &references, new)
                .map_err(|why| Error::input(format_args!("`{old}` {why}")))?;
        }
        Ok(references.into_iter().map(|it| Replacement { old: it.at, new: new.into() }).collect())
    }

    /// The error completes a sentence about the old name.
    fn try_out(
        &self,
        unit: &Unit,
        referent: Referent,
        references: &[Reference],
        new: &str,
    ) -> std::result::Result<(), &'static str> {
        let is_header = |it: &Reference| {
            unit.input.headers.iter().flatten().any(|path| super::identity_of(path) == it.at.text.identity)
        };
        if references.iter().any(is_header) {
            return Err("is written in a file of the C preprocessor's, where a change cannot be tried out");
        }
        let changed = unit.files.iter().filter_map(|text| renamed(text, references, new));
        let buffers = Arc::new(Buffers::of(changed.chain(unit.buffers.texts().iter().cloned())));
        let root = buffers.find(&unit.root().identity).unwrap_or(unit.root());
        let after = Unit::new(root, &buffers, &[], &self.workspace.loader, &unit.options);
        if matches!(referent, Referent::Symbol(old) if is_met(&after, old)) {
            Err("would stay where a macro puts it together, or where it is in quotes")
        } else if after.problems.len() > unit.problems.len()
            || after.assembly.diagnostics.len() > unit.assembly.diagnostics.len()
        {
            Err("cannot be renamed: the source would have new errors or findings")
        } else if loaded(&after) != loaded(unit) {
            Err("cannot be renamed: the source would assemble to other bytes")
        } else {
            Ok(())
        }
    }
}

fn is_taken(unit: &Unit, referent: Referent, new: &str) -> bool {
    match referent {
        Referent::Macro(_) => unit.macro_named(new).is_some() || !unit.forms(new).is_empty(),
        Referent::Parameter(file, token) => unit.file(file).is_some_and(|text| {
            let mut scopes = text.tokens().scopes_at(text.name_bytes(token).start);
            scopes.any(|scope| scope.parameters.iter().any(|&other| text.word(other) == new))
        }),
        _ => unit.names().symbols.contains_key(new) || is_met(unit, new),
    }
}
