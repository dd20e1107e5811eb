//! The sections that the linker derives: symbol, string and hash tables, `.dynamic`, the GOT and relocations.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::SymbolRecords;
use gfxasm_codeobj::records::{DynamicRecord, RelaRecord, SymbolRecord};
use gfxasm_codeobj::strings::{Packing, StringTable};
use gfxasm_codeobj::{Place, RelocationKind, Symbol};

use super::symbols::{Resolved, SymbolHome};
use super::{Linker, SectionRole, build_id, hash};
use crate::Symbolic;
use crate::layout::reorder;

/// The entries of one symbol table.
#[derive(Default)]
pub(super) struct SymbolListing {
    pub order: Vec<usize>,
    /// By symbol ID.
    name_offsets: Vec<u32>,
}

pub(super) struct DynamicTables {
    pub symtab: SymbolListing,
    pub dynsym: SymbolListing,
    soname_offset: u64,
    /// The symbols `_start`, `_init` and `_fini`.
    pub start: Option<usize>,
    init: Option<usize>,
    fini: Option<usize>,
}

impl Linker<'_, '_> {
    /// Stores the names of `order` and then `more` in the string table for `role`.
    fn list(&mut self, order: Vec<usize>, more: &[u8], role: SectionRole, packing: Packing) -> (SymbolListing, u32) {
        let names: Vec<&[u8]> = order.iter().map(|&id| self.symbols[id].name).chain([more]).collect();
        let strings = StringTable::new(&names, packing);
        let mut name_offsets = vec![0; self.symbols.len()];
        order.iter().zip(&strings.offsets).for_each(|(&id, &offset)| name_offsets[id] = offset);
        self.made(role).set_data(strings.bytes);
        let more_offset = strings.offsets[order.len()];
        (SymbolListing { order, name_offsets }, more_offset)
    }

    fn keeps_local(&self, found: &Resolved) -> bool {
        let is_merged = matches!(found.home, SymbolHome::Part(part) if self.parts[part].section.flags & SHF_MERGE != 0);
        let is_gone =
            matches!(found.home, SymbolHome::Part(part) if self.address_in(part, found.symbol.value).is_none());
        self.exact.is_some()
            || (found.is_defined()
                && !is_gone
                && found.symbol.kind != STT_SECTION
                && !self.options.discard_locals
                && !(is_merged && found.name.starts_with(b".L")))
    }

    fn list_symtab(&mut self) -> SymbolListing {
        let listed = (0..self.symbols.len()).filter(|&id| self.symbols[id].is_listed);
        let (mut order, globals): (Vec<usize>, Vec<usize>) = listed.partition(|&id| self.symbols[id].symbol.is_local());
        order.retain(|&id| self.keeps_local(&self.symbols[id]));
        order.extend(globals);
        let packing = self.exact.map_or(Packing::Plain, |exact| exact.layout.style.symbol_names);
        let (mut listing, _) = self.list(order, &[], SectionRole::SymbolNames, packing);

        // Symbols that are local to the file come first, and those of one input stay together.
        let (mut turns, mut count) = (vec![None; self.inputs.len() + 1], 0);
        for found in listing.order.iter().map(|&id| &self.symbols[id]).filter(|found| !found.is_dynamic()) {
            turns[found.input].get_or_insert(count);
            count += 1;
        }
        let turn = |found: &Resolved| if found.is_dynamic() { Some(usize::MAX) } else { turns[found.input] };
        listing.order.sort_by_key(|&id| turn(&self.symbols[id]));
        if let Some(exact) = self.exact {
            reorder(&mut listing.order, &exact.layout.orders.symtab, |&id| self.symbols[id].label);
            listing.order.sort_by_key(|&id| self.symbols[id].is_dynamic());
        }
        listing
    }

    fn list_dynsym(&mut self) -> (SymbolListing, u32) {
        let options = self.options;
        let is_exported = |found: &Resolved| found.is_dynamic() && (found.is_listed || self.exact.is_some());
        let order = (0..self.symbols.len()).filter(|&id| is_exported(&self.symbols[id])).collect();
        let soname = options.soname.as_deref().unwrap_or(&[]);
        let (mut listing, soname_offset) = self.list(order, soname, SectionRole::DynamicNames, Packing::Plain);
        if let Some(exact) = self.exact {
            reorder(&mut listing.order, &exact.layout.orders.dynsym, |&id| self.symbols[id].label);
        }
        if options.gnu_hash {
            let hash_of = |found: &Resolved| found.is_defined().then(|| hash::gnu_hash(found.name));
            let mut hashed: Vec<_> = listing.order.iter().map(|&id| (id, hash_of(&self.symbols[id]))).collect();
            let buckets = hash::gnu_buckets(hashed.iter().filter(|(_, hash)| hash.is_some()).count());
            hashed.sort_by_key(|(_, hash)| hash.map(|hash| hash % buckets));
            let hashes: Vec<u32> = hashed.iter().filter_map(|&(_, hash)| hash).collect();
            self.made(SectionRole::GnuHash)
                .set_data(hash::gnu_table((1 + hashed.len() - hashes.len()) as u32, &hashes));
            listing.order = hashed.into_iter().map(|(id, _)| id).collect();
        }
        if options.sysv_hash {
            let table = hash::sysv_table(listing.order.iter().map(|&id| self.symbols[id].name));
            self.made(SectionRole::Hash).set_data(table);
        }
        (listing, soname_offset)
    }

    fn name_sections(&mut self) {
        let names: Vec<&[u8]> = self.order.iter().map(|&index| &*self.outputs[index].section.name).collect();
        let strings =
            StringTable::new(&names, self.exact.map_or(Packing::Unique, |exact| exact.layout.style.section_names));
        for (&index, offset) in self.order.iter().zip(strings.offsets) {
            self.outputs[index].section.header.name_offset = offset;
        }
        self.made(SectionRole::SectionNames).set_data(strings.bytes);
    }

    /// Makes the tables that hold no address, and gives the others their sizes.
    pub(super) fn size_tables(&mut self) -> DynamicTables {
        let symtab = if self.options.symbol_table { self.list_symtab() } else { SymbolListing::default() };
        let (dynsym, soname_offset) = self.list_dynsym();
        self.name_sections();
        if let Some(id) = &self.options.build_id {
            self.made(SectionRole::BuildId).set_data(build_id::note(id));
        }
        let [start, init, fini] = self.defined([b"_start", b"_init", b"_fini"]);
        let tables = DynamicTables { symtab, dynsym, soname_offset: soname_offset.into(), start, init, fini };
        for (role, count, link) in [
            (SectionRole::Symbols, tables.symtab.order.len() + 1, SectionRole::SymbolNames),
            (SectionRole::LargeNumbers, tables.symtab.order.len() + 1, SectionRole::Symbols),
            (SectionRole::DynamicSymbols, tables.dynsym.order.len() + 1, SectionRole::DynamicNames),
            (SectionRole::DynamicRelocations, self.dynamic_relocations.len(), SectionRole::DynamicSymbols),
            (SectionRole::Dynamic, self.dynamic_entries(&tables).len(), SectionRole::DynamicNames),
        ] {
            let link = self.number_of(link);
            let header = &mut self.made(role).header;
            (header.size, header.link) = (count as u64 * header.entry_size, link);
        }
        for role in [SectionRole::GnuHash, SectionRole::Hash] {
            self.made(role).header.link = self.number_of(SectionRole::DynamicSymbols);
        }
        self.made(SectionRole::Got).header.size = 8 * self.got.len() as u64;
        self.made(SectionRole::DynamicSymbols).header.info = 1;
        let locals = tables.symtab.order.iter().filter(|&&id| !self.symbols[id].is_dynamic()).count();
        self.made(SectionRole::Symbols).header.info = locals as u32 + 1;
        for part in self.parts.iter().filter(|part| part.live) {
            if let Some(described) = part.section.linked_to {
                let described = &self.parts[self.first_part[part.input] + described as usize];
                self.outputs[part.output].section.header.link = self.outputs[described.output].number;
            }
        }
        tables
    }

    fn dynamic_entries(&self, tables: &DynamicTables) -> Vec<DynamicRecord> {
        let options = self.options;
        let header = |role| self.output_for(role).map(|index| self.outputs[index].section.header).unwrap_or_default();
        let mut entries = Vec::new();
        let mut add = |wanted: bool, tag, value| entries.extend(wanted.then_some(DynamicRecord { tag, value }));
        add(options.soname.is_some(), DT_SONAME, tables.soname_offset);
        let flags = u64::from(options.symbolic == Symbolic::All) * DF_SYMBOLIC
            + u64::from(options.bind_now) * DF_BIND_NOW
            + u64::from(options.text_relocations) * DF_TEXTREL;
        add(flags != 0, DT_FLAGS, flags);
        add(options.bind_now, DT_FLAGS_1, DF_1_NOW);
        let count = self.dynamic_relocations.len();
        let relative = self.dynamic_relocations.iter().filter(|entry| entry.kind == RelocationKind::RELATIVE64).count();
        add(count != 0, DT_RELA, header(SectionRole::DynamicRelocations).address);
        add(count != 0, DT_RELASZ, (count * RelaRecord::SIZE) as u64);
        add(count != 0, DT_RELAENT, RelaRecord::SIZE as u64);
        add(relative != 0, DT_RELACOUNT, relative as u64);
        add(true, DT_SYMTAB, header(SectionRole::DynamicSymbols).address);
        add(true, DT_SYMENT, SymbolRecord::SIZE as u64);
        add(true, DT_STRTAB, header(SectionRole::DynamicNames).address);
        add(true, DT_STRSZ, header(SectionRole::DynamicNames).size);
        add(options.text_relocations, DT_TEXTREL, 0);
        add(options.gnu_hash, DT_GNU_HASH, header(SectionRole::GnuHash).address);
        add(options.sysv_hash, DT_HASH, header(SectionRole::Hash).address);
        for (name, start, size) in [
            (&b".preinit_array"[..], DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ),
            (b".init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ),
            (b".fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ),
        ] {
            if let Some(array) = self.outputs.iter().find(|output| *output.section.name == *name) {
                add(true, start, array.section.header.address);
                add(true, size, array.section.header.size);
            }
        }
        for (function, tag) in [(tables.init, DT_INIT), (tables.fini, DT_FINI)] {
            if let Some(id) = function {
                add(true, tag, self.address_of(id, 0));
            }
        }
        add(true, DT_NULL, 0);
        entries
    }

    fn symbol_table(&self, listing: &SymbolListing) -> SymbolRecords {
        let mut table = SymbolRecords::with_capacity(listing.order.len());
        for &id in &listing.order {
            let (found, place) = (&self.symbols[id], self.place_of(id));
            let symbol = Symbol {
                name: Default::default(),
                binding: if found.is_dynamic() { found.symbol.binding } else { STB_LOCAL },
                size: if place == Place::Undefined && self.exact.is_none() { 0 } else { found.symbol.size },
                ..found.symbol
            };
            table.push(&symbol, listing.name_offsets[id], place, self.address_of(id, 0));
        }
        table
    }

    /// The loader's relocations, with those that only add the load address first.
    fn relocation_records(&self, dynsym: &SymbolListing) -> Vec<u8> {
        let mut numbers = vec![0; self.symbols.len()];
        (1..).zip(&dynsym.order).for_each(|(number, &id)| numbers[id] = number);
        let record = |entry: &super::relocate::Dynamic| {
            let (symbol, addend) = match entry.kind {
                RelocationKind::RELATIVE64 => (0, self.address_of(entry.symbol, entry.addend) as i64),
                _ => (numbers[entry.symbol], entry.addend),
            };
            RelaRecord { offset: self.address_of_site(&entry.site), kind: entry.kind.0, symbol, addend }
        };
        let mut records: Vec<RelaRecord> = self.dynamic_relocations.iter().map(record).collect();
        records.sort_by_key(|record| (record.symbol, record.offset));
        RelaRecord::bytes_of(&records)
    }

    /// Makes the tables that hold addresses.
    pub(super) fn fill_tables(&mut self, tables: &DynamicTables) {
        let mut symtab = self.symbol_table(&tables.symtab);
        symtab.large_numbers.resize(4 * (tables.symtab.order.len() + 1), 0);
        let dynamic = DynamicRecord::bytes_of(&self.dynamic_entries(tables));
        for (role, contents) in [
            (SectionRole::Symbols, symtab.records),
            (SectionRole::LargeNumbers, symtab.large_numbers),
            (SectionRole::DynamicSymbols, self.symbol_table(&tables.dynsym).records),
            (SectionRole::DynamicRelocations, self.relocation_records(&tables.dynsym)),
            (SectionRole::Got, self.got_contents()),
            (SectionRole::Dynamic, dynamic),
        ] {
            self.made(role).set_data(contents);
        }
    }
}
