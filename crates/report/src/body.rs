//! The data of one function in the page. `Body` in `page/model.js` is its type.

use std::collections::{BTreeMap, HashMap};

use gfxasm_analysis::{Finding, Function, Pressure};
use gfxasm_inspect::code::Target;
use gfxasm_inspect::json;
use gfxasm_inspect::json::Json;

use crate::SourceFiles;
use crate::graph::Block;
use crate::listing::{Line, Listing};

/// The instructions and the graph. `callee` gives the key of the function that a line leads to.
pub(crate) fn code(listing: &Listing, callee: impl Fn(&Line) -> Option<String>) -> Json {
    let Listing { graph, lines } = listing;
    let reference = |(at, line): (usize, &Line)| {
        let target = line.target.as_ref()?;
        let to = if let Target::Inside(address) = target { Some(listing.line_at(*address)) } else { None };
        Some(json! {"at": at, "label": listing.name_of(target), "to": to, "key": callee(line)})
    };
    let block = |block: &Block| {
        let successors = Json::from_iter(block.successors.iter().copied());
        json! {"start": listing.line_at(block.addresses.start), "loop": block.in_loop, "successors": successors}
    };
    json! {
        "address": format!("{:#x}", lines.first().map_or(0, |line| line.address)),
        "text": Json::from_iter(lines.iter().map(|line| line.text.as_str())),
        "sizes": Json::from_iter(lines.iter().map(|line| line.size)),
        "units": Json::from_iter(lines.iter().map(|line| line.unit as u8)),
        "references": Json::from_iter(lines.iter().enumerate().filter_map(reference)),
        "blocks": Json::from_iter(graph.blocks.iter().map(block)),
        "loops": Json::from_iter(graph.loops.iter().map(|it| json! {"header": it.header, "parent": it.parent})),
    }
}

/// The live registers, the waits and the findings. `pressure` has a value for each node.
pub(crate) fn analysis(listing: &Listing, function: &Function, pressure: &[Pressure], findings: &[Finding]) -> Json {
    let line_of: Vec<usize> = function.nodes.iter().map(|node| listing.line_at(node.address)).collect();
    let live = |name: &str, count: fn(&Pressure) -> u64| {
        let mut counts = vec![0; listing.lines.len()];
        line_of.iter().zip(pressure).for_each(|(&line, pressure)| counts[line] = count(pressure));
        json! {"name": name, "counts": Json::from_iter(counts)}
    };
    let mut waits: BTreeMap<(usize, &str), Vec<usize>> = BTreeMap::new();
    for retirement in function.retirements() {
        waits.entry((line_of[retirement.wait], retirement.counter)).or_default().push(line_of[retirement.operation]);
    }
    let wait = |((at, counter), mut awaited): ((usize, &str), Vec<usize>)| {
        awaited.sort_unstable();
        awaited.dedup();
        json! {"at": at, "counter": counter, "awaited": Json::from_iter(awaited)}
    };
    let finding = |finding: &Finding| {
        json! {
            "at": listing.line_at(finding.address),
            "severity": finding.severity.name(),
            "rule": finding.rule.name,
            "message": finding.message.as_str(),
            "related": Json::from_iter(finding.related.map(|address| listing.line_at(address))),
            "fix": Json::from_iter(finding.fix.iter().map(String::as_str)),
        }
    };
    json! {
        "live": Json::from_iter([
            live("VGPR", |it| it.vgprs.into()),
            live("AGPR", |it| it.agprs.into()),
            live("SGPR", |it| it.sgprs.into()),
        ]),
        "waits": Json::from_iter(waits.into_iter().map(wait)),
        "findings": Json::from_iter(findings.iter().map(finding)),
    }
}

/// The source lines. `place_of` gives the path and line of an address, and line 0 is none.
pub(crate) fn sources<'p>(
    listing: &Listing,
    place_of: impl Fn(u64) -> Option<(&'p [u8], u32)>,
    files: &SourceFiles,
) -> Json {
    let (mut numbers, mut sources, mut places, mut last) = (HashMap::new(), Vec::new(), Vec::new(), None);
    for (at, line) in listing.lines.iter().enumerate() {
        let Some(place @ (path, number @ 1..)) = place_of(line.address) else { continue };
        if last.replace(place) != Some(place) {
            let source = *numbers.entry(place).or_insert_with(|| {
                sources.push(json! {"file": path, "line": number, "text": files.line(path, number)});
                sources.len() - 1
            });
            places.push(Json::from_iter([at, source]));
        }
    }
    json! {"sources": Json::from_iter(sources), "places": Json::from_iter(places)}
}
