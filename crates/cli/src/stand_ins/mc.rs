//! `gfxasm mc`: llvm-mc's command line.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::unstable::{self, Product, debug_options};
use gfxasm::{Assembler, Target};

use super::flags::{Tool, flags};
use super::{add_prefix_map, answer, decimal, is_on, llvm_assembler, version_text};
use crate::commands::assemble::SourceMessages;
use crate::output::fit_for;
use crate::{Destination, Failure, Outcome, failure};

pub const TOOL: Tool<McCall> = Tool {
    command: "mc",
    about: "llvm-mc for amdgcn, with its flags and output",
    example: "gfxasm mc -triple=amdgcn -mcpu=gfx942 -show-encoding kernel.s",
    groups_letters: false,
    input: |call, path| call.input.replace(path).map_or(Ok(()), |_| Err(Failure::usage("`mc` reads one file"))),
    flags: flags! { |call, value|
        Value ["o"] "FILE": "Where to write [default: standard output]" => call.output = Some(value.into());
        Value ["triple"] "TRIPLE": "The triple, such as amdgcn-amd-amdhsa" => call.triple = Some(value.into());
        Value ["arch"] "NAME": "The architecture, which is amdgcn" => if value != "amdgcn" {
            return Err(Failure::usage(format!("-arch={value}: the only architecture is amdgcn")));
        };
        Value ["mcpu"] "NAME": "The processor; -mcpu=help lists them" => call.processor = value.into();
        Value ["mattr"] "FEATURES": "Features, such as +wavefrontsize64,-xnack" => call.assembler.features(value);
        Value ["filetype"] "asm|obj|null": "What to write [default: asm]" => call.file_type = Some(value.into());
        Optional ["show-encoding"] "BOOL": "Print each instruction's bytes"
            => call.encodings = is_on(value)?;
        Value ["comment-column"] "N": "Where those bytes start [default: 40]"
            => unstable::set_comment_column(&mut call.assembler, decimal(value)?);
        Optional ["preserve-comments"] "BOOL": "Accepted, with a warning if there are comments: they are not printed"
            => call.wants_comments = is_on(value)?;
        Switch ["assemble"]: "Read assembly source (the default)" => call.disassembles = false;
        Switch ["disassemble"]: "Read bytes written as numbers, and print instructions" => call.disassembles = true;
        Switch ["hex"]: "With -disassemble, read pairs of hexadecimal digits" => call.packed = true;
        Joined ["I"] "DIR": "Look for included files here too" => call.assembler.include_directory(value);
        Value ["defsym"] "NAME=VALUE": "Define a symbol" => call.assembler.parse_definition(value)?;
        Value ["amdhsa-code-object-version"] "N": "The HSA code object version"
            => call.assembler.code_object_version(decimal(value)?);
        Switch ["g"]: "Add debug information about the source" => call.assembler.debug_info(true);
        Value ["dwarf-version"] "N": "The DWARF version, from 2 to 5 [default: 4]" => match value.parse() {
            Ok(version @ 2..=5) => debug_options(&mut call.assembler).dwarf_version = version,
            _ => return Err(Failure::usage("the DWARF versions are 2 to 5")),
        };
        Value ["fdebug-compilation-dir"] "DIR": "The directory in debug information"
            => call.assembler.debug_directory(value);
        Value ["fdebug-prefix-map"] "OLD=NEW": "Replace the start of paths in debug information"
            => add_prefix_map(&mut call.assembler, value)?;
        Value ["main-file-name"] "NAME": "The source's name in debug information"
            => debug_options(&mut call.assembler).main_file_name = Some(value.into());
        Switch ["no-exec-stack"]: "Add a .note.GNU-stack section"
            => unstable::mark_stack_not_executable(&mut call.assembler);
        Switch ["no-warn", "W"]: "Print no warnings" => call.quiet = true;
        Switch ["fatal-warnings"]: "Treat warnings as errors" => call.assembler.fatal_warnings(true);
        Value ["asm-macro-max-nesting-depth"] "N": "Accepted; macros may nest 256 deep" => decimal::<u32>(value)?;
        Value ["limit"] "NAME=N": "Raise a limit on the source, as in `gfxasm as`" => call.assembler.limit(value)?;
        Switch ["position-independent", "large-code-model", "print-imm-hex", "no-deprecated-warn"]:
            "Accepted; as in llvm-mc, they change nothing on this target" => {};
        Value ["output-asm-variant"] "N": "Accepted; this target has one syntax" => decimal::<u32>(value)?;
        Optional ["color", "mc-relax-all", "no-type-check"] "BOOL": "Accepted; they change no output" => is_on(value)?;
        Value ["compress-debug-sections"] "none": "Only none" => if value != "none" {
            return Err(Failure::usage("compressed debug sections are not implemented"));
        };
        Switch ["version"]: "Print the version" => answer(version_text("LLVM"))?;
    },
};

/// Tools match on this text in debug information.
const PRODUCER: &str = "llvm-mc (based on LLVM 22.1.8)";

#[derive(Default)]
pub struct McCall {
    assembler: Assembler,
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    triple: Option<String>,
    processor: String,
    file_type: Option<String>,
    encodings: bool,
    disassembles: bool,
    packed: bool,
    quiet: bool,
    wants_comments: bool,
}

impl McCall {
    fn set_target(&mut self) -> Outcome {
        let assembler = &mut self.assembler;
        // Without a triple, llvm-mc puts the architecture into the host's.
        assembler.triple(self.triple.as_deref().unwrap_or("amdgcn-pc-linux-gnu"))?;
        match (&*self.processor, unstable::processor(&self.processor)) {
            ("", _) => {}
            ("help", _) => {
                let names: String = Target::all().map(|target| format!("  {}\n", target.processor())).collect();
                answer(format!("Available CPUs for this target:\n\n{names}"))?;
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
    let mut call = TOOL.read(words, McCall { assembler: llvm_assembler(), ..McCall::default() })?;
    call.set_target()?;
    debug_options(&mut call.assembler).producer = PRODUCER;
    let file_type = call.file_type.as_deref().unwrap_or("asm");
    let product = match file_type {
        "asm" | "null" => Product::Text { encodings: call.encodings },
        "obj" if !call.disassembles => Product::Relocatable,
        _ => return Err(Failure::usage(format!("-filetype={file_type} cannot be written here"))),
    };

    let (source, output) = (call.input.unwrap_or("-".into()), call.output.unwrap_or("-".into()));
    let to_stdout = output.as_os_str() == "-";
    let messages = SourceMessages { warnings: !call.quiet, is_stdout_free: !(to_stdout && file_type == "obj") };
    let disassembles = call.disassembles.then_some(call.packed);
    let wants_comments = call.wants_comments && file_type == "asm" && !call.disassembles && !call.quiet;
    let mut loader = gfxasm::Loader::from(call.assembler);
    loader.threads(0);
    let (bytes, verdict) = messages.run(loader, &source, |input| {
        if wants_comments && input.bytes().windows(2).any(|pair| matches!(pair, [b';' | b'#', _] | b"//" | b"/*")) {
            failure::warning("-preserve-comments is not implemented, so the text lacks the source's comments");
        }
        unstable::mc(input, product, disassembles)
    })??;
    let is_right = verdict.map_err(|error| messages.refusal(error).conclude()).is_ok();
    // Text on standard output shows the lines that were right, too.
    if is_right || to_stdout {
        match file_type {
            "null" => Destination::save(output, b"")?,
            "asm" if to_stdout => Destination::print(fit_for(&std::io::stdout(), &bytes))?,
            _ => Destination::save(output, &bytes)?,
        }
    }
    if is_right { Ok(()) } else { Err(Failure::Reported) }
}
