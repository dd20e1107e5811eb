//! `gfxasm objdump`.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::unstable::{self, LlvmObjdumpOptions};
use gfxasm::{Assembler, Loader, Preprocessing, RawForm};

use super::flags::{Tool, flags, refused};
use super::{answer, decimal};
use crate::flags::{ChoiceFlags, set_mcpu};
use crate::{Destination, Failure, Outcome, failure, input, limits};

#[derive(Default)]
pub struct ObjdumpCall {
    options: LlvmObjdumpOptions,
    files: Vec<PathBuf>,
    assembler: Assembler,
    definitions: Vec<String>,
    choice: ChoiceFlags,
    raw: bool,
    offloading: bool,
    arch: String,
}

pub const TOOL: Tool<ObjdumpCall> = Tool {
    command: "objdump",
    about: "llvm-objdump for amdgcn, with its flags and output",
    example: "gfxasm objdump -d kernel.co",
    groups_letters: true,
    input: |call, path| {
        call.files.push(path);
        Ok(())
    },
    flags: flags! { |call, value|
        Switch ["d", "disassemble"]: "Disassemble the code sections" => call.options.disassemble = true;
        Switch ["D", "disassemble-all"]: "Disassemble all sections" => call.disassembling().all_sections = true;
        Value ["disassemble-symbols"] "NAMES": "Disassemble only these symbols, separated by commas"
            => call.disassembling().symbols.extend(split_names(value));
        Switch ["f", "file-headers"]: "Show the file header" => call.options.file_header = true;
        Switch ["p", "private-headers"]: "Show the segments and the dynamic section"
            => call.options.program_headers = true;
        Switch ["h", "section-headers", "headers"]: "Show the sections" => call.options.section_headers = true;
        Switch ["t", "syms"]: "Show the symbols" => call.options.symbol_table = true;
        Switch ["T", "dynamic-syms"]: "Show the dynamic symbols" => call.options.dynamic_symbols = true;
        Switch ["r", "reloc"]: "Show the relocations" => call.options.relocations = true;
        Switch ["R", "dynamic-reloc"]: "Show the dynamic relocations" => call.options.dynamic_relocations = true;
        Switch ["x", "all-headers"]: "The same as -f -p -h -t -r" => {
            let options = &mut call.options;
            (options.file_header, options.program_headers, options.section_headers) = (true, true, true);
            (options.symbol_table, options.relocations) = (true, true)
        };
        Switch ["s", "full-contents"]: "Show the bytes of the sections" => call.options.contents = true;
        Switch ["offloading"]: "Describe offload binaries, and save the entries of bundles beside the file"
            => call.offloading = true;
        Joined ["j", "section"] "NAME": "Only this section (may be repeated)"
            => call.options.sections.push(value.into());
        Value ["start-address"] "ADDRESS": "Only from this address"
            => call.options.start_address = Some(address(value)?);
        Value ["stop-address"] "ADDRESS": "Only up to this address"
            => call.options.stop_address = Some(address(value)?);
        Switch ["C", "demangle"]: "Demangle C++ names" => call.options.demangle = true;
        Switch ["l", "line-numbers"]: "Disassemble, with file names and lines"
            => call.disassembling().line_numbers = true;
        Switch ["S", "source"]: "Disassemble, with the source's lines" => call.disassembling().source = true;
        Switch ["z", "disassemble-zeroes"]: "Do not skip runs of zeros" => call.options.zeros = true;
        Switch ["symbolize-operands"]: "Give each branch target a label" => call.options.symbolize = true;
        Switch ["show-all-symbols"]: "Show every symbol at an address" => call.options.all_symbols = true;
        Switch ["no-leading-addr", "no-addresses"]: "Leave out the addresses of labels"
            => call.options.hide_addresses = true;
        Switch ["no-show-raw-insn", "print-imm-hex", "no-print-imm-hex", "wide", "w", "no-debuginfod"]:
            "No effect, as in LLVM for this target" => {};
        Value ["mcpu"] "TARGET-ID": "The processor; in a container, the device to choose code for"
            => set_mcpu(&mut call.assembler, value)?;
        Value ["mattr"] "FEATURES": "Features, such as +wavefrontsize64" => call.assembler.features(value);
        Value ["triple"] "TRIPLE": "Any triple for amdgcn"
            => Assembler::new().triple(value)?;
        Value ["arch"] "NAME": "No effect, as in LLVM for any file but a Mach-O one" => {};
        Value ["arch-name"] "NAME": "amdgcn; with --offloading, text that an entry's ID has to contain"
            => call.arch = value.into();
        Value ["kernel"] "GLOB": "Only the code objects that hold such a kernel"
            => call.choice.kernel.push(value.into());
        Value ["object"] "N": "Only the code object that `gfxasm info` lists with this number"
            => call.choice.object = Some(decimal(value)?);
        Value ["jobs"] "N": "How many threads to use [default: one for each core]" => match value.parse() {
            Ok(jobs @ 1..=limits::THREADS) => call.choice.jobs = Some(jobs),
            _ => return Err(refused(value)),
        };
        Switch ["raw"]: "Read bare instruction bytes, or hexadecimal text that spells them" => call.raw = true;
        Joined ["I", "include-dir"] "DIR": "For a source: look for included files here too"
            => call.assembler.include_directory(value);
        Value ["defsym"] "NAME=VALUE": "For a source: define a symbol" => call.definitions.push(value.into());
        Value ["limit"] "NAME=N": "For a source: raise a limit" => call.assembler.limit(value)?;
        Switch ["v", "version"]: "Print the version"
            => answer(format!("gfxasm {} (llvm-objdump of LLVM version 22 for amdgcn)\n", env!("CARGO_PKG_VERSION")))?;
    },
};

/// A number as C writes it.
fn address(text: &str) -> Outcome<u64> {
    let number = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16),
        [b'0', ..] => u64::from_str_radix(text, 8),
        _ => text.parse(),
    };
    number.map_err(|_| refused(text))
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
    let call = TOOL.read(words, ObjdumpCall::default())?;
    call.validate()?;
    let mut loader = call.choice.narrow(call.assembler.into());
    loader.preprocessing(Preprocessing::ByName).on_event(input::show).assembler().file_access(true);
    let mut out = Destination::stdout()?;
    call.definitions.iter().fold(&mut loader, Loader::define);
    call.raw.then(|| loader.raw(RawForm::Either));
    let (mut missing_sections, shows_anything) = (call.options.sections.clone(), call.options.shows_anything());
    let failed = !failure::go_on_after_errors(&call.files, |path| {
        let input = input::open(&loader, path)?;
        if call.offloading {
            let save = |path: &str, bytes: &[u8]| Destination::save(path, bytes);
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
        } else if !self.offloading && !matches!(self.arch.as_str(), "" | "amdgcn" | "amdgpu") {
            "--arch-name: the only architecture is amdgcn"
        } else {
            return Ok(());
        }))
    }

    /// For a flag that implies `-d`.
    fn disassembling(&mut self) -> &mut LlvmObjdumpOptions {
        self.options.disassemble = true;
        &mut self.options
    }
}
