//! What each wait waits for: cases, and a plain model of the counters that goes by the instructions' names.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::Path;

use gfxasm_analysis::{Checker, Context, Options, Waits};
use gfxasm_flow::{Decoded, Exit};

use crate::{assembler, graph_of, lines};

fn told(waits: &Waits) -> Vec<String> {
    let tell = |wait: &gfxasm_analysis::Wait| {
        let mut text = format!("{}:{}", wait.node, if wait.is_idle() { " nothing" } else { "" });
        for it in &wait.counters {
            it.retired.iter().for_each(|node| text += &format!(" {node}"));
            text += if it.is_for_caller { " caller" } else { "" };
            text += if it.is_uncertain { " uncertain" } else { "" };
        }
        text
    };
    waits.waits.iter().map(tell).collect()
}

#[track_caller]
fn waits_are(target: &str, code: &str, expected: &[&str]) {
    let function = graph_of(target, &format!("{code} | s_endpgm"));
    assert_eq!(told(&Context::bare(&function).waits(&function)), expected, "{code}");
}

const TO_LDS: &str = "buffer_load_dword v0, s[0:3], 0 offen lds";
const STORE: &str = "global_store_dword v0, v1, s[0:1]";

#[test]
fn operations_without_a_result_are_listed() {
    let waits = "s_waitcnt vmcnt(1) | s_waitcnt vmcnt(1) | s_waitcnt vmcnt(0)";
    waits_are("gfx942", &format!("{TO_LDS} | {TO_LDS} | {waits}"), &["2: 0", "3: nothing", "4: 1"]);
    waits_are("gfx942", &format!("{STORE} | {STORE} | s_waitcnt vmcnt(0)"), &["2: 0 1"]);
    let code = format!("{STORE} | s_waitcnt vmcnt(0) | s_waitcnt_vscnt null, 0");
    waits_are("gfx1030", &code, &["1: nothing", "2: 0"]);
}

#[test]
fn a_wait_lists_what_it_retires_on_any_path() {
    let code = format!("{TO_LDS} | s_cbranch_scc0 1f | {STORE} | 1: s_waitcnt vmcnt(1) | s_waitcnt vmcnt(0)");
    waits_are("gfx942", &code, &["3: 0", "4: 0 2"]);
}

#[test]
fn a_missing_wait_takes_nothing_from_a_later_one() {
    waits_are("gfx942", "ds_read_b32 v1, v0 | v_mov_b32 v2, v1 | s_waitcnt lgkmcnt(0)", &["2: 0"]);
}

#[test]
fn a_wait_for_some_scalar_loads_is_not_idle() {
    let load = "s_load_dword s2, s[0:1], 0";
    let code = format!("{load} | s_waitcnt lgkmcnt(1) | ds_read_b32 v1, v0 | s_waitcnt lgkmcnt(1) | s_waitcnt 0");
    waits_are("gfx942", &code, &["1: nothing", "3: uncertain", "4: 0 2"]);
    waits_are("gfx942", "s_load_dwordx2 s[2:3], s[0:1], 0 | s_waitcnt lgkmcnt(1)", &["1: uncertain"]);
}

#[test]
fn an_access_that_is_complete_needs_no_wait_for_its_address() {
    let load = "global_load_b32 v1, v0, s[0:1]";
    let code = format!("{load} | s_wait_xcnt 0 | {load} | s_wait_loadcnt 0 | s_wait_xcnt 0");
    waits_are("gfx1250", &code, &["1: 0", "3: 0 2", "4: nothing"]);
}

#[test]
fn waits_reach_across_calls() {
    let source = ".type f,@function | f: s_call_b64 s[4:5], g | s_waitcnt lgkmcnt(0) | s_setpc_b64 s[30:31] | \
        .type g,@function | g: s_waitcnt lgkmcnt(0) | ds_read_b32 v1, v0 | s_setpc_b64 s[4:5]";
    let (object, options) = (gfxasm_asm::assemble(lines(source).as_bytes(), &assembler("gfx942")), Options::default());
    let checker = Checker::new(&object.output, &options).unwrap();
    let [caller, callee] = [0, 1].map(|index| {
        let function = checker.decoded(index).unwrap();
        told(&checker.context(index, &function).waits(&function))
    });
    assert_eq!([caller, callee], [["1: 0"], ["0: caller"]]);
}

/// An instruction of gfx9 or gfx12 as the plain model sees it.
#[derive(Default)]
struct Plain {
    /// The counters that it goes on, and whether it keeps its order there.
    counts: Vec<(&'static str, bool)>,
    waits: Vec<(&'static str, usize)>,
    next: Vec<usize>,
}

fn plain(function: &Decoded, index: usize) -> Plain {
    let (node, block) = (&function.nodes[index], function.block_of(index));
    let (name, bits) = (node.name().to_string(), node.words()[0] as usize & 0xffff);
    let is = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_split = function.isa.processor().is_at_least(12, 0);
    let returns = function.writes(index).next().is_some();
    let counts = match () {
        _ if name.contains("prefetch") => vec![],
        _ if is(&["tensor_"]) => vec![("tensorcnt", true)],
        _ if name.contains("async") && !is(&["s_"]) => vec![("asynccnt", true)],
        _ if is(&["flat_"]) && !is_split => vec![("vmcnt", false), ("lgkmcnt", false)],
        _ if is(&["buffer_", "tbuffer_", "global_", "scratch_", "flat_", "cluster_"]) => {
            let split = if returns || name == "global_inv" { "loadcnt" } else { "storecnt" };
            let both = [(if is_split { split } else { "vmcnt" }, true), ("dscnt", true)];
            both[..1 + usize::from(is(&["flat_"]))].to_vec()
        }
        _ if is(&["ds_"]) => vec![(if is_split { "dscnt" } else { "lgkmcnt" }, true)],
        _ if is(&["s_load", "s_buffer_", "s_store", "s_atomic", "s_dcache", "s_mem", "s_sendmsg"])
            || is(&["s_barrier_signal_isfirst", "s_get_barrier_state"]) =>
        {
            vec![(if is_split { "kmcnt" } else { "lgkmcnt" }, false)]
        }
        _ => vec![],
    };
    let single = ["loadcnt", "storecnt", "dscnt", "kmcnt", "asynccnt", "tensorcnt"];
    let mut waits = match name.strip_prefix("s_wait").unwrap_or_default() {
        "cnt" => vec![("vmcnt", bits & 15 | bits >> 14 << 4), ("lgkmcnt", bits >> 8 & 15)],
        "_loadcnt_dscnt" => vec![("loadcnt", bits >> 8 & 63), ("dscnt", bits & 63)],
        "_storecnt_dscnt" => vec![("storecnt", bits >> 8 & 63), ("dscnt", bits & 63)],
        "_idle" => single.map(|it| (it, 0)).to_vec(),
        rest => single.iter().filter(|it| rest.strip_prefix('_') == Some(it)).map(|&it| (it, bits & 63)).collect(),
    };
    waits.retain(|&(counter, count)| count < if counter == "lgkmcnt" { 15 } else { 63 });
    let onward = block.successors.iter().map(|&next| function.blocks[next].nodes.start);
    Plain { counts, waits, next: if index + 1 < block.nodes.end { vec![index + 1] } else { onward.collect() } }
}

/// A wait, a counter and an operation.
type Triples = BTreeSet<(usize, &'static str, usize)>;

/// Follows each operation alone along all paths, counting those that queue up behind it.
fn by_search(function: &Decoded, code: &[Plain]) -> Triples {
    let mut found = Triples::new();
    for operation in function.reached_nodes() {
        for &(counter, is_ordered) in &code[operation].counts {
            let mut work: Vec<_> = code[operation].next.iter().map(|&next| (next, 0)).collect();
            let mut seen = HashSet::new();
            while let Some((at, behind)) = work.pop() {
                if code[at].waits.iter().any(|&(name, count)| name == counter && count <= behind) {
                    found.insert((at, counter, operation));
                    continue;
                }
                let behind = 63.min(behind + usize::from(is_ordered && code[at].counts.contains(&(counter, true))));
                let onward = code[at].next.iter().map(|&next| (next, behind));
                work.extend(onward.filter(|&place| code[at].next == [at + 1] || seen.insert(place)));
            }
        }
    }
    found
}

/// Runs one random path with a queue for each counter. A wait that finds too much on its counter must not be idle.
fn by_running(code: &[Plain], waits: &Waits, random: &mut fastrand::Rng) -> Triples {
    let (mut found, mut at) = (Triples::new(), 0);
    let mut flight: VecDeque<(&str, bool, usize)> = VecDeque::new();
    for _ in 0..4 * code.len() {
        for &(counter, count) in &code[at].waits {
            let held = flight.iter().filter(|it| it.0 == counter).count();
            assert!(held <= count || !waits.at(at).unwrap().is_idle(), "the wait at {at} stalls");
            let mut ordered = flight.iter().filter(|it| it.0 == counter && it.1).count();
            flight.retain(|&(name, is_ordered, operation)| {
                let is_done = name == counter && (count == 0 || (is_ordered && ordered > count));
                ordered -= usize::from(is_done && is_ordered);
                found.extend(is_done.then_some((at, counter, operation)));
                !is_done
            });
        }
        flight.extend(code[at].counts.iter().map(|&(counter, is_ordered)| (counter, is_ordered, at)));
        let Some(&next) = random.choice(&code[at].next) else { break };
        at = next;
    }
    found
}

/// Holds every wait against both models, and gives the pairs that are listed.
#[track_caller]
fn agrees(function: &Decoded, waits: &Waits, name: &str) -> Triples {
    assert!(waits.is_complete, "{name}");
    let code: Vec<Plain> = (0..function.nodes.len()).map(|index| plain(function, index)).collect();
    let mut listed = Triples::new();
    for wait in &waits.waits {
        for it in wait.counters.iter().filter(|it| !matches!(it.counter, "xcnt" | "expcnt")) {
            listed.extend(it.retired.iter().map(|&operation| (wait.node, it.counter, operation)));
        }
    }
    let (searched, mut random) = (by_search(function, &code), fastrand::Rng::with_seed(1));
    let named = |it: &(usize, &'static str, usize)| (*it, function.nodes[it.2].name().to_string(), listed.contains(it));
    assert_eq!(listed.symmetric_difference(&searched).map(named).next(), None, "{name}");
    (0..3).for_each(|_| assert!(by_running(&code, waits, &mut random).is_subset(&listed), "{name}"));
    listed
}

#[test]
fn generated_kernels_agree_with_the_plain_model() {
    let (mut random, mut pairs) = (fastrand::Rng::with_seed(20), 0);
    for _ in 0..150 {
        let length = random.usize(5..60);
        let line = |at: usize| {
            let text = match random.u8(..12) {
                0 | 1 => TO_LDS.into(),
                2 => STORE.into(),
                3 => "global_load_dword v1, v0, s[0:1]".into(),
                4 => "ds_read_b32 v2, v0".into(),
                5 => "ds_write_b32 v0, v2".into(),
                6 => ["s_load_dword s4, s[0:1], 0", "flat_load_dword v3, v[4:5]"][random.usize(..2)].into(),
                7 | 8 => format!("s_waitcnt vmcnt({})", random.u8(..5)),
                9 => format!("s_waitcnt lgkmcnt({})", random.u8(..3)),
                _ => format!("s_cbranch_scc0 at{}", random.usize(..length)),
            };
            format!("at{at}: {text} | ")
        };
        let code = (0..length).map(line).collect::<String>() + "s_endpgm";
        let function = graph_of("gfx942", &code);
        pairs += agrees(&function, &Context::bare(&function).waits(&function), &code).len();
    }
    assert!(pairs > 2000, "{pairs}");
}

fn objects_under(path: &Path) -> Vec<std::path::PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| objects_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "co").then(|| path.to_owned())),
    }
}

#[test]
#[ignore = "needs KERNELS, a directory with .co files for gfx9 or gfx12"]
fn real_kernels_agree_with_the_plain_model() {
    let (mut kernels, mut skipped, mut all_waits, mut idle, mut pairs) = (0, 0, 0, 0, 0);
    for path in objects_under(Path::new(&std::env::var("KERNELS").unwrap())) {
        let (bytes, options) = (std::fs::read(&path).unwrap(), Options::default());
        let checker = Checker::new(&bytes, &options).unwrap();
        for index in (0..checker.program.functions.len()).filter(|&it| checker.program.functions[it].entry.is_some()) {
            let function = checker.decoded(index).unwrap();
            // The plain model knows no calls.
            if function.blocks.iter().any(|block| matches!(block.exit, Exit::Call | Exit::Subroutine | Exit::Undecoded))
            {
                skipped += 1;
                continue;
            }
            let waits = checker.context(index, &function).waits(&function);
            pairs += agrees(&function, &waits, &path.display().to_string()).len();
            (kernels, all_waits) = (kernels + 1, all_waits + waits.waits.len());
            idle += waits.waits.iter().filter(|wait| wait.is_idle()).count();
        }
    }
    println!("{kernels} kernels ({skipped} skipped), {all_waits} waits ({idle} idle), {pairs} operations retired");
    assert!(pairs > 0);
}
