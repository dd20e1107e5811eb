//! Which paths are followed: not those that the branches rule out, and those through other functions.

use fastrand::Rng;

use crate::agreement::kernel;
use crate::{options, report_with, rules_in, twins};

const LOAD: &str = "global_load_dword v1, v[2:3], off";
const USE: &str = "v_mov_b32 v4, v1";

/// `first` skips a load, and `second` the wait for it. Each ends in a branch that lacks its label.
fn guarded(first: &str, between: &str, second: &str) -> String {
    format!("{first} 1f | {LOAD} | 1: {between} | {second} 2f | s_waitcnt vmcnt(0) | 2: {USE} | s_endpgm")
}

#[test]
fn a_test_guards_both_ends_until_its_registers_change() {
    for (test, change) in [
        ("s_cmp_eq_u32 s4, 1 | s_cbranch_scc1", "s_mov_b32 s4, s5"),
        ("s_cmpk_lt_i32 s4, -3 | s_cbranch_scc0", "s_add_u32 s4, s4, 1"),
        ("s_cmp_lt_u32 s4, s5 | s_cbranch_scc1", "s_mov_b32 s5, s6"),
        ("s_cmp_eq_u64 s[4:5], 0 | s_cbranch_scc1", "s_mov_b32 s5, s6"),
        ("s_bitcmp1_b32 s4, 3 | s_cbranch_scc1", "v_readfirstlane_b32 s4, v0"),
        ("s_and_b32 s8, s4, 6 | s_cbranch_scc1", "s_mov_b32 s4, s5"),
        ("s_and_b64 vcc, exec, s[4:5] | s_cbranch_vccz", "s_not_b64 exec, exec"),
        ("v_cmp_eq_u32 vcc, 0, v0 | s_cbranch_vccnz", "v_mov_b32 v0, v5"),
        ("s_cbranch_scc1", "s_cmp_eq_u32 s4, 0"),
        ("s_cbranch_execz", "s_mov_b32 exec_hi, s4"),
    ] {
        twins("missing-wait", "gfx900", &guarded(test, &format!("{{{{{change}/s_mov_b32 s9, 0}}}}"), test));
    }
}

#[test]
fn a_flag_and_an_opposite_test_guard_too() {
    let flagged = format!("s_mov_b32 s4, 0 | s_cbranch_vccz 1f | {LOAD} | s_mov_b32 s4, {{{{0/1}}}}");
    let rest = format!("1: s_cmp_eq_u32 s4, 0 | s_cbranch_scc1 2f | s_waitcnt vmcnt(0) | 2: {USE}");
    twins("missing-wait", "gfx900", &format!("{flagged} | {rest}"));
    let first = "s_bitcmp1_b32 s4, 3 | s_cbranch_scc1";
    twins("missing-wait", "gfx900", &guarded(first, "", "s_bitcmp0_b32 s4, {{2/3}} | s_cbranch_scc0"));
}

/// The error is there just if some values take the path with the load and without the wait.
#[test]
fn comparisons_rule_out_what_arithmetic_does() {
    const CONSTANTS: [i32; 5] = [i32::MIN, -1, 0, 1, i32::MAX];
    let values: Vec<i32> = CONSTANTS.iter().flat_map(|it| [it.wrapping_sub(1), *it, it.wrapping_add(1)]).collect();
    let (mut random, mut errors) = (Rng::with_seed(1), 0);
    for round in 0..300 {
        let [first, second] = [(); 2].map(|()| {
            let (relation, is_signed, is_swapped, on) =
                (random.usize(..6), random.bool(), random.bool(), random.bool());
            let constant = (round % 3 != 0).then(|| CONSTANTS[random.usize(..5)]);
            let mut operands = ["s4".into(), constant.map_or("s5".into(), |it| it.to_string())];
            operands.rotate_left(is_swapped.into());
            let (name, sign) = (["eq", "lg", "lt", "le", "gt", "ge"][relation], if is_signed { 'i' } else { 'u' });
            let text = format!("s_cmp_{name}_{sign}32 {} | s_cbranch_scc{}", operands.join(", "), u8::from(on));
            (text, move |s4: i32, s5: i32| {
                let mut pair =
                    [s4, constant.unwrap_or(s5)].map(|it| if is_signed { i64::from(it) } else { (it as u32).into() });
                pair.rotate_left(is_swapped.into());
                let [a, b] = pair;
                [a == b, a != b, a < b, a <= b, a > b, a >= b][relation] == on
            })
        });
        let is_taken = values.iter().any(|&s4| values.iter().any(|&s5| !first.1(s4, s5) && second.1(s4, s5)));
        let code = guarded(&first.0, "", &second.0);
        assert_eq!(rules_in(&report_with("gfx900", &code, &options())).contains(&"missing-wait"), is_taken, "{code}");
        errors += usize::from(is_taken);
    }
    assert!((100..280).contains(&errors), "{errors}");
}

/// A kernel that calls a function which does not keep the calling convention.
fn calling(before: &str, callee: &str, after: &str) -> String {
    let address = "s_getpc_b64 s[4:5] | s_add_u32 s4, s4, f@rel32@lo+4 | s_addc_u32 s5, s5, f@rel32@hi+12";
    let code = format!("{before} | {address} | s_swappc_b64 s[6:7], s[4:5] | {after} | s_endpgm");
    kernel(&code, "", &[]) + &format!(" | .text | .type f,@function | f: {callee} | s_setpc_b64 s[6:7] | .size f, .-f")
}

#[test]
fn operations_stay_open_into_a_callee_and_back() {
    let into = twins("missing-wait", "gfx900", &calling(LOAD, &format!("{{{{/s_waitcnt 0}}}} | {USE}"), ""));
    assert!(into.message.contains("in the function called"), "{}", into.message);
    twins("missing-wait", "gfx900", &calling("", LOAD, &format!("{{{{/s_waitcnt 0}}}} | {USE}")));
    let later = "global_load_dword v5, v[2:3], off";
    twins("missing-wait", "gfx900", &calling(LOAD, later, &format!("s_waitcnt vmcnt({{{{2/1}}}}) | {USE}")));
    // What lies wholly in the callee is found once, there.
    twins("missing-wait", "gfx900", &calling("", &format!("{LOAD} | {{{{/s_waitcnt 0}}}} | {USE}"), ""));
}

#[test]
fn a_call_goes_to_each_subroutine_that_its_register_may_hold() {
    let address_of = |label| format!("s_getpc_b64 s[4:5] | s_add_u32 s4, s4, {label}-. | s_addc_u32 s5, s5, 0");
    let choice = format!("{} | s_cbranch_vccz 1f | {} | 1:", address_of(".Lfirst"), address_of(".Lsecond"));
    let subroutines =
        ".Lfirst: v_mov_b32 v4, v0 | s_setpc_b64 s[6:7] | .Lsecond: v_mov_b32 v4, {{v1/v0}} | s_setpc_b64 s[6:7]";
    let code = format!("{choice} | {LOAD} | s_swappc_b64 s[6:7], s[4:5] | s_endpgm | {subroutines}");
    twins("missing-wait", "gfx900", &kernel(&code, "", &[]));
}
