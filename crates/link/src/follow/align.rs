//! Finds which words of an edited function are which words of the original.

use foldhash::{HashMap, HashMapExt};

/// How many words in a row must agree before two places count as the same.
const ANCHOR: usize = 4;
/// The most pairs of words that are compared within one difference.
const TABLE_LIMIT: usize = 1 << 16;

/// A stretch that both versions have, in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub old: usize,
    pub new: usize,
    pub len: usize,
}

fn push(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        Some(last) if (last.old + last.len, last.new + last.len) == (run.old, run.new) => last.len += run.len,
        _ if run.len == 0 => {}
        _ => runs.push(run),
    }
}

/// The nearest places at which the versions agree again, or their ends.
fn next_agreement(old: &[u16], new: &[u16]) -> (usize, usize) {
    let (mut in_old, mut in_new) = (HashMap::new(), HashMap::new());
    for distance in 0..old.len().max(new.len()) {
        let [old_words, new_words] = [old, new].map(|words| words.get(distance..distance + ANCHOR));
        old_words.map(|words| in_old.entry(words).or_insert(distance));
        new_words.map(|words| in_new.entry(words).or_insert(distance));
        if let Some(&at) = new_words.and_then(|words| in_old.get(words)) {
            return (at, distance);
        }
        if let Some(&at) = old_words.and_then(|words| in_new.get(words)) {
            return (distance, at);
        }
    }
    (old.len(), new.len())
}

/// Adds the longest common subsequence of two short stretches that start at `start`.
fn align_closely(old: &[u16], new: &[u16], start: (usize, usize), runs: &mut Vec<Run>) {
    let width = new.len() + 1;
    let mut longest = vec![0u16; (old.len() + 1) * width];
    for (row, column) in (0..old.len()).rev().flat_map(|row| (0..new.len()).rev().map(move |column| (row, column))) {
        let at = row * width + column;
        longest[at] = if old[row] == new[column] {
            longest[at + width + 1] + 1
        } else {
            longest[at + width].max(longest[at + 1])
        };
    }
    let (mut row, mut column) = (0, 0);
    while row < old.len() && column < new.len() {
        let at = row * width + column;
        if old[row] == new[column] {
            push(runs, Run { old: start.0 + row, new: start.1 + column, len: 1 });
            (row, column) = (row + 1, column + 1);
        } else if longest[at] == longest[at + width + 1] {
            (row, column) = (row + 1, column + 1);
        } else if longest[at + width] > longest[at + 1] {
            row += 1;
        } else {
            column += 1;
        }
    }
}

/// The common stretches in order, in time linear in the lengths.
pub(super) fn align(old: &[u16], new: &[u16]) -> Vec<Run> {
    let mut runs = Vec::new();
    let (mut at_old, mut at_new) = (0, 0);
    while at_old < old.len() && at_new < new.len() {
        let len = old[at_old..].iter().zip(&new[at_new..]).take_while(|(old, new)| old == new).count();
        push(&mut runs, Run { old: at_old, new: at_new, len });
        (at_old, at_new) = (at_old + len, at_new + len);
        let (old_gap, new_gap) = next_agreement(&old[at_old..], &new[at_new..]);
        if old_gap.saturating_mul(new_gap) <= TABLE_LIMIT {
            align_closely(&old[at_old..][..old_gap], &new[at_new..][..new_gap], (at_old, at_new), &mut runs);
        }
        (at_old, at_new) = (at_old + old_gap, at_new + new_gap);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn insertions_removals_and_changes_are_found() {
        let old: Vec<u16> = (0..40).collect();
        let new: Vec<u16> =
            (0..5).chain([99; 70]).chain(5..7).chain([98]).chain(8..20).chain(23..39).chain([97, 39]).collect();
        let runs: Vec<_> = align(&old, &new).iter().map(|run| (run.old, run.new, run.len)).collect();
        assert_eq!(runs, [(0, 0, 5), (5, 75, 2), (8, 78, 12), (23, 90, 16), (39, 107, 1)]);
    }

    #[test]
    fn runs_hold_equal_words_in_order() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut words = || (0..random.usize(..80)).map(|_| random.u16(..4)).collect::<Vec<_>>();
            let (old, new) = (words(), words());
            let runs = align(&old, &new);
            assert!(runs.iter().all(|run| old[run.old..][..run.len] == new[run.new..][..run.len]));
            assert!(runs.is_sorted_by(|a, b| a.old + a.len <= b.old && a.new + a.len <= b.new));
        }
    }
}
