//! `--reloc` and `--dynamic-reloc`.

use std::collections::BTreeMap;

use gfxasm_codeobj::consts::{SHT_DYNAMIC, SHT_DYNSYM, SHT_REL, SHT_RELA, SHT_SYMTAB, STT_SECTION};
use gfxasm_codeobj::{ElfRelocation, ElfSection, ElfSymbol, Printable};
use gfxasm_disasm::stream::Stream;

use crate::options::shown;
use crate::{Error, ListedFile, Result, symbols};

const COLUMNS: &str = "OFFSET           TYPE                     VALUE";

/// The relocations of the sections that they apply to, and the symbols that they name.
pub struct RelocationTables<'a> {
    file: ListedFile<'a>,
    /// `.symtab` and `.dynsym`, without their null symbols.
    symbols: [Vec<ElfSymbol<'a>>; 2],
    tables: BTreeMap<u32, Vec<&'a ElfSection<'a>>>,
}

#[derive(Clone, Copy)]
pub struct ListedRelocation {
    pub entry: ElfRelocation,
    is_dynamic: bool,
}

impl<'a> RelocationTables<'a> {
    pub fn of(file: ListedFile<'a>) -> Result<RelocationTables<'a>> {
        let of_kind = |kind| symbols::of_kind(file.elf, kind, |_| true);
        let mut tables: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for table in file.elf.sections.iter().filter(|table| is_table(table)) {
            tables.entry(table.info).or_default().push(table);
        }
        Ok(RelocationTables { file, symbols: [of_kind(SHT_SYMTAB)?, of_kind(SHT_DYNSYM)?], tables })
    }

    fn entries(&self, table: &ElfSection<'a>) -> impl Iterator<Item = ListedRelocation> + use<'a> {
        let is_dynamic = self.file.elf.section(table.link).is_some_and(|symbols| symbols.kind == SHT_DYNSYM);
        table.relocations().map(move |entry| ListedRelocation { entry, is_dynamic })
    }

    /// Those that apply to a section, in order, with addresses for offsets.
    pub fn within(&self, section: &ElfSection) -> Vec<ListedRelocation> {
        let tables = self.tables.get(&section.index).into_iter().flatten();
        let mut found: Vec<_> = tables.flat_map(|table| self.entries(table)).collect();
        if self.file.elf.is_relocatable() {
            found.iter_mut().for_each(|found| found.entry.offset = found.entry.offset.wrapping_add(section.address));
        }
        found.sort_by_key(|relocation| relocation.entry.offset);
        found
    }

    /// The line that follows an instruction.
    pub fn write_inline(&self, relocation: ListedRelocation, out: &mut Stream) -> Result {
        out.text.push("\t\t");
        if !self.file.options.hide_addresses {
            write!(out, "{:016x}:  ", relocation.entry.offset)?;
        }
        write!(out, "{}\t", relocation.kind())?;
        self.write_value(relocation, out)
    }

    fn write_row(&self, relocation: ListedRelocation, out: &mut Stream) -> Result {
        write!(out, "{:016x} {:24} ", relocation.entry.offset, relocation.kind())?;
        self.write_value(relocation, out)
    }

    fn write_value(&self, ListedRelocation { entry, is_dynamic }: ListedRelocation, out: &mut Stream) -> Result {
        let symbol = (entry.symbol as usize).checked_sub(1).map(|at| self.symbols[usize::from(is_dynamic)].get(at));
        out.text.push(match symbol {
            None => b"*ABS*".into(),
            Some(None) => b"<invalid symbol>".into(),
            Some(Some(symbol)) => match symbols::section_of(self.file.elf, symbol) {
                Some(section) if symbol.kind == STT_SECTION => shown(section.name),
                _ => self.file.options.symbol_name(symbol.name),
            },
        });
        if entry.addend != 0 {
            write!(out, "{}{:#x}", if entry.addend < 0 { '-' } else { '+' }, entry.addend.unsigned_abs())?;
        }
        Ok(out.end_with(b"")?)
    }
}

impl ListedRelocation {
    fn kind(self) -> &'static str {
        self.entry.kind.name().unwrap_or("Unknown")
    }
}

fn is_table(section: &ElfSection) -> bool {
    matches!(section.kind, SHT_RELA | SHT_REL) && !section.data.is_empty()
}

pub fn tables(file: ListedFile, out: &mut Stream) -> Result {
    let relocations = RelocationTables::of(file)?;
    let mut heading = None;
    for table in file.sections().filter(|table| is_table(table) && !table.is_allocated()) {
        if heading.replace(table.info) != Some(table.info) {
            let name = file.elf.section(table.info).map_or(&[][..], |section| section.name);
            writeln!(out, "\nRELOCATION RECORDS FOR [{}]:\n{COLUMNS}", Printable(name))?;
        }
        let shown = file.options.start()..=file.options.stop();
        let mut entries = relocations.entries(table).filter(|relocation| shown.contains(&relocation.entry.offset));
        entries.try_for_each(|relocation| relocations.write_row(relocation, out))?;
    }
    Ok(())
}

pub fn dynamic_table(file: ListedFile, out: &mut Stream) -> Result {
    file.elf.section_of_kind(SHT_DYNAMIC).ok_or_else(|| Error::Input("not a dynamic object".into()))?;
    let relocations = RelocationTables::of(file)?;
    let mut tables = file.elf.sections.iter().filter(|table| is_table(table) && table.is_allocated()).peekable();
    if tables.peek().is_some() {
        writeln!(out, "\nDYNAMIC RELOCATION RECORDS\n{COLUMNS}")?;
    }
    tables
        .flat_map(|table| relocations.entries(table))
        .try_for_each(|relocation| relocations.write_row(relocation, out))
}
