//! Runs cases.txt, and tests what a line of it cannot say.

use gfxasm_asm::{Options, Product, assemble};
use gfxasm_flow::Decoded;
use gfxasm_flow::limits::KEPT_RECORDS;
use gfxasm_isa::Isa;
use gfxasm_target::{Processor, Settings, TargetId, Wave};

use super::code::Classified;
use super::row::{Row, generation};
use super::table::hazards;
use super::{Catalogue, check, errata, find_clashes, rules};
use crate::findings::Findings;
use crate::limits::{FORWARDING_STEPS, OPEN_HAZARDS};
use crate::{Finding, Level, Rule, Severity};

/// `target` is a target ID, with `/64` after it for wave64.
fn function(target: &str, lines: &[&str]) -> Decoded {
    let id: TargetId = target.trim_end_matches("/64").parse().unwrap();
    let wave = if target.ends_with("/64") { Wave::Wave64 } else { id.processor.default_wave() };
    let mut options = Options::new("case.s");
    (options.product, options.settings) = (Product::Raw, Settings::hsa(id));
    options.settings.set_wave(wave);
    let assembly = assemble((lines.join("\n") + "\ns_endpgm\n").as_bytes(), &options);
    assert!(!assembly.failed, "{target} {lines:?}: {}", assembly.diagnostics[0].render(false));
    let mut function = Decoded::of_code(Isa::new(id.processor).with_wave(wave), 0, &assembly.output, true).unwrap();
    function.xnack = id.xnack;
    function
}

/// Ends a case's targets if it is to be run with `--strict`.
const STRICT: &str = " --strict";

fn checked(target: &str, lines: &[&str], is_strict: bool) -> Vec<Finding> {
    let mut findings = Findings { is_strict, ..Findings::default() };
    let function = function(target, lines);
    check(&function, None, &mut Catalogue::new(function.isa, &findings), &mut findings);
    findings.kept
}

fn findings(target: &str, lines: &[&str]) -> Vec<Finding> {
    checked(target, lines, false)
}

#[derive(Clone, Debug)]
struct Case {
    rule: &'static Rule,
    target: &'static str,
    is_strict: bool,
    lines: Vec<&'static str>,
    /// The severity and the fix of each finding.
    findings: Vec<(Severity, Vec<&'static str>)>,
}

fn cases() -> Vec<Case> {
    let (mut cases, mut rule) = (Vec::new(), rules()[0]);
    let text = concat!(include_str!("cases.txt"), include_str!("errata/cases.txt"));
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((targets, rest)) = line.trim().split_once(" | ") else {
            rule = rules().into_iter().find(|rule| rule.name == line).expect(line);
            continue;
        };
        let (code, outcome) = rest.split_once(" => ").unwrap();
        let repeated = |line: &'static str| match line.split_once(" * ") {
            Some((count, line)) => vec![line; count.parse().unwrap()],
            None => vec![line],
        };
        let list = |text: &'static str| text.split("; ").filter(|line| *line != "-").flat_map(repeated).collect();
        let finding = |text: &'static str| match text.strip_prefix("warning ") {
            Some(fix) => (Severity::Warning, list(fix)),
            None => (Severity::Error, list(text)),
        };
        let findings = outcome.split(" and ").filter(|text| *text != "ok").map(finding).collect();
        let is_strict = targets.ends_with(STRICT) || rule.level == Level::Caution;
        let case = Case { rule, target: "", is_strict, lines: list(code), findings };
        cases.extend(targets.trim_end_matches(STRICT).split(' ').map(|target| Case { target, ..case.clone() }));
    }
    cases
}

#[test]
fn each_case_gives_its_fix_and_the_fixed_twin_is_clean() {
    let mut faults = Vec::new();
    for Case { rule, target, is_strict, mut lines, findings: wanted } in cases() {
        let mut expect = |lines: &[&str], is_strict, wanted: &[(Severity, Vec<&str>)]| {
            let mut found = checked(target, lines, is_strict);
            // Every image access that is long enough for the one rule breaks the other.
            found.retain(|it| (rule.name, it.rule.name) != ("image-buffer", "long-address-list"));
            let got = Vec::from_iter(found.iter().map(|it| (it.rule.name, it.severity, it.fix.join("; "))));
            let wanted = Vec::from_iter(wanted.iter().map(|(severity, fix)| (rule.name, *severity, fix.join("; "))));
            if got != wanted {
                faults.push(format!("{target} {lines:?}: {got:?}, not {wanted:?}"));
            }
        };
        expect(&lines, is_strict, &wanted);
        if rule.level == Level::Caution {
            expect(&lines, false, &[]);
        }
        let fix = Vec::from_iter(wanted.into_iter().flat_map(|(_, fix)| fix));
        if !fix.is_empty() {
            let at = lines.iter().position(|line| line.starts_with("/**/")).unwrap_or(lines.len() - 1);
            lines.splice(at..at, fix);
            expect(&lines, is_strict, &[]);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_row_and_every_erratum_has_a_case() {
    let (cases, mut tripped) = (cases(), Vec::<*const Row>::new());
    for case in &cases {
        let function = function(case.target, &case.lines);
        let mut catalogue =
            Catalogue::new(function.isa, &Findings { is_strict: case.is_strict, ..Findings::default() });
        let code = Classified::new(&function, &mut catalogue);
        find_clashes(&code, |clash| tripped.push(code.rows[usize::from(clash.open.row)].0));
    }
    let mut missing = Vec::new();
    for hazard in hazards() {
        let untripped = hazard.rows.iter().enumerate().filter(|(_, row)| !tripped.contains(&(*row as _)));
        missing.extend(untripped.map(|(at, _)| format!("row {at} of {}", hazard.rule.name)));
    }
    let commands = include_str!("../../../cli/tests/cases/check/errata.case");
    for name in errata::all().map(|erratum| erratum.rule.name) {
        let is_found = cases.iter().any(|case| case.rule.name == name && !case.findings.is_empty());
        missing.extend((!is_found && !commands.contains(&format!("[{name}]"))).then(|| name.to_string()));
    }
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_warning_does_not_hide_an_error_that_its_fix_would_cure() {
    let found = findings(
        "gfx700",
        &[
            "v_readfirstlane_b32 s4, v0",
            "v_cmp_eq_u32 vcc, v0, v1",
            "buffer_load_dword v1, off, s[8:11], s4",
            "v_div_fmas_f32 v0, v2, v2, v3",
        ],
    );
    let found = Vec::from_iter(found.iter().map(|finding| (finding.rule.name, finding.severity)));
    assert_eq!(found, [("valu-sgpr-vmem", Severity::Warning), ("valu-vcc-div-fmas", Severity::Error)]);
}

#[test]
fn table_fits_the_engine() {
    let mut names: Vec<_> = rules().iter().map(|rule| rule.name).collect();
    names.sort_unstable();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]));
    for processor in Processor::all() {
        let rows = hazards().flat_map(|hazard| hazard.rows);
        let rows: Vec<_> = rows.filter(|row| row.chips & generation(processor) != 0).collect();
        assert!((1..=u128::BITS as usize).contains(&rows.len()), "{}", processor.name());
        let primers: Vec<_> = rows.iter().filter_map(|row| row.primer).collect();
        assert!(primers.windows(2).all(|pair| std::ptr::eq(pair[0], pair[1])), "{}", processor.name());
    }
}

#[test]
fn every_mfma_has_its_passes() {
    use gfxasm_isa::{MatrixKind, Mnemonic};
    for processor in Processor::all().filter(|processor| processor.has_agprs()) {
        let isa = Isa::new(processor);
        let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
        for form in forms.filter(|form| form.matrix() == MatrixKind::Mfma) {
            let passes = gfxasm_isa::Builder::new(isa, form).instruction().passes();
            assert!([2, 4, 8, 16].contains(&passes), "{} {form:?}", processor.name());
        }
    }
}

#[test]
fn finding_names_both_instructions_the_register_and_the_distance() {
    let found = findings("gfx900", &["v_readfirstlane_b32 s5, v0", "s_nop 1", "global_load_dword v1, v0, s[4:5]"]);
    let [finding] = &found[..] else { panic!("{found:?}") };
    assert_eq!((finding.related, finding.address, finding.severity), (Some(0), 8, Severity::Error));
    assert_eq!(
        finding.message,
        "global_load_dword reads s5 too soon after v_readfirstlane_b32 writes it: \
         it needs 5 wait states in between, and has 2"
    );
}

#[test]
fn no_move_is_offered_where_banks_would_make_it_change_a_register() {
    let found = findings("gfx1250", &["s_set_vgpr_msb 1", "v_cmpx_eq_u32 v0, v1", "v_permlane16_b32 v2, v3, s0, s1"]);
    assert_eq!((found.len(), found[0].fix.len()), (1, 0));
}

#[test]
fn more_open_hazards_than_are_kept_still_give_the_newest() {
    let mut lines = Vec::new();
    for number in 0..2 * OPEN_HAZARDS {
        // On paths of their own, so that none follows another.
        let (bank, register) = (number / 256, number % 256);
        lines.push(format!("s_cbranch_scc0 1f\ns_set_vgpr_msb {}\nv_rcp_f32 v{register}, 1.0", bank << 6));
        lines.push("s_set_vgpr_msb 0\ns_branch join\n1:".into());
    }
    lines.push("join: v_rcp_f32 v7, 1.0\nv_mov_b32 v8, v7".into());
    let found = findings("gfx1250", &lines.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(found[0].fix, ["v_nop"]);
    assert_eq!(found.last().unwrap().rule.name, "not-checked");
}

#[test]
fn hazard_is_followed_over_a_long_chain_of_backward_branches() {
    let found_after = |loops: usize| {
        let mut lines = vec!["head0: v_cmpx_eq_u32 v0, v1".to_string()];
        lines.extend((1..=loops).map(|at| format!("head{at}: s_cbranch_scc0 head{}", at - 1)));
        lines.push(format!("s_and_b64 s[0:1], exec, s[2:3]\ns_cbranch_scc0 head{loops}"));
        let found = findings("gfx1010", &lines.iter().map(String::as_str).collect::<Vec<_>>());
        found.iter().map(|finding| finding.rule.name).collect::<Vec<_>>()
    };
    assert_eq!(found_after(3000), ["exec-overwritten"]);
}

#[test]
fn the_hazards_that_are_kept_for_the_blocks_are_bounded() {
    // Each access leaves a hazard on its SGPR open through every block.
    let access = |at: usize| format!("buffer_{}_dword v0, off, s[0:3], s{}", ["load", "store"][at % 2], at / 2);
    let mut lines: Vec<String> = (0..200).map(access).collect();
    lines.push(format!(".rept {}\ns_cbranch_scc0 0\n.endr\ns_mov_b32 s105, 0", KEPT_RECORDS / 200));
    let found = findings("gfx1010", &lines.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(found.iter().map(|finding| finding.rule.name).collect::<Vec<_>>(), ["not-checked"]);
}

#[test]
fn the_first_write_of_a_forwarding_hazard_is_looked_for_within_the_limit() {
    let found_across = |scalar_instructions: usize| {
        let mut lines = vec!["v_mov_b32 v0, 0", "s_mov_b64 exec, -1"];
        lines.extend(vec!["s_mov_b32 s0, 0"; scalar_instructions]);
        lines.extend(["v_mov_b32 v1, 0", "v_add_f32 v2, v0, v1"]);
        findings("gfx1100/64", &lines).iter().map(|finding| finding.rule.name).collect::<Vec<_>>()
    };
    assert_eq!(found_across(FORWARDING_STEPS - 2), ["partial-forwarding"]);
    assert_eq!(found_across(FORWARDING_STEPS - 1), ["not-checked"]);
}

#[test]
fn a_forwarding_hazard_is_followed_through_scalar_loops_and_branches() {
    let found = |change: &str, between: &str| {
        let lines = ["v_mov_b32 v0, 0", change, between, "v_mov_b32 v1, 0", "v_add_f32 v2, v0, v1"];
        findings("gfx1100/64", &lines).iter().map(|finding| finding.rule.name).collect::<Vec<_>>()
    };
    for between in
        ["1: s_sub_u32 s0, s0, 1\ns_cbranch_scc0 1b", ".rept 20\ns_cbranch_scc0 1f\ns_mov_b32 s0, 0\n1:\n.endr"]
    {
        assert_eq!(found("s_mov_b64 exec, -1", between), ["partial-forwarding"]);
        assert!(found("s_mov_b32 s1, 0", between).is_empty());
    }
}

#[test]
fn instructions_of_one_pattern_differ_only_as_the_rules_expect() {
    use super::class::{Particulars, Properties};
    use super::part::{Touches, push_touches};
    use gfxasm_flow::{FoldedSet, Footprint};
    use gfxasm_isa::{Builder, Mnemonic};

    let mut random = fastrand::Rng::with_seed(16);
    for name in ["gfx700", "gfx803", "gfx950", "gfx1010", "gfx1100", "gfx1250"] {
        let isa = Isa::new(Processor::named(name).unwrap()).with_halves(true);
        let mut bytes = Vec::new();
        for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)) {
            // Each differs from the last in one bit, so that many share a pattern and many just fail to.
            let mut bits = Builder::new(isa, form).instruction().bits().0.map(u32::to_le_bytes).concat();
            for _ in 0..8 {
                isa.decode(&bits).iter().for_each(|instruction| instruction.write_to(&mut bytes));
                let bit = random.usize(..32 * usize::from(form.shape().word_count));
                bits[bit / 8] ^=
                    u8::from(form.shape().identifying.checked_shr(bit as u32).unwrap_or(0) & 1 == 0) << (bit % 8);
            }
        }
        let function = Decoded::of_code(isa, 0, &bytes, true).unwrap();
        assert!(4 * function.pool().pattern_count() < 3 * function.nodes.len(), "{name}");
        let mut catalogue = Catalogue::new(isa, &Findings::default());
        let code = Classified::new(&function, &mut catalogue);
        let (mut kept, counters) = (vec![None; function.pool().pattern_count()], crate::running::Counters::of(isa));
        for (index, node) in function.nodes.iter().enumerate() {
            let own = (Vec::from_iter(crate::bounds::cycles_of(node)), node.latency_cycles(), counters.wait_of(node));
            assert_eq!(*kept[node.pattern()].get_or_insert(own.clone()), own, "{name} {:?}", node.instruction);
            let (accesses, mut touches) = (Vec::from_iter(node.instruction.accesses(node.bank)), Vec::new());
            assert_eq!(function.accesses(index), accesses, "{name} {:?}", node.instruction);
            let folded = |only_written: bool| {
                let chosen = accesses.iter().filter(|access| access.written || !only_written);
                chosen.fold(FoldedSet::default(), |all, access| all.union(&FoldedSet::of(access.numbers())))
            };
            let Footprint { touched, written } = *function.footprint(index);
            assert_eq!([touched.union(&folded(false)), written.union(&folded(true))], [touched, written], "{name}");
            push_touches(node, &accesses, &mut touches);
            let (touches, particulars) = (Touches::new(&touches, &accesses), Particulars::of(node, &accesses));
            assert!(code.touches(index).with(!0).eq(touches.with(!0)), "{name} {:?}", node.instruction);
            assert!(
                *code.properties(index) == Properties::of(node, touches, particulars),
                "{name} {:?}",
                node.instruction
            );
        }
    }
}
