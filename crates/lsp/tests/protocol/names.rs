//! Definition, references and rename.

use serde_json::{Value, json};

use crate::editor::{Editor, assert_has, list};
use crate::{SAXPY, SUMS, TARGET};

#[track_caller]
fn places(editor: &mut Editor, method: &str, place: &str) -> Vec<String> {
    let found = editor.ask(method, "k.s", place, json!({ "context": { "includeDeclaration": true } })).unwrap();
    list(&found).iter().map(|location| editor.shown(location)).collect()
}

/// The new text of `k.s`, or why it is refused.
#[track_caller]
fn renamed(source: &str, place: &str, new: &str) -> Result<String, String> {
    let mut editor = Editor::with(source);
    let edit = editor.ask("rename", "k.s", place, json!({ "newName": new })).map_err(|error| error.message)?;
    editor.apply(&edit);
    Ok(editor.texts["k.s"].clone())
}

#[test]
fn definitions_of_each_kind() {
    let mut editor = Editor::with(SUMS);
    for (place, definition) in [
        ("v[tot¦al]", "k.s:3 total"),
        ("scc0 .Lround¦", "k.s:20 .Lround"),
        ("¦load 1", "k.s:7 load"),
        ("\\¦row", "k.s:7 row"),
        ("¦to=2", "k.s:7 to"),
        (".amdhsa_kernel ¦sums", "k.s:15 sums"),
        ("v[total], ¦s[4:5]", "k.s:16 s_load_dwordx2 s[4:5], s[0:1], 0"),
    ] {
        assert_eq!(places(&mut editor, "definition", place), [definition]);
    }
    let mut editor = Editor::with(&format!(
        "{TARGET}1: s_branch 1f\n1: s_branch 1b\n.macro def name\n\\name = 1\n.endm\ndef made\ns_nop made\n"
    ));
    assert_eq!(places(&mut editor, "references", "¦1f"), ["k.s:2 1", "k.s:3 1", "k.s:3 1"]);
    assert_eq!(places(&mut editor, "definition", "s_nop ¦made"), ["k.s:7 made"]);
}

#[test]
fn names_are_followed_through_includes_into_every_open_source() {
    let (mut editor, user) = (Editor::new(), format!("{TARGET}.include \"defs.inc\"\npause delay\n"));
    editor.save("defs.inc", "delay = 2\n.macro pause n\ns_nop \\n + delay\n.endm\n");
    editor.open("k.s", &user);
    editor.open("other.s", &user);
    editor.open("stranger.s", &format!("{TARGET}delay = 1\n"));
    assert_eq!(places(&mut editor, "definition", "¦pause"), ["defs.inc:2 pause"]);
    assert_eq!(places(&mut editor, "definition", "defs¦.inc"), ["defs.inc:1 "]);
    assert_eq!(
        places(&mut editor, "references", "¦delay"),
        ["k.s:3 delay", "defs.inc:1 delay", "defs.inc:3 delay", "other.s:3 delay"]
    );
    let edit = editor.ask("rename", "k.s", "¦delay", json!({ "newName": "rest" })).unwrap();
    editor.apply(&edit);
    let untouched = editor.texts.iter().filter(|(_, text)| text.contains("delay")).map(|(name, _)| name);
    assert_eq!(Vec::from_iter(untouched), ["stranger.s"]);
}

#[test]
fn renaming_reaches_macros_untaken_branches_and_metadata() {
    assert_eq!(renamed(SUMS, "¦stride,", "pitch").unwrap(), SUMS.replace("stride", "pitch"));
    assert_eq!(renamed(SUMS, "¦load 1", "fetch").unwrap(), SUMS.replace(" load ", " fetch "));
    assert_eq!(renamed(SUMS, "\\¦row", "y").unwrap(), SUMS.replace("row=", "y=").replace("\\row", "\\y"));
    assert_eq!(renamed(SAXPY, "¦saxpy:", "axpy").unwrap(), SAXPY.replace("saxpy", "axpy"));
    let dormant = format!("{TARGET}old = 1\n.if 0\n.long old\n.endif\n.macro never\n.long old\n.endm\n");
    assert_eq!(renamed(&dormant, "¦old", "new").unwrap(), dormant.replace("old", "new"));
}

#[test]
fn renaming_leaves_what_only_looks_like_the_name() {
    let source = |name: &str| {
        format!(
            "{TARGET}{name} = 4 ; offset\n.macro m offset\n.long \\offset\n.endm\nm offset={name}\n\
             ds_read_b32 v0, v[{name}] offset:{name}\n.ascii \"offset\"\n"
        )
    };
    assert_eq!(renamed(&source("offset"), "¦offset =", "skip").unwrap(), source("skip"));
    let flag =
        |name: &str| format!("{TARGET}{name} = 0\ns_mov_b32 m0, {name}\nbuffer_load_dword v0, s[0:3], 0 offen lds\n");
    assert_eq!(renamed(&flag("lds"), "¦lds =", "base").unwrap(), flag("base"));
    let bare = |name: &str| format!("{TARGET}.altmacro\n{name} = 1\n.macro m n\n.long n\n.endm\nm {name}\n");
    assert_eq!(renamed(&bare("n"), "¦n = 1", "count").unwrap(), bare("count"));
}

#[test]
fn a_rename_that_would_change_the_code_is_refused() {
    for (place, new, why) in [
        ("¦total =", "stride", "is taken"),
        ("¦total =", "v7", "is a register"),
        ("¦total =", "a b", "a name starts with"),
        ("¦load 1", "s_nop", "is taken"),
        ("\\¦row", "to", "is taken"),
        ("¦s_endpgm", "x", "only symbols"),
    ] {
        assert_has(&renamed(SUMS, place, new).unwrap_err(), &[why]);
    }
    let composed = format!("{TARGET}tile_0 = 1\n.irp n, 0\n.ifdef tile_\\n\ns_nop 0\n.endif\n.endr\n");
    assert_has(&renamed(&composed, "¦tile_0", "first").unwrap_err(), &["a macro puts it together"]);
    let compared = format!("{TARGET}fast = 1\n.data\n.irpc c, fast\n.ascii \"\\c\"\n.endr\n");
    assert_has(&renamed(&compared, "¦fast =", "quick").unwrap_err(), &["other bytes"]);
}

#[test]
fn the_name_to_change_and_its_highlights() {
    let mut editor = Editor::with(SUMS);
    let range = editor.ask("prepareRename", "k.s", "\\r¦ow", Value::Null).unwrap();
    assert_eq!(editor.shown(&json!({ "uri": editor.uri("k.s"), "range": range })), "k.s:8 row");
    let highlights = editor.ask("documentHighlight", "k.s", "¦.Lround", Value::Null).unwrap();
    assert_eq!(Vec::from_iter(list(&highlights).iter().map(|it| &it["kind"])), [3, 2]);
}
