//! The comments of `--line-numbers` and `--source`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use gfxasm_codeobj::consts::{STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, STT_OBJECT};
use gfxasm_codeobj::{ElfSection, Printable};
use gfxasm_disasm::stream::Stream;

use crate::{ListedFile, Result, SourceLines, symbols};

pub struct Source<'a> {
    file: ListedFile<'a>,
    lines: SourceLines,
    /// By section, address and size.
    functions: Vec<FunctionName<'a>>,
    /// What the previous instruction belonged to.
    function: Option<usize>,
    place: (Vec<u8>, u32),
    texts: HashMap<Vec<u8>, Option<Vec<String>>>,
    pub warnings: Vec<String>,
}

struct FunctionName<'a> {
    start: (u32, u64),
    size: u64,
    name: Cow<'a, [u8]>,
}

impl<'a> Source<'a> {
    pub fn of(file: ListedFile<'a>) -> Result<Source<'a>> {
        let mut functions = Vec::new();
        for symbol in file.elf.symbols()? {
            if let Some(section) = symbols::section_of(file.elf, &symbol).filter(|section| section.is_allocated())
                && matches!(symbol.kind, STT_NOTYPE | STT_FUNC | STT_OBJECT | STT_GNU_IFUNC)
            {
                let start = (section.index, symbols::address_of(file.elf, &symbol));
                functions.push(FunctionName { start, size: symbol.size, name: file.options.symbol_name(symbol.name) });
            }
        }
        functions.sort_by_key(|function| (function.start, function.size));
        let lines = SourceLines::of(file.elf);
        let warnings =
            Vec::from_iter(lines.problem.as_ref().map(|why| format!("failed to parse debug information: {why}")));
        Ok(Source { file, lines, functions, function: None, place: (Vec::new(), 0), texts: HashMap::new(), warnings })
    }

    /// Writes what has changed since the previous instruction.
    pub fn write(&mut self, section: &ElfSection, address: u64, out: &mut Stream) -> Result {
        let options = self.file.options;
        let function = self.function_at(section, address);
        let entered = function.filter(|_| self.function != function);
        self.function = function;
        if let Some(name) = entered.filter(|_| options.line_numbers).map(|index| &self.functions[index].name) {
            out.text.push("; ");
            out.text.push(name);
            out.end_with(if name.ends_with(b"()") { b":" } else { b"():" })?;
        }
        let (path, line) = self.lines.at(section, address).unwrap_or_default();
        let has_moved = (path, line) != (&self.place.0[..], self.place.1);
        if has_moved {
            self.place = (path.to_vec(), line);
        }
        if line != 0 && options.line_numbers && (has_moved || entered.is_some()) {
            writeln!(out, "; {}:{line}", Printable(path))?;
        }
        if line != 0 && options.source && has_moved {
            let lines = self.texts.entry(path.to_vec()).or_insert_with(|| {
                let lines = read_lines(path);
                self.warnings.extend(lines.is_none().then(|| format!("failed to find source {}", Printable(path))));
                lines
            });
            if let Some(text) =
                lines.as_ref().and_then(|lines| lines.get(line as usize - 1)).filter(|text| !text.is_empty())
            {
                writeln!(out, "; {text}")?;
            }
        }
        Ok(())
    }

    fn function_at(&self, section: &ElfSection, address: u64) -> Option<usize> {
        let index =
            self.functions.partition_point(|function| function.start <= (section.index, address)).checked_sub(1)?;
        let FunctionName { start: (home, start), size, .. } = self.functions[index];
        (home == section.index && (size == 0 || address - start < size)).then_some(index)
    }
}

/// The path comes from the code object, so only a regular file is opened: a pipe or a device could block.
fn read_lines(path: &[u8]) -> Option<Vec<String>> {
    let path = Path::new(str::from_utf8(path).ok()?);
    let bytes = std::fs::read(path.is_file().then_some(path)?).ok()?;
    let is_harmless = |character: &char| !character.is_control() || *character == '\t';
    Some(String::from_utf8_lossy(&bytes).lines().map(|line| line.chars().filter(is_harmless).collect()).collect())
}
