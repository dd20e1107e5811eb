//! `gfxasm as`, and what the other commands that assemble share with it.

use std::borrow::Cow;
use std::io::IsTerminal;
use std::path::PathBuf;

use gfxasm_asm::{Assembly, Options, Product};
use gfxasm_syntax::Cursor;
use gfxasm_syntax::expr::{NoSymbols, parse_constant};
use gfxasm_target::{Abi, Settings, Triple};

use crate::flags::TargetFlags;
use crate::{Failure, Input, Outcome, Output, failure, output};

/// Assemble a source file into a code object
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm as kernel.s -o kernel.co")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Write a relocatable object, without linking it
    #[arg(short = 'c', long)]
    relocatable: bool,
    /// Write the bare bytes of the code
    #[arg(long, conflicts_with_all = ["relocatable", "embed_listing", "debug"])]
    raw: bool,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    source: SourceFlags,
    /// Add line tables that lead back to this source
    #[arg(short = 'g', long)]
    debug: bool,
    /// Turn a branch that is out of range into a jump through these two free SGPRs
    #[arg(long, value_name = "s[N:N+1]", value_parser = parse_register_pair)]
    relax_branches: Option<u16>,
    /// Also write the labels and instructions, with their words, to this file
    #[arg(long, value_name = "FILE")]
    listing: Option<PathBuf>,
    /// Put that listing in the section .AMDGPU.disasm
    #[arg(long)]
    embed_listing: bool,
    /// Treat warnings as errors
    #[arg(long)]
    fatal_warnings: bool,
}

// What a source needs beside its target.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct SourceFlags {
    /// Look for included files here too (may be repeated)
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_directories: Vec<PathBuf>,
    /// Define a symbol; without a value it is 1 (may be repeated)
    #[arg(short = 'D', long = "defsym", value_name = "NAME=VALUE", value_parser = parse_definition)]
    definitions: Vec<(String, i64)>,
    /// The triple, where the source does not state it [default: amdgcn-amd-amdhsa]
    #[arg(long, value_name = "TRIPLE")]
    triple: Option<String>,
    /// The HSA code object version, from 2 to 6, where the source does not state it
    #[arg(long, value_name = "N", value_parser = parse_version)]
    code_object_version: Option<u8>,
}

impl SourceFlags {
    /// The options with which `as` would read the source `name`.
    pub fn options(&self, name: &str, target: &TargetFlags) -> Outcome<Options> {
        let mut options = Options::new(name);
        let named_triple = target.mcpu.as_deref().and_then(|id| Triple::split_target(id).ok()).map(|it| it.0);
        let triple = self.triple.as_deref().map(Triple::parse).transpose().map_err(Failure::usage)?.or(named_triple);
        options.states_triple = triple.is_some();
        options.settings = Settings::new(triple.unwrap_or(options.settings.triple), target.target_id()?);

        if let Some(error) = options.settings.apply_attributes(&target.mattr.join(",")).first() {
            return Err(Failure::usage(format!("--mattr: {error}")));
        }
        if let Some(wave) = target.wave {
            let processor = options.settings.processor();
            if options.settings.has_processor && !processor.has_wave(wave) {
                return Err(Failure::usage(format!("--wave: {}", gfxasm_target::Error::LacksWave(processor, wave))));
            }
            options.settings.set_wave(wave);
        }
        if let Some(version) = self.code_object_version {
            (options.settings.code_object_version, options.states_version) = (version, true);
        }
        options.include_directories.clone_from(&self.include_directories);
        options.definitions.clone_from(&self.definitions);
        Ok(options)
    }
}

pub fn parse_definition(text: &str) -> Result<(String, i64), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    let mut cursor = Cursor::new(value.trim().as_bytes());
    match parse_constant(&mut cursor, &mut NoSymbols) {
        Ok(value) if cursor.at_end() && !name.is_empty() => Ok((name.into(), value)),
        _ => Err(format!("`{text}` is not a name, `=` and a number")),
    }
}

pub fn parse_version(text: &str) -> Result<u8, String> {
    let known = text.parse().ok().filter(|version| Abi::VERSIONS.contains(version));
    known.ok_or_else(|| format!("the code object versions are {} to {}", Abi::VERSIONS.start(), Abi::VERSIONS.end()))
}

fn parse_register_pair(text: &str) -> Result<u16, &'static str> {
    let numbers = || {
        let (first, second) = text.strip_prefix("s[")?.strip_suffix(']')?.split_once(':')?;
        Some((first.trim().parse::<u16>().ok()?, second.trim().parse::<u16>().ok()?))
    };
    let pair = numbers().filter(|&(first, second)| first % 2 == 0 && second == first + 1 && second < 106);
    pair.map(|pair| pair.0).ok_or("expected two SGPRs that start at an even number, such as s[20:21]")
}

/// The directory that debug information gives as the base of relative paths.
pub fn working_directory() -> String {
    std::env::current_dir().map(|path| path.to_string_lossy().into()).unwrap_or_default()
}

/// Text from a source, without what the stream would obey if it is a terminal.
pub fn fit_for<'a>(stream: &impl IsTerminal, text: &'a [u8]) -> Cow<'a, [u8]> {
    if stream.is_terminal() { without_controls(text).into_bytes().into() } else { text.into() }
}

fn without_controls(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace(|it: char| it.is_control() && it != '\t' && it != '\n', "\u{fffd}")
}

/// Prints what the source printed and the diagnostics. Fails if there was an error.
pub fn report(assembly: &Assembly, output_is_stdout: bool) -> Outcome {
    if !assembly.diagnostics.is_empty() {
        let coloured = output::wants_colour(&std::io::stderr());
        for batch in assembly.diagnostics.chunks(256) {
            failure::to_stderr(batch.iter().map(|diagnostic| diagnostic.render(coloured)).collect::<String>());
        }
    }
    match &assembly.printed[..] {
        [] => {}
        printed if output_is_stdout => failure::to_stderr(fit_for(&std::io::stderr(), printed)),
        printed => Output::print_aside(fit_for(&std::io::stdout(), printed))?,
    }
    if assembly.failed { Err(Failure::Reported) } else { Ok(()) }
}

pub fn run(args: Args) -> Outcome {
    let input = Input::open(&args.file)?;
    let mut options = args.source.options(input.name(), &args.target)?;
    options.product = match (args.raw, args.relocatable) {
        (true, _) => Product::Raw,
        (_, true) => Product::Relocatable,
        _ => Product::Loadable,
    };
    if args.debug {
        options.debug.generate = true;
        options.debug.compilation_directory = working_directory();
    }
    options.relax_branches = args.relax_branches;
    (options.listing, options.embed_listing) = (args.listing.is_some(), args.embed_listing);
    options.warnings_are_errors = args.fatal_warnings;
    let assembly = gfxasm_asm::assemble(input.bytes(), &options);
    report(&assembly, args.output.as_os_str() == "-")?;
    match &args.listing {
        Some(path) if path.as_os_str() == "-" => Output::print_aside(&assembly.listing)?,
        Some(path) => Output::save(path, &assembly.listing)?,
        None => {}
    }
    Output::save(&args.output, &assembly.output)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_terminal_gets_lines_and_tabs_but_no_escapes() {
        assert_eq!(super::without_controls(b"\ta\x1b[2J\xc2\x9b\n"), "\ta\u{fffd}[2J\u{fffd}\n");
    }
}
