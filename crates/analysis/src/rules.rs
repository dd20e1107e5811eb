//! The catalogue of rules.

use crate::{Severity, agreement, hazards, loading, structure, waits};

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// In lower case with hyphens. Users' scripts and sources hold it, so it never changes.
    pub name: &'static str,
    /// The worst that a finding of it can be. Advice is given only when it is asked for.
    pub severity: Severity,
    /// What is wrong, in a sentence.
    pub summary: &'static str,
}

/// Defines a static for each rule, and `RULES` with them all.
macro_rules! rules {
    ($($item:ident $name:literal $severity:ident $summary:literal)*) => {
        $(pub(crate) static $item: $crate::Rule =
            $crate::Rule { name: $name, severity: $crate::Severity::$severity, summary: $summary };)*
        pub(crate) static RULES: &[&$crate::Rule] = &[$(&$item),*];
    };
}
pub(crate) use rules;

/// The rules under their headings.
pub fn groups() -> [(&'static str, Vec<&'static Rule>); 5] {
    [
        ("Wait counters", waits::RULES.to_vec()),
        ("Wait states and hazards", hazards::rules()),
        ("Code, descriptor and metadata", agreement::RULES.to_vec()),
        ("Kernels that will not load", loading::RULES.to_vec()),
        ("Control flow", structure::RULES.to_vec()),
    ]
}

pub fn all() -> Vec<&'static Rule> {
    groups().into_iter().flat_map(|(_, rules)| rules).collect()
}

pub fn named(name: &str) -> Option<&'static Rule> {
    all().into_iter().find(|rule| rule.name == name)
}
