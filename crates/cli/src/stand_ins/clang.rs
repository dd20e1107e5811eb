//! `gfxasm clang`: the calls of clang that only assemble and link.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gfxasm::unstable::{self, debug_options};
use gfxasm::{Assembler, Input, Loader};

use super::flags::{Flag, Tool, Word};
use super::{add_prefix_map, set_code_object_version, version_text};
use crate::commands::assemble::{SourceMessages, working_directory};
use crate::flags::set_mcpu;
use crate::{Failure, Outcome, Output, failure};

#[derive(Clone, Copy)]
pub enum ClangKey {
    Output,
    Language,
    Triple,
    Processor,
    NoLinking,
    Include,
    Preprocessor,
    AssemblerList,
    AssemblerWord,
    /// With LLVM's name for the feature.
    Feature(&'static str),
    CodeObjectVersion,
    /// With the DWARF version, or 0 for none.
    Debug(u8),
    CompilationDirectory,
    PrefixMap,
    LinkerList,
    LinkerWord,
    BuildId,
    NoWarnings,
    Limit,
    NoEffect,
    Verbose,
    Version,
}

pub const TOOL: Tool<ClangKey> = Tool {
    about: "The assembling and linking calls of clang for amdgcn",
    example: "gfxasm clang -target amdgcn-amd-amdhsa -mcpu=gfx942 kernel.s -o kernel.co",
    groups_letters: false,
    flags: &[
        Flag::joined(ClangKey::Output, &["o"], "FILE", "Where to write [default: a.out, or NAME.o with -c]"),
        Flag::joined(ClangKey::Language, &["x"], "assembler|none", "What the inputs after this are"),
        Flag::value(ClangKey::Triple, &["target"], "TRIPLE", "The triple [default: amdgcn-amd-amdhsa]"),
        Flag::value(
            ClangKey::Processor,
            &["mcpu"],
            "TARGET-ID",
            "The processor and its features, such as gfx90a:xnack-",
        ),
        Flag::switch(ClangKey::NoLinking, &["c"], "Assemble, but do not link"),
        Flag::joined(ClangKey::Include, &["I"], "DIR", "Look for included files here too"),
        Flag::joined(
            ClangKey::Preprocessor,
            &["D", "U"],
            "NAME",
            "Unused, with a warning, as in clang; see -Wa,-defsym",
        ),
        Flag::joined(ClangKey::AssemblerList, &["Wa,"], "LIST", "Flags for the assembler, such as -Wa,-defsym,NAME=1"),
        Flag::value(
            ClangKey::AssemblerWord,
            &["Xassembler", "Xclangas", "mllvm"],
            "WORD",
            "One word for the assembler",
        ),
        Flag::switch(ClangKey::Feature("+wavefrontsize64"), &["mwavefrontsize64"], "Waves of 64 lanes"),
        Flag::switch(
            ClangKey::Feature("-wavefrontsize64"),
            &["mno-wavefrontsize64"],
            "The processor's usual wave size",
        ),
        Flag::switch(ClangKey::Feature("+cumode"), &["mcumode"], "A workgroup keeps to one compute unit"),
        Flag::switch(ClangKey::Feature("-cumode"), &["mno-cumode"], "A workgroup may use a workgroup processor"),
        Flag::switch(ClangKey::Feature("+tgsplit"), &["mtgsplit"], "A workgroup may be split"),
        Flag::switch(ClangKey::Feature("-tgsplit"), &["mno-tgsplit"], "A workgroup is not split"),
        Flag::switch(ClangKey::Feature("+xnack"), &["mxnack"], "The older way to say :xnack+"),
        Flag::switch(ClangKey::Feature("-xnack"), &["mno-xnack"], "The older way to say :xnack-"),
        Flag::switch(ClangKey::Feature("+sramecc"), &["msram-ecc"], "The older way to say :sramecc+"),
        Flag::switch(ClangKey::Feature("-sramecc"), &["mno-sram-ecc"], "The older way to say :sramecc-"),
        Flag::value(ClangKey::CodeObjectVersion, &["mcode-object-version"], "N", "The HSA code object version"),
        Flag::switch(ClangKey::Debug(5), &["g", "gdwarf-5"], "Add debug information about the source"),
        Flag::switch(ClangKey::Debug(4), &["gdwarf-4"], "The same, as DWARF 4"),
        Flag::switch(ClangKey::Debug(0), &["g0"], "Add none"),
        Flag::value(
            ClangKey::CompilationDirectory,
            &["fdebug-compilation-dir"],
            "DIR",
            "The directory in debug information",
        ),
        Flag::value(
            ClangKey::PrefixMap,
            &["fdebug-prefix-map", "ffile-prefix-map"],
            "OLD=NEW",
            "Replace the start of paths",
        ),
        Flag::joined(ClangKey::LinkerList, &["Wl,"], "LIST", "Flags for the linker"),
        Flag::value(ClangKey::LinkerWord, &["Xlinker"], "WORD", "One word for the linker"),
        Flag::optional(ClangKey::BuildId, &["build-id"], "STYLE", "Add a build ID"),
        Flag::switch(ClangKey::NoWarnings, &["w"], "Print no warnings"),
        Flag::value(ClangKey::Limit, &["limit"], "NAME=N", "Raise a limit on the source, as in `gfxasm as`"),
        Flag::switch(
            ClangKey::NoEffect,
            &["shared", "fPIC", "fpic", "nogpulib", "nostdlib", "O0", "O1", "O2", "O3", "Os"],
            "Accepted; as in clang, they change nothing when assembling and linking for this target",
        ),
        Flag::switch(ClangKey::Verbose, &["v"], "Print the version to standard error, and go on"),
        Flag::switch(ClangKey::Version, &["version"], "Print the version"),
    ],
};

#[derive(Default)]
struct ClangCall {
    output: Option<PathBuf>,
    reads_assembly: bool,
    triple: Option<String>,
    processor: Option<String>,
    no_linking: bool,
    quiet: bool,
    directory: Option<String>,
    assembler_words: Vec<String>,
    sources: Vec<PathBuf>,
    /// With all inputs, in their order.
    linker_words: Vec<OsString>,
}

impl ClangCall {
    fn take_flag(&mut self, key: ClangKey, value: String, assembler: &mut Assembler) -> Outcome {
        match key {
            ClangKey::Output => self.output = Some(value.into()),
            ClangKey::Language if value == "assembler" || value == "none" => self.reads_assembly = value == "assembler",
            ClangKey::Language => return Err(Failure::usage(format!("-x {value}: gfxasm reads only `-x assembler`"))),
            ClangKey::Triple => self.triple = Some(value),
            ClangKey::Processor => self.processor = Some(value),
            ClangKey::NoLinking => self.no_linking = true,
            ClangKey::Include => _ = assembler.include_directory(value),
            ClangKey::Preprocessor => {
                failure::warning(format!("-D or -U {value} is unused: assembly is not preprocessed; try -Wa,-defsym,"));
            }
            ClangKey::AssemblerList => self.assembler_words.extend(value.split(',').map(String::from)),
            ClangKey::AssemblerWord => self.assembler_words.push(value),
            ClangKey::Feature(feature) => _ = assembler.features(feature),
            ClangKey::CodeObjectVersion => set_code_object_version(assembler, &value)?,
            ClangKey::Debug(0) => _ = assembler.debug_info(false),
            ClangKey::Debug(version) => debug_options(assembler.debug_info(true)).dwarf_version = version,
            ClangKey::CompilationDirectory => self.directory = Some(value),
            ClangKey::PrefixMap => add_prefix_map(assembler, &value)?,
            ClangKey::LinkerList => self.linker_words.extend(value.split(',').map(OsString::from)),
            ClangKey::LinkerWord => self.linker_words.push(value.into()),
            ClangKey::BuildId if value.is_empty() => self.linker_words.push("--build-id".into()),
            ClangKey::BuildId => self.linker_words.push(format!("--build-id={value}").into()),
            ClangKey::NoWarnings => self.quiet = true,
            ClangKey::Limit => _ = assembler.limit(&value)?,
            ClangKey::NoEffect => {}
            ClangKey::Verbose => failure::to_stderr(version_text("clang")),
            ClangKey::Version => return Err(Failure::done_after(version_text("clang"))),
        }
        Ok(())
    }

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

    fn take_assembler_words(&mut self, assembler: &mut Assembler) -> Outcome {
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
                "amdhsa-code-object-version" => set_code_object_version(assembler, &value()?)?,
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
    let (mut call, mut assembler) = (ClangCall::default(), unstable::llvm_assembler());
    debug_options(&mut assembler).dwarf_version = 5;
    for word in TOOL.read("clang", words)? {
        match word {
            Word::Flag(key, value) => call.take_flag(key, value, &mut assembler)?,
            Word::Input(path) => call.take_input(path)?,
        }
    }
    call.take_assembler_words(&mut assembler)?;
    if call.linker_words.is_empty() || (call.no_linking && call.sources.is_empty()) {
        return Err(Failure::usage("there is no input file"));
    }
    if call.no_linking && call.output.is_some() && call.sources.len() > 1 {
        return Err(Failure::usage("with -c, -o can name the object of only one source"));
    }
    call.processor.iter().try_for_each(|text| set_mcpu(&mut assembler, text))?;
    assembler.triple(call.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa"))?;
    assembler.debug_directory(call.directory.unwrap_or_else(working_directory));

    let messages =
        SourceMessages { warnings: !call.quiet, is_stdout_free: call.output.as_deref() != Some(Path::new("-")) };
    let mut objects = Vec::new();
    let is_all_well = failure::go_on_after_errors(call.sources, |path| {
        let assembly = messages.run(&assembler, &path, Input::assemble)?.map_err(|error| messages.refusal(error))?;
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
            Ok(Output::save(call.output.clone().unwrap_or_else(beside), object.bytes())?)
        });
    }
    let mut words: Vec<OsString> = vec!["--no-undefined".into(), "-shared".into()];
    words.extend(call.linker_words);
    words.extend(["-o".into(), call.output.unwrap_or("a.out".into()).into()]);
    super::lld::run_with(words, &objects)
}
