//! The hazards in words: for `explain`, and for the tables of docs/hazards.md, which a test holds the page to.

use std::fmt::Write;

use super::class::{Class, NOTHING};
use super::errata;
use super::evidence::Evidence;
use super::part::Part;
use super::row::{Chips, Distance, Gap, Mode, Relation, Row};
use super::table::TABLES;

#[cfg(test)]
const MARKER: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test -p gfxasm-analysis page -->\n";

/// By bit of [`Chips`].
const GENERATIONS: [&str; 16] = [
    "gfx6", "gfx7", "gfx8", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx10.1", "gfx10.3", "gfx11.0",
    "gfx11.5", "gfx11.7", "gfx12.0", "gfx12.5", "gfx13",
];

fn generations(mut rest: Chips) -> String {
    let mut runs = Vec::new();
    while rest != 0 {
        let first = rest.trailing_zeros() as usize;
        let run = &GENERATIONS[first..][..(rest >> first).trailing_ones() as usize];
        runs.push(if let [from, _, .., to] = run { format!("{from} to {to}") } else { run.join(", ") });
        rest &= Chips::MAX.unbounded_shl((first + run.len()) as u32);
    }
    runs.join(", ")
}

fn chips(row: &Row) -> String {
    generations(row.chips)
        + match row.mode {
            Mode::Always => "",
            Mode::Wave64 => " in wave64",
            Mode::Xnack => " with xnack",
        }
        + if row.is_doubted { " (warning)" } else { "" }
}

fn side((class, part): (Class, Part)) -> String {
    format!("{} {}", class.text, part.text).trim_end().into()
}

fn first(row: &Row) -> String {
    let mut text = side(row.producer);
    if let Some(primer) = row.primer {
        let pair = if primer.lasts { " in the same pair" } else { " in it" };
        write!(text, ", after {}{pair} with no {} since", side(primer.reader), primer.closer.text).unwrap();
    }
    if row.via != NOTHING {
        write!(text, "; then {}", row.via.text).unwrap();
    }
    text
}

fn second(row: &Row) -> String {
    side(row.consumer)
        + match row.relation {
            Relation::Overlap => "",
            Relation::Same => ", going on with the same sum",
            Relation::Shifted => ", not going on with the same sum",
            Relation::Partial => ", overlapping but not the same",
            Relation::OtherOpcode => ", and has another opcode",
            Relation::SameOpcodeFactor => " as A or B, and has the same opcode",
            Relation::AcrossExec => ", and one written up to 2 VALU earlier, before SALU wrote EXEC",
        }
}

fn distance(distance: Distance) -> String {
    match distance {
        Distance::Fixed(count) => count.to_string(),
        Distance::ByPasses(counts) => counts.map(|count| count.to_string()).join("/"),
        Distance::BySlots(0) => "slots".into(),
        Distance::BySlots(more) => format!("(slots + {more})"),
    }
}

fn between(row: &Row) -> String {
    let mut ways = Vec::new();
    for gap in row.gaps {
        match gap {
            Gap::None => {}
            Gap::WaitStates(count) => ways.push(distance(count)),
            Gap::Instructions(count, class) => ways.push(format!("{} × {}", distance(count), class.text)),
        }
    }
    let (before, after) = if row.is_staged { (" before the second step", " after it") } else { ("", "") };
    if !row.counters.is_empty() {
        let names: Vec<_> = row.counters.iter().map(|counter| counter.name()).collect();
        let count = if row.in_order { "the number of those since".into() } else { row.allowed_count.to_string() };
        ways.push(format!("a wait for {count} on {}{before}", names.join(" or ")));
    }
    if row.closer != NOTHING {
        ways.push(format!("{}{after}", row.closer.text));
    }
    if row.slow_closer != NOTHING {
        ways.push(format!("{}, unless `--strict`", row.slow_closer.text));
    }
    if row.overwriter != NOTHING {
        ways.push(format!("a new write by {}", row.overwriter.text));
    }
    if row.replacer != NOTHING {
        ways.push(format!("a new write by {}, unless `--strict`", row.replacer.text));
    }
    ways.join("; ")
}

fn grounds(evidence: Evidence) -> String {
    match evidence {
        Evidence::Manual(text) => format!("**Error**, by the manuals: {text}."),
        Evidence::Erratum(text) => format!("**Error**, as an erratum: {text}."),
        Evidence::Likely(text) => format!("**Warning**: {text}."),
        Evidence::Padding(text) => format!("**Only with `--strict`**: {text}."),
    }
}

fn affected(erratum: &errata::Erratum) -> String {
    if erratum.processors.is_empty() { generations(erratum.chips) } else { erratum.processors.join(", ") }
}

/// The evidence for a hazard or an erratum, and its cases. None for any other rule.
pub(crate) fn explained(name: &str) -> Option<(String, Vec<String>)> {
    let case =
        |row: &Row| format!("{}: {}, then {}. Between them: {}.", chips(row), first(row), second(row), between(row));
    let hazard = TABLES.iter().flat_map(|table| table.1).find(|hazard| hazard.rule.name == name);
    let erratum = || errata::all().find(|erratum| erratum.rule.name == name);
    let (evidence, mut cases) = hazard
        .map(|hazard| (hazard.evidence, Vec::from_iter(hazard.rows.iter().map(case))))
        .or_else(|| erratum().map(|erratum| (erratum.evidence, vec![format!("On {}.", affected(erratum))])))?;
    cases
        .extend(hazard.map(|_| "A number alone counts wait states: instructions, of which `s_nop N` is N + 1.".into()));
    Some((grounds(evidence).replace("**", ""), cases))
}

#[cfg(test)]
fn tables() -> String {
    let mut page = String::new();
    for (heading, hazards) in TABLES {
        writeln!(page, "\n## {heading}").unwrap();
        for hazard in hazards {
            let (name, summary) = (hazard.rule.name, hazard.rule.summary);
            writeln!(page, "\n### `{name}`\n\n{summary}\n\n{}\n", grounds(hazard.evidence)).unwrap();
            page += "| Processors | First | Second | Between them, one of |\n| --- | --- | --- | --- |\n";
            for row in hazard.rows {
                writeln!(page, "| {} | {} | {} | {} |", chips(row), first(row), second(row), between(row)).unwrap();
            }
        }
    }
    page += "\n## Errata of one instruction, clause or kernel\n\n| Rule | Processors | Finds | Evidence |\n";
    page += "| --- | --- | --- | --- |\n";
    for erratum in errata::all() {
        let (rule, chips) = (&erratum.rule, affected(erratum));
        writeln!(page, "| `{}` | {chips} | {} | {} |", rule.name, rule.summary, grounds(erratum.evidence)).unwrap();
    }
    page
}

#[test]
fn page_lists_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/hazards.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (introduction, listed) = page.split_once(MARKER).expect("the page has its marker");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [introduction, MARKER, &tables()].concat()).unwrap();
    } else {
        assert!(listed == tables(), "docs/hazards.md is out of date. {MARKER}");
    }
}
