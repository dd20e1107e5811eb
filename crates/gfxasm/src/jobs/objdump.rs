//! `objdump`: llvm-objdump's listing of each code object.

use std::io::{self, Write};

use gfxasm_container::{Entry, LoadedEntry, Package, PackageForm};
use gfxasm_objdump::{Options, Remarks, dump};

use crate::input::chosen::Chosen;
use crate::{Error, Input, Result};

/// Up to this size, an object of a container is too small to be shared among threads.
const SMALL_OBJECT: usize = 256 << 10;
/// The room for its listing. One that needs more is made again as a stream.
const TEXT_PER_BYTE: usize = 24;

/// The options of [`Input::objdump`]. The default is `-d` alone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ObjdumpOptions {
    /// `-x`: show the headers, the symbols and the relocations too.
    pub all_headers: bool,
    /// `--disassemble-symbols`: list only these symbols, if there are any.
    pub symbols: Vec<String>,
    /// `-C`: demangle C++ names.
    pub demangle: bool,
    /// `-l`: show file names and lines.
    pub line_numbers: bool,
    /// `--symbolize-operands`: give each branch target a label.
    pub symbolize_operands: bool,
}

impl Input {
    /// `gfxasm objdump -d`: writes each chosen code object's instructions, with their addresses and words.
    pub fn objdump(&self, options: &ObjdumpOptions, out: &mut dyn Write) -> Result<()> {
        let options = Options {
            disassemble: true,
            file_header: options.all_headers,
            program_headers: options.all_headers,
            section_headers: options.all_headers,
            symbol_table: options.all_headers,
            relocations: options.all_headers,
            symbols: options.symbols.clone(),
            demangle: options.demangle,
            line_numbers: options.line_numbers,
            symbolize: options.symbolize_operands,
            ..Options::default()
        };
        objdump(self, &options, &mut Vec::new(), out)
    }
}

/// The same with all of llvm-objdump's options. The sections that the input has are taken out of `missing_sections`.
pub fn objdump(
    input: &Input,
    options: &Options,
    missing_sections: &mut Vec<String>,
    out: &mut dyn Write,
) -> Result<()> {
    let chosen = input.chosen()?;
    let attributes = input.loader.assembler.attributes();
    let options =
        Options { processor: chosen.read_as(), attributes, threads: input.loader.thread_wish(), ..options.clone() };
    let (mut missing_symbols, mut faults) = (options.symbols.clone(), Vec::new());
    // Threads share the work within a large object, so that its text can stream, and take small ones whole.
    let alone = Options { threads: Some(1), ..options.clone() };
    let walked = chosen.for_each(
        TEXT_PER_BYTE,
        |object| {
            let title = title(&chosen, object.entry);
            if chosen.container.is_bare() || object.bytes.len() > SMALL_OBJECT {
                return Ok((title, ObjectText::ToCome(LoadedEntry::clone(object))));
            }
            let mut text = BoundedText { text: Vec::new(), limit: TEXT_PER_BYTE * object.bytes.len() };
            Ok(match dump(&object.bytes, &title, &alone, &mut text) {
                Err(gfxasm_objdump::Error::Output(_)) => (title, ObjectText::ToCome(LoadedEntry::clone(object))),
                result => (title, ObjectText::Made(text.text, result)),
            })
        },
        |_, (title, text)| {
            let result = match text {
                ObjectText::ToCome(object) => dump(&object.bytes, &title, &options, out),
                ObjectText::Made(text, result) => out.write_all(&text).map(|()| result)?,
            };
            out.flush()?;
            match result {
                Ok(remarks) => {
                    input.warn(&title, remarks.warnings);
                    missing_sections.retain(|name| !remarks.found_sections.contains(name));
                    missing_symbols.retain(|name| !remarks.found_symbols.contains(name));
                }
                Err(gfxasm_objdump::Error::Input(why)) => faults.push(Error::in_file(title, why)),
                Err(gfxasm_objdump::Error::Output(error)) => return Err(error.into()),
            }
            Ok(())
        },
    );
    match walked {
        Err(error) if error.is_partial() => faults.push(error),
        other => other?,
    }
    Error::gathered(faults)?;
    input.warn(input.name(), missing_symbols.iter().map(|name| format!("failed to disassemble missing symbol {name}")));
    Ok(())
}

/// An archive's member that is a code object goes by its name alone, as in llvm-objdump.
fn title(chosen: &Chosen, entry: &Entry) -> String {
    let mut title = chosen.name(entry);
    let Package { member, form, .. } = &chosen.container.packages[entry.package];
    if matches!(form, PackageForm::Bare)
        && member.as_ref().is_some_and(|(_, contents)| contents.len() as u64 == entry.size)
    {
        title.truncate(title.rfind(") #").map_or(title.len(), |end| end + 1));
    }
    title
}

enum ObjectText<'a> {
    Made(Vec<u8>, std::result::Result<Remarks, gfxasm_objdump::Error>),
    ToCome(LoadedEntry<'a>),
}

/// Takes no more than `limit` bytes.
struct BoundedText {
    text: Vec<u8>,
    limit: usize,
}

impl Write for BoundedText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text.write(&bytes[..bytes.len().min(self.limit - self.text.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
