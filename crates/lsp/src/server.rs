//! The session: the loop over messages, the documents' changes, and the findings that follow them.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Duration;

use gfxasm::Severity;
use gfxasm::unstable::editor::{Document, Problem, Text, Workspace};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DidChangeTextDocumentParams,
    DidChangeWatchedFilesParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams,
    LspNotificationMethod, LspRequestMethod, PublishDiagnosticsParams, TextDocumentContentChangeEvent, Uri,
};
use serde_json::{Value, from_value, json};

use crate::colours::{self, SentColours};
use crate::places::{self, OpenDocuments, path_of};
use crate::{SessionError, actions};

/// The reader hands over one message at a time. After this long without one, it has no more.
const SETTLING: Duration = Duration::from_millis(1);

pub type Answer<T> = Result<T, ResponseError>;

pub fn refusal(code: ErrorCode, why: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: why.to_string(), data: None }
}

pub struct Server {
    connection: Connection,
    /// The editor's `capabilities`.
    abilities: Value,
    workspace: Workspace,
    pub open: OpenDocuments,
    pub colours: SentColours,
    queue: VecDeque<Message>,
    /// The files that have changed since findings were last sent.
    changed: HashSet<PathBuf>,
    /// What the editor shows for each file that has findings.
    published: HashMap<PathBuf, Vec<Diagnostic>>,
    requests_sent: i32,
    is_shut_down: bool,
}

impl Server {
    pub fn start(connection: Connection, workspace: Workspace) -> Result<Server, SessionError> {
        let fault = |error: lsp_server::ProtocolError| match error.channel_is_disconnected() {
            true => SessionError::Disconnected,
            false => SessionError::Protocol(error.to_string()),
        };
        let (id, mut parameters) = connection.initialize_start().map_err(fault)?;
        let capabilities = json!({
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::Incremental, "save": true },
            "hoverProvider": true,
            "completionProvider": { "triggerCharacters": [".", "\\", "(", "["] },
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "renameProvider": { "prepareProvider": true },
            "documentSymbolProvider": true,
            "codeActionProvider": { "codeActionKinds": actions::KINDS, "resolveProvider": true },
            "semanticTokensProvider": { "legend": colours::legend(), "range": true, "full": { "delta": true } },
            "inlayHintProvider": true,
        });
        let info = json!({ "name": "gfxasm", "version": env!("CARGO_PKG_VERSION") });
        connection.initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": info })).map_err(fault)?;
        let abilities = parameters.get_mut("capabilities").map(Value::take).unwrap_or_default();
        let (open, colours, queue, changed, published, requests_sent, is_shut_down) = Default::default();
        Ok(Server {
            connection,
            abilities,
            workspace,
            open,
            colours,
            queue,
            changed,
            published,
            requests_sent,
            is_shut_down,
        })
    }

    pub fn run(mut self) -> Result<(), SessionError> {
        loop {
            match self.next_message()? {
                Message::Notification(it) if it.method == "exit" && self.is_shut_down => return Ok(()),
                Message::Notification(it) if it.method == "exit" => {
                    return Err(SessionError::Protocol("`exit` came before `shutdown`".into()));
                }
                Message::Notification(Notification { method, params }) => {
                    if let Err(why) = self.take_notice(&method, params) {
                        self.log(format!("{method}: {why}"))?;
                    }
                }
                Message::Request(request) => self.answer(request)?,
                Message::Response(_) => {}
            }
        }
    }

    /// Sends the findings when no more changes are waiting.
    fn next_message(&mut self) -> Result<Message, SessionError> {
        if self.queue.is_empty() && !self.changed.is_empty() {
            self.gather();
            if self.queue.is_empty() {
                self.publish()?;
            }
        }
        self.queue
            .pop_front()
            .map_or_else(|| self.connection.receiver.recv().map_err(|_| SessionError::Disconnected), Ok)
    }

    fn gather(&mut self) {
        self.queue.extend(std::iter::from_fn(|| self.connection.receiver.recv_timeout(SETTLING).ok()));
    }

    fn send(&self, message: impl Into<Message>) -> Result<(), SessionError> {
        self.connection
            .sender
            .send(message.into())
            .map_err(|_| SessionError::Protocol("the editor reads no more".into()))
    }

    fn log(&self, message: String) -> Result<(), SessionError> {
        let parameters = lsp_types::LogMessageParams { kind: lsp_types::MessageType::Error, message };
        self.send(Notification::new(LspNotificationMethod::WindowLogMessage.into(), parameters))
    }

    /// What the editor says at this JSON pointer in its capabilities.
    pub fn ability(&self, pointer: &str) -> &Value {
        self.abilities.pointer(pointer).unwrap_or(&Value::Null)
    }

    pub fn document(&self, uri: &Uri) -> Option<Document<'_>> {
        self.workspace.document(&path_of(uri))
    }

    fn take_notice(&mut self, method: &str, parameters: Value) -> serde_json::Result<()> {
        match method.into() {
            LspNotificationMethod::TextDocumentDidOpen => {
                let item = from_value::<DidOpenTextDocumentParams>(parameters)?.text_document;
                self.set_text(Text::new(path_of(&item.uri), item.text), item.uri, item.version);
            }
            LspNotificationMethod::TextDocumentDidChange => {
                let DidChangeTextDocumentParams { text_document, content_changes } = from_value(parameters)?;
                let uri = text_document.text_document_identifier.uri;
                let changes = content_changes.iter().map(|change| {
                    use TextDocumentContentChangeEvent::*;
                    let (start, end, new) = match change {
                        TextDocumentContentChangePartial(it) => (it.range.start, it.range.end, &it.text),
                        TextDocumentContentChangeWholeDocument(it) => {
                            (Default::default(), lsp_types::Position::new(u32::MAX, 0), &it.text)
                        }
                    };
                    (places::text_position(start)..places::text_position(end), &new[..])
                });
                if let Some(text) = self.workspace.text(&path_of(&uri)).map(|old| old.edited(changes)) {
                    self.set_text(text, uri, text_document.version);
                }
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let path = path_of(&from_value::<DidCloseTextDocumentParams>(parameters)?.text_document.uri);
                self.workspace.close(&path);
                self.colours.forget(&path);
                self.changed.insert(path);
            }
            LspNotificationMethod::TextDocumentDidSave => {
                self.file_changed(&from_value::<DidSaveTextDocumentParams>(parameters)?.text_document.uri);
            }
            LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
                from_value::<DidChangeWatchedFilesParams>(parameters)?
                    .changes
                    .iter()
                    .for_each(|it| self.file_changed(&it.uri));
            }
            _ => {}
        }
        Ok(())
    }

    fn set_text(&mut self, text: Text, uri: Uri, version: i32) {
        self.open.0.insert(text.path().into(), (uri, version));
        self.changed.insert(text.path().into());
        self.workspace.set_text(text);
    }

    fn file_changed(&mut self, uri: &Uri) {
        self.workspace.file_changed(&path_of(uri));
        self.changed.insert(path_of(uri));
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Result<(), SessionError> {
        if !self.changed.is_empty() {
            self.gather();
        }
        let cancels = |message: &Message| matches!(message, Message::Notification(it) if it.method == "$/cancelRequest" && it.params.get("id") == Some(&json!(id)));
        let response_result = if self.is_shut_down {
            Err(refusal(ErrorCode::InvalidRequest, "the server has been shut down"))
        } else if self.queue.iter().any(cancels) {
            Err(refusal(ErrorCode::RequestCanceled, "cancelled"))
        } else {
            self.publish()?;
            let bug = |_| Err(refusal(ErrorCode::InternalError, "gfxasm has met a bug; the server's log says where"));
            self.is_shut_down = method == "shutdown";
            match self.is_shut_down {
                true => Ok(Value::Null),
                false => catch_unwind(AssertUnwindSafe(|| self.dispatch(&method, params))).unwrap_or_else(bug),
            }
        };
        self.send(Response { id, response_result })
    }

    pub fn diagnostic(&self, problem: &Problem) -> Diagnostic {
        let related = problem
            .related
            .iter()
            .map(|(at, why)| DiagnosticRelatedInformation::new(self.open.location(at), why.clone()));
        Diagnostic {
            range: places::range(&problem.at.text, &problem.at.bytes),
            severity: Some(match problem.severity {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
                _ => DiagnosticSeverity::Information,
            }),
            code: problem.rule.map(|rule| lsp_types::Code::String(rule.into())),
            source: Some("gfxasm".into()),
            message: lsp_types::Message::String(problem.message.clone()),
            related_information: Some(Vec::from_iter(related)).filter(|it| !it.is_empty()),
            ..Diagnostic::default()
        }
    }

    /// Sends the findings of each open document that has changed, and of any other file whose findings have.
    fn publish(&mut self) -> Result<(), SessionError> {
        let changed = std::mem::take(&mut self.changed);
        if changed.is_empty() {
            return Ok(());
        }
        let Ok(affected) = catch_unwind(AssertUnwindSafe(|| self.workspace.refresh())) else {
            return self.log("gfxasm has met a bug in checking a source".into());
        };
        let (mut now, mut seen) = (HashMap::<PathBuf, Vec<Diagnostic>>::new(), HashSet::new());
        // Two sources may find the same in a file that both include.
        for problem in
            self.workspace.problems().filter(|it| seen.insert((it.at.text.path(), it.at.bytes.start, &it.message)))
        {
            now.entry(problem.at.text.path().into()).or_default().push(self.diagnostic(problem));
        }
        let before = std::mem::replace(&mut self.published, now);
        let edited = changed.iter().filter(|path| self.workspace.text(path).is_some());
        let differing =
            before.keys().chain(self.published.keys()).filter(|&path| before.get(path) != self.published.get(path));
        for path in BTreeSet::from_iter(edited.chain(differing)) {
            let diagnostics = self.published.get(path).cloned().unwrap_or_default();
            let version = self.open.version(path).filter(|_| self.workspace.text(path).is_some());
            let parameters = PublishDiagnosticsParams { uri: self.open.uri(path), version, diagnostics };
            self.send(Notification::new(LspNotificationMethod::TextDocumentPublishDiagnostics.into(), parameters))?;
        }
        // A closed document's URI was needed until now, to take its findings back.
        self.open.0.retain(|path, _| self.workspace.text(path).is_some());
        if affected.iter().any(|text| !changed.contains(text.path())) {
            self.ask_for_refresh()?;
        }
        Ok(())
    }

    /// An editor asks again for the hints and colours only of the document that it has changed.
    fn ask_for_refresh(&mut self) -> Result<(), SessionError> {
        for (ability, method) in [
            ("/workspace/inlayHint/refreshSupport", LspRequestMethod::WorkspaceInlayHintRefresh),
            ("/workspace/semanticTokens/refreshSupport", LspRequestMethod::WorkspaceSemanticTokensRefresh),
        ] {
            if self.ability(ability) == true {
                self.requests_sent = self.requests_sent.wrapping_add(1);
                self.send(Request::new(RequestId::from(self.requests_sent), method.into(), ()))?;
            }
        }
        Ok(())
    }
}
