//! A small editor: it keeps its own copy of each text, and talks to a server on another thread.

use std::collections::BTreeMap;
use std::ops::Range;
use std::thread::JoinHandle;

use gfxasm::{Assembler, CheckOptions, Loader, Preprocessing};
use gfxasm_lsp::SessionError;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

pub struct Editor {
    pub directory: tempfile::TempDir,
    pub connection: Connection,
    pub server: JoinHandle<Result<(), SessionError>>,
    pub capabilities: Value,
    pub texts: BTreeMap<String, String>,
    /// The latest of each file.
    diagnostics: BTreeMap<String, Vec<Value>>,
    /// The methods of the server's own requests.
    pub asked: Vec<String>,
    /// The last number given to a request or a version.
    count: i32,
}

/// The offset of each line's start.
pub fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at).filter(|&at| !text[at..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|end| end + 1)).collect()
}

pub fn position(text: &str, offset: usize) -> Value {
    let starts = line_starts(text);
    let line = starts.partition_point(|&start| start <= offset) - 1;
    json!({ "line": line, "character": text[starts[line]..offset].encode_utf16().count() })
}

/// It fails unless the position lies in its line, between two characters.
#[track_caller]
pub fn offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    let start = line_starts(text)[line];
    let line = text[start..].split(['\n', '\r']).next().unwrap();
    start + String::from_utf16(&Vec::from_iter(line.encode_utf16())[..character]).unwrap().len()
}

#[track_caller]
pub fn bytes(text: &str, range: &Value) -> Range<usize> {
    offset(text, &range["start"])..offset(text, &range["end"])
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

impl Editor {
    /// With the text open as `k.s`.
    pub fn with(text: &str) -> Editor {
        let mut editor = Editor::new();
        editor.open("k.s", text);
        editor
    }

    pub fn new() -> Editor {
        Editor::start(Assembler::new(), CheckOptions::default(), Editor::usual_abilities())
    }

    pub fn usual_abilities() -> Value {
        json!({
            "textDocument": {
                "codeAction": { "resolveSupport": { "properties": ["edit"] } },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
            },
            "workspace": { "inlayHint": { "refreshSupport": true } },
        })
    }

    pub fn start(mut assembler: Assembler, options: CheckOptions, abilities: Value) -> Editor {
        assembler.file_access(true);
        let (mut loader, (theirs, connection)) = (Loader::from(assembler), Connection::memory());
        loader.preprocessing(Preprocessing::ByName);
        // As much stack as a main thread has, for macros that call themselves.
        let thread = std::thread::Builder::new().stack_size(8 << 20);
        let server = thread.spawn(move || gfxasm_lsp::serve(theirs, loader, options)).unwrap();
        let (directory, (capabilities, texts, diagnostics, asked, count)) =
            (tempfile::tempdir().unwrap(), Default::default());
        let mut editor = Editor { directory, connection, server, capabilities, texts, diagnostics, asked, count };
        editor.capabilities =
            editor.request("initialize", json!({ "capabilities": abilities })).unwrap()["capabilities"].take();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.directory.path().canonicalize().unwrap().display())
    }

    pub fn notify(&self, method: &str, parameters: Value) {
        self.connection.sender.send(Notification::new(method.into(), parameters).into()).unwrap();
    }

    /// It fails if the server logs anything or meets a bug.
    pub fn request(&mut self, method: &str, parameters: Value) -> Result<Value, ResponseError> {
        self.count += 1;
        self.connection.sender.send(Request::new(self.count.into(), method.into(), &parameters).into()).unwrap();
        loop {
            match self.connection.receiver.recv().unwrap() {
                Message::Response(response) => {
                    assert_eq!(response.id, self.count.into());
                    let is_bug =
                        response.response_result.as_ref().is_err_and(|it| it.code == ErrorCode::InternalError as i32);
                    assert!(!is_bug, "{method} {parameters} on {:#?}", self.texts);
                    return response.response_result;
                }
                Message::Notification(Notification { method, params }) => {
                    assert_eq!(method, "textDocument/publishDiagnostics", "{params} on {:#?}", self.texts);
                    self.diagnostics.insert(self.name_of(&params["uri"]), list(&params["diagnostics"]).into());
                }
                Message::Request(request) => self.asked.push(request.method),
            }
        }
    }

    fn name_of(&self, uri: &Value) -> String {
        uri.as_str().unwrap().replace(&self.uri(""), "")
    }

    /// Writes a file that is not open.
    pub fn save(&mut self, name: &str, text: &str) {
        std::fs::write(self.directory.path().join(name), text).unwrap();
        self.texts.insert(name.into(), text.into());
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.texts.insert(name.into(), text.into());
        let item = json!({ "uri": self.uri(name), "languageId": "asm", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
    }

    pub fn close(&self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// Makes the changes one after another, and tells of them in one message.
    pub fn change(&mut self, name: &str, changes: &[(Range<usize>, &str)]) {
        let text = self.texts.get_mut(name).unwrap();
        let changes = Vec::from_iter(changes.iter().map(|(bytes, new)| {
            let range = json!({ "start": position(text, bytes.start), "end": position(text, bytes.end) });
            text.replace_range(bytes.clone(), new);
            json!({ "range": range, "text": new })
        }));
        self.count += 1;
        let document = json!({ "uri": self.uri(name), "version": self.count });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    #[track_caller]
    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let start = self.texts[name].find(old).expect(old);
        self.change(name, &[(start..start + old.len(), new)]);
    }

    pub fn apply(&mut self, edit: &Value) {
        for (uri, edits) in edit["changes"].as_object().unwrap() {
            let name = self.name_of(&json!(uri));
            let mut changes = Vec::from_iter(
                list(edits).iter().map(|it| (bytes(&self.texts[&name], &it["range"]), it["newText"].as_str().unwrap())),
            );
            changes.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.start));
            self.change(&name, &changes);
        }
    }

    /// Asks `textDocument/METHOD` at an offset, which also stands for an empty range.
    pub fn ask_at(&mut self, method: &str, name: &str, offset: usize, more: Value) -> Result<Value, ResponseError> {
        let at = position(&self.texts[name], offset);
        let mut parameters =
            json!({ "textDocument": { "uri": self.uri(name) }, "position": at, "range": { "start": at, "end": at } });
        parameters.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.request(&format!("textDocument/{method}"), parameters)
    }

    /// The same at the `¦` in `place`, which is otherwise a stretch of the text.
    #[track_caller]
    pub fn ask(&mut self, method: &str, name: &str, place: &str, more: Value) -> Result<Value, ResponseError> {
        let offset = self.texts[name].find(&place.replace('¦', "")).expect(place) + place.find('¦').unwrap_or(0);
        self.ask_at(method, name, offset, more)
    }

    pub fn whole(&self, name: &str) -> Value {
        json!({ "range": { "start": position("", 0), "end": position(&self.texts[name], self.texts[name].len()) } })
    }

    /// A location as `file:line text`.
    pub fn shown(&self, location: &Value) -> String {
        let (name, range) = (self.name_of(&location["uri"]), &location["range"]);
        let text = &self.texts[&name];
        format!("{name}:{} {}", range["start"]["line"].as_u64().unwrap() + 1, &text[bytes(text, range)])
    }

    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        // Findings come before the answer to any request.
        self.request("test/nothing", Value::Null).unwrap_err();
        self.diagnostics.get(name).cloned().unwrap_or_default()
    }

    /// Each as `line text [rule]`, with `error` or `warning` for the assembler's.
    pub fn problems(&mut self, name: &str) -> Vec<String> {
        let brief = |editor: &Editor, it: &Value| {
            let rule = it["code"].as_str().unwrap_or(if it["severity"] == 1 { "error" } else { "warning" });
            format!(
                "{} [{rule}]",
                &editor.shown(&json!({ "uri": editor.uri(name), "range": it["range"] }))[name.len() + 1..]
            )
        };
        self.diagnostics(name).iter().map(|it| brief(self, it)).collect()
    }
}
