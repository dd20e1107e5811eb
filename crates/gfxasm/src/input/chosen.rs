//! The code objects of an input that its loader chooses, and the walk over them that most jobs are.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use gfxasm_container::{Container, Content, Effort, Entry, LoadedEntry};
use gfxasm_target::Processor;

use super::kpack::container_of;
use super::selection::Selection;
use crate::{Error, Event, Input, Result};

/// How many candidates or targets a message lists.
const LISTED: usize = 40;

pub(crate) struct Chosen<'a> {
    pub input: &'a Input,
    /// The file that `container` is the table of: see [`Input::binary`].
    pub bytes: Cow<'a, [u8]>,
    pub container: Container,
    pub selection: Selection,
}

impl Input {
    pub(crate) fn chosen(&self) -> Result<Chosen<'_>> {
        Chosen::within(self, self.binary()?)
    }
}

impl<'a> Chosen<'a> {
    pub fn within(input: &'a Input, bytes: Cow<'a, [u8]>) -> Result<Chosen<'a>> {
        let container = container_of(&bytes, input.bytes.path.as_deref()).map_err(|error| input.fault(error))?;
        let selection = Selection {
            device: input.loader.assembler.target.map(|target| target.0),
            kernels: input.loader.kernel_pattern(),
            number: input.loader.object,
        };
        Ok(Chosen { input, bytes, container, selection })
    }

    /// The processor to read the code as. None where the loader's target only chooses among a container's entries.
    pub fn read_as(&self) -> Option<Processor> {
        self.selection.device.filter(|_| !self.selection.chooses_by_device(&self.container)).map(|id| id.processor)
    }

    /// What messages call an entry: the file's name alone for a bare code object. Safe to print.
    pub fn name(&self, entry: &Entry) -> String {
        self.container.name_of(entry, self.input.name())
    }

    pub fn fault(&self, entry: &Entry, why: impl Display) -> Error {
        Error::in_file(self.name(entry), why)
    }

    /// The one code object that is chosen. The error for several lists them and says how to choose.
    pub fn single(&self) -> Result<LoadedEntry<'_>> {
        let entry = self.one_of(&self.entries()?)?;
        let object = self.container.load(&self.bytes, entry);
        match object.kind {
            Content::Unreadable(error) => Err(self.fault(entry, error)),
            _ => Ok(object),
        }
    }

    /// The entries of the chosen code objects, of which there is at least one. Unreadable ones get a warning.
    pub fn entries(&self) -> Result<Vec<&Entry>> {
        let (mut chosen, mut unreadable) = (Vec::new(), Vec::new());
        let kind_of = |object: &LoadedEntry| object.kind.clone();
        self.for_each_entry(0, kind_of, |entry, kind| {
            match kind {
                Content::Code => chosen.push(entry),
                Content::Unreadable(error) => unreadable.push((entry, error)),
                _ => {}
            }
            Ok(())
        })?;
        let last = unreadable.pop_if(|_| chosen.is_empty());
        unreadable.iter().for_each(|(entry, error)| self.input.warn(&self.name(entry), [error]));
        match last {
            Some((entry, error)) => Err(self.fault(entry, error)),
            None if chosen.is_empty() => Err(self.nothing_chosen()),
            None => Ok(chosen),
        }
    }

    pub fn one_of<'e>(&self, entries: &[&'e Entry]) -> Result<&'e Entry> {
        if let [entry] = entries {
            return Ok(entry);
        }
        let mut message = format!("{} code objects match, and one is needed:\n", entries.len());
        for entry in entries.iter().take(LISTED) {
            let _ = writeln!(message, "  {}, {} bytes", self.container.name_of(entry, "").trim_start(), entry.size);
        }
        if entries.len() > LISTED {
            let _ = writeln!(message, "  and {} more, which `gfxasm info` lists", entries.len() - LISTED);
        }
        Err(self.input.fault(message + "choose with --mcpu TARGET-ID, --kernel GLOB or --object N"))
    }

    /// Runs `work` on each chosen code object, on all threads, and gives `take` the results in the file's order, on
    /// this thread. `heap_per_byte` is as in [`Effort`].
    ///
    /// An unreadable entry or an error from `work` does not stop the others: they make up a partial error at the end.
    /// An error from `take` ends the walk. It is an error if nothing is chosen.
    pub fn for_each<'s, T: Send>(
        &'s self,
        heap_per_byte: usize,
        work: impl Fn(&LoadedEntry<'s>) -> std::result::Result<T, String> + Sync,
        mut take: impl FnMut(&'s Entry, T) -> Result<()>,
    ) -> Result<()> {
        let (mut is_found, mut faults) = (false, Vec::new());
        let attempt = |object: &LoadedEntry<'s>| match &object.kind {
            Content::Code => Some(work(object)),
            Content::Unreadable(error) => Some(Err(error.to_string())),
            _ => None,
        };
        self.for_each_entry(heap_per_byte, attempt, |entry, result| {
            is_found |= result.is_some();
            match result {
                Some(Ok(result)) => take(entry, result)?,
                Some(Err(why)) => faults.push(self.fault(entry, why)),
                None => {}
            }
            Ok(())
        })?;
        if is_found { Error::gathered(faults) } else { Err(self.nothing_chosen()) }
    }

    /// Like [`Chosen::for_each`], but for chosen entries of every [`Content`], and with no errors of its own.
    pub fn for_each_entry<'s, T: Send>(
        &'s self,
        heap_per_byte: usize,
        work: impl Fn(&LoadedEntry<'s>) -> T + Sync,
        mut take: impl FnMut(&'s Entry, T) -> Result<()>,
    ) -> Result<()> {
        let candidates = self.selection.candidates(&self.container);
        let size = |entry: &Entry| if entry.damage.is_some() { 0 } else { entry.size };
        let (mut entries, mut bytes) = ((0, candidates.len()), (0, candidates.iter().map(|entry| size(entry)).sum()));
        self.container.walk(
            &self.bytes,
            &candidates,
            self.effort(candidates.len(), heap_per_byte),
            |object| self.selection.admits(&self.container, &object).then(|| work(&object)),
            |entry, result| {
                result.map_or(Ok(()), |result| take(entry, result))?;
                (entries.0, bytes.0) = (entries.0 + 1, bytes.0 + size(entry));
                self.input.tell(Event::Progress { entries, bytes });
                Ok(())
            },
        )
    }

    /// The threads for the work on one object. Several objects have one each.
    pub fn threads_in_each(&self) -> usize {
        if self.selection.candidates(&self.container).len() > 1 { 1 } else { self.input.loader.thread_count() }
    }

    pub fn effort(&self, entries: usize, heap_per_byte: usize) -> Effort {
        Effort { threads: if entries > 1 { self.input.loader.thread_count() } else { 1 }, heap_per_byte }
    }

    /// Says why no code object is chosen, and what the file has.
    pub fn nothing_chosen(&self) -> Error {
        let Selection { device, kernels, number } = &self.selection;
        let mut labels: Vec<String> = self.container.entries.iter().map(Entry::label).collect();
        labels.sort();
        labels.dedup();
        labels.truncate(LISTED);
        let on_device = device.filter(|_| self.read_as().is_none());
        let has_target = |entry: &&Entry| entry.target.is_some();
        self.input.fault(match (number, kernels, on_device) {
            _ if labels.is_empty() => "the file holds no AMD GPU code".to_owned(),
            (Some(number), ..) if *number >= self.container.entries.len() => {
                format!("there is no object {number}: the last is {}", self.container.entries.len() - 1)
            }
            (_, _, Some(device)) if !self.selection.candidates(&self.container).iter().any(has_target) => {
                format!("no code object runs on {device}; the file has {}", labels.join(", "))
            }
            (_, Some(kernels), _) => format!("no kernel matches `{kernels}`; `gfxasm info` lists the kernels"),
            (Some(number), ..) => format!("entry {number} is not an amdgcn code object"),
            _ => format!("no entry is an amdgcn code object; the file has {}", labels.join(", ")),
        })
    }
}
