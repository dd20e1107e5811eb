//! The index that leads from bits to a form.
//!
//! The top bits of the first word choose a group. The group names more bits, which choose a chain of forms, most
//! demanding first. The last is the usual one, so a guard with the bits that all the others share leads straight to it.

use gfxasm_isa_schema::GROUP_SHIFT;

use crate::Result;
use crate::store::Store;

/// A form, and the bits that identify it.
pub struct BitPattern {
    pub form: u16,
    pub name: String,
    pub mask: u128,
    pub bits: u128,
}

const GROUP_MASK: u128 = (u32::MAX << GROUP_SHIFT) as u128;
/// Bounds the size of a group's table.
const MOST_INDEX_BITS: u32 = 12;

/// The values of `width` bits at `shift` that a pattern allows.
fn allowed(pattern: &BitPattern, shift: u32, width: u32) -> Vec<usize> {
    let all = (1usize << width) - 1;
    let free = !(pattern.mask >> shift) as usize & all;
    let fixed = (pattern.bits >> shift) as usize & all & !free;
    std::iter::successors(Some(free), |&subset| subset.checked_sub(1).map(|less| less & free))
        .map(|subset| fixed | subset)
        .collect()
}

/// `guard << 16 | last form`, and the place of the list of forms, which ends in zero.
fn chain(patterns: &mut [&BitPattern], decided: u128, store: &mut Store) -> Result<[u32; 2]> {
    const ALWAYS: (u64, u64) = (0, 0);
    const NEVER: (u64, u64) = (0, 1);
    patterns.sort_by_key(|pattern| std::cmp::Reverse(pattern.mask.count_ones()));
    for (index, pattern) in patterns.iter().enumerate() {
        let same = |other: &&&BitPattern| (other.mask, other.bits) == (pattern.mask, pattern.bits);
        if let Some(other) = patterns[..index].iter().find(same) {
            return Err(format!("{} and {} have the same encoding", other.name, pattern.name));
        }
    }
    let guard = match patterns {
        [] => ALWAYS,
        [_] => NEVER,
        [others @ .., _] => {
            let bits = others[0].bits;
            let shared = others.iter().fold(!decided, |shared, other| shared & other.mask & !(other.bits ^ bits));
            (shared as u64, (bits & shared) as u64)
        }
    };
    let last = patterns.last().map_or(0, |last| last.form);
    let walked = if guard == NEVER { &[] } else { &*patterns };
    let forms: Vec<u16> = walked.iter().map(|pattern| pattern.form).chain([0]).collect();
    Ok([u32::from(store.guards.one(guard)?) << 16 | u32::from(last), store.halfwords.run(&forms).0])
}

/// Stores the index, and gives the place of its groups. A group is a pair: the place of its table of chains, and
/// `mask << 16 | shift`.
pub fn index(patterns: &[BitPattern], store: &mut Store) -> Result<u32> {
    let mut members = vec![Vec::new(); 1 << (32 - GROUP_SHIFT)];
    for pattern in patterns {
        allowed(pattern, GROUP_SHIFT, 32 - GROUP_SHIFT).into_iter().for_each(|top| members[top].push(pattern));
    }
    let mut groups = Vec::new();
    for members in members {
        let always_fixed = members.iter().fold(!0, |mask, pattern| mask & pattern.mask);
        let varying = members.iter().fold(0, |mask, pattern| mask | (pattern.bits ^ members[0].bits));
        let telling = (always_fixed & varying & !GROUP_MASK) as u32;
        let end = 32 - telling.leading_zeros();
        let shift = telling.trailing_zeros().min(end).max(end.saturating_sub(MOST_INDEX_BITS));
        let width = end - shift;
        let mut buckets = vec![Vec::new(); 1 << width];
        for pattern in members {
            allowed(pattern, shift, width).into_iter().for_each(|value| buckets[value].push(pattern));
        }
        let mask = (1 << width) - 1;
        let decided = GROUP_MASK | u128::from(mask) << shift;
        let chains = buckets.iter_mut().map(|bucket| chain(bucket, decided, store)).collect::<Result<Vec<_>>>()?;
        groups.push([store.pairs.run(&chains).0, mask << 16 | shift]);
    }
    Ok(store.pairs.run(&groups).0)
}

/// A format, as far as it tells the length of an instruction that no row describes.
#[derive(Clone, PartialEq, Eq)]
pub struct Outline {
    pub mask: u128,
    pub bits: u128,
    pub word_count: u8,
    /// The places of the sources that can call for more words, each with its width.
    pub sources: Vec<(u8, u8)>,
}

/// For each group, the place of a list: the number of words, then `at << 8 | width` for each source, then zero.
pub fn lengths(outlines: &[Outline], store: &mut Store) -> u32 {
    let lists: Vec<u32> = (0..1u128 << (32 - GROUP_SHIFT))
        .map(|top| {
            let fitting = outlines.iter().filter(|one| (top << GROUP_SHIFT ^ one.bits) & one.mask & GROUP_MASK == 0);
            let best = fitting.max_by_key(|one| ((one.mask & GROUP_MASK).count_ones(), !one.word_count));
            let mut list = vec![best.map_or(1, |best| best.word_count.into())];
            list.extend(
                best.iter().flat_map(|best| &best.sources).map(|&(at, width)| u32::from(at) << 8 | u32::from(width)),
            );
            list.push(0);
            store.words.run(&list).0
        })
        .collect();
    store.words.run(&lists).0
}
