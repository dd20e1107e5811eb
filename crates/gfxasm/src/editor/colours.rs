//! What each word is, for an editor to colour it.

use std::ops::Range;

use super::Document;
use super::names::{Referent, SymbolClass};
use super::tokens::{TokenKind, is_register, split_register};

/// What a word is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Colour {
    Comment,
    String,
    Number,
    Instruction,
    Directive,
    Macro,
    Parameter,
    Function,
    Label,
    Constant,
    Modifier,
    ScalarRegister,
    VectorRegister,
    AccumulatorRegister,
}

fn of_register(word: &str) -> Colour {
    match split_register(word).filter(|(_, rest)| !rest.starts_with(char::is_alphabetic)) {
        Some(("v", _)) => Colour::VectorRegister,
        Some(("a" | "acc", _)) => Colour::AccumulatorRegister,
        _ => Colour::ScalarRegister,
    }
}

impl Document<'_> {
    /// The words that a stretch touches, in order. A name that nothing defines has no colour. A comment may span lines.
    pub fn colours(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, Colour)> {
        let tokens = self.text.tokens();
        tokens.within(&bytes).filter_map(|index| Some((tokens.all[index].bytes(), self.colour_of(index)?)))
    }

    fn colour_of(&self, index: usize) -> Option<Colour> {
        let (token, word) = (self.text.tokens().all[index], self.text.word(index));
        Some(match (self.unit.referent(self.text, index), token.kind) {
            (Some(Referent::Parameter(..)), _) | (_, TokenKind::Argument) => Colour::Parameter,
            (Some(Referent::Macro(_)), _) | (_, TokenKind::MacroName) => Colour::Macro,
            (_, TokenKind::NumericLabel | TokenKind::NumericUse) => Colour::Label,
            (Some(Referent::Symbol(name)), _) => match self.unit.names().symbols.get(name) {
                Some(SymbolClass::Constant) => Colour::Constant,
                Some(SymbolClass::Label) => Colour::Label,
                Some(SymbolClass::Function | SymbolClass::Kernel) => Colour::Function,
                None if is_register(word) => of_register(word),
                None if word == "off" || self.unit.follows_operand(self.text, index) => Colour::Modifier,
                None => return None,
            },
            (_, TokenKind::Comment) => Colour::Comment,
            (_, TokenKind::Quoted) => Colour::String,
            (_, TokenKind::Number) => Colour::Number,
            (_, TokenKind::Mnemonic) => Colour::Instruction,
            (_, TokenKind::Directive) => Colour::Directive,
            (_, TokenKind::Register) => of_register(word),
            (_, TokenKind::Modifier) => Colour::Modifier,
            (_, TokenKind::Name) if word != "." => Colour::Modifier,
            _ => return None,
        })
    }
}
