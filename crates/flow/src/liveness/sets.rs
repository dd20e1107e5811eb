//! Sets of registers as liveness makes them, and as a reader is told of them.

use std::ops::Range;

use gfxasm_isa::{Access, Isa, REGISTER_COUNT, RegisterFile, Registers, SCC, Spelled, Value};

use crate::RegisterSet;

impl RegisterSet {
    /// Those of a file with these numbers, as far as the file goes.
    pub fn of(file: RegisterFile, numbers: Range<usize>) -> RegisterSet {
        let (all, mut set) = (Access::numbers_of(file), RegisterSet::default());
        if numbers.start < numbers.end.min(all.len()) {
            set.insert(all.start + numbers.start..all.start + numbers.end.min(all.len()));
        }
        set
    }

    pub fn everything() -> RegisterSet {
        let mut set = RegisterSet::default();
        set.insert(0..REGISTER_COUNT);
        set
    }

    pub fn intersection(&self, other: &RegisterSet) -> RegisterSet {
        self.without(&self.without(other))
    }

    /// The start of `numbers`, up to the last of them that is in the set.
    pub(super) fn span(&self, numbers: Range<usize>) -> Range<usize> {
        let last = self.short_runs().filter(|run| run.start < numbers.end && numbers.start < run.end).last();
        numbers.start..last.map_or(numbers.start, |last| last.end.min(numbers.end))
    }

    /// Its registers as runs that source can name: the special ones stand alone or in their pairs.
    pub fn named_runs(&self, isa: &Isa) -> Vec<Registers> {
        let mut named = Vec::new();
        for run in self.runs() {
            let end = run.first + run.count;
            let mut special =
                if run.file == RegisterFile::Scalar { isa.sgprs().end.clamp(run.first, end) } else { end };
            named.extend((special > run.first).then_some(Registers { count: special - run.first, ..run }));
            while special < end {
                let is_pair =
                    special.is_multiple_of(2) && special + 1 < end && !isa.register_name(special, 2).text().is_empty();
                let count = 1 + u16::from(is_pair);
                named.push(Registers { first: special, count, ..run });
                special += count;
            }
        }
        named
    }

    /// Such as `s[4:5], vcc, v[0:3], a7`.
    pub fn names(&self, isa: &Isa) -> String {
        let name = |run: Registers| if run == SCC { "scc".into() } else { isa.name_of(Value::Registers(run)) };
        Vec::from_iter(self.named_runs(isa).into_iter().map(name)).join(", ")
    }
}
