//! The form of the table: what one row can say.

use gfxasm_isa::Instruction;
use gfxasm_target::Processor;

use super::class::{Class, NOTHING};
use super::counter::Counter;
use super::evidence::Evidence;
use super::part::{Part, RUNS};
use crate::Rule;

/// A set of generations.
pub(super) type Chips = u16;

pub(super) const GFX6: Chips = 1;
pub(super) const GFX7: Chips = 1 << 1;
pub(super) const GFX8: Chips = 1 << 2;
pub(super) const GFX900: Chips = 1 << 3;
pub(super) const GFX908: Chips = 1 << 4;
pub(super) const GFX90A: Chips = 1 << 5;
pub(super) const GFX942: Chips = 1 << 6;
pub(super) const GFX950: Chips = 1 << 7;
pub(super) const GFX10_1: Chips = 1 << 8;
pub(super) const GFX10_3: Chips = 1 << 9;
pub(super) const GFX11_0: Chips = 1 << 10;
pub(super) const GFX11_5: Chips = 1 << 11;
pub(super) const GFX11_7: Chips = 1 << 12;
pub(super) const GFX12_0: Chips = 1 << 13;
pub(super) const GFX12_5: Chips = 1 << 14;
pub(super) const GFX13: Chips = 1 << 15;

pub(super) const GFX94X: Chips = GFX942 | GFX950;
pub(super) const GFX9: Chips = GFX900 | GFX908 | GFX90A | GFX94X;
pub(super) const GFX6_TO_9: Chips = GFX6 | GFX7 | GFX8 | GFX9;
pub(super) const GFX10: Chips = GFX10_1 | GFX10_3;
pub(super) const GFX11: Chips = GFX11_0 | GFX11_5 | GFX11_7;
pub(super) const GFX12: Chips = GFX12_0 | GFX12_5;
pub(super) const EVERY_CHIP: Chips = Chips::MAX;

pub(super) fn generation(processor: Processor) -> Chips {
    let version = processor.version();
    match (version.major, version.minor) {
        (..=6, _) => GFX6,
        (7, _) => GFX7,
        (8, _) => GFX8,
        (9, 5..) => GFX950,
        (9, 4) => GFX942,
        (9, _) if processor.has_unified_vgprs() => GFX90A,
        (9, _) if processor.has_agprs() => GFX908,
        (9, _) => GFX900,
        (10, ..3) => GFX10_1,
        (10, _) => GFX10_3,
        (11, ..5) => GFX11_0,
        (11, ..7) => GFX11_5,
        (11, _) => GFX11_7,
        (12, ..5) => GFX12_0,
        (12, _) => GFX12_5,
        _ => GFX13,
    }
}

/// A rule, with a row for each pair of instructions that it covers.
pub(super) struct Hazard {
    pub rule: Rule,
    pub evidence: Evidence,
    pub rows: &'static [Row],
}

pub(super) const fn hazard(
    name: &'static str,
    summary: &'static str,
    evidence: Evidence,
    rows: &'static [Row],
) -> Hazard {
    Hazard { rule: evidence.rule(name, summary), evidence, rows }
}

impl Hazard {
    /// Makes `--allow` of these rules cover this one too.
    pub const fn part_of(self, names: &'static [&'static str]) -> Hazard {
        Hazard { rule: self.rule.formerly(names), ..self }
    }
}

/// The producer opens a hazard on the registers of its part. It is an error for the consumer to have them in its own
/// part while that is open. If either part is [`RUNS`], the registers need not be the same.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub chips: Chips,
    pub mode: Mode,
    pub producer: (Class, Part),
    pub consumer: (Class, Part),
    pub relation: Relation,
    /// What must have happened to the register before the producer.
    pub primer: Option<&'static Primer>,
    /// What must come between the two for there to be a hazard.
    pub via: Class,
    /// Either distance closes the hazard.
    pub gaps: [Gap; 2],
    /// One of these closes it.
    pub closer: Class,
    /// One of these closes it by the time that it takes, which compilers do not count.
    pub slow_closer: Class,
    /// One of these closes it for the registers that it writes.
    pub overwriter: Class,
    /// The same, but LLVM pads all the same.
    pub replacer: Class,
    /// A wait on one of these closes it, if it is for no more than `allowed_count`.
    pub counters: &'static [Counter],
    pub allowed_count: u8,
    /// The counters close it only before `via` has come, and the closer only after.
    pub is_staged: bool,
    /// So does a wait for as many as have passed of the first gap, since they finish in order.
    pub in_order: bool,
    pub cure: Cure,
    /// Its evidence is weaker than that of its rule, so it gives only a warning.
    pub is_doubted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Always,
    Wave64,
    /// Memory instructions may be replayed after a page fault.
    Xnack,
}

/// How the consumer's registers must relate to the producer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Overlap,
    /// They are the same, and so are the kind and the passes of the two instructions: one sum goes on.
    Same,
    /// They overlap in any other way.
    Shifted,
    /// They overlap and are not the same.
    Partial,
    /// They overlap, and the two instructions differ.
    OtherOpcode,
    /// They overlap, and the consumer is the same instruction and does not take them as its third source.
    SameOpcodeFactor,
    /// The consumer also reads a VGPR that was written on the other side of a change of EXEC.
    AcrossExec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    None,
    WaitStates(Distance),
    Instructions(Distance, Class),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Distance {
    Fixed(u8),
    /// For a producer of 2, 4, 8 and 16 passes.
    ByPasses([u8; 4]),
    /// So many more than the VALU instructions that can run beside the producer.
    BySlots(u8),
}

/// An earlier read of a scalar register, without which writing it is harmless.
pub(super) struct Primer {
    pub reader: (Class, Part),
    /// One of these undoes it for all registers.
    pub closer: Class,
    /// It holds for the aligned pair and for every later write, the reader's own too. Otherwise for the next one.
    pub lasts: bool,
}

/// What to insert before the consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cure {
    /// The rest of the first gap, in `s_nop` or `v_nop`.
    Padding,
    OneNop,
    /// A wait on the first of the row's counters.
    Wait,
    VectorMove,
    ScalarMove,
    /// No lines before the consumer can cure it. The text says what does.
    Told(&'static str),
}

pub(super) const fn row(chips: Chips, first: Class, does: Part, second: Class, then: Part) -> Row {
    Row {
        chips,
        mode: Mode::Always,
        producer: (first, does),
        consumer: (second, then),
        relation: Relation::Overlap,
        primer: None,
        via: NOTHING,
        gaps: [Gap::None; 2],
        closer: NOTHING,
        slow_closer: NOTHING,
        overwriter: NOTHING,
        replacer: NOTHING,
        counters: &[],
        allowed_count: 0,
        is_staged: false,
        in_order: false,
        cure: Cure::Padding,
        is_doubted: false,
    }
}

impl Row {
    const fn gap(mut self, gap: Gap) -> Row {
        self.gaps[!matches!(self.gaps[0], Gap::None) as usize] = gap;
        self
    }

    pub const fn states(self, count: u8) -> Row {
        self.gap(Gap::WaitStates(Distance::Fixed(count)))
    }

    pub const fn states_by_passes(self, counts: [u8; 4]) -> Row {
        self.gap(Gap::WaitStates(Distance::ByPasses(counts)))
    }

    pub const fn apart(self, count: u8, class: Class) -> Row {
        self.gap(Gap::Instructions(Distance::Fixed(count), class))
    }

    pub const fn apart_by_passes(self, counts: [u8; 4], class: Class) -> Row {
        self.gap(Gap::Instructions(Distance::ByPasses(counts), class))
    }

    pub const fn apart_by_slots(self, more: u8, class: Class) -> Row {
        self.gap(Gap::Instructions(Distance::BySlots(more), class))
    }

    pub const fn wait(self, counters: &'static [Counter]) -> Row {
        Row { counters, cure: Cure::Wait, ..self }
    }

    pub const fn down_to(self, allowed_count: u8) -> Row {
        Row { allowed_count, ..self }
    }

    /// The producer's class finishes in order, on counters that hold up to `depth`.
    pub const fn queue(self, depth: u8, class: Class, counters: &'static [Counter]) -> Row {
        Row { in_order: true, ..self.apart(depth, class).wait(counters) }
    }

    pub const fn until(self, closer: Class) -> Row {
        Row { closer, ..self }
    }

    pub const fn or_outlasted_by(self, slow_closer: Class) -> Row {
        Row { slow_closer, ..self }
    }

    pub const fn or_replaced_by(self, replacer: Class) -> Row {
        Row { replacer, ..self }
    }

    pub const fn staged(self) -> Row {
        Row { is_staged: true, ..self }
    }

    pub const fn doubted(self) -> Row {
        Row { is_doubted: true, ..self }
    }

    pub const fn or_rewritten_by(self, overwriter: Class) -> Row {
        Row { overwriter, ..self }
    }

    pub const fn via(self, via: Class) -> Row {
        Row { via, ..self }
    }

    pub const fn after(self, primer: &'static Primer) -> Row {
        Row { primer: Some(primer), ..self }
    }

    pub const fn only(self, relation: Relation) -> Row {
        Row { relation, ..self }
    }

    pub const fn when(self, mode: Mode) -> Row {
        Row { mode, ..self }
    }

    pub const fn cure(self, cure: Cure) -> Row {
        Row { cure, ..self }
    }

    pub fn needs_same_registers(&self) -> bool {
        self.producer.1 != RUNS && self.consumer.1 != RUNS
    }
}

/// Which count of [`Distance::ByPasses`] is a producer's.
#[inline]
pub(super) fn passes_index(producer: &Instruction) -> usize {
    producer.passes().clamp(2, 16).ilog2() as usize - 1
}

impl Gap {
    /// Its length after a producer. A gap that is not there never runs out.
    #[inline(always)]
    pub fn length(&self, producer: &Instruction) -> u8 {
        match *self {
            Gap::None => u8::MAX,
            Gap::WaitStates(distance) | Gap::Instructions(distance, _) => match distance {
                Distance::Fixed(count) => count,
                Distance::ByPasses(counts) => counts[passes_index(producer)],
                Distance::BySlots(more) => producer.valu_slots() as u8 + more,
            },
        }
    }
}
