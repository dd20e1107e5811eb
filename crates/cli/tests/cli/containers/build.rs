//! Containers made by hand from their formats' definitions, so that the tests need no other tool.

use std::io::Write;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::records::SymbolRecord;
use gfxasm_codeobj::{FileHeader, SectionHeader, Segment};
use gfxasm_target::Settings;

pub const PAGE: usize = 4096;
pub const ZLIB: u16 = 0;
pub const ZSTD: u16 = 1;

pub fn pad(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

/// Bytes that do not compress.
pub fn noise(size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(size as u64);
    (0..size).map(|_| random.u8(..)).collect()
}

/// An ELF file whose sections each start on a page, with addresses equal to offsets and one segment over them all.
fn elf(header: FileHeader, sections: &[(&str, SectionHeader, &[u8])]) -> Vec<u8> {
    let alignment = if header.machine == EM_AMDGPU { 8 } else { PAGE };
    let mut file = vec![0; FileHeader::SIZE + Segment::SIZE];
    let mut names = b"\0.shstrtab\0".to_vec();
    let mut headers = vec![SectionHeader::default()];
    for &(name, section, bytes) in sections {
        pad(&mut file, alignment);
        let (offset, size, name_offset) = (file.len() as u64, bytes.len() as u64, names.len() as u32);
        let address = if header.kind == ET_REL { 0 } else { offset };
        headers.push(SectionHeader { name_offset, offset, address, size, flags: SHF_ALLOC, ..section });
        names.extend(name.bytes().chain([0]));
        file.extend(bytes);
    }
    let (offset, size) = (file.len() as u64, names.len() as u64);
    headers.push(SectionHeader { name_offset: 1, kind: SHT_STRTAB, offset, size, ..SectionHeader::default() });
    file.extend(names);
    pad(&mut file, 8);
    let mut start = Vec::new();
    FileHeader {
        magic: u32::from_le_bytes(*b"\x7fELF"),
        class: 2,
        encoding: 1,
        segments_offset: FileHeader::SIZE as u64,
        segment_size: Segment::SIZE as u16,
        segment_count: u16::from(header.kind != ET_REL),
        sections_offset: file.len() as u64,
        section_size: SectionHeader::SIZE as u16,
        section_count: headers.len() as u16,
        names_index: headers.len() as u16 - 1,
        ..header
    }
    .write(&mut start);
    Segment { kind: PT_LOAD, file_size: offset, memory_size: offset, ..Segment::default() }.write(&mut start);
    file[..start.len()].copy_from_slice(&start);
    headers.iter().for_each(|header| header.write(&mut file));
    file
}

fn of_kind(kind: u32, link: u32) -> SectionHeader {
    SectionHeader { kind, link, ..SectionHeader::default() }
}

/// A code object with one function.
pub fn code(target: &str, function: &str, text: &[u8]) -> Vec<u8> {
    let gfxasm_target::Header { os_abi, abi_version, flags } = Settings::hsa(target.parse().unwrap()).header();
    let mut symbols = vec![0; SymbolRecord::SIZE];
    SymbolRecord { name_offset: 1, info: STT_FUNC, section: 1, ..SymbolRecord::default() }.write(&mut symbols);
    elf(
        FileHeader { kind: ET_DYN, machine: EM_AMDGPU, os_abi, abi_version, flags, ..FileHeader::default() },
        &[
            (".text", of_kind(SHT_PROGBITS, 0), text),
            (".symtab", of_kind(SHT_SYMTAB, 3), &symbols),
            (".strtab", of_kind(SHT_STRTAB, 0), format!("\0{function}\0").as_bytes()),
        ],
    )
}

/// A bundle with an empty host entry first. An ID that starts with `gfx` gets the usual beginning.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut table = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(entries.len() as u64 + 1).to_le_bytes()].concat();
    let mut bytes = vec![0; PAGE];
    for (id, contents) in [("host-x86_64-unknown-linux-gnu-", &[][..])].iter().chain(entries) {
        let id = if id.starts_with("gfx") { format!("hipv4-amdgcn-amd-amdhsa--{id}") } else { id.to_string() };
        pad(&mut bytes, PAGE);
        table.extend([bytes.len(), contents.len(), id.len()].map(|number| (number as u64).to_le_bytes()).concat());
        table.extend(id.bytes());
        bytes.extend(*contents);
    }
    bytes[..table.len()].copy_from_slice(&table);
    bytes
}

pub fn compressed(version: u16, method: u16, plain: &[u8]) -> Vec<u8> {
    let stream = if method == ZSTD {
        zstd::bulk::compress(plain, 1).unwrap()
    } else {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    };
    let sizes = match version {
        1 => (plain.len() as u32).to_le_bytes().to_vec(),
        2 => [24 + stream.len(), plain.len()].map(|size| (size as u32).to_le_bytes()).concat(),
        _ => [32 + stream.len(), plain.len()].map(|size| (size as u64).to_le_bytes()).concat(),
    };
    [&b"CCOB"[..], &version.to_le_bytes(), &method.to_le_bytes(), &sizes, &[0; 8], &stream].concat()
}

pub fn offload_binary(arch: &str, image: &[u8]) -> Vec<u8> {
    let mut strings = format!("triple\0amdgcn-amd-amdhsa\0arch\0{arch}\0").into_bytes();
    pad(&mut strings, 8);
    let start = 104 + strings.len();
    let size = (start + image.len()).next_multiple_of(8);
    let fields = [0x1_ad10_ff10, size, 32, 40, 0x4_0001, 72, 2, start, image.len(), 104, 111, 129, 134];
    let mut bytes = [&fields.map(|field| (field as u64).to_le_bytes()).concat(), &strings, image].concat();
    pad(&mut bytes, 8);
    bytes
}

/// Bundles in a row, each on a page of its own, and where they start.
pub fn row(bundles: &[&[u8]]) -> (Vec<u8>, Vec<usize>) {
    let (mut bytes, mut starts) = (Vec::new(), Vec::new());
    for bundle in bundles {
        pad(&mut bytes, PAGE);
        starts.push(bytes.len());
        bytes.extend(*bundle);
    }
    (bytes, starts)
}

/// An x86-64 file with these bundles, and the records through which its code would find them.
pub fn host(kind: u16, bundles: &[&[u8]]) -> Vec<u8> {
    let (section, starts) = row(bundles);
    let records = starts.iter().flat_map(|start| [0x1_4849_5046, (PAGE + start) as u64, 0]);
    let records: Vec<u8> = records.flat_map(u64::to_le_bytes).collect();
    host_with(kind, &[(".hip_fatbin", &section), (".hipFatBinSegment", &records)])
}

pub fn host_with(kind: u16, sections: &[(&str, &[u8])]) -> Vec<u8> {
    let sections: Vec<_> = sections.iter().map(|&(name, bytes)| (name, of_kind(SHT_PROGBITS, 0), bytes)).collect();
    elf(FileHeader { kind, machine: 62, ..FileHeader::default() }, &sections)
}

/// A PE image, or a COFF object, with one section.
pub fn coff(is_image: bool, section: &[u8]) -> Vec<u8> {
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<_>>();
    let raw_size = if is_image { section.len().next_multiple_of(512) } else { section.len() };
    let mut file = if is_image { [&b"MZ"[..], &[0; 58], &words(&[64]), b"PE\0\0"].concat() } else { Vec::new() };
    file.extend(words(&[0x1_8664, 0, 512 + raw_size, 0, 0]));
    file.extend(if is_image { b".hip_fat" } else { b"/4\0\0\0\0\0\0" });
    file.extend(words(&[if is_image { section.len() } else { 0 }, PAGE, raw_size, 512]));
    pad(&mut file, 512);
    file.extend(section);
    file.resize(512 + raw_size, 0);
    file.extend(b"\x10\0\0\0.hip_fatbin\0");
    file
}

/// A GNU archive whose index has one symbol, in the last member.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let member = |name: &str, bytes: &[u8]| {
        let header = format!("{name:16}{:12}{:6}{:6}{:8}{:<10}`\n", "0", "0", "0", "644", bytes.len());
        [header.as_bytes(), bytes, &b"\n"[..bytes.len() % 2]].concat()
    };
    let names: String = members.iter().map(|(name, _)| format!("{name}/\n")).collect();
    let mut file = [&b"!<arch>\n"[..], &member("/", b"\0\0\0\x01????f\0"), &member("//", names.as_bytes())].concat();
    for (name, bytes) in members {
        let offset = file.len() as u32;
        file[72..76].copy_from_slice(&offset.to_be_bytes());
        file.extend(member(&format!("/{}", names.find(name).unwrap()), bytes));
    }
    file
}
