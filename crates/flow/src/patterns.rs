//! Instructions that differ only in their numbers. Code has few such patterns, even where no instruction comes twice.
//! [`Node::pattern`](crate::Node::pattern) says what one leaves out.
//!
//! How many operands the next instruction has cannot be predicted, so all lists here are padded to whole groups, and
//! nearly every instruction has one group of each.

use std::ops::Range;

use foldhash::HashMap;
use gfxasm_isa::schema::{Bit, Bits, Field, Kind, Slot};
use gfxasm_isa::{Access, Form, Instruction, SCC, Unit, code};
use gfxasm_target::Wave;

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

/// For each code of an operand, the bits of its field that a pattern may leave out. The eighth marks an integer.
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
type Key = [u64; 4];

/// Where an operand has its code. The default is no operand's.
#[derive(Clone, Copy, Debug, Default)]
struct OperandField {
    field: Field,
    shift: u8,
    base: u16,
    scalar: Bit,
    /// The bits of the field that hold a number.
    number: u8,
}

/// How the instructions of one shape are taken apart.
#[derive(Clone, Debug)]
struct Stencil {
    kept: [u32; WORDS],
    operands: [OperandField; OPERANDS],
    has_two_groups: bool,
}

fn numbered_slots(form: Form) -> impl Iterator<Item = &'static Slot> {
    form.operands().filter(|slot| slot.kind == Kind::Register && slot.field.width > 0).take(OPERANDS)
}

impl Stencil {
    #[cold]
    fn of(form: Form) -> Stencil {
        let (mut kept, mut operands) = (Bits::default(), [OperandField::default(); OPERANDS]);
        kept.0[..usize::from(form.shape().word_count)].fill(u32::MAX);
        for (slot, operand) in numbered_slots(form).zip(&mut operands) {
            // The eighth bit may choose the half of a register.
            let number = slot.field.max() as u8 & if slot.half.exists() { 0x7f } else { 0xff };
            let scalar = if slot.base >= code::VECTOR { slot.scalar } else { Bit::NONE };
            *operand = OperandField { field: slot.field, shift: slot.shift, base: slot.base, scalar, number };
            kept.set(slot.field, kept.get(slot.field) & !u32::from(number));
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
        let has_two_groups = numbered_slots(form).count() > OPERAND_GROUP;
        Stencil { kept: std::array::from_fn(|word| kept.0[word]), operands, has_two_groups }
    }

    /// The key of an instruction's pattern, and what that leaves out of the number of each operand's first register.
    #[inline(always)]
    fn split(&self, instruction: &Instruction, bank: u8) -> (Key, [u8; OPERANDS]) {
        let (bits, mut rests, mut numbers) = (instruction.bits(), 0, [0; OPERANDS]);
        in_groups(
            self.has_two_groups,
            #[inline(always)]
            |place| {
                let OperandField { field, shift, base, scalar, number } = self.operands[place];
                let value = bits.get(field);
                let code = (value << shift) + u32::from(base) - (u32::from(bits.bit(scalar)) << 8);
                let (number, left_out) = (value as u8 & number, LEFT_OUT[code as usize % LEFT_OUT.len()]);
                rests |= u64::from(number & !left_out) << (8 * place);
                numbers[place] = (number & left_out) << shift;
            },
        );
        let [first, second, third, fourth, fifth] = std::array::from_fn(|at| u64::from(bits.0[at] & self.kept[at]));
        let is_wave64 = instruction.isa().wave() == Wave::Wave64;
        let mode = (instruction.form().shape_number() as u64) << 16 | u64::from(is_wave64) << 8 | u64::from(bank);
        ([first | second << 32, third | fourth << 32, fifth | mode << 32, rests], numbers)
    }
}

#[inline(always)]
fn in_groups(has_two_groups: bool, mut visit: impl FnMut(usize)) {
    for place in 0..OPERAND_GROUP {
        visit(place);
    }
    if has_two_groups {
        for place in OPERAND_GROUP..OPERANDS {
            visit(place);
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
    /// In [`Patterns::accesses`]. Never empty.
    groups: Range<u32>,
    access_count: u32,
}

/// Numbers the patterns of one processor from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    /// By the number of a shape, one more than the index of its stencil.
    stencil_of: Vec<u16>,
    stencils: Vec<Stencil>,
    known: HashMap<Key, u32>,
    patterns: Vec<Pattern>,
    accesses: Vec<[Access; ACCESS_GROUP]>,
}

impl Patterns {
    pub fn with_capacity(count: usize) -> Patterns {
        Patterns {
            stencil_of: Vec::new(),
            stencils: Vec::with_capacity(count / 4),
            known: HashMap::with_capacity_and_hasher(count, Default::default()),
            patterns: Vec::with_capacity(count),
            accesses: Vec::with_capacity(count),
        }
    }

    pub fn count(&self) -> usize {
        self.patterns.len()
    }

    /// Gives an instruction's pattern and footprint, and appends what [`Instruction::accesses`] gives to `accesses`.
    #[inline(always)]
    pub fn add(&mut self, instruction: &Instruction, bank: u8, accesses: &mut Vec<Access>) -> (u32, Footprint) {
        let stencil = self.stencil(instruction.form());
        let ((key, numbers), has_two_groups) = (stencil.split(instruction, bank), stencil.has_two_groups);
        let number = self.known.get(&key).copied().unwrap_or_else(|| self.add_new(key, numbers, instruction, bank));
        let (pattern, first) = (&self.patterns[number as usize], accesses.len());
        for group in &self.accesses[pattern.groups.start as usize..pattern.groups.end as usize] {
            accesses.extend_from_slice(group);
        }
        let (own, mut footprint) = (&mut accesses[first..], pattern.unmoved);
        in_groups(
            has_two_groups,
            #[inline(always)]
            |place| {
                let Movable { access, moves, run, is_written } = pattern.operands[place];
                own[usize::from(access)].registers.first += u16::from(numbers[place] & moves);
                footprint.add(run.moved_by(numbers[place]), is_written);
            },
        );
        accesses.truncate(first + pattern.access_count as usize);
        (number, footprint)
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
    fn add_new(&mut self, key: Key, numbers: [u8; OPERANDS], instruction: &Instruction, bank: u8) -> u32 {
        const PADDING: Access = Access { registers: SCC, read: false, written: false, slot: None };
        let (first, mut slots) = (self.accesses.len(), numbered_slots(instruction.form()).enumerate().peekable());
        let (mut unmoved, mut operands, mut count) = (Footprint::default(), [Movable::default(); OPERANDS], 0);
        self.accesses.push([PADDING; ACCESS_GROUP]);
        let mut own = instruction.accesses(bank).peekable();
        let mut keep = |access: Access| {
            self.accesses.resize(first + count / ACCESS_GROUP + 1, [PADDING; ACCESS_GROUP]);
            self.accesses[first + count / ACCESS_GROUP][count % ACCESS_GROUP] = access;
            count += 1;
            count as u8 - 1
        };
        for slot in instruction.form().operands() {
            let place = slots.next_if(|numbered| std::ptr::eq(numbered.1, slot)).map(|numbered| numbered.0);
            let Some(mut access) = own.next_if(|it| it.slot.is_some_and(|own| std::ptr::eq(own, slot))) else {
                continue;
            };
            access.registers.first -= place.map_or(0, |place| numbers[place].into());
            let (run, is_written, access) = (FoldedRun::of(access.numbers()), access.written, keep(access));
            match place {
                Some(place) => operands[place] = Movable { access, moves: u8::MAX, run, is_written },
                None => unmoved.add(run, is_written),
            }
        }
        for implicit in own {
            unmoved.add(FoldedRun::of(implicit.numbers()), implicit.written);
            keep(implicit);
        }
        let (number, groups) = (self.count() as u32, first as u32..self.accesses.len() as u32);
        self.patterns.push(Pattern { unmoved, operands, groups, access_count: count as u32 });
        self.known.insert(key, number);
        number
    }
}
