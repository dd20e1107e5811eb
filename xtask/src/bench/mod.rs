//! `cargo xtask bench`: gfxasm beside LLVM, as the tables of docs/speed.md.

mod editor;
mod emulator;
mod inputs;
mod works;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use inputs::Inputs;
use works::{Prepare, Work, assembly};

use crate::call::Call;
use crate::measure::Cost;
use crate::program::Chip;
use crate::{Result, llvm, workspace};

/// Each comparison is repeated for so many seconds, and at least so many times.
const SECONDS: f64 = 5.0;
const ROUNDS: usize = 5;
/// On a shared machine, two cores are idle at once much more rarely than one.
const SECONDS_ON_TWO_CORES: f64 = 30.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// list-gfx908, list-gfx1030, source, check, instructions, compiler-output, macros, small-kernel, library, editor,
    /// emulator or threads [default: all]
    works: Vec<String>,
    /// Read this code object instead of the generated ones
    #[arg(long, value_name = "FILE")]
    object: Option<PathBuf>,
    /// Type into this source instead of the generated ones
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// The command to time [default: built afresh]
    #[arg(long, value_name = "PATH")]
    gfxasm: Option<PathBuf>,
    /// The Cargo profile to build with
    #[arg(long, default_value = "release", value_name = "NAME")]
    profile: String,
    #[command(flatten)]
    llvm: llvm::Choice,
}

enum Part {
    Row(Prepare),
    Library,
    Editor,
    Emulator,
    Threads,
}

const PARTS: &[(&str, Part)] = &[
    ("list-gfx908", Part::Row(|it| works::listing(it, Chip::GFX908))),
    ("list-gfx1030", Part::Row(|it| works::listing(it, Chip::GFX1030))),
    ("source", Part::Row(works::source)),
    ("check", Part::Row(works::check)),
    ("instructions", Part::Row(|it| assembly(it, Inputs::instructions, "gfx908", "Assemble plain instructions"))),
    ("compiler-output", Part::Row(|it| assembly(it, Inputs::compiled, "gfx1100", "Assemble compiler output"))),
    ("macros", Part::Row(|it| assembly(it, Inputs::macros, "gfx90a", "Assemble a source made of macros"))),
    ("small-kernel", Part::Row(works::small_kernel)),
    ("library", Part::Library),
    ("editor", Part::Editor),
    ("emulator", Part::Emulator),
    ("threads", Part::Threads),
];

pub fn run(arguments: &Arguments) -> Result<bool> {
    let mut parts = crate::chosen(PARTS, |part| part.0, &arguments.works)?;
    // The user's object stands for both generated ones, and is listed once.
    if arguments.object.is_some() && parts.iter().any(|part| part.0 == "list-gfx908") {
        parts.retain(|part| part.0 != "list-gfx1030");
    }
    let llvm = arguments.llvm.find()?;
    let gfxasm = workspace::gfxasm(arguments.gfxasm.as_deref(), &arguments.profile)?;
    let mut inputs = Inputs::new(gfxasm, llvm, arguments.object.clone())?;

    println!("## Figures");
    if parts.iter().any(|part| matches!(part.1, Part::Row(_))) {
        println!("\n| Job | LLVM {} | gfxasm | Times as fast | Copying the output |", inputs.llvm.version);
        println!("| --- | ---: | ---: | ---: | ---: |");
    }
    let mut holds = true;
    for (name, part) in parts {
        let outcome = match part {
            Part::Row(prepare) => prepare(&mut inputs).and_then(|work| row(&work)),
            Part::Library => library(&mut inputs, &arguments.profile),
            Part::Editor => editor::run(&mut inputs, arguments.source.as_deref()),
            Part::Emulator => emulator::run(&mut inputs),
            Part::Threads => threads(&mut inputs),
        };
        if let Err(error) = outcome {
            eprintln!("error: {name} is not timed: {error}");
            holds = false;
        }
    }
    method(&inputs, arguments)?;
    Ok(holds)
}

/// The best cost of each side, which is some commands one after another on so many cores.
fn turn_about<const N: usize>(sides: [(&[Call], usize); N]) -> Result<[Cost; N]> {
    let (start, mut runs) = (Instant::now(), [const { Vec::new() }; N]);
    let seconds = if sides.iter().any(|side| side.1 > 1) { SECONDS_ON_TWO_CORES } else { SECONDS };
    while runs[0].len() < ROUNDS || start.elapsed().as_secs_f64() < seconds {
        for ((calls, cores), runs) in sides.iter().zip(&mut runs) {
            let costs = calls.iter().map(|call| match Cost::of(call, *cores)? {
                // `check` ends with 1 if it finds an error.
                cost @ Cost { status: Some(0 | 1), .. } => Ok(cost),
                _ => Err(format!("`{call}` failed or was stopped").into()),
            });
            runs.extend(costs.collect::<Result<Vec<_>>>()?.into_iter().reduce(Cost::then));
        }
    }
    Ok(runs.map(|runs| runs.into_iter().reduce(Cost::best).expect("each side has a command")))
}

fn row(work: &Work) -> Result {
    let copy = [Call::new("cat").word(&work.output)];
    let [theirs, ours, copied] = turn_about([(&work.theirs, 1), (std::slice::from_ref(&work.ours), 1), (&copy, 1)])?;
    let cell = |cost: Cost| format!("{}, {:.0} MB", milliseconds(cost), cost.megabytes);
    let ratio = theirs.seconds / ours.seconds;
    println!("| {} | {} | {} | {ratio:.1} | {} |", work.title, cell(theirs), cell(ours), milliseconds(copied));
    Ok(())
}

fn library(inputs: &mut Inputs, profile: &str) -> Result {
    let program = workspace::build(profile, "--package xtask --example library", "examples/library")?;
    let figures = program.word(inputs.object(Chip::GFX908)?).word(inputs.small_kernel()?).output()?;
    let (rate, seconds) = figures.trim().split_once(' ').ok_or("expected two figures")?;
    println!("\n| The library, in process | |\n| --- | ---: |");
    println!("| Decode (`Decoder::instructions`) | {:.0} million instructions a second |", rate.parse::<f64>()? / 1e6);
    println!("| Assemble and link the small kernel | {:.1} µs |", seconds.parse::<f64>()? * 1e6);
    Ok(())
}

fn threads(inputs: &mut Inputs) -> Result {
    let (object, source) = (inputs.large_object()?, inputs.large_source()?);
    println!("\n| On the large object | One thread | Two threads | Times as fast |\n| --- | ---: | ---: | ---: |");
    for command in ["as -o -", "objdump -d", "dis", "check", "report -o -"] {
        let input = if command.starts_with("as") { &source } else { &object };
        let [one, two] = ["--jobs 1", "--jobs 2"].map(|jobs| [inputs.gfxasm.words(command).words(jobs).word(input)]);
        let printed = one[0].attempt()?;
        if printed.stdout.is_empty() && !printed.status.success() {
            return Err(format!("`{}` failed", one[0]).into());
        } else if printed != two[0].attempt()? {
            return Err(format!("`{command}` prints something else with two threads").into());
        }
        let [one, two] = turn_about([(&one, 1), (&two, 2)])?;
        println!("| `{command}` | {} | {} | {:.2} |", milliseconds(one), milliseconds(two), one.seconds / two.seconds);
    }
    Ok(())
}

fn method(inputs: &Inputs, arguments: &Arguments) -> Result {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let (model, cores) =
        (model.map_or("an unknown processor", |(_, name)| name), std::thread::available_parallelism()?);
    let version = inputs.gfxasm.word("--version").output()?;
    let built = if arguments.gfxasm.is_none() { format!(" ({} profile)", arguments.profile) } else { String::new() };
    println!(
        "
## Method

`cargo xtask bench` prints these tables. This run: {}{built}, LLVM {}, {cores} cores of {model}.

Both tools run as whole processes on the same input and the same core, turn about, and the best of at least {ROUNDS} runs
counts. They go on for {SECONDS} seconds, or for {SECONDS_ON_TWO_CORES} where two threads are timed. Standard output is thrown away. Memory is the
peak resident size. Copying the output is `cat` on a file that holds it, which is about the least that a process could
take for the job.

A job is timed only if its output is right: a listing has LLVM's instructions, a source assembles to the same file, an
object has LLVM's bytes (a linked one the same code), and two threads print what one does.

`run` stands beside the same C source, which clang compiles for the host with `-O3 -march=native`, and must give its
bytes. The host's matrix product is three plain loops.

The editor's times are those that a client sees through the pipes, on all cores. Two lines are typed into the middle of
the source, and must end in their finding.

The inputs are generated, the same on every run, in the shape of a compiler's output without debug information: kernels
of loads, waits and arithmetic in loops and under lane masks, with descriptors and metadata.

| Input | Instructions | Size |
| --- | ---: | ---: |",
        version.trim(),
        inputs.llvm.version,
    );
    for input in &inputs.made {
        let size = match fs::metadata(&input.path)?.len() as f64 {
            bytes @ ..1e5 => format!("{:.1} kB", bytes / 1e3),
            bytes => format!("{:.1} MB", bytes / 1e6),
        };
        println!("| {} | {} | {size} |", input.title, grouped(input.instructions));
    }
    Ok(())
}

fn milliseconds(cost: Cost) -> String {
    match cost.seconds * 1e3 {
        short @ ..9.95 => format!("{short:.1} ms"),
        long => format!("{} ms", grouped(long.round() as usize)),
    }
}

fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
