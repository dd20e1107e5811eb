//! The object of a linked file.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::records::SymbolRecord;
use gfxasm_codeobj::strings::Packing;
use gfxasm_codeobj::{Elf, ElfRelocation, ElfSection, ElfSymbol, Place, Relocation, RelocationKind, Section, Symbol};

use super::{GotEntry, RecoveryDraft, Spelling, disjoint, gives, labels, style};
use crate::layout::{FrozenPlacement, Layout, LinkerStyle, OriginalKind, heads};
use crate::linker::SectionRole;
use crate::{Symbolic, limits};

/// One of the file's symbol tables.
#[derive(Default)]
struct FileSymbols<'a> {
    entries: Vec<ElfSymbol<'a>>,
    name_offsets: Vec<u32>,
    /// The object's symbol for each entry.
    symbols: Vec<Option<u32>>,
}

impl<'a> FileSymbols<'a> {
    fn read(elf: &Elf<'a>, kind: u32) -> Option<FileSymbols<'a>> {
        let Some(section) = elf.section_of_kind(kind) else { return Some(FileSymbols::default()) };
        let entries = elf.symbols_in(section).ok()?;
        let name_offsets = SymbolRecord::table(section.data).map(|record| record.name_offset).collect();
        Some(FileSymbols { symbols: vec![None; entries.len()], entries, name_offsets })
    }

    /// The entries in the order of their names, which is the order in which the linker met them.
    fn by_name(&self) -> Vec<usize> {
        let mut last = 0;
        let keys: Vec<u32> = (self.name_offsets.iter())
            .map(|&offset| {
                last = if offset == 0 { last } else { offset };
                last
            })
            .collect();
        let mut order: Vec<usize> = (1..self.entries.len()).collect();
        order.sort_by_key(|&number| keys[number]);
        order
    }
}

struct Recovery<'e, 'a> {
    elf: &'e Elf<'a>,
    draft: RecoveryDraft<'a>,
    style: LinkerStyle,
    symtab: FileSymbols<'a>,
    dynsym: FileSymbols<'a>,
    /// The object's section for each of the file's.
    indexes: Vec<Option<u32>>,
    /// The loaded sections of the object by address.
    loaded: Vec<(u64, u32)>,
    section_symbols: HashMap<u32, u32>,
}

fn is_dynamic_symbol(elf: &Elf, entry: &ElfSymbol) -> bool {
    entry.name == b"_DYNAMIC" && elf.home_of(entry).is_some_and(|(section, _)| section.kind == SHT_DYNAMIC)
}

pub(super) fn recover<'a>(elf: &Elf<'a>, spelling: Spelling) -> Option<(RecoveryDraft<'a>, Layout)> {
    elf.sections.get(1)?;
    let attempt = |derives_got: bool| {
        let (symtab, dynsym) = (FileSymbols::read(elf, SHT_SYMTAB)?, FileSymbols::read(elf, SHT_DYNSYM)?);
        let style = style::style_of(elf, &symtab.entries);
        let (draft, indexes, loaded) = (RecoveryDraft::default(), vec![None; elf.sections.len()], Vec::new());
        let mut recovery =
            Recovery { elf, draft, style, symtab, dynsym, indexes, loaded, section_symbols: HashMap::new() };
        recovery.draft.model.object.identity = elf.identity();
        recovery.draft.is_incomplete = elf.header.kind != ET_DYN || !style::knows_dynamic_entries(elf);
        let got = recovery.take_sections(derives_got, spelling);
        recovery.take_symbols();
        recovery.take_relocations(got)?;
        recovery.finish(spelling)
    };
    attempt(true).or_else(|| attempt(false))
}

impl<'e, 'a> Recovery<'e, 'a> {
    /// Takes the sections that the linker does not make, in the order in which a source opens them. Returns the GOT.
    fn take_sections(&mut self, derives_got: bool, spelling: Spelling) -> Option<&'e ElfSection<'a>> {
        let (mut roles, mut got) = (HashSet::new(), None);
        let mut own = Vec::new();
        for section in self.elf.sections.iter().skip(1) {
            match SectionRole::of(section.name, section.kind) {
                Some(SectionRole::Got) if derives_got && got.is_none() && section.size != 0 => got = Some(section),
                Some(role) if !matches!(role, SectionRole::BuildId | SectionRole::Got) && roles.insert(role) => {}
                _ => own.push(section),
            }
        }
        let is_sound = |section: &&ElfSection| {
            let end = section.address.saturating_add(section.size);
            section.alignment.max(1).is_power_of_two()
                && section.alignment <= limits::ALIGNMENT
                && end <= limits::ADDRESS
                && section.size <= limits::RESERVED_SIZE
                && section.kind != SHT_NULL
        };
        let taken = disjoint(own.iter().copied().filter(is_sound));
        self.draft.is_incomplete |= taken.len() != own.len();
        let mut taken: Vec<_> = taken.into_iter().map(|section| (section, Section::from(section))).collect();
        let text = taken
            .iter()
            .find(|(_, model)| *model.name == *b".text" && (spelling.section)(model))
            .map(|(section, _)| section.index);
        taken.sort_by_key(|(section, _)| match section.kind {
            _ if Some(section.index) == text => 0,
            _ if section.is_code() => 1,
            _ if !section.is_allocated() => 4,
            SHT_NOTE => 3,
            _ => 2,
        });
        for (index, (section, model)) in (0..).zip(taken) {
            self.draft.is_incomplete |=
                section.is_allocated() && section.link != 0 && section.flags & SHF_LINK_ORDER == 0;
            self.indexes[section.index as usize] = Some(index);
            self.loaded.extend(section.is_allocated().then_some((section.address, index)));
            self.draft.model.object.sections.push(model);
            self.draft.places.push(FrozenPlacement {
                number: section.index,
                address: section.address,
                offset: section.offset,
            });
        }
        self.loaded.sort_by_key(|&(address, index)| (address, self.draft.model.object.sections[index as usize].size()));
        for (section, place) in self.draft.model.object.sections.iter_mut().zip(&self.draft.places) {
            if section.flags & SHF_LINK_ORDER != 0 {
                section.linked_to =
                    self.indexes.get(self.elf.sections[place.number as usize].link as usize).copied().flatten();
            }
        }
        got
    }

    fn push(&mut self, symbol: Symbol<'a>, is_listed: bool) -> u32 {
        self.draft.model.object.symbols.push(symbol);
        self.draft.model.labels.unlisted.push(!is_listed);
        self.draft.model.object.symbols.len() as u32 - 1
    }

    fn section_symbol(&mut self, section: u32, is_listed: bool) -> u32 {
        let known = self.section_symbols.get(&section).copied();
        let symbol = known.unwrap_or_else(|| self.push(Symbol::for_section(section), is_listed));
        self.section_symbols.insert(section, symbol);
        symbol
    }

    fn take_symbol(&mut self, entry: ElfSymbol<'a>, binding: u8, is_listed: bool) -> Option<u32> {
        let ElfSymbol { mut place, mut value, size, kind, other, .. } = entry;
        match place {
            Place::Section(number) => {
                let index = self.indexes.get(number as usize).copied().flatten()?;
                if kind == STT_SECTION {
                    return (!self.section_symbols.contains_key(&index)).then(|| self.section_symbol(index, is_listed));
                }
                (place, value) = (Place::Section(index), value.wrapping_sub(self.draft.places[index as usize].address));
            }
            _ if kind == STT_SECTION => return None,
            Place::Undefined => value = 0,
            Place::Common => return None,
            _ => {}
        }
        Some(self.push(Symbol { name: entry.name.into(), place, value, size, binding, kind, other }, is_listed))
    }

    fn take_symbols(&mut self) {
        let mut order = self.symtab.by_name();
        if self.style.symbol_names == Packing::Tails {
            // The offsets of these names do not show the linker's order, but those of the dynamic symbols' names do.
            let ranks: HashMap<&[u8], usize> =
                self.dynsym.by_name().into_iter().map(|number| self.dynsym.entries[number].name).zip(1..).collect();
            let rank = |entry: &ElfSymbol| ranks.get(entry.name).copied().filter(|_| entry.binding != STB_LOCAL);
            order.sort_by_key(|&number| (rank(&self.symtab.entries[number]), number));
        }
        order.retain(|&number| !is_dynamic_symbol(self.elf, &self.symtab.entries[number]));
        // A linker makes hidden global symbols local, but meets them after the truly local ones.
        let was_local =
            |entry: &ElfSymbol| entry.binding == STB_LOCAL && matches!(entry.visibility(), STV_DEFAULT | STV_PROTECTED);
        let locals =
            order.iter().rposition(|&number| was_local(&self.symtab.entries[number])).map_or(0, |last| last + 1);
        let mut exported = HashMap::with_capacity(order.len() - locals);
        for (position, number) in order.into_iter().enumerate() {
            let entry = self.symtab.entries[number];
            let binding = if position >= locals && entry.binding == STB_LOCAL { STB_GLOBAL } else { entry.binding };
            self.symtab.symbols[number] = self.take_symbol(entry, binding, true);
            if entry.binding != STB_LOCAL {
                exported.insert(entry.name, self.symtab.symbols[number]);
            }
        }
        for number in self.dynsym.by_name() {
            let entry = self.dynsym.entries[number];
            let is_listed = !self.style.options.symbol_table;
            let symbol =
                exported.remove(entry.name).unwrap_or_else(|| self.take_symbol(entry, entry.binding, is_listed));
            self.dynsym.symbols[number] = symbol;
            self.draft.is_incomplete |= symbol.is_none();
        }
    }

    /// The loaded section at or before `address`, and the distance from its start.
    fn nearest(&self, address: u64) -> Option<(u32, u64)> {
        let &(start, section) =
            self.loaded.get(self.loaded.partition_point(|&(start, _)| start <= address).saturating_sub(1))?;
        Some((section, address.wrapping_sub(start)))
    }

    fn is_preemptible(&self, symbol: &Symbol) -> bool {
        let is_bound = self.style.options.symbolic == Symbolic::All && symbol.place != Place::Undefined;
        !symbol.is_local() && symbol.visibility() == STV_DEFAULT && !is_bound
    }

    /// The symbol of a relocation that the linker would leave to the loader as it is.
    fn loader_symbol(&self, found: &ElfRelocation) -> Option<u32> {
        let index = self.dynsym.symbols.get(found.symbol as usize).copied().flatten()?;
        let symbol = &self.draft.model.object.symbols[index as usize];
        let is_plain = found.kind.width() >= 4 && !found.kind.uses_got() && found.kind != RelocationKind::RELATIVE64;
        let is_known_here = found.kind.is_pc_relative() && symbol.place != Place::Undefined;
        let is_missing = symbol.place == Place::Undefined && symbol.visibility() != STV_DEFAULT;
        (is_plain && self.is_preemptible(symbol) && !is_known_here && !is_missing).then_some(index)
    }

    fn take_relocation(&mut self, found: ElfRelocation) -> Option<()> {
        let (section, offset) = self.nearest(found.offset)?;
        self.draft.model.object.sections[section as usize].data.get(offset as usize..)?.get(..found.kind.width())?;
        let (kind, symbol, addend) = match found.kind {
            RelocationKind::RELATIVE64 if found.symbol == 0 => {
                let (target, distance) = self.nearest(found.addend as u64)?;
                (RelocationKind::ABS64, self.section_symbol(target, false), distance as i64)
            }
            kind => (kind, self.loader_symbol(&found)?, found.addend),
        };
        self.draft.model.object.sections[section as usize].relocations.push(Relocation {
            offset,
            kind,
            symbol: Some(symbol),
            addend,
        });
        Some(())
    }

    /// Fails if the linker could not make this GOT.
    fn take_relocations(&mut self, got: Option<&ElfSection>) -> Option<()> {
        let mut slots: Vec<Option<ElfRelocation>> = vec![None; got.map_or(0, |got| got.data.len() / 8)];
        let table = self
            .elf
            .sections
            .iter()
            .find(|section| SectionRole::of(section.name, section.kind) == Some(SectionRole::DynamicRelocations));
        for found in table.into_iter().flat_map(ElfSection::relocations) {
            match got
                .map(|got| found.offset.wrapping_sub(got.address))
                .filter(|&offset| offset < 8 * slots.len() as u64)
            {
                Some(offset) if offset % 8 == 0 && slots[offset as usize / 8].is_none() => {
                    slots[offset as usize / 8] = Some(found)
                }
                Some(_) => return None,
                None => self.draft.is_incomplete |= self.take_relocation(found).is_none(),
            }
        }
        self.draft
            .model
            .object
            .sections
            .iter_mut()
            .for_each(|section| section.relocations.sort_by_key(|relocation| relocation.offset));
        let Some(got) = got else { return Some(()) };

        let symbols = (0..self.draft.model.object.symbols.len() as u32).zip(&self.draft.model.object.symbols).rev();
        let bound = symbols
            .filter(|(_, symbol)| !self.is_preemptible(symbol) && !matches!(symbol.kind, STT_SECTION | STT_FILE));
        let mut unused: HashMap<(Place, u64), u32> =
            bound.map(|(index, symbol)| ((symbol.place, symbol.value), index)).collect();
        let mut seen = HashSet::new();
        for ((slot, contents), number) in slots.into_iter().zip(got.data.as_chunks().0).zip(0u64..) {
            let mut named = |recovery: &mut Self, place, value| {
                let made = || Symbol {
                    name: format!("got_entry_{number}").into_bytes().into(),
                    place,
                    value,
                    ..Symbol::default()
                };
                unused.remove(&(place, value)).unwrap_or_else(|| recovery.push(made(), false))
            };
            let symbol = match slot {
                None => named(self, Place::Absolute, u64::from_le_bytes(*contents)),
                Some(found) if found.kind == RelocationKind::RELATIVE64 => {
                    let (section, offset) = self.nearest(found.addend as u64)?;
                    named(self, Place::Section(section), offset)
                }
                Some(found) if found.kind == RelocationKind::ABS64 && found.addend == 0 => {
                    self.loader_symbol(&found)?
                }
                Some(_) => return None,
            };
            seen.insert(symbol).then_some(())?;
            self.draft.got.push(GotEntry { address: got.address.wrapping_add(8 * number), symbol });
        }
        Some(())
    }

    /// Names everything, and states where the file's tables are not in the order that the linker gives them.
    fn finish(self, spelling: Spelling) -> Option<(RecoveryDraft<'a>, Layout)> {
        let Recovery { elf, mut draft, style, symtab, dynsym, indexes, .. } = self;
        labels::assign(&mut draft.model, spelling);
        let labels = &draft.model.labels;
        let mut layout = Layout { kind: Some(OriginalKind::Linked), style, ..Layout::default() };
        layout.got = draft.got.iter().map(|entry| labels.symbols[entry.symbol as usize].to_vec()).collect();

        let symbols = &draft.model.object.symbols;
        let is_listed = |&index: &usize| !labels.unlisted[index] || !symbols[index].is_local();
        let (mut wanted, globals): (Vec<usize>, Vec<usize>) =
            (0..symbols.len()).filter(is_listed).partition(|&index| symbols[index].is_local());
        wanted.extend(globals);
        let natural = draft.model.natural_symbol_order();
        let label = |index: usize| &*labels.symbols[index];
        let listed: Vec<&[u8]> = natural.iter().copied().filter(is_listed).map(label).collect();
        layout.orders.symbols = heads(&listed, wanted.into_iter().map(label));

        let mut model = draft.model.clone();
        model.order_symbols(natural, &layout);
        let linked = layout.link("", &model, &layout.style.options, false).ok()?;
        if gives(&linked.image, elf.bytes) {
            drop(linked);
            return Some((RecoveryDraft { is_exact: true, ..draft }, layout));
        }
        let entry_labels = |table: &FileSymbols<'a>| -> Vec<&[u8]> {
            let label = |(entry, symbol): (&ElfSymbol<'a>, &Option<u32>)| {
                symbol.map_or(entry.name, |index| &labels.symbols[index as usize])
            };
            table.entries.iter().zip(&table.symbols).skip(1).map(label).collect()
        };
        let section_label = |section: &ElfSection<'a>| {
            indexes[section.index as usize].map_or(section.name, |index| &labels.sections[index as usize])
        };
        let sections = heads(&linked.section_labels, elf.sections.iter().skip(1).map(section_label));
        let symtab = heads(&linked.symtab_labels, entry_labels(&symtab));
        // `.dynsym` is sorted for its hash table after any reordering, so the order before that is what counts.
        let mut dynsym = entry_labels(&dynsym);
        if dynsym == linked.dynsym_labels {
            dynsym.clear();
        }
        let exported: HashSet<&[u8]> = linked.dynsym_labels.iter().copied().collect();
        let unsorted: Vec<&[u8]> = model
            .labels
            .symbols
            .iter()
            .map(|label| &**label)
            .filter(|label| !dynsym.is_empty() && exported.contains(label))
            .collect();
        let dynsym = heads(&unsorted, dynsym);
        drop(linked);
        (layout.orders.sections, layout.orders.symtab, layout.orders.dynsym) = (sections, symtab, dynsym);
        Some((draft, layout))
    }
}
