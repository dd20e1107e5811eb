//! Static archives, with GNU, BSD or Microsoft names.

use std::ops::Range;

pub use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

use crate::fields::{offset_of, range_in};
use crate::{Error, Result, limits};

pub struct ArchiveMember<'a> {
    pub name: &'a [u8],
    pub header: usize,
    pub contents: Range<usize>,
}

/// The files in an archive, which its indexes are not, up to and with the first that is damaged.
pub fn members(archive: &[u8]) -> Vec<Result<ArchiveMember<'_>>> {
    let (mut found, mut end) = (Vec::new(), MAGIC.len());
    let mut read = || {
        for member in ArchiveFile::parse(archive).ok()?.members() {
            let member = member.ok().filter(|member| member.name().len() <= limits::NAME_BYTES)?;
            let (header, (offset, size)) = (offset_of(member.header()?, archive), member.file_range());
            end = header;
            let contents = range_in(archive, offset, size)?;
            end = contents.end.next_multiple_of(2);
            found.push(Ok(ArchiveMember { name: member.name(), header, contents }));
        }
        Some(())
    };
    if read().is_none() {
        found.push(Err(Error::new(format!("the archive is truncated or damaged at offset {end:#x}"))));
    }
    found
}
