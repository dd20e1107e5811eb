//! SARIF 2.1.0, which code-scanning services read.

use gfxasm_render::json::{self, List, Members, StreamedList};
use gfxasm_render::object;
use serde::Serialize;

use super::advice_for;
use crate::{Level, Located, Severity, Spot, rules};

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Advice { "note" } else { severity.name() }
}

/// In a message, braces stand for arguments and `[text](address)` is a link. A name from the file may hold either.
fn message(text: &str) -> impl Serialize + use<> {
    object! {text: text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")}
}

fn artifact(path: &str) -> impl Serialize + use<> {
    let escaped = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    object! {uri: path.bytes().map(escaped).collect::<String>()}
}

fn location(path: &str, located: &Located, spot: &Spot) -> impl Serialize {
    let (file, position) = match &spot.place {
        Some(place) => {
            (&*place.file, ("region", [("startLine", place.line.into()), ("startColumn", place.column.into())]))
        }
        None => (path, ("address", [("absoluteAddress", spot.address), ("offsetFromParent", spot.offset)])),
    };
    let position = Members(vec![(position.0, Members(position.1.into()))]);
    object! {
        physicalLocation: object! {artifactLocation: artifact(file), #[serde(flatten)] position: position},
        logicalLocations: [object! {name: &located.function, kind: "function"}],
        message: message(&spot.instruction),
    }
}

/// `path` is that of the input, and `file` also names the entry of a container.
pub fn sarif_result(path: &str, file: &str, located: &Located) -> String {
    let finding = &located.finding;
    let help = advice_for(&finding.fix).map_or(String::new(), |help| format!("; {help}"));
    json::to_string(&object! {
        ruleId: finding.rule.name,
        level: level(finding.severity),
        message: message(&format!("{}{help}", finding.message)),
        locations: [location(path, located, &located.at)],
        relatedLocations: List(located.related.iter().map(|spot| location(path, located, spot))),
        properties: object! {input: file},
    })
}

/// The text that goes before the results, and that after them.
pub fn sarif_log() -> (String, String) {
    let describe = |rule: &rules::Rule| {
        object! {
            id: rule.name,
            shortDescription: object! {text: rule.summary},
            defaultConfiguration: object! {
                enabled: matches!(rule.level, Level::Error | Level::Warning),
                level: level(rule.severity()),
            },
        }
    };
    let rules = List(rules::all().into_iter().map(describe));
    let driver = object! {name: "gfxasm", version: env!("CARGO_PKG_VERSION"), rules: rules};
    let run = object! {tool: object! {driver: driver}, results: StreamedList};
    json::around_list(&object! {version: "2.1.0", runs: [run]})
}
