//! `gfxasm objdump`.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::unstable::{self, LlvmObjdumpOptions};
use gfxasm::{Assembler, Loader, RawForm};

use super::flags::{Flag, Tool, Word};
use crate::flags::set_mcpu;
use crate::{Failure, Outcome, Output, failure, input, limits};

#[derive(Default)]
pub struct ObjdumpCall {
    options: LlvmObjdumpOptions,
    files: Vec<PathBuf>,
    mcpu: Option<String>,
    assembler: Assembler,
    kernels: Vec<String>,
    object: Option<usize>,
    jobs: Option<u16>,
    raw: bool,
    offloading: bool,
    arch: String,
    version: bool,
}

/// What a flag does with its value. None refuses the value.
type Effect = fn(&mut ObjdumpCall, String) -> Option<()>;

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
            call.assembler.features(&list)
        }),
        value!(value ["triple"], "TRIPLE", "Any triple for amdgcn", |_, triple| triple.strip_prefix("amdgcn")?),
        value!(value ["arch-name"], "NAME", "amdgcn; with --offloading, text that an entry's ID has to contain", |call, name| {
            call.arch = name
        }),
        value!(value ["kernel"], "GLOB", "Only the code objects that hold such a kernel", |call, glob| {
            call.kernels.push(glob)
        }),
        value!(value ["object"], "N", "Only the code object that `gfxasm info` lists with this number", |call, text| {
            call.object = Some(text.parse().ok()?)
        }),
        value!(value ["jobs"], "N", "How many threads to use [default: one for each core]", |call, text| {
            call.jobs = Some(text.parse().ok().filter(|jobs| (1..=limits::THREADS).contains(jobs))?)
        }),
        switch!(["raw"], "Read bare instruction bytes, or hexadecimal text that spells them", raw),
        value!(joined ["I", "include-dir"], "DIR", "For a source: look for included files here too", |call, directory| {
            call.assembler.include_directory(directory)
        }),
        value!(value ["defsym"], "NAME=VALUE", "For a source: define a symbol", |call, text| {
            call.assembler.parse_definition(&text).ok()?
        }),
        value!(value ["limit"], "NAME=N", "For a source: raise a limit", |call, text| call.assembler.limit(&text).ok()?),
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
    let mut call = ObjdumpCall::default();
    for word in TOOL.read("objdump", words)? {
        match word {
            Word::Input(path) => call.files.push(path),
            Word::Flag(effect, value) => effect(&mut call, value.clone())
                .ok_or_else(|| Failure::usage(format!("`{value}` is not a value that its flag takes; see --help")))?,
        }
    }
    if call.version {
        let version = concat!("gfxasm ", env!("CARGO_PKG_VERSION"), " (llvm-objdump of LLVM version 22 for amdgcn)\n");
        return Err(Failure::done_after(version));
    }
    call.validate()?;
    let (loader, mut out) = (call.loader()?, Output::stdout()?);
    let (mut missing_sections, shows_anything) = (call.options.sections.clone(), call.options.shows_anything());
    let failed = !failure::go_on_after_errors(&call.files, |path| {
        let input = input::open(&loader, path)?;
        if call.offloading {
            let save = |path: &str, bytes: &[u8]| Output::save(path, bytes);
            unstable::offloading(&input, &call.arch, shows_anything, |text| out.write_aside(text), save)?;
        }
        if shows_anything {
            unstable::objdump(&input, &call.options, &mut missing_sections, &mut out)?;
        }
        Ok(())
    })?;
    out.finish()?;
    // LLVM says this only when none is found.
    for name in missing_sections.iter().filter(|_| !failed && missing_sections.len() == call.options.sections.len()) {
        failure::warning(format_args!(
            "section '{name}' mentioned in a -j/--section option, but not found in any input file"
        ));
    }
    if failed { Err(Failure::Reported) } else { Ok(()) }
}

impl ObjdumpCall {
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

    fn loader(&self) -> Outcome<Loader> {
        let mut assembler = self.assembler.clone();
        self.mcpu.iter().try_for_each(|text| set_mcpu(&mut assembler, text))?;
        assembler.file_access(true);
        let mut loader = input::loader(assembler);
        loader.threads(self.jobs.map_or(0, usize::from));
        self.kernels.iter().fold(&mut loader, Loader::kernel);
        self.object.into_iter().fold(&mut loader, Loader::object);
        self.raw.then(|| loader.raw(RawForm::Either));
        Ok(loader)
    }
}
