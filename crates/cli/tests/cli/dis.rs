//! `dis` and `verify`.

mod debug;
mod edit;
mod names;
mod released;
mod source;

use gfxasm_codeobj::{Elf, ElfSymbol};

use crate::common::sandbox::Sandbox;
use crate::fixtures::LIBRARY;

/// A sandbox with `in.co`, made from `source`, and `in.s`, made from that.
fn disassembled(source: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("written.s", source);
    sandbox.ok(&format!("as written.s {flags} -o in.co"));
    sandbox.ok("dis in.co -o in.s");
    sandbox
}

/// Writes `in.s` as `edited.s`, with each `old` replaced by `new`.
#[track_caller]
fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    let source = sandbox.text("in.s");
    assert!(source.contains(old), "no {old:?} in:\n{source}");
    sandbox.write("edited.s", source.replace(old, new));
}

#[track_caller]
fn symbol<'a>(elf: &Elf<'a>, name: &str) -> ElfSymbol<'a> {
    *elf.symbols().unwrap().iter().find(|symbol| symbol.name == name.as_bytes()).expect("the symbol exists")
}

/// The names of a file's sections, or of its symbols, with blanks between them.
fn joined<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> String {
    names.into_iter().filter(|name| !name.is_empty()).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
}

fn section_names(elf: &Elf) -> String {
    joined(elf.sections.iter().map(|section| section.name))
}

fn symbol_names(elf: &Elf) -> String {
    joined(elf.symbols().unwrap().iter().map(|symbol| symbol.name))
}
