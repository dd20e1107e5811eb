//! The two hash tables by which a loader finds a dynamic symbol.

pub(super) use object::elf::gnu_hash;

/// How far a hash is shifted to give its second bit in the Bloom filter.
const BLOOM_SHIFT: u32 = 26;

/// The number of buckets for this many defined symbols. `.dynsym` has those last, sorted by bucket.
pub(super) fn gnu_buckets(count: usize) -> u32 {
    (count as u32 / 4).max(1)
}

fn push_words(out: &mut Vec<u8>, words: &[u32]) {
    words.iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
}

/// `.gnu.hash` for the symbols with these hashes, of which the first has the number `first`.
pub(super) fn gnu_table(first: u32, hashes: &[u32]) -> Vec<u8> {
    let bucket_count = gnu_buckets(hashes.len());
    let mut filter = vec![0u64; (hashes.len() * 12 / 64 + 1).next_power_of_two()];
    let mut buckets = vec![0u32; bucket_count as usize];
    let mut chain = Vec::with_capacity(hashes.len());
    for run in hashes.chunk_by(|left, right| left % bucket_count == right % bucket_count) {
        buckets[(run[0] % bucket_count) as usize] = first + chain.len() as u32;
        for (index, &hash) in run.iter().enumerate() {
            let word = hash as usize / 64 % filter.len();
            filter[word] |= 1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
            chain.push(hash & !1 | u32::from(index + 1 == run.len()));
        }
    }
    let mut table = Vec::with_capacity(4 * (4 + 2 * filter.len() + buckets.len() + chain.len()));
    push_words(&mut table, &[bucket_count, first, filter.len() as u32, BLOOM_SHIFT]);
    filter.iter().for_each(|word| table.extend_from_slice(&word.to_le_bytes()));
    push_words(&mut table, &buckets);
    push_words(&mut table, &chain);
    table
}

/// `.hash` for the symbols after the null one.
pub(super) fn sysv_table<'a>(names: impl ExactSizeIterator<Item = &'a [u8]>) -> Vec<u8> {
    let count = names.len() as u32 + 1;
    let mut words = vec![0; 2 + 2 * count as usize];
    let (head, rest) = words.split_at_mut(2);
    head.fill(count);
    let (buckets, chain) = rest.split_at_mut(count as usize);
    for (number, name) in (1..).zip(names) {
        chain[number as usize] = std::mem::replace(&mut buckets[(object::elf::hash(name) % count) as usize], number);
    }
    words.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened()
}
