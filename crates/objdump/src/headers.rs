//! `--file-headers`, `--private-headers` and `--section-headers`.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::records::DynamicRecord;
use gfxasm_codeobj::{ElfSection, Printable, Segment};
use gfxasm_disasm::stream::Stream;

use crate::{ListedFile, Result};

/// Longer names stick out of their column, or one of them would pad every line.
const WIDEST_NAME: usize = 4096;

const SEGMENT_KINDS: &[(u32, &str)] = &[
    (PT_LOAD, "LOAD"),
    (PT_DYNAMIC, "DYNAMIC"),
    (3, "INTERP"),
    (PT_NOTE, "NOTE"),
    (PT_PHDR, "PHDR"),
    (PT_TLS, "TLS"),
    (0x6474_e550, "EH_FRAME"),
    (PT_GNU_STACK, "STACK"),
    (PT_GNU_RELRO, "RELRO"),
    (0x6474_e553, "PROPERTY"),
];

/// The tags from 0 on.
const DYNAMIC_TAGS: &str = "NULL NEEDED PLTRELSZ PLTGOT HASH STRTAB SYMTAB RELA RELASZ RELAENT STRSZ SYMENT INIT FINI \
    SONAME RPATH SYMBOLIC REL RELSZ RELENT PLTREL DEBUG TEXTREL JMPREL BIND_NOW INIT_ARRAY FINI_ARRAY INIT_ARRAYSZ \
    FINI_ARRAYSZ RUNPATH FLAGS ENCODING PREINIT_ARRAY PREINIT_ARRAYSZ SYMTAB_SHNDX RELRSZ RELR RELRENT";

pub fn file_header(file: ListedFile, out: &mut Stream) -> Result {
    Ok(writeln!(out, "architecture: amdgcn\nstart address: {:#018x}", file.elf.header.entry)?)
}

pub fn program_headers(file: ListedFile, out: &mut Stream) -> Result {
    writeln!(out, "\nProgram Header:")?;
    for segment in &file.elf.segments {
        let Segment { offset, address, physical_address, file_size, memory_size, alignment, .. } = segment;
        let kind = SEGMENT_KINDS.iter().find(|(kind, _)| *kind == segment.kind).map_or("UNKNOWN", |(_, name)| name);
        let flag = |bit, letter| if segment.flags & bit != 0 { letter } else { '-' };
        let flags = String::from_iter([flag(PF_R, 'r'), flag(PF_W, 'w'), flag(PF_X, 'x')]);
        write!(out, "{kind:>8} off    {offset:#018x} vaddr {address:#018x} paddr {physical_address:#018x}")?;
        writeln!(out, " align 2**{}", alignment.trailing_zeros())?;
        writeln!(out, "         filesz {file_size:#018x} memsz {memory_size:#018x} flags {flags}")?;
    }
    writeln!(out, "\nDynamic Section:")?;
    let Some(dynamic) = file.elf.section_of_kind(SHT_DYNAMIC) else { return Ok(()) };
    let strings = file.elf.section(dynamic.link).map_or(&[][..], |strings| strings.data);
    let records = DynamicRecord::table(dynamic.data);
    let width = records.clone().map(|record| tag_name(record.tag).len()).max().unwrap_or(0);
    for DynamicRecord { tag, value } in records.filter(|record| record.tag != DT_NULL) {
        let name = tag_name(tag);
        let is_string = matches!(name.as_str(), "NEEDED" | "SONAME" | "RPATH" | "RUNPATH");
        match strings.get(value as usize..).filter(|_| is_string).and_then(|rest| rest.split(|&byte| byte == 0).next())
        {
            Some(string) => writeln!(out, "  {name:width$} {}", Printable(string))?,
            None => writeln!(out, "  {name:width$} {value:#018x}")?,
        }
    }
    Ok(())
}

fn tag_name(tag: u64) -> String {
    let name = match tag {
        DT_GNU_HASH => Some("GNU_HASH"),
        DT_RELACOUNT => Some("RELACOUNT"),
        DT_FLAGS_1 => Some("FLAGS_1"),
        _ => DYNAMIC_TAGS.split(' ').nth(tag as usize),
    };
    name.map_or_else(|| format!("<unknown:>{tag:#x}"), str::to_owned)
}

pub fn section_headers(file: ListedFile, out: &mut Stream) -> Result {
    let name = |section: &ElfSection| Printable(section.name).to_string();
    let width = file.sections().map(|section| name(section).len().min(WIDEST_NAME)).fold(13, usize::max);
    writeln!(out, "\nSections:\nIdx {:width$} Size     VMA              Type", "Name")?;
    for section in file.sections() {
        let (is_code, is_empty) = (section.flags & SHF_EXECINSTR != 0, section.kind == SHT_NOBITS);
        let kinds = [
            (is_code, "TEXT"),
            (section.is_allocated() && !is_code && !is_empty, "DATA"),
            (section.flags & (SHF_ALLOC | SHF_WRITE) != 0 && is_empty, "BSS"),
            ([&b".debug"[..], b".zdebug", b".gdb_index"].iter().any(|start| section.name.starts_with(start)), "DEBUG"),
        ];
        let kinds: Vec<_> = kinds.iter().filter(|(applies, _)| *applies).map(|(_, kind)| *kind).collect();
        let (index, size, address) = (section.index, section.size, section.address);
        writeln!(out, "{index:3} {:width$} {size:08x} {address:016x} {}", name(section), kinds.join(", "))?;
    }
    Ok(())
}
