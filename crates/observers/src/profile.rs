//! Counts, for each instruction, how often it runs and how well it uses lanes, banks and cache lines.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Mutex;

use gfxasm_emulator::{GroupShape, MemoryAccess, Observer, Site, Space, Watcher, Wave, each_lane};
use gfxasm_isa::{Instruction, Unit};
use gfxasm_target::Processor;

use crate::{banks, locked};

/// Sums over all the times that a wave ran one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// How many times that was.
    pub count: u64,
    /// The lanes that EXEC had on.
    pub active_lanes: u64,
    /// The cycles that it lost in LDS. None if it never reached LDS.
    pub bank_conflicts: Option<u64>,
    /// The lines of the vector cache that it touched, and the fewest that would hold its bytes. None if it never
    /// reached global memory through that cache.
    pub cache_lines: Option<(u64, u64)>,
}

impl Counts {
    fn add(&mut self, other: Counts) {
        self.count += other.count;
        self.active_lanes += other.active_lanes;
        other.bank_conflicts.inspect(|cycles| *self.bank_conflicts.get_or_insert(0) += cycles);
        if let Some((touched, needed)) = other.cache_lines {
            let sums = self.cache_lines.get_or_insert_default();
            *sums = (sums.0 + touched, sums.1 + needed);
        }
    }
}

/// By the IDs of sites.
type Table = Vec<Option<(Site, Counts)>>;

pub struct Profiler {
    processor: Processor,
    /// Those that no work-group is using. The next one goes on counting in one, so that nothing is merged until the end.
    tables: Mutex<Vec<Table>>,
}

impl Profiler {
    pub fn new(processor: Processor) -> Profiler {
        Profiler { processor, tables: Mutex::default() }
    }

    /// The instructions that ran, by address.
    pub fn finish(self) -> BTreeMap<u64, (Instruction, Counts)> {
        let mut all = BTreeMap::new();
        for (site, counts) in take(&mut *locked(&self.tables)).into_iter().flatten().flatten() {
            all.entry(site.address).or_insert((site.instruction, Counts::default())).1.add(counts);
        }
        all
    }

    /// Of the cache that is nearest to the vector unit.
    fn line_bytes(&self) -> u64 {
        if self.processor.is_at_least(9, 4) { 128 } else { 64 }
    }
}

impl Observer for Profiler {
    fn watch(&self, _: &GroupShape) -> Box<dyn Watcher + '_> {
        let table = locked(&self.tables).pop().unwrap_or_default();
        Box::new(Counter { profiler: self, table, current: 0, spans: Vec::new(), dwords: Vec::new() })
    }
}

struct Counter<'a> {
    profiler: &'a Profiler,
    table: Table,
    current: usize,
    /// The global addresses of the current instruction so far, which may come in several accesses.
    spans: Vec<(u64, u64)>,
    dwords: Vec<u64>,
}

impl Counter<'_> {
    fn count(&mut self, counts: Counts) {
        self.table[self.current].iter_mut().for_each(|(_, sums)| sums.add(counts));
    }

    fn count_lines(&mut self) {
        if !self.spans.is_empty() {
            let cache_lines = Some(lines_of(&mut self.spans, self.profiler.line_bytes()));
            self.spans.clear();
            self.count(Counts { cache_lines, ..Counts::default() });
        }
    }
}

/// How many lines the spans touch, and how many their distinct bytes would fill.
fn lines_of(spans: &mut [(u64, u64)], line: u64) -> (u64, u64) {
    spans.sort_unstable();
    let (mut lines, mut bytes, mut covered) = (0, 0, 0_u64);
    for &mut (start, end) in spans {
        if end > covered {
            lines += end.div_ceil(line) - (start / line).max(covered.div_ceil(line));
            bytes += end - start.max(covered);
            covered = end;
        }
    }
    (lines, bytes.div_ceil(line))
}

impl Watcher for Counter<'_> {
    fn before(&mut self, site: &Site, wave: &Wave, _: &[u8]) {
        self.count_lines();
        self.current = site.id as usize;
        if self.table.len() <= self.current {
            self.table.resize(self.current + 1, None);
        }
        let (_, counts) = self.table[self.current].get_or_insert_with(|| (*site, Counts::default()));
        counts.count += 1;
        counts.active_lanes += u64::from(wave.exec().count_ones());
    }

    fn access(&mut self, _: &Wave, access: &MemoryAccess<'_>) {
        let is_scalar =
            self.table[self.current].as_ref().is_some_and(|(site, _)| site.instruction.unit() == Unit::Smem);
        match access.space {
            Space::Lds => {
                let bank_conflicts = Some(banks::conflicts(self.profiler.processor, access, &mut self.dwords));
                self.count(Counts { bank_conflicts, ..Counts::default() });
            }
            Space::Global if !is_scalar => {
                let addresses = each_lane(access.lanes).map(|lane| access.addresses[lane]);
                self.spans.extend(addresses.map(|start| (start, start.saturating_add(access.size.into()))));
            }
            _ => {}
        }
    }
}

impl Drop for Counter<'_> {
    fn drop(&mut self) {
        self.count_lines();
        locked(&self.profiler.tables).push(take(&mut self.table));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_and_bytes_count_once_in_any_order() {
        let lines = |start: fn(u64) -> u64| {
            super::lines_of(&mut Vec::from_iter((0..64).rev().map(|lane| (start(lane), start(lane) + 4))), 128)
        };
        assert_eq!(lines(|lane| 4 * lane), (2, 2));
        assert_eq!(lines(|lane| 4 * lane + 4), (3, 2));
        assert_eq!(lines(|lane| 128 * lane), (64, 2));
        assert_eq!(lines(|_| 126), (2, 1));
    }
}
