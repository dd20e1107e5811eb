//! Containers, `extract` and `replace`.

mod damage;
#[cfg(unix)]
mod guide;
pub mod laws;
mod replace;

use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::*;

/// The code objects in a file, in order.
fn objects_in(file: &[u8]) -> Vec<Vec<u8>> {
    let objects = gfxasm::File::from_bytes(file).unwrap().objects();
    objects.map(|object| object.unwrap().bytes().to_vec()).collect()
}

/// Every kind of container, each with `first` for gfx900 and `second` for gfx906.
fn every_kind(first: &[u8], second: &[u8]) -> Vec<(String, Vec<u8>)> {
    let both = bundle(&[("gfx900", first), ("gfx906", second)]);
    let (one, other) = (bundle(&[("gfx900", first)]), bundle(&[("gfx906", second)]));
    let binaries = [offload_binary("gfx900", first), offload_binary("gfx906", second)].concat();
    let section = |target: &str| format!("__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--{target}");
    let mut kinds = vec![
        ("bundle", both.clone()),
        ("row", row(&[&one, &compressed(3, ZSTD, &other)]).0),
        ("tight row", [compressed(1, ZLIB, &one), compressed(1, ZSTD, &other)].concat()),
        ("library", host(ET_DYN, &[&one, &other])),
        ("object", host(ET_REL, &[&both])),
        (
            "object with a section for each",
            host_with(ET_REL, &[(&section("gfx900"), first), (&section("gfx906"), second)]),
        ),
        ("offload binaries", binaries.clone()),
        ("object with offload binaries", host_with(ET_REL, &[(".llvm.offloading", &binaries)])),
        ("kpack", kpack(false, &[("a.so#0", "gfx900", first), ("a.so#0", "gfx906", second)])),
        ("compressed kpack", kpack(true, &[("a.so#0", "gfx900", first), ("b.so#0", "gfx906", second)])),
        ("OpenCL programs", archive(&[("a.bin", &opencl_program(first)), ("b.bin", &opencl_program(second))])),
        ("PE image", coff(true, &both)),
        ("COFF object", coff(false, &both)),
        ("archive", archive(&[("host.o", &host(ET_REL, &[&one])), ("notes.txt", b"odd"), ("device.o", second)])),
    ]
    .into_iter()
    .map(|(name, bytes)| (name.to_owned(), bytes))
    .collect::<Vec<_>>();
    for (version, method) in [1, 2, 3].into_iter().flat_map(|version| [(version, ZLIB), (version, ZSTD)]) {
        kinds.push((format!("compressed, version {version}, method {method}"), compressed(version, method, &both)));
    }
    kinds
}

fn extracted(sandbox: &Sandbox, flags: &str) -> Vec<Vec<u8>> {
    sandbox.ok(&format!("extract {flags} -o out")).lines().map(|path| sandbox.read(path)).collect()
}

#[test]
fn every_kind_of_container_gives_its_objects() {
    // A bundle ends where its header says, whatever its code looks like.
    let first = code("gfx900", "a", b"__CLANG_OFFLOAD_BUNDLE__CCOB\x02\0\x01\0");
    let second = code("gfx906", "b", &noise(300));
    let sandbox = Sandbox::new();
    for (kind, bytes) in every_kind(&first, &second) {
        sandbox.write("in", &bytes);
        assert!(extracted(&sandbox, "in") == [&first[..], &second], "{kind}");

        let mut objects = gfxasm::File::from_bytes(bytes).unwrap().objects();
        assert!(objects.next().unwrap().unwrap().bytes() == first, "{kind}");
        for rest in [objects.clone(), objects] {
            assert!(rest.map(|object| object.unwrap().bytes().to_vec()).eq([second.clone()]), "{kind}");
        }
    }
}

#[test]
fn names_of_members_and_entries_reach_no_terminal_raw() {
    let object = code("gfx900", "a", &[]);
    let inner = bundle(&[("\x1b]0;id\x07\r", &object), ("\x1b[2J\u{9b}", b"other"), ("gfx900", &object[..70])]);
    let sandbox = Sandbox::new();
    sandbox.write("in", archive(&[("\x1b[31m../a.o", &inner), ("\x1b[32m/b.o", &object)]));
    for command in
        ["info", "info --all", "dis", "verify -v", "check", "objdump -d --offloading", "extract -o out", "link -o a"]
    {
        let run = sandbox.run(&format!("{command} in"));
        let shown = run.stdout + &run.stderr;
        assert!(
            !shown.contains(|letter: char| letter.is_control() && !"\n\t".contains(letter)),
            "{command}: {shown:?}"
        );
        assert_has(&shown, "[31m../a.o");
    }
}

#[test]
fn a_uri_names_a_part_of_a_file() {
    let object = code("gfx900", "a", &noise(100));
    let sandbox = Sandbox::new();
    sandbox.write("my lib", host(ET_DYN, &[&bundle(&[("gfx900", &object)])]));
    assert!(extracted(&sandbox, &format!("file://my%20lib#offset=0x2000&size={}", object.len())) == [object]);
    assert_has(&sandbox.fails(1, "extract file://my%20lib#offset=8192&size=99999 -o out"), "outside the file");
}

#[test]
fn file_names_are_safe_and_unique_whatever_the_entries_are_called() {
    let mut object = code("gfx900", "a", &[]);
    // A processor that we do not know, so that the names come from the IDs.
    object[48] = 0xff;
    let long = "x".repeat(1000);
    let ids = ["../../up", "/etc/absolute", "same", "same", "\x1b[31m\n", &long];
    let sandbox = Sandbox::new();
    sandbox.write("in", bundle(&ids.map(|id| (id, &object[..]))));
    assert_eq!(extracted(&sandbox, "in").len(), ids.len());
    assert_eq!(sandbox.list("."), ["in", "out"]);
    assert_eq!(sandbox.list("out")[..4], ["in-1-______up.co", "in-2-_etc_absolute.co", "in-3-same.co", "in-4-same.co"]);
}

#[test]
fn a_large_compressed_bundle_is_read_the_same_on_any_number_of_threads() {
    let objects: Vec<_> = (0..9).map(|fill| code("gfx900", "a", &vec![fill; 4 << 20])).collect();
    let entries: Vec<_> = objects.iter().map(|object| ("gfx900", &object[..])).collect();
    let sandbox = Sandbox::new();
    sandbox.write("in", compressed(3, ZSTD, &bundle(&entries)));
    assert!(extracted(&sandbox, "in -j 1") == objects && extracted(&sandbox, "in -j 5") == objects);
}

#[test]
fn an_object_of_the_older_opencl_driver_keeps_its_first_kernel_and_its_segment() {
    let sandbox = Sandbox::new();
    let source = ".amdhsa_code_object_version 2\n.amdgpu_hsa_kernel k\n.globl k\nk:\n\
                  .amd_kernel_code_t\n.end_amd_kernel_code_t\ns_nop 1\ns_endpgm\n.size k, .-k\n";
    sandbox.write("in.s", source);
    sandbox.ok("as in.s --mcpu gfx803 -c -o usual.o");
    let mut file = sandbox.read("usual.o");
    let symbols = gfxasm_codeobj::Elf::parse(&file).unwrap().section_named(".symtab").unwrap().header;
    // The kernel takes the place of the null symbol, and an empty segment is added.
    let (start, end) = (symbols.offset as usize, (symbols.offset + symbols.size) as usize);
    file[start..end].rotate_right(24);
    let segments = (file.len() as u64).to_le_bytes();
    file[32..40].copy_from_slice(&segments);
    file[54..58].copy_from_slice(&[56, 0, 1, 0]);
    file.extend([0; 56]);
    sandbox.write("old.o", &file);

    let source = sandbox.run("dis old.o").stdout;
    assert_has(&source, "k:\n\t.amd_kernel_code_t");
    sandbox.write("same.s", &source);
    sandbox.ok("as same.s -c -o same.o");
    assert!(sandbox.read("same.o") == file);
    sandbox.write("longer.s", source.replace("s_nop 1", "s_nop 1\ns_nop 2"));
    assert_has(&sandbox.fails(1, "as longer.s -c -o longer.o"), "no longer fit");
}
