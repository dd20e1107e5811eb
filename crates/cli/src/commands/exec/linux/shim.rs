//! Writes a shared library for the host whose every function is a jump to one of another library.
//!
//! A program names the symbol version of each HIP function that it calls. glibc's loader wants the library to define
//! each of these versions (it warns if it defines none, and fails if one is missing), and then accepts a symbol that has
//! no version. So this defines all versions that HIP has had or may soon have, and gives its symbols none.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gfxasm::unstable::hip::MAJORS;

/// `e_machine`, and the relocation that stores a symbol's address.
const MACHINE: (u64, u64) = if cfg!(target_arch = "x86_64") { (62, 6) } else { (183, 1025) };
/// The largest page of either machine.
const PAGE: u64 = 1 << 16;
const HEADER: u64 = 64;
const SEGMENT: u64 = 56;
const SEGMENTS: u64 = 4;
const MINORS: u8 = 32;

/// A file, or a part of one. Addresses are offsets.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn end(&self) -> u64 {
        self.0.len() as u64
    }

    /// Adds fields, each with its size.
    fn put(&mut self, fields: &[(u64, usize)]) {
        fields.iter().for_each(|&(value, size)| self.0.extend(&value.to_le_bytes()[..size]));
    }

    /// Adds a table, and gives its address.
    fn place(&mut self, table: &Bytes, alignment: u64) -> u64 {
        let start = self.end().next_multiple_of(alignment);
        self.0.resize(start as usize, 0);
        self.0.extend(&table.0);
        start
    }

    fn string(&mut self, text: impl AsRef<[u8]>) -> u64 {
        let start = self.end();
        self.0.extend(text.as_ref().iter().chain(&[0]));
        start
    }
}

/// Eight bytes that jump to the address which is stored `distance` bytes after their start.
fn jump(distance: u64) -> [(u64, usize); 3] {
    if cfg!(target_arch = "x86_64") {
        // jmp *distance(%rip), and two int3.
        [(0x25ff, 2), (distance - 6, 4), (0xcccc, 2)]
    } else {
        // ldr x16, distance; br x16.
        [(0x5800_0010 | (distance / 4) << 5, 4), (0xd61f_0200, 4), (0, 0)]
    }
}

/// The first stands for the file itself.
fn versions(name: &str) -> Vec<String> {
    let numbered =
        (4..=MAJORS[MAJORS.len() - 1]).flat_map(|major| (0..MINORS).map(move |minor| format!("hip_{major}.{minor}")));
    [name.into(), "hip_profiler_ext".into()].into_iter().chain(numbered).collect()
}

/// `functions` has each name to define, with the name in `library` that it leads to.
pub fn write(name: &str, library: &Path, functions: &[(String, String)]) -> Vec<u8> {
    let count = functions.len() as u64;
    let (mut file, mut strings) = (Bytes(vec![0; (HEADER + SEGMENTS * SEGMENT) as usize]), Bytes(vec![0]));

    // The slots for the addresses are the second segment, at the first page after the jumps.
    let (jumps, slots) = (file.end(), (file.end() + 8 * count).next_multiple_of(PAGE));
    (0..count).for_each(|_| file.put(&jump(slots - jumps)));
    let code_end = file.end();
    file.place(&Bytes(vec![0; 8 * count as usize]), PAGE);

    // After the null symbol, each function has the one that it imports and then its own.
    const GLOBAL_FUNCTION: u64 = 0x12;
    let (mut symbols, mut symbol_versions, mut relocations) = (Bytes(vec![0; 24]), Bytes(vec![0; 2]), Bytes::default());
    let (mut buckets, mut chains) = (vec![0; functions.len()], vec![0]);
    for (index, (own, imported)) in (0..).zip(functions) {
        symbols.put(&[(strings.string(imported), 4), (GLOBAL_FUNCTION, 2), (0, 2), (0, 8), (0, 8)]);
        symbols.put(&[(strings.string(own), 4), (GLOBAL_FUNCTION, 2), (1, 2), (jumps + 8 * index, 8), (8, 8)]);
        symbol_versions.put(&[(1, 2); 2]);
        relocations.put(&[(slots + 8 * index, 8), (MACHINE.1, 4), (1 + 2 * index, 4), (0, 8)]);
        let bucket = &mut buckets[object::elf::hash(own.as_bytes()) as usize % functions.len()];
        chains.extend([0, std::mem::replace(bucket, 2 + 2 * index)]);
    }
    let (mut hash, mut definitions, versions) = (Bytes::default(), Bytes::default(), versions(name));
    [count, chains.len() as u64].iter().chain(&buckets).chain(&chains).for_each(|&word| hash.put(&[(word, 4)]));
    for (number, version) in (1..).zip(&versions) {
        let (is_base, next) = (u64::from(number == 1), if number == versions.len() as u64 { 0 } else { 28 });
        let hash = object::elf::hash(version.as_bytes()).into();
        definitions.put(&[(1, 2), (is_base, 2), (number, 2), (1, 2), (hash, 4), (20, 4), (next, 4)]);
        definitions.put(&[(strings.string(version), 4), (0, 4)]);
    }

    let entries = [
        (1, strings.string(library.as_os_str().as_bytes())), // DT_NEEDED
        (14, strings.string(name)),                          // DT_SONAME
        (4, file.place(&hash, 8)),                           // DT_HASH
        (5, file.place(&strings, 8)),                        // DT_STRTAB
        (10, strings.end()),                                 // DT_STRSZ
        (6, file.place(&symbols, 8)),                        // DT_SYMTAB
        (11, 24),                                            // DT_SYMENT
        (7, file.place(&relocations, 8)),                    // DT_RELA
        (8, relocations.end()),                              // DT_RELASZ
        (9, 24),                                             // DT_RELAENT
        (0x6fff_fff0, file.place(&symbol_versions, 8)),      // DT_VERSYM
        (0x6fff_fffc, file.place(&definitions, 8)),          // DT_VERDEF
        (0x6fff_fffd, versions.len() as u64),                // DT_VERDEFNUM
        (0x6fff_fffb, 8),                                    // DT_FLAGS_1: the runtime is never unloaded
        (0, 0),
    ];
    let dynamic = file.place(&Bytes::default(), 8);
    entries.into_iter().for_each(|(tag, value)| file.put(&[(tag, 8), (value, 8)]));

    let mut headers = Bytes(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec());
    headers.put(&[(3, 2), (MACHINE.0, 2), (1, 4), (0, 8), (HEADER, 8), (0, 8), (0, 4)]);
    headers.put(&[(HEADER, 2), (SEGMENT, 2), (SEGMENTS, 2), (0, 6)]);
    const LOAD: u64 = 1;
    const DYNAMIC: u64 = 2;
    const STACK: u64 = 0x6474_e551;
    let (runs, writes, end) = (5, 6, file.end());
    let segments =
        [(LOAD, runs, 0..code_end), (LOAD, writes, slots..end), (DYNAMIC, writes, dynamic..end), (STACK, writes, 0..0)];
    for (kind, access, range) in segments {
        let (start, size, alignment) = (range.start, range.end - range.start, if kind == LOAD { PAGE } else { 8 });
        headers.put(&[
            (kind, 4),
            (access, 4),
            (start, 8),
            (start, 8),
            (start, 8),
            (size, 8),
            (size, 8),
            (alignment, 8),
        ]);
    }
    file.0[..headers.0.len()].copy_from_slice(&headers.0);
    file.0
}

#[cfg(test)]
#[allow(unsafe_code, reason = "it loads what was written")]
mod tests {
    use std::ffi::{CStr, CString};

    use super::*;

    #[test]
    fn the_loader_finds_each_function_and_its_jump_arrives() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("libshim.so");
        let pairs = [("hipSize", "abs"), ("hipLarge", "toupper"), ("hipSmall", "tolower")];
        let functions = pairs.map(|(own, imported)| (own.into(), imported.into()));
        std::fs::write(&path, write("libshim.so", Path::new("libc.so.6"), &functions)).unwrap();
        let path = CString::new(path.as_os_str().as_bytes()).unwrap();
        // SAFETY: each of the three takes an int and gives one.
        let call = |name: &CStr, value: i32| unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
            let function: Option<extern "C" fn(i32) -> i32> = std::mem::transmute(libc::dlsym(library, name.as_ptr()));
            function.map(|function| function(value))
        };
        let results = [call(c"hipSize", -7), call(c"hipLarge", 97), call(c"hipSmall", 66), call(c"hipOther", 0)];
        assert_eq!(results, [Some(7), Some(65), Some(98), None]);
    }
}
