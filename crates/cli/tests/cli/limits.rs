//! The limits as a user meets them, with a gigabyte of address space, and the page that states them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::{ZSTD, bundle, code, compressed, noise};

const MEMORY_CAP: &str = "-v 1000000";
const TARGET: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n";

#[track_caller]
fn refuses(sandbox: &Sandbox, line: &str, reason: &str) {
    let run = sandbox.run_limited(MEMORY_CAP, line);
    assert_eq!((run.status, sandbox.path("out").exists()), (1, false), "{}", run.stderr);
    assert_has(&run.stderr, reason);
}

#[track_caller]
fn refuses_source(source: &str, reason: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("in.s", format!("{TARGET}{source}\n"));
    refuses(&sandbox, "as in.s -o out", reason);
}

#[test]
fn input_size() {
    let sandbox = Sandbox::new();
    fs::File::create(sandbox.path("huge")).unwrap().set_len(2 << 30).unwrap();
    refuses(&sandbox, "as huge -o out", "do not fit in the address space");
    refuses(&sandbox, "dis /dev/zero -o out", "the limit is 512 MiB");
    sandbox.write("in.s", format!("{TARGET}.include \"huge\"\n"));
    refuses(&sandbox, "as in.s -o out", "256 MiB");
}

#[test]
fn a_uri_reaches_into_a_file_that_is_larger_than_the_address_space() {
    let (sandbox, object) = (Sandbox::new(), code("gfx900", "a", &noise(100)));
    sandbox.write("huge", [&[0; 5000][..], &object].concat());
    fs::File::options().write(true).open(sandbox.path("huge")).unwrap().set_len(2 << 30).unwrap();
    let run = sandbox.run_limited(MEMORY_CAP, &format!("extract file://huge#offset=5000&size={} -o .", object.len()));
    assert!(run.status == 0 && sandbox.read(run.stdout.trim()) == object, "{run:?}");
}

#[test]
fn macro_depth() {
    refuses_source(".macro m\nm\n.endm\nm", "nested more than 256 deep");
}

#[test]
fn expansion_size() {
    refuses_source(".rept 4000000000\ns_nop 0\n.endr", "limit of 8388608");
    refuses_source(&format!(".rept 1000000\n;{}\n.endr", "x".repeat(1000)), "limit of 512 MiB");
    refuses_source(".macro m a:vararg\nm \\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm 12345", "64 MiB at once");
}

#[test]
fn headers_that_include_each_other() {
    let sandbox = Sandbox::new();
    sandbox.write("in.S", "#include \"in.S\"\n".repeat(2));
    refuses(&sandbox, "as in.S -o out", "#include nested");
}

#[test]
fn messages_from_an_editor() {
    let sandbox = Sandbox::new();
    for (message, reason) in
        [(format!("Content-Length: {}\r\n\r\n", u64::MAX), "512 MiB"), ("x".repeat(5000), "4096 bytes")]
    {
        let run = sandbox.pipe("lsp", message);
        assert_eq!(run.status, 1);
        assert_has(&run.stderr, reason);
    }
}

#[test]
fn expression_nesting() {
    refuses_source(&format!(".long {}1", "(".repeat(100_000)), "nested more than 256 deep");
}

#[test]
fn yaml_nesting() {
    for nested in ["[".repeat(100_000), "- ".repeat(100_000)] {
        refuses_source(&format!(".amdgpu_metadata\n{nested}\n.end_amdgpu_metadata"), "deeper than the limit of 64");
    }
}

#[test]
fn section_size() {
    refuses_source(".zero 1 << 40", "limit of 256 MiB");
}

/// A compressed bundle whose one entry really is so many zeros: zstd needs four bytes for each 128 KiB of them.
fn zeros_in_a_bundle(size: u64) -> Vec<u8> {
    const BLOCK: u64 = 128 << 10;
    let block_header = |kind: u64, size: u64| (size << 3 | kind << 1).to_le_bytes()[..3].to_vec();
    let table = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &[1, 56, size, 0].map(u64::to_le_bytes).concat()].concat();
    let mut stream = [&b"\x28\xb5\x2f\xfd\0\x38"[..], &block_header(0, 56), &table].concat();
    stream.extend([block_header(1, BLOCK), vec![0]].concat().repeat((size / BLOCK) as usize));
    stream.extend([1, 0, 0]);
    let sizes = [32 + stream.len() as u64, 56 + size, 0].map(u64::to_le_bytes).concat();
    [&b"CCOB\x03\0\x01\0"[..], &sizes, &stream].concat()
}

#[test]
fn decompressed_size() {
    let sandbox = Sandbox::new();
    for (size, reason) in [(1 << 20, "left alone"), (513 << 20, "limit is 512 MiB"), (17 << 30, "limit is 16 GiB")] {
        sandbox.write("in", zeros_in_a_bundle(size));
        refuses(&sandbox, "extract in -o out", reason);
    }
}

#[test]
fn any_number_of_threads_fits() {
    let (sandbox, object) = (Sandbox::new(), code("gfx900", "a", &noise(20_000)));
    sandbox.write("in", compressed(3, ZSTD, &bundle(&[("gfx900", &object[..]); 60])));
    let run = sandbox.run_limited(MEMORY_CAP, "objdump -s in --jobs 1000");
    assert!(run.status == 0 && run.stdout == sandbox.ok("objdump -s in --jobs 1"), "{}", run.stderr);
}

#[test]
fn running_out_of_memory_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("in.s", format!("{TARGET}.fill 200 << 20, 1, 1\n"));
    let run = sandbox.run_limited("-v 150000", "as in.s -o out");
    assert_eq!((run.status, sandbox.list(".")), (1, vec!["in.s".to_owned()]));
    assert_has(&run.stderr, "out of memory");
}

/// The numbers in a cell such as `8 times the file + 16 MiB`, `500,000` or `2^56`.
fn numbers_in(cell: &str) -> Vec<u64> {
    let words: Vec<String> = cell.split(' ').map(|word| word.replace([',', ';'], "")).collect();
    let number = |(index, word): (usize, &String)| {
        let value = word.strip_prefix("2^").map_or(word.parse().ok(), |power| Some(1u64 << power.parse::<u32>().ok()?));
        let unit = ["KiB", "MiB", "GiB"].iter().position(|unit| words.get(index + 1).is_some_and(|next| next == unit));
        Some(value? << unit.map_or(0, |unit| 10 * (unit + 1)))
    };
    words.iter().enumerate().filter_map(number).collect()
}

/// The name and value in a line such as `pub const SIZE: usize = 256 << 20;`.
fn constant_in(line: &str) -> Option<(&str, u64)> {
    let (name, rest) = line.strip_prefix("pub")?.split_once(" const ")?.1.split_once(':')?;
    // A fuzzer's build shifts some of them down.
    let value = rest.split_once('=')?.1.split(['>', ';']).next()?;
    let numbers = value.split("<<").map(|number| number.trim().replace('_', "").parse::<u64>().expect(line));
    Some((name, numbers.reduce(|value, shift| value << shift)?))
}

#[test]
fn the_page_states_every_limit_with_its_value() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut in_code = BTreeMap::new();
    for name in fs::read_dir(crates).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let files = if name == "syntax" {
            &["expr/parse.rs", "expr/postfix.rs", "instruction/parse.rs"][..]
        } else {
            &["limits.rs"]
        };
        let read = |file| fs::read_to_string(crates.join(&name).join("src").join(file)).unwrap_or_default();
        let text: String = files.iter().map(read).collect();
        in_code.extend(text.lines().filter_map(constant_in).map(|(it, value)| (format!("{name}::{it}"), value)));
    }
    let page = fs::read_to_string(crates.join("../docs/limits.md")).unwrap();
    for row in page.lines().filter(|line| line.ends_with(" --> |")) {
        let cells: Vec<&str> = row.split('|').collect();
        let names: Vec<&str> = row.trim_end_matches(" --> |").rsplit("<!-- ").next().unwrap().split(", ").collect();
        let home = names[0].split("::").next().unwrap();
        let full = |name: &str| if name.contains("::") { name.to_owned() } else { format!("{home}::{name}") };
        let values: Vec<u64> = names.iter().map(|name| in_code.remove(&full(name)).expect(row)).collect();
        assert_eq!(numbers_in(cells[2]), values, "{row}");
    }
    assert!(in_code.is_empty(), "docs/limits.md lacks {in_code:?}");
}
