//! Compressed bundles: `CCOB`, a version, a method, the total size (from version 2), the expanded size, and eight
//! bytes of the expanded bundle's MD5. The sizes have 32 bits before version 3.

use std::io::{self, BufRead, Read};

use crate::fields::{u16_at, u32_at, u64_at};
use crate::{Error, Result, limits};

pub const MAGIC: &[u8; 4] = b"CCOB";

/// The most bytes that one byte of a deflate stream can stand for.
const DEFLATE_RATIO: u64 = 1032;
/// The same for zstd, where a block of four bytes can fill 128 KiB.
const ZSTD_RATIO: u64 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Zlib = 0,
    Zstd = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    pub version: u16,
    pub method: Method,
    pub expanded_size: u64,
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(format!("the compressed bundle is damaged: {why}"))
}

impl Compression {
    /// Reads the header at the start of `bytes`, and gives the size of the whole compressed bundle.
    pub(crate) fn read(bytes: &[u8]) -> Result<(Compression, usize)> {
        let truncated = || Error::new("the compressed bundle is truncated");
        let narrow = |at| u32_at(bytes, at).map(u64::from).ok_or_else(truncated);
        let wide = |at| u64_at(bytes, at).ok_or_else(truncated);
        let version = u16_at(bytes, 4).ok_or_else(truncated)?;
        let (total, expanded_size) = match version {
            1 => (None, narrow(8)?),
            2 => (Some(narrow(8)?), narrow(12)?),
            3 => (Some(wide(8)?), wide(16)?),
            _ => return Err(Error::new(format!("the compressed bundle has version {version}; 1 to 3 are known"))),
        };
        let method = match u16_at(bytes, 6) {
            Some(0) => Method::Zlib,
            Some(1) => Method::Zstd,
            _ => return Err(damaged("its method is neither zlib nor zstd")),
        };
        if expanded_size > limits::EXPANDED_BUNDLE_BYTES {
            let limit = limits::EXPANDED_BUNDLE_BYTES >> 30;
            let claim = format!("the compressed bundle claims to hold {expanded_size} bytes");
            return Err(Error::new(format!("{claim} (the limit is {limit} GiB)")));
        }
        let compression = Compression { version, method, expanded_size };
        let total = match total {
            Some(total) => usize::try_from(total).map_err(|_| truncated())?,
            None => {
                let rest = bytes.get(compression.header_size()..).ok_or_else(truncated)?;
                compression.header_size() + compression.stream_size(rest)?
            }
        };
        compression.check_claim(bytes.get(compression.header_size()..total).ok_or_else(truncated)?)?;
        Ok((compression, total))
    }

    pub(crate) fn header_size(self) -> usize {
        match self.version {
            1 => 20,
            2 => 24,
            _ => 32,
        }
    }

    /// The header for a compressed bundle of `total` bytes, if this version can say the sizes.
    pub(crate) fn header(self, total: u64, hash: [u8; 16]) -> Result<Vec<u8>> {
        let too_large = |_| Error::new(format!("a compressed bundle of version {} holds at most 4 GiB", self.version));
        let mut header = [&MAGIC[..], &self.version.to_le_bytes(), &(self.method as u16).to_le_bytes()].concat();
        for size in &[total, self.expanded_size][usize::from(self.version == 1)..] {
            match self.version {
                1 | 2 => header.extend(u32::try_from(*size).map_err(too_large)?.to_le_bytes()),
                _ => header.extend(size.to_le_bytes()),
            }
        }
        header.extend(&hash[..8]);
        Ok(header)
    }

    /// Version 1 does not state its size, so the stream has to say where it ends.
    fn stream_size(self, rest: &[u8]) -> Result<usize> {
        match self.method {
            Method::Zstd => zstd::zstd_safe::find_frame_compressed_size(rest)
                .map_err(|code| damaged(zstd::zstd_safe::get_error_name(code))),
            Method::Zlib => {
                let mut stream = flate2::bufread::ZlibDecoder::new(rest);
                io::copy(&mut stream.by_ref().take(self.expanded_size + 1), &mut io::sink()).map_err(damaged)?;
                Ok(stream.total_in() as usize)
            }
        }
    }

    pub(crate) fn check_claim(self, stream: &[u8]) -> Result<()> {
        let (ratio, stated) = match self.method {
            Method::Zlib => (DEFLATE_RATIO, None),
            Method::Zstd => (ZSTD_RATIO, zstd::zstd_safe::get_frame_content_size(stream).ok().flatten()),
        };
        let claim = self.expanded_size;
        if claim > ratio.saturating_mul(stream.len() as u64) || stated.is_some_and(|stated| stated != claim) {
            return Err(damaged(format_args!("it claims to hold {claim} bytes, but its data do not")));
        }
        Ok(())
    }

    /// Expands all of the compressed bundle `package`, to hold it against the hash in its header.
    pub(crate) fn check_hash(self, package: &[u8]) -> Result<()> {
        let (mut hash, stated) = (md5::Context::new(), &package[self.header_size() - 8..self.header_size()]);
        let size = io::copy(&mut self.expand(package)?.take(self.expanded_size + 1), &mut hash).map_err(damaged)?;
        if size != self.expanded_size {
            return Err(damaged(format_args!("it claims to hold {} bytes, but its data do not", self.expanded_size)));
        }
        if hash.finalize().starts_with(stated) {
            return Ok(());
        }
        Err(damaged("what it holds does not match the hash in its header"))
    }

    /// The expanded bytes of the compressed bundle `package`.
    pub(crate) fn expand<'a>(self, package: &'a [u8]) -> Result<Expansion<'a>> {
        self.expand_stream(&package[self.header_size()..])
    }

    /// The same for what follows its header.
    pub(crate) fn expand_stream<'a>(self, stream: impl BufRead + Send + 'a) -> Result<Expansion<'a>> {
        let reader: Box<dyn Read + Send + 'a> = match self.method {
            Method::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
            Method::Zstd => Box::new(zstd::Decoder::with_buffer(stream).map_err(damaged)?.single_frame()),
        };
        Ok(Expansion { reader, position: 0, size: self.expanded_size })
    }
}

/// A plain bundle compressed as clang-offload-bundler does it, with zstd at `level` under a header of `version` 2 or 3.
/// The stream is that of the zstd built in here, and another release of zstd may make another.
pub fn compress_bundle(plain: &[u8], version: u16, level: i32) -> Result<Vec<u8>> {
    if !(2..=3).contains(&version) {
        return Err(Error::new(format!("a compressed bundle is written as version 2 or 3, not {version}")));
    }
    let compress = || {
        let mut compressor = zstd::bulk::Compressor::new(level)?;
        compressor.long_distance_matching(true)?;
        compressor.compress(plain)
    };
    let stream = compress().map_err(|error| Error::new(format!("the bundle cannot be compressed: {error}")))?;
    let form = Compression { version, method: Method::Zstd, expanded_size: plain.len() as u64 };
    let header = form.header((form.header_size() + stream.len()) as u64, md5::compute(plain).0)?;
    Ok([header, stream].concat())
}

/// The contents of an ELF section that has `SHF_COMPRESSED`.
pub fn expand_section(section: &[u8]) -> Result<Vec<u8>> {
    let expand = || {
        let method = *[Method::Zlib, Method::Zstd].get(u32_at(section, 0)?.checked_sub(1)? as usize)?;
        let expanded_size = u64_at(section, 8).filter(|&size| size <= limits::EXPANDED_ENTRY_BYTES)?;
        let (compression, stream) = (Compression { version: 0, method, expanded_size }, section.get(24..)?);
        compression
            .check_claim(stream)
            .and_then(|()| compression.expand_stream(stream)?.bytes_at(0, expanded_size))
            .ok()
    };
    expand().ok_or_else(|| Error::new("a compressed section is damaged or too large"))
}

/// A bundle that is expanded as it is read, forwards only.
pub struct Expansion<'a> {
    reader: Box<dyn Read + Send + 'a>,
    position: u64,
    size: u64,
}

impl Read for Expansion<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Expansion<'_> {
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The `size` bytes at `offset`, which is not before [`Expansion::position`].
    pub fn bytes_at(&mut self, offset: u64, size: u64) -> Result<Vec<u8>> {
        let gap = offset - self.position;
        io::copy(&mut self.by_ref().take(gap), &mut io::sink()).map_err(damaged)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(|_| Error::new("out of memory"))?;
        self.by_ref().take(size).read_to_end(&mut bytes).map_err(damaged)?;
        // Reading on at the end also makes zlib test its checksum.
        if self.position != offset + size || self.position == self.size && self.read(&mut [0]).map_err(damaged)? != 0 {
            return Err(damaged(format_args!("it claims to hold {} bytes, but its data do not", self.size)));
        }
        Ok(bytes)
    }
}
