//! Each rule on a kernel that breaks it, and on its nearest relative that does not.

#[path = "../../emulator/tests/support/mod.rs"]
mod support;

use gfxasm_analysis::{Finding, Severity};
use gfxasm_emulator::{Launch, Memory, Module};
use gfxasm_sanitizer::Sanitizer;
use support::Trial;

/// The code starts with a buffer in s[4:5], its lane's offset in v1, and that of the same lane of the next wave in v2.
fn findings(trial: &Trial, code: &str) -> Vec<Finding> {
    let wait = if trial.processor.is_at_least(12, 0) { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let start =
        format!("s_load_dwordx2 s[4:5], s[0:1], 0 | v_lshlrev_b32 v1, 2, v0 | v_xor_b32 v2, {}, v1", 4 * trial.lanes);
    let mut memory = Memory::new();
    let module = Module::load(&trial.assemble(&format!("{start} | {wait} | {code}")), None, &mut memory).unwrap();
    let arguments = memory.allocate("the buffer".into(), 1 << 14).unwrap().to_le_bytes();
    let (kernel, launch) = (&module.kernels[0], Launch::new(trial.groups, trial.threads, &arguments));
    let sanitizer = Sanitizer::new(kernel, &memory);
    Launch { observer: Some(&sanitizer), ..launch }.run(kernel, &memory).unwrap();
    sanitizer.findings()
}

/// A warning's name ends in `?`.
#[track_caller]
fn finds(trial: &Trial, code: &str, wanted: &[&str]) {
    let found = findings(trial, code);
    let name = |it: &Finding| format!("{}{}", it.rule.name, if it.severity == Severity::Error { "" } else { "?" });
    assert_eq!(Vec::from_iter(found.iter().map(name)), wanted, "{code}\n{found:#?}");
}

const LOAD: &str = "global_load_dword v3, v1, s[4:5]";
const STORE: &str = "global_store_dword v1, v3, s[4:5]";
const SYNC: &str = "s_waitcnt vmcnt(0) lgkmcnt(0) | s_barrier";

fn one_wave() -> Trial {
    Trial::on("gfx942").lds(2048)
}

fn two_waves() -> Trial {
    one_wave().grid(1, 128)
}

#[test]
fn a_wait_must_cover_the_load_and_is_missed_once() {
    let second = "global_load_dword v4, v1, s[4:5]";
    finds(&one_wave(), &format!("{LOAD} | {second} | s_waitcnt vmcnt(1) | v_mov_b32 v5, v3"), &[]);
    let code = format!("{second} | {LOAD} | {second} | s_waitcnt vmcnt(2) | v_mov_b32 v5, v3 | v_mov_b32 v6, v3");
    let [finding] = &findings(&one_wave(), &code)[..] else { panic!() };
    assert_eq!(finding.fix, ["s_waitcnt vmcnt(1)"]);
    assert!(finding.message.starts_with("v3 is read while global_load_dword"), "{}", finding.message);
    finds(&one_wave(), &format!("{LOAD} | v_mov_b32 v3, 0"), &["missing-wait"]);
    let scalar = "s_load_dword s6, s[4:5], 0 | s_load_dword s7, s[4:5], 4 | s_waitcnt lgkmcnt(1) | s_mov_b32 s8, s6";
    finds(&one_wave(), scalar, &["missing-wait"]);
}

#[test]
fn only_the_lanes_that_are_loaded_are_open() {
    let code = |lanes| format!("s_mov_b64 exec, 3 | {LOAD} | s_mov_b64 exec, {lanes} | v_mov_b32 v3, 0");
    finds(&one_wave(), &code(12), &[]);
    finds(&one_wave(), &code(6), &["missing-wait"]);
}

#[test]
fn a_full_counter_retires_its_oldest_load() {
    let code = |more| {
        format!(
            "ds_write_b32 v1, v0 | ds_read_b32 v3, v1 | .rept {more} | ds_read_b32 v4, v1 | .endr | v_mov_b32 v5, v3"
        )
    };
    finds(&one_wave(), &code(15), &[]);
    finds(&one_wave(), &code(14), &["missing-wait"]);
}

#[test]
fn a_partial_wait_covers_only_the_older_buffer_in_lds() {
    let fill = |at| format!("s_mov_b32 m0, {at} | global_load_lds_dword v1, s[4:5]");
    let code = |read| format!("{} | {} | s_waitcnt vmcnt(1) | ds_read_b32 v3, v1 offset:{read}", fill(0), fill(256));
    finds(&one_wave(), &code(0), &[]);
    finds(&one_wave(), &code(256), &["open-lds-transfer"]);
}

#[test]
fn waves_are_ordered_by_a_wait_and_a_barrier_together() {
    let swap = |between| format!("ds_write_b32 v1, v0 | {between} | ds_read_b32 v3, v2");
    finds(&two_waves(), &swap(SYNC), &[]);
    for (between, cure) in [("s_waitcnt lgkmcnt(0)", "no barrier between"), ("s_barrier", "wait on lgkmcnt before")] {
        let [finding] = &findings(&two_waves(), &swap(between))[..] else { panic!("{between}") };
        assert!(finding.rule.name == "lds-race" && finding.message.contains(cure), "{}", finding.message);
    }
    finds(&two_waves(), &format!("{} | s_barrier | ds_write_b32 v1, v2", swap(SYNC)), &["lds-race"]);
    finds(&two_waves(), &format!("{} | {SYNC} | ds_write_b32 v1, v2", swap(SYNC)), &[]);
}

#[test]
fn what_comes_between_the_halves_of_a_split_barrier_is_not_ordered() {
    let trial = Trial::on("gfx1201").lds(1024).grid(1, 64);
    let (write, signal) = ("ds_store_b32 v1, v0 | s_wait_dscnt 0", "s_barrier_signal -1");
    finds(&trial, &format!("{write} | {signal} | s_barrier_wait -1 | ds_load_b32 v3, v2"), &[]);
    finds(&trial, &format!("{signal} | {write} | s_barrier_wait -1 | ds_load_b32 v3, v2"), &["lds-race"]);
}

#[test]
fn neighbouring_bytes_equal_values_and_atomics_are_no_race() {
    let byte =
        "v_readfirstlane_b32 s6, v0 | s_lshr_b32 s6, s6, 6 | v_mov_b32 v3, s6 | ds_write_b8 v3, v3 | ds_read_u8 v4, v3";
    finds(&two_waves(), byte, &[]);
    finds(&two_waves(), "v_mov_b32 v3, 8 | ds_write_b32 v3, v3 | ds_read_b32 v4, v3", &[]);
    finds(&two_waves(), "v_mov_b32 v3, 8 | ds_write_b32 v3, v0", &["lds-race"]);
    finds(&two_waves(), &format!("ds_write_b32 v1, v0 | {SYNC} | v_mov_b32 v3, 8 | ds_add_u32 v3, v0"), &[]);
}

#[test]
fn races_in_buffers_are_warnings() {
    let other = "global_load_dword v4, v2, s[4:5]";
    finds(&two_waves(), &format!("v_mov_b32 v3, v0 | {STORE} | {other}"), &["global-race?"]);
    finds(&two_waves(), &format!("v_mov_b32 v3, v0 | {STORE} | {SYNC} | {other}"), &[]);
    let groups = one_wave().grid(3, 64);
    finds(&groups, &format!("v_mov_b32 v3, s2 | {SYNC} | {STORE}"), &["global-race?"]);
    finds(&groups, &format!("v_mov_b32 v3, 1 | {STORE}"), &[]);
    finds(&groups, "v_mov_b32 v3, s2 | global_atomic_add v1, v3, s[4:5]", &[]);
    let after_a_load = |atomic| format!("{LOAD} | s_waitcnt vmcnt(0) | v_mov_b32 v2, s2 | {atomic}, s[4:5]");
    finds(&groups, &after_a_load("global_atomic_cmpswap v1, v[2:3]"), &[]);
    finds(&groups, &after_a_load("global_atomic_add v1, v3"), &["global-race?"]);
}

#[test]
fn a_wave_that_stores_nothing_reads_without_harm() {
    // Each wave loads the same block, and those that `storing` chooses put something of their own in its place.
    let code = |storing, after| {
        format!(
            "v_and_b32 v1, 255, v1 | {LOAD} | s_waitcnt vmcnt(0) | v_add_u32 v3, v0, v3 | {storing} | \
             s_and_saveexec_b64 s[6:7], vcc | {STORE} | s_mov_b64 exec, s[6:7] | {after}"
        )
    };
    for one in ["v_cmp_gt_u32 vcc, 64, v0", "v_cmp_le_u32 vcc, 64, v0"] {
        finds(&two_waves(), &code(one, ""), &[]);
        finds(&two_waves(), &code(one, "ds_write_b32 v2, v3"), &["global-race?"]);
    }
    finds(&one_wave().grid(1, 192), &code("v_cmp_le_u32 vcc, 64, v0", ""), &["global-race?", "global-race?"]);
}

#[test]
fn a_flag_orders_the_work_groups_that_pass_it() {
    let code = |policy| {
        format!(
            "s_cmp_eq_u32 s2, 0 | s_cbranch_scc1 first | again: | global_load_dword v4, v1, s[4:5] offset:1024 sc1 | \
             s_waitcnt vmcnt(0) | v_cmp_eq_u32 vcc, 0, v4 | s_cbranch_vccnz again | {LOAD} | s_endpgm | \
             first: | v_mov_b32 v3, 1 | {STORE} | s_waitcnt vmcnt(0) | global_store_dword v1, v3, s[4:5] offset:1024 {policy}"
        )
    };
    finds(&one_wave().grid(2, 64), &code("sc1"), &[]);
    finds(&one_wave().grid(2, 64), &code("sc1").replace("1024 sc1", "1024"), &["global-race?", "global-race?"]);
}

#[test]
fn the_barrier_of_a_grid_orders_its_work_groups() {
    let code = "s_mov_b32 m0, 0 | v_mov_b32 v3, s2 | v_lshlrev_b32 v1, 2, v3 | global_store_dword v1, v3, s[4:5] | \
                v_mov_b32 v4, 1 | s_waitcnt vmcnt(0) | ds_gws_barrier v4 gds | s_waitcnt lgkmcnt(0) | \
                v_xor_b32 v1, 4, v1 | global_load_dword v3, v1, s[4:5]";
    finds(&Trial::on("gfx900").grid(2, 1), code, &[]);
}

#[test]
fn an_unwritten_value_matters_only_where_it_has_an_effect() {
    let trial = one_wave().directive("private_segment_fixed_size 64").directive("enable_private_segment 1");
    let wait = "s_waitcnt vmcnt(0) lgkmcnt(0)";
    for (code, is_found) in [
        ("v_add_u32 v3, 1, v9".to_string(), true),
        ("v_add_u32 v3, s40, v0".into(), true),
        ("v_mov_b32 v3, v9 | v_mov_b32 v3, 0".into(), false),
        ("s_mov_b64 vcc, 0 | v_cndmask_b32 v3, v0, v9, vcc".into(), false),
        ("s_mov_b64 vcc, 4 | v_cndmask_b32 v3, v0, v9, vcc".into(), true),
        ("s_mov_b64 exec, 15 | v_mov_b32 v3, 0".into(), false),
        ("s_mov_b64 exec, 15 | v_mov_b32 v3, 0 | s_mov_b64 exec, 31".into(), true),
        ("v_mov_b32 v6, 0 | v_mad_u64_u32 v[4:5], vcc, v0, v0, v[6:7] | v_mov_b32 v3, v4".into(), false),
        ("v_mov_b32 v6, 0 | v_mad_u64_u32 v[4:5], vcc, v0, v0, v[6:7] | v_mov_b32 v3, v5".into(), true),
        ("v_writelane_b32 v9, s4, 7 | v_readlane_b32 s6, v9, 7 | v_mov_b32 v3, s6".into(), false),
        ("v_writelane_b32 v9, s4, 7 | v_readlane_b32 s6, v9, 8 | v_mov_b32 v3, s6".into(), true),
        (format!("ds_read_b32 v3, v1 | {wait}"), true),
        (format!("ds_write_b32 v1, v9 | ds_read_b32 v3, v1 | {wait}"), true),
        (format!("ds_write_b32 v1, v0 | ds_read_b32 v3, v1 | {wait}"), false),
        (format!("scratch_store_dword off, v9, off | scratch_load_dword v3, off, off | {wait}"), true),
        (format!("scratch_store_dword off, v0, off | scratch_load_dword v3, off, off offset:4 | {wait}"), true),
        (format!("scratch_store_dword off, v0, off | scratch_load_dword v3, off, off | {wait}"), false),
    ] {
        finds(&trial, &format!("{code} | {STORE}"), &["unwritten-value"][..is_found.into()]);
    }
    finds(&trial, "global_load_dword v3, v9, s[4:5]", &["unwritten-value"]);
    finds(&trial, "s_cmp_eq_u32 s40, 0 | s_cbranch_scc1 end | end:", &["unwritten-value"]);
    finds(&trial, "v_cmp_eq_u32 vcc, 0, v9 | s_and_saveexec_b64 s[6:7], vcc", &["unwritten-value"]);
    let merged = "s_mov_b64 exec, 15 | s_andn2_b64 s[6:7], s[6:7], exec | s_or_b64 s[6:7], s[6:7], exec";
    finds(&trial, &format!("{merged} | s_and_saveexec_b64 s[8:9], s[6:7]"), &[]);
}

#[test]
fn lds_and_registers_end_where_the_descriptor_says() {
    finds(&one_wave(), "ds_write_b32 v1, v0 offset:1792", &[]);
    finds(&one_wave(), "ds_write_b32 v1, v0 offset:1796", &["lds-bounds"]);
    let small = Trial::on("gfx900").directive("next_free_vgpr 8").directive("next_free_sgpr 8");
    finds(&small, "v_mov_b32 v7, 0 | s_mov_b32 s7, 0", &[]);
    finds(&small, "v_mov_b32 v8, 0 | s_mov_b32 s40, 0", &["register-bounds"; 2]);
}

#[test]
fn waves_must_agree_about_barriers() {
    let second = "v_readfirstlane_b32 s6, v0 | s_cmp_eq_u32 s6, 0 | s_cbranch_scc0 other";
    finds(&two_waves(), &format!("{second} | s_barrier | other:"), &[]);
    finds(&two_waves(), &format!("s_barrier | {second} | s_barrier | other:"), &["barrier-mismatch?"]);
    finds(&two_waves(), &format!("{second} | s_barrier | s_endpgm | other: | s_barrier"), &["barrier-mismatch?"]);
}

#[test]
fn a_read_long_after_the_last_write_still_races_with_the_next() {
    let read = format!("ds_write_b32 v1, v0 | {SYNC} | ds_read_b32 v3, v2");
    finds(&two_waves(), &format!("{read} | {SYNC} | ds_write_b32 v1, v1"), &[]);
    finds(&two_waves(), &format!("{read} | s_barrier | ds_write_b32 v1, v1"), &["lds-race"]);
    finds(&two_waves(), &format!("{read} | s_barrier | s_barrier | ds_write_b32 v1, v1"), &["lds-race"]);
}

#[test]
fn a_buffer_that_seemed_an_input_is_followed_again_once_it_is_written() {
    let reads = format!("s_movk_i32 s6, 3000 | again: {LOAD} | s_sub_u32 s6, s6, 1 | s_cbranch_scc0 again | {SYNC}");
    let code = format!("{reads} | v_mov_b32 v3, v0 | {STORE} | global_load_dword v4, v2, s[4:5]");
    finds(&two_waves(), &code, &["global-race?"]);
}
