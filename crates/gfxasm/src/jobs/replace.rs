//! `replace`: a container with one code object swapped for another.

use std::collections::BTreeSet;
use std::io::Write;

use gfxasm_codeobj::Elf;
use gfxasm_container::{Content, Entry, LoadedEntry, Placement, function_names, target_of_code};

use super::fitness;
use crate::input::chosen::Chosen;
use crate::{Error, Event, Input, Output, Result};

/// The options of [`Input::replace`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplaceOptions {
    /// If the bundle no longer fits in a linked ELF file, move it to a new segment instead of compressing it.
    pub may_move: bool,
}

impl Input {
    /// `gfxasm replace`: writes this file with `new`, a code object or a source, in the place of one of its own. Of the
    /// chosen objects, that is the one with the same target and kernels. Nothing is written if `new` is refused,
    /// as it is if it would not run wherever the old one did. What the host may miss in it gets a warning.
    ///
    /// ```no_run
    /// let (loader, mut patched) = (gfxasm::Loader::new(), Vec::new());
    /// loader.open("libfoo.so")?.replace(&loader.open("tuned.s")?, &Default::default(), &mut patched)?;
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn replace(&self, new: &Input, options: &ReplaceOptions, mut out: &mut dyn Write) -> Result<()> {
        let chosen = Chosen::within(self, self.bytes().into())?;
        let (entries, mut new) = (chosen.entries()?, new.clone());
        let is_relocatable =
            |entry| Elf::parse(&chosen.container.load(self.bytes(), entry).bytes).is_ok_and(|old| old.is_relocatable());
        if new.is_source() && is_relocatable(entries[0]) {
            new.loader.assembler.output(Output::Relocatable);
        }
        let new_bytes = new.binary()?;
        let new_elf = Elf::parse(&new_bytes).map_err(|error| new.fault(error))?;
        let entry = most_alike(&chosen, entries, &new, &new_bytes)?;
        let name = chosen.name(entry);
        let old = chosen.container.load(self.bytes(), entry).bytes;
        let refusal = |why| Error::input(format_args!("{} cannot stand in for {name}: {why}", new.name()));
        let losses = fitness::compare(&old, entry.target, &new_elf).map_err(refusal)?;
        let replacement = chosen.container.replace(self.bytes(), entry, &new_bytes, options.may_move);
        let replacement = replacement.map_err(|error| chosen.fault(entry, error))?;
        replacement.write(&mut out)?;
        self.warn(&name, losses.iter().map(|loss| format!("{} {loss}", new.name())));
        let compressed =
            "the bundle was compressed to fit, so the runtime must support compressed bundles; --move keeps it plain";
        match replacement.placement {
            Placement::Fits => {}
            Placement::Moved => self.tell(Event::Note(&format!("{name}: the bundle is now in a new segment"))),
            Placement::Compressed => self.warn(&name, [compressed]),
        }
        Ok(())
    }
}

/// Of the chosen objects, the one that `new` is most like: by target, then by the functions that it defines.
fn most_alike<'a>(chosen: &'a Chosen, mut entries: Vec<&'a Entry>, new: &Input, new_bytes: &[u8]) -> Result<&'a Entry> {
    if let Some(target) = target_of_code(new_bytes) {
        let fits = |entry: &&Entry| entry.target.is_none_or(|old| target.runs_on(old));
        if !entries.iter().any(fits) {
            let labels: BTreeSet<_> = entries.iter().map(|entry| entry.label()).collect();
            let (new, file, labels) = (new.name(), chosen.input.name(), Vec::from_iter(labels).join(", "));
            return Err(Error::input(format_args!("{new} is for {target}, but the code in {file} is for {labels}")));
        }
        entries.retain(fits);
        if entries.iter().any(|entry| entry.target == Some(target)) {
            entries.retain(|entry| entry.target == Some(target));
        }
    }
    if entries.len() > 1 {
        let names: BTreeSet<_> = function_names(new_bytes).map_err(|error| new.fault(error))?.collect();
        let (mut same, mut related) = (Vec::new(), Vec::new());
        let effort = chosen.effort(entries.len(), 0);
        let likeness = |object: LoadedEntry| {
            let old: BTreeSet<_> = function_names(&object.bytes).into_iter().flatten().collect();
            (object.kind == Content::Code && old == names, !old.is_disjoint(&names))
        };
        chosen.container.walk(&chosen.bytes, &entries, effort, likeness, |entry, (is_same, is_related)| {
            same.extend(is_same.then_some(entry));
            related.extend(is_related.then_some(entry));
            Result::Ok(())
        })?;
        entries = [same, related].into_iter().find(|entries| !entries.is_empty()).unwrap_or(entries);
    }
    chosen.one_of(&entries)
}
