//! The symbols that divide a listing and name its branch targets.

use std::borrow::Cow;

use gfxasm_codeobj::ElfSection;
use gfxasm_codeobj::consts::*;

use crate::options::shown;
use crate::{File, Result, symbols};

pub struct Label<'a> {
    pub address: u64,
    pub name: Cow<'a, [u8]>,
    /// The name as it is printed.
    pub shown: Cow<'a, [u8]>,
    pub kind: u8,
}

/// Each list is ordered by address and name.
pub struct Labels<'a> {
    by_section: Vec<Vec<Label<'a>>>,
    /// Absolute and undefined symbols, the last resort for naming a target.
    homeless: Vec<Label<'a>>,
    /// The sections of a linked file, by address and size.
    section_order: Vec<&'a ElfSection<'a>>,
}

impl<'a> Labels<'a> {
    pub fn of(file: File<'a>) -> Result<Labels<'a>> {
        let elf = file.elf;
        let by_section = elf.sections.iter().map(|_| Vec::new()).collect();
        let mut section_order: Vec<_> = elf.sections.iter().filter(|_| !elf.is_relocatable()).collect();
        section_order.sort_by_key(|section| (section.address, section.size));
        let mut labels = Labels { by_section, homeless: Vec::new(), section_order };
        for table in [SHT_SYMTAB, SHT_DYNSYM] {
            for symbol in symbols::of_kind(elf, table)? {
                let list = match symbols::section_of(elf, &symbol) {
                    _ if symbol.name.is_empty() || matches!(symbol.kind, STT_SECTION | STT_FILE) => continue,
                    Some(section) => &mut labels.by_section[section.index as usize],
                    None if table == SHT_SYMTAB => &mut labels.homeless,
                    None => continue,
                };
                let (address, shown) = (symbols::address_of(elf, &symbol), file.options.symbol_name(symbol.name));
                list.push(Label { address, name: symbol.name.into(), shown, kind: symbol.kind });
            }
            if labels.by_section.iter().any(|list| !list.is_empty()) {
                break;
            }
        }
        labels.by_section.iter_mut().chain([&mut labels.homeless]).for_each(|list| sort(list));
        Ok(labels)
    }

    pub fn in_section(&self, section: &ElfSection) -> &[Label<'a>] {
        &self.by_section[section.index as usize]
    }

    /// Adds `L0`, `L1` and so on for those of `targets` that no plain label names.
    pub fn name_targets(&mut self, section: &ElfSection, mut targets: Vec<u64>) {
        targets.sort_unstable();
        targets.dedup();
        let list = &mut self.by_section[section.index as usize];
        let plain = PlainLabels::among(list);
        targets.retain(|&target| plain.at(target).is_none());
        for (number, address) in targets.into_iter().enumerate() {
            let name = Cow::<[u8]>::Owned(format!("L{number}").into_bytes());
            list.push(Label { address, shown: name.clone(), name, kind: STT_NOTYPE });
        }
        sort(list);
    }

    /// Gives a section whose start has no symbol its own name as one.
    pub fn name_start(&mut self, section: &ElfSection<'a>) {
        let list = &mut self.by_section[section.index as usize];
        if list.first().is_none_or(|first| first.address != section.address) {
            let kind = if section.flags & SHF_EXECINSTR != 0 { STT_FUNC } else { STT_OBJECT };
            list.push(Label { address: section.address, name: section.name.into(), shown: shown(section.name), kind });
            sort(list);
        }
    }

    /// The nearest symbol at or before `target`, for a branch in `section`.
    pub fn before(&self, section: &ElfSection, target: u64) -> Option<&Label<'a>> {
        let earlier = &self.section_order[..self.section_order.partition_point(|other| other.address <= target)];
        let home = earlier.last().map_or(section.index, |home| home.index);
        let in_list = |list| last_before(list, target);
        in_list(&self.by_section[home as usize]).or_else(|| in_list(&self.homeless))
    }
}

fn sort(list: &mut [Label]) {
    list.sort_by(|one, other| (one.address, &one.name, one.kind).cmp(&(other.address, &other.name, other.kind)));
}

fn last_before<'l, 'a>(list: &'l [Label<'a>], target: u64) -> Option<&'l Label<'a>> {
    list[..list.partition_point(|label| label.address <= target)].last()
}

/// The symbols without a type in one section, which a branch to there has for its operand.
pub struct PlainLabels<'l, 'a>(Vec<&'l Label<'a>>);

impl<'l, 'a> PlainLabels<'l, 'a> {
    pub fn among(list: &'l [Label<'a>]) -> Self {
        PlainLabels(list.iter().filter(|label| label.kind == STT_NOTYPE).collect())
    }

    pub fn at(&self, target: u64) -> Option<&'l Label<'a>> {
        let first = self.0.get(self.0.partition_point(|label| label.address < target));
        first.copied().filter(|label| label.address == target)
    }
}

/// A name as source has it: in quotes unless it is an identifier.
pub fn spelled(name: &[u8]) -> Cow<'_, [u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$@".contains(byte);
    if name.iter().all(is_letter) && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        return name.into();
    }
    let mut quoted = vec![b'"'];
    for &byte in name {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ if byte.is_ascii_control() => quoted.extend(format!("\\{byte:03o}").bytes()),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted.into()
}
