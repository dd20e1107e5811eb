//! What holds after any edit. The fuzz target `edits` runs these too.

use fastrand::Rng;
use gfxasm::Assembler;
use serde_json::{Value, json};

use crate::editor::{Editor, bytes, line_starts, list, offset};

pub const PIECES: [&str; 44] = [
    "\n",
    "\r\n",
    "\r",
    " ",
    ",",
    ":",
    "::",
    "[",
    "]",
    "(",
    "\\",
    "\\()",
    "\"",
    "'",
    "/*",
    "*/",
    ";",
    "#",
    "=",
    "é",
    "😀",
    "\u{feff}",
    "1b",
    "1:",
    "v",
    "v255",
    "s[",
    "total",
    ".Lround",
    ".kd",
    "@",
    "load 2\n",
    ".macro m a\n",
    ".endm\n",
    ".rept 2\n",
    ".endr\n",
    ".if 0\n",
    ".endif\n",
    ".altmacro\n",
    ".text\n",
    ".long far\n",
    ".include \"k.s\"\n",
    "s_branch .Lround\n",
    "s_waitcnt vmcnt(0)\n",
];

/// No editor puts its cursor inside a character or a line end.
pub fn place(text: &str, at: usize) -> usize {
    let at = text.floor_char_boundary(at);
    at - usize::from(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
}

/// Every range in an answer must lie in the text.
pub fn check_ranges(text: &str, answer: &Value) {
    match answer {
        Value::Array(items) => items.iter().for_each(|item| check_ranges(text, item)),
        Value::Object(_) if answer.get("end").is_some() => assert!(text.get(bytes(text, answer)).is_some()),
        Value::Object(_) if answer.get("character").is_some() => _ = offset(text, answer),
        // An action's `data` repeats the question.
        Value::Object(fields) => fields.iter().filter(|it| it.0 != "data").for_each(|it| check_ranges(text, it.1)),
        _ => {}
    }
}

pub fn ask_around(editor: &mut Editor, random: &mut Rng) {
    let (text, mut more) = (editor.texts["k.s"].clone(), editor.whole("k.s"));
    more["context"] = json!({ "diagnostics": [], "includeDeclaration": true });
    more["newName"] = json!("renamed");
    let rare = ["completion", "rename", "prepareRename", "codeAction"][random.usize(..4)];
    for method in ["hover", "hover", "definition", "references", "documentSymbol", "inlayHint", rare] {
        let answer =
            editor.ask_at(method, "k.s", place(&text, random.usize(..=text.len())), more.clone()).unwrap_or_default();
        // All completions have the same range.
        check_ranges(&text, if method == "completion" { &answer[0] } else { &answer });
        if let Some(action) = random.choice(list(&answer)).filter(|_| method == "codeAction") {
            check_ranges(&text, &editor.request("codeAction/resolve", action.clone()).unwrap_or_default());
        }
    }
}

/// Tells whether the source assembles.
pub fn agrees_with_check(editor: &mut Editor, assembler: &Assembler) -> bool {
    let (text, diagnostics) =
        (editor.texts["k.s"].replace("\r\n", "\n").replace('\r', "\n"), editor.diagnostics("k.s"));
    // The editor needs no processor for a file without code. `check` reads no files here, and takes a NUL for a binary.
    if text.contains(".include") || text.contains('\0') || diagnostics.is_empty() && !text.contains("\n.amdgcn_target")
    {
        return false;
    }
    let has_errors = diagnostics.iter().any(|it| it["code"].is_null() && it["severity"] == 1);
    let checked = assembler.check(&text);
    assert_eq!(checked.is_err(), has_errors, "{text}");
    for finding in checked.iter().flatten() {
        let line = finding.site.location.as_ref().map_or(0, |it| it.line - 1);
        assert!(
            diagnostics.iter().any(|it| it["code"] == finding.rule && it["range"]["start"]["line"] == line),
            "{finding} in {text}"
        );
    }
    checked.is_ok()
}

/// The offset that a position stands for, even one past its line or the text, or inside a character.
fn nearest_offset(text: &str, [line, column]: [u32; 2]) -> usize {
    let Some(&start) = line_starts(text).get(line as usize) else { return text.len() };
    let rest = text[start..].split(['\n', '\r']).next().unwrap();
    let is_past = |&(at, it): &(usize, char)| rest[..at + it.len_utf8()].encode_utf16().count() > column as usize;
    start + rest.char_indices().find(is_past).map_or(rest.len(), |(at, _)| at)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |(number, piece): (u8, &str)| [&[number, number, 0, number, number % 3], piece.as_bytes()].concat();
    (0..).zip(PIECES).map(seed).collect()
}

/// The first byte chooses a source. Then come edits with 0xff between them, each a line and a column for both ends, and
/// the new text. A number from 250 on stands for the largest.
pub fn try_out(input: &[u8]) {
    let &[choice, ref edits @ ..] = input else { return };
    let mut assembler = Assembler::new();
    for limit in ["expansions=1K", "section-bytes=64K", "expanded-bytes=64K"] {
        assembler.limit(limit).unwrap();
    }
    let mut editor = Editor::start(assembler.clone(), Default::default(), Editor::usual_abilities());
    let sources = [include_str!("sums.s"), include_str!("../../../../examples/saxpy.s"), ""];
    editor.open("k.s", sources[usize::from(choice) % sources.len()]);
    for (version, edit) in (1..9).zip(edits.split(|&byte| byte == 0xff).filter(|edit| edit.len() >= 4)) {
        let [start, end] =
            [0, 2].map(|at| [edit[at], edit[at + 1]].map(|it| if it < 250 { it.into() } else { u32::MAX }));
        // With slashes only around comments, no path leads out of the directory.
        let new = String::from_utf8_lossy(&edit[4..]).replace("/*", "\u{1}").replace("*/", "\u{2}");
        let new = new.replace('/', "").replace('\u{1}', "/*").replace('\u{2}', "*/");
        let text = editor.texts.get_mut("k.s").unwrap();
        let [from, to] = [start, end].map(|position| nearest_offset(text, position));
        text.replace_range(from..to.max(from), &new);
        let [start, end] = [start, end].map(|[line, character]| json!({ "line": line, "character": character }));
        let (range, document) =
            (json!({ "start": start, "end": end }), json!({ "uri": editor.uri("k.s"), "version": version }));
        let change = json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": new }] });
        editor.notify("textDocument/didChange", change);
        for method in ["hover", "codeAction", "inlayHint", "semanticTokens/range", "documentHighlight"] {
            let more = json!({ "position": end, "range": range, "context": { "diagnostics": [] } });
            let answer = editor.ask_at(method, "k.s", 0, more).unwrap_or_default();
            check_ranges(&editor.texts["k.s"], &answer);
        }
    }
    let diagnostics = json!(editor.diagnostics("k.s"));
    check_ranges(&editor.texts["k.s"], &diagnostics);
    agrees_with_check(&mut editor, &assembler);
    ask_around(&mut editor, &mut Rng::with_seed(choice.into()));
    editor.request("shutdown", Value::Null).unwrap();
    editor.notify("exit", Value::Null);
    editor.server.join().unwrap().unwrap();
}
