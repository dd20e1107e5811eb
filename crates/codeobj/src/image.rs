//! A file as a list of placed sections: the last step of both the object writer and the linker.

use crate::consts::*;
use crate::records::{FileHeader, MAGIC, SectionHeader, Segment, SymbolRecord};
use crate::{Bytes, Error, Identity, Place, Result, Symbol, limits};

#[derive(Clone, Debug, Default)]
pub struct ImageSection<'a> {
    pub name: Bytes<'a>,
    pub header: SectionHeader,
    pub data: Bytes<'a>,
}

/// A whole file. Every offset in it is final before it is written.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    pub header: FileHeader,
    pub segments: Vec<Segment>,
    /// By ELF's numbers, so the null section comes first.
    pub sections: Vec<ImageSection<'a>>,
    /// The section that holds the sections' names.
    pub names_index: u32,
}

/// `value` rounded up to a multiple of `alignment`, where 0 means 1. It saturates, and the writer refuses the result.
pub fn align_up(value: u64, alignment: u64) -> u64 {
    value.checked_next_multiple_of(alignment.max(1)).unwrap_or(u64::MAX)
}

impl<'a> ImageSection<'a> {
    pub fn new(name: impl Into<Bytes<'a>>, kind: u32, flags: u64, alignment: u64, entry_size: u64) -> Self {
        let header = SectionHeader { kind, flags, alignment, entry_size, ..SectionHeader::default() };
        ImageSection { name: name.into(), header, data: Bytes::default() }
    }

    pub fn set_data(&mut self, data: impl Into<Bytes<'a>>) {
        self.data = data.into();
        self.header.size = self.data.len() as u64;
    }
}

impl<'a> Image<'a> {
    /// A file of type `kind` with only the null section.
    pub fn new(kind: u16, identity: Identity) -> Image<'a> {
        let mut start = [0; FileHeader::SIZE];
        start[..MAGIC.len()].copy_from_slice(&MAGIC);
        let header = FileHeader {
            os_abi: identity.os_abi,
            abi_version: identity.abi_version,
            kind,
            machine: EM_AMDGPU,
            version: 1,
            flags: identity.flags,
            header_size: FileHeader::SIZE as u16,
            section_size: SectionHeader::SIZE as u16,
            ..FileHeader::read(&start)
        };
        Image { header, segments: Vec::new(), sections: vec![ImageSection::default()], names_index: 0 }
    }

    /// Adds a section and returns its number.
    pub fn push(&mut self, section: ImageSection<'a>) -> u32 {
        self.sections.push(section);
        self.sections.len() as u32 - 1
    }

    /// Gives offsets to the sections in `order`, one after another from `start`, and then to the section table.
    pub fn pack(&mut self, start: u64, order: impl IntoIterator<Item = u32>) {
        let mut end = start;
        for index in order {
            let section = &mut self.sections[index as usize];
            section.header.offset = align_up(end, section.header.alignment);
            end = section.header.offset.saturating_add(section.data.len() as u64);
        }
        self.header.sections_offset = align_up(end, 8);
    }

    /// The file header, the segment table and the section table.
    fn tables(&self) -> [(u64, Bytes<'static>); 3] {
        let (mut header, count) = (self.header, self.sections.len());
        if !self.segments.is_empty() {
            header.segment_size = Segment::SIZE as u16;
        }
        header.segment_count = self.segments.len() as u16;
        let small = |number: usize| u16::try_from(number).ok().filter(|&number| number < SHN_LORESERVE);
        header.section_count = small(count).unwrap_or(0);
        header.names_index = small(self.names_index as usize).unwrap_or(SHN_XINDEX);
        let mut sections: Vec<_> = self.sections.iter().map(|section| section.header).collect();
        // Numbers too large for the file header are kept in the null section.
        if header.section_count == 0 {
            sections[0].size = count as u64;
        }
        if header.names_index == SHN_XINDEX {
            sections[0].link = self.names_index;
        }
        [
            (0, FileHeader::bytes_of(&[header]).into()),
            (header.segments_offset, Segment::bytes_of(&self.segments).into()),
            (header.sections_offset, SectionHeader::bytes_of(&sections).into()),
        ]
    }

    /// Every run of bytes in the file with its offset, in the order of the file. What lies between is zero.
    pub fn pieces(&self) -> Vec<(u64, Bytes<'_>)> {
        let contents = self.sections.iter().map(|section| (section.header.offset, Bytes::from(&*section.data)));
        let mut pieces: Vec<_> = contents.chain(self.tables()).collect();
        pieces.retain(|(_, bytes)| !bytes.is_empty());
        pieces.sort_by_key(|&(offset, _)| offset);
        pieces
    }

    pub fn write(&self) -> Result<Vec<u8>> {
        let pieces = self.pieces();
        let size = pieces.iter().map(|(offset, bytes)| offset.saturating_add(bytes.len() as u64)).max().unwrap_or(0);
        let used: u64 = pieces.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        if size > limits::FILE_SIZE {
            return Err(Error::new(format!(
                "the file would be larger than the limit of {} GiB",
                limits::FILE_SIZE >> 30
            )));
        }
        if size.saturating_sub(used) > limits::PADDING {
            let limit = limits::PADDING >> 20;
            return Err(Error::new(format!("the file would hold more padding than the limit of {limit} MiB")));
        }
        let mut file = Vec::with_capacity(size as usize);
        for (offset, bytes) in &pieces {
            let offset = *offset as usize;
            file.resize(file.len().max(offset), 0);
            let (over, beyond) = bytes.split_at((file.len() - offset).min(bytes.len()));
            file[offset..][..over.len()].copy_from_slice(over);
            file.extend_from_slice(beyond);
        }
        Ok(file)
    }
}

/// The contents of a symbol table, and of its `SHT_SYMTAB_SHNDX` section.
pub struct SymbolRecords {
    pub records: Vec<u8>,
    /// Empty unless a section number is too large for its record.
    pub large_numbers: Vec<u8>,
}

impl SymbolRecords {
    /// A table that holds the null symbol and has room for `count` more.
    pub fn with_capacity(count: usize) -> SymbolRecords {
        let mut records = Vec::with_capacity((count + 1) * SymbolRecord::SIZE);
        SymbolRecord::default().write(&mut records);
        SymbolRecords { records, large_numbers: Vec::new() }
    }

    /// Adds `symbol` as if it had this value and place, where `Place::Section` holds ELF's number.
    pub fn push(&mut self, symbol: &Symbol, name_offset: u32, place: Place, value: u64) {
        let (section, large) = match place {
            Place::Section(number) | Place::Group(number) if number >= SHN_LORESERVE.into() => (SHN_XINDEX, number),
            Place::Section(number) | Place::Group(number) => (number as u16, 0),
            _ => (place.reserved().unwrap_or(SHN_UNDEF), 0),
        };
        if large != 0 || !self.large_numbers.is_empty() {
            self.large_numbers.resize(self.records.len() / SymbolRecord::SIZE * 4, 0);
            self.large_numbers.extend_from_slice(&large.to_le_bytes());
        }
        let info = symbol.binding << 4 | symbol.kind & 15;
        SymbolRecord { name_offset, info, other: symbol.other, section, value, size: symbol.size }
            .write(&mut self.records);
    }
}
