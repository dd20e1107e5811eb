use gfxasm_analysis::Severity;

use crate::agreement::kernel;
use crate::{options, report_with, rules_in, twins};

#[track_caller]
fn needs(target: &str, fix: &[&str], code: &str) {
    assert_eq!(twins("missing-wait", target, code).fix, fix);
}

#[test]
fn counts_above_zero_are_exact() {
    let two = "global_load_dword v2, v[0:1], off | global_load_dword v3, v[0:1], off";
    needs("gfx906", &["s_waitcnt vmcnt(0)"], &format!("{two} | s_waitcnt vmcnt(1) | v_mov_b32 v4, {{{{v3/v2}}}}"));
    needs("gfx906", &["s_waitcnt vmcnt(1)"], &format!("{two} | s_waitcnt vmcnt({{{{2/1}}}}) | v_mov_b32 v2, 0"));
}

#[test]
fn stores_share_the_count_only_before_gfx10() {
    let code = "global_load_dword v2, v[0:1], off | global_store_dword v[0:1], v3, off";
    needs("gfx900", &["s_waitcnt vmcnt(1)"], &format!("{code} | s_waitcnt vmcnt({{{{2/1}}}}) | v_mov_b32 v4, v2"));
    needs("gfx1030", &["s_waitcnt vmcnt(0)"], &format!("{code} | s_waitcnt vmcnt({{{{1/0}}}}) | v_mov_b32 v4, v2"));
}

#[test]
fn scalar_loads_keep_no_order() {
    let (fix, scalar) = (["s_waitcnt lgkmcnt(0)"], "s_load_dword s4, s[0:1], 0");
    needs(
        "gfx900",
        &fix,
        &format!("{scalar} | s_load_dword s5, s[0:1], 4 | s_waitcnt lgkmcnt({{{{1/0}}}}) | s_mov_b32 s6, s4"),
    );
    needs(
        "gfx900",
        &fix,
        &format!("ds_read_b32 v1, v0 | {{{{{scalar}/ds_read_b32 v2, v0}}}} | s_waitcnt lgkmcnt(1) | v_mov_b32 v3, v1"),
    );
}

#[test]
fn flat_counts_on_two_counters() {
    let code = "flat_load_dword v2, v[0:1] | s_waitcnt vmcnt(0) {{/lgkmcnt(0)}} | v_mov_b32 v3, v2";
    needs("gfx900", &["s_waitcnt lgkmcnt(0)"], code);
    let code = "flat_load_b32 v2, v[0:1] | {{s_nop 0/s_wait_loadcnt_dscnt 0}} | v_mov_b32 v3, v2";
    needs("gfx1201", &["s_wait_loadcnt 0x0", "s_wait_dscnt 0x0"], code);
}

#[test]
fn gfx12_splits_the_counters() {
    needs("gfx1201", &["s_wait_kmcnt 0x0"], "s_load_b32 s4, s[0:1], 0 | s_wait_{{ds/km}}cnt 0 | s_mov_b32 s5, s4");
    let sample = "image_sample v4, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D";
    needs(
        "gfx1201",
        &["s_wait_samplecnt 0x0"],
        &format!("{sample} | s_wait_{{{{load/sample}}}}cnt 0 | v_mov_b32 v5, v4"),
    );
}

#[test]
fn a_load_may_overwrite_one_of_its_queue() {
    let code = "global_load_dword v2, v[0:1], off | {{ds_read_b32 v2, v0/global_load_dword v2, v[0:1], off}}";
    needs("gfx900", &["s_waitcnt vmcnt(0)"], code);
}

#[test]
fn an_atomic_loads_only_if_it_returns() {
    needs("gfx900", &["s_waitcnt vmcnt(0)"], "buffer_atomic_add v1, off, s[0:3], 0 {{glc/}} | v_mov_b32 v2, v1");
}

#[test]
fn a_full_counter_retires_the_oldest() {
    let code = "ds_read_b32 v1, v0 | .rept {{14/15}} | ds_write_b32 v0, v0 | .endr | v_mov_b32 v2, v1";
    needs("gfx900", &["s_waitcnt lgkmcnt(14)"], code);
}

#[test]
fn banks_are_applied() {
    let code = "ds_load_b32 v1, v0 | s_set_vgpr_msb {{0/1}} | v_mov_b32 v2, v1";
    needs("gfx1250", &["s_wait_dscnt 0x0"], code);
}

#[test]
fn joins_and_loops_take_the_worst_path() {
    let join = "ds_read_b32 v1, v0 | s_cbranch_scc0 1f | ds_read_b32 v2, v0 | 1: s_waitcnt lgkmcnt({{1/0}}) | v_mov_b32 v3, v1";
    needs("gfx900", &["s_waitcnt lgkmcnt(0)"], join);
    let around = "1: {{/s_waitcnt lgkmcnt(0)}} | v_mov_b32 v3, v1 | ds_read_b32 v1, v0 | s_cbranch_scc0 1b | s_endpgm";
    needs("gfx900", &["s_waitcnt lgkmcnt(0)"], around);
}

#[test]
fn a_subroutine_returns_to_its_own_call() {
    let code = "s_call_b64 s[4:5], 1f | v_mov_b32 v2, v1 | ds_read_b32 v1, v0 | s_call_b64 s[4:5], 1f | \
        v_mov_b32 v2, {{v1/v0}} | s_endpgm | 1: s_setpc_b64 s[4:5]";
    needs("gfx900", &["s_waitcnt lgkmcnt(0)"], code);
}

#[test]
fn calls_follow_the_convention() {
    needs(
        "gfx900",
        &["s_waitcnt lgkmcnt(0)"],
        "ds_read_b32 v1, v0 | {{/s_swappc_b64 s[30:31], s[4:5]}} | v_mov_b32 v2, v1",
    );
    twins("return-wait", "gfx900", "s_waitcnt 0 | ds_read_b32 v0, v0 | {{/s_waitcnt 0}} | s_setpc_b64 s[30:31]");
    twins("caller-wait", "gfx900", "{{/s_waitcnt 0}} | v_mov_b32 v0, v1 | s_setpc_b64 s[30:31]");
}

#[test]
fn sources_are_held() {
    twins("export-wait", "gfx900", "exp mrt0 v0, v1, v2, v3 | {{/s_waitcnt expcnt(0)}} | v_mov_b32 v1, 0");
    twins(
        "export-wait",
        "gfx600",
        "buffer_store_dword v1, off, s[0:3], 0 | {{/s_waitcnt expcnt(0)}} | v_mov_b32 v1, 0",
    );
    let store = "global_store_b32 v[0:1], v2, off";
    let finding = twins("replay-wait", "gfx1250", &format!("{store} | {{{{/s_wait_xcnt 0}}}} | v_mov_b32 v0, 0"));
    assert_eq!(finding.fix, ["s_wait_xcnt 0x0"]);
    twins("replay-wait", "gfx1250", &format!("{store} | global_load_b32 {{{{v3/v2}}}}, v[4:5], off | v_mov_b32 v0, 0"));
    twins("replay-wait", "gfx1250", "global_load_b32 v2, v[0:1], off | {{/s_wait_loadcnt 0}} | v_mov_b32 v0, 0");
}

#[test]
fn loads_into_lds_count_and_warn() {
    let load = "buffer_load_dword off, s[0:3], 0 lds";
    let code = format!("global_load_dword v2, v[0:1], off | {load} | s_waitcnt vmcnt({{{{2/1}}}}) | v_mov_b32 v3, v2");
    needs("gfx942", &["s_waitcnt vmcnt(1)"], &code);
    let finding = twins(
        "lds-load-wait",
        "gfx942",
        &format!("{load} | {{{{/s_waitcnt vmcnt(3)}}}} | s_barrier | s_waitcnt 0 | ds_read_b32 v1, v0"),
    );
    assert_eq!(finding.severity, Severity::Warning);
    let code = "global_load_async_to_lds_b32 v2, v[0:1], off | s_wait_{{load/async}}cnt 0 | ds_load_b32 v3, v2";
    assert_eq!(twins("lds-load-wait", "gfx1250", code).fix, ["s_wait_asynccnt 0x0"]);
    twins(
        "lds-load-wait",
        "gfx1250",
        "tensor_load_to_lds s[0:3], s[4:11] | s_wait_{{async/tensor}}cnt 0 | ds_load_b32 v3, v2",
    );
}

#[test]
fn a_longer_image_address_is_a_warning() {
    twins("image-address-wait", "gfx900", "ds_read_b32 {{v1/v9}}, v8 | image_load v4, v0, s[0:7] dmask:1");
}

#[test]
fn advice_comes_only_when_asked_for() {
    let code = "ds_read_b32 v1, v0 | ds_read_b32 v2, v0 | s_waitcnt lgkmcnt({{0/1}}) | v_mov_b32 v3, v1 | \
        s_waitcnt lgkmcnt(0) | v_mov_b32 v3, v2 | s_endpgm";
    assert!(twins("strict-wait", "gfx900", code).message.contains("lgkmcnt(1)"));
    assert_eq!(report_with("gfx900", &code.replace("{{0/1}}", "0"), &options()).findings, []);
}

#[test]
fn a_comment_silences_a_rule() {
    twins("missing-wait", "gfx900", "ds_read_b32 v1, v0 | v_mov_b32 v2, v1 ; gfxasm-allow: {{export/missing}}-wait");
}

#[test]
fn endless_recursion_is_reported_as_not_checked() {
    let code = "s_nop 0 | 1: s_call_b64 s[4:5], 1b | s_endpgm";
    assert!(rules_in(&report_with("gfx900", code, &options())).contains(&"not-checked"));
}

#[test]
fn too_much_in_flight_is_reported_as_not_checked() {
    let widths = [
        "ds_load_b32 v#",
        "ds_load_b64 v[#:#+1]",
        "ds_load_b96 v[#:#+2]",
        "ds_load_b128 v[#:#+3]",
        "ds_load_u16_d16 v#",
    ];
    let mut code = String::new();
    for (bank, register) in (0..4).flat_map(|bank| (2..250).step_by(2).map(move |register| (bank, register))) {
        for load in widths.map(|load| load.replace('#', &register.to_string())) {
            code += &format!("s_set_vgpr_msb {} | s_cbranch_scc0 1f | {load}, v0 | 1: | ", bank << 6);
        }
    }
    assert_eq!(rules_in(&report_with("gfx1250", &code, &options())), ["not-checked"]);
}

#[test]
fn a_pipeline_of_loads_into_lds_is_quiet_while_each_round_waits() {
    let load = "buffer_load_dword off, s[0:3], 0 lds";
    let round = format!("1: {{{{/s_waitcnt vmcnt(1)}}}} | {load} | ds_read_b32 v1, v0 | s_cbranch_scc0 1b");
    twins("lds-load-wait", "gfx942", &format!("{load} | s_waitcnt vmcnt(0) | {round}"));
}

#[test]
fn lds_is_settled_before_a_barrier_after_which_it_is_used_the_other_way() {
    let (read, write) = ("ds_load_b32 v1, v0", "ds_store_b32 v0, v2");
    for (before, after) in [(read, write), (write, read)] {
        let code = format!("{before} | {{{{/s_waitcnt lgkmcnt(0)}}}} | s_barrier | s_waitcnt lgkmcnt(0) | {after}");
        assert_eq!(twins("barrier-wait", "gfx1100", &code).fix, ["s_waitcnt lgkmcnt(0)"]);
        let split = "{{s_barrier_signal -1 | s_wait_dscnt 0/s_wait_dscnt 0 | s_barrier_signal -1}} | s_barrier_wait -1";
        twins("barrier-wait", "gfx1201", &format!("{before} | {split} | {after}"));
        twins("barrier-wait", "gfx1100", &format!("{before} | s_barrier | s_waitcnt 0 | {{{{/s_barrier}}}} | {after}"));
    }
    twins("barrier-wait", "gfx1100", &format!("{{{{{read}/ds_swizzle_b32 v1, v0}}}} | s_barrier | {write}"));
    let waves = [(".max_flat_workgroup_size: 64", ".max_flat_workgroup_size: {{65/64}}")];
    twins(
        "barrier-wait",
        "gfx900",
        &kernel("ds_read_b32 v1, v0 | s_barrier | ds_write_b32 v0, v0 | s_endpgm", "", &waves),
    );
}

#[test]
fn scratch_is_written_before_it_is_released() {
    let release = "s_nop 0 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) | s_endpgm";
    let (scratch, global) = ("scratch_store_b32 off, v0, off", "global_store_b32 v[0:1], v2, off");
    let code = format!("{scratch} | {global} | s_wait_storecnt {{{{2/1}}}} | {release}");
    let finding = twins("dealloc-wait", "gfx1201", &code);
    assert_eq!((finding.severity, &finding.fix[0][..]), (Severity::Error, "s_wait_storecnt 0x1"));
    for maybe in ["flat_store_b32 v[0:1], v2", "s_swappc_b64 s[30:31], s[4:5]"] {
        let finding = twins("dealloc-wait", "gfx1100", &format!("{{{{{maybe}/{global}}}}} | {release}"));
        assert_eq!(finding.severity, Severity::Warning);
    }
}

#[test]
fn what_ends_a_replay_is_known() {
    let store = "global_store_b32 v[0:1], v2, off";
    twins("replay-wait", "gfx1250", &format!("{store} | {{{{s_nop 0/s_set_vgpr_msb 0}}}} | v_mov_b32 v0, 0"));
    let transfer = "global_load_async_to_lds_b32 v2, v[0:1], off";
    twins("replay-wait", "gfx1250", &format!("{{{{{store}/{transfer}}}}} | v_mov_b32 v0, 0"));

    // In the mode that a kernel starts in, only another access can come before a replay.
    let wave = [(".wavefront_size: 64", ".wavefront_size: 32")];
    let mode = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), {{1/0}}";
    twins("replay-wait", "gfx1250", &kernel(&format!("{mode} | {store} | v_mov_b32 v0, 0 | s_endpgm"), "", &wave));
    let loads = "s_load_b32 s4, s[0:1], 0 | {{/s_mov_b32 s5, 0}} | s_load_b32 s0, s[2:3], 0 | s_endpgm";
    twins("replay-wait", "gfx1250", &kernel(loads, "", &wave));

    for later in ["global_atomic_add_u32 v[4:5], v6, off", "s_sleep 0x8000", "s_prefetch_inst_pc_rel 0, null, 0"] {
        twins("replay-drain", "gfx1250", &format!("{store} | {{{{/s_wait_xcnt 0}}}} | {later}"));
    }
    let atomic = "global_atomic_add_u32 v[4:5], v6, off";
    twins("replay-drain", "gfx1250", &format!("{{{{{store}/{atomic}}}}} | {atomic}"));
}

#[test]
fn processors_with_a_fault_need_more_waits() {
    let store = "global_load_b32 v3, v[0:1], off | global_store_b32 v[0:1], v2, off scope:SCOPE_{{SYS/DEV}}";
    assert_eq!(twins("system-store-wait", "gfx1201", store).fix, ["s_wait_loadcnt 0x0"]);

    let finds = |target, code: &str| rules_in(&report_with(target, code, &options())) == ["missing-wait"];
    let sample = "image_sample v4, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D";
    let twice = format!("{sample} | {sample}");
    assert_eq!(["gfx1100", "gfx1151", "gfx1153"].map(|target| finds(target, &twice)), [false, true, false]);
    let halves = "ds_load_u16_d16_hi v1, v0 | v_mov_b16 v1.l, 0";
    assert_eq!(["gfx1100", "gfx1201"].map(|target| finds(target, halves)), [true, false]);
}
