use gfxasm_analysis::limits::*;
use gfxasm_analysis::{Options, Severity, SourceError, check_source};
use gfxasm_flow::limits::*;
use gfxasm_flow::{Decoded, TooLarge};
use gfxasm_isa::Isa;
use gfxasm_target::Processor;

use crate::{assembler, graph_of, lines, options, report_with, rules_in};

const NOP: u32 = 0xbf80_0000;
const END: u32 = 0xbf81_0000;

fn graph(word: u32, count: usize) -> Result<usize, TooLarge> {
    let isa = Isa::new(Processor::named("gfx900").unwrap());
    Decoded::of_code(isa, 0, &word.to_le_bytes().repeat(count), true).map(|function| function.nodes.len())
}

#[test]
fn a_function_has_so_many_instructions_and_blocks() {
    assert_eq!((graph(NOP, INSTRUCTIONS), graph(NOP, INSTRUCTIONS + 1)), (Ok(INSTRUCTIONS), Err(TooLarge)));
    assert_eq!((graph(END, BLOCKS), graph(END, BLOCKS + 1)), (Ok(BLOCKS), Err(TooLarge)));
}

#[test]
fn the_refusal_names_the_function_and_the_others_can_be_chosen() {
    let source = lines(&format!(
        ".type big,@function | big: .fill {}, 4, {END} | .type small,@function | small: s_endpgm",
        BLOCKS + 1
    ));
    let Err(SourceError::Object(why)) = check_source(source.as_bytes(), &assembler("gfx900"), &options()) else {
        panic!()
    };
    assert!(why.starts_with("`big` is too large"), "{why}");
    let chosen = Options { kernels: Some(&|name| name == b"small"), ..options() };
    assert_eq!(report_with("gfx900", &source, &chosen).functions, 1);
}

#[test]
fn a_flood_of_warnings_is_cut_short_and_hides_no_error() {
    // A long name makes each finding count as many.
    let (name, listed) = ("f".repeat(999 * NAME_BYTES_PER_FINDING), FINDINGS / 1000);
    let flood = format!(".rept {} | s_nop 0 | .long -1 | .endr", 2 * listed);
    let code = format!(".type {name},@function | {name}: | {flood} | ds_read_b32 v1, v0 | v_mov_b32 v2, v1 | s_endpgm");
    let report = report_with("gfx900", &code, &options());
    assert_eq!((report.count(Severity::Warning), report.count(Severity::Error)), (listed + 1, 1));
    assert!(report.findings.last().unwrap().finding.message.starts_with("further findings are left out"));
}

#[test]
fn subroutines_are_followed_so_deep() {
    let nested = |depth: usize| {
        let call = |level: usize| format!("s_call_b64 s[{}:{}], level{level}", 2 * level, 2 * level + 1);
        let level = |at: usize| {
            let inner = if at + 1 < depth { call(at + 1) } else { "s_nop 0".into() };
            format!(" | level{at}: {inner} | s_setpc_b64 s[{}:{}]", 2 * at, 2 * at + 1)
        };
        let code = call(0) + " | s_endpgm" + &(0..depth).map(level).collect::<String>();
        rules_in(&report_with("gfx900", &code, &options()))
    };
    assert_eq!((nested(SUBROUTINE_DEPTH), nested(SUBROUTINE_DEPTH + 1)), (vec![], vec!["not-checked"]));
}

#[test]
fn calls_that_multiply_run_out_of_steps() {
    let level = |at: usize| {
        let calls = format!(".rept 30 | s_call_b64 s[{}:{}], level{} | .endr", 2 * at + 2, 2 * at + 3, at + 1);
        format!("level{at}: | {calls} | s_setpc_b64 s[{}:{}] | ", 2 * at, 2 * at + 1)
    };
    let code = format!(
        "s_call_b64 s[0:1], level0 | s_endpgm | {}level6: s_setpc_b64 s[12:13]",
        (0..6).map(level).collect::<String>()
    );
    assert_eq!(rules_in(&report_with("gfx900", &code, &options())), ["not-checked"]);
}

#[test]
fn so_many_operations_can_be_in_flight() {
    // Each path starts loads into other registers, and then they all meet.
    let joined = |paths: usize| {
        let path = |at: usize| {
            let (first, more) = (at % 250, at / 250 % 4);
            let (width, data) = (["", "x2", "x3", "x4"][more], format!("v[{first}:{}]", first + more));
            let load = match at / 1000 {
                0 => format!("global_load_dword{width} {data}, v255, s[0:1]"),
                _ => format!("flat_load_dword{width} {data}, v[254:255]"),
            };
            format!("s_cbranch_scc0 1f | {load} | s_branch join | 1: | ")
        };
        let code = (0..paths).map(path).collect::<String>() + "join: ds_write_b32 v255, v255 | s_endpgm";
        rules_in(&report_with("gfx900", &code, &options()))
    };
    assert_eq!((joined(300), joined(1000 + (IN_FLIGHT - 1000) / 2 + 1)), (vec![], vec!["not-checked"]));
}

#[test]
fn what_is_kept_for_the_blocks_is_bounded() {
    // 250 loads that keep no order stay in flight, on two counters, through every block.
    let loads: String = (0..250).map(|at| format!("flat_load_dword v{at}, v[254:255] | ")).collect();
    let code = format!("{loads}.rept {} | s_cbranch_scc0 0 | .endr | s_endpgm", KEPT_RECORDS / 500);
    assert_eq!(rules_in(&report_with("gfx900", &code, &options())), ["not-checked"]);
}

#[test]
fn the_search_for_returns_runs_out_of_steps() {
    // Each call enters one chain of blocks a step further on, and the chain is searched for each.
    let calls = |count: usize| {
        let calls: String = (0..count).map(|at| format!("s_call_b64 s[0:1], entry{at} | ")).collect();
        let entries: String = (0..count).map(|at| format!("entry{at}: s_nop 0 | ")).collect();
        format!("{calls}v_mov_b32 v0, 0 | s_endpgm | {entries}s_setpc_b64 s[0:1]")
    };
    let [few, many] =
        [2, 8].map(|factor| report_with("gfx900", &calls(factor * SUBROUTINE_STEPS_PER_BLOCK), &options()));
    assert_eq!(few.findings, []);
    assert!(many.findings.iter().any(|it| it.finding.message.starts_with("no known path leads")));
}

#[test]
fn liveness_says_when_it_has_stopped_early() {
    // Each block reads a register of its own and may go back by one, so that news travels a block at a time.
    let is_complete = |blocks: usize| {
        let block = |at: usize| {
            let (file, number) = (["v", "a"][at / 256], at % 256);
            format!("b{at}: ds_write_b32 v0, {file}{number} | s_cbranch_scc0 b{} | ", at.saturating_sub(1))
        };
        graph_of("gfx90a", &((0..blocks).map(block).collect::<String>() + "s_endpgm")).liveness().is_complete
    };
    assert_eq!((is_complete(128), is_complete(512)), (true, false));
}
