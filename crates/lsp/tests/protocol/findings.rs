//! Errors and findings as the user types, and their quick fixes.

use gfxasm::{Assembler, CheckOptions};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has, list};
use crate::{SAXPY, SUMS, TARGET};

const NONE: [&str; 0] = [];
const RACE: &str = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n";

fn actions(editor: &mut Editor, place: &str, context: Value) -> Vec<Value> {
    list(&editor.ask("codeAction", "k.s", place, json!({ "context": context })).unwrap()).into()
}

#[track_caller]
fn choose(editor: &mut Editor, place: &str, title: &str) {
    let offered = actions(editor, place, json!({ "diagnostics": [] }));
    let action = offered.iter().find(|it| it["title"] == title).unwrap_or_else(|| panic!("{offered:#?}"));
    let edit = editor.request("codeAction/resolve", action.clone()).unwrap()["edit"].take();
    editor.apply(&edit);
}

#[test]
fn a_finding_comes_and_goes_with_its_wait() {
    let mut editor = Editor::with(SAXPY);
    assert_eq!(editor.problems("k.s"), NONE);
    editor.replace("k.s", "  s_waitcnt vmcnt(0)\n", "");
    assert_eq!(editor.problems("k.s"), ["20 v_fmac_f32 v2, s8, v1 [missing-wait]"]);
    let finding = editor.diagnostics("k.s").remove(0);
    assert_has(finding["message"].as_str().unwrap(), &["help: put `s_waitcnt vmcnt(0)` before it"]);
    assert_eq!(editor.shown(&finding["relatedInformation"][0]["location"]), "k.s:19 global_load_dword v2, v0, s[6:7]");
    choose(&mut editor, "v_fmac", "Fix with `s_waitcnt vmcnt(0)`");
    assert_eq!(editor.texts["k.s"], SAXPY);
    assert_eq!(editor.problems("k.s"), NONE);
}

#[test]
fn findings_stay_while_the_source_has_any_kind_of_error() {
    let racy = SAXPY.replace("  s_waitcnt vmcnt(0)\n", "");
    for (old, new, error) in [
        ("v_lshl_or_b32", "v_lshl_or_b3", "12 v_lshl_or_b3"),
        ("s9, v0", "s9,", "14 ,"),
        ("execz .Ldone", "execz .Ldo", "16 .Ldo"),
        (".globl", ".glob", "6 .glob"),
        ("_next_free_sgpr 10", "_next_free_sgp 10", "32 .amdhsa_next_free_sgp"),
        (".wavefront_size: 64", ".wavefront_size: x", "52 x"),
        (".Ldone:", ".Ldone: saxpy:", "22 saxpy"),
    ] {
        let problems = Editor::with(&racy.replacen(old, new, 1)).problems("k.s");
        assert_eq!(problems, [&format!("{error} [error]"), "20 v_fmac_f32 v2, s8, v1 [missing-wait]"]);
    }
}

#[test]
fn nothing_is_blamed_on_what_a_wrong_line_should_do() {
    for wrong in [
        "s_waitcnt vmcnt(",
        ".if typo\ns_waitcnt vmcnt(0)\n.endif",
        ".rept typo\ns_waitcnt vmcnt(0)\n.endr",
        "s_branch .Ltypo",
    ] {
        let problems = Editor::with(&SAXPY.replace("s_waitcnt vmcnt(0)", wrong)).problems("k.s");
        assert!(problems.len() == 1 && problems[0].ends_with("[error]"), "{problems:?}");
    }
}

#[test]
fn a_problem_in_a_macro_is_at_its_line_once_and_at_each_call() {
    let source = format!("{TARGET}.macro race\n{RACE}.endm\nrace\nrace ; again\n");
    let problems = Editor::with(&source).problems("k.s");
    assert_eq!(problems, ["4 v_mov_b32 v2, v1 [missing-wait]", "6 race [missing-wait]", "7 race [missing-wait]"]);
}

#[test]
fn an_included_file_is_checked_as_a_part_of_its_source_and_its_unsaved_text_counts() {
    let mut editor = Editor::new();
    editor.save("race.inc", RACE);
    editor.open("k.s", &format!("{TARGET}.include \"race.inc\"\n"));
    assert_eq!(editor.problems("race.inc"), ["2 v_mov_b32 v2, v1 [missing-wait]"]);
    assert_eq!(editor.problems("k.s"), ["2 .include \"race.inc\" [missing-wait]"]);
    editor.open("race.inc", RACE);
    editor.replace("race.inc", "v2, v1", "v2, v3");
    assert_eq!([editor.problems("race.inc"), editor.problems("k.s")], [NONE; 2]);
    assert!(editor.asked.contains(&"workspace/inlayHint/refresh".into()));
    editor.close("race.inc");
    assert_eq!(editor.diagnostics("k.s").len(), 1);
    editor.close("k.s");
    assert_eq!([editor.problems("race.inc"), editor.problems("k.s")], [NONE; 2]);
}

#[test]
fn a_missing_include_is_found_once_it_is_written() {
    let mut editor = Editor::with(&format!("{TARGET}.include \"late.inc\"\n"));
    assert_eq!(editor.problems("k.s"), ["2 \"late.inc\" [error]"]);
    editor.save("late.inc", "");
    editor.notify(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [{ "uri": editor.uri("late.inc"), "type": 1 }] }),
    );
    assert_eq!(editor.problems("k.s"), NONE);
}

#[test]
fn the_target_comes_from_the_source_and_otherwise_from_the_setting() {
    let mut editor = Editor::with(RACE);
    assert_has(editor.diagnostics("k.s")[0]["message"].as_str().unwrap(), &["the processor is not known", "--mcpu"]);
    editor.open("only-macros.inc", ".macro m\ns_nop 0\n.endm\nn = 1\n");
    assert_eq!(editor.problems("only-macros.inc"), NONE);

    let mut assembler = Assembler::new();
    assembler.target("gfx1100".parse().unwrap());
    let mut editor = Editor::start(assembler, CheckOptions::default(), json!({}));
    editor.open("bare.s", "s_delay_alu 0\nv_accvgpr_read_b32 v0, a0\n");
    editor.open("k.s", SAXPY);
    assert_eq!(editor.problems("bare.s"), ["2 v_accvgpr_read_b32 [error]"]);
    assert_eq!(editor.problems("k.s"), NONE);
}

#[cfg(target_os = "linux")]
#[test]
fn the_preprocessor_reads_the_unsaved_text() {
    let (mut editor, source) =
        (Editor::new(), format!("#define LOADED v1\n{TARGET}ds_read_b32 LOADED, v0\n  v_mov_b32 v2, v3\n"));
    editor.save("k.S", &source);
    editor.open("k.S", &source);
    editor.replace("k.S", "v3", "v1");
    assert_eq!(editor.problems("k.S"), ["4 v_mov_b32 v2, v1 [missing-wait]"]);
    editor.replace("k.S", "#define", "#error");
    assert_eq!(editor.problems("k.S"), ["1 error [error]"]);
}

#[test]
fn a_file_as_it_is_really_saved_has_the_same_findings() {
    let racy = SAXPY.replace("  s_waitcnt vmcnt(0)\n  v_fmac", "  /* größe 😀 */ v_fmac");
    for source in
        [racy.replace('\n', "\r\n"), racy.replace('\n', "\r"), format!("\u{feff}{racy}"), racy.trim_end().into()]
    {
        let mut editor = Editor::with(&source);
        assert_eq!(editor.problems("k.s"), ["20 v_fmac_f32 v2, s8, v1 [missing-wait]"]);
        choose(&mut editor, "v_fmac", "Fix with `s_waitcnt vmcnt(0)`");
        assert_eq!(editor.problems("k.s"), NONE);
    }
}

#[test]
fn the_number_of_problems_is_bounded() {
    let diagnostics = Editor::with(&format!("{TARGET}{}", "s_nop\n".repeat(1200))).diagnostics("k.s");
    assert_eq!(diagnostics.len(), 1001);
    assert_has(diagnostics[1000]["message"].as_str().unwrap(), &["only 1000 problems"]);
}

#[test]
fn quick_fixes_restore_a_damaged_kernel() {
    for (old, new, place, title) in [
        ("v_mov_b32", "v_mov_b33", "v_mov", "Change to `v_mov_b32`"),
        ("s_load_dwordx2", "s_load_b64", "s_load", "Change to `s_load_dwordx2`"),
        ("scc0 .Lround", "scc0 .Lrund", "scc0", "Change to `.Lround`"),
        (".p2align 8", ".p2alig 8", ".p2alig", "Change to `.p2align`"),
        ("vmcnt(1)", "vmcnt(2)", "v_add_f32", "Fix with `s_waitcnt vmcnt(1)`"),
    ] {
        let mut editor = Editor::with(&SUMS.replacen(old, new, 1));
        choose(&mut editor, place, title);
        assert_eq!(editor.texts["k.s"], SUMS);
    }
}

#[test]
fn a_quick_fix_raises_the_register_counts() {
    let mut editor = Editor::with(&SUMS.replace("total = 3", "total = 9"));
    choose(&mut editor, "v_mov_b32", "Give the kernel the registers that it uses");
    assert_has(&editor.texts["k.s"], &["next_free_vgpr 12", "accum_offset 12"]);
    assert_eq!(editor.problems("k.s"), NONE);
}

#[test]
fn a_rule_can_be_allowed_on_a_line() {
    for (comment, after) in [
        ("", " ; gfxasm-allow: missing-wait"),
        (" // why", " ; gfxasm-allow: missing-wait // why"),
        (" ; gfxasm-allow: x", " ; gfxasm-allow: missing-wait, x"),
    ] {
        let mut editor = Editor::with(&format!("{TARGET}{}{comment}\n", RACE.trim_end()));
        choose(&mut editor, "v_mov", "Allow `missing-wait` on this line");
        assert_eq!(editor.texts["k.s"], format!("{TARGET}{}{after}\n", RACE.trim_end()));
        assert_eq!(editor.problems("k.s"), NONE);
    }
}

#[test]
fn all_errors_are_fixed_at_once_even_beside_a_wrong_line_and_without_resolve() {
    let (mut editor, wrong) =
        (Editor::start(Assembler::new(), CheckOptions::default(), json!({})), SAXPY.replace("s_endpgm", "s_endpg"));
    editor.open("k.s", &wrong.replace("  s_waitcnt vmcnt(0)\n", "").replace("  s_waitcnt lgkmcnt(0)\n", ""));
    let offered = actions(&mut editor, "; y[i]", json!({ "diagnostics": [], "only": ["source"] }));
    assert_eq!((offered.len(), &offered[0]["kind"]), (1, &json!("source.fixAll")));
    editor.apply(&offered[0]["edit"]);
    assert_eq!(editor.texts["k.s"], wrong);
}

#[test]
fn a_fix_is_declined_if_it_would_move_a_branch_or_is_out_of_date() {
    let mut editor = Editor::with(&format!("{TARGET}s_cbranch_scc0 3\n{RACE}s_endpgm\n"));
    let action = actions(&mut editor, "v_mov", json!({ "diagnostics": [] })).remove(0);
    assert_has(&editor.request("codeAction/resolve", action.clone()).unwrap_err().message, &["numeric offset"]);
    editor.replace("k.s", "s_cbranch_scc0 3", "s_nop 0");
    assert_has(&editor.request("codeAction/resolve", action).unwrap_err().message, &["has changed"]);
}
