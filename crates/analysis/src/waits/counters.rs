//! The counters of each generation, and the instructions that wait for them.

pub(crate) use gfxasm_isa::Counter;
use gfxasm_isa::schema::{Name, gather};
use gfxasm_isa::{Instruction, Isa, Operation, Spelled, Table, Trait};

use crate::described::{plain_form, value_of, wait_line};

const COUNT: usize = Counter::ALL.len();

/// For each counter, the count that is waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wait([Option<u8>; COUNT]);

impl Wait {
    pub const IDLE: Wait = Wait([Some(0); COUNT]);

    pub fn get(&self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }

    pub fn require(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = Some(self.get(counter).map_or(count, |old| old.min(count)));
    }

    pub fn counts(self) -> impl Iterator<Item = (Counter, u8)> {
        Counter::ALL.iter().filter_map(move |&counter| Some((counter, self.get(counter)?)))
    }
}

pub struct Counters {
    pub(super) isa: Isa,
    /// Whether each counter has a wait of its own, as from gfx12 on.
    pub are_split: bool,
    /// Zero for a counter that the processor lacks.
    largest: [u8; COUNT],
    names: [Name; COUNT],
    /// Each counter's bits in the wait that names several.
    masks: [u32; COUNT],
}

impl Counters {
    pub fn of(isa: Isa) -> Counters {
        let (mut largest, mut names, mut masks) = ([0; COUNT], [Name::default(); COUNT], [0; COUNT]);
        for counter in isa.names(Table::WaitCounters) {
            let at = counter.value as usize;
            (largest[at], names[at]) = (counter.high, counter.name);
            masks[at] = value_of(&isa, Table::Counters, counter.name.text()).unwrap_or(0);
        }
        Counters { isa, are_split: largest[Counter::Scalar as usize] > 0, largest, names, masks }
    }

    pub fn has(&self, counter: Counter) -> bool {
        self.largest(counter) > 0
    }

    /// The counter that does this one's job here.
    #[inline]
    pub fn folded(&self, counter: Counter) -> Counter {
        match counter {
            Counter::Store | Counter::Sample | Counter::Ray if !self.has(counter) => Counter::Load,
            Counter::Scalar if !self.has(counter) => Counter::Lds,
            _ => counter,
        }
    }

    /// A wave stalls before a counter would pass this.
    pub fn largest(&self, counter: Counter) -> u8 {
        self.largest[counter as usize]
    }

    pub fn name(&self, counter: Counter) -> &'static str {
        self.names[counter as usize].text()
    }

    #[inline]
    pub fn wait_of(&self, instruction: &Instruction) -> Option<Wait> {
        if instruction.has(Trait::Waits) || instruction.awaits() != Counter::None {
            self.read(instruction)
        } else {
            None
        }
    }

    #[inline(never)]
    fn read(&self, instruction: &Instruction) -> Option<Wait> {
        let mut wait = Wait::default();
        let mut require = |counter: Counter, count: u32| {
            // A wait for the largest count is how an instruction that only waits leaves a counter out.
            let (largest, count) = (self.largest(counter), count as u8 & self.largest(counter));
            if count < largest || !instruction.has(Trait::Waits) {
                wait.require(counter, count);
            }
        };
        match instruction.operation() {
            Operation::SWaitIdle => return Some(Wait::IDLE),
            Operation::SWaitcnt if self.are_split => return Some(Wait::IDLE),
            Operation::SWaitcnt => {
                let named = Counter::ALL.iter().zip(self.masks).filter(|(_, mask)| *mask != 0);
                let counts = instruction.immediate().unwrap_or(0);
                named.for_each(|(&counter, mask)| require(counter, gather(counts, mask)));
            }
            _ if instruction.awaits() == Counter::None => return None,
            _ => instruction.awaited().for_each(|(counter, count)| require(counter, count)),
        }
        Some(wait)
    }

    /// The lines of source for a wait.
    pub fn spell(&self, wait: Wait) -> Vec<String> {
        let (mut lines, mut named) = (Vec::new(), String::new());
        for (counter, count) in wait.counts() {
            if !self.are_split && counter != Counter::Store {
                named += &format!(" {}({count})", self.name(counter));
            } else {
                lines.extend(wait_line(&self.isa, counter, &format!("{count:#x}")));
            }
        }
        let all = plain_form(&self.isa, Operation::SWaitcnt, Counter::None).filter(|_| !named.is_empty());
        lines.extend(all.map(|form| format!("{}{named}", form.name().text())));
        lines
    }
}
