//! `gfxasm diff`.

use std::io::Write;
use std::path::{Path, PathBuf};

use gfxasm_container::Selection;
use gfxasm_inspect::diff::{Build, Options, compare};
use gfxasm_inspect::json::Json;
use gfxasm_inspect::limits::DIFF_LINES;
use gfxasm_inspect::table::Page;

use crate::flags::{Choice, Jobs};
use crate::{Failure, Input, Objects, Outcome, Output, failure};

/// Compare the kernels of two builds; the exit status is 1 if they differ
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  gfxasm diff old.co new.co\n  gfxasm diff old/librocrand.so new/librocrand.so --mcpu gfx90a --summary"
)]
pub struct Args {
    /// The earlier build: a code object, a bundle, an archive or a host file
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// Only code objects that would run on this device
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    /// Only kernels and functions whose name matches, mangled or demangled (may be repeated)
    #[arg(long, value_name = "GLOB")]
    kernel: Vec<String>,
    /// Take instructions that differ only in the numbers of their registers for the same
    #[arg(long)]
    ignore_registers: bool,
    /// Leave the instruction diffs out
    #[arg(long)]
    summary: bool,
    /// How many unchanged lines to show around a change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3, conflicts_with = "summary")]
    context: usize,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    jobs: Jobs,
}

fn build<'a>(objects: &'a Objects<'a>, entries: Vec<&'a gfxasm_container::Entry>) -> Build<'a> {
    Build { name: objects.input.name(), file: objects.input.bytes(), container: &objects.container, entries }
}

pub fn run(args: Args) -> Outcome {
    if args.old == Path::new("-") && args.new == Path::new("-") {
        return Err(Failure::usage("only one of the two files can be standard input"));
    }
    let selection: Selection = Choice { kernel: args.kernel, object: None }.selection(args.mcpu.as_deref())?;
    let inputs = [Input::open(&args.old)?, Input::open(&args.new)?];
    let [old, new] = inputs.each_ref().map(|input| Objects::of(input, selection.clone(), args.jobs));
    let (old, new) = (old?, new?);
    // A kernel that only one build has is a difference, not a mistake.
    let (old_entries, new_entries) = match (old.chosen(), new.chosen()) {
        (Ok(entries), Err(_)) if selection.kernels.is_some() && has_code(&new, args.jobs) => (entries, Vec::new()),
        (Err(_), Ok(entries)) if selection.kernels.is_some() && has_code(&old, args.jobs) => (Vec::new(), entries),
        (old_entries, new_entries) => (old_entries?, new_entries?),
    };
    let options = Options {
        kernels: selection.kernels.as_ref(),
        ignores_registers: args.ignore_registers,
        context: (!args.summary).then_some(args.context),
        most_lines: DIFF_LINES,
        threads: args.jobs.threads(),
    };

    let mut out = Output::stdout()?;
    if args.json {
        let [old, new] = inputs.each_ref().map(|input| Json::from(input.name()));
        write!(out, "{{\"schema\": 1, \"old\": {old}, \"new\": {new}, \"changes\": [")?;
    }
    let (mut count, mut failed) = (0, false);
    compare(&[build(&old, old_entries), build(&new, new_entries)], &options, |group| -> Outcome {
        match group {
            Err(error) => {
                failed = true;
                failure::error(error);
            }
            Ok(group) if args.json => {
                for change in group.to_json() {
                    write!(out, "{}\n{change}", if count == 0 { "" } else { "," })?;
                    count += 1;
                }
            }
            Ok(group) => {
                let mut page = Page::new(out.wants_colour());
                group.write(&mut page);
                write!(out, "{}{}", if count == 0 { "" } else { "\n" }, page.text)?;
                for change in &group.changes {
                    page.text.clear();
                    change.write(&mut page);
                    out.write_all(page.text.as_bytes())?;
                }
                count += group.changes.len();
            }
        }
        Ok(())
    })?;
    if args.json {
        writeln!(out, "\n]}}")?;
    }
    out.finish()?;
    if count == 0 && !failed { Ok(()) } else { Err(Failure::Reported) }
}

/// Whether the file has readable code for the device, whatever its kernels are called.
fn has_code(objects: &Objects<'_>, jobs: Jobs) -> bool {
    let selection = Selection { kernels: None, ..objects.selection.clone() };
    Objects::of(objects.input, selection, jobs).is_ok_and(|objects| objects.chosen().is_ok())
}
