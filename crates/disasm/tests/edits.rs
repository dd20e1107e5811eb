//! An edit of what `dis` writes gives the file that the same edit of the original source gives, or is refused.

use fastrand::Rng;
use gfxasm_codeobj::Elf;
use gfxasm_disasm::{Options, disassemble};

/// `|` parts lines. The error is the first diagnostic.
fn assemble(source: &str) -> Result<Vec<u8>, String> {
    let mut options = gfxasm_asm::Options::new("test.s");
    options.settings = gfxasm_target::Settings::hsa("gfx942".parse().unwrap());
    let assembly = gfxasm_asm::assemble(source.replace(" | ", "\n").as_bytes(), &options);
    if assembly.failed { Err(assembly.diagnostics[0].to_string()) } else { Ok(assembly.output) }
}

fn source_of(file: &[u8], kernel: Option<&str>) -> String {
    let (mut text, keeps) = (Vec::new(), |name: &[u8]| Some(name) == kernel.map(str::as_bytes));
    disassemble(file, &Options { kernels: kernel.map(|_| &keeps as _), ..Options::default() }, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// Replaces `old` in both sources. Returns the refusal, if there is one.
#[track_caller]
fn refusal(source: &str, old: &str, new: &str) -> Option<String> {
    let source = source.replace(" | ", "\n");
    let file = assemble(&source).unwrap_or_else(|why| panic!("{why}\n{source}"));
    let text = source_of(&file, None);
    assert!(assemble(&text) == Ok(file) && text.contains(old), "{old}\n{source}\n{text}");
    let edited = match assemble(&text.replace(old, new)) {
        Ok(edited) => edited,
        Err(why) => return Some(why),
    };
    assert!(edited == assemble(&source.replace(old, new)).unwrap(), "{new:?} in\n{source}\n{text}");
    None
}

fn function(name: &str, body: &str) -> String {
    format!(".text | .type {name},@function | {name}: | {body} | s_endpgm | .size {name}, .-{name}\n")
}

fn variable(section: &str, name: &str, contents: &str) -> String {
    format!("{section} | .p2align 4 | .type {name},@object | {name}: | {contents} | .size {name}, .-{name}\n")
}

/// Loads from an index that is counted from `address`.
fn indexing(address: &str) -> String {
    let (name, offset) = address.split_at(address.find(['+', '-']).unwrap_or(address.len()));
    format!(
        "s_getpc_b64 s[0:1] | s_add_u32 s0, s0, {name}@rel32@lo+4{offset} | \
         s_addc_u32 s1, s1, {name}@rel32@hi+12{offset} | global_load_dword v1, v0, s[0:1]"
    )
}

const ADD: &str = "s_add_u32 s0, s0, TO-1b | s_addc_u32 s1, s1, (TO-1b)>>32";

/// Ways from the program counter at `1:`, in s[0:1], to the label `TO` in the same registers. Each is followed.
const FOLLOWED: [&str; 8] = [
    "ADD",
    "s_mov_b64 s[2:3], s[0:1] | s_mov_b64 s[0:1], 0 | GROWS | s_mov_b64 s[0:1], s[2:3] | ADD",
    "s_cbranch_vccz 2f | GROWS | 2: | ADD",
    "2: | GROWS | s_sub_u32 s4, s4, 1 | s_cbranch_scc0 2b | ADD",
    "s_sub_u32 s0, s0, 1b-TO | s_subb_u32 s1, s1, (1b-TO)>>32",
    "s_mov_b32 s2, TO-1b | s_cbranch_vccz 2f | GROWS | 2: | s_ashr_i32 s3, s2, 31 | s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, s3",
    "s_add_i32 s2, TO, 4 | s_cmp_ge_i32 s2, 0 | s_cbranch_scc1 2f | s_abs_i32 s2, s2 | s_sub_u32 s0, s0, s2 | \
     s_subb_u32 s1, s1, 0 | s_setpc_b64 s[0:1] | 2: | s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0",
    "s_add_u32 s0, s0, 2f-1b | s_addc_u32 s1, s1, 0 | GROWS | 2: | s_add_u32 s0, s0, TO-2b | s_addc_u32 s1, s1, (TO-2b)>>32",
];

/// The same, by ways that no label can follow.
const UNFOLLOWED: [&str; 5] = [
    "s_mov_b32 s2, (TO-1b)/4 | s_lshl_b32 s2, s2, 2 | s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0",
    "v_mov_b32 v0, s0 | v_add_u32 v0, TO-1b, v0 | v_readfirstlane_b32 s0, v0",
    "s_mov_b32 s2, TO-1b | s_cbranch_vccz 2f | s_mov_b32 s2, 2f-1b | 2: | s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0",
    "s_add_u32 s0, s0, TABLE@rel32@lo+4 | s_addc_u32 s1, s1, TABLE@rel32@hi+12 | s_load_dword s2, s[0:1], s3 | \
     s_add_u32 s0, s0, s2 | s_addc_u32 s1, s1, 0",
    "s_add_u32 s0, s0, TABLE@rel32@lo+4 | s_addc_u32 s1, s1, TABLE@rel32@hi+12 | global_load_dword v0, v1, s[0:1] | \
     v_add_u32 v0, s0, v0 | v_readfirstlane_b32 s0, v0",
];

/// A program of three functions and three variables, and whether any edit of its code must be taken.
fn program(random: &mut Rng) -> (String, bool) {
    let (mut source, mut tables, mut is_followed) = (String::new(), String::new(), true);
    for number in 0..3 {
        let way = if random.u8(..8) == 0 { random.choice(UNFOLLOWED) } else { random.choice(FOLLOWED) }.unwrap();
        let (to, table) =
            (format!("{}{}", random.choice(["f", ".Lin"]).unwrap(), random.u8(..3)), format!("t{number}"));
        if way.contains("TABLE") {
            tables += &variable(".rodata", &table, &format!(".long {to}-{table}, 0, 0, 0"));
        }
        let offset = if random.u8(..4) == 0 { random.choice(["+8", "-4", "-8802", "-4502"]).unwrap() } else { "" };
        is_followed &= FOLLOWED.contains(&way) && offset.is_empty();
        let way = way.replace("ADD", ADD).replace("TO", &to).replace("TABLE", &table).replace("GROWS", "s_sleep 3");
        let data = indexing(&format!("x{}{offset}", random.u8(..3)));
        let jump = random.choice(["s_setpc_b64 s[0:1]", "s_swappc_b64 s[30:31], s[0:1]"]).unwrap();
        let body = format!("s_sleep {number} | .Lin{number}: | {data} | s_getpc_b64 s[0:1] | 1: | {way} | {jump}");
        source += &function(&format!("f{number}"), &(body + " | s_sleep 3"));
    }
    source += &tables;
    for number in 0..3 {
        let section = random.choice([".rodata", ".data"]).unwrap();
        source += &variable(section, &format!("x{number}"), &format!(".fill {}, 4, 7", 4 * random.u32(2..100)));
    }
    (source, is_followed)
}

#[test]
fn any_edit_is_followed_or_refused() {
    let (mut random, mut taken, mut refused) = (Rng::with_seed(15), 0, 0);
    for _ in 0..300 {
        let (source, is_followed) = program(&mut random);
        let is_code = random.u8(..4) != 0;
        // A variable that nothing seems to use may be what a folded address stands for.
        let is_followed = is_followed && (is_code || (0..3).all(|number| source.contains(&format!("x{number}@"))));
        let old = if is_code { format!("s_sleep {}\n", random.u8(..4)) } else { format!("x{}:\n", random.u8(..3)) };
        let added = if is_code { "s_nop 1\n".repeat(random.usize(1..40)) } else { ".long 1, 2, 3, 4\n".into() };
        match refusal(&source, &old, &(old.clone() + &added)) {
            None => taken += 1,
            Some(why) => {
                assert!(why.contains("pinned") && !is_followed, "{why}\n{source}");
                refused += 1;
            }
        }
    }
    assert!(taken > 80 && refused > 40, "{taken} {refused}");
}

const GROW: [&str; 2] = ["s_sleep 1\n", "s_sleep 1\ns_nop 1\n"];

#[test]
fn an_index_that_starts_just_before_its_table_pins_nothing() {
    for name in ["constants", "counts"] {
        let code = function("f", &(indexing(&format!("{name}-4")) + " | s_sleep 1"));
        let source = code + &variable(".rodata", "constants", ".long 1, 2") + &variable(".data", "counts", ".long 3");
        assert_eq!(refusal(&source, GROW[0], GROW[1]), None);
    }
}

#[test]
fn a_kernel_takes_along_the_table_that_a_folded_index_may_reach() {
    let code = function("f", &indexing("table-40")) + &function("g", &indexing("other"));
    let data = variable(".rodata", "other", ".fill 16, 4, 1") + &variable(".rodata", "table", ".long 2");
    let part = assemble(&source_of(&assemble(&(code + &data)).unwrap(), Some("f"))).unwrap();
    let symbols = Elf::parse(&part).unwrap().symbols().unwrap();
    let address = |name: &str| symbols.iter().find(|symbol| symbol.name == name.as_bytes()).map(|symbol| symbol.value);
    assert_eq!((address("table"), address("g")), (address("other").map(|other| other + 64), None));
}

#[test]
fn data_at_the_address_where_the_code_ends_is_data() {
    let source = |filler: u64| {
        let code = function("f", &(indexing("table") + " | s_sleep 1")) + &format!(".fill {filler}, 4, 0xbf800000\n");
        code + &variable(".section .data.rel.ro,\"aw\"", "table", ".quad f")
    };
    let end_of_code = |file: &[u8]| Elf::parse(file).unwrap().section_named(".text").map(|it| it.address + it.size);
    let source = source(end_of_code(&assemble(&source(0)).unwrap()).unwrap().wrapping_neg() % 4096 / 4);
    let file = assemble(&source).unwrap();
    assert_eq!(end_of_code(&file), Elf::parse(&file).unwrap().section_named(".data.rel.ro").map(|it| it.address));
    assert_eq!(refusal(&source, GROW[0], GROW[1]), None);
    assert!(source_of(&file, Some("f")).contains("table:"));
}

#[test]
fn a_sum_on_a_return_address_or_a_loaded_one_is_pinned() {
    for code in [
        "s_add_u32 s30, s30, 4 | s_addc_u32 s31, s31, 0 | s_setpc_b64 s[30:31]",
        "s_add_u32 s0, s30, 4 | s_addc_u32 s1, s31, 0 | s_mov_b64 s[30:31], s[0:1] | s_setpc_b64 s[30:31]",
        "s_load_dwordx2 s[0:1], s[4:5], 0 | s_add_u32 s0, s0, 8 | s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1]",
        "s_call_b64 s[0:1], 1f | 1: s_add_u32 s0, s0, 16 | s_addc_u32 s1, s1, 0 | s_setpc_b64 s[0:1]",
    ] {
        let why = refusal(&(function("f", code) + &function("g", "s_sleep 1")), GROW[0], GROW[1]);
        assert!(why.is_some_and(|why| why.contains("pinned by `f`")), "{code}");
    }
}

#[test]
fn a_jump_to_a_sum_in_vgprs_is_pinned_and_a_call_of_a_loaded_address_is_not() {
    let loaded = "global_load_dwordx2 v[0:1], v2, s[4:5]";
    let call = "v_readfirstlane_b32 s0, v0 | v_readfirstlane_b32 s1, v1 | s_swappc_b64 s[30:31], s[0:1]";
    for (code, is_pinned) in [
        (format!("{loaded} | v_add_u32 v0, 8, v0 | {call}"), true),
        (
            format!(
                "{loaded} | v_lshl_add_u64 v[4:5], v[0:1], 0, 8 | s_cbranch_vccz 1f | s_nop 2 | 1: v_mov_b32 v0, v4 | {call}"
            ),
            true,
        ),
        ("v_add_u32_e64 v0, s30, 4 | v_readfirstlane_b32 s30, v0 | s_setpc_b64 s[30:31]".into(), true),
        (format!("v_add_u32 v0, 8, v0 | {loaded} | {call}"), false),
        (format!("v_add_u32 v0, 8, v0 | s_cbranch_execz 1f | {loaded} | 1: {call}"), false),
    ] {
        let why = refusal(&(function("f", &code) + &function("g", "s_sleep 1")), GROW[0], GROW[1]);
        assert_eq!(why.is_some_and(|why| why.contains("pinned by `f`")), is_pinned, "{code}");
    }
}

const GROW_DATA: [&str; 2] = ["first:\n", "first:\n.long 1, 2, 3, 4\n"];

#[test]
fn a_folded_address_that_falls_on_the_start_of_another_variable_is_pinned() {
    let data = variable(".rodata", "first", ".fill 16, 4, 1") + &variable(".rodata", "table", ".long 2");
    for address in ["table-64", "table-68"] {
        let source = function("f", &(indexing(address) + " | s_sleep 1")) + &data;
        assert!(refusal(&source, GROW_DATA[0], GROW_DATA[1]).is_some_and(|why| why.contains("pinned")), "{address}");
        assert_eq!(refusal(&source, GROW[0], GROW[1]), None);
    }
    let both = function("f", &indexing("first")) + &function("g", &indexing("table")) + &data;
    assert_eq!(refusal(&both, GROW_DATA[0], GROW_DATA[1]), None);
}

#[test]
fn a_constant_distance_from_one_variable_to_another_is_pinned() {
    let data = variable(".rodata", "first", ".fill 16, 4, 1") + &variable(".rodata", "second", ".fill 4, 4, 2");
    for (from, onward, is_pinned) in [
        ("first", "s_load_dword s2, s[0:1], 64", true),
        ("second", "s_load_dword s2, s[0:1], -64", true),
        ("first", "s_cbranch_vccz 1f | s_nop 2 | 1: s_add_u32 s0, s0, 68 | s_addc_u32 s1, s1, 0", true),
        ("first", "s_load_dword s2, s[0:1], 60", false),
    ] {
        let address = indexing(from).replace("global_load_dword v1, v0, s[0:1]", onward);
        let source = function("f", &(address + " | s_sleep 1")) + &data;
        assert_eq!(refusal(&source, GROW_DATA[0], GROW_DATA[1]).is_some(), is_pinned, "{onward}");
        assert_eq!(refusal(&source, GROW[0], GROW[1]), None);
    }
}

#[test]
fn a_target_cannot_cross_a_sum_whose_high_half_is_fixed() {
    let target = "there: | s_sleep 2 | s_endpgm";
    for (sum, is_ahead) in [
        ("s_add_u32 s0, s0, there-1b | s_addc_u32 s1, s1, 0", true),
        ("s_add_u32 s0, s0, there-1b | s_addc_u32 s1, s1, -1", false),
        ("s_sub_u32 s0, s0, 1b-there | s_subb_u32 s1, s1, 0", false),
        ("s_sub_u32 s0, s0, 1b-there | s_subb_u32 s1, s1, -1", true),
    ] {
        let jump =
            format!("s_sleep 1 | .fill 20, 4, 0xbf8e0003 | s_getpc_b64 s[0:1] | 1: | {sum} | s_setpc_b64 s[0:1]");
        let body = if is_ahead {
            format!("s_sleep 0 | {jump} | .fill 20, 4, 0xbf8e0003 | {target}")
        } else {
            format!("s_sleep 0 | {target} | {jump} | s_sleep 4")
        };
        let source = function("f", &body);
        assert_eq!(refusal(&source, GROW[0], GROW[1]), None);
        let text = source_of(&assemble(&source).unwrap(), None).replace("\nthere:", "");
        let moved = if is_ahead {
            text.replace("s_sleep 0", "there: s_sleep 0")
        } else {
            text.replace("s_sleep 4", "there: s_sleep 4")
        };
        assert!(assemble(&moved).is_err_and(|why| why.contains("whose high half is fixed")), "{moved}");
    }
}

#[test]
fn the_preload_entry_stays_or_the_edit_is_refused() {
    let body = "s_sleep 1 | s_branch 1f | .p2align 8 | 1: | v_mov_b32 v0, s2";
    let descriptor = ".rodata | .p2align 6 | .amdhsa_kernel k | .amdhsa_next_free_vgpr 4 | .amdhsa_next_free_sgpr 8 | \
        .amdhsa_accum_offset 4 | .amdhsa_user_sgpr_kernarg_segment_ptr 1 | \
        .amdhsa_user_sgpr_kernarg_preload_length 2 | .end_amdhsa_kernel";
    let source = format!(".globl k | .protected k | .p2align 8 | {}{descriptor}", function("k", body));
    assert_eq!(refusal(&source, GROW[0], &"s_nop 1\n".repeat(63)), None);
    assert!(refusal(&source, GROW[0], &"s_nop 1\n".repeat(64)).is_some_and(|why| why.contains("preload entry")));
}

#[test]
fn the_addresses_of_strings_in_dwarf_follow() {
    let strings = ".section .rodata.str1.1,\"aMS\",@progbits,1 | .La: .asciz \"the first of the strings\" | \
        .Lb: .asciz \"a second string here\" | .Lc: .asciz \"and yet another one\"\n";
    let table = ".section .debug_addr | .long 36 | .short 5 | .byte 8, 0 | .quad f, .La, .Lb, .Lc\n";
    let source = function("f", "s_sleep 1") + &variable(".rodata", "x", ".long 1") + strings + table;
    assert_eq!(refusal(&source, GROW[0], GROW[1]), None);
    // The linker orders the strings of an edited original afresh, so here the files cannot be compared.
    let text = source_of(&assemble(&source).unwrap(), None).replace("first of the", "very first of all the");
    let file = assemble(&text).unwrap();
    let elf = Elf::parse(&file).unwrap();
    let addresses = elf.section_named(".debug_addr").unwrap().data[16..].as_chunks().0;
    let starts: Vec<_> = addresses.iter().map(|&it| elf.bytes_at(u64::from_le_bytes(it), 8).unwrap()).collect();
    assert_eq!(starts, [b"the very", b"a second", b"and yet "]);
}
