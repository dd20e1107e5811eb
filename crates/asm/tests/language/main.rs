//! The assembler's language, through its public interface. Expected bytes are those of llvm-mc 22.

mod data;
mod debug;
mod diagnostics;
mod editor;
mod files;
mod instructions;
mod limits;
mod macros;
mod newer;
mod shortcuts;
mod symbols;

use gfxasm_asm::{Assembly, Dialect, Options, Product, Severity, assemble};
use gfxasm_codeobj::{Elf, Object, Section};
use gfxasm_target::Settings;

/// `as -c` for this processor.
fn options_for(processor: &str) -> Options {
    Options {
        product: Product::Relocatable,
        settings: Settings::hsa(processor.parse().unwrap()),
        ..Options::new("in.s")
    }
}

fn options() -> Options {
    options_for("gfx900")
}

fn llvm_options() -> Options {
    Options { dialect: Dialect::Llvm, ..options() }
}

#[track_caller]
fn succeed(source: &str, options: &Options) -> Assembly {
    let assembly = assemble(source.as_bytes(), options);
    assert!(!assembly.failed, "{}", rendered(&assembly));
    assembly
}

fn rendered(assembly: &Assembly) -> String {
    assembly.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect()
}

#[track_caller]
fn object_with(source: &str, options: &Options) -> Object<'static> {
    Object::read(&Elf::parse(succeed(source, options).output.leak()).unwrap()).unwrap()
}

#[track_caller]
fn object(source: &str) -> Object<'static> {
    object_with(source, &options())
}

#[track_caller]
fn section<'o>(object: &'o Object<'_>, name: &str) -> &'o Section<'o> {
    object.sections.iter().find(|section| section.name == name.as_bytes()).expect(name)
}

/// The contents of `.text`.
#[track_caller]
fn bytes(source: &str) -> Vec<u8> {
    object(source).sections[0].data.to_vec()
}

#[track_caller]
fn words_with(source: &str, options: &Options) -> Vec<u32> {
    object_with(source, options).sections[0].data.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[track_caller]
fn words(source: &str) -> Vec<u32> {
    words_with(source, &options())
}

/// Each error as `line: message`.
#[track_caller]
fn errors(source: &str) -> Vec<String> {
    let assembly = assemble(source.as_bytes(), &options());
    assert!(assembly.failed && assembly.output.is_empty());
    let errors = assembly.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    errors.map(|error| format!("{}: {}", error.place.as_ref().map_or(0, |place| place.line), error.message)).collect()
}

/// Each relocation of a section as `offset type symbol addend`.
fn relocations(object: &Object<'_>, name: &str) -> Vec<String> {
    let section = section(object, name);
    let symbol_name = |index: u32| match &object.symbols[index as usize] {
        gfxasm_codeobj::Symbol { name, place: gfxasm_codeobj::Place::Section(home), .. } if name.is_empty() => {
            object.sections[*home as usize].name.escape_ascii().to_string()
        }
        symbol => symbol.name.escape_ascii().to_string(),
    };
    let describe = |it: &gfxasm_codeobj::Relocation| {
        let kind = it.kind.to_string().replace("R_AMDGPU_", "");
        format!("{} {kind} {} {}", it.offset, it.symbol.map_or("-".into(), symbol_name), section.addend(it))
    };
    section.relocations.iter().map(describe).collect()
}
