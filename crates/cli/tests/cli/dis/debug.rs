//! Debug data follows an edit: it becomes what the same edit to the original source gives.

use gfxasm_codeobj::Elf;
use gfxasm_objdump::SourceLines;

use super::{disassembled, edit, section_names, symbol};
use crate::common::sandbox::assert_has;

/// Two functions with lines, call frames, and hand-made entries that have a range list and a location list.
fn source(version: u32, frames: &str) -> String {
    let code = format!(
        r#".amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.cfi_sections {frames}
.file 1 "a.c"
.irp name, f, g
  .p2align 5
  .globl \name
  .type \name,@function
\name:
.L\name\()0:
  .cfi_startproc
  .loc 1 10
  s_mov_b32 s0, 1
  .loc 1 20 3
.L\name\()1:
  s_mul_i32 s0, s0, s0
  s_mov_b32 s0, 2
  .cfi_def_cfa_offset 16
  .loc 1 5
.L\name\()2:
  s_endpgm
  .cfi_endproc
.L\name\()3:
  .size \name, .-\name
.endr
.section .debug_abbrev
  .byte 1, 0x11, 1, 0x10, 0x17, 0x11, 1, 0x12, 6, 0, 0
  .byte 2, 0x2e, 0, 0x11, 1, 0x12, 6, 0, 0
  .byte 3, 0x0b, 0, 0x55, 0x17, 0x02, 0x17, 0, 0, 0
.section .debug_info
  .long 2f-1f
1: .short {version}
.if {version} == 5
  .byte 1, 8, 0, 0, 0, 0
.else
  .byte 0, 0, 0, 0, 8
.endif
  .byte 1, 0, 0, 0, 0
  .quad .Lf0
  .long .Lg3-.Lf0
.irp name, f, g
  .byte 2
  .quad .L\name\()0
  .long .L\name\()3-.L\name\()0
  .byte 3
  .long .Lranges_\name, .Llocations_\name
.endr
  .byte 0
2:
"#
    );
    let list = |section: &str, label: &str, expression: &str| {
        let (head, entry, tail) = match version {
            5 => (".long 2f-1f\n1: .byte 5, 0, 8, 0, 0, 0, 0, 0", ".byte 4\n.uleb128", ".byte 0"),
            _ => ("", ".quad", ".quad 0, 0"),
        };
        let lists = ["f", "g"]
            .map(|name| format!(".L{label}_{name}: {entry} .L{name}1-.Lf0, .L{name}2-.Lf0\n{expression}\n{tail}\n"));
        format!(".section {section}\n{head}\n{}2:\n", lists.concat())
    };
    match version {
        5 => code + &list(".debug_rnglists", "ranges", "") + &list(".debug_loclists", "locations", ".byte 1, 0x50"),
        _ => code + &list(".debug_ranges", "ranges", "") + &list(".debug_loc", "locations", ".byte 1, 0, 0x50"),
    }
}

#[test]
fn lines_ranges_and_frames_follow_added_code() {
    let added = format!("s_mul_i32 s0, s0, s0\n{}", "v_nop\n".repeat(50));
    for (version, frames) in [(4, ".debug_frame"), (5, ".eh_frame")] {
        let sandbox = disassembled(&source(version, frames), "");
        edit(&sandbox, "s_mul_i32 s0, s0, s0\n", &added);
        assert_eq!(sandbox.run("as edited.s -o edited.co").stderr, "");
        sandbox.write("wanted.s", source(version, frames).replace("s_mul_i32 s0, s0, s0\n", &added));
        sandbox.ok("as wanted.s -o wanted.co");
        let (edited, wanted) = (sandbox.read("edited.co"), sandbox.read("wanted.co"));
        let (edited, wanted) = (Elf::parse(&edited).unwrap(), Elf::parse(&wanted).unwrap());
        assert_eq!(section_names(&edited), section_names(&wanted));
        for (got, section) in
            edited.sections.iter().zip(&wanted.sections).filter(|(section, _)| section.name != b".debug_line")
        {
            assert_eq!(got.data, section.data, "{}", section.name.escape_ascii());
        }
        let (text, lines) = (wanted.section_named(".text").unwrap(), [&edited, &wanted].map(SourceLines::of));
        for address in (text.address..text.address + text.size).step_by(4) {
            assert_eq!(lines[0].at(text, address), lines[1].at(text, address), "{address:#x}");
        }
        assert_eq!(lines[0].at(text, symbol(&edited, "g").value + 212).unwrap().1, 5);
    }
}

#[test]
fn the_lines_of_a_removed_function_go_with_it() {
    let sandbox = disassembled(&source(5, ".debug_frame"), "");
    let text = sandbox.text("in.s");
    let (start, end) = (text.find("\t.globl f").unwrap(), text.find("\t.globl g").unwrap());
    sandbox.write("edited.s", [&text[..start], &text[end..]].concat().replace("s_endpgm", "s_endpgm\n"));
    assert_eq!(sandbox.run("as edited.s -o edited.co").stderr, "");
    let file = sandbox.read("edited.co");
    let elf = Elf::parse(&file).unwrap();
    let (text, lines, start) = (elf.section_named(".text").unwrap(), SourceLines::of(&elf), symbol(&elf, "g").value);
    assert_eq!(
        [0, 4, 8, 12, 16].map(|offset| lines.at(text, start + offset).map(|line| line.1)),
        [Some(10), Some(20), Some(20), Some(5), None]
    );
    // In order, skipping, back, and outside the code on both sides.
    let mut follow = lines.follower(text);
    for address in [0, 4, 8, 12, 16, 0, 12, 12, 4, -4, 400, 8].map(|offset| start.wrapping_add_signed(offset)) {
        assert_eq!(follow(address), lines.at(text, address));
    }
}

#[test]
fn debug_data_that_cannot_follow_is_dropped_with_a_warning() {
    for (more, flags, why) in [
        (".section .debug_novel\n.byte 1\n", "", "gfxasm does not rewrite .debug_novel"),
        (
            ".section .debug_abbrev\n.Lwide: .byte 9, 1, 0\n.fill 257, 2, 0x1903\n.byte 0, 0, 0\n\
             .section .debug_info\n.long 8\n.short 4\n.long .Lwide\n.byte 8, 9\n",
            "",
            "a form that gfxasm does not rewrite",
        ),
        ("", "-c", "only in a linked file"),
    ] {
        let sandbox = disassembled(&(source(4, ".debug_frame") + more), flags);
        edit(&sandbox, "s0, 2\n", "s0, 3\n");
        assert_eq!(sandbox.run(&format!("as edited.s {flags} -o edited.co")).stderr, "");
        edit(&sandbox, "s_endpgm", "v_nop\ns_endpgm");
        assert_has(&sandbox.run(&format!("as edited.s {flags} -o edited.co")).stderr, why);
        assert!(!section_names(&Elf::parse(&sandbox.read("edited.co")).unwrap()).contains("debug"));
    }
}
