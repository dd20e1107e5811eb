//! What one pass over a function finds.

use foldhash::HashMap;
use gfxasm_isa::{Flow, Instruction, Isa, Trait};

use crate::Starts;
use crate::addresses::{Reference, Tracker};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The address of each branch or call that names a label, and that of the label.
    pub branches: Vec<(u64, u64)>,
    /// In the order of their last instructions.
    pub references: Vec<Reference>,
    /// Whether the program counter is used in some way that is not among the references.
    pub computes_addresses: bool,
    /// The addresses from which another operand of `s_set_vgpr_msb` is in force. It is 0 at the start.
    pub banks: Vec<(u64, u8)>,
    pub starts: Starts,
    /// The size without the padding at the end.
    pub size: usize,
    /// Whether the last instruction before the padding goes on to the next.
    pub falls_through: bool,
}

/// Each instruction of `code` with its offset, or the bytes that are none.
pub fn instructions<'a>(isa: &'a Isa, code: &'a [u8]) -> impl Iterator<Item = (usize, Result<Instruction, &'a [u8]>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (offset, rest) = (at, code.get(at..).filter(|rest| !rest.is_empty())?);
        let decoded = isa.decode(rest).map_err(|unknown| &rest[..unknown.len.clamp(1, rest.len())]);
        at += decoded.as_ref().map_or_else(|bytes| bytes.len(), Instruction::size);
        Some((offset, decoded))
    })
}

/// Whether this word is one with which compilers and linkers fill gaps.
pub(crate) fn is_padding(isa: &Isa, word: [u8; 4]) -> bool {
    let fills =
        |found: Instruction| found.has(Trait::CodeEnd) || (found.has(Trait::Nop) && found.immediate() == Some(0));
    word == [0; 4] || isa.decode(&word).is_ok_and(fills)
}

impl Facts {
    /// Reads `code`, which lies at `address`, and shows each instruction to `visit`. If `may_be_padded`, it stops
    /// before the padding at the end.
    pub fn of(isa: &Isa, address: u64, code: &[u8], may_be_padded: bool, mut visit: impl FnMut(&Instruction)) -> Facts {
        let mut last = None;
        let is_filler = |word: &&[u8; 4]| last.replace(**word) == Some(**word) || is_padding(isa, **word);
        let (words, rest) = code.as_chunks();
        let padding =
            if may_be_padded && rest.is_empty() { words.iter().rev().take_while(is_filler).count() } else { 0 };
        let padding_start = code.len() - 4 * padding;

        let (mut facts, mut tracker) = (Facts::default(), Tracker::default());
        let mut starts = Starts::for_code(code.len());
        let (mut bank, mut banks_at_labels) = (0, HashMap::default());
        while facts.size < padding_start {
            let (offset, at) = (facts.size, address.wrapping_add(facts.size as u64));
            starts.add(offset);
            let instruction = match isa.decode(&code[offset..]) {
                Ok(instruction) => instruction,
                Err(unknown) => {
                    (facts.size, facts.falls_through) = (code.len().min(offset + unknown.len.max(4)), true);
                    tracker.stop();
                    continue;
                }
            };
            visit(&instruction);
            facts.size = offset + instruction.size();
            if !tracker.is_idle() {
                tracker.step(&instruction, at);
            }
            let (flow, next, old_bank) = (instruction.flow(), address.wrapping_add(facts.size as u64), bank);
            facts.falls_through =
                matches!(flow, Flow::Next | Flow::ConditionalBranch | Flow::Call | Flow::IndirectCall);
            match flow {
                Flow::Next if instruction.has(Trait::GetPc) => tracker.start(&instruction, at),
                Flow::Next if instruction.has(Trait::SetVgprMsb) => bank = instruction.immediate().unwrap_or(0) as u8,
                Flow::Next => continue,
                Flow::RelativeBranch => tracker.jump_by(&instruction, at),
                _ => {}
            }
            if let Some(distance) = instruction.branch_distance() {
                facts.branches.push((at, at.wrapping_add_signed(distance)));
                if bank != 0 {
                    banks_at_labels.entry(at.wrapping_add_signed(distance)).or_insert(bank);
                }
            }
            if !facts.falls_through {
                bank = banks_at_labels.get(&next).copied().unwrap_or(0);
            }
            if bank != old_bank {
                facts.banks.push((next, bank));
            }
        }
        tracker.stop();
        starts.add(facts.size.next_multiple_of(4));
        Facts { starts, references: tracker.references, computes_addresses: tracker.has_lost_track, ..facts }
    }

    /// The operand of the `s_set_vgpr_msb` in force for the instruction at `address`.
    pub fn bank_at(&self, address: u64) -> u8 {
        self.banks[..self.banks.partition_point(|&(start, _)| start <= address)].last().map_or(0, |&(_, bank)| bank)
    }
}
