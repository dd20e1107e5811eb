//! Hover, and the live counts beside the code.

use serde_json::Value;

use crate::editor::{Editor, assert_has, list};
use crate::{SUMS, TARGET};

#[track_caller]
fn hover(source: &str, place: &str) -> String {
    let answer = Editor::with(source).ask("hover", "k.s", place, Value::Null).unwrap();
    answer["contents"]["value"].as_str().unwrap_or_default().into()
}

#[test]
fn instructions_directives_and_rules_are_explained() {
    let target = Some("gfx942".parse().unwrap());
    for (place, name) in [
        ("v_¦add_f32", "v_add_f32"),
        ("¦.p2align", ".p2align"),
        (".amdhsa_accum¦_offset", ".amdhsa_accum_offset"),
        ("missing-¦wait", "missing-wait"),
    ] {
        assert_has(
            &hover(&format!("{SUMS}; gfxasm-allow: missing-wait"), place),
            &[&gfxasm::summary_of(name, target).unwrap()],
        );
    }
    assert_eq!(hover(SUMS, "running¦ sum"), "");
}

#[test]
fn a_symbol_has_the_value_that_it_has_there() {
    assert_eq!(hover(SUMS, "* ¦stride"), "`stride` = 256 (0x100)\n\n```asm\n.set stride, 256\n```");
    let source =
        format!("{TARGET}n = 1\ns_nop n\nn = 0\n.rept 3\ns_sleep n\nn = n + 2\n.endr\na: .long 0\nb:\nsize = b - a\n");
    assert_has(&hover(&source, "s_nop ¦n"), &["`n` = 1\n", "n = 1\n"]);
    assert_has(&hover(&source, "s_sleep ¦n"), &["`n` = 0, 2, 4 in turn"]);
    assert_has(&hover(&source, "¦n = n + 2"), &["`n` = 2, 4, 6 in turn"]);
    assert_has(&hover(&source, "¦size"), &["`size` = 4\n"]);
}

#[test]
fn a_register_names_its_writers_on_every_path() {
    let expected = "`v3` is read here. Its value comes from:\n\
                    - line 18: `v_mov_b32_e32 v3, 0`\n\
                    - line 26: `v_add_f32_e32 v3, v3, v2`";
    assert_eq!(hover(SUMS, "¦v[total], v1"), expected);
    assert_has(&hover(SUMS, "v[¦total], v1"), &["`total` = 3", "; The running sum.", expected]);
    assert_has(&hover(SUMS, "], ¦v2"), &["- line 8, from line 22: `global_load_dword v2, v0, s[4:5] offset:256`"]);
    assert_has(&hover(SUMS, "¦s[0:1]"), &["- the start of the kernel"]);
    assert_has(&hover(SUMS, "], ¦v0, s[4:5] offset"), &["`v0` is read here", "- the start of the kernel"]);
    let halves = format!("{TARGET}f: s_mov_b32 vcc_hi, 0\ns_mov_b64 s[2:3], vcc\n");
    assert_has(
        &hover(&halves, ", ¦vcc"),
        &["- the start of the function (`vcc_lo`)", "- line 2: `s_mov_b32 vcc_hi, 0` (`vcc_hi`)"],
    );
}

#[test]
fn a_wait_says_what_it_waits_for() {
    let first = "`vmcnt(1)` **waits for:**\n- line 8, from line 21: `global_load_dword v1, v0, s[4:5]`";
    assert_eq!(hover(SUMS, "¦vmcnt(1)"), first);
    assert_has(&hover(SUMS, "¦s_waitcnt vmcnt(1)"), &[first]);
    assert_eq!(
        hover(&SUMS.replace("s_sub_u32", "s_waitcnt expcnt(0)\ns_sub_u32"), "¦expcnt"),
        "**Waits for nothing.**"
    );
}

#[test]
fn live_and_free_registers_are_named_at_a_place_and_over_a_loop() {
    let here = hover(SUMS, "¦v_add_f32 v[total], v[total], v2");
    assert_has(
        &here,
        &[
            "**Live before it** (3 VGPRs, 3 SGPRs): `s[4:6], exec, v0, v[2:3]`",
            "**Free:** `s[0:3], s[7:9], v1, a[0:3]`",
            "**The loop** that starts at line 8, from line 21: at least",
        ],
    );
    assert_has(
        &hover(SUMS, "scc0 ¦.Lround"),
        &[
            "At `sums` + 0x14.",
            "- at most live: 4 VGPRs, 3 SGPRs",
            "- free all the way round: `s[0:3], s[7:9], a[0:3]`",
        ],
    );
    assert_has(&hover(&SUMS.replace("s_endpgm", "s_end"), "¦s_sub_u32"), &["not known while the source has errors"]);
}

#[test]
fn a_macro_shows_its_comment_and_what_it_makes() {
    let expected = "```asm\n; Reads one row.\n.macro load to, row=0\n```\n\n\
                    This line makes:\n```asm\nglobal_load_dword v2, v0, s[4:5] offset:256\n```";
    assert_eq!(hover(SUMS, "¦load to=2"), expected);
}

#[test]
fn hints_count_the_live_registers_where_that_changes() {
    let mut editor = Editor::with(SUMS);
    let hints =
        |editor: &mut Editor| {
            let hints = editor.ask("inlayHint", "k.s", "", editor.whole("k.s")).unwrap();
            Vec::from_iter(list(&hints).iter().map(|it| {
                format!("{} {}", it["position"]["line"].as_u64().unwrap() + 1, it["label"].as_str().unwrap())
            }))
        };
    let expected = "8 live 3v 3s, 16 live 1v 2s, 18 live 1v 3s, 19 live 2v 3s, 21 live 2v 3s, 22 live 3v 3s, 23 live 4v 3s, \
                    25 live 3v 3s, 27 live 2v 3s, 29 live 2v 2s, 30 live 0v 0s";
    assert_eq!(hints(&mut editor).join(", "), expected);
    editor.replace("k.s", "s6, s6, 1", "s6, s6,");
    assert!(hints(&mut editor).is_empty());
}
