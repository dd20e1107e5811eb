//! Instructions that differ only in their numbers. Code has few such patterns, even where no instruction comes twice.
//! [`Node::pattern`](crate::Node::pattern) says what one leaves out.
//!
//! How many operands the next instruction has cannot be predicted, so all lists here are padded to whole groups, and
//! nearly every instruction has one group of each.

use std::ops::Range;

use foldhash::HashMap;
use gfxasm_isa::schema::{Bit, Bits, CodeBits, Kind, Slot};
use gfxasm_isa::{Access, Form, Half, Instruction, SCC, Unit, code};
use gfxasm_target::Wave;

use crate::Node;
use crate::footprint::{FoldedRun, Footprint};

/// No operand that starts below this reaches a register with a second use.
const LOW_SGPRS: u16 = 64;
/// The end of the inline integers.
const INTEGERS_END: u16 = code::MINUS_ONE + 16;
/// Of the modifiers of an access to memory, only offsets are so wide.
const OFFSET_WIDTH: u8 = 8;
/// The most words that an instruction has.
const WORDS: usize = 5;

/// The numbers of so many operands are left out. Those of any others are a part of the pattern.
const OPERANDS: usize = 2 * OPERAND_GROUP;
const OPERAND_GROUP: usize = 4;
const ACCESS_GROUP: usize = 6;
/// So many instructions go through each step together. One instruction's steps wait for each other, and are too long
/// for the processor to start on the next meanwhile.
const BATCH: usize = 32;

/// For each code of an operand, the bits that a pattern may leave out. The eighth marks an integer.
static LEFT_OUT: [u8; 1024] = {
    let (mut table, mut code) = ([0; 1024], 0);
    while (code as usize) < table.len() {
        table[code as usize] = match code {
            ..LOW_SGPRS | code::VECTOR.. => 0xff,
            code::ZERO..INTEGERS_END => 0x7f,
            _ => 0,
        };
        code += 1;
    }
    table
};

/// The words less all that may be left out, the mode, and a byte for each operand with what it does not leave out.
type Key = (u64, u64, u64, u64);

/// An instruction taken apart.
#[derive(Clone, Copy, Default)]
struct Split {
    key: Key,
    /// A byte for each operand, with what the key leaves out of the number of its first register.
    numbers: u64,
}

impl Split {
    #[inline(always)]
    fn number(&self, place: usize) -> u8 {
        (self.numbers >> (8 * place)) as u8
    }
}

/// Where an operand has its code. The default is no operand's.
#[derive(Clone, Copy, Debug, Default)]
struct OperandField {
    place: CodeBits,
    base: u16,
    scalar: Bit,
}

/// How the instructions of one shape are taken apart.
#[derive(Clone, Debug)]
struct Stencil {
    kept: [u32; WORDS],
    operands: [OperandField; OPERANDS],
    /// A byte for each operand, with the bits of its code that hold a number.
    numbers: u64,
    /// See [`in_groups`]. It is also false if a bit can turn an operand into a scalar.
    is_short: bool,
}

fn numbered_slots(form: Form) -> impl Iterator<Item = &'static Slot> {
    form.operands().filter(|slot| slot.kind == Kind::Register && slot.field.width > 0).take(OPERANDS)
}

impl Stencil {
    #[cold]
    fn of(form: Form) -> Stencil {
        let (mut kept, mut operands) = (Bits::default(), [OperandField::default(); OPERANDS]);
        kept.0[..usize::from(form.shape().word_count)].fill(u32::MAX);
        let mut numbers = 0;
        for (place, slot) in numbered_slots(form).enumerate() {
            // The eighth bit may choose the half of a register.
            let number = slot.place.mask as u8 & if slot.half.exists() { 0x7f } else { 0xff };
            let scalar = if slot.base >= code::VECTOR { slot.scalar } else { Bit::NONE };
            operands[place] = OperandField { place: slot.place, base: slot.base, scalar };
            numbers |= u64::from(number) << (8 * place);
            kept.set(slot.field, kept.get(slot.field) & !u32::from(number >> slot.shift));
        }
        for slot in form.operands() {
            if slot.kind == Kind::Branch || slot.kind == Kind::Number && form.unit() == Unit::Smem {
                kept.set(slot.field, 0);
            }
            // It is a part of this operand's number too.
            kept.set(slot.opposite.field(), 1);
        }
        if !matches!(form.unit(), Unit::Salu | Unit::Valu) {
            let offsets = form.modifiers().filter(|slot| slot.kind == Kind::Value && slot.field.width >= OFFSET_WIDTH);
            offsets.for_each(|slot| kept.set(slot.field, 0));
        }
        let is_short = numbered_slots(form).count() <= OPERAND_GROUP && operands.iter().all(|it| !it.scalar.exists());
        Stencil { kept: std::array::from_fn(|word| kept.0[word]), operands, numbers, is_short }
    }

    #[inline(always)]
    fn split(&self, instruction: &Instruction, bank: u8) -> Split {
        let (bits, mut values, mut left_out) = (instruction.bits(), 0, 0);
        in_groups(
            self.is_short,
            #[inline(always)]
            |place, is_short| {
                let operand = &self.operands[place];
                let value = operand.place.read(bits);
                let mut code = value + u32::from(operand.base);
                if !is_short && operand.scalar.exists() {
                    code -= u32::from(bits.bit(operand.scalar)) << 8;
                }
                values |= u64::from(value as u8) << (8 * place);
                left_out |= u64::from(LEFT_OUT[code as usize % LEFT_OUT.len()]) << (8 * place);
            },
        );
        let numbers = values & self.numbers;
        let [first, second, third, fourth, fifth] = std::array::from_fn(|at| u64::from(bits.0[at] & self.kept[at]));
        let is_wave64 = instruction.isa().wave() == Wave::Wave64;
        let mode = (instruction.form().shape_number() as u64) << 16 | u64::from(is_wave64) << 8 | u64::from(bank);
        let key = (first | second << 32, third | fourth << 32, fifth | mode << 32, numbers & !left_out);
        Split { key, numbers: numbers & left_out }
    }
}

/// Shows the place of each operand. Nearly all instructions are short, and then that is a constant for `visit` too.
#[inline(always)]
fn in_groups(is_short: bool, mut visit: impl FnMut(usize, bool)) {
    if is_short {
        for place in 0..OPERAND_GROUP {
            visit(place, true);
        }
    } else {
        for place in 0..OPERANDS {
            visit(place, false);
        }
    }
}

/// The registers of an operand, as they would be without its number. The default is for one that has none.
#[derive(Clone, Copy, Debug, Default)]
struct Movable {
    /// Its place among the accesses.
    access: u8,
    /// All ones if it has registers.
    moves: u8,
    run: FoldedRun,
    is_written: bool,
}

#[derive(Clone, Debug)]
struct Pattern {
    /// That of the accesses that are none of `operands`.
    unmoved: Footprint,
    operands: [Movable; OPERANDS],
    /// It has one group of operands and of accesses, and of the operands only the first is written.
    is_short: bool,
    has_halves: bool,
    access_count: u32,
    accesses: [Access; ACCESS_GROUP],
    /// The accesses past the first group, in [`Patterns::accesses`].
    more: Range<u32>,
}

impl Pattern {
    /// Appends the accesses of an instruction of this pattern, and gives its footprint.
    #[inline(always)]
    fn fill_in(&self, split: &Split, all_more: &[Access], accesses: &mut Vec<Access>) -> Footprint {
        let (first, mut footprint) = (accesses.len(), self.unmoved);
        accesses.extend_from_slice(&self.accesses);
        if !self.is_short {
            accesses.extend_from_slice(&all_more[self.more.start as usize..self.more.end as usize]);
        }
        let own = &mut accesses[first..];
        in_groups(
            self.is_short,
            #[inline(always)]
            |place, is_short| {
                let Movable { access, moves, run, is_written } = self.operands[place];
                own[usize::from(access)].registers.first += u16::from(split.number(place) & moves);
                footprint.add(run.moved_by(split.number(place)), is_written & (!is_short || place == 0));
            },
        );
        accesses.truncate(first + self.access_count as usize);
        footprint
    }
}

/// Numbers the patterns of one processor from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    /// By the number of a shape, one more than the index of its stencil.
    stencil_of: Vec<u16>,
    stencils: Vec<Stencil>,
    known: HashMap<Key, u32>,
    patterns: Vec<Pattern>,
    accesses: Vec<Access>,
}

impl Patterns {
    pub fn with_capacity(count: usize) -> Patterns {
        Patterns {
            stencil_of: Vec::new(),
            stencils: Vec::with_capacity(count / 4),
            known: HashMap::with_capacity_and_hasher(count, Default::default()),
            patterns: Vec::with_capacity(count),
            accesses: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.patterns.len()
    }

    /// Gives each node its pattern and footprint, and appends what [`Instruction::accesses`] gives to `accesses`.
    pub fn describe(&mut self, nodes: &mut [Node], accesses: &mut Vec<Access>) {
        let mut splits = [Split::default(); BATCH];
        for nodes in nodes.chunks_mut(BATCH) {
            for (node, split) in nodes.iter().zip(&mut splits) {
                *split = self.stencil(node.form()).split(node, node.bank);
            }
            for (node, split) in nodes.iter_mut().zip(&splits) {
                node.pattern = self.known.get(&split.key).copied().unwrap_or_else(|| self.add_new(split, node));
            }
            for (node, split) in nodes.iter_mut().zip(&splits) {
                let first = accesses.len() as u32;
                let pattern = &self.patterns[node.pattern()];
                (node.footprint, node.has_halves) =
                    (pattern.fill_in(split, &self.accesses, accesses), pattern.has_halves);
                node.accesses = first..accesses.len() as u32;
            }
        }
    }

    #[inline(always)]
    fn stencil(&mut self, form: Form) -> &Stencil {
        let shape = form.shape_number();
        if self.stencil_of.get(shape).is_none_or(|&number| number == 0) {
            self.stencil_of.resize(self.stencil_of.len().max(shape + 1), 0);
            self.stencils.push(Stencil::of(form));
            self.stencil_of[shape] = self.stencils.len() as u16;
        }
        &self.stencils[usize::from(self.stencil_of[shape]) - 1]
    }

    #[cold]
    fn add_new(&mut self, split: &Split, node: &Node) -> u32 {
        const PADDING: Access = Access { registers: SCC, read: false, written: false, slot: None };
        let (first, mut slots) = (self.accesses.len(), numbered_slots(node.form()).enumerate());
        let (mut unmoved, mut operands) = (Footprint::EMPTY, [Movable::default(); OPERANDS]);
        for (index, mut access) in node.instruction.accesses(node.bank).enumerate() {
            let numbered = access.slot.filter(|own| own.field.width > 0);
            let place = numbered.and_then(|own| slots.find(|it| std::ptr::eq(it.1, own))).map(|it| it.0);
            access.registers.first -= place.map_or(0, |place| split.number(place).into());
            let (run, is_written) = (FoldedRun::of(access.numbers()), access.written);
            match place {
                Some(place) => operands[place] = Movable { access: index as u8, moves: u8::MAX, run, is_written },
                None => unmoved.add(run, is_written),
            }
            self.accesses.push(access);
        }
        let (number, count) = (self.count() as u32, self.accesses.len() - first);
        let accesses = std::array::from_fn(|index| self.accesses.get(first + index).copied().unwrap_or(PADDING));
        self.accesses.drain(first..first + count.min(ACCESS_GROUP));
        let more = first as u32..self.accesses.len() as u32;
        let is_short = more.is_empty()
            && operands[1..].iter().all(|it| !it.is_written)
            && operands[OPERAND_GROUP..].iter().all(|it| it.moves == 0);
        let has_halves = node.form().half() != Half::Both || node.form().operands().any(|slot| slot.half.exists());
        self.patterns.push(Pattern {
            unmoved,
            operands,
            is_short,
            has_halves,
            access_count: count as u32,
            accesses,
            more,
        });
        self.known.insert(split.key, number);
        number
    }
}
