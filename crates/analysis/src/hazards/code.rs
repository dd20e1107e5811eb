//! A function as the rules see it.

use std::cell::{Cell, OnceCell};

use gfxasm_flow::Decoded;
use gfxasm_isa::{Operation, Table};
use gfxasm_target::{Setting, Wave};

use super::class::Properties;
use super::part::{Touch, USES_VGPR, VGPRS, push_touches};
use super::row::{Chips, Mode, Primer, Row, generation};
use super::table::hazards;
use crate::Rule;
use crate::described::value_of;
use crate::findings::Findings;

pub(super) struct Classified<'a> {
    pub function: &'a Decoded,
    pub chip: Chips,
    /// Whether to count what closes a hazard in the hardware, though LLVM does not rely on it: the time that a matrix
    /// instruction waits for its unit, [`Row::slow_closer`] and [`Row::replacer`].
    pub is_lenient: bool,
    /// The most wait states that one `s_nop` gives.
    pub longest_nop: u8,
    /// The rows that can apply here: those of the processor and of wanted rules whose instructions all occur.
    pub rows: Vec<(&'static Row, &'static Rule)>,
    /// The rows of one generation share their primer.
    pub primer: Option<&'static Primer>,
    pub properties: Vec<Properties>,
    /// The properties of all instructions together.
    pub present: Properties,
    /// For each node, the set of `rows` that it is a producer of and whose consumer may come in time.
    pub openings: Vec<u128>,
    vgpr_count: OnceCell<usize>,
    touches: Vec<Touch>,
    /// Where each node's touches start, and where the last one's end.
    starts: Vec<u32>,
    /// The first node at which a limit kept some hazard from being followed.
    pub given_up_at: Cell<Option<usize>>,
}

impl<'a> Classified<'a> {
    pub fn new(function: &'a Decoded, findings: &Findings) -> Classified<'a> {
        let count = function.nodes.len();
        let mut touches = Vec::with_capacity(5 * count);
        let (mut properties, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count + 1));
        for (index, node) in function.nodes.iter().enumerate() {
            starts.push(touches.len() as u32);
            push_touches(function, index, &mut touches);
            properties.push(Properties::of(node, &touches[starts[index] as usize..]));
        }
        starts.push(touches.len() as u32);

        let present = properties.iter().copied().fold(Properties::default(), Properties::union);
        let chip = generation(function.isa.processor());
        let applies = |row: &Row| {
            let has_mode = match row.mode {
                Mode::Always => true,
                Mode::Wave64 => function.isa.wave() == Wave::Wave64,
                Mode::Xnack => matches!(function.xnack, Setting::On | Setting::Any),
            };
            let sides = [&row.consumer, &row.producer];
            has_mode
                && sides.iter().all(|side| present.may_hold(side))
                && sides.iter().all(|side| properties.iter().any(|it| it.fits(side)))
        };
        let rows = hazards().flat_map(|hazard| hazard.rows.iter().map(|row| (row, &hazard.rule)));
        let rows: Vec<_> =
            rows.filter(|(row, rule)| row.chips & chip != 0 && findings.wants(rule) && applies(row)).collect();
        let openings = openings(function, &rows, &properties);
        let primer = rows.iter().find_map(|(row, _)| row.primer);
        let longest_nop = value_of(&function.isa, Table::WaitStates, "longest_nop").unwrap_or(1) as u8;
        let (is_lenient, given_up_at) = (!findings.is_strict, Cell::new(None));
        Classified {
            function,
            chip,
            is_lenient,
            longest_nop,
            rows,
            primer,
            properties,
            present,
            openings,
            vgpr_count: OnceCell::new(),
            touches,
            starts,
            given_up_at,
        }
    }

    /// Whether a row gives only a warning here.
    pub fn doubts(&self, row: &Row) -> bool {
        row.is_doubted || row.mode == Mode::Xnack && self.function.xnack != Setting::On
    }

    /// One more than the highest VGPR that the function names.
    pub fn vgpr_count(&self) -> usize {
        let highest = || USES_VGPR.spans(&self.touches).map(|span| span.end - VGPRS.start).max();
        *self.vgpr_count.get_or_init(|| highest().unwrap_or(0).into())
    }

    pub fn give_up(&self, node: usize) {
        self.given_up_at.set(Some(self.given_up_at.get().map_or(node, |first| first.min(node))));
    }

    #[inline(always)]
    pub fn touches(&self, node: usize) -> &[Touch] {
        &self.touches[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// Whether a hazard that a node opens for so many wait states is sure to close before any consumer comes.
    #[inline]
    pub fn closes_unmet(&self, node: usize, row: &Row, wait_states: u8) -> bool {
        let next = node + 1..node + 1 + usize::from(wait_states);
        next.end <= self.function.block_of(node).nodes.end
            && !self.properties[next].iter().any(|it| it.fits(&row.consumer))
    }

    #[inline]
    pub fn wait_states(&self, node: usize) -> u8 {
        let node = &self.function.nodes[node];
        if node.operation() == Operation::SNop { node.immediate().unwrap_or(0) as u8 % self.longest_nop + 1 } else { 1 }
    }
}

fn openings(function: &Decoded, rows: &[(&Row, &Rule)], properties: &[Properties]) -> Vec<u128> {
    let mut openings = vec![0; properties.len()];
    for (index, &(row, _)) in rows.iter().enumerate() {
        let (reach, producer, consumer) = (row.reach(), row.producer, row.consumer);
        for block in &function.blocks {
            // A successor may start with a consumer.
            let mut next_consumer = if block.successors.is_empty() { usize::MAX } else { block.nodes.end };
            for (node, properties) in block.nodes.clone().zip(&properties[block.nodes.clone()]).rev() {
                if next_consumer - node <= reach && properties.fits(&producer) {
                    openings[node] |= 1 << index;
                }
                if properties.fits(&consumer) {
                    next_consumer = node;
                }
            }
        }
    }
    openings
}
