//! What `explain` asks of the checker: more about a rule than its summary, and the counters of an instruction.

use gfxasm_isa::{Counter, Instruction, Unit};

use crate::waits::counters::Counters;
use crate::{Level, Rule, hazards};

/// The names of the counters that hold an instruction until it is complete.
pub fn counters_of(instruction: &Instruction) -> Vec<&'static str> {
    let (counters, own) = (Counters::of(*instruction.isa()), instruction.pending_counter());
    let all = [own].into_iter().chain((instruction.unit() == Unit::Flat).then_some(Counter::Lds));
    all.filter(|_| own != Counter::None).map(|counter| counters.name(counters.folded(counter))).collect()
}

/// The names of rules, and how to mend code that breaks them. Hazards are not here: their rows say it.
fn cures() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("cures.tsv").lines().filter_map(|line| line.split_once('\t'))
}

impl Rule {
    /// Headings, each with its paragraphs.
    pub fn details(&self) -> Vec<(&'static str, Vec<String>)> {
        let level = match self.level {
            Level::Error => "An error: a manual or an erratum states the rule, or the code proves the fault.",
            Level::Warning => "A warning: the code is likely wrong, but that cannot be proven.",
            Level::Caution => "An error with `--strict`, and otherwise nothing: only a compiler keeps the rule.",
            Level::Advice => "Advice, with `--advice`: the code is right, and could be faster.",
        };
        let cure = cures().filter(|(names, _)| names.split(' ').any(|name| name == self.name));
        let (evidence, cases) = hazards::explained(self.name).unzip();
        let (name, comment) = (self.name, crate::ALLOW_COMMENT);
        let silence = format!("`--allow {name}` for a whole run, or the comment `; {comment} {name}` on the line.");
        let mut all = vec![
            ("Level", [level.into()].into_iter().chain(evidence).collect()),
            ("Cases", cases.unwrap_or_default()),
            ("Cure", cure.map(|(_, cure)| cure.into()).collect()),
            ("To silence it", vec![silence]),
        ];
        all.retain(|(_, paragraphs): &(_, Vec<String>)| !paragraphs.is_empty());
        all
    }
}

#[test]
fn every_cure_is_for_a_rule() {
    for name in cures().flat_map(|(names, _)| names.split(' ')) {
        assert!(crate::rules::all().iter().any(|rule| rule.name == name), "{name}");
    }
}
