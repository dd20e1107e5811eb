//! The AMDGPU directives. Expected bytes and text are those of llvm-mc 22, or of 15 for code object v2 and v3.

use gfxasm_asm::{Assembly, Dialect, Options, Product, assemble};
use gfxasm_codeobj::{Elf, Place};
use gfxasm_target::{Os, Settings, Triple};

const COUNTS: &str = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n";

/// `as -c`, with `--mcpu` unless the ID is empty.
fn options(id: &str) -> Options {
    let settings = Settings::new(Triple::of(Os::Hsa), id.parse().ok());
    Options { product: Product::Relocatable, settings, ..Options::new("in.s") }
}

fn llvm(id: &str, os: Os) -> Options {
    let settings = Settings::new(Triple::of(os), id.parse().ok());
    Options { dialect: Dialect::Llvm, product: Product::Text { encodings: false }, settings, ..options(id) }
}

fn kernel(lines: &str) -> String {
    format!(".amdhsa_kernel k\n{lines}.end_amdhsa_kernel\n")
}

/// Each diagnostic as `line: message`.
fn said(assembly: &Assembly) -> Vec<String> {
    let line =
        |it: &gfxasm_asm::Diagnostic| format!("{}: {}", it.place.as_ref().map_or(0, |place| place.line), it.message);
    assembly.diagnostics.iter().map(line).collect()
}

#[track_caller]
fn output(source: &str, options: &Options) -> Vec<u8> {
    let assembly = assemble(source.as_bytes(), options);
    assert_eq!(said(&assembly), [""; 0]);
    assembly.output
}

#[track_caller]
fn text(source: &str, options: &Options) -> String {
    String::from_utf8(output(source, options)).unwrap()
}

#[track_caller]
fn errors(source: &str, options: &Options) -> Vec<String> {
    let assembly = assemble(source.as_bytes(), options);
    assert!(assembly.failed);
    said(&assembly)
}

fn lines_of(errors: &[String]) -> Vec<&str> {
    errors.iter().map(|error| error.split(':').next().unwrap()).collect()
}

#[track_caller]
fn section(source: &str, options: &Options, name: &str) -> Vec<u8> {
    Elf::parse(&output(source, options)).unwrap().section_named(name).unwrap().data.to_vec()
}

/// The OS ABI, the ABI version and the flags.
#[track_caller]
fn header(source: &str, options: &Options) -> (u8, u8, u32) {
    let identity = Elf::parse(&output(source, options)).unwrap().identity();
    (identity.os_abi, identity.abi_version, identity.flags)
}

#[test]
fn the_source_may_state_the_target() {
    let stated =
        |target: &str, more: &str| header(&format!(".amdgcn_target \"amdgcn-amd-{target}\"\n{more}"), &options(""));
    assert_eq!(stated("amdhsa--gfx90a:sramecc+:xnack-", ".amdhsa_code_object_version 5"), (64, 3, 0xe3f));
    assert_eq!(stated("amdhsa--gfx11-generic", ""), (64, 4, 0x0100_0054));
    assert_eq!(stated("amdpal--gfx1030", ""), (65, 0, 0x36));
    assert_eq!(stated("amdhsa--gfx906+sram-ecc", ""), (64, 1, 0x22f));
    assert_eq!(stated("amdhsa--gfx906", ".amdhsa_code_object_version 3"), (64, 1, 0x2f));
    assert_eq!(header(".hsa_code_object_isa 9,0,1,\"AMD\",\"AMDGPU\"", &options("")), (64, 0, 0x12c));
}

#[test]
fn flags_fill_in_what_the_source_leaves_open() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:sramecc-\"";
    assert_eq!(header(source, &options("gfx90a:xnack+")).2, 0xb3f);
    let mut without_processor = options("");
    assert_eq!(without_processor.settings.apply_attributes("+xnack"), []);
    assert_eq!(header(source, &without_processor).2, 0xb3f);
}

#[test]
fn conflicts_show_both_sides() {
    let target = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack+\"\n";
    let conflict = "gfx900:xnack+ and gfx900:xnack- disagree about xnack";
    assert_eq!(
        errors(target, &options("gfx900:xnack-")),
        [format!("1: the target does not match the command line: {conflict}")]
    );
    let metadata = ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\n\
        amdhsa.target: amdgcn-amd-amdhsa--gfx900:xnack+\n.end_amdgpu_metadata";
    assert_eq!(
        errors(metadata, &options("gfx900:xnack-")),
        [format!("4: `amdhsa.target` does not match the target: {conflict}")]
    );
    assert!(errors(target, &llvm("gfx900", Os::Hsa))[0].ends_with("that of the flags, amdgcn-amd-amdhsa--gfx900"));
    let flagged = Options { states_version: true, ..options("gfx900") };
    assert_eq!(
        errors(".amdhsa_code_object_version 4", &flagged),
        ["1: the code object version is 4 here, and 6 on the command line"]
    );
}

#[test]
fn late_values_give_the_bytes_of_early_ones() {
    let block = kernel(
        ".amdhsa_next_free_vgpr totalnumvgprs(a, v)\n.amdhsa_next_free_sgpr max(12, s)\n.amdhsa_accum_offset alignto(v, 4)\n\
         .amdhsa_float_round_mode_32 r\n.amdhsa_kernarg_size s\n.amdhsa_reserve_vcc r - 1\n",
    );
    let values = "a = 8\nv = 21\ns = 40\nr = 2\n";
    let late = section(&format!("{block}{values}"), &options("gfx90a"), ".text");
    assert_eq!(late, section(&format!("{values}{block}"), &options("gfx90a"), ".text"));
    assert_eq!(late[44..52], [5, 0, 0, 0, 0x43, 0x21, 0xac, 0]);
}

#[test]
fn a_late_value_must_exist_and_fit() {
    let error =
        |rest: &str| errors(&(kernel(&format!("{COUNTS}.amdhsa_ieee_mode x\n")) + rest), &options("gfx900")).remove(0);
    assert_eq!(error("x = 2"), "4: 2 is out of range: `.amdhsa_ieee_mode` takes 0 to 1");
    assert_eq!(error(""), "4: `.amdhsa_ieee_mode` has no value: `x` is never defined");
    assert!(error("x = y\ny = x").contains("in terms of itself"));
    let vgprs = kernel(".amdhsa_next_free_vgpr x\n.amdhsa_next_free_sgpr 0\n") + "x = 257";
    assert_eq!(
        errors(&vgprs, &options("gfx900")),
        ["2: 257 is out of range: `.amdhsa_next_free_vgpr` takes 0 to 256 here"]
    );
}

#[test]
fn late_values_are_printed_as_llvm_prints_them() {
    let printed = text(
        &kernel(&format!("{COUNTS}.amdhsa_accum_offset 4\n.amdhsa_tg_split x\n.amdhsa_kernarg_size 3*8\n")),
        &llvm("gfx90a", Os::Hsa),
    );
    for line in ["tg_split (((x<<16)&~63)&65536)>>16\n", "accum_offset 4\n", "kernarg_size 24\n"] {
        assert!(printed.contains(line), "{printed}");
    }
}

#[test]
fn one_bad_line_is_one_error_but_mc_leaves_the_block() {
    let source = kernel(&format!(".amdhsa_ieee_mod 1\n{COUNTS}.amdhsa_next_free_vgpr 1\n"));
    assert_eq!(lines_of(&errors(&source, &options("gfx900"))), ["2", "5"]);
    assert_eq!(lines_of(&errors(&source, &llvm("gfx900", Os::Hsa))), ["2", "3", "4", "5", "6"]);
    let source = kernel(&format!("{COUNTS}.amdhsa_accum_offset 12\n"));
    assert_eq!(lines_of(&errors(&source, &options("gfx90a"))), ["4"]);
    assert_eq!(lines_of(&errors(&source, &llvm("gfx90a", Os::Hsa))), ["5"]);
    assert_eq!(errors(".amdhsa_kernel k\n.long 0\n", &options("gfx900")), ["1: the block has no `.end_amdhsa_kernel`"]);
    assert_eq!(lines_of(&errors(&kernel(COUNTS), &options(""))), ["1"]);
}

#[test]
fn notes_set_what_directives_cannot() {
    let source = kernel(&format!(
        "{COUNTS}; gfxasm: priority = 2 (reserved)\n; gfxasm: bits[127:96] = 0x7\n; gfxasm: entry = -2\n"
    ));
    let bytes = section(&source, &options("gfx900"), ".text");
    assert_eq!((bytes[12], bytes[16], bytes[23], bytes[49]), (7, 0xfe, 0xff, 8));
    assert_eq!(section(&text(&source, &llvm("gfx900", Os::Hsa)), &options(""), ".text"), bytes);
}

#[test]
fn a_dynamic_stack_survives_the_text_of_v4() {
    let source = ".amdhsa_code_object_version 4\n".to_owned()
        + &kernel(&format!("{COUNTS}.amdhsa_uses_dynamic_stack x\n"))
        + "x = 1";
    let printed = text(&source, &llvm("gfx900", Os::Hsa));
    assert!(!printed.contains("\t.amdhsa_uses_dynamic_stack"));
    assert_eq!(section(&printed, &options(""), ".text")[57], 8);
}

#[test]
fn registers_beyond_the_descriptor_get_a_warning() {
    let warnings = |id: &str, code: &str, more: &str| {
        let source = format!(
            "k:\ns_nop 0\ninner:\n{code}\n.type f,@function\nf:\nv_mov_b32 v200, s90\n.rodata\n{}",
            kernel(&format!("{COUNTS}{more}"))
        );
        let assembly = assemble(source.as_bytes(), &options(id));
        assert!(!assembly.failed);
        let notes = assembly
            .diagnostics
            .iter()
            .flat_map(|it| &it.notes)
            .map(|note| format!("{}: {}", note.place.as_ref().unwrap().line, note.message));
        said(&assembly).into_iter().chain(notes).collect::<Vec<_>>()
    };
    assert_eq!(warnings("gfx900", "v_mov_b32 v7, s7", ""), [""; 0]);
    assert_eq!(
        warnings("gfx900", "v_mov_b32 v8, s7", ""),
        ["4: `k` uses v8, but its descriptor gives it only 8 VGPRs", "10: raise `.amdhsa_next_free_vgpr` to 9"]
    );
    assert_eq!(warnings("gfx900", "s_mov_b32 s40, 0", "")[1], "11: raise `.amdhsa_next_free_sgpr` to 41");
    assert_eq!(warnings("gfx1030", "s_mov_b32 s40, 0", ""), [""; 0]);
    assert_eq!(warnings("gfx90a", "v_mov_b32 v4, 0", ".amdhsa_accum_offset 4\n"), [""; 0]);
    let unified = warnings("gfx90a", "v_accvgpr_read_b32 v4, a0", ".amdhsa_accum_offset 4\n");
    assert_eq!(unified[1..], ["12: raise `.amdhsa_accum_offset` to 8", "10: raise `.amdhsa_next_free_vgpr` to 12"]);
}

#[test]
fn descriptors_in_any_order_are_held_to_their_own_kernels() {
    let code =
        "a:\nv_mov_b32 v9, 0\nb:\nv_mov_b32 v1, 0\nc:\nv_mov_b32 v8, 0\nv_mov_b32 v11, 0\nv_mov_b32 v11, s9\n.rodata\n";
    for order in ["abc", "cba", "bac", "acb", "ac"] {
        let block = |name| format!(".amdhsa_kernel {name}\n{COUNTS}.end_amdhsa_kernel\n");
        let source = code.to_owned() + &String::from_iter(order.chars().map(block)) + ".p2align 6\n";
        let mut warnings = said(&assemble(source.as_bytes(), &options("gfx900")));
        warnings.sort();
        let expected =
            ["2: `a` uses v9", "7: `c` uses v11"].map(|it| format!("{it}, but its descriptor gives it only 8 VGPRs"));
        assert_eq!(warnings, expected, "{order}");
    }
}

#[test]
fn a_misaligned_descriptor_gets_a_warning() {
    let warnings = |start: &str| said(&assemble((start.to_owned() + &kernel(COUNTS)).as_bytes(), &options("gfx900")));
    assert_eq!(warnings(".long 0\n"), ["2: this descriptor is not aligned to 64 bytes"]);
    assert_eq!(warnings(".long 0\n.p2align 6\n"), [""; 0]);
}

#[test]
fn metadata_errors_are_on_their_lines_but_at_the_end_in_mc() {
    let source = "\n.amdgpu_metadata\namdhsa.version: [1, x]\namdhsa.kernels: 3\n.end_amdgpu_metadata\n";
    assert_eq!(lines_of(&errors(source, &options("gfx900"))), ["3", "4"]);
    assert_eq!(lines_of(&errors(source, &llvm("gfx900", Os::Hsa))), ["5"]);
}

#[test]
fn pal_pairs_add_up_and_imply_pal() {
    let source = ".amd_amdgpu_pal_metadata 9, 1, 2, 2\n.amd_amdgpu_pal_metadata 9, 4";
    assert_eq!(text(source, &llvm("gfx900", Os::Pal)).trim(), ".amd_amdgpu_pal_metadata 0x2,0x2,0x9,0x5");
    assert_eq!(header(source, &options("gfx900")).0, 65);
    let words = [4, 16, 12, u32::from_le_bytes(*b"AMD\0"), 2, 2, 9, 5].map(u32::to_le_bytes);
    assert_eq!(section(source, &options("gfx900"), ".note"), words.as_flattened());
}

#[test]
fn code_object_v2() {
    let source = ".hsa_code_object_version 2,1\n.hsa_code_object_isa\n.amdgpu_hsa_kernel k\nk:\n.amd_kernel_code_t\n\
        compute_pgm_rsrc1_vgprs = n\nis_ptr64 = 1\n.end_amd_kernel_code_t\nn = 3\n";
    let code = section(source, &options("gfx900"), ".text");
    assert_eq!((code.len(), code[10], code[17], code[48], code[58], code[103]), (256, 9, 1, 3, 8, 6));
    assert!(
        section(source, &options("gfx900"), ".note")
            .ends_with(b"\x04\0\x07\0\x09\0\0\0\0\0\0\0\x01\0\0\0AMD\0AMDGPU\0\0")
    );
    let beyond = assemble(format!("{source}v_mov_b32 v16, 0").as_bytes(), &options("gfx900"));
    assert_eq!(said(&beyond), ["10: `k` uses v16, but its descriptor gives it only 16 VGPRs"]);
    assert_eq!(beyond.diagnostics[0].notes[0].message, "raise `granulated_workitem_vgpr_count` to at least 4");
    let refused = errors(&format!(".amdhsa_code_object_version 5\n{source}"), &options("gfx900"));
    assert_eq!(lines_of(&refused), ["2", "3", "4", "6"]);
    assert!(refused[0].contains("--code-object-version 2"));
}

#[test]
fn lds_symbols() {
    let bytes = output(".amdgpu_lds a, 24, 8\n.long a@abs32@lo", &options("gfx900"));
    let symbol = Elf::parse(&bytes).unwrap().symbols().unwrap().pop().unwrap();
    assert_eq!((symbol.name, symbol.place, symbol.value, symbol.size), (&b"a"[..], Place::Lds, 8, 24));
    assert_eq!(
        lines_of(&errors(".amdgpu_lds a, 65537\n.amdgpu_lds b, 4, 3\nc:\n.amdgpu_lds c, 4", &options("gfx900"))),
        ["1", "2", "4"]
    );
}
