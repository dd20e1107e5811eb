//! What one pass finds in short runs of code.

use gfxasm_flow::{Code, Facts, Program};
use gfxasm_isa::Isa;
use gfxasm_target::Processor;

// Words for gfx900.
const GET_PC: u32 = 0xbe80_1c00;
const ADD_LITERAL: u32 = 0x8000_ff00;
const ADD_REGISTER: u32 = 0x8000_0200;
const ADD_CARRY_ZERO: u32 = 0x8201_8001;
const SET_PC: u32 = 0xbe80_1d00;
const OVERWRITE_LOW: u32 = 0xbe80_0002;
const NOP: u32 = 0xbf80_0000;
const END: u32 = 0xbf81_0000;

/// The size without padding, and the facts.
fn read(processor: &str, words: &[u32]) -> (usize, Facts) {
    let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (section, isa) =
        (Code { section: 1, address: 0x100, bytes: &code }, Isa::new(Processor::named(processor).unwrap()));
    let function = Program::surveyed(&[section], None, isa, 1, |(), _| {}).0.functions.remove(0);
    (function.code.len(), function.facts)
}

fn facts(processor: &str, words: &[u32]) -> Facts {
    read(processor, words).1
}

#[test]
fn a_constant_added_to_the_program_counter_is_a_reference() {
    let found = facts("gfx900", &[GET_PC, NOP, ADD_LITERAL, 0x40, ADD_CARRY_ZERO, SET_PC]);
    let [reference] = found.references[..] else { panic!("{found:?}") };
    assert_eq!((reference.anchor, reference.target, reference.jump), (0x104, 0x144, Some(0x114)));
    assert!(reference.low.is_literal && !reference.high.unwrap().is_literal && !found.computes_addresses);
}

#[test]
fn other_sums_are_computed_addresses_but_the_high_half_alone_is_not() {
    assert!(facts("gfx900", &[GET_PC, ADD_REGISTER, ADD_CARRY_ZERO, SET_PC]).computes_addresses);
    assert!(facts("gfx900", &[GET_PC, 0xbf82_0000, END]).computes_addresses);
    assert!(!facts("gfx900", &[GET_PC, OVERWRITE_LOW, END]).computes_addresses);
}

#[test]
fn padding_is_no_code_but_a_final_zero_literal_is() {
    let ended = read("gfx900", &[END, NOP, NOP, 0]);
    assert_eq!((ended.0, ended.1.falls_through), (4, false));
    let open = read("gfx900", &[ADD_LITERAL, 0, 0]);
    assert_eq!((open.0, open.1.falls_through), (8, true));
}

#[test]
fn the_bank_at_a_label_is_that_of_the_branch_to_it() {
    // s_set_vgpr_msb 1, s_cbranch_scc0 over the next two, s_set_vgpr_msb 2, s_endpgm, s_endpgm.
    let found = facts("gfx1250", &[0xbf86_0001, 0xbfa1_0002, 0xbf86_0002, 0xbfb0_0000, 0xbfb0_0000]);
    assert_eq!(found.branches, [(0x104, 0x110)]);
    assert_eq!([0x100, 0x104, 0x10c, 0x110].map(|address| found.banks.at(address)), [0, 1, 2, 1]);
}

#[test]
fn the_starts_give_each_instruction_its_bytes() {
    let found = facts("gfx900", &[[NOP, ADD_LITERAL, 7]; 30].concat());
    assert!(found.starts.ranges(0..360).map(|range| range.len()).eq([[4, 8]; 30].concat()));
    assert!(found.starts.ranges(252..268).eq([252..256, 256..264, 264..268]));
    assert_eq!(found.starts.from(260).next(), Some(264));
}
