//! Checks what a source assembles to, and leads the findings back to its lines.

use std::collections::{HashMap, HashSet};

use gfxasm_asm::{Assembly, MappedStatement, Note, Product, SourceMap, SourcePlace};

use crate::{Checker, Located, Options, Report};

/// In a comment on an instruction's line, this and the names of rules silence those rules there.
pub const ALLOW_COMMENT: &str = "gfxasm-allow:";

#[derive(Debug)]
pub enum SourceError {
    /// It does not assemble. The diagnostics say why.
    Assembly(Box<Assembly>),
    /// Some of its instructions are wrong, as the diagnostics say. The report is of all the others.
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

/// Assembles a source, and gives `look` the object.
pub(crate) fn with_object<T>(
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
    look: impl FnOnce(&Checker, &LineFinder) -> Result<T, String>,
) -> Result<(T, Assembly), SourceError> {
    let assembler = gfxasm_asm::Options {
        product: Product::Relocatable,
        source_map: true,
        is_inspected: true,
        ..assembler.clone()
    };
    let assembly = gfxasm_asm::assemble(source, &assembler);
    let Some(map) = assembly.source_map.as_ref().filter(|_| !assembly.output.is_empty()) else {
        return Err(SourceError::Assembly(Box::new(assembly)));
    };
    let options = Options { wave: assembler.settings.stated_wave().or(options.wave), ..options.clone() };
    let checker = Checker::new(&assembly.output, &options).map_err(SourceError::Object)?;
    let seen = look(&checker, &LineFinder::new(map, &checker)).map_err(SourceError::Object)?;
    Ok((seen, assembly))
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
    let assembly = match with_object(source, assembler, options, report_with_lines) {
        Err(SourceError::Assembly(assembly)) => assembly,
        result => return result,
    };
    // No path is followed through bytes that are no instruction, so nothing is blamed on what a bad line should do.
    let lenient = gfxasm_asm::Options { skips_bad_instructions: true, ..assembler.clone() };
    let Ok((mut report, _)) = with_object(source, &lenient, options, report_with_lines) else {
        return Err(SourceError::Assembly(assembly));
    };
    let errors = assembly.diagnostics.iter().filter(|it| it.severity == gfxasm_asm::Severity::Error);
    let bad_lines: HashSet<_> =
        errors.filter_map(|it| it.place.as_ref()).map(|place| (&place.file, place.line)).collect();
    report
        .findings
        .retain(|located| located.at.place.as_ref().is_none_or(|it| !bad_lines.contains(&(&it.file, it.line))));
    Err(SourceError::Instructions(assembly, report))
}
