//! The outline of a text: functions with their labels, macros, constants, descriptors and metadata.

use std::collections::HashSet;
use std::ops::Range;

use super::Document;
use super::names::SymbolClass;
use super::tokens::TokenKind;

/// One entry of an outline.
#[derive(Clone, Debug)]
pub struct OutlineItem {
    /// Never empty.
    pub name: String,
    /// What it is.
    pub kind: OutlineKind,
    /// All of it.
    pub bytes: Range<usize>,
    /// Its name, which lies within `bytes`.
    pub name_bytes: Range<usize>,
    /// What lies inside a function.
    pub children: Vec<OutlineItem>,
}

/// What an [`OutlineItem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum OutlineKind {
    Kernel,
    Function,
    Label,
    Constant,
    Macro,
    Descriptor,
    Metadata,
}

impl Document<'_> {
    /// In the order of the text. A constant is there once, and a label with `.L` only if code names it.
    pub fn outline(&self) -> Vec<OutlineItem> {
        let (text, tokens) = (self.text, self.text.tokens());
        let is_in_code = |&index: &usize| {
            let token = tokens.all[index];
            token.kind == TokenKind::Name && tokens.all[token.head()].kind == TokenKind::Mnemonic
        };
        let named_in_code: HashSet<&str> =
            (0..tokens.all.len()).filter(is_in_code).map(|index| text.word(index)).collect();
        let (mut items, mut constants) = (Vec::<OutlineItem>::new(), HashSet::new());
        // The function that is open, and the end of the last macro or block.
        let (mut function, mut skipped_to) = (None::<usize>, 0);
        let mut macros = tokens.scopes.iter().filter(|scope| scope.is_macro).peekable();
        for (index, token) in tokens.all.iter().enumerate() {
            if token.bytes().start < skipped_to {
                continue;
            }
            let (word, start) = (text.word(index), tokens.all[token.head()].bytes().start);
            let item = |name: usize, kind, end: usize| {
                let name_bytes = tokens.all[name].bytes();
                OutlineItem {
                    name: text.word(name).into(),
                    kind,
                    bytes: start..end.max(name_bytes.end),
                    name_bytes,
                    children: Vec::new(),
                }
            };
            let block_end = || {
                let is_end = |&other: &usize| {
                    tokens.all[other].kind == TokenKind::Directive && text.word(other).starts_with(".end_")
                };
                (index..tokens.all.len()).find(is_end).map_or(text.contents().len(), |end| tokens.all[end].bytes().end)
            };
            let operand = Some(index + 1).filter(|&next| tokens.all.get(next).is_some_and(|it| it.head() == index));
            while macros.next_if(|scope| scope.bytes.start < start).is_some() {}
            let new = match (token.kind, self.unit.names().symbols.get(word).filter(|_| token.kind == TokenKind::Label))
            {
                (_, Some(SymbolClass::Kernel)) => item(index, OutlineKind::Kernel, 0),
                (_, Some(SymbolClass::Function)) => item(index, OutlineKind::Function, 0),
                (_, Some(_)) if !word.starts_with(".L") || named_in_code.contains(word) => {
                    item(index, OutlineKind::Label, 0)
                }
                (TokenKind::Assigned, _) if constants.insert(word) => {
                    item(index, OutlineKind::Constant, text.statement_from(start).end)
                }
                (TokenKind::Directive, _) if let Some(scope) = macros.next_if(|scope| scope.bytes.start == start) => {
                    skipped_to = scope.bytes.end;
                    item(scope.name.unwrap_or(index), OutlineKind::Macro, skipped_to)
                }
                (TokenKind::Directive, _) if word == ".amdhsa_kernel" => {
                    skipped_to = block_end();
                    item(operand.unwrap_or(index), OutlineKind::Descriptor, skipped_to)
                }
                (TokenKind::Directive, _) if word.starts_with(".amd") && word.ends_with("_metadata") => {
                    (function, skipped_to) = (None, block_end());
                    item(index, OutlineKind::Metadata, skipped_to)
                }
                (kind, _) => {
                    if let Some(open) = function.filter(|_| kind != TokenKind::Comment) {
                        let is_past =
                            kind == TokenKind::Directive && [".rodata", ".data", ".bss", ".section"].contains(&word);
                        items[open].bytes.end =
                            if is_past { items[open].bytes.end } else { token.bytes().end.max(items[open].bytes.end) };
                        function = function.filter(|_| !is_past);
                    }
                    continue;
                }
            };
            match (new.kind, function) {
                (OutlineKind::Kernel | OutlineKind::Function, _) => {
                    function = Some(items.len());
                    items.push(new);
                }
                (_, Some(open)) => {
                    items[open].bytes.end = items[open].bytes.end.max(new.bytes.end);
                    items[open].children.push(new);
                }
                (_, None) => items.push(new),
            }
        }
        items
    }
}
