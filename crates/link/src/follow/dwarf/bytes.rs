//! What reading and writing the tables have in common.

use gimli::leb128::write::Leb128;
use gimli::{EndianSlice, LittleEndian, Reader as _};

pub(super) type DwarfBytes<'a> = EndianSlice<'a, LittleEndian>;

/// A table is damaged, or has a form that is not rewritten.
pub(super) struct Unreadable;

pub(super) type Result<T> = std::result::Result<T, Unreadable>;

impl From<gimli::Error> for Unreadable {
    fn from(_: gimli::Error) -> Unreadable {
        Unreadable
    }
}

pub(super) fn require(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(Unreadable) }
}

/// Takes bytes that follow their count in LEB128.
pub(super) fn take_block<'a>(from: &mut DwarfBytes<'a>) -> Result<DwarfBytes<'a>> {
    let size = from.read_uleb128_u32()?;
    Ok(from.split(size as usize)?)
}

/// Takes a unit that follows its length in 32 bits.
pub(super) fn take_unit<'a>(from: &mut DwarfBytes<'a>) -> Result<DwarfBytes<'a>> {
    let size = from.read_u32()?;
    Ok(from.split(size as usize)?)
}

/// Overwrites a field of `size` bytes, if the value fits.
pub(super) fn put(out: &mut [u8], at: usize, size: usize, value: u64) -> Result<()> {
    let bytes = value.to_le_bytes();
    out.get_mut(at..at + size).ok_or(Unreadable)?.copy_from_slice(&bytes[..size]);
    require(bytes[size..].iter().all(|&byte| byte == 0))
}

/// Sets the length of the unit that starts at `start` and runs to the end.
pub(super) fn close_unit(out: &mut [u8], start: usize) -> Result<()> {
    put(out, start, 4, (out.len() - start - 4) as u64)
}

pub(super) fn push_unsigned(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(Leb128::unsigned(value).bytes());
}
