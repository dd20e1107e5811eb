//! The lines of two versions of a function, and which of them correspond.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use gfxasm_flow::Function;
use gfxasm_syntax::Text;
use gfxasm_syntax::cursor::continues_name;

use super::{Both, Hunk, Status};
use crate::code::{NamedCode, Referent, print};

/// What every label is called when lines are compared.
const ANY_LABEL: &str = ".L";

struct BodyLine {
    text: Range<usize>,
    offset: usize,
    /// Empty for a label.
    mnemonic: &'static str,
    /// The number of the label that it names.
    target: Option<usize>,
}

/// The lines of a function. Labels are lines too, so that the diff shows whether an added line is before or after one.
#[derive(Default)]
pub(super) struct Body {
    text: Text,
    lines: Vec<BodyLine>,
    /// For each line, a hash of what counts in comparing it.
    keys: Vec<u64>,
    /// The line of each label. One in the middle of an instruction has the line after.
    label_lines: Vec<usize>,
}

fn key_of(line: &[u8], ignores_registers: bool) -> u64 {
    let (mut hasher, mut rest) = (DefaultHasher::new(), line);
    while ignores_registers && !rest.is_empty() {
        let (name, length) = register(rest).unwrap_or_else(|| {
            let length = rest.iter().take_while(|&&byte| continues_name(byte)).count().max(1);
            hasher.write(&rest[..length]);
            ((0, 0), length)
        });
        hasher.write_u64(u64::from(name.0) << 32 | u64::from(name.1));
        rest = &rest[length..];
    }
    hasher.write(rest);
    hasher.finish()
}

/// The file and count of the numbered registers at the start of `text`, and the length of their name.
fn register(text: &[u8]) -> Option<((u8, u32), usize)> {
    let (&file, rest) = text.split_first().filter(|(file, _)| b"sva".contains(file))?;
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits > 0 && rest.get(digits).is_none_or(|&byte| byte == b'.' || !continues_name(byte)) {
        return Some(((file, 1), 1 + digits));
    }
    let range = str::from_utf8(rest.strip_prefix(b"[")?.split(|&byte| byte == b']').next()?).ok()?;
    let (first, last) = range.split_once(':')?;
    Some(((file, last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)? + 1), (range.len() + 3).min(text.len())))
}

impl Body {
    pub fn of<'a>(code: &NamedCode<'_, 'a>, function: &Function<'a>, ignores_registers: bool) -> Body {
        let mut targets = code.branches(function);
        targets.extend(code.addresses(function));
        let mut labels: Vec<u64> =
            targets.values().filter_map(|to| if let Referent::Inside(to) = to { Some(*to) } else { None }).collect();
        labels.sort_unstable();
        labels.dedup();
        let mut body = Body::default();
        code.walk(function, |printer, address, bytes, instruction| {
            let offset = address.wrapping_sub(function.address) as usize;
            body.add_labels(labels.partition_point(|&label| label <= address), offset);
            let (symbol, target) = match (code.relocated(function.section, address, bytes.len()), targets.get(&address))
            {
                (Some(name), _) => (Some(name), None),
                (_, Some(Referent::Named(name))) => (Some(name.as_str()), None),
                (_, Some(Referent::Inside(to))) => (Some(ANY_LABEL), labels.binary_search(to).ok()),
                (None, None) => (None, None),
            };
            let start = body.text.len();
            print(printer, instruction, bytes, symbol, &mut body.text);
            body.keys.push(key_of(&body.text.as_bytes()[start..], ignores_registers));
            if let Some(number) = target {
                body.text.truncate(start);
                print(printer, instruction, bytes, Some(&format!("{ANY_LABEL}{number}")), &mut body.text);
            }
            let mnemonic = instruction.map_or(".long", |instruction| instruction.name());
            body.lines.push(BodyLine { text: start..body.text.len(), offset, mnemonic, target });
        });
        body.add_labels(labels.len(), function.code.len());
        body
    }

    /// Adds labels until there are `count`.
    fn add_labels(&mut self, count: usize, offset: usize) {
        for number in self.label_lines.len()..count {
            let start = self.text.len();
            self.text.push(format!("{ANY_LABEL}{number}:"));
            self.label_lines.push(self.lines.len());
            self.lines.push(BodyLine { text: start..self.text.len(), offset, mnemonic: "", target: None });
            self.keys.push(0);
        }
    }

    fn shown(&self, index: usize) -> String {
        let line = &self.lines[index];
        let indent = if line.mnemonic.is_empty() { "" } else { "    " };
        [indent, &String::from_utf8_lossy(&self.text.as_bytes()[line.text.clone()])].concat()
    }
}

/// How many more of each instruction the second body has.
pub(super) fn mix(bodies: &Both<Body>) -> Vec<(&'static str, i64)> {
    let mut counts = BTreeMap::new();
    for (body, weight) in bodies.iter().zip([-1, 1]) {
        body.lines
            .iter()
            .filter(|line| !line.mnemonic.is_empty())
            .for_each(|line| *counts.entry(line.mnemonic).or_insert(0) += weight);
    }
    counts.into_iter().filter(|&(_, count)| count != 0).collect()
}

/// The lines that are the same in both bodies, in order.
fn matches([old, new]: &Both<Body>) -> Vec<Both<usize>> {
    let alike = gfxasm_align::common_pairs(&old.keys, &new.keys);
    // Two branches are the same if the same line is the first common one at or after their labels.
    let destination = |body: &Body, side: usize, line: usize| {
        body.lines[line].target.map(|label| alike.partition_point(|pair| pair[side] < body.label_lines[label]))
    };
    alike.iter().copied().filter(|pair| destination(old, 0, pair[0]) == destination(new, 1, pair[1])).collect()
}

/// The changes, each with `context` lines around it.
pub(super) fn hunks(bodies: &Both<Body>, context: usize) -> Vec<Hunk> {
    let ends = bodies.each_ref().map(|body| body.lines.len());
    // The edit script: each line's status, and how many lines of either body come before it.
    let mut script: Vec<(Status, Both<usize>)> = Vec::new();
    let mut at = [0, 0];
    for pair in matches(bodies).into_iter().chain([ends]) {
        script.extend((at[0]..pair[0]).map(|old| (Status::Removed, [old, at[1]])));
        script.extend((at[1]..pair[1]).map(|new| (Status::Added, [pair[0], new])));
        script.extend((pair != ends).then_some((Status::Unchanged, pair)));
        at = pair.map(|index| index + 1);
    }
    let changed: Vec<usize> = (0..script.len()).filter(|&index| script[index].0 != Status::Unchanged).collect();
    let hunk = |run: &[usize]| {
        let steps = &script[run[0].saturating_sub(context)
            ..script.len().min(run[run.len() - 1].saturating_add(context).saturating_add(1))];
        let offset = |side: usize| {
            bodies[side].lines.get(steps[0].1[side]).or(bodies[side].lines.last()).map_or(0, |line| line.offset)
        };
        let line = |&(status, [old, new]): &(Status, Both<usize>)| {
            (status, if status == Status::Removed { bodies[0].shown(old) } else { bodies[1].shown(new) })
        };
        Hunk { offsets: [0, 1].map(offset), lines: steps.iter().map(line).collect() }
    };
    changed.chunk_by(|one, next| next - one - 1 <= context.saturating_mul(2)).map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use super::key_of;

    #[test]
    fn renaming_keeps_files_widths_and_halves() {
        let same = |one: &str, other: &str| key_of(one.as_bytes(), true) == key_of(other.as_bytes(), true);
        assert!(same("op_v1 v1, s[2:3], -|v9.l|", "op_v1 v20, s[10:11], -|v3.l|"));
        assert!(!same("op_v1 v1", "op_v2 v1"));
        assert!(!same("op v1", "op s1"));
        assert!(!same("op v[0:1]", "op v[0:3]"));
        assert!(!same("op v1.l", "op v1.h"));
        assert!(!same("op v1 offset:4", "op v1 offset:8"));
    }
}
