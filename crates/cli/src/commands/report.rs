//! `gfxasm report`.

use std::io::Write;
use std::path::{Path, PathBuf};

use gfxasm_codeobj::Printable;
use gfxasm_container::Object;
use gfxasm_report::limits::CODE_SIZE;
use gfxasm_report::{SourceFiles, Subject, code_size, write_end, write_start};

use crate::flags::{Choice, Jobs};
use crate::{Failure, Input, Objects, Outcome, Output, failure};

/// The heap that a code object's analysis and its part of the page take, for each byte of the object.
const HEAP_PER_BYTE: usize = 16;

/// Write a page to explore the kernels in a file
#[derive(clap::Parser)]
#[command(after_help = "Examples:
  gfxasm report kernel.co -o kernel.html
  gfxasm report librocsparse.so --mcpu gfx90a --kernel '*csrmv*' -o csrmv.html
  gfxasm report kernel.co --kernel saxpy --dot | dot -Tsvg > saxpy.svg")]
pub struct Args {
    /// A code object, a bundle, an archive or a host file, or - for standard input
    file: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT", required_unless_present = "dot")]
    output: Option<PathBuf>,
    /// Only code objects that would run on this device; for one object, the processor to read it as
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    #[command(flatten)]
    choice: Choice,
    /// Write the control-flow graphs for Graphviz, and no page
    #[arg(long)]
    dot: bool,
    /// Read source files from here too, beside the current directory and that of FILE (may be repeated)
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    /// Show the names and line numbers of source files, but none of their text
    #[arg(long, conflicts_with = "source_dir")]
    no_source: bool,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Outcome {
    let selection = args.choice.selection(args.mcpu.as_deref())?;
    let sources = source_files(&args)?;
    let input = Input::open(&args.file)?;
    let objects = Objects::of(&input, selection, args.jobs)?;
    let code_size = measure(&objects)?;

    let mut out = Output::create_or_stdout(args.output.as_deref())?;
    let (mut entries, mut is_started, mut is_empty) = (Vec::new(), args.dot, true);
    let threads = objects.threads_in_each();
    let describe = |object: &Object<'_>| {
        let name = objects.name(object.entry);
        let subject = Subject {
            bytes: &object.bytes,
            read_as: objects.read_as().map(|id| id.processor),
            number: object.entry.number,
            name: if objects.container.is_bare() { "" } else { &name },
            kernels: objects.selection.kernels.as_ref(),
            threads,
        };
        let part = if args.dot { subject.graphs() } else { subject.page(&sources, code_size) };
        part.map_err(|why| Failure::input(format!("{name}: {why}")))
    };
    let outcome = objects.for_each(HEAP_PER_BYTE, describe, |entry, part| {
        part.warnings.iter().for_each(|warning| failure::warning(format_args!("{}: {warning}", objects.name(entry))));
        if !part.text.is_empty() && !std::mem::replace(&mut is_started, true) {
            write_start(&mut out)?;
        }
        is_empty &= part.text.is_empty();
        entries.extend(part.entries);
        Ok(out.write_all(part.text.as_bytes())?)
    });
    // An object that cannot be read has had its error, and the others are still worth a page.
    match outcome {
        Ok(()) if is_empty && objects.selection.kernels.is_some() => return Err(objects.nothing_chosen()),
        Ok(()) if is_empty => return Err(Failure::input(format!("{}: there is no code to show", input.name()))),
        Ok(()) => {}
        Err(Failure::Reported) if !is_empty => {}
        Err(failure) => return Err(failure),
    }
    if !args.dot {
        write_end(&mut out, input.name().rsplit('/').next().unwrap_or_default(), entries)?;
    }
    if let ([first, others @ ..], false) = (&sources.missing()[..], args.no_source) {
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let cure = "--source-dir DIR says where source files may be read";
        failure::note(format_args!("the page has line numbers but no text for {}{others}; {cure}", Printable(first)));
    }
    out.finish().and(outcome)
}

fn source_files(args: &Args) -> Outcome<SourceFiles> {
    let mut sources = SourceFiles::default();
    if !args.no_source {
        // Standard input has no directory, and the current one may be gone.
        [Path::new(".")].into_iter().chain(args.file.parent()).for_each(|near| drop(sources.allow(near)));
    }
    for directory in &args.source_dir {
        let refusal = |error| Failure::usage(format!("--source-dir {}: {error}", directory.display()));
        sources.search(directory).map_err(refusal)?;
    }
    Ok(sources)
}

/// The bytes of code that are chosen. Too many are refused before any is analysed.
fn measure(objects: &Objects<'_>) -> Outcome<usize> {
    let mut total = 0usize;
    let size = |object: &Object<'_>| code_size(&object.bytes, objects.selection.kernels.as_ref());
    objects.for_each_entry(0, size, |_, size| {
        total = total.saturating_add(size);
        if total <= CODE_SIZE {
            return Ok(());
        }
        Err(Failure::input(format!(
            "{}: more than {} MiB of code is too much for one report; choose with --kernel GLOB, --mcpu TARGET-ID or \
             --object N",
            objects.input.name(),
            CODE_SIZE >> 20
        )))
    })?;
    Ok(total)
}
