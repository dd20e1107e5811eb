//! A function as the rules see it.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;

use gfxasm_flow::{Block, Decoded, Exit};
use gfxasm_target::{Setting, Wave};
use wide::{bytemuck, u64x2};

use super::catalogue::{Catalogue, Entry, LOOKAHEAD, Profile, RowSet};
use super::class::{Properties, VALU};
use super::part::{Touches, USES_VGPR, VGPRS};
use super::row::{Mode, Primer, Row};

/// For each number of instructions that have passed since its producer, the rows whose consumer may yet come in time.
/// Those that outlast the last number are taken to find one.
type Prospects = [u64x2; 6];

/// As a vector, which takes half the instructions and none of the general registers.
fn as_vector(rows: RowSet) -> u64x2 {
    bytemuck::cast(rows)
}

pub(super) struct Classified<'a> {
    pub function: &'a Decoded,
    catalogue: &'a Catalogue,
    /// For each node.
    entries: Vec<(&'a Profile, &'a Entry)>,
    /// The rows of one generation share their primer. None if no hazard here needs it.
    pub primer: Option<&'static Primer>,
    /// The properties of all instructions together.
    pub present: Properties,
    /// For each node, the rows that it is a producer of and whose consumer may come in time. Empty if no node has any.
    pub openings: Vec<RowSet>,
    vgpr_count: OnceCell<usize>,
    /// The first node at which a limit kept some hazard from being followed.
    pub given_up_at: Cell<Option<usize>>,
}

impl Deref for Classified<'_> {
    type Target = Catalogue;

    #[inline(always)]
    fn deref(&self) -> &Catalogue {
        self.catalogue
    }
}

impl<'a> Classified<'a> {
    pub fn new(function: &'a Decoded, catalogue: &'a mut Catalogue) -> Classified<'a> {
        let (catalogue, entries) = catalogue.classify(function);
        let (mut present, mut produced, mut consumed) = (Properties::default(), 0, 0);
        for (profile, _) in &entries {
            present = present.union(profile.properties);
            (produced, consumed) = (produced | profile.produces, consumed | profile.consumes);
        }
        let mut rows = produced & consumed;
        if function.isa.wave() != Wave::Wave64 {
            rows &= !catalogue.in_wave64;
        }
        if !matches!(function.xnack, Setting::On | Setting::Any) {
            rows &= !catalogue.with_xnack;
        }
        let (vgpr_count, given_up_at, openings) = Default::default();
        let mut code =
            Classified { function, catalogue, entries, primer: None, present, openings, vgpr_count, given_up_at };
        if rows != 0 {
            code.find_openings(rows);
        }
        code
    }

    fn find_openings(&mut self, rows: RowSet) {
        let (blocks, mut openings, mut all) = (&self.function.blocks, vec![0; self.entries.len()], 0);
        let outlasting: Prospects =
            std::array::from_fn(|age| as_vector(self.outlasting.iter().fold(0, |all, it| all | it[age]) & rows));
        // The blocks at the ends of back edges are not seen in time, and may hold anything.
        let mut at_starts = vec![outlasting; blocks.len()];
        for &index in self.function.order.iter().rev() {
            let (block, mut prospects) = (&blocks[index], Prospects::default());
            for &next in block.successors.iter().filter(|_| block.exit != Exit::Call) {
                prospects = std::array::from_fn(|age| prospects[age] | at_starts[next][age]);
            }
            for node in block.nodes.clone().rev() {
                let profile = self.entries[node].0;
                let produced = profile.produces & bytemuck::cast::<_, RowSet>(prospects[0]);
                if produced != 0 {
                    openings[node] = self.may_be_met(block, node, produced);
                    all |= openings[node];
                }
                let later = |age: usize| prospects.get(age + 1).copied().unwrap_or(outlasting[age]);
                prospects = std::array::from_fn(|age| (as_vector(profile.consumes) | later(age)) & outlasting[age]);
            }
            at_starts[index] = prospects;
        }
        if all != 0 {
            let first_primed = self.rows.get((all & self.primed).trailing_zeros() as usize);
            (self.primer, self.openings) = (first_primed.and_then(|(row, _)| row.primer), openings);
        }
    }

    /// Of the rows that a node is the producer of, all but those whose hazards are sure to close with no consumer. That
    /// is nearly all of them, and seeing so here is much cheaper than carrying them along.
    #[inline(always)]
    fn may_be_met(&self, block: &Block, node: usize, produced: RowSet) -> RowSet {
        let (producer, later) = (self.entries[node].1, &self.entries[node + 1..block.nodes.end]);
        let outlasting = &self.outlasting[usize::from(producer.passes_index & 3)];
        let (mut open, mut met, mut valus) = (produced & outlasting[0], 0, 0);
        for (((profile, entry), outlasting), other) in later.iter().zip(&outlasting[1..]).zip(node + 1..) {
            let consumed = open & profile.consumes;
            if consumed != 0 {
                let may_conflict = self.function.footprint(node).may_conflict(self.function.footprint(other));
                let may_share = may_conflict || producer.touches_more || entry.touches_more;
                met |= if may_share { consumed } else { consumed & !self.by_conflict };
            }
            valus += usize::from(profile.properties.is(VALU));
            open &= !met & !profile.closes & outlasting & self.outlasting_valus[valus];
            if open == 0 {
                return met;
            }
        }
        let goes_on = later.len() > LOOKAHEAD || !block.successors.is_empty() && block.exit != Exit::Call;
        if goes_on { met | open } else { met }
    }

    /// Whether a row gives only a warning here.
    pub fn doubts(&self, row: &Row) -> bool {
        row.is_doubted || row.mode == Mode::Xnack && self.function.xnack != Setting::On
    }

    /// One more than the highest VGPR that the function names.
    pub fn vgpr_count(&self) -> usize {
        let spans = (0..self.entries.len()).flat_map(|node| USES_VGPR.spans(self.touches(node)));
        *self.vgpr_count.get_or_init(|| spans.map(|span| span.end - VGPRS.start).max().unwrap_or(0).into())
    }

    pub fn give_up(&self, node: usize) {
        self.given_up_at.set(Some(self.given_up_at.get().map_or(node, |first| first.min(node))));
    }

    #[inline(always)]
    pub fn profile(&self, node: usize) -> &Profile {
        self.entries[node].0
    }

    #[inline(always)]
    pub fn properties(&self, node: usize) -> &Properties {
        &self.profile(node).properties
    }

    #[inline(always)]
    pub fn touches(&self, node: usize) -> Touches<'a> {
        Touches::new(self.catalogue.touches(self.entries[node].1), self.function.accesses(node))
    }

    #[inline(always)]
    pub fn wait_states(&self, node: usize) -> u8 {
        self.entries[node].1.wait_states
    }
}
