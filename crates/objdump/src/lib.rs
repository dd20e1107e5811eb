//! Listings of AMD GPU code objects in the format of llvm-objdump.

mod code;
mod comment;
mod contents;
mod descriptor;
mod headers;
mod labels;
pub mod limits;
mod lines;
mod listing;
mod options;
mod relocations;
mod source;
mod symbols;

use std::io::Write;

use gfxasm_codeobj::{Elf, ElfSection};
use gfxasm_disasm::stream::Stream;

pub use gfxasm_disasm::Error;
pub use lines::SourceLines;
pub use options::Options;

type Result<T = ()> = std::result::Result<T, Error>;

/// What the caller still has to tell the user.
#[derive(Debug, Default)]
pub struct Remarks {
    pub warnings: Vec<String>,
    /// Those of [`Options::sections`] that the object has.
    pub found_sections: Vec<String>,
    /// Those of [`Options::symbols`] that were listed.
    pub found_symbols: Vec<String>,
}

/// Writes what `options` ask for, under the heading `title`.
pub fn dump(bytes: &[u8], title: &str, options: &Options, out: &mut dyn Write) -> Result<Remarks> {
    let elf = &Elf::parse(bytes)?;
    let file = ListedFile { elf, options };
    let mut remarks = Remarks::default();
    remarks.found_sections.extend(options.sections.iter().filter(|name| elf.section_named(name).is_some()).cloned());
    remarks.warnings.extend(file.complaint_about_addresses());
    let mut stream = Stream::new(Default::default(), Some(out));
    stream.text.push(format!("\n{title}:\tfile format elf64-amdgpu\n"));
    let result = file.write_parts(&mut stream, &mut remarks);
    stream.finish()?;
    result.map(|()| remarks)
}

#[derive(Clone, Copy)]
struct ListedFile<'a> {
    elf: &'a Elf<'a>,
    options: &'a Options,
}

impl<'a> ListedFile<'a> {
    fn write_parts(self, stream: &mut Stream, remarks: &mut Remarks) -> Result {
        let options = self.options;
        type WritePart = fn(ListedFile, &mut Stream) -> Result;
        let parts: [(bool, WritePart); 8] = [
            (options.file_header, headers::file_header),
            (options.program_headers, headers::program_headers),
            (options.section_headers, headers::section_headers),
            (options.symbol_table, symbols::table),
            (options.dynamic_symbols, symbols::dynamic_table),
            (options.relocations && !options.disassemble, relocations::tables),
            (options.dynamic_relocations, relocations::dynamic_table),
            (options.contents, contents::sections),
        ];
        parts.iter().filter(|(wanted, _)| *wanted).try_for_each(|(_, write)| write(self, stream))?;
        if options.disassemble { listing::write(self, stream, remarks) } else { Ok(()) }
    }

    /// The sections that `--section` leaves.
    fn sections(self) -> impl Iterator<Item = &'a ElfSection<'a>> + Clone {
        let names = &self.options.sections;
        let is_wanted = |section: &&ElfSection| names.iter().any(|name| name.as_bytes() == section.name);
        self.elf.sections.iter().filter(move |section| names.is_empty() || is_wanted(section))
    }

    fn complaint_about_addresses(self) -> Option<String> {
        let (start, stop) = (self.options.start(), self.options.stop());
        let overlaps = |section: &ElfSection| {
            section.is_allocated() && start < section.address.saturating_add(section.size) && stop > section.address
        };
        if self.elf.is_relocatable() || self.elf.sections.iter().any(overlaps) {
            return None;
        }
        Some(match (self.options.start_address, self.options.stop_address) {
            (None, None) => return None,
            (None, _) => format!("no section has address less than {stop:#x} specified by --stop-address"),
            (_, None) => {
                format!("no section has address greater than or equal to {start:#x} specified by --start-address")
            }
            _ => format!(
                "no section overlaps the range [{start:#x},{stop:#x}) specified by --start-address/--stop-address"
            ),
        })
    }
}
