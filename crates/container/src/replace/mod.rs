//! A file with one code object swapped for another.
//!
//! Each level (package, host section, archive member) adds its changes to a list, and the file is copied through them.

mod kpack;
mod member;
mod package;
mod section;
mod segment;
mod splice;

use std::io::{self, BufReader, Write};
use std::ops::Range;

use self::splice::Splices;
use crate::host::Host;
use crate::scan::keeps_to_itself;
use crate::{Compression, Container, Entry, Error, KpackSlot, Method, Package, PackageForm, Result};

/// What bundles are aligned to in a host file.
const PAGE: u64 = 4096;

pub struct Replacement<'a> {
    pub placement: Placement,
    file: &'a [u8],
    splices: Splices<'a>,
}

/// What it took to make the new object fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Fits,
    /// A plain bundle became a compressed one, which older runtimes cannot load.
    Compressed,
    /// The bundle is in a new segment.
    Moved,
}

impl<'a> Replacement<'a> {
    fn settled(placement: Placement, file: &'a [u8], mut splices: Splices<'a>) -> Result<Replacement<'a>> {
        splices.settle(file.len() as u64).then_some(Replacement { placement, file, splices }).ok_or_else(damaged)
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.splices.apply(self.file, out)
    }
}

impl Container {
    /// Plans the file with `new` in the place of `entry`. With `may_move`, a bundle that no longer fits in a linked
    /// file moves to a new segment; without, it is compressed if that helps.
    pub fn replace<'a>(&self, file: &'a [u8], entry: &Entry, new: &'a [u8], may_move: bool) -> Result<Replacement<'a>> {
        if let Some(damage) = &entry.damage {
            return Err(damage.clone());
        }
        let package = &self.packages[entry.package];
        if let PackageForm::Kpack(KpackSlot { outside: Some(archive), number, .. }) = &package.form {
            let cure = format!("give that file to `replace`, with --object {number}");
            return Err(Error::new(format!("the code is not in this file but in {}: {cure}", archive.name)));
        }
        // The changed bundle gets a new hash, which would vouch for any damage in its other entries.
        self.check_hash(file, entry.package)?;
        let mut splices = Splices::default();
        if self.load(file, entry).bytes == new {
            return Ok(Replacement { placement: Placement::Fits, file, splices });
        }
        if let PackageForm::Kpack(slot) = &package.form {
            splices = kpack::replace(file, slot.number, new)?;
            return Replacement::settled(Placement::Fits, file, splices);
        }
        let holder = package.member.as_ref().map_or(0..file.len(), |(_, contents)| contents.clone());
        let siblings = &self.entries[self.entries.partition_point(|other| other.package < entry.package)..];
        let siblings = &siblings[..siblings.partition_point(|other| other.package == entry.package)];
        let beside = |other: &&Package| other.member == package.member && other.section == package.section;
        let is_risk = |other: &Entry| {
            let home = &self.packages[other.package];
            other.damage.is_some() && beside(&home) && !keeps_to_itself(&file[home.range.clone()])
        };
        if self.entries[..siblings[0].number].iter().any(is_risk) {
            return Err(damaged());
        }
        let within = |offset: usize| (offset - holder.start) as u64;
        let change = PackageChange {
            form: &package.form,
            bytes: &file[package.range.clone()],
            range: within(package.range.start)..within(package.range.end),
            next: self.packages.get(entry.package + 1).filter(beside).map(|next| within(next.range.start)),
            is_alone: self.packages.iter().filter(beside).count() == 1,
            siblings,
            index: entry.number - siblings[0].number,
            new,
        };
        let (placement, inner) = match &package.section {
            None => (Placement::Fits, change.in_row()?.0),
            Some((number, section)) => {
                let host = Host::parse(&file[holder.clone()]).ok_or_else(damaged)?;
                let host = host.map_err(|_| Error::new("a 32-bit ELF file can be read, but not changed"))?;
                host.has_parts_apart().then_some(()).ok_or_else(damaged)?;
                change.in_host(&host, *number, within(section.start)..within(section.end), may_move)?
            }
        };
        let size = inner.size_after(holder.len() as u64);
        splices.include(holder.start as u64, inner);
        if package.member.is_some() && size != holder.len() as u64 {
            splices.include(0, member::resize(file, &holder, size)?);
        }
        Replacement::settled(placement, file, splices)
    }
}

fn damaged() -> Error {
    Error::new("the file is too damaged to be changed safely")
}

/// The package to change. Offsets count from the start of its archive member, or else of the file.
struct PackageChange<'a, 'c> {
    form: &'c PackageForm,
    bytes: &'a [u8],
    range: Range<u64>,
    /// Where the next package of the same section or row starts.
    next: Option<u64>,
    is_alone: bool,
    siblings: &'c [Entry],
    index: usize,
    new: &'a [u8],
}

impl<'a> PackageChange<'a, '_> {
    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Some readers look for the next bundle at the first page boundary after this one, so it must reach that page.
    fn least(&self) -> u64 {
        let next = self.next.map_or(0, |next| next - self.range.start);
        if next == self.size().next_multiple_of(PAGE) { next.saturating_sub(PAGE - 1) } else { 0 }
    }

    /// The changes to the package alone, which keeps its form.
    fn rebuilt(&self) -> Result<Splices<'a>> {
        match self.form {
            PackageForm::Bundle => package::in_bundle(self.siblings, self.index, self.size(), self.least(), self.new),
            PackageForm::OffloadBinary(_) => {
                package::in_offload_binary(self.bytes, &self.siblings[self.index], self.new)
            }
            PackageForm::Compressed(compression) => self.compressed(package::levels(compression.method)[0]),
            _ => Ok(self.swapped(self.new.into())),
        }
    }

    fn swapped(&self, bytes: std::borrow::Cow<'a, [u8]>) -> Splices<'a> {
        let mut splices = Splices::default();
        splices.swap(0, self.size(), bytes, 0);
        splices
    }

    /// The changes that make a bundle, compressed or not, a compressed one.
    fn compressed(&self, level: u8) -> Result<Splices<'a>> {
        let old = match self.form {
            PackageForm::Compressed(compression) => *compression,
            // More runtimes know version 2 than 3.
            _ => Compression { version: 2, method: Method::Zstd, expanded_size: self.size() },
        };
        let splices = package::in_bundle(self.siblings, self.index, old.expanded_size, 0, self.new)?;
        let new = Compression { expanded_size: splices.size_after(old.expanded_size), ..old };
        let bytes = match self.form {
            PackageForm::Bundle => package::compress(self.bytes, &splices, new, level, self.least()),
            _ => package::compress(BufReader::new(old.expand(self.bytes)?), &splices, new, level, self.least()),
        };
        Ok(self.swapped(bytes?.into()))
    }

    /// Puts a changed package in its place. It takes `room` bytes there, and `wanted` with its padding afterwards.
    fn placed(&self, package: Splices<'a>, room: u64, wanted: u64) -> Splices<'a> {
        let mut splices = Splices::default();
        let size = package.size_after(self.size());
        splices.include(self.range.start, package);
        splices.resize(self.range.end, room - self.size(), wanted - size);
        splices
    }

    /// Where nothing refers to the packages, so that later ones can move. Also gives how many bytes that adds.
    fn in_row(&self) -> Result<(Splices<'a>, u64)> {
        let package = self.rebuilt()?;
        let size = package.size_after(self.size());
        let room = self.next.map_or(self.size(), |next| next - self.range.start);
        let wanted = match (self.next, self.form) {
            (None, _) | (_, PackageForm::OffloadBinary(_)) => size + room - self.size(),
            (Some(next), _) => room + size.saturating_sub(room).next_multiple_of(1 << (next | PAGE).trailing_zeros()),
        };
        Ok((self.placed(package, room, wanted), wanted.saturating_sub(room)))
    }

    fn in_host(&self, host: &Host, number: u32, place: Range<u64>, may_move: bool) -> Result<(Placement, Splices<'a>)> {
        let end = place.end;
        let is_elastic = section::is_elastic(host, number);
        if is_elastic && matches!(self.form, PackageForm::Bare | PackageForm::OpenclProgram) {
            let (old, new) = (self.size(), self.new.len() as u64);
            let mut splices = self.placed(self.rebuilt()?, old, old.max(new));
            splices.include(0, section::resize(host, number, end, new.saturating_sub(old), old.saturating_sub(new))?);
            return Ok((Placement::Fits, splices));
        }
        if is_elastic && matches!(self.form, PackageForm::OffloadBinary(_)) {
            let (mut splices, added) = self.in_row()?;
            splices.include(0, section::resize(host, number, end, added, 0)?);
            return Ok((Placement::Fits, splices));
        }
        let own = self.next.unwrap_or(end) - self.range.start;
        let room = match self.form {
            _ if is_elastic && self.next.is_none() => u64::MAX,
            PackageForm::Bundle | PackageForm::Compressed(_) if self.next.is_none() => {
                own + section::slack(host, number)
            }
            PackageForm::Bundle | PackageForm::Compressed(_) => own,
            // The host's code knows where such an image ends.
            _ => match (self.new.len() as u64).checked_sub(self.siblings[self.index].size) {
                Some(excess @ 1..) => return Err(does_not_fit(excess, "")),
                _ => own,
            },
        };
        let fit = |package: Splices<'a>| -> Result<Splices<'a>> {
            let added = package.size_after(self.size()).saturating_sub(own);
            let mut splices = self.placed(package, own, own + added);
            if added > 0 && is_elastic {
                splices.include(0, section::resize(host, number, end, added, 0)?);
            } else if added > 0 {
                splices.resize(end, added, 0);
                splices.include(0, section::set_size(host, number, end - place.start + added));
            } else if let PackageForm::Bare = self.form {
                splices.include(0, section::set_size(host, number, self.new.len() as u64));
            }
            Ok(splices)
        };
        let mut package = self.rebuilt()?;
        let mut smallest = package.size_after(self.size());
        if smallest <= room {
            return Ok((Placement::Fits, fit(package)?));
        }
        let movable = match host {
            Host::Elf(elf) if !is_elastic && !segment::references(elf, number, self.range.start).is_empty() => {
                Some(elf)
            }
            _ => None,
        };
        if let Some(elf) = movable.filter(|_| may_move) {
            let mut bundle = Vec::new();
            package.settle(self.size());
            package.apply(self.bytes, &mut bundle).map_err(|_| damaged())?;
            return Ok((Placement::Moved, segment::append(elf, number, self.range.clone(), self.is_alone, bundle)?));
        }
        let (placement, levels) = match self.form {
            PackageForm::Compressed(compression) => (Placement::Fits, &package::levels(compression.method)[1..]),
            _ if may_move => {
                let why = ", and --move needs a linked ELF file with the bundle's record in .hipFatBinSegment";
                return Err(does_not_fit(smallest - room, why));
            }
            _ => (Placement::Compressed, package::levels(Method::Zstd)),
        };
        for &level in levels {
            let package = self.compressed(level)?;
            smallest = smallest.min(package.size_after(self.size()));
            if smallest <= room {
                return Ok((placement, fit(package)?));
            }
        }
        let cure = if movable.is_some() { "; --move puts the bundle in a new segment" } else { "" };
        Err(does_not_fit(smallest - room, &format!(", even compressed{cure}")))
    }
}

fn does_not_fit(excess: u64, rest: &str) -> Error {
    Error::new(format!("the new code object does not fit by {excess} bytes{rest}"))
}
