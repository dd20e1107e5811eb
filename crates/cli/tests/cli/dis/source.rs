//! What `dis` writes, and that it comes back.

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::*;

use super::{LIBRARY, disassembled, edit, section_names};
use crate::common::sandbox::{Sandbox, assert_has};

#[track_caller]
pub(super) fn assert_comes_back(sandbox: &Sandbox, file: &str, flags: &str) -> String {
    sandbox.ok(&format!("dis {file} -o back.s"));
    sandbox.ok(&format!("as back.s {flags} -o back.co"));
    assert!(
        sandbox.read("back.co") == sandbox.read(file),
        "{file} came back changed from:\n{}",
        sandbox.text("back.s")
    );
    sandbox.text("back.s")
}

#[test]
fn every_flag_of_the_linker_is_an_override_and_no_patch() {
    let sandbox = disassembled(LIBRARY, "-c");
    for flags in [
        "-s",
        "--build-id",
        "-Bsymbolic -z now -soname x.so",
        "--hash-style=gnu -z norelro",
        "--hash-style=sysv -z max-page-size=65536 -x",
    ] {
        sandbox.ok(&format!("ld.lld -shared in.co {flags} -o linked.co"));
        assert!(!assert_comes_back(&sandbox, "linked.co", "").contains(".gfxasm_frozen"), "{flags}");
    }
}

#[test]
fn objects_as_other_tools_arrange_them_need_no_patches() {
    let stale_list = ".section .llvm_addrsig,\"e\"\n.byte 99\n.gfxasm_section .llvm_addrsig, type=0x6fff4c03\n";
    // The first two are as `ld.lld -r` and `llvm-strip` write them.
    for (layout, table, contents) in [
        (
            "shstrtab=yes\n",
            ".text .rela.text .rodata .rela.rodata .data .rela.data .note .symtab .shstrtab .strtab",
            ".text .rodata .data .note .rela.text .rela.rodata .rela.data .symtab .shstrtab .strtab",
        ),
        (
            &format!("addrsig_link=no\n{stale_list}.gfxasm_order contents, .symtab, .llvm_addrsig, .strtab\n"),
            ".strtab .text .rela.text .rodata .rela.rodata .data .rela.data .note .llvm_addrsig .symtab",
            ".text .rodata .data .note .symtab .rela.text .rela.rodata .rela.data .llvm_addrsig .strtab",
        ),
        (
            "shstrtab=yes, symbol_names=tails\n.gfxasm_order table, .strtab, .text\n",
            ".strtab .text .rela.text .rodata .rela.rodata .data .rela.data .note .symtab .shstrtab",
            ".text .rodata .data .note .rela.text .rela.rodata .rela.data .symtab .shstrtab .strtab",
        ),
    ] {
        let sandbox = disassembled(&format!("{LIBRARY}.gfxasm_file relocatable, {layout}"), "-c");
        assert!(!assert_comes_back(&sandbox, "in.co", "-c").contains(".gfxasm_frozen"), "{layout}");
        edit(&sandbox, "s_mul_i32", "v_nop\ns_mul_i32");
        assert_eq!(sandbox.run("as edited.s -c -o edited.co").stderr, "");
        let file = sandbox.read("edited.co");
        let mut elf = Elf::parse(&file).unwrap();
        assert_eq!(section_names(&elf), table);
        elf.sections.sort_by_key(|section| section.offset);
        assert_eq!(section_names(&elf), contents);
    }
}

#[test]
fn a_group_keeps_the_section_symbol_that_lld_gives_it() {
    let source = ".section i,\"aG\",@progbits,g,comdat\n.quad x\n.set blank, 0\n\
        .gfxasm_file relocatable, shstrtab=yes\n.gfxasm_symbol blank, name=\"\"\n";
    let sandbox = disassembled(source, "-c --mcpu gfx900");
    assert!(!assert_comes_back(&sandbox, "in.co", "-c").contains(".gfxasm_frozen"));
    let file = sandbox.read("in.co");
    let elf = Elf::parse(&file).unwrap();
    let group = gfxasm_codeobj::Place::Section(elf.section_of_kind(SHT_GROUP).unwrap().index);
    assert!(elf.symbols().unwrap().iter().any(|symbol| (symbol.kind, symbol.place) == (STT_SECTION, group)));
    assert_eq!(elf.section_named(".relai").unwrap().flags, SHF_GROUP | SHF_INFO_LINK);
}

#[test]
fn any_damage_that_leaves_a_file_readable_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.write("in.s", LIBRARY);
    sandbox.ok("as in.s -o linked.co");
    sandbox.ok("as in.s -c -o object.co");
    let mut names = Vec::new();
    for seed in 0..400 {
        let (mut random, mut file) =
            (fastrand::Rng::with_seed(seed), sandbox.read(["linked.co", "object.co"][seed as usize % 2]));
        let elf = Elf::parse(&file).unwrap();
        let table = elf.header.sections_offset as usize..file.len();
        let sections = elf.sections.iter().filter(|section| !section.data.is_empty() && section.kind != SHT_NOTE);
        let mut parts: Vec<_> =
            sections.map(|section| section.offset as usize..(section.offset + section.size) as usize).collect();
        parts.extend([0..0x200, table.clone(), table.clone(), table]);
        for _ in 0..random.usize(1..4) {
            let part = random.choice(&parts).unwrap().clone();
            file[random.usize(part)] ^= 1 << random.u8(..8);
        }
        if Elf::parse(&file).is_ok() {
            names.push(format!("{seed}.co"));
            sandbox.write(&names[names.len() - 1], file);
        }
    }
    assert!(names.len() > 300);
    assert_has(
        &sandbox.ok(&format!("verify {}", names.join(" "))),
        &format!("total: {} code objects come back", names.len()),
    );
}

#[test]
fn any_bytes_come_back_as_raw_code() {
    let sandbox = Sandbox::new();
    for (seed, processor) in (0..).zip(["gfx600", "gfx803", "gfx950", "gfx1010", "gfx1100", "gfx1250"]) {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes: Vec<u8> = (0..40_001 + seed).map(|_| random.u8(..)).collect();
        sandbox.write("in.bin", &bytes);
        sandbox.ok(&format!("dis --raw --mcpu {processor} in.bin -o in.s"));
        sandbox.ok("as --raw in.s -o out.bin");
        assert!(sandbox.read("out.bin") == bytes, "{processor}");
    }
}

#[test]
fn the_source_is_the_same_for_any_number_of_threads() {
    let many = ".rept 60\nkernel k\\+\n.rept 900\nv_mov_b32 v1, 0x1234\ns_cbranch_scc0 1f\n1:\n.endr\ns_endpgm\nend_kernel k\\+\n.endr\n";
    let huge = "kernel huge\n.rept 9000\nv_add_f32 v1, \\+, v2\naddress_of table, rel32\ns_cbranch_scc0 1f\n1:\n.endr\nend_kernel huge\n";
    let data = ".section opaque\nblob: .fill 50001, 3, 0x1234\n.data\n.fill 50000, 3, 0x1234\n\
        .section .note\n.long 0, 80000, 1\n.zero 80000\n.section .debug_str\n.asciz \"text\"\n";
    let sandbox = disassembled(&format!("{LIBRARY}{many}{huge}{data}"), "");
    let source = sandbox.ok("dis in.co -j 1");
    assert!(source == sandbox.ok("dis in.co -j 3") && source == assert_comes_back(&sandbox, "in.co", ""));
    assert!(source.lines().filter(|line| line.starts_with("\t.base64") && line.contains('=')).count() <= 1);
}

#[test]
fn a_wave_size_that_the_processor_lacks_is_not_used() {
    let source = ".globl k\nk: v_cmp_eq_u32 vcc_lo, 1, v0\n.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n\
        .amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n";
    let sandbox = disassembled(source, "--mcpu gfx1250");
    let mut file = sandbox.read("in.co");
    let descriptor = Elf::parse(&file).unwrap().section_named(".rodata").unwrap().offset as usize;
    file[descriptor + 57] &= !4;
    sandbox.write("odd.co", file);
    assert_has(&assert_comes_back(&sandbox, "odd.co", ""), "vcc_lo, 1, v0");
}
