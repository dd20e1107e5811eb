//! What is said about the word under the pointer, in Markdown.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use gfxasm_analysis::ALLOW_COMMENT;
use gfxasm_codeobj::{Elf, Place};

use super::Document;
use super::markdown::{block, inline};
use super::names::{Referent, SymbolClass};
use super::text::Text;
use super::tokens::TokenKind;
use crate::{ExplainOptions, ExplanationKind, Target, Wave, explain};

/// The most lines that are quoted of a comment or an expansion.
const QUOTED_LINES: usize = 12;

fn number(value: i64) -> String {
    if (-9..=9).contains(&value) { value.to_string() } else { format!("{value} ({value:#x})") }
}

/// A line with the comment lines right above it.
fn with_comment(text: &Text, offset: usize) -> String {
    let (line, tokens) = (text.line_at(offset), text.tokens());
    let is_comment = |&above: &usize| {
        let on_line = &tokens.all[tokens.within(&text.line(above))];
        !on_line.is_empty() && on_line.iter().all(|token| token.kind == TokenKind::Comment)
    };
    let first = (0..line).rev().take(QUOTED_LINES).take_while(is_comment).last().unwrap_or(line);
    block(&Vec::from_iter((first..=line).map(|line| text.contents()[text.line(line)].trim())).join("\n"))
}

impl Document<'_> {
    /// The word at an offset, and what there is to say about it.
    pub fn hover(&self, offset: usize) -> Option<(Range<usize>, String)> {
        let index = self.text.tokens().at(offset)?;
        let (token, word) = (self.text.tokens().all[index], self.text.word(index));
        let line = self.text.line_at(token.bytes().start);
        let paragraphs = match (self.unit.referent(self.text, index), token.kind) {
            (_, TokenKind::Comment) => return self.about_rule(token.bytes(), offset),
            (Some(Referent::Symbol(name)), _) => self.about_symbol(index, name),
            (Some(Referent::Macro(name)), _) => {
                let (home, scope) = self.unit.macro_named(name)?;
                let is_call = token.head() == index;
                [with_comment(home, scope.bytes.start)]
                    .into_iter()
                    .chain(self.expansion(line).filter(|_| is_call))
                    .collect()
            }
            (Some(Referent::Parameter(file, parameter)), _) => {
                let home = self.unit.file(file)?;
                let header = with_comment(home, home.name_bytes(parameter).start);
                [header]
                    .into_iter()
                    .chain(
                        self.expansion(line)
                            .filter(|_| token.kind != TokenKind::Parameter && token.kind != TokenKind::Name),
                    )
                    .collect()
            }
            (Some(Referent::NumericLabel(_, label)), _) => {
                self.about_label(self.text, self.text.name_bytes(label).start)
            }
            (_, TokenKind::Register) => self.about_register(index),
            (_, TokenKind::Mnemonic) => self.about_instruction(word, line),
            (_, TokenKind::Directive) => self.explanation(word, ExplanationKind::Directive).into_iter().collect(),
            (_, TokenKind::Modifier) => self.about_waits(line),
            (_, TokenKind::Fragment) => self.expansion(line).into_iter().collect(),
            _ => return None,
        };
        (!paragraphs.is_empty()).then(|| (token.bytes(), paragraphs.join("\n\n")))
    }

    fn explanation(&self, name: &str, kind: ExplanationKind) -> Option<String> {
        let settings = self.unit.settings();
        let options =
            ExplainOptions { target: settings.map(|it| Target(it.id)), wave: settings.map(|it| Wave::of(it.wave())) };
        explain(name, &options).ok().filter(|it| it.kind == kind).map(|it| it.markdown())
    }

    /// A rule's name in a comment that allows it.
    fn about_rule(&self, comment: Range<usize>, offset: usize) -> Option<(Range<usize>, String)> {
        let (before, after) = self.text.contents()[comment.clone()].split_at_checked(offset - comment.start)?;
        let is_part = |it: char| it.is_ascii_alphanumeric() || it == '-';
        let bytes = comment.start + before.trim_end_matches(is_part).len()
            ..comment.end - after.trim_start_matches(is_part).len();
        let name = before.contains(ALLOW_COMMENT).then(|| &self.text.contents()[bytes.clone()])?;
        Some((bytes, self.explanation(name, ExplanationKind::Rule)?))
    }

    /// What is true here comes right after the summary, and the reference after that.
    fn about_instruction(&self, mnemonic: &str, line: usize) -> Vec<String> {
        let explanation = self.explanation(mnemonic, ExplanationKind::Instruction).unwrap_or_default();
        let (summary, reference) = explanation.split_at(explanation.find("\n\n**").unwrap_or(explanation.len()));
        let here = self.about_waits(line).into_iter().chain(self.about_liveness(line));
        [summary.into()]
            .into_iter()
            .chain(here)
            .chain([reference.trim().into()])
            .filter(|it: &String| !it.is_empty())
            .collect()
    }

    /// The instructions that a line makes, with the values of its names filled in.
    fn expansion(&self, line: usize) -> Option<String> {
        let made = self.unit.made_by(self.text, line..line + 1);
        let more = made.len().checked_sub(QUOTED_LINES + 1).map(|more| format!("; and {} more", more + 1));
        let lines = Vec::from_iter(made.iter().take(QUOTED_LINES).map(|it| it.function.printed(it.node)).chain(more));
        (!lines.is_empty()).then(|| format!("This line makes:\n{}", block(&lines.join("\n"))))
    }

    fn about_symbol(&self, index: usize, name: &str) -> Vec<String> {
        let (token, mut paragraphs) = (self.text.tokens().all[index], Vec::new());
        let Some(&class) = self.unit.names().symbols.get(name) else { return Vec::new() };
        let definitions = self.definitions(token.bytes().start);
        // Of several assignments, the last one above is most likely the one that holds.
        let above = definitions
            .iter()
            .rfind(|it| it.text.identity == self.text.identity && it.bytes.start <= token.bytes().start);
        let definition = above.or(definitions.first());
        if class == SymbolClass::Constant {
            paragraphs.extend(self.values(name, token.bytes().start));
        }
        paragraphs.extend(definition.map(|it| with_comment(&it.text, it.bytes.start)));
        match definition {
            Some(label) if class != SymbolClass::Constant => {
                paragraphs.extend(self.about_label(&label.text, label.bytes.start))
            }
            _ => paragraphs
                .extend(self.register_around(index).into_iter().flat_map(|register| self.about_register(register))),
        }
        paragraphs
    }

    /// The values that a symbol has where it is written at `start`, or else anywhere.
    fn values(&self, name: &str, start: usize) -> Option<String> {
        let all = self.unit.occurrences(name).values;
        let is_here = |place: &gfxasm_asm::SourcePlace| {
            self.unit.excerpt(place).is_some_and(|it| it.text.identity == self.text.identity && it.bytes.start == start)
        };
        let (is_met_here, mut seen) = (all.iter().any(|(place, _)| is_here(place)), HashSet::new());
        let values = all.iter().filter(|(place, _)| !is_met_here || is_here(place)).flat_map(|(_, values)| values);
        let values: Vec<i64> = values.copied().filter(|&value| seen.insert(value)).collect();
        let shown = gfxasm_asm::Occurrences::VALUES - 1;
        let text = match values[..] {
            // One that depends on labels has its value only in the end.
            [] => {
                let symbols = Elf::parse(&self.unit.assembly.output).and_then(|elf| elf.symbols()).ok()?;
                number(
                    symbols.iter().find(|it| it.name == name.as_bytes() && it.place == Place::Absolute)?.value as i64,
                )
            }
            [value] => number(value),
            _ => {
                let listed =
                    values.iter().take(shown).map(i64::to_string).chain((values.len() > shown).then(|| "…".into()));
                Vec::from_iter(listed).join(", ") + if is_met_here { " in turn" } else { " in other places" }
            }
        };
        Some(format!("{} = {text}", inline(name)))
    }

    /// The register in whose brackets a token stands.
    fn register_around(&self, index: usize) -> Option<usize> {
        let tokens = &self.text.tokens().all;
        let register = (tokens[index].head()..index).rfind(|&other| tokens[other].kind == TokenKind::Register)?;
        let between = &self.text.contents()[tokens[register].bytes().end..tokens[index].bytes().start];
        (between.starts_with('[') && !between.contains(']')).then_some(register)
    }

    /// Where a label lies, and the loop that starts there.
    fn about_label(&self, text: &Arc<Text>, offset: usize) -> Vec<String> {
        let tokens = text.tokens();
        let later = tokens.all.iter().enumerate().skip(tokens.at(offset).unwrap_or(tokens.all.len()));
        // Data and padding come between the label and the next instruction; these directives make no bytes.
        let is_silent = |word: &str| [".loc", ".cfi_", ".set", ".file"].iter().any(|it| word.starts_with(it));
        let mut heads = later.filter(|&(index, token)| {
            token.kind == TokenKind::Mnemonic || (token.kind == TokenKind::Directive && !is_silent(text.word(index)))
        });
        let next = heads.next().filter(|(_, token)| token.kind == TokenKind::Mnemonic);
        let made = next
            .map(|(_, token)| text.line_at(token.bytes().start))
            .map(|line| self.unit.made_by(text, line..line + 1));
        let Some(&first) = made.iter().flatten().next() else { return Vec::new() };
        let decoded = &first.function.decoded;
        let distance = decoded.nodes[first.node].address - decoded.addresses.start;
        let place = match &first.function.name[..] {
            "" => format!("At {:#x}.", decoded.nodes[first.node].address),
            name => format!("At {} + {distance:#x}.", inline(name)),
        };
        [place].into_iter().chain(self.about_loop(first, true)).collect()
    }
}
