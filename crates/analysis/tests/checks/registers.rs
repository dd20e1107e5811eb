//! Live and free registers.

use gfxasm_analysis::{Checker, Options};
use gfxasm_flow::{Decoded, Liveness, RegisterSet};
use gfxasm_isa::RegisterFile;

use crate::{assembler, graph_of, lines};

fn vectors(function: &Decoded, set: &RegisterSet) -> String {
    set.without(&RegisterSet::of(RegisterFile::Scalar, 0..256)).names(&function.isa)
}

/// The live VGPRs and AGPRs before each instruction.
fn live((function, liveness): &(Decoded, Liveness)) -> Vec<String> {
    (0..function.nodes.len()).map(|node| vectors(function, &liveness.before(function, node))).collect()
}

fn bare(target: &str, code: &str) -> (Decoded, Liveness) {
    let function = graph_of(target, code);
    let liveness = function.liveness();
    (function, liveness)
}

/// A kernel with 8 VGPRs and 8 AGPRs, and then the functions in `others`.
fn file(kernel: &str, others: &str) -> Vec<(Decoded, Liveness)> {
    let source = format!(
        ".type k,@function | k: {kernel} | s_endpgm | {others} | .rodata | .p2align 6 | .amdhsa_kernel k | \
         .amdhsa_next_free_vgpr 16 | .amdhsa_next_free_sgpr 34 | .amdhsa_accum_offset 8 | .end_amdhsa_kernel"
    );
    let (object, options) = (gfxasm_asm::assemble(lines(&source).as_bytes(), &assembler("gfx942")), Options::default());
    assert!(!object.failed, "{:?}", object.diagnostics);
    let checker = Checker::new(&object.output, &options).unwrap();
    let solve = |index| {
        let function = checker.decoded(index).unwrap();
        let liveness = checker.context(index, &function).liveness(&function);
        (function, liveness)
    };
    (0..checker.program.functions.len()).map(solve).collect()
}

const CALLER: &str =
    "v_mov_b32 v1, 1 | v_mov_b32 v2, 2 | v_mov_b32 v5, 5 | s_call_b64 s[30:31], f | ds_write_b32 v0, v5";

#[test]
fn a_call_reads_what_its_callee_reads() {
    let callee = ".type f,@function | f: v_mov_b32 v3, v1 | v_add_u32 v0, v3, v3 | s_setpc_b64 s[30:31]";
    let functions = file(CALLER, callee);
    assert_eq!(live(&functions[0]), ["", "v1", "v1", "v1, v5", "v0, v5", ""]);
    assert_eq!(live(&functions[1]), ["v1", "v3", "v0"]);
    let (callee, liveness) = &functions[1];
    assert_eq!(liveness.free_before(callee, 2).names(&callee.isa), "v3");
}

#[test]
fn arguments_pass_through_a_callee_to_the_next() {
    let callees = ".type f,@function | f: s_branch g | .type g,@function | g: v_mov_b32 v0, v2 | s_setpc_b64 s[30:31]";
    let functions = file(CALLER, callees);
    assert_eq!([&live(&functions[0])[3], &live(&functions[2])[1]], ["v2, v5", "v0"]);
}

#[test]
fn an_unknown_callee_reads_every_argument_that_holds_something() {
    let unknown = file(&CALLER.replace("s_call_b64 s[30:31], f", "s_swappc_b64 s[30:31], s[0:1]"), "");
    assert_eq!(live(&unknown[0])[..4], ["v0", "v[0:1]", "v[0:2]", "v[0:2], v5"]);
    let recursive =
        ".type f,@function | f: s_call_b64 s[30:31], g | s_setpc_b64 s[30:31] | .type g,@function | g: s_branch f";
    assert_eq!(live(&file(CALLER, recursive)[0])[3], "v[0:2], v5");
}

#[test]
fn a_loop_has_free_what_is_allocated_and_neither_live_nor_written() {
    let kernel = "v_mov_b32 v4, 0 | 1: v_mov_b32 v1, 0 | 2: v_accvgpr_write_b32 a2, v0 | s_cbranch_scc0 2b | \
        s_cbranch_vccz 1b | ds_write_b32 v4, v4";
    let (function, liveness) = &file(kernel, "")[0];
    let loops = liveness.over_loops(function, &function.loops());
    let named =
        |index: usize| [loops[index].live, loops[index].unused, loops[index].free].map(|it| vectors(function, &it));
    assert_eq!(named(0), ["v0, v4", "v4", "v[1:3], v[5:7], a[0:1], a[3:7]"]);
    assert_eq!(named(1), ["v0, v4", "v4", "v[2:3], v[5:7], a[0:1], a[3:7]"]);
    assert_eq!(liveness.free_before(function, 6).names(&function.isa), "s[0:33], v[0:7], a[0:7]");
}

#[test]
fn a_value_lives_on_in_the_lanes_that_are_switched_off() {
    for (off, on) in [
        ("s_and_saveexec_b64 s[0:1], vcc", "s_or_b64 exec, exec, s[0:1]"),
        ("s_mov_b64 exec, s[0:1]", "s_mov_b64 exec, -1"),
        ("v_cmpx_eq_u32 vcc, s0, 0", "s_mov_b64 exec, s[2:3]"),
    ] {
        let code = format!("v_mov_b32 v1, 0 | {off} | v_mov_b32 v1, 1 | {on} | ds_write_b32 v1, v1 | s_endpgm");
        assert_eq!(live(&bare("gfx942", &code)), ["", "v1", "", "v1", "v1", ""], "{off}");
    }
}

#[test]
fn a_half_lives_on_while_the_other_is_written() {
    let code = "v_mov_b16 v1.h, 1 | v_mov_b16 v1.l, 2 | ds_store_b32 v1, v1 | v_mov_b16 v3.l, 2 | v_mov_b16 v2.l, v3.l";
    let function = Decoded::of_code(graph_of("gfx1100", "").isa.with_halves(true), 0, &halves(code), true).unwrap();
    let liveness = function.liveness();
    assert_eq!(live(&(function, liveness)), ["", "v1", "v1", "", "v3"]);
}

fn halves(code: &str) -> Vec<u8> {
    let mut options = gfxasm_asm::Options { product: gfxasm_asm::Product::Raw, ..assembler("gfx1100") };
    options.settings.set_attribute("real-true16", true).unwrap();
    gfxasm_asm::assemble(lines(code).as_bytes(), &options).output
}

#[test]
fn an_indexed_move_may_read_the_whole_array() {
    let code = "v_mov_b32 v4, 0 | v_mov_b32 v5, 0 | v_movrels_b32 v3, v4 | s_endpgm";
    assert_eq!(live(&bare("gfx1030", code))[..3], ["", "v4", "v[4:5]"]);
}

#[test]
fn special_registers_keep_their_names() {
    let (function, liveness) = bare("gfx1100", "v_cndmask_b32 v0, m0, v1 | s_cselect_b32 s0, s105, 0 | s_endpgm");
    assert_eq!(liveness.before(&function, 0).names(&function.isa), "s105, vcc_lo, m0, exec_lo, scc, v1");
}
