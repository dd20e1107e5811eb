//! Finds the packages in a file, from headers alone.

use std::ops::Range;

use crate::bundle::{self, BundleRow, BundleTable};
use crate::entry::{is_code_object, target_of_code, target_of_id};
use crate::fields::{u16_at, u32_at, u64_at};
use crate::host::{Host, opencl_text};
use crate::{
    Compression, Container, Entry, Error, KpackReference, Package, PackageForm, Result, archive, compressed, kpack,
    limits, offload_binary,
};

/// A PE image keeps only eight characters of a name.
const PACKAGE_SECTIONS: [&[u8]; 4] = [b".hip_fatbin", b".hip_fat", b".llvm.offloading", b".llvm.of"];
const MAGICS: [&[u8]; 3] = [bundle::MAGIC, compressed::MAGIC, offload_binary::MAGIC];

impl Container {
    /// Fails only for a file that is of no known format, or past a limit. Damage inside becomes unreadable entries,
    /// and a host file or an archive may have no entries at all.
    pub fn parse(bytes: &[u8]) -> Result<Container> {
        let container = Container { packages: Vec::new(), entries: Vec::new(), reference: None };
        let mut scan = Scan { bytes, container, member: None, section: None, damaged: 0, name_bytes: 0, rewound: 0 };
        if bytes.starts_with(&archive::MAGIC) {
            scan.archive()?;
        } else if bytes.starts_with(&archive::THIN_MAGIC) {
            return Err(Error::new("a thin archive holds only the names of its members: give those files instead"));
        } else if bytes.starts_with(kpack::MAGIC) && bytes.iter().take(kpack::HEADER_SIZE).any(|&byte| byte == 0) {
            scan.container.add_kpack(bytes, None)?;
        } else if !scan.file(0..bytes.len())? {
            return Err(Error::new(match bytes {
                [] => "the file is empty",
                _ => "not an AMD GPU code object, an offload bundle, an archive or a host file",
            }));
        }
        Ok(scan.container)
    }

    /// The size of the bundle or the like with which these bytes start, if they start with one.
    pub fn first_package_size(bytes: &[u8]) -> Option<Result<usize>> {
        starts_package(bytes).then(|| read_package(bytes).map(|(_, size, _)| size))
    }

    /// What llvm-objdump calls the format of an ELF or PE/COFF file.
    pub fn format_name(bytes: &[u8]) -> Option<&'static str> {
        Some(Host::parse(bytes)?.ok()?.format_name())
    }
}

struct Scan<'a> {
    bytes: &'a [u8],
    container: Container,
    member: Option<(Vec<u8>, Range<usize>)>,
    section: Option<(u32, Range<usize>)>,
    damaged: usize,
    name_bytes: usize,
    rewound: u64,
}

fn starts_package(bytes: &[u8]) -> bool {
    MAGICS.iter().any(|magic| bytes.starts_with(magic))
}

/// Whether a damaged package would be read the same whatever followed it.
pub(crate) fn keeps_to_itself(package: &[u8]) -> bool {
    let stated_size = match u16_at(package, 4) {
        _ if !package.starts_with(compressed::MAGIC) => return !starts_package(package),
        None | Some(1) => None,
        Some(2) => u32_at(package, 8).map(u64::from),
        Some(3) => u64_at(package, 8),
        Some(_) => Some(0),
    };
    stated_size.is_some_and(|size| size <= package.len() as u64)
}

impl Scan<'_> {
    fn archive(&mut self) -> Result<()> {
        for member in archive::members(self.bytes) {
            match member {
                Ok(member) => {
                    self.member = Some((member.name.to_vec(), member.contents.clone()));
                    self.file(member.contents)?;
                    self.member = None;
                }
                Err(error) => self.unreadable(self.bytes.len()..self.bytes.len(), error)?,
            }
        }
        Ok(())
    }

    /// Scans the whole file or one member, and says whether its format is known.
    fn file(&mut self, range: Range<usize>) -> Result<bool> {
        let bytes = &self.bytes[range.clone()];
        if is_code_object(bytes) {
            self.bare(range, &[])?;
        } else if starts_package(bytes) {
            self.packages(range)?;
        } else if let Some((number, text)) = opencl_text(bytes) {
            self.opencl_program(number, range.start + text.start..range.start + text.end)?;
        } else {
            match Host::parse(bytes) {
                Some(Ok(host)) => self.host(&host, range)?,
                Some(Err(error)) if self.member.is_some() => self.unreadable(range, error)?,
                Some(Err(error)) => return Err(error),
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    fn opencl_program(&mut self, section: u32, text: Range<usize>) -> Result<()> {
        if !is_code_object(&self.bytes[text.clone()]) {
            let why = "this OpenCL program holds no code object: drivers of 2015 and before had a format of their own";
            return self.unreadable(text, Error::new(why));
        }
        self.section = Some((section, text.clone()));
        let row = BundleRow { id: Vec::new(), offset: 0, size: text.len() as u64 };
        self.add(PackageForm::OpenclProgram, text, vec![row]).map(|()| self.section = None)
    }

    fn host(&mut self, host: &Host, whole: Range<usize>) -> Result<()> {
        let (base, mut scanned) = (whole.start, 0);
        let sections = host.sections();
        if let Some(reference) = sections.iter().find(|section| kpack::REFERENCE_SECTIONS.contains(&section.name))
            && self.member.is_none()
        {
            // The packer leaves scraps of the bundles behind, which the runtime does not look at.
            let contents = &self.bytes[reference.contents.clone().unwrap_or_default()];
            return KpackReference::read(contents).map(|reference| self.container.reference = Some(reference));
        }
        for section in sections {
            // Objects for -fgpu-rdc have a section for each entry.
            let id = section.name.strip_prefix(bundle::MAGIC);
            if id.is_none() && !PACKAGE_SECTIONS.contains(&section.name) {
                continue;
            }
            let Some(contents) = section.contents else {
                self.unreadable(base..base, Error::new("the file is truncated: a section lies beyond its end"))?;
                continue;
            };
            scanned += contents.len();
            if scanned > whole.len() {
                return Err(Error::new("the file is damaged: its sections overlap"));
            }
            let range = base + contents.start..base + contents.end;
            self.section = Some((section.number, range.clone()));
            match id {
                Some(id) => self.bare(range, id)?,
                None if is_code_object(&self.bytes[range.clone()]) => self.bare(range, &[])?,
                None => self.packages(range)?,
            }
            self.section = None;
        }
        Ok(())
    }

    /// Packages in a row, with zeros between them.
    fn packages(&mut self, range: Range<usize>) -> Result<()> {
        let bytes = self.bytes;
        let mut at = range.start;
        while let Some(zeros) = bytes[at..range.end].iter().position(|&byte| byte != 0) {
            at += zeros;
            let rest = &bytes[at..range.end];
            at += match read_package(rest).and_then(|package| self.check_work(&package).map(|()| package)) {
                Ok((form, size, rows)) => self.add(form, at..at + size, rows).map(|()| size)?,
                Err(error) => {
                    // Only a header that cannot be trusted sends us looking for the next magic string.
                    let mut candidates = memchr::memchr3_iter(MAGICS[0][0], MAGICS[1][0], MAGICS[2][0], rest);
                    let size = candidates.find(|&at| at > 0 && starts_package(&rest[at..])).unwrap_or(rest.len());
                    self.unreadable(at..at + size, error).map(|()| size)?
                }
            };
        }
        Ok(())
    }

    /// Refuses a package whose entries would take far longer to go through than its size suggests.
    fn check_work(&mut self, (form, size, rows): &(PackageForm, usize, Vec<BundleRow>)) -> Result<()> {
        let size =
            if let PackageForm::Compressed(compression) = form { compression.expanded_size } else { *size as u64 };
        let loaded = || rows.iter().filter(|row| row.size != 0 && row.end() <= size);
        if loaded().map(|row| row.size).sum::<u64>() > limits::SHARING * size {
            let limit = limits::SHARING;
            return Err(Error::new(format!("the bundle's entries overlap (the limit is {limit} times its size)")));
        }
        let PackageForm::Compressed(_) = form else { return Ok(()) };
        let rewinds = loaded().zip(loaded().skip(1)).filter(|(row, next)| next.offset < row.end());
        self.rewound += rewinds.clone().map(|(row, _)| row.end()).sum::<u64>();
        if rewinds.clone().count() > limits::REWINDS || (self.rewound > limits::REWOUND_BYTES && rewinds.count() > 0) {
            let (count, gigabytes) = (limits::REWINDS, limits::REWOUND_BYTES >> 30);
            return Err(Error::new(format!(
                "too many entries of the compressed bundle are out of order \
                 (the limit is {count}, and {gigabytes} GiB expanded again)"
            )));
        }
        Ok(())
    }

    fn bare(&mut self, range: Range<usize>, id: &[u8]) -> Result<()> {
        let row = BundleRow { id: id.to_vec(), offset: 0, size: range.len() as u64 };
        self.add(PackageForm::Bare, range, vec![row])
    }

    fn unreadable(&mut self, range: Range<usize>, error: Error) -> Result<()> {
        self.damaged += 1;
        if self.damaged > limits::DAMAGED_PACKAGES {
            return Err(Error::new(format!("more than {} parts are unreadable: {error}", limits::DAMAGED_PACKAGES)));
        }
        let row = BundleRow { id: Vec::new(), offset: 0, size: range.len() as u64 };
        self.add(PackageForm::Unreadable, range, vec![row])?;
        if let Some(entry) = self.container.entries.last_mut() {
            entry.damage = Some(error);
        }
        Ok(())
    }

    fn add(&mut self, form: PackageForm, range: Range<usize>, rows: Vec<BundleRow>) -> Result<()> {
        let Container { packages, entries, .. } = &mut self.container;
        self.name_bytes += rows.iter().map(|row| row.id.len()).sum::<usize>();
        self.name_bytes += self.member.as_ref().map_or(0, |(name, _)| name.len());
        limits::check_entries(packages.len().max(entries.len() + rows.len()), self.name_bytes)?;
        let (plain, available) = match form {
            PackageForm::Compressed(compression) => (None, compression.expanded_size),
            _ => (Some(&self.bytes[range.clone()]), range.len() as u64),
        };
        for row in rows {
            let damage = if row.end() > available {
                Some(Error::new("the bundle is truncated or damaged: the entry lies beyond its end"))
            } else if plain.is_none() && row.size > limits::EXPANDED_ENTRY_BYTES {
                let (size, limit) = (row.size, limits::EXPANDED_ENTRY_BYTES >> 20);
                Some(Error::new(format!("the compressed entry claims {size} bytes (the limit is {limit} MiB)")))
            } else {
                None
            };
            let contents =
                plain.filter(|_| damage.is_none()).map(|plain| &plain[row.offset as usize..][..row.size as usize]);
            let target = target_of_id(&row.id).or_else(|| target_of_code(contents?));
            let BundleRow { id, offset, size } = row;
            entries.push(Entry { number: entries.len(), package: packages.len(), id, target, offset, size, damage });
        }
        packages.push(Package { form, range, member: self.member.clone(), section: self.section.clone() });
        Ok(())
    }
}

/// The form, size and entries of the package at the start of `bytes`.
fn read_package(bytes: &[u8]) -> Result<(PackageForm, usize, Vec<BundleRow>)> {
    if bytes.starts_with(bundle::MAGIC) {
        let table = BundleTable::read(bytes)?;
        let mut size = table.extent(bytes.len() as u64) as usize;
        if table.0.iter().any(|row| row.end() > bytes.len() as u64) {
            // What is left of a cut entry belongs to this bundle.
            size += memchr::memmem::find(&bytes[size..], bundle::MAGIC).unwrap_or(bytes.len() - size);
        }
        Ok((PackageForm::Bundle, size, table.0))
    } else if bytes.starts_with(compressed::MAGIC) {
        let (compression, size) = Compression::read(bytes)?;
        let table = BundleTable::read(compression.expand(&bytes[..size])?)?;
        Ok((PackageForm::Compressed(compression), size, table.0))
    } else if bytes.starts_with(offload_binary::MAGIC) {
        let binary = offload_binary::read(bytes)?;
        let Range { start, end } = binary.contents;
        let row = BundleRow { id: binary.image.id(), offset: start as u64, size: (end - start) as u64 };
        Ok((PackageForm::OffloadBinary(binary.image), binary.size, vec![row]))
    } else {
        Err(Error::new("these bytes are neither a bundle nor padding"))
    }
}
