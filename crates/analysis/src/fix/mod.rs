//! `--fix`: puts the cures of findings into a source, and changes nothing else of it.
//!
//! A cure is a few edits of the text. It is kept only if the edited source assembles and has the [`FlowOutline`] of the
//! one before, so that every branch and address still leads to the same statement. Any other is declined, with a reason.

mod counts;
pub(crate) mod one;
mod outline;
mod waits;

use std::collections::BTreeMap;
use std::ops::Range;

use gfxasm_asm::Note;

use self::outline::FlowOutline;
use crate::limits::{FIX_ROUNDS, FIX_TRIALS};
use crate::source::{LineFinder, report_with_lines, with_object};
use crate::{Checker, Located, Options, Report, Severity, SourceError};

#[derive(Debug)]
pub struct Fixed {
    pub source: Vec<u8>,
    /// How many lines were added, and how many were changed.
    pub added: usize,
    pub changed: usize,
    /// What is found in the new source. Where a fix was declined, the last note of the finding says why.
    pub report: Report,
}

/// Why a cure is declined.
type Refusal = &'static str;

const NOT_WRITTEN_OUT: Refusal = "--fix changes nothing inside a macro body, a repetition or an included file";

/// Replaces a stretch of the source. If that is empty, the text is new lines.
#[derive(Clone, Debug)]
struct TextEdit {
    range: Range<usize>,
    text: Vec<u8>,
    lines: usize,
}

/// Edits that are made together or not at all.
struct Remedy {
    edits: Vec<TextEdit>,
    /// The indexes of its findings in the report.
    findings: Vec<usize>,
}

/// Gives the new text, and where in it the new lines are.
fn edited(source: &[u8], remedies: &[&Remedy]) -> (Vec<u8>, Vec<Range<usize>>) {
    let mut edits: Vec<&TextEdit> = remedies.iter().flat_map(|remedy| &remedy.edits).collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let (mut text, mut added, mut done) = (Vec::new(), Vec::new(), 0);
    // Of two edits of one stretch, the second has its turn in the next round.
    for TextEdit { range, text: new, .. } in edits {
        if range.start >= done {
            text.extend(&source[std::mem::replace(&mut done, range.end)..range.start]);
            added.extend(range.is_empty().then(|| text.len()..text.len() + new.len()));
            text.extend(new);
        }
    }
    text.extend(&source[done..]);
    (text, added)
}

/// The end of the statement that starts at `start`, before any comment and blanks.
fn statement_end(source: &[u8], start: usize) -> usize {
    let ends = |&at: &usize| matches!(source[at..], [b'\n' | b'\r' | b';', ..] | [b'/', b'/' | b'*', ..]);
    start + source[start..(start..source.len()).find(ends).unwrap_or(source.len())].trim_ascii_end().len()
}

/// What one look at a source gives.
struct Proposal {
    report: Report,
    outline: FlowOutline,
    remedies: Vec<Remedy>,
    declined: Vec<(Vec<usize>, Refusal)>,
}

fn propose(
    checker: &Checker,
    lines: &LineFinder,
    source: &[u8],
    is_wanted: impl Fn(&Located) -> bool,
) -> Result<Proposal, String> {
    let (report, outline) = (report_with_lines(checker, lines)?, FlowOutline::of(checker, lines, &[]));
    let (mut by_point, mut by_kernel) = (BTreeMap::<_, Vec<usize>>::new(), BTreeMap::<_, Vec<usize>>::new());
    for (index, Located { finding, section, .. }) in report.findings.iter().enumerate() {
        let Some(function) = checker.program.function_at(*section, finding.address) else { continue };
        if !is_wanted(&report.findings[index]) {
            continue;
        } else if counts::can_cure(finding.rule) {
            by_kernel.entry(function).or_default().push(index);
        } else if !finding.fix.is_empty() {
            by_point.entry((function, finding.address)).or_default().push(index);
        }
    }
    let at_points = by_point.into_iter().map(|((function, address), findings)| {
        let wanted = findings.iter().flat_map(|&index| &report.findings[index].finding.fix);
        let is_pinned = outline.pinned[function];
        (waits::edits(&checker.program.functions[function], address, wanted, is_pinned, lines, source), findings)
    });
    let usages = if by_kernel.is_empty() { Vec::new() } else { checker.usages()? };
    let metadata = if by_kernel.is_empty() { Default::default() } else { counts::stated_counts(source) };
    let in_kernels = by_kernel.into_iter().map(|(function, findings)| {
        (counts::edits(checker, function, &usages[function], lines, source, &metadata), findings)
    });
    let (mut remedies, mut declined) = (Vec::new(), Vec::new());
    for (edits, findings) in at_points.chain(in_kernels) {
        match edits {
            Ok(edits) => remedies.extend((!edits.is_empty()).then_some(Remedy { edits, findings })),
            Err(why) => declined.push((findings, why)),
        }
    }
    Ok(Proposal { report, outline, remedies, declined })
}

/// The source with the remedies, if it assembles and still has its outline.
fn tried(
    source: &[u8],
    remedies: &[&Remedy],
    outline: &FlowOutline,
    assembler: &gfxasm_asm::Options,
    options: &Options,
) -> Result<Vec<u8>, Refusal> {
    let (text, new_lines) = edited(source, remedies);
    let after =
        with_object(&text, assembler, options, |checker, lines| Ok(FlowOutline::of(checker, lines, &new_lines)));
    outline.admits(&after.map_err(|_| "--fix leaves this: with the change, the source would not assemble")?.0)?;
    Ok(text)
}

/// Finds the remedies that pass `trial`, each with those before it. A set that fails is tried again in halves.
fn sift<'r>(
    remedies: &'r [Remedy],
    declined: &mut Vec<(Vec<usize>, Refusal)>,
    trial: impl Fn(&[&Remedy]) -> Result<(), Refusal>,
) -> Vec<&'r Remedy> {
    let (mut kept, mut untried, mut trials) = (Vec::new(), vec![remedies], 0..FIX_TRIALS);
    while let Some(some) = untried.pop().filter(|some| !some.is_empty()) {
        let (before, may_try) = (kept.len(), trials.next().is_some());
        kept.extend(some);
        let gave_up = "--fix has given up: too many of its changes would alter the control flow";
        let Err(why) = (if may_try { trial(&kept) } else { Err(gave_up) }) else { continue };
        kept.truncate(before);
        match some.split_at(some.len() / 2) {
            (first @ [_, ..], second) if may_try => untried.extend([second, first]),
            _ => declined.extend(some.iter().map(|remedy| (remedy.findings.clone(), why))),
        }
    }
    kept
}

/// Cures the errors of a source, and with `warnings` its other findings too, until no more can be cured. The source's
/// encoding must agree with ASCII.
pub fn fix(
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
    warnings: bool,
) -> Result<Fixed, SourceError> {
    // Offsets count from the end of a byte order mark.
    let (mark, source) = source.split_at(source.len().saturating_sub(gfxasm_asm::decode_text(source).len()));
    let (mut source, mut added, mut changed, mut rounds) = (source.to_vec(), 0, 0, 0..FIX_ROUNDS);
    loop {
        let is_wanted = |located: &Located| warnings || located.finding.severity == Severity::Error;
        let look = |checker: &Checker, lines: &LineFinder| propose(checker, lines, &source, is_wanted);
        let Proposal { mut report, outline, remedies, mut declined } =
            with_object(&source, assembler, options, look)?.0;
        let trial = |remedies: &[&Remedy]| tried(&source, remedies, &outline, assembler, options).map(drop);
        let kept = if rounds.next().is_some() { sift(&remedies, &mut declined, trial) } else { Vec::new() };
        if kept.is_empty() {
            for (index, why) in declined.iter().flat_map(|(findings, why)| findings.iter().zip(std::iter::repeat(*why)))
            {
                report.findings[*index].at.chain.push(Note { message: why.into(), place: None });
            }
            return Ok(Fixed { source: [mark, &source].concat(), added, changed, report });
        }
        for edit in kept.iter().flat_map(|remedy| &remedy.edits) {
            *if edit.range.is_empty() { &mut added } else { &mut changed } += edit.lines;
        }
        source = edited(&source, &kept).0;
    }
}
