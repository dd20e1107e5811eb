//! `gfxasm ld.lld`.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::unstable::{BUILD_ID_SIZE, BuildId, LARGEST_PAGE, LldOptions, Relro, Symbolic, link_files};
use gfxasm::{Input, Loader};

use super::flags::{Tool, flags};
use crate::flags::parse_number;
use crate::{Destination, Failure, Outcome, input};

#[derive(Default)]
pub struct LldCall {
    options: LldOptions,
    output: Option<PathBuf>,
    /// Each with whether `--whole-archive` was in force.
    inputs: Vec<(LinkerInput, bool)>,
    directories: Vec<PathBuf>,
    is_shared: bool,
    is_whole: bool,
    shows_version: bool,
}

pub const TOOL: Tool<LldCall> = Tool {
    command: "ld.lld",
    about: "ld.lld for amdgcn",
    example: "gfxasm ld.lld -shared kernel.o -o kernel.co",
    groups_letters: false,
    input: |call, path| {
        call.inputs.push((LinkerInput::File(path), call.is_whole));
        Ok(())
    },
    flags: flags! { |call, value|
        Joined ["o", "output"] "FILE": "Where to write [default: a.out]" => call.output = Some(value.into());
        Switch ["shared", "Bshareable"]: "Make a loadable code object (required)" => call.is_shared = true;
        Switch ["no-undefined"]: "Refuse symbols that no input defines" => call.options.no_undefined = true;
        Switch ["allow-multiple-definition"]: "Let the first definition win"
            => call.options.multiple_definitions = true;
        Switch ["gc-sections"]: "Leave out what no exported symbol reaches" => call.options.collect_garbage = true;
        Switch ["no-gc-sections"]: "Keep every section" => call.options.collect_garbage = false;
        Switch ["Bsymbolic"]: "Bind references to this file's definitions" => call.options.symbolic = Symbolic::All;
        Switch ["Bsymbolic-functions"]: "The same for functions alone" => call.options.symbolic = Symbolic::Functions;
        Switch ["Bno-symbolic"]: "Let the loader bind exported symbols" => call.options.symbolic = Symbolic::None;
        Switch ["s", "strip-all"]: "Leave out debug data and the symbol table"
            => (call.options.symbol_table, call.options.strip_debug) = (false, true);
        Switch ["S", "strip-debug"]: "Leave out debug data" => call.options.strip_debug = true;
        Switch ["x", "discard-all"]: "Leave out local symbols" => call.options.discard_locals = true;
        Joined ["z"] "KEYWORD":
            "defs, undefs, muldefs, now, lazy, [no]text, [no]relro, noexecstack, nognustack or max-page-size=N"
            => apply_keyword(&mut call.options, value).ok_or_else(|| unsupported("-z", value))?;
        Optional ["build-id"] "STYLE": "Add a build ID: fast, md5, sha1, tree, uuid, 0xHEX or none"
            => call.options.build_id = build_id(value).ok_or_else(|| unsupported("--build-id", value))?;
        Value ["hash-style"] "STYLE": "sysv, gnu or both" => {
            only("--hash-style", value, &["sysv", "gnu", "both"])?;
            (call.options.gnu_hash, call.options.sysv_hash) = (value != "sysv", value != "gnu")
        };
        Joined ["h", "soname"] "NAME": "Set DT_SONAME"
            => call.options.soname = (!value.is_empty()).then(|| value.into());
        Switch ["whole-archive"]: "Take every member of the archives that follow" => call.is_whole = true;
        Switch ["no-whole-archive"]: "Take only the members that are needed" => call.is_whole = false;
        Joined ["l", "library"] "NAME": "Link the archive libNAME.a"
            => call.inputs.push((LinkerInput::Library(value.into()), call.is_whole));
        Joined ["L", "library-path"] "DIR": "Look for archives here" => call.directories.push(value.into());
        Joined ["m"] "EMULATION": "Only elf64_amdgpu" => only("-m", value, &["elf64_amdgpu"])?;
        Value ["flavor"] "FLAVOR": "Only gnu" => only("-flavor", value, &["gnu"])?;
        Joined ["O"] "LEVEL": "Only 1" => only("-O", value, &["1"])?;
        Value ["plugin-opt"] "OPTION": "For bitcode, which is refused as an input" => {};
        Value ["mllvm", "lto-partitions"] "OPTION": "For bitcode too" => {};
        Switch ["lto-O0", "lto-O1", "lto-O2", "lto-O3", "lto-CGO0", "lto-CGO1", "lto-CGO2", "lto-CGO3", "save-temps"]:
            "For bitcode too" => {};
        Value ["rpath-link", "error-limit"] "VALUE": "Accepted; they change no file" => {};
        Optional ["color-diagnostics", "no-color-diagnostics"] "WHEN": "Accepted; they change no file" => {};
        Switch ["as-needed", "no-as-needed", "Bstatic", "Bdynamic"]: "For shared libraries, which are refused as inputs"
            => {};
        Value ["threads"] "N": "The result is the same for any number" => {};
        Switch ["start-group", "(", "end-group", ")"]: "Archives are always searched as one group" => {};
        Switch ["fatal-warnings", "no-fatal-warnings"]: "The linker gives no warnings" => {};
        Switch ["E", "export-dynamic"]: "Global symbols are always exported" => {};
        Switch ["version", "v", "V"]: "Print the version" => call.shows_version = true;
    },
};

fn unsupported(flag: &str, value: &str) -> Failure {
    Failure::usage(format!("`ld.lld` does not implement {flag} {}; --help lists what it takes", value.escape_debug()))
}

fn only(flag: &str, value: &str, implemented: &[&str]) -> Outcome {
    if implemented.contains(&value) { Ok(()) } else { Err(unsupported(flag, value)) }
}

fn apply_keyword(options: &mut LldOptions, keyword: &str) -> Option<()> {
    match keyword {
        "defs" | "undefs" => options.no_undefined = keyword == "defs",
        "muldefs" => options.multiple_definitions = true,
        "now" | "lazy" => options.bind_now = keyword == "now",
        "text" | "notext" => options.text_relocations = keyword == "notext",
        "relro" => options.relro = Relro::Padded,
        "norelro" => options.relro = Relro::None,
        "noexecstack" | "nognustack" => options.stack_segment = keyword == "noexecstack",
        _ => {
            let size = parse_number(keyword.strip_prefix("max-page-size=")?).ok()?;
            options.page_size = Some(size).filter(|&size| size.is_power_of_two() && size <= LARGEST_PAGE)?;
        }
    }
    Some(())
}

fn build_id(style: &str) -> Option<Option<BuildId>> {
    Some(Some(match style {
        "none" => return Some(None),
        "fast" => BuildId::Hash(8),
        "md5" | "uuid" => BuildId::Hash(16),
        "" | "sha1" | "tree" => BuildId::Hash(BUILD_ID_SIZE),
        _ => {
            let digits = style.strip_prefix("0x")?;
            let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
            BuildId::Given((0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?)
        }
    }))
}

enum LinkerInput {
    File(PathBuf),
    Library(String),
}

impl LinkerInput {
    fn path(self, directories: &[PathBuf]) -> Outcome<PathBuf> {
        match self {
            LinkerInput::File(path) => Ok(path),
            LinkerInput::Library(name) => {
                let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
                let found = directories.iter().map(|directory| directory.join(&file)).find(|path| path.is_file());
                found.ok_or_else(|| Failure::input(format!("no directory given with -L has {}", file.escape_debug())))
            }
        }
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    run_with(words, &[])
}

/// An input that has one of the paths in `assembled` means the object beside it.
pub fn run_with(words: Vec<OsString>, assembled: &[(PathBuf, Input)]) -> Outcome {
    let LldCall { options, output, inputs, directories, is_shared, shows_version, .. } =
        TOOL.read(words, LldCall::default())?;
    if shows_version {
        let version = concat!("gfxasm ", env!("CARGO_PKG_VERSION"), " as LLD 22 (compatible with GNU linkers)\n");
        Destination::print_aside(version)?;
    }
    match (inputs.is_empty(), is_shared) {
        (true, _) if shows_version => return Ok(()),
        (true, _) => return Err(Failure::usage("no input files")),
        (_, false) => return Err(Failure::usage("a code object is a shared object: give -shared")),
        _ => {}
    }

    let mut files: Vec<(Input, bool)> = Vec::new();
    for (name, is_whole) in inputs {
        let path = name.path(&directories)?;
        let held = assembled.iter().find(|(source, _)| *source == path).map(|(_, object)| Ok(object.clone()));
        files.push((held.unwrap_or_else(|| input::open(&Loader::new(), &path))?, is_whole));
    }
    let files = files.iter().map(|(input, is_whole)| (input.name(), input.bytes(), *is_whole));
    Ok(Destination::save(output.unwrap_or("a.out".into()), link_files(files, &options)?)?)
}
