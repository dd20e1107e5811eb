//! The code objects of any input, as the user's flags choose them.

use std::fmt::Write;

use gfxasm_container::{Container, Effort, Entry, Kind, Object, Selection};
use gfxasm_target::TargetId;

use crate::flags::Jobs;
use crate::progress::Progress;
use crate::{Context, Failure, Input, Outcome, failure};

/// How many candidates or targets a message lists.
const LISTED: usize = 40;

pub struct Objects<'a> {
    pub input: &'a Input,
    pub container: Container,
    pub selection: Selection,
    jobs: Jobs,
}

impl<'a> Objects<'a> {
    /// Reads the table of contents of a code object, a bundle, an archive or a host file.
    pub fn of(input: &'a Input, selection: Selection, jobs: Jobs) -> Outcome<Objects<'a>> {
        let container = Container::parse(input.bytes()).in_file(input.name())?;
        Ok(Objects { input, container, selection, jobs })
    }

    /// `--mcpu` where it says what to read the code as; None where it only chooses among a container's entries.
    pub fn read_as(&self) -> Option<TargetId> {
        self.selection.device.filter(|_| !self.selection.chooses_by_device(&self.container))
    }

    /// What messages call an entry: the file's name alone for a bare code object. Safe to print.
    pub fn name(&self, entry: &Entry) -> String {
        self.container.name_of(entry, self.input.name())
    }

    /// The one code object that is chosen. The error for several lists them and says how to choose.
    pub fn single(&self) -> Outcome<Object<'_>> {
        let entry = self.one_of(&self.chosen()?)?;
        let object = self.container.load(self.input.bytes(), entry);
        match object.kind {
            Kind::Unreadable(error) => Err(error).in_file(self.name(entry)),
            _ => Ok(object),
        }
    }

    /// The entries of the chosen code objects, of which there is at least one. Unreadable ones get a warning.
    pub fn chosen(&self) -> Outcome<Vec<&Entry>> {
        let (mut chosen, mut unreadable) = (Vec::new(), Vec::new());
        self.for_each_entry(
            0,
            |object| object.kind.clone(),
            |entry, kind| {
                match kind {
                    Kind::Code => chosen.push(entry),
                    Kind::Unreadable(error) => unreadable.push(format!("{}: {error}", self.name(entry))),
                    _ => {}
                }
                Ok(())
            },
        )?;
        let last = unreadable.pop_if(|_| chosen.is_empty());
        unreadable.iter().for_each(failure::warning);
        match last {
            Some(error) => Err(Failure::Input(error)),
            None if chosen.is_empty() => Err(self.nothing_chosen()),
            None => Ok(chosen),
        }
    }

    pub fn one_of<'e>(&self, entries: &[&'e Entry]) -> Outcome<&'e Entry> {
        if let [entry] = entries {
            return Ok(entry);
        }
        let mut message = format!("{}: {} code objects match, and one is needed:\n", self.input.name(), entries.len());
        for entry in entries.iter().take(LISTED) {
            let _ = writeln!(message, "  {}, {} bytes", self.container.name_of(entry, "").trim_start(), entry.size);
        }
        if entries.len() > LISTED {
            let _ = writeln!(message, "  and {} more, which `gfxasm info` lists", entries.len() - LISTED);
        }
        Err(Failure::Input(message + "choose with --mcpu TARGET-ID, --kernel GLOB or --object N"))
    }

    /// Runs `work` on each chosen code object, on all cores, and gives `take` the results in the file's order. Only
    /// `take` should print. `heap_per_byte` is as in [`Effort`].
    ///
    /// A [`Failure::Input`] or [`Failure::Reported`] from `work`, like an unreadable entry, is printed and does not
    /// stop the others; the walk then ends in `Reported`. It is an error if nothing is chosen.
    pub fn for_each<'s, T: Send>(
        &'s self,
        heap_per_byte: usize,
        work: impl Fn(&Object<'s>) -> Outcome<T> + Sync,
        mut take: impl FnMut(&'s Entry, T) -> Outcome,
    ) -> Outcome {
        let (mut found, mut failed) = (false, false);
        let attempt = |object: &Object<'s>| match &object.kind {
            Kind::Code => Some(work(object)),
            Kind::Unreadable(error) => Some(Err(error).in_file(self.name(object.entry))),
            _ => None,
        };
        self.for_each_entry(heap_per_byte, attempt, |entry, result| {
            found |= result.is_some();
            match result {
                Some(Err(failure @ (Failure::Input(_) | Failure::Reported))) => failed |= failure.conclude() != 0,
                Some(result) => take(entry, result?)?,
                None => {}
            }
            Ok(())
        })?;
        match (found, failed) {
            (false, _) => Err(self.nothing_chosen()),
            (_, true) => Err(Failure::Reported),
            _ => Ok(()),
        }
    }

    /// Like [`Objects::for_each`], but for chosen entries of every [`Kind`], and with no errors of its own.
    pub fn for_each_entry<'s, T: Send>(
        &'s self,
        heap_per_byte: usize,
        work: impl Fn(&Object<'s>) -> T + Sync,
        mut take: impl FnMut(&'s Entry, T) -> Outcome,
    ) -> Outcome {
        let entries = self.selection.candidates(&self.container);
        let size = |entry: &Entry| if entry.damage.is_some() { 0 } else { entry.size };
        let mut progress = Progress::new(entries.len(), entries.iter().map(|entry| size(entry)).sum());
        self.container.walk(
            self.input.bytes(),
            &entries,
            self.effort(entries.len(), heap_per_byte),
            |object| self.selection.admits(&self.container, &object).then(|| work(&object)),
            |entry, result| progress.advance(size(entry), || result.map_or(Ok(()), |result| take(entry, result))),
        )
    }

    /// The threads for the work on one object. Several objects have one each.
    pub fn threads_in_each(&self) -> usize {
        if self.selection.candidates(&self.container).len() > 1 { 1 } else { self.jobs.threads() }
    }

    pub fn effort(&self, entries: usize, heap_per_byte: usize) -> Effort {
        Effort { threads: if entries > 1 { self.jobs.threads() } else { 1 }, heap_per_byte }
    }

    /// Says why no code object is chosen, and what the file has.
    pub fn nothing_chosen(&self) -> Failure {
        let Selection { device, kernels, number } = &self.selection;
        let mut labels: Vec<String> = self.container.entries.iter().map(Entry::label).collect();
        labels.sort();
        labels.dedup();
        labels.truncate(LISTED);
        let on_device = device.filter(|_| self.read_as().is_none());
        let runs = |entry: &&Entry| entry.target.is_some();
        let why = match (number, kernels, on_device) {
            _ if labels.is_empty() => "the file holds no AMD GPU code".to_owned(),
            (Some(number), ..) if *number >= self.container.entries.len() => {
                format!("there is no object {number}: the last is {}", self.container.entries.len() - 1)
            }
            (_, _, Some(device)) if !self.selection.candidates(&self.container).iter().any(runs) => {
                format!("no code object runs on {device}; the file has {}", labels.join(", "))
            }
            (_, Some(kernels), _) => format!("no kernel matches `{kernels}`; `gfxasm info` lists the kernels"),
            (Some(number), ..) => format!("entry {number} is not an amdgcn code object"),
            _ => format!("no entry is an amdgcn code object; the file has {}", labels.join(", ")),
        };
        Failure::Input(format!("{}: {why}", self.input.name()))
    }
}
