//! What a check finds.

use crate::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The code is right, and could be faster.
    Advice,
    /// The code may be wrong, but that cannot be proven.
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Advice => "advice",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Of the instruction that goes wrong. What concerns a whole kernel is at its start.
    pub address: u64,
    /// Of the earlier instruction that it comes too soon after, in the same function.
    pub related: Option<u64>,
    pub message: String,
    /// The lines of source that cure it when they are put right before the instruction at `address`.
    pub fix: Vec<String>,
}

impl Finding {
    pub fn new(rule: &'static Rule, address: u64, message: String) -> Finding {
        Finding { rule, severity: rule.severity(), address, related: None, message, fix: Vec::new() }
    }

    pub fn after(self, related: u64) -> Finding {
        Finding { related: Some(related), ..self }
    }

    pub fn fixed_by(self, fix: Vec<String>) -> Finding {
        Finding { fix, ..self }
    }

    /// Makes a warning of an error that cannot be proven.
    pub fn unproven_if(self, is_unproven: bool) -> Finding {
        Finding { severity: if is_unproven { self.severity.min(Severity::Warning) } else { self.severity }, ..self }
    }
}
