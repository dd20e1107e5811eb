//! Semantic tokens. A long source has a million numbers in them, so after an edit only the difference is sent.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gfxasm::unstable::editor::{Colour, Document};
use lsp_types::{SemanticTokensEdit, SemanticTokensLegend, SemanticTokensRangeParams, TextDocumentIdentifier};
use serde_json::{Value, json};

use crate::places::{self, path_of};
use crate::server::Server;

/// Each colour as one of the protocol's types, which themes know, with a modifier of ours for a register's file.
const TYPES: [(Colour, &str, u32); 14] = [
    (Colour::Comment, "comment", 0),
    (Colour::String, "string", 0),
    (Colour::Number, "number", 0),
    (Colour::Instruction, "keyword", 0),
    (Colour::Directive, "macro", 0),
    (Colour::Macro, "method", 0),
    (Colour::Parameter, "parameter", 0),
    (Colour::Function, "function", 0),
    (Colour::Label, "label", 0),
    (Colour::Constant, "enumMember", 0),
    (Colour::Modifier, "property", 0),
    (Colour::ScalarRegister, "variable", 1),
    (Colour::VectorRegister, "variable", 2),
    (Colour::AccumulatorRegister, "variable", 4),
];
/// The registers share the last type.
const TYPE_COUNT: usize = TYPES.len() - 2;
const MODIFIERS: [&str; 3] = ["scalar", "vector", "accumulator"];

/// Its line and its start, both counted from the token before, its length, its type and its modifiers.
type EncodedToken = [u32; 5];

pub fn legend() -> SemanticTokensLegend {
    SemanticTokensLegend::new(
        TYPES[..TYPE_COUNT].iter().map(|it| it.1.into()).collect(),
        MODIFIERS.map(String::from).into(),
    )
}

/// For each document, the tokens that were sent last, under their number.
#[derive(Default)]
pub struct SentColours {
    count: u64,
    by_path: HashMap<PathBuf, (u64, Vec<EncodedToken>)>,
}

impl SentColours {
    pub fn forget(&mut self, path: &Path) {
        self.by_path.remove(path);
    }
}

/// The parameters of a request for all tokens, or for their difference.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AllColours {
    text_document: TextDocumentIdentifier,
    previous_result_id: Option<String>,
}

fn encoded(document: &Document, bytes: Range<usize>) -> Vec<EncodedToken> {
    let (text, mut tokens) = (document.text(), Vec::new());
    let units = |bytes: Range<usize>| match &text.contents()[bytes] {
        ascii if ascii.is_ascii() => ascii.len() as u32,
        other => other.encode_utf16().count() as u32,
    };
    // The line and the offset of the token before, and the end of that line.
    let (mut last_line, mut last_start, mut line_end) = (0, 0, text.line(0).end);
    for (bytes, colour) in document.colours(bytes) {
        let Some(row) = TYPES.iter().position(|it| it.0 == colour) else { continue };
        // Not every editor takes a token of several lines.
        let lines = if bytes.end <= line_end {
            last_line..=last_line
        } else {
            text.line_at(bytes.start)..=text.line_at(bytes.end)
        };
        for line in lines {
            let whole = if line == last_line { last_start..line_end } else { text.line(line) };
            let part = bytes.start.max(whole.start)..bytes.end.min(whole.end);
            if !part.is_empty() {
                let (down, along) = ((line - last_line) as u32, units(whole.start..part.start));
                (last_line, last_start, line_end) = (line, part.start, whole.end);
                tokens.push([down, along, units(part), row.min(TYPE_COUNT - 1) as u32, TYPES[row].2]);
            }
        }
    }
    tokens
}

/// One edit, between what both have at their start and at their end.
fn difference(old: &[EncodedToken], new: &[EncodedToken]) -> Option<SemanticTokensEdit> {
    let start = old.iter().zip(new).take_while(|(one, other)| one == other).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(one, other)| one == other).count();
    let [kept, gone, come] =
        [&old[..start], &old[start..old.len() - end], &new[start..new.len() - end]].map(<[_]>::as_flattened);
    (old != new).then(|| SemanticTokensEdit::new(kept.len() as u32, gone.len() as u32, Some(come.into())))
}

impl Server {
    pub fn all_colours(&mut self, AllColours { text_document, previous_result_id }: AllColours) -> Option<Value> {
        let (tokens, path) = (encoded(&self.document(&text_document.uri)?, 0..usize::MAX), path_of(&text_document.uri));
        self.colours.count += 1;
        let id = self.colours.count.to_string();
        let answer =
            match self.colours.by_path.get(&path).filter(|(sent, _)| Some(sent.to_string()) == previous_result_id) {
                Some((_, old)) => json!({ "resultId": id, "edits": Vec::from_iter(difference(old, &tokens)) }),
                None => json!({ "resultId": id, "data": tokens.as_flattened() }),
            };
        self.colours.by_path.insert(path, (self.colours.count, tokens));
        Some(answer)
    }

    pub fn colours_in(&self, parameters: &SemanticTokensRangeParams) -> Option<Value> {
        let document = self.document(&parameters.text_document.uri)?;
        Some(json!({ "data": encoded(&document, places::bytes(document.text(), parameters.range)).as_flattened() }))
    }
}
