//! An archive with one member of another size.

use std::ops::Range;

use object::archive::{Header, MAGIC};
use object::read::archive::{ArchiveFile, ArchiveKind};

use super::damaged;
use super::splice::Splices;
use crate::fields::range_in;
use crate::{Result, archive};

const HEADER_SIZE: usize = size_of::<Header>();

/// Mends the header of the member with these `contents`, and the offsets in the symbol indexes.
pub fn resize(archive: &[u8], contents: &Range<usize>, size: u64) -> Result<Splices<'static>> {
    let members = archive::members(archive).into_iter().collect::<Result<Vec<_>>>()?;
    let member = members.iter().find(|member| member.contents == *contents).ok_or_else(damaged)?;
    // A BSD name counts towards the size.
    let stated = (contents.start - member.header - HEADER_SIZE) as u64 + size;
    let (end, old_end) = (contents.end as u64, contents.end.next_multiple_of(2).min(archive.len()) as u64);
    let new_end = (contents.start as u64 + size).next_multiple_of(2);
    let mut splices = Splices::default();
    splices.overwrite((member.header + std::mem::offset_of!(Header, size)) as u64, format!("{stated:<10}"));
    splices.swap(end, old_end - end, &b"\n"[..stated as usize % 2], 0);

    let mut header = MAGIC.len();
    for layout in IndexLayout::all_of(archive).ok_or_else(damaged)? {
        let index = contents_at(archive, header).ok_or_else(damaged)?;
        let mut bytes = archive[index.clone()].to_vec();
        layout.move_offsets(&mut bytes, end, new_end.wrapping_sub(old_end)).ok_or_else(damaged)?;
        splices.overwrite(index.start as u64, bytes);
        header = index.end.next_multiple_of(2);
    }
    Ok(splices)
}

/// Where the index with this header lies, which the crate `object` does not tell.
fn contents_at(archive: &[u8], header: usize) -> Option<Range<usize>> {
    let decimal = |digits: &[u8]| str::from_utf8(digits).ok()?.trim_end().parse::<u64>().ok();
    let (fields, _) = object::pod::from_bytes::<Header>(archive.get(header..)?).ok()?;
    let name_size = fields.name.strip_prefix(b"#1/").map_or(Some(0), decimal)?;
    range_in(archive, (header + HEADER_SIZE) as u64 + name_size, decimal(&fields.size)?.checked_sub(name_size)?)
}

/// An index starts with a count, then has the offsets of members' headers.
struct IndexLayout {
    width: usize,
    is_big_endian: bool,
    /// BSD counts bytes, and has the offset of a name before each.
    has_pairs: bool,
}

impl IndexLayout {
    /// The indexes that the archive starts with.
    fn all_of(archive: &[u8]) -> Option<Vec<IndexLayout>> {
        let file = ArchiveFile::parse(archive).ok()?;
        let layout = |width, is_big_endian, has_pairs| IndexLayout { width, is_big_endian, has_pairs };
        Some(match file.kind() {
            _ if matches!(file.symbols(), Ok(None)) => Vec::new(),
            ArchiveKind::Gnu => vec![layout(4, true, false)],
            ArchiveKind::Gnu64 => vec![layout(8, true, false)],
            ArchiveKind::Coff => vec![layout(4, true, false), layout(4, false, false)],
            ArchiveKind::Bsd => vec![layout(4, false, true)],
            ArchiveKind::Bsd64 => vec![layout(8, false, true)],
            _ => return None,
        })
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
