//! The edits that put waits and wait states before an instruction.

use gfxasm_flow::Function;
use gfxasm_isa::{Instruction, Operation};
use gfxasm_syntax::{Printer, Text};

use super::{NOT_WRITTEN_OUT, Refusal, TextEdit, outline, statement_end};
use crate::source::LineFinder;

/// How many waits in a row before an instruction are looked at.
const NEIGHBOURS: usize = 8;
/// The longest operand of the instruction that does nothing, on any processor.
const LONGEST_NOP: u64 = 7;
/// The most instructions that a clause can have.
const LONGEST_CLAUSE: usize = 64;

/// A wait in the source, with no label between it and the instruction.
struct Neighbour {
    operation: Operation,
    offset: usize,
    /// As the printer writes it, with any changes so far.
    text: String,
    is_changed: bool,
}

fn number(word: &str) -> Option<u64> {
    word.strip_prefix("0x").map_or(word.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// The name and the count in `vmcnt(3)`.
fn field(word: &str) -> Option<(&str, u64)> {
    word.strip_suffix(')')?.split_once('(').and_then(|(name, count)| Some((name, number(count)?)))
}

/// One instruction that does what `old` and `wanted` do together, if there is one.
fn combined(operation: Operation, old: &str, wanted: &str) -> Option<String> {
    let ((old_head, old_last), (head, last)) = (old.rsplit_once(' ')?, wanted.rsplit_once(' ')?);
    match operation {
        Operation::SNop if old_head == head => {
            let sum = number(old_last)? + number(last)? + 1;
            (sum <= LONGEST_NOP).then(|| format!("{head} {sum}"))
        }
        Operation::SWaitCounter if old_head == head => {
            Some(format!("{head} {:#x}", number(old_last)?.min(number(last)?)))
        }
        // Its name lists its counters, and its operand has a byte for each.
        Operation::SWaitTwoCounters => {
            let (_, counter) = head.rsplit_once('_')?;
            let shift = if old_head.ends_with(counter) { 0 } else { old_head.starts_with(head).then_some(8)? };
            let (old, count) = (number(old_last)?, number(last).filter(|_| old_head != head)?);
            Some(format!("{old_head} {:#x}", old & !(0xff << shift) | (old >> shift & 0xff).min(count) << shift))
        }
        _ => {
            let ((old_name, old), (name, wanted)) = (old.split_once(' ')?, wanted.split_once(' ')?);
            let mut fields: Vec<_> = old.split(' ').map(field).collect::<Option<_>>().filter(|_| old_name == name)?;
            for word in wanted.split(' ') {
                let (name, count) = field(word)?;
                match fields.iter_mut().find(|old| old.0 == name) {
                    Some(old) => old.1 = old.1.min(count),
                    None => fields.push((name, count)),
                }
            }
            Some(fields.iter().fold(name.into(), |text: String, (name, count)| format!("{text} {name}({count})")))
        }
    }
}

/// New lines before the statement at `offset`, with its indentation and its line end. A label on its line stays first.
fn insertion(source: &[u8], offset: usize, lines: &[&String]) -> TextEdit {
    let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let start = source[..offset].iter().rposition(is_end).map_or(0, |end| end + 1);
    let indent = source[start..offset].iter().map(|&byte| if byte == b'\t' { byte } else { b' ' });
    let line_end: &[u8] =
        match (&source[..start], source[start..].iter().position(is_end).map(|at| &source[start + at..])) {
            (_, Some([b'\r', b'\n', ..])) | ([.., b'\r', b'\n'], None) => b"\r\n",
            (_, Some([b'\r', ..])) | ([.., b'\r'], None) => b"\r",
            _ => b"\n",
        };
    let text = lines.iter().flat_map(|line| line.bytes().chain(line_end.iter().copied()).chain(indent.clone()));
    TextEdit { range: offset..offset, text: text.collect(), lines: lines.len() }
}

/// Puts what is `wanted` before the instruction at `address`: into a wait that is there already, or else on new lines.
pub fn edits<'f>(
    function: &Function,
    address: u64,
    wanted: impl Iterator<Item = &'f String>,
    is_pinned: bool,
    lines: &LineFinder,
    source: &[u8],
) -> Result<Vec<TextEdit>, Refusal> {
    let statements = lines.statements(function.section);
    let index = statements.partition_point(|statement| statement.addresses.end <= address);
    let statement = statements.get(index).ok_or(NOT_WRITTEN_OUT)?;
    if statement.addresses.start != address {
        return Err("--fix cannot add a line in the middle of a statement");
    }
    // The instructions that lead up to it, nearest first.
    let earlier = statements[..index].iter().rev().map_while(|statement| {
        let (start, end) = (statement.addresses.start, statement.addresses.end);
        Some((statement, function.instruction_at(start).filter(|it| start + it.size() as u64 == end)?))
    });
    let facts = function.facts();
    let is_target = |at: u64| {
        let mut targets = facts.branches.iter().map(|it| Some(it.1)).chain(facts.jumps.iter().map(|it| it.1));
        function.preload_entry == Some(at) || targets.any(|target| target == Some(at))
    };
    let is_wait = |instruction: &Instruction| {
        use Operation::*;
        matches!(instruction.operation(), SNop | SWaitcnt | SWaitCounter | SWaitTwoCounters | SWaitAlu)
    };
    let waits = earlier.clone().take(NEIGHBOURS).take_while(|it| is_wait(&it.1) && !is_target(it.0.addresses.end));
    let neighbours = waits.filter_map(|(statement, instruction)| {
        // A wait that is written as data, or over several lines, stays as it is.
        let offset = statement.offset.filter(|&at| source[at] != b'.')?;
        let (mut text, is_plain) =
            (Text::new(), !source[statement_end(source, offset)..].trim_ascii_start().starts_with(b"/*"));
        (is_plain && Printer::new(function.isa).llvm(&instruction, None, &mut text)).then_some(())?;
        let text = String::from_utf8_lossy(text.as_bytes()).trim().into();
        Some(Neighbour { operation: instruction.operation(), offset, text, is_changed: false })
    });
    let (mut neighbours, mut seen, mut new): (Vec<Neighbour>, Vec<&String>, Vec<&String>) =
        (neighbours.collect(), vec![], vec![]);
    for line in wanted {
        if seen.contains(&line) {
            continue;
        }
        seen.push(line);
        // A wait that says this already has not helped, so the place needs one of its own.
        let tighter =
            |it: &Neighbour| combined(it.operation, &it.text, line).filter(|text| *text != it.text || it.is_changed);
        match neighbours.iter_mut().find_map(|neighbour| Some((tighter(neighbour)?, neighbour))) {
            Some((text, neighbour)) => (neighbour.text, neighbour.is_changed) = (text, true),
            None => new.push(line),
        }
    }
    let changed = neighbours.into_iter().filter(|neighbour| neighbour.is_changed);
    let mut edits: Vec<TextEdit> = changed
        .map(|it| TextEdit { range: it.offset..statement_end(source, it.offset), text: it.text.into(), lines: 1 })
        .collect();
    if !new.is_empty() {
        // The operand of the instruction that starts a clause is one less than its length.
        let is_around = |(between, (_, it)): (usize, (_, Instruction))| {
            it.operation() == Operation::SClause
                && it.immediate().is_some_and(|length| between <= length as usize % LONGEST_CLAUSE)
        };
        if earlier.take(LONGEST_CLAUSE).enumerate().any(is_around) {
            return Err("--fix adds nothing inside a clause, which counts its instructions");
        } else if is_pinned {
            return Err(outline::COMPUTED);
        }
        edits.push(insertion(source, statement.offset.ok_or(NOT_WRITTEN_OUT)?, &new));
    }
    Ok(edits)
}
