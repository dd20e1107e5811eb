//! The symbols that divide a listing and name its branch targets.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{ElfSection, ElfSymbol, Place};

use crate::options::shown;
use crate::{ListedFile, Result, symbols};

pub struct ListedSymbol<'a> {
    pub address: u64,
    pub name: Cow<'a, [u8]>,
    /// The name as it is printed.
    pub shown: Cow<'a, [u8]>,
    pub kind: u8,
}

impl<'a> ListedSymbol<'a> {
    fn of(file: ListedFile<'a>, symbol: &ElfSymbol<'a>) -> Option<ListedSymbol<'a>> {
        (!symbol.name.is_empty() && !matches!(symbol.kind, STT_SECTION | STT_FILE)).then(|| ListedSymbol {
            address: symbols::address_of(file.elf, symbol),
            name: symbol.name.into(),
            shown: file.options.symbol_name(symbol.name),
            kind: symbol.kind,
        })
    }
}

/// Each list is ordered by address and name.
pub struct SymbolsByAddress<'a> {
    file: ListedFile<'a>,
    by_section: Vec<Vec<ListedSymbol<'a>>>,
    /// Absolute and undefined symbols. They are many, and only the last resort for naming a target.
    homeless: OnceLock<Vec<ListedSymbol<'a>>>,
    /// The sections of a linked file, by address and size.
    section_order: Vec<&'a ElfSection<'a>>,
}

impl<'a> SymbolsByAddress<'a> {
    pub fn of(file: ListedFile<'a>) -> Result<SymbolsByAddress<'a>> {
        let elf = file.elf;
        let by_section = elf.sections.iter().map(|_| Vec::new()).collect();
        let mut section_order: Vec<_> = elf.sections.iter().filter(|_| !elf.is_relocatable()).collect();
        section_order.sort_by_key(|section| (section.address, section.size));
        let mut labels = SymbolsByAddress { file, by_section, homeless: OnceLock::new(), section_order };
        for table in [SHT_SYMTAB, SHT_DYNSYM] {
            for symbol in symbols::of_kind(elf, table, |place| matches!(place, Place::Section(_)))? {
                if let Some(section) = symbols::section_of(elf, &symbol) {
                    labels.by_section[section.index as usize].extend(ListedSymbol::of(file, &symbol));
                }
            }
            if labels.by_section.iter().any(|list| !list.is_empty()) {
                break;
            }
        }
        labels.by_section.iter_mut().for_each(|list| sort(list));
        Ok(labels)
    }

    fn homeless(&self) -> &[ListedSymbol<'a>] {
        self.homeless.get_or_init(|| {
            let all = symbols::of_kind(self.file.elf, SHT_SYMTAB, |_| true).into_iter().flatten();
            let homeless = all.filter(|symbol| symbols::section_of(self.file.elf, symbol).is_none());
            let mut list: Vec<_> = homeless.filter_map(|symbol| ListedSymbol::of(self.file, &symbol)).collect();
            sort(&mut list);
            list
        })
    }

    pub fn in_section(&self, section: &ElfSection) -> &[ListedSymbol<'a>] {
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
            list.push(ListedSymbol { address, shown: name.clone(), name, kind: STT_NOTYPE });
        }
        sort(list);
    }

    /// Gives a section whose start has no symbol its own name as one.
    pub fn name_start(&mut self, section: &ElfSection<'a>) {
        let list = &mut self.by_section[section.index as usize];
        if list.first().is_none_or(|first| first.address != section.address) {
            let kind = if section.flags & SHF_EXECINSTR != 0 { STT_FUNC } else { STT_OBJECT };
            list.push(ListedSymbol {
                address: section.address,
                name: section.name.into(),
                shown: shown(section.name),
                kind,
            });
            sort(list);
        }
    }

    /// The nearest symbol at or before `target`, for a branch in `section`, and the targets for which it is the same.
    pub fn before(&self, section: &ElfSection, target: u64) -> Option<(&ListedSymbol<'a>, Range<u64>)> {
        let (earlier, later) =
            self.section_order.split_at(self.section_order.partition_point(|other| other.address <= target));
        let home = earlier.last().map_or(section.index, |home| home.index);
        let own = &self.by_section[home as usize];
        let (before, after) = own.split_at(own.partition_point(|label| label.address <= target));
        let Some(label) = before.last() else { return Some((last_before(self.homeless(), target)?, 0..0)) };
        let start = earlier.last().map_or(0, |home| home.address).max(label.address);
        let ends = later.first().map(|next| next.address).into_iter().chain(after.first().map(|next| next.address));
        Some((label, start..ends.min().unwrap_or(u64::MAX)))
    }
}

fn sort(list: &mut [ListedSymbol]) {
    list.sort_by(|one, other| (one.address, &one.name, one.kind).cmp(&(other.address, &other.name, other.kind)));
}

fn last_before<'l, 'a>(list: &'l [ListedSymbol<'a>], target: u64) -> Option<&'l ListedSymbol<'a>> {
    list[..list.partition_point(|label| label.address <= target)].last()
}

/// The symbols without a type in one section, which a branch to there has for its operand.
pub struct PlainLabels<'l, 'a>(Vec<&'l ListedSymbol<'a>>);

impl<'l, 'a> PlainLabels<'l, 'a> {
    pub fn among(list: &'l [ListedSymbol<'a>]) -> Self {
        PlainLabels(list.iter().filter(|label| label.kind == STT_NOTYPE).collect())
    }

    pub fn at(&self, target: u64) -> Option<&'l ListedSymbol<'a>> {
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
