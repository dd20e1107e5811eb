//! `gfxasm ld.lld`.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::unstable::{BUILD_ID_SIZE, BuildId, LARGEST_PAGE, LldOptions, Relro, Symbolic, link_files};
use gfxasm::{Input, Loader};

use super::flags::{Flag, Tool, Word};
use crate::{Failure, Outcome, Output, input};

#[derive(Clone, Copy)]
pub enum LldKey {
    Output,
    Shared,
    Set(fn(&mut LldOptions)),
    Keyword,
    BuildId,
    HashStyle,
    Soname,
    WholeArchive(bool),
    Library,
    LibraryPath,
    /// A flag whose value must be one of these, which all mean what happens anyway.
    Only(&'static str, &'static [&'static str]),
    /// A flag that cannot change the result.
    Idle,
    Version,
}

const fn set(change: fn(&mut LldOptions), names: &'static [&'static str], help: &'static str) -> Flag<LldKey> {
    Flag::switch(LldKey::Set(change), names, help)
}

pub const TOOL: Tool<LldKey> = Tool {
    about: "ld.lld for amdgcn",
    example: "gfxasm ld.lld -shared kernel.o -o kernel.co",
    groups_letters: false,
    flags: &[
        Flag::joined(LldKey::Output, &["o", "output"], "FILE", "Where to write [default: a.out]"),
        Flag::switch(LldKey::Shared, &["shared", "Bshareable"], "Make a loadable code object (required)"),
        set(|options| options.no_undefined = true, &["no-undefined"], "Refuse symbols that no input defines"),
        set(
            |options| options.multiple_definitions = true,
            &["allow-multiple-definition"],
            "Let the first definition win",
        ),
        set(|options| options.collect_garbage = true, &["gc-sections"], "Leave out what no exported symbol reaches"),
        set(|options| options.collect_garbage = false, &["no-gc-sections"], "Keep every section"),
        set(|options| options.symbolic = Symbolic::All, &["Bsymbolic"], "Bind references to this file's definitions"),
        set(|options| options.symbolic = Symbolic::Functions, &["Bsymbolic-functions"], "The same for functions alone"),
        set(|options| options.symbolic = Symbolic::None, &["Bno-symbolic"], "Let the loader bind exported symbols"),
        set(
            |options| (options.symbol_table, options.strip_debug) = (false, true),
            &["s", "strip-all"],
            "Leave out debug data and the symbol table",
        ),
        set(|options| options.strip_debug = true, &["S", "strip-debug"], "Leave out debug data"),
        set(|options| options.discard_locals = true, &["x", "discard-all"], "Leave out local symbols"),
        Flag::joined(
            LldKey::Keyword,
            &["z"],
            "KEYWORD",
            "defs, undefs, muldefs, now, lazy, [no]text, [no]relro, noexecstack, nognustack or max-page-size=N",
        ),
        Flag::optional(
            LldKey::BuildId,
            &["build-id"],
            "STYLE",
            "Add a build ID: fast, md5, sha1, tree, uuid, 0xHEX or none",
        ),
        Flag::value(LldKey::HashStyle, &["hash-style"], "STYLE", "sysv, gnu or both"),
        Flag::joined(LldKey::Soname, &["h", "soname"], "NAME", "Set DT_SONAME"),
        Flag::switch(LldKey::WholeArchive(true), &["whole-archive"], "Take every member of the archives that follow"),
        Flag::switch(LldKey::WholeArchive(false), &["no-whole-archive"], "Take only the members that are needed"),
        Flag::joined(LldKey::Library, &["l", "library"], "NAME", "Link the archive libNAME.a"),
        Flag::joined(LldKey::LibraryPath, &["L", "library-path"], "DIR", "Look for archives here"),
        Flag::joined(LldKey::Only("-m", &["elf64_amdgpu"]), &["m"], "EMULATION", "Only elf64_amdgpu"),
        Flag::value(LldKey::Only("-flavor", &["gnu"]), &["flavor"], "FLAVOR", "Only gnu"),
        Flag::joined(LldKey::Only("-O", &["1"]), &["O"], "LEVEL", "Only 1"),
        Flag::value(LldKey::Idle, &["plugin-opt"], "OPTION", "For bitcode, which is refused as an input"),
        Flag::value(LldKey::Idle, &["threads"], "N", "The result is the same for any number"),
        Flag::switch(
            LldKey::Idle,
            &["start-group", "(", "end-group", ")"],
            "Archives are always searched as one group",
        ),
        Flag::switch(LldKey::Idle, &["fatal-warnings", "no-fatal-warnings"], "The linker gives no warnings"),
        Flag::switch(LldKey::Idle, &["E", "export-dynamic"], "Global symbols are always exported"),
        Flag::switch(LldKey::Version, &["version", "v", "V"], "Print the version"),
    ],
};

fn unsupported(flag: &str, value: &str) -> Failure {
    Failure::usage(format!("`ld.lld` does not implement {flag} {}; --help lists what it takes", value.escape_debug()))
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
            let size = keyword.strip_prefix("max-page-size=")?;
            let size = size.strip_prefix("0x").map_or_else(|| size.parse(), |hex| u64::from_str_radix(hex, 16)).ok()?;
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
    let (mut options, mut output) = (LldOptions::default(), PathBuf::from("a.out"));
    let (mut named, mut directories) = (Vec::new(), Vec::new());
    let (mut is_shared, mut is_whole, mut shows_version) = (false, false, false);
    for word in TOOL.read("ld.lld", words)? {
        match word {
            Word::Input(path) => named.push((LinkerInput::File(path), is_whole)),
            Word::Flag(LldKey::Library, name) => named.push((LinkerInput::Library(name), is_whole)),
            Word::Flag(LldKey::LibraryPath, path) => directories.push(path.into()),
            Word::Flag(LldKey::Output, path) => output = path.into(),
            Word::Flag(LldKey::Shared, _) => is_shared = true,
            Word::Flag(LldKey::Set(change), _) => change(&mut options),
            Word::Flag(LldKey::Keyword, keyword) => {
                apply_keyword(&mut options, &keyword).ok_or_else(|| unsupported("-z", &keyword))?
            }
            Word::Flag(LldKey::BuildId, style) => {
                options.build_id = build_id(&style).ok_or_else(|| unsupported("--build-id", &style))?
            }
            Word::Flag(LldKey::HashStyle, style) if matches!(&*style, "sysv" | "gnu" | "both") => {
                (options.gnu_hash, options.sysv_hash) = (style != "sysv", style != "gnu");
            }
            Word::Flag(LldKey::HashStyle, style) => return Err(unsupported("--hash-style", &style)),
            Word::Flag(LldKey::Soname, name) => {
                options.soname = Some(name.into_bytes()).filter(|name| !name.is_empty())
            }
            Word::Flag(LldKey::WholeArchive(whole), _) => is_whole = whole,
            Word::Flag(LldKey::Only(flag, values), value) if !values.contains(&&*value) => {
                return Err(unsupported(flag, &value));
            }
            Word::Flag(LldKey::Only(..) | LldKey::Idle, _) => {}
            Word::Flag(LldKey::Version, _) => shows_version = true,
        }
    }
    if shows_version {
        Output::print_aside(concat!(
            "gfxasm ",
            env!("CARGO_PKG_VERSION"),
            " as LLD 22 (compatible with GNU linkers)\n"
        ))?;
    }
    match (named.is_empty(), is_shared) {
        (true, _) if shows_version => return Ok(()),
        (true, _) => return Err(Failure::usage("no input files")),
        (_, false) => return Err(Failure::usage("a code object is a shared object: give -shared")),
        _ => {}
    }

    let mut files: Vec<(Input, bool)> = Vec::new();
    for (name, is_whole) in named {
        let path = name.path(&directories)?;
        let held = assembled.iter().find(|(source, _)| *source == path).map(|(_, object)| Ok(object.clone()));
        files.push((held.unwrap_or_else(|| input::open(&Loader::new(), &path))?, is_whole));
    }
    let files = files.iter().map(|(input, is_whole)| (input.name(), input.bytes(), *is_whole));
    Ok(Output::save(output, link_files(files, &options)?)?)
}
