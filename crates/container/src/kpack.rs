//! kpack archives, in which ROCm keeps the GPU code of its libraries, and the reference that such a library holds.
//!
//! An archive is `KPAK`, a version, the offset of its table, the blobs, and the table in MessagePack. The table gives
//! for each binary (`lib/libfoo.so#3` is the fourth bundle that the library had) and each target the ordinal of a blob.
//! Plain blobs are listed in the table. Compressed ones are a count and then zstd frames, each after its size.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfxasm_codeobj::Printable;
use gfxasm_metadata::{Document, DocumentValue};

use crate::fields::{range_in, u32_at, u64_at};
use crate::{Compression, Container, Entry, Error, Method, Package, PackageForm, Result, limits};

pub const MAGIC: &[u8; 4] = b"KPAK";
/// Where the header has the offset of the table.
pub const TABLE_FIELD: usize = 8;
pub const HEADER_SIZE: usize = 16;
/// The section of a library that holds its reference, in ELF and in PE.
pub const REFERENCE_SECTIONS: [&[u8]; 2] = [b".rocm_kpack_ref", b".kpackrf"];

/// Where the code of a host file is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KpackReference {
    /// What the archives call the file.
    pub name: Vec<u8>,
    /// Archives, from the file's own directory. [`KpackReference::TARGET`] in one stands for any target ID.
    pub search_paths: Vec<String>,
}

/// One entry of an archive.
#[derive(Clone, Debug)]
pub struct KpackSlot {
    pub is_compressed: bool,
    /// Its number among the archive's own entries.
    pub number: usize,
    /// The archive, if that is not the file itself. The package's range is then one of the archive.
    pub outside: Option<Arc<OutsideFile>>,
}

/// An archive that a host file leads to.
pub struct OutsideFile {
    /// What messages call it.
    pub name: String,
    pub bytes: Box<dyn AsRef<[u8]> + Send + Sync + std::panic::RefUnwindSafe>,
}

impl fmt::Debug for OutsideFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl KpackReference {
    pub const TARGET: &str = "@GFXARCH@";

    pub(crate) fn read(section: &[u8]) -> Result<KpackReference> {
        let read = || {
            let (document, _) = Document::from_msgpack(section).ok()?;
            let paths = document.root().get("kpack_search_paths")?.elements().filter_map(DocumentValue::text);
            let search_paths = paths.map(|path| String::from_utf8_lossy(path).into_owned()).collect();
            Some(KpackReference { name: document.root().get("kernel_name")?.text()?.to_vec(), search_paths })
        };
        let reference = read().ok_or_else(|| Error::new("the file's reference to a kpack archive is damaged"))?;
        match reference.search_paths.len() {
            0..=limits::KPACK_PATHS => Ok(reference),
            count => {
                Err(Error::new(format!("the file names {count} kpack archives (the limit is {})", limits::KPACK_PATHS)))
            }
        }
    }

    /// Whether an archive's binary is this file, or one of its bundles.
    fn names(&self, binary: &[u8]) -> bool {
        match binary.strip_prefix(&self.name[..]) {
            Some([b'#', number @ ..]) => number.iter().all(u8::is_ascii_digit),
            rest => rest == Some(&[]),
        }
    }
}

fn damaged(why: impl fmt::Display) -> Error {
    Error::new(format!("the kpack archive is truncated or damaged: {why}"))
}

/// An archive's table.
pub(crate) struct KpackTable<'a> {
    /// Where it starts in the archive.
    pub offset: usize,
    pub document: Document<'a>,
    pub is_compressed: bool,
    /// By ordinal. None for one that lies outside the archive.
    pub blobs: Vec<Option<Range<usize>>>,
}

impl<'a> KpackTable<'a> {
    pub fn read(archive: &'a [u8]) -> Result<KpackTable<'a>> {
        let (true, Some(offset)) = (archive.starts_with(MAGIC), u64_at(archive, TABLE_FIELD)) else {
            return Err(damaged("it lacks its header"));
        };
        if let Some(version @ (0 | 2..)) = u32_at(archive, MAGIC.len()) {
            return Err(Error::new(format!("the kpack archive has version {version}; 1 is known")));
        }
        let table = usize::try_from(offset).ok().and_then(|offset| archive.get(offset..));
        let table = table.ok_or_else(|| damaged("its table lies beyond its end"))?;
        let (document, _) =
            Document::from_msgpack(table).map_err(|error| damaged(format_args!("in its table, {error}")))?;
        let root = document.root();
        root.get("toc").filter(|toc| toc.is_map()).ok_or_else(|| damaged("its table has no `toc`"))?;
        let placed = |map: DocumentValue, offset, size| range_in(archive, number(map, offset)?, number(map, size)?);
        let (is_compressed, blobs) = match root.get("compression_scheme").and_then(DocumentValue::text) {
            None | Some(b"none") => {
                let blobs = root.get("blobs").into_iter().flat_map(DocumentValue::elements);
                (false, blobs.map(|blob| placed(blob, "offset", "size")).collect())
            }
            Some(b"zstd-per-kernel") => {
                let region = placed(root, "zstd_offset", "zstd_size");
                (true, frames(archive, region.ok_or_else(|| damaged("its data lie beyond its end"))?))
            }
            Some(scheme) => {
                let known = "`none` and `zstd-per-kernel` are known";
                return Err(Error::new(format!("the kpack archive is compressed as `{}`; {known}", Printable(scheme))));
            }
        };
        Ok(KpackTable { offset: offset as usize, document, is_compressed, blobs })
    }

    /// Each entry's binary, target and record, in the order of the table.
    pub fn records(&self) -> impl Iterator<Item = (&[u8], &[u8], DocumentValue<'_>)> {
        let binaries = self.document.root().get("toc").into_iter().flat_map(DocumentValue::entries);
        let all =
            binaries.flat_map(|(binary, targets)| targets.entries().map(move |(target, it)| (binary, target, it)));
        all.filter_map(|(binary, target, record)| Some((binary.text()?, target.text()?, record)))
    }

    pub fn blob_of(&self, record: DocumentValue) -> Option<Range<usize>> {
        self.blobs.get(usize::try_from(number(record, "ordinal")?).ok()?)?.clone()
    }

    /// Where an entry is stored, and its size once it is expanded.
    fn contents(&self, archive: &[u8], record: DocumentValue) -> Result<(Range<usize>, u64)> {
        let blob = self.blob_of(record).ok_or_else(|| damaged("the entry's data are not in it"))?;
        if !self.is_compressed {
            return Ok((blob.clone(), blob.len() as u64));
        }
        let size = number(record, "original_size").ok_or_else(|| damaged("the entry does not state its size"))?;
        if size > limits::EXPANDED_ENTRY_BYTES {
            let limit = limits::EXPANDED_ENTRY_BYTES >> 20;
            return Err(Error::new(format!("the compressed entry claims {size} bytes (the limit is {limit} MiB)")));
        }
        let claim = Compression { version: 0, method: Method::Zstd, expanded_size: size };
        claim.check_claim(&archive[blob.clone()]).map_err(|_| wrong_size(size))?;
        Ok((blob, size))
    }
}

fn wrong_size(size: u64) -> Error {
    damaged(format_args!("the entry claims to hold {size} bytes, but its data do not"))
}

pub(crate) fn number(map: DocumentValue, key: &str) -> Option<u64> {
    map.get(key)?.unsigned()
}

/// The frames in `region`, as far as they lie within it.
fn frames(archive: &[u8], region: Range<usize>) -> Vec<Option<Range<usize>>> {
    let (bytes, mut at) = (&archive[..region.end], region.start + 4);
    let count = (u32_at(bytes, region.start).unwrap_or(0) as usize).min(limits::ENTRIES);
    let next = || range_in(bytes, at as u64 + 4, u32_at(bytes, at)?.into()).inspect(|frame| at = frame.end);
    std::iter::from_fn(next).take(count).map(Some).collect()
}

/// The `size` bytes that a frame holds.
pub(crate) fn expand(frame: &[u8], size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|_| Error::new("out of memory"))?;
    let expanded = zstd::bulk::Decompressor::new().and_then(|mut zstd| zstd.decompress_to_buffer(frame, &mut bytes));
    if expanded.map_err(damaged)? as u64 == size { Ok(bytes) } else { Err(wrong_size(size)) }
}

impl Container {
    /// Adds the entries that an archive has for this file's [`Container::reference`]. As in the runtime, the first
    /// archive that has an entry counts.
    pub fn follow(&mut self, archive: OutsideFile) -> Result<()> {
        let archive = Arc::new(archive);
        self.add_kpack((*archive.bytes).as_ref(), Some(&archive))
    }

    pub(crate) fn add_kpack(&mut self, archive: &[u8], outside: Option<&Arc<OutsideFile>>) -> Result<()> {
        let table = KpackTable::read(archive)?;
        let key = |entry: &Entry| Some((self.packages[entry.package].member.as_ref()?.0.clone(), entry.id.clone()));
        let known: HashSet<_> = self.entries.iter().filter_map(key).collect();
        let (mut name_bytes, mut stored) = (0, 0);
        for (number, (binary, id, record)) in table.records().enumerate() {
            name_bytes += binary.len() + id.len();
            limits::check_entries(number.max(self.entries.len()) + 1, name_bytes)?;
            let is_foreign = self.reference.as_ref().is_some_and(|reference| !reference.names(binary));
            if is_foreign || known.contains(&(binary.to_vec(), id.to_vec())) {
                continue;
            }
            let contents = table.contents(archive, record);
            let (range, size) = contents.clone().unwrap_or_default();
            stored += range.len() as u64;
            if stored > limits::SHARING * archive.len() as u64 {
                let limit = limits::SHARING;
                return Err(Error::new(format!("the archive's entries overlap (the limit is {limit} times its size)")));
            }
            let target = str::from_utf8(id).ok().and_then(|id| id.parse().ok());
            let (package, damage) = (self.packages.len(), contents.err());
            let entry = Entry { number: self.entries.len(), package, id: id.to_vec(), target, offset: 0, size, damage };
            self.entries.push(entry);
            let slot = KpackSlot { is_compressed: table.is_compressed, number, outside: outside.cloned() };
            let member = Some((binary.to_vec(), range.clone()));
            self.packages.push(Package { form: PackageForm::Kpack(slot), range, member, section: None });
        }
        Ok(())
    }
}
