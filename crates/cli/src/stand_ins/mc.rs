//! `gfxasm mc`: llvm-mc's command line.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::unstable::{self, Product, debug_options};
use gfxasm::{Assembler, Target};

use super::flags::{Flag, Tool, Word};
use super::{add_prefix_map, set_code_object_version, version_text};
use crate::commands::assemble::{SourceMessages, working_directory};
use crate::output::fit_for;
use crate::{Failure, Outcome, Output, failure};

#[derive(Clone, Copy)]
pub enum McKey {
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
    Limit,
    /// Flags that make no difference on this target in llvm-mc either.
    NoEffect,
    Version,
}

pub const TOOL: Tool<McKey> = Tool {
    about: "llvm-mc for amdgcn, with its flags and output",
    example: "gfxasm mc -triple=amdgcn -mcpu=gfx942 -show-encoding kernel.s",
    groups_letters: false,
    flags: &[
        Flag::value(McKey::Output, &["o"], "FILE", "Where to write [default: standard output]"),
        Flag::value(McKey::Triple, &["triple"], "TRIPLE", "The triple, such as amdgcn-amd-amdhsa"),
        Flag::value(McKey::Arch, &["arch"], "NAME", "The architecture, which is amdgcn"),
        Flag::value(McKey::Processor, &["mcpu"], "NAME", "The processor; -mcpu=help lists them"),
        Flag::value(McKey::Attributes, &["mattr"], "FEATURES", "Features, such as +wavefrontsize64,-xnack"),
        Flag::value(McKey::FileType, &["filetype"], "asm|obj|null", "What to write [default: asm]"),
        Flag::optional(McKey::ShowEncoding, &["show-encoding"], "BOOL", "Print each instruction's bytes"),
        Flag::switch(McKey::Assemble, &["assemble"], "Read assembly source (the default)"),
        Flag::switch(McKey::Disassemble, &["disassemble"], "Read bytes written as numbers, and print instructions"),
        Flag::switch(McKey::Hex, &["hex"], "With -disassemble, read pairs of hexadecimal digits"),
        Flag::joined(McKey::Include, &["I"], "DIR", "Look for included files here too"),
        Flag::value(McKey::Define, &["defsym"], "NAME=VALUE", "Define a symbol"),
        Flag::value(McKey::CodeObjectVersion, &["amdhsa-code-object-version"], "N", "The HSA code object version"),
        Flag::switch(McKey::Debug, &["g"], "Add debug information about the source"),
        Flag::value(McKey::DwarfVersion, &["dwarf-version"], "N", "The DWARF version, from 2 to 5 [default: 4]"),
        Flag::value(
            McKey::CompilationDirectory,
            &["fdebug-compilation-dir"],
            "DIR",
            "The directory in debug information",
        ),
        Flag::value(
            McKey::PrefixMap,
            &["fdebug-prefix-map"],
            "OLD=NEW",
            "Replace the start of paths in debug information",
        ),
        Flag::value(McKey::MainFileName, &["main-file-name"], "NAME", "The source's name in debug information"),
        Flag::switch(McKey::NoExecutableStack, &["no-exec-stack"], "Add a .note.GNU-stack section"),
        Flag::switch(McKey::NoWarnings, &["no-warn", "W"], "Print no warnings"),
        Flag::switch(McKey::FatalWarnings, &["fatal-warnings"], "Treat warnings as errors"),
        Flag::value(McKey::MacroDepth, &["asm-macro-max-nesting-depth"], "N", "Accepted; macros may nest 256 deep"),
        Flag::value(McKey::Limit, &["limit"], "NAME=N", "Raise a limit on the source, as in `gfxasm as`"),
        Flag::switch(
            McKey::NoEffect,
            &["position-independent", "large-code-model", "print-imm-hex", "no-deprecated-warn"],
            "Accepted; as in llvm-mc, they change nothing on this target",
        ),
        Flag::switch(McKey::Version, &["version"], "Print the version"),
    ],
};

/// Tools match on this text in debug information.
const PRODUCER: &str = "llvm-mc (based on LLVM 22.1.8)";

#[derive(Default)]
struct McCall {
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    triple: Option<String>,
    processor: String,
    file_type: Option<String>,
    encodings: bool,
    disassembles: bool,
    packed: bool,
    directory: Option<String>,
    quiet: bool,
}

impl McCall {
    fn take(&mut self, key: McKey, value: String, assembler: &mut Assembler) -> Outcome {
        match key {
            McKey::Output => self.output = Some(value.into()),
            McKey::Triple => self.triple = Some(value),
            McKey::Arch if value == "amdgcn" => {}
            McKey::Arch => return Err(Failure::usage(format!("-arch={value}: the only architecture is amdgcn"))),
            McKey::Processor => self.processor = value,
            McKey::Attributes => _ = assembler.features(&value),
            McKey::FileType => self.file_type = Some(value),
            McKey::ShowEncoding => self.encodings = !matches!(&*value, "0" | "false"),
            McKey::Assemble => self.disassembles = false,
            McKey::Disassemble => self.disassembles = true,
            McKey::Hex => self.packed = true,
            McKey::Include => _ = assembler.include_directory(value),
            McKey::Define => _ = assembler.parse_definition(&value)?,
            McKey::CodeObjectVersion => set_code_object_version(assembler, &value)?,
            McKey::Debug => _ = assembler.debug_info(true),
            McKey::DwarfVersion => {
                let version = value.parse().ok().filter(|version| (2..=5).contains(version));
                debug_options(assembler).dwarf_version =
                    version.ok_or_else(|| Failure::usage("the DWARF versions are 2 to 5"))?;
            }
            McKey::CompilationDirectory => self.directory = Some(value),
            McKey::PrefixMap => add_prefix_map(assembler, &value)?,
            McKey::MainFileName => debug_options(assembler).main_file_name = Some(value),
            McKey::NoExecutableStack => unstable::mark_stack_not_executable(assembler),
            McKey::NoWarnings => self.quiet = true,
            McKey::FatalWarnings => _ = assembler.fatal_warnings(true),
            McKey::MacroDepth => drop(value.parse::<u32>().map_err(|_| Failure::usage("the depth must be a number"))?),
            McKey::Limit => _ = assembler.limit(&value)?,
            McKey::NoEffect => {}
            McKey::Version => return Err(Failure::done_after(version_text("LLVM"))),
        }
        Ok(())
    }

    fn set_target(&self, assembler: &mut Assembler) -> Outcome {
        // Without a triple, llvm-mc puts the architecture into the host's.
        assembler.triple(self.triple.as_deref().unwrap_or("amdgcn-pc-linux-gnu"))?;
        match (&*self.processor, unstable::processor(&self.processor)) {
            ("", _) => {}
            ("help", _) => {
                let names: String = Target::all().map(|target| format!("  {}\n", target.processor())).collect();
                return Err(Failure::done_after(format!("Available CPUs for this target:\n\n{names}")));
            }
            (_, Ok(target)) => _ = assembler.target(target),
            (_, Err(error)) if self.file_type.as_deref() == Some("obj") => return Err(error.into()),
            (_, Err(error)) => failure::warning(format!("{error}; going on without one")),
        }
        for why in unstable::drop_unknown_features(assembler).into_iter().filter(|_| !self.quiet) {
            failure::warning(format!("-mattr: {why}, so it is ignored"));
        }
        Ok(())
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let (mut call, mut assembler) = (McCall::default(), unstable::llvm_assembler());
    for word in TOOL.read("mc", words)? {
        match word {
            Word::Flag(key, value) => call.take(key, value, &mut assembler)?,
            Word::Input(_) if call.input.is_some() => return Err(Failure::usage("`mc` reads one file")),
            Word::Input(path) => call.input = Some(path),
        }
    }
    let file_type = call.file_type.as_deref().unwrap_or("asm");
    let product = match file_type {
        "asm" | "null" => Product::Text { encodings: call.encodings },
        "obj" if !call.disassembles => Product::Relocatable,
        _ => return Err(Failure::usage(format!("-filetype={file_type} cannot be written here"))),
    };
    call.set_target(&mut assembler)?;
    debug_options(&mut assembler).producer = PRODUCER;
    assembler.debug_directory(call.directory.unwrap_or_else(working_directory));

    let (source, output) = (call.input.unwrap_or("-".into()), call.output.unwrap_or("-".into()));
    let to_stdout = output.as_os_str() == "-";
    let messages = SourceMessages { warnings: !call.quiet, is_stdout_free: !(to_stdout && file_type == "obj") };
    let disassembles = call.disassembles.then_some(call.packed);
    let (bytes, verdict) = messages.run(&assembler, &source, |input| unstable::mc(input, product, disassembles))??;
    let is_right = verdict.map_err(|error| messages.refusal(error).conclude()).is_ok();
    // Text on standard output shows the lines that were right, too.
    if is_right || to_stdout {
        match file_type {
            "null" => Output::save(output, b"")?,
            "asm" if to_stdout => Output::print(fit_for(&std::io::stdout(), &bytes))?,
            _ => Output::save(output, &bytes)?,
        }
    }
    if is_right { Ok(()) } else { Err(Failure::Reported) }
}
