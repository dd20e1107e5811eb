//! String tables, in the three forms that tools write.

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

/// The bytes of a name that are compared at a time.
const PIECE: usize = 7;

/// The up to [`PIECE`] bytes of a name that come before its `skipped` last ones, as a number that orders them from the
/// last backwards. Its lowest byte says how many there are, and one more if others come before.
fn piece_of(name: &[u8], skipped: usize) -> u64 {
    let rest = &name[..name.len() - skipped];
    let short = || rest.iter().fold(0, |piece, &byte| piece >> 8 | u64::from(byte) << 56) | rest.len() as u64;
    rest.last_chunk().map_or_else(short, |piece| u64::from_le_bytes(*piece) & !0xff | (PIECE as u64 + 1))
}

/// Orders names from their last bytes backwards, the greatest first. A compiler's names share long ends, so they are
/// sorted a piece at a time, and each piece is fetched once.
fn sort_by_ends(order: &mut [usize], names: &[&[u8]]) {
    let mut pieces: Vec<_> = order.iter().map(|&index| (0, index as u32)).collect();
    let mut unsorted = vec![(0..pieces.len(), 0)];
    while let Some((range, skipped)) = unsorted.pop() {
        let (mut start, alike) = (range.start, &mut pieces[range]);
        alike.iter_mut().for_each(|it| it.0 = piece_of(names[it.1 as usize], skipped));
        alike.sort_unstable_by_key(|it| !it.0);
        for same in alike.chunk_by(|one, other| one.0 == other.0) {
            if same.len() > 1 && usize::from(same[0].0 as u8) > PIECE {
                unsorted.push((start..start + same.len(), skipped + PIECE));
            }
            start += same.len();
        }
    }
    order.iter_mut().zip(pieces).for_each(|(index, piece)| *index = piece.1 as usize);
}

impl StringTable {
    pub fn new(names: &[&[u8]], packing: Packing) -> StringTable {
        let mut bytes = Vec::with_capacity(1 + names.iter().map(|name| name.len() + 1).sum::<usize>());
        bytes.push(0);
        let mut offsets = vec![0; names.len()];
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.retain(|&index| !names[index].is_empty());
        if packing == Packing::Tails {
            sort_by_ends(&mut order, names);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_ordered_as_their_reversed_bytes_are() {
        // Every length, with long shared ends, and with the zero that also pads a short piece.
        let name = |number: usize| {
            let head = (0..number % 7).map(move |place| [0, b'a', 0xff][number / 3usize.pow(place as u32) % 3]);
            head.chain(std::iter::repeat_n(b'a', number % 23)).collect::<Vec<u8>>()
        };
        let owned: Vec<_> = (0..3000).map(name).collect();
        let (names, mut order): (Vec<&[u8]>, Vec<_>) = owned.iter().map(|name| &name[..]).zip(0..).unzip();
        sort_by_ends(&mut order, &names);
        assert!(order.is_sorted_by(|&one, &next| names[one].iter().rev().ge(names[next].iter().rev())));
        order.sort_unstable();
        assert!(order.into_iter().eq(0..3000));
    }
}
