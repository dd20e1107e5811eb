//! The words that can come at a place, for the source's processor.

use std::collections::BTreeSet;
use std::ops::Range;

use gfxasm_analysis::{ALLOW_COMMENT, rules};
use gfxasm_descriptor::Field;
use gfxasm_isa::schema::{Kind, Slot, flag};
use gfxasm_isa::{Isa, Mnemonic, Spelled, Table, without_suffix};
use gfxasm_syntax::cursor::continues_name;

use super::Document;
use super::names::SymbolClass;
use super::tokens::TokenKind;
use crate::{Target, directives, summary_of};

/// A word to offer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Completion {
    /// What it is.
    pub kind: CompletionKind,
    /// What is put in.
    pub word: String,
    /// What it does, in a line.
    pub summary: Option<String>,
}

/// What a [`Completion`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it")]
pub enum CompletionKind {
    Parameter,
    Modifier,
    /// A name that an operand or a directive takes, such as a hardware register or a target.
    Value,
    Macro,
    Instruction,
    Directive,
    Constant,
    Label,
    Register,
}

fn plain(kind: CompletionKind, word: impl Into<String>) -> Completion {
    Completion { kind, word: word.into(), summary: None }
}

/// The instructions of a processor. One whose suffix only picks an encoding is there once `typed` has the rest.
fn instructions(isa: Isa, typed: &str) -> impl Iterator<Item = &'static str> {
    let own = Mnemonic::all().filter(move |&mnemonic| isa.forms(mnemonic).len() > 0).map(|it| it.name().text());
    own.filter(|name| without_suffix(name) == *name || typed.starts_with(without_suffix(name)))
}

/// The words that a slot is written with. After `key:` or `key(`, those are the names that it takes there.
fn words_of(isa: Isa, slot: &Slot, key: Option<&str>) -> Vec<Completion> {
    let values = |names: &'static [gfxasm_isa::schema::Named]| {
        names.iter().map(|it| plain(CompletionKind::Value, it.name.text())).collect()
    };
    let modifiers = |words: &[&str]| words.iter().map(|&word| plain(CompletionKind::Modifier, word)).collect();
    let (name, table) = (slot.name.text(), || isa.numbered_names(slot.table));
    match (slot.kind, key) {
        _ if slot.has(flag::EXTENSION) => Vec::new(),
        (Kind::Choice | Kind::Dim | Kind::TemporalHint, Some(key)) if key == name => values(table()),
        (Kind::HardwareRegister, Some("hwreg")) => values(isa.names(Table::HardwareRegisters)),
        (Kind::Message, Some("sendmsg")) => values(isa.names(Table::Messages)),
        (Kind::Delay, Some("instskip")) => values(isa.names(Table::Skips)),
        (Kind::Delay, Some(_)) => values(isa.names(Table::Delays)),
        (_, Some(_)) => Vec::new(),
        (Kind::Name | Kind::Counters | Kind::DppControl, _) => values(table()),
        (Kind::HardwareRegister, _) => modifiers(&["hwreg"]),
        (Kind::Message, _) => modifiers(&["sendmsg"]),
        (Kind::Delay, _) => modifiers(&["instid0", "instskip", "instid1"]),
        (Kind::OutputScale, _) => modifiers(&["mul:", "div:"]),
        (Kind::Flag | Kind::Word, _) => modifiers(&[name]),
        _ if slot.is_modifier() => modifiers(&[&format!("{name}:")]),
        _ => Vec::new(),
    }
}

impl Document<'_> {
    /// The start of a word that ends at an offset, and all that could stand there. The editor narrows them down.
    pub fn completions(&self, offset: usize) -> (Range<usize>, Vec<Completion>) {
        let (contents, tokens) = (self.text.contents(), self.text.tokens());
        let offset = contents.floor_char_boundary(offset);
        let line = &contents[self.text.line(self.text.line_at(offset)).start..offset];
        let start_of = |is_part: &dyn Fn(char) -> bool| offset - (line.len() - line.trim_end_matches(is_part).len());
        let start = start_of(&|it| it.is_ascii() && continues_name(it as u8));
        let before = &line[..line.len() - (offset - start)];
        let around =
            offset.checked_sub(1).and_then(|last| tokens.at(last).filter(|&it| tokens.all[it].bytes().end > last));
        let (start, all): (usize, BTreeSet<Completion>) = match around
            .map(|index| (tokens.all[index].kind, self.text.head_word(index)))
        {
            Some((TokenKind::Comment, _)) if line.contains(ALLOW_COMMENT) => {
                let rule = |it: &gfxasm_analysis::Rule| Completion {
                    summary: Some(it.summary.into()),
                    ..plain(CompletionKind::Value, it.name)
                };
                (start_of(&|it| it.is_ascii_alphanumeric() || it == '-'), rules::all().into_iter().map(rule).collect())
            }
            Some((TokenKind::Quoted, ".amdgcn_target")) if line.matches('"').count() == 1 => {
                let target = |it: Target| plain(CompletionKind::Value, format!("amdgcn-amd-amdhsa--{it}"));
                (start_of(&|it| it != '"'), Target::all().map(target).collect())
            }
            Some((TokenKind::Comment | TokenKind::Quoted | TokenKind::Number, _)) => (start, BTreeSet::new()),
            _ if before.ends_with('\\') => {
                let parameters = tokens.scopes_at(offset).flat_map(|scope| &scope.parameters);
                (start, parameters.map(|&it| plain(CompletionKind::Parameter, self.text.word(it))).collect())
            }
            _ => (start, self.words_after(start - before.len()..start, &contents[start..offset])),
        };
        (start..offset, all.into_iter().collect())
    }

    /// `before` is the line up to the word.
    fn words_after(&self, before: Range<usize>, typed: &str) -> BTreeSet<Completion> {
        let (tokens, isa) = (self.text.tokens(), self.unit.isa());
        let is_code = |&index: &usize| {
            !matches!(tokens.all[index].kind, TokenKind::Comment | TokenKind::Label | TokenKind::NumericLabel)
        };
        let directive = (0..tokens.within(&before).start).rev().find(|&it| tokens.all[it].kind == TokenKind::Directive);
        let block = directive.map_or("", |it| self.text.word(it));
        if block.starts_with(".amd") && block.ends_with("_metadata") {
            return BTreeSet::from([plain(CompletionKind::Directive, format!(".end_{}", &block[1..]))]);
        }
        let written = self.text.contents()[before.clone()].trim_end();
        let Some(last) = tokens.within(&before).rfind(is_code).filter(|_| !written.ends_with("::")) else {
            let is_in_descriptor = block.starts_with(".amdhsa_") && block != ".amdhsa_code_object_version";
            return self.first_words(typed, is_in_descriptor);
        };
        let (head, mut all) = (self.text.head_word(last), BTreeSet::new());
        let forms = self.unit.forms(head);
        let is_keyed = tokens.all[last].kind == TokenKind::Modifier && written.ends_with([':', '(']);
        let key = is_keyed.then(|| self.text.word(last));
        let is_index = written.matches('[').count() > written.matches(']').count();
        if let Some(isa) = isa.filter(|_| !is_index) {
            let slots = forms.iter().flat_map(|form| form.operands().chain(form.modifiers()));
            all.extend(slots.flat_map(|slot| words_of(isa, slot, key)));
            if key.is_some() && !all.is_empty() {
                return all;
            }
            let takes_registers = forms.iter().any(|form| form.operands().any(|slot| slot.kind == Kind::Register));
            if key.is_none() && (takes_registers || self.unit.macro_named(head).is_some()) {
                all.extend(isa.specials().iter().map(|it| plain(CompletionKind::Register, it.name.text())));
            }
        }
        if let Some((home, scope)) = self.unit.macro_named(head).filter(|_| !is_index && key.is_none()) {
            all.extend(
                scope.parameters.iter().map(|&it| plain(CompletionKind::Parameter, format!("{}=", home.word(it)))),
            );
        }
        let is_branch = forms.iter().any(|form| form.operands().any(|slot| slot.kind == Kind::Branch));
        all.extend(self.unit.names().symbols.iter().filter_map(|(name, &class)| match class {
            SymbolClass::Constant => (!is_branch).then(|| plain(CompletionKind::Constant, name)),
            _ => (!is_index && key.is_none()).then(|| plain(CompletionKind::Label, name)),
        }));
        all
    }

    fn first_words(&self, typed: &str, is_in_descriptor: bool) -> BTreeSet<Completion> {
        let (settings, mut all) = (self.unit.settings(), BTreeSet::new());
        let belongs = |name: &str| {
            let fields =
                Vec::from_iter(Field::ALL.iter().filter(|field| name.strip_prefix(".amdhsa_") == Some(field.name())));
            match is_in_descriptor {
                true if name == ".end_amdhsa_kernel" => true,
                true => fields.iter().any(|field| settings.is_none_or(|it| field.is_on(it.processor()))),
                false => fields.is_empty(),
            }
        };
        if is_in_descriptor || typed.is_empty() || typed.starts_with('.') {
            let directive = |(word, summary): (String, &str)| Completion {
                kind: CompletionKind::Directive,
                word,
                summary: Some(summary.into()),
            };
            all.extend(directives().filter(|(name, _)| belongs(name)).map(directive));
        }
        if is_in_descriptor {
            return all;
        }
        all.extend(self.unit.names().macros.keys().map(|name| plain(CompletionKind::Macro, name)));
        let target = settings.map(|it| Target(it.id));
        let own =
            self.unit.isa().filter(|_| !typed.starts_with('.')).into_iter().flat_map(|isa| instructions(isa, typed));
        all.extend(
            own.map(|name| Completion {
                summary: summary_of(name, target),
                ..plain(CompletionKind::Instruction, name)
            }),
        );
        all
    }
}
