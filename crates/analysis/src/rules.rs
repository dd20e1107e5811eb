//! The catalogue of rules, and how the evidence for a rule decides what its findings are.

use crate::{Severity, agreement, hazards, loading, slips, structure, waits};

/// How good the evidence is that code which breaks a rule goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// A manual states the rule, an erratum confirms it, or the fault can be proven from the code.
    Error,
    /// The code is likely wrong, but that cannot be proven.
    Warning,
    /// Only a compiler keeps the rule, and the manual is silent or says otherwise. It applies under `--strict`.
    Caution,
    /// The code is right, and could be faster. It applies under `--advice`.
    Advice,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// In lower case with hyphens. Users' scripts and sources hold it, so it never changes.
    pub name: &'static str,
    pub level: Level,
    /// The rules that this one was split from. Allowing one of them allows this one too.
    pub former_names: &'static [&'static str],
    /// What is wrong, in a sentence.
    pub summary: &'static str,
}

impl Rule {
    pub(crate) const fn new(name: &'static str, level: Level, summary: &'static str) -> Rule {
        Rule { name, level, former_names: &[], summary }
    }

    pub(crate) const fn formerly(self, former_names: &'static [&'static str]) -> Rule {
        Rule { former_names, ..self }
    }

    /// The worst that a finding of it can be, where it applies.
    pub fn severity(&self) -> Severity {
        match self.level {
            Level::Error | Level::Caution => Severity::Error,
            Level::Warning => Severity::Warning,
            Level::Advice => Severity::Advice,
        }
    }

    /// Whether a user who writes this name means this rule, among others perhaps.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.former_names.contains(&name)
    }
}

/// Defines a static for each rule, and `RULES` with them all.
macro_rules! rules {
    ($($item:ident $name:literal $level:ident $(formerly $former:literal)* $summary:literal)*) => {
        $(pub static $item: $crate::Rule =
            $crate::Rule::new($name, $crate::Level::$level, $summary).formerly(&[$($former),*]);)*
        pub(crate) static RULES: &[&$crate::Rule] = &[$(&$item),*];
    };
}
pub(crate) use rules;

/// The rules under their headings.
pub fn groups() -> [(&'static str, Vec<&'static Rule>); 7] {
    [
        ("Wait counters", waits::RULES.to_vec()),
        ("Wait states and hazards", hazards::rules()),
        ("Code, descriptor and metadata", agreement::RULES.to_vec()),
        ("Kernels that will not load", loading::RULES.to_vec()),
        ("Slips of an edit", slips::RULES.to_vec()),
        ("Control flow", structure::RULES.to_vec()),
        ("Found only by `run --sanitize`", crate::running::RULES.to_vec()),
    ]
}

pub fn all() -> Vec<&'static Rule> {
    groups().into_iter().flat_map(|(_, rules)| rules).collect()
}

/// The rule of this name, and those that were split from it.
pub fn named(name: &str) -> Vec<&'static Rule> {
    all().into_iter().filter(|rule| rule.answers_to(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Finding;
    use crate::findings::Findings;

    rules! {
        KEPT "whole" Error "What the manual says."
        SPLIT "part" Caution formerly "whole" "What only the compiler says."
    }

    #[test]
    fn a_caution_is_an_error_under_strict_and_otherwise_nothing() {
        let found = |is_strict| {
            let mut findings = Findings { is_strict, ..Findings::default() };
            findings.extend(RULES.iter().map(|rule| Finding::new(rule, 0, String::new())));
            Vec::from_iter(findings.kept.iter().map(|finding| (finding.rule.name, finding.severity)))
        };
        assert_eq!(found(false), [("whole", Severity::Error)]);
        assert_eq!(found(true), [("whole", Severity::Error), ("part", Severity::Error)]);
    }

    #[test]
    fn a_former_name_covers_the_part_and_not_the_reverse() {
        assert!(SPLIT.answers_to("whole") && !KEPT.answers_to("part"));
    }

    #[test]
    fn every_released_name_still_names_a_rule() {
        for name in include_str!("../tests/released-rules.txt").lines() {
            assert!(!named(name).is_empty(), "{name}");
        }
    }
}
