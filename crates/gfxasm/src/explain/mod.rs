//! `explain`: what an instruction, a rule or a directive is.
//!
//! Nothing is known here. An instruction's facts come from the description, a rule's from the checker and a directive's
//! from the assembler, and this module puts them into words.

mod instruction;
mod lanes;
mod syntax;

use std::fmt;

use gfxasm_analysis::{Rule, rules};
use gfxasm_asm::DirectiveHelp;
use gfxasm_codeobj::Printable;
use gfxasm_descriptor::Field;
use gfxasm_isa::{Isa, Mnemonic, Spelled};
use gfxasm_render::json::{self, List};
use gfxasm_render::object;
use gfxasm_target::Processor;

use crate::{Error, Result, Target, Wave};

/// The width at which paragraphs are broken.
const WIDTH: usize = 100;

/// The options of [`explain`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExplainOptions {
    /// The processor whose forms and costs are shown. Without one, a common one that has the instruction.
    pub target: Option<Target>,
    /// By default the processor's usual size.
    pub wave: Option<Wave>,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExplanationKind {
    /// An instruction.
    Instruction,
    /// A rule of `check`.
    Rule,
    /// A directive of the assembler.
    Directive,
}

/// What [`explain`] gives. It displays as the command prints it. The wording may change between versions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// What the name stands for.
    pub kind: ExplanationKind,
    /// As it is usually written.
    pub name: String,
    /// For an instruction: the processor that the sections are about.
    pub processor: Option<&'static str>,
    /// One line.
    pub summary: String,
    /// None is empty.
    pub sections: Vec<ExplanationSection>,
}

/// One part of an [`Explanation`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExplanationSection {
    /// Such as `Operands` or `Cost`.
    pub heading: &'static str,
    /// Laid out for a font of fixed width.
    pub lines: Vec<String>,
}

/// `gfxasm explain`: an instruction under any of its names, a rule of `check`, or a directive.
///
/// ```
/// let mut options = gfxasm::ExplainOptions::default();
/// options.target = Some("gfx942".parse()?);
/// let explanation = gfxasm::explain("ds_load_b128", &options)?;
/// assert_eq!(explanation.summary, "Loads d from LDS.");
/// assert!(explanation.to_string().contains("ds_read_b128"));
/// # Ok::<(), gfxasm::Error>(())
/// ```
pub fn explain(name: &str, options: &ExplainOptions) -> Result<Explanation> {
    // A finding shows its rule in brackets, and a message shows an instruction between backticks.
    let name = name.trim().trim_matches(['[', ']', '`']).to_ascii_lowercase();
    let processor = options.target.map(|target| target.0.processor);
    let wave = options.wave.map(|wave| wave.on(processor)).transpose()?;
    // Instructions come last, since ruling them out takes a search of every processor.
    let found = of_directive(&format!(".{}", name.trim_start_matches('.')))
        .or_else(|| rules::named(&name).into_iter().min_by_key(|rule| rule.name != name).map(of_rule))
        .or_else(|| instruction::explain(&name, processor, wave));
    found.ok_or_else(|| unknown(&name))
}

/// The [`Explanation::summary`] alone, which is far quicker.
pub fn summary_of(name: &str, target: Option<Target>) -> Option<String> {
    let name = name.to_ascii_lowercase();
    if let Some(mnemonic) = Mnemonic::find(name.as_bytes()) {
        let own = target.map(|target| Isa::new(target.0.processor));
        let mut isas = own.into_iter().chain(Isa::of_each_set()).flat_map(Isa::modes);
        return Some(isas.find_map(|isa| isa.forms(mnemonic).next())?.summary());
    }
    let directive = DirectiveHelp::of(&name).map(|help| help.summary);
    directive.or_else(|| Some(rules::named(&name).first()?.summary)).map(String::from)
}

/// Every directive, with its dot, and what it does.
pub fn directives() -> impl Iterator<Item = (String, &'static str)> {
    DirectiveHelp::all().flat_map(|help| help.names().map(move |name| (name.into(), help.summary)))
}

fn of_rule(rule: &Rule) -> Explanation {
    let mut explanation = Explanation::new(ExplanationKind::Rule, rule.name, rule.summary.into());
    for (heading, paragraphs) in rule.details() {
        explanation.add(heading, paragraphs.iter().flat_map(|paragraph| wrapped(paragraph)));
    }
    explanation
}

fn of_directive(name: &str) -> Option<Explanation> {
    let help = DirectiveHelp::of(name)?;
    let mut explanation = Explanation::new(ExplanationKind::Directive, name, help.summary.into());
    explanation.add("Syntax", [format!("{name} {}", help.operands).trim_end().into()]);
    let is_named = |field: &&Field| name.strip_prefix(".amdhsa_") == Some(field.name());
    let fields: Vec<&Field> = Field::ALL.iter().filter(is_named).collect();
    explanation.add("Processors", wrapped(&processors(|processor| fields.iter().any(|it| it.is_on(processor)))));
    explanation.add("See also", wrapped(&Vec::from_iter(help.names().filter(|other| *other != name)).join(" ")));
    Some(explanation)
}

fn unknown(name: &str) -> Error {
    const MOST_EDITS: usize = 3;
    let mnemonics = Mnemonic::all().map(|mnemonic| mnemonic.name().text());
    let others = rules::all().into_iter().map(|rule| rule.name).chain(DirectiveHelp::all().flat_map(|it| it.names()));
    let known: Vec<&str> = mnemonics.chain(others).collect();
    let near = known.iter().filter(|known| known.len().abs_diff(name.len()) <= MOST_EDITS);
    let nearest = near.map(|known| (strsim::levenshtein(name, known), known)).min();
    let longer = known.iter().filter(|known| name.len() > 2 && known.starts_with(name)).min_by_key(|known| known.len());
    let guess = longer.or(nearest.filter(|&(edits, _)| edits <= MOST_EDITS.min(name.len() / 2)).map(|it| it.1));
    let guess = guess.map_or(String::new(), |known| format!("; did you mean `{known}`?"));
    Error::input(format_args!("`{}` is no instruction, rule or directive{guess}", Printable(name.as_bytes())))
}

/// The processors that have something, with three or more in a row as a range. Generic targets are left out.
fn processors(has: impl Fn(Processor) -> bool) -> String {
    let all: Vec<(Processor, bool)> = Processor::all().filter(|it| !it.is_generic()).map(|it| (it, has(it))).collect();
    let run = |run: &[(Processor, bool)]| match run {
        [(first, _), _, .., (last, _)] => format!("{first} to {last}"),
        _ => Vec::from_iter(run.iter().map(|it| it.0.name())).join(", "),
    };
    Vec::from_iter(all.chunk_by(|one, next| one.1 == next.1).filter(|run| run[0].1).map(run)).join(", ")
}

/// A paragraph as lines, of which all but the first are indented.
fn wrapped(paragraph: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            Some(_) => lines.push(format!("  {word}")),
            None => lines.push(word.into()),
        }
    }
    lines
}

/// Pairs as lines, with the second parts one below the other.
fn aligned(rows: &[(String, String)]) -> Vec<String> {
    let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    rows.iter().map(|(left, right)| format!("{left:width$}  {right}").trim_end().into()).collect()
}

impl Explanation {
    fn new(kind: ExplanationKind, name: &str, summary: String) -> Explanation {
        Explanation { kind, name: name.into(), processor: None, summary, sections: Vec::new() }
    }

    fn add(&mut self, heading: &'static str, lines: impl IntoIterator<Item = String>) {
        let lines = Vec::from_iter(lines);
        self.sections.extend((!lines.is_empty()).then_some(ExplanationSection { heading, lines }));
    }

    fn on_processor(&self) -> String {
        self.processor.map_or(String::new(), |name| format!(" on {name}"))
    }

    /// For an editor's hover.
    pub fn markdown(&self) -> String {
        let summary = match self.kind {
            // A formula's `*`, `<` and `~` would be markup.
            ExplanationKind::Instruction => format!("```text\n{}\n```", wrapped(&self.summary).join("\n")),
            _ => self.summary.clone(),
        };
        let section =
            |it: &ExplanationSection| format!("\n**{}**\n```text\n{}\n```\n", it.heading, it.lines.join("\n"));
        let sections: String = self.sections.iter().map(section).collect();
        format!("`{}`{}\n\n{summary}\n{sections}", self.name, self.on_processor())
    }

    /// What `gfxasm explain --json` prints.
    pub fn to_json(&self) -> String {
        json::to_string(&object! {
            schema: 1,
            kind: format!("{:?}", self.kind).to_lowercase(),
            name: &self.name,
            processor: self.processor,
            summary: &self.summary,
            sections: List(self.sections.iter().map(|it| object! {heading: it.heading, lines: &it.lines})),
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}{}\n  {}", self.name, self.on_processor(), self.summary)?;
        for ExplanationSection { heading, lines } in &self.sections {
            writeln!(formatter, "\n{heading}")?;
            lines.iter().try_for_each(|line| writeln!(formatter, "  {line}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_directives_and_a_sample_of_mnemonics_are_explained() {
        let mnemonics = Mnemonic::all().step_by(23).map(|mnemonic| mnemonic.name().text().to_owned());
        let others = rules::all().into_iter().map(|rule| rule.name.into()).chain(directives().map(|it| it.0));
        for name in mnemonics.chain(others) {
            let explanation = explain(&name, &ExplainOptions::default()).unwrap();
            assert!(explanation.summary.len() > 2 && !explanation.summary.contains('{'), "{name}");
            assert!(!explanation.sections.is_empty() && summary_of(&name, None).is_some(), "{name}");
        }
    }
}
