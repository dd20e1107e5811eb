//! `--syms` and `--dynamic-syms`.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, ElfSection, ElfSymbol, Place};
use gfxasm_disasm::stream::Stream;

use crate::options::shown;
use crate::{ListedFile, Result};

pub fn table(file: ListedFile, out: &mut Stream) -> Result {
    writeln!(out, "\nSYMBOL TABLE:")?;
    write(file, SHT_SYMTAB, out)
}

pub fn dynamic_table(file: ListedFile, out: &mut Stream) -> Result {
    writeln!(out, "\nDYNAMIC SYMBOL TABLE:")?;
    write(file, SHT_DYNSYM, out)
}

/// The symbols at `wanted` places in the table of this kind, without the null one.
pub fn of_kind<'a>(elf: &Elf<'a>, kind: u32, wanted: impl Fn(Place) -> bool) -> Result<Vec<ElfSymbol<'a>>> {
    let of_table = |table| elf.symbols_where(table, |number, place| number != 0 && wanted(place));
    Ok(elf.section_of_kind(kind).map(of_table).transpose()?.unwrap_or_default())
}

pub fn section_of<'a>(elf: &'a Elf, symbol: &ElfSymbol) -> Option<&'a ElfSection<'a>> {
    let Place::Section(index) = symbol.place else { return None };
    elf.section(index)
}

pub fn address_of(elf: &Elf, symbol: &ElfSymbol) -> u64 {
    let base = section_of(elf, symbol).filter(|_| elf.is_relocatable()).map_or(0, |section| section.address);
    base.wrapping_add(symbol.value)
}

fn write(file: ListedFile, kind: u32, out: &mut Stream) -> Result {
    for symbol in of_kind(file.elf, kind, |_| true)? {
        let section = section_of(file.elf, &symbol);
        let is_common = symbol.place == Place::Common || symbol.kind == STT_COMMON;
        let (address, size) = match is_common {
            true => (symbol.size, if symbol.place == Place::Common { symbol.value } else { 0 }),
            false => (address_of(file.elf, &symbol), symbol.size),
        };
        if !(file.options.start()..=file.options.stop()).contains(&address) {
            continue;
        }
        let scope = match symbol.binding {
            STB_GNU_UNIQUE => "u ",
            STB_WEAK => " w",
            _ if section.is_none() && symbol.place != Place::Absolute => "  ",
            STB_LOCAL => "l ",
            _ => "g ",
        };
        let (indirect, debug, letter) = match symbol.kind {
            STT_GNU_IFUNC => ('i', ' ', ' '),
            STT_SECTION => (' ', 'd', ' '),
            STT_FILE => (' ', 'd', 'f'),
            STT_FUNC => (' ', ' ', 'F'),
            STT_OBJECT | STT_COMMON => (' ', ' ', 'O'),
            _ => (' ', ' ', ' '),
        };
        write!(out, "{address:016x} {scope}  {indirect}{}{letter} ", if kind == SHT_DYNSYM { 'D' } else { debug })?;
        out.text.push(shown(match section {
            _ if symbol.place == Place::Absolute => b"*ABS*",
            _ if is_common => b"*COM*",
            Some(section) => section.name,
            None => b"*UND*",
        }));
        write!(out, "\t{size:016x} ")?;
        match ["", ".internal ", ".hidden ", ".protected "].get(usize::from(symbol.other)) {
            Some(visibility) => out.text.push(visibility),
            None => write!(out, "{:#04x} ", symbol.other)?,
        }
        let name = section.filter(|_| symbol.kind == STT_SECTION).map_or(symbol.name, |section| section.name);
        out.end_with(&file.options.symbol_name(name))?;
    }
    Ok(())
}
