//! A function's instructions as text, with labels in place of addresses.

use std::ops::Range;

use gfxasm_flow::Function;
use gfxasm_inspect::code::{Code, Target, print};
use gfxasm_syntax::Text;

use crate::graph::{Block, Graph};
use crate::unit::Unit;

/// An instruction, or bytes that are none.
pub(crate) struct Line {
    pub address: u64,
    pub size: usize,
    pub text: String,
    pub unit: Unit,
    /// What its branch target or literal stands for.
    pub target: Option<Target>,
}

pub(crate) struct Listing {
    pub graph: Graph,
    pub lines: Vec<Line>,
}

impl Listing {
    pub fn of<'a>(code: &Code<'_, 'a>, function: &Function<'a>, graph: Graph) -> Listing {
        let mut targets = code.branches(function);
        targets.extend(code.addresses(function));
        let (mut listing, mut text) = (Listing { graph, lines: Vec::new() }, Text::default());
        code.walk(function, |printer, address, bytes, instruction| {
            let relocated = code.relocated(function.section, address, bytes.len());
            let target = relocated.map(|name| Target::Named(name.to_owned())).or_else(|| targets.remove(&address));
            text.truncate(0);
            print(printer, instruction, bytes, target.as_ref().map(|to| listing.name_of(to)).as_deref(), &mut text);
            let text = String::from_utf8_lossy(text.as_bytes()).trim().replace('\n', "  ");
            let unit = instruction.map_or(Unit::Other, Unit::of);
            listing.lines.push(Line { address, size: bytes.len(), text, unit, target });
        });
        listing
    }

    pub fn name_of(&self, target: &Target) -> String {
        match target {
            Target::Inside(address) => self.graph.name_of(*address),
            Target::Named(name) => name.clone(),
        }
    }

    /// The index of the line that holds an address, or else of the nearest.
    pub fn line_at(&self, address: u64) -> usize {
        self.lines.partition_point(|line| line.address <= address).saturating_sub(1)
    }

    pub fn lines_of(&self, block: &Block) -> Range<usize> {
        let first = self.line_at(block.addresses.start);
        first..self.line_at(block.addresses.end.wrapping_sub(1)).max(first) + 1
    }
}
