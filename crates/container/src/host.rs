//! The sections of a host file: ELF, a PE image or a COFF object.

use std::ops::Range;

use gfxasm_codeobj::{Elf, FileHeader, SectionHeader, Segment};

use crate::fields::{name_in, range_in, u16_at, u32_at};
use crate::{Error, Result};

const COFF_SECTION_SIZE: usize = 40;
/// Offsets in a COFF section header.
pub const VIRTUAL_SIZE: usize = 8;
pub const RAW_SIZE: usize = 16;
pub const RAW_OFFSET: usize = 20;
pub const RELOCATIONS_OFFSET: usize = 24;
pub const LINES_OFFSET: usize = 28;

pub enum Host<'a> {
    Elf(Elf<'a>),
    Coff(Coff<'a>),
}

pub struct HostSection<'a> {
    pub number: u32,
    pub name: &'a [u8],
    /// None where the header points outside the file.
    pub contents: Option<Range<usize>>,
}

pub struct Coff<'a> {
    pub bytes: &'a [u8],
    pub is_image: bool,
    /// Where the file header has the offset of the symbol table.
    pub symbols_field: usize,
    machine: u16,
    /// Where the section headers lie.
    table: Range<usize>,
    strings: &'a [u8],
}

impl<'a> Host<'a> {
    /// None for a file of any other format.
    pub fn parse(bytes: &'a [u8]) -> Option<Result<Host<'a>>> {
        if bytes.starts_with(b"\x7fELF") {
            return Some(Elf::parse_any_machine(bytes).map(Host::Elf));
        }
        let coff = match bytes {
            [b'M', b'Z', ..] => {
                let signature = u32_at(bytes, 0x3c)? as usize;
                bytes.get(signature..).filter(|rest| rest.starts_with(b"PE\0\0"))?;
                Coff::parse(bytes, signature + 4)
            }
            // An object has no magic number but its machine: x86-64, Arm64 or x86.
            [0x64, 0x86 | 0xaa, ..] | [0x4c, 0x01, ..] => Coff::parse(bytes, 0),
            [0, 0, 0xff, 0xff, 2, 0, ..] => Coff::parse_big(bytes),
            _ => return None,
        };
        Some(coff.map(Host::Coff).ok_or_else(|| Error::new("the PE/COFF file is truncated or damaged")))
    }

    pub fn sections(&self) -> Vec<HostSection<'a>> {
        match self {
            Host::Elf(elf) => {
                let section = |section: &gfxasm_codeobj::ElfSection<'a>| {
                    let start = if section.data.is_empty() { 0 } else { section.offset as usize };
                    let contents = Some(start..start + section.data.len());
                    HostSection { number: section.index, name: section.name, contents }
                };
                elf.sections.iter().map(section).collect()
            }
            Host::Coff(coff) => (0..coff.section_count()).map(|number| coff.section(number)).collect(),
        }
    }

    /// Whether no two of the sections, the file's header and its tables share a byte.
    pub fn has_parts_apart(&self) -> bool {
        let at = |offset: u64, size: usize| offset as usize..(offset as usize).saturating_add(size);
        let mut parts = match self {
            Host::Elf(elf) => vec![
                at(0, FileHeader::SIZE),
                at(elf.header.sections_offset, elf.sections.len() * SectionHeader::SIZE),
                at(elf.header.segments_offset, elf.segments.len() * Segment::SIZE),
            ],
            Host::Coff(coff) => vec![at(0, coff.table.end)],
        };
        parts.extend(self.sections().into_iter().filter_map(|section| section.contents));
        parts.retain(|part| !part.is_empty());
        parts.sort_by_key(|part| part.start);
        parts.is_sorted_by(|part, next| part.end <= next.start)
    }

    /// What llvm-objdump calls the file's format.
    pub fn format_name(&self) -> &'static str {
        match self {
            Host::Elf(elf) => match elf.header.machine {
                21 => "elf64-powerpcle",
                62 => "elf64-x86-64",
                183 => "elf64-littleaarch64",
                224 => "elf64-amdgpu",
                243 => "elf64-littleriscv",
                258 => "elf64-loongarch",
                _ => "elf64-unknown",
            },
            Host::Coff(coff) => match coff.machine {
                0x14c => "coff-i386",
                0x8664 => "coff-x86-64",
                0xaa64 => "coff-arm64",
                _ => "coff-<unknown arch>",
            },
        }
    }
}

impl<'a> Coff<'a> {
    fn parse(bytes: &'a [u8], header: usize) -> Option<Coff<'a>> {
        let table = header + 20 + usize::from(u16_at(bytes, header + 16)?);
        let symbols_end = u64::from(u32_at(bytes, header + 8)?) + 18 * u64::from(u32_at(bytes, header + 12)?);
        let coff = Coff::new(bytes, u16_at(bytes, header)?, table, u16_at(bytes, header + 2)?.into(), symbols_end)?;
        Some(Coff { is_image: header != 0, symbols_field: header + 8, ..coff })
    }

    /// The form for more than 65,279 sections.
    fn parse_big(bytes: &'a [u8]) -> Option<Coff<'a>> {
        let symbols_end = u64::from(u32_at(bytes, 48)?) + 20 * u64::from(u32_at(bytes, 52)?);
        Coff::new(bytes, u16_at(bytes, 6)?, 56, u32_at(bytes, 44)?, symbols_end)
    }

    fn new(bytes: &'a [u8], machine: u16, table: usize, count: u32, symbols_end: u64) -> Option<Coff<'a>> {
        let table = range_in(bytes, table as u64, u64::from(count) * COFF_SECTION_SIZE as u64)?;
        let strings = usize::try_from(symbols_end).ok().and_then(|start| bytes.get(start..)).unwrap_or_default();
        Some(Coff { bytes, is_image: false, symbols_field: 48, machine, table, strings })
    }

    pub fn section_count(&self) -> u32 {
        (self.table.len() / COFF_SECTION_SIZE) as u32
    }

    /// Where a field of a section's header lies in the file.
    pub fn field_offset(&self, number: u32, field: usize) -> usize {
        self.table.start + number as usize * COFF_SECTION_SIZE + field
    }

    pub fn field(&self, number: u32, field: usize) -> u32 {
        u32_at(self.bytes, self.field_offset(number, field)).unwrap_or_default()
    }

    fn section(&self, number: u32) -> HostSection<'a> {
        let short = name_in(&self.bytes[self.field_offset(number, 0)..][..8], &[0]);
        let long = || {
            let offset: usize = str::from_utf8(short.strip_prefix(b"/")?).ok()?.parse().ok()?;
            Some(name_in(self.strings.get(offset..)?, &[0]))
        };
        let mut size = self.field(number, RAW_SIZE);
        if self.is_image {
            size = size.min(self.field(number, VIRTUAL_SIZE));
        }
        // Uninitialised data has a size, but no place in the file.
        let offset = self.field(number, RAW_OFFSET);
        let contents = range_in(self.bytes, offset.into(), if offset == 0 { 0 } else { size.into() });
        HostSection { number, name: long().unwrap_or(short), contents }
    }
}
