//! `info` and `diff`, and descriptors through `dis` and `as`.

use gfxasm_target::Processor;

use crate::containers::build::bundle;
use crate::support::{Run, Sandbox, assert_has};

const LOOP: &str = "\
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, table@rel32@lo+4
    s_addc_u32 s5, s5, table@rel32@hi+12
1:  v_add_f32 v1, v1, v2
    s_cbranch_vccz 2f
    v_mul_f32 v2, v1, v1
    s_cbranch_scc1 1b
2:  s_endpgm";

pub struct Kernel<'a> {
    pub name: &'a str,
    pub vgprs: u32,
    pub lds: u32,
    pub code: &'a str,
}

const FIRST: Kernel = Kernel { name: "_Z5scalePfi", vgprs: 8, lds: 0, code: LOOP };
const SECOND: Kernel = Kernel { name: "tile", vgprs: 84, lds: 32768, code: LOOP };

pub fn source(target: &str, kernels: &[Kernel]) -> String {
    let mut text = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n");
    let mut metadata = String::new();
    for Kernel { name, vgprs, lds, code } in kernels {
        text += &format!(
            ".text\n.globl {name}\n.type {name},@function\n.p2align 8\n{name}:\n{code}\n.size {name}, .-{name}\n\
             .rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_group_segment_fixed_size {lds}\n\
             .amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 10\n.end_amdhsa_kernel\n"
        );
        metadata += &format!(
            "- {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, \
             .group_segment_fixed_size: {lds}, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 16, \
             .vgpr_count: {vgprs}, .vgpr_spill_count: 2, .max_flat_workgroup_size: 256, \
             .args: [{{.name: \"out\\e[2J\", .offset: 0, .size: 8, .value_kind: global_buffer}}]}}\n"
        );
    }
    text + ".type table,@object\ntable: .long 1\n.size table, 4\n"
        + &format!(".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}.end_amdgpu_metadata\n")
}

fn build(sandbox: &Sandbox, file: &str, target: &str, kernels: &[Kernel]) -> Vec<u8> {
    sandbox.write("in.s", source(target, kernels));
    sandbox.ok(&format!("as in.s -o {file}"));
    sandbox.read(file)
}

/// The words of each line, so that tests do not depend on the width of columns.
fn rows(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_table_of_kernels() {
    let sandbox = Sandbox::new();
    build(&sandbox, "a.co", "gfx900:xnack-", &[FIRST, SECOND]);
    let expected = [
        "a.co: gfx900:xnack-, amdhsa code object v6, loadable, 2 kernels",
        "",
        "size vgprs sgprs spills lds scratch wave occupancy limit kernel",
        "40 8 16 2 0 0 64 10 hardware scale(float*, int)",
        "40 84 16 2 32768 0 64 2 lds tile",
    ];
    assert_eq!(rows(&sandbox.ok("info a.co")), expected);
    assert_eq!(rows(&sandbox.ok("info a.co --sort occupancy"))[3], expected[4]);
    assert_eq!(rows(&sandbox.ok("info a.co --sort vgprs --reverse"))[3], expected[3]);
    assert_has(&Run::of(sandbox.command("info a.co").env("CLICOLOR_FORCE", "1"), b"").stdout, "\x1b[31m2\x1b[0m");
    assert_has(&sandbox.fails(2, "info a.co --sort kernels"), "table of objects");
}

#[test]
fn one_kernel_in_full() {
    let sandbox = Sandbox::new();
    build(&sandbox, "a.co", "gfx900", &[FIRST, SECOND]);
    let text = sandbox.ok("info a.co --kernel scale");
    assert!(
        rows(&text).contains(&"next_free_vgpr 8".into()) && !text.contains("tile") && !text.contains('\x1b'),
        "{text}"
    );
    assert_has(&text, "global_buffer");
    let json = sandbox.ok("info a.co --kernel tile --json");
    assert_has(&json, r#""kernel_count": 2, "kernels": [{"name": "tile", "#);
    assert_has(&json, r#""occupancy": 2, "occupancy_limit": "lds", "arguments": [{"name": "out\u001b[2J", "#);
    assert_has(&sandbox.fails(1, "info a.co --kernel none"), "no kernel matches");
}

#[test]
fn a_table_of_objects_outlives_a_damaged_one() {
    let sandbox = Sandbox::new();
    let [one, other] = [("gfx900", &[FIRST, SECOND][..]), ("gfx906", &[FIRST])]
        .map(|(target, kernels)| build(&sandbox, "a.co", target, kernels));
    let ids = ["gfx900", "gfx906", "gfx908"].map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}"));
    sandbox.write("all", bundle(&[(&ids[0], &one), (&ids[1], &other), (&ids[2], &one[..100])]));
    let run = sandbox.run("info all");
    assert_eq!((run.status, rows(&run.stdout)[0].as_str()), (1, "all: 2 code objects, 3 kernels"));
    assert_has(&run.stdout, "unreadable");
    assert_has(&run.stderr, "all #3 (gfx908)");
    assert_has(&sandbox.ok("info all --mcpu gfx906 --all"), "all #2 (gfx906): gfx906, amdhsa");
}

#[test]
fn shaders_have_their_figures_in_registers() {
    let sandbox = Sandbox::new();
    let code = ".type main,@function\nmain: s_endpgm\n";
    sandbox.write("pal.s", format!("{code}.amd_amdgpu_pal_metadata 0x2e12, 3, 0x2e13, 0x10000, 0x2e00, 0x8000"));
    sandbox.ok("as pal.s -c -o pal.o --mcpu gfx1030");
    assert_eq!(rows(&sandbox.ok("info pal.o"))[3], "4 32 - 0 1024 0 32 16 hardware cs main");
    sandbox.write("mesa.s", format!("{code}.section .AMDGPU.config\n.long 0xb028, 0x4f, 0x286e8, 0x2000, 8, 3"));
    sandbox.ok("as mesa.s -c -o mesa.o --mcpu amdgcn-mesa-mesa3d--gfx900");
    assert_eq!(rows(&sandbox.ok("info mesa.o"))[3], "4 64 16 3 0 32 64 4 vgprs ps main");
}

#[test]
fn a_mesa_shader_shows_its_wave_size_in_its_code() {
    let sandbox = Sandbox::new();
    for (code, granules, wave) in
        [("v_mov_b32 v5, 0", 0, 32), ("v_mov_b32 v5, 0", 1, 64), ("s_wqm_b64 exec, exec", 0, 64)]
    {
        sandbox
            .write("in.s", format!(".type f,@function\nf: {code}\n.section .AMDGPU.config\n.long 0xb028, {granules}"));
        sandbox.ok("as in.s -c -o in.o --mcpu amdgcn-mesa-mesa3d--gfx1030");
        assert_has(&sandbox.ok("info in.o --json"), &format!("\"wave\": {wave},"));
    }
}

#[test]
fn a_listing_is_read_or_made() {
    let sandbox = Sandbox::new();
    sandbox.write("in.s", "k: s_cbranch_vccz skip\nv_mov_b32 v1, 1000\nskip: s_endpgm\n");
    sandbox.ok("as in.s -o with.co --mcpu gfx906 --embed-listing --listing in.lst");
    sandbox.ok("as in.s -o without.co --mcpu gfx906");
    assert_eq!(sandbox.ok("info --listing with.co"), sandbox.text("in.lst"));
    assert_eq!(sandbox.ok("info --listing without.co"), sandbox.text("in.lst"));
    sandbox.write("old.s", ".section .AMDGPU.disasm,\"\",@note\n.ascii \"k:\\n\\ts_endpgm ; BF810000\\n\"");
    sandbox.ok("as old.s -c -o old.o --mcpu gfx906");
    assert_eq!(sandbox.ok("info --listing old.o"), "k:\n\ts_endpgm ; BF810000\n");
}

/// The exit status of `diff`, and the lines that it marks.
fn marked(sandbox: &Sandbox, line: &str) -> (i32, Vec<String>) {
    let run = sandbox.run(line);
    assert_eq!(run.stderr, "");
    (run.status, rows(&run.stdout).into_iter().filter(|row| row.starts_with(['+', '-'])).collect())
}

#[test]
fn one_added_instruction_is_one_line() {
    let sandbox = Sandbox::new();
    build(&sandbox, "a.co", "gfx900", &[FIRST, SECOND]);
    assert_eq!(sandbox.ok("diff a.co a.co"), "");
    let lines: Vec<&str> = LOOP.lines().collect();
    for at in [0, 3, 4, 5, 6, 7] {
        let code = [&lines[..at], &["s_nop 3"], &lines[at..]].concat().join("\n");
        build(&sandbox, "b.co", "gfx900", &[Kernel { code: &code, ..FIRST }, SECOND]);
        assert_eq!(marked(&sandbox, "diff a.co b.co"), (1, vec!["+ s_nop 3".into()]), "{code}");
    }
    let text = sandbox.run("diff a.co b.co").stdout;
    assert_eq!(rows(&text)[3..5], ["changed 40 -> 44 8 16 2 0 0 64 10 s +1 scale(float*, int)", ""]);
    assert_has(
        &sandbox.run("diff a.co b.co --json -U0").stdout,
        r#""mix": {"s_nop": 1}, "hunks": [{"offset": {"old": 36, "new": 36}, "lines": [{"status": "added", "text": "s_nop 3"}]}]"#,
    );
    assert_eq!(marked(&sandbox, "diff a.co b.co --summary"), (1, vec![]));
    assert_eq!(marked(&sandbox, "diff a.co b.co --kernel tile"), (0, vec![]));
}

#[test]
fn moved_code_is_unchanged_but_another_destination_is_not() {
    let sandbox = Sandbox::new();
    build(&sandbox, "a.co", "gfx900", &[FIRST, SECOND]);
    build(&sandbox, "b.co", "gfx900", &[SECOND, FIRST]);
    assert_eq!(sandbox.ok("diff a.co b.co"), "");
    let swapped = LOOP.replace("vccz 2f", "vccz 1b").replace("scc1 1b", "scc1 2f");
    build(&sandbox, "b.co", "gfx900", &[Kernel { code: &swapped, ..FIRST }, SECOND]);
    assert_eq!(
        marked(&sandbox, "diff a.co b.co").1,
        ["- s_cbranch_vccz .L1", "+ s_cbranch_vccz .L0", "- s_cbranch_scc1 .L0", "+ s_cbranch_scc1 .L1"]
    );
    build(&sandbox, "b.co", "gfx900", &[Kernel { code: &LOOP.replace("table", "tile"), ..FIRST }, SECOND]);
    assert!(marked(&sandbox, "diff a.co b.co").1.contains(&"+ s_add_u32 s4, s4, tile".into()));
}

#[test]
fn registers_may_be_ignored_and_descriptors_are_compared() {
    let sandbox = Sandbox::new();
    build(&sandbox, "a.co", "gfx900", &[FIRST]);
    build(&sandbox, "b.co", "gfx900", &[Kernel { code: &LOOP.replace("v2", "v7"), ..FIRST }]);
    assert_eq!(marked(&sandbox, "diff a.co b.co").1.len(), 4);
    assert_eq!(sandbox.ok("diff a.co b.co --ignore-registers"), "");
    build(&sandbox, "b.co", "gfx906", &[Kernel { vgprs: 64, ..FIRST }, SECOND]);
    let text = rows(&sandbox.run("diff a.co b.co").stdout).join("\n");
    for part in [
        "changed 40 8 -> 64 16 2 0 0 64 10 -> 4 scale",
        "\nadded 40 84",
        "next_free_vgpr: 8 -> 64",
        "target: gfx900 -> gfx906",
    ] {
        assert_has(&text, part);
    }
}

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
fn kernels_are_matched_across_the_objects_of_libraries() {
    let sandbox = Sandbox::new();
    let library = |name: &str, objects: &[(&str, &[Kernel])]| {
        let object = |&(target, kernels): &(&str, &[Kernel])| {
            bundle(&[(&format!("hipv4-amdgcn-amd-amdhsa--{target}"), &build(&sandbox, "part.co", target, kernels))])
        };
        sandbox.write(name, objects.iter().flat_map(object).collect::<Vec<u8>>());
    };
    let (third, longer) = (|| Kernel { name: "third", ..FIRST }, format!("s_nop 1\n{LOOP}"));
    library("old", &[("gfx900", &[FIRST, SECOND]), ("gfx900", &[third()]), ("gfx906", &[SECOND])]);
    library(
        "new",
        &[("gfx906", &[SECOND]), ("gfx900", &[third(), Kernel { code: &longer, ..SECOND }]), ("gfx900", &[FIRST])],
    );
    assert_eq!(
        marked(&sandbox, "diff old new --kernel tile --kernel third --kernel scale"),
        (1, vec!["+ s_nop 1".into()])
    );
    assert_eq!(sandbox.run("diff old new --json").stdout.matches(r#""kind": "kernel""#).count(), 1);
    assert_eq!(sandbox.ok("diff old new --mcpu gfx906"), "");
}

#[test]
fn any_descriptor_comes_round_on_every_processor() {
    const COUNT: usize = 24;
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(64);
    for processor in Processor::all() {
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
