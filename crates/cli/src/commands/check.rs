//! `gfxasm check`.

mod sink;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use gfxasm_analysis::{Options, Rule, SourceError, output, rules};
use gfxasm_container::Container;
use gfxasm_inspect::table::counted;

use self::sink::{Format, Sink};
use super::assemble::{self, SourceFlags};
use crate::flags::{Choice, Jobs, TargetFlags};
use crate::objects::Objects;
use crate::{Context, Failure, Input, Outcome, Output, failure};

/// Find missing waits, hazards and wrong descriptors
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  gfxasm check kernel.s --mcpu gfx942\n  gfxasm check --fix kernel.s\n  \
    gfxasm check library.so --kernel 'gemm*' --sarif\n\n\
    The comment `; gfxasm-allow: RULE` on an instruction's line silences a rule there.")]
pub struct Args {
    /// Sources, code objects or containers, or - for standard input
    #[arg(required_unless_present = "list_rules", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    choice: Choice,
    /// Read bare instruction bytes, or hexadecimal text that spells them
    #[arg(long, requires = "mcpu", conflicts_with_all = ["kernel", "object", "fix"])]
    raw: bool,
    /// Leave a rule out (may be repeated)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<&'static Rule>,
    /// Also point out waits that are stricter than needed
    #[arg(long)]
    advice: bool,
    /// Add the missing waits and wait states to the source
    #[arg(long)]
    fix: bool,
    /// With --fix: where to write [default: the source itself]
    #[arg(short, long, value_name = "OUT", requires = "fix")]
    output: Option<PathBuf>,
    /// Write the findings as JSON
    #[arg(long, conflicts_with = "sarif")]
    json: bool,
    /// Write the findings as SARIF 2.1.0
    #[arg(long)]
    sarif: bool,
    /// List the rules
    #[arg(long, exclusive = true)]
    list_rules: bool,
    #[command(flatten)]
    jobs: Jobs,
}

/// A function's graph takes about this much memory for each byte of its code.
const HEAP_PER_BYTE: usize = 8;

fn parse_rule(name: &str) -> Result<&'static Rule, &'static str> {
    rules::named(name).ok_or("there is no such rule; `gfxasm check --list-rules` lists them")
}

fn refusal(error: SourceError, name: &str) -> Outcome {
    match error {
        SourceError::Assembly(assembly) => assemble::report(&assembly, true).and(Err(Failure::Reported)),
        SourceError::Object(why) => Err(why).in_file(name),
    }
}

/// A source has no NUL near its start, as every binary format has.
fn is_source(bytes: &[u8]) -> bool {
    Container::format_name(bytes).is_none() && !bytes[..bytes.len().min(256)].contains(&0)
}

impl Args {
    fn check_raw(&self, input: &Input, options: &Options, sink: &mut Sink) -> Outcome {
        let settings = self.source.options(input.name(), &self.target)?.settings;
        let spelled = gfxasm_disasm::parse_hex(input.bytes()).ok().filter(|bytes| !bytes.is_empty());
        let bytes = spelled.map_or(Cow::from(input.bytes()), Cow::from);
        let options = Options { wave: settings.stated_wave(), ..options.clone() };
        let report = gfxasm_analysis::check_raw(&bytes, settings.id, &options).in_file(input.name())?;
        sink.take(input.name(), input.name(), &report)
    }

    fn check_source(&self, input: &Input, options: &Options, sink: &mut Sink) -> Outcome {
        match gfxasm_analysis::check_source(input.bytes(), &self.source.options(input.name(), &self.target)?, options) {
            Ok((report, _)) if report.functions == 0 && options.kernels.is_some() => {
                Err("no function matches --kernel").in_file(input.name())
            }
            Ok((report, assembly)) => {
                assemble::report(&assembly, true)?;
                sink.take(input.name(), input.name(), &report)
            }
            Err(error) => refusal(error, input.name()),
        }
    }

    fn fix(&self, path: &Path, input: &Input, options: &Options, sink: &mut Sink) -> Outcome {
        let destination = self.output.as_deref().unwrap_or(path);
        let fixed =
            match gfxasm_analysis::fix(input.bytes(), &self.source.options(input.name(), &self.target)?, options) {
                Ok(fixed) => fixed,
                Err(error) => return refusal(error, input.name()),
            };
        if fixed.added > 0 || destination != path || path.as_os_str() == "-" {
            Output::save(destination, &fixed.source)?;
        }
        failure::note(format_args!("{}: added {}", input.name(), counted(fixed.added, "line")));
        sink.take(input.name(), input.name(), &fixed.report)
    }

    fn check_objects(&self, input: &Input, options: &Options, sink: &mut Sink) -> Outcome {
        let objects = Objects::of(input, self.choice.selection(self.target.mcpu.as_deref())?, self.jobs)?;
        let options = Options {
            processor: objects.read_as().map(|id| id.processor),
            wave: self.source.options(input.name(), &self.target)?.settings.stated_wave(),
            threads: objects.threads_in_each(),
            ..options.clone()
        };
        objects.for_each(
            HEAP_PER_BYTE,
            |object| gfxasm_analysis::check(&object.bytes, &options).in_file(objects.name(object.entry)),
            |entry, report| sink.take(input.name(), &objects.name(entry), &report),
        )
    }

    fn check(&self, path: &Path, options: &Options, sink: &mut Sink) -> Outcome {
        let input = Input::open(path)?;
        match (is_source(input.bytes()), self.fix) {
            _ if self.raw => self.check_raw(&input, options, sink),
            (true, true) => self.fix(path, &input, options, sink),
            (true, false) => self.check_source(&input, options, sink),
            (false, true) => Err("--fix needs a source; `gfxasm dis` writes one").in_file(input.name()),
            (false, false) => self.check_objects(&input, options, sink),
        }
    }
}

pub fn run(args: Args) -> Outcome {
    if args.list_rules {
        return Output::print(output::rule_tables());
    }
    let format = match (args.json, args.sarif) {
        (true, _) => Format::Json,
        (_, true) => Format::Sarif,
        _ => Format::Text,
    };
    let prints_source = args.fix && args.files.iter().any(|it| args.output.as_ref().unwrap_or(it).as_os_str() == "-");
    if args.output.is_some() && args.files.len() > 1 {
        return Err(Failure::usage("-o takes one source"));
    } else if prints_source && format != Format::Text {
        return Err(Failure::usage("the fixed source and the findings cannot both go to standard output: give -o"));
    }
    let pattern = args.choice.selection(None)?.kernels;
    let matches = pattern.as_ref().map(|pattern| |name: &[u8]| pattern.matches(name));
    let options = Options {
        allowed: args.allow.clone(),
        advice: args.advice,
        kernels: matches.as_ref().map(|matches| matches as _),
        threads: args.jobs.threads(),
        ..Options::default()
    };
    let (mut sink, mut has_failed) = (Sink::new(format, prints_source, args.fix)?, false);
    for path in &args.files {
        match args.check(path, &options, &mut sink) {
            Err(failure @ (Failure::Input(_) | Failure::Reported)) => has_failed |= failure.conclude() != 0,
            other => other?,
        }
    }
    sink.finish(has_failed)
}
