//! The contents of entries, a few at a time.

use std::borrow::Cow;
use std::io::{Cursor, Read};
use std::ops::Range;

use crate::compressed::Expansion;
use crate::{Compression, Container, Content, Entry, KpackSlot, LoadedEntry, PackageForm, Result, kpack};

/// A compressed bundle up to this size is one job, so that several are expanded at once. A larger one is expanded by
/// the calling thread, which hands out its entries.
const SMALL_BUNDLE: u64 = 32 << 20;
/// Unless the work on it needs more heap than this.
const SMALL_WORK: usize = 32 << 20;
/// Or it is more than this part of what one thread has to do.
const SHARES: u64 = 2;

/// What a walk may use.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub threads: usize,
    /// About how much heap the work and its result need for each byte of an object: 0 to read a few tables, 10 to
    /// hold its source. Fewer objects are worked on at once where they would need too much.
    pub heap_per_byte: usize,
}

enum Job<'a, 'e> {
    Loaded(LoadedEntry<'a>),
    Bundle(&'e [&'a Entry]),
}

impl Container {
    /// Loads one entry. `file` is what the container was parsed from.
    pub fn load<'a>(&'a self, file: &'a [u8], entry: &'a Entry) -> LoadedEntry<'a> {
        EntryLoader::new(file).load(self, file, entry)
    }

    /// Gives `take` the result of `work` on each of `entries`, in their order.
    pub fn walk<'a, T: Send, E>(
        &'a self,
        file: &'a [u8],
        entries: &[&'a Entry],
        effort: Effort,
        work: impl Fn(LoadedEntry<'a>) -> T + Sync,
        mut take: impl FnMut(&'a Entry, T) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let heap = |entry: &Entry| if entry.damage.is_some() { 0 } else { entry.size as usize * effort.heap_per_byte };
        let expanded = |group: &[&Entry]| match self.packages[group[0].package].form {
            PackageForm::Compressed(compression) => compression.expanded_size,
            PackageForm::Kpack(KpackSlot { is_compressed: true, .. }) => group[0].size,
            _ => 0,
        };
        let groups = || entries.chunk_by(|one, next| one.package == next.package);
        let largest = SMALL_BUNDLE.min(groups().map(expanded).sum::<u64>() / (SHARES * effort.threads.max(1) as u64));
        let jobs = groups().flat_map(|group| {
            let (work_heap, size) = (group.iter().map(|entry| heap(entry)).sum::<usize>(), expanded(group));
            let is_one_job = (1..=largest).contains(&size) && work_heap <= SMALL_WORK;
            let whole = is_one_job.then(|| (Job::Bundle(group), work_heap + 2 * size as usize));
            let mut loader = EntryLoader::new(file);
            let singles = if whole.is_some() { &[] } else { group }.iter().map(move |entry| {
                let object = loader.load(self, file, entry);
                let held = if let Cow::Owned(bytes) = &object.bytes { bytes.len() } else { 0 };
                (Job::Loaded(object), heap(entry) + held)
            });
            whole.into_iter().chain(singles)
        });
        let run = |job: Job<'a, '_>| match job {
            Job::Loaded(object) => vec![(object.entry, work(object))],
            Job::Bundle(group) => {
                let mut loader = EntryLoader::new(file);
                group.iter().map(|&entry| (entry, work(loader.load(self, file, entry)))).collect()
            }
        };
        let take_all = |results: Vec<_>| results.into_iter().try_for_each(|(entry, result)| take(entry, result));
        gfxasm_parallel::in_order_by_weight(jobs, effort.threads, run, take_all)
    }
}

/// Loads entries of one file, and expands a bundle only once if its entries come in order. `F` is the file's bytes.
pub struct EntryLoader<'f, F> {
    file: F,
    /// With the index of its package.
    expansion: Option<(usize, Result<Expansion<'f>>)>,
}

impl<'f, F: AsRef<[u8]> + Clone + Send + 'f> EntryLoader<'f, F> {
    pub fn new(file: F) -> Self {
        EntryLoader { file, expansion: None }
    }

    /// `file` is the loader's file again, for the object to borrow from.
    pub fn load<'a>(&mut self, container: &'a Container, file: &'a [u8], entry: &'a Entry) -> LoadedEntry<'a> {
        let package = &container.packages[entry.package];
        let bytes = match (&entry.damage, &package.form) {
            (Some(damage), _) => Err(damage.clone()),
            _ if entry.size == 0 => Ok(Cow::default()),
            (_, PackageForm::Compressed(compression)) => {
                self.expand(*compression, &package.range, entry).map(Cow::Owned)
            }
            (_, PackageForm::Kpack(slot)) => {
                let archive = slot.outside.as_ref().map_or(file, |outside| (*outside.bytes).as_ref());
                let stored = &archive[package.range.clone()];
                if slot.is_compressed { kpack::expand(stored, entry.size).map(Cow::Owned) } else { Ok(stored.into()) }
            }
            _ => Ok(Cow::Borrowed(&file[container.range_of(entry).unwrap_or_default()])),
        };
        match bytes {
            Ok(bytes) => LoadedEntry { entry, kind: Content::of(entry, &bytes), bytes },
            Err(error) => LoadedEntry { entry, kind: Content::Unreadable(error), bytes: Cow::default() },
        }
    }

    fn expand(&mut self, compression: Compression, package: &Range<usize>, entry: &Entry) -> Result<Vec<u8>> {
        self.expansion.take_if(|(index, expansion)| {
            *index != entry.package || expansion.as_ref().is_ok_and(|expansion| expansion.position() > entry.offset)
        });
        let (_, expansion) = self.expansion.get_or_insert_with(|| {
            let (mut file, start) = (Cursor::new(self.file.clone()), package.start + compression.header_size());
            file.set_position(start as u64);
            (entry.package, compression.expand_stream(file.take((package.end - start) as u64)))
        });
        let bytes = expansion.as_mut().map_err(|error| error.clone())?.bytes_at(entry.offset, entry.size);
        bytes.inspect_err(|error| *expansion = Err(error.clone()))
    }
}
