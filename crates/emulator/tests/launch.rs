//! How waves start, jump, meet and fail.

mod support;

use gfxasm_emulator::{Cause, Error};
use support::Trial;

#[test]
fn a_loop_counts_its_instructions() {
    let outcome = Trial::on("gfx942").run(
        "s_mov_b32 s4, 10 | again: | v_add_u32 v1, v1, v0 | s_nop 0 | s_sub_u32 s4, s4, 1 | s_cmp_lg_u32 s4, 0 | \
         s_cbranch_scc1 again",
    );
    assert_eq!(outcome.v[1], (0..64).map(|lane| 10 * lane).collect::<Vec<_>>());
    assert_eq!(outcome.steps, 52);
}

#[test]
fn work_items_are_numbered_in_three_dimensions_and_the_last_wave_is_partial() {
    for (target, is_packed) in [("gfx803", false), ("gfx1030", false), ("gfx90a", true), ("gfx1201", true)] {
        let mut trial = Trial::on(target).directive("system_vgpr_workitem_id 2");
        trial.threads = [5, 3, 5];
        let outcome = trial.run("");
        let last = outcome.waves.last().unwrap();
        assert_eq!(last.s[126..128], [(1 << 11) - 1, 0], "{target}");
        let ids = [0, 1, 2].map(|row| last.v[row][10]);
        assert_eq!(ids, if is_packed { [4 | 2 << 10 | 4 << 20, 0, 0] } else { [4, 2, 4] }, "{target}");
    }
}

#[test]
fn a_call_returns() {
    let outcome = Trial::on("gfx900").run(
        "s_call_b64 s[30:31], twice | s_call_b64 s[30:31], twice | s_endpgm | \
         twice: | v_lshlrev_b32 v0, 1, v0 | s_setpc_b64 s[30:31]",
    );
    assert_eq!(outcome.v[0][5], 20);
}

#[test]
fn a_mode_that_is_set_from_a_register_holds_from_there_on() {
    let sum = "v_add_f32 v1, 1.0, v2";
    let code = format!(
        "v_mov_b32 v2, 0x30000000 | {sum} | v_mov_b32 v3, v1 | s_mov_b32 s4, 1 | \
         s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s4 | {sum} | s_getreg_b32 s5, hwreg(HW_REG_MODE, 0, 8)"
    );
    let outcome = Trial::on("gfx900").run(&code);
    assert_eq!([outcome.v[3][0], outcome.v[1][0], outcome.s[5]], [0x3f80_0000, 0x3f80_0001, 0xf1]);
}

#[test]
fn misplaced_jumps_are_named() {
    let reason = |code: &str| match Trial::on("gfx1100").cause(code) {
        Cause::MisplacedJump { reason, .. } => reason,
        other => panic!("{other}"),
    };
    assert_eq!(reason("s_cbranch_scc0 1 | v_mov_b32 v1, 0x12345"), "is in the middle of an instruction");
    assert_eq!(reason("s_setpc_b64 s[8:9]"), "is outside all code");
    assert_eq!(reason("s_setpc_b64 s[0:1]"), "is outside all code");
    assert_eq!(reason("s_getpc_b64 s[4:5] | s_add_u32 s4, s4, 2 | s_setpc_b64 s[4:5]"), "is not a multiple of 4");
    assert_eq!(Trial::on("gfx1100").cause("s_branch 1 | s_endpgm | s_nop 0 | .section .other"), Cause::PastTheEnd);
}

#[test]
fn zeros_that_a_file_does_not_hold_are_no_code() {
    let trial = Trial::on("gfx900");
    let mut object = trial.assemble("s_branch 1");
    let elf = gfxasm_codeobj::Elf::parse(&object).unwrap();
    let code = elf.segments.iter().position(|segment| segment.flags & gfxasm_codeobj::consts::PF_X != 0).unwrap();
    let memory_size = elf.header.segments_offset as usize + 56 * code + 40;
    object[memory_size] += 64;
    let Err(Error::Fault(fault)) = trial.launch(&object, false, false) else { panic!("it has no fault") };
    assert!(matches!(fault.cause, Cause::MisplacedJump { reason: "is data, not code", .. }), "{}", fault.cause);
}

#[test]
fn waves_that_have_ended_are_not_waited_for() {
    let code = "v_readfirstlane_b32 s4, v0 | s_cmp_eq_u32 s4, 64 | s_cbranch_scc1 end | s_barrier | s_barrier | end:";
    assert_eq!(Trial::on("gfx942").grid(3, 256).run(code).waves.len(), 4);
}

#[test]
fn a_barrier_that_nobody_signals_is_a_deadlock() {
    let fault = Trial::on("gfx1201").grid(1, 64).fault("s_barrier_wait -1");
    assert_eq!((fault.cause, fault.instruction.unwrap().name()), (Cause::Deadlock, "s_barrier_wait"));
}

#[test]
fn a_named_barrier_waits_only_for_its_members() {
    let trial = Trial::on("gfx1250").grid(1, 96).directive("named_barrier_count 1");
    let code = |members: u32| {
        format!(
            "v_readfirstlane_b32 s4, v0 | s_cmp_eq_u32 s4, 64 | s_cbranch_scc1 end | s_barrier_join 1 | \
             s_mov_b32 m0, {members} << 16 + 0 | s_or_b32 m0, m0, 1 | s_barrier_signal m0 | s_barrier_wait 1 | end:"
        )
    };
    assert_eq!(trial.run(&code(2)).waves.len(), 3);
    assert_eq!(trial.cause(&code(3)), Cause::Deadlock);
}

#[test]
fn an_endless_loop_meets_the_limit_and_the_first_failing_group_is_reported() {
    let mut trial = Trial::on("gfx1030").grid(4000, 32);
    (trial.max_steps, trial.jobs) = (100_000, 3);
    assert_eq!(trial.cause("again: | s_branch again"), Cause::TooManySteps(100_000));
    let fault = trial.fault(
        "s_nop 0 | s_nop 0 | s_nop 0 | s_nop 0 | s_nop 0 | s_nop 0 | s_nop 0 | s_nop 0 | \
                             s_cmp_lt_u32 s2, 3500 | s_cbranch_scc1 end | s_trap 2 | end:",
    );
    assert_eq!((fault.cause, fault.group), (Cause::Trap, [3500, 0, 0]));
}

#[test]
fn what_is_not_supported_fails_only_if_it_runs() {
    let (trial, export) = (Trial::on("gfx1030"), "exp mrt0 v0, v0, v0, v0");
    assert_eq!(trial.run(&format!("s_cbranch_scc0 end | {export} | end:")).steps, 2);
    assert_eq!(trial.cause(export), Cause::Unsupported("graphics instructions"));
}

#[test]
fn a_launch_that_no_runtime_takes_is_refused() {
    for trial in
        [Trial::on("gfx942").grid(0, 64), Trial::on("gfx942").grid(1, 1025), Trial::on("gfx942").grid(u32::MAX, 2)]
    {
        assert!(matches!(trial.launch(&trial.assemble(""), false, false), Err(Error::Launch(_))));
    }
}
