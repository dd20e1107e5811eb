//! Seeded edits, each followed by questions at random places. `EDITOR_SEEDS=1000` makes a long run of it.
//!
//! The server must answer everything without a bug, point only at places that exist, agree with `check`, and after any
//! history say what it says of the same text opened afresh.

use fastrand::Rng;
use gfxasm::Assembler;
use serde_json::{Value, json};

use crate::editor::{Editor, bytes, list, offset};
use crate::views::decoded;
use crate::{SAXPY, SUMS};

const EDITS: usize = 25;
const PIECES: [&str; 44] = [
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
fn place(text: &str, at: usize) -> usize {
    let at = text.floor_char_boundary(at);
    at - usize::from(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
}

fn edit(editor: &mut Editor, random: &mut Rng) {
    let text = editor.texts["k.s"].clone();
    let start = place(&text, random.usize(..=text.len()));
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = line_start(start)..text[start..].find('\n').map_or(text.len(), |end| start + end + 1);
    let other = line_start(place(&text, random.usize(..=text.len())));
    let piece = PIECES[random.usize(..PIECES.len())];
    match random.u8(..6) {
        0 => editor.change("k.s", &[(start..place(&text, start + random.usize(..8)), "")]),
        1 => editor.change("k.s", &[(line, "")]),
        2 => editor.change("k.s", &[(other..other, &text[line])]),
        3 => editor.change("k.s", &[(line.start..line.start, piece), (0..0, "\n")]),
        _ => editor.change("k.s", &[(start..start, piece)]),
    }
}

/// Every range in an answer must lie in the text.
fn check_ranges(text: &str, answer: &Value) {
    match answer {
        Value::Array(items) => items.iter().for_each(|item| check_ranges(text, item)),
        Value::Object(_) if answer.get("end").is_some() => assert!(text.get(bytes(text, answer)).is_some()),
        Value::Object(_) if answer.get("character").is_some() => _ = offset(text, answer),
        Value::Object(fields) => fields.values().for_each(|field| check_ranges(text, field)),
        _ => {}
    }
}

fn ask_around(editor: &mut Editor, random: &mut Rng) {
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
fn agrees_with_check(editor: &mut Editor) -> bool {
    let (text, diagnostics) =
        (editor.texts["k.s"].replace("\r\n", "\n").replace('\r', "\n"), editor.diagnostics("k.s"));
    // The editor needs no processor for a file without code, and `check` reads no files here.
    if text.contains(".include") || diagnostics.is_empty() && !text.contains("\n.amdgcn_target") {
        return false;
    }
    let has_errors = diagnostics.iter().any(|it| it["code"].is_null() && it["severity"] == 1);
    let checked = Assembler::new().check(&text);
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

#[test]
fn random_edits_never_derail_the_server() {
    let (seeds, mut sound) = (std::env::var("EDITOR_SEEDS").map_or(6, |it| it.parse().unwrap()), 0);
    let disassembled = gfxasm::disassemble(&gfxasm::assemble(SAXPY).unwrap()).unwrap();
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut random, original) = (Rng::with_seed(seed), [SUMS, SAXPY, &disassembled][seed as usize % 3]);
        let mut editor = Editor::with(original);
        let mut colours = editor.ask("semanticTokens/full", "k.s", "", Value::Null).unwrap();
        for _ in 0..EDITS {
            // Errors pile up, so the source often starts over.
            if random.u8(..3) == 0 {
                editor.change("k.s", &[(0..editor.texts["k.s"].len(), original)]);
            }
            edit(&mut editor, &mut random);
            let diagnostics = json!(editor.diagnostics("k.s"));
            check_ranges(&editor.texts["k.s"], &diagnostics);
            sound += usize::from(agrees_with_check(&mut editor));
            ask_around(&mut editor, &mut random);
            let delta = editor
                .ask("semanticTokens/full/delta", "k.s", "", json!({ "previousResultId": colours["resultId"] }))
                .unwrap();
            for change in list(&delta["edits"]) {
                let [start, count] = ["start", "deleteCount"].map(|key| change[key].as_u64().unwrap() as usize);
                colours["data"].as_array_mut().unwrap().splice(start..start + count, list(&change["data"]).to_vec());
            }
            colours["resultId"] = delta["resultId"].clone();
        }
        let (problems, text) = (editor.problems("k.s"), editor.texts["k.s"].clone());
        let mut fresh = Editor::with(&text);
        let all = fresh.ask("semanticTokens/full", "k.s", "", Value::Null).unwrap();
        assert_eq!(problems, fresh.problems("k.s"), "{text}");
        assert_eq!(decoded(&editor, list(&colours["data"])), decoded(&fresh, list(&all["data"])), "{text}");
    }
    assert!(sound >= seeds as usize, "only {sound} of the edited sources assemble, too few to compare findings");
}
