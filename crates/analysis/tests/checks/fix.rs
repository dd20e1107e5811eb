use gfxasm_analysis::{Fixed, SourceError, check_source, fix};

use crate::{assembler, lines, options};

fn fixed(code: &str) -> Fixed {
    fix(lines(code).as_bytes(), &assembler("gfx900"), &options(), false).unwrap()
}

#[track_caller]
fn declines(code: &str, why: &str) {
    let Fixed { source, report, .. } = fixed(code);
    assert_eq!(source, lines(code).as_bytes());
    assert!(report.findings[0].at.chain.last().unwrap().message.contains(why), "{report:?}");
}

#[test]
fn a_wait_goes_after_the_label() {
    let fixed = fixed("1: v_mov_b32 v2, v1 | ds_read_b32 v1, v0 | s_cbranch_scc0 1b");
    let expected = "1: s_waitcnt lgkmcnt(0)\n   v_mov_b32 v2, v1\nds_read_b32 v1, v0\ns_cbranch_scc0 1b\n";
    assert_eq!((str::from_utf8(&fixed.source), fixed.added, fixed.report.findings.len()), (Ok(expected), 1, 0));
}

#[test]
fn macros_and_numeric_offsets_are_declined() {
    declines(".macro use | v_mov_b32 v2, v1 | .endm | ds_read_b32 v1, v0 | use", "macro body");
    declines("s_cbranch_scc0 3 | ds_read_b32 v1, v0 | v_mov_b32 v2, v1 | s_endpgm", "numeric offset");
}

#[test]
fn an_instruction_written_as_data_has_its_own_line() {
    let fixed = fixed("ds_read_b32 v1, v0 | .long 0x7e040301");
    assert_eq!(fixed.source, lines("ds_read_b32 v1, v0 | s_waitcnt lgkmcnt(0) | .long 0x7e040301").as_bytes());
}

#[track_caller]
fn becomes(target: &str, code: &str, expected: &str) {
    let fixed = fix(lines(code).as_bytes(), &assembler(target), &Default::default(), false).unwrap();
    assert_eq!(String::from_utf8(fixed.source).unwrap(), lines(expected));
    assert_eq!(fixed.report.count(gfxasm_analysis::Severity::Error), 0, "{:?}", fixed.report);
}

/// `{{old/new}}` is what changes.
#[track_caller]
fn changes(target: &str, code: &str) {
    let version = |which: usize| {
        let parts = code.split("{{").flat_map(|part| part.split("}}")).enumerate();
        parts
            .map(|(index, part)| part.split('/').nth(which).filter(|_| index % 2 == 1).unwrap_or(part))
            .collect::<String>()
    };
    becomes(target, &version(0), &version(1));
}

#[test]
fn a_neighbouring_wait_is_tightened() {
    let loads = "ds_read_b32 v1, v0 | ds_read_b32 v3, v0";
    changes("gfx900", &format!("{loads} | s_waitcnt {{{{lgkmcnt(1)/lgkmcnt(0)}}}} ; why | v_mov_b32 v2, v3"));
    changes("gfx900", &format!("{loads} | s_waitcnt vmcnt(2){{{{/ lgkmcnt(1)}}}} | s_nop 0 | v_mov_b32 v2, v1"));
    changes("gfx1200", &format!("{loads} | s_wait_dscnt {{{{1/0x0}}}} | v_mov_b32 v2, v3"));
    changes("gfx1200", &format!("{loads} | s_wait_loadcnt_dscnt {{{{0x205/0x201}}}} | v_mov_b32 v2, v1"));
    changes("gfx900", "v_readfirstlane_b32 s4, v0 | s_nop {{1/4}} | buffer_load_dword v1, off, s[4:7], 0");
    // The branch passes the old wait by.
    changes(
        "gfx900",
        &format!(
            "{loads} | s_cbranch_scc0 1f | s_waitcnt vmcnt(0) | 1: | {{{{/s_waitcnt lgkmcnt(0) | }}}}v_mov_b32 v2, v3"
        ),
    );
}

#[test]
fn tightening_moves_nothing_so_numeric_offsets_do_not_hinder_it() {
    changes(
        "gfx900",
        "s_cbranch_scc0 4 | ds_read_b32 v1, v0 | s_waitcnt lgkmcnt({{1/0}}) | v_mov_b32 v2, v1 | s_endpgm",
    );
}

#[test]
fn only_the_fix_that_a_numeric_offset_reaches_across_is_declined() {
    let code = "ds_read_b32 v1, v0 | ds_read_b32 v3, v0 | s_cbranch_scc0 1f+8 | v_mov_b32 v2, v1 | 1: | s_nop 0 | v_mov_b32 v4, v3 | s_endpgm";
    let Fixed { source, report, .. } = fixed(code);
    let expected = code.replace("v_mov_b32 v2", "s_waitcnt lgkmcnt(1) | v_mov_b32 v2");
    assert_eq!(String::from_utf8(source).unwrap(), lines(&expected));
    assert!(report.findings[0].at.chain[0].message.contains("numeric offset"));
}

#[test]
fn whatever_names_an_address_keeps_its_statement() {
    let hazard = "ds_read_b32 v1, v0 | x: | v_mov_b32 v2, v1 | s_nop 0 | s_endpgm";
    declines(&format!("{hazard} | .data | .quad x+4"), "numeric offset");
    declines(&format!("{hazard} | .globl y | y = x+4"), "numeric offset");
    declines(&format!("s_getpc_b64 s[0:1] | s_add_u32 s0, s0, 20 | s_addc_u32 s1, s1, 0 | {hazard}"), "numeric offset");
    let relocated = "ds_read_b32 v1, v0 | s_getpc_b64 s[0:1] | v_mov_b32 v2, v1 | s_add_u32 s0, s0, d@rel32@lo+8 | \
                     s_addc_u32 s1, s1, d@rel32@hi+16 | s_endpgm | .data | d:";
    declines(relocated, "numeric offset");
    declines("ds_read_b32 v1, v0 | s_nop 1 | v_mov_b32 v2, v1 | .p2align 4, 0 | s_endpgm", "other instructions");
    changes(
        "gfx900",
        "ds_read_b32 v1, v0 | x: | {{/s_waitcnt lgkmcnt(0) | }}v_mov_b32 v2, v1 | y: s_endpgm | .data | .quad x, y",
    );
}

#[test]
fn a_table_of_fixed_stride_is_left_alone() {
    let jump = "s_getpc_b64 s[0:1] | 1: | s_lshl_b32 s2, s2, 3 | s_add_u32 s2, s2, 2f-1b | s_add_u32 s0, s0, s2 | \
                s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1]";
    let table = "2: | v_mov_b32 v2, v1 | s_endpgm | v_mov_b32 v2, 0 | s_endpgm";
    declines(&format!("ds_read_b32 v1, v0 | s_cbranch_scc0 2f | {jump} | {table}"), "no label follows");
}

#[test]
fn alignment_and_labelled_addresses_follow() {
    let (load, wait) = ("ds_read_b32 v1, v0", "{{/s_waitcnt lgkmcnt(0) | }}v_mov_b32 v2, v1");
    changes("gfx900", &format!("{load} | s_cbranch_scc0 1f | {wait} | .p2align 6 | 1: s_endpgm"));
    changes("gfx900", &format!("{load} | s_cbranch_scc0 1f | {wait} | 1: | .p2align 4 | s_endpgm"));
    let jump = format!(
        "s_getpc_b64 s[0:1] | 1: | {wait} | s_add_u32 s0, s0, 2f-1b | s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1]"
    );
    changes("gfx900", &format!("{load} | {jump} | s_nop 3 | 2: s_endpgm"));
}

#[test]
fn nothing_is_added_inside_a_clause() {
    let code =
        lines("ds_read_b32 v1, v0 | s_clause 1 | global_load_dword v4, v0, s[0:1] | global_load_dword v5, v1, s[0:1]");
    let fixed = fix(code.as_bytes(), &assembler("gfx1030"), &options(), false).unwrap();
    assert!(fixed.source == code.as_bytes() && fixed.report.findings[0].at.chain[0].message.contains("clause"));
}

#[test]
fn line_ends_and_bytes_stay() {
    for (mark, end) in [("", "\r"), ("", "\r\n"), ("\u{feff}", "\n")] {
        let with = |wait: &[&str]| {
            let text = [&["\tds_read_b32 v1, v0"], wait, &["\tv_mov_b32 v2, v1 ; caf"]].concat().join(end);
            [mark.as_bytes(), text.as_bytes(), b"\xe9"].concat()
        };
        let fixed = fix(&with(&[]), &assembler("gfx900"), &options(), false).unwrap();
        assert_eq!(fixed.source, with(&["\ts_waitcnt lgkmcnt(0)"]), "{end:?}");
    }
}

fn kernel(code: &str, descriptor: &str, metadata: &str) -> String {
    format!(
        ".globl k | .type k,@function | k: | {code} | s_endpgm | .rodata | .p2align 6 | .amdhsa_kernel k | {descriptor} | \
         .end_amdhsa_kernel | .amdgpu_metadata | amdhsa.version: [1, 2] | amdhsa.kernels: | - {{ .name: k, .symbol: k.kd, \
         .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0, .wavefront_size: 64, \
         .private_segment_fixed_size: 0, .max_flat_workgroup_size: 64, {metadata} }} | .end_amdgpu_metadata"
    )
}

#[test]
fn registers_are_raised_in_descriptor_and_metadata_together() {
    let descriptor = ".amdhsa_next_free_vgpr {{4/21}} ; v | .amdhsa_next_free_sgpr {{2+2/max(2+2, 41)}}";
    changes(
        "gfx900",
        &kernel("v_mov_b32 v20, 0 | s_mov_b32 s40, 0", descriptor, ".sgpr_count: {{4/41}}, .vgpr_count: {{4/21}}"),
    );
    let descriptor = ".amdhsa_next_free_vgpr {{8/18}} | .amdhsa_next_free_sgpr 4 | .amdhsa_accum_offset {{4/12}}";
    let metadata = ".sgpr_count: 8, .vgpr_count: {{8/18}}, .agpr_count: {{4/6}}";
    changes("gfx90a", &kernel("v_mov_b32 v9, 0 | v_accvgpr_write_b32 a5, 0", descriptor, metadata));

    let whole = kernel(
        "v_mov_b32 v20, 0",
        ".amdhsa_next_free_vgpr 4 | .amdhsa_next_free_sgpr 4",
        ".sgpr_count: 4, .vgpr_count: \\n",
    );
    declines(&(whole.replace(".amdgpu_metadata |", ".irp n, 4 | .amdgpu_metadata |") + " | .endr"), "metadata")
}

#[test]
fn warnings_are_fixed_only_when_asked() {
    let code = lines(&kernel(
        "v_mov_b32 v7, 0",
        ".amdhsa_next_free_vgpr 8 | .amdhsa_next_free_sgpr 4",
        ".sgpr_count: 4, .vgpr_count: 4",
    ));
    let after = |warnings| fix(code.as_bytes(), &assembler("gfx900"), &options(), warnings).unwrap().source;
    assert_eq!(
        [after(false), after(true)],
        [code.clone(), code.replace(".vgpr_count: 4", ".vgpr_count: 8")].map(String::into_bytes)
    );
}

#[test]
fn a_wrong_instruction_hides_no_other_finding_and_causes_none() {
    let code =
        lines("ds_read_b32 v1, v0 | s_waitcont lgkmcnt(0) | v_mov_b32 v2, v1 | ds_read_b32 v3, v0 | v_mov_b32 v2, v3");
    let Err(SourceError::Instructions(assembly, report)) =
        check_source(code.as_bytes(), &assembler("gfx900"), &options())
    else {
        panic!("the source has one wrong instruction");
    };
    let lines: Vec<_> = report.findings.iter().map(|it| it.at.place.as_ref().unwrap().line).collect();
    assert_eq!((assembly.diagnostics.len(), lines), (1, vec![5]));
}

#[test]
fn a_wrong_line_of_a_descriptor_causes_no_finding() {
    let rules_with = |code: &str, count: &str| {
        let descriptor = format!(".amdhsa_next_free_vgpr {count} | .amdhsa_next_free_sgpr 8 | .end_amdhsa_kernel");
        let source =
            lines(&format!("k: {code} | v_mov_b32 v20, 0 | s_endpgm | .rodata | .amdhsa_kernel k | {descriptor}"));
        let Err(SourceError::Instructions(_, report)) =
            check_source(source.as_bytes(), &assembler("gfx900"), &options())
        else {
            panic!("the source has one wrong line");
        };
        Vec::from_iter(report.findings.iter().map(|it| it.finding.rule.name))
    };
    assert_eq!([rules_with("s_nop 0", "undefined"), rules_with("s_wrong", "4")], [vec![], vec!["vgpr-count"]]);
}

#[test]
fn a_jump_to_one_of_two_labels_is_no_table() {
    let address = |label: &str| format!("s_getpc_b64 s[0:1] | 1: s_add_u32 s0, s0, {label}-1b | s_addc_u32 s1, s1, 0");
    let (first, second) = (address("3f"), address("4f"));
    let wait = "ds_read_b32 v1, v0 | {{/s_waitcnt lgkmcnt(0) | }}v_mov_b32 v2, v1";
    let choice = format!("{first} | s_cbranch_vccz 2f | {second} | 2: | {wait} | s_setpc_b64 s[0:1]");
    changes("gfx900", &format!("{choice} | 3: s_endpgm | 4: s_endpgm"));
}

/// For each branch, the first instruction from its target on that is no wait and no padding.
fn landings(source: &[u8]) -> Vec<Vec<u32>> {
    let options = gfxasm_asm::Options { product: gfxasm_asm::Product::Raw, ..assembler("gfx900") };
    let (isa, code) =
        (gfxasm_isa::Isa::new(options.settings.processor()), gfxasm_asm::assemble(source, &options).output);
    let function = gfxasm_flow::Function::of_code(isa, 0, &code);
    let landing = |target: u64| {
        let onward = function.instructions_in(target..code.len() as u64).map(|it| it.1);
        onward.filter(|it| !matches!(it.name(), "s_nop" | "s_waitcnt")).map(|it| it.words().to_vec()).next()
    };
    function.facts().branches.iter().map(|branch| landing(branch.1).unwrap()).collect()
}

#[test]
fn every_branch_of_a_random_source_lands_where_it_did() {
    let (mut random, mut added, mut declined) = (fastrand::Rng::with_seed(16), 0, 0);
    for _ in 0..25 {
        let mut source = String::new();
        for block in 0..6 {
            // The words that a branch may aim at differ from all others.
            let marks = format!("s_movk_i32 s9, {block}\nv_mov_b32 v2{block}, v1\ns_movk_i32 s8, {block}\n");
            let target = format!("b{}+{}", random.usize(..6), [0, 0, 4, 8][random.usize(..4)]);
            let more = ["ds_read_b32 v1, v0\n", ".p2align 5\n", "s_waitcnt vmcnt(0)\n", ""];
            source += &format!("{}b{block}:\n{marks}s_cbranch_scc0 {target}\n", more[random.usize(..4)]);
        }
        let fixed = fixed(&(source.clone() + "s_endpgm"));
        assert_eq!(landings(&fixed.source), landings(source.as_bytes()), "{source}");
        (added, declined) = (added + fixed.added, declined + fixed.report.findings.len());
    }
    assert!(added > 5 && declined > 5, "{added} added, {declined} declined");
}
