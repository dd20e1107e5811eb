//! The assembler's messages and the checker's findings, as an editor underlines them.

use std::collections::HashSet;

use gfxasm_analysis::Located;
use gfxasm_asm::{Note, SourcePlace};

use super::text::Excerpt;
use super::unit::Unit;
use crate::limits::EDITOR_PROBLEMS;
use crate::{Error, Severity};

/// An error, a warning or a finding.
#[derive(Clone, Debug)]
pub struct Problem {
    /// What to underline. A problem of a whole source is on its first line.
    pub at: Excerpt,
    /// How serious it is.
    pub severity: Severity,
    /// What is wrong, and on further lines what would be right.
    pub message: String,
    /// That of `check`.
    pub rule: Option<&'static str>,
    /// Its cause, and the macro calls that led to it.
    pub related: Vec<(Excerpt, String)>,
    pub(super) origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// With the words that the assembler thinks may be meant.
    Assembler(Vec<String>),
    /// An index of [`Unit::findings`].
    Checker(usize),
}

/// What is said, before it has its place in a text.
struct Message<'a> {
    severity: Severity,
    text: String,
    rule: Option<&'static str>,
    place: Option<&'a SourcePlace>,
    /// The calls and inclusions that led to the place, innermost first, among other notes.
    notes: &'a [Note],
    cause: Option<&'a SourcePlace>,
    origin: Origin,
}

fn of_assembler(diagnostic: &gfxasm_asm::Diagnostic) -> Message<'_> {
    let help = diagnostic.help.as_deref();
    let suggestion = help.filter(|help| help.starts_with("did you mean `") || help.contains(" that is `"));
    let meant = suggestion.iter().flat_map(|help| help.split('`').skip(1).step_by(2)).map(String::from).collect();
    Message {
        severity: if diagnostic.severity == gfxasm_asm::Severity::Error { Severity::Error } else { Severity::Warning },
        text: diagnostic.message.clone() + &help.map(|help| format!("\nhelp: {help}")).unwrap_or_default(),
        rule: None,
        place: diagnostic.place.as_ref(),
        notes: &diagnostic.notes,
        cause: None,
        origin: Origin::Assembler(meant),
    }
}

fn of_checker((index, Located { finding, at, related, .. }): (usize, &Located)) -> Message<'_> {
    let mut text = finding.message.clone();
    if !finding.fix.is_empty() {
        text += &format!("\nhelp: put `{}` before it", finding.fix.join("` and `"));
    }
    Message {
        severity: Severity::of(finding.severity),
        text,
        rule: Some(finding.rule.name),
        place: at.place.as_ref(),
        notes: &at.chain,
        cause: related.as_ref().and_then(|spot| spot.place.as_ref()),
        origin: Origin::Checker(index),
    }
}

fn of_whole_source(severity: Severity, text: String) -> Message<'static> {
    Message { severity, text, rule: None, place: None, notes: &[], cause: None, origin: Origin::Assembler(Vec::new()) }
}

impl Unit {
    /// `refusal` is what has kept the source from being assembled or checked.
    pub fn list_problems(&self, refusal: Option<&Error>) -> Vec<Problem> {
        // A file of macros and constants needs no processor, though an object made of it would.
        let is_only_definitions = self.settings().is_none() && self.assembly.diagnostics.len() == 1;
        let diagnostics = self.assembly.diagnostics.iter().filter(|it| it.place.is_some() || !is_only_definitions);
        let of_cpp = refusal.iter().flat_map(|it| it.diagnostics()).map(|it| &it.whole);
        let refusals =
            refusal.iter().flat_map(|it| it.messages()).map(|it| of_whole_source(Severity::Error, it.clone()));
        let mut findings: Vec<_> = self.findings.iter().enumerate().collect();
        findings.sort_by_key(|(_, located)| std::cmp::Reverse(located.finding.severity));
        let messages =
            refusals.chain(of_cpp.chain(diagnostics).map(of_assembler)).chain(findings.into_iter().map(of_checker));

        // A macro or a repetition gives one line the same problem many times.
        let mut seen = HashSet::new();
        let is_new = |it: &Problem| seen.insert((it.at.text.identity.clone(), it.at.bytes.start, it.message.clone()));
        let mut problems: Vec<_> =
            messages.flat_map(|it| self.placed(it)).filter(is_new).take(EDITOR_PROBLEMS + 1).collect();
        if problems.len() > EDITOR_PROBLEMS {
            problems.pop();
            let text = format!("only {EDITOR_PROBLEMS} problems are shown; `gfxasm check --all` lists them all");
            problems.extend(self.placed(of_whole_source(Severity::Warning, text)));
        }
        problems
    }

    /// The problem at its own line, and again at the outermost call or inclusion, which is what the user may be editing.
    fn placed(&self, Message { severity, mut text, rule, place, notes, cause, origin }: Message) -> Vec<Problem> {
        let statement = |place: &SourcePlace| {
            self.excerpt(place).map(|Excerpt { text, bytes }| text.excerpt(text.statement_from(bytes.start)))
        };
        let own = place.and_then(|place| if rule.is_some() { statement(place) } else { self.excerpt(place) });
        if let Some(SourcePlace { file, line, .. }) = place.filter(|_| own.is_none()) {
            text = format!("{file}:{line}: {text}");
        }
        let mut text = text.strip_prefix(&format!("{}: ", self.input.name())).unwrap_or(&text).to_owned();
        let mut related = Vec::from_iter(cause.and_then(statement).map(|at| (at, "the earlier instruction".into())));
        let mut outermost = None;
        for Note { message, place } in notes {
            let Some(at) = place.as_ref().and_then(statement) else {
                text += &format!("\nnote: {message}");
                continue;
            };
            if message.starts_with("in the macro") || message.starts_with("in the file") {
                outermost = Some(at.clone());
            }
            related.push((at, message.clone()));
        }
        let at = own.unwrap_or_else(|| self.root().excerpt(self.root().line(0)));
        let problem = Problem { at, severity, message: text, rule, related, origin };
        let echo = outermost.map(|at| Problem {
            at,
            related: [(problem.at.clone(), "it arises here".into())]
                .into_iter()
                .chain(problem.related.clone())
                .collect(),
            // The word to respell is not at the call.
            origin: if rule.is_some() { problem.origin.clone() } else { Origin::Assembler(Vec::new()) },
            ..problem.clone()
        });
        [problem].into_iter().chain(echo).collect()
    }
}
