//! Which lines two sequences have in common, in linear time and the same on every run.
//!
//! Myers's search finds the fewest edits, in time that grows with the square of their number. So where there are many,
//! runs of lines that occur once on each side are matched first, and between them the search looks only so far ahead.

use std::collections::HashMap;

use super::Both;
use crate::limits::{EDITS_AHEAD, EXACT_EDITS};

/// The lines in a run that can be an anchor. Single instructions repeat too often.
const RUN: usize = 4;

/// The indexes of equal keys, rising on both sides.
pub(super) fn common(keys: Both<&[u64]>) -> Vec<Both<usize>> {
    let mut search = Search { keys, reach: Vec::new(), pairs: Vec::new() };
    let ends = keys.map(<[u64]>::len);
    if search.advance([0, 0], ends, EXACT_EDITS) != ends {
        search.pairs.clear();
        let tail = keys[0].iter().rev().zip(keys[1].iter().rev()).take_while(|(old, new)| old == new).count();
        let (mut at, before_tail) = ([0, 0], ends.map(|end| end - tail));
        for goal in anchors([0, 1].map(|side| &keys[side][..before_tail[side]])).into_iter().chain([before_tail, ends])
        {
            while at != goal {
                at = search.advance(at, goal, EDITS_AHEAD);
            }
        }
    }
    search.pairs
}

/// The longest rising chain of the places where a run starts that each side has once.
fn anchors(keys: Both<&[u64]>) -> Vec<Both<usize>> {
    const ABSENT: u32 = u32::MAX;
    const REPEATED: u32 = u32::MAX - 1;
    // The keys are hashes already. Two runs that collide make a poor anchor, but no wrong pair.
    let runs =
        |side: usize| keys[side].windows(RUN).map(|run| run.iter().fold(0u64, |sum, key| sum.rotate_left(7) ^ key));
    let mut places = HashMap::<u64, Both<u32>>::new();
    for (run, index) in runs(0).zip(0..) {
        places.entry(run).and_modify(|place| place[0] = REPEATED).or_insert([index, ABSENT]);
    }
    for (run, index) in runs(1).zip(0..) {
        places.entry(run).and_modify(|place| place[1] = if place[1] == ABSENT { index } else { REPEATED });
    }
    let unique = places.into_values().filter(|place| place[0].max(place[1]) < REPEATED);
    let mut unique: Vec<Both<usize>> = unique.map(|place| place.map(|index| index as usize)).collect();
    unique.sort_unstable();

    // For each length, the chain that ends lowest; and for each place, the one before it in its chain.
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

struct Search<'a> {
    keys: Both<&'a [u64]>,
    /// For each count of edits, and each count of removals among them: how far into the old side that can get.
    reach: Vec<Option<u32>>,
    pairs: Vec<Both<usize>>,
}

impl Search<'_> {
    /// Where a path stands right after its last edit, and how many removals came before that edit.
    #[inline]
    fn last_edit(&self, edits: usize, removals: usize, sizes: Both<usize>) -> Option<(Both<usize>, usize)> {
        let Some(earlier) = edits.checked_sub(1) else { return Some(([0, 0], 0)) };
        let row = &self.reach[earlier * edits / 2..][..edits];
        let after = |before: usize| {
            let old = (*row.get(before)?)? as usize + removals - before;
            let new = old + edits - 2 * removals;
            (old <= sizes[0] && new <= sizes[1]).then_some(([old, new], before))
        };
        match (after(removals), removals.checked_sub(1).and_then(after)) {
            (Some(added), Some(removed)) => Some(if removed.0[0] > added.0[0] { removed } else { added }),
            (added, removed) => added.or(removed),
        }
    }

    /// Adds the pairs on the way to `goal`, or as far toward it as `most` edits get, and says where that is.
    fn advance(&mut self, start: Both<usize>, goal: Both<usize>, most: usize) -> Both<usize> {
        let [old, new] = [0, 1].map(|side| &self.keys[side][start[side]..goal[side]]);
        let sizes = [old.len(), new.len()];
        if sizes.contains(&0) {
            return goal;
        }
        let slide =
            |at: Both<usize>| old[at[0]..].iter().zip(&new[at[1]..]).take_while(|(old, new)| old == new).count();
        self.reach.clear();
        let (mut furthest, mut path) = ([0, 0], (0, 0));
        for edits in 0..=most {
            for removals in 0..=edits {
                let reached = self.last_edit(edits, removals, sizes).map(|(at, _)| {
                    let length = slide(at);
                    at.map(|index| index + length)
                });
                self.reach.push(reached.map(|at| at[0] as u32));
                // Of paths that get equally far, the most even one keeps the sides in step.
                let merit = |at: Both<usize>| (at[0] + at[1], at[0].min(at[1]));
                if let Some(at) = reached.filter(|&at| merit(at) > merit(furthest)) {
                    (furthest, path) = (at, (edits, removals));
                }
            }
            if furthest == sizes {
                break;
            }
        }
        let (first, mut removals) = (self.pairs.len(), path.1);
        for edits in (0..=path.0).rev() {
            let (at, before) = self.last_edit(edits, removals, sizes).expect("the path came this way");
            self.pairs.extend((0..slide(at)).rev().map(|step| [0, 1].map(|side| start[side] + at[side] + step)));
            removals = before;
        }
        self.pairs[first..].reverse();
        [0, 1].map(|side| start[side] + furthest[side])
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// How many pairs are found, all of which must be right.
    fn matched(old: &[u64], new: &[u64]) -> usize {
        let pairs = common([old, new]);
        assert!(pairs.iter().all(|pair| old[pair[0]] == new[pair[1]]));
        assert!(pairs.windows(2).all(|two| two[0][0] < two[1][0] && two[0][1] < two[1][1]));
        pairs.len()
    }

    fn lines(random: &mut Rng, count: usize, kinds: u64) -> Vec<u64> {
        (0..count).map(|_| Rng::with_seed(random.u64(..kinds)).u64(..)).collect()
    }

    #[test]
    fn few_edits_are_the_fewest() {
        let mut random = Rng::with_seed(1);
        for round in 0..2000 {
            let [old, new] = [round % 23, round % 19].map(|count| lines(&mut random, count, 1 + round as u64 % 5));
            let mut longest = vec![vec![0; new.len() + 1]; old.len() + 1];
            for (row, column) in (0..old.len()).flat_map(|row| (0..new.len()).map(move |column| (row, column))) {
                let diagonal = longest[row][column] + usize::from(old[row] == new[column]);
                longest[row + 1][column + 1] = diagonal.max(longest[row][column + 1]).max(longest[row + 1][column]);
            }
            assert_eq!(matched(&old, &new), longest[old.len()][new.len()], "{old:?} {new:?}");
        }
    }

    #[test]
    fn past_the_limit_what_stayed_is_still_found() {
        let mut random = Rng::with_seed(2);
        let old = lines(&mut random, 20_000, 300);
        let mut new: Vec<u64> = old.iter().enumerate().map(|(at, &key)| if at % 10 == 0 { 1 } else { key }).collect();
        for at in [15_000, 3000] {
            new.splice(at..at, vec![2; 3 * EXACT_EDITS]);
        }
        assert_eq!((matched(&old, &new), matched(&new, &old)), (18_000, 18_000));
        // With no run in common there is no anchor.
        let halved: Vec<u64> = old.iter().enumerate().map(|(at, &key)| if at % 2 == 0 { 1 } else { key }).collect();
        assert!(matched(&old, &halved) >= 9900);
        assert_eq!(matched(&[1; 5000], &[2; 7000]), 0);
    }
}
