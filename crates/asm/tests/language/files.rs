use std::fs;
use std::path::PathBuf;

use super::*;

/// Options that find `name`, in a directory of its own.
fn with_file(name: &str, contents: &[u8]) -> (Options, PathBuf) {
    let directory = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("included-{name}"));
    fs::create_dir_all(&directory).unwrap();
    let path = directory.join(name);
    fs::write(&path, contents).unwrap();
    (Options { include_directories: vec![directory], ..options() }, path)
}

#[test]
fn a_file_is_included_under_any_spelling() {
    let (options, _) = with_file("twice.s", b"\xef\xbb\xbf.long n\r\nn = n + 1");
    assert_eq!(words_with("n = 1\n.include \"twice.s\"\n.include \"../included-twice.s/twice.s\"", &options), [1, 2]);
}

#[test]
fn a_file_that_includes_itself_stops() {
    let (options, _) = with_file("self.s", b".include \"self.s\"\n");
    assert!(rendered(&assemble(b".include \"self.s\"", &options)).contains("nested more than 256 deep"));
}

#[test]
fn only_the_wanted_part_of_a_binary_file_counts() {
    let (options, path) = with_file("large.bin", b"abcdefgh");
    fs::File::options().write(true).open(&path).unwrap().set_len(gfxasm_asm::limits::INCLUDED_BYTES + 1).unwrap();
    assert_eq!(object_with(".incbin \"large.bin\", 2, 3", &options).sections[0].data[..], *b"cde");
    for (source, why) in [
        (".incbin \"large.bin\"", "larger than 256 MiB"),
        (".include \"large.bin\"", "larger than 256 MiB"),
        (".incbin \"large.bin\", 1 << 30", "it has only 268435457 bytes"),
    ] {
        assert!(rendered(&assemble(source.as_bytes(), &options)).contains(why), "{source}");
    }
    fs::remove_file(path).unwrap();
}

#[test]
fn without_file_access_nothing_tells_whether_a_file_is_there() {
    let (options, path) = with_file("secret.s", b".ascii \"contents\"\n");
    let mut options = Options { file_access: false, name: path.display().to_string(), ..options };
    (options.debug.generate, options.debug.dwarf_version, options.source_map) = (true, 5, true);
    let path = path.display().to_string().replace('\\', "/");
    let sources = [
        ".include \"secret.s\"".into(),
        format!(".INCBIN \"{path}\", 0, 4"),
        ".macro m d\n.\\d \"secret.s\"\n.endm\nm include".into(),
        format!("# 1 \"{path}\"\n.err"),
        format!("# 1 \"{path}\"\ns_nop 0"),
        format!(".file 1 \"{path}\"\n.loc 1 1\ns_nop 0"),
    ];
    let results = || {
        sources
            .each_ref()
            .map(|source: &String| assemble(source.as_bytes(), &options))
            .map(|it| (rendered(&it), it.output))
    };
    let present = results();
    fs::remove_file(&path).unwrap();
    assert_eq!(present, results());
    assert!(present[..3].iter().all(|result| result.0.contains("file access is switched off")));
}
