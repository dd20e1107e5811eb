use gfxasm_analysis::{Options, check};

use crate::{assembler, lines, options, rules_in, twins};

/// A kernel with 16 VGPRs, 16 SGPRs and 8 bytes of arguments, unless `changes` say otherwise.
pub fn kernel(code: &str, directives: &str, changes: &[(&str, &str)]) -> String {
    let source = format!(
        ".text | .globl k | .p2align 8 | .type k,@function | k: | {code} | .size k, .-k | .rodata | .p2align 6 | \
        .amdhsa_kernel k | .amdhsa_next_free_vgpr 16 | .amdhsa_next_free_sgpr 16 | \
        .amdhsa_user_sgpr_kernarg_segment_ptr 1 | {directives} | .end_amdhsa_kernel | .amdgpu_metadata | \
        amdhsa.version: [1, 2] | amdhsa.kernels: | - {{ .name: k, .symbol: k.kd, .kernarg_segment_size: 8, \
        .kernarg_segment_align: 8, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, \
        .sgpr_count: 22, .vgpr_count: 16, .max_flat_workgroup_size: 64, \
        .args: [ {{ .offset: 0, .size: 8, .value_kind: by_value }} ] }} | .end_amdgpu_metadata"
    );
    changes.iter().fold(source, |source, (old, new)| source.replace(old, new))
}

#[test]
fn registers_fit_the_allocation() {
    twins("vgpr-count", "gfx900", &kernel("v_mov_b32 v{{16/15}}, 0 | s_endpgm", "", &[]));
    twins("sgpr-count", "gfx900", &kernel("s_mov_b32 s{{40/15}}, 0 | s_endpgm", "", &[]));
    let offset = ".amdhsa_accum_offset 8";
    twins("vgpr-count", "gfx90a", &kernel("v_accvgpr_write_b32 a{{8/7}}, 0 | s_endpgm", offset, &[]));
    twins("accum-offset", "gfx90a", &kernel("v_accvgpr_write_b32 a0, v{{8/7}} | s_endpgm", offset, &[]));
    let stated = [(".vgpr_count: 16", ".vgpr_count: {{4/5}}")];
    twins("stated-registers", "gfx900", &kernel("v_mov_b32 v4, 0 | s_endpgm", "", &stated));
}

#[test]
fn a_callee_uses_its_kernels_registers() {
    let call = "s_getpc_b64 s[4:5] | s_add_u32 s4, s4, f@rel32@lo+4 | s_addc_u32 s5, s5, f@rel32@hi+12 | \
        s_swappc_b64 s[6:7], s[4:5] | s_endpgm";
    let callee =
        " | .text | .globl f | .type f,@function | f: v_mov_b32 v{{16/15}}, 0 | s_setpc_b64 s[6:7] | .size f, .-f";
    assert!(twins("vgpr-count", "gfx900", &(kernel(call, "", &[]) + callee)).message.contains("called here"));
}

#[test]
fn descriptor_and_metadata_agree() {
    for (rule, target, directive) in [
        ("wave-size", "gfx1030", ".amdhsa_wavefront_size32 {{1/0}}"),
        ("lds-size", "gfx900", ".amdhsa_group_segment_fixed_size {{64/0}}"),
        ("scratch-size", "gfx900", ".amdhsa_private_segment_fixed_size {{64/0}}"),
        ("kernarg-size", "gfx900", ".amdhsa_kernarg_size {{16/8}}"),
        ("kernarg-size", "gfx900", ".amdhsa_kernarg_size {{4/0}}"),
    ] {
        twins(rule, target, &kernel("s_endpgm", directive, &[]));
    }
}

#[test]
fn code_keeps_to_what_is_allocated() {
    twins("kernarg-range", "gfx900", &kernel("s_endpgm", "", &[(".offset: 0", ".offset: {{4/0}}")]));
    twins("kernarg-range", "gfx900", &kernel("s_load_dword s4, s[0:1], {{8/4}} | s_endpgm", "", &[]));
    twins("scratch-size", "gfx900", &kernel("{{scratch_store_dword v0, v1, off/}} | s_endpgm", "", &[]));
    twins("entry-point", "gfx900", &kernel("s_endpgm", "", &[(".p2align 8", ".p2align 8 | {{s_endpgm/}}")]));
}

#[test]
fn user_sgprs_hold_the_inputs() {
    let mut object = gfxasm_asm::assemble(lines(&kernel("s_endpgm", "", &[])).as_bytes(), &assembler("gfx900")).output;
    let rules = |object: &[u8], options: &Options| rules_in(&check(object, options).unwrap());
    assert_eq!(rules(&object, &options()), [""; 0]);
    let elf = gfxasm_codeobj::Elf::parse(&object).unwrap();
    let descriptor = elf.sections.iter().find(|section| section.name == b".rodata").unwrap().offset as usize;
    object[descriptor + 52] &= !0x3e;
    assert_eq!(rules(&object, &options()), ["user-sgprs"]);
}

#[test]
fn control_stays_on_instructions() {
    twins("off-the-end", "gfx900", &kernel("v_mov_b32 v0, 0 | {{/s_endpgm}}", "", &[]));
    twins("branch-target", "gfx900", "s_cbranch_scc0 {{1/2}} | s_mov_b32 s0, 0x12345 | s_endpgm");
    twins("not-checked", "gfx900", "{{s_branch/s_cbranch_scc0}} 1f | v_mov_b32 v0, 0 | 1: s_endpgm");
    twins("not-checked", "gfx900", ".long {{0xffffffff/0xbf800000}} | s_endpgm");
}

#[test]
fn a_global_label_does_not_end_a_kernel() {
    let code = "ds_read_b32 v1, v0 | .globl more | more: {{/s_waitcnt 0}} | v_mov_b32 v2, v1 | s_endpgm";
    twins("missing-wait", "gfx900", &kernel(code, "", &[]));
}
