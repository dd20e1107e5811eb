//! The source line of an address, from DWARF line tables.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use gfxasm_codeobj::consts::SHF_COMPRESSED;
use gfxasm_codeobj::{Elf, ElfSection, RelocationKind};
use gimli::{DwarfSections, EndianSlice, LittleEndian, Reader as _, SectionId};

use crate::{limits, symbols};

type DwarfReader<'a> = EndianSlice<'a, LittleEndian>;

/// Every section of a relocatable file starts at 0, so here each gets its number this far up in the address.
const SECTION_SHIFT: u32 = 40;

#[derive(Default)]
pub struct SourceLines {
    /// By address. Each applies up to the next.
    rows: Vec<SourceRow>,
    paths: Vec<Vec<u8>>,
    is_relocatable: bool,
    /// Why some tables or all were not read.
    pub problem: Option<String>,
}

struct SourceRow {
    address: u64,
    /// None at the end of a sequence.
    path: Option<u32>,
    line: u32,
    column: u32,
}

impl SourceLines {
    pub fn of(elf: &Elf) -> SourceLines {
        let mut lines = SourceLines { is_relocatable: elf.is_relocatable(), ..SourceLines::default() };
        lines.problem = lines.read(elf).err();
        // One sequence may start where another ends.
        lines.rows.sort_by_key(|row| (row.address, row.path.is_some()));
        lines
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The path and the line, which is 0 for code that belongs to none.
    pub fn at(&self, section: &ElfSection, address: u64) -> Option<(&[u8], u32)> {
        self.position_at(section, address).map(|(path, line, _)| (path, line))
    }

    /// The same with the column, which is 0 for a whole line.
    pub fn position_at(&self, section: &ElfSection, address: u64) -> Option<(&[u8], u32, u32)> {
        self.position_near(section, address, &mut 0)
    }

    /// [`SourceLines::at`] for a caller that mostly asks for one instruction after another.
    pub fn follower<'l>(&'l self, section: &'l ElfSection) -> impl FnMut(u64) -> Option<(&'l [u8], u32)> {
        let mut passed = 0;
        move |address| self.position_near(section, address, &mut passed).map(|(path, line, _)| (path, line))
    }

    /// `passed` is how many rows start at or before the last address, and then this one.
    #[inline]
    fn position_near(&self, section: &ElfSection, address: u64, passed: &mut usize) -> Option<(&[u8], u32, u32)> {
        let address = if self.is_relocatable { address | u64::from(section.index) << SECTION_SHIFT } else { address };
        let is_passed = |index: usize| self.rows.get(index).is_some_and(|row| row.address <= address);
        *passed += usize::from(is_passed(*passed));
        if is_passed(*passed) || !is_passed(passed.wrapping_sub(1)) {
            *passed = self.rows.partition_point(|row| row.address <= address);
        }
        let row = self.rows[..*passed].last()?;
        Some((&self.paths[row.path? as usize], row.line, row.column))
    }

    /// In a linked file, the addresses at which code enters this line of a file that `is_meant`.
    pub fn starts_of(&self, line: u32, is_meant: impl Fn(&[u8]) -> bool) -> Vec<u64> {
        let is_on_it =
            |row: &SourceRow| row.line == line && row.path.is_some_and(|it| is_meant(&self.paths[it as usize]));
        let runs = self.rows.chunk_by(|one, next| (one.path, one.line) == (next.path, next.line));
        runs.map(|run| &run[0]).filter(|row| is_on_it(row)).map(|row| row.address).collect()
    }

    fn read(&mut self, elf: &Elf) -> Result<(), String> {
        let sections = DwarfSections::load(|id| contents(elf, id))?;
        let dwarf = sections.borrow(|bytes| DwarfReader::new(bytes, LittleEndian));
        let mut budget = limits::LINE_WORK_FACTOR.saturating_mul(elf.bytes.len());
        let (mut seen, mut tables) = (HashSet::new(), HashMap::new());
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().map_err(|error| error.to_string())? {
            let table = match tables.entry(header.debug_abbrev_offset().0) {
                Entry::Occupied(known) => Arc::clone(known.get()),
                Entry::Vacant(new) => {
                    let table = dwarf.abbreviations(&header).map_err(|error| error.to_string())?;
                    let count = (1..).take_while(|&code| table.get(code).is_some()).count();
                    budget = budget.saturating_sub(count);
                    Arc::clone(new.insert(table))
                }
            };
            let unit = gimli::Unit::new_with_abbreviations(&dwarf, header, table);
            let unit = unit.map_err(|error| error.to_string())?;
            if unit.line_program.as_ref().is_some_and(|program| seen.insert(program.header().offset().0)) {
                self.read_unit(&dwarf, unit, &mut budget).map_err(|error| error.to_string())?;
            }
            if budget == 0 {
                return Err("the line tables stand for far more than their size".to_owned());
            }
        }
        Ok(())
    }

    fn read_unit(
        &mut self,
        dwarf: &gimli::Dwarf<DwarfReader>,
        mut unit: gimli::Unit<DwarfReader>,
        budget: &mut usize,
    ) -> gimli::Result<()> {
        let Some(program) = unit.line_program.take() else { return Ok(()) };
        // Most rows are of the same file as the one before.
        let (mut paths, mut file_index, mut path) = (HashMap::new(), None, None);
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()?.filter(|_| *budget > 0) {
            *budget -= 1;
            if file_index.replace(row.file_index()) != Some(row.file_index()) {
                if let Some(file) = row.file(header).filter(|_| !paths.contains_key(&row.file_index())) {
                    // Before version 5, directory 0 is the unit's own, and is not in the table.
                    let is_listed = header.version() >= 5 || file.directory_index() != 0;
                    let directory = file.directory(header).filter(|_| is_listed);
                    let parts = [
                        unit.comp_dir.filter(|_| header.version() < 5 || file.directory_index() != 0),
                        directory.map(|directory| dwarf.attr_string(&unit, directory)).transpose()?,
                        Some(dwarf.attr_string(&unit, file.path_name())?),
                    ];
                    let joined = parts.into_iter().flatten().filter(|part| !part.is_empty()).fold(Vec::new(), join);
                    *budget = budget.saturating_sub(joined.len());
                    paths.insert(row.file_index(), self.paths.len() as u32);
                    self.paths.push(joined);
                }
                path = paths.get(&row.file_index()).copied();
            }
            // A row that covers no bytes would outlive the end of its sequence.
            while self.rows.pop_if(|last| last.address == row.address() && last.path.is_some()).is_some() {}
            self.rows.push(SourceRow {
                address: row.address(),
                path: path.filter(|_| !row.end_sequence()),
                line: row.line().map_or(0, |line| line.get() as u32),
                column: match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get() as u32,
                },
            });
        }
        Ok(())
    }
}

fn join(mut path: Vec<u8>, part: DwarfReader) -> Vec<u8> {
    if matches!(part.slice(), [b'/', ..] | [_, b':', b'/' | b'\\', ..]) {
        path.clear();
    } else if path.last().is_some_and(|&last| last != b'/') {
        path.push(b'/');
    }
    path.extend(part.slice());
    path
}

/// A debug section, with its relocations applied.
fn contents<'a>(elf: &Elf<'a>, id: SectionId) -> Result<Cow<'a, [u8]>, String> {
    let Some(section) = elf.section_named(id.name()) else { return Ok(Cow::default()) };
    if section.flags & SHF_COMPRESSED != 0 {
        return gfxasm_container::expand_section(section.data)
            .map_err(|error| error.to_string())
            .and_then(|bytes| relocated(elf, section, bytes.into()));
    }
    relocated(elf, section, section.data.into())
}

fn relocated<'a>(elf: &Elf, section: &ElfSection, mut bytes: Cow<'a, [u8]>) -> Result<Cow<'a, [u8]>, String> {
    if !elf.is_relocatable() {
        return Ok(bytes);
    }
    let table = elf.symbols().map_err(|error| error.to_string())?;
    for relocation in elf.relocations_of(section.index) {
        let width = match relocation.kind {
            RelocationKind::ABS32 => 4,
            RelocationKind::ABS64 => 8,
            _ => continue,
        };
        let field = bytes.to_mut().get_mut(relocation.offset as usize..).and_then(|rest| rest.get_mut(..width));
        let (Some(field), Some(symbol)) = (field, table.get(relocation.symbol as usize)) else { continue };
        let home = symbols::section_of(elf, symbol).filter(|home| home.is_allocated());
        let base = home.map_or(0, |home| u64::from(home.index) << SECTION_SHIFT);
        field.copy_from_slice(&(base | symbol.value).wrapping_add_signed(relocation.addend).to_le_bytes()[..width]);
    }
    Ok(bytes)
}
