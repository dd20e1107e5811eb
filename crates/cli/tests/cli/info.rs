//! The limits of `info` and `diff`, and descriptors through `dis` and `as`.

use crate::common::sandbox::{Sandbox, assert_has};

#[test]
fn what_would_take_too_long_to_compare_is_refused() {
    use gfxasm_inspect::limits::{INSTRUCTIONS, OPERAND_NAME_BYTES, OVERLAP};
    let sandbox = Sandbox::new();
    let refusal = |source: String| {
        for (file, word) in [("old.o", 0), ("new.o", 1)] {
            sandbox.write("in.s", format!(".set word, 0x7e000200 + {word}\n{source}\n.long word\n"));
            sandbox.ok(&format!("as -c --mcpu gfx900 in.s -o {file}"));
        }
        sandbox.fails(1, "diff old.o new.o")
    };
    assert_has(&refusal(format!(".fill {INSTRUCTIONS}, 4, word")), "`.text` is too large to compare");
    let aliases: String =
        (0..=OVERLAP).map(|at| format!(".type a{at},@object\n.size a{at}, 1 << 20\na{at}:\n")).collect();
    assert_has(&refusal(format!(".data\n{aliases}.zero 1 << 20")), "cover the same bytes");
    let (name, uses) = ("n".repeat(1 << 16), (OPERAND_NAME_BYTES >> 16) + 1);
    let branches = format!(
        ".type {name},@function\n{name}:\n.Lname: s_endpgm\n.type g,@function\ng:\n.rept {uses}\ns_branch .Lname\n.endr"
    );
    assert_has(&refusal(branches), "the names in the instructions come to more than");
    assert_has(&sandbox.fails(1, "info --listing new.o"), "the names in the instructions");
    assert_has(&sandbox.fails(1, "report --dot new.o"), "the names in the instructions");
}

#[test]
fn any_descriptor_comes_round_on_every_processor() {
    const COUNT: usize = 24;
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(64);
    for processor in gfxasm::Target::all().map(gfxasm::Target::processor) {
        let mut source = String::new();
        for index in 0..COUNT {
            let name = format!("k{index}");
            let mut bytes = |count| {
                let mut byte = || (0..=index % 3).fold(0xff, |byte, _| byte & random.u8(..)).to_string();
                format!(".byte {}", (0..count).map(|_| byte()).collect::<Vec<_>>().join(","))
            };
            let entry = if index % 4 == 0 { bytes(8) } else { format!(".quad {name}@rel64-{name}.kd") };
            source += &format!(
                ".text\n.p2align 8\n.globl {name}\n.protected {name}\n.type {name},@function\n{name}: s_endpgm\n\
                 .rodata\n.p2align 6\n.globl {name}.kd\n.protected {name}.kd\n.type {name}.kd,@object\n.size {name}.kd, 64\n\
                 {name}.kd:\n{}\n{entry}\n{}\n",
                bytes(16),
                bytes(40),
            );
        }
        sandbox.write("in.s", source);
        sandbox.ok(&format!("as in.s -o in.co --mcpu {processor}"));
        sandbox.ok("dis in.co -o back.s");
        assert_eq!(sandbox.text("back.s").matches(".end_amdhsa_kernel").count(), COUNT, "{processor}");
        sandbox.ok("as back.s -o back.co");
        assert!(sandbox.read("in.co") == sandbox.read("back.co"), "{processor}");
    }
}
