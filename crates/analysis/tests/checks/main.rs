//! Each rule with code that trips it and a twin that does not. The hazards have their own cases.

mod agreement;
mod baseline;
mod bounds;
mod expert;
mod fix;
mod graph;
mod limits;
mod paths;
mod registers;
mod retirement;
mod slips;
mod waits;

use gfxasm_analysis::{Options, Report, check_source, output};
use gfxasm_asm::Product;
use gfxasm_flow::Decoded;
use gfxasm_isa::Isa;
use gfxasm_target::Settings;

fn assembler(target: &str) -> gfxasm_asm::Options {
    let mut options = gfxasm_asm::Options::new("test.s");
    options.settings = Settings::hsa(target.parse().unwrap());
    options
}

/// `|` parts lines.
fn lines(code: &str) -> String {
    code.replace(" | ", "\n") + "\n"
}

/// Leaves out the hazards, and that a test's few lines read registers which nothing has written.
fn options() -> Options<'static> {
    let mut allowed = gfxasm_analysis::rules::groups()[1].1.clone();
    allowed.extend(gfxasm_analysis::rules::named("unwritten-register"));
    Options { allowed, ..Options::default() }
}

fn report_with(target: &str, code: &str, options: &Options) -> Report {
    check_source(lines(code).as_bytes(), &assembler(target), options).unwrap_or_else(|why| panic!("{code}: {why:?}")).0
}

fn rules_in(report: &Report) -> Vec<&'static str> {
    report.findings.iter().map(|located| located.finding.rule.name).collect()
}

/// `code` has `{{bad/good}}` where the twins differ. Gives the one finding of the bad one.
#[track_caller]
fn twins(rule: &str, target: &str, code: &str) -> gfxasm_analysis::Finding {
    let (before, rest) = code.split_once("{{").unwrap();
    let (choices, after) = rest.split_once("}}").unwrap();
    let (bad, good) = choices.split_once('/').unwrap();
    let mut options = Options { advice: rule == "strict-wait", strict: rule == "system-store-wait", ..options() };
    options.allowed.retain(|allowed| allowed.name != rule);
    let [bad, good] = [bad, good].map(|choice| report_with(target, &format!("{before}{choice}{after}"), &options));
    assert_eq!(rules_in(&bad), [rule], "{target}: {code}");
    assert_eq!(good.findings, [], "{target}: {code}");
    bad.findings[0].finding.clone()
}

fn graph_of(target: &str, code: &str) -> Decoded {
    let options = gfxasm_asm::Options { product: Product::Raw, ..assembler(target) };
    let assembly = gfxasm_asm::assemble(lines(code).as_bytes(), &options);
    assert!(!assembly.failed, "{:?}", assembly.diagnostics);
    Decoded::of_code(Isa::new(options.settings.processor()), 0, &assembly.output, true).unwrap()
}

#[test]
fn the_manual_lists_the_rules() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/check.md")).unwrap();
    for table in output::rule_tables().split("### ").filter(|table| !table.starts_with("Wait states")) {
        assert!(
            manual.contains(table.trim_end()),
            "docs/check.md needs this, from `gfxasm check --list-rules`:\n{table}"
        );
    }
}

#[test]
fn rule_names_are_distinct() {
    let all = gfxasm_analysis::rules::all();
    assert_eq!(all.iter().map(|rule| rule.name).collect::<std::collections::HashSet<_>>().len(), all.len());
}

#[test]
fn any_bytes_can_be_checked() {
    let mut seed = 0x9e37_79b9_7f4a_7c15u64;
    for target in ["gfx600", "gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let mut next = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 56) as u8
        };
        for _ in 0..40 {
            let code: Vec<u8> = (0..2001).map(|_| next()).collect();
            let options = Options { advice: true, ..Options::default() };
            let report = gfxasm_analysis::check_raw(&code, target.parse().unwrap(), &options).unwrap();
            assert!(rules_in(&report).contains(&"not-checked"), "the odd byte at the end is no instruction");
        }
    }
}
