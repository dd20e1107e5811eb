//! String tables, in the three forms that tools write.

use std::cmp::Ordering;
use std::collections::HashMap;

use foldhash::fast::RandomState;

/// How the names in a string table are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// One after another, as linkers write them.
    Plain,
    /// The same, but a repeated name is stored once.
    Unique,
    /// Sorted by their ends, and a name that ends another lies inside it: LLVM's assembler and objcopy.
    Tails,
}

/// A table, and the offset in it of each name that was asked for.
pub struct StringTable {
    pub bytes: Vec<u8>,
    pub offsets: Vec<u32>,
}

/// Compares two names from their last bytes backwards.
fn compare_ends(mut left: &[u8], mut right: &[u8]) -> Ordering {
    while let (Some((left_rest, left_end)), Some((right_rest, right_end))) =
        (left.split_last_chunk(), right.split_last_chunk())
    {
        if left_end != right_end {
            return u64::from_le_bytes(*left_end).cmp(&u64::from_le_bytes(*right_end));
        }
        (left, right) = (left_rest, right_rest);
    }
    left.iter().rev().cmp(right.iter().rev())
}

impl StringTable {
    pub fn new(names: &[&[u8]], packing: Packing) -> StringTable {
        let mut bytes = Vec::with_capacity(1 + names.iter().map(|name| name.len() + 1).sum::<usize>());
        bytes.push(0);
        let mut offsets = vec![0; names.len()];
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.retain(|&index| !names[index].is_empty());
        if packing == Packing::Tails {
            order.sort_unstable_by(|&left, &right| compare_ends(names[right], names[left]));
        }
        let mut seen = HashMap::with_capacity_and_hasher(
            if packing == Packing::Unique { names.len() } else { 0 },
            RandomState::default(),
        );
        let mut last: &[u8] = &[];
        for index in order {
            let (name, end) = (names[index], bytes.len());
            let offset = match packing {
                Packing::Unique => *seen.entry(name).or_insert(end),
                Packing::Tails if last.ends_with(name) => end - 1 - name.len(),
                _ => end,
            };
            if offset == end {
                bytes.extend_from_slice(name);
                bytes.push(0);
                last = name;
            }
            offsets[index] = offset as u32;
        }
        StringTable { bytes, offsets }
    }
}
