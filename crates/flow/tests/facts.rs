//! What is found in short runs of code.

use gfxasm_flow::{Code, Decoded, Exit, Function, Graph, Program, Scalar, Scalars};
use gfxasm_isa::{Isa, RegisterFile, Registers};
use gfxasm_target::Settings;

/// The function at address 0x100 that `code` gives, in which `|` parts lines.
fn function(target: &str, code: &str) -> Function<'static> {
    let mut options = gfxasm_asm::Options::new("test.s");
    (options.product, options.settings) = (gfxasm_asm::Product::Raw, Settings::hsa(target.parse().unwrap()));
    let assembly = gfxasm_asm::assemble((code.replace(" | ", "\n") + "\n").as_bytes(), &options);
    assert!(!assembly.failed, "{:?}", assembly.diagnostics);
    let section = Code { section: 1, address: 0x100, bytes: assembly.output.leak() };
    Program::surveyed(&[section], None, Isa::new(options.settings.processor()), 1, |(), _, _| {}).0.functions.remove(0)
}

const JUMP: &str = "s_setpc_b64 s[0:1] | s_sleep 1 | to: s_endpgm";

#[test]
fn a_jump_to_a_sum_is_resolved_however_the_sum_is_made() {
    let plain = "s_add_u32 s0, s0, to-pc | s_addc_u32 s1, s1, 0";
    for sum in [
        plain.to_owned(),
        "s_add_i32 s2, to-pc-4, 4 | s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0".into(),
        "s_mov_b64 s[2:3], s[0:1] | s_add_u32 s0, to-pc, s2 | s_addc_u32 s1, 0, s3".into(),
        "s_sub_u32 s0, s0, pc-to | s_subb_u32 s1, s1, -1".into(),
        "s_mov_b32 s2, to-pc | s_ashr_i32 s3, s2, 31 | s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, s3".into(),
        format!("s_cbranch_vccz 1f | s_sleep 1 | 1: {plain}"),
        format!("1: s_add_u32 s4, s4, 1 | s_cbranch_scc0 1b | {plain}"),
        "s_mov_b32 s2, to-pc | s_cbranch_vccz 1f | s_sleep 1 | 1: s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0".into(),
    ] {
        let function = function("gfx900", &format!("s_getpc_b64 s[0:1] | pc: {sum} | {JUMP}"));
        let (facts, end) = (function.facts(), function.addresses().end);
        assert_eq!(facts.jumps, [(end - 12, Some(end - 4))], "{sum}");
        let [reference] = facts.references[..] else { panic!("{sum}: {facts:?}") };
        assert!(reference.anchor == 0x104 && reference.low.is_literal && !facts.computes_addresses, "{sum}");
    }
}

#[test]
fn a_branch_of_either_sign_goes_one_way() {
    let code = "back: s_sleep 1 | s_getpc_b64 s[0:1] | pc: s_add_i32 s2, back-pc-4, 4 | s_cmp_ge_i32 s2, 0 | \
        s_cbranch_scc1 1f | s_abs_i32 s2, s2 | s_sub_u32 s0, s0, s2 | s_subb_u32 s1, s1, 0 | s_setpc_b64 s[0:1] | \
        1: s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1]";
    let function = function("gfx942", code);
    let graph = Graph::of(&function).unwrap();
    let exits: Vec<_> = graph.blocks.iter().map(|block| (block.exit, block.target)).skip(1).collect();
    assert_eq!(exits, [(Exit::Onward, Some(0x100)), (Exit::End, None)]);
    let [reference] = function.facts().references[..] else { panic!() };
    assert!(reference.low.is_literal && !reference.low.is_negated && !function.facts().computes_addresses);
    let scalars = Scalars::of(&function, &graph);
    assert_eq!([1, 2].map(|next| scalars.is_feasible(0, next)), [true, false]);
}

#[test]
fn what_is_not_followed_is_known_to_be_so() {
    let computes = |code: &str| function("gfx900", &format!("s_getpc_b64 s[0:1] | {code}")).facts().computes_addresses;
    assert!(computes("s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1]"));
    assert!(computes("1: s_add_u32 s0, s0, 8 | s_cbranch_vccz 1b | s_setpc_b64 s[0:1]"));
    assert!(computes("s_load_dword s2, s[0:1], 64 | s_endpgm") && computes("v_mov_b32 v0, s0 | s_endpgm"));
    assert!(computes("s_setpc_b64 s[30:31]"), "the caller gets the program counter");
    assert!(!computes("s_mov_b32 s0, s2 | s_load_dword s2, s[0:1], 64 | s_endpgm"), "the high half never changes");
}

#[test]
fn a_literal_that_has_another_use_cannot_be_changed() {
    let code =
        format!("s_getpc_b64 s[0:1] | pc: s_mov_b32 s2, to-pc | v_mov_b32 v0, s2 | s_add_u32 s0, s0, s2 | {JUMP}");
    assert!(!function("gfx900", &code).facts().references[0].low.is_literal);
}

#[test]
fn values_are_joined_and_learnt_from_tests() {
    let code = "s_mov_b32 s0, 5 | s_movk_i32 s1, 7 | s_getpc_b64 s[4:5] | s_cmp_eq_u32 s2, 9 | s_cbranch_scc0 1f | \
        s_add_u32 s1, s1, s0 | s_nop 0 | 1: s_endpgm";
    let function = function("gfx900", code);
    let graph = Graph::of(&function).unwrap();
    let values = |address| [0, 1, 2, 4].map(|register| Scalars::of(&function, &graph).before(address, register));
    use Scalar::{Address, Constant, Unknown};
    assert_eq!(values(0x118), [Constant(5), Constant(12), Constant(9), Address(0x10c)]);
    assert_eq!(values(0x11c), [Constant(5), Unknown, Unknown, Address(0x10c)]);
}

#[test]
fn padding_is_no_code_but_a_final_zero_literal_is() {
    let shape = |function: Function| (function.code.len(), function.facts().falls_through);
    assert_eq!(shape(function("gfx900", "s_endpgm | s_nop 0 | s_nop 0 | .long 0")), (4, false));
    assert_eq!(shape(function("gfx900", "s_add_u32 s0, s0, lit(0) | .long 0")), (8, true));
}

#[test]
fn the_bank_at_a_label_is_that_of_the_path_to_it() {
    let code =
        "s_branch 2f | 1: s_endpgm | s_endpgm | 2: s_set_vgpr_msb 1 | s_cbranch_scc0 1b | s_set_vgpr_msb 2 | s_endpgm";
    let banks = function("gfx1250", code).facts().banks.clone();
    assert_eq!([0x100, 0x104, 0x108, 0x10c, 0x110, 0x118].map(|address| banks.at(address)), [0, 1, 0, 0, 1, 2]);
}

#[test]
fn setting_the_mode_sets_the_bank() {
    let bank = |target, field| {
        let code = format!("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, {field}), 0x4000 | s_endpgm");
        function(target, &code).facts().banks.at(0x108)
    };
    assert_eq!([bank("gfx1250", "0, 2"), bank("gfx1251", "0, 2"), bank("gfx1251", "0, 32")], [1, 0, 1]);
}

#[test]
fn the_preload_entry_starts_a_path() {
    let mut kernel = function("gfx942", "s_endpgm | .p2align 8 | v_mov_b32 v0, s2 | s_endpgm");
    kernel.preload_entry = Some(0x200);
    let decoded = Decoded::of(&kernel).unwrap();
    assert_eq!(decoded.entries, [0, 2]);
    assert!(decoded.blocks.iter().map(|block| block.is_reached).eq([true, false, true]));
    let live = decoded.liveness().before(&decoded, 64);
    assert_eq!(live.runs().next(), Some(Registers { file: RegisterFile::Scalar, first: 2, count: 1 }));
}

#[test]
fn the_starts_give_each_instruction_its_bytes() {
    let starts = function("gfx900", ".rept 30 | s_nop 1 | s_add_u32 s0, s0, 700 | .endr").facts().starts.clone();
    assert!(starts.ranges(0..360).map(|range| range.len()).eq([[4, 8]; 30].concat()));
    assert!(starts.ranges(252..268).eq([252..256, 256..264, 264..268]));
    assert_eq!(starts.from(260).next(), Some(264));
}

#[test]
fn branches_that_are_passed_over_give_the_facts_of_those_that_are_decoded() {
    let rounds = "top:\ns_cbranch_scc0 top\nv_mov_b32 v0, 1\ns_branch over\ns_cbranch_scc0 over\nover:\ns_branch top\n";
    for end in ["s_branch top", "s_cbranch_scc0 top", "s_branch top\nv_mov_b32 v0, 1", "s_endpgm"] {
        let skimmed = function("gfx1100", &format!("{rounds}{}{end}", "s_branch top\ns_cbranch_scc0 -1\n".repeat(4)));
        let decoded = Function::of_code(skimmed.isa, skimmed.address, skimmed.code);
        assert!(skimmed.facts().branches.len() >= 12);
        assert_eq!(skimmed.facts(), decoded.facts(), "{end}");
    }
}
