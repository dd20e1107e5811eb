//! Gathers findings, within bounds.

use crate::limits::FINDINGS;
use crate::structure::NOT_CHECKED;
use crate::{Finding, Rule, Severity};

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
}

impl Findings<'_> {
    pub fn push(&mut self, finding: Finding) {
        if self.allowed.iter().all(|rule| rule.name != finding.rule.name) && self.quota.admits(&finding, 1) {
            self.kept.push(finding);
        }
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}
