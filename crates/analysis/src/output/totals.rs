//! What a run of `check` has seen in all, which ends its output.

use gfxasm_render::counted;
use gfxasm_render::json::{self, StreamedList};
use gfxasm_render::object;
use serde::Serialize;

use crate::{Report, Severity};

/// A source can have thousands of errors, which standard error has already had.
const FAILURE_LINES: usize = 20;

#[derive(Debug, Default)]
pub struct Totals {
    pub errors: usize,
    warnings: usize,
    functions: usize,
    instructions: usize,
    unchecked: usize,
    in_baseline: usize,
    inputs: Vec<CheckedInput>,
    pub(super) failures: Vec<UncheckedFile>,
}

/// A source or a code object. A baseline needs to know even those without findings.
#[derive(Debug, Serialize)]
struct CheckedInput {
    input: String,
    file: String,
    processor: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub(super) struct UncheckedFile {
    pub file: String,
    pub message: String,
}

impl Totals {
    /// `input` is `file` with the entry of a container.
    pub fn add(&mut self, file: &str, input: &str, report: &Report) {
        self.errors += report.count(Severity::Error);
        self.warnings += report.count(Severity::Warning);
        self.functions += report.functions;
        self.instructions += report.instructions;
        self.unchecked += report.unchecked;
        self.in_baseline += report.in_baseline;
        let processor = report.processor.map(|processor| processor.name());
        self.inputs.push(CheckedInput { input: input.into(), file: file.into(), processor });
    }

    pub fn add_failure(&mut self, file: &str, why: &str) {
        let message = Vec::from_iter(why.lines().take(FAILURE_LINES)).join("\n");
        self.failures.push(UncheckedFile { file: file.into(), message });
    }

    /// Empty if nothing could be checked, where "0 errors" would mislead.
    pub fn last_line(&self) -> String {
        if !self.failures.is_empty() && self.functions == 0 {
            return String::new();
        }
        let (errors, warnings) = (counted(self.errors, "error"), counted(self.warnings, "warning"));
        let (instructions, functions) =
            (counted(self.instructions, "instruction"), counted(self.functions, "function"));
        let mut line = format!("{errors} and {warnings} in {instructions} of {functions}");
        for (count, noun, remark) in [
            (self.in_baseline, "finding", "in the baseline"),
            (self.unchecked, "instruction", "not checked"),
            (self.failures.len(), "file", "not checked in full"),
        ] {
            line.extend((count > 0).then(|| format!("; {} {remark}", counted(count, noun))));
        }
        line + "\n"
    }
}

/// The JSON that goes before the findings, which does not depend on the totals, and that after them.
pub fn json_log(totals: &Totals) -> (String, String) {
    json::around_list(&object! {
        findings: StreamedList,
        errors: totals.errors,
        warnings: totals.warnings,
        functions: totals.functions,
        instructions: totals.instructions,
        complete: totals.failures.is_empty(),
        unchecked: totals.unchecked,
        in_baseline: totals.in_baseline,
        inputs: &totals.inputs,
        failures: &totals.failures,
    })
}
