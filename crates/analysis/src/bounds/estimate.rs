//! `estimate`: the bounds of every loop of a code object or a source, as text or JSON.

use gfxasm_asm::Assembly;
use gfxasm_codeobj::Printable;
use gfxasm_flow::{Decoded, Function};
use gfxasm_parallel as parallel;
use gfxasm_render::json::{self, List, Members};
use gfxasm_render::{Cell, Ink, Page, counted, object, write_table};
use serde::Serialize;

use super::{LoopBounds, UnitCycles, WaitDistance, cycles_of, may_loop, phrase};
use crate::output::spot_to_json;
use crate::report::EnclosingCode;
use crate::source::{LineFinder, with_object};
use crate::{Checker, Options, SourceError, Spot};

/// About how much memory the work on a function takes for each byte of its code.
const HEAP_PER_BYTE: usize = 96;

/// How the result is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub json: bool,
    pub colour: bool,
    /// Also list every instruction with its costs.
    pub instructions: bool,
    /// The number of the code object in its container.
    pub object: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// The text or the JSON of each function that has something to show.
    pub parts: Vec<String>,
    pub functions: usize,
    pub loops: usize,
}

/// The error says why the object cannot be read or is too large.
pub fn of_object(bytes: &[u8], options: &Options, layout: Layout) -> Result<Estimate, String> {
    estimate(&Checker::new(bytes, options)?, None, options, layout)
}

/// The same with the lines of a source. The assembly has the assembler's warnings.
pub fn of_source(
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
    layout: Layout,
) -> Result<(Estimate, Assembly), SourceError> {
    with_object(source, assembler, options, |checker, lines| estimate(checker, Some(lines), options, layout))
}

fn estimate(
    checker: &Checker,
    lines: Option<&LineFinder>,
    options: &Options,
    layout: Layout,
) -> Result<Estimate, String> {
    let functions = &checker.program.functions;
    let chosen = (0..functions.len()).filter(|&it| options.kernels.is_none_or(|matches| matches(functions[it].name)));
    let mut found = Estimate { functions: chosen.clone().count(), ..Estimate::default() };
    let jobs = chosen.filter(|&it| layout.instructions || may_loop(&functions[it]));
    let work = |index: usize| -> Result<_, String> {
        let decoded = checker.decoded(index)?;
        let mut loops = checker.context(index, &decoded).bounds(&decoded);
        loops.sort_by_key(|bounds| bounds.first);
        Ok((index, decoded, loops))
    };
    let jobs = jobs.map(|index| (index, HEAP_PER_BYTE * functions[index].code.len()));
    parallel::in_order_by_weight(jobs, options.threads, work, |result| {
        let (index, decoded, loops) = result?;
        let shown = ShownFunction { function: &functions[index], decoded: &decoded, loops: &loops, lines, layout };
        if layout.instructions || !loops.is_empty() {
            found.parts.push(if layout.json { shown.to_json() } else { shown.to_text() });
        }
        found.loops += loops.len();
        Ok::<(), String>(())
    })?;
    Ok(found)
}

struct ShownFunction<'a> {
    function: &'a Function<'a>,
    decoded: &'a Decoded,
    /// By address.
    loops: &'a [LoopBounds],
    lines: Option<&'a LineFinder<'a>>,
    layout: Layout,
}

/// The line of a source, and else the address, which `dis` names its labels after.
fn position(spot: &Spot) -> String {
    match &spot.place {
        Some(place) => format!("{}:{}", Printable(place.file.as_bytes()), place.line),
        None => format!("{:#x}", spot.address),
    }
}

/// Rounded up, since it is an upper bound.
fn percent(share: f64) -> String {
    format!("{}%", (100.0 * share - 1e-9).ceil())
}

impl ShownFunction<'_> {
    fn spot(&self, node: usize) -> Spot {
        let Function { name, section, address, code, isa, .. } = *self.function;
        let mut spot = EnclosingCode { name, section, address, code, isa }.spot(self.decoded.nodes[node].address);
        if let Some((place, chain)) = self.lines.and_then(|lines| lines.locate(section, spot.address)) {
            (spot.place, spot.chain) = (Some(place), chain);
        }
        spot
    }

    /// An instruction's position and name.
    fn mention(&self, node: usize) -> String {
        format!("{} {}", position(&self.spot(node)), self.decoded.nodes[node].name())
    }

    fn to_text(&self) -> String {
        let mut page = Page::new(self.layout.colour);
        match self.function.name {
            [] => page.line(Ink::Strong, format_args!("(code at {:#x})", self.function.address)),
            name => page.line(Ink::Strong, Printable(gfxasm_demangle::demangle(name).as_bytes())),
        }
        for bounds in self.loops {
            self.write_loop(bounds, &mut page);
            self.write_waits(bounds, &mut page);
        }
        if self.layout.instructions {
            self.write_instructions(&mut page);
        }
        page.text
    }

    fn write_loop(&self, bounds: &LoopBounds, page: &mut Page) {
        let (at, size) = (position(&self.spot(bounds.first)), counted(bounds.instructions, "instruction"));
        let depth = if bounds.depth > 1 { format!(", {} deep", bounds.depth) } else { String::new() };
        let calls = if bounds.has_calls { ", and calls that are not counted" } else { "" };
        page.line(Ink::Cyan, format_args!("\n  loop at {at}{depth}: {size}{calls}"));
        let mut fact = |ink, name: &str, text: String| page.line(ink, format_args!("    {name:15}{text}"));
        if !bounds.is_complete {
            fact(Ink::Yellow, "incomplete", "the function is too intricate, so not all of this loop is counted".into());
        }
        fact(Ink::Strong, "one wave", bounds.headline());
        if bounds.shared_bound > 0 {
            let (cycles, unit) = (bounds.shared_bound, phrase(bounds.shared_bound_by));
            fact(
                Ink::Plain,
                "many waves",
                format!("at least {cycles} cycles of a SIMD for each round, bound by {unit}"),
            );
        }
        if let Some((any, alone)) = bounds.matrix_share.zip(bounds.matrix_share_alone) {
            let (any, alone) = (percent(any), percent(alone));
            fact(Ink::Plain, "matrix peak", format!("at most {any}, and {alone} with one wave on each SIMD"));
        }
        let chain = &bounds.chain;
        if let Some((&first, &last)) = chain.instructions.first().zip(chain.instructions.last()) {
            let size = counted(chain.instructions.len(), "instruction");
            let rest = if first == last { String::new() } else { format!(" to {}", self.mention(last)) };
            fact(
                Ink::Plain,
                "longest chain",
                format!("{} cycles in {size}: {}{rest}", chain.cycles, self.mention(first)),
            );
            fact(Ink::Plain, "carried chain", format!("{} cycles from round to round", chain.carried));
        }
        let has_branches = bounds.units.iter().any(|unit| unit.most != unit.cycles);
        let headings = &["unit", ">cycles", ">on all branches"][..2 + usize::from(has_branches)];
        let row = |it: &UnitCycles| vec![it.unit.into(), it.cycles.into(), it.most.into()];
        page.line(Ink::Plain, "");
        write_table(page, "    ", headings, &Vec::from_iter(bounds.units.iter().map(row)));
    }

    fn write_waits(&self, bounds: &LoopBounds, page: &mut Page) {
        let row = |wait: usize, rest: [Cell; 3]| {
            let spot = self.spot(wait);
            (wait, [position(&spot).into(), spot.instruction.into()].into_iter().chain(rest).collect())
        };
        let measured =
            |it: &WaitDistance| row(it.wait, [it.counter.into(), it.cycles.into(), self.mention(it.load).into()]);
        let other = |&wait: &usize| row(wait, ["".into(), "".into(), Cell(Ink::Faint, "nothing in this loop".into())]);
        let mut rows: Vec<(usize, Vec<Cell>)> =
            bounds.waits.iter().map(measured).chain(bounds.other_waits.iter().map(other)).collect();
        rows.sort_by_key(|row| row.0);
        if !rows.is_empty() {
            page.line(Ink::Plain, "");
            let headings = ["wait", "", "counter", ">cycles of work", "since"];
            write_table(page, "    ", &headings, &Vec::from_iter(rows.into_iter().map(|row| row.1)));
        }
    }

    fn write_instructions(&self, page: &mut Page) {
        let row = |(index, node): (usize, &gfxasm_flow::Node)| {
            let (spot, mut units) = (self.spot(index), cycles_of(node));
            let issue = units.next().map_or(0, |issue| issue.1);
            let units = Vec::from_iter(units.filter(|it| it.1 > 0).map(|(unit, cycles)| format!("{unit} {cycles}")));
            let latency =
                self.decoded.writes(index).next().map_or(String::new(), |_| node.latency_cycles().to_string());
            vec![position(&spot).into(), issue.into(), latency.into(), units.join(", ").into(), spot.instruction.into()]
        };
        page.line(Ink::Plain, "");
        let rows = Vec::from_iter(self.decoded.nodes.iter().enumerate().map(row));
        write_table(page, "  ", &["at", ">issue", ">latency", "units", "instruction"], &rows);
    }

    fn loop_to_json(&self, bounds: &LoopBounds) -> impl Serialize {
        let blocks = Vec::from_iter(bounds.blocks.iter().map(|&block| &self.decoded.blocks[block].addresses));
        let ranges =
            blocks.chunk_by(|one, next| one.end == next.start).map(|run| [run[0].start, run[run.len() - 1].end]);
        let spots = |nodes: &[usize]| Vec::from_iter(nodes.iter().map(|&node| SpotJson(self.spot(node))));
        let unit = |it: &UnitCycles| (it.unit, object! {cycles: it.cycles, most: it.most});
        let wait = |it: &WaitDistance| {
            let (wait, load) = (SpotJson(self.spot(it.wait)), SpotJson(self.spot(it.load)));
            object! {wait: wait, load: load, counter: it.counter, cycles: it.cycles}
        };
        let chain = &bounds.chain;
        object! {
            at: SpotJson(self.spot(bounds.first)),
            ranges: Vec::from_iter(ranges),
            depth: bounds.depth,
            instructions: bounds.instructions,
            bound: bounds.bound,
            bound_by: bounds.bound_by,
            shared_bound: bounds.shared_bound,
            shared_bound_by: bounds.shared_bound_by,
            matrix_share: bounds.matrix_share,
            matrix_share_alone: bounds.matrix_share_alone,
            units: Members(bounds.units.iter().map(unit).collect()),
            chain: object! {cycles: chain.cycles, carried: chain.carried, instructions: spots(&chain.instructions)},
            waits: Vec::from_iter(bounds.waits.iter().map(wait)),
            other_waits: spots(&bounds.other_waits),
            has_calls: bounds.has_calls,
            is_complete: bounds.is_complete,
        }
    }

    fn to_json(&self) -> String {
        let instruction = |(index, node): (usize, &gfxasm_flow::Node)| {
            object! {
                at: SpotJson(self.spot(index)),
                units: Members(cycles_of(node).filter(|it| it.1 > 0).collect()),
                latency: node.latency_cycles(),
                profiled: node.issue_cycles(),
            }
        };
        json::to_string(&object! {
            object: self.layout.object,
            name: String::from_utf8_lossy(self.function.name),
            demangled: gfxasm_demangle::demangle(self.function.name),
            address: self.function.address,
            loops: List(self.loops.iter().map(|bounds| self.loop_to_json(bounds))),
            instructions: self.layout.instructions.then(|| List(self.decoded.nodes.iter().enumerate().map(instruction))),
        })
    }
}

/// A place in the form that the JSON of `check` has.
struct SpotJson(Spot);

impl Serialize for SpotJson {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        spot_to_json(&self.0).serialize(serializer)
    }
}
