//! Kept expansions and other threads change the time that a source takes, and nothing else.

use fastrand::Rng;

use super::*;

/// The bytes, even after errors, and the messages.
fn outcome(source: &str, options: &Options) -> (Vec<u8>, String) {
    let assembly = assemble(source.as_bytes(), options);
    let messages = rendered(&assembly);
    (assembly.output, messages)
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn expression(random: &mut Rng, names: &[&str], depth: u32) -> String {
    match random.u32(..if depth == 0 { 3 } else { 8 }) {
        0 => random.u32(..9).to_string(),
        1 | 2 => pick(random, names).into(),
        3 => format!("{}({})", pick(random, &["-", "~", "!", "", "max"]), expression(random, names, depth - 1)),
        _ => {
            let [left, right] = [(); 2].map(|()| expression(random, names, depth - 1));
            let operator = pick(random, &["+", "+", "-", "*", "&", "|", "^", "<<", ">>", "==", "<", "&&", "/", "%"]);
            if matches!(operator, "/" | "%") {
                format!("{left}{operator}(({right})|1)")
            } else {
                format!("{left}{operator}{right}")
            }
        }
    }
}

/// Lines that call only the first `macros` macros. Each body has a line `; MARK`.
fn body(random: &mut Rng, names: &[&str], macros: u32, depth: u32) -> String {
    let mut text = String::from("; MARK\n");
    for _ in 0..random.u32(1..5) {
        let value = expression(random, names, 3);
        let inner = |random: &mut Rng, names: &[&str]| body(random, names, macros, depth - 1);
        text += &match random.u32(..if depth == 0 { 9 } else { 13 }) {
            0 => format!("v_add_u32 v[({value}) & 63], {} & 31, v1\n", pick(random, names)),
            1 => format!(".quad {value}\n"),
            2 => format!(".set {}, ({value}) & 15\n", pick(random, &["x", "y"])),
            3 if macros > 0 => {
                let [first, second] = [(); 2].map(|()| pick(random, &["1", "x", "x+1", "y", "12", ""]));
                format!("m{} {first}, {second}\n", random.u32(..macros))
            }
            4 if macros > 0 => format!(".altmacro\nm{} %(x & 1)\n.noaltmacro\n", random.u32(..macros)),
            5 => {
                let lines = [
                    // A late value holds `y`, so that setting it makes another symbol of the name.
                    ".set y, 2f - 1f\n.quad y + x\n1: s_nop 0\n2:\n.set y, x + 1\n",
                    ".purgem leaf\n.macro leaf\n.byte 1, x & 7, 0, 0\n.endm\n",
                    ".purgem leaf\n.macro leaf\n.long y + 2\n.endm\n",
                    ".if x == 3\n.exitm\n.endif\n",
                    ".if y == 5\n.warning \"five\"\n.endif\n",
                    ".long 8 / (x - 11)\n",
                    "s_mov_b32 s[x * 7], 0\n",
                ];
                pick(random, &lines).into()
            }
            6 => "counted\n".into(),
            9 => format!(
                ".if {value}\n{}.elseif y & 1\n.long 1\n.ELSE\n{}.endif\n",
                inner(random, names),
                inner(random, names)
            ),
            10 => format!(".irp q, 1, y, 3\n{}.endr\n", inner(random, &[names, &["\\q"]].concat())),
            11 => format!(".irpc c, 12\n{}.endr\n", inner(random, &[names, &["\\c"]].concat())),
            12 => format!(".rept {}\n{}.endr\n", pick(random, &["2", "x & 3", "17"]), inner(random, names)),
            _ => "leaf\n".into(),
        };
    }
    text
}

#[test]
fn an_expansion_that_comes_again_gives_what_it_would_if_it_were_new() {
    let options = Options { goes_on_after_errors: true, ..options() };
    let mut sizes = 0;
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let mut source = String::from("x = 1\ny = 2\n.macro leaf\n.long x\n.endm\n.macro counted\n.long \\@\n.endm\n");
        for number in 0..2 {
            source +=
                &format!(".macro m{number} a=4, b=5\n{}.endm\n", body(random, &["x", "y", "\\a", "\\b"], number, 1));
        }
        source += &format!(".rept 300\n.set x, (x + 1) & 15\nm1 x\n{}.endr\n", body(random, &["x", "y"], 2, 1));
        // A body that has a counter is never kept.
        let (kept, fresh) = (outcome(&source, &options), outcome(&source.replace("MARK", "\\+"), &options));
        assert!(kept == fresh, "seed {seed}:\n{source}\n{}\n{}", kept.1, fresh.1);
        sizes += kept.0.len();
    }
    assert!(sizes > 500_000, "{sizes}");
}

#[test]
fn arguments_that_differ_only_in_where_they_part_give_their_own_expansions() {
    let source = ".macro m a=0, b=0\n.byte \\a, \\b\n.endm\n.rept 300\nm 1, 23\nm 12, 3\nm b=1, a=23\n.endr";
    assert_eq!(bytes(source), [1, 23, 12, 3, 23, 1].repeat(300));
}

#[test]
fn a_statement_without_registers_gives_each_time_what_it_would_alone() {
    let operands = [
        "1",
        "x",
        "x + 1",
        "9 / 3",
        "1 /* , */ + 2",
        "1 /*\n*/ + 4",
        "';'",
        "2 // x",
        "2 ; x",
        "3\r",
        "70000",
        "vmcnt(1)",
        "vmcnt(x) & lgkmcnt(1)",
        "instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)",
        "instid0(TRANS32_DEP_3) | instskip(SKIP_4) | instid1(TRANS32_DEP_2)",
        "instid0(TRANS32_DEP_3) | instskip(SKIP_4) | instid1(TRANS32_DEP_1)",
        "0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 1",
        "0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 2",
        "sendmsg(MSG_INTERRUPT)",
    ];
    let (random, options) = (&mut Rng::with_seed(1), Options { product: Product::Raw, ..options_for("gfx1100") });
    let (mut source, mut alone) = (String::new(), Vec::new());
    for number in 0..6000 {
        // The plain numbers are more than are kept at once.
        let line = match number % 4 {
            0 => {
                let mnemonic = pick(random, &["s_nop", "s_sleep", "s_waitcnt", "s_delay_alu", "s_sendmsg"]);
                format!("x = {}\n{mnemonic} {}\n", random.u32(..8), pick(random, &operands))
            }
            _ => format!("s_nop {number}\n"),
        };
        // At the end of a text nothing is kept.
        let (bytes, messages) = outcome(&line, &options);
        if messages.is_empty() {
            source += &line;
            alone.extend(bytes);
        }
    }
    assert!(alone.len() > 20_000, "{}", alone.len());
    assert!(outcome(&source, &options) == (alone, String::new()));
}

/// Mostly plain lines, among all that can keep a line from meaning what it looks like.
fn large_source(random: &mut Rng, oddities: &[&str]) -> String {
    let mut source = String::from(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\n");
    let mut kernel = 0;
    while source.len() < 900_000 {
        let (vgpr, sgpr) = (random.u32(..9) * random.u32(..9) * random.u32(..4), random.u32(..100));
        source += &match random.u32(..400) {
            0 => {
                kernel += 1;
                // Even a label that looks local can start a kernel, right after the last one's highest registers.
                let (name, last) = (format!("{}{kernel}", pick(random, &["k", ".Lk"])), random.u32(..256));
                format!(
                    ".rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 150\n.amdhsa_next_free_sgpr 8\n\
                     .end_amdhsa_kernel\n.text\n.globl {name}\n\tv_mov_b32 v{last}, 0\n{name}:\n\tv_mov_b32 v199, 0\n"
                )
            }
            1..8 => pick(random, oddities).into(),
            8..20 => "\ts_cbranch_scc1 1f\n1:\n".into(),
            20..30 => ".long .amdgcn.next_free_vgpr\n.set .amdgcn.next_free_vgpr, 0\n".into(),
            30..60 => format!("\t.short {vgpr}, {sgpr} ; data\n.base64 \"AAECAw==\"\n"),
            60..90 => format!("\tv_cmp_eq_u32 vcc_lo, s{sgpr}, v{vgpr} // a comment\r\n\n"),
            _ => format!("\tv_add_f32_e32 v{vgpr}, s{sgpr}, v1\n"),
        };
    }
    source + ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\n.end_amdgpu_metadata\n"
}

#[test]
fn any_number_of_threads_gives_the_same_bytes_and_messages() {
    let harmless = [
        ".if 0\n\tv_mov_b32 v250, 0\n.endif\n",
        "/*\n\tv_mov_b32 v251, 0\n\ts_nop 0 ; */\n",
        "\tv_mov_b32 v0, /*\n\ts_nop 0\n */ 1\n",
        ".ascii \"\n\ts_nop 1\n  \"\n",
        ".rept 2\n\tv_mov_b32 v7, 7\n.endr\n",
        "\tv_mov_b32 v0, off\n.set off, 3\n",
        "\tv_add_f64 v[0:1], 0.1, v[2:3]\n",
        "\tv_add_f32_e64 v3, v1, v2 ;! src2=0x103\n",
        "/*\n.amdhsa_kernel none\n*/\n",
        "\ts_branch .\n\ts_nop .gfxasm\n",
        "s_nop = 3\n.long = 4\n",
        ".loc 1 7\n.byte\n",
        ".pushsection .data\n.quad 1, . - 2\n.popsection\n",
    ];
    let changes = [".gfxasm_wave 64\n\tv_cmp_eq_u32 vcc, 0, v0\n.gfxasm_wave 32\n", ".gfxasm_filler VOP3.src2=0x80\n"];
    let wrong = ["\tv_mov_b32 v0\n", "\ts_nop 0 0\n", ".byte 256\n", ".long 1/0\n", ".base64 \"?\"\n"];
    let hiding = ".ifndef hid\nhid = 1\n.macro .short a, b\n.long 7\n.endm\n.endif\n";
    let mut tight = options_for("gfx1100");
    tight.limits.apply("section-bytes=0").unwrap();
    let roomy = Options { goes_on_after_errors: true, ..options_for("gfx1100") };
    let cases = [
        (harmless.to_vec(), &roomy),
        ([&harmless[..], &wrong, &changes].concat(), &roomy),
        (vec![hiding], &roomy),
        (vec![".zero 6000\n"], &tight),
    ];
    for (seed, (oddities, options)) in (0..).zip(cases) {
        let source = format!(".file 1 \"a\"\noff = 2\n{}", large_source(&mut Rng::with_seed(seed), &oddities));
        assert!(options.gains_from_threads(source.len()));
        let alone = outcome(&source, options);
        assert!(alone.0.len() > 100_000 || alone.1.contains("section-bytes"), "{}", alone.1);
        assert!(seed != 0 || !alone.1.contains("error") && alone.1.contains("only 152 VGPRs"), "{:.2000}", alone.1);
        for threads in [2, 5] {
            assert!(outcome(&source, &Options { threads, ..options.clone() }) == alone, "{seed}, {threads} threads");
        }
    }
}
