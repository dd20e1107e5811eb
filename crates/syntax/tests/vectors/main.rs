//! Every instruction of every instruction set has a vector that LLVM recorded, so no wrong opcode can pass.
//!
//! That is llvm-mc 22, or for what it lacks the assembler of LLVM 24.

mod table;

use std::collections::HashMap;

use gfxasm_isa::Isa;
use gfxasm_syntax::expr::NoSymbols;
use gfxasm_syntax::{Cursor, Dialect, Parser, Printer, Text};

const OPCODES: &str = include_str!("opcodes.tsv");

fn encoded(isa: Isa, line: &str) -> Option<Vec<u8>> {
    let (mut cursor, mut code) = (Cursor::new(line.as_bytes()), Vec::new());
    let parsed = Parser::new(isa, Dialect::Llvm).parse(cursor.name(), 0, &mut cursor, &mut NoSymbols).ok()?;
    parsed.instruction.write_to(&mut code);
    Some(code)
}

fn listed(isa: Isa, code: &[u8]) -> Option<String> {
    let mut text = Text::new();
    Printer::new(isa).llvm(&isa.decode(code).ok()?, None, &mut text).then_some(())?;
    Some(String::from_utf8_lossy(text.as_bytes()).split_whitespace().collect::<Vec<_>>().join(" "))
}

#[test]
fn each_vector_holds_in_both_directions() {
    let sets: HashMap<_, _> = table::every_set().into_iter().map(|isa| (isa.processor().name(), isa)).collect();
    let mut faults = Vec::new();
    for table::Vector { line, code: hex, processors } in table::vectors(OPCODES) {
        let code: Vec<_> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..][..2], 16).unwrap()).collect();
        for processor in processors {
            let (our_code, our_line) = (encoded(sets[processor], line), listed(sets[processor], &code));
            if our_code.as_ref() != Some(&code) || our_line.as_deref() != Some(line) {
                faults.push(format!("{processor}: `{line}` is {hex}, but we have {our_code:02x?} and {our_line:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_instruction_has_a_vector_on_each_instruction_set() {
    let (vectors, mut missing) = (table::vectors(OPCODES), Vec::new());
    for isa in table::every_set() {
        let covered = table::covered(&vectors, isa.processor());
        let uncovered = table::instructions(isa).into_keys().filter(|name| !covered.contains(name));
        missing.extend(uncovered.map(|name| format!("{name} on {}", isa.processor())));
    }
    assert!(missing.is_empty(), "`cargo xtask vectors` records the vectors for\n{}", missing.join("\n"));
}
