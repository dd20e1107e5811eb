//! The protocol's own rules.

use gfxasm_lsp::SessionError;
use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

use crate::SUMS;
use crate::editor::Editor;

#[test]
fn a_session_ends_well_only_by_shutdown_and_exit() {
    let mut editor = Editor::with(SUMS);
    assert_eq!(editor.request("shutdown", Value::Null).unwrap(), Value::Null);
    assert_eq!(editor.ask("hover", "k.s", "total", Value::Null).unwrap_err().code, ErrorCode::InvalidRequest as i32);
    editor.notify("exit", Value::Null);
    assert!(editor.server.join().unwrap().is_ok());

    let editor = Editor::new();
    editor.notify("exit", Value::Null);
    assert!(matches!(editor.server.join().unwrap(), Err(SessionError::Protocol(_))));

    let Editor { connection, server, .. } = Editor::new();
    drop(connection);
    assert!(matches!(server.join().unwrap(), Err(SessionError::Disconnected)));
}

#[test]
fn wrong_messages_are_answered_and_do_no_harm() {
    let mut editor = Editor::with(SUMS);
    assert_eq!(
        editor.request("textDocument/formatting", json!({})).unwrap_err().code,
        ErrorCode::MethodNotFound as i32
    );
    assert_eq!(editor.request("textDocument/hover", json!([1])).unwrap_err().code, ErrorCode::InvalidParams as i32);
    let far = json!({ "line": u32::MAX, "character": u32::MAX });
    for uri in [editor.uri("k.s"), editor.uri("never-opened.s")] {
        let answer = editor.request("textDocument/hover", json!({ "textDocument": { "uri": uri }, "position": far }));
        assert_eq!(answer.unwrap(), Value::Null);
    }
    editor.notify("textDocument/didOpen", json!({}));
    assert!(
        matches!(editor.connection.receiver.recv().unwrap(), Message::Notification(it) if it.method == "window/logMessage")
    );
    assert!(editor.problems("k.s").is_empty());
}

#[test]
fn a_document_need_not_be_a_file_and_may_be_sent_whole() {
    let (mut editor, uri) = (Editor::new(), "untitled:Untitled-1");
    editor.notify(
        "textDocument/didOpen",
        json!({ "textDocument": { "uri": uri, "languageId": "amdgcn", "version": 1, "text": SUMS } }),
    );
    assert!(editor.diagnostics(uri).is_empty());
    let changes = json!([{ "text": SUMS.replace("s_endpgm", "s_end") }]);
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": uri, "version": 2 }, "contentChanges": changes }),
    );
    let diagnostics = editor.diagnostics(uri);
    assert_eq!((diagnostics.len(), &diagnostics[0]["range"]["start"]), (1, &json!({ "line": 29, "character": 2 })));
}
