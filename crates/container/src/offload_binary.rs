//! LLVM offload binaries: a header, one record that describes the image, pairs of strings, and the image.

use std::ops::Range;

use crate::fields::{name_in, range_in, u16_at, u32_at, u64_at};
use crate::{Error, Result, limits};

pub const MAGIC: &[u8; 4] = b"\x10\xff\x10\xad";

/// Offsets in the header.
pub const TOTAL_SIZE: usize = 8;
pub const RECORD_OFFSET: usize = 16;
/// Offsets in the record.
pub const IMAGE_OFFSET: usize = 24;
pub const IMAGE_SIZE: usize = 32;
const RECORD_SIZE: u64 = 40;

/// What an offload binary says of its image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OffloadImage {
    pub kind: &'static str,
    pub producer: &'static str,
    pub triple: Vec<u8>,
    pub arch: Vec<u8>,
}

pub struct OffloadBinary {
    pub size: usize,
    pub image: OffloadImage,
    pub contents: Range<usize>,
}

impl OffloadImage {
    /// An ID in the manner of a bundle's.
    pub(crate) fn id(&self) -> Vec<u8> {
        [self.producer.as_bytes(), b"-", &self.triple, b"--", &self.arch].concat()
    }
}

pub fn read(bytes: &[u8]) -> Result<OffloadBinary> {
    match u32_at(bytes, 4) {
        Some(version @ (0 | 2..)) => Err(Error::new(format!("the offload binary has version {version}; 1 is known"))),
        _ => read_fields(bytes).ok_or_else(|| Error::new("the offload binary is truncated or damaged")),
    }
}

fn read_fields(bytes: &[u8]) -> Option<OffloadBinary> {
    let bytes = &bytes[range_in(bytes, 0, u64_at(bytes, TOTAL_SIZE)?)?];
    let record = &bytes[range_in(bytes, u64_at(bytes, RECORD_OFFSET)?, RECORD_SIZE)?];
    let count = u64_at(record, 16).filter(|&count| count <= limits::BUNDLE_ENTRIES)?;
    let pairs = &bytes[range_in(bytes, u64_at(record, 8)?, 16 * count)?];
    let string = |key: &[u8]| {
        let at = |pair, field| bytes.get(usize::try_from(u64_at(pair, field)?).ok()?..);
        let pair = pairs.chunks(16).find(|pair| at(pair, 0).is_some_and(|name| name.starts_with(key)));
        pair.and_then(|pair| at(pair, 8)).map_or(Vec::new(), |value| name_in(value).to_vec())
    };
    let kinds = ["<none>", "elf", "llvm ir", "cubin", "fatbinary", "ptx"];
    let kind = kinds.get(usize::from(u16_at(record, 0)?)).unwrap_or(&kinds[0]);
    let producer = match u16_at(record, 2)? {
        1 => "openmp",
        2 => "cuda",
        // It was 3 before the values became bits.
        3 | 4 => "hip",
        8 => "sycl",
        _ => "none",
    };
    Some(OffloadBinary {
        size: bytes.len(),
        image: OffloadImage { kind, producer, triple: string(b"triple\0"), arch: string(b"arch\0") },
        contents: range_in(bytes, u64_at(record, IMAGE_OFFSET)?, u64_at(record, IMAGE_SIZE)?)?,
    })
}
