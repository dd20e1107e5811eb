//! Reads from a file which flags and which tools made it.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::records::{DynamicRecord, SymbolRecord};
use gfxasm_codeobj::strings::{Packing, StringTable};
use gfxasm_codeobj::{Elf, ElfSymbol};

use crate::layout::LinkerStyle;
use crate::{Options, Relro, Symbolic, limits};

fn dynamic_entries<'a>(elf: &Elf<'a>) -> impl Iterator<Item = DynamicRecord> + Clone + use<'a> {
    DynamicRecord::table(elf.section_of_kind(SHT_DYNAMIC).map_or(&[], |section| section.data))
}

/// Whether the linker writes every kind of entry that the file's `.dynamic` has.
pub(super) fn knows_dynamic_entries(elf: &Elf) -> bool {
    const KNOWN: [u64; 23] = [
        DT_NULL,
        DT_HASH,
        DT_STRTAB,
        DT_SYMTAB,
        DT_RELA,
        DT_RELASZ,
        DT_RELAENT,
        DT_STRSZ,
        DT_SYMENT,
        DT_INIT,
        DT_FINI,
        DT_SONAME,
        DT_TEXTREL,
        DT_INIT_ARRAY,
        DT_FINI_ARRAY,
        DT_INIT_ARRAYSZ,
        DT_FINI_ARRAYSZ,
        DT_FLAGS,
        DT_PREINIT_ARRAY,
        DT_PREINIT_ARRAYSZ,
        DT_GNU_HASH,
        DT_RELACOUNT,
        DT_FLAGS_1,
    ];
    dynamic_entries(elf).all(|entry| KNOWN.contains(&entry.tag))
}

/// The packing that gives `table` for these names at these offsets. If `is_any_order`, they may have been stored in
/// another order than this one.
fn packing_of(mut names: Vec<(u32, &[u8])>, table: &[u8], usual: Packing, is_any_order: bool) -> Packing {
    if is_any_order
        && names.iter().map(|(_, name)| name.len() + usize::from(!name.is_empty())).sum::<usize>() + 1 == table.len()
    {
        names.sort_unstable_by_key(|&(offset, _)| offset);
        if !names.is_sorted_by(|first, second| first.1.is_empty() || first.1.iter().rev().ge(second.1.iter().rev())) {
            return usual;
        }
    }
    let names: Vec<&[u8]> = names.into_iter().map(|(_, name)| name).collect();
    let gives_table = |&packing: &Packing| StringTable::new(&names, packing).bytes == table;
    [usual, Packing::Tails, Packing::Unique, Packing::Plain].into_iter().find(gives_table).unwrap_or(usual)
}

pub(super) fn style_of(elf: &Elf, symtab: &[ElfSymbol]) -> LinkerStyle {
    let entry = |tag| dynamic_entries(elf).find(|entry| entry.tag == tag).map(|entry| entry.value);
    let has_flag = |flag| entry(DT_FLAGS).is_some_and(|flags| flags & flag != 0);
    let has_segment = |kind| elf.segments.iter().any(|segment| segment.kind == kind);
    let names = elf.section_named(".dynstr").map_or(&[][..], |section| section.data);
    let name_at = |offset: u64| names.get(offset as usize..)?.split(|&byte| byte == 0).next().map(<[u8]>::to_vec);
    let loads = elf.segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let page_size = loads
        .map(|segment| segment.alignment)
        .min()
        .filter(|&size| size.is_power_of_two() && size <= limits::ALIGNMENT);
    let options = Options {
        symbolic: if has_flag(DF_SYMBOLIC) { Symbolic::All } else { Symbolic::None },
        text_relocations: has_flag(DF_TEXTREL),
        bind_now: has_flag(DF_BIND_NOW),
        soname: entry(DT_SONAME).and_then(name_at),
        gnu_hash: elf.section_of_kind(SHT_GNU_HASH).is_some(),
        sysv_hash: elf.section_of_kind(SHT_HASH).is_some(),
        relro: match elf.section_named(".relro_padding") {
            Some(_) => Relro::Padded,
            None if has_segment(PT_GNU_RELRO) => Relro::Rounded,
            None => Relro::None,
        },
        stack_segment: has_segment(PT_GNU_STACK),
        page_size: page_size.unwrap_or(Options::default().page_size),
        symbol_table: elf.section_of_kind(SHT_SYMTAB).is_some(),
        ..Options::default()
    };

    let has_dynamic =
        elf.section_of_kind(SHT_SYMTAB).is_none() || symtab.iter().any(|symbol| symbol.name == b"_DYNAMIC");
    LinkerStyle { options, dynamic_symbol: has_dynamic, ..with_packings(elf, symtab) }
}

pub(super) fn style_of_relocatable(elf: &Elf) -> LinkerStyle {
    let has_shstrtab = elf.section_of_kind(SHT_SYMTAB).is_some_and(|table| table.link != elf.header.names_index.into());
    let style =
        if has_shstrtab { with_packings(elf, &elf.symbols().unwrap_or_default()) } else { LinkerStyle::default() };
    let links_addrsig = elf.section_of_kind(SHT_LLVM_ADDRSIG).is_none_or(|list| list.link != 0);
    LinkerStyle { has_shstrtab, links_addrsig, ..style }
}

/// The default style, but for how the two tables of names are stored.
fn with_packings(elf: &Elf, symtab: &[ElfSymbol]) -> LinkerStyle {
    let mut style = LinkerStyle::default();
    if let Some(table) = elf.section(elf.header.names_index.into()) {
        let names = elf.sections.iter().map(|section| (section.name_offset, section.name)).collect();
        style.section_names = packing_of(names, table.data, Packing::Unique, false);
    }
    if let Some(table) = elf.section_of_kind(SHT_SYMTAB) {
        let offsets = SymbolRecord::table(table.data).map(|record| record.name_offset);
        let names = offsets.zip(symtab.iter().map(|symbol| symbol.name)).collect();
        let strings = elf.section(table.link).map_or(&[][..], |strings| strings.data);
        style.symbol_names = packing_of(names, strings, Packing::Plain, !elf.is_relocatable());
    }
    style
}
