//! The VGPR banks of gfx1250. `s_set_vgpr_msb` chooses them for all that runs after it, so they follow the paths.

use std::collections::BTreeMap;

use gfxasm_codeobj::Elf;
use gfxasm_isa::{Instruction, Isa};

use crate::{Analysis, Function, Graph, Lattice, Point, Program};

/// The operand of the `s_set_vgpr_msb` in force at each address. Where paths disagree, the first to get there counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Banks {
    /// The addresses from which another operand is in force, in order. It is 0 before the first.
    pub changes: Vec<(u64, u8)>,
}

/// None until a path arrives. A block to which none leads starts with 0.
impl Lattice for Option<u8> {
    fn join(&mut self, other: &Option<u8>) -> bool {
        let is_first = self.is_none();
        *self = self.or(*other);
        is_first
    }
}

struct BankFlow<'a> {
    graph: &'a Graph,
    /// The end of each `s_set_vgpr_msb`, with its operand.
    settings: &'a [(u64, u8)],
}

impl BankFlow<'_> {
    fn settings_in(&self, block: usize) -> &[(u64, u8)] {
        let addresses = &self.graph.blocks[block].addresses;
        let up_to = |address| self.settings.partition_point(|&(end, _)| end <= address);
        &self.settings[up_to(addresses.start)..up_to(addresses.end)]
    }
}

impl Analysis for BankFlow<'_> {
    type State = Option<u8>;

    fn cross(&mut self, block: usize, bank: &mut Option<u8>) {
        *bank = Some(self.settings_in(block).last().map_or(bank.unwrap_or(0), |&(_, last)| last));
    }

    fn leave(&mut self, graph: &Graph, from: Point, bank: &Option<u8>, mut send: impl FnMut(Point, &Option<u8>)) {
        let successors = graph.blocks[from.block].successors.iter().copied();
        successors.chain(graph.past_undecoded(from.block)).for_each(|block| send(Point { block, ..from }, bank));
    }
}

fn has_banks(isa: Isa) -> bool {
    isa.processor().is_gfx12_5()
}

/// The banks are also eight bits of the MODE register, with those of the destination lowest and not highest. gfx1250
/// takes them from their place in the constant of any `s_setreg_imm32_b32` of MODE, whichever bits that names.
pub fn bank_set_with_mode(instruction: &Instruction) -> Option<u8> {
    const BITS: std::ops::Range<u32> = 12..20;
    let constant = *instruction.words().get(1).filter(|_| has_banks(*instruction.isa()))?;
    let field = instruction.field_of("HW_REG_WAVE_MODE")?;
    let mode = match instruction.isa().processor().version().stepping {
        0 => constant,
        _ => (field.offset <= BITS.start && BITS.end <= field.bits().end).then(|| constant << field.offset)?,
    };
    Some(((mode >> BITS.start) as u8).rotate_right(2))
}

impl Banks {
    /// For each section of code in a file, by its number. These count offsets in the section, and not addresses.
    pub fn of_sections(elf: &Elf, isa: Isa) -> BTreeMap<u32, Banks> {
        let mut sections = BTreeMap::<u32, Banks>::new();
        let program = has_banks(isa).then(|| Program::of(elf, &elf.symbols().unwrap_or_default(), isa, 1));
        for function in program.iter().flat_map(|program| &program.functions) {
            let (banks, end) = (sections.entry(function.section).or_default(), function.addresses().end);
            for &(address, bank) in function.facts().banks.changes.iter().chain([&(end, 0)]) {
                banks.change(address - function.section_addresses.start, bank);
            }
        }
        sections
    }

    /// For bare code that lies at `address`. On a processor without banks the code is not read.
    pub fn of_code(isa: Isa, address: u64, code: &[u8]) -> Banks {
        if has_banks(isa) { Function::of_code(isa, address, code).facts().banks.clone() } else { Banks::default() }
    }

    pub(crate) fn along(graph: &Graph, settings: &[(u64, u8)]) -> Banks {
        let (mut flow, mut banks) = (BankFlow { graph, settings }, Banks::default());
        let seeds = (0..graph.blocks.len()).map(|block| (block, graph.entries.contains(&block).then_some(0)));
        for arrival in graph.solve(&mut flow, seeds).arrivals.iter().flatten() {
            let block = arrival.point.block;
            banks.change(graph.blocks[block].addresses.start, arrival.state.unwrap_or(0));
            flow.settings_in(block).iter().for_each(|&(address, bank)| banks.change(address, bank));
        }
        banks
    }

    /// Addresses come in order. Of two changes at one address the later counts.
    fn change(&mut self, address: u64, bank: u8) {
        self.changes.pop_if(|last| last.0 == address);
        if self.changes.last().map_or(0, |last| last.1) != bank {
            self.changes.push((address, bank));
        }
    }

    /// For the instruction at `address`.
    #[inline]
    pub fn at(&self, address: u64) -> u8 {
        self.changes[..self.changes.partition_point(|change| change.0 <= address)].last().map_or(0, |change| change.1)
    }
}
