//! Which object of one build to compare with which of the other, holding only a few at a time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gfxasm_codeobj::{Error, Result};
use gfxasm_container::{Container, Content, Effort, Entry, EntryLoader, LoadedEntry, function_names};
use gfxasm_parallel as parallel;

use super::{Both, Options, Status, UnitChange, UnitKind, objects};

/// A function's name votes for at most so many of the new objects that define it, which keeps pairing linear.
const MOST_VOTES: usize = 8;
/// About how much heap a comparison takes for each byte of its objects.
pub(super) const HEAP_PER_BYTE: usize = 8;

/// The code objects of one file that are to be compared.
pub struct Build<'a> {
    /// Safe to print.
    pub name: &'a str,
    pub file: &'a [u8],
    pub container: &'a Container,
    pub entries: Vec<&'a Entry>,
}

/// The changes between two objects, or what one has that the other build lacks.
#[derive(Clone, Debug)]
pub struct ChangeGroup {
    /// The entries' numbers.
    pub objects: Both<Option<usize>>,
    /// Safe to print.
    pub names: Both<String>,
    pub changes: Vec<UnitChange>,
}

type Pair<'a> = Both<Option<&'a Entry>>;
type Loaded<'a> = Both<Option<LoadedEntry<'a>>>;
type UnitNames = HashSet<Vec<u8>>;

impl Build<'_> {
    /// The hashes of the names of each entry's functions.
    fn functions(&self, threads: usize) -> Vec<Vec<u64>> {
        let hashes = |object: LoadedEntry<'_>| {
            let names = function_names(&object.bytes).into_iter().flatten();
            names.map(|name| BuildHasherDefault::<DefaultHasher>::new().hash_one(name)).collect::<Vec<u64>>()
        };
        let mut all = Vec::new();
        let Ok(()) =
            self.container.walk(self.file, &self.entries, Effort { threads, heap_per_byte: 0 }, hashes, |_, hashes| {
                all.push(hashes);
                Ok::<(), Infallible>(())
            });
        all
    }

    fn has_one_target(&self) -> bool {
        self.entries.iter().all(|entry| entry.target == self.entries[0].target)
    }
}

struct Comparison<'b, 'a> {
    builds: &'b Both<Build<'a>>,
    options: &'b Options<'b>,
    /// False where each build has one target: those are compared even if they differ.
    goes_by_target: bool,
}

impl<'a> Comparison<'_, 'a> {
    fn target_of(&self, entry: &Entry) -> String {
        if self.goes_by_target { entry.label() } else { String::new() }
    }

    /// Gives each old object the new one of its target with which it shares the most names.
    fn pairs(&self) -> Vec<Pair<'a>> {
        let [old, new] = self.builds;
        if let ([old], [new]) = (&old.entries[..], &new.entries[..]) {
            return vec![[Some(*old), Some(*new)]];
        }
        let mut holders: HashMap<String, HashMap<u64, Vec<usize>>> = HashMap::new();
        for (index, (entry, names)) in new.entries.iter().zip(new.functions(self.options.threads)).enumerate() {
            let by_name = holders.entry(self.target_of(entry)).or_default();
            // Objects without functions are filed under one made-up name, so that they pair with each other.
            let nameless = names.is_empty().then_some(0);
            names.into_iter().chain(nameless).for_each(|name| by_name.entry(name).or_default().push(index));
        }
        holders.values_mut().flat_map(HashMap::values_mut).for_each(|indexes| indexes.reverse());
        let mut unpaired: Vec<Option<&Entry>> = new.entries.iter().copied().map(Some).collect();
        let mut pairs = Vec::new();
        for (entry, names) in old.entries.iter().zip(old.functions(self.options.threads)) {
            let (mut votes, by_name) = (BTreeMap::new(), holders.entry(self.target_of(entry)).or_default());
            for name in names.iter().chain(names.is_empty().then_some(&0)) {
                let Some(indexes) = by_name.get_mut(name) else { continue };
                while indexes.pop_if(|&mut index| unpaired[index].is_none()).is_some() {}
                let candidates = indexes.iter().rev().take(MOST_VOTES).filter(|&&index| unpaired[index].is_some());
                candidates.for_each(|&index| *votes.entry(index).or_insert(0usize) += 1);
            }
            let best = votes.into_iter().rev().max_by_key(|&(_, count)| count);
            pairs.push([Some(*entry), best.and_then(|(index, _)| unpaired[index].take())]);
        }
        pairs.extend(unpaired.into_iter().flatten().map(|entry| [None, Some(entry)]));
        pairs
    }

    fn group(&self, pair: Pair<'_>, changes: Vec<UnitChange>) -> ChangeGroup {
        let name = |side: usize| {
            let build = &self.builds[side];
            pair[side].map_or(build.name.into(), |entry| build.container.name_of(entry, build.name))
        };
        ChangeGroup { objects: pair.map(|entry| entry.map(|entry| entry.number)), names: [0, 1].map(name), changes }
    }

    fn changes(
        &self,
        pair: Pair<'a>,
        loaded: Loaded<'a>,
        keeps: &dyn Fn(&[u8]) -> bool,
        threads: usize,
    ) -> Result<Vec<UnitChange>> {
        let read = |side: usize| {
            let summary = loaded[side].as_ref().map(|object| match &object.kind {
                Content::Unreadable(error) => Err(error.clone()),
                _ => objects::read(&object.bytes),
            });
            summary
                .transpose()
                .map_err(|error| Error::new(format!("{}: {error}", self.group(pair, Vec::new()).names[side])))
        };
        if matches!(&loaded, [Some(old), Some(new)] if old.kind == Content::Code && old.bytes == new.bytes) {
            return Ok(Vec::new());
        }
        let (old, new) = parallel::both(threads, || read(0), || read(1));
        objects::changes([old?.as_ref(), new?.as_ref()], keeps, &Options { threads, ..*self.options })
            .map_err(|error| Error::new(format!("{}: {error}", self.group(pair, Vec::new()).names.join(" -> "))))
    }

    /// Compares pairs on all threads, each for some names or for all that the options choose.
    fn run<E>(
        &self,
        jobs: Vec<(Pair<'a>, Option<UnitNames>)>,
        mut take: impl FnMut(Pair<'a>, Result<Vec<UnitChange>>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let threads = self.options.threads.min(jobs.len()).max(1);
        let threads_in_pair = self.options.threads / threads;
        let weight =
            |pair: Pair<'_>| pair.iter().flatten().map(|entry| entry.size as usize * HEAP_PER_BYTE).sum::<usize>();
        let work = |(pair, loaded, names): (Pair<'a>, Loaded<'a>, Option<UnitNames>)| {
            let is_chosen = |name: &[u8]| self.options.kernels.is_none_or(|pattern| pattern.matches(name));
            (
                pair,
                self.changes(
                    pair,
                    loaded,
                    &|name| names.as_ref().map_or_else(|| is_chosen(name), |names| names.contains(name)),
                    threads_in_pair,
                ),
            )
        };
        // Loading each entry apart would expand a compressed bundle from its start each time.
        let mut sides = self.builds.each_ref().map(|build| (build, EntryLoader::new(build.file)));
        let weighed = jobs.into_iter().map(|(pair, names)| {
            let loaded = [0, 1].map(|side| {
                let (build, loader) = &mut sides[side];
                pair[side].map(|entry| loader.load(build.container, build.file, entry))
            });
            ((pair, loaded, names), weight(pair))
        });
        parallel::in_order_by_weight(weighed, threads, work, |(pair, changes)| take(pair, changes))
    }
}

/// Gives `take` each group of changes, and the error of each pair of objects that cannot be read.
pub fn compare<E>(
    builds: &Both<Build<'_>>,
    options: &Options<'_>,
    mut take: impl FnMut(Result<ChangeGroup>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let comparison = Comparison { builds, options, goes_by_target: !builds.iter().all(Build::has_one_target) };
    let mut report = |pair, changes: Result<Vec<UnitChange>>| match changes {
        Ok(changes) if changes.is_empty() => Ok(()),
        changes => take(changes.map(|changes| comparison.group(pair, changes))),
    };
    let pairs = comparison.pairs();
    // A unit that is gone from one object may be new in another. Such strays are held back until all pairs are done,
    // and those that turn out to have moved are then compared with themselves.
    let (may_move, mut strays) = (pairs.len() > 1, Vec::new());
    comparison.run(pairs.into_iter().map(|pair| (pair, None)).collect(), |pair, mut changes| {
        if let Ok(changes) = &mut changes {
            strays.extend(
                changes
                    .extract_if(.., |change| may_move && change.status != Status::Changed)
                    .map(|change| Some((pair, change))),
            );
        }
        report(pair, changes)
    })?;

    let mut gone: HashMap<(String, UnitKind, Vec<u8>), Vec<usize>> = HashMap::new();
    let key = |(pair, change): &(Pair<'_>, UnitChange), side: usize| {
        pair[side]
            .filter(|_| change.status == [Status::Removed, Status::Added][side])
            .map(|entry| (comparison.target_of(entry), change.kind, change.name.clone()))
    };
    for (index, stray) in strays.iter().enumerate().rev() {
        stray
            .as_ref()
            .and_then(|stray| key(stray, 0))
            .into_iter()
            .for_each(|key| gone.entry(key).or_default().push(index));
    }
    let mut moves: BTreeMap<Both<Option<usize>>, (Pair<'_>, UnitNames)> = BTreeMap::new();
    for index in 0..strays.len() {
        let before = strays[index].as_ref().and_then(|stray| gone.get_mut(&key(stray, 1)?)?.pop());
        if let Some(((from, _), (to, change))) =
            before.and_then(|before| strays[before].take().zip(strays[index].take()))
        {
            let pair = [from[0], to[1]];
            moves
                .entry(pair.map(|entry| entry.map(|entry| entry.number)))
                .or_insert((pair, HashSet::new()))
                .1
                .insert(change.name);
        }
    }
    comparison.run(moves.into_values().map(|(pair, names)| (pair, Some(names))).collect(), &mut report)?;

    let strays: Vec<(Pair<'_>, UnitChange)> = strays.into_iter().flatten().collect();
    let numbers = |pair: Pair<'_>| pair.map(|entry| entry.map(|entry| entry.number));
    strays
        .chunk_by(|one, next| numbers(one.0) == numbers(next.0))
        .try_for_each(|run| report(run[0].0, Ok(run.iter().map(|(_, change)| change.clone()).collect())))
}
