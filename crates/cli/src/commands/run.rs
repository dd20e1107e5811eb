//! `gfxasm run`.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use gfxasm::{Buffer, ElementType, FindingsFormat, FindingsWriter, Input, Launch, Run, RunOptions};

use crate::flags::{ChoiceFlags, SourceFlags, parse_number, set_mcpu};
use crate::{Destination, Failure, Outcome, failure, input, progress, signals};

/// Run a kernel on the CPU
#[derive(clap::Parser)]
#[command(after_help = "Each ARG is one explicit argument of the kernel, in order:\n  \
    i32:-5  u64:0  f32:1.5  hex:00ff   a value; u64:0 is also a null pointer\n  \
    a.npy, or any other file           a buffer with that array, or those bytes\n  \
    zeros:f32:1024  array:i32:1,2,3    a new buffer\n  \
    random:f16:64x64  random:u8:9:0..4 the same on every run\n  \
    lds:1024                           OpenCL's local pointer, with its bytes\n\
    Types: i8 to i64, u8 to u64, f16, bf16, f32, f64, fp8, bf8, fp8fnuz, bf8fnuz\n\n\
    Examples:\n  gfxasm run saxpy.s --groups 4 --threads 256 x.npy zeros:f32:1024 f32:2 i32:1024 -o out\n  \
    gfxasm run edited.s --against recorded.launch")]
pub struct RunCommand {
    /// A source, a code object, a container or a recorded launch; or - for standard input
    file: PathBuf,
    /// The kernel's arguments
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,
    /// How many work-groups to run
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_sizes)]
    groups: Option<[u32; 3]>,
    /// The size of one work-group
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_sizes)]
    threads: Option<[u32; 3]>,
    /// Dynamic LDS, beyond the kernel's fixed size
    #[arg(long, value_name = "BYTES", value_parser = parse_number)]
    lds: Option<u64>,
    /// Pack the arguments in order whatever the metadata says, so that several can fill a structure
    #[arg(long)]
    packed: bool,
    /// What the buffer of one argument holds, or all that came as bare bytes (may be repeated)
    #[arg(long = "type", value_name = "[POSITION=]TYPE", value_parser = parse_type)]
    types: Vec<(Option<usize>, ElementType)>,
    /// Write each buffer, as the kernel left it, to DIR/POSITION.npy
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Stop with an error once all waves together have run more instructions [default: 2^36]
    #[arg(long, value_name = "N", value_parser = parse_number)]
    max_steps: Option<u64>,
    /// Round in matrix instructions as hardware does, which is much slower
    #[arg(long)]
    exact_matrices: bool,
    /// Take the sizes, arguments and memory from a recorded launch
    #[arg(long, value_name = "LAUNCH", conflicts_with_all = ["arguments", "packed"])]
    replay: Option<PathBuf>,
    /// Save the code and its arguments as a recorded launch
    #[arg(long, value_name = "LAUNCH")]
    record: Option<PathBuf>,
    #[command(flatten)]
    sanitizing: SanitizingFlags,
    #[command(flatten)]
    watching: WatchingFlags,
    #[command(flatten)]
    comparing: ComparingFlags,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Finding faults")]
struct SanitizingFlags {
    /// Find missing waits, races, and values that were never written
    #[arg(long)]
    sanitize: bool,
    /// Leave a rule out (may be repeated)
    #[arg(long, value_name = "RULE", value_delimiter = ',', requires = "sanitize")]
    allow: Vec<String>,
    /// Show every finding, not just the first few of each rule
    #[arg(short, long, requires = "sanitize")]
    all: bool,
    /// Write the findings as JSON
    #[arg(long, requires = "sanitize", conflicts_with_all = ["sarif", "trace", "print"])]
    json: bool,
    /// Write the findings as SARIF 2.1.0
    #[arg(long, requires = "sanitize", conflicts_with_all = ["trace", "print"])]
    sarif: bool,
}

impl SanitizingFlags {
    /// Whether standard output is for a program.
    fn writes_document(&self) -> bool {
        self.json || self.sarif
    }

    fn print(&self, run: &Run) -> Outcome {
        let Some(findings) = &run.findings else { return Ok(()) };
        let (mut stdout, mut text) = (Destination::stdout()?, Vec::new());
        let format = match (self.json, self.sarif) {
            (true, _) => FindingsFormat::Json,
            (_, true) => FindingsFormat::Sarif,
            _ if stdout.wants_colour() => FindingsFormat::ColouredText,
            _ => FindingsFormat::Text,
        };
        let mut writer = FindingsWriter::new(format, &mut text);
        if self.all {
            writer.show_all();
        }
        writer.write(findings)?;
        run.fault.iter().for_each(|fault| writer.note_failure(findings.name(), fault));
        writer.finish()?;
        Ok(stdout.write_aside(&text)?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Looking inside")]
struct WatchingFlags {
    /// Write each instruction's counts for `gfxasm report`, and show the worst places
    #[arg(long, value_name = "OUT.json")]
    profile: Option<PathBuf>,
    /// List the instructions that ran and that the emulator only approximates
    #[arg(long)]
    approximations: bool,
    /// Show each instruction of one wave, with the values that it wrote
    #[arg(long)]
    trace: bool,
    /// Show registers or LDS of one wave before a line or label, as in 42=v[4:7]:f16,lds[0:63]:f32 (may be repeated)
    #[arg(long, value_name = "PLACE=WHAT")]
    print: Vec<String>,
    /// The work-group and wave that --trace and --print show [default: 0:0]
    #[arg(long, value_name = "X[,Y[,Z]][:WAVE]", value_parser = parse_wave)]
    watch: Option<([u32; 3], u32)>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
struct ComparingFlags {
    /// Also run another build on the same arguments, and compare every buffer
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// The other build's target [default: the same]
    #[arg(long, value_name = "TARGET-ID", requires = "against")]
    against_mcpu: Option<String>,
    /// The other build's kernel [default: the same, or its only one]
    #[arg(long, value_name = "GLOB", requires = "against")]
    against_kernel: Option<String>,
    /// Let floats differ by this share of the other build's value
    #[arg(long, value_name = "SHARE", requires = "against")]
    rtol: Option<f64>,
    /// Let floats differ by this much more
    #[arg(long, value_name = "AMOUNT", requires = "against")]
    atol: Option<f64>,
}

fn parse_dimensions(text: &str, missing: u32) -> Result<[u32; 3], String> {
    let (mut dimensions, parts) = ([missing; 3], Vec::from_iter(text.split(',')));
    let used = dimensions.get_mut(..parts.len()).ok_or("there are at most three dimensions")?;
    for (dimension, part) in used.iter_mut().zip(parts) {
        *dimension = parse_number(part.trim())?.try_into().map_err(|_| format!("{part} needs more than 32 bits"))?;
    }
    Ok(dimensions)
}

fn parse_sizes(text: &str) -> Result<[u32; 3], String> {
    parse_dimensions(text, 1)
}

fn parse_wave(text: &str) -> Result<([u32; 3], u32), String> {
    let (group, wave) = text.split_once(':').unwrap_or((text, "0"));
    Ok((parse_dimensions(group, 0)?, wave.parse().map_err(|_| "expected the number of a wave after the colon")?))
}

fn parse_type(text: &str) -> Result<(Option<usize>, ElementType), String> {
    let (position, name) = text.split_once('=').map_or((None, text), |(position, name)| (Some(position), name));
    let position = position.map(str::parse).transpose().map_err(|_| "expected an argument's position before =")?;
    Ok((position, ElementType::named(name).ok_or("expected a type such as f32, bf16 or u8")?))
}

impl RunCommand {
    pub fn run(self) -> Outcome {
        let inputs = [Some(&self.file), self.comparing.against.as_ref(), self.replay.as_ref()];
        if inputs.iter().flatten().filter(|path| **path == Path::new("-")).count() > 1 {
            return Err(Failure::usage("only one file can be standard input"));
        } else if [&self.output, &self.record, &self.watching.profile]
            .iter()
            .any(|it| it.as_deref() == Some(Path::new("-")))
        {
            return Err(Failure::usage("standard output shows the run, so -o, --record and --profile need a name"));
        }
        let input = input::open(&self.choice.narrow(self.source.loader()?), &self.file)?;
        let options = self.options()?;
        let mut launch = self.launch(&input, options.against.as_ref())?;
        if let Some(path) = &self.record {
            Destination::create(path)?.fill(|out| input.record(&mut launch, out))?;
        }
        let run = signals::with_interrupt_deferred(|| match input.run_until_fault(&mut launch, &options)? {
            ref run @ Run { fault: Some(ref fault), .. } => {
                self.sanitizing.print(run)?;
                failure::diagnostics(fault.diagnostics());
                Err(Failure::Reported)
            }
            run => Ok(run),
        })?;
        self.save(&launch, &run)?;
        match self.summary(&launch, &run, &options) {
            summary if self.sanitizing.writes_document() => failure::to_stderr(summary.as_bytes()),
            summary => Destination::print_aside(summary)?,
        }
        self.sanitizing.print(&run)?;
        failure::diagnostics(&Vec::from_iter(run.differences.iter().map(|it| it.diagnostic.clone())));
        let has_errors = run.findings.is_some_and(|findings| findings.errors() > 0);
        if run.differences.is_empty() && !has_errors { Ok(()) } else { Err(Failure::Reported) }
    }

    fn options(&self) -> Outcome<RunOptions> {
        let (mut options, watching, comparing) = (RunOptions::default(), &self.watching, &self.comparing);
        options.max_steps = self.max_steps.unwrap_or(options.max_steps);
        options.sanitize = self.sanitizing.sanitize;
        self.sanitizing.allow.iter().try_fold(&mut options, |options, rule| options.allow(rule))?;
        options.exact_matrices = self.exact_matrices;
        (options.profile, options.approximations) = (watching.profile.is_some(), watching.approximations);
        (options.trace, options.prints) = (watching.trace, watching.print.clone());
        (options.watched_group, options.watched_wave) = watching.watch.unwrap_or_default();
        options.relative_tolerance = comparing.rtol.unwrap_or(0.0);
        options.absolute_tolerance = comparing.atol.unwrap_or(0.0);
        if let Some(path) = &comparing.against {
            let choice = ChoiceFlags { kernel: Vec::from_iter(comparing.against_kernel.clone()), ..self.choice };
            let mut loader = choice.narrow(self.source.loader()?);
            comparing.against_mcpu.iter().try_for_each(|text| set_mcpu(loader.assembler(), text))?;
            options.against = Some(input::open(&loader, path)?);
        }
        let stdout = std::sync::Arc::new(Mutex::new(Destination::stdout()?));
        let print = move |text: &[u8]| {
            stdout.lock().is_ok_and(|mut out| out.write_all(text).and_then(|()| out.flush()).is_ok())
        };
        let trace = print.clone();
        options.on_trace(move |text| trace(text.as_bytes()));
        options
            .on_print(move |text, is_error| if is_error { crate::failure::to_stderr(text) } else { _ = print(text) });
        options.on_progress(|done, all| {
            progress::show((done as usize, all as usize), (done, all));
            !signals::is_interrupted()
        });
        Ok(options)
    }

    /// Without arguments, a recorded launch among the inputs is replayed.
    fn launch(&self, input: &Input, other: Option<&Input>) -> Outcome<Launch<'static>> {
        let recorded = match &self.replay {
            Some(path) => {
                let unknown = || Failure::input(format_args!("{}: this is not a recorded launch", path.display()));
                Some(input::open(&gfxasm::Loader::new(), path)?.recorded_launch()?.ok_or_else(unknown)?)
            }
            None if !self.arguments.is_empty() => None,
            None => [input].into_iter().chain(other).find_map(|it| it.recorded_launch().transpose()).transpose()?,
        };
        let sized = || self.groups.zip(self.threads).map(|(groups, threads)| Launch::new(groups, threads));
        let needed = || Failure::usage("--groups and --threads must say how many work-groups to run, and of what size");
        let mut launch = recorded.or_else(sized).ok_or_else(needed)?;
        (launch.groups, launch.threads) =
            (self.groups.unwrap_or(launch.groups), self.threads.unwrap_or(launch.threads));
        (launch.lds_bytes, launch.is_packed) = (self.lds.unwrap_or(launch.lds_bytes), self.packed);
        self.arguments.iter().try_fold(&mut launch, Launch::parse)?;
        for &(position, element) in &self.types {
            let is_bare = |buffer: &Buffer| !buffer.has_type() && buffer.bytes().len().is_multiple_of(element.size());
            let meant = match position {
                Some(position) => vec![launch.buffer_of(position)?],
                None => launch.buffers_mut().iter_mut().filter(|buffer| is_bare(buffer)).collect(),
            };
            meant.into_iter().try_for_each(|buffer| buffer.set_element_type(element).map(drop))?;
        }
        Ok(launch)
    }

    /// No file gets its name before all are written.
    fn save(&self, launch: &Launch, run: &Run) -> io::Result<()> {
        let profile = self.watching.profile.iter().zip(&run.profile).map(|(path, profile)| {
            let mut file = Destination::create(path)?;
            file.write_all(profile.to_json().as_bytes()).map(|()| file)
        });
        let Some(directory) = &self.output else { return Destination::finish_together(profile) };
        let buffers = launch.buffers().iter().map(|buffer| {
            let stem = buffer.position().map_or(format!("{:#x}", buffer.address()), |position| position.to_string());
            let mut file = Destination::create(directory.join(stem + ".npy"))?;
            buffer.write_npy(&mut file).map(|()| file)
        });
        let new_directories = Vec::from_iter(directory.ancestors().take_while(|it| !it.exists()));
        let refusal = |error| io::Error::other(format!("cannot make {}: {error}", directory.display()));
        let made = fs::create_dir_all(directory).map_err(refusal);
        let written = made.and_then(|()| Destination::finish_together(profile.chain(buffers)));
        written.inspect_err(|_| new_directories.into_iter().for_each(|it| _ = fs::remove_dir(it)))
    }

    fn summary(&self, launch: &Launch, run: &Run, options: &RunOptions) -> String {
        let mut text = String::new();
        let mut line = |line: std::fmt::Arguments| _ = writeln!(text, "{line}");
        let written = Vec::from_iter(launch.buffers().iter().filter(|buffer| buffer.was_written()));
        if self.output.is_none() {
            line(format_args!("{run}{}", if written.is_empty() { ", and wrote to no buffer" } else { "" }));
            written.iter().for_each(|buffer| line(format_args!("{}: {buffer}", buffer.name())));
        }
        run.profile.iter().for_each(|profile| line(format_args!("{profile}")));
        match &run.approximations[..] {
            _ if !options.approximations => {}
            [] => line(format_args!("no instruction that ran is approximate")),
            names => line(format_args!("approximate: {}", names.join(", "))),
        }
        if let Some(other) = options.against.as_ref().filter(|_| run.differences.is_empty()) {
            line(format_args!("every buffer agrees with {}'s", other.name()));
        }
        text
    }
}
