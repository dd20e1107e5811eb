//! Expert scheduling mode.

use crate::twins;

const MODE: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2)";
const STORE: &str = "global_store_b32 v0, v1, s[4:5]";
const OTHER: &str = "v_mov_b32 v40, 0";
const WMMA: &str = "v_wmma_f32_16x16x32_f16 v[24:31], v[8:15], v[16:23], v[24:31]";

/// `earlier` needs a wait for this count before `later`, and one more is too many.
#[track_caller]
fn needs(rule: &str, target: &str, earlier: &str, count: u8, later: &str) {
    let counter = if rule == "expert-memory-source" { "depctr_vm_vsrc" } else { "depctr_va_vdst" };
    let wait = format!("s_wait_alu {counter}({{{{{}/{count}}}}})", count + 1);
    let finding = twins(rule, target, &format!("{MODE}, 2 | {earlier} | {wait} | {later}"));
    assert_eq!(finding.fix, [format!("s_wait_alu {counter}({count})")]);
}

#[test]
fn only_mode_2_needs_the_waits() {
    for target in ["gfx1201", "gfx1250"] {
        twins("expert-valu-result", target, &format!("{MODE}, 2 | {MODE}, {{{{2/0}}}} | v_mov_b32 v0, 0 | {STORE}"));
    }
}

#[test]
fn each_pipe_of_the_alu_keeps_its_own_order() {
    let rule = "expert-valu-result";
    needs(rule, "gfx1201", &format!("v_mov_b32 v0, 0 | {OTHER} | v_nop | {OTHER}"), 2, STORE);
    needs(rule, "gfx1250", &format!("v_rcp_f32 v0, v3 | {OTHER} | {OTHER}"), 0, STORE);
    needs(rule, "gfx1250", &format!("v_rcp_f32 v0, v3 | v_nop | v_mov_b32 v2, v0 | {OTHER}"), 2, STORE);
    let small = "v_wmma_f16_16x16x32_f16 v[0:3], v[8:15], v[16:23], v[0:3]";
    needs(rule, "gfx1250", &format!("{small} | {OTHER}"), 0, STORE);
    twins(rule, "gfx1201", &format!("{MODE}, 2 | v_mov_b32 v0, 0 | .rept {{{{14/15}}}} | {OTHER} | .endr | {STORE}"));
}

#[test]
fn a_large_wmma_is_in_order_and_a_scaled_one_counts_twice() {
    let (rule, store) = ("expert-valu-result", "ds_store_b32 v0, v24");
    needs(rule, "gfx1250", &format!("{WMMA} | {OTHER}"), 1, store);
    needs(rule, "gfx1250", &format!("v_rcp_f32 v0, v3 | {WMMA} | {OTHER}"), 2, STORE);
    let scaled = "v_wmma_scale_f32_16x16x128_f8f6f4 v[64:71], v[32:47], v[48:63], v[64:71], v1, v2";
    needs(rule, "gfx1250", &format!("{WMMA} | {scaled}"), 2, store);
}

#[test]
fn a_load_waits_for_the_alu_to_read() {
    needs("expert-valu-source", "gfx1201", &format!("v_mov_b32 v3, v2 | {OTHER}"), 1, "ds_load_b32 v2, v1");
}

#[test]
fn sources_are_read_when_their_own_access_or_a_later_one_of_its_pipe_is_complete() {
    let (rule, overwrite) = ("expert-memory-source", "v_mov_b32 v1, 0");
    needs(rule, "gfx1201", &format!("{STORE} | global_store_b32 v2, v3, s[4:5] | ds_store_b32 v2, v3"), 1, overwrite);
    needs(rule, "gfx1201", STORE, 0, "ds_load_b32 v1, v2");
    let load = "global_load_b32 v2, v3, s[4:5]";
    for code in [
        format!("{load} | {STORE} | s_wait_{{{{load/store}}}}cnt 0"),
        format!("{{{{{load} | {STORE}/{STORE} | {load}}}}} | s_wait_loadcnt 0"),
        format!("ds_store_b32 v0, v1 | {STORE} | s_wait_storecnt{{{{/_dscnt}}}} 0"),
    ] {
        twins(rule, "gfx1201", &format!("{MODE}, 2 | {code} | {overwrite}"));
    }
    twins(
        rule,
        "gfx1250",
        &format!("{MODE}, 2 | {{{{ds_store_b32 v1, v2/global_prefetch_b8 v1, s[4:5]}}}} | {overwrite}"),
    );
}
