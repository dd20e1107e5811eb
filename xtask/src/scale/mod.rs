//! `cargo xtask scale`: every command on an input and on one ten times its size.

mod axes;

use std::fs;
use std::path::PathBuf;

use axes::{AXES, Axis, ERRORS};

use crate::call::Call;
use crate::measure::{Cost, SECONDS_LIMIT};
use crate::workspace::Scratch;
use crate::{Result, workspace};

const FACTOR: usize = 10;
/// Sorting and the caches make honest work grow somewhat faster than its input. Quadratic work grows a hundredfold.
const TOLERATED: f64 = 20.0;
/// A command that looks too slow is run so many times in all, in case the machine was busy.
const TRIES: usize = 3;

/// Each command's name and arguments. Words in capitals are files; the first four commands read only the source.
const COMMANDS: &[(&str, &str)] = &[
    ("as", "as SOURCE -o OUT"),
    ("mc", "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx908 -show-encoding SOURCE"),
    ("as-debug", "as -c -g --embed-listing SOURCE -o OUT"),
    ("check-source", "check SOURCE"),
    ("check-fix", "check --fix SOURCE -o OUT"),
    ("link", "link RELOCATABLE -o OUT"),
    ("dis", "dis OBJECT"),
    ("dis-relocatable", "dis RELOCATABLE"),
    ("objdump", "objdump -d -x --symbolize-operands OBJECT"),
    ("objdump-relocatable", "objdump -d -r RELOCATABLE"),
    ("verify", "verify OBJECT"),
    ("info", "info OBJECT"),
    ("info-json", "info --json OBJECT"),
    ("info-listing", "info --listing OBJECT"),
    ("check", "check --advice OBJECT"),
    ("check-sarif", "check --sarif OBJECT"),
    ("diff", "diff OBJECT OTHER"),
    ("report", "report OBJECT -o OUT"),
    ("report-dot", "report --dot OBJECT"),
    ("extract", "extract BUNDLE -o -"),
    ("replace", "replace BUNDLE --with OTHER -o OUT"),
];
const SOURCE_COMMANDS: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// instructions, symbols, relocations, sections, kernels, functions, macro-calls, errors, findings, blocks, loops,
    /// nested-loops or realistic [default: all]
    axes: Vec<String>,
    /// Only this command, by the name in the table (may be repeated)
    #[arg(long = "command", value_name = "NAME")]
    commands: Vec<String>,
    /// The command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    gfxasm: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let axes = crate::chosen(AXES, |axis| axis.name, &arguments.axes)?;
    let commands = crate::chosen(COMMANDS, |command| command.0, &arguments.commands)?;
    let gfxasm = workspace::gfxasm(arguments.gfxasm.as_deref(), "release")?;
    let mut faults = Vec::new();
    for axis in axes {
        let sizes = [axis.size, FACTOR * axis.size];
        let [small, large] = [prepare(&gfxasm, axis, sizes[0])?, prepare(&gfxasm, axis, sizes[1])?];
        println!("\n{}: {} and {}, processor time and peak memory on one core", axis.name, sizes[0], sizes[1]);
        for &command in &commands {
            if axis.name == ERRORS && !COMMANDS[..SOURCE_COMMANDS].contains(command) {
                continue;
            }
            let (name, words) = *command;
            // Status 1 is a refusal, except where it means that something was found.
            let finds = axis.name == ERRORS || name == "diff" || axis.name == "findings" && name.starts_with("check");
            let calls = [&small, &large].map(|files| call(&gfxasm, words, files));
            if let Some(fault) = compare(name, &calls, finds.into())? {
                faults.push(format!("{} {name}: {fault}\n  {}", axis.name, calls[1]));
            }
        }
    }
    println!();
    faults.iter().for_each(|fault| println!("{fault}"));
    println!("{} commands fail, or grow more than {TOLERATED} times for {FACTOR} times the input", faults.len());
    Ok(faults.is_empty())
}

fn call(gfxasm: &Call, words: &str, files: &Scratch) -> Call {
    words.split(' ').fold(gfxasm.clone(), |call, word| match word.bytes().all(|byte| byte.is_ascii_uppercase()) {
        true => call.word(files.path(&word.to_lowercase())),
        false => call.word(word),
    })
}

/// Makes the files that the commands name.
fn prepare(gfxasm: &Call, axis: &Axis, size: usize) -> Result<Scratch> {
    let files = Scratch::new(&format!("scale/{}-{size}", axis.name))?;
    files.write("source", (axis.source)(size, 0))?;
    if axis.name != ERRORS {
        files.write("other", (axis.source)(size, 1))?;
        for words in ["as SOURCE -o OBJECT", "as -c SOURCE -o RELOCATABLE", "as OTHER -o OTHER"] {
            call(gfxasm, words, &files).output()?;
        }
        files.write("bundle", bundle(&fs::read(files.path("object"))?)?)?;
    }
    Ok(files)
}

/// An offload bundle with one entry.
fn bundle(object: &[u8]) -> Result<Vec<u8>> {
    Ok(gfxasm_container::write_bundle(&[(b"hipv4-amdgcn-amd-amdhsa--gfx908", object)], 4096)?)
}

/// Prints a row, and says what is wrong with it.
fn compare(name: &str, calls: &[Call; 2], highest_status: i32) -> Result<Option<String>> {
    let mut small = Cost::of(&calls[0], 1)?.best(Cost::of(&calls[0], 1)?);
    let mut large = Cost::of(&calls[1], 1)?;
    for _ in 1..TRIES {
        if large.cpu_seconds > TOLERATED * small.cpu_seconds && large.cpu_seconds < 5.0 {
            (small, large) = (small.best(Cost::of(&calls[0], 1)?), large.best(Cost::of(&calls[1], 1)?));
        }
    }
    let (time, memory) = (large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes);
    let fault = match small.status.zip(large.status).map(|(small, large)| small.max(large)) {
        None => Some(format!("crashed, or was stopped after {SECONDS_LIMIT} s")),
        Some(status) if status > highest_status => Some(format!("ended with status {status}")),
        _ if time > TOLERATED => Some(format!("takes {time:.0} times as long")),
        _ if memory > TOLERATED => Some(format!("takes {memory:.0} times the memory")),
        _ => None,
    };
    println!(
        "  {name:20} {:6.0} {:6.0} ms {time:5.1}x  {:5.0} {:5.0} MB {memory:5.1}x{}",
        1e3 * small.cpu_seconds,
        1e3 * large.cpu_seconds,
        small.megabytes,
        large.megabytes,
        if fault.is_some() { "  <--" } else { "" },
    );
    Ok(fault)
}
