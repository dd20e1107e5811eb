use gfxasm_analysis::{Fixed, fix};

use crate::{assembler, lines, options};

fn fixed(code: &str) -> Fixed {
    fix(lines(code).as_bytes(), &assembler("gfx900"), &options()).unwrap()
}

#[track_caller]
fn declines(code: &str, why: &str) {
    let Fixed { source, report, .. } = fixed(code);
    assert_eq!(source, lines(code).as_bytes());
    assert!(report.findings[0].at.chain.last().unwrap().message.contains(why), "{report:?}");
}

#[test]
fn a_wait_goes_after_the_label() {
    let fixed = fixed("1: v_mov_b32 v2, v1 | ds_read_b32 v1, v0 | s_cbranch_scc0 1b");
    let expected = "1: s_waitcnt lgkmcnt(0)\n   v_mov_b32 v2, v1\nds_read_b32 v1, v0\ns_cbranch_scc0 1b\n";
    assert_eq!((str::from_utf8(&fixed.source), fixed.added, fixed.report.findings.len()), (Ok(expected), 1, 0));
}

#[test]
fn macros_and_numeric_offsets_are_declined() {
    declines(".macro use | v_mov_b32 v2, v1 | .endm | ds_read_b32 v1, v0 | use", "macro body");
    declines("s_cbranch_scc0 3 | ds_read_b32 v1, v0 | v_mov_b32 v2, v1 | s_endpgm", "numeric offset");
}

#[test]
fn an_instruction_written_as_data_has_its_own_line() {
    let fixed = fixed("ds_read_b32 v1, v0 | .long 0x7e040301");
    assert_eq!(fixed.source, lines("ds_read_b32 v1, v0 | s_waitcnt lgkmcnt(0) | .long 0x7e040301").as_bytes());
}
