//! `gfxasm objdump`.

mod offloading;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_container::{Entry, Object};
use gfxasm_objdump::{Error, Options, Remarks};

use crate::flags::{Choice, Jobs};
use crate::llvm_flags::{Flag, Tool, Word};
use crate::{Failure, Input, Objects, Outcome, Output, failure, limits};

/// Up to this size, an object of a container is too small to be shared among threads.
const SMALL_OBJECT: usize = 256 << 10;
/// The room for its listing. One that needs more is made again as a stream.
const TEXT_PER_BYTE: usize = 24;

enum Listing<'a> {
    Made(Vec<u8>, Result<Remarks, Error>),
    ToCome(Object<'a>),
}

struct Bounded {
    text: Vec<u8>,
    limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text.write(&bytes[..bytes.len().min(self.limit - self.text.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Call {
    options: Options,
    files: Vec<PathBuf>,
    mcpu: Option<String>,
    choice: Choice,
    jobs: Jobs,
    offloading: bool,
    arch: String,
    version: bool,
}

/// What a flag does with its value. None refuses the value.
type Effect = fn(&mut Call, String) -> Option<()>;

macro_rules! switch {
    ($names:expr, $help:literal $(, $($field:ident).+)*) => {
        Flag::switch(|_call, _| { $(_call.$($field).+ = true;)* Some(()) }, &$names, $help)
    };
}

macro_rules! value {
    ($kind:ident $names:expr, $value_name:literal, $help:literal, |$call:pat_param, $value:ident| $effect:expr) => {
        Flag::$kind(
            |$call, $value| {
                $effect;
                Some(())
            },
            &$names,
            $value_name,
            $help,
        )
    };
}

#[rustfmt::skip]
pub const TOOL: Tool<Effect> = Tool {
    about: "llvm-objdump for amdgcn, with its flags and output",
    example: "gfxasm objdump -d kernel.co",
    groups_letters: true,
    flags: &[
        switch!(["d", "disassemble"], "Disassemble the code sections", options.disassemble),
        switch!(["D", "disassemble-all"], "Disassemble all sections", options.disassemble, options.all_sections),
        value!(value ["disassemble-symbols"], "NAMES", "Disassemble only these symbols, separated by commas", |call, names| {
            call.options.symbols.extend(split_names(&names));
            call.options.disassemble = true;
        }),
        switch!(["f", "file-headers"], "Show the file header", options.file_header),
        switch!(["p", "private-headers"], "Show the segments and the dynamic section", options.program_headers),
        switch!(["h", "section-headers", "headers"], "Show the sections", options.section_headers),
        switch!(["t", "syms"], "Show the symbols", options.symbol_table),
        switch!(["T", "dynamic-syms"], "Show the dynamic symbols", options.dynamic_symbols),
        switch!(["r", "reloc"], "Show the relocations", options.relocations),
        switch!(["R", "dynamic-reloc"], "Show the dynamic relocations", options.dynamic_relocations),
        switch!(["x", "all-headers"], "The same as -f -p -h -t -r", options.file_header, options.program_headers,
            options.section_headers, options.symbol_table, options.relocations),
        switch!(["s", "full-contents"], "Show the bytes of the sections", options.contents),
        switch!(["offloading"], "Describe offload binaries, and save the entries of bundles beside the file", offloading),
        value!(joined ["j", "section"], "NAME", "Only this section (may be repeated)", |call, name| {
            call.options.sections.push(name)
        }),
        value!(value ["start-address"], "ADDRESS", "Only from this address", |call, text| {
            call.options.start_address = Some(number(&text)?)
        }),
        value!(value ["stop-address"], "ADDRESS", "Only up to this address", |call, text| {
            call.options.stop_address = Some(number(&text)?)
        }),
        switch!(["C", "demangle"], "Demangle C++ names", options.demangle),
        switch!(["l", "line-numbers"], "Disassemble, with file names and lines", options.disassemble, options.line_numbers),
        switch!(["S", "source"], "Disassemble, with the source's lines", options.disassemble, options.source),
        switch!(["z", "disassemble-zeroes"], "Do not skip runs of zeros", options.zeros),
        switch!(["symbolize-operands"], "Give each branch target a label", options.symbolize),
        switch!(["show-all-symbols"], "Show every symbol at an address", options.all_symbols),
        switch!(["no-leading-addr", "no-addresses"], "Leave out the addresses of labels", options.hide_addresses),
        switch!(["no-show-raw-insn", "print-imm-hex", "no-print-imm-hex", "wide", "w", "no-debuginfod"],
            "No effect, as in LLVM for this target"),
        value!(value ["mcpu"], "TARGET-ID", "The processor; in a container, the device to choose code for", |call, id| {
            call.mcpu = Some(id)
        }),
        value!(value ["mattr"], "FEATURES", "Features, such as +wavefrontsize64", |call, list| {
            call.options.attributes += &format!(",{list}")
        }),
        value!(value ["triple"], "TRIPLE", "Any triple for amdgcn", |_, triple| triple.strip_prefix("amdgcn")?),
        value!(value ["arch-name"], "NAME", "amdgcn; with --offloading, text that an entry's ID has to contain", |call, name| {
            call.arch = name
        }),
        value!(value ["kernel"], "GLOB", "Only the code objects that hold such a kernel", |call, glob| {
            call.choice.kernel.push(glob)
        }),
        value!(value ["object"], "N", "Only the code object that `gfxasm info` lists with this number", |call, text| {
            call.choice.object = Some(text.parse().ok()?)
        }),
        value!(value ["jobs"], "N", "How many threads to use [default: one for each core]", |call, text| {
            call.jobs.jobs = Some(text.parse().ok().filter(|jobs| (1..=limits::THREADS).contains(jobs))?)
        }),
        switch!(["v", "version"], "Print the version", version),
    ],
};

fn number(text: &str) -> Option<u64> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16).ok(),
        [b'0', ..] => u64::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

/// Splits at commas, but not at those inside the brackets of a demangled name.
fn split_names(list: &str) -> impl Iterator<Item = String> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from(matches!(character, '(' | '<')) - i32::from(matches!(character, ')' | '>'));
        character == ',' && depth <= 0
    };
    list.split(is_separator).filter(|name| !name.is_empty()).map(str::to_owned)
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let mut call = Call::default();
    for word in TOOL.read("objdump", words)? {
        match word {
            Word::Input(path) => call.files.push(path),
            Word::Flag(effect, value) => effect(&mut call, value.clone())
                .ok_or_else(|| Failure::usage(format!("`{value}` is not a value that its flag takes; see --help")))?,
        }
    }
    if call.version {
        return Output::print(concat!(
            "gfxasm ",
            env!("CARGO_PKG_VERSION"),
            " (llvm-objdump of LLVM version 22 for amdgcn)\n"
        ));
    }
    call.validate()?;
    call.options.threads = call.jobs.jobs.map(usize::from);
    let mut out = Output::stdout()?;
    let mut missing_sections = call.options.sections.clone();
    let mut failed = false;
    for path in &call.files {
        match call.file(path, &mut missing_sections, &mut out) {
            Err(failure @ (Failure::Input(_) | Failure::Reported)) => {
                out.flush()?;
                failed |= failure.conclude() != 0;
            }
            other => other?,
        }
    }
    out.finish()?;
    // LLVM says this only when none is found.
    for name in missing_sections.iter().filter(|_| !failed && missing_sections.len() == call.options.sections.len()) {
        failure::warning(format_args!(
            "section '{name}' mentioned in a -j/--section option, but not found in any input file"
        ));
    }
    if failed { Err(Failure::Reported) } else { Ok(()) }
}

/// An archive's member that is a code object goes by its name alone, as in llvm-objdump.
fn title(objects: &Objects, entry: &Entry) -> String {
    let mut title = objects.name(entry);
    let member = &objects.container.packages[entry.package].member;
    if member.as_ref().is_some_and(|(_, contents)| contents.len() as u64 == entry.size) {
        title.truncate(title.rfind(") #").map_or(title.len(), |end| end + 1));
    }
    title
}

impl Call {
    fn validate(&self) -> Outcome {
        let options = &self.options;
        Err(Failure::usage(if self.files.is_empty() {
            "no input file"
        } else if !self.offloading && !options.shows_anything() {
            "nothing to show: give -d, -h, -t or another flag that --help lists"
        } else if options.stop_address.is_some_and(|stop| stop <= options.start_address.unwrap_or(0)) {
            "start address should be less than stop address"
        } else if !self.offloading && !matches!(self.arch.as_str(), "" | "amdgcn") {
            "--arch-name: the only architecture is amdgcn"
        } else {
            return Ok(());
        }))
    }

    fn file(&self, path: &Path, missing_sections: &mut Vec<String>, out: &mut Output) -> Outcome {
        let selection = self.choice.selection(self.mcpu.as_deref())?;
        let input = Input::open(path)?;
        let objects = Objects::of(&input, selection, self.jobs)?;
        if self.offloading && !(self.options.shows_anything() && objects.container.is_bare()) {
            offloading::write(&objects, &self.arch, out)?;
        }
        if !self.options.shows_anything() {
            return Ok(());
        }
        let options = Options { processor: objects.read_as().map(|id| id.processor), ..self.options.clone() };
        let (mut missing_symbols, mut failed) = (options.symbols.clone(), false);
        // Threads share the work within a large object, so that its text can stream, and take small ones whole.
        let alone = Options { threads: Some(1), ..options.clone() };
        objects.for_each(
            TEXT_PER_BYTE,
            |object| {
                let title = title(&objects, object.entry);
                if objects.container.is_bare() || object.bytes.len() > SMALL_OBJECT {
                    return Ok((title, Listing::ToCome(Object::clone(object))));
                }
                let mut text = Bounded { text: Vec::new(), limit: TEXT_PER_BYTE * object.bytes.len() };
                Ok(match gfxasm_objdump::dump(&object.bytes, &title, &alone, &mut text) {
                    Err(Error::Output(_)) => (title, Listing::ToCome(Object::clone(object))),
                    result => (title, Listing::Made(text.text, result)),
                })
            },
            |_, (title, listing)| {
                let result = match listing {
                    Listing::ToCome(object) => gfxasm_objdump::dump(&object.bytes, &title, &options, out),
                    Listing::Made(text, result) => out.write_all(&text).map(|()| result)?,
                };
                out.flush()?;
                match result {
                    Ok(remarks) => {
                        remarks
                            .warnings
                            .iter()
                            .for_each(|warning| failure::warning(format_args!("{title}: {warning}")));
                        missing_sections.retain(|name| !remarks.found_sections.contains(name));
                        missing_symbols.retain(|name| !remarks.found_symbols.contains(name));
                    }
                    Err(Error::Input(message)) => {
                        failure::error(format_args!("{title}: {message}"));
                        failed = true;
                    }
                    Err(Error::Output(error)) => return Err(error.into()),
                }
                Ok(())
            },
        )?;
        for name in missing_symbols.iter().filter(|_| !failed) {
            failure::warning(format_args!("{}: failed to disassemble missing symbol {name}", input.name()));
        }
        if failed { Err(Failure::Reported) } else { Ok(()) }
    }
}
