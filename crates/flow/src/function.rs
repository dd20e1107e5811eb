//! A function, and what one pass over its instructions finds.

use std::ops::Range;

use gfxasm_isa::{Flow, Instruction, Isa, Operation, RegisterFile, Registers, Value};

use crate::banks::bank_set_with_mode;
use crate::{Banks, Graph, RETURN_ADDRESS, Reference, Starts, Unlinked};

/// A function, or code that no symbol covers. One without a size runs to the next, less its padding.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Empty if no symbol starts it.
    pub name: &'a [u8],
    pub section: u32,
    /// All of the section that it lies in.
    pub section_addresses: Range<u64>,
    pub address: u64,
    pub code: &'a [u8],
    /// Its index among the file's kernels and shaders, if it is one.
    pub entry: Option<usize>,
    /// For a kernel with preloaded arguments, where it starts if the firmware has loaded them.
    pub preload_entry: Option<u64>,
    /// In the wave size of its descriptor or metadata, or else that of its callers.
    pub isa: Isa,
    /// In order. What the bytes there say means nothing.
    pub unlinked: Vec<Unlinked>,
    pub facts: Facts,
}

/// All lists are in the order of their addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The address of each branch or call that names a label, and that of the label.
    pub branches: Vec<(u64, u64)>,
    /// The address of each jump or call through registers whose target is known. It has none if it never runs.
    pub jumps: Vec<(u64, Option<u64>)>,
    /// The sums of the program counter and a constant.
    pub references: Vec<Reference>,
    /// The sums of a constant and the target of another sum. They are looked for only where they may lead to code.
    pub offsets: Vec<Reference>,
    /// Whether the code relies on the layout in some way that these do not show.
    pub computes_addresses: bool,
    /// Whether it jumps or calls through registers to where it is not known, other than to return.
    pub has_unknown_jump: bool,
    pub banks: Banks,
    pub starts: Starts,
    /// Whether the last instruction before the padding goes on to the next.
    pub falls_through: bool,
    /// The runs of bytes that are no instruction.
    pub(crate) undecoded: Vec<Range<u64>>,
    /// The address after each instruction that ends a block and is not among `branches`.
    pub(crate) block_ends: Vec<u64>,
}

/// The first register that a jump or call names: where a call puts the return address, and a return finds it.
pub(crate) fn link_of(instruction: &Instruction) -> Option<u16> {
    match instruction.operands().next()?.value {
        Value::Registers(Registers { file: RegisterFile::Scalar, first, .. }) => Some(first),
        _ => None,
    }
}

fn is_padding(instruction: &Instruction) -> bool {
    let operation = instruction.operation();
    operation == Operation::SCodeEnd || (operation == Operation::SNop && instruction.immediate() == Some(0))
}

/// The bytes at the end of `code` that look like what compilers and linkers fill gaps with.
fn padding_size(isa: &Isa, code: &[u8]) -> usize {
    let mut last = None;
    let is_filler = |&&word: &&[u8; 4]| {
        last.replace(word) == Some(word) || word == [0; 4] || isa.decode(&word).is_ok_and(|it| is_padding(&it))
    };
    let (words, rest) = code.as_chunks();
    if rest.is_empty() { 4 * words.iter().rev().take_while(is_filler).count() } else { 0 }
}

impl<'a> Function<'a> {
    /// Bare code that lies at `address`.
    pub fn of_code(isa: Isa, address: u64, code: &'a [u8]) -> Function<'a> {
        let mut function = Function::unread(isa.with_halves(true), address, code);
        function.read(false, |_| {});
        function
    }

    /// One without a name, and as yet without facts.
    pub(crate) fn unread(isa: Isa, address: u64, code: &'a [u8]) -> Function<'a> {
        let end = address.saturating_add(code.len() as u64);
        Function {
            name: &[],
            section: 0,
            section_addresses: address..end,
            address,
            code: &code[..(end - address) as usize],
            entry: None,
            preload_entry: None,
            isa,
            unlinked: Vec::new(),
            facts: Facts::default(),
        }
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.code.len() as u64
    }

    /// The instructions from one that starts at `addresses.start`, up to the first bytes that are none.
    #[inline]
    pub fn instructions_in(&self, mut addresses: Range<u64>) -> impl Iterator<Item = (u64, Instruction)> {
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let address = addresses.clone().next()?;
                let instruction =
                    self.isa.decode(self.code.get(address.checked_sub(self.address)? as usize..)?).ok()?;
                addresses.start += instruction.size() as u64;
                Some((address, instruction))
            },
        )
    }

    /// The offset of [`Function::preload_entry`], if an instruction starts there.
    pub fn preload_offset(&self) -> Option<usize> {
        let offset = (self.preload_entry.filter(|entry| self.addresses().contains(entry))? - self.address) as usize;
        self.facts.starts.contains(offset).then_some(offset)
    }

    pub fn instruction_at(&self, address: u64) -> Option<Instruction> {
        Some(self.instructions_in(address..u64::MAX).next()?.1)
    }

    /// Whether linking will change any of `size` bytes at an address.
    pub fn is_unlinked(&self, address: u64, size: usize) -> bool {
        let next = self.unlinked.get(self.unlinked.partition_point(|unlinked| unlinked.address < address));
        next.is_some_and(|next| next.address - address < size as u64)
    }

    /// Finds the facts, and shows each instruction to `visit`. If `may_be_padded`, padding is cut off the code's end.
    pub(crate) fn read(&mut self, may_be_padded: bool, mut visit: impl FnMut(&Instruction)) {
        use Operation::{SAdd, SAddCo, SAddkCo, SCselect, SMov, SSub, SSubCo, VReadfirstlane};
        let (isa, code) = (self.isa, self.code);
        let padding_start = code.len() - if may_be_padded { padding_size(&isa, code) } else { 0 };
        let mut facts = Facts { starts: Starts::for_code(code.len()), ..Facts::default() };
        let (mut size, mut bank_settings, mut pc_reads, mut register_jumps) = (0, Vec::new(), Vec::new(), Vec::new());
        let (mut returns, mut sets_link) = (Vec::new(), false);
        while size < padding_start {
            let at = self.address + size as u64;
            facts.starts.add(size);
            let instruction = match isa.decode(&code[size..]) {
                Ok(instruction) => instruction,
                Err(unknown) => {
                    (size, facts.falls_through) = (code.len().min(size + unknown.len.max(4)), true);
                    let start = facts.undecoded.pop_if(|run| run.end == at).map_or(at, |run| run.start);
                    facts.undecoded.push(start..self.address + size as u64);
                    continue;
                }
            };
            visit(&instruction);
            size += instruction.size();
            let (flow, next) = (instruction.flow(), self.address + size as u64);
            facts.falls_through =
                matches!(flow, Flow::Next | Flow::ConditionalBranch | Flow::Call | Flow::IndirectCall);
            match instruction.operation() {
                Operation::SGetPc | Operation::SAddPc | Operation::SCall => pc_reads.push(at),
                Operation::SSetVgprMsb => bank_settings.push((next, instruction.immediate().unwrap_or(0) as u8)),
                Operation::SSetreg => bank_settings.extend(bank_set_with_mode(&instruction).map(|bank| (next, bank))),
                // A sum, or a copy of one, in the registers of the return address may make a return something else.
                SAddCo | SAddkCo | SSubCo | SAdd | SSub | SMov | SCselect | VReadfirstlane if self.entry.is_none() => {
                    sets_link |= link_of(&instruction) == Some(RETURN_ADDRESS)
                }
                _ => {}
            }
            if flow == Flow::Next {
                continue;
            } else if let Some(distance) = instruction.branch_distance() {
                facts.branches.push((at, at.wrapping_add_signed(distance)));
            } else {
                facts.block_ends.push(next);
                let is_return = flow == Flow::IndirectBranch && link_of(&instruction) == Some(RETURN_ADDRESS);
                match flow {
                    Flow::End => {}
                    _ if is_return && self.entry.is_none() => returns.push(at),
                    _ => register_jumps.push(at),
                }
            }
        }
        facts.starts.add(size.next_multiple_of(4));
        (self.code, self.facts) = (&code[..size], facts);
        if sets_link {
            register_jumps.extend(returns);
            register_jumps.sort_unstable();
        }
        if !pc_reads.is_empty() || !register_jumps.is_empty() {
            self.follow_addresses(&pc_reads, &register_jumps);
        }
        if !bank_settings.is_empty() {
            // A function too large for a graph is taken to run straight through.
            self.facts.banks = match Graph::of(self) {
                Ok(graph) => Banks::along(&graph, &bank_settings),
                Err(_) => Banks { changes: bank_settings },
            };
        }
    }
}
