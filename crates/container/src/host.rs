//! The sections of a host file: ELF, a PE image or a COFF object.

use std::ops::Range;

use gfxasm_codeobj::{Elf, FileHeader, SectionHeader, Segment};
use object::LittleEndian;
use object::elf::{FileHeader32, FileHeader64};
use object::pe::{AnonObjectHeaderBigobj, ImageDosHeader, ImageFileHeader, ImageSectionHeader};
use object::read::coff::CoffHeader;
use object::read::elf::{FileHeader as ObjectHeader, SectionHeader as _};

use crate::fields::{name_in, offset_of, range_in};
use crate::{Error, Result};

type Field32 = object::U32<LittleEndian>;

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
    pub table: &'a [ImageSectionHeader],
    machine: u16,
    /// The table of long names, with all that follows it.
    strings: &'a [u8],
}

/// The machines of the programs that AMD's older OpenCL driver saves, for 32-bit and for 64-bit hosts.
pub const OPENCL_MACHINES: [u16; 2] = [0xaf5a, 0xaf5b];

/// The number and the place of `.text` in such a program, which is where it has its code object.
pub fn opencl_text(bytes: &[u8]) -> Option<(u32, Range<usize>)> {
    fn text<H: ObjectHeader<Endian = LittleEndian>>(bytes: &[u8]) -> Option<(u32, Range<usize>)> {
        let header = H::parse(bytes).ok().filter(|it| OPENCL_MACHINES.contains(&it.e_machine(LittleEndian).0))?;
        let (number, section) = header.sections(LittleEndian, bytes).ok()?.section_by_name(LittleEndian, b".text")?;
        let (offset, size) = section.file_range(LittleEndian)?;
        Some((number.0 as u32, range_in(bytes, offset, size)?))
    }
    text::<FileHeader64<_>>(bytes).or_else(|| text::<FileHeader32<_>>(bytes))
}

impl<'a> Host<'a> {
    /// None for a file of any other format.
    pub fn parse(bytes: &'a [u8]) -> Option<Result<Host<'a>>> {
        if bytes.starts_with(b"\x7fELF") {
            return Some(Elf::parse_any_machine(bytes).map(Host::Elf));
        }
        let coff = match bytes {
            [b'M', b'Z', ..] => {
                let signature = ImageDosHeader::parse(bytes).ok()?.nt_headers_offset() as usize;
                bytes.get(signature..).filter(|rest| rest.starts_with(b"PE\0\0"))?;
                Coff::parse(bytes, signature + 4, |header: &ImageFileHeader| &header.pointer_to_symbol_table)
            }
            // An object has no magic number but its machine: x86-64, Arm64 or x86.
            [0x64, 0x86 | 0xaa, ..] | [0x4c, 0x01, ..] => {
                Coff::parse(bytes, 0, |header: &ImageFileHeader| &header.pointer_to_symbol_table)
            }
            // The form for more than 65,279 sections.
            [0, 0, 0xff, 0xff, 2, 0, ..] => {
                Coff::parse(bytes, 0, |header: &AnonObjectHeaderBigobj| &header.pointer_to_symbol_table)
            }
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
            Host::Coff(coff) => (0..).zip(coff.table).map(|(number, header)| coff.section(number, header)).collect(),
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
            Host::Coff(coff) => vec![at(0, offset_of(coff.table, coff.bytes) + size_of_val(coff.table))],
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
    fn parse<H: CoffHeader>(bytes: &'a [u8], start: usize, symbols: fn(&H) -> &Field32) -> Option<Coff<'a>> {
        let mut offset = start as u64;
        let header = H::parse(bytes, &mut offset).ok()?;
        let table = header.sections(bytes, offset).ok()?.iter().as_slice();
        let symbols_size = u64::from(header.number_of_symbols()) * size_of::<H::SymbolBytes>() as u64;
        let symbols_range = range_in(bytes, header.pointer_to_symbol_table().into(), symbols_size);
        let strings = symbols_range.map_or(&[][..], |symbols| &bytes[symbols.end..]);
        let symbols_field = offset_of(symbols(header), bytes);
        Some(Coff { bytes, is_image: start != 0, symbols_field, table, machine: header.machine().0, strings })
    }

    fn section(&self, number: u32, header: &'a ImageSectionHeader) -> HostSection<'a> {
        let long = header.name_offset().ok().flatten().and_then(|offset| self.strings.get(offset as usize..));
        let (offset, mut size) = header.pe_file_range();
        if !self.is_image {
            size = header.size_of_raw_data.get(LittleEndian);
        }
        // Uninitialised data has a size, but no place in the file.
        let contents = range_in(self.bytes, offset.into(), if offset == 0 { 0 } else { size.into() });
        HostSection { number, name: long.map_or(header.raw_name(), name_in), contents }
    }
}
