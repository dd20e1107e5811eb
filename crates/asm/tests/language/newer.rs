//! What LLVM has gained since version 22. Expected bytes are those of the LLVM 24 in Triton 3.9.

use super::*;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn functions() {
    let sizes = ".long instprefsize(0), instprefsize(1), instprefsize(b-a), instprefsize(100000)\na: .skip 129\nb:";
    for (processor, expected) in [("gfx942", [0, 1, 3, 63]), ("gfx1100", [0, 1, 2, 63]), ("gfx1250", [0, 1, 2, 255])] {
        assert_eq!(words_with(sizes, &options_for(processor))[..4], expected, "{processor}");
    }
    assert_eq!(words(".long min(3, -1, 5), min(4, n)\nn = 9"), [u32::MAX, 4]);
    for (operands, waves) in [
        ("10,4,256,10,800,16,0,100,0", 7),
        ("10,4,256,10,800,16,0,0,100", 2),
        ("10,4,256,8,800,16,0,20,20", 8),
        ("10,4,256,10,800,16,0,2000,0", 1),
        ("20,4,256,20,800,16,5,33,0", 15),
    ] {
        assert_eq!(words(&format!(".long occupancy({operands})")), [waves], "{operands}");
    }
    assert_eq!(errors(".long occupancy(1)"), ["1: `occupancy` takes 7 or 9 arguments, not 1"]);
}

#[test]
fn a_preferred_alignment_follows_the_size_of_the_code() {
    for (exponent, size, start) in [(4, 0, 4), (4, 4, 4), (4, 12, 16), (4, 80, 16), (16, 80, 128), (6, 5, 8)] {
        let object = object(&format!("s_endpgm\n.prefalign {exponent}, e, 7\n.fill {size}\ne:"));
        let text = &object.sections[0];
        assert_eq!((text.data.len(), text.alignment), (start + size, start as u64));
        assert!(text.data[4..start].iter().all(|&byte| byte == 7));
    }
    assert_eq!(words("s_endpgm\n.prefalign 4, e, nop\n.quad 0\ne:")[1], 0xbf80_0000);
    assert_eq!(errors(".prefalign 4, e, nop\n.data\ne:"), ["1: `e` must be a label in this section"]);
}

#[test]
fn registers_that_are_saved_in_registers_and_lanes() {
    for (directive, expected) in [
        ("register_pair 16, 62, 32, 63, 32", "101008903e9304903f9304"),
        ("register_pair 16, 5, 12, 6, 32", "101007559d0c00569304"),
        ("vector_registers 16, 2560, 0, 32, 2560, 1, 32", "10100c9080149d20009080149d2020"),
        ("vector_registers 16, 2560, 3, 32", "101006908014e9050c"),
        ("vector_offset 2600, 32, 17, 64, 256", "10a8141190a81416e9058002e907119408e90c2040"),
        ("vector_register_mask 2600, 3072, 32, 17, 64", "10a8140f90a814908018e907119408e90c2040"),
    ] {
        let object =
            object(&format!(".cfi_sections .debug_frame\n.cfi_startproc\n.cfi_llvm_{directive}\n.cfi_endproc"));
        assert_eq!(hex(&section(&object, ".debug_frame").data[40..]).trim_end_matches("00"), expected, "{directive}");
    }
}

#[test]
fn function_info_is_sorted_and_shares_its_strings() {
    let source = ".globl k\nk: s_nop 0\nh: s_nop 0\n.amdgpu_info h\n.amdgpu_typeid \"vi\"\n.end_amdgpu_info\n\
                  .amdgpu_info k\n.amdgpu_flags 7\n.amdgpu_num_sgpr 33\n.amdgpu_num_vgpr 32\n.amdgpu_typeid \"tt\"\n\
                  .amdgpu_call h\n.amdgpu_use l\n.amdgpu_indirect_call \"vi\"\n.end_amdgpu_info";
    let object = object(source);
    let expected = "0108_ 020407000000 030421000000 040420000000 060400000000 0708_ 0808_ 090401000000 0a0404000000 \
                    0108_ 0a0401000000";
    assert_eq!(hex(&section(&object, ".amdgpu.info").data), expected.replace('_', &"0".repeat(16)).replace(' ', ""));
    assert_eq!(section(&object, ".amdgpu.strtab").data[..], *b"\0vi\0tt\0");
    assert_eq!(
        relocations(&object, ".amdgpu.info"),
        ["2 ABS64 k 0", "36 ABS64 l 0", "46 ABS64 .text 4", "68 ABS64 .text 4"]
    );

    let text = succeed(source, &Options { product: Product::Text { encodings: false }, ..options() }).output;
    assert_eq!(succeed(str::from_utf8(&text).unwrap(), &options()).output, succeed(source, &options()).output);
    assert_eq!(
        errors(".amdgpu_info k\n.amdgpu_size 1\n.end_amdgpu_info"),
        ["2: an `.amdgpu_info` block has no `.amdgpu_size`"]
    );
}
