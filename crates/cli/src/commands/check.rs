//! `gfxasm check`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use gfxasm::{CheckOptions, Findings, FindingsFormat, FindingsWriter, Fixed, Loader};

use crate::flags::ReadingFlags;
use crate::{Destination, Failure, Outcome, failure, input};

/// Find missing waits, hazards and wrong descriptors
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  gfxasm check kernel.s --mcpu gfx942\n  gfxasm check --fix kernel.s\n  \
    gfxasm check edited.s --baseline shipped.co\n  \
    gfxasm check library.so --kernel 'gemm*' --sarif\n\n\
    The comment `; gfxasm-allow: RULE` on an instruction's line silences a rule there.")]
pub struct CheckCommand {
    /// Sources, code objects or containers, or - for standard input
    #[arg(required_unless_present = "list_rules", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleFlags,
    /// Report only what is new since OLD: anything that can be checked, or saved --json
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// Show every finding, not just the first few of each rule
    #[arg(short, long)]
    all: bool,
    /// Cure the errors in the source: missing waits, wait states and registers
    #[arg(long, conflicts_with = "raw")]
    fix: bool,
    /// With --fix: also act on warnings, which are not proven
    #[arg(long, requires = "fix")]
    fix_warnings: bool,
    /// With --fix: where to write [default: the source itself]
    #[arg(short, long, value_name = "OUT", requires = "fix")]
    output: Option<PathBuf>,
    /// Write the findings as JSON
    #[arg(long, conflicts_with = "sarif")]
    json: bool,
    /// Write the findings as SARIF 2.1.0
    #[arg(long)]
    sarif: bool,
    /// List the rules with their levels
    #[arg(long, exclusive = true)]
    list_rules: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

// Which rules apply, here and in an editor.
#[derive(clap::Args)]
pub struct RuleFlags {
    /// Leave a rule out (may be repeated)
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Also report, as errors, the lack of padding that only a compiler asks for
    #[arg(long)]
    strict: bool,
    /// Also point out waits that are stricter than needed
    #[arg(long)]
    advice: bool,
}

impl RuleFlags {
    pub fn options(&self) -> Outcome<CheckOptions> {
        let mut options = CheckOptions::default();
        (options.strict, options.advice) = (self.strict, self.advice);
        self.allow.iter().try_fold(&mut options, |options, rule| options.allow(rule))?;
        Ok(options)
    }
}

/// Where findings go: standard output, or standard error if that is taken. When their reader has gone they are dropped
/// and the check goes on, since they still decide the exit status.
struct FindingsOutput(Option<Destination>);

impl Write for FindingsOutput {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Some(stdout) => stdout.write_aside(text)?,
            None => failure::to_stderr(text),
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Has the document say so if a file could not be checked.
fn noted(writer: &mut FindingsWriter<impl Write>, path: &Path, outcome: Outcome) -> Outcome {
    match &outcome {
        Err(Failure::Job(error)) => writer.note_failure(&path.to_string_lossy(), error),
        Err(Failure::Input(message)) => writer.note_failure(&path.to_string_lossy(), message),
        _ => {}
    }
    outcome
}

impl CheckCommand {
    pub fn run(self) -> Outcome {
        if self.list_rules {
            return Destination::print(CheckOptions::rule_tables());
        }
        let prints_source = self.fix && self.files.iter().any(|path| self.destination(path) == "-");
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Failure::usage("-o takes one source"));
        } else if prints_source && (self.json || self.sarif) {
            return Err(Failure::usage("the fixed source and the findings cannot both go to standard output: give -o"));
        } else if self.baseline.as_ref().is_some_and(|old| old == "-" && self.files.contains(old)) {
            return Err(Failure::usage("only one of a file and its baseline can be standard input"));
        }
        let (loader, mut options, stdout) = (self.reading.loader()?, self.rules.options()?, Destination::stdout()?);
        options.fix_warnings = self.fix_warnings;
        let format = match (self.json, self.sarif) {
            (true, _) => FindingsFormat::Json,
            (_, true) => FindingsFormat::Sarif,
            _ if !prints_source && stdout.wants_colour() => FindingsFormat::ColouredText,
            _ => FindingsFormat::Text,
        };

        let mut out = BufWriter::with_capacity(1 << 16, FindingsOutput((!prints_source).then_some(stdout)));
        let mut writer = FindingsWriter::new(format, &mut out);
        if self.all {
            writer.show_all();
        }
        let has_baseline = failure::go_on_after_errors(&self.baseline, |path| {
            let baseline = input::open(&loader, path).and_then(|old| old.baseline(&options));
            noted(&mut writer, path, baseline.map(|baseline| options.baseline = Some(baseline)).map_err(Failure::from))
        })?;
        let files = if has_baseline { &self.files[..] } else { &[] };
        let is_complete = has_baseline
            & failure::go_on_after_errors(files, |path| {
                let outcome = self.check_file(&loader, path, &options, &mut writer);
                noted(&mut writer, path, outcome)
            })?;
        let errors = writer.finish()?;
        out.flush()?;
        if is_complete && errors == 0 { Ok(()) } else { Err(Failure::Reported) }
    }

    fn check_file(
        &self,
        loader: &Loader,
        path: &Path,
        options: &CheckOptions,
        writer: &mut FindingsWriter<impl Write>,
    ) -> Outcome {
        match self.fix {
            true => Ok(writer.write(&self.fix_file(loader, path, options)?)?),
            false => Ok(input::open(loader, path)?.check(options, |findings| writer.write(&findings))?),
        }
    }

    fn destination<'a>(&'a self, source: &'a Path) -> &'a Path {
        self.output.as_deref().unwrap_or(source)
    }

    /// Gives what is left to find.
    fn fix_file(&self, loader: &Loader, path: &Path, options: &CheckOptions) -> Outcome<Findings> {
        let input = input::open(loader, path)?;
        let Fixed { source, added, changed, remaining, .. } = input.fix(options)?;
        if added + changed > 0 || self.destination(path) != path || path == "-" {
            Destination::save(self.destination(path), source)?;
        }
        let also = if changed == 0 { String::new() } else { format!(" and changed {changed}") };
        failure::note(format_args!("{}: added {added} line{}{also}", input.name(), if added == 1 { "" } else { "s" }));
        Ok(remaining)
    }
}
