//! Findings as text, JSON and SARIF. `file` is what the input is called, with its entry if it is a container.

mod fold;
mod sarif;
mod totals;

use gfxasm_asm::{Diagnostic, Note};
use gfxasm_codeobj::Printable;
use gfxasm_render::json::{self, List};
use gfxasm_render::object;
use serde::Serialize;

pub use fold::Folding;
pub use sarif::{sarif_log, sarif_result};
pub use totals::{Totals, json_log};

use crate::{Located, Severity, Spot, rules};

fn position(file: &str, located: &Located, spot: &Spot) -> String {
    match located.function.as_bytes() {
        [] if spot.instruction.is_empty() && spot.address == 0 => format!("{file}: "),
        [] => format!("{file}: {:#x}: ", spot.address),
        name => format!("{file}: {}+{:#x}: ", Printable(name), spot.offset),
    }
}

fn advice_for(fix: &[String]) -> Option<String> {
    let lines: Vec<String> = fix.iter().map(|line| format!("`{line}`")).collect();
    (!fix.is_empty()).then(|| format!("put {} before it", lines.join(" and ")))
}

/// The message, both instructions and the fix, on several lines.
pub fn text(file: &str, located: &Located, coloured: bool) -> String {
    const OTHER: &str = "the other instruction is here";
    let finding = &located.finding;
    let severity = match finding.severity {
        Severity::Error => gfxasm_asm::Severity::Error,
        _ => gfxasm_asm::Severity::Warning,
    };
    let message = format!("{} [{}]", finding.message, finding.rule.name);
    let (place, notes) = (located.at.place.clone(), Vec::new());
    let mut diagnostic = Diagnostic { severity, message, help: None, place, notes };
    let render = |diagnostic: &Diagnostic| match finding.severity {
        Severity::Advice => diagnostic.render(coloured).replacen("warning: ", "advice: ", 1),
        _ => diagnostic.render(coloured),
    };
    if diagnostic.place.is_some() {
        diagnostic.help = advice_for(&finding.fix);
        diagnostic.notes.clone_from(&located.at.chain);
        if let Some(related) = &located.related {
            diagnostic.notes.push(Note { message: OTHER.into(), place: related.place.clone() });
            diagnostic.notes.extend(related.chain.iter().cloned());
        }
        return render(&diagnostic);
    }
    let line =
        |spot: &Spot| if spot.instruction.is_empty() { String::new() } else { format!("\t{}\n", spot.instruction) };
    let mut text = position(file, located, &located.at) + &render(&diagnostic) + &line(&located.at);
    if let Some(related) = &located.related {
        text += &format!("{}note: {OTHER}\n{}", position(file, located, related), line(related));
    }
    text + &advice_for(&finding.fix).map_or(String::new(), |help| format!("help: {help}\n"))
}

pub(crate) fn spot_to_json(spot: &Spot) -> impl Serialize {
    let calls = spot.chain.iter().filter_map(|note| note.place.as_ref());
    let calls = calls.map(|place| object! {file: &place.file[..], line: place.line, column: place.column});
    object! {
        address: spot.address,
        offset: spot.offset,
        instruction: &spot.instruction[..],
        file: spot.place.as_ref().map(|place| &place.file[..]),
        line: spot.place.as_ref().map(|place| place.line),
        column: spot.place.as_ref().map(|place| place.column),
        expanded_from: List(calls),
    }
}

pub fn to_json(file: &str, located: &Located) -> String {
    let finding = &located.finding;
    json::to_string(&object! {
        rule: finding.rule.name,
        severity: finding.severity.name(),
        message: &finding.message[..],
        input: file,
        function: &located.function[..],
        at: spot_to_json(&located.at),
        related: located.related.as_ref().map(spot_to_json),
        fix: &finding.fix,
        context: located.context,
    })
}

/// Every rule, in Markdown.
pub fn rule_tables() -> String {
    let table = |(heading, rules): (&str, Vec<&rules::Rule>)| {
        let row = |rule: &&rules::Rule| {
            let former: String =
                rule.former_names.iter().map(|name| format!(" Allowing `{name}` allows it.")).collect();
            format!("| `{}` | {} | {}{former} |\n", rule.name, rule.level, rule.summary)
        };
        let rows: String = rules.iter().map(row).collect();
        format!("### {heading}\n\n| rule | level | finds |\n| --- | --- | --- |\n{rows}")
    };
    rules::groups().map(table).join("\n")
}
