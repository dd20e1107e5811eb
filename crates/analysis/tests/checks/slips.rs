//! Slips of an edit.

use crate::agreement::kernel;
use crate::twins;

#[track_caller]
/// The code is followed by a call, which may use whatever it has computed.
fn unwritten(target: &str, directives: &str, code: &str) {
    let code = format!("{code} | s_swappc_b64 s[0:1], s[0:1] | s_endpgm");
    twins("unwritten-register", target, &kernel(&code, directives, &[]));
}

#[test]
fn a_value_that_stays_in_the_alu_does_no_harm() {
    for code in [
        "v_mov_b32 v2, v1 | v_add_f32 v3, v2, v0 | global_store_dword v0, v{{3/0}}, s[0:1] | s_endpgm",
        "s_cmp_eq_u32 s9, 0 | s_cbranch_{{scc1/execz}} 1f | 1: s_endpgm",
    ] {
        twins("unwritten-register", "gfx900", &kernel(code, "", &[]));
    }
}

#[test]
fn the_launch_writes_what_the_descriptor_asks_for() {
    unwritten("gfx900", "", "v_mov_b32 v1, s{{3/2}}");
    unwritten("gfx900", ".amdhsa_system_sgpr_workgroup_id_y {{0/1}}", "v_mov_b32 v1, s3");
    unwritten("gfx900", ".amdhsa_system_vgpr_workitem_id {{1/2}}", "v_mov_b32 v1, v2");
    unwritten("gfx90a", ".amdhsa_system_vgpr_workitem_id 2 | .amdhsa_accum_offset 16", "v_mov_b32 v2, v{{1/0}}");
    unwritten("gfx900", "", "{{/v_cmp_eq_u32 vcc, 0, v0}} | v_cndmask_b32 v1, 0, v0, vcc");
}

#[test]
fn a_write_on_any_path_before_the_first_read_will_do() {
    unwritten("gfx900", "", "s_cbranch_execz 1f | v_mov_b32 v{{2/1}}, 0 | 1: v_mov_b32 v3, v1");
    unwritten("gfx900", "", "{{/v_mov_b32 v1, 0}} | 1: v_add_f32 v1, v1, v0 | s_cbranch_execz 1b");
    unwritten("gfx900", "", "1: {{/s_cbranch_execz 2f}} | v_mov_b32 v2, v1 | 2: v_mov_b32 v1, 0 | s_cbranch_execnz 1b");
}

#[test]
fn only_a_value_that_matters_counts() {
    unwritten("gfx900", "", "{{global_load_dword v2, v[0:1], off/v_mad_u64_u32 v[2:3], vcc, v0, v0, v[0:1]}}");
    unwritten("gfx900", "", "{{v_mac_f32 v1, v0, v0/v_writelane_b32 v1, s0, 0}}");
    unwritten("gfx900", "", "s_or_b64 s[4:5], s[4:5], {{1/exec}}");
    unwritten("gfx90a", ".amdhsa_accum_offset 8", "v_mfma_f32_4x4x1f32 a[0:3], {{v0, v0/v1, v2}}, a[0:3]");
}

#[test]
fn a_comparison_is_read_on_some_path_before_it_is_overwritten() {
    let lost = |code| twins("lost-comparison", "gfx900", code);
    let finding = lost("s_cmp_lt_u32 s0, 9 | {{s_add_u32/s_mul_i32}} s0, s0, 3 | s_cbranch_scc1 1f | 1: s_endpgm");
    assert_eq!(finding.related, Some(finding.address - 4));
    lost("v_cmp_eq_u32 vcc, 0, v0 | v_add{{_co_u32 v1, vcc/_u32 v1}}, v1, v2 | v_cndmask_b32 v1, 0, v1, vcc");
    lost("s_cmp_eq_u32 s0, 0 | s_cbranch_execz 1f | {{/s_cselect_b32 s1, 0, 1}} | 1: s_add_u32 s0, s0, 1 | s_endpgm");
    lost("v_cmp_eq_u32 s[4:5], 0, v0 | {{/s_swappc_b64 s[30:31], s[6:7]}} | s_mov_b64 s[4:5], 0");
}
