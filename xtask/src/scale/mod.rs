//! `cargo xtask scale`: every command on an input and on one ten times its size.

mod axes;
mod files;
mod jobs;

use std::fs;
use std::path::PathBuf;

use axes::{AXES, Axis, ERRORS};
use jobs::{JOBS, Job};

use crate::call::Call;
use crate::measure::{Cost, SECONDS_LIMIT};
use crate::workspace::Scratch;
use crate::{Result, workspace};

const FACTOR: usize = 10;
/// Sorting and the caches make honest work grow somewhat faster than its input. Quadratic work grows a hundredfold.
const TOLERATED: f64 = 20.0;
/// A command that looks too slow is run so many times in all, in case the machine was busy.
const TRIES: usize = 3;

/// A name and arguments. Words in capitals are files, `<` gives one as standard input, and `#` is the size.
type Command = (&'static str, &'static str);

/// Those for every source. The first six read only that.
const COMMANDS: &[Command] = &[
    ("as", "as SOURCE -o OUT"),
    ("mc", "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx908 -show-encoding SOURCE"),
    ("as-debug", "as -c -g --embed-listing SOURCE -o OUT"),
    ("check-source", "check SOURCE"),
    ("lsp", "lsp < SESSION"),
    ("as-cpp", "as -x assembler-with-cpp SOURCE -o OUT"),
    ("check-fix", "check --fix SOURCE -o OUT"),
    ("link", "link RELOCATABLE -o OUT"),
    ("dis", "dis OBJECT"),
    ("dis-annotate", "dis --annotate OBJECT"),
    ("dis-relocatable", "dis RELOCATABLE"),
    ("objdump", "objdump -d -x --symbolize-operands OBJECT"),
    ("objdump-relocatable", "objdump -d -r RELOCATABLE"),
    ("verify", "verify OBJECT"),
    ("info", "info OBJECT"),
    ("info-json", "info --json OBJECT"),
    ("info-listing", "info --listing OBJECT"),
    ("check", "check --advice OBJECT"),
    ("check-sarif", "check --sarif OBJECT"),
    ("estimate", "estimate --instructions OBJECT"),
    ("estimate-json", "estimate --json OBJECT"),
    ("diff", "diff OBJECT OTHER"),
    ("report", "report OBJECT -o OUT"),
    ("report-dot", "report --dot OBJECT"),
    ("extract", "extract BUNDLE -o -"),
    ("replace", "replace BUNDLE --with OTHER -o OUT"),
];
const SOURCE_COMMANDS: usize = 6;

#[derive(clap::Args)]
pub struct Arguments {
    /// instructions, symbols, relocations, sections, kernels, functions, macro-calls, errors, findings, blocks, loops,
    /// nested-loops or realistic; groups, steps, code-run, calls-run, kernels-loaded, variables, buffers, launches,
    /// kpack-entries, bundle-entries, bundle-bytes, headers, edits or documents [default: all]
    axes: Vec<String>,
    /// Only this command, by the name in the table (may be repeated)
    #[arg(long = "command", value_name = "NAME")]
    commands: Vec<String>,
    /// The command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    gfxasm: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let names = Vec::from_iter(AXES.iter().map(|axis| axis.name).chain(JOBS.iter().map(|job| job.name)));
    let names = crate::chosen(&names, |name| name, &arguments.axes)?;
    let known = Vec::from_iter(COMMANDS.iter().chain(JOBS.iter().flat_map(|job| job.commands)).map(|it| it.0));
    let wanted = crate::chosen(&known, |name| name, &arguments.commands)?;
    let gfxasm = workspace::gfxasm(arguments.gfxasm.as_deref(), "release")?;
    let mut faults = Vec::new();
    let mut measure = |axis: &str, size, commands: &[Command], prepare: &dyn Fn(&Inputs) -> Result| -> Result {
        let commands = Vec::from_iter(commands.iter().filter(|command| wanted.contains(&&command.0)));
        if !names.contains(&&axis) || commands.is_empty() {
            return Ok(());
        }
        let inputs =
            |size| Scratch::new(&format!("scale/{axis}-{size}")).map(|files| Inputs { gfxasm: &gfxasm, files, size });
        let both = [inputs(size)?, inputs(FACTOR * size)?];
        both.iter().try_for_each(prepare)?;
        println!("\n{axis}: {size} and {}, processor time and peak memory on one core", FACTOR * size);
        for &(name, words) in commands {
            // Status 1 is a refusal, except where it means that something was found.
            let finds = axis == ERRORS
                || ["diff", "run-differs", "run-findings"].contains(&name)
                || axis == "findings" && name.starts_with("check");
            let calls = both.each_ref().map(|inputs| inputs.call(words));
            if let Some(fault) = compare(name, &calls, finds.into())? {
                faults.push(format!("{axis} {name}: {fault}\n  {}", calls[1]));
            }
        }
        Ok(())
    };
    for axis in AXES {
        let commands = if axis.name == ERRORS { &COMMANDS[..SOURCE_COMMANDS] } else { COMMANDS };
        measure(axis.name, axis.size, commands, &|inputs| prepare(axis, inputs))?;
    }
    for Job { name, size, commands, prepare } in JOBS {
        measure(name, *size, commands, prepare)?;
    }
    println!();
    faults.iter().for_each(|fault| println!("{fault}"));
    println!("{} commands fail, or grow more than {TOLERATED} times for {FACTOR} times the input", faults.len());
    Ok(faults.is_empty())
}

/// The files of one axis and size.
struct Inputs<'a> {
    gfxasm: &'a Call,
    files: Scratch,
    size: usize,
}

impl Inputs<'_> {
    fn call(&self, words: &str) -> Call {
        words.split(' ').fold(self.gfxasm.clone(), |call, word| {
            let (at, name) = word.split_at(usize::from(word.starts_with('@')));
            match name.bytes().all(|byte| byte.is_ascii_uppercase()) {
                true => call.word(format!("{at}{}", self.files.path(&name.to_lowercase()).display())),
                false => call.word(word.replace('#', &self.size.to_string())),
            }
        })
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result {
        self.files.write(name, contents).map(drop)
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.files.path(name))?)
    }

    /// Runs commands that make further files.
    fn make(&self, commands: &[&str]) -> Result {
        commands.iter().try_for_each(|words| self.call(words).output().map(drop))
    }
}

/// Makes the files that [`COMMANDS`] name.
fn prepare(axis: &Axis, inputs: &Inputs) -> Result {
    let source = (axis.source)(inputs.size, 0);
    inputs.write("source", &source)?;
    inputs.write("session", files::session(files::every_question(&source))?)?;
    if axis.name != ERRORS {
        inputs.write("other", (axis.source)(inputs.size, 1))?;
        inputs.make(&["as SOURCE -o OBJECT", "as -c SOURCE -o RELOCATABLE", "as OTHER -o OTHER"])?;
        let entry = (&b"hipv4-amdgcn-amd-amdhsa--gfx908"[..], &inputs.read("object")?[..]);
        inputs.write("bundle", gfxasm_container::write_bundle(&[entry], 4096)?)?;
    }
    Ok(())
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
