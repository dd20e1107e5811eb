//! The counters of each generation, and the instructions that wait for them.

use gfxasm_isa::schema::gather;
use gfxasm_isa::{Instruction, Isa, Spelled, Table, Trait};

use crate::described::{count_for, plain_form, value_of};

/// Named as on gfx12. Earlier processors fold several into one: see [`Counters::folded`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Counter {
    Load,
    Store,
    Sample,
    Ray,
    Export,
    Lds,
    Scalar,
    Async,
    Tensor,
    Address,
}

use Counter::*;

const COUNT: usize = 10;

/// Each counter, the trait of the instruction that waits for it, and its name before gfx12 and from then on.
const ROWS: [(Counter, Trait, &str, &str); COUNT] = [
    (Load, Trait::WaitsLoad, "vmcnt", "loadcnt"),
    (Store, Trait::WaitsStore, "vscnt", "storecnt"),
    (Sample, Trait::WaitsSample, "", "samplecnt"),
    (Ray, Trait::WaitsRay, "", "bvhcnt"),
    (Export, Trait::WaitsExport, "expcnt", "expcnt"),
    (Lds, Trait::WaitsLds, "lgkmcnt", "dscnt"),
    (Scalar, Trait::WaitsScalar, "", "kmcnt"),
    (Async, Trait::WaitsAsync, "", "asynccnt"),
    (Tensor, Trait::WaitsTensor, "", "tensorcnt"),
    (Address, Trait::WaitsAddress, "", "xcnt"),
];

const WAITS: [Trait; COUNT + 2] = {
    let (mut traits, mut index) = ([Trait::WaitsNamed; COUNT + 2], 0);
    while index < COUNT {
        traits[index] = ROWS[index].1;
        index += 1;
    }
    traits[COUNT] = Trait::WaitsIdle;
    traits
};

/// For each counter, the count that is waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wait([Option<u8>; COUNT]);

impl Wait {
    pub const IDLE: Wait = Wait([Some(0); COUNT]);

    pub fn get(&self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }

    pub fn require(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = Some(self.get(counter).map_or(count, |old| old.min(count)));
    }

    pub fn counts(self) -> impl Iterator<Item = (Counter, u8)> {
        ROWS.into_iter().filter_map(move |(counter, ..)| Some((counter, self.get(counter)?)))
    }
}

pub(crate) struct Counters {
    isa: Isa,
    /// Whether each counter has a wait of its own, as from gfx12 on.
    pub are_split: bool,
    /// Zero for a counter that the processor lacks.
    largest: [u8; COUNT],
    /// Each counter's bits in the wait that names several.
    masks: [u32; COUNT],
}

impl Counters {
    pub fn of(isa: Isa) -> Counters {
        let largest = |name| value_of(&isa, Table::WaitCounters, name);
        let are_split = largest(ROWS[Load as usize].3).is_some();
        let largest = ROWS.map(|(_, _, old, new)| largest(if are_split { new } else { old }).unwrap_or(0) as u8);
        let masks = ROWS.map(|(_, _, old, _)| value_of(&isa, Table::Counters, old).unwrap_or(0));
        Counters { isa, are_split, largest, masks }
    }

    pub fn has(&self, counter: Counter) -> bool {
        self.largest(counter) > 0
    }

    /// The counter that does this one's job here.
    #[inline]
    pub fn folded(&self, counter: Counter) -> Counter {
        match counter {
            Store | Sample | Ray if !self.has(counter) => Load,
            Scalar if !self.has(counter) => Lds,
            _ => counter,
        }
    }

    /// A wave stalls before a counter would pass this.
    pub fn largest(&self, counter: Counter) -> u8 {
        self.largest[counter as usize]
    }

    pub fn name(&self, counter: Counter) -> &'static str {
        let (_, _, old, new) = ROWS[counter as usize];
        if self.are_split { new } else { old }
    }

    #[inline]
    pub fn wait_of(&self, instruction: &Instruction) -> Option<Wait> {
        if instruction.form().has_any(&WAITS) {
            return Some(self.read(instruction));
        }
        let count = instruction.has(Trait::Interpolation).then(|| instruction.modifier("wait_exp"))??;
        let mut wait = Wait::default();
        wait.require(Export, count as u8);
        Some(wait)
    }

    fn read(&self, instruction: &Instruction) -> Wait {
        if instruction.has(Trait::WaitsIdle) || (self.are_split && instruction.has(Trait::WaitsNamed)) {
            return Wait::IDLE;
        }
        let mut wait = Wait::default();
        let mut require = |counter: Counter, count: u32| {
            let largest = self.largest(counter);
            if count as u8 & largest < largest {
                wait.require(counter, count as u8 & largest);
            }
        };
        if instruction.has(Trait::WaitsNamed) {
            let bits = instruction.immediate().unwrap_or(0);
            for (row, &mask) in ROWS.iter().zip(&self.masks).filter(|(_, mask)| **mask != 0) {
                require(row.0, gather(bits, mask));
            }
        } else {
            ROWS.iter()
                .for_each(|row| count_for(instruction, row.1).into_iter().for_each(|count| require(row.0, count)));
        }
        wait
    }

    /// The lines of source for a wait.
    pub fn spell(&self, wait: Wait) -> Vec<String> {
        let (mut lines, mut named) = (Vec::new(), String::new());
        for (counter, count) in wait.counts() {
            if !self.are_split && counter != Store {
                named += &format!(" {}({count})", self.name(counter));
            } else if let Some(form) = plain_form(&self.isa, ROWS[counter as usize].1) {
                let register = if form.operands().len() > 1 { "null, " } else { "" };
                lines.push(format!("{} {register}{count:#x}", form.name().text()));
            }
        }
        if !named.is_empty() {
            lines.extend(plain_form(&self.isa, Trait::WaitsNamed).map(|form| format!("{}{named}", form.name().text())));
        }
        lines
    }
}
