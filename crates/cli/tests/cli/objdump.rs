//! `objdump`.

use gfxasm::Loader;
use gfxasm::unstable::{LlvmObjdumpOptions, objdump};

use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::{ET_DYN, host_with, offload_binary};

const MC: &str = "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj";

fn assembled(sandbox: &Sandbox, source: &str, processor: &str) -> Vec<u8> {
    sandbox.write("in.s", source);
    sandbox.ok(&format!("as in.s --mcpu {processor} -o in.co"));
    sandbox.read("in.co")
}

#[test]
fn the_text_is_the_same_on_any_number_of_threads() {
    let source = ".macro function size\nf\\@: .rept \\size\n s_add_u32 s0, s0, \\@ + 100\n .endr\n s_branch f\\@ + \\size * 8\n.endm
        .rept 100\n function 300\n .endr\n function 40000\n .rept 30\n function 300\n .endr";
    let sandbox = Sandbox::new();
    assembled(&sandbox, source, "gfx900");
    let alone = sandbox.ok("objdump -d in.co --jobs=1");
    assert_eq!(alone.matches("s_add_u32").count(), 79_000);
    assert!(alone == sandbox.ok("objdump -d in.co --jobs=3"));
}

#[test]
fn words_that_come_again_are_listed_as_what_they_are_there() {
    let lines = [
        "v_mov_b32_e32 v0, v1",
        "v_mov_b32_e32 v0, 0x12345",
        "v_mov_b32_e32 v0, 0x54321",
        "v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0xf",
        "v_or_b32_sdwa v0, v1, v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0 src1_sel:DWORD",
        "v_mfma_ld_scale_b32 v1, v2 op_sel_hi:[0,0]",
        "v_cndmask_b32_e32 v0, 0, v0, vcc",
        "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[20:23], v1, v2 op_sel_hi:[0,0,0]",
    ];
    let (sandbox, source) = (Sandbox::new(), format!(".rept 500\n{}\n.endr", lines.join("\n")));
    sandbox.write("in.s", source + "\n");
    sandbox.ok("as --raw --mcpu gfx950 in.s -o in.bin");
    sandbox.ok("as -c --mcpu gfx950 in.s -o in.o");
    let (listing, code) = (sandbox.ok("objdump -d in.o"), sandbox.read("in.bin"));
    let (mut at, mut wanted) = (0, lines.iter().cycle());
    for (text, comment) in listing.lines().filter_map(|line| line.split_once("// ")) {
        assert_eq!(text.trim(), *wanted.next().unwrap());
        let words = code[at..].as_chunks().0.iter().take(comment.split(' ').count() - 1);
        let words: String = words.map(|&word| format!(" {:08X}", u32::from_le_bytes(word))).collect();
        assert_eq!(comment, format!("{at:012X}:{words}"));
        at += words.len() / 9 * 4;
    }
    assert_eq!(at, code.len());

    assembled(
        &sandbox,
        ".rept 50\nv_mov_b32 v0, v1\ns_set_vgpr_msb 1\nv_mov_b32 v0, v1\ns_set_vgpr_msb 0\n.endr",
        "gfx1250",
    );
    assert_eq!(sandbox.ok("objdump -d in.co").matches("v1 /*v257*/").count(), 50);
}

#[test]
fn an_address_has_twelve_digits_or_as_many_as_it_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("in.s", ".rept 40\nv_mov_b32 v0, v1\n.endr\n");
    sandbox.ok("as -c --mcpu gfx900 in.s -o in.o");
    let mut object = sandbox.read("in.o");
    let word = |at: usize| u64::from_le_bytes(object[at..at + 8].try_into().unwrap()) as usize;
    let is_code = |header: &usize| word(header + 8) & 4 != 0;
    let header = (word(0x28)..object.len()).step_by(64).find(is_code).unwrap();
    for start in [0xabc_def0_0fc0_u64, (1 << 48) - 64, 0xfedc_ba98_7654_3f80] {
        object[header + 16..][..8].copy_from_slice(&start.to_le_bytes());
        sandbox.write("in.o", &object);
        let listing = sandbox.ok("objdump -d in.o");
        let comments: Vec<_> = listing.lines().filter_map(|line| Some(line.split_once("// ")?.1)).collect();
        let wanted: Vec<_> = (0..40).map(|index| format!("{:012X}: 7E000301", start + 4 * index)).collect();
        assert_eq!(comments, wanted);
    }
}

#[test]
fn an_offload_binary_is_described() {
    let sandbox = Sandbox::new();
    let old = assembled(&sandbox, "v_mov_b32 v1, 2", "gfx700");
    sandbox.write("host.o", host_with(ET_DYN, &[(".llvm.offloading", &offload_binary("gfx700", &old))]));
    let wanted = "\nOFFLOADING IMAGE [0]:\nkind            elf\narch            gfx700\n\
                  triple          amdgcn-amd-amdhsa\nproducer        hip\n";
    assert_has(&sandbox.ok("objdump --offloading host.o"), wanted);
}

#[test]
fn no_damage_makes_it_panic() {
    let sandbox = Sandbox::new();
    sandbox.write("sample.s", include_str!("../cases/inputs/sample.s"));
    sandbox.ok(&format!("{MC} -g sample.s -o sample.o"));
    sandbox.ok("ld.lld -shared sample.o -o sample.so");
    let mut options = LlvmObjdumpOptions::default();
    (options.program_headers, options.section_headers, options.symbol_table) = (true, true, true);
    (options.relocations, options.contents, options.demangle, options.line_numbers) = (true, true, true, true);
    let mut random = fastrand::Rng::with_seed(1);
    let mut listed = 0;
    for intact in ["sample.o", "sample.so"].map(|name| sandbox.read(name)) {
        for _ in 0..2500 {
            let mut file = intact.clone();
            for _ in 0..random.u8(1..6) {
                let at = random.usize(..file.len() - 8);
                let (at, length) = if random.bool() { (at, 1) } else { (at & !7, 8) };
                file[at..at + length].fill([0, 0xff, random.u8(..)][random.usize(..3)]);
            }
            (options.disassemble, options.symbolize) = (random.u8(..8) != 0, random.bool());
            options.all_sections = random.u8(..8) == 0;
            listed += usize::from(
                objdump(&Loader::new().read("in", file), &options, &mut Vec::new(), &mut std::io::sink()).is_ok(),
            );
        }
    }
    assert!(listed > 2500, "only {listed} damaged files were listed");
}

/// Threads start from guessed boundaries, which random words, runs of zeros and VGPR banks often make wrong.
#[test]
fn threads_share_one_large_function_and_give_the_same_listing() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(2));
    let mut source = String::from("first: s_nop 0\nlarge:\n");
    for _ in 0..4000 {
        source += &match random.u8(..8) {
            0 => format!(".fill {}, 4, 0\n", random.u32(..100)),
            1 => format!("s_set_vgpr_msb {}\n", random.u8(..3)),
            2 => format!(".fill {}, 4, 0x7e0002ff\n", random.u32(..200)),
            3 => "v_mov_b32 v0, elsewhere@abs32@lo\n".into(),
            _ => format!(".quad {}\nv_add_f32 v1, v2, v3\n", random.u64(..)),
        };
    }
    sandbox.write("in.s", &(source + "last: s_endpgm"));
    sandbox.ok("as -c in.s --mcpu gfx1250 -o in.o");
    let object = sandbox.read("in.o");
    let [one, three] = [1, 3].map(|threads| {
        let (mut options, mut listing) = (LlvmObjdumpOptions::default(), Vec::new());
        (options.disassemble, options.relocations, options.threads) = (true, true, Some(threads));
        objdump(&Loader::new().threads(threads).read("in", &object[..]), &options, &mut Vec::new(), &mut listing)
            .unwrap();
        listing
    });
    assert!(object.len() > 200_000 && one.len() > object.len() && one == three);
}

#[test]
fn line_tables_that_stand_for_far_more_than_their_size_are_not_read_on() {
    let sandbox = Sandbox::new();
    let unit = ".section .debug_abbrev\n.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0\n\
                .section .debug_info\n.long 12\n.short 4\n.long 0\n.byte 8, 1\n.long 0\n.text\nf:\n";
    let directory = "d".repeat(4000);
    let warnings = [10, 1000].map(|files| {
        let lines = (1..=files).map(|n| format!(".file {n} \"{directory}\" \"{n}.c\"\n.loc {n} 1\ns_nop 0\n"));
        sandbox.write("in.s", &(unit.to_owned() + &lines.collect::<String>()));
        sandbox.ok(&format!("{MC} -dwarf-version=4 in.s -o in.o"));
        let run = sandbox.run("objdump -dl in.o");
        assert!(run.status == 0 && run.stdout.contains("d/1.c:1"));
        run.stderr
    });
    assert!(warnings[0].is_empty() && warnings[1].contains("far more than their size"), "{warnings:?}");
}
