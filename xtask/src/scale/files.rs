//! Files that no command writes: kpack archives, recorded launches of many buffers, and an editor's messages.

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::Result;

/// An archive that has the object for gfx908 in so many bundles of one library.
pub fn kpack(object: &[u8], count: usize) -> Vec<u8> {
    const HEADER: usize = 16;
    let tagged = |tag: u8, number: usize| [&[tag][..], &(number as u32).to_be_bytes()].concat();
    let text = |text: &str| [tagged(0xdb, text.len()), text.into()].concat();
    let pair = |key: &str, value: Vec<u8>| [text(key), value].concat();
    let list = |tag, items: Vec<Vec<u8>>| [tagged(tag, items.len()), items.concat()].concat();
    let (map, number) = (|pairs| list(0xdf, pairs), |number| tagged(0xce, number));
    let binary = |index| {
        let record = map(vec![pair("ordinal", number(index))]);
        pair(&format!("lib/large.so#{index}"), map(vec![pair("gfx908", record)]))
    };
    let offset = |index| number(HEADER + index * object.len());
    let blob = |index| map(vec![pair("offset", offset(index)), pair("size", number(object.len()))]);
    let (toc, blobs) = (map((0..count).map(binary).collect()), list(0xdd, (0..count).map(blob).collect()));
    let end = (HEADER + count * object.len()) as u64;
    let table = map(vec![pair("toc", toc), pair("blobs", blobs)]);
    [&b"KPAK\x01\0\0\0"[..], &end.to_le_bytes(), &object.repeat(count), &table].concat()
}

/// A launch of the kernel `large` in which each buffer points to the next, which lies before it.
pub fn launch(object: &[u8], count: usize) -> Vec<u8> {
    let address = |index: usize| (1 << 40) - 4096 * index as u64;
    let region = |index| {
        let (name, address) = (format!("link {index}"), address(index));
        json!({ "name": name, "kind": "buffer", "address": address, "size": 1024, "stored_bytes": 520 })
    };
    let header = json!({
        "schema": 1, "kernel": "large", "processor": "gfx908", "grid": [64, 1, 1], "threads": [64, 1, 1], "lds_bytes": 0,
        "hidden": {}, "origin": 1_u64 << 44, "code_bytes": object.len(), "argument_bytes": 8,
        "memory": Vec::from_iter((0..count).map(region)),
    })
    .to_string();
    let start = [&b"gfxasm launch\n\0\0"[..], &(header.len() as u64).to_le_bytes(), header.as_bytes(), object].concat();
    let links = (1..=count).flat_map(|next| [1; 512].into_iter().chain(address(next).to_le_bytes()));
    start.into_iter().chain(address(0).to_le_bytes()).chain(links).collect()
}

/// A method of `textDocument/`, and its parameters.
pub type Step = (&'static str, Value);

fn document(name: &str) -> Value {
    json!({ "uri": format!("file:///scale/{name}.s"), "version": 1 })
}

pub fn opening(name: &str, text: &str) -> Step {
    let mut item = document(name);
    (item["languageId"], item["text"]) = (json!("asm"), json!(text));
    ("didOpen", json!({ "textDocument": item }))
}

pub fn insertions(name: &str, lines: impl Iterator<Item = usize>, text: &str) -> Step {
    let at = |line| json!({ "line": line, "character": 0 });
    let changes = lines.map(|line| json!({ "range": { "start": at(line), "end": at(line) }, "text": text }));
    ("didChange", json!({ "textDocument": document(name), "contentChanges": Vec::from_iter(changes) }))
}

/// Opens a source, and asks about all of it and about a few places in its middle.
pub fn every_question(source: &str) -> Vec<Step> {
    let (lines, at) = (source.lines().count(), |line, column| json!({ "line": line, "character": column }));
    let ask = |(method, line, column): (&'static str, usize, usize)| {
        let mut parameters = json!({
            "textDocument": document("large"), "position": at(line, column), "newName": "renamed",
            "range": { "start": at(0, 0), "end": at(lines, 0) }, "context": { "diagnostics": [], "includeDeclaration": true },
        });
        if method == "completion" {
            parameters["context"] = json!({ "triggerKind": 1 });
        }
        (method, parameters)
    };
    let whole = ["semanticTokens/full", "documentSymbol", "inlayHint", "codeAction"].map(|method| (method, 0, 0));
    let methods = ["hover", "definition", "references", "completion", "rename"];
    let near = methods.into_iter().flat_map(|method| [(method, lines / 2, 2), (method, lines / 2 + 1, 18)]);
    [opening("large", source)].into_iter().chain(whole.into_iter().chain(near).map(ask)).collect()
}

/// All that an editor sends, from its first message to its last.
pub fn session(steps: Vec<Step>) -> Result<Vec<u8>> {
    let abilities = json!({ "textDocument": { "codeAction": { "resolveSupport": { "properties": ["edit"] } } } });
    let start = [("initialize".into(), json!({ "capabilities": abilities })), ("initialized".into(), json!({}))];
    let steps = steps.into_iter().map(|(method, parameters)| (format!("textDocument/{method}"), parameters));
    let end = ["shutdown", "exit"].map(|method| (method.to_owned(), Value::Null));
    let mut bytes = Vec::new();
    for (id, (method, parameters)) in (0..).zip(start.into_iter().chain(steps).chain(end)) {
        match method.contains("/did") || method == "initialized" || method == "exit" {
            true => Message::from(Notification::new(method, parameters)).write(&mut bytes)?,
            false => Message::from(Request::new(id.into(), method, parameters)).write(&mut bytes)?,
        }
    }
    Ok(bytes)
}
