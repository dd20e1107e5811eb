//! Which variable an address in a linked file stands for.
//!
//! A compiler folds constants into an address: `table[n - 100]` becomes `(table - 400)[n]`, which may lie in another
//! variable, in another section or in none. The file does not say which variable was meant. So the address is tied to
//! the likeliest, and the others that an index could reach must keep their distance from that one.

use std::ops::Range;

use foldhash::HashSet;
use gfxasm_codeobj::Place;
use gfxasm_codeobj::consts::*;

use super::{Contents, Plan};

/// An address that lies in no variable, and at most so many bytes before one, is taken to be that one's.
const JUST_BEFORE: i64 = 256;
/// How far from its variable a folded address is taken to lie at most, where it could also belong to a nearer one.
const FOLDED_REACH: i64 = 1 << 16;
/// Unnamed zeros that are shorter than this, and that something follows, are padding.
const PADDING: u64 = 64;

struct LoadedData {
    /// Signed, since a folded address may lie below 0.
    addresses: Range<i64>,
    /// False for one that can be preempted: code reaches that through the GOT.
    is_addressable: bool,
    is_named: bool,
    /// No address in the file lies in it, which suggests that a folded one stands for it.
    is_orphan: bool,
    /// It has a name that only this file knows, so it would not be here unless something used it.
    is_local: bool,
    section: usize,
}

/// The data of a linked file that code can refer to, by address.
#[derive(Default)]
pub(super) struct Variables(Vec<LoadedData>);

pub(super) struct Tie {
    /// The place that the address moves with.
    pub base: u64,
    /// The addresses of the variables that must move with it too, if there are any.
    pub rivals: Option<Range<u64>>,
}

impl Plan<'_> {
    pub(super) fn variables(&self) -> Variables {
        let from_code = self.functions.iter().flat_map(|(_, it)| &it.facts().references).map(|it| it.target as i64);
        let from_data = self.file.object.sections.iter().flat_map(|it| &it.relocations).filter_map(|relocation| {
            let symbol = &self.file.object.symbols[relocation.symbol? as usize];
            let Place::Section(home) = symbol.place else { return None };
            Some((self.file.addresses[home as usize].wrapping_add(symbol.value) as i64).wrapping_add(relocation.addend))
        });
        let (mut targets, mut variables) = (Vec::from_iter(from_code.chain(from_data)), Vec::new());
        targets.sort_unstable();
        for (index, unit) in self.units.iter().enumerate() {
            let (section, Range { start, end }) = (self.section(unit.section), unit.range.clone());
            let holds_data =
                section.flags & SHF_ALLOC != 0 && section.kind != SHT_NOTE && *section.name != *b".eh_frame";
            if !holds_data || !matches!(unit.contents, Contents::Data) || start == end {
                continue;
            }
            let is_named = self.is_named(unit.section, start);
            let is_last = self.units[index + 1].range.is_empty();
            let is_zero =
                || section.data.get(start as usize..end as usize).is_none_or(|bytes| bytes.iter().all(|&it| it == 0));
            if is_named || !(section.is_code() || (end - start < PADDING && !is_last && is_zero())) {
                let address = |offset| self.file.addresses[unit.section].wrapping_add(offset) as i64;
                let next_target = targets.get(targets.partition_point(|&target| target < address(start)));
                let is_orphan = next_target.is_none_or(|&target| target >= address(end));
                let symbol = self.symbol_for(unit.section, start).filter(|_| is_named);
                let is_addressable = !is_named || symbol.is_some();
                variables.push(LoadedData {
                    addresses: address(start)..address(end),
                    is_addressable,
                    is_named,
                    is_orphan,
                    is_local: symbol.is_some_and(|symbol| self.file.object.symbols[symbol as usize].is_local()),
                    section: unit.section,
                });
            }
        }
        variables.sort_by_key(|variable| variable.addresses.start);
        Variables(variables)
    }

    /// Whether a symbol starts at this place.
    pub(super) fn is_named(&self, section: usize, offset: u64) -> bool {
        self.placed.binary_search_by_key(&(section, offset), |&(home, start, _)| (home as usize, start)).is_ok()
    }
}

impl Variables {
    /// None if the file has no variable. `siblings` are the addresses that the same function makes, and `is_indexed`
    /// says whether something unknown is added to this one.
    pub fn tie(&self, address: u64, siblings: &HashSet<u64>, is_indexed: impl FnOnce() -> bool) -> Option<Tie> {
        let target = address as i64;
        let (below, above) = self.0.split_at(self.0.partition_point(|it| it.addresses.start <= target));
        let is_addressable = |it: &&LoadedData| it.is_addressable;
        let distance =
            |it: &LoadedData| it.addresses.start.saturating_sub(target).max(target.saturating_sub(it.addresses.end));
        let is_near = |it: &&LoadedData| distance(it) <= FOLDED_REACH;
        let next = above.iter().find(is_addressable);
        let is_just_before = next.is_some_and(|next| distance(next) <= JUST_BEFORE);
        let holder =
            below.last().filter(|it| target < it.addresses.end || (target == it.addresses.end && !is_just_before));
        let span = |first: &LoadedData, last: &LoadedData| {
            Some(first.addresses.start as u64..last.addresses.end as u64).filter(|_| !std::ptr::eq(first, last))
        };
        Some(match (holder, next) {
            (Some(holder), _) => {
                // A pool of strings, or a variable whose start the function uses too, is meant beyond much doubt.
                let is_doubtful = holder.is_named && !siblings.contains(&(holder.addresses.start as u64));
                let near = &above[..above.partition_point(|it| is_near(&it))];
                let last_near = near.iter().filter(is_addressable).rfind(|it| is_doubtful || it.is_orphan);
                let last = last_near.filter(|_| target != holder.addresses.start && is_indexed());
                Tie { base: address, rivals: last.and_then(|last| span(holder, last)) }
            }
            (None, Some(next)) if is_just_before => {
                let base = next.addresses.start as u64;
                Tie { base, rivals: self.with_orphans(base).filter(|_| is_indexed()) }
            }
            (None, _) => {
                // Nothing speaks for one variable, so all above count, and those near below.
                let first_near = below[below.partition_point(|it| !is_near(&it))..].iter().find(is_addressable);
                let likeliest = next.or_else(|| below.iter().rfind(is_addressable))?;
                let last = above.iter().rfind(is_addressable).unwrap_or(likeliest);
                Tie { base: likeliest.addresses.start as u64, rivals: span(first_near.unwrap_or(likeliest), last) }
            }
        })
    }

    /// The index of the named variable that holds an address.
    fn named_at(&self, address: u64) -> Option<usize> {
        let index = self.0.partition_point(|it| it.addresses.start <= address as i64).checked_sub(1)?;
        (self.0[index].is_named && self.0[index].addresses.contains(&(address as i64))).then_some(index)
    }

    /// The addresses from a variable to the last local one of its section, near above it, that nothing refers to. An
    /// address that seems to be the first one's may be folded, and meant for any of those.
    pub fn with_orphans(&self, address: u64) -> Option<Range<u64>> {
        let (first, above) = self.0[self.named_at(address)?..].split_first()?;
        let is_near =
            |it: &LoadedData| it.section == first.section && it.addresses.start - first.addresses.start <= FOLDED_REACH;
        let last = above[..above.partition_point(is_near)].iter().rfind(|it| it.is_orphan && it.is_local)?;
        Some(first.addresses.start as u64..last.addresses.end as u64)
    }

    /// Whether an address lies in a named variable that is not alone in its section.
    pub fn has_neighbour(&self, address: u64) -> bool {
        self.named_at(address).is_some_and(|own| {
            let mut beside = [own.wrapping_sub(1), own + 1].into_iter().filter_map(|index| self.0.get(index));
            beside.any(|it| it.section == self.0[own].section)
        })
    }

    /// The addresses from one variable to another of its section, if each holds one of `ends`.
    pub fn bridged(&self, ends: [u64; 2]) -> Option<Range<u64>> {
        let (one, other) = (self.named_at(ends[0])?, self.named_at(ends[1])?);
        let (first, last) = (&self.0[one.min(other)], &self.0[one.max(other)]);
        (one != other && first.section == last.section)
            .then_some(first.addresses.start as u64..last.addresses.end as u64)
    }

    /// The addresses of the variable that holds an address, or that ends there.
    pub fn around(&self, address: u64) -> Option<Range<u64>> {
        let holder = self.0[..self.0.partition_point(|it| it.addresses.start <= address as i64)].last()?;
        Some(holder.addresses.start as u64..holder.addresses.end as u64).filter(|it| address <= it.end)
    }
}
