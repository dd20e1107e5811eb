//! The pass over all code, which finds its functions and its conventions.

use gfxasm_codeobj::Elf;
use gfxasm_flow::{Code, Function, Program};
use gfxasm_isa::Isa;
use gfxasm_syntax::{Printer, Survey};
use gfxasm_target::Settings;

pub struct Reading<'a> {
    /// In the order of their numbers.
    sections: Vec<Code<'a>>,
    pub functions: Vec<Function<'a>>,
    pub printer: Printer,
}

impl<'a> Reading<'a> {
    /// `sections` belong to `file` unless they are bare code.
    pub fn of(sections: Vec<Code<'a>>, file: Option<&Elf<'a>>, settings: &Settings, threads: usize) -> Reading<'a> {
        let isa = Isa::new(settings.processor()).with_wave(settings.wave()).with_halves(true);
        let symbols = file.and_then(|elf| elf.symbols().ok()).unwrap_or_default();
        let file = file.map(|elf| (elf, &symbols[..]));
        let (program, tallies) = Program::surveyed(&sections, file, isa, threads.max(1), Survey::add);
        let mut survey = Survey::default();
        tallies.iter().for_each(|tally| survey.merge(tally));
        let printer = Printer { conventions: survey.conventions(), ..Printer::new(isa) };
        Reading { sections, functions: program.functions, printer }
    }

    /// Of the sections as the file lists them, which nearly always are those that the source will have.
    pub fn of_file(elf: &Elf<'a>, settings: &Settings, threads: usize) -> Option<Reading<'a>> {
        let sections = Code::all(elf);
        // Sections that overlap could add up to any size.
        let size = sections.iter().fold(0, |size: usize, code| size.saturating_add(code.bytes.len()));
        (size <= elf.bytes.len()).then(|| Reading::of(sections, Some(elf), settings, threads))
    }

    pub fn is_of(&self, sections: &[Code]) -> bool {
        let identity = |code: &Code| (code.section, code.address, code.bytes.as_ptr_range());
        self.sections.iter().map(identity).eq(sections.iter().map(identity))
    }
}
