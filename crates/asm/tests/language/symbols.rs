use gfxasm_codeobj::Place;
use gfxasm_codeobj::consts::*;
use gfxasm_target::{Os, Triple};

use super::*;

fn names(object: &Object<'_>) -> Vec<String> {
    object.symbols.iter().map(|symbol| symbol.name.escape_ascii().to_string()).collect()
}

#[test]
fn a_use_keeps_the_value_that_it_saw() {
    assert_eq!(words(".long x\nx = 1\n.long x\nx = x + 1\n.long x\ny = z + x\nx = 9\nz = 10\n.long y"), [1, 1, 2, 12]);
    assert_eq!(errors(".equiv a, 1\na = 2\nb:\nb:"), ["2: `a` is already defined", "4: `b` is already defined"]);
}

#[test]
fn symbols_are_listed_in_the_order_of_their_last_definition() {
    let object = object(".globl g\nx = 1\ny = 2\nx = 3\n.Llocal:\n.long u, .Llocal\nalias = u\ng:");
    assert_eq!(names(&object), ["", "y", "x", "g", "u"]);
    assert_eq!((object.symbols[2].place, object.symbols[2].value), (Place::Absolute, 3));
}

#[test]
fn numeric_labels_look_both_ways() {
    assert_eq!(bytes("1: .byte 1f - 1b\n.byte 0\n1: 2: .byte 1f - 2b\n1:"), [2, 0, 1]);
    assert_eq!(errors(".long 1b\n.long 2f"), ["1: there is no label `1:` before this", "2: `2f` is never defined"]);
}

#[test]
fn an_alias_takes_type_and_size() {
    let object = object(".type f,@function\n.long 0\nf: .long 0\n.size f, .-f\n.protected a\n.weak a\na = f");
    let alias = &object.symbols[1];
    assert_eq!(
        (alias.kind, alias.size, alias.value, alias.binding, alias.other),
        (STT_FUNC, 4, 4, STB_WEAK, STV_PROTECTED)
    );
}

#[test]
fn common_symbols() {
    let object = object(".lcomm a, 3\n.local b\n.comm b, 4, 4\n.comm c, 8, 3");
    let described: Vec<_> = object.symbols.iter().map(|it| (it.place, it.value, it.size)).collect();
    assert_eq!(described, [(Place::Section(1), 0, 3), (Place::Section(1), 16, 4), (Place::Common, 8, 8)]);
}

#[test]
fn every_specifier_has_its_relocation() {
    let source = ".long a@rel32@lo+4, a@rel32@hi, a@gotpcrel32@lo, a@gotpcrel32@hi, a@gotpcrel, a@abs32@lo, a@abs32@hi\n\
                  .quad a@rel64, a@abs64, a, a - .\n.long a, a - ., SCRATCH_RSRC_DWORD0";
    let kinds: Vec<String> =
        relocations(&object(source), ".text").iter().map(|it| it.split(' ').nth(1).unwrap().into()).collect();
    let expected = "REL32_LO REL32_HI GOTPCREL32_LO GOTPCREL32_HI GOTPCREL ABS32_LO ABS32_HI REL64 ABS64 ABS64 REL64 ABS32 REL32 ABS32_LO";
    assert_eq!(kinds.join(" "), expected);
}

#[test]
fn local_symbols_give_way_to_their_section() {
    let source =
        ".quad l + 1, g, .Ls, .Ls + 1\n.data\n.long 0\nl:\n.globl g\ng:\n.section .s,\"aMS\",@progbits,1\n.Ls:";
    assert_eq!(
        relocations(&object(source), ".text"),
        ["0 ABS64 .data 5", "8 ABS64 g 0", "16 ABS64 .s 0", "24 ABS64 .Ls 1"]
    );
}

#[test]
fn outside_hsa_addends_are_in_the_data() {
    let mut options = options();
    options.settings.triple = Triple::of(Os::Pal);
    assert_eq!(words_with(".long a + 12", &options), [12]);
    assert_eq!(words(".long a + 12"), [0]);
}

#[test]
fn stated_relocations() {
    let object = object(".reloc 4, R_AMDGPU_ABS32, a + 1\n.reloc b, BFD_RELOC_NONE\n.long u, 0\nb:");
    assert_eq!(relocations(&object, ".text"), ["4 ABS32 a 1", "0 ABS32 u 0", "8 NONE - 0"]);
}

#[test]
fn hints_for_the_linker() {
    let object =
        object(".weakref w, target\n.symver u, u@v1\nf: .long w, u\n.addrsig\n.addrsig_sym f\n.addrsig_sym unused");
    assert_eq!(relocations(&object, ".text"), ["0 ABS32 target 0", "4 ABS32 u@v1 0"]);
    assert_eq!(object.symbols.iter().find(|it| it.name == &b"target"[..]).unwrap().binding, STB_WEAK);
    assert_eq!(object.address_significant, Some(vec![0]));
}

#[test]
fn functions_work_on_later_symbols() {
    let source = ".long max(a, b), or(a, b), alignto(a, 4), totalnumvgprs(b, a), extrasgprs(a, 0, 0)\na = 5\nb = 2";
    assert_eq!(words_with(source, &options_for("gfx90a")), [5, 7, 8, 10, 2]);
}

#[test]
fn what_has_no_value_says_why() {
    assert_eq!(errors(".long a\na = b\nb = a")[0], "1: `a` is defined in terms of itself");
    assert_eq!(errors(".long 1 / z\nz = 0"), ["1: division by zero"]);
    assert_eq!(errors(".long u * 2"), ["1: `u` is never defined"]);
    assert_eq!(errors("a:\n.data\nb: .long b - a"), ["3: no relocation can subtract the address of `a` here"]);
}

#[test]
fn long_chains_and_wide_trees_are_quick() {
    let chain: String = (0..50_000).map(|index| format!("s{index} = s{} + 1\n", index + 1)).collect();
    assert_eq!(words(&format!(".long s0\n{chain}s50000 = 0")), [50_000]);
    let tree: String = (0..200).map(|index| format!("s{index} = max(s{0}, s{0})\n", index + 1)).collect();
    assert_eq!(words(&format!(".long s0\n{tree}s200 = 4")), [4]);
    assert_eq!(words("a: x = a\n.rept 50000\nx = x + 1\n.if x - a\n.endif\n.endr\n.long x - a"), [50_000]);
}

#[test]
fn names_in_quotes_stay_names() {
    assert_eq!(names(&object("\"a\\n.incbin \\\"x\\\"\":\n$b:")), ["a\\n.incbin \\\"x\\\"", "$b"]);
}

#[test]
fn the_target_has_its_symbols() {
    assert_eq!(
        words_with(".long .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_stepping", &options_for("gfx90a")),
        [9, 10]
    );
    let mut options = options_for("gfx803");
    options.settings.triple = Triple::of(Os::Mesa);
    options.definitions.push(("N".into(), 6));
    assert_eq!(words_with(".long .option.machine_version_major, .kernel.vgpr_count, N", &options), [8, 0, 6]);
}

#[test]
fn a_variable_is_a_constant_as_soon_as_its_last_symbol_is_set() {
    let source = "a = max(b, c)\n.long a\nb = d + 1\n.long a\nc = 2\n.long a\nd = 4\ns_mov_b32 s0, a";
    assert_eq!(words(source), [5, 5, 5, 0xbe80_0085]);
}
