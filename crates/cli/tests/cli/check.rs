//! `gfxasm check`.

mod damage;
mod names;

use crate::common::sandbox::{Sandbox, assert_has};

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
