//! Inputs that are large in another way than a source is, each with the commands that it bears on.

use super::axes::{self, each};
use super::{Command, Inputs, files};
use crate::Result;
use crate::program::{self, Chip, Kernel};

pub struct Job {
    pub name: &'static str,
    /// The smaller size.
    pub size: usize,
    pub commands: &'static [Command],
    pub prepare: fn(&Inputs) -> Result,
}

/// `OTHER` leaves other values than `SOURCE`.
const RUNS: &[Command] = &[
    ("run", "run SOURCE --replay LAUNCH"),
    ("run-save", "run LAUNCH -o BUFFERS"),
    ("run-record", "run LAUNCH --record OUT"),
    ("run-findings", "run SOURCE --replay LAUNCH --sanitize --all"),
    ("run-profile", "run RELOCATABLE --replay LAUNCH --profile OUT"),
    ("run-trace", "run SOURCE --replay LAUNCH --trace --print large=v0"),
    ("run-agrees", "run SOURCE --against LAUNCH"),
    ("run-differs", "run OTHER --against LAUNCH"),
];

const KPACK: &[Command] = &[
    ("info", "info KPACK"),
    ("dis", "dis KPACK --object 7"),
    ("objdump", "objdump -d KPACK"),
    ("verify", "verify KPACK"),
    ("check", "check KPACK"),
    ("estimate", "estimate KPACK"),
    ("diff", "diff KPACK KPACK"),
    ("report", "report KPACK --object 7 -o OUT"),
    ("extract", "extract KPACK -o OBJECTS"),
    ("replace", "replace KPACK --object 7 --with OTHER -o OUT"),
    ("run", "run KPACK --object 7 --groups 1 --threads 64 zeros:u32:64"),
];

const BUNDLER: &[Command] = &[
    ("bundle", "offload-bundler -type=o @PACKING -output OUT"),
    ("bundle-compress", "offload-bundler -type=o -compress @PACKING -output OUT"),
    ("bundle-list", "offload-bundler -type=o -list -input BUNDLE"),
    ("unbundle", "offload-bundler -type=o -unbundle @UNPACKING -input BUNDLE"),
];

const EXEC: &[Command] = &[
    ("exec", "exec --mcpu gfx908 -- python3 PROGRAM OBJECT #"),
    ("exec-sanitize", "exec --mcpu gfx908 --sanitize --allow unwritten-value -- python3 PROGRAM OBJECT #"),
    ("exec-record", "exec --mcpu gfx908 --record SAVED --launches all -- python3 PROGRAM OBJECT #"),
];

const CPP: &[Command] =
    &[("as-cpp", "as -g -x assembler-with-cpp SOURCE -o OUT"), ("check-cpp", "check -x assembler-with-cpp SOURCE")];

const LSP: &[Command] = &[("lsp", "lsp < SESSION")];

pub const JOBS: &[Job] = &[
    Job { name: "groups", size: 10_000, commands: RUNS, prepare: groups },
    Job { name: "steps", size: 5_000, commands: RUNS, prepare: steps },
    Job { name: "code-run", size: 3_000, commands: RUNS, prepare: code_run },
    Job { name: "calls-run", size: 2_000, commands: RUNS, prepare: calls_run },
    Job { name: "kernels-loaded", size: 300, commands: RUNS, prepare: kernels_loaded },
    Job { name: "variables", size: 2_000, commands: RUNS, prepare: variables },
    Job { name: "buffers", size: 3_000, commands: RUNS, prepare: buffers },
    Job { name: "launches", size: 2_000, commands: EXEC, prepare: launches },
    Job { name: "kpack-entries", size: 1_000, commands: KPACK, prepare: kpack_entries },
    Job { name: "bundle-entries", size: 400, commands: BUNDLER, prepare: |it| bundle(it, it.size, 10_000) },
    Job { name: "bundle-bytes", size: 2_000_000, commands: BUNDLER, prepare: |it| bundle(it, 4, it.size) },
    Job { name: "headers", size: 500, commands: CPP, prepare: headers },
    Job { name: "edits", size: 2_000, commands: LSP, prepare: edits },
    Job { name: "documents", size: 200, commands: LSP, prepare: documents },
];

/// A kernel that runs `body`, and then stores `variant` in its lane's dword of its buffer, which is at s[0:1] and v0.
fn storing(body: &str, variant: usize) -> Kernel {
    let start = "s_load_dwordx2 s[0:1], s[4:5], 0\nv_lshl_or_b32 v0, s6, 6, v0\nv_lshlrev_b32 v0, 2, v0\ns_waitcnt 0";
    let body = format!("{start}\nv_mov_b32 v1, {variant}\n{body}global_store_dword v0, v1, s[0:1]\n");
    Kernel { name: "large".into(), body, vgprs: 64, arguments: 1 }
}

fn source(body: &str, variant: usize) -> String {
    program::source(Chip::GFX908, &[storing(body, variant)])
}

/// Makes the files of [`RUNS`], for so many work-groups.
fn runnable(inputs: &Inputs, groups: usize, source: impl Fn(usize) -> String) -> Result {
    inputs.write("source", source(0))?;
    inputs.write("other", source(1))?;
    let run =
        format!("run SOURCE --kernel large --groups {groups} --threads 64 random:f32:{groups}x64 --record LAUNCH");
    inputs.make(&["as SOURCE -o OBJECT", "as -c SOURCE -o RELOCATABLE", &run])
}

fn groups(inputs: &Inputs) -> Result {
    runnable(inputs, inputs.size, |variant| source("global_load_dword v2, v0, s[0:1]\ns_waitcnt 0\n", variant))
}

/// A loop that leaves a store open in each round.
fn steps(inputs: &Inputs) -> Result {
    let round = "ds_write_b32 v0, v1\ns_barrier\nds_read_b32 v2, v0\nglobal_store_dword v0, v1, s[0:1]";
    let body = format!("s_mov_b32 s8, {}\n1: {round}\ns_sub_u32 s8, s8, 1\ns_cbranch_scc0 1b\n", inputs.size);
    runnable(inputs, 1, |variant| source(&body, variant))
}

/// Each piece has a label, and lacks a wait.
fn code_run(inputs: &Inputs) -> Result {
    let piece =
        |index| format!("piece_{index}: global_load_dword v{0}, v0, s[0:1]\nv_mov_b32 v2, v{0}\n", 3 + index % 60);
    runnable(inputs, 1, |variant| source(&each(inputs.size, piece), variant))
}

fn address_of(name: &str) -> String {
    format!("s_getpc_b64 s[8:9]\ns_add_u32 s8, s8, {name}@rel32@lo+4\ns_addc_u32 s9, s9, {name}@rel32@hi+12\n")
}

/// Each function has a section of its own.
fn calls_run(inputs: &Inputs) -> Result {
    let calls = each(inputs.size, |index| address_of(&format!("f{index}")) + "s_swappc_b64 s[30:31], s[8:9]\n");
    let functions = each(inputs.size, |index| {
        format!(
            ".section .text.f{index},\"ax\"\n.p2align 2\n.type f{index},@function\nf{index}: s_setpc_b64 s[30:31]\n"
        )
    });
    runnable(inputs, 1, |variant| source(&calls, variant) + &functions)
}

fn kernels_loaded(inputs: &Inputs) -> Result {
    runnable(inputs, 1, |variant| {
        let mut kernels = program::kernels(Chip::GFX908, inputs.size, 10, 0);
        kernels.push(storing("", variant));
        program::source(Chip::GFX908, &kernels)
    })
}

/// The kernel writes each of them.
fn variables(inputs: &Inputs) -> Result {
    let store = |index| address_of(&format!("x{index}")) + "v_mov_b32 v2, 0\nglobal_store_dword v2, v1, s[8:9]\n";
    let data = each(inputs.size, |index| format!(".type x{index},@object\nx{index}: .long 7\n.size x{index}, 4\n"));
    runnable(inputs, 1, |variant| source(&each(inputs.size, store), variant) + ".data\n" + &data)
}

/// The kernel follows a list through all of them, and writes each.
fn buffers(inputs: &Inputs) -> Result {
    let next = "global_store_dword v0, v1, s[0:1]\ns_load_dwordx2 s[0:1], s[0:1], 512\ns_waitcnt 0";
    let body =
        format!("s_mov_b32 s8, {}\n1: {next}\ns_sub_u32 s8, s8, 1\ns_cbranch_scc0 1b\ns_endpgm\n", inputs.size - 1);
    inputs.write("source", source(&body, 0))?;
    inputs.write("other", source(&body, 1))?;
    inputs.make(&["as SOURCE -o OBJECT", "as -c SOURCE -o RELOCATABLE"])?;
    inputs.write("launch", files::launch(&inputs.read("object")?, inputs.size))
}

fn launches(inputs: &Inputs) -> Result {
    inputs.write("program", include_str!("launches.py"))?;
    runnable(inputs, 1, |variant| source("", variant))
}

fn kpack_entries(inputs: &Inputs) -> Result {
    runnable(inputs, 1, |variant| source("", variant))?;
    inputs.make(&["as OTHER -o OTHER"])?;
    inputs.write("kpack", files::kpack(&inputs.read("object")?, inputs.size))
}

/// A compressed bundle, whose entries are asked for from the last to the first.
fn bundle(inputs: &Inputs, count: usize, bytes: usize) -> Result {
    let mut random = fastrand::Rng::with_seed(0);
    inputs.write("entry", Vec::from_iter((0..bytes).map(|_| random.u8(..16))))?;
    let line = |index: usize, flag: &str, name: &str| {
        format!("-targets=hipv4-amdgcn-amd-amdhsa--gfx{index} -{flag} \"{}\"\n", inputs.files.path(name).display())
    };
    inputs.write("packing", each(count, |index| line(index, "input", "entry")))?;
    inputs.write("unpacking", each(count, |index| line(count - 1 - index, "output", "out")))?;
    inputs.make(&["offload-bundler -type=o -compress @PACKING -output BUNDLE"])
}

/// Each has a guard, a macro and some code.
fn headers(inputs: &Inputs) -> Result {
    for index in 0..inputs.size {
        let text = format!("#ifndef H{index}\n#define H{index}(to) v_mov_b32 to, {index}\nH{index}(v2)\n#endif\n");
        inputs.write(&format!("{index}.h"), text)?;
    }
    inputs.write("source", source(&each(inputs.size, |index| format!("#include \"{index}.h\"\n")), 0))
}

/// One message changes every line, from the last to the first, as an editor's "replace all" does.
fn edits(inputs: &Inputs) -> Result {
    let text = axes::kernel("s_nop 0\n".repeat(inputs.size));
    let change = files::insertions("large", (0..inputs.size).rev(), " ");
    inputs.write("session", files::session(vec![files::opening("large", &text), change])?)
}

fn documents(inputs: &Inputs) -> Result {
    let text = source("global_load_dword v1, v0, s[0:1]\n", 0);
    let steps = (0..inputs.size).map(|index| files::opening(&index.to_string(), &text));
    inputs.write("session", files::session(steps.collect())?)
}
