//! `gfxasm check`.

mod damage;
mod names;

use crate::support::{Sandbox, assert_has};

const RACY: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.type f,@function\nf:\n  ds_read_b32 v1, v0\n  \
    v_mov_b32 v2, v1\n  s_endpgm\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", RACY);
    sandbox
}

#[track_caller]
fn findings(sandbox: &Sandbox, line: &str) -> String {
    let output = sandbox.command(line).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{line}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn names_both_instructions_and_the_fix() {
    let sandbox = sandbox();
    let text = findings(&sandbox, "check a.s");
    for part in ["a.s:5:3: error: v1 is read", "[missing-wait]", "a.s:4:3: note", "`s_waitcnt lgkmcnt(0)`"] {
        assert_has(&text, part);
    }
    sandbox.ok("as a.s -o a.co");
    let text = findings(&sandbox, "check a.co");
    assert_has(&text, "a.co: f+0x8: error");
    assert_has(&text, "a.co: f+0x0: note");
    sandbox.ok("as a.s --raw -o a.bin");
    assert_has(&findings(&sandbox, "check a.bin --raw --mcpu gfx900"), "a.bin: 0x8: error");
}

#[test]
fn writes_json_and_sarif() {
    let sandbox = sandbox();
    assert_has(&findings(&sandbox, "check a.s --json"), "\"fix\": [\"s_waitcnt lgkmcnt(0)\"]}\n], \"errors\": 1,");
    assert_has(&findings(&sandbox, "check a.s --sarif"), "\"region\": {\"startLine\": 5, \"startColumn\": 3}");
}

#[test]
fn allows_rules_that_exist() {
    let sandbox = sandbox();
    assert_has(&sandbox.ok("check a.s --allow missing-wait"), "0 errors");
    assert_has(&sandbox.fails(2, "check a.s --allow missing"), "--list-rules");
}

#[test]
fn a_closed_pipe_leaves_no_source_unfixed() {
    let sandbox = Sandbox::new();
    // More warnings than a buffer holds come before the second file.
    let source = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.rept 1000\n.long -1\ns_nop 0\n.endr\ns_endpgm\n";
    ["a.s", "b.s"].iter().for_each(|name| sandbox.write(name, source));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    sandbox.command("check --fix --mcpu gfx900 a.s b.s").stdout(writer).output().unwrap();
    assert_has(&sandbox.text("b.s"), "s_waitcnt lgkmcnt(0)");
}

#[test]
fn fixes_a_copy_or_the_source() {
    let sandbox = sandbox();
    assert!(sandbox.command("check --fix a.s -o b.s").output().unwrap().status.success());
    assert_eq!(sandbox.text("a.s"), RACY);
    assert!(sandbox.command("check --fix a.s").output().unwrap().status.success());
    assert_eq!(sandbox.text("a.s"), sandbox.text("b.s"));
    assert_has(&sandbox.ok("check a.s"), "0 errors and 0 warnings");
}
