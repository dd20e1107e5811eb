//! Gathers findings, within bounds.

use crate::limits::FINDINGS;
use crate::structure::NOT_CHECKED;
use crate::{Finding, Level, Rule, Severity};

/// How many findings have been offered. Errors count apart, so that a flood of warnings cannot hide one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quota {
    errors: usize,
    others: usize,
    pub is_exceeded: bool,
}

impl Quota {
    pub fn admits(&mut self, finding: &Finding, weight: usize) -> bool {
        let used = if finding.severity == Severity::Error { &mut self.errors } else { &mut self.others };
        let has_room = *used < FINDINGS;
        *used = used.saturating_add(weight);
        self.is_exceeded |= !has_room;
        has_room
    }

    /// What tells the user that findings were left out.
    pub fn notice(&self) -> Option<Finding> {
        let message =
            || format!("further findings are left out: at most {FINDINGS} errors and as many others are listed");
        self.is_exceeded.then(|| Finding::new(&NOT_CHECKED, 0, message()))
    }
}

/// The findings in one function.
#[derive(Default)]
pub(crate) struct Findings<'a> {
    pub kept: Vec<Finding>,
    pub quota: Quota,
    /// The rules to leave out.
    pub allowed: &'a [&'static Rule],
    /// Whether the cautions apply.
    pub is_strict: bool,
}

impl Findings<'_> {
    /// Whether findings of a rule are kept. A check must not go on as if one that is not had been cured, since that
    /// could hide another.
    pub fn wants(&self, rule: &Rule) -> bool {
        (self.is_strict || rule.level != Level::Caution) && self.allowed.iter().all(|allowed| allowed.name != rule.name)
    }

    pub fn push(&mut self, finding: Finding) {
        if self.wants(finding.rule) && self.quota.admits(&finding, 1) {
            self.kept.push(finding);
        }
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}
