//! What stands around the contents: the target, section switches, and gfxasm's own directives.

use std::fmt::Write;
use std::ops::Range;

use gfxasm_codeobj::Place;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::FLAG_LETTERS;
use gfxasm_isa::Operation;
use gfxasm_link::layout::statements::{LayoutStatement, PREFIX, StatementValue};
use gfxasm_target::Os;

use super::SourceWriter;
use crate::names::{is_identifier, push_label, push_string};
use crate::plan::sections::{LETTERED, type_name};
use crate::plan::symbols::SymbolForm;
use crate::plan::{Contents, SourceUnit, UnitStep};

/// Only `gfxasm as` defines this symbol, so llvm-mc skips what stands between these lines.
const OWN_START: &str = ".ifdef .gfxasm\n";
const OWN_END: &str = ".endif\n";

impl SourceWriter<'_, '_> {
    fn statement(&mut self, statement: &LayoutStatement) {
        self.stream.text.push(["\t", PREFIX, statement.name].concat());
        for (index, argument) in statement.arguments.iter().enumerate() {
            self.stream.text.push(if index == 0 { " " } else { ", " });
            argument.key.inspect(|key| self.stream.text.push([key, "="].concat()));
            match &argument.value {
                StatementValue::Number(number) => {
                    self.stream.text.line(|line| if *number < 64 { line.unsigned(*number) } else { line.hex(*number) })
                }
                StatementValue::Word(word) if is_identifier(word) => self.stream.text.push(word),
                StatementValue::Word(text) | StatementValue::String(text) => push_string(&mut self.stream.text, text),
            }
        }
        self.stream.text.push("\n");
        self.stream.drain();
    }

    fn declare_all(&mut self, is_wanted: impl Fn(SymbolForm) -> bool) {
        let symbols = (0..).zip(&self.plan.declarations).filter(|(_, declared)| is_wanted(declared.form));
        for (position, (symbol, _)) in symbols.enumerate() {
            self.stream.text.push(if position == 0 { "\n" } else { "" });
            self.declare(symbol);
        }
    }

    pub(super) fn opening(&mut self) {
        let plan = self.plan;
        let flag = match (plan.is_raw, plan.is_relocatable) {
            (true, _) => " --raw",
            (_, true) => " -c",
            _ => "",
        };
        let _ = writeln!(self.stream.text, "; Assemble with: gfxasm as{flag} FILE -o OUT");
        if let Some(settings) = &plan.settings {
            let version = format!("\t.amdhsa_code_object_version {}\n", settings.code_object_version);
            let target = format!("\t.amdgcn_target \"{}\"\n", settings.target_string());
            // The version decides how the target of an old code object is read.
            let lines = match settings.os() == Os::Hsa && !plan.is_raw {
                true if settings.abi().is_before_v4() => [version, target],
                true => [target, version],
                false => [target, String::new()],
            };
            self.stream.text.push(lines.concat());
        }
        let _ = writeln!(self.stream.text, "{OWN_START}\t{PREFIX}version {}", plan.version());
        if let Some(wave) = plan.wave {
            let _ = writeln!(self.stream.text, "\t{PREFIX}wave {}", wave.lanes());
        }
        if let Some(printer) = plan.printer.as_ref().filter(|printer| !printer.conventions.is_empty()) {
            let _ = writeln!(self.stream.text, "\t{PREFIX}filler {}", printer.conventions);
        }
        if plan.has_unpadded_branch {
            let _ = writeln!(self.stream.text, "\t{PREFIX}unpadded_branches");
        }
        self.stream.text.push(OWN_END);
        self.declare_all(|form| matches!(form, SymbolForm::External | SymbolForm::Common | SymbolForm::Lds));
    }

    pub(super) fn closing(&mut self) {
        let plan = self.plan;
        self.declare_all(|form| form == SymbolForm::Constant);
        if let Some(significant) = &plan.file.object.address_significant {
            self.stream.text.push("\n\t.addrsig\n");
            for &index in significant {
                let symbol = &plan.file.object.symbols[index as usize];
                self.stream.text.push("\t.addrsig_sym ");
                match symbol.place {
                    Place::Section(section) if symbol.kind == STT_SECTION => {
                        plan.push_place(&mut self.stream.text, section as usize, 0)
                    }
                    _ => push_label(&mut self.stream.text, &plan.file.labels.symbols[index as usize]),
                }
                self.stream.text.push("\n");
                self.stream.drain();
            }
        }
        let statements = plan.file.layout.statements();
        if !statements.is_empty() || !plan.origins.is_empty() {
            self.stream
                .text
                .push(["\n; How the file was laid out. An edit needs no change here.\n", OWN_START].concat());
            statements.iter().for_each(|statement| self.statement(statement));
            self.stream.text.push(if plan.origins.is_empty() { OWN_END } else { "" });
        }
    }

    /// Some of the origins, which end the layout.
    pub(super) fn origins(&mut self, indexes: Range<usize>) {
        let (plan, file) = (self.plan, &self.plan.file);
        for extent in &plan.origins[indexes.clone()] {
            // Bare bytes are assembled at address 0.
            let address = if plan.is_raw { 0 } else { file.addresses[extent.section] };
            self.statement(&extent.origin(&file.object, &file.labels, address).statement());
        }
        self.stream.text.push(if indexes.end == plan.origins.len() { OWN_END } else { "" });
    }

    fn enter(&mut self, index: usize) {
        let plan = self.plan;
        let (label, stated) = (&*plan.file.labels.sections[index], plan.stated(index));
        if matches!(label, b".text" | b".rodata" | b".data" | b".bss") {
            return self.stream.text.push([b"\t", label, b"\n"].concat());
        }
        self.stream.text.push("\t.section ");
        push_label(&mut self.stream.text, label);
        let letters: String = FLAG_LETTERS
            .iter()
            .filter(|row| stated.flags & LETTERED & row.1 != 0)
            .map(|row| char::from(row.0))
            .collect();
        let kind = type_name(stated.kind).unwrap_or("progbits");
        let _ = write!(self.stream.text, ",\"{letters}\",@{kind}");
        if stated.flags & SHF_MERGE != 0 {
            let _ = write!(self.stream.text, ",{}", stated.entry_size);
        }
        if let Some(group) = plan.section(index).group.map(|group| plan.file.object.groups[group as usize]) {
            self.stream.text.push(",");
            push_label(&mut self.stream.text, &plan.file.labels.symbols[group.signature as usize]);
            self.stream.text.push(if group.comdat { ",comdat" } else { "" });
        }
        self.stream.text.push("\n");
    }

    /// Whether `.p2align` fills a section of code with this word by itself.
    pub(super) fn is_usual_fill(&self, word: u32) -> bool {
        let decoded = self.plan.printer.as_ref().and_then(|printer| printer.isa.decode(&word.to_le_bytes()).ok());
        decoded.is_some_and(|found| found.operation() == Operation::SNop && found.immediate() == Some(0))
    }

    pub(super) fn unit_heading(&mut self, step: &UnitStep, unit: &SourceUnit) {
        let plan = self.plan;
        let starts_something =
            matches!(unit.contents, Contents::Function(_) | Contents::KernelCode) || unit.alignment > 1;
        if (starts_something || step.enters.is_some())
            && !matches!(unit.contents, Contents::Descriptor(_) if step.enters.is_some())
        {
            self.stream.text.push("\n");
        }
        if step.enters.is_some() {
            self.enter(unit.section);
        }
        if step.wave.is_some() || unit.pin.is_some() {
            if unit.pin.is_some() {
                self.stream.text.push(
                    "; This code computes addresses that no label follows. `gfxasm as` refuses an edit that would\n",
                );
                self.stream.text.push("; make them wrong, until the pin is taken out.\n");
            }
            self.stream.text.push(OWN_START);
            if let Some(wave) = step.wave {
                let _ = writeln!(self.stream.text, "\t{PREFIX}wave {}", wave.lanes());
            }
            unit.pin.iter().for_each(|pin| self.statement(&pin.statement()));
            self.stream.text.push(OWN_END);
        }
        let alignment = if step.enters == Some(true) { plan.alignment_of(unit.section) } else { unit.alignment };
        let fill = unit.padding.filter(|&word| plan.section(unit.section).is_code() && !self.is_usual_fill(word));
        let _ = match fill {
            Some(word) => writeln!(self.stream.text, "\t.p2alignl {}, {word:#x}", alignment.ilog2()),
            None if alignment > 1 => writeln!(self.stream.text, "\t.p2align {}", alignment.ilog2()),
            None => Ok(()),
        };
    }
}
