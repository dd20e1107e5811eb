//! The distinct instructions of some functions. Code repeats itself, so what follows from an instruction alone is worked
//! out once.

use std::ops::Range;

use gfxasm_isa::{Access, Instruction};

use crate::Footprint;
use crate::patterns::{Key, Patterns, key_of};

/// A larger table would leave the processor's cache.
const MOST_SLOTS: usize = 1 << 16;
/// About so many patterns are in a compiled program.
const USUAL_PATTERNS: usize = 800;

/// Holds the accesses and the patterns of one processor's instructions.
#[derive(Clone, Debug, Default)]
pub struct InstructionPool {
    /// By the hash of a key, the last record made for it. It may be out of date, so the keys are compared.
    slots: Vec<u32>,
    records: Vec<Record>,
    accesses: Vec<Access>,
    patterns: Patterns,
}

#[derive(Clone, Debug)]
struct Record {
    key: Key,
    pooled: Pooled,
    footprint: Footprint,
}

#[derive(Clone, Debug)]
pub(crate) struct Pooled {
    record: u32,
    pub pattern: u32,
    accesses: Range<u32>,
}

impl InstructionPool {
    /// With room for so many distinct instructions. Room that is not used costs nothing, and growing costs much.
    pub fn with_capacity(count: usize) -> InstructionPool {
        let count = count.min(MOST_SLOTS);
        InstructionPool {
            slots: Vec::new(),
            records: Vec::with_capacity(count),
            accesses: Vec::with_capacity(5 * count),
            patterns: Patterns::with_capacity((count / 4).min(USUAL_PATTERNS)),
        }
    }

    pub fn instruction_count(&self) -> usize {
        self.records.len()
    }

    /// Patterns are numbered from 0 up to this.
    pub fn pattern_count(&self) -> usize {
        self.patterns.count()
    }

    /// Keeps their memory, and the patterns.
    pub fn forget_instructions(&mut self) {
        self.records.clear();
        self.accesses.clear();
    }

    /// Makes the table large enough for a function of so many instructions.
    pub(crate) fn prepare(&mut self, count: usize) {
        let slots = (2 * (self.records.len() + count)).next_power_of_two().min(MOST_SLOTS);
        if slots > self.slots.len() {
            self.slots = vec![0; slots];
            for (number, record) in (0..).zip(&self.records) {
                self.slots[slot_of(record.key, slots)] = number;
            }
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, instruction: &Instruction, bank: u8) -> Pooled {
        let key = key_of(instruction.bits(), instruction, bank);
        let slot = slot_of(key, self.slots.len());
        match self.records.get(self.slots[slot] as usize) {
            Some(known) if known.key == key => known.pooled.clone(),
            _ => self.add_new(slot, key, instruction, bank),
        }
    }

    #[inline(never)]
    fn add_new(&mut self, slot: usize, key: Key, instruction: &Instruction, bank: u8) -> Pooled {
        let (record, first) = (self.records.len() as u32, self.accesses.len() as u32);
        let pooled = Pooled { record, pattern: 0, accesses: first..first };
        let new = self.records.push_mut(Record { key, pooled, footprint: Footprint::default() });
        new.pooled.pattern = self.patterns.add(instruction, bank, &mut self.accesses, &mut new.footprint);
        new.pooled.accesses.end = self.accesses.len() as u32;
        self.slots[slot] = record;
        new.pooled.clone()
    }

    #[inline(always)]
    pub(crate) fn accesses(&self, pooled: &Pooled) -> &[Access] {
        &self.accesses[pooled.accesses.start as usize..pooled.accesses.end as usize]
    }

    #[inline(always)]
    pub(crate) fn footprint(&self, pooled: &Pooled) -> &Footprint {
        &self.records[pooled.record as usize].footprint
    }
}

/// `slots` is a power of two.
#[inline(always)]
fn slot_of((low, middle, high): Key, slots: usize) -> usize {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    ((low ^ low >> 29 ^ (middle ^ high).wrapping_mul(GOLDEN)).wrapping_mul(GOLDEN) >> 48) as usize & (slots - 1)
}
