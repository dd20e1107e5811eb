//! The linker. Addresses and orders are those that `ld.lld -shared` 22 gives for the same objects.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, RelocationKind};

use super::{LIBRARY, section_names, symbol, symbol_names};
use crate::support::{Sandbox, assert_has};

/// A sandbox with `a.o`, `b.o` and so on.
fn objects(sources: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, source) in ('a'..).zip(sources) {
        sandbox.write("in.s", source);
        let target = if source.contains(".amdgcn_target") { "" } else { "--mcpu gfx900 --code-object-version 5" };
        sandbox.ok(&format!("as in.s -c {target} -o {name}.o"));
    }
    sandbox
}

fn linked(sandbox: &Sandbox, arguments: &str) -> Vec<u8> {
    sandbox.ok(&format!("ld.lld -shared {arguments} -o out.co"));
    sandbox.read("out.co")
}

#[test]
fn a_loader_sees_what_lld_gives() {
    let file = linked(&objects(&[LIBRARY, ".bss\n.globl elsewhere\nelsewhere: .zero 4\n"]), "a.o b.o");
    let elf = Elf::parse(&file).unwrap();
    assert_eq!(
        section_names(&elf),
        ".note .dynsym .gnu.hash .hash .dynstr .rela.dyn .rodata .text .dynamic .got .relro_padding .data .bss .comment \
         .symtab .shstrtab .strtab"
    );
    let loads = elf.segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let loads: Vec<_> = loads.map(|load| (load.offset, load.address, load.file_size, load.memory_size)).collect();
    assert_eq!(
        loads,
        [(0, 0, 0x650, 0x650), (0x700, 0x1700, 0x10c, 0x10c), (0x810, 0x2810, 0xb8, 0x7f0), (0x8c8, 0x38c8, 8, 12)]
    );
    let relocations: Vec<_> = elf
        .section_named(".rela.dyn")
        .unwrap()
        .relocations()
        .map(|found| (found.offset, found.kind, found.addend as u64))
        .collect();
    let (got, pointer, helper) =
        (elf.section_named(".got").unwrap().address, symbol(&elf, "pointer").value, symbol(&elf, "helper").value);
    assert_eq!(relocations, [(pointer, RelocationKind::RELATIVE64, helper), (got, RelocationKind::ABS64, 0)]);
    let words = |name| {
        elf.section_named(name)
            .unwrap()
            .data
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect::<Vec<_>>()
    };
    assert_eq!(words(".hash"), [7, 7, 0, 0, 6, 0, 0, 5, 4, 0, 0, 0, 1, 2, 3, 0]);
    assert_eq!(
        words(".gnu.hash")[..11],
        [1, 1, 2, 26, 0x2008, 0x4040, 0x5_0642, 0x4000_0000, 1, 0x0f70_4b8c, 0x1ba1_6948]
    );
}

#[test]
fn equal_strings_are_stored_once_and_references_follow() {
    let strings = |first: &str| {
        format!(
            ".section .rodata.str1.1,\"aMS\",@progbits,1\n.asciz \"{first}\"\n.Ls: .asciz \"same\"\n.data\n.quad .Ls, .Ls+1\n"
        )
    };
    let file = linked(&objects(&[&strings("one"), &strings("two")]), "a.o b.o");
    let elf = Elf::parse(&file).unwrap();
    assert_eq!(elf.section_named(".rodata").unwrap().data, b"one\0two\0same\0");
    let targets = elf
        .section_named(".rela.dyn")
        .unwrap()
        .relocations()
        .map(|found| elf.bytes_at(found.addend as u64, 3).unwrap());
    assert_eq!(targets.collect::<Vec<_>>(), [b"sam", b"ame", b"sam", b"ame"]);
}

#[test]
fn each_name_gets_its_strongest_definition() {
    let inline = |value| format!(".section .data.i,\"awG\",@progbits,i,comdat\n.weak i\ni: .byte {value}\n");
    let first = inline(1) + ".data\n.weak w\nw: .byte 2\n.comm c, 4, 2\n.hidden h\n";
    let second = inline(3) + ".data\n.globl w, h\nw: .byte 4\nh:\n.comm c, 16, 3\n";
    let file = linked(&objects(&[&first, &second]), "a.o b.o");
    let elf = Elf::parse(&file).unwrap();
    assert_eq!(elf.section_named(".data").unwrap().data, [1, 2, 4]);
    assert_eq!(["i", "w"].map(|name| elf.bytes_at(symbol(&elf, name).value, 1).unwrap()), [[1], [4]]);
    assert_eq!((symbol(&elf, "c").size, symbol(&elf, "c").value % 8, symbol(&elf, "h").binding), (16, 0, STB_LOCAL));
}

#[test]
fn unused_sections_and_archive_members_are_left_out() {
    let function = |name: &str, more: &str| format!(".section .text.{name},\"ax\"\n{more}{name}: s_endpgm\n");
    let main = function("unused", "") + &function("used", "") + ".data\n.globl root\nroot: .quad used, wanted\n";
    let sandbox = objects(&[&main, &function("wanted", ".globl wanted\n"), &function("spare", ".globl spare\n")]);
    let member = |name: &str| {
        let bytes = sandbox.read(name);
        [format!("{:<48}{:<10}`\n", format!("{name}/"), bytes.len()).into_bytes(), bytes].concat()
    };
    sandbox.write("libx.a", [b"!<arch>\n".to_vec(), member("b.o"), member("c.o")].concat());
    for (arguments, symbols) in [
        ("a.o -L. -lx", "unused used _DYNAMIC root wanted"),
        ("a.o --gc-sections --whole-archive libx.a", "used _DYNAMIC root wanted spare"),
    ] {
        assert_eq!(symbol_names(&Elf::parse(&linked(&sandbox, arguments)).unwrap()), symbols);
    }
}

#[test]
fn errors_name_their_cause() {
    let target = |id: &str| format!(".amdgcn_target \"amdgcn-amd-amdhsa--{id}\"\n");
    let reference = "s_add_u32 s0, s0, x@rel32@lo+4\n";
    for (sources, flags, message) in [
        (
            vec![".globl x\nx:", "s_nop 0\n.globl x\nx:"],
            "",
            "duplicate symbol: x\n  defined at a.o:(.text+0x0)\n  defined at b.o:(.text+0x4)",
        ),
        (vec![&format!(".hidden x\n{reference}")], "", "undefined hidden symbol: x\n  referenced by a.o:(.text+0x4)"),
        (vec![".data\n.quad x"], "--no-undefined", "undefined symbol: x"),
        (vec![reference, ".globl x\nx:"], "", "declare it .protected or .hidden"),
        (vec![".rodata\nx: .quad x"], "", "read-only section"),
        (
            vec![&target("gfx900:xnack+"), &target("gfx900"), &target("gfx900:xnack-")],
            "",
            "cannot link a.o with c.o: gfx900:xnack+ and gfx900:xnack- disagree about xnack",
        ),
        (vec![&target("gfx900"), &target("gfx906")], "", "different processors"),
        (vec!["s_endpgm"], "in.s", "the file is not ELF"),
    ] {
        let sandbox = objects(&sources);
        let names = ["a.o", "b.o", "c.o"][..sources.len()].join(" ");
        assert_has(&sandbox.fails(1, &format!("link {names} {flags} -o out.co")), message);
        assert!(!sandbox.path("out.co").exists());
    }
}

#[test]
fn a_flag_that_is_not_implemented_is_refused() {
    let sandbox = objects(&["s_endpgm"]);
    for flags in ["-shared -z execstack", "-shared -O2", "-shared --icf=all", "-shared -m elf_x86_64", ""] {
        sandbox.fails(2, &format!("ld.lld a.o {flags} -o out.co"));
    }
    let file = linked(&sandbox, "a.o -m elf64_amdgpu --build-id=0xc0de");
    assert_eq!(Elf::parse(&file).unwrap().note("GNU", NT_GNU_BUILD_ID), Some(&[0xc0, 0xde][..]));
}
