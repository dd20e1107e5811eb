//! A package with one entry changed, without regard to what is around it.

use std::io::{self, BufRead, Write};

use super::splice::Splices;
use super::{PAGE, damaged};
use crate::bundle::{BundleRow, BundleTable};
use crate::fields::u64_at;
use crate::offload_binary::{IMAGE_OFFSET, IMAGE_SIZE, RECORD_OFFSET, TOTAL_SIZE};
use crate::{Compression, Entry, Error, Method, Result};

/// What a zstd decoder accepts without being asked, and what clang's bundler uses.
const ZSTD_WINDOW_LOG: u32 = 27;
const ZSTD_SKIPPABLE_FRAME: u32 = 0x184d_2a50;

/// Changes the entry `index` of a plain bundle of `size` bytes. The others move only if they must, and keep their
/// alignment. The bundle does not end before `least` bytes.
pub fn in_bundle<'a>(entries: &[Entry], index: usize, size: u64, least: u64, new: &'a [u8]) -> Result<Splices<'a>> {
    let row = |entry: &Entry| BundleRow { id: entry.id.clone(), offset: entry.offset, size: entry.size };
    let mut table = BundleTable(entries.iter().map(row).collect());
    if table.0.iter().any(|row| row.end() > size || row.size != 0 && row.offset < table.size()) {
        return Err(damaged());
    }
    let filled = || table.0.iter().enumerate().filter(|(_, row)| row.size != 0);
    let alignment = 1 << filled().fold(PAGE, |bits, (_, row)| bits | row.offset).trailing_zeros();
    let (old, length) = (&table.0[index], new.len() as u64);
    let others = || filled().filter(|&(other, _)| other != index).map(|(_, row)| row);
    let is_shared = others().any(|row| row.offset < old.end() && old.offset < row.end());
    let next = others().map(|row| row.offset).filter(|&offset| offset >= old.end()).min();

    let mut splices = Splices::default();
    let offset = match next.filter(|_| !is_shared) {
        Some(next) => {
            let (start, room) = (old.offset, next - old.offset);
            let shift = length.saturating_sub(room).next_multiple_of(alignment);
            splices.swap(start, room, new, room + shift - length);
            table.0.iter_mut().filter(|row| row.offset >= next).for_each(|row| row.offset += shift);
            start
        }
        None => {
            let start = if is_shared { size } else { old.offset };
            let offset = start.max(least.saturating_sub(length)).next_multiple_of(alignment);
            splices.resize(start, 0, offset - start);
            splices.swap(start, size - start, new, 0);
            // Empty entries have an offset too, and it must stay inside.
            table.0.iter_mut().filter(|row| row.offset > start).for_each(|row| row.offset = offset + length);
            offset
        }
    };
    (table.0[index].offset, table.0[index].size) = (offset, length);
    splices.overwrite(0, table.to_bytes());
    splices.settle(size).then_some(splices).ok_or_else(damaged)
}

/// Changes the image of an offload binary. Readers expect the next binary right after it, so it never shrinks.
pub fn in_offload_binary<'a>(binary: &[u8], entry: &Entry, new: &'a [u8]) -> Result<Splices<'a>> {
    let record = u64_at(binary, RECORD_OFFSET).ok_or_else(damaged)?;
    let (size, length, end) = (binary.len() as u64, new.len() as u64, entry.offset + entry.size);
    let mut splices = Splices::default();
    let is_last = binary[end as usize..].iter().all(|&byte| byte == 0);
    let (offset, removed) = match is_last {
        true => (entry.offset, size - entry.offset),
        false if length <= entry.size => (entry.offset, entry.size),
        false => (size, 0),
    };
    splices.swap(offset, removed, new, removed + length.saturating_sub(removed).next_multiple_of(8) - length);
    splices.overwrite(TOTAL_SIZE as u64, splices.size_after(size).to_le_bytes());
    splices.overwrite(record + IMAGE_OFFSET as u64, offset.to_le_bytes());
    splices.overwrite(record + IMAGE_SIZE as u64, length.to_le_bytes());
    Ok(splices)
}

/// The levels to try, from clang's default to the strongest that needs no special decoder.
pub fn levels(method: Method) -> &'static [u8] {
    match method {
        Method::Zlib => &[6, 9],
        Method::Zstd => &[3, 12, 19],
    }
}

/// A compressed bundle for `plain` with `splices`, padded to `least` bytes where the format has a way.
pub fn compress(plain: impl BufRead, splices: &Splices, form: Compression, level: u8, least: u64) -> Result<Vec<u8>> {
    let failed = |error: io::Error| Error::new(format!("the bundle cannot be compressed again: {error}"));
    let (mut bytes, hash) = encode(plain, splices, form, level).map_err(failed)?;
    if form.method == Method::Zstd && form.version > 1 && (bytes.len() as u64 + 8) < least {
        let skipped = u32::try_from(least - bytes.len() as u64 - 8).unwrap_or(0);
        bytes.extend([ZSTD_SKIPPABLE_FRAME, skipped].into_iter().flat_map(u32::to_le_bytes));
        bytes.resize(bytes.len() + skipped as usize, 0);
    }
    let header = form.header(bytes.len() as u64, hash)?;
    bytes[..header.len()].copy_from_slice(&header);
    Ok(bytes)
}

/// Room for the header and the stream after it, and the hash of what went in.
fn encode(plain: impl BufRead, splices: &Splices, form: Compression, level: u8) -> io::Result<(Vec<u8>, [u8; 16])> {
    let start = vec![0; form.header_size()];
    let fill = |encoder: &mut dyn Write| {
        let mut hashed = Hashed { encoder, hash: md5::Context::new(), count: 0 };
        splices.apply(plain, &mut hashed)?;
        match hashed.count == form.expanded_size {
            true => Ok(hashed.hash.finalize().0),
            false => Err(io::Error::other("its data are not as long as its header says")),
        }
    };
    match form.method {
        Method::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(start, flate2::Compression::new(level.into()));
            let hash = fill(&mut encoder)?;
            Ok((encoder.finish()?, hash))
        }
        Method::Zstd => {
            let mut encoder = zstd::Encoder::new(start, level.into())?;
            encoder.set_pledged_src_size(Some(form.expanded_size))?;
            // The entries are the same kernels for other processors, so matches lie far apart.
            encoder.long_distance_matching(true)?;
            encoder.window_log(ZSTD_WINDOW_LOG)?;
            let hash = fill(&mut encoder)?;
            Ok((encoder.finish()?, hash))
        }
    }
}

struct Hashed<'a> {
    encoder: &'a mut dyn Write,
    hash: md5::Context,
    count: u64,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hash.consume(bytes);
        self.count += bytes.len() as u64;
        self.encoder.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
