use gfxasm_codeobj::consts::*;

use super::*;

#[test]
fn numbers_and_strings() {
    assert_eq!(bytes(".byte 1, -1, 'a'\n.short 0x1234\n.long -2"), [1, 255, 97, 0x34, 0x12, 254, 255, 255, 255]);
    assert_eq!(words(".octa 0x1000000000000000000000002"), [2, 0, 0, 1]);
    assert_eq!(words(".float 0.1, -inf, nan, 3, 0x1p-3"), [0x3dcccccd, 0xff800000, 0x7fffffff, 0x40400000, 0x3e000000]);
    assert_eq!(bytes(".ascii \"a\" \"\\x62\"\n.asciz \"\\143\", \"\""), b"abc\0\0");
    assert_eq!(bytes(".uleb128 300\n.sleb128 -3, 64"), [0xac, 2, 0x7d, 0xc0, 0]);
    assert_eq!(errors(".byte 256\n.short x\nx = 70000").len(), 2);
}

#[test]
fn a_float_is_rounded_once() {
    assert_eq!(words(".float 1.00000005960464477539062500000001"), [0x3f800001]);
}

#[test]
fn base64_takes_every_length_and_refuses_damage() {
    assert_eq!(bytes(".base64 \"YQ==\", \"YmM=\", \"ZGVm+/+/\""), b"abcdef\xfb\xff\xbf");
    for text in ["", "YQ=", "Y===", "YQ==YQ==", "a b."] {
        assert_eq!(errors(&format!(".base64 \"{text}\"")), ["1: this is not base64"]);
    }
}

#[test]
fn code_is_padded_with_nops_and_data_with_zeros() {
    assert_eq!(
        words(".long 1\n.p2align 4\n.long 2\n.balign 8, 0xcc"),
        [1, 0xbf800000, 0xbf800000, 0xbf800000, 2, 0xcccccccc]
    );
    assert_eq!(bytes(".byte 1\n.p2align 3"), [1, 0, 0, 0, 0, 0, 0x80, 0xbf]);
    assert_eq!(bytes(".byte 1\n.p2align 3,,2\n.byte 2"), [1, 2]);
    let object = object(".data\n.byte 1\n.align 4");
    assert_eq!((&*section(&object, ".data").data, section(&object, ".data").alignment), (&[1, 0, 0, 0][..], 4));
}

#[test]
fn sizes_may_depend_on_later_addresses() {
    let source = "a: .uleb128 b - a\n.zero 126\n.fill count, 1, 7\nb: .org b + 2, 9\ncount = 1";
    let bytes = bytes(source);
    assert_eq!((&bytes[..2], &bytes[127..]), (&[0x81, 1][..], &[0, 7, 9, 9][..]));
    assert_eq!(errors(".long 0\n.org 2"), ["2: `.org` cannot move back from offset 4 to 2"]);
}

#[test]
fn subsections_follow_their_numbers() {
    assert_eq!(
        bytes(".text 2\n.byte c - a\nc:\n.subsection 1\n.byte 2\n.p2align 2, 0\n.text\na: .byte 1"),
        [1, 2, 0, 0, 5]
    );
}

#[test]
fn sections_are_pushed_popped_and_revisited() {
    let object = object(".data\n.pushsection .a, \"a\"\n.byte 1\n.text\n.previous\n.byte 2\n.popsection\n.byte 3");
    assert_eq!((&*section(&object, ".a").data, &*section(&object, ".data").data), (&[1, 2][..], &[3][..]));
    assert_eq!(errors(".section .a, \"a\"\n.section .a, \"aw\"\n.popsection").len(), 2);
}

#[test]
fn groups_and_unique_numbers_tell_sections_apart() {
    let object = object(
        ".section .text.f,\"axG\",@progbits,f,comdat\nf:\n.section .rodata.f,\"a?\",@progbits\n\
         .section .s,\"aMS\",@progbits,1,unique,1\n.section .s,\"aMS\",@progbits,1,unique,2",
    );
    assert_eq!(object.sections.iter().map(|it| it.group).collect::<Vec<_>>(), [None, Some(0), Some(0), None, None]);
    assert!(object.groups[0].comdat);
    assert_eq!((object.sections[4].flags, object.sections[4].entry_size), (SHF_ALLOC | SHF_MERGE | SHF_STRINGS, 1));
}

#[test]
fn bss_takes_no_memory_and_no_data() {
    assert_eq!(section(&object(".bss\n.zero 1 << 40\n.p2align 4\n.long 0"), ".bss").size(), (1 << 40) + 4);
    assert_eq!(errors(".bss\n.long 1"), ["0: in.s: the section `.bss` can hold only zeros"]);
}

#[test]
fn text_is_printed_as_llvm_prints_it() {
    let source = "1: .long 1b, .+4\n.asciz \"a\\n\"\n.section \"a-b\",\"aw\"\n.p2align 3\nx = y + 2*3\n.fill 2";
    let options = Options { product: Product::Text { encodings: false }, ..llvm_options() };
    let text = String::from_utf8(succeed(source, &options).output).unwrap();
    let expected = ".Ltmp0:\n\t.long\t.Ltmp0\n.Ltmp1:\n\t.long\t.Ltmp1+4\n\t.ascii\t\"a\\n\"\n\t.byte\t0\n\
                    \t.section\t\"a-b\",\"aw\",@progbits\n\t.p2align\t3, 0x0\n.set x, y+(2*3)\n\t.fill\t2, 1, 0x0\n";
    assert!(text.ends_with(expected), "{text}");
}
