//! Containers made by hand from their formats' definitions, so that the tests need no other tool.

use std::io::Write;

pub const ET_REL: u16 = 1;
pub const ET_DYN: u16 = 3;
const EM_X86_64: u16 = 62;
const EM_AMDGPU: u16 = 224;
const SHT_PROGBITS: usize = 1;
const SHT_SYMTAB: usize = 2;
const SHT_STRTAB: usize = 3;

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

/// Little-endian fields of these widths.
fn record<const N: usize>(widths: [usize; N], values: [usize; N]) -> Vec<u8> {
    widths.iter().zip(values).flat_map(|(&width, value)| (value as u64).to_le_bytes().into_iter().take(width)).collect()
}

/// An ELF file with addresses equal to offsets and one segment over all sections, which in a host's file each start on a
/// page. A section is a name, a type and bytes; a symbol table has its names in the section after it.
fn elf(kind: u16, machine: u16, sections: &[(&str, usize, &[u8])]) -> Vec<u8> {
    const SECTION_HEADER: [usize; 10] = [4, 4, 8, 8, 8, 8, 4, 4, 8, 8];
    let is_loaded = usize::from(kind != ET_REL);
    let (mut file, mut names, mut headers) = (vec![0; 64 + 56], b"\0.shstrtab\0".to_vec(), vec![vec![0; 64]]);
    for &(name, kind, bytes) in sections {
        pad(&mut file, if machine == EM_AMDGPU { 8 } else { PAGE });
        let (at, link) = (file.len(), if kind == SHT_SYMTAB { headers.len() + 1 } else { 0 });
        headers.push(record(SECTION_HEADER, [names.len(), kind, 2, at * is_loaded, at, bytes.len(), link, 0, 0, 0]));
        names.extend(name.bytes().chain([0]));
        file.extend(bytes);
    }
    let loaded = file.len();
    headers.push(record(SECTION_HEADER, [1, SHT_STRTAB, 0, 0, loaded, names.len(), 0, 0, 0, 0]));
    file.extend(names);
    pad(&mut file, 8);
    let start = [
        b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        record([2, 2, 4, 8, 8, 8, 4], [kind.into(), machine.into(), 1, 0, 64, file.len(), 0]),
        record([2; 6], [64, 56, is_loaded, 64, headers.len(), headers.len() - 1]),
        record([4, 4, 8, 8, 8, 8, 8, 8], [1, 0, 0, 0, 0, loaded, loaded, 0]),
    ];
    file[..64 + 56].copy_from_slice(&start.concat());
    [file, headers.concat()].concat()
}

/// A code object with one function, whose code is any bytes. `model` is an object for the same target.
pub fn code_like(model: &[u8], function: &str, text: &[u8]) -> Vec<u8> {
    const STT_FUNC: usize = 2;
    let symbols = [vec![0; 24], record([4, 1, 1, 2, 8, 8], [1, STT_FUNC, 0, 1, 0, 0])].concat();
    let names = format!("\0{function}\0");
    let sections =
        [(".text", SHT_PROGBITS, text), (".symtab", SHT_SYMTAB, &symbols), (".strtab", SHT_STRTAB, names.as_bytes())];
    let mut file = elf(ET_DYN, EM_AMDGPU, &sections);
    // The ABI with its version, and the flags.
    for part in [7..9, 48..52] {
        file[part.clone()].copy_from_slice(&model[part]);
    }
    file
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
    [&b"CCOB"[..], &version.to_le_bytes(), &method.to_le_bytes(), &sizes, &md5::compute(plain)[..8], &stream].concat()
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
    let sections: Vec<_> = sections.iter().map(|&(name, bytes)| (name, SHT_PROGBITS, bytes)).collect();
    elf(kind, EM_X86_64, &sections)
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

/// MessagePack for a short string.
fn packed_text(text: &str) -> Vec<u8> {
    [&[0xd9, text.len() as u8], text.as_bytes()].concat()
}

/// MessagePack for a small map.
fn packed_map(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let pairs = entries.iter().flat_map(|(key, value)| [packed_text(key), value.clone()].concat());
    [0x80 + entries.len() as u8].into_iter().chain(pairs).collect()
}

/// A kpack archive of entries that each have a binary's name, a target and contents.
pub fn kpack(is_compressed: bool, entries: &[(&str, &str, &[u8])]) -> Vec<u8> {
    const DATA: usize = 64;
    let number = |value: usize| [&[0xce][..], &(value as u32).to_be_bytes()].concat();
    let mut data = if is_compressed { (entries.len() as u32).to_le_bytes().to_vec() } else { Vec::new() };
    let (mut blobs, mut records) = (vec![0x90 + entries.len() as u8], Vec::new());
    for (ordinal, &(binary, target, contents)) in entries.iter().enumerate() {
        blobs.extend(packed_map(&[("offset", number(DATA + data.len())), ("size", number(contents.len()))]));
        let frame = zstd::bulk::compress(contents, 1).unwrap();
        data.extend(if is_compressed {
            [&(frame.len() as u32).to_le_bytes(), &frame[..]].concat()
        } else {
            contents.into()
        });
        let record = packed_map(&[("ordinal", vec![ordinal as u8]), ("original_size", number(contents.len()))]);
        records.push((binary, (target, record)));
    }
    let binaries = records.chunk_by(|one, next| one.0 == next.0);
    let toc = binaries.map(|run| (run[0].0, packed_map(&Vec::from_iter(run.iter().map(|it| it.1.clone())))));
    let mut table = vec![("toc", packed_map(&Vec::from_iter(toc)))];
    table.push(("compression_scheme", packed_text(if is_compressed { "zstd-per-kernel" } else { "none" })));
    match is_compressed {
        true => table.extend([("zstd_offset", number(DATA)), ("zstd_size", number(data.len()))]),
        false => table.push(("blobs", blobs)),
    }
    let mut header = [&b"KPAK\x01\0\0\0"[..], &((DATA + data.len()) as u64).to_le_bytes()].concat();
    pad(&mut header, DATA);
    [header, data, packed_map(&table)].concat()
}

/// A library whose code has gone to kpack archives, where it is called `name`.
pub fn kpack_library(name: &str, paths: &[&str]) -> Vec<u8> {
    let paths = [0x90 + paths.len() as u8].into_iter().chain(paths.iter().flat_map(|path| packed_text(path))).collect();
    let reference = packed_map(&[("kpack_search_paths", paths), ("kernel_name", packed_text(name))]);
    host_with(ET_DYN, &[(".hip_fatbin", b"scraps"), (".rocm_kpack_ref", &reference)])
}

/// A program as AMD's older OpenCL driver saves it.
pub fn opencl_program(object: &[u8]) -> Vec<u8> {
    let mut file = host_with(ET_REL, &[(".text", object), (".comment", b"after it")]);
    file[16..20].copy_from_slice(&[2, 0, 0x5b, 0xaf]);
    file
}
