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

fn array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

fn number(reader: &mut impl Read) -> io::Result<u64> {
    array(reader).map(u64::from_le_bytes)
}
