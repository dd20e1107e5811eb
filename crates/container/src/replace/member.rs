//! An archive with one member of another size.

use std::ops::Range;

use super::damaged;
use super::splice::Splices;
use crate::Result;
use crate::archive::{self, ArchiveMember, HEADER_SIZE, SIZE_FIELD};

/// Mends the header of the member with these `contents`, and the offsets in the symbol indexes.
pub fn resize(archive: &[u8], contents: &Range<usize>, size: u64) -> Result<Splices<'static>> {
    let members: Vec<ArchiveMember> = archive::members(archive).collect::<Result<_>>()?;
    let member = members.iter().find(|member| member.contents == *contents).ok_or_else(damaged)?;
    // A BSD name counts towards the size.
    let stated = (contents.start - member.header - HEADER_SIZE) as u64 + size;
    let (end, old_end) = (contents.end as u64, contents.end.next_multiple_of(2).min(archive.len()) as u64);
    let new_end = (contents.start as u64 + size).next_multiple_of(2);
    let mut splices = Splices::default();
    splices.overwrite((member.header + SIZE_FIELD.start) as u64, format!("{stated:<10}"));
    splices.swap(end, old_end - end, &b"\n"[..stated as usize % 2], 0);

    for (position, index) in members.iter().enumerate().filter(|(_, member)| member.is_index()) {
        let mut bytes = archive[index.contents.clone()].to_vec();
        let Some(layout) = IndexLayout::of(index.name, position) else { continue };
        layout.move_offsets(&mut bytes, end, new_end.wrapping_sub(old_end)).ok_or_else(damaged)?;
        splices.overwrite(index.contents.start as u64, bytes);
    }
    Ok(splices)
}

/// An index starts with a count, then has the offsets of members' headers.
struct IndexLayout {
    width: usize,
    is_big_endian: bool,
    /// BSD counts bytes, and has the offset of a name before each.
    has_pairs: bool,
}

impl IndexLayout {
    fn of(name: &[u8], position: usize) -> Option<IndexLayout> {
        let (width, is_big_endian, has_pairs) = match name {
            // Microsoft's archives have a second index, in their own byte order.
            b"/" => (4, position == 0, false),
            b"/SYM64/" => (8, true, false),
            _ if name.starts_with(b"__.SYMDEF_64") => (8, false, true),
            _ if name.starts_with(b"__.SYMDEF") => (4, false, true),
            _ => return None,
        };
        Some(IndexLayout { width, is_big_endian, has_pairs })
    }

    fn move_offsets(&self, index: &mut [u8], from: u64, distance: u64) -> Option<()> {
        let (count, rest) = index.split_at_mut_checked(self.width)?;
        let step = self.width << usize::from(self.has_pairs);
        let count = usize::try_from(self.read(count)).ok()?;
        let records = rest.get_mut(..if self.has_pairs { count } else { count.checked_mul(step)? })?;
        for field in records.chunks_exact_mut(step).map(|record| &mut record[step - self.width..]) {
            if self.read(field) >= from {
                let moved = self.read(field).wrapping_add(distance);
                field.copy_from_slice(&moved.to_le_bytes()[..self.width]);
                if self.is_big_endian {
                    field.reverse();
                }
                (self.read(field) == moved).then_some(())?;
            }
        }
        Some(())
    }

    fn read(&self, field: &[u8]) -> u64 {
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        if self.is_big_endian { field.iter().fold(0, append) } else { field.iter().rfold(0, append) }
    }
}
