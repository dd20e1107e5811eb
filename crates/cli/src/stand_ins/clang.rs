//! `gfxasm clang`: the calls of clang that only assemble and link.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gfxasm::unstable::{self, debug_options};
use gfxasm::{Assembler, Input, Loader};

use super::flags::{Tool, flags};
use super::{add_prefix_map, answer, decimal, llvm_assembler, version_text};
use crate::commands::assemble::SourceMessages;
use crate::flags::set_mcpu;
use crate::{Destination, Failure, Outcome, failure};

pub const TOOL: Tool<ClangCall> = Tool {
    command: "clang",
    about: "The assembling and linking calls of clang for amdgcn",
    example: "gfxasm clang -target amdgcn-amd-amdhsa -mcpu=gfx942 kernel.s -o kernel.co",
    groups_letters: false,
    input: ClangCall::take_input,
    flags: flags! { |call, value|
        Joined ["o"] "FILE": "Where to write [default: a.out, or NAME.o with -c]" => call.output = Some(value.into());
        Joined ["x"] "assembler|none": "What the inputs after this are" => match value {
            "assembler" | "none" => call.reads_assembly = value == "assembler",
            _ => return Err(Failure::usage(format!("-x {value}: gfxasm reads only `-x assembler`"))),
        };
        Value ["target"] "TRIPLE": "The triple [default: amdgcn-amd-amdhsa]" => call.triple = Some(value.into());
        Value ["mcpu"] "TARGET-ID": "The processor and its features, such as gfx90a:xnack-"
            => call.processor = Some(value.into());
        Switch ["c"]: "Assemble, but do not link" => call.no_linking = true;
        Joined ["I"] "DIR": "Look for included files here too" => call.assembler.include_directory(value);
        Joined ["D", "U"] "NAME": "Unused, with a warning, as in clang; see -Wa,-defsym"
            => failure::warning(format!("-D or -U {value} is unused: assembly is not preprocessed; try -Wa,-defsym,"));
        Joined ["Wa,"] "LIST": "Flags for the assembler, such as -Wa,-defsym,NAME=1"
            => call.assembler_words.extend(value.split(',').map(String::from));
        Value ["Xassembler", "Xclangas", "mllvm"] "WORD": "One word for the assembler"
            => call.assembler_words.push(value.into());
        Switch ["mwavefrontsize64"]: "Waves of 64 lanes" => call.assembler.features("+wavefrontsize64");
        Switch ["mno-wavefrontsize64"]: "The processor's usual wave size"
            => call.assembler.features("-wavefrontsize64");
        Switch ["mcumode"]: "A workgroup keeps to one compute unit" => call.assembler.features("+cumode");
        Switch ["mno-cumode"]: "A workgroup may use a workgroup processor" => call.assembler.features("-cumode");
        Switch ["mtgsplit"]: "A workgroup may be split" => call.assembler.features("+tgsplit");
        Switch ["mno-tgsplit"]: "A workgroup is not split" => call.assembler.features("-tgsplit");
        Switch ["mxnack"]: "The older way to say :xnack+" => call.assembler.features("+xnack");
        Switch ["mno-xnack"]: "The older way to say :xnack-" => call.assembler.features("-xnack");
        Switch ["msram-ecc"]: "The older way to say :sramecc+" => call.assembler.features("+sramecc");
        Switch ["mno-sram-ecc"]: "The older way to say :sramecc-" => call.assembler.features("-sramecc");
        Value ["mcode-object-version"] "N": "The HSA code object version"
            => call.assembler.code_object_version(decimal(value)?);
        Switch ["g", "gdwarf-5"]: "Add debug information about the source"
            => debug_options(call.assembler.debug_info(true)).dwarf_version = 5;
        Switch ["gdwarf-4"]: "The same, as DWARF 4" => debug_options(call.assembler.debug_info(true)).dwarf_version = 4;
        Switch ["g0"]: "Add none" => call.assembler.debug_info(false);
        Value ["fdebug-compilation-dir"] "DIR": "The directory in debug information"
            => call.assembler.debug_directory(value);
        Value ["fdebug-prefix-map", "ffile-prefix-map"] "OLD=NEW": "Replace the start of paths"
            => add_prefix_map(&mut call.assembler, value)?;
        Joined ["Wl,"] "LIST": "Flags for the linker" => call.linker_words.extend(value.split(',').map(OsString::from));
        Value ["Xlinker"] "WORD": "One word for the linker" => call.linker_words.push(value.into());
        Optional ["build-id"] "STYLE": "Add a build ID" => call.linker_words.push(format!("--build-id={value}").into());
        Switch ["w"]: "Print no warnings" => call.quiet = true;
        Value ["limit"] "NAME=N": "Raise a limit on the source, as in `gfxasm as`" => call.assembler.limit(value)?;
        Switch ["shared", "fPIC", "fpic", "nogpulib", "nostdlib", "O0", "O1", "O2", "O3", "Os"]:
            "Accepted; as in clang, they change nothing when assembling and linking for this target" => {};
        Switch ["v"]: "Print the version to standard error, and go on" => failure::to_stderr(version_text("clang"));
        Switch ["version"]: "Print the version" => answer(version_text("clang"))?;
    },
};

#[derive(Default)]
pub struct ClangCall {
    assembler: Assembler,
    output: Option<PathBuf>,
    reads_assembly: bool,
    triple: Option<String>,
    processor: Option<String>,
    no_linking: bool,
    quiet: bool,
    assembler_words: Vec<String>,
    sources: Vec<PathBuf>,
    /// With all inputs, in their order.
    linker_words: Vec<OsString>,
}

impl ClangCall {
    fn take_input(&mut self, path: PathBuf) -> Outcome {
        let name = path.display();
        match path.extension().and_then(|extension| extension.to_str()) {
            _ if self.reads_assembly => self.sources.push(path.clone()),
            Some("s" | "asm") => self.sources.push(path.clone()),
            Some("S" | "sx") => {
                return Err(Failure::usage(format!(
                    "{name}: gfxasm has no C preprocessor; `-x assembler` does without"
                )));
            }
            Some("c" | "cc" | "cpp" | "cxx" | "cl" | "cu" | "hip" | "i" | "ll" | "bc") => {
                return Err(Failure::usage(format!("{name}: gfxasm assembles and links, but does not compile")));
            }
            _ if path == Path::new("-") => return Err(Failure::usage("standard input needs `-x assembler` before it")),
            _ => {}
        }
        self.linker_words.push(path.into());
        Ok(())
    }

    fn take_assembler_words(&mut self) -> Outcome {
        let assembler = &mut self.assembler;
        let mut words = std::mem::take(&mut self.assembler_words).into_iter();
        while let Some(word) = words.next() {
            let flag = word.trim_start_matches('-');
            let (name, joined) = match flag.strip_prefix('I').filter(|directory| !directory.is_empty()) {
                Some(directory) => ("I", Some(directory)),
                None => flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))),
            };
            let mut value = || {
                let value = joined.map(String::from).or_else(|| words.next());
                value.ok_or_else(|| Failure::usage(format!("the assembler's flag {word} needs a value")))
            };
            match name {
                "defsym" => _ = assembler.parse_definition(&value()?)?,
                "I" => _ = assembler.include_directory(value()?),
                "target-feature" => _ = assembler.features(&value()?),
                "amdhsa-code-object-version" => _ = assembler.code_object_version(decimal(&value()?)?),
                "asm-macro-max-nesting-depth" => drop(value()?),
                "fatal-warnings" => _ = assembler.fatal_warnings(true),
                "no-warn" | "W" => self.quiet = true,
                "noexecstack" => unstable::mark_stack_not_executable(assembler),
                _ => return Err(Failure::usage(format!("the assembler has no flag {word}"))),
            }
        }
        Ok(())
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let mut assembler = llvm_assembler();
    debug_options(&mut assembler).dwarf_version = 5;
    let mut call = TOOL.read(words, ClangCall { assembler, ..ClangCall::default() })?;
    call.take_assembler_words()?;
    if call.linker_words.is_empty() || (call.no_linking && call.sources.is_empty()) {
        return Err(Failure::usage("there is no input file"));
    }
    if call.no_linking && call.output.is_some() && call.sources.len() > 1 {
        return Err(Failure::usage("with -c, -o can name the object of only one source"));
    }
    call.processor.iter().try_for_each(|text| set_mcpu(&mut call.assembler, text))?;
    call.assembler.triple(call.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa"))?;

    let messages =
        SourceMessages { warnings: !call.quiet, is_stdout_free: call.output.as_deref() != Some(Path::new("-")) };
    let mut objects = Vec::new();
    let is_all_well = failure::go_on_after_errors(call.sources, |path| {
        let assembly =
            messages.run(&call.assembler, &path, Input::assemble)?.map_err(|error| messages.refusal(error))?;
        let object = Loader::new().read(path.display().to_string(), assembly.bytes);
        objects.push((path, object));
        Ok(())
    })?;
    if !is_all_well {
        return Err(Failure::Reported);
    }
    if call.no_linking {
        return objects.iter().try_for_each(|(source, object)| {
            let beside = || Path::new(source.file_name().unwrap_or_default()).with_extension("o");
            Ok(Destination::save(call.output.clone().unwrap_or_else(beside), object.bytes())?)
        });
    }
    let mut words: Vec<OsString> = vec!["--no-undefined".into(), "-shared".into()];
    words.extend(call.linker_words);
    words.extend(["-o".into(), call.output.unwrap_or("a.out".into()).into()]);
    super::lld::run_with(words, &objects)
}
