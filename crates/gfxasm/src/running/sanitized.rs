//! Gives the sanitizer's findings the places and the form that those of `check` have.

use gfxasm_analysis::running::is_allowed;
use gfxasm_analysis::{Finding, Located, Report};
use gfxasm_emulator::Kernel as LoadedKernel;
use gfxasm_sanitizer::Sanitizer;

use super::places::Places;
use crate::{Findings, RunOptions};

pub(super) fn locate(
    places: &Places,
    kernel: &LoadedKernel,
    sanitizer: &Sanitizer<'_>,
    options: &RunOptions,
) -> Findings {
    let located = |finding: Finding| {
        let (function, at) = places.spot(kernel, finding.address);
        let related = finding.related.map(|address| places.spot(kernel, address).1);
        let finding = Finding { address: at.address, related: related.as_ref().map(|spot| spot.address), ..finding };
        Located { finding, function, section: 0, at, related, context: [0; 2] }
    };
    let wanted = sanitizer.findings().into_iter().filter(|finding| !options.allowed.contains(&finding.rule));
    let report = Report {
        findings: wanted.map(located).filter(|located| !is_allowed(located)).collect(),
        functions: 1,
        instructions: sanitizer.instructions(),
        processor: Some(kernel.processor),
        ..Report::default()
    };
    Findings { file: places.name.clone(), name: places.name.clone(), report }
}
