//! The file `opcodes.tsv`, and what it has to cover. `cargo xtask vectors` includes this module to write the file.
//!
//! A row is a line of assembly, its code in hexadecimal bytes, and the processors on which LLVM pairs the two.

use std::collections::{BTreeMap, BTreeSet};

use gfxasm_isa::{Form, Isa, Mnemonic, Spelled};
use gfxasm_target::{Processor, Settings, TargetId};

pub struct Vector<'a> {
    pub line: &'a str,
    pub code: &'a str,
    pub processors: Vec<&'a str>,
}

pub fn vectors(file: &str) -> Vec<Vector<'_>> {
    let vector = |row| match str::split(row, '\t').collect::<Vec<_>>()[..] {
        [line, code, processors] => Vector { line, code, processors: processors.split(' ').collect() },
        _ => panic!("`{row}` does not have three columns"),
    };
    file.lines().map(vector).collect()
}

/// The processor that each instruction set is named after, in the mode that LLVM has by default.
pub fn every_set() -> Vec<Isa> {
    let sets: BTreeSet<_> = Processor::all().map(Processor::instruction_set).collect();
    let mut processors: Vec<_> = sets.iter().map(|set| Processor::named(set).expect(set)).collect();
    processors.sort_by_key(|processor| processor.version());
    processors
        .into_iter()
        .map(|processor| Isa::new(processor).with_halves(Settings::hsa(TargetId::new(processor)).real_true16()))
        .collect()
}

/// A mnemonic without the suffix that chooses among the encodings of one opcode.
fn stem(mnemonic: &str) -> &str {
    ["_dpp", "_sdwa", "_e32", "_e64"].iter().fold(mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

/// The instructions that a line shows: two if they are issued together.
pub fn names_in(line: &str) -> impl Iterator<Item = &str> {
    line.split("::").filter_map(|half| half.split_whitespace().next()).map(stem)
}

/// Every instruction of a set, with the forms that have its opcode.
pub fn instructions(isa: Isa) -> BTreeMap<&'static str, Vec<Form>> {
    let mut found = BTreeMap::<_, Vec<Form>>::new();
    for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)) {
        for name in [form.name().text(), form.shape().partner.text()].into_iter().filter(|name| !name.is_empty()) {
            found.entry(stem(name)).or_default().push(form);
        }
    }
    found
}

/// The instructions that have a vector on this processor.
pub fn covered<'a>(vectors: &[Vector<'a>], processor: Processor) -> BTreeSet<&'a str> {
    let own = vectors.iter().filter(|vector| vector.processors.contains(&processor.name()));
    own.flat_map(|vector| names_in(vector.line)).collect()
}
