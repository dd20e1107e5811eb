//! The data of one function in the page. `Body` in `page/model.js` is its type.

use std::collections::{BTreeMap, HashMap};

use gfxasm_analysis::{Finding, retirements};
use gfxasm_flow::{Decoded, Pressure};
use gfxasm_inspect::code::Referent;
use gfxasm_render::json::List;
use gfxasm_render::object;
use serde::Serialize;

use crate::SourceFiles;
use crate::graph::ShownBlock;
use crate::listing::{ShownFunction, ShownLine};

/// The instructions and the graph. `callee` gives the key of the function that a line leads to.
pub(crate) fn code(listing: &ShownFunction, callee: impl Fn(&ShownLine) -> Option<String>) -> impl Serialize {
    let ShownFunction { graph, lines } = listing;
    let reference = |(at, line): (usize, &ShownLine)| {
        let target = line.target.as_ref()?;
        let to = if let Referent::Inside(address) = target { Some(listing.line_at(*address)) } else { None };
        Some(object! {at: at, label: listing.name_of(target), to: to, key: callee(line)})
    };
    let block = |block: &ShownBlock| {
        let start = listing.line_at(block.addresses.start);
        object! {start: start, r#loop: block.in_loop, successors: block.successors.clone()}
    };
    object! {
        address: format!("{:#x}", lines.first().map_or(0, |line| line.address)),
        text: List(lines.iter().map(|line| &line.text)),
        sizes: List(lines.iter().map(|line| line.size)),
        units: List(lines.iter().map(|line| line.unit as u8)),
        references: Vec::from_iter(lines.iter().enumerate().filter_map(reference)),
        blocks: Vec::from_iter(graph.blocks.iter().map(block)),
        loops: Vec::from_iter(graph.loops.iter().map(|it| object! {header: it.header, parent: it.parent})),
    }
}

/// The live registers, the waits and the findings. `pressure` has a value for each node.
pub(crate) fn analysis(
    listing: &ShownFunction,
    function: &Decoded,
    pressure: &[Pressure],
    findings: &[Finding],
) -> impl Serialize {
    let line_of: Vec<usize> = function.nodes.iter().map(|node| listing.line_at(node.address)).collect();
    let live = |name: &'static str, count: fn(&Pressure) -> u64| {
        let mut counts = vec![0; listing.lines.len()];
        line_of.iter().zip(pressure).for_each(|(&line, pressure)| counts[line] = count(pressure));
        object! {name: name, counts: counts}
    };
    let mut waits: BTreeMap<(usize, &'static str), Vec<usize>> = BTreeMap::new();
    for retirement in retirements(function) {
        waits.entry((line_of[retirement.wait], retirement.counter)).or_default().push(line_of[retirement.operation]);
    }
    let wait = |((at, counter), mut awaited): ((usize, &'static str), Vec<usize>)| {
        awaited.sort_unstable();
        awaited.dedup();
        object! {at: at, counter: counter, awaited: awaited}
    };
    let finding = |finding: &Finding| {
        object! {
            at: listing.line_at(finding.address),
            severity: finding.severity.name(),
            rule: finding.rule.name,
            message: finding.message.clone(),
            related: Vec::from_iter(finding.related.map(|address| listing.line_at(address))),
            fix: finding.fix.clone(),
        }
    };
    object! {
        live: [
            live("VGPR", |it| it.vgprs.into()),
            live("AGPR", |it| it.agprs.into()),
            live("SGPR", |it| it.sgprs.into()),
        ],
        waits: Vec::from_iter(waits.into_iter().map(wait)),
        findings: Vec::from_iter(findings.iter().map(finding)),
    }
}

/// The source lines. `place_of` gives the path and line of an address, and line 0 is none.
pub(crate) fn sources<'p>(
    listing: &ShownFunction,
    place_of: impl Fn(u64) -> Option<(&'p [u8], u32)>,
    files: &SourceFiles,
) -> impl Serialize {
    let (mut numbers, mut sources, mut places, mut last) = (HashMap::new(), Vec::new(), Vec::new(), None);
    for (at, line) in listing.lines.iter().enumerate() {
        let Some(place @ (path, number @ 1..)) = place_of(line.address) else { continue };
        if last.replace(place) != Some(place) {
            let source = *numbers.entry(place).or_insert_with(|| {
                sources
                    .push(object! {file: String::from_utf8_lossy(path), line: number, text: files.line(path, number)});
                sources.len() - 1
            });
            places.push([at, source]);
        }
    }
    object! {sources: sources, places: places}
}
