//! What an editor needs: files that are not on disk, and the places of symbols.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxasm_asm::{FileProvider, SourcePlace};

use super::*;

#[derive(Debug)]
struct Buffer(&'static str, &'static str);

impl FileProvider for Buffer {
    fn identify(&self, path: &Path) -> Option<PathBuf> {
        (path == Path::new(self.0)).then(|| path.into())
    }

    fn open(&self, _: &Path, skip: u64) -> io::Result<(u64, Box<dyn Read + '_>)> {
        Ok((self.1.len() as u64, Box::new(self.1.as_bytes().get(skip as usize..).unwrap_or_default())))
    }
}

fn editing() -> Options {
    Options { files: Arc::new(Buffer("unsaved.s", "width = 4\n")), symbol_index: true, ..options() }
}

/// Each symbol as `name: definitions / uses`.
fn index(source: &str) -> Vec<String> {
    let list =
        |places: &[SourcePlace]| places.iter().map(|it| format!(" {}:{}:{}", it.file, it.line, it.column)).collect();
    let symbols = assemble(source.as_bytes(), &editing()).symbol_index.unwrap();
    let line = |(name, found): (Vec<u8>, gfxasm_asm::Occurrences)| {
        let (definitions, uses): (String, String) = (list(&found.definitions), list(&found.uses));
        format!("{}:{definitions} /{uses}", name.escape_ascii()).replace("in.s:", "")
    };
    symbols.into_iter().map(line).collect()
}

#[test]
fn includes_come_from_the_provider_alone() {
    let source = ".include \"unsaved.s\"\n.long width\n.incbin \"unsaved.s\", 1, 4";
    assert_eq!(words_with(source, &editing()), [4, u32::from_le_bytes(*b"idth")]);
    assert!(rendered(&assemble(b".include \"Cargo.toml\"", &editing())).contains("cannot find the file"));
}

#[test]
fn definitions_and_uses_have_their_places() {
    let source = ".include \"unsaved.s\"\n.globl top\ntop: s_mov_b32 s[width], width+1\n.if width\n s_branch top\n.endif\n\
                  .ifdef absent\n.long skipped\n.endif\n.set width, 8";
    assert_eq!(index(source), ["absent: / 7:8", "top: 3:1 / 2:8 5:11", "width: 10:6 unsaved.s:1:1 / 3:18 3:26 4:5"]);
}

#[test]
fn a_name_is_found_where_it_is_written_and_not_where_a_macro_puts_it() {
    let source = ".macro add to, n\n\\to = \\n + base\n.endm\nbase = 1\n.rept 3\nadd total, base\n.endr\n.long total";
    assert_eq!(index(source), ["base: 4:1 / 2:12", "total: 6:5 / 8:7"]);
    assert_eq!(index(".macro m a\n.long \\a, \\a\n.endm\nm far\nfar:"), ["far: 5:1 / 4:3"]);
}

#[test]
fn a_source_with_errors_is_indexed_too() {
    assert_eq!(index("a:\nv_wrong v0\ns_branch a\na:"), ["a: 1:1 4:1 / 3:10"]);
}

#[test]
fn indexing_changes_no_byte() {
    let source = include_str!("medley.s");
    assert_eq!(succeed(source, &editing()).output, succeed(source, &options()).output);
}

#[test]
fn the_index_can_have_one_name_alone_and_has_its_values() {
    let options = Options { only_symbol: Some(b"n".into()), ..editing() };
    let index = assemble(b"other = 1\nn = 0\n.rept 2\nn = n + 5\n.endr", &options).symbol_index.unwrap();
    let values = Vec::from_iter(index.values().flat_map(|it| &it.values).map(|(at, values)| (at.line, &values[..])));
    assert_eq!(values, [(2, &[0][..]), (4, &[5, 10]), (4, &[0, 5])]);
}

#[test]
fn going_on_after_errors_leaves_no_instruction_in_their_place() {
    let options = Options { goes_on_after_errors: true, product: gfxasm_asm::Product::Raw, ..options() };
    let assembly = assemble(b"s_nop 1\nv_wrong\n.if what\n.endif\ns_branch nowhere\ns_nop 2", &options);
    let words = Vec::from_iter(assembly.output.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    assert_eq!((assembly.failed, assembly.diagnostics.len()), (true, 3));
    assert_eq!(words, [0xbf80_0001, u32::MAX, u32::MAX, u32::MAX, 0xbf80_0002]);
}

#[test]
fn going_on_changes_no_verdict_whichever_line_is_cut_short() {
    let (source, going_on) = (include_str!("medley.s"), Options { goes_on_after_errors: true, ..options() });
    for (end, _) in source.match_indices('\n').filter(|(end, _)| *end > 2) {
        let damaged = [&source.as_bytes()[..end - 2], &source.as_bytes()[end..]].concat();
        let (plain, other) = (assemble(&damaged, &options()), assemble(&damaged, &going_on));
        assert_eq!(plain.failed, other.failed, "{}", rendered(&other));
        assert!(plain.failed || plain.output == other.output);
    }
}
