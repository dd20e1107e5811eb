//! `gfxasm clang`: the calls of clang that only assemble and link.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gfxasm_asm::{Dialect, Options, Product, Severity};
use gfxasm_target::{Os, Settings, Triple};

use super::assemble::{parse_definition, parse_version, report, working_directory};
use super::mc::{parse_prefix_map, version_text};
use crate::llvm_flags::{Flag, Tool, Word};
use crate::{Failure, Input, Outcome, Output, failure, flags};

#[derive(Clone, Copy)]
pub enum Key {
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
    NoEffect,
    Verbose,
    Version,
}

pub const TOOL: Tool<Key> = Tool {
    about: "The assembling and linking calls of clang for amdgcn",
    example: "gfxasm clang -target amdgcn-amd-amdhsa -mcpu=gfx942 kernel.s -o kernel.co",
    groups_letters: false,
    flags: &[
        Flag::joined(Key::Output, &["o"], "FILE", "Where to write [default: a.out, or NAME.o with -c]"),
        Flag::joined(Key::Language, &["x"], "assembler|none", "What the inputs after this are"),
        Flag::value(Key::Triple, &["target"], "TRIPLE", "The triple [default: amdgcn-amd-amdhsa]"),
        Flag::value(Key::Processor, &["mcpu"], "TARGET-ID", "The processor and its features, such as gfx90a:xnack-"),
        Flag::switch(Key::NoLinking, &["c"], "Assemble, but do not link"),
        Flag::joined(Key::Include, &["I"], "DIR", "Look for included files here too"),
        Flag::joined(Key::Preprocessor, &["D", "U"], "NAME", "Unused, with a warning, as in clang; see -Wa,-defsym"),
        Flag::joined(Key::AssemblerList, &["Wa,"], "LIST", "Flags for the assembler, such as -Wa,-defsym,NAME=1"),
        Flag::value(Key::AssemblerWord, &["Xassembler", "Xclangas", "mllvm"], "WORD", "One word for the assembler"),
        Flag::switch(Key::Feature("+wavefrontsize64"), &["mwavefrontsize64"], "Waves of 64 lanes"),
        Flag::switch(Key::Feature("-wavefrontsize64"), &["mno-wavefrontsize64"], "The processor's usual wave size"),
        Flag::switch(Key::Feature("+cumode"), &["mcumode"], "A workgroup keeps to one compute unit"),
        Flag::switch(Key::Feature("-cumode"), &["mno-cumode"], "A workgroup may use a workgroup processor"),
        Flag::switch(Key::Feature("+tgsplit"), &["mtgsplit"], "A workgroup may be split"),
        Flag::switch(Key::Feature("-tgsplit"), &["mno-tgsplit"], "A workgroup is not split"),
        Flag::switch(Key::Feature("+xnack"), &["mxnack"], "The older way to say :xnack+"),
        Flag::switch(Key::Feature("-xnack"), &["mno-xnack"], "The older way to say :xnack-"),
        Flag::switch(Key::Feature("+sramecc"), &["msram-ecc"], "The older way to say :sramecc+"),
        Flag::switch(Key::Feature("-sramecc"), &["mno-sram-ecc"], "The older way to say :sramecc-"),
        Flag::value(Key::CodeObjectVersion, &["mcode-object-version"], "N", "The HSA code object version"),
        Flag::switch(Key::Debug(5), &["g", "gdwarf-5"], "Add debug information about the source"),
        Flag::switch(Key::Debug(4), &["gdwarf-4"], "The same, as DWARF 4"),
        Flag::switch(Key::Debug(0), &["g0"], "Add none"),
        Flag::value(
            Key::CompilationDirectory,
            &["fdebug-compilation-dir"],
            "DIR",
            "The directory in debug information",
        ),
        Flag::value(
            Key::PrefixMap,
            &["fdebug-prefix-map", "ffile-prefix-map"],
            "OLD=NEW",
            "Replace the start of paths",
        ),
        Flag::joined(Key::LinkerList, &["Wl,"], "LIST", "Flags for the linker"),
        Flag::value(Key::LinkerWord, &["Xlinker"], "WORD", "One word for the linker"),
        Flag::optional(Key::BuildId, &["build-id"], "STYLE", "Add a build ID"),
        Flag::switch(Key::NoWarnings, &["w"], "Print no warnings"),
        Flag::switch(
            Key::NoEffect,
            &["shared", "fPIC", "fpic", "nogpulib", "nostdlib", "O0", "O1", "O2", "O3", "Os"],
            "Accepted; as in clang, they change nothing when assembling and linking for this target",
        ),
        Flag::switch(Key::Verbose, &["v"], "Print the version to standard error, and go on"),
        Flag::switch(Key::Version, &["version"], "Print the version"),
    ],
};

#[derive(Default)]
struct Call {
    output: Option<PathBuf>,
    reads_assembly: bool,
    triple: Option<String>,
    processor: Option<String>,
    features: Vec<String>,
    version: Option<u8>,
    no_linking: bool,
    quiet: bool,
    directory: Option<String>,
    assembler_words: Vec<String>,
    sources: Vec<PathBuf>,
    /// With all inputs, in their order.
    linker_words: Vec<OsString>,
}

impl Call {
    fn take_flag(&mut self, key: Key, value: String, options: &mut Options) -> Outcome {
        match key {
            Key::Output => self.output = Some(value.into()),
            Key::Language if value == "assembler" || value == "none" => self.reads_assembly = value == "assembler",
            Key::Language => return Err(Failure::usage(format!("-x {value}: gfxasm reads only `-x assembler`"))),
            Key::Triple => self.triple = Some(value),
            Key::Processor => self.processor = Some(value),
            Key::NoLinking => self.no_linking = true,
            Key::Include => options.include_directories.push(value.into()),
            Key::Preprocessor => {
                failure::warning(format!("-D or -U {value} is unused: assembly is not preprocessed; try -Wa,-defsym,"));
            }
            Key::AssemblerList => self.assembler_words.extend(value.split(',').map(String::from)),
            Key::AssemblerWord => self.assembler_words.push(value),
            Key::Feature(feature) => self.features.push(feature.into()),
            Key::CodeObjectVersion => self.version = Some(parse_version(&value).map_err(Failure::usage)?),
            Key::Debug(0) => options.debug.generate = false,
            Key::Debug(version) => (options.debug.generate, options.debug.dwarf_version) = (true, version),
            Key::CompilationDirectory => self.directory = Some(value),
            Key::PrefixMap => options.debug.prefix_map.push(parse_prefix_map(&value)?),
            Key::LinkerList => self.linker_words.extend(value.split(',').map(OsString::from)),
            Key::LinkerWord => self.linker_words.push(value.into()),
            Key::BuildId if value.is_empty() => self.linker_words.push("--build-id".into()),
            Key::BuildId => self.linker_words.push(format!("--build-id={value}").into()),
            Key::NoWarnings => self.quiet = true,
            Key::NoEffect => {}
            Key::Verbose => failure::to_stderr(version_text("clang")),
            Key::Version => return Output::print(version_text("clang")).and(Err(Failure::Done)),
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

    fn take_assembler_words(&mut self, options: &mut Options) -> Outcome {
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
                "defsym" => options.definitions.push(parse_definition(&value()?).map_err(Failure::usage)?),
                "I" => options.include_directories.push(value()?.into()),
                "target-feature" => self.features.push(value()?),
                "amdhsa-code-object-version" => self.version = Some(parse_version(&value()?).map_err(Failure::usage)?),
                "asm-macro-max-nesting-depth" => drop(value()?),
                "fatal-warnings" => options.warnings_are_errors = true,
                "no-warn" | "W" => self.quiet = true,
                "noexecstack" => options.no_executable_stack = true,
                _ => return Err(Failure::usage(format!("the assembler has no flag {word}"))),
            }
        }
        Ok(())
    }

    fn settings(&self) -> Outcome<Settings> {
        let triple = self.triple.as_deref().map_or(Ok(Triple::of(Os::Hsa)), Triple::parse).map_err(Failure::usage)?;
        let mut settings = Settings::new(triple, self.processor.as_deref().map(flags::parse_mcpu).transpose()?);
        if let Some(error) = settings.apply_attributes(&self.features.join(",")).first() {
            return Err(Failure::usage(error));
        }
        settings.code_object_version = self.version.unwrap_or(settings.code_object_version);
        Ok(settings)
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let (mut call, mut options) = (Call::default(), Options::new(""));
    options.debug.dwarf_version = 5;
    for word in TOOL.read("clang", words)? {
        match word {
            Word::Flag(key, value) => call.take_flag(key, value, &mut options)?,
            Word::Input(path) => call.take_input(path)?,
        }
    }
    call.take_assembler_words(&mut options)?;
    if call.linker_words.is_empty() || (call.no_linking && call.sources.is_empty()) {
        return Err(Failure::usage("there is no input file"));
    }
    if call.no_linking && call.output.is_some() && call.sources.len() > 1 {
        return Err(Failure::usage("with -c, -o can name the object of only one source"));
    }
    options.settings = call.settings()?;
    (options.dialect, options.product) = (Dialect::Llvm, Product::Relocatable);
    (options.states_triple, options.states_version) = (true, call.version.is_some());
    options.debug.compilation_directory = call.directory.unwrap_or_else(working_directory);

    let to_stdout = call.output.as_deref() == Some(Path::new("-"));
    let (mut objects, mut outcome) = (Vec::new(), Ok(()));
    for path in call.sources {
        let input = Input::open(&path)?;
        options.name = input.name().into();
        let mut assembly = gfxasm_asm::assemble(input.bytes(), &options);
        assembly.diagnostics.retain(|diagnostic| !call.quiet || diagnostic.severity == Severity::Error);
        outcome = outcome.and(report(&assembly, to_stdout));
        objects.push((path, assembly.output));
    }
    outcome?;
    if call.no_linking {
        return objects.iter().try_for_each(|(source, object)| {
            let beside = || Path::new(source.file_name().unwrap_or_default()).with_extension("o");
            Output::save(call.output.clone().unwrap_or_else(beside), object)
        });
    }
    let mut words: Vec<OsString> = vec!["--no-undefined".into(), "-shared".into()];
    words.extend(call.linker_words);
    words.extend(["-o".into(), call.output.unwrap_or("a.out".into()).into()]);
    super::lld::run_with(words, &objects)
}
