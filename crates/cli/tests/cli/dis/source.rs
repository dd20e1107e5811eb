//! What `dis` writes, and that it comes back.

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::*;

use super::{LIBRARY, disassembled, edit, section_names, symbol_names};
use crate::support::{Sandbox, assert_has};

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
fn linked_and_relocatable_files_come_back_from_readable_source() {
    for flags in ["", "-c"] {
        let source = assert_comes_back(&disassembled(LIBRARY, flags), "in.co", flags);
        for part in [
            "\ts_branch again\n",
            "\ts_cbranch_scc1 .L_",
            "s4, table@rel32@lo+(.-.Lpc_",
            "s5, elsewhere@gotpcrel32@hi+(.-.Lpc_",
            "\t.size first, .-first\n",
            "\t.amdhsa_kernel second\n",
            "\t.quad helper\n",
            ".symbol:         first.kd\n",
        ] {
            assert_has(&source, part);
        }
        assert!(
            !source.contains(".gfxasm_frozen") && !source.contains(".gfxasm_pin") && !source.contains(".gfxasm_got")
        );
    }
}

#[test]
fn the_source_needs_none_of_our_directives_for_its_contents() {
    let sandbox = disassembled(LIBRARY, "");
    sandbox.ok("mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj in.s -o plain.o");
    sandbox.ok("link plain.o -o plain.co");
    let (original, plain) = (sandbox.read("in.co"), sandbox.read("plain.co"));
    let (original, plain) = (Elf::parse(&original).unwrap(), Elf::parse(&plain).unwrap());
    for name in [".text", ".rodata", ".note", ".data"] {
        assert_eq!(original.section_named(name).unwrap().data, plain.section_named(name).unwrap().data, "{name}");
    }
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
fn one_kernel_stands_alone_with_what_it_needs() {
    let sandbox = disassembled(LIBRARY, "");
    for (kernel, symbols, other) in [
        ("fir*", "again table helper _DYNAMIC elsewhere first first.kd", "second"),
        ("second", "_DYNAMIC second second.kd", "first"),
    ] {
        sandbox.ok(&format!("dis in.co --kernel {kernel} -o one.s"));
        assert!(!sandbox.text("one.s").contains(other));
        sandbox.ok("as one.s -o one.co");
        assert_eq!(symbol_names(&Elf::parse(&sandbox.read("one.co")).unwrap()), symbols);
    }
    assert_has(&sandbox.fails(1, "dis in.co --kernel third"), "no kernel matches");
}

#[test]
fn a_function_has_the_wave_size_of_its_caller() {
    let kernel = |name: &str, wave: u32| {
        let mask = if wave == 32 { "vcc_lo" } else { "vcc" };
        format!(
            ".gfxasm_wave {wave}\n.text\n.p2align 8\n.globl {name}\n.type {name},@function\n{name}: s_call_b64 s[0:1], of_{name}\ns_endpgm\n\
             .type of_{name},@function\nof_{name}: v_cmp_eq_u32 {mask}, {wave}, v0\ns_setpc_b64 s[0:1]\n.rodata\n.p2align 6\n\
             .amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 2\n.amdhsa_wavefront_size32 {}\n.end_amdhsa_kernel\n",
            u8::from(wave == 32)
        )
    };
    let sandbox = disassembled(&(kernel("narrow", 32) + &kernel("wide", 64)), "--mcpu gfx1100");
    let source = assert_comes_back(&sandbox, "in.co", "");
    assert_has(&source, "v_cmp_eq_u32_e32 vcc_lo, 32, v0");
    assert_has(&source, "v_cmp_eq_u32_e32 vcc, 64, v0");
}

#[test]
fn an_unknown_processor_is_data_unless_a_relative_is_named() {
    let sandbox = disassembled(LIBRARY, "");
    let mut file = sandbox.read("in.co");
    file[48] = 0xee;
    sandbox.write("new.co", &file);
    assert!(!assert_comes_back(&sandbox, "new.co", "").contains("s_endpgm"));
    assert_has(&sandbox.run("dis new.co").stderr, "unknown processor 0xee");
    assert_has(&sandbox.ok("dis new.co --mcpu gfx900"), "s_endpgm");
    assert_has(&sandbox.ok("verify new.co --mcpu gfx900"), "100.000%");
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
fn raw_code_is_read_from_bytes_or_hexadecimal_text() {
    let sandbox = Sandbox::new();
    sandbox.write("dump.txt", "0000: bf820001 7e000280\n0008: bf810000 3f800000\n");
    sandbox.ok("dis --raw --mcpu gfx900 --base 0x1000 --code-size 12 dump.txt -o raw.s");
    assert_has(
        &sandbox.text("raw.s"),
        "\ts_branch .L_1008\n\tv_mov_b32_e32 v0, 0\n.L_1008:\n\ts_endpgm\n\t.long 0x3f800000\n",
    );
    sandbox.ok("as --raw raw.s -o raw.bin");
    assert_eq!(
        sandbox.read("raw.bin"),
        [0xbf82_0001u32, 0x7e00_0280, 0xbf81_0000, 0x3f80_0000].map(u32::to_le_bytes).concat()
    );
    assert_has(&sandbox.fails(1, "dis --raw --mcpu gfx900 --code-size 17 raw.bin"), "there are 16");
    assert_has(&sandbox.fails(2, "dis --raw raw.bin"), "--mcpu");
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
fn files_that_are_verified_together_are_reported_in_order() {
    let sandbox = disassembled(LIBRARY, "");
    let [alone, together] = [1, 3].map(|jobs| sandbox.run(&format!("verify -j {jobs} in.co in.s in.co none.co in.co")));
    assert_eq!((alone.status, alone.stdout.lines().count()), (1, 3));
    assert_has(&alone.stderr, "2 of 5 files failed");
    assert_eq!((alone.status, alone.stdout, alone.stderr), (together.status, together.stdout, together.stderr));
}

#[test]
fn a_truncated_or_foreign_file_gets_one_line() {
    let sandbox = disassembled(LIBRARY, "");
    sandbox.write("short.co", &sandbox.read("in.co")[..900]);
    for command in ["dis short.co -o out.s", "verify short.co", "dis in.s -o out.s"] {
        assert_eq!(sandbox.fails(1, command).lines().count(), 1, "{command}");
    }
    assert!(!sandbox.path("out.s").exists());
    assert_has(&sandbox.fails(1, "verify in.co short.co"), "1 of 2 files failed");
}

#[test]
fn our_directives_are_checked() {
    let sandbox = Sandbox::new();
    for (line, message) in [
        (".gfxasm_version 2", "the source is in format 2"),
        (".gfxasm_file linked, colour=red", "`colour`: unknown key"),
        (".gfxasm_wave 32", "gfx900 does not have wave32"),
        (".gfxasm_patch 0, \"00\"", "there is no `.gfxasm_frozen`"),
        (".gfxasm_file linked\n.gfxasm_frozen size=0xffffffffff", "more padding than the limit"),
    ] {
        sandbox.write("in.s", line);
        assert_has(&sandbox.fails(1, "as in.s --mcpu gfx900 -o out.co"), message);
    }
}

#[test]
fn a_relocated_literal_that_two_operands_share_comes_back() {
    let sandbox = disassembled(".reloc .+4, R_AMDGPU_ABS32_LO, x\n.long 0x8000ffff, 0\n", "-c --mcpu gfx900");
    assert_has(&assert_comes_back(&sandbox, "in.co", "-c"), ".reloc .+4, R_AMDGPU_ABS32_LO, x\n\ts_add_u32");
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

#[test]
fn a_relocation_that_writes_nothing_at_the_start_of_a_descriptor_comes_back() {
    let source = LIBRARY.replace("  .amdhsa_kernel", ".reloc ., R_AMDGPU_NONE, 0\n.amdhsa_kernel");
    assert_has(&assert_comes_back(&disassembled(&source, "-c"), "in.co", "-c"), "R_AMDGPU_NONE, 0\n\t.amdhsa_kernel");
}
