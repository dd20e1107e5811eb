//! A view of an ELF file that copies no contents and trusts no offset.
//!
//! The crate `object` finds the tables. Their entries are read more leniently than it would, because a file with a wrong
//! name offset or an odd table size must still be listed and come back exactly.

use object::LittleEndian;
use object::pod::{bytes_of_slice, from_bytes};
use object::read::elf::FileHeader as _;

use crate::consts::*;
use crate::records::{FileHeader, NoteHeader, RelRecord, RelaRecord, SectionHeader, Segment, SymbolRecord};
use crate::{Error, Identity, Place, Printable, RelocationKind, Result, limits};

/// A little-endian 64-bit ELF file whose headers and section contents lie within its bytes.
#[derive(Clone, Debug)]
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: FileHeader,
    /// By ELF's numbers, so the null section comes first.
    pub sections: Vec<ElfSection<'a>>,
    pub segments: Vec<Segment>,
    /// The sections that take up memory, by address.
    by_address: Vec<u32>,
    /// Each table of relocations, after the section that it applies to.
    by_target: Vec<(u32, u32)>,
}

/// A section. It dereferences to its header.
#[derive(Clone, Copy, Debug)]
pub struct ElfSection<'a> {
    pub index: u32,
    pub name: &'a [u8],
    /// Empty for `SHT_NOBITS`.
    pub data: &'a [u8],
    pub header: SectionHeader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElfSymbol<'a> {
    pub name: &'a [u8],
    /// `Place::Section` holds an index into [`Elf::sections`], which the file may have got wrong.
    pub place: Place,
    /// An address in a linked file, an offset in a relocatable one.
    pub value: u64,
    pub size: u64,
    pub binding: u8,
    pub kind: u8,
    pub other: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElfRelocation {
    pub offset: u64,
    pub kind: RelocationKind,
    /// An index into the symbol table that the section's `link` names; 0 for none.
    pub symbol: u32,
    /// 0 in an `SHT_REL` section.
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElfNote<'a> {
    /// Without its final zero.
    pub name: &'a [u8],
    pub kind: u32,
    pub data: &'a [u8],
    /// The whole record, with its header and padding.
    pub record: &'a [u8],
}

impl std::ops::Deref for ElfSection<'_> {
    type Target = SectionHeader;

    fn deref(&self) -> &SectionHeader {
        &self.header
    }
}

impl<'a> ElfSection<'a> {
    pub fn is_allocated(&self) -> bool {
        self.flags & SHF_ALLOC != 0
    }

    pub fn is_code(&self) -> bool {
        self.flags & SHF_EXECINSTR != 0 && self.kind != SHT_NOBITS
    }

    /// The entries of an `SHT_RELA` or `SHT_REL` section.
    pub fn relocations(&self) -> impl Iterator<Item = ElfRelocation> + use<'a> {
        let data_of = |kind| if self.kind == kind { self.data } else { &[] };
        let entry = |offset, kind, symbol, addend| ElfRelocation { offset, kind: RelocationKind(kind), symbol, addend };
        RelaRecord::table(data_of(SHT_RELA))
            .map(move |record| entry(record.offset, record.kind, record.symbol, record.addend))
            .chain(
                RelRecord::table(data_of(SHT_REL))
                    .map(move |record| entry(record.offset, record.kind, record.symbol, 0)),
            )
    }
}

impl ElfSymbol<'_> {
    pub fn visibility(&self) -> u8 {
        self.other & 3
    }
}

fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

fn cut_short(what: impl std::fmt::Display, bytes: &[u8]) -> Error {
    Error::new(format!("the file is truncated or damaged: {what} lies beyond its {} bytes", bytes.len()))
}

fn check_overlap(bytes: &[u8], sections: &[ElfSection], segments: &[Segment]) -> Result<()> {
    let notes = segments.iter().filter(|segment| segment.kind == PT_NOTE && sections.is_empty());
    let notes = notes.filter_map(|segment| slice(bytes, segment.offset, segment.file_size));
    let total =
        sections.iter().map(|section| section.data).chain(notes).map(<[u8]>::len).fold(0, usize::saturating_add);
    if total > bytes.len().saturating_mul(limits::OVERLAP_FACTOR).saturating_add(limits::OVERLAP_ALLOWANCE) {
        let factor = limits::OVERLAP_FACTOR;
        return Err(Error::new(format!(
            "the file's sections overlap, and add up to more than {factor} times its size"
        )));
    }
    Ok(())
}

/// Reads names from one string table, within the limit on their total size.
struct NameReader<'a> {
    table: &'a [u8],
    budget: usize,
}

impl<'a> NameReader<'a> {
    fn new(table: &'a [u8], file: &[u8]) -> NameReader<'a> {
        NameReader {
            table,
            budget: file.len().saturating_mul(limits::NAME_FACTOR).saturating_add(limits::NAME_ALLOWANCE),
        }
    }

    /// An offset outside the table gives the empty name.
    fn at(&mut self, offset: u32) -> Result<&'a [u8]> {
        let rest = self.table.get(offset as usize..).unwrap_or(&[]);
        let name = &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())];
        self.budget = self.budget.checked_sub(name.len()).ok_or_else(|| {
            Error::new(format!("the file's names add up to more than {} times its size", limits::NAME_FACTOR))
        })?;
        Ok(name)
    }
}

impl<'a> Elf<'a> {
    /// Reads an AMD GPU code object.
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>> {
        match Self::header_of(bytes)?.machine {
            EM_AMDGPU => Self::parse_any_machine(bytes),
            machine => Err(Error::new(format!("not an AMD GPU code object: the ELF file is for machine {machine}"))),
        }
    }

    fn header_of(bytes: &[u8]) -> Result<FileHeader> {
        if !bytes.starts_with(b"\x7fELF") {
            return Err(Error::new("not an AMD GPU code object: the file is not ELF"));
        }
        let header = FileHeader::read(bytes.first_chunk().ok_or_else(|| cut_short("the ELF header", bytes))?);
        if (header.class, header.encoding) != (2, 1) {
            return Err(Error::new("not an amdgcn code object: the ELF file is not 64-bit little-endian"));
        }
        Ok(header)
    }

    /// Reads a file for any machine, such as a host library.
    pub fn parse_any_machine(bytes: &'a [u8]) -> Result<Elf<'a>> {
        let header = Self::header_of(bytes)?;
        let (file, _) = from_bytes::<object::elf::FileHeader64<LittleEndian>>(bytes)
            .map_err(|()| cut_short("the ELF header", bytes))?;
        let bad_table = |what: &str, stated: u16, size: usize| match usize::from(stated) == size {
            true => cut_short(what, bytes),
            false => Error::new(format!("the file is damaged: {what} has entries of {stated} bytes, not {size}")),
        };
        let headers = file
            .section_headers(LittleEndian, bytes)
            .map_err(|_| bad_table("the section table", header.section_size, SectionHeader::SIZE))?;
        let headers = SectionHeader::table(bytes_of_slice(headers));
        let names_index = file.shstrndx(LittleEndian, bytes).unwrap_or(0);
        let names = headers.clone().nth(names_index as usize).and_then(|names| slice(bytes, names.offset, names.size));
        let mut names = NameReader::new(names.unwrap_or(&[]), bytes);
        let mut sections = Vec::with_capacity(headers.len());
        for (index, header) in (0..).zip(headers) {
            let name = names.at(header.name_offset)?;
            let data = if matches!(header.kind, SHT_NOBITS | SHT_NULL) || header.size == 0 {
                &[]
            } else {
                slice(bytes, header.offset, header.size)
                    .ok_or_else(|| cut_short(format_args!("section {index} ({})", Printable(name)), bytes))?
            };
            sections.push(ElfSection { index, name, data, header });
        }

        let segments = file
            .program_headers(LittleEndian, bytes)
            .map_err(|_| bad_table("the segment table", header.segment_size, Segment::SIZE))?;
        let segments: Vec<Segment> = Segment::table(bytes_of_slice(segments)).collect();
        check_overlap(bytes, &sections, &segments)?;
        let takes_memory = |section: &&ElfSection| section.is_allocated() && section.size != 0;
        let mut by_address: Vec<u32> = sections.iter().filter(takes_memory).map(|section| section.index).collect();
        by_address.sort_by_key(|&index| sections[index as usize].address);
        let is_table = |section: &&ElfSection| matches!(section.kind, SHT_REL | SHT_RELA);
        let mut by_target: Vec<_> = sections.iter().filter(is_table).map(|table| (table.info, table.index)).collect();
        by_target.sort_unstable();
        Ok(Elf { bytes, header, sections, segments, by_address, by_target })
    }

    pub fn identity(&self) -> Identity {
        Identity { os_abi: self.header.os_abi, abi_version: self.header.abi_version, flags: self.header.flags }
    }

    pub fn is_relocatable(&self) -> bool {
        self.header.kind == ET_REL
    }

    pub fn section(&self, index: u32) -> Option<&ElfSection<'a>> {
        self.sections.get(index as usize)
    }

    pub fn section_named(&self, name: impl AsRef<[u8]>) -> Option<&ElfSection<'a>> {
        self.sections.iter().find(|section| section.name == name.as_ref())
    }

    pub fn section_of_kind(&self, kind: u32) -> Option<&ElfSection<'a>> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// The section of a linked file that holds `address`.
    pub fn section_at(&self, address: u64) -> Option<&ElfSection<'a>> {
        let after = self.by_address.partition_point(|&index| self.sections[index as usize].address <= address);
        let section = &self.sections[self.by_address[after.checked_sub(1)?] as usize];
        (address - section.address < section.size).then_some(section)
    }

    /// The `size` bytes that a linked file has at `address`.
    pub fn bytes_at(&self, address: u64, size: u64) -> Option<&'a [u8]> {
        match self.section_at(address) {
            Some(section) => slice(section.data, address - section.address, size),
            None => self.segments.iter().filter(|segment| segment.kind == PT_LOAD).find_map(|segment| {
                slice(
                    slice(self.bytes, segment.offset, segment.file_size)?,
                    address.checked_sub(segment.address)?,
                    size,
                )
            }),
        }
    }

    /// The section that defines `symbol`, and the symbol's offset in it.
    pub fn home_of(&self, symbol: &ElfSymbol) -> Option<(&ElfSection<'a>, u64)> {
        let Place::Section(index) = symbol.place else { return None };
        let section = self.section(index)?;
        let offset = if self.is_relocatable() { symbol.value } else { symbol.value.checked_sub(section.address)? };
        (offset <= section.size).then_some((section, offset))
    }

    /// The bytes that a symbol's size covers.
    pub fn bytes_of(&self, symbol: &ElfSymbol) -> Option<&'a [u8]> {
        self.home_of(symbol).and_then(|(section, offset)| slice(section.data, offset, symbol.size))
    }

    /// The entries of a symbol table by ELF's numbers, so the null symbol comes first.
    pub fn symbols_in(&self, table: &ElfSection<'a>) -> Result<Vec<ElfSymbol<'a>>> {
        self.symbols_where(table, |_, _| true)
    }

    /// Those that are `wanted` by their number and place. The names of the others are not read.
    pub fn symbols_where(
        &self,
        table: &ElfSection<'a>,
        wanted: impl Fn(usize, Place) -> bool,
    ) -> Result<Vec<ElfSymbol<'a>>> {
        let mut names = NameReader::new(self.section(table.link).map_or(&[], |strings| strings.data), self.bytes);
        let large = self.sections.iter().find(|large| large.kind == SHT_SYMTAB_SHNDX && large.link == table.index);
        let large: &[[u8; 4]] = large.map_or(&[], |section| section.data.as_chunks().0);
        let mut symbols = Vec::with_capacity(table.data.len() / SymbolRecord::SIZE);
        for (index, record) in SymbolRecord::table(table.data).enumerate() {
            let place = match (record.section, large.get(index)) {
                (SHN_XINDEX, Some(&number)) => Place::Section(u32::from_le_bytes(number)),
                (1..SHN_LORESERVE, _) => Place::Section(record.section.into()),
                (number, _) => Place::from_reserved(number),
            };
            if !wanted(index, place) {
                continue;
            }
            let SymbolRecord { value, size, other, info, .. } = record;
            let name = names.at(record.name_offset)?;
            symbols.push(ElfSymbol { name, place, value, size, binding: info >> 4, kind: info & 15, other });
        }
        Ok(symbols)
    }

    /// The entries of `.symtab`, or of `.dynsym` in a stripped file.
    pub fn symbols(&self) -> Result<Vec<ElfSymbol<'a>>> {
        let table = self.section_of_kind(SHT_SYMTAB).or_else(|| self.section_of_kind(SHT_DYNSYM));
        table.map_or(Ok(Vec::new()), |table| self.symbols_in(table))
    }

    /// The relocations that apply to one section of a relocatable file.
    pub fn relocations_of(&self, section: u32) -> impl Iterator<Item = ElfRelocation> {
        let tables = &self.by_target[self.by_target.partition_point(|&(target, _)| target < section)..];
        let tables = tables.iter().take_while(move |&&(target, _)| target == section);
        tables.flat_map(|&(_, table)| self.sections[table as usize].relocations())
    }

    /// Every note in the note sections, or in the note segments of a file without sections.
    pub fn notes(&self) -> impl Iterator<Item = ElfNote<'a>> {
        // Older compilers marked the listing, which is plain text, as a note.
        let holds_notes = |section: &&ElfSection| section.kind == SHT_NOTE && section.name != b".AMDGPU.disasm";
        let segments = self.segments.iter().filter(|segment| segment.kind == PT_NOTE && self.sections.is_empty());
        let segments = segments.filter_map(|segment| slice(self.bytes, segment.offset, segment.file_size));
        self.sections.iter().filter(holds_notes).map(|section| section.data).chain(segments).flat_map(notes_in)
    }

    /// The contents of the first note with this owner and type.
    pub fn note(&self, name: impl AsRef<[u8]>, kind: u32) -> Option<&'a [u8]> {
        self.notes().find(|note| note.name == name.as_ref() && note.kind == kind).map(|note| note.data)
    }
}

/// The notes in a section's contents, up to the first that is damaged.
pub fn notes_in(mut rest: &[u8]) -> impl Iterator<Item = ElfNote<'_>> {
    std::iter::from_fn(move || {
        let header = NoteHeader::read(rest.first_chunk()?);
        let name = slice(rest, NoteHeader::SIZE as u64, header.name_size.into())?;
        let start = (NoteHeader::SIZE + name.len()).next_multiple_of(4);
        let data = slice(rest, start as u64, header.data_size.into())?;
        let record;
        (record, rest) = rest.split_at((start + data.len()).next_multiple_of(4).min(rest.len()));
        Some(ElfNote { name: name.strip_suffix(&[0]).unwrap_or(name), kind: header.kind, data, record })
    })
}

/// Appends one note record.
pub fn push_note(out: &mut Vec<u8>, name: &[u8], kind: u32, data: &[u8]) {
    NoteHeader { name_size: name.len() as u32 + 1, data_size: data.len() as u32, kind }.write(out);
    out.extend_from_slice(name);
    out.extend_from_slice(&[0; 4][name.len() % 4..]);
    out.extend_from_slice(data);
    out.extend_from_slice(&[0; 3][..data.len().wrapping_neg() % 4]);
}
