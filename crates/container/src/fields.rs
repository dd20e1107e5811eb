//! Little-endian fields at offsets that a file may have got wrong.

use std::ops::Range;

fn array<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

pub fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    array(bytes, at).map(u16::from_le_bytes)
}

pub fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    array(bytes, at).map(u32::from_le_bytes)
}

pub fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    array(bytes, at).map(u64::from_le_bytes)
}

/// The range of `size` bytes at `offset`, if it lies within `bytes`.
pub fn range_in(bytes: &[u8], offset: u64, size: u64) -> Option<Range<usize>> {
    let end = offset.checked_add(size).filter(|&end| end <= bytes.len() as u64)?;
    Some(offset as usize..end as usize)
}

/// Where something that was borrowed from `bytes` lies in them.
pub fn offset_of<T: ?Sized>(part: &T, bytes: &[u8]) -> usize {
    std::ptr::from_ref(part).addr() - bytes.as_ptr().addr()
}

/// The name at the start of `bytes`, up to a zero or the limit on names.
pub fn name_in(bytes: &[u8]) -> &[u8] {
    bytes[..bytes.len().min(crate::limits::NAME_BYTES)].split(|&byte| byte == 0).next().unwrap_or_default()
}
