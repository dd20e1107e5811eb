//! What the checker finds.

use std::fmt;

use gfxasm_analysis::{Report, Spot};

use crate::{Location, Severity};

/// A missing wait, a hazard, or a disagreement of code, descriptor and metadata. It displays as one line.
///
/// ```
/// let source = "f: global_load_dword v1, v0, s[0:1]\n v_mov_b32 v2, v1\n s_endpgm";
/// let findings = gfxasm::Assembler::new().target("gfx942".parse()?).check(source)?;
/// assert_eq!(findings[0].site.location.as_ref().unwrap().line, 2);
/// assert_eq!(findings[0].fix, ["s_waitcnt vmcnt(0)"]);
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name, which does not change between versions.
    pub rule: &'static str,
    /// A warning is what cannot be proven.
    pub severity: Severity,
    /// One line. Its wording may change between versions.
    pub message: String,
    /// The function's symbol; empty for code that has none.
    pub function: String,
    /// The instruction that goes wrong. What concerns a whole kernel is at its start.
    pub site: Site,
    /// The earlier instruction that it comes too soon after.
    pub cause: Option<Site>,
    /// The lines of source that cure it when they are put right before the site.
    pub fix: Vec<String>,
}

/// An instruction that a [`Finding`] names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// In bytes from the start of the function.
    pub offset: u64,
    /// Its text.
    pub instruction: String,
    /// Its place, if a source was checked.
    pub location: Option<Location>,
}

impl Severity {
    pub(crate) fn of(severity: gfxasm_analysis::Severity) -> Severity {
        match severity {
            gfxasm_analysis::Severity::Error => Severity::Error,
            gfxasm_analysis::Severity::Warning => Severity::Warning,
            gfxasm_analysis::Severity::Advice => Severity::Advice,
        }
    }
}

impl Finding {
    pub(crate) fn all_in(report: &Report) -> Vec<Finding> {
        let site = |spot: &Spot| Site {
            offset: spot.offset,
            instruction: spot.instruction.clone(),
            location: spot.place.as_ref().map(Location::of),
        };
        let findings = report.findings.iter().map(|located| Finding {
            rule: located.finding.rule.name,
            severity: Severity::of(located.finding.severity),
            message: located.finding.message.clone(),
            function: located.function.clone(),
            site: site(&located.at),
            cause: located.related.as_ref().map(site),
            fix: located.finding.fix.clone(),
        });
        findings.collect()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.site.location {
            Some(Location { file, line, column }) => write!(formatter, "{}:{line}:{column}", file.escape_debug())?,
            None => write!(formatter, "{}+{:#x}", self.function.escape_debug(), self.site.offset)?,
        }
        write!(formatter, ": {}: {} [{}]", self.severity, self.message, self.rule)
    }
}
