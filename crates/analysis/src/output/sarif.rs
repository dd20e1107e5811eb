//! SARIF 2.1.0, which code-scanning services read.

use gfxasm_asm::SourcePlace;
use gfxasm_render::json::{self, List, Members, StreamedList};
use gfxasm_render::object;
use serde::Serialize;

use super::{Totals, advice_for};
use crate::{Level, Located, Severity, Spot, rules};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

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

/// SARIF counts characters, and a place bytes. Of a line that was shortened, the bytes are all that is known.
fn column_of(place: &SourcePlace) -> u64 {
    let before = place.text.get(..place.marked.start).filter(|before| before.len() + 1 == place.column as usize);
    before.map_or(place.column.max(1).into(), |before| before.chars().count() as u64 + 1)
}

fn location(path: &str, located: &Located, spot: &Spot) -> impl Serialize {
    let (file, position) = match &spot.place {
        Some(place) => {
            (&*place.file, ("region", [("startLine", place.line.max(1).into()), ("startColumn", column_of(place))]))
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

/// The text that goes before the results, which does not depend on the totals, and that after them.
pub fn sarif_log(totals: &Totals) -> (String, String) {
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
    let notifications = totals.failures.iter().map(|failure| {
        let location = object! {physicalLocation: object! {artifactLocation: artifact(&failure.file)}};
        object! {level: "error", message: message(&failure.message), locations: [location]}
    });
    let invocation =
        object! {executionSuccessful: totals.failures.is_empty(), toolExecutionNotifications: List(notifications)};
    let run = object! {
        tool: object! {driver: driver},
        results: StreamedList,
        invocations: [invocation],
        columnKind: "unicodeCodePoints",
    };
    json::around_list(&object! {version: "2.1.0", runs: [run], #[serde(rename = "$schema")] schema: SCHEMA})
}
