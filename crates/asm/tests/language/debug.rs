use super::*;

fn hex(object: &Object<'_>, name: &str) -> String {
    section(object, name).data.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_line_table_of_version_4() {
    let object = object(
        ".file 1 \"d/a.c\"\n.loc 1 3 4 prologue_end\n.fill 20,4,0\n.loc 1 200 is_stmt 0\n\
         .fill 300,4,0\n.loc 1 199\n.long 0",
    );
    assert_eq!(
        hex(&object, ".debug_line"),
        "4300000004001d000000040101fb0e0d000101010100000001000001640000612e63000100000005040a00090200000000000000\
         001405000603c501083c02ac02110201000101"
    );
}

#[test]
fn file_0_makes_it_version_5() {
    let object = object(".file 0 \"/d\" \"a.c\" md5 0x12\n.loc 0 7 discriminator 300\n.long 0");
    assert_eq!(
        hex(&object, ".debug_line"),
        "570000000500080037000000040101fb0e0d00010101010000000100000101011f010000000003011f020f051e01000000000000\
         0000000000000000000000000000120400000304ac020009020000000000000000180201000101"
    );
    assert_eq!(*section(&object, ".debug_line_str").data, *b"/d\0a.c\0");
}

#[test]
fn call_frames_in_both_sections() {
    let object = object(
        ".cfi_sections .eh_frame, .debug_frame\n.cfi_startproc\n.cfi_def_cfa s32, 8\n\
         .fill 70,4,0\n.cfi_rel_offset v3, 4\n.cfi_endproc",
    );
    assert_eq!(
        hex(&object, ".eh_frame"),
        "1000000000000000017a5200040410011b00000018000000180000000000000018010000000c400802461183147f0000"
    );
    assert_eq!(
        hex(&object, ".debug_frame"),
        "0c000000ffffffff04000800040410002400000000000000000000000000000018010000000000000c400802461183147f000000\
         00000000"
    );
    assert_eq!(relocations(&object, ".eh_frame"), ["28 REL32 .text 0"]);
}

#[test]
fn debug_directives_are_checked() {
    assert_eq!(errors(".loc 1 1"), ["1: no `.file` has the number 1"]);
    assert_eq!(errors(".file 2 \"a\""), ["0: in.s: no `.file` has the number 1, though a higher one is used"]);
    assert_eq!(errors(".cfi_undefined 1\n.cfi_startproc").len(), 2);
}

#[test]
fn a_row_describes_a_block_of_constants_as_it_does_a_list() {
    let table = |data: &str| hex(&object(&format!(".file 1 \"a.c\"\n.loc 1 2\n{data}\ns_nop 0")), ".debug_line");
    assert_eq!(table(".dcb.l 2, 5"), table(".long 5, 5"));
    assert_ne!(table(".dcb.l 2, 5"), table(".skip 8"));
}
