//! `gfxasm clang`: the calls of clang that only assemble and link.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gfxasm::unstable::{self, debug_options, preprocessor_flag};
use gfxasm::{Assembler, Loader, Preprocessing};

use super::dependencies::{DependencyFlags, quoted};
use super::flags::{Tool, flags, refused};
use super::{LLVM_VERSION, add_prefix_map, answer, decimal, llvm_assembler, version_text};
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
        Joined ["x"] "assembler|assembler-with-cpp|none": "What the inputs after this are"
            => call.language = match value {
            "none" => None,
            "assembler" => Some(Preprocessing::Never),
            "assembler-with-cpp" => Some(Preprocessing::Always),
            _ => return Err(Failure::usage(format!("-x {value}: gfxasm assembles and links, but does not compile"))),
        };
        Value ["target"] "TRIPLE": "The triple [default: amdgcn-amd-amdhsa]" => call.triple = Some(value.into());
        Value ["mcpu"] "TARGET-ID": "The processor and its features, such as gfx90a:xnack-"
            => call.processor = Some(value.into());
        Value ["offload-arch", "amdgpu-target", "march"] "TARGET-ID": "The same, where there is no -mcpu"
            => call.offload_targets.extend(value.split(',').map(String::from));
        Switch ["c"]: "Assemble, but do not link" => call.stop_at(LastStep::Assemble);
        Switch ["fsyntax-only"]: "Assemble, but write nothing" => call.stop_at(LastStep::CheckSyntax);
        Switch ["E"]: "Only preprocess" => call.stop_at(LastStep::Preprocess);
        Joined ["I"] "DIR": "Look for included files here too" => call.assembler().include_directory(value);
        Joined ["D"] "NAME[=VALUE]": "Define a macro for the preprocessor; -Wa,-defsym defines a symbol"
            => call.define("-D", value)?;
        Joined ["U"] "NAME": "Take a macro back" => call.define("-U", value)?;
        Attached ["iquote"] "DIR": "Look for #include \"FILE\" here first"
            => preprocessor_flag(&mut call.loader, "-iquote", value);
        Attached ["isystem", "idirafter"] "DIR": "Look for #include here last"
            => preprocessor_flag(&mut call.loader, "-isystem", value);
        Value ["include"] "FILE": "Preprocess this file first"
            => preprocessor_flag(&mut call.loader, "-include", value);
        Value ["imacros"] "FILE": "The same, but keep only its macros"
            => preprocessor_flag(&mut call.loader, "-imacros", value);
        Joined ["Wp,"] "LIST": "For the preprocessor: -DNAME, -UNAME or -MD,FILE"
            => call.take_preprocessor_words(value)?;
        Switch ["MD", "MMD"]: "Also write a rule for make, with the files that are included"
            => call.dependencies.is_wanted = true;
        Switch ["M", "MM"]: "Write only that rule" => call.stop_at(LastStep::ListDependencies);
        Attached ["MF"] "FILE": "Where to write the rule [default: the output's name with .d]"
            => call.dependencies.file = Some(value.into());
        Attached ["MT"] "TARGET": "The rule's target" => call.dependencies.targets.push(value.into());
        Attached ["MQ"] "TARGET": "The same, quoted for make" => call.dependencies.targets.push(quoted(value));
        Switch ["MP"]: "Add an empty rule for each included file" => call.dependencies.has_empty_rules = true;
        Joined ["Wa,"] "LIST": "Flags for the assembler, such as -Wa,-defsym,NAME=1"
            => call.assembler_words.extend(value.split(',').map(String::from));
        Value ["Xassembler", "Xclangas"] "WORD": "One word for the assembler"
            => call.assembler_words.push(value.into());
        Value ["mllvm"] "OPTION": "An option of LLVM's; only that for the code object version bears on assembly"
            => if let Some(version) = value.trim_start_matches('-').strip_prefix("amdhsa-code-object-version=") {
                call.assembler().code_object_version(decimal(version)?);
            };
        Switch ["mwavefrontsize64"]: "Waves of 64 lanes" => call.assembler().features("+wavefrontsize64");
        Switch ["mno-wavefrontsize64"]: "The processor's usual wave size"
            => call.assembler().features("-wavefrontsize64");
        Switch ["mcumode"]: "A workgroup keeps to one compute unit" => call.assembler().features("+cumode");
        Switch ["mno-cumode"]: "A workgroup may use a workgroup processor" => call.assembler().features("-cumode");
        Switch ["mtgsplit"]: "A workgroup may be split" => call.assembler().features("+tgsplit");
        Switch ["mno-tgsplit"]: "A workgroup is not split" => call.assembler().features("-tgsplit");
        Switch ["mxnack"]: "The older way to say :xnack+" => call.assembler().features("+xnack");
        Switch ["mno-xnack"]: "The older way to say :xnack-" => call.assembler().features("-xnack");
        Switch ["msram-ecc"]: "The older way to say :sramecc+" => call.assembler().features("+sramecc");
        Switch ["mno-sram-ecc"]: "The older way to say :sramecc-" => call.assembler().features("-sramecc");
        Value ["mcode-object-version"] "N": "The HSA code object version"
            => call.assembler().code_object_version(decimal(value)?);
        Prefix ["g"] "KIND": "Add debug information about the source: -g, -gdwarf-4 and the like; -g0 adds none"
            => match value {
            "0" | "gdb0" => _ = call.assembler().debug_info(false),
            "" | "1" | "2" | "3" | "gdb" | "gdb1" | "gdb2" | "gdb3" | "lldb" | "dwarf" | "line-tables-only" | "mlt" => {
                call.assembler().debug_info(true);
            }
            "dwarf-2" | "dwarf-3" | "dwarf-4" | "dwarf-5" => {
                debug_options(call.assembler().debug_info(true)).dwarf_version = decimal(&value["dwarf-".len()..])?;
            }
            "z=none" | "dwarf32" | "column-info" | "no-column-info" => {}
            _ => return Err(Failure::usage(format!("-g{value} is not implemented"))),
        };
        Value ["fdebug-default-version"] "N": "The DWARF version of -g" => match value.parse() {
            Ok(version @ 2..=5) => debug_options(call.assembler()).dwarf_version = version,
            _ => return Err(refused(value)),
        };
        Value ["fdebug-compilation-dir", "ffile-compilation-dir"] "DIR": "The directory in debug information"
            => call.assembler().debug_directory(value);
        Value ["fdebug-prefix-map", "ffile-prefix-map"] "OLD=NEW": "Replace the start of paths"
            => add_prefix_map(call.assembler(), value)?;
        Joined ["Wl,"] "LIST": "Flags for the linker" => call.linker_words.extend(value.split(',').map(OsString::from));
        Value ["Xlinker"] "WORD": "One word for the linker" => call.linker_words.push(value.into());
        Optional ["build-id"] "STYLE": "Add a build ID" => call.linker_words.push(format!("--build-id={value}").into());
        Joined ["L"] "DIR": "Look for archives here" => call.linker_words.extend(["-L".into(), value.into()]);
        Joined ["l"] "NAME": "Link the archive libNAME.a" => call.linker_words.extend(["-l".into(), value.into()]);
        Value ["z"] "KEYWORD": "A keyword for the linker" => call.linker_words.extend(["-z".into(), value.into()]);
        Prefix ["W"] "WARNING": "The compiler's warnings; -Wno-unused-command-line-argument silences that about -D"
            => call.ignores_unused |= matches!(value, "no-unused-command-line-argument" | "no-everything");
        Switch ["Qunused-arguments"]: "Silences it too" => call.ignores_unused = true;
        Switch ["w"]: "Print no warnings" => call.quiet = true;
        Value ["limit"] "NAME=N": "Raise a limit on the source, as in `gfxasm as`" => call.assembler().limit(value)?;
        Prefix ["f", "O"] "OPTION": "For the compiler; as in clang, they change nothing here, and nor does -fuse-ld"
            => {};
        Switch [
            "shared", "nogpulib", "nogpuinc", "no-offloadlib", "nostdlib", "nostdinc", "nodefaultlibs", "nostartfiles",
            "pipe", "pthread", "pedantic", "no-canonical-prefixes", "no-default-config", "integrated-as",
            "offload-device-only", "cuda-device-only", "offload-compress", "no-gpu-bundle-output", "munsafe-fp-atomics",
            "mno-unsafe-fp-atomics", "mamdgpu-ieee", "mno-amdgpu-ieee"
        ]: "No effect either" => {};
        Value [
            "rocm-path", "hip-path", "rocm-device-lib-path", "hip-device-lib-path", "sysroot", "isysroot",
            "gcc-toolchain", "resource-dir", "ld-path", "std", "stdlib", "rtlib", "unwindlib", "driver-mode", "Xclang",
            "Xoffload-linker"
        ] "VALUE": "Nor have these" => {};
        Switch ["dumpversion"]: "Print the version's number" => answer(format!("{LLVM_VERSION}\n"))?;
        Switch ["dumpmachine", "print-target-triple"]: "Print the triple" => answer(format!("{}\n", call.triple()))?;
        Switch ["v"]: "Print the version to standard error, and go on" => failure::to_stderr(version_text("clang"));
        Switch ["version"]: "Print the version" => answer(version_text("clang"))?;
    },
};

/// Where the work ends. Of several flags, the one that stops first counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum LastStep {
    ListDependencies,
    Preprocess,
    CheckSyntax,
    Assemble,
    #[default]
    Link,
}

#[derive(Default)]
pub struct ClangCall {
    loader: Loader,
    output: Option<PathBuf>,
    /// What `-x` says of the next inputs.
    language: Option<Preprocessing>,
    triple: Option<String>,
    processor: Option<String>,
    offload_targets: Vec<String>,
    last_step: LastStep,
    quiet: bool,
    ignores_unused: bool,
    /// The `-D` and `-U` flags, for the warning where nothing is preprocessed.
    macro_flags: Vec<String>,
    dependencies: DependencyFlags,
    assembler_words: Vec<String>,
    sources: Vec<(PathBuf, Preprocessing)>,
    /// With all inputs, in their order.
    linker_words: Vec<OsString>,
}

impl ClangCall {
    fn assembler(&mut self) -> &mut Assembler {
        self.loader.assembler()
    }

    fn stop_at(&mut self, step: LastStep) {
        self.last_step = self.last_step.min(step);
    }

    /// clang takes a triple without its vendor, such as Tensile's `amdgcn-amdhsa`.
    fn triple(&self) -> String {
        let triple = self.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa");
        match triple.split_once('-') {
            Some((architecture, os @ ("amdhsa" | "amdpal" | "mesa3d"))) => format!("{architecture}-unknown-{os}"),
            _ => triple.into(),
        }
    }

    fn define(&mut self, flag: &'static str, text: &str) -> Outcome {
        text.strip_prefix(|first: char| first.is_ascii_alphabetic() || first == '_').ok_or_else(|| refused(text))?;
        preprocessor_flag(&mut self.loader, flag, text);
        self.macro_flags.push(format!("{flag} {text}"));
        Ok(())
    }

    fn take_preprocessor_words(&mut self, list: &str) -> Outcome {
        if let Some(("-MD" | "-MMD", file)) = list.split_once(',') {
            (self.dependencies.is_wanted, self.dependencies.file) = (true, Some(file.into()));
            return Ok(());
        }
        list.split(',').try_for_each(|word| match word.split_at_checked(2) {
            Some(("-D", text)) => self.define("-D", text),
            Some(("-U", name)) => self.define("-U", name),
            _ => Err(Failure::usage(format!("the preprocessor has no flag {word}"))),
        })
    }

    fn take_input(&mut self, path: PathBuf) -> Outcome {
        let name = path.display();
        let language = match path.extension().and_then(|extension| extension.to_str()) {
            _ if self.language.is_some() => self.language,
            Some("s" | "asm") => Some(Preprocessing::Never),
            Some("S" | "sx") => Some(Preprocessing::Always),
            Some("c" | "cc" | "cpp" | "cxx" | "cl" | "cu" | "hip" | "i" | "ll" | "bc") => {
                return Err(Failure::usage(format!("{name}: gfxasm assembles and links, but does not compile")));
            }
            _ if path == Path::new("-") => return Err(Failure::usage("standard input needs `-x assembler` before it")),
            _ => None,
        };
        self.sources.extend(language.map(|language| (path.clone(), language)));
        self.linker_words.push(path.into());
        Ok(())
    }

    fn take_assembler_words(&mut self) -> Outcome {
        let assembler = self.loader.assembler();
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

    fn set_target(&mut self) -> Outcome {
        self.offload_targets.dedup();
        let processor = match (&self.processor, &self.offload_targets[..]) {
            (None, [_, _, ..]) => return Err(Failure::usage("a source is for one processor: choose it with -mcpu")),
            (processor, targets) => processor.as_ref().or(targets.first()),
        };
        processor.iter().try_for_each(|text| set_mcpu(self.loader.assembler(), text))?;
        let triple = self.triple();
        Ok(self.assembler().triple(&triple).map(drop)?)
    }

    /// What `-c` makes of a source.
    fn object_path(&self, source: &Path) -> PathBuf {
        self.output.clone().unwrap_or_else(|| Path::new(source.file_name().unwrap_or_default()).with_extension("o"))
    }

    /// The object, or the preprocessor's text if the work ends before that, and the files that were included.
    fn translate(&self, source: &Path, language: Preprocessing) -> Outcome<(Vec<u8>, Vec<PathBuf>)> {
        let is_stdout_free = self.output.as_deref() != Some(Path::new("-"));
        let (messages, mut loader) = (SourceMessages { warnings: !self.quiet, is_stdout_free }, self.loader.clone());
        loader.threads(0).preprocessing(language);
        let translated = messages.run(loader, source, |input| {
            if self.last_step <= LastStep::Preprocess {
                return Ok((input.bytes().to_vec(), unstable::headers(input)));
            }
            let (assembly, included) = unstable::assemble_with_includes(input)?;
            Ok((assembly.bytes, [unstable::headers(input), included].concat()))
        })?;
        translated.map_err(|error| messages.refusal(error))
    }

    fn write_rule(&self, source: &Path, included: &[PathBuf]) -> Outcome {
        let object = self.object_path(source);
        let (product, file) = match self.last_step {
            LastStep::ListDependencies => {
                let product = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
                (product, self.output.clone().unwrap_or("-".into()))
            }
            _ if self.dependencies.is_wanted => (object.clone(), object.with_extension("d")),
            _ => return Ok(()),
        };
        let rule = self.dependencies.rule(&product, source, included);
        Ok(Destination::save(self.dependencies.file.as_ref().unwrap_or(&file), rule)?)
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let mut assembler = llvm_assembler();
    debug_options(&mut assembler).dwarf_version = 5;
    let mut call = TOOL.read(words, ClangCall { loader: assembler.into(), ..ClangCall::default() })?;
    call.take_assembler_words()?;
    let links = call.last_step == LastStep::Link;
    if call.linker_words.is_empty() || (!links && call.sources.is_empty()) {
        return Err(Failure::usage("there is no input file"));
    }
    if !links && call.output.is_some() && call.sources.len() > 1 {
        return Err(Failure::usage("with -c, -o can name the object of only one source"));
    }
    call.set_target()?;
    let is_plain = |(_, language): &(PathBuf, Preprocessing)| *language == Preprocessing::Never;
    if !call.quiet && !call.ignores_unused && !call.sources.is_empty() && call.sources.iter().all(is_plain) {
        let warn =
            |flag| failure::warning(format!("{flag} is unused: only .S files are preprocessed; try -Wa,-defsym,"));
        call.macro_flags.iter().for_each(warn);
    }

    let mut translated = Vec::new();
    let is_all_well = failure::go_on_after_errors(&call.sources, |(source, language)| {
        call.translate(source, *language).map(|(bytes, included)| translated.push((source, bytes, included)))
    })?;
    if !is_all_well {
        return Err(Failure::Reported);
    }
    let mut objects = Vec::new();
    for (source, bytes, included) in translated {
        call.write_rule(source, &included)?;
        match call.last_step {
            LastStep::ListDependencies | LastStep::CheckSyntax => {}
            LastStep::Preprocess => Destination::save(call.output.as_deref().unwrap_or(Path::new("-")), bytes)?,
            LastStep::Assemble => Destination::save(call.object_path(source), bytes)?,
            LastStep::Link => objects.push((source.clone(), Loader::new().read(source.display().to_string(), bytes))),
        }
    }
    if !links {
        return Ok(());
    }
    let mut words: Vec<OsString> = vec!["--no-undefined".into(), "-shared".into()];
    words.extend(call.linker_words);
    words.extend(["-o".into(), call.output.unwrap_or("a.out".into()).into()]);
    super::lld::run_with(words, &objects)
}
