//! What atomics compute, and that they are atomic.

use gfxasm_emulator::{Cause, Launch, Memory, Module};

use super::*;

/// Runs one instruction in one lane, on 8 bytes at address 0 of the buffer and of LDS. `D` and `E` stand for the data
/// and the second data, `B` for both in one operand, and `R` for the result. Gives what the bytes become.
fn apply(trial: Trial, text: &str, old: u64, [data, second]: [u64; 2]) -> u64 {
    let is_wide = ["64", "x2"].iter().any(|width| text.split(' ').next().unwrap().ends_with(width));
    let (words, trial) = (1 + usize::from(is_wide), trial.grid(1, 1).lds(256).buffer(old.to_le_bytes()));
    let halves = |value: u64| [value as u32, (value >> 32) as u32];
    let registers = |first: usize, count: usize| format!("v[{first}:{}]", first + count - 1);
    let operands = [('D', 10, words), ('E', 12, words), ('B', 14, 2 * words), ('R', 20, words)];
    let line = operands.iter().fold(text.to_owned(), |line, &(letter, first, count)| {
        line.replace(&format!(" {letter}"), &format!(" {}", registers(first, count)))
    });
    let both = [&halves(data)[..words], &halves(second)[..words]].concat();
    let code = format!(
        "{} | {} | {} | {} | {} | v_mov_b32 v3, s5 | ds_write_b64 v1, v[4:5] | {line}",
        descriptor(raw(&trial, 8)),
        set(4, &halves(old)),
        set(10, &halves(data)),
        set(12, &halves(second)),
        set(14, &both)
    );
    let outcome = run(&trial, &code);
    if text.contains(" R") {
        assert_eq!(
            [outcome.v[20][0], outcome.v[21][0]],
            [old as u32, if is_wide { halves(old)[1] } else { 0 }],
            "{text}"
        );
    }
    u64::from_le_bytes(if text.starts_with("ds") { &outcome.lds } else { &outcome.buffers[0] }[..8].try_into().unwrap())
}

fn check(cases: &[(&str, &str, u64, [u64; 2], u64)]) {
    for &(target, text, old, data, want) in cases {
        let (target, denormals) = target.strip_suffix(" flush").map_or((target, 3), |target| (target, 0));
        let trial = Trial::on(target).directive(&format!("float_denorm_mode_32 {denormals}"));
        let got = apply(trial, text, old, data);
        assert_eq!(got, want, "{target}: {text} on {old:#x} with {data:x?} gave {got:#x}");
    }
}

#[test]
fn integers() {
    const MINUS_ONE: u64 = 0xffff_ffff;
    check(&[
        ("gfx700", "flat_atomic_add R, v[2:3], D glc", 0x5_ffff_ffff, [2, 0], 0x5_0000_0001),
        ("gfx942", "global_atomic_add_x2 R, v1, D, s[4:5] sc0", MINUS_ONE, [2, 0], 0x1_0000_0001),
        ("gfx1201", "global_atomic_sub_u32 R, v[2:3], D, off th:TH_ATOMIC_RETURN", 3, [4, 0], MINUS_ONE),
        ("gfx900", "ds_rsub_rtn_u32 R, v1, D", 3, [10, 0], 7),
        ("gfx900", "ds_and_b64 v1, D", 0xc_0000_000c, [0xa_0000_000a, 0], 0x8_0000_0008),
        ("gfx900", "buffer_atomic_or D, off, s[8:11], 0", 12, [10, 0], 14),
        ("gfx900", "flat_atomic_xor v[2:3], D", 12, [10, 0], 6),
        ("gfx900", "ds_wrxchg_rtn_b64 R, v1, D", 12, [1 << 40, 0], 1 << 40),
        ("gfx900", "flat_atomic_smin v[2:3], D", 3, [MINUS_ONE, 0], MINUS_ONE),
        ("gfx900", "flat_atomic_umin v[2:3], D", 3, [MINUS_ONE, 0], 3),
        ("gfx900", "ds_max_i64 v1, D", u64::MAX, [MINUS_ONE, 0], MINUS_ONE),
        ("gfx900", "ds_max_u64 v1, D", u64::MAX, [MINUS_ONE, 0], u64::MAX),
        ("gfx900", "ds_inc_u32 v1, D", 4, [5, 0], 5),
        ("gfx900", "ds_inc_u32 v1, D", 5, [5, 0], 0),
        ("gfx900", "ds_dec_u32 v1, D", 5, [5, 0], 4),
        ("gfx900", "ds_dec_u32 v1, D", 0, [5, 0], 5),
        ("gfx900", "ds_dec_u32 v1, D", 6, [3, 0], 3),
        ("gfx900", "flat_atomic_cmpswap R, v[2:3], B glc", 5, [9, 5], 9),
        ("gfx900", "flat_atomic_cmpswap_x2 R, v[2:3], B glc", 5 | 1 << 32, [9, 5], 5 | 1 << 32),
        ("gfx900", "ds_cmpst_rtn_b32 R, v1, D, E", 5, [5, 9], 9),
        ("gfx1100", "ds_cmpstore_rtn_b64 R, v1, D, E", 5, [9, 5], 9),
        ("gfx900", "ds_mskor_b32 v1, D, E", 0xff, [0x0f, 0x102], 0x1f2),
        ("gfx900", "ds_wrap_rtn_b32 R, v1, D, E", 5, [5, 9], 0),
        ("gfx900", "ds_wrap_rtn_b32 R, v1, D, E", 4, [5, 9], 13),
        ("gfx900", "ds_condxchg32_rtn_b64 R, v1, D", 0x1_0000_0002, [0x8000_0007_0000_0008, 0], 0x7_0000_0002),
        ("gfx1201", "ds_cond_sub_u32 v1, D", 4, [5, 0], 4),
        ("gfx1201", "ds_cond_sub_u32 v1, D", 7, [5, 0], 2),
        ("gfx1030", "global_atomic_csub R, v[2:3], D, off glc", 4, [5, 0], 0),
        ("gfx1201", "global_atomic_ordered_add_b64 v1, D, s[4:5]", 0x5_0000_0003, [0x2_0000_0003, 0], 0x7_0000_0004),
        ("gfx1201", "global_atomic_ordered_add_b64 v1, D, s[4:5]", 0x5_0000_0003, [0x2_0000_0004, 0], 0x5_0000_0003),
        ("gfx1250", "ds_atomic_barrier_arrive_rtn_b64 R, v1, D", 0x3_0000_0003, [2, 0], 0x3_0000_0001),
        ("gfx1250", "ds_atomic_async_barrier_arrive_b64 v1", 0x3_0000_0000, [0, 0], 0x3_e000_0003),
    ]);
}

#[test]
fn floats() {
    const ONE: u64 = 0x3f80_0000;
    const MINUS_ZERO: u64 = 0x8000_0000;
    const QUIET: u64 = 0x7fc0_0001;
    const SIGNALLING: u64 = 0x7f80_0002;
    check(&[
        ("gfx942", "global_atomic_add_f32 v1, D, s[4:5]", ONE, [0x4000_0000, 0], 0x4040_0000),
        ("gfx942", "global_atomic_add_f32 v1, D, s[4:5]", 1, [2, 0], 0),
        ("gfx1201 flush", "global_atomic_add_f32 v1, D, s[4:5]", 1, [2, 0], 3),
        ("gfx942", "ds_add_f32 v1, D", 1, [2, 0], 3),
        ("gfx942 flush", "ds_add_f32 v1, D", 0x0080_0001, [0x8080_0000, 0], 0),
        ("gfx942", "ds_add_f32 v1, D", 0x7f80_0000, [0xff80_0000, 0], 0xffc0_0000),
        ("gfx942", "ds_add_f32 v1, D", SIGNALLING, [QUIET, 0], 0x7fc0_0002),
        ("gfx942", "flat_atomic_add_f64 v[2:3], D", 1.5f64.to_bits(), [2.25f64.to_bits(), 0], 3.75f64.to_bits()),
        ("gfx942", "global_atomic_pk_add_f16 v1, D, s[4:5]", 0x6800_3c00, [0x3c00_4000, 0], 0x6800_4200),
        ("gfx942", "ds_pk_add_bf16 v1, D", 0x4381_3f80, [0x3f80_4000, 0], 0x4382_4040),
        ("gfx1100", "ds_min_f32 v1, D", 0, [MINUS_ZERO, 0], MINUS_ZERO),
        ("gfx1100", "ds_max_f32 v1, D", QUIET, [ONE, 0], ONE),
        ("gfx1100", "global_atomic_max_f32 v1, D, s[4:5]", ONE, [SIGNALLING, 0], 0x7fc0_0002),
        ("gfx1201", "global_atomic_max_num_f32 v1, D, s[4:5]", ONE, [SIGNALLING, 0], ONE),
        ("gfx1100 flush", "ds_max_f32 v1, D", ONE | MINUS_ZERO, [5, 0], 5),
        ("gfx1201 flush", "ds_max_num_f32 v1, D", ONE | MINUS_ZERO, [5, 0], 0),
        ("gfx90a", "global_atomic_min_f64 v1, D, s[4:5]", (-1f64).to_bits(), [(-2f64).to_bits(), 0], (-2f64).to_bits()),
        ("gfx1030", "flat_atomic_fcmpswap v[2:3], B", MINUS_ZERO, [ONE, 0], ONE),
        ("gfx1030", "ds_cmpst_f32 v1, D, E", QUIET, [QUIET, ONE], QUIET),
    ]);
}

#[test]
fn lanes_take_turns_and_a_buffer_returns_in_its_data() {
    let trial = Trial::on("gfx900").words([100]);
    let outcome = run(
        &trial,
        &format!("{} | v_mov_b32 v1, 2 | buffer_atomic_add v1, off, s[8:11], 0 glc", descriptor(raw(&trial, 4))),
    );
    assert_eq!((outcome.words(0), &outcome.v[1]), (vec![228], &(100..228).step_by(2).collect()));
}

#[test]
fn no_thread_loses_an_addition_even_where_the_hosts_bytes_are_misaligned() {
    let code = format!(
        "{START} | v_mov_b32 v2, 1 | again: | global_atomic_add_x2 v1, v[2:3], s[4:5] | s_add_u32 s8, s8, 1 | \
         s_cmp_lt_u32 s8, 20 | s_cbranch_scc1 again"
    );
    let object = Trial::on("gfx1100").assemble(&code);
    for skip in [0, 1] {
        let (mut bytes, mut memory) = (vec![0; 9], Memory::new());
        let module = Module::load(&object, None, &mut memory).unwrap();
        let arguments = memory.lend("sum".into(), &mut bytes[skip..]).unwrap().to_le_bytes();
        Launch { jobs: 4, ..Launch::new([2000, 1, 1], [4, 1, 1], &arguments) }
            .run(&module.kernels[0], &memory)
            .unwrap();
        drop(memory);
        assert_eq!(word(&bytes, skip), 160_000);
    }
}

#[test]
fn no_work_group_passes_the_barrier_of_a_grid_before_all_have_come() {
    let code = "v_mov_b32 v1, 0 | v_mov_b32 v2, 2 | s_mov_b32 m0, 0 | global_atomic_add v1, v2, s[4:5] | \
                ds_gws_barrier v2 gds | global_load_dword v3, v1, s[4:5] glc | ds_gws_barrier v2 gds | \
                global_atomic_add v1, v3, s[4:5]";
    assert_eq!(run(&Trial::on("gfx900").grid(3, 1).words([0]), code).words(0), [6 + 3 * 6]);
    assert!(matches!(Trial::on("gfx900").grid(2, 1).cause("ds_gws_barrier v0 gds"), Cause::Unsupported(_)));
}

#[test]
fn a_work_group_that_spins_lets_a_later_one_run() {
    let code = "s_cmp_eq_u32 s2, 0 | s_cbranch_scc1 spin | v_mov_b32 v2, 1 | global_store_dword v1, v2, s[4:5] | s_endpgm | \
                spin: | global_load_dword v2, v1, s[4:5] glc | v_cmp_eq_u32 vcc, 0, v2 | s_cbranch_vccnz spin";
    assert!(run(&Trial::on("gfx900").grid(2, 64).words([0]), code).steps < 1000);
}
