//! An edit to what `dis` writes gives the file that the same edit to the original source gives.

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::*;

use super::{LIBRARY, disassembled, edit, symbol, symbol_names};
use crate::common::sandbox::{Sandbox, assert_has};

#[track_caller]
fn assert_same_as(sandbox: &Sandbox, source: &str, flags: &str) {
    sandbox.write("wanted.s", source);
    sandbox.ok(&format!("as wanted.s {flags} -o wanted.co"));
    sandbox.ok(&format!("as edited.s {flags} -o edited.co"));
    assert!(sandbox.read("edited.co") == sandbox.read("wanted.co"), "{}", sandbox.ok("dis edited.co"));
}

#[test]
fn everything_that_points_somewhere_follows_added_lines() {
    let padding = "\tv_nop\n".repeat(100);
    for flags in ["", "-c"] {
        let sandbox = disassembled(LIBRARY, flags);
        for line in ["s_mul_i32", "s_swappc_b64", "s_setpc_b64"] {
            edit(&sandbox, line, &format!("{padding}{line}"));
            assert_same_as(&sandbox, &LIBRARY.replace(line, &format!("{padding}{line}")), flags);
        }
    }
}

#[test]
fn kernels_can_be_removed_and_added() {
    let sandbox = disassembled(LIBRARY, "");
    let source = sandbox.text("in.s");
    let start = source.find("\t.globl second").or(source.find("\t.protected second")).unwrap();
    let end = source.rfind("\t.end_amdhsa_kernel\n").unwrap() + "\t.end_amdhsa_kernel\n".len();
    let copy = format!(".text\n.p2align 8\n{}", source[start..end].replace("second", "third"));
    sandbox.write("edited.s", [&source[..start], &copy, &source[end..]].concat());
    sandbox.ok("as edited.s -o edited.co");
    let file = sandbox.read("edited.co");
    let elf = Elf::parse(&file).unwrap();
    assert!(!symbol_names(&elf).contains("second"));
    let (code, descriptor) = (symbol(&elf, "third"), symbol(&elf, "third.kd"));
    assert_eq!(
        elf.bytes_at(descriptor.value + 16, 8).unwrap(),
        code.value.wrapping_sub(descriptor.value).to_le_bytes()
    );
    assert_eq!(code.value % 256, 0);
}

const COMPUTED_JUMP: &str = ".globl f, g\n.type f,@function\n.type g,@function\ng: s_nop 7\ns_endpgm\n\
    f: s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s2\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]\n\
    s_mov_b32 s3, 1\ns_mov_b32 s3, 2\ns_mov_b32 s3, 3\ns_endpgm\n";

#[test]
fn pinned_code_may_change_in_place_but_not_move() {
    for (flags, read) in [("", ""), ("-c", ""), ("--raw", "--raw --mcpu gfx900")] {
        let sandbox = Sandbox::new();
        sandbox.write("written.s", COMPUTED_JUMP);
        sandbox.ok(&format!("as written.s --mcpu gfx900 {flags} -o in.co"));
        assert_has(&sandbox.run(&format!("dis in.co {read} -o in.s")).stderr, "is pinned");
        let build = format!("as edited.s {flags} -o out.co");
        edit(&sandbox, "s3, 2", "s3, 20");
        sandbox.ok(&build);
        if read.is_empty() {
            edit(&sandbox, "s_nop 7", "s_nop 7\ns_nop 7");
            assert_has(&sandbox.fails(1, &build), "pinned by `f`");
        }
        edit(
            &sandbox,
            "s3, 1\n\ts_mov_b32 s3, 2\n\ts_mov_b32 s3, 3\n",
            "s3, 9\n\ts_mov_b32 s3, 1\n\ts_mov_b32 s3, 2\n",
        );
        assert_has(&sandbox.fails(1, &build), "the edit moves code or data that is pinned by");
        edit(&sandbox, "s3, 2", "s3, 0x2000");
        assert_has(&sandbox.fails(1, &build), "remove the line `.gfxasm_pin");
        sandbox.write("edited.s", sandbox.text("edited.s").replace(".gfxasm_pin", ";"));
        sandbox.ok(&build);
    }
}

#[test]
fn tables_that_only_patches_hold_are_never_lost_silently() {
    let sandbox = disassembled(LIBRARY, "");
    let mut file = sandbox.read("in.co");
    let dynamic = Elf::parse(&file).unwrap().section_of_kind(SHT_DYNAMIC).unwrap().offset as usize;
    file[dynamic] = DT_NEEDED as u8;
    sandbox.write("odd.co", file);
    sandbox.ok("dis odd.co -o in.s");
    edit(&sandbox, "s_mul_i32", "v_nop\ns_mul_i32");
    assert_has(&sandbox.fails(1, "as edited.s -o edited.co"), "keeps only as patches");
}

#[test]
fn a_listing_and_a_build_id_are_never_left_stale() {
    let sandbox = disassembled(LIBRARY, "-c --embed-listing");
    sandbox.ok("link in.co --build-id -o linked.co");
    sandbox.ok("dis linked.co -o in.s");
    edit(&sandbox, "0x5eed", "0xbeef");
    assert_has(&sandbox.run("as edited.s -o dropped.co").stderr, "left out .AMDGPU.disasm");
    assert_eq!(sandbox.run("as edited.s --embed-listing -o renewed.co").stderr, "");
    let files = ["linked.co", "dropped.co", "renewed.co"].map(|name| sandbox.read(name));
    let [linked, dropped, renewed] = files.each_ref().map(|file| Elf::parse(file).unwrap());
    assert!(dropped.section_named(".AMDGPU.disasm").is_none());
    assert_has(&String::from_utf8_lossy(renewed.section_named(".AMDGPU.disasm").unwrap().data), "0000BEEF");
    assert_ne!(linked.note("GNU", NT_GNU_BUILD_ID).unwrap(), dropped.note("GNU", NT_GNU_BUILD_ID).unwrap());
}

#[test]
fn relocations_that_a_linker_has_kept_are_never_left_stale() {
    let kept =
        ".section .rela.text\n.quad 0x1700, 0x100000003, 0\n.gfxasm_section .rela.text, type=4\n.gfxasm_file linked\n";
    let sandbox = disassembled(&format!("{LIBRARY}{kept}"), "");
    let mut file = sandbox.read("in.co");
    let elf = Elf::parse(&file).unwrap();
    let [table, symbols] = [".rela.text", ".symtab"].map(|name| elf.section_named(name).unwrap().index);
    let link = elf.header.sections_offset as usize + 64 * table as usize + 40;
    file[link] = symbols as u8;
    sandbox.write("kept.co", file);
    sandbox.ok("dis kept.co -o in.s");
    edit(&sandbox, "\ts_mul_i32", "added:\n\ts_mul_i32");
    assert_has(&sandbox.run("as edited.s -o edited.co").stderr, "left out .rela.text");
}
