//! `gfxasm mc`: llvm-mc's command line.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm_asm::{Dialect, Options, Product, Severity};
use gfxasm_target::{Error, Processor, Settings, TargetId, Triple};

use super::assemble::{fit_for, parse_definition, parse_version, report, working_directory};
use crate::llvm_flags::{Flag, Tool, Word};
use crate::{Failure, Input, Outcome, Output, failure};

#[derive(Clone, Copy)]
pub enum Key {
    Output,
    Triple,
    Arch,
    Processor,
    Attributes,
    FileType,
    ShowEncoding,
    Assemble,
    Disassemble,
    Hex,
    Include,
    Define,
    CodeObjectVersion,
    Debug,
    DwarfVersion,
    CompilationDirectory,
    PrefixMap,
    MainFileName,
    NoExecutableStack,
    NoWarnings,
    FatalWarnings,
    MacroDepth,
    /// Flags that make no difference on this target in llvm-mc either.
    NoEffect,
    Version,
}

pub const TOOL: Tool<Key> = Tool {
    about: "llvm-mc for amdgcn, with its flags and output",
    example: "gfxasm mc -triple=amdgcn -mcpu=gfx942 -show-encoding kernel.s",
    groups_letters: false,
    flags: &[
        Flag::value(Key::Output, &["o"], "FILE", "Where to write [default: standard output]"),
        Flag::value(Key::Triple, &["triple"], "TRIPLE", "The triple, such as amdgcn-amd-amdhsa"),
        Flag::value(Key::Arch, &["arch"], "NAME", "The architecture, which is amdgcn"),
        Flag::value(Key::Processor, &["mcpu"], "NAME", "The processor; -mcpu=help lists them"),
        Flag::value(Key::Attributes, &["mattr"], "FEATURES", "Features, such as +wavefrontsize64,-xnack"),
        Flag::value(Key::FileType, &["filetype"], "asm|obj|null", "What to write [default: asm]"),
        Flag::optional(Key::ShowEncoding, &["show-encoding"], "BOOL", "Print each instruction's bytes"),
        Flag::switch(Key::Assemble, &["assemble"], "Read assembly source (the default)"),
        Flag::switch(Key::Disassemble, &["disassemble"], "Read bytes written as numbers, and print instructions"),
        Flag::switch(Key::Hex, &["hex"], "With -disassemble, read pairs of hexadecimal digits"),
        Flag::joined(Key::Include, &["I"], "DIR", "Look for included files here too"),
        Flag::value(Key::Define, &["defsym"], "NAME=VALUE", "Define a symbol"),
        Flag::value(Key::CodeObjectVersion, &["amdhsa-code-object-version"], "N", "The HSA code object version"),
        Flag::switch(Key::Debug, &["g"], "Add debug information about the source"),
        Flag::value(Key::DwarfVersion, &["dwarf-version"], "N", "The DWARF version, from 2 to 5 [default: 4]"),
        Flag::value(
            Key::CompilationDirectory,
            &["fdebug-compilation-dir"],
            "DIR",
            "The directory in debug information",
        ),
        Flag::value(
            Key::PrefixMap,
            &["fdebug-prefix-map"],
            "OLD=NEW",
            "Replace the start of paths in debug information",
        ),
        Flag::value(Key::MainFileName, &["main-file-name"], "NAME", "The source's name in debug information"),
        Flag::switch(Key::NoExecutableStack, &["no-exec-stack"], "Add a .note.GNU-stack section"),
        Flag::switch(Key::NoWarnings, &["no-warn", "W"], "Print no warnings"),
        Flag::switch(Key::FatalWarnings, &["fatal-warnings"], "Treat warnings as errors"),
        Flag::value(Key::MacroDepth, &["asm-macro-max-nesting-depth"], "N", "Accepted; macros may nest 256 deep"),
        Flag::switch(
            Key::NoEffect,
            &["position-independent", "large-code-model", "print-imm-hex", "no-deprecated-warn"],
            "Accepted; as in llvm-mc, they change nothing on this target",
        ),
        Flag::switch(Key::Version, &["version"], "Print the version"),
    ],
};

/// Tools match on this text in debug information.
const PRODUCER: &str = "llvm-mc (based on LLVM 22.1.8)";

/// What a stand-in says to `--version`. Build scripts look for LLVM's version and the target's name in it.
pub fn version_text(tool: &str) -> String {
    format!("gfxasm {}, compatible with {tool} version 22.1.8\nTarget: amdgcn-amd-amdhsa\n", env!("CARGO_PKG_VERSION"))
}

#[derive(Default)]
struct Call {
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    triple: Option<String>,
    processor: String,
    attributes: Vec<String>,
    file_type: Option<String>,
    encodings: bool,
    disassembles: bool,
    packed: bool,
    version: Option<u8>,
    directory: Option<String>,
    quiet: bool,
}

pub fn parse_prefix_map(text: &str) -> Outcome<(String, String)> {
    let (old, new) = text.split_once('=').ok_or_else(|| Failure::usage("-fdebug-prefix-map takes OLD=NEW"))?;
    Ok((old.into(), new.into()))
}

impl Call {
    fn take(&mut self, key: Key, value: String, options: &mut Options) -> Outcome {
        match key {
            Key::Output => self.output = Some(value.into()),
            Key::Triple => self.triple = Some(value),
            Key::Arch if value == "amdgcn" => {}
            Key::Arch => return Err(Failure::usage(format!("-arch={value}: the only architecture is amdgcn"))),
            Key::Processor => self.processor = value,
            Key::Attributes => self.attributes.push(value),
            Key::FileType => self.file_type = Some(value),
            Key::ShowEncoding => self.encodings = !matches!(&*value, "0" | "false"),
            Key::Assemble => self.disassembles = false,
            Key::Disassemble => self.disassembles = true,
            Key::Hex => self.packed = true,
            Key::Include => options.include_directories.push(value.into()),
            Key::Define => options.definitions.push(parse_definition(&value).map_err(Failure::usage)?),
            Key::CodeObjectVersion => self.version = Some(parse_version(&value).map_err(Failure::usage)?),
            Key::Debug => options.debug.generate = true,
            Key::DwarfVersion => {
                let version = value.parse().ok().filter(|version| (2..=5).contains(version));
                options.debug.dwarf_version = version.ok_or_else(|| Failure::usage("the DWARF versions are 2 to 5"))?;
            }
            Key::CompilationDirectory => self.directory = Some(value),
            Key::PrefixMap => options.debug.prefix_map.push(parse_prefix_map(&value)?),
            Key::MainFileName => options.debug.main_file_name = Some(value),
            Key::NoExecutableStack => options.no_executable_stack = true,
            Key::NoWarnings => self.quiet = true,
            Key::FatalWarnings => options.warnings_are_errors = true,
            Key::MacroDepth => drop(value.parse::<u32>().map_err(|_| Failure::usage("the depth must be a number"))?),
            Key::NoEffect => {}
            Key::Version => return Output::print(version_text("LLVM")).and(Err(Failure::Done)),
        }
        Ok(())
    }

    fn settings(&self) -> Outcome<Settings> {
        // Without a triple, llvm-mc puts the architecture into the host's.
        let triple = Triple::parse(self.triple.as_deref().unwrap_or("amdgcn-pc-linux-gnu")).map_err(Failure::usage)?;
        let processor = match &*self.processor {
            "" => None,
            "help" => {
                let names: String = Processor::all().map(|processor| format!("  {processor}\n")).collect();
                return Output::print(format!("Available CPUs for this target:\n\n{names}")).and(Err(Failure::Done));
            }
            name => match (Processor::named(name), Error::UnknownProcessor(name.into())) {
                (None, error) if self.file_type.as_deref() == Some("obj") => return Err(Failure::usage(error)),
                (None, error) => {
                    failure::warning(format!("{error}; going on without one"));
                    None
                }
                (processor, _) => processor,
            },
        };
        let mut settings = Settings::new(triple, processor.map(TargetId::new));
        for skipped in settings.apply_attributes(&self.attributes.join(",")).into_iter().filter(|_| !self.quiet) {
            failure::warning(format!("-mattr: {skipped}, so it is ignored"));
        }
        settings.code_object_version = self.version.unwrap_or(settings.code_object_version);
        Ok(settings)
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let (mut call, mut options) = (Call::default(), Options::new(""));
    for word in TOOL.read("mc", words)? {
        match word {
            Word::Flag(key, value) => call.take(key, value, &mut options)?,
            Word::Input(_) if call.input.is_some() => return Err(Failure::usage("`mc` reads one file")),
            Word::Input(path) => call.input = Some(path),
        }
    }
    let file_type = call.file_type.as_deref().unwrap_or("asm");
    options.product = match file_type {
        "asm" | "null" => Product::Text { encodings: call.encodings },
        "obj" if !call.disassembles => Product::Relocatable,
        _ => return Err(Failure::usage(format!("-filetype={file_type} cannot be written here"))),
    };
    options.settings = call.settings()?;
    (options.dialect, options.states_triple, options.states_version) = (Dialect::Llvm, true, call.version.is_some());
    options.debug.producer = PRODUCER;
    options.debug.compilation_directory = call.directory.unwrap_or_else(working_directory);
    let input = Input::open(call.input.unwrap_or("-".into()))?;
    options.name = input.name().into();

    let mut assembly = match call.disassembles {
        true => gfxasm_asm::disassemble(input.bytes(), &options, call.packed),
        false => gfxasm_asm::assemble(input.bytes(), &options),
    };
    assembly.diagnostics.retain(|diagnostic| !call.quiet || diagnostic.severity == Severity::Error);
    let output = call.output.unwrap_or("-".into());
    let to_stdout = output.as_os_str() == "-";
    let outcome = report(&assembly, to_stdout && file_type == "obj");
    // Text on standard output shows the lines that were right, too.
    if outcome.is_ok() || to_stdout {
        match file_type {
            "null" => Output::save(output, b"")?,
            "asm" if to_stdout => Output::print(fit_for(&std::io::stdout(), &assembly.output))?,
            _ => Output::save(output, &assembly.output)?,
        }
    }
    outcome
}
