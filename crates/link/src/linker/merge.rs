//! Stores equal strings and constants once.

use foldhash::{HashMap, HashMapExt};
use gfxasm_codeobj::Section;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::align_up;
use xxhash_rust::xxh3::xxh3_64;

use super::Linker;

/// One stretch of an output section.
pub(super) enum MergePool {
    Whole(usize),
    Merged(Merged),
}

/// Sections whose pieces are stored together.
#[derive(Default)]
pub(super) struct Merged {
    parts: Vec<usize>,
    alignment: u64,
    signature: &'static [u8],
}

fn is_mergeable(section: &Section) -> bool {
    section.flags & (SHF_MERGE | SHF_WRITE) == SHF_MERGE
        && section.entry_size != 0
        && !section.data.is_empty()
        && section.relocations.is_empty()
}

/// The stretches that `parts` form, in order. Merged contents lie where their first section would.
pub(super) fn pools(linker: &Linker, parts: &[usize], signature: &'static [u8]) -> Vec<MergePool> {
    let mut pools = Vec::with_capacity(parts.len());
    let mut open = HashMap::new();
    let mut pool_for =
        |pools: &mut Vec<MergePool>, flags: u64, entry_size: u64, alignment: u64, add: &dyn Fn(&mut Merged)| {
            let key = (flags & !SHF_GROUP, entry_size, if flags & SHF_STRINGS != 0 { alignment } else { 0 });
            let index = *open.entry(key).or_insert_with(|| {
                pools.push(MergePool::Merged(Merged::default()));
                pools.len() - 1
            });
            if let MergePool::Merged(merged) = &mut pools[index] {
                merged.alignment = merged.alignment.max(alignment);
                add(merged);
            }
        };
    for &part in parts {
        let section = linker.parts[part].section;
        if linker.exact.is_none() && is_mergeable(section) {
            let add = |merged: &mut Merged| merged.parts.push(part);
            pool_for(&mut pools, section.flags, section.entry_size, section.alignment.max(1), &add);
        } else {
            pools.push(MergePool::Whole(part));
        }
    }
    if !signature.is_empty() {
        pool_for(&mut pools, SHF_MERGE | SHF_STRINGS, 1, 1, &|merged| merged.signature = signature);
    }
    pools
}

struct MergedPiece<'a> {
    bytes: &'a [u8],
    /// LLD sorts pieces into 32 lists by five bits of this hash and stores the lists one after another, so the
    /// same order is needed for the same addresses.
    list: u32,
    /// The part that holds it, and its place in that part's `pieces`.
    owner: Option<(usize, usize)>,
}

impl<'a> MergedPiece<'a> {
    fn new(bytes: &'a [u8], terminator: usize, owner: Option<(usize, usize)>) -> MergedPiece<'a> {
        MergedPiece { bytes, list: xxh3_64(&bytes[..bytes.len() - terminator]) as u32 >> 27, owner }
    }
}

impl<'a> Linker<'a, '_> {
    fn split(&mut self, part: usize, pieces: &mut Vec<MergedPiece<'a>>) -> Result<(), &'static str> {
        let section = self.parts[part].section;
        let (data, unit): (&'a [u8], _) = (&section.data, section.entry_size as usize);
        if !data.len().is_multiple_of(unit) {
            return Err("its size is not a multiple of its entry size");
        }
        let mut start = 0;
        while start < data.len() {
            let rest = &data[start..];
            let (units, terminator) = match section.flags & SHF_STRINGS {
                0 => (Some(0), 0),
                _ if unit == 1 => (memchr::memchr(0, rest), 1),
                _ => (rest.chunks(unit).position(|character| character.iter().all(|&byte| byte == 0)), unit),
            };
            let bytes = &rest[..(units.ok_or("its last string has no final zero")? + 1) * unit];
            let is_used = |used: &Vec<u64>| {
                used.get(used.partition_point(|&offset| offset < start as u64))
                    .is_some_and(|&offset| offset < (start + bytes.len()) as u64)
            };
            if self.parts[part].used_offsets.as_ref().is_none_or(is_used) {
                pieces.push(MergedPiece::new(bytes, terminator, Some((part, self.parts[part].pieces.len()))));
            }
            self.parts[part].pieces.push((start as u64, None));
            start += bytes.len();
        }
        Ok(())
    }

    pub(super) fn merge_pieces(&mut self, output: usize, merged: Merged) {
        let mut pieces = Vec::new();
        for &part in &merged.parts {
            if let Err(why) = self.split(part, &mut pieces) {
                let place = self.location(part, 0);
                self.errors.push(format_args!("cannot merge {place}: {why}"));
            }
        }
        if !merged.signature.is_empty() {
            pieces.push(MergedPiece::new(merged.signature, 1, None));
        }
        pieces.sort_by_key(|piece| piece.list);
        let mut offsets = HashMap::with_capacity(pieces.len());
        let (mut size, mut stored) = (0, Vec::new());
        for piece in &pieces {
            let offset = *offsets.entry(piece.bytes).or_insert_with(|| {
                let offset = align_up(size, merged.alignment);
                size = offset.saturating_add(piece.bytes.len() as u64);
                stored.push((offset, piece.bytes));
                offset
            });
            if let Some((part, index)) = piece.owner {
                self.parts[part].pieces[index].1 = Some(offset);
            }
        }
        let start = self.outputs[output].append(size, merged.alignment);
        merged.parts.iter().for_each(|&part| self.parts[part].offset = start);
        self.outputs[output]
            .made
            .extend(stored.into_iter().map(|(offset, bytes)| (start.saturating_add(offset), bytes.into())));
    }
}
