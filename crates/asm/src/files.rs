//! Where included files come from, and how the bytes of any source become its text.

use std::borrow::Cow;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};

/// Gives `.include` and `.incbin` their files. An editor supplies one that knows its unsaved buffers.
pub trait FileProvider: Debug + Send + Sync + RefUnwindSafe {
    /// If there is a file at `path`, the one name that all paths to it share.
    fn identify(&self, path: &Path) -> Option<PathBuf>;

    /// The file's length, and a reader that starts `skip` bytes in.
    fn open(&self, path: &Path, skip: u64) -> io::Result<(u64, Box<dyn Read + '_>)>;
}

/// The files on disk. Devices and pipes do not count as files, since reading one might never end.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl FileProvider for Disk {
    fn identify(&self, path: &Path) -> Option<PathBuf> {
        path.is_file().then(|| path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    fn open(&self, path: &Path, skip: u64) -> io::Result<(u64, Box<dyn Read + '_>)> {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(skip.min(length)))?;
        Ok((length, Box::new(file)))
    }
}

/// The text of a source, without its byte order mark. UTF-16 becomes UTF-8. Any other bytes stay as they are, since
/// a string in the source assembles to exactly the bytes that it holds.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => encoding.decode(bytes).0.into_owned().into_bytes().into(),
        _ => without_utf8_mark(bytes).into(),
    }
}

pub fn without_utf8_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Lines are counted by their line feeds, so a text that has only carriage returns gets line feeds in their place.
pub fn with_line_feeds(mut text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\n', text.trim_ascii_end()).is_none() && memchr::memchr(b'\r', &text).is_some() {
        let (mut in_string, mut before) = (false, 0);
        for byte in text.to_mut() {
            in_string ^= std::mem::replace(&mut before, *byte) != b'\\' && *byte == b'"';
            *byte = if *byte == b'\r' && !in_string { b'\n' } else { *byte };
        }
    }
    text
}
