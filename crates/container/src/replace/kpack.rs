//! A kpack archive with one entry changed. Its table keeps its order and whatever else it holds: only numbers change.

use std::borrow::Cow;

use gfxasm_metadata::DocumentValue;

use super::damaged;
use super::splice::Splices;
use crate::kpack::{HEADER_SIZE, KpackTable, TABLE_FIELD, number};
use crate::{Error, Result};

/// What ROCm's packer uses.
const ZSTD_LEVEL: i32 = 3;

/// The changes that put `new` in the place of the entry of number `entry`.
pub fn replace<'a>(archive: &[u8], entry: usize, new: &'a [u8]) -> Result<Splices<'a>> {
    let table = KpackTable::read(archive)?;
    let (root, (_, _, record)) = (table.document.root(), table.records().nth(entry).ok_or_else(damaged)?);
    // The first frame follows the count and its own size.
    let data = HEADER_SIZE + if table.is_compressed { 8 } else { 0 }..table.offset;
    let is_sound =
        table.blobs.iter().all(|blob| blob.as_ref().is_some_and(|it| data.start <= it.start && it.end <= data.end));
    let old = table.blob_of(record).filter(|_| is_sound).ok_or_else(damaged)?;
    let blobs = table.records().filter_map(|(_, _, other)| table.blob_of(other));
    if blobs.filter(|blob| blob.start < old.end && old.start < blob.end).count() > 1 {
        return Err(Error::new("the entry shares its data with another entry, which would change too"));
    }
    let stored = match table.is_compressed {
        true => Cow::Owned(zstd::bulk::compress(new, ZSTD_LEVEL).map_err(|error| Error::new(error.to_string()))?),
        false => Cow::Borrowed(new),
    };
    let (old_size, new_size) = (old.len() as u64, stored.len() as u64);
    let grown = |value: u64| value.wrapping_sub(old_size).wrapping_add(new_size);

    let mut splices = Splices::default();
    splices.overwrite(TABLE_FIELD as u64, grown(table.offset as u64).to_le_bytes());
    splices.swap(old.start as u64, old_size, stored, 0);
    let mut change = |map: DocumentValue, key: &str, to: &dyn Fn(u64) -> u64| {
        if let Some((field, value)) = map.get(key).zip(number(map, key)) {
            let at = table.offset + field.at();
            splices.swap(at as u64, integer_size(archive[at]), integer(to(value)), 0);
        }
    };
    change(record, "original_size", &|_| new.len() as u64);
    if table.is_compressed {
        change(root, "zstd_size", &grown);
        let size = u32::try_from(new_size).map_err(|_| Error::new("a kpack entry holds at most 4 GiB"))?;
        splices.overwrite(old.start as u64 - 4, size.to_le_bytes());
    } else {
        for (ordinal, blob) in (0..).zip(root.get("blobs").into_iter().flat_map(DocumentValue::elements)) {
            if Some(ordinal) == number(record, "ordinal") {
                change(blob, "size", &grown);
            } else if number(blob, "offset") >= Some(old.end as u64) {
                change(blob, "offset", &grown);
            }
        }
    }
    Ok(splices)
}

/// The length of the MessagePack integer that starts with this byte.
fn integer_size(marker: u8) -> u64 {
    if marker < 0x80 { 1 } else { 1 + (1 << (marker & 3)) }
}

/// The shortest MessagePack for a number.
fn integer(value: u64) -> Vec<u8> {
    let (marker, size) = match value {
        ..0x80 => return vec![value as u8],
        0x80..0x100 => (0xcc, 1),
        0x100..0x1_0000 => (0xcd, 2),
        0x1_0000..0x1_0000_0000 => (0xce, 4),
        _ => (0xcf, 8),
    };
    [&[marker], &value.to_be_bytes()[8 - size..]].concat()
}
