//! `gfxasm check`.

mod damage;
mod names;

use crate::common::sandbox::{Sandbox, assert_has};

#[test]
fn findings_set_the_status_though_the_pipe_is_closed() {
    let sandbox = Sandbox::new();
    // More warnings than a buffer holds come before the only error.
    sandbox.write("a.s", ".rept 1000\n.long -1\ns_nop 0\n.endr\ns_endpgm\n");
    sandbox.write("b.s", "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm\n");
    for (files, status) in [("a.s", 0), ("b.s", 1), ("--all a.s b.s", 1), ("--json a.s b.s", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = sandbox.command(&format!("check --mcpu gfx900 {files}")).stdout(writer).output().unwrap();
        assert_eq!((run.status.code(), &run.stderr[..]), (Some(status), &b""[..]), "{files}");
    }
}

#[test]
fn a_closed_pipe_leaves_no_source_unfixed() {
    let sandbox = Sandbox::new();
    // More warnings than a buffer holds come before the second file.
    let source = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.rept 1000\n.long -1\ns_nop 0\n.endr\ns_endpgm\n";
    ["a.s", "b.s"].iter().for_each(|name| sandbox.write(name, source));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    sandbox.command("check --fix --all --mcpu gfx900 a.s b.s").stdout(writer).output().unwrap();
    assert_has(&sandbox.text("b.s"), "s_waitcnt lgkmcnt(0)");
}
