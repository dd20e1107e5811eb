//! Checks what a source assembles to, and leads the findings back to its lines.

use std::collections::HashMap;

use gfxasm_asm::{Assembly, MappedStatement, Note, Product, SourceMap, SourcePlace};

use crate::editing::{look_at, report_so_far};
use crate::{Checker, Located, Options, Report};

/// In a comment on an instruction's line, this and the names of rules silence those rules there.
pub const ALLOW_COMMENT: &str = "gfxasm-allow:";

#[derive(Debug)]
pub enum SourceError {
    /// It does not assemble. The diagnostics say why.
    Assembly(Box<Assembly>),
    /// Some of its statements are wrong, as the diagnostics say. The report is of all the others.
    Instructions(Box<Assembly>, Report),
    /// What it assembles to cannot be checked.
    Object(String),
}

/// Leads from the sections of an object back to its source.
pub struct LineFinder<'a> {
    map: &'a SourceMap,
    /// For each code section of the file, its number in the map.
    sections: HashMap<u32, u32>,
}

impl<'a> LineFinder<'a> {
    pub(crate) fn new(map: &'a SourceMap, checker: &Checker) -> LineFinder<'a> {
        // Sections of one name are in the same order in both.
        let mut by_name = HashMap::<&[u8], Vec<u32>>::new();
        for (number, name) in map.sections().iter().enumerate().rev() {
            by_name.entry(name).or_default().push(number as u32);
        }
        let sections = checker.summary.elf.sections.iter();
        let sections = sections.filter_map(|section| Some((section.index, by_name.get_mut(section.name)?.pop()?)));
        LineFinder { map, sections: sections.collect() }
    }

    /// Each section of the file, with its number in the map.
    pub fn sections(&self) -> &HashMap<u32, u32> {
        &self.sections
    }

    pub fn statements(&self, section: u32) -> &[MappedStatement] {
        self.sections.get(&section).map_or(&[], |&number| self.map.statements(number))
    }

    pub fn locate(&self, section: u32, address: u64) -> Option<(SourcePlace, Vec<Note>)> {
        self.map.locate(*self.sections.get(&section)?, address)
    }
}

/// Whether a comment on its line silences a finding.
pub fn is_allowed(located: &Located) -> bool {
    let calls = located.at.chain.iter().filter_map(|note| note.place.as_ref());
    let lists = located.at.place.iter().chain(calls).filter_map(|place| place.text.split_once(ALLOW_COMMENT));
    let mut names = lists.flat_map(|(_, list)| list.split(|it: char| !it.is_ascii_alphanumeric() && it != '-'));
    names.any(|name| located.finding.rule.answers_to(name))
}

fn assemble(source: &[u8], assembler: &gfxasm_asm::Options) -> Assembly {
    let product = Product::Relocatable;
    gfxasm_asm::assemble(
        source,
        &gfxasm_asm::Options { product, source_map: true, is_inspected: true, ..assembler.clone() },
    )
}

/// Assembles a source, and gives `look` the object.
pub(crate) fn with_object<T>(
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
    look: impl FnOnce(&Checker, &LineFinder) -> Result<T, String>,
) -> Result<(T, Assembly), SourceError> {
    let assembly = assemble(source, assembler);
    let options = Options { wave: assembler.settings.stated_wave().or(options.wave), ..options.clone() };
    match look_at(&assembly, &options, look) {
        Some(seen) => Ok((seen.map_err(SourceError::Object)?, assembly)),
        None => Err(SourceError::Assembly(Box::new(assembly))),
    }
}

pub(crate) fn report_with_lines(checker: &Checker, lines: &LineFinder) -> Result<Report, String> {
    let mut report = checker.report()?;
    for Located { section, at, related, .. } in &mut report.findings {
        for spot in [at].into_iter().chain(related) {
            if let Some((place, chain)) = lines.locate(*section, spot.address) {
                (spot.place, spot.chain) = (Some(place), chain);
            }
        }
    }
    report.findings.retain(|located| !is_allowed(located));
    Ok(checker.without_baseline(report))
}

/// Checks a source. The assembly has the assembler's own warnings.
pub fn check_source(
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
) -> Result<(Report, Assembly), SourceError> {
    let assembler = gfxasm_asm::Options { goes_on_after_errors: true, ..assembler.clone() };
    let assembly = assemble(source, &assembler);
    let options = Options { wave: assembler.settings.stated_wave().or(options.wave), ..options.clone() };
    match (look_at(&assembly, &options, |checker, lines| report_so_far(&assembly, checker, lines)), assembly.failed) {
        (Some(Ok(report)), false) => Ok((report, assembly)),
        (Some(Ok(report)), true) => Err(SourceError::Instructions(Box::new(assembly), report)),
        (Some(Err(why)), false) => Err(SourceError::Object(why)),
        _ => Err(SourceError::Assembly(Box::new(assembly))),
    }
}
