//! A baseline from what `check --json` wrote. Only the members that are compared are read.

use std::collections::HashMap;

use gfxasm_target::Processor;
use serde::Deserialize;

use super::{Baseline, FindingSignature, family_of};
use crate::{Severity, rules};

#[derive(Deserialize)]
struct SavedRun {
    findings: Option<Vec<SavedFinding>>,
    #[serde(default)]
    inputs: Vec<SavedInput>,
}

#[derive(Deserialize)]
struct SavedInput {
    input: String,
    file: String,
    processor: Option<String>,
}

#[derive(Deserialize)]
struct SavedFinding {
    rule: String,
    severity: Severity,
    message: String,
    input: String,
    function: String,
    at: SavedSpot,
    related: Option<SavedSpot>,
    context: Option<[u64; 2]>,
}

#[derive(Deserialize)]
struct SavedSpot {
    offset: u64,
    instruction: String,
}

impl Baseline {
    /// The error says why the text is not what `check --json` writes.
    pub fn from_json(text: &[u8]) -> Result<Baseline, String> {
        let refusal = |why: &dyn std::fmt::Display| format!("this is not what `gfxasm check --json` writes: {why}");
        let run: SavedRun = serde_json::from_slice(text).map_err(|error| refusal(&error))?;
        let findings = run.findings.ok_or_else(|| refusal(&"it has no `findings`"))?;
        let families: HashMap<_, _> = rules::all().into_iter().map(|rule| (rule.name, family_of(rule))).collect();
        let (mut baseline, mut objects) = (Baseline::default(), HashMap::new());
        for SavedInput { input, file, processor } in run.inputs {
            objects
                .entry(input)
                .or_insert_with(|| baseline.add_object(&file, processor.as_deref().and_then(Processor::named)));
        }
        for SavedFinding { rule, severity, message, input, function, at, related, context } in findings {
            // JSON from gfxasm 0.1 has no `inputs`.
            let object = *objects.entry(input).or_insert_with_key(|input| baseline.add_object(input, None));
            let family = families.get(rule.as_str()).copied().unwrap_or(&rule);
            let texts = [at.instruction.as_str(), related.as_ref().map_or("", |related| &related.instruction)];
            let signature =
                FindingSignature { context, ..FindingSignature::new(family, severity, &message, at.offset, texts) };
            baseline.add_finding(object, &function, signature);
        }
        Ok(baseline)
    }
}
