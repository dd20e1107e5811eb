//! A function's instructions as text, with labels in place of addresses.

use std::ops::Range;

use gfxasm_flow::Function;
use gfxasm_inspect::code::{NamedCode, Referent, print};
use gfxasm_syntax::Text;

use crate::graph::{ShownBlock, ShownGraph};
use crate::mix::MixClass;

/// An instruction, or bytes that are none.
pub(crate) struct ShownLine {
    pub address: u64,
    pub size: usize,
    pub text: String,
    pub unit: MixClass,
    /// What its branch target or literal stands for.
    pub target: Option<Referent>,
}

/// A function as the page and the graphs show it.
pub(crate) struct ShownFunction {
    pub graph: ShownGraph,
    pub lines: Vec<ShownLine>,
}

impl ShownFunction {
    pub fn of<'a>(code: &NamedCode<'_, 'a>, function: &Function<'a>, graph: ShownGraph) -> ShownFunction {
        let mut targets = code.branches(function);
        targets.extend(code.addresses(function));
        let (mut listing, mut text) = (ShownFunction { graph, lines: Vec::new() }, Text::default());
        code.walk(function, |printer, address, bytes, instruction| {
            let relocated = code.relocated(function.section, address, bytes.len());
            let target = relocated.map(|name| Referent::Named(name.to_owned())).or_else(|| targets.remove(&address));
            text.truncate(0);
            print(printer, instruction, bytes, target.as_ref().map(|to| listing.name_of(to)).as_deref(), &mut text);
            let text = String::from_utf8_lossy(text.as_bytes()).trim().replace('\n', "  ");
            let unit = instruction.map_or(MixClass::Other, MixClass::of);
            listing.lines.push(ShownLine { address, size: bytes.len(), text, unit, target });
        });
        listing
    }

    pub fn name_of(&self, target: &Referent) -> String {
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
