//! Keeps the text of many findings to about a screen for each file.
//!
//! The first finding of each rule and severity in a file is always shown, so that no kind of fault is hidden.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use gfxasm_render::{Cell, Ink, Page, write_table};

use crate::limits::{FULL_LINES, REPEAT_LINES, REPEATS};
use crate::{Located, Severity};

/// The findings of a rule at one severity.
type Heading = (&'static str, Severity);

#[derive(Debug, Default)]
pub struct Folding {
    /// How many findings there were in all files, and how many were shown.
    counts: BTreeMap<Heading, (usize, usize)>,
    file: String,
    shown_in_file: HashMap<Heading, usize>,
    lines_in_file: usize,
}

impl Folding {
    /// What to show of a finding in `file`, whose whole text `render` makes.
    pub fn text(&mut self, file: &str, located: &Located, render: impl FnOnce() -> String) -> String {
        if self.file != file {
            *self = Folding { counts: std::mem::take(&mut self.counts), file: file.into(), ..Folding::default() };
        }
        let heading = (located.finding.rule.name, located.finding.severity);
        let ((found, shown), shown_in_file) =
            (self.counts.entry(heading).or_default(), self.shown_in_file.entry(heading).or_default());
        *found += 1;
        if *shown_in_file >= if self.lines_in_file < REPEAT_LINES { REPEATS } else { 1 } {
            return String::new();
        }
        (*shown, *shown_in_file) = (*shown + 1, *shown_in_file + 1);
        let most_lines = if self.lines_in_file < FULL_LINES { usize::MAX } else { 1 };
        let text: String = render().split_inclusive('\n').take(most_lines).collect();
        self.lines_in_file += text.lines().count();
        text
    }

    /// The count for each rule, the worst first, if any finding was left out.
    pub fn summary(&self, coloured: bool) -> String {
        let left_out: usize = self.counts.values().map(|(found, shown)| found - shown).sum();
        let mut page = Page::new(coloured);
        if left_out > 0 {
            let mut counts = Vec::from_iter(&self.counts);
            counts.sort_by_key(|&(&(_, severity), &(found, _))| Reverse((severity, found)));
            let row = |(&(rule, severity), &(found, shown)): (&Heading, &(usize, usize))| -> Vec<Cell> {
                vec![found.into(), shown.into(), severity.name().into(), rule.into()]
            };
            page.line(Ink::Plain, "");
            let rows = Vec::from_iter(counts.into_iter().map(row));
            write_table(&mut page, "", &[">found", ">shown", "severity", "rule"], &rows);
            page.line(Ink::Plain, format_args!("--all shows {left_out} more"));
        }
        page.text
    }
}
