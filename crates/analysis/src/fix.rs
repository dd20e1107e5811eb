//! Puts the missing waits and wait states into a source.

use std::collections::BTreeMap;
use std::ops::Range;

use gfxasm_asm::Note;
use gfxasm_isa::Operation;

use crate::limits::FIX_ROUNDS;
use crate::source::{LineFinder, report_with_lines, with_object};
use crate::{Checker, Located, Options, Report, SourceError};

#[derive(Debug)]
pub struct Fixed {
    pub source: Vec<u8>,
    /// How many lines were added.
    pub added: usize,
    /// What is found in the new source. Where a fix was declined, the last note of the finding says why.
    pub report: Report,
}

/// A section and an address in it.
type CodePlace = (u32, u64);

const IN_MACRO: &str = "--fix adds nothing inside a macro body, a repetition or an included file";
const IN_STATEMENT: &str = "--fix cannot add a line in the middle of a statement";
const ACROSS_OFFSET: &str = "--fix adds nothing here: a branch or an address with a numeric offset reaches across";

/// A distance in the code, by the addresses at which a new instruction would lengthen it.
struct OffsetSpan {
    section: u32,
    addresses: Range<u64>,
}

fn spans(checker: &Checker) -> Vec<OffsetSpan> {
    let mut spans = Vec::new();
    for function in &checker.program.functions {
        let references = function.facts.references.iter().filter(|it| !function.is_unlinked(it.low.address, 8));
        let branches = function.facts.branches.iter().copied().filter(|&(from, _)| !function.is_unlinked(from, 4));
        for (from, to) in branches.chain(references.map(|it| (it.anchor.wrapping_sub(1), it.target))) {
            let after = from.wrapping_add(1);
            spans.push(OffsetSpan { section: function.section, addresses: after.min(to)..after.max(to) });
        }
    }
    spans
}

/// Whether the point is between the reading of the program counter and the relocations that count from there.
fn splits_relocated_address(checker: &Checker, (section, address): CodePlace) -> bool {
    const LONGEST: u64 = 24;
    let Some(function) = checker.program.function_at(section, address).map(|it| &checker.program.functions[it]) else {
        return false;
    };
    let reads_counter =
        |at: u64| function.instruction_at(at).is_some_and(|found| found.operation() == Operation::SGetPc);
    function.is_unlinked(address, 12) && (address.saturating_sub(LONGEST)..address).step_by(4).any(reads_counter)
}

/// Where in the source the lines for a finding go.
fn offset_for(
    located: &Located,
    lines: &LineFinder,
    source: &[u8],
    line_starts: &[usize],
) -> Result<usize, &'static str> {
    let place = located.at.place.as_ref().filter(|_| located.at.chain.is_empty()).ok_or(IN_MACRO)?;
    let before = located.at.address.checked_sub(1).and_then(|address| lines.locate(located.section, address));
    if before.is_some_and(|(before, _)| before == *place) {
        return Err(IN_STATEMENT);
    }
    // A preprocessor's line markers may make the place one in another file.
    let offset = line_starts.get(place.line.wrapping_sub(1) as usize).ok_or(IN_MACRO)? + place.column as usize - 1;
    let statement = place.text[place.marked.start..].split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    source.get(offset..).filter(|rest| rest.starts_with(statement.as_bytes())).map(|_| offset).ok_or(IN_MACRO)
}

fn insert(source: &[u8], additions: &BTreeMap<CodePlace, (usize, Vec<String>)>) -> Vec<u8> {
    let mut by_offset: Vec<_> = additions.values().collect();
    by_offset.sort();
    let is_dos = source.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
    let (mut fixed, mut done) = (Vec::new(), 0);
    for (offset, lines) in by_offset {
        let before = source[..*offset].rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        // A label on the line stays before what is added.
        let indent: Vec<u8> = before.iter().map(|&byte| if byte == b'\t' { byte } else { b' ' }).collect();
        fixed.extend(&source[std::mem::replace(&mut done, *offset)..*offset]);
        for line in lines {
            fixed.extend([line.as_bytes(), if is_dos { b"\r\n" } else { b"\n" }, &indent].concat());
        }
    }
    fixed.extend(&source[done..]);
    fixed
}

/// What one look at a source gives.
struct FixPlan {
    report: Report,
    spans: Vec<OffsetSpan>,
    /// The offset in the source and the lines to put there.
    additions: BTreeMap<CodePlace, (usize, Vec<String>)>,
    declined: BTreeMap<CodePlace, &'static str>,
}

fn plan(checker: &Checker, lines: &LineFinder, source: &[u8]) -> Result<FixPlan, String> {
    let ends = source.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
    let line_starts: Vec<usize> = [0].into_iter().chain(ends.map(|(offset, _)| offset + 1)).collect();
    let report = report_with_lines(checker, lines)?;
    let (mut additions, mut declined) = (BTreeMap::<_, (usize, Vec<String>)>::new(), BTreeMap::new());
    for located in report.findings.iter().filter(|located| !located.finding.fix.is_empty()) {
        let point = (located.section, located.at.address);
        match offset_for(located, lines, source, &line_starts) {
            Ok(_) if splits_relocated_address(checker, point) => drop(declined.insert(point, ACROSS_OFFSET)),
            Ok(offset) => {
                let added = &mut additions.entry(point).or_insert((offset, Vec::new())).1;
                let new: Vec<_> = located.finding.fix.iter().filter(|line| !added.contains(line)).cloned().collect();
                added.extend(new);
            }
            Err(why) => drop(declined.insert(point, why)),
        }
    }
    Ok(FixPlan { report, spans: spans(checker), additions, declined })
}

impl FixPlan {
    /// A span that holds additions and is no longer with them does not follow labels. False if there is none.
    fn decline_across_numbers(&mut self, new_spans: &[OffsetSpan]) -> bool {
        let count = self.additions.len();
        let length = |span: &OffsetSpan| span.addresses.end - span.addresses.start;
        for (index, OffsetSpan { section, addresses }) in self.spans.iter().enumerate() {
            if new_spans.len() != self.spans.len() || length(&new_spans[index]) == length(&self.spans[index]) {
                let inside = self.additions.range((*section, addresses.start)..(*section, addresses.end));
                for point in inside.map(|(point, _)| *point).collect::<Vec<_>>() {
                    self.additions.remove(&point);
                    self.declined.insert(point, ACROSS_OFFSET);
                }
            }
        }
        self.additions.len() < count
    }
}

/// Adds the lines that the findings call for, until no more can be added.
pub fn fix(source: &[u8], assembler: &gfxasm_asm::Options, options: &Options) -> Result<Fixed, SourceError> {
    fix_within(FIX_ROUNDS, source, assembler, options)
}

fn fix_within(
    rounds: usize,
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
) -> Result<Fixed, SourceError> {
    let look = |source: &[u8]| with_object(source, assembler, options, |checker, lines| plan(checker, lines, source));
    let (mut source, mut added, mut current) = (source.to_vec(), 0, look(source)?.0);
    for _ in 0..rounds {
        if current.additions.is_empty() {
            break;
        }
        let fixed = insert(&source, &current.additions);
        let next = look(&fixed)?.0;
        if !current.decline_across_numbers(&next.spans) {
            added += current.additions.values().map(|(_, lines)| lines.len()).sum::<usize>();
            (source, current) = (fixed, next);
        }
    }
    for located in current.report.findings.iter_mut().filter(|located| !located.finding.fix.is_empty()) {
        let why = current.declined.get(&(located.section, located.at.address));
        located.at.chain.extend(why.map(|why| Note { message: (*why).into(), place: None }));
    }
    Ok(Fixed { source, added, report: current.report })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_after_the_last_round_is_reported() {
        // The first round is spent on finding that one of the two waits cannot be added.
        let source = "s_cbranch_scc0 3\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\nds_read_b32 v3, v0\nv_mov_b32 v4, v3\n";
        let settings = gfxasm_target::Settings::hsa("gfx900".parse().unwrap());
        let assembler = gfxasm_asm::Options { settings, ..gfxasm_asm::Options::new("test.s") };
        let after = |rounds| {
            let fixed = fix_within(rounds, source.as_bytes(), &assembler, &Options::default()).unwrap();
            (fixed.added, fixed.report.findings.len())
        };
        assert_eq!((after(1), after(2)), ((0, 2), (1, 1)));
    }
}
