//! Completion, the outline and colours.

use gfxasm::{Assembler, CheckOptions};
use serde_json::{Value, json};

use crate::editor::{Editor, bytes, list};
use crate::{SAXPY, SUMS};

/// Checks what is offered at the end of `typed`, which takes the place of `old`.
#[track_caller]
fn offers(source: &str, (old, typed): (&str, &str), wanted: &[&str], unwanted: &[&str]) {
    let mut editor = Editor::with(&source.replacen(old, &format!("{typed}\u{c}"), 1));
    let offset = editor.texts["k.s"].find('\u{c}').unwrap();
    editor.replace("k.s", "\u{c}", "");
    let items = editor.ask_at("completion", "k.s", offset, Value::Null).unwrap();
    let labels = Vec::from_iter(list(&items).iter().map(|it| it["label"].as_str().unwrap()));
    wanted.iter().for_each(|word| assert!(labels.contains(word), "{typed}: no {word} in {labels:?}"));
    unwanted.iter().for_each(|word| assert!(!labels.contains(word), "{typed}: {word}"));
}

#[test]
fn completion_is_for_this_processor_and_this_place() {
    let line = |typed| ("s_endpgm", typed);
    offers(
        SUMS,
        line("v_"),
        &["v_mfma_f32_16x16x16_f16", "v_add_f32", "load"],
        &["v_wmma_f32_16x16x16_f16", "v_add_f32_e64", "total"],
    );
    offers(
        &SUMS.replace("gfx942", "gfx1100"),
        line("top: v_"),
        &["v_wmma_f32_16x16x16_f16"],
        &["v_mfma_f32_16x16x16_f16"],
    );
    offers(SUMS, line("v_add_f32_"), &["v_add_f32_e64", "v_add_f32_dpp"], &["v_sub_f32_e64"]);
    offers(SUMS, line(".p"), &[".p2align"], &["s_nop", ".amdhsa_accum_offset"]);
    offers(SUMS, line("global_load_dword v1, v0, s[0:1] "), &["offset:", "sc0", "nt"], &["glc", "s_nop"]);
    offers(SUMS, line("s_waitcnt "), &["vmcnt", "lgkmcnt"], &["vcc"]);
    offers(SUMS, line("s_getreg_b32 s0, hwreg("), &["HW_REG_MODE"], &["total"]);
    offers(SUMS, line("v_mov_b32 v0, v1 dst_sel:"), &["WORD_1"], &["total"]);
    offers(SUMS, line("s_branch .L"), &[".Lround"], &["total", "vcc"]);
    offers(SUMS, line("v_mov_b32 v["), &["total"], &[".Lround", "vcc"]);
    offers(SUMS, line("s_mov_b64 "), &["vcc", "exec"], &[]);
    offers(SUMS, line("load "), &["row=", "total"], &[]);
    offers(SUMS, line("s_nop 0 ; gfxasm-allow: missing-"), &["missing-wait"], &["total"]);
    offers(SUMS, line("s_nop 0 ; to"), &[], &["total"]);
    offers(SUMS, ("\\row * stride", "\\"), &["row", "to"], &["total"]);
    offers(
        SUMS,
        (".amdhsa_accum_offset 4", ".amdhsa_"),
        &[".amdhsa_accum_offset", ".end_amdhsa_kernel"],
        &[".amdhsa_wavefront_size32", ".text"],
    );
    offers(SUMS, ("amdgcn-amd-amdhsa--gfx942", "amd"), &["amdgcn-amd-amdhsa--gfx1201"], &[]);
}

#[test]
fn a_completion_replaces_the_whole_word_so_far() {
    let items = Editor::with(SUMS).ask("completion", "k.s", "scc0 .Lro¦", Value::Null).unwrap();
    assert_eq!(&SUMS[bytes(SUMS, &items[0]["textEdit"]["range"])], ".Lro");
}

#[test]
fn the_outline() {
    fn shown(item: &Value) -> String {
        let [start, end] = ["start", "end"].map(|it| item["range"][it]["line"].as_u64().unwrap() + 1);
        let children: String = list(&item["children"]).iter().map(|child| format!(" ({})", shown(child))).collect();
        format!("{} {start}-{end}{children}", item["name"].as_str().unwrap())
    }
    let outline = |source| {
        Vec::from_iter(
            list(&Editor::with(source).ask("documentSymbol", "k.s", "", Value::Null).unwrap()).iter().map(shown),
        )
    };
    assert_eq!(
        outline(SUMS),
        ["total 3-3", "stride 4-4", "load 7-9", "sums 15-31 (.Lround 20-20)", "sums 35-40", ".amdgpu_metadata 42-47"]
    );
    assert_eq!(outline(SAXPY), ["saxpy 9-25 (.Ldone 23-23)", "saxpy 29-35", ".amdgpu_metadata 37-59"]);

    let mut plain = Editor::start(Assembler::new(), CheckOptions::default(), json!({}));
    plain.open("k.s", SAXPY);
    let label = plain.ask("documentSymbol", "k.s", "", Value::Null).unwrap()[1].take();
    assert_eq!((plain.shown(&label["location"]), &label["containerName"]), ("k.s:23 .Ldone".into(), &json!("saxpy")));
}

/// Each token as `text=type`, with any modifier in the place of the type. It fails if tokens overlap or leave their line.
pub fn decoded(editor: &Editor, data: &[Value]) -> Vec<String> {
    let (legend, text) = (&editor.capabilities["semanticTokensProvider"]["legend"], &editor.texts["k.s"]);
    let (mut line, mut character, mut end) = (0, 0, 0);
    let token = |numbers: &[Value]| {
        let [down, along, length, kind, modifiers] = [0, 1, 2, 3, 4].map(|it| numbers[it].as_u64().unwrap() as usize);
        (line, character) = (line + down, if down == 0 { character + along } else { along });
        let range = json!({ "start": { "line": line, "character": character }, "end": { "line": line, "character": character + length } });
        let bytes = bytes(text, &range);
        assert!(length > 0 && std::mem::replace(&mut end, bytes.end) <= bytes.start);
        let name = if modifiers == 0 {
            &legend["tokenTypes"][kind]
        } else {
            &legend["tokenModifiers"][modifiers.ilog2() as usize]
        };
        format!("{}={}", &text[bytes], name.as_str().unwrap())
    };
    data.chunks(5).map(token).collect()
}

#[test]
fn colours_tell_names_apart_by_what_defines_them() {
    let mut editor = Editor::with(
        "n = 1 /* é\n😀 */\n.macro m a\nv_x v\\a, a0, vcc\n.endm\ntop: m n, unknown\ns_y top, v[n] offset:4 glc\n",
    );
    let all = editor.ask("semanticTokens/full", "k.s", "", Value::Null).unwrap();
    let expected = "n=enumMember 1=number /* é=comment 😀 */=comment .macro=macro m=method a=parameter v_x=keyword \\a=parameter \
                    a0=accumulator vcc=scalar .endm=macro top=label m=method n=enumMember s_y=keyword top=label v=vector \
                    n=enumMember offset=property 4=number glc=property";
    assert_eq!(decoded(&editor, list(&all["data"])).join(" "), expected);
    let line = json!({ "range": { "start": { "line": 4, "character": 0 }, "end": { "line": 5, "character": 0 } } });
    let part = editor.ask("semanticTokens/range", "k.s", "", line).unwrap();
    assert_eq!(decoded(&editor, list(&part["data"])), [".endm=macro"]);
}
