//! What two versions of a sequence have in common: the one diff of the project, for instructions, words and findings.
//!
//! The result is the same on every run, and the time is linear in the lengths, but for one sort. Myers's algorithm, which
//! imara-diff provides, promises neither that time nor to find its way back after a long insertion. So it gets only
//! the stretches between anchors, which are places that can be recognised in both versions, and long ones in pieces.

use std::hash::Hash;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use imara_diff::{Algorithm, Diff, InternedInput, Interner};

/// Up to so many elements in both versions together, imara-diff searches to the end, and no anchors are needed.
const SHORT: usize = 512;
/// The elements in a row that make an anchor. Single instructions repeat too often.
const ANCHOR: usize = 4;
/// The most elements of a version that imara-diff gets at once. Its time for each grows with their number.
const PIECE: usize = 1 << 14;

/// A stretch that both versions have: where it starts in each, and its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommonRun {
    pub old: usize,
    pub new: usize,
    pub len: usize,
}

/// The common stretches, in order on both sides. They leave few elements out, though not always the fewest.
pub fn common_runs<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<CommonRun> {
    let mut matcher = Matcher { old, new, runs: Vec::new() };
    matcher.match_ends(0..old.len(), 0..new.len(), Matcher::match_between_anchors);
    // Among repeated elements, a change in place can as well be told as a removal here and an insertion there.
    if old.len() == new.len() {
        let unmoved = || (0..old.len()).filter(|&index| old[index] == new[index]);
        if unmoved().count() >= matcher.runs.iter().map(|run| run.len).sum() {
            matcher.runs.clear();
            unmoved().for_each(|index| matcher.push(index, index, 1));
        }
    }
    matcher.runs
}

/// The indexes of each element that both versions have.
pub fn common_pairs<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<[usize; 2]> {
    let pairs = |run: CommonRun| (0..run.len).map(move |step| [run.old + step, run.new + step]);
    common_runs(old, new).into_iter().flat_map(pairs).collect()
}

type Indexes = Range<usize>;

struct Matcher<'a, T> {
    old: &'a [T],
    new: &'a [T],
    runs: Vec<CommonRun>,
}

impl<T: Hash + Eq> Matcher<'_, T> {
    fn push(&mut self, old: usize, new: usize, len: usize) {
        match self.runs.last_mut() {
            Some(last) if (last.old + last.len, last.new + last.len) == (old, new) => last.len += len,
            _ if len == 0 => {}
            _ => self.runs.push(CommonRun { old, new, len }),
        }
    }

    /// Matches what two stretches start and end with, and leaves the rest to `match_middle`.
    fn match_ends(&mut self, old: Indexes, new: Indexes, match_middle: fn(&mut Self, Indexes, Indexes)) {
        let (one, other) = (&self.old[old.clone()], &self.new[new.clone()]);
        let head = one.iter().zip(other).take_while(|(a, b)| a == b).count();
        let tail = one[head..].iter().rev().zip(other[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        self.push(old.start, new.start, head);
        if head + tail < old.len().min(new.len()) {
            match_middle(self, old.start + head..old.end - tail, new.start + head..new.end - tail);
        }
        self.push(old.end - tail, new.end - tail, tail);
    }

    fn match_between_anchors(&mut self, old: Indexes, new: Indexes) {
        let is_short = old.len() + new.len() <= SHORT;
        let anchors = if is_short { Vec::new() } else { anchors(&self.old[old.clone()], &self.new[new.clone()]) };
        let mut from = [0, 0];
        for to in anchors.into_iter().chain([[old.len(), new.len()]]) {
            let between = |start: usize, side: usize| start + from[side]..start + to[side];
            self.match_ends(between(old.start, 0), between(new.start, 1), Matcher::match_in_pieces);
            from = to;
        }
    }

    fn match_in_pieces(&mut self, old: Indexes, new: Indexes) {
        let count = old.len().max(new.len()).div_ceil(PIECE);
        for number in 0..count {
            let piece =
                |all: &Indexes| all.start + all.len() * number / count..all.start + all.len() * (number + 1) / count;
            let (old, new) = (piece(&old), piece(&new));
            let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len()) };
            input.update_before(self.old[old.clone()].iter());
            input.update_after(self.new[new.clone()].iter());
            let diff = Diff::compute(Algorithm::Myers, &input);
            let kept_old = old.zip(0..).filter(|&(_, index)| !diff.is_removed(index));
            let kept_new = new.zip(0..).filter(|&(_, index)| !diff.is_added(index));
            kept_old.zip(kept_new).for_each(|((old, _), (new, _))| self.push(old, new, 1));
        }
    }
}

/// Of the places where [`ANCHOR`] elements start that each version has once, the most that are in order in both.
fn anchors<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<[usize; 2]> {
    const ABSENT: usize = usize::MAX;
    const REPEATED: usize = usize::MAX - 1;
    let mut places = HashMap::<&[T], [usize; 2]>::new();
    for (index, elements) in old.windows(ANCHOR).enumerate() {
        places.entry(elements).and_modify(|place| place[0] = REPEATED).or_insert([index, ABSENT]);
    }
    for (index, elements) in new.windows(ANCHOR).enumerate() {
        if let Some(place) = places.get_mut(elements) {
            place[1] = if place[1] == ABSENT { index } else { REPEATED };
        }
    }
    let mut unique: Vec<_> = places.into_values().filter(|place| place[0].max(place[1]) < REPEATED).collect();
    unique.sort_unstable();

    // The longest increasing subsequence: for each length, the chain that ends lowest, and for each place, the one
    // before it in its chain.
    let (mut lasts, mut before) = (Vec::<usize>::new(), Vec::new());
    for (index, place) in unique.iter().enumerate() {
        let length = lasts.partition_point(|&last| unique[last][1] < place[1]);
        before.push(length.checked_sub(1).map(|shorter| lasts[shorter]));
        match lasts.get_mut(length) {
            Some(last) => *last = index,
            None => lasts.push(index),
        }
    }
    let mut chain: Vec<_> =
        std::iter::successors(lasts.last().copied(), |&at| before[at]).map(|at| unique[at]).collect();
    chain.reverse();
    chain
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// How many pairs are found, all of which must be right.
    fn matched(old: &[u64], new: &[u64]) -> usize {
        let pairs = common_pairs(old, new);
        assert!(pairs.iter().all(|pair| old[pair[0]] == new[pair[1]]));
        assert!(pairs.windows(2).all(|two| two[0][0] < two[1][0] && two[0][1] < two[1][1]));
        pairs.len()
    }

    fn lines(random: &mut Rng, count: usize, kinds: u64) -> Vec<u64> {
        (0..count).map(|_| Rng::with_seed(random.u64(..kinds)).u64(..)).collect()
    }

    #[test]
    fn short_versions_keep_nearly_all_that_they_could() {
        let (mut random, mut found, mut possible) = (Rng::with_seed(1), 0, 0);
        for round in 0..2000 {
            let [old, new] = [round % 23, round % 19].map(|count| lines(&mut random, count, 1 + round as u64 % 5));
            let mut longest = vec![vec![0; new.len() + 1]; old.len() + 1];
            for (row, column) in (0..old.len()).flat_map(|row| (0..new.len()).map(move |column| (row, column))) {
                let diagonal = longest[row][column] + usize::from(old[row] == new[column]);
                longest[row + 1][column + 1] = diagonal.max(longest[row][column + 1]).max(longest[row + 1][column]);
            }
            found += matched(&old, &new);
            possible += longest[old.len()][new.len()];
        }
        assert!(100 * found >= 99 * possible, "{found} of {possible}");
    }

    #[test]
    fn insertions_removals_and_changes_are_found() {
        let old: Vec<u16> = (0..40).collect();
        let new: Vec<u16> =
            (0..5).chain([99; 70]).chain(5..7).chain([98]).chain(8..20).chain(23..39).chain([97, 39]).collect();
        let runs: Vec<_> = common_runs(&old, &new).iter().map(|run| (run.old, run.new, run.len)).collect();
        assert_eq!(runs, [(0, 0, 5), (5, 75, 2), (8, 78, 12), (23, 90, 16), (39, 107, 1)]);
    }

    #[test]
    fn changes_in_place_move_nothing() {
        let runs = common_runs(b"abbbbbbcddddde", b"axbbbbbcddxdde");
        assert!(runs.iter().all(|run| run.old == run.new), "{runs:?}");
    }

    #[test]
    fn what_stayed_is_found_among_many_edits() {
        let mut random = Rng::with_seed(2);
        let old = lines(&mut random, 20_000, 300);
        let mut new: Vec<u64> = old.iter().enumerate().map(|(at, &key)| if at % 10 == 0 { 1 } else { key }).collect();
        for at in [15_000, 3000] {
            new.splice(at..at, vec![2; 3000]);
        }
        assert_eq!((matched(&old, &new), matched(&new, &old)), (18_000, 18_000));
        // With no run in common there is no anchor.
        let halved: Vec<u64> = old.iter().enumerate().map(|(at, &key)| if at % 2 == 0 { 1 } else { key }).collect();
        assert!(matched(&old, &halved) >= 9900);
        assert_eq!(matched(&[1; 5000], &[2; 7000]), 0);
    }
}
