//! Leads from the addresses of a linked code object to its functions, instructions and lines, and back.
//!
//! Nothing is read before a message needs it: a source is then assembled once more, with a map.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use gfxasm_analysis::Spot;
use gfxasm_asm::{Diagnostic, Note, Product, Severity, SourceMap, SourcePlace, SymbolPlaces};
use gfxasm_codeobj::consts::{STT_AMDGPU_HSA_KERNEL, STT_FUNC};
use gfxasm_codeobj::{Elf, ElfSymbol, Printable};
use gfxasm_emulator::Kernel as LoadedKernel;
use gfxasm_isa::Isa;
use gfxasm_objdump::SourceLines;
use gfxasm_report::SourceFiles;
use gfxasm_syntax::{Printer, Text};

use super::words::integer;
use crate::{CodeObject, Input};

pub(crate) struct Places {
    pub name: String,
    pub object: CodeObject,
    pub unlinked: Unlinked,
    /// Whether the files that debug information names may be read, to show their lines.
    pub reads_files: bool,
    tables: OnceLock<Tables>,
}

/// What the object was made from.
pub(crate) enum Unlinked {
    Unknown,
    Object(CodeObject),
    Source(Box<Input>),
}

#[derive(Default)]
struct Tables {
    /// Those in code, by address, each with whether it starts a function.
    symbols: Vec<(u64, bool, String)>,
    /// The numbers of those that do.
    functions: Vec<usize>,
    /// Where linking put each section of code, by address, with its number in the source's map.
    sections: Vec<(Range<u64>, Option<u32>)>,
    source: Option<(SourceMap, SymbolPlaces)>,
    lines: SourceLines,
    files: SourceFiles,
}

impl Places {
    pub fn new(name: &str, object: CodeObject, unlinked: Unlinked) -> Places {
        Places { name: name.into(), object, unlinked, reads_files: true, tables: OnceLock::new() }
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| self.read_tables().unwrap_or_default())
    }

    fn read_tables(&self) -> Option<Tables> {
        let (elf, mut tables) = (self.object.elf().ok()?, Tables::default());
        let symbols = code_symbols(&elf);
        let starts_function = |symbol: &ElfSymbol| matches!(symbol.kind, STT_FUNC | STT_AMDGPU_HSA_KERNEL);
        tables.symbols.extend(symbols.iter().map(|it| (it.value, starts_function(it), crate::text(it.name))));
        tables.symbols.sort();
        tables.functions.extend((0..symbols.len()).filter(|&number| tables.symbols[number].1));
        match &self.unlinked {
            Unlinked::Unknown => {}
            Unlinked::Object(object) => tables.sections = placed(&object.elf().ok()?, &elf, &symbols, &[]),
            Unlinked::Source(input) => {
                let mut options = input.assembler_options().ok()?;
                (options.product, options.source_map, options.symbol_index) = (Product::Relocatable, true, true);
                options.is_inspected = true;
                let assembly = gfxasm_asm::assemble(input.bytes(), &options);
                if let (Some(map), Ok(unlinked)) = (assembly.source_map, Elf::parse(&assembly.output)) {
                    tables.sections = placed(&unlinked, &elf, &symbols, map.sections());
                    tables.source = Some((map, assembly.symbol_index.unwrap_or_default()));
                }
            }
        }
        if tables.source.is_none() {
            tables.lines = SourceLines::of(&elf);
            let _ = self.reads_files.then(|| tables.files.allow(Path::new("/")));
        }
        Some(tables)
    }

    /// The section that an address was linked from, and the offset in it.
    fn before_linking(&self, address: u64) -> Option<(Option<u32>, u64)> {
        let sections = &self.tables().sections;
        let (range, number) = sections[..sections.partition_point(|(range, _)| range.start <= address)].last()?;
        range.contains(&address).then(|| (*number, address - range.start))
    }

    /// The address as `objdump` shows it for the user's file.
    pub fn listed_address(&self, address: u64) -> u64 {
        let is_relocatable = matches!(self.unlinked, Unlinked::Object(_));
        is_relocatable.then(|| self.before_linking(address)).flatten().map_or(address, |(_, offset)| offset)
    }

    /// The function that an address is in, and the instruction there with its line.
    pub fn spot(&self, kernel: &LoadedKernel, address: u64) -> (String, Spot) {
        let (tables, mut text) = (self.tables(), Text::new());
        let before = &tables.symbols[..tables.symbols.partition_point(|symbol| symbol.0 <= address)];
        let functions = &tables.functions[..tables.functions.partition_point(|&number| number < before.len())];
        let function = functions.last().map(|&number| &before[number]).or(before.last());
        let (start, function) = function.map_or((0, String::new()), |(start, _, name)| (*start, name.clone()));
        let elf = self.object.elf().ok();
        let section = elf.as_ref().and_then(|elf| elf.section_at(address));
        let isa = Isa::new(kernel.processor).with_wave(kernel.wave).with_halves(true);
        let code = section.and_then(|section| section.data.get((address - section.address) as usize..));
        if let Some(Ok(instruction)) = code.map(|code| isa.decode(code)) {
            let printer = Printer::new(isa);
            let _ = printer.llvm(&instruction, None, &mut text) || printer.exact(&instruction, None, &mut text);
        }
        let instruction = crate::text(text.as_bytes().trim_ascii());
        let located = match &tables.source {
            Some((map, _)) => self.before_linking(address).and_then(|(number, offset)| map.locate(number?, offset)),
            None => section.and_then(|section| tables.lines.position_at(section, address)).and_then(|found| {
                let (path, line, column) = Some(found).filter(|found| found.1 != 0)?;
                let text = tables.files.line(path, line).unwrap_or_else(|| instruction.clone());
                let text = text.replace(char::is_control, "\u{fffd}");
                let (file, marked) = (crate::text(path), 0..text.len());
                Some((SourcePlace { file, line, column: column.max(1), text, marked }, Vec::new()))
            }),
        };
        let (place, chain) = located.map_or((None, Vec::new()), |(place, chain)| (Some(place), chain));
        let (address, offset) = (self.listed_address(address), address - start);
        (function, Spot { address, offset, instruction, place, chain })
    }

    /// `k.s:12: v_mov_b32_e32 v0, 0`, or with `kernel+0x10` where there is no line.
    pub fn headline(&self, kernel: &LoadedKernel, address: u64) -> String {
        let (function, spot) = self.spot(kernel, address);
        match &spot.place {
            Some(place) => format!("{}:{}: {}", Printable(place.file.as_bytes()), place.line, spot.instruction),
            None => format!("{}+{:#x}: {}", Printable(function.as_bytes()), spot.offset, spot.instruction),
        }
    }

    /// An error about the instruction at an address, which it names.
    pub fn error_at(&self, kernel: &LoadedKernel, address: u64, message: &str, notes: Vec<String>) -> Diagnostic {
        let (function, Spot { offset, instruction, place, mut chain, .. }) = self.spot(kernel, address);
        let position = format!("{}: {function}+{offset:#x}", self.name);
        let mut message = if instruction.is_empty() { message.into() } else { format!("`{instruction}`: {message}") };
        if place.is_none() {
            message = format!("{position}: {message}");
        } else if self.tables().source.is_none() {
            chain.push(Note { message: format!("at {position}"), place: None });
        }
        chain.extend(notes.into_iter().map(|message| Note { message, place: None }));
        Diagnostic { severity: Severity::Error, message, help: None, place, notes: chain }
    }

    /// The instructions that a user means by `42`, `file.s:42`, `label`, `function+0x10` or `0x1610`, in order.
    pub fn addresses_of(&self, text: &str) -> Result<Vec<u64>, String> {
        let tables = self.tables();
        let symbol = |name: &str| tables.symbols.iter().find(|symbol| symbol.2 == name).map(|symbol| symbol.0);
        let (file, line) = text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file), line));
        let number = |text| integer(text).ok().and_then(|number| u64::try_from(number).ok());
        let mut found: Vec<u64> = if let Ok(line) = line.parse() {
            self.at_line(file, line)
        } else if let Some(address) = number(text) {
            match self.unlinked {
                Unlinked::Object(_) => {
                    tables.sections.iter().filter_map(|it| it.0.start.checked_add(address)).collect()
                }
                _ => vec![address],
            }
        } else if let Some(label) = tables.source.as_ref().and_then(|(_, labels)| labels.get(text.as_bytes())) {
            label.definitions.iter().flat_map(|place| self.at_line(Some(&place.file), place.line)).collect()
        } else {
            let (name, offset) = text.rsplit_once('+').map_or((text, Some(0)), |(name, offset)| (name, number(offset)));
            Vec::from_iter(symbol(name).zip(offset).and_then(|(start, offset)| start.checked_add(offset)))
        };
        found.sort_unstable();
        let forms = "a place is a line, FILE:LINE, a label, FUNCTION+OFFSET or an address after 0x";
        Some(found).filter(|found| !found.is_empty()).ok_or_else(|| format!("there is no code at `{text}`: {forms}"))
    }

    /// Where the code of a line starts, each time that it does. In a source, a line without code means the next with some.
    fn at_line(&self, file: Option<&str>, line: u32) -> Vec<u64> {
        let tables = self.tables();
        let Some((map, _)) = &tables.source else {
            return tables
                .lines
                .starts_of(line, |path| file.is_none_or(|file| Path::new(&crate::text(path)).ends_with(file)));
        };
        let (file, mut starts) = (file.unwrap_or(&self.name), Vec::new());
        for (range, number) in tables.sections.iter().filter_map(|(range, number)| Some((range, (*number)?))) {
            let mut open_calls = Vec::new();
            for offset in map.statements(number).iter().filter(|it| !it.is_padding).map(|it| it.addresses.start) {
                let Some((place, chain)) = map.locate(number, offset) else { continue };
                let is_meant = |place: &SourcePlace| place.line >= line && Path::new(&place.file).ends_with(file);
                let calls =
                    Vec::from_iter(chain.into_iter().filter_map(|it| it.place).filter(is_meant).map(|it| it.line));
                // The call of a macro starts once, however many instructions it makes.
                let new_calls = calls.iter().copied().filter(|call| !open_calls.contains(call));
                let lines = is_meant(&place).then_some(place.line).into_iter().chain(new_calls);
                starts.extend(lines.map(|line| (line, range.start + offset)));
                open_calls = calls;
            }
        }
        let nearest = starts.iter().map(|start| start.0).min();
        starts.into_iter().filter(|start| Some(start.0) == nearest).map(|start| start.1).collect()
    }
}

fn code_symbols<'a>(elf: &Elf<'a>) -> Vec<ElfSymbol<'a>> {
    let is_code = |symbol: &ElfSymbol| elf.home_of(symbol).is_some_and(|(section, _)| section.is_code());
    elf.symbols().unwrap_or_default().into_iter().filter(|symbol| !symbol.name.is_empty() && is_code(symbol)).collect()
}

/// Where each section of code is in the linked file, and its number among `mapped`. Linking merges sections and renames
/// them, so one of its symbols tells where a section went.
fn placed(unlinked: &Elf, linked: &Elf, symbols: &[ElfSymbol], mapped: &[Vec<u8>]) -> Vec<(Range<u64>, Option<u32>)> {
    let addresses: HashMap<&[u8], u64> = symbols.iter().map(|symbol| (symbol.name, symbol.value)).collect();
    let start_by = |symbol: &ElfSymbol| {
        let (section, offset) = unlinked.home_of(symbol)?;
        Some((section.index, addresses.get(symbol.name)?.checked_sub(offset)?))
    };
    let starts: HashMap<u32, u64> = code_symbols(unlinked).iter().filter_map(start_by).collect();
    // Sections of one name are in the same order in the map and in the file.
    let mut numbers = HashMap::<&[u8], Vec<u32>>::new();
    mapped.iter().enumerate().rev().for_each(|(number, name)| numbers.entry(name).or_default().push(number as u32));
    let sections = unlinked.sections.iter().filter_map(|section| {
        let number = numbers.get_mut(section.name).and_then(Vec::pop);
        let by_name = || linked.section_named(section.name).filter(|it| it.size == section.size).map(|it| it.address);
        let start = starts.get(&section.index).copied().or_else(by_name).filter(|_| section.is_code())?;
        Some((start..start.saturating_add(section.size), number))
    });
    let mut sections = Vec::from_iter(sections);
    sections.sort_by_key(|(range, _)| (range.start, range.end));
    sections
}
