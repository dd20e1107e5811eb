//! From lines to the instructions that they make, and back.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use gfxasm_analysis::editing::LineFinder;
use gfxasm_analysis::{Checker, Context, Waits};
use gfxasm_asm::MappedStatement;
use gfxasm_flow::{Decoded, Liveness, Pressure};

use super::Document;
use super::text::Text;
use super::unit::Unit;

/// The functions of a unit's object. Each is decoded when a question first touches it.
#[derive(Default)]
pub struct Functions {
    /// For each section of the object, its number in the source map.
    sections: HashMap<u32, u32>,
    /// As the checker numbers them: the section, the addresses, and the code unless it is too large.
    all: Vec<(u32, Range<u64>, OnceCell<Option<FunctionView>>)>,
}

pub struct FunctionView {
    pub name: String,
    pub decoded: Decoded,
    /// Its number in the source map.
    section: u32,
    pub context: Context,
    liveness: OnceCell<Liveness>,
    waits: OnceCell<Waits>,
}

/// An instruction that a line makes, by itself or by a call.
#[derive(Clone, Copy)]
pub struct Made<'u> {
    pub line: usize,
    pub function: &'u FunctionView,
    pub node: usize,
}

/// How many registers are live before the instruction of a line. For a line that makes several, the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveCounts {
    /// From 0.
    pub line: usize,
    /// Without the AGPRs.
    pub vgprs: u32,
    /// Zero where the processor has none.
    pub agprs: u32,
    /// Without VCC, EXEC and the other special registers.
    pub sgprs: u32,
}

impl Functions {
    pub fn of(checker: &Checker, lines: &LineFinder) -> Functions {
        let all = checker.program.functions.iter().map(|it| (it.section, it.addresses(), OnceCell::new()));
        Functions { sections: lines.sections().clone(), all: all.collect() }
    }
}

impl FunctionView {
    fn of(checker: &Checker, index: usize, section: u32) -> Option<FunctionView> {
        let (name, decoded) = (crate::text(checker.program.functions[index].name), checker.decoded(index).ok()?);
        let context = checker.context(index, &decoded);
        Some(FunctionView { name, decoded, section, context, liveness: OnceCell::new(), waits: OnceCell::new() })
    }

    pub fn liveness(&self) -> &Liveness {
        self.liveness.get_or_init(|| self.context.liveness(&self.decoded))
    }

    pub fn waits(&self) -> &Waits {
        self.waits.get_or_init(|| self.context.waits(&self.decoded))
    }
}

impl Made<'_> {
    pub fn is_reached(&self) -> bool {
        self.function.decoded.block_of(self.node).is_reached
    }
}

impl Unit {
    /// The instructions that some lines of a text make, by function and address. Padding is left out.
    pub fn made_by(&self, text: &Text, lines: Range<usize>) -> Vec<Made<'_>> {
        let Some(map) = &self.assembly.source_map else { return Vec::new() };
        let names: Vec<&str> =
            self.by_name.iter().filter(|it| it.1.identity == text.identity).map(|it| &it.0[..]).collect();
        let mut wanted = Vec::new();
        for (index, (section, addresses, _)) in self.functions.all.iter().enumerate() {
            let Some(&section) = self.functions.sections.get(section) else { continue };
            let statements = map.statements(section);
            let [first, end] =
                [addresses.start, addresses.end].map(|at| statements.partition_point(|it| it.addresses.start < at));
            for statement in statements[first..end].iter().filter(|it| !it.is_padding) {
                let own = map.lines_of(statement).map(|(name, line)| (name, (line as usize).wrapping_sub(1)));
                let own = own.filter(|(name, line)| lines.contains(line) && names.contains(name));
                wanted.extend(own.map(|(_, line)| (index, section, line, &statement.addresses)));
            }
        }
        let view = |index: usize| &self.functions.all[index].2;
        if wanted.iter().any(|it| view(it.0).get().is_none()) {
            self.look_at_object(|checker, _| {
                wanted.iter().for_each(|it| _ = view(it.0).get_or_init(|| FunctionView::of(checker, it.0, it.1)));
                Ok(())
            });
        }
        let mut made = Vec::new();
        for (index, _, line, addresses) in wanted {
            let Some(Some(function)) = view(index).get() else { continue };
            let [first, end] =
                [addresses.start, addresses.end].map(|at| function.decoded.nodes.partition_point(|it| it.address < at));
            made.extend((first..end).map(|node| Made { line, function, node }));
        }
        made
    }

    /// The line of an instruction, and then those of the calls and inclusions that led to it.
    pub fn lines_of(&self, function: &FunctionView, node: usize) -> Vec<(&Arc<Text>, usize)> {
        let Some(map) = &self.assembly.source_map else { return Vec::new() };
        let (statements, address) = (map.statements(function.section), function.decoded.nodes[node].address);
        let statement: Option<&MappedStatement> =
            statements[..statements.partition_point(|it| it.addresses.start <= address)].last();
        let lines = statement.into_iter().flat_map(|statement| map.lines_of(statement));
        lines.filter_map(|(name, line)| Some((self.by_name.get(name)?, (line as usize).checked_sub(1)?))).collect()
    }
}

impl Document<'_> {
    /// The counts for those of some lines where they change, or where a block starts. There are none while the source
    /// has errors, since a wrong line may be the one that reads a register.
    pub fn live_counts(&self, lines: Range<usize>) -> Vec<LiveCounts> {
        let mut by_line = BTreeMap::<usize, (Pressure, bool)>::new();
        let made = if self.unit.has_errors() { Vec::new() } else { self.unit.made_by(self.text, lines) };
        for Made { line, function, node } in
            made.into_iter().filter(|it| it.is_reached() && it.function.liveness().is_complete)
        {
            let (most, starts_block) = by_line.entry(line).or_default();
            *most = most.max(function.liveness().pressures[node]);
            *starts_block |= function.decoded.block_of(node).nodes.start == node;
        }
        let mut last = None;
        let shown =
            by_line.into_iter().filter(|&(_, (most, starts_block))| last.replace(most) != Some(most) || starts_block);
        shown.map(|(line, (Pressure { vgprs, agprs, sgprs }, _))| LiveCounts { line, vgprs, agprs, sgprs }).collect()
    }
}
