//! Lays a relocatable file out as llvm-mc does.

use crate::consts::*;
use crate::image::{Image, ImageSection, SymbolTable};
use crate::records::{FileHeader, RelRecord, RelaRecord, SymbolRecord};
use crate::strings::{Packing, StringTable};
use crate::{Object, Place, Relocation, Result, Section};

/// ELF's numbers for the parts of an object. 0 stands for a part that is not in the file.
struct Numbers {
    sections: Vec<u32>,
    relocations: Vec<u32>,
    groups: Vec<u32>,
}

fn relocation_section(section: &Section) -> ImageSection<'static> {
    let (prefix, kind, size) = match section.implicit_addends {
        true => (&b".rel"[..], SHT_REL, RelRecord::SIZE),
        false => (&b".rela"[..], SHT_RELA, RelaRecord::SIZE),
    };
    let flags = if section.flags & SHF_GROUP != 0 { SHF_GROUP } else { SHF_INFO_LINK };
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

fn push_uleb128(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

impl Object<'_> {
    /// The relocatable file.
    pub fn write(&self) -> Result<Vec<u8>> {
        self.numbered_image().0.write()
    }

    /// Lists the sections: a group before its first member, and relocations after what they apply to.
    fn number_sections<'s>(&'s self, image: &mut Image<'s>) -> Numbers {
        let mut numbers = Numbers { sections: Vec::new(), relocations: Vec::new(), groups: vec![0; self.groups.len()] };
        for section in &self.sections {
            if let Some(number @ 0) = section.group.map(|group| &mut numbers.groups[group as usize]) {
                *number = image.push(ImageSection::new(&b".group"[..], SHT_GROUP, 0, 4, 4));
            }
            let Section { kind, flags, alignment, entry_size, .. } = *section;
            let mut entry = ImageSection::new(&*section.name, kind, flags, alignment, entry_size);
            entry.set_data(if kind == SHT_NOBITS { &[][..] } else { &*section.data });
            entry.header.size = section.size();
            numbers.sections.push(image.push(entry));
            numbers.relocations.push(if section.relocations.is_empty() {
                0
            } else {
                image.push(relocation_section(section))
            });
        }
        numbers
    }

    /// The relocatable file's sections in their places, and the number that each of the object's has there.
    pub fn numbered_image(&self) -> (Image<'_>, Vec<u32>) {
        let mut image = Image::new(ET_REL, self.identity);
        let strtab = image.push(ImageSection::new(&b".strtab"[..], SHT_STRTAB, 0, 1, 0));
        image.names_index = strtab;
        let numbers = self.number_sections(&mut image);
        let addrsig = self.address_significant.as_ref().map(|symbols| {
            (image.push(ImageSection::new(&b".llvm_addrsig"[..], SHT_LLVM_ADDRSIG, SHF_EXCLUDE, 1, 0)), symbols)
        });
        let symtab = image.push(ImageSection::new(&b".symtab"[..], SHT_SYMTAB, 0, 8, SymbolRecord::SIZE as u64));
        let numbered = |place| match place {
            Place::Section(index) => Place::Section(numbers.sections[index as usize]),
            Place::Group(index) => Place::Section(numbers.groups[index as usize]),
            other => other,
        };
        let is_large = |place| matches!(numbered(place), Place::Section(number) if number >= SHN_LORESERVE.into());
        let large = (self.symbols.iter().any(|symbol| is_large(symbol.place)))
            .then(|| image.push(ImageSection::new(&b".symtab_shndx"[..], SHT_SYMTAB_SHNDX, 0, 4, 4)));

        let symbol_names = self.symbols.iter().map(|symbol| &*symbol.name);
        let names: Vec<&[u8]> = symbol_names.chain(image.sections.iter().map(|section| &*section.name)).collect();
        let strings = StringTable::new(&names, Packing::Tails);
        for (section, &offset) in image.sections.iter_mut().zip(&strings.offsets[self.symbols.len()..]) {
            section.header.name_offset = offset;
            if matches!(
                section.header.kind,
                SHT_REL | SHT_RELA | SHT_GROUP | SHT_SYMTAB_SHNDX | SHT_LLVM_ADDRSIG | SHT_LLVM_CALL_GRAPH_PROFILE
            ) {
                section.header.link = symtab;
            }
        }

        let (locals, globals): (Vec<usize>, Vec<usize>) =
            (0..self.symbols.len()).partition(|&index| self.symbols[index].is_local());
        let mut symbol_numbers = vec![0; self.symbols.len()];
        let mut table = SymbolTable::with_capacity(self.symbols.len());
        for (number, &index) in (1..).zip(locals.iter().chain(&globals)) {
            let symbol = &self.symbols[index];
            symbol_numbers[index] = number;
            table.push(symbol, strings.offsets[index], numbered(symbol.place), symbol.value);
        }

        let sections = &mut image.sections;
        sections[strtab as usize].set_data(strings.bytes);
        sections[symtab as usize].set_data(table.records);
        sections[symtab as usize].header.link = strtab;
        sections[symtab as usize].header.info = locals.len() as u32 + 1;
        if let Some(large) = large {
            sections[large as usize].set_data(table.large_numbers);
        }
        if let Some((number, symbols)) = addrsig {
            let mut data = Vec::new();
            symbols.iter().for_each(|&symbol| push_uleb128(&mut data, symbol_numbers[symbol as usize]));
            sections[number as usize].set_data(data);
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
                sections[relocations as usize].set_data(relocation_records(section, &symbol_numbers));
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

        let mut groups = numbers.groups;
        groups.sort_unstable();
        let order = (numbers.sections.iter().copied().chain(groups).chain([symtab]).chain(large))
            .chain(numbers.relocations)
            .chain(addrsig.map(|(number, _)| number))
            .chain([strtab]);
        image.pack(FileHeader::SIZE as u64, order.filter(|&number| number != 0));
        (image, numbers.sections)
    }
}
