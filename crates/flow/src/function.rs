//! A function, and what one pass over its instructions finds.

use std::ops::Range;
use std::sync::OnceLock;

use gfxasm_isa::schema::Bits;
use gfxasm_isa::{Flow, Instruction, Isa, LabelField, Operation, RegisterFile, Registers, Skimmer, Value};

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
    pub(crate) known_facts: OnceLock<Facts>,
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

/// A kind of instruction that adds nothing to the facts but a plain branch, so that only the first need be decoded.
pub(crate) struct QuietKind {
    /// How many have been passed over.
    pub count: u64,
    pub first: Instruction,
    label: Option<LabelField>,
}

/// The quiet kinds that have been met. They depend on the wave size, and on whether the function is a kernel.
#[derive(Default)]
pub(crate) struct QuietKinds(Vec<(bool, Skimmer<QuietKind>)>);

impl QuietKinds {
    fn of(&mut self, function: &Function) -> &mut Skimmer<QuietKind> {
        let is_kernel = function.entry.is_some();
        let known =
            self.0.iter().position(|(of_kernels, kinds)| (*of_kernels, kinds.isa()) == (is_kernel, function.isa));
        let index = known.unwrap_or(self.0.len());
        self.0.extend(known.is_none().then(|| (is_kernel, Skimmer::new(function.isa))));
        &mut self.0[index].1
    }

    pub fn all(&self) -> impl Iterator<Item = &QuietKind> {
        self.0.iter().flat_map(|(_, kinds)| kinds.values())
    }
}

/// Adds the facts of the quiet instructions from offset `at` on, and gives the offset after them.
#[inline(never)]
fn pass_quiet(quiet: &mut Skimmer<QuietKind>, (address, code): (u64, &[u8]), at: usize, facts: &mut Facts) -> usize {
    let (mut rest, mut after_jump) = (&code[at..], None);
    while let Some(head) = rest.first_chunk().copied().map(u128::from_le_bytes)
        && let Some((size, kind)) = quiet.skim(head)
    {
        let offset = code.len() - rest.len();
        facts.starts.add(offset);
        (kind.count, rest) = (kind.count + 1, &rest[size..]);
        if let Some(label) = kind.label {
            std::hint::cold_path();
            let from = address + offset as u64;
            facts.branches.push((from, from.wrapping_add_signed(label.distance(&Bits::from_head(head)))));
            after_jump = (kind.first.flow() == Flow::Branch).then_some(offset + size);
        }
    }
    let end = code.len() - rest.len();
    if end > at {
        facts.falls_through = after_jump != Some(end);
    }
    end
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
        Function::unread(isa.with_halves(true), address, code)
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
            known_facts: OnceLock::new(),
        }
    }

    /// The first call reads the code, unless something else has.
    #[inline]
    pub fn facts(&self) -> &Facts {
        self.known_facts.get_or_init(|| self.find_facts(self.code.len(), None, |_, _| {}).0)
    }

    pub(crate) fn facts_mut(&mut self) -> &mut Facts {
        self.facts();
        self.known_facts.get_mut().expect("they have just been found")
    }

    /// Shows `visit` each instruction with its address. If the facts are not known, this pass finds them.
    #[inline]
    pub(crate) fn each_instruction(&self, visit: impl FnMut(u64, &Instruction)) {
        let mut visit = Some(visit);
        let facts =
            self.known_facts.get_or_init(|| self.find_facts(self.code.len(), None, visit.take().expect("once")).0);
        let Some(mut visit) = visit else { return };
        for offset in facts.starts.from(0).take_while(|&offset| offset < self.code.len()) {
            if let Ok(instruction) = self.isa.decode(&self.code[offset..]) {
                visit(self.address + offset as u64, &instruction);
            }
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
        self.facts().starts.contains(offset).then_some(offset)
    }

    pub fn instruction_at(&self, address: u64) -> Option<Instruction> {
        Some(self.instructions_in(address..u64::MAX).next()?.1)
    }

    /// Whether linking will change any of `size` bytes at an address.
    pub fn is_unlinked(&self, address: u64, size: usize) -> bool {
        let next = self.unlinked.get(self.unlinked.partition_point(|unlinked| unlinked.address < address));
        next.is_some_and(|next| next.address - address < size as u64)
    }

    /// Finds the facts now, and shows each instruction to `visit` or counts it in `quiet`. If `may_be_padded`,
    /// padding is cut off the code's end.
    pub(crate) fn read(&mut self, may_be_padded: bool, quiet: &mut QuietKinds, mut visit: impl FnMut(&Instruction)) {
        let padding = if may_be_padded { padding_size(&self.isa, self.code) } else { 0 };
        let (facts, size) =
            self.find_facts(self.code.len() - padding, Some(quiet.of(self)), |_, instruction| visit(instruction));
        (self.code, self.known_facts) = (&self.code[..size], facts.into());
    }

    /// The facts of the instructions that start before `padding_start`, and where the last of those ends.
    fn find_facts(
        &self,
        padding_start: usize,
        mut quiet: Option<&mut Skimmer<QuietKind>>,
        mut visit: impl FnMut(u64, &Instruction),
    ) -> (Facts, usize) {
        use Operation::{SAdd, SAddCo, SAddkCo, SCselect, SMov, SSub, SSubCo, VReadfirstlane};
        let (isa, code) = (self.isa, self.code);
        let mut facts = Facts { starts: Starts::for_code(code.len()), ..Facts::default() };
        let (mut size, mut bank_settings, mut pc_reads, mut register_jumps) = (0, Vec::new(), Vec::new(), Vec::new());
        let (mut returns, mut sets_link) = (Vec::new(), false);
        while size < padding_start {
            if let Some(quiet) = &mut quiet {
                size = pass_quiet(quiet, (self.address, &code[..padding_start]), size, &mut facts);
                if size == padding_start {
                    break;
                }
            }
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
            visit(at, &instruction);
            size += instruction.size();
            let (flow, next) = (instruction.flow(), self.address + size as u64);
            facts.falls_through =
                matches!(flow, Flow::Next | Flow::ConditionalBranch | Flow::Call | Flow::IndirectCall);
            let operation = instruction.operation();
            let reads_pc = matches!(operation, Operation::SGetPc | Operation::SAddPc | Operation::SCall);
            // A sum, or a copy of one, in the registers of the return address may make a return something else.
            let may_set_link = self.entry.is_none()
                && matches!(operation, SAddCo | SAddkCo | SSubCo | SAdd | SSub | SMov | SCselect | VReadfirstlane);
            let may_set_banks = matches!(operation, Operation::SSetVgprMsb | Operation::SSetreg);
            if flow == Flow::Next && !(reads_pc | may_set_link | may_set_banks) {
                if let Some(quiet) = &mut quiet
                    && let Some(first) = self.instruction_at(at)
                {
                    quiet.learn(&first, QuietKind { count: 0, first, label: None });
                }
                continue;
            }
            // These few are decoded again. Lending the first to a call would put every instruction on the stack, in
            // pieces that stall the copy which `visit` makes.
            let Some(instruction) = self.instruction_at(at) else { continue };
            match operation {
                _ if reads_pc => pc_reads.push(at),
                Operation::SSetVgprMsb => bank_settings.push((next, instruction.immediate().unwrap_or(0) as u8)),
                Operation::SSetreg => bank_settings.extend(bank_set_with_mode(&instruction).map(|bank| (next, bank))),
                _ => sets_link |= may_set_link && link_of(&instruction) == Some(RETURN_ADDRESS),
            }
            if flow == Flow::Next {
                continue;
            } else if let Some(label) = instruction.label_field() {
                facts.branches.push((at, at.wrapping_add_signed(label.distance(instruction.bits()))));
                if let Some(quiet) = quiet.as_mut().filter(|_| flow != Flow::Call) {
                    quiet.learn(&instruction, QuietKind { count: 0, first: instruction, label: Some(label) });
                }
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
        if sets_link {
            register_jumps.extend(returns);
            register_jumps.sort_unstable();
        }
        let has_addresses = !pc_reads.is_empty() || !register_jumps.is_empty();
        if !has_addresses && bank_settings.is_empty() {
            return (facts, size);
        }
        // The other facts need a graph, which is made from those so far.
        let unlinked = self.unlinked.clone();
        let section_addresses = self.section_addresses.clone();
        let mut draft =
            Function { code: &code[..size], known_facts: facts.into(), unlinked, section_addresses, ..*self };
        if has_addresses {
            draft.follow_addresses(&pc_reads, &register_jumps);
        }
        if !bank_settings.is_empty() {
            // A function too large for a graph is taken to run straight through.
            draft.facts_mut().banks = match Graph::of(&draft) {
                Ok(graph) => Banks::along(&graph, &bank_settings),
                Err(_) => Banks { changes: bank_settings },
            };
        }
        (std::mem::take(draft.facts_mut()), size)
    }
}
