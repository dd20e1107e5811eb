//! `report`. What the page does in a browser is tested in crates/report/tests.

use crate::common::sandbox::{Sandbox, assert_has};

/// The least of a compilation unit, which leads readers to the line table.
const UNIT: &str = "
.section .debug_abbrev
.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
.section .debug_info
.byte 12, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0
.text
";

fn function(name: &str, code: &str) -> String {
    format!(".p2align 8\n.type {name},@function\n{name}:\n{code}\n.size {name}, .-{name}\n")
}

/// A sandbox with the source assembled as `k.co`.
fn assembled(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", source);
    sandbox.ok("as k.s --mcpu gfx900 -o k.co");
    sandbox
}

#[test]
fn source_text_comes_only_from_source_files_in_chosen_directories() {
    let elsewhere = Sandbox::new();
    elsewhere.write("far.cl", "far text");
    let far = elsewhere.path("far.cl");
    let files =
        format!("{UNIT}.file 1 \"near.cl\"\n.file 2 \"notes.txt\"\n.file 3 {far:?}\n.file 4 \"/gone/lib/moved.cl\"\n");
    let sandbox =
        assembled(&(files + &function("k", &(1..=4).map(|n| format!(".loc {n} 1\ns_nop 1\n")).collect::<String>())));
    for (name, text) in [("near.cl", "near text"), ("notes.txt", "private text"), ("src/lib/moved.cl", "moved text")] {
        sandbox.write(name, text);
    }
    let shown = |page: &str| ["near text", "private text", "far text", "moved text"].map(|text| page.contains(text));

    let run = sandbox.run("report k.co -o -");
    assert_eq!(shown(&run.stdout), [true, false, false, false]);
    assert_has(&run.stderr, "and 2 more; --source-dir");
    let mut command = sandbox.command("report k.co -o - --source-dir src --source-dir");
    let page = command.arg(elsewhere.path("")).output().unwrap().stdout;
    assert_eq!(shown(&String::from_utf8(page).unwrap()), [true, false, true, true]);
    assert_eq!(shown(&sandbox.ok("report k.co -o - --no-source")), [false; 4]);
}

#[test]
fn a_path_with_two_numbers_is_one_file() {
    let code = function("k", ".loc 1 7\ns_nop 1\n.loc 2 7\ns_endpgm");
    let sandbox = assembled(&format!("{UNIT}.file 1 \"k.cl\"\n.file 2 \"k.cl\"\n{code}"));
    assert_has(&sandbox.ok("report k.co -o - --no-source"), "\"sources\": [[0, 7, null]], \"places\": [0, 0]}");
}

#[test]
fn source_files_and_their_lines_have_limits() {
    use gfxasm_report::limits::{SOURCE_FILE_SIZE, SOURCE_LINE_LENGTH};
    let sandbox = assembled(&format!("{UNIT}.file 1 \"k.cl\"\n{}", function("k", ".loc 1 1\ns_endpgm")));
    sandbox.write("k.cl", "x".repeat(SOURCE_FILE_SIZE as usize));
    assert_has(
        &sandbox.ok("report k.co -o -"),
        &format!("\"sources\": [[0, 1, \"{}\"]]", "x".repeat(SOURCE_LINE_LENGTH)),
    );
    sandbox.write("k.cl", "x".repeat(SOURCE_FILE_SIZE as usize + 1));
    assert_has(&sandbox.ok("report k.co -o -"), "\"sources\": [[0, 1, null]]");
}
