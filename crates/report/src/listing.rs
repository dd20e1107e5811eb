//! A function's instructions as text, with labels in place of addresses.

use std::ops::Range;

use gfxasm_flow::{Decoded, Function};
use gfxasm_inspect::code::{NamedCode, Referent, print};
use gfxasm_syntax::{Printer, Text};

use crate::graph::{ShownBlock, ShownGraph};
use crate::mix::MixClass;
use crate::packing::needs_no_escape;

const USUAL_LINE_LENGTH: usize = 40;

/// An instruction, or bytes that are none.
pub(crate) struct ShownLine {
    pub address: u64,
    pub size: usize,
    /// In [`ShownFunction::text`].
    text: Range<usize>,
    pub unit: MixClass,
}

/// What a line's branch target or literal stands for.
pub(crate) struct ShownTarget {
    pub line: usize,
    pub referent: Referent,
    pub name: String,
}

/// A function as the page and the graphs show it.
pub(crate) struct ShownFunction {
    pub graph: ShownGraph,
    pub lines: Vec<ShownLine>,
    /// By line.
    pub targets: Vec<ShownTarget>,
    pub line_of_node: Vec<usize>,
    /// That of all lines.
    text: String,
    /// Whether JSON can have all of it as it is.
    pub needs_no_escape: bool,
}

impl ShownFunction {
    pub fn of<'a>(
        code: &NamedCode<'_, 'a>,
        function: &Function<'a>,
        decoded: &Decoded,
        graph: ShownGraph,
    ) -> ShownFunction {
        let branches = function.facts().branches.iter().rev();
        let mut targets = Vec::from_iter(branches.map(|&(from, to)| (from, code.target(function, to))));
        targets.extend(code.addresses(function));
        targets.sort_unstable_by_key(|target| std::cmp::Reverse(target.0));
        let (lines, line_of_node) = (Vec::with_capacity(decoded.nodes.len()), Vec::with_capacity(decoded.nodes.len()));
        let mut listing = ShownFunction {
            graph,
            lines,
            targets: Vec::with_capacity(targets.len()),
            line_of_node,
            text: String::new(),
            needs_no_escape: true,
        };
        let (mut printer, mut text) = (Printer::new(function.isa), Text::default());
        text.spare(USUAL_LINE_LENGTH * decoded.nodes.len());
        let is_relocatable = code.summary.elf.is_relocatable();
        for range in function.facts().starts.ranges(0..function.code.len()) {
            let (address, size, start) = (function.address + range.start as u64, range.len(), text.len());
            let node = decoded.nodes.get(listing.line_of_node.len()).filter(|node| node.address == address);
            if node.is_some() {
                listing.line_of_node.push(listing.lines.len());
            }
            let mut target = None;
            while let Some((_, to)) = targets.pop_if(|target| target.0 <= address) {
                target = Some(to);
            }
            if let Some(name) = is_relocatable.then(|| code.relocated(function.section, address, size)).flatten() {
                target = Some(Referent::Named(name.to_owned()));
            }
            let (instruction, line) = (node.map(|node| &node.instruction), listing.lines.len());
            let target = target.map(|referent| ShownTarget { line, name: listing.name_of(&referent), referent });
            let name = target.map(|target| &*listing.targets.push_mut(target).name);
            printer.vgpr_msb = node.map_or(0, |node| node.bank);
            print(&printer, instruction, &function.code[range], name, &mut text);
            let unit = instruction.map_or(MixClass::Other, MixClass::of);
            listing.lines.push(ShownLine { address, size, text: start..text.len(), unit });
        }
        let text = String::from_utf8(text.into_bytes()).expect("instructions are ASCII, and names are made printable");
        listing.needs_no_escape = needs_no_escape(&text);
        listing.text = if listing.needs_no_escape { text } else { text.replace('\n', " ") };
        listing
    }

    pub fn text_of(&self, line: &ShownLine) -> &str {
        self.text[line.text.clone()].trim_ascii()
    }

    fn name_of(&self, target: &Referent) -> String {
        match target {
            Referent::Inside(address) => self.graph.name_of(*address),
            Referent::Named(name) => name.clone(),
        }
    }

    /// The index of the line that holds an address, or else of the nearest.
    pub fn line_at(&self, address: u64) -> usize {
        self.lines.partition_point(|line| line.address <= address).saturating_sub(1)
    }

    pub fn lines_of(&self, block: &ShownBlock) -> Range<usize> {
        let first = self.line_at(block.addresses.start);
        first..self.line_at(block.addresses.end.wrapping_sub(1)).max(first) + 1
    }
}
