//! The control flow of a source, in terms that added lines do not change.
//!
//! An address is told by the statement that it leads to, counting neither the added lines nor padding. So a branch to a
//! label has the same outline after an insertion, and one to `label+8` that now lands elsewhere has not.

use std::collections::HashMap;
use std::ops::Range;

use gfxasm_codeobj::consts::SHT_REL;
use gfxasm_codeobj::{ElfSection, Place, RelocationKind};
use gfxasm_flow::{Exit, Function, Graph};
use gfxasm_isa::Operation;

use super::Refusal;
use crate::Checker;
use crate::source::LineFinder;

pub const COMPUTED: Refusal = "--fix adds nothing here: the code computes an address that no label follows";

#[derive(Default)]
pub struct FlowOutline {
    /// Where each branch, address, relocation and symbol leads: a section, a statement and an offset in that.
    targets: Vec<[u64; 3]>,
    /// For each function, whether an address that is not known may lead into it, as into a table of fixed stride.
    pub pinned: Vec<bool>,
    /// The distances in and between the pinned functions.
    distances: Vec<u64>,
    /// For each function, how many instructions are reached, apart from added ones and those that do nothing.
    reached: Vec<usize>,
}

/// The statements of one section of code.
#[derive(Default)]
struct Statements {
    /// Neither added nor padding.
    lasting: Vec<Range<u64>>,
    added: Vec<u64>,
    size: u64,
}

impl Statements {
    fn first_after(&self, address: u64) -> usize {
        self.lasting.partition_point(|statement| statement.end <= address)
    }
}

/// Whether a path leaves the function for a place that is not known.
fn escapes(function: &Function, graph: &Graph) -> bool {
    graph.blocks.iter().filter(|block| block.is_reached).any(|block| match block.exit {
        Exit::Indirect => !block.is_return() || function.entry.is_some() || !function.facts().references.is_empty(),
        exit => exit == Exit::Call && block.target.is_none(),
    })
}

impl FlowOutline {
    /// `new_lines` are the stretches of the source that were added, in order.
    pub fn of(checker: &Checker, lines: &LineFinder, new_lines: &[Range<usize>]) -> FlowOutline {
        let (elf, functions) = (&checker.summary.elf, &checker.program.functions);
        let is_new = |offset| {
            new_lines.get(new_lines.partition_point(|it| it.end <= offset)).is_some_and(|it| it.start <= offset)
        };
        let statements_of = |section: &ElfSection| {
            let mut all = Statements { size: section.data.len() as u64, ..Statements::default() };
            for statement in lines.statements(section.index).iter().filter(|it| !it.is_padding) {
                match statement.offset.is_some_and(is_new) {
                    true => all.added.push(statement.addresses.start),
                    false => all.lasting.push(statement.addresses.clone()),
                }
            }
            (section.index, all)
        };
        let code: HashMap<u32, Statements> = elf.sections.iter().filter(|it| it.is_code()).map(statements_of).collect();
        let describe = |(section, address): (u32, u64)| {
            let Some(statements) = code.get(&section) else { return [section.into(), 0, address] };
            let index = statements.first_after(address);
            let start = statements.lasting.get(index).map_or(statements.size, |statement| statement.start);
            [section.into(), index as u64, address.saturating_sub(start)]
        };

        let mut outline = FlowOutline { pinned: vec![false; functions.len()], ..FlowOutline::default() };
        let relocated = relocated_addresses(checker);
        let symbols = checker.summary.symbols.iter().filter_map(|symbol| match symbol.place {
            Place::Section(section) if code.contains_key(&section) => Some((section, symbol.value)),
            _ => None,
        });
        outline.targets.extend(relocated.iter().map(|it| it.1).chain(symbols).map(describe));
        let mut any_escapes = false;
        for (index, function) in functions.iter().enumerate() {
            let (facts, section, graph) = (function.facts(), function.section, Graph::of(function).ok());
            let sums =
                facts.references.iter().chain(&facts.offsets).filter(|it| !function.is_unlinked(it.low.address, 8));
            let sums: Vec<(u32, u64)> = sums.map(|sum| (section, sum.target)).collect();
            let jumps = facts.branches.iter().map(|it| it.1).chain(facts.jumps.iter().filter_map(|it| it.1));
            let jumps = jumps.chain(function.preload_entry).map(|target| (section, target));
            outline.targets.extend(jumps.chain(sums.iter().copied()).map(describe));

            let blocks = graph.iter().flat_map(|graph| &graph.blocks).filter(|block| block.is_reached);
            let is_added = |address| code.get(&section).is_some_and(|it| it.added.binary_search(&address).is_ok());
            let reached = blocks.flat_map(|block| function.instructions_in(block.addresses.clone()));
            outline.reached.push(reached.filter(|it| it.1.operation() != Operation::SNop && !is_added(it.0)).count());

            if facts.computes_addresses || graph.is_none_or(|graph| escapes(function, &graph)) {
                any_escapes = true;
                let own = &relocated[relocated.partition_point(|it| it.0 < Some(index))..];
                let own = own.iter().take_while(|it| it.0 == Some(index)).map(|it| it.1);
                // A sum that is only jumped to, such as one of several that a test chooses from, is among the targets.
                let indexed = function.address_uses().map(|uses| uses.indexed);
                let is_base = |sum: &(u32, u64)| {
                    facts.computes_addresses || indexed.as_ref().is_none_or(|it| it.contains(&sum.1))
                };
                for target in sums.into_iter().filter(is_base) {
                    outline.pin(checker, target, true);
                }
                for target in own {
                    outline.pin(checker, target, facts.computes_addresses);
                }
            }
            if facts.computes_addresses {
                // Nothing enters another kernel, but the address may lead to any other code around.
                outline.pinned[index] = true;
                for (other, it) in
                    functions.iter().enumerate().filter(|it| it.1.section == section && it.1.entry.is_none())
                {
                    outline.pinned[other] = true;
                    outline.distances.push(it.address.wrapping_sub(function.address));
                }
            }
        }
        // An address in data may be the base of a table for any function.
        for (_, target) in relocated.iter().filter(|it| it.0.is_none() && any_escapes) {
            outline.pin(checker, *target, false);
        }
        for (function, _) in functions.iter().zip(&outline.pinned).filter(|it| *it.1) {
            let Some(statements) = code.get(&function.section) else { continue };
            let inside = statements.first_after(function.address)..statements.first_after(function.addresses().end);
            outline
                .distances
                .extend(statements.lasting[inside].iter().map(|it| it.start.wrapping_sub(function.address)));
        }
        outline
    }

    /// Pins the function around an address that may be the base of a table. Unless `is_indexed`, the start of a
    /// named function is only that.
    fn pin(&mut self, checker: &Checker, (section, address): (u32, u64), is_indexed: bool) {
        if let Some(index) = checker.program.function_at(section, address) {
            let function = &checker.program.functions[index];
            self.pinned[index] |= is_indexed || address != function.address || function.name.is_empty();
        }
    }

    /// Whether an edited source, with the outline `after`, goes the same ways.
    pub fn admits(&self, after: &FlowOutline) -> Result<(), Refusal> {
        if self.targets != after.targets {
            Err("--fix adds nothing here: a branch or an address with a numeric offset would lead elsewhere")
        } else if self.distances != after.distances {
            Err(COMPUTED)
        } else if self.reached != after.reached {
            Err(
                "--fix adds nothing here: other instructions would run, since a size or padding does not follow the code",
            )
        } else {
            Ok(())
        }
    }
}

/// What each relocation of the loaded sections comes to, as a section and an address, with the function that holds it.
/// They are in the order of those. The section is 0 for a symbol outside the file.
fn relocated_addresses(checker: &Checker) -> Vec<(Option<usize>, (u32, u64))> {
    let (elf, program, mut all) = (&checker.summary.elf, &checker.program, Vec::new());
    for table in &elf.sections {
        let Some(home) = elf.section(table.info).filter(|home| home.is_allocated()) else { continue };
        for relocation in table.relocations() {
            let (place, holder) = (relocation.offset, program.function_at(home.index, relocation.offset));
            let Some(symbol) = checker.summary.symbols.get(relocation.symbol as usize) else { continue };
            let stored =
                home.data.get(place as usize..).and_then(<[u8]>::first_chunk).filter(|_| table.kind == SHT_REL);
            let addend = stored.map_or(relocation.addend, |word| i32::from_le_bytes(*word).into());
            let mut address = symbol.value.wrapping_add_signed(addend);
            if relocation.kind.is_pc_relative() && relocation.kind != RelocationKind::REL16 {
                // The literal counts from its own place, and is added to the program counter of an earlier one. In
                // data, it counts from a base that does not move.
                let Some(function) = holder.map(|index| &program.functions[index]) else { continue };
                let holds = |start: u64| start.wrapping_add(4) == place;
                let mut sums = function.facts().references.iter();
                let sum = sums.find(|sum| holds(sum.low.address) || sum.high.is_some_and(|high| holds(high.address)));
                address = address.wrapping_add(sum.map_or(place, |sum| sum.anchor)).wrapping_sub(place);
            }
            all.push((holder, (if let Place::Section(section) = symbol.place { section } else { 0 }, address)));
        }
    }
    all.sort_by_key(|it| it.0);
    all
}
