//! The counters of each generation, and the instructions that wait for them.

use std::cell::OnceCell;

use gfxasm_isa::{Form, Instruction, Isa, Spelled, Trait};

use crate::spelling::form_where;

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
    has_store_counter: bool,
    largest: [u8; COUNT],
    /// The instruction that waits for each counter alone, and last the one that names them.
    forms: [OnceCell<Option<Form>>; COUNT + 1],
}

impl Counters {
    pub fn of(isa: Isa) -> Counters {
        let since = |major| isa.processor().is_at_least(major, 0);
        let largest = ROWS.map(|(counter, ..)| match counter {
            Export | Ray => 7,
            Scalar => 31,
            Load if !since(9) => 15,
            Lds if !since(10) => 15,
            _ => 63,
        });
        Counters { isa, are_split: since(12), has_store_counter: since(10), largest, forms: Default::default() }
    }

    /// The counter that does this one's job here.
    #[inline]
    pub fn folded(&self, counter: Counter) -> Counter {
        match counter {
            Store if !self.has_store_counter => Load,
            Sample | Ray if !self.are_split => Load,
            Scalar if !self.are_split => Lds,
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
        let is_pair =
            instruction.has(Trait::WaitsLds) && instruction.form().has_any(&[Trait::WaitsLoad, Trait::WaitsStore]);
        for (counter, own, name, _) in ROWS {
            let largest = u32::from(self.largest(counter));
            let count = match instruction.has(own) {
                true => instruction.immediate().map(|bits| if is_pair && counter != Lds { bits >> 8 } else { bits }),
                false if name.is_empty() => None,
                false => instruction.counters().find(|field| field.0 == name).map(|field| field.1),
            };
            if let Some(count) = count.map(|count| count & largest).filter(|&count| count < largest) {
                wait.require(counter, count as u8);
            }
        }
        wait
    }

    fn form_with(&self, index: usize, own: Trait) -> Option<Form> {
        let is_alone = |form: Form| WAITS.iter().all(|&other| form.has(other) == (other == own));
        *self.forms[index].get_or_init(|| form_where(&self.isa, is_alone))
    }

    /// The lines of source for a wait.
    pub fn spell(&self, wait: Wait) -> Vec<String> {
        let (mut lines, mut named) = (Vec::new(), String::new());
        for (counter, count) in wait.counts() {
            if !self.are_split && counter != Store {
                named += &format!(" {}({count})", self.name(counter));
            } else if let Some(form) = self.form_with(counter as usize, ROWS[counter as usize].1) {
                let register = if form.operands().len() > 1 { "null, " } else { "" };
                lines.push(format!("{} {register}{count:#x}", form.name().text()));
            }
        }
        if !named.is_empty() {
            lines.extend(self.form_with(COUNT, Trait::WaitsNamed).map(|form| format!("{}{named}", form.name().text())));
        }
        lines
    }
}
