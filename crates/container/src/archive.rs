//! Static archives, with GNU, BSD or Microsoft names.

use std::ops::Range;

use crate::fields::{name_in, range_in};
use crate::{Error, Result};

pub const MAGIC: &[u8; 8] = b"!<arch>\n";
pub const THIN_MAGIC: &[u8; 8] = b"!<thin>\n";
pub const HEADER_SIZE: usize = 60;
/// Where a member's header has its size, in decimal.
pub const SIZE_FIELD: Range<usize> = 48..58;

pub struct ArchiveMember<'a> {
    pub name: &'a [u8],
    pub header: usize,
    pub contents: Range<usize>,
}

impl ArchiveMember<'_> {
    /// Whether this is a table of symbols or names, not a file.
    pub fn is_index(&self) -> bool {
        matches!(self.name, b"/" | b"//" | b"/SYM64/" | b"/<ECSYMBOLS>/") || self.name.starts_with(b"__.SYMDEF")
    }
}

/// Every member, indexes included, up to the first that is damaged.
pub fn members(archive: &[u8]) -> impl Iterator<Item = Result<ArchiveMember<'_>>> {
    let mut header = MAGIC.len();
    let mut long_names: &[u8] = &[];
    std::iter::from_fn(move || {
        if header >= archive.len() {
            return None;
        }
        let Some(member) = member_at(archive, header, long_names) else {
            let error = Error::new(format!("the archive is truncated or damaged at offset {header:#x}"));
            header = archive.len();
            return Some(Err(error));
        };
        if member.name == b"//" {
            long_names = &archive[member.contents.clone()];
        }
        header = member.contents.end.next_multiple_of(2);
        Some(Ok(member))
    })
}

fn member_at<'a>(archive: &'a [u8], header: usize, long_names: &'a [u8]) -> Option<ArchiveMember<'a>> {
    let decimal = |digits: &[u8]| str::from_utf8(digits).ok()?.trim_end().parse::<usize>().ok();
    let fields = archive.get(header..header + HEADER_SIZE).filter(|fields| fields.ends_with(b"`\n"))?;
    let mut contents = range_in(archive, (header + HEADER_SIZE) as u64, decimal(&fields[SIZE_FIELD])? as u64)?;
    let name = match fields[..16].trim_ascii_end() {
        [b'#', b'1', b'/', length @ ..] if !length.is_empty() => {
            let name = archive[contents.clone()].get(..decimal(length)?)?;
            contents.start += name.len();
            name_in(name, &[0])
        }
        name @ [b'/', rest @ ..] => match decimal(rest) {
            Some(offset) => without_slash(name_in(long_names.get(offset..)?, b"\n\0")),
            None => name,
        },
        name => without_slash(name),
    };
    Some(ArchiveMember { name, header, contents })
}

fn without_slash(name: &[u8]) -> &[u8] {
    name.strip_suffix(b"/").unwrap_or(name)
}
