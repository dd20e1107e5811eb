//! Reads a relocatable file into an [`Object`].

use crate::consts::*;
use crate::{Elf, ElfSection, Error, Group, Object, Place, Printable, Relocation, Result, Section, Symbol};

fn damaged(section: &ElfSection, fault: &str) -> Error {
    Error::new(format!("the file is damaged: section {} ({}) {fault}", section.index, Printable(section.name)))
}

fn uleb128_list(data: &[u8]) -> impl Iterator<Item = u32> {
    let mut rest = gimli::EndianSlice::new(data, gimli::LittleEndian);
    std::iter::from_fn(move || gimli::Reader::read_uleb128_u32(&mut rest).ok())
}

impl<'a> From<&ElfSection<'a>> for Section<'a> {
    /// Without its relocations, its group and its link.
    fn from(entry: &ElfSection<'a>) -> Section<'a> {
        Section {
            alignment: entry.alignment,
            entry_size: entry.entry_size,
            data: entry.data.into(),
            reserved: if entry.kind == SHT_NOBITS { entry.size } else { 0 },
            ..Section::new(entry.name, entry.kind, entry.flags)
        }
    }
}

impl<'a> Object<'a> {
    pub fn read(elf: &Elf<'a>) -> Result<Object<'a>> {
        Self::read_numbered(elf).map(|(object, _)| object)
    }

    /// The object, and the number that each of its sections has in the file.
    pub fn read_numbered(elf: &Elf<'a>) -> Result<(Object<'a>, Vec<u32>)> {
        if !elf.is_relocatable() {
            return Err(Error::new("not a relocatable object: the file is already linked"));
        }
        let symtab = elf.section_of_kind(SHT_SYMTAB);
        let mut object = Object { identity: elf.identity(), ..Object::default() };
        let entries = symtab.map_or(Ok(Vec::new()), |table| elf.symbols_in(table))?;
        let symbol_index = |number: u32| number.checked_sub(1).filter(|_| (number as usize) < entries.len());

        // What each of ELF's section numbers stands for in the object.
        let mut places = vec![Place::Undefined; elf.sections.len()];
        for entry in elf.sections.iter().skip(1) {
            let holds_names =
                entry.index == elf.header.names_index.into() || symtab.is_some_and(|table| table.link == entry.index);
            match entry.kind {
                SHT_NULL | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_REL | SHT_RELA => {}
                SHT_STRTAB if holds_names => {}
                // Without its link, it holds the numbers of an earlier symbol table.
                SHT_LLVM_ADDRSIG if entry.link != 0 => {
                    object.address_significant = Some(uleb128_list(entry.data).filter_map(symbol_index).collect());
                }
                SHT_GROUP => {
                    let signature = symbol_index(entry.info).ok_or_else(|| damaged(entry, "has no signature"))?;
                    places[entry.index as usize] = Place::Group(object.groups.len() as u32);
                    object
                        .groups
                        .push(Group { signature, comdat: entry.data.first().is_some_and(|flags| flags & 1 != 0) });
                }
                _ => {
                    places[entry.index as usize] = Place::Section(object.sections.len() as u32);
                    object.sections.push(entry.into());
                }
            }
        }
        let section_index = |number: u32| match places.get(number as usize) {
            Some(&Place::Section(index)) => Some(index),
            _ => None,
        };

        for (entry, &place) in elf.sections.iter().zip(&places) {
            match place {
                Place::Section(index) if entry.flags & SHF_LINK_ORDER != 0 => {
                    object.sections[index as usize].linked_to = section_index(entry.link);
                }
                Place::Group(group) => {
                    let members = entry.data.as_chunks().0.iter().skip(1);
                    for member in members.filter_map(|&number| section_index(u32::from_le_bytes(number))) {
                        object.sections[member as usize].group = Some(group);
                    }
                }
                _ if matches!(entry.kind, SHT_REL | SHT_RELA) => {
                    let target = section_index(entry.info).ok_or_else(|| damaged(entry, "applies to no section"))?;
                    let target = &mut object.sections[target as usize];
                    if !target.relocations.is_empty() {
                        return Err(damaged(entry, "is a second table of relocations for its section"));
                    }
                    target.implicit_addends = entry.kind == SHT_REL;
                    for found in entry.relocations() {
                        let symbol = symbol_index(found.symbol);
                        if symbol.is_none() && found.symbol != 0 {
                            return Err(damaged(entry, "refers to a symbol that does not exist"));
                        }
                        target.relocations.push(Relocation {
                            offset: found.offset,
                            kind: found.kind,
                            symbol,
                            addend: found.addend,
                        });
                    }
                }
                _ => {}
            }
        }

        // AMD's older OpenCL driver puts a kernel in the place of the null symbol.
        let misplaced = entries.first().filter(|entry| entry.kind == STT_AMDGPU_HSA_KERNEL);
        for entry in entries.iter().skip(1).chain(misplaced) {
            let place = match entry.place {
                Place::Section(number) => match places.get(number as usize) {
                    // Some assemblers write a section symbol for every section, tables included.
                    Some(Place::Undefined) if entry.kind == STT_SECTION => Place::Absolute,
                    None | Some(Place::Undefined) => {
                        let name = Printable(entry.name);
                        return Err(Error::new(format!("the file is damaged: symbol `{name}` lies in no section")));
                    }
                    Some(&place) => place,
                },
                other => other,
            };
            let crate::ElfSymbol { value, size, binding, kind, other, .. } = *entry;
            object.symbols.push(Symbol { name: entry.name.into(), place, value, size, binding, kind, other });
        }
        Ok((object, (0..places.len() as u32).filter(|&number| section_index(number).is_some()).collect()))
    }
}
