//! SARIF 2.1.0, which code-scanning services read.

use gfxasm_inspect::json;
use gfxasm_inspect::json::Json;

use super::advice_for;
use crate::{Located, Severity, Spot, rules};

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Advice { "note" } else { severity.name() }
}

fn one(element: Json) -> Json {
    Json::from_iter([element])
}

/// In a message, braces stand for arguments and `[text](address)` is a link. A name from the file may hold either.
fn message(text: &str) -> Json {
    json! {"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")}
}

fn artifact(path: &str) -> Json {
    let escaped = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    json! {"uri": path.bytes().map(escaped).collect::<String>()}
}

fn location(path: &str, located: &Located, spot: &Spot) -> Json {
    let physical = match &spot.place {
        Some(place) => json! {
            "artifactLocation": artifact(&place.file),
            "region": json! {"startLine": place.line, "startColumn": place.column},
        },
        None => json! {
            "artifactLocation": artifact(path),
            "address": json! {"absoluteAddress": spot.address, "offsetFromParent": spot.offset},
        },
    };
    json! {
        "physicalLocation": physical,
        "logicalLocations": one(json! {"name": &located.function[..], "kind": "function"}),
        "message": message(&spot.instruction),
    }
}

/// `path` is that of the input, and `file` also names the entry of a container.
pub fn sarif_result(path: &str, file: &str, located: &Located) -> Json {
    let finding = &located.finding;
    let help = advice_for(&finding.fix).map_or(String::new(), |help| format!("; {help}"));
    json! {
        "ruleId": finding.rule.name,
        "level": level(finding.severity),
        "message": message(&format!("{}{help}", finding.message)),
        "locations": one(location(path, located, &located.at)),
        "relatedLocations": located.related.iter().map(|spot| location(path, located, spot)).collect::<Json>(),
        "properties": json! {"input": file},
    }
}

/// The text that goes before the results, and that after them. Commas go between.
pub fn sarif_log() -> (String, &'static str) {
    let describe = |rule: &rules::Rule| {
        json! {
            "id": rule.name,
            "shortDescription": json! {"text": rule.summary},
            "defaultConfiguration": json! {"level": level(rule.severity)},
        }
    };
    let rules: Json = rules::all().into_iter().map(describe).collect();
    let tool = json! {"driver": json! {"name": "gfxasm", "version": env!("CARGO_PKG_VERSION"), "rules": rules}};
    (format!("{{\"version\": \"2.1.0\", \"runs\": [{{\"tool\": {tool}, \"results\": ["), "]}]}")
}
