//! `gfxasm info`.

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use gfxasm_container::{Kind, Object};
use gfxasm_inspect::json::Json;
use gfxasm_inspect::table::Page;
use gfxasm_inspect::{Column, Detail, Row, Summary, json, listing, write_contents};

use crate::flags::{Choice, Jobs};
use crate::{Context, Failure, Input, Objects, Outcome, Output, failure};

/// The heap that a code object's metadata and its text take, for each byte of the object.
const HEAP_PER_BYTE: usize = 4;

/// Show the code objects and kernels in a file
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  gfxasm info librocsparse.so\n  gfxasm info librocsparse.so --mcpu gfx90a --kernel '*csrmv*' --sort vgprs"
)]
pub struct Args {
    /// A code object, a bundle, an archive or a host file, or - for standard input
    file: PathBuf,
    /// Only code objects that would run on this device; for one object, the processor to read it as
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    #[command(flatten)]
    choice: Choice,
    /// Show the kernels of every object, not the table of objects
    #[arg(short, long)]
    all: bool,
    /// The column to sort by: the largest first, but the lowest occupancy, and names by the alphabet
    #[arg(long, value_name = "COLUMN", value_parser = sort_keys())]
    sort: Option<String>,
    /// Reverse the order
    #[arg(short, long)]
    reverse: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Print the labels and instructions with their words: the listing in the object, or else one made from its code
    #[arg(long, conflicts_with_all = ["json", "sort", "reverse", "all"])]
    listing: bool,
    #[command(flatten)]
    jobs: Jobs,
}

fn sort_keys() -> PossibleValuesParser {
    PossibleValuesParser::new(Column::ALL.map(Column::name).into_iter().chain(["name", "kernels", "target"]))
}

pub fn run(args: Args) -> Outcome {
    let selection = args.choice.selection(args.mcpu.as_deref())?;
    let input = Input::open(&args.file)?;
    let objects = Objects::of(&input, selection, args.jobs)?;
    if args.listing {
        let object = objects.single()?;
        let summary = Summary::read(&object.bytes, objects.read_as().map(|id| id.processor));
        let text = summary.and_then(|summary| listing(&summary, objects.selection.kernels.as_ref()));
        return Output::print(harmless(&text.in_file(objects.name(object.entry))?));
    }
    let mut report = Report { out: Output::stdout()?, file: input.name(), is_json: args.json, count: 0 };
    let shows_kernels =
        args.all || objects.container.is_bare() || !args.choice.kernel.is_empty() || args.choice.object.is_some();
    let outcome =
        if shows_kernels { kernels(&args, &objects, &mut report) } else { contents(&args, &objects, &mut report) };
    report.finish().and(outcome)
}

/// An embedded listing can hold anything, and a terminal must not obey it.
fn harmless(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "\u{fffd}")
}

/// The output, which grows by an object at a time.
struct Report<'a> {
    out: Output,
    file: &'a str,
    is_json: bool,
    count: usize,
}

impl Report<'_> {
    fn add(&mut self, text: &str) -> Outcome {
        match (self.is_json, self.count) {
            (true, 0) => {
                write!(self.out, "{{\"schema\": 1, \"file\": {}, \"objects\": [\n{text}", Json::from(self.file))?
            }
            (true, _) => write!(self.out, ",\n{text}")?,
            (false, 0) => write!(self.out, "{text}")?,
            (false, _) => write!(self.out, "\n{text}")?,
        }
        self.count += 1;
        Ok(())
    }

    fn finish(mut self) -> Outcome {
        if self.is_json && self.count > 0 {
            writeln!(self.out, "\n]}}")?;
        }
        self.out.finish()
    }
}

fn contents(args: &Args, objects: &Objects<'_>, report: &mut Report<'_>) -> Outcome {
    let order: fn(&mut [Row<'_>]) = match args.sort.as_deref() {
        None => |_| (),
        Some("size") => |rows| rows.sort_by_key(|row| Reverse(row.entry.size)),
        Some("kernels") => |rows| rows.sort_by_key(|row| Reverse(row.kernel_count)),
        Some("target" | "name") => |rows| rows.sort_by_cached_key(|row| row.entry.label()),
        Some(key) => {
            return Err(Failure::usage(format!("--sort {key} is for kernels: add --all, --object N or --kernel GLOB")));
        }
    };
    let mut rows = Vec::new();
    objects.for_each_entry(0, Row::of, |_, row| {
        rows.push(row);
        Ok(())
    })?;
    if rows.is_empty() {
        return Err(objects.nothing_chosen());
    }
    order(&mut rows);
    if args.reverse {
        rows.reverse();
    }
    if args.json {
        rows.iter().try_for_each(|row| {
            report.add(&row.to_json(&objects.container).and(json! {"kernels": Json::Null}).to_string())
        })?;
    } else {
        let mut page = Page::new(report.out.wants_colour());
        write_contents(&mut page, report.file, &objects.container, &rows);
        report.add(&page.text)?;
    }
    let errors: Vec<String> =
        rows.iter().filter_map(|row| Some(format!("{}: {}", objects.name(row.entry), row.error()?))).collect();
    errors.iter().for_each(failure::error);
    if errors.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

fn kernels(args: &Args, objects: &Objects<'_>, report: &mut Report<'_>) -> Outcome {
    let column = Column::ALL.into_iter().find(|column| args.sort.as_deref() == Some(column.name()));
    if let Some(key) = args.sort.as_deref().filter(|&key| column.is_none() && key != "name") {
        return Err(Failure::usage(format!(
            "--sort {key} is for the table of objects, and this is a table of kernels"
        )));
    }
    let (is_coloured, pattern) = (report.out.wants_colour(), objects.selection.kernels.as_ref());
    let describe = |object: &Object<'_>| {
        let name = objects.name(object.entry);
        let mut summary = Summary::read(&object.bytes, objects.read_as().map(|id| id.processor)).in_file(&name)?;
        let kernel_count = summary.identity.target.map(|_| summary.kernels.len());
        summary.kernels.retain(|kernel| pattern.is_none_or(|pattern| pattern.matches(kernel.entry.name)));
        match column {
            Some(column) => summary.sort_by(column),
            None if args.sort.is_some() => summary.sort_by_name(),
            None => {}
        }
        if args.reverse {
            summary.kernels.reverse();
        }
        let mut page = Page::new(is_coloured);
        if args.json {
            let row = Row { entry: object.entry, kind: Kind::Code, identity: Some(summary.identity), kernel_count };
            page.text = row
                .to_json(&objects.container)
                .and(json! {"kernels": summary.kernels_to_json().collect::<Json>()})
                .to_string();
        } else {
            summary.write(&mut page, &name, if pattern.is_some() { Detail::Everything } else { Detail::Table });
        }
        Ok((page.text, summary.warnings))
    };
    objects.for_each(HEAP_PER_BYTE, describe, |entry, (text, warnings)| {
        warnings.iter().for_each(|warning| failure::warning(format_args!("{}: {warning}", objects.name(entry))));
        report.add(&text)
    })
}
