//! What all commands share: dispatch, exit status, input and output.

use crate::support::{Sandbox, assert_has};

#[test]
fn a_wrong_call_has_status_2() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.fails(2, ""), "Usage: gfxasm");
    assert_has(&sandbox.fails(2, "verfy"), "verify");
    assert_has(&sandbox.fails(2, "extract"), "Usage: gfxasm extract");
    assert_has(&sandbox.fails(2, "objdump --frobnicate"), "--frobnicate");
}

#[test]
fn a_response_file_that_names_itself_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("flags", "@flags");
    assert_has(&sandbox.fails(2, "objdump @flags"), "the limit is 1000 files");
}
