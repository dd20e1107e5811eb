//! The table at the start of a clang offload bundle: a magic string, a count, and for each entry its offset, its
//! size, and its ID with a length in front.

use std::io::{self, Read};

use crate::{Error, Result, limits};

pub const MAGIC: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";

#[derive(Clone, Debug, PartialEq)]
pub struct BundleRow {
    pub id: Vec<u8>,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BundleTable(pub Vec<BundleRow>);

impl BundleRow {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

impl BundleTable {
    pub fn read(mut bundle: impl Read) -> Result<BundleTable> {
        BundleTable::read_rows(&mut bundle).map(BundleTable).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new("the bundle is truncated: it ends inside its table"),
            _ => Error::new(format!("the bundle is damaged: {error}")),
        })
    }

    fn read_rows(bundle: &mut impl Read) -> io::Result<Vec<BundleRow>> {
        if &array(bundle)? != MAGIC {
            return Err(io::Error::other("it does not start with __CLANG_OFFLOAD_BUNDLE__"));
        }
        let within = |value: u64, limit: u64, what: &str| match value <= limit {
            true => Ok(value),
            false => Err(io::Error::other(format!("it claims {value} {what} (the limit is {limit})"))),
        };
        let count = within(number(bundle)?, limits::BUNDLE_ENTRIES, "entries")?;
        let row = |_| {
            let (offset, size) = (number(bundle)?, number(bundle)?);
            let mut id = vec![0; within(number(bundle)?, limits::NAME_BYTES as u64, "bytes for an ID")? as usize];
            bundle.read_exact(&mut id)?;
            Ok(BundleRow { id, offset, size })
        };
        (0..count).map(row).collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [&MAGIC[..], &(self.0.len() as u64).to_le_bytes()].concat();
        for row in &self.0 {
            bytes.extend([row.offset, row.size, row.id.len() as u64].into_iter().flat_map(u64::to_le_bytes));
            bytes.extend(&row.id);
        }
        bytes
    }

    /// The size of the table itself.
    pub fn size(&self) -> u64 {
        self.0.iter().fold(MAGIC.len() + 8, |size, row| size + 24 + row.id.len()) as u64
    }

    /// Where the bundle ends, going by the entries that lie within `available` bytes.
    pub fn extent(&self, available: u64) -> u64 {
        self.0.iter().map(BundleRow::end).filter(|&end| end <= available).fold(self.size(), u64::max)
    }
}

/// A plain bundle as clang-offload-bundler writes it: each entry, given as its ID and its contents, starts at the next
/// multiple of `alignment`.
pub fn write_bundle(entries: &[(&[u8], &[u8])], alignment: u64) -> Result<Vec<u8>> {
    // What could not be read back is not written.
    if entries.len() as u64 > limits::BUNDLE_ENTRIES || entries.iter().any(|(id, _)| id.len() > limits::NAME_BYTES) {
        let (most, longest) = (limits::BUNDLE_ENTRIES, limits::NAME_BYTES);
        return Err(Error::new(format!("the limit for a bundle is {most} entries, with IDs of {longest} bytes")));
    }
    let row = |&(id, contents): &(&[u8], &[u8])| BundleRow { id: id.to_vec(), offset: 0, size: contents.len() as u64 };
    let mut table = BundleTable(entries.iter().map(row).collect());
    let (mut end, mut padding) = (table.size(), 0u64);
    for row in &mut table.0 {
        row.offset = gfxasm_codeobj::image::align_up(end, alignment);
        padding = padding.saturating_add(row.offset - end);
        end = row.end();
    }
    if padding > gfxasm_codeobj::limits::PADDING {
        let limit = gfxasm_codeobj::limits::PADDING >> 20;
        return Err(Error::new(format!("the bundle would hold more padding than the limit of {limit} MiB")));
    }
    let mut bytes = table.to_bytes();
    bytes.reserve_exact(end as usize - bytes.len());
    for (row, (_, contents)) in table.0.iter().zip(entries) {
        bytes.resize(row.offset as usize, 0);
        bytes.extend_from_slice(contents);
    }
    Ok(bytes)
}

fn array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

fn number(reader: &mut impl Read) -> io::Result<u64> {
    array(reader).map(u64::from_le_bytes)
}

#[cfg(test)]
mod tests {
    use crate::{Container, compress_bundle, write_bundle};

    #[test]
    fn a_written_bundle_is_laid_out_as_clang_does_and_reads_back() {
        let entries: [(&[u8], &[u8]); 3] = [(b"host", b""), (b"a", b"12345"), (b"b", b"678")];
        for (alignment, offsets) in [(1, [110, 110, 115]), (4096, [4096, 4096, 8192])] {
            let plain = write_bundle(&entries, alignment).unwrap();
            assert_eq!(plain.len() as u64, offsets[2] + 3);
            for file in [compress_bundle(&plain, 2, 3).unwrap(), compress_bundle(&plain, 3, 19).unwrap(), plain] {
                let container = Container::parse(&file).unwrap();
                assert!(container.entries.iter().map(|entry| entry.offset).eq(offsets));
                for (entry, (id, contents)) in container.entries.iter().zip(entries) {
                    assert_eq!((&*entry.id, &*container.load(&file, entry).bytes), (id, contents));
                }
            }
        }
        assert!(write_bundle(&[entries[0]; 4096], 1).is_ok() && write_bundle(&[entries[0]; 4097], 1).is_err());
        assert!(write_bundle(&entries, 1 << 62).is_err() && compress_bundle(b"", 4, 3).is_err());
    }
}
