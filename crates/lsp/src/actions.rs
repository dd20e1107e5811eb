//! Quick fixes. Editors ask for them at each move of the cursor, so the edits wait for `codeAction/resolve`.

use gfxasm::unstable::editor::{Document, QuickFix};
use lsp_server::ErrorCode;
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, Range, Uri};
use serde_json::json;

use crate::places::{self, path_of};
use crate::questions::declined;
use crate::server::{Answer, Server, refusal};

const QUICK_FIX: &str = "quickfix";
const FIX_ALL: &str = "source.fixAll";
pub const KINDS: [&str; 2] = [QUICK_FIX, FIX_ALL];

/// What an action carries, so that its fix can be found again.
#[derive(serde::Serialize, serde::Deserialize)]
struct Ticket {
    uri: Uri,
    version: Option<i32>,
    range: Range,
    index: usize,
}

/// Each fix with its kind. The fix for all errors is also a quick fix beside the cure of one.
fn fixes<'w>(document: &Document<'w>, range: Range) -> Vec<(&'static str, QuickFix<'w>)> {
    let mut fixes = document.quick_fixes(places::bytes(document.text(), range));
    let has_cure = fixes.iter().any(|fix| fix.is_cure && fix.problem.is_some_and(|problem| problem.rule.is_some()));
    fixes.extend(document.fix_all().filter(|_| has_cure));
    fixes.sort_by_key(|fix| !fix.is_cure);
    fixes.into_iter().map(|fix| (QUICK_FIX, fix)).chain(document.fix_all().map(|fix| (FIX_ALL, fix))).collect()
}

impl Server {
    pub fn actions(
        &self,
        CodeActionParams { text_document, range, context, .. }: &CodeActionParams,
    ) -> Option<Vec<CodeAction>> {
        let (uri, document) = (&text_document.uri, self.document(&text_document.uri)?);
        let later = self.ability("/textDocument/codeAction/resolveSupport/properties").as_array();
        let resolves_edits = later.is_some_and(|properties| properties.iter().any(|it| it == "edit"));
        // `source` takes in `source.fixAll`.
        let is_wanted = |kind: &str| match &context.only {
            Some(only) => {
                only.iter().any(|it| format!("{kind}.").starts_with(&format!("{}.", String::from(it.clone()))))
            }
            None => kind == QUICK_FIX,
        };
        let wanted = fixes(&document, *range).into_iter().enumerate().filter(|(_, (kind, _))| is_wanted(kind));
        let actions = wanted.filter_map(|(index, (kind, fix))| {
            let ticket = Ticket { uri: uri.clone(), version: self.open.version(&path_of(uri)), range: *range, index };
            Some(CodeAction {
                edit: if resolves_edits { None } else { Some(self.open.edit(document.edits_of(&fix).ok()?)) },
                kind: Some(CodeActionKind::from(kind.to_owned())),
                diagnostics: fix.problem.map(|problem| vec![self.diagnostic(problem)]),
                is_preferred: Some(fix.is_cure && fix.problem.is_some()),
                data: Some(json!(ticket)),
                title: fix.title,
                ..CodeAction::default()
            })
        });
        Some(actions.collect())
    }

    pub fn resolve(&self, action: CodeAction) -> Answer<CodeAction> {
        let Ticket { uri, version, range, index } = serde_json::from_value(action.data.clone().unwrap_or_default())
            .map_err(|why| refusal(ErrorCode::InvalidParams, why))?;
        let outdated = || refusal(ErrorCode::ContentModified, "the source has changed since this fix was offered");
        let document =
            self.document(&uri).filter(|_| self.open.version(&path_of(&uri)) == version).ok_or_else(outdated)?;
        let (_, fix) = fixes(&document, range)
            .into_iter()
            .nth(index)
            .filter(|(_, fix)| fix.title == action.title)
            .ok_or_else(outdated)?;
        Ok(CodeAction { edit: Some(self.open.edit(document.edits_of(&fix).map_err(declined)?)), ..action })
    }
}
