//! The rules of one processor, and what they make of each [pattern](gfxasm_flow::Node::pattern) of instruction. That is
//! worked out once, from the first instruction that has the pattern.

use std::ops::Range;

use foldhash::HashMap;
use gfxasm_flow::Decoded;
use gfxasm_isa::{Isa, Operation, Table};

use super::class::{ANY, Class, LDS_DIRECT, Particulars, Properties, VALU, WAIT};
use super::errata::{self, Erratum};
use super::part::{Touch, Touches, push_touches};
use super::row::{Chips, Distance, Gap, Mode, Row, generation, passes_index};
use super::table::hazards;
use crate::Rule;
use crate::described::value_of;
use crate::findings::Findings;

/// One bit for each of [`Catalogue::rows`].
pub(super) type RowSet = u128;

/// How many instructions after a producer are searched for its consumer, before a hazard is opened in any case.
pub(super) const LOOKAHEAD: usize = 24;

/// About so many profiles are in a compiled program.
const USUAL_PROFILES: usize = 100;

/// What the rows make of the instructions that have the same properties.
pub(super) struct Profile {
    pub properties: Properties,
    /// The rows of which it is the producer, and the consumer.
    pub produces: RowSet,
    pub consumes: RowSet,
    /// Those whose hazards it is sure to close.
    pub closes: RowSet,
    /// Those whose hazards it may change by passing. It leaves the others as they are.
    pub advances: RowSet,
}

/// The instructions that have one pattern and the same [`Particulars`].
pub(super) struct Entry {
    touches: Range<u32>,
    profile: u32,
    pub wait_states: u8,
    /// See [`passes_index`].
    pub passes_index: u8,
    /// It touches something that its footprint does not show, such as a hardware register.
    pub touches_more: bool,
    may_have_particulars: bool,
}

pub(crate) struct Catalogue {
    pub(super) chip: Chips,
    /// Whether to count what closes a hazard in the hardware, though LLVM does not rely on it: the time that a matrix
    /// instruction waits for its unit, [`Row::slow_closer`] and [`Row::replacer`].
    pub(super) is_lenient: bool,
    /// The most wait states that one `s_nop` gives.
    pub(super) longest_nop: u8,
    /// The processor's rows and errata, of the rules that are wanted.
    pub(super) rows: Vec<(&'static Row, &'static Rule)>,
    pub(super) errata: Vec<&'static Erratum>,
    /// The rows of [`Mode::Wave64`], of [`Mode::Xnack`], and those that have a primer.
    pub(super) in_wave64: RowSet,
    pub(super) with_xnack: RowSet,
    pub(super) primed: RowSet,
    /// The rows whose two instructions must share a register that one of them writes.
    pub(super) by_conflict: RowSet,
    /// By the passes of the producer, the rows that may be open after so many instructions, and after so many of VALU.
    pub(super) outlasting: [[RowSet; LOOKAHEAD + 1]; 4],
    pub(super) outlasting_valus: [RowSet; LOOKAHEAD + 1],
    profiles: Vec<Profile>,
    profile_of: HashMap<Properties, u32>,
    entries: Vec<Entry>,
    /// For each pattern, the entry of its instructions without particulars. The others are few.
    plain_entries: Vec<Option<u32>>,
    other_entries: HashMap<(usize, Particulars), u32>,
    touches: Vec<Touch>,
}

fn rows_where(rows: &[(&Row, &Rule)], holds: impl Fn(&Row) -> bool) -> RowSet {
    rows.iter().rev().fold(0, |set, (row, _)| set << 1 | RowSet::from(holds(row)))
}

/// For each count, the rows that are longer. `length` gives that of a gap, if it is one that counts here.
fn outlasting(rows: &[(&Row, &Rule)], length: impl Fn(Gap) -> Option<u8>) -> [RowSet; LOOKAHEAD + 1] {
    let mut sets = [0; LOOKAHEAD + 1];
    for (index, (row, _)) in rows.iter().enumerate() {
        let shortest = row.gaps.into_iter().filter_map(&length).min().map_or(usize::MAX, usize::from);
        shortest.checked_sub(1).inspect(|&last| sets[last.min(LOOKAHEAD)] |= 1 << index);
    }
    (0..LOOKAHEAD).rev().for_each(|count| sets[count] |= sets[count + 1]);
    sets
}

impl Catalogue {
    pub fn new(isa: Isa, findings: &Findings) -> Catalogue {
        let chip = generation(isa.processor());
        let rows = hazards().flat_map(|hazard| hazard.rows.iter().map(|row| (row, &hazard.rule)));
        let rows: Vec<_> = rows.filter(|(row, rule)| row.chips & chip != 0 && findings.wants(rule)).collect();
        let in_instructions = |passes: usize| {
            outlasting(&rows, |gap| match gap {
                Gap::WaitStates(Distance::ByPasses(counts)) => Some(counts[passes]),
                Gap::WaitStates(Distance::Fixed(count)) | Gap::Instructions(Distance::Fixed(count), ANY) => Some(count),
                _ => None,
            })
        };
        let in_valus = |gap| if let Gap::Instructions(Distance::Fixed(count), VALU) = gap { Some(count) } else { None };
        let has_write = |row: &Row| row.producer.1.is_only_of_writes() || row.consumer.1.is_only_of_writes();
        Catalogue {
            chip,
            is_lenient: !findings.is_strict,
            longest_nop: value_of(&isa, Table::WaitStates, "longest_nop").unwrap_or(1) as u8,
            errata: errata::of(isa.processor()).filter(|erratum| findings.wants(&erratum.rule)).collect(),
            in_wave64: rows_where(&rows, |row| row.mode == Mode::Wave64),
            with_xnack: rows_where(&rows, |row| row.mode == Mode::Xnack),
            primed: rows_where(&rows, |row| row.primer.is_some()),
            by_conflict: rows_where(&rows, |row| row.needs_same_registers() && has_write(row)),
            outlasting: std::array::from_fn(in_instructions),
            outlasting_valus: outlasting(&rows, in_valus),
            rows,
            profiles: Vec::with_capacity(USUAL_PROFILES),
            profile_of: HashMap::with_capacity_and_hasher(USUAL_PROFILES, Default::default()),
            entries: Vec::new(),
            plain_entries: Vec::new(),
            other_entries: HashMap::default(),
            touches: Vec::new(),
        }
    }

    /// For when the functions that follow have a new pool.
    pub fn forget_patterns(&mut self) {
        (self.entries, self.plain_entries, self.other_entries, self.touches) = Default::default();
    }

    /// The profile and the entry of each node. All functions must have the same pool.
    pub(super) fn classify(&mut self, function: &Decoded) -> (&Catalogue, Vec<(&Profile, &Entry)>) {
        self.plain_entries.resize(function.pool().pattern_count(), None);
        let numbers: Vec<u32> = (0..function.nodes.len()).map(|node| self.entry_of(function, node)).collect();
        let entries = numbers.into_iter().map(|number| &self.entries[number as usize]);
        (self, entries.map(|entry| (&self.profiles[entry.profile as usize], entry)).collect())
    }

    #[inline(always)]
    fn entry_of(&mut self, function: &Decoded, node: usize) -> u32 {
        let pattern = function.nodes[node].pattern();
        let plain = self.plain_entries[pattern];
        if let Some(entry) = plain.filter(|&entry| !self.entries[entry as usize].may_have_particulars) {
            return entry;
        }
        let particulars = Particulars::of(&function.nodes[node], function.accesses(node));
        let is_plain = particulars == Particulars::default();
        let known = if is_plain { plain } else { self.other_entries.get(&(pattern, particulars)).copied() };
        known.unwrap_or_else(|| {
            let (number, entry) = (self.entries.len() as u32, self.new_entry(function, node, particulars));
            self.entries.push(entry);
            match is_plain {
                true => self.plain_entries[pattern] = Some(number),
                false => _ = self.other_entries.insert((pattern, particulars), number),
            }
            number
        })
    }

    #[cold]
    fn new_entry(&mut self, function: &Decoded, index: usize, particulars: Particulars) -> Entry {
        let (node, accesses, first) = (&function.nodes[index], function.accesses(index), self.touches.len());
        push_touches(node, accesses, &mut self.touches);
        let properties = Properties::of(node, Touches::new(&self.touches[first..], accesses), particulars);
        let profile = self.profile_of.get(&properties).copied().unwrap_or_else(|| {
            self.profile_of.insert(properties, self.profiles.len() as u32);
            self.profiles.push(self.new_profile(properties));
            self.profiles.len() as u32 - 1
        });
        let nops = (node.operation() == Operation::SNop).then(|| node.immediate()).flatten();
        Entry {
            touches: first as u32..self.touches.len() as u32,
            profile,
            wait_states: nops.map_or(1, |count| count as u8 % self.longest_nop + 1),
            passes_index: passes_index(node) as u8,
            // One touch is there for every instruction.
            touches_more: self.touches.len() - first > accesses.len() + 1,
            may_have_particulars: Particulars::are_possible(node),
        }
    }

    #[cold]
    fn new_profile(&self, properties: Properties) -> Profile {
        let is = |class: &Class| properties.is(*class);
        let waits = is(&WAIT) || is(&LDS_DIRECT);
        let mut profile = Profile { properties, produces: 0, consumes: 0, closes: 0, advances: 0 };
        for (row, _) in self.rows.iter().rev() {
            let counts = |gap: &Gap| match gap {
                Gap::None => false,
                Gap::WaitStates(_) => true,
                Gap::Instructions(_, class) => is(class),
            };
            let closes = is(&row.closer) || is(&row.slow_closer) && self.is_lenient;
            let advances = closes
                || row.gaps.iter().any(counts)
                || [&row.via, &row.overwriter, &row.replacer].into_iter().any(is)
                || waits && !row.counters.is_empty();
            let push = |set: &mut RowSet, holds: bool| *set = *set << 1 | RowSet::from(holds);
            push(&mut profile.produces, properties.fits(&row.producer));
            push(&mut profile.consumes, properties.fits(&row.consumer));
            push(&mut profile.closes, closes && !row.is_staged);
            push(&mut profile.advances, advances);
        }
        profile
    }

    #[inline(always)]
    pub(super) fn touches(&self, entry: &Entry) -> &[Touch] {
        &self.touches[entry.touches.start as usize..entry.touches.end as usize]
    }
}
