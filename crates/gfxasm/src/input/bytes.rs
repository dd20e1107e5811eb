//! The bytes of a file, mapped where that pays.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use crate::limits;

/// Below this size, reading is cheaper than mapping.
const SMALL: u64 = 64 << 10;
/// So much is mapped in advance at most, so that a job which ends early has not waited for a disk.
#[cfg(target_os = "linux")]
const MAPPED_AHEAD: usize = 32 << 20;

pub struct FileBytes {
    storage: Storage,
    pub metadata: Option<Metadata>,
    /// Where the file was opened, if all of it was.
    pub path: Option<PathBuf>,
}

enum Storage {
    Read(Vec<u8>),
    Mapped(memmap2::Mmap),
}

impl FileBytes {
    /// Opens a path, or a `file://PATH#offset=N&size=N` URI as ROCm's tools print it.
    pub fn open(path: &Path) -> io::Result<FileBytes> {
        let Some(uri) = path.to_str().and_then(|path| path.strip_prefix("file://")) else {
            return FileBytes::open_path(path);
        };
        let Uri { path, offset, size } = Uri::parse(uri).map_err(io::Error::other)?;
        FileBytes::from_file(File::open(path)?, offset, size)
    }

    pub fn open_path(path: &Path) -> io::Result<FileBytes> {
        Ok(FileBytes { path: Some(path.to_owned()), ..FileBytes::from_file(File::open(path)?, 0, None)? })
    }

    pub fn from_stdin() -> io::Result<FileBytes> {
        #[cfg(unix)]
        {
            let mut file = File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?);
            if io::Seek::stream_position(&mut file).is_ok_and(|position| position == 0) {
                return FileBytes::from_file(file, 0, None);
            }
        }
        FileBytes::from_stream(io::stdin().lock(), 0, limits::STREAM_BYTES).map(FileBytes::from)
    }

    pub fn is_mapped(&self) -> bool {
        matches!(self.storage, Storage::Mapped(_))
    }

    /// For a job that reads all bytes in order. Mapping their pages at once is cheaper than a fault for every few.
    pub fn all(&self) -> &[u8] {
        #[cfg(target_os = "linux")]
        if let Storage::Mapped(map) = &self.storage {
            _ = map.advise_range(memmap2::Advice::PopulateRead, 0, map.len().min(MAPPED_AHEAD));
        }
        self
    }

    /// The `size` bytes at `offset`, or all from there on.
    fn from_file(file: File, offset: usize, size: Option<usize>) -> io::Result<FileBytes> {
        let part = |length: usize| -> io::Result<Range<usize>> {
            match size.map_or(length, |size| offset.saturating_add(size)) {
                end if offset <= end && end <= length => Ok(offset..end),
                _ => Err(io::Error::other(format!("the offset and size lie outside the file's {length} bytes"))),
            }
        };
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() >= SMALL {
            let size = part(usize::try_from(metadata.len()).map_err(io::Error::other)?)?.len();
            // SAFETY: the map is only read. gfxasm replaces files and never writes into one, so only another program
            // can change it meanwhile, a risk that every tool which maps its input accepts.
            #[allow(unsafe_code)]
            match unsafe { memmap2::MmapOptions::new().offset(offset as u64).len(size).map(&file) } {
                Ok(map) => {
                    return Ok(FileBytes { storage: Storage::Mapped(map), metadata: Some(metadata), path: None });
                }
                Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
                    let why = format!("its {size} bytes do not fit in the address space, which `ulimit -v` limits");
                    return Err(io::Error::new(error.kind(), why));
                }
                // Some file systems cannot map.
                Err(_) => {}
            }
        }
        let mut bytes = FileBytes::from_stream(file, metadata.len().min(SMALL) as usize, limits::STREAM_BYTES)?;
        bytes.truncate(part(bytes.len())?.end);
        bytes.drain(..offset);
        Ok(FileBytes { storage: Storage::Read(bytes), metadata: Some(metadata), path: None })
    }

    pub(super) fn from_stream(mut stream: impl Read, expected: usize, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(expected + 1);
        // `read_to_end` would double the buffer past the limit.
        loop {
            let room = bytes.capacity().min(limit + 1) - bytes.len();
            if stream.by_ref().take(room as u64).read_to_end(&mut bytes)? < room {
                return Ok(bytes);
            }
            if bytes.len() > limit {
                let megabytes = limit >> 20;
                return Err(io::Error::other(format!("too large to hold in memory (the limit is {megabytes} MiB)")));
            }
            bytes.try_reserve_exact(bytes.len().max(SMALL as usize).min(limit + 1 - bytes.len()))?;
        }
    }
}

impl From<Vec<u8>> for FileBytes {
    fn from(bytes: Vec<u8>) -> FileBytes {
        FileBytes { storage: Storage::Read(bytes), metadata: None, path: None }
    }
}

impl AsRef<[u8]> for FileBytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl std::fmt::Debug for FileBytes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} bytes", self.len())
    }
}

impl Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.storage {
            Storage::Read(bytes) => bytes,
            Storage::Mapped(map) => map,
        }
    }
}

#[derive(Debug, PartialEq)]
struct Uri {
    path: PathBuf,
    offset: usize,
    size: Option<usize>,
}

impl Uri {
    /// Reads what follows `file://`.
    fn parse(text: &str) -> Result<Uri, String> {
        let (path, parameters) = text.split_once(['#', '?']).unwrap_or((text, ""));
        let mut uri = Uri { path: percent_decoded(path)?, offset: 0, size: None };
        for parameter in parameters.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=').and_then(|(name, value)| Some((name, c_integer(value)?))) {
                Some(("offset", offset)) => uri.offset = offset,
                Some(("size", size)) => uri.size = Some(size),
                _ => return Err(format!("expected offset=NUMBER or size=NUMBER in the URI, not `{parameter}`")),
            }
        }
        Ok(uri)
    }
}

fn c_integer(text: &str) -> Option<usize> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => usize::from_str_radix(digits, 16).ok(),
        None => usize::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

fn percent_decoded(text: &str) -> Result<PathBuf, String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.ok_or("expected two hexadecimal digits after % in the URI")?);
        bytes.extend(&piece.as_bytes()[2..]);
    }
    #[cfg(unix)]
    return Ok(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into());
    #[cfg(not(unix))]
    String::from_utf8(bytes).map(PathBuf::from).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uris_take_the_integers_of_c_and_percent_escapes() {
        let uri = |path: &str, offset, size| Ok(Uri { path: path.into(), offset, size });
        assert_eq!(Uri::parse("/a%20b#offset=0x2000&size=13"), uri("/a b", 0x2000, Some(13)));
        assert_eq!(Uri::parse("/a?offset=010"), uri("/a", 8, None));
        assert_eq!(Uri::parse("/a"), uri("/a", 0, None));
        assert!(Uri::parse("/a#offset=x").is_err());
        assert!(Uri::parse("/a%2").is_err());
    }

    #[test]
    fn an_endless_stream_stops_at_the_limit() {
        assert_eq!(FileBytes::from_stream(io::repeat(1).take(1 << 20), 0, 1 << 20).unwrap().len(), 1 << 20);
        let error = FileBytes::from_stream(io::repeat(1), 0, 1 << 20).unwrap_err();
        assert!(error.to_string().contains("the limit is 1 MiB"));
    }
}
