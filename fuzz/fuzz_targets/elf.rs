//! Any bytes as a code object: no tool panics or hangs, and what `dis` accepts assembles to the same bytes.
#![no_main]

use std::io;
use std::ops::Range;

use gfxasm_asm::{Assembly, Product};
use gfxasm_codeobj::{Elf, FileHeader, Object, SectionHeader};
use gfxasm_disasm::{Options, disassemble};
use gfxasm_link::{BuildId, LinkInput, link};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fn assemble(source: &[u8], elf: &Elf) -> Assembly {
    let product = if elf.is_relocatable() { Product::Relocatable } else { Product::Loadable };
    gfxasm_asm::assemble(
        source,
        &gfxasm_asm::Options { product, file_access: false, ..gfxasm_asm::Options::new("in.s") },
    )
}

fn assert_comes_back(elf: &Elf) -> Vec<u8> {
    let mut source = Vec::new();
    if disassemble(elf.bytes, &Options::default(), &mut source).is_ok() {
        let is_harmless = |character: char| !character.is_control() || matches!(character, '\n' | '\t');
        assert!(str::from_utf8(&source).is_ok_and(|text| text.chars().all(is_harmless)), "a name is not escaped");
        let assembly = assemble(&source, elf);
        match assembly.diagnostics.first().filter(|_| assembly.failed).map(ToString::to_string) {
            // The assembler's limits are far lower in a build for fuzzing.
            Some(error) => assert!(error.contains("limit of"), "{error}"),
            None => assert!(assembly.output == elf.bytes, "the file comes back different"),
        }
    }
    source
}

/// Moves code, so that whatever describes it has to follow.
fn edit(source: &[u8], elf: &Elf) {
    if let Some(at) = source.windows(4).position(|text| text == b"\n\ts_") {
        assemble(&[&source[..at], b"\n.fill 5, 4, 0", &source[at..]].concat(), elf);
    }
}

fn list(file: &[u8]) {
    let options = gfxasm_objdump::Options {
        file_header: true,
        program_headers: true,
        section_headers: true,
        symbol_table: true,
        relocations: true,
        demangle: true,
        line_numbers: true,
        threads: Some(1),
        ..Default::default()
    };
    let tables = gfxasm_objdump::Options { dynamic_symbols: true, dynamic_relocations: true, ..options.clone() };
    for options in [tables, gfxasm_objdump::Options { disassemble: true, symbolize: true, ..options }] {
        let _ = gfxasm_objdump::dump(file, "in.co", &options, &mut io::sink());
    }
}

fn link_alone_and_twice(elf: &Elf) {
    let Ok(object) = &Object::read(elf) else { return };
    let input = LinkInput { name: "in.o", object };
    let thorough = gfxasm_link::Options {
        multiple_definitions: true,
        collect_garbage: true,
        build_id: Some(BuildId::Hash(8)),
        ..Default::default()
    };
    for (inputs, options) in [(&[input][..], Default::default()), (&[input, input], thorough)] {
        if let Ok(file) = link(inputs, &options) {
            Elf::parse(&file).expect("the linker writes a sound file");
        }
    }
}

/// The headers, and the contents of each section.
fn parts(file: &[u8]) -> Vec<Range<usize>> {
    let Ok(elf) = Elf::parse(file) else { return Vec::new() };
    let table = elf.header.sections_offset as usize;
    let sections = elf.sections.iter().flat_map(|section| {
        let entry = table + section.index as usize * SectionHeader::SIZE;
        let start = section.offset as usize;
        [entry..entry + SectionHeader::SIZE, start..start + section.data.len()]
    });
    sections.chain(std::iter::once(0..FileHeader::SIZE)).filter(|part| !part.is_empty()).collect()
}

// Most changes of size only break the offsets, so one part is usually changed in place.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let parts = parts(&data[..size]);
    match parts.get((seed >> 4) as usize % parts.len().max(1)).filter(|_| !seed.is_multiple_of(16)) {
        Some(part) if size <= max_size => {
            fuzzer_mutate(&mut data[part.clone()], part.len(), part.len());
            size
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});

fuzz_target!(|file: &[u8]| {
    let Ok(elf) = Elf::parse(file) else { return };
    list(file);
    link_alone_and_twice(&elf);
    edit(&assert_comes_back(&elf), &elf);
    let chosen = |name: &[u8]| name.len().is_multiple_of(2);
    let _ = disassemble(file, &Options { kernels: Some(&chosen), ..Options::default() }, &mut io::sink());
});
