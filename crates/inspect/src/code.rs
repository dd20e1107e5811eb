//! A file's functions as lines of text, with names in place of addresses.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{ElfRelocation, ElfSymbol, Error, Place, Printable, Result};
use gfxasm_flow::{Function, Program};
use gfxasm_isa::{Instruction, Isa};
use gfxasm_syntax::{Printer, Text};

use crate::Summary;
use crate::limits::OPERAND_NAME_BYTES;

/// What an instruction's branch target or literal stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referent {
    /// An address in the same function.
    Inside(u64),
    Named(String),
}

/// The functions of a code object, and the names of what their instructions refer to.
pub struct NamedCode<'s, 'a> {
    pub summary: &'s Summary<'a>,
    pub program: Program<'a>,
    /// The named symbols, by section and address.
    pub symbols: Vec<(u32, &'s ElfSymbol<'a>)>,
    /// What the relocation at a section and offset refers to. In a linked file the section is 0.
    relocations: BTreeMap<(u32, u64), String>,
    /// Those of the names that have been counted towards the limit.
    name_bytes: AtomicUsize,
}

/// A name that is safe to print. Most need no escape, and are only copied.
fn shown(name: &[u8]) -> String {
    match str::from_utf8(name) {
        Ok(plain) if name.iter().all(u8::is_ascii_graphic) => plain.into(),
        _ => Printable(name).to_string(),
    }
}

impl<'s, 'a> NamedCode<'s, 'a> {
    pub fn of(summary: &'s Summary<'a>, isa: Isa) -> Result<NamedCode<'s, 'a>> {
        let code = NamedCode::with_program(summary, Program::of(&summary.elf, &summary.symbols, isa, 1))?;
        code.program.functions.iter().try_for_each(|function| code.count_names(function))?;
        Ok(code)
    }

    /// For code that has been cut into functions already. It reads none, so each needs [`NamedCode::count_names`].
    pub fn with_program(summary: &'s Summary<'a>, program: Program<'a>) -> Result<NamedCode<'s, 'a>> {
        let Summary { elf, symbols, .. } = summary;
        let placed = |symbol: &'s ElfSymbol<'a>| match symbol.place {
            Place::Section(section) if !symbol.name.is_empty() && symbol.kind != STT_SECTION => Some((section, symbol)),
            _ => None,
        };
        let mut named: Vec<_> = symbols.iter().filter_map(placed).collect();
        named.sort_by_key(|&(section, symbol)| (section, symbol.value, symbol.size));
        let mut code =
            NamedCode { summary, program, symbols: named, relocations: BTreeMap::new(), name_bytes: 0.into() };
        let dynamic = elf.section_of_kind(SHT_DYNSYM).and_then(|table| elf.symbols_in(table).ok()).unwrap_or_default();
        for table in elf.sections.iter().filter(|section| matches!(section.kind, SHT_RELA | SHT_REL)) {
            let (section, symbols) = if elf.is_relocatable() { (table.info, symbols) } else { (0, &dynamic) };
            if elf.is_relocatable() != table.is_allocated()
                && (section == 0 || elf.section(section).is_some_and(|it| it.is_code()))
            {
                for relocation in table.relocations() {
                    let name = code.subject_of(&relocation, symbols);
                    code.count(&name)?;
                    code.relocations.insert((section, relocation.offset), name);
                }
            }
        }
        Ok(code)
    }

    /// Counts the names that a function's instructions refer to. It is an error if all so far are too much.
    pub fn count_names(&self, function: &Function<'_>) -> Result<()> {
        let addresses = function.facts().references.iter().map(|reference| reference.target);
        for address in function.facts().branches.iter().map(|branch| branch.1).chain(addresses) {
            if let Referent::Named(name) = self.target(function, address) {
                self.count(&name)?;
            }
        }
        Ok(())
    }

    fn count(&self, name: &str) -> Result<()> {
        let total = self.name_bytes.fetch_add(name.len(), Ordering::Relaxed) + name.len();
        let refusal = || format!("the names in the instructions come to more than {} MiB", OPERAND_NAME_BYTES >> 20);
        if total <= OPERAND_NAME_BYTES { Ok(()) } else { Err(Error::new(refusal())) }
    }

    /// The addend of a pc-relative relocation, and any from a section's start, tell only where things lie.
    fn subject_of(&self, relocation: &ElfRelocation, symbols: &[ElfSymbol<'_>]) -> String {
        match symbols.get(relocation.symbol as usize).filter(|_| relocation.symbol != 0) {
            None => self.name_of(0, relocation.addend as u64),
            Some(ElfSymbol { kind: STT_SECTION, place: Place::Section(section), .. }) => self.section_name(*section),
            Some(symbol) if relocation.addend == 0 => shown(symbol.name),
            Some(symbol) => format!("{}{:+}", shown(symbol.name), relocation.addend),
        }
    }

    pub fn section_name(&self, section: u32) -> String {
        shown(self.summary.elf.section(section).map_or(&[], |section| section.name))
    }

    /// The symbol that covers an address, what a GOT slot there holds, or else the section. In a linked file the
    /// address says which section it is in.
    fn name_of(&self, section: u32, address: u64) -> String {
        let elf = &self.summary.elf;
        let home =
            if elf.is_relocatable() { Some(section) } else { elf.section_at(address).map(|section| section.index) };
        let Some(section) = home else { return format!("{address:#x}") };
        let after = self.symbols.partition_point(|&(index, symbol)| (index, symbol.value) <= (section, address));
        match self.symbols[..after]
            .last()
            .filter(|(index, _)| *index == section)
            .map(|(_, symbol)| (symbol, address - symbol.value))
        {
            Some((symbol, 0)) => shown(symbol.name),
            Some((symbol, offset)) if offset < symbol.size => format!("{}+{offset}", shown(symbol.name)),
            _ => self
                .relocations
                .get(&(0, address))
                .map_or_else(|| self.section_name(section), |name| format!("{name}@got")),
        }
    }

    /// What an address stands for in a function.
    pub fn target(&self, function: &Function<'_>, address: u64) -> Referent {
        if address.wrapping_sub(function.address) <= function.code.len() as u64
            && self.symbol_after(function, address).is_none()
        {
            return Referent::Inside(address);
        }
        Referent::Named(self.name_of(function.section, address))
    }

    /// The function that starts where this one ends, if that is at `address`.
    fn symbol_after(&self, function: &Function<'_>, address: u64) -> Option<usize> {
        let is_end = address.wrapping_sub(function.address) == function.code.len() as u64;
        is_end.then(|| self.program.function_at(function.section, address)).flatten()
    }

    /// The targets of a function's branches, by the address of the instruction.
    pub fn branches(&self, function: &Function<'_>) -> HashMap<u64, Referent> {
        function.facts().branches.iter().map(|&(from, to)| (from, self.target(function, to))).collect()
    }

    /// The targets of the literals that make up addresses, by the address of the instruction.
    pub fn addresses(&self, function: &Function<'_>) -> HashMap<u64, Referent> {
        let halves =
            function.facts().references.iter().flat_map(|it| [Some(it.low), it.high].map(|half| (half, it.target)));
        halves
            .filter_map(|(half, to)| Some((half.filter(|half| half.is_literal)?.address, self.target(function, to))))
            .collect()
    }

    /// What a relocation within these bytes of a relocatable file refers to.
    pub fn relocated(&self, section: u32, address: u64, size: usize) -> Option<&str> {
        self.relocations
            .range((section, address)..(section, address.saturating_add(size as u64)))
            .next()
            .map(|(_, name)| name.as_str())
    }

    /// Shows `visit` each instruction's address and bytes, and the instruction if it is one.
    pub fn walk(&self, function: &Function<'a>, mut visit: impl FnMut(&Printer, u64, &'a [u8], Option<&Instruction>)) {
        let mut printer = Printer::new(function.isa);
        for range in function.facts().starts.ranges(0..function.code.len()) {
            let address = function.address + range.start as u64;
            printer.vgpr_msb = function.facts().banks.at(address);
            visit(&printer, address, &function.code[range], function.instruction_at(address).as_ref());
        }
    }
}

/// Writes an instruction without any note of its unused bits, or else its bytes as data.
pub fn print(printer: &Printer, instruction: Option<&Instruction>, bytes: &[u8], symbol: Option<&str>, out: &mut Text) {
    let (start, symbol) = (out.len(), symbol.map(str::as_bytes));
    if instruction.is_some_and(|it| printer.llvm(it, symbol, out)) {
        return out.truncate(start + out.as_bytes()[start..].trim_ascii_end().len());
    } else if instruction.is_some_and(|it| printer.exact(it, symbol, out)) {
        let line = &out.as_bytes()[start..];
        let before_note = line.windows(2).position(|pair| pair == b";!").map_or(line, |at| &line[..at]);
        return out.truncate(start + before_note.trim_ascii_end().len());
    }
    let (directive, numbers): (_, Vec<String>) = match bytes.as_chunks() {
        (words, []) => (".long ", words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect()),
        _ => (".byte ", bytes.iter().map(|byte| format!("{byte:#04x}")).collect()),
    };
    out.push(directive);
    out.push(numbers.join(", "));
}
