//! Lays a relocatable file out: as llvm-mc does, unless an [`Arrangement`] says otherwise.

use gimli::leb128::write::Leb128;

use crate::consts::*;
use crate::image::{Image, ImageSection, SymbolRecords};
use crate::records::{FileHeader, RelRecord, RelaRecord, SymbolRecord};
use crate::strings::{Packing, StringTable};
use crate::{Object, Place, Relocation, Result, Section, Symbol};

/// A section of the file, by the index of what it stands for in the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilePart {
    Section(u32),
    Relocations(u32),
    Group(u32),
    AddressSignificant,
    Symbols,
    Names,
    SectionNames,
}

/// The choices that differ among the tools that write relocatable files.
#[derive(Clone, Debug)]
pub struct Arrangement {
    /// The order of the section table.
    pub table: Vec<FilePart>,
    /// The same parts in the order of their bytes.
    pub contents: Vec<FilePart>,
    /// The packings of `.strtab` and `.shstrtab`. None if there is one table for all names.
    pub packings: Option<(Packing, Packing)>,
    /// False where a tool has renumbered the symbols, and so has unlinked the list of significant addresses.
    pub links_addrsig: bool,
}

impl Arrangement {
    fn is_as_lld(&self) -> bool {
        self.packings.is_some()
    }

    /// LLD gives each group a section symbol. The object holds their places with nameless absolute symbols.
    fn group_symbols(&self) -> impl Iterator<Item = Symbol<'static>> {
        self.table.iter().filter(|_| self.is_as_lld()).filter_map(|&part| match part {
            FilePart::Group(group) => {
                Some(Symbol { place: Place::Group(group), kind: STT_SECTION, ..Symbol::default() })
            }
            _ => None,
        })
    }
}

/// ELF's numbers for the parts. 0 stands for one that is not in the file.
#[derive(Default)]
struct Numbers {
    sections: Vec<u32>,
    relocations: Vec<u32>,
    groups: Vec<u32>,
    addrsig: u32,
    symbols: u32,
    names: u32,
    section_names: u32,
}

impl Numbers {
    fn of(&mut self, part: FilePart) -> &mut u32 {
        match part {
            FilePart::Section(index) => &mut self.sections[index as usize],
            FilePart::Relocations(index) => &mut self.relocations[index as usize],
            FilePart::Group(index) => &mut self.groups[index as usize],
            FilePart::AddressSignificant => &mut self.addrsig,
            FilePart::Symbols => &mut self.symbols,
            FilePart::Names => &mut self.names,
            FilePart::SectionNames => &mut self.section_names,
        }
    }

    fn place(&self, place: Place) -> Place {
        match place {
            Place::Section(index) => Place::Section(self.sections[index as usize]),
            Place::Group(index) => Place::Section(self.groups[index as usize]),
            other => other,
        }
    }
}

fn relocation_section(section: &Section, is_as_lld: bool) -> ImageSection<'static> {
    let (prefix, kind, size) = match section.implicit_addends {
        true => (&b".rel"[..], SHT_REL, RelRecord::SIZE),
        false => (&b".rela"[..], SHT_RELA, RelaRecord::SIZE),
    };
    let group = section.flags & SHF_GROUP;
    let flags = if group != 0 && !is_as_lld { group } else { group | SHF_INFO_LINK };
    ImageSection::new([prefix, &section.name].concat(), kind, flags, 8, size as u64)
}

fn relocation_records(section: &Section, symbol_numbers: &[u32]) -> Vec<u8> {
    let mut records = Vec::with_capacity(section.relocations.len() * RelaRecord::SIZE);
    for &Relocation { offset, kind, symbol, addend } in &section.relocations {
        let (kind, symbol) = (kind.0, symbol.map_or(0, |symbol| symbol_numbers[symbol as usize]));
        match section.implicit_addends {
            true => RelRecord { offset, kind, symbol }.write(&mut records),
            false => RelaRecord { offset, kind, symbol, addend }.write(&mut records),
        }
    }
    records
}

impl Object<'_> {
    /// The relocatable file.
    pub fn write(&self) -> Result<Vec<u8>> {
        self.image(&self.arrangement(None)).0.write()
    }

    /// That of llvm-mc, or with `packings` that of `ld.lld -r`.
    pub fn arrangement(&self, packings: Option<(Packing, Packing)>) -> Arrangement {
        let mut table = Vec::with_capacity(2 * self.sections.len() + 4);
        table.extend(packings.is_none().then_some(FilePart::Names));
        // A group comes before its first member, and relocations after what they apply to.
        let mut is_listed = vec![false; self.groups.len()];
        for (index, section) in (0..).zip(&self.sections) {
            let group = section.group.filter(|&group| !std::mem::replace(&mut is_listed[group as usize], true));
            table.extend(group.map(FilePart::Group));
            table.push(FilePart::Section(index));
            table.extend((!section.relocations.is_empty()).then_some(FilePart::Relocations(index)));
        }
        table.extend(self.address_significant.is_some().then_some(FilePart::AddressSignificant));
        table.push(FilePart::Symbols);
        table.extend(packings.iter().flat_map(|_| [FilePart::SectionNames, FilePart::Names]));

        let mut contents = table.clone();
        contents.sort_by_key(|&part| match (part, packings) {
            (FilePart::Section(index), Some(_)) => u8::from(self.sections[index as usize].flags & SHF_ALLOC == 0),
            (_, Some(_)) | (FilePart::Group(_), None) => 1,
            (FilePart::Section(_), None) => 0,
            (FilePart::Symbols, None) => 2,
            (FilePart::Relocations(_), None) => 3,
            (FilePart::AddressSignificant, None) => 4,
            (FilePart::Names | FilePart::SectionNames, None) => 5,
        });
        Arrangement { table, contents, packings, links_addrsig: true }
    }

    /// A part's header, with its contents if it is one of the object's sections.
    fn start(&self, part: FilePart, arrangement: &Arrangement) -> ImageSection<'_> {
        match part {
            FilePart::Section(index) => {
                let section @ Section { kind, flags, alignment, entry_size, .. } = &self.sections[index as usize];
                let mut entry = ImageSection::new(&*section.name, *kind, *flags, *alignment, *entry_size);
                entry.set_data(if *kind == SHT_NOBITS { &[][..] } else { &*section.data });
                entry.header.size = section.size();
                entry
            }
            FilePart::Relocations(index) => relocation_section(&self.sections[index as usize], arrangement.is_as_lld()),
            FilePart::Group(_) => ImageSection::new(&b".group"[..], SHT_GROUP, 0, 4, 4),
            FilePart::AddressSignificant => {
                ImageSection::new(&b".llvm_addrsig"[..], SHT_LLVM_ADDRSIG, SHF_EXCLUDE, 1, 0)
            }
            FilePart::Symbols => ImageSection::new(&b".symtab"[..], SHT_SYMTAB, 0, 8, SymbolRecord::SIZE as u64),
            FilePart::Names => ImageSection::new(&b".strtab"[..], SHT_STRTAB, 0, 1, 0),
            FilePart::SectionNames => ImageSection::new(&b".shstrtab"[..], SHT_STRTAB, 0, 1, 0),
        }
    }

    /// Makes the string tables, and returns the offsets of the names of the symbols in `order`.
    fn store_names(
        &self,
        order: &[usize],
        arrangement: &Arrangement,
        numbers: &Numbers,
        image: &mut Image,
    ) -> Vec<u32> {
        let symbol_names = order.iter().map(|&index| &*self.symbols[index].name);
        let names: Vec<&[u8]> = symbol_names.chain(image.sections.iter().map(|section| &*section.name)).collect();
        let (symbols, section_offsets) = match arrangement.packings {
            Some((of_symbols, of_sections)) => {
                let symbols = StringTable::new(&names[..order.len()], of_symbols);
                let sections = StringTable::new(&names[order.len()..], of_sections);
                image.sections[numbers.section_names as usize].set_data(sections.bytes);
                image.names_index = numbers.section_names;
                (symbols, sections.offsets)
            }
            None => {
                let mut all = StringTable::new(&names, Packing::Tails);
                let section_offsets = all.offsets.split_off(order.len());
                image.names_index = numbers.names;
                (all, section_offsets)
            }
        };
        image
            .sections
            .iter_mut()
            .zip(section_offsets)
            .for_each(|(section, offset)| section.header.name_offset = offset);
        image.sections[numbers.names as usize].set_data(symbols.bytes);
        symbols.offsets
    }

    /// The file's sections in their places, and the number that each of the object's has there.
    pub fn image(&self, arrangement: &Arrangement) -> (Image<'_>, Vec<u32>) {
        let mut image = Image::new(ET_REL, self.identity);
        let (sections, groups) = (vec![0; self.sections.len()], vec![0; self.groups.len()]);
        let mut numbers = Numbers { relocations: sections.clone(), sections, groups, ..Numbers::default() };
        image.sections.reserve(arrangement.table.len());
        arrangement.table.iter().for_each(|&part| *numbers.of(part) = image.push(self.start(part, arrangement)));
        let is_large = |place| matches!(numbers.place(place), Place::Section(number) if number >= SHN_LORESERVE.into());
        let large = (self.symbols.iter().any(|symbol| is_large(symbol.place)))
            .then(|| image.push(ImageSection::new(&b".symtab_shndx"[..], SHT_SYMTAB_SHNDX, 0, 4, 4)));
        for header in image.sections.iter_mut().map(|section| &mut section.header) {
            match header.kind {
                SHT_LLVM_ADDRSIG if !arrangement.links_addrsig => {}
                SHT_REL | SHT_RELA | SHT_GROUP | SHT_SYMTAB_SHNDX | SHT_LLVM_ADDRSIG | SHT_LLVM_CALL_GRAPH_PROFILE => {
                    header.link = numbers.symbols
                }
                _ => {}
            }
        }

        let (mut order, globals): (Vec<usize>, Vec<usize>) =
            (0..self.symbols.len()).partition(|&index| self.symbols[index].is_local());
        let local_count = order.len() as u32;
        order.extend(globals);
        let name_offsets = self.store_names(&order, arrangement, &numbers, &mut image);
        let mut symbol_numbers = vec![0; self.symbols.len()];
        let mut table = SymbolRecords::with_capacity(self.symbols.len());
        let (blank, mut group_symbols) =
            (Symbol { place: Place::Absolute, ..Symbol::default() }, arrangement.group_symbols());
        for ((number, &index), name_offset) in (1..).zip(&order).zip(name_offsets) {
            let of_group = if self.symbols[index] == blank { group_symbols.next() } else { None };
            let symbol = of_group.as_ref().unwrap_or(&self.symbols[index]);
            symbol_numbers[index] = number;
            table.push(symbol, name_offset, numbers.place(symbol.place), symbol.value);
        }
        let symtab = &mut image.sections[numbers.symbols as usize];
        symtab.set_data(table.records);
        (symtab.header.link, symtab.header.info) = (numbers.names, local_count + 1);
        if let Some(large) = large {
            image.sections[large as usize].set_data(table.large_numbers);
        }
        self.fill_references(&numbers, &symbol_numbers, &mut image.sections);

        let with_large = |&part: &FilePart| [Some(*numbers.of(part)), large.filter(|_| part == FilePart::Symbols)];
        image.pack(FileHeader::SIZE as u64, arrangement.contents.iter().flat_map(with_large).flatten());
        (image, numbers.sections)
    }

    /// Fills in whatever holds the numbers of symbols and sections.
    fn fill_references(&self, numbers: &Numbers, symbol_numbers: &[u32], sections: &mut [ImageSection]) {
        if let Some(symbols) = &self.address_significant {
            let mut data = Vec::new();
            for &symbol in symbols {
                data.extend(Leb128::unsigned(symbol_numbers[symbol as usize].into()).bytes());
            }
            sections[numbers.addrsig as usize].set_data(data);
        }
        let mut members: Vec<Vec<u8>> =
            self.groups.iter().map(|group| u32::from(group.comdat).to_le_bytes().to_vec()).collect();
        for (section, (&number, &relocations)) in
            self.sections.iter().zip(numbers.sections.iter().zip(&numbers.relocations))
        {
            if let Some(linked) = section.linked_to {
                sections[number as usize].header.link = numbers.sections[linked as usize];
            }
            if relocations != 0 {
                sections[relocations as usize].header.info = number;
                sections[relocations as usize].set_data(relocation_records(section, symbol_numbers));
            }
            if let Some(group) = section.group {
                let present = [number, relocations].into_iter().filter(|&number| number != 0);
                members[group as usize].extend(present.flat_map(u32::to_le_bytes));
            }
        }
        for ((group, &number), members) in self.groups.iter().zip(&numbers.groups).zip(members) {
            if number != 0 {
                sections[number as usize].header.info = symbol_numbers[group.signature as usize];
                sections[number as usize].set_data(members);
            }
        }
    }
}
