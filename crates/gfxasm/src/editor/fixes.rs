//! Quick fixes. Listing them is cheap, and the edits of one are worked out only when it is chosen.

use std::ops::Range;

use gfxasm_align::{CommonRun, common_runs};
use gfxasm_analysis::ALLOW_COMMENT;
use gfxasm_analysis::editing::{cure, has_cure};

use super::Document;
use super::problems::{Origin, Problem};
use super::text::Replacement;
use super::tokens::TokenKind;
use crate::{Error, Result, Severity};

/// Something that can be done about a problem.
pub struct QuickFix<'w> {
    /// What it does, for a menu.
    pub title: String,
    /// None for the one that cures all errors, as `check --fix` does.
    pub problem: Option<&'w Problem>,
    /// Whether it cures the problem, and does not only hide it.
    pub is_cure: bool,
    way: Way<'w>,
}

enum Way<'w> {
    Respell(&'w Problem, &'w str),
    Allow(&'w Problem, &'static str),
    CureOne(usize),
    CureAll,
}

impl<'w> Document<'w> {
    /// `check --fix` changes only the source itself, and only if the preprocessor does not come between.
    fn can_be_cured(&self) -> bool {
        self.text.identity == self.unit.root().identity && self.unit.input.headers.is_none()
    }

    /// The fixes for the problems on the lines that a stretch touches.
    pub fn quick_fixes(&self, bytes: Range<usize>) -> Vec<QuickFix<'w>> {
        let lines = self.text.line_at(bytes.start)..=self.text.line_at(bytes.end);
        let is_here = |it: &&Problem| {
            it.at.text.identity == self.text.identity && lines.contains(&self.text.line_at(it.at.bytes.start))
        };
        let mut fixes = Vec::new();
        for problem in self.unit.problems.iter().filter(is_here) {
            let mut offer = |title, is_cure, way| fixes.push(QuickFix { title, problem: Some(problem), is_cure, way });
            match &problem.origin {
                Origin::Assembler(words) => words
                    .iter()
                    .for_each(|word| offer(format!("Change to `{word}`"), true, Way::Respell(problem, word))),
                &Origin::Checker(index) => {
                    let located = &self.unit.findings[index];
                    if self.can_be_cured() && has_cure(located) {
                        let title = match &located.finding.fix[..] {
                            [] => "Give the kernel the registers that it uses".into(),
                            lines => format!("Fix with `{}`", lines.join("` and `")),
                        };
                        offer(title, true, Way::CureOne(index));
                    }
                    let rule = located.finding.rule.name;
                    if located.at.place.is_some() {
                        offer(format!("Allow `{rule}` on this line"), false, Way::Allow(problem, rule));
                    }
                }
            }
        }
        fixes
    }

    /// The fix for all errors that have a cure, if there are any.
    pub fn fix_all(&self) -> Option<QuickFix<'w>> {
        let mut errors = self.unit.findings.iter().filter(|it| Severity::of(it.finding.severity) == Severity::Error);
        let title = "Fix all missing waits, wait states and registers".into();
        (self.can_be_cured() && errors.any(has_cure)).then_some(QuickFix {
            title,
            problem: None,
            is_cure: true,
            way: Way::CureAll,
        })
    }

    /// What a fix changes. The error says why it is declined.
    pub fn edits_of(&self, fix: &QuickFix) -> Result<Vec<Replacement>> {
        let (unit, source) = (self.unit, self.text.for_assembler().as_bytes());
        // A source without errors must stay so.
        let assembler = gfxasm_asm::Options { goes_on_after_errors: unit.has_errors(), ..unit.assembler.clone() };
        let fixed = match fix.way {
            Way::Respell(problem, word) => return Ok(vec![self.respelling(problem, word)]),
            Way::Allow(problem, rule) => return Ok(vec![self.allowance(problem, rule)]),
            Way::CureOne(index) => unit
                .with_checker_options(|options| cure(source, &assembler, options, &unit.findings[index]))
                .map_err(Error::input)?,
            Way::CureAll => {
                let fixed =
                    unit.with_checker_options(|options| gfxasm_analysis::fix(source, &assembler, options, false));
                let fixed = fixed.ok().filter(|fixed| fixed.added + fixed.changed > 0);
                fixed.ok_or_else(|| Error::input("no error can be cured safely; `gfxasm check --fix` says why"))?.source
            }
        };
        Ok(self.changed_lines(&crate::into_text(fixed)))
    }

    /// The assembler may point at a whole expression, so the name in it that is most like the word gives way.
    fn respelling(&self, problem: &Problem, word: &str) -> Replacement {
        let tokens = self.text.tokens();
        let written = tokens.all[tokens.within(&problem.at.bytes)].iter().map(|token| token.bytes());
        let nearest = written.min_by_key(|bytes| strsim::osa_distance(&self.text.contents()[bytes.clone()], word));
        Replacement { old: self.text.excerpt(nearest.unwrap_or(problem.at.bytes.clone())), new: word.into() }
    }

    /// It goes before a comment that is there, since the checker reads only so far into a line. A note stays first.
    fn allowance(&self, problem: &Problem, rule: &str) -> Replacement {
        let (contents, tokens) = (self.text.contents(), self.text.tokens());
        let rest = problem.at.bytes.start..self.text.line(self.text.line_at(problem.at.bytes.start)).end;
        let comments = tokens.all[tokens.within(&rest)].iter().filter(|token| token.kind == TokenKind::Comment);
        let is_plain = |at: &usize| !contents[*at..].starts_with("/*") && !contents[*at..].starts_with(";!");
        let (at, new) =
            match (contents[rest.clone()].find(ALLOW_COMMENT), comments.map(|it| it.bytes().start).find(is_plain)) {
                (Some(at), _) => (rest.start + at + ALLOW_COMMENT.len(), format!(" {rule},")),
                (None, Some(comment)) => (comment, format!("; {ALLOW_COMMENT} {rule} ")),
                (None, None) => (rest.end, format!(" ; {ALLOW_COMMENT} {rule}")),
            };
        Replacement { old: self.text.excerpt(at..at), new }
    }

    /// Edits of whole lines, so that the editor's marks and cursors elsewhere stay.
    fn changed_lines(&self, fixed: &str) -> Vec<Replacement> {
        let [old, new] = [self.text.for_assembler(), fixed].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let end = CommonRun { old: old.len(), new: new.len(), len: 0 };
        let (mut edits, mut done) = (Vec::new(), (0, 0));
        for run in common_runs(&old, &new).into_iter().chain([end]) {
            if done != (run.old, run.new) {
                let bytes = self.text.line(done.0).start..self.text.line(run.old).start;
                edits.push(Replacement { old: self.text.excerpt(bytes), new: new[done.1..run.new].concat() });
            }
            done = (run.old + run.len, run.new + run.len);
        }
        edits
    }
}
