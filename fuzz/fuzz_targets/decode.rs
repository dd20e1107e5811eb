//! Any bytes as instructions: none panics, and each line that `dis` would write assembles to the bytes it came from.

#![no_main]

use gfxasm_isa::{Instruction, Isa};
use gfxasm_syntax::expr::NoSymbols;
use gfxasm_syntax::{Cursor, Dialect, Parser, Printer, Survey, Text};
use gfxasm_target::{Processor, Wave};

fn assemble(parser: &Parser, line: &[u8]) -> Option<Instruction> {
    let mut cursor = Cursor::new(line);
    let mnemonic = cursor.name();
    Some(parser.parse(mnemonic, 0, &mut cursor, &mut NoSymbols).ok()?.instruction)
}

fn instructions(isa: Isa, mut code: &[u8]) -> Vec<Instruction> {
    let mut found = Vec::new();
    while !code.is_empty() {
        let decoded = isa.decode(code);
        let size = decoded.map_or_else(|unknown| unknown.len, |instruction| instruction.size());
        assert!((1..=code.len()).contains(&size));
        if let Ok(instruction) = decoded {
            let mut bytes = Vec::new();
            instruction.write_to(&mut bytes);
            assert_eq!(bytes, code[..size]);
            found.push(instruction);
        }
        code = &code[size..];
    }
    found
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [processor, mode, vgpr_msb, _, code @ ..] = input else { return };
    let Some(processor) = Processor::all().nth((*processor).into()) else { return };
    let wave = if mode & 1 == 0 { Wave::Wave32 } else { Wave::Wave64 };
    let isa = Isa::new(processor).with_wave(wave).with_halves(mode & 2 == 0);
    let found = instructions(isa, code);

    let mut survey = Survey::default();
    found.iter().for_each(|instruction| survey.add(instruction, 1));
    let image_dim = ["2d", "3d", "cube"].get(usize::from(mode >> 2 & 7)).and_then(|name| name.parse().ok());
    let printer = Printer { isa, image_dim, vgpr_msb: *vgpr_msb, conventions: survey.conventions() };
    let mut parser = Parser::new(isa, Dialect::Gfxasm);
    parser.set_conventions(survey.conventions());

    let mut text = Text::new();
    for instruction in &found {
        text.clear();
        // `dis` spells halves wherever the processor has them.
        if isa == isa.with_halves(true) && printer.exact(instruction, None, &mut text) {
            let again = assemble(&parser, text.as_bytes());
            assert!(again.is_some_and(|again| again.same_bytes(instruction)), "{}", text.as_bytes().escape_ascii());
        }
        printer.llvm(instruction, Some(b"label"), &mut text);
        printer.llvm_encoding(instruction);
        for operand in instruction.operands() {
            assert!(!isa.name_of(operand.value).is_empty());
        }
        std::hint::black_box((instruction.violations().count(), instruction.accesses(0).count(), instruction.flow()));
    }
});
