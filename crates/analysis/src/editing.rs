//! The checks of a source that may have errors, as one does that is being edited.
//!
//! The editor assembles it once, going on after errors, and keeps the assembly for its later questions.

use std::collections::HashSet;

use gfxasm_asm::{Assembly, Severity};

pub use crate::fix::one::{cure, has_cure};
pub use crate::source::LineFinder;
use crate::source::report_with_lines;
use crate::{Checker, Options, Report, agreement, loading, structure};

/// Gives `look` the relocatable object of an assembly that has a source map. None if it has no object.
pub fn look_at<T>(
    assembly: &Assembly,
    options: &Options,
    look: impl FnOnce(&Checker, &LineFinder) -> Result<T, String>,
) -> Option<Result<T, String>> {
    let map = assembly.source_map.as_ref().filter(|_| !assembly.output.is_empty())?;
    Some(Checker::new(&assembly.output, options).and_then(|checker| look(&checker, &LineFinder::new(map, &checker))))
}

/// The findings, without those that may only follow from the assembler's errors.
pub fn report_so_far(assembly: &Assembly, checker: &Checker, lines: &LineFinder) -> Result<Report, String> {
    let mut report = report_with_lines(checker, lines)?;
    if assembly.failed {
        let errors = assembly.diagnostics.iter().filter(|it| it.severity == Severity::Error);
        let places = errors.filter_map(|it| it.place.as_ref());
        let wrong_lines: HashSet<_> = places.clone().map(|it| (&it.file, it.line)).collect();
        // A wrong directive may have left a descriptor without one of its values.
        let has_wrong_directive = places.into_iter().any(|it| it.text.trim_start().starts_with('.'));
        let of_descriptors = if has_wrong_directive { agreement::RULES } else { &[] };
        report.findings.retain(|located| {
            // The first two groups are about what a file lacks, and a wrong statement is lacking.
            let is_of_a_lack = structure::RULES
                .iter()
                .chain(loading::RULES)
                .chain(of_descriptors)
                .any(|&rule| rule == located.finding.rule);
            !is_of_a_lack && located.at.place.as_ref().is_none_or(|it| !wrong_lines.contains(&(&it.file, it.line)))
        });
    }
    Ok(report)
}
