//! `report`. What the page does in a browser is tested in crates/report/tests.

use crate::support::{Sandbox, assert_has};

const NESTED_LOOPS: &str = "
.Louter:
    s_mov_b32 s1, 4
.Linner:
    global_load_dword v1, v0, s[2:3]
    s_waitcnt vmcnt(0)
    v_add_f32 v2, v1, v2
    s_cbranch_vccz .Linner
    s_cbranch_scc1 .Louter
    s_endpgm";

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
fn the_page_has_labels_loops_and_waits() {
    let sandbox = assembled(&function("nest", NESTED_LOOPS));
    sandbox.ok("report k.co -o k.html");
    let page = sandbox.text("k.html");
    assert_has(&page, r#""s_cbranch_vccz .LBB1", "s_cbranch_scc1 .LBB0""#);
    assert_has(&page, r#""loops": [{"header": 0, "parent": null}, {"header": 1, "parent": 0}]"#);
    assert_has(&page, r#""waits": [{"at": 2, "counter": "vmcnt", "awaited": [1]}]"#);
    assert_has(&page, r#""units": [2, 3, 7, 0, 6, 6, 6]"#);
    assert_eq!(sandbox.pipe("report - -o -", sandbox.read("k.co")).stdout.matches("\"key\": \"0-0\"").count(), 1);
}

#[test]
fn the_page_has_the_findings_of_check() {
    let sandbox = assembled(&function("nest", &NESTED_LOOPS.replace("s_waitcnt vmcnt(0)", "")));
    let page = sandbox.ok("report k.co -o -");
    assert_has(&page, r#""findings": [{"at": 2, "severity": "error""#);
    assert_has(&page, r#""related": [1], "fix": ["s_waitcnt vmcnt(0)"]"#);
}

#[test]
fn a_kernel_brings_what_it_calls() {
    let caller = function("caller", "s_call_b64 s[30:31], leaf\ns_endpgm");
    let sandbox =
        assembled(&[caller, function("leaf", "s_setpc_b64 s[30:31]"), function("other", "s_endpgm")].concat());
    let page = sandbox.ok("report k.co --kernel call* -o -");
    assert_has(&page, r#""label": "leaf", "to": null, "key": "0-1""#);
    assert_has(&page, r#""symbol": "leaf""#);
    assert!(!page.contains(r#""symbol": "other""#));
}

#[test]
fn dot_nests_loops_and_marks_back_edges() {
    let dot = assembled(&function("nest", NESTED_LOOPS)).ok("report k.co --dot");
    assert!(dot.starts_with("digraph \"nest\" {"), "{dot}");
    assert_has(&dot, " b0; b2;\n  subgraph cluster_2 {");
    assert_has(&dot, " b1;\n  }\n  }\n");
    let edges: Vec<_> = dot.lines().filter(|line| line.contains("->")).map(str::trim).collect();
    let back = |edge| format!("{edge} [color=purple, penwidth=2, constraint=false];");
    assert_eq!(edges, ["b0 -> b1;", "b1 -> b2;", &back("b1 -> b1"), "b2 -> b3;", &back("b2 -> b0")]);
}

#[test]
fn unknown_words_have_a_block_of_their_own() {
    let dot = assembled(&function("odd", "s_nop 1\n.long 0xffffffff\ns_endpgm")).ok("report k.co --dot");
    let block = dot.split("];").find(|block| block.contains(".long 0xffffffff")).unwrap();
    assert!(block.contains(".LBB1:") && !block.contains("s_"), "{dot}");
}

#[test]
fn a_wait_for_the_alu_counts_as_a_wait() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", function("k", "s_wait_alu 0\ns_wait_kmcnt 0\ns_mov_b32 s0, 0"));
    sandbox.ok("as k.s --mcpu gfx1200 -o k.co");
    assert_has(&sandbox.ok("report k.co -o -"), r#""units": [7, 7, 2]"#);
}

#[test]
fn names_are_not_markup() {
    let page = assembled(&function("\"</script><b>\"", "s_endpgm")).ok("report k.co -o -");
    assert_has(&page, r#""name": "\u003c/script>\u003cb>""#);
    assert!(!page.contains("<b>"));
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
fn source_files_and_their_lines_have_limits() {
    use gfxasm_report::limits::{SOURCE_FILE_SIZE, SOURCE_LINE_LENGTH};
    let sandbox = assembled(&format!("{UNIT}.file 1 \"k.cl\"\n{}", function("k", ".loc 1 1\ns_endpgm")));
    sandbox.write("k.cl", "x".repeat(SOURCE_FILE_SIZE as usize));
    assert_has(&sandbox.ok("report k.co -o -"), &format!("\"text\": \"{}\"", "x".repeat(SOURCE_LINE_LENGTH)));
    sandbox.write("k.cl", "x".repeat(SOURCE_FILE_SIZE as usize + 1));
    assert_has(&sandbox.ok("report k.co -o -"), "\"line\": 1, \"text\": null");
}

#[test]
fn refusals_leave_no_file() {
    let sandbox = assembled(&function("large", &format!(".zero {}", gfxasm_report::limits::CODE_SIZE + 4)));
    assert_has(&sandbox.fails(1, "report k.co -o k.html"), "too much for one report; choose with --kernel");
    assert_has(&sandbox.fails(1, "report k.co --kernel absent -o k.html"), "no kernel matches `absent`");
    sandbox.fails(1, "report k.s -o k.html");
    sandbox.fails(2, "report k.co");
    assert_has(&sandbox.fails(2, "report k.co --source-dir absent -o k.html"), "--source-dir absent");
    assert_eq!(sandbox.list("."), ["k.co", "k.s"]);
}
