//! The data of one function in the page. `StoredBody` in `page/stored.js` is its type.
//!
//! What comes often is a row, not an object: keys take time to write and to compress.

use foldhash::HashMap;
use gfxasm_analysis::bounds::Costs;
use gfxasm_analysis::{Awaited, Context, Finding, Wait, Waits};
use gfxasm_codeobj::Printable;
use gfxasm_flow::{Decoded, Function, Liveness, Loops};
use gfxasm_inspect::code::{NamedCode, Referent};
use gfxasm_render::json::{List, Members};
use gfxasm_render::object;
use serde::Serialize;

use crate::SourceFiles;
use crate::graph::{ShownBlock, ShownLoop};
use crate::limits::SOURCE_LINE_LENGTH;
use crate::listing::{ShownFunction, ShownLine, ShownTarget};
use crate::measurements::{Measure, Placed};
use crate::packing::Quoted;
use crate::registers::runs;

/// The instructions and the graph. `callee` gives the key of the function that a line leads to.
pub(crate) fn code<'a>(
    listing: &'a ShownFunction,
    callee: impl Fn(&Referent) -> Option<String> + Copy,
    is_packed: bool,
) -> impl Serialize {
    let ShownFunction { graph, lines, targets, .. } = listing;
    let reference = move |ShownTarget { line, referent, name }: &'a ShownTarget| {
        let to = if let Referent::Inside(address) = referent { Some(listing.line_at(*address)) } else { None };
        (line, name, to, callee(referent))
    };
    let block = |block: &'a ShownBlock| (listing.line_at(block.addresses.start), block.in_loop, &block.successors[..]);
    let is_verbatim = is_packed && listing.needs_no_escape;
    object! {
        address: format!("{:#x}", lines.first().map_or(0, |line| line.address)),
        text: List(lines.iter().map(move |line| Quoted { text: listing.text_of(line), is_verbatim })),
        sizes: List(lines.iter().map(|line| line.size)),
        units: List(lines.iter().map(|line| line.unit as u8)),
        references: List(targets.iter().map(reference)),
        blocks: List(graph.blocks.iter().map(block)),
    }
}

/// The symbols within a function, each with its line.
pub(crate) fn labels(
    listing: &ShownFunction,
    code: &NamedCode<'_, '_>,
    function: &Function<'_>,
) -> Vec<(usize, String)> {
    let before =
        |address| code.symbols.partition_point(|(section, it)| (*section, it.value) < (function.section, address));
    let within = code.symbols[before(function.address)..before(function.addresses().end)].iter().map(|it| it.1);
    let others = within.filter(|symbol| symbol.name != function.name).take(listing.lines.len());
    let name = |name: &[u8]| Printable(&name[..name.len().min(SOURCE_LINE_LENGTH)]).to_string();
    others.map(|symbol| (listing.line_at(symbol.value), name(symbol.name))).collect()
}

/// Each loop with its registers and its bounds.
pub(crate) fn loops(
    listing: &ShownFunction,
    function: &Decoded,
    found: &Loops,
    liveness: &Liveness,
    waits: &Waits,
    costs: &mut Costs,
) -> impl Serialize {
    let registers = liveness.over_loops(function, found);
    let bounds = if found.loops.is_empty() { Vec::new() } else { Context::bounds_from(function, found, waits, costs) };
    let line_of = |node: usize| listing.line_of_node[node];
    let describe = |shown: &ShownLoop| {
        let (registers, bounds) = (&registers[shown.found], &bounds[shown.found]);
        let units = bounds.units.iter().map(|it| (it.unit, it.cycles, it.most));
        let waits = bounds.waits.iter().map(|it| (line_of(it.wait), line_of(it.load), it.cycles));
        object! {
            header: shown.header,
            parent: shown.parent,
            live: runs(&registers.live),
            unused: runs(&registers.unused),
            free: runs(&registers.free),
            bounds: object! {
                headline: bounds.headline(),
                shared: bounds.shared_bound,
                sharedBy: bounds.shared_bound_by,
                matrixShare: bounds.matrix_share,
                units: Vec::from_iter(units),
                chain: Vec::from_iter(bounds.chain.instructions.iter().map(|&node| line_of(node))),
                chainCycles: bounds.chain.cycles,
                waits: Vec::from_iter(waits),
            },
        }
    };
    Vec::from_iter(listing.graph.loops.iter().map(describe))
}

/// What a wait retires is counted back from it, which repeats and so packs well.
pub(crate) fn waits<'a>(listing: &'a ShownFunction, waits: &'a Waits) -> impl Serialize {
    let wait = move |wait: &'a Wait| {
        let at = listing.line_of_node[wait.node];
        let back = move |&node: &usize| at as i64 - listing.line_of_node[node] as i64;
        let awaited = move |it: &'a Awaited| {
            let flags = u8::from(it.is_for_caller) | u8::from(it.is_uncertain) << 1;
            (it.counter, List(it.retired.iter().map(back)), flags)
        };
        (at, List(wait.counters.iter().map(awaited)))
    };
    List(waits.waits.iter().map(wait))
}

/// A value for each line, of each measure that the function's profile or trace has.
pub(crate) fn measured(listing: &ShownFunction, placed: Option<&Placed>) -> impl Serialize {
    let has =
        |index: usize| placed.filter(|it| if index < Measure::Hits as usize { it.has_profile } else { it.has_trace });
    let values = |(index, name): (usize, &'static str)| {
        let by_address = &has(index)?.by_address;
        let value = |line: &ShownLine| by_address.get(&line.address).map_or(0, |measures| measures[index]);
        Some((name, Vec::from_iter(listing.lines.iter().map(value))))
    };
    Members(Measure::NAMES.into_iter().enumerate().filter_map(values).collect())
}

pub(crate) fn findings(listing: &ShownFunction, findings: &[Finding]) -> impl Serialize {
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
    Vec::from_iter(findings.iter().map(finding))
}

/// The source lines. `place_of` gives the path and line of an address, and line 0 is none.
pub(crate) fn sources<'p>(
    listing: &ShownFunction,
    mut place_of: impl FnMut(u64) -> Option<(&'p [u8], u32)>,
    files: &SourceFiles,
) -> impl Serialize {
    let (mut paths, mut file_numbers, mut last_path, mut file) = (Vec::new(), HashMap::default(), None, 0);
    let (mut sources, mut source_numbers) = (Vec::new(), HashMap::default());
    let (mut places, mut last, mut last_at) = (Vec::new(), None, 0);
    for (at, line) in listing.lines.iter().enumerate() {
        let Some((path, number @ 1..)) = place_of(line.address) else { continue };
        // Paths are long, and most lines have the very same one as the line before.
        if !last_path.replace(path).is_some_and(|before| std::ptr::eq(before, path)) {
            file = *file_numbers.entry(path).or_insert_with(|| {
                paths.push(String::from_utf8_lossy(path));
                paths.len() - 1
            });
        }
        if last.replace((file, number)) != Some((file, number)) {
            let source = *source_numbers.entry((file, number)).or_insert_with(|| {
                sources.push((file, number, files.line(path, number)));
                sources.len() - 1
            });
            places.extend([at - std::mem::replace(&mut last_at, at), source]);
        }
    }
    object! {files: paths, sources: sources, places: places}
}
