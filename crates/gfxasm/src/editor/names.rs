//! What a written name stands for, and where else it is written.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use gfxasm_codeobj::consts::{STT_FILE, STT_SECTION};
use gfxasm_codeobj::{Elf, Place};
use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Form, Isa, Mnemonic, Spelled};

use super::Document;
use super::text::{Excerpt, Text};
use super::tokens::{Scope, TokenKind};
use super::unit::Unit;

/// Of two that apply to a name, the later one holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolClass {
    Constant,
    Label,
    Function,
    Kernel,
}

/// What the files of a unit define, whether or not the lines are assembled.
#[derive(Default)]
pub struct Names {
    pub symbols: HashMap<String, SymbolClass>,
    /// The first definition of each: an index of [`Unit::files`], and one of that file's scopes.
    pub macros: HashMap<String, (usize, usize)>,
    /// Whether parameters can be written without their backslash.
    has_bare_parameters: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent<'a> {
    Symbol(&'a str),
    Macro(&'a str),
    /// These two by the identity of their file, and the index of the token that defines them.
    Parameter(&'a Path, usize),
    NumericLabel(&'a Path, usize),
}

/// A place where a name is written.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The name alone, without a backslash or a colon.
    pub at: Excerpt,
    /// Whether it defines or sets the name.
    pub is_definition: bool,
}

impl Text {
    pub(super) fn word(&self, token: usize) -> &str {
        &self.contents()[self.tokens().all[token].bytes()]
    }

    /// The part of a token that all references to the same thing share.
    pub(super) fn name_bytes(&self, token: usize) -> std::ops::Range<usize> {
        let token = &self.tokens().all[token];
        let bytes = token.bytes();
        bytes.start + usize::from(token.kind == TokenKind::Argument)
            ..bytes.end - usize::from(token.kind == TokenKind::NumericUse)
    }

    pub(super) fn name(&self, token: usize) -> &str {
        &self.contents()[self.name_bytes(token)]
    }

    /// The first word of a token's statement. A statement that starts with a sign has none of its own.
    pub(super) fn head_word(&self, token: usize) -> &str {
        self.word(self.tokens().all[token].head())
    }
}

impl Names {
    fn add(&mut self, name: &str, class: SymbolClass) {
        match self.symbols.get_mut(name) {
            Some(known) => *known = class.max(*known),
            None => drop(self.symbols.insert(name.into(), class)),
        }
    }

    fn of(unit: &Unit) -> Names {
        let mut names = Names::default();
        for (file, text) in unit.files.iter().enumerate() {
            let tokens = text.tokens();
            for (index, token) in tokens.all.iter().enumerate() {
                let operand = |nth: usize| {
                    tokens.all.get(index + nth).filter(|it| it.head() == index).map(|_| text.word(index + nth))
                };
                match (token.kind, text.word(index)) {
                    (TokenKind::Label, name) => names.add(name, SymbolClass::Label),
                    (TokenKind::Assigned, name) if name != "." => names.add(name, SymbolClass::Constant),
                    (TokenKind::Directive, ".altmacro") => names.has_bare_parameters = !unit.assembler.llvm15_macros,
                    (TokenKind::Directive, directive) => {
                        let class = match directive {
                            ".amdhsa_kernel" | ".amdgpu_hsa_kernel" => SymbolClass::Kernel,
                            ".type" if operand(2) == Some("function") => SymbolClass::Function,
                            _ => continue,
                        };
                        let name = operand(1).filter(|_| tokens.all[index + 1].kind == TokenKind::Name);
                        name.inspect(|name| names.add(name, class));
                    }
                    _ => {}
                }
            }
            for (index, scope) in tokens.scopes.iter().enumerate() {
                scope.name.inspect(|&name| _ = names.macros.entry(text.word(name).into()).or_insert((file, index)));
            }
        }
        // Macros and flags define symbols that are written nowhere.
        let symbols = Elf::parse(&unit.assembly.output).and_then(|elf| elf.symbols()).unwrap_or_default();
        for symbol in
            symbols.iter().filter(|it| it.place != Place::Undefined && ![STT_SECTION, STT_FILE].contains(&it.kind))
        {
            let class = if symbol.place == Place::Absolute { SymbolClass::Constant } else { SymbolClass::Label };
            names.symbols.entry(crate::text(symbol.name)).or_insert(class);
        }
        names
    }
}

impl Unit {
    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::of(self))
    }

    pub fn isa(&self) -> Option<Isa> {
        self.settings().map(|settings| Isa::new(settings.processor()).with_wave(settings.wave()))
    }

    /// The forms that an instruction has on the source's processor. A macro of its name hides it.
    pub fn forms(&self, word: &str) -> Vec<Form> {
        let mnemonic =
            Mnemonic::find(word.to_ascii_lowercase().as_bytes()).filter(|_| self.macro_named(word).is_none());
        mnemonic.zip(self.isa()).map(|(mnemonic, isa)| isa.forms(mnemonic).collect()).unwrap_or_default()
    }

    pub fn macro_named(&self, name: &str) -> Option<(&Arc<Text>, &Scope)> {
        let &(file, scope) = self.names().macros.get(name)?;
        Some((&self.files[file], &self.files[file].tokens().scopes[scope]))
    }

    /// Whether a name stands where a word such as `glc` would, after an operand and a blank.
    pub fn follows_operand(&self, text: &Text, index: usize) -> bool {
        let (tokens, token) = (&text.tokens().all, text.tokens().all[index]);
        let before = text.contents()[..token.bytes().start].trim_end();
        let ends_operand = |last: char| last.is_ascii_alphanumeric() || "_])|/".contains(last);
        tokens[token.head()].kind == TokenKind::Mnemonic && index > token.head() + 1 && before.ends_with(ends_operand)
    }

    pub fn referent<'a>(&'a self, text: &'a Text, index: usize) -> Option<Referent<'a>> {
        let (tokens, names, name) = (&text.tokens().all, self.names(), text.name(index));
        let token = tokens[index];
        let is_bare = names.has_bare_parameters && !matches!(token.kind, TokenKind::Comment | TokenKind::Parameter);
        if let Some(parameter) = token.parameter().filter(|_| token.kind == TokenKind::Argument || is_bare) {
            return Some(Referent::Parameter(&text.identity, parameter));
        }
        match token.kind {
            TokenKind::Parameter => Some(Referent::Parameter(&text.identity, index)),
            TokenKind::NumericLabel => Some(Referent::NumericLabel(&text.identity, index)),
            TokenKind::NumericUse => {
                let is_label =
                    |&other: &usize| tokens[other].kind == TokenKind::NumericLabel && text.word(other) == name;
                let label = if text.word(index).ends_with('b') {
                    (0..index).rfind(is_label)
                } else {
                    (index..tokens.len()).find(is_label)
                };
                label.map(|label| Referent::NumericLabel(&text.identity, label))
            }
            TokenKind::MacroName | TokenKind::Mnemonic | TokenKind::Directive => {
                names.macros.contains_key(name).then_some(Referent::Macro(name))
            }
            TokenKind::InMetadata => {
                (names.symbols.get(name) >= Some(&SymbolClass::Function)).then_some(Referent::Symbol(name))
            }
            TokenKind::Label | TokenKind::Assigned if name != "." => Some(Referent::Symbol(name)),
            TokenKind::Name if name != "." => self.operand_referent(text, index),
            _ => None,
        }
    }

    fn operand_referent<'a>(&'a self, text: &'a Text, index: usize) -> Option<Referent<'a>> {
        let (names, name) = (self.names(), text.word(index));
        let after = text.contents()[text.tokens().all[index].bytes().end..].trim_start_matches([' ', '\t']);
        if after.starts_with('=')
            && !after.starts_with("==")
            && let Some((home, scope)) = self.macro_named(text.head_word(index))
        {
            let parameter = scope.parameters.iter().find(|&&parameter| home.word(parameter) == name)?;
            return Some(Referent::Parameter(&home.identity, *parameter));
        }
        if !names.symbols.contains_key(name) {
            // A macro can be given the name of another.
            return Some(if names.macros.contains_key(name) { Referent::Macro(name) } else { Referent::Symbol(name) });
        }
        let has_flag =
            |form: &Form| form.modifiers().any(|slot| slot.kind == Kind::Flag && slot.name.is(name.as_bytes()));
        let is_flag = self.follows_operand(text, index) && self.forms(text.head_word(index)).iter().any(has_flag);
        (!is_flag).then_some(Referent::Symbol(name))
    }

    /// Every place where `name` is written for this referent.
    pub fn references(&self, name: &str, referent: Referent) -> Vec<Reference> {
        let mut found = Vec::new();
        for text in &self.files {
            for (index, token) in text.tokens().all.iter().enumerate() {
                if text.name(index) == name && self.referent(text, index) == Some(referent) {
                    use TokenKind::{Assigned, Label, MacroName, NumericLabel, Parameter};
                    let is_definition = match referent {
                        Referent::Parameter(..) => token.kind == Parameter,
                        _ => matches!(token.kind, Label | Assigned | MacroName | NumericLabel),
                    };
                    found.push(Reference { at: text.excerpt(text.name_bytes(index)), is_definition });
                }
            }
        }
        found
    }
}

impl<'w> Document<'w> {
    /// The name at an offset, and what it stands for.
    pub(super) fn name_at(&self, offset: usize) -> Option<(&'w str, Referent<'w>)> {
        let token = self.text.tokens().at(offset)?;
        Some((self.text.name(token), self.unit.referent(self.text, token)?))
    }

    /// The sources that a name reaches: this one, and those that share with it a file in which the name is written.
    pub(super) fn reach(&self, name: &str, referent: Referent) -> (Vec<&'w Unit>, Vec<Reference>) {
        let (mut units, mut found) = (vec![self.unit], self.unit.references(name, referent));
        while let Some(other) = self.workspace.units.iter().find(|&other| {
            !units.iter().any(|&unit| std::ptr::eq(unit, other))
                && found.iter().any(|it| other.file(&it.at.text.identity).is_some())
        }) {
            let is_new = |it: &Reference| units.iter().all(|unit| unit.file(&it.at.text.identity).is_none());
            found.extend(other.references(name, referent).into_iter().filter(is_new));
            units.push(other);
        }
        (units, found)
    }

    /// Where the name at an offset is written, in every open source that shares it.
    pub fn references(&self, offset: usize) -> Vec<Reference> {
        self.name_at(offset).map(|(name, referent)| self.reach(name, referent).1).unwrap_or_default()
    }

    /// Where the name at an offset is defined. For a register those are its writers, and for an include its file.
    pub fn definitions(&self, offset: usize) -> Vec<Excerpt> {
        let Some(token) = self.text.tokens().at(offset) else { return Vec::new() };
        let Some((name, referent)) = self.name_at(offset) else {
            return match self.text.tokens().all[token].kind {
                TokenKind::Register => self.places_of_writers(token),
                TokenKind::Quoted if self.text.head_word(token).ends_with("include") => self.included_file(token),
                _ => Vec::new(),
            };
        };
        let written: Vec<_> =
            self.unit.references(name, referent).into_iter().filter(|it| it.is_definition).map(|it| it.at).collect();
        if !written.is_empty() {
            return written;
        }
        self.unit.occurrences(name).definitions.iter().filter_map(|place| self.unit.excerpt(place)).collect()
    }

    fn included_file(&self, token: usize) -> Vec<Excerpt> {
        let written = Path::new(self.text.word(token).trim_matches('"'));
        let mut files: Vec<_> =
            self.unit.by_name.iter().filter(|(name, _)| Path::new(name).ends_with(written)).collect();
        files.retain(|(_, text)| text.identity != self.text.identity && written.file_name().is_some());
        files.sort_by_key(|(name, _)| *name);
        files.into_iter().map(|(_, text)| text.excerpt(0..0)).collect()
    }
}
