//! The requests, each put to the library and its answer put into the protocol's terms.

use gfxasm::unstable::editor::{Completion, CompletionKind, Document, LiveCounts, OutlineItem, OutlineKind, Text};
use lsp_server::ErrorCode;
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemTextEdit, Contents, DocumentHighlight, DocumentHighlightKind,
    DocumentSymbol, DocumentSymbolParams, Hover, InlayHint, InlayHintParams, Label, Location, LspRequestMethod,
    MarkupContent, MarkupKind, Range, ReferenceParams, RenameParams, SymbolKind, TextDocumentPositionParams, TextEdit,
    WorkspaceEdit,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::places;
use crate::server::{Answer, Server, refusal};

/// Gives `answer` the parameters in their type. It gives None for a document that is not open, or if nothing is there.
fn typed<P: DeserializeOwned, R: Serialize>(
    parameters: Value,
    answer: impl FnOnce(P) -> Option<Answer<R>>,
) -> Answer<Value> {
    let parameters = serde_json::from_value(parameters).map_err(|why| refusal(ErrorCode::InvalidParams, why))?;
    Ok(json!(answer(parameters).transpose()?))
}

pub fn declined(error: gfxasm::Error) -> lsp_server::ResponseError {
    refusal(ErrorCode::RequestFailed, error)
}

fn symbol(text: &Text, OutlineItem { name, kind, bytes, name_bytes, children }: OutlineItem) -> DocumentSymbol {
    let (kind, detail) = match kind {
        OutlineKind::Kernel => (SymbolKind::Function, Some("kernel")),
        OutlineKind::Function => (SymbolKind::Function, None),
        OutlineKind::Label => (SymbolKind::Key, None),
        OutlineKind::Constant => (SymbolKind::Constant, None),
        OutlineKind::Macro => (SymbolKind::Operator, Some("macro")),
        OutlineKind::Descriptor => (SymbolKind::Struct, Some("descriptor")),
        OutlineKind::Metadata => (SymbolKind::Object, None),
    };
    let children =
        Some(Vec::from_iter(children.into_iter().map(|child| symbol(text, child)))).filter(|it| !it.is_empty());
    let (range, selection) = (places::range(text, &bytes), places::range(text, &name_bytes));
    DocumentSymbol::new(name, detail.map(String::from), kind, None, None, range, selection, children)
}

impl Server {
    pub fn dispatch(&mut self, method: &str, parameters: Value) -> Answer<Value> {
        use LspRequestMethod::*;
        match method.into() {
            TextDocumentHover => typed(parameters, |it| self.hover(&it).map(Ok)),
            TextDocumentCompletion => typed(parameters, |it| self.completions(&it).map(Ok)),
            TextDocumentDefinition => typed(parameters, |it| self.definitions(&it).map(Ok)),
            TextDocumentReferences => typed(parameters, |it| self.references(&it).map(Ok)),
            TextDocumentDocumentHighlight => typed(parameters, |it| self.highlights(&it).map(Ok)),
            TextDocumentPrepareRename => typed(parameters, |it| self.name_to_change(&it)),
            TextDocumentRename => typed(parameters, |it| self.rename(&it)),
            TextDocumentDocumentSymbol => typed(parameters, |it| self.outline(&it).map(Ok)),
            TextDocumentInlayHint => typed(parameters, |it| self.hints(&it).map(Ok)),
            TextDocumentCodeAction => typed(parameters, |it| self.actions(&it).map(Ok)),
            CodeActionResolve => typed(parameters, |it| Some(self.resolve(it))),
            TextDocumentSemanticTokensFull | TextDocumentSemanticTokensFullDelta => {
                typed(parameters, |it| self.all_colours(it).map(Ok))
            }
            TextDocumentSemanticTokensRange => typed(parameters, |it| self.colours_in(&it).map(Ok)),
            _ => Err(refusal(ErrorCode::MethodNotFound, format_args!("gfxasm has no `{method}`"))),
        }
    }

    fn at(&self, place: &TextDocumentPositionParams) -> Option<(Document<'_>, usize)> {
        let document = self.document(&place.text_document.uri)?;
        Some((document, document.text().offset(places::text_position(place.position))))
    }

    fn hover(&self, place: &TextDocumentPositionParams) -> Option<Hover> {
        let (document, offset) = self.at(place)?;
        let (bytes, value) = document.hover(offset)?;
        let contents = Contents::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value });
        Some(Hover { contents, range: Some(places::range(document.text(), &bytes)) })
    }

    fn completions(&self, place: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
        let (document, offset) = self.at(place)?;
        let (bytes, words) = document.completions(offset);
        let range = places::range(document.text(), &bytes);
        let item = |Completion { kind, word, summary }| CompletionItem {
            kind: Some(match kind {
                CompletionKind::Parameter => CompletionItemKind::TypeParameter,
                CompletionKind::Modifier => CompletionItemKind::Property,
                CompletionKind::Value => CompletionItemKind::EnumMember,
                CompletionKind::Macro => CompletionItemKind::Function,
                CompletionKind::Instruction => CompletionItemKind::Operator,
                CompletionKind::Directive => CompletionItemKind::Keyword,
                CompletionKind::Constant => CompletionItemKind::Constant,
                CompletionKind::Label => CompletionItemKind::Reference,
                CompletionKind::Register => CompletionItemKind::Variable,
            }),
            sort_text: Some(format!("{}{word}", kind as u8)),
            // An editor's own idea of a word leaves out the point of `.Lloop`.
            text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit::new(range, word.clone()))),
            label: word,
            detail: summary,
            ..CompletionItem::default()
        };
        Some(words.into_iter().map(item).collect())
    }

    fn definitions(&self, place: &TextDocumentPositionParams) -> Option<Vec<Location>> {
        let (document, offset) = self.at(place)?;
        Some(document.definitions(offset).iter().map(|at| self.open.location(at)).collect())
    }

    fn references(&self, parameters: &ReferenceParams) -> Option<Vec<Location>> {
        let (document, offset) = self.at(&parameters.text_document_position_params)?;
        let wanted = document
            .references(offset)
            .into_iter()
            .filter(|it| parameters.context.include_declaration || !it.is_definition);
        Some(wanted.map(|it| self.open.location(&it.at)).collect())
    }

    fn highlights(&self, place: &TextDocumentPositionParams) -> Option<Vec<DocumentHighlight>> {
        let (document, offset) = self.at(place)?;
        let own = document.references(offset).into_iter().filter(|it| it.at.text.path() == document.text().path());
        let kind =
            |is_definition| if is_definition { DocumentHighlightKind::Write } else { DocumentHighlightKind::Read };
        Some(
            own.map(|it| {
                DocumentHighlight::new(places::range(&it.at.text, &it.at.bytes), Some(kind(it.is_definition)))
            })
            .collect(),
        )
    }

    fn name_to_change(&self, place: &TextDocumentPositionParams) -> Option<Answer<Range>> {
        let (document, offset) = self.at(place)?;
        Some(document.name_to_change(offset).map(|bytes| places::range(document.text(), &bytes)).map_err(declined))
    }

    fn rename(&self, parameters: &RenameParams) -> Option<Answer<WorkspaceEdit>> {
        let (document, offset) = self.at(&parameters.text_document_position_params)?;
        Some(document.rename(offset, &parameters.new_name).map(|edits| self.open.edit(edits)).map_err(declined))
    }

    fn outline(&self, parameters: &DocumentSymbolParams) -> Option<Value> {
        let document = self.document(&parameters.text_document.uri)?;
        let symbols = Vec::from_iter(document.outline().into_iter().map(|item| symbol(document.text(), item)));
        if self.ability("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport") == true {
            return Some(json!(symbols));
        }
        let flat = symbols.iter().flat_map(|outer| {
            let inner = outer.children.iter().flatten().map(|inner| (inner, Some(&outer.name)));
            [(outer, None)].into_iter().chain(inner)
        });
        let entry = |(it, container): (&DocumentSymbol, Option<&String>)| {
            let location = Location::new(parameters.text_document.uri.clone(), it.range);
            json!({ "name": it.name, "kind": it.kind, "location": location, "containerName": container.map_or("", |it| it) })
        };
        Some(flat.map(entry).collect())
    }

    fn hints(&self, InlayHintParams { text_document, range, .. }: &InlayHintParams) -> Option<Vec<InlayHint>> {
        let document = self.document(&text_document.uri)?;
        let hint = |LiveCounts { line, vgprs, agprs, sgprs }| {
            let accumulators = if agprs == 0 { String::new() } else { format!(" {agprs}a") };
            let (position, label) = (
                places::position(document.text(), document.text().line(line).end),
                format!("live {vgprs}v{accumulators} {sgprs}s"),
            );
            InlayHint::new(position, Label::String(label), None, None, None, Some(true), None, None)
        };
        let hints = document.live_counts(range.start.line as usize..range.end.line as usize + 1).into_iter().map(hint);
        Some(hints.filter(|it| range.start <= it.position && it.position <= range.end).collect())
    }
}
