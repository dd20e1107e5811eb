//! The catalogue of rules.

use crate::{Severity, hazards};

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// In lower case with hyphens. Users' scripts and sources hold it, so it never changes.
    pub name: &'static str,
    /// The worst that a finding of it can be. Advice is given only when it is asked for.
    pub severity: Severity,
    /// What is wrong, in a sentence.
    pub summary: &'static str,
}

pub fn all() -> Vec<&'static Rule> {
    hazards::rules()
}

pub fn named(name: &str) -> Option<&'static Rule> {
    all().into_iter().find(|rule| rule.name == name)
}
