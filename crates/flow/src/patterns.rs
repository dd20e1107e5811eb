//! Instructions that differ only in their numbers. Code has few such patterns, even where no instruction comes twice.
//! [`Node::pattern`](crate::Node::pattern) says what one leaves out.

use std::ops::Range;

use foldhash::HashMap;
use gfxasm_isa::schema::{Bits, Field, Kind};
use gfxasm_isa::{Access, Instruction, Unit, code};
use gfxasm_target::Wave;

use crate::footprint::{FoldedRun, Footprint};

/// No operand that starts below this reaches a register with a second use.
const LOW_SGPRS: u16 = 64;
/// The end of the inline integers.
const INTEGERS_END: u16 = code::MINUS_ONE + 16;
/// Of the modifiers of an access to memory, only offsets are so wide.
const OFFSET_WIDTH: u8 = 8;

/// Five words, which is the most that an instruction has, and what else decides its accesses.
pub(crate) type Key = (u64, u64, u64);

#[inline(always)]
pub(crate) fn key_of(bits: &Bits, instruction: &Instruction, bank: u8) -> Key {
    let [first, second, third, fourth, fifth, ..] = bits.0.map(u64::from);
    let is_wave64 = instruction.isa().wave() == Wave::Wave64;
    let mode = (instruction.form().shape_number() as u64) << 16 | u64::from(is_wave64) << 8 | u64::from(bank);
    (first | second << 32, third | fourth << 32, fifth | mode << 32)
}

/// The low byte of each operand's code, by its place. The last is no operand's, and stays 0.
type Numbers = [u8; 32];

/// An instruction's bits with zeros for what its pattern leaves out, and the numbers of its registers.
#[inline(always)]
fn split(instruction: &Instruction) -> (Bits, Numbers) {
    let (form, mut bits, mut numbers) = (instruction.form(), *instruction.bits(), Numbers::default());
    let fixed = usize::from(form.shape().word_count);
    bits.0[fixed..fixed + 2].fill(0);
    let mut clear = |field: Field, which: u32| bits.0[field.word()] &= !((which & field.max()) << field.shift());
    for (slot, number) in form.operands().zip(&mut numbers) {
        if slot.kind == Kind::Register {
            let code = instruction.code_of(slot);
            *number = code as u8;
            let (is_register, is_integer) =
                (!(LOW_SGPRS..code::VECTOR).contains(&code), (code::ZERO..INTEGERS_END).contains(&code));
            // The eighth bit marks an integer, or may choose the half of a register.
            let eighth = u32::from(is_register & !slot.half.exists()) << 7;
            clear(slot.field, if is_register | is_integer { 0x7f | eighth } else { 0 });
        } else if slot.kind == Kind::Branch || slot.kind == Kind::Number && form.unit() == Unit::Smem {
            clear(slot.field, u32::MAX);
        }
    }
    if !matches!(form.unit(), Unit::Salu | Unit::Valu) {
        let offsets = form.modifiers().filter(|slot| slot.kind == Kind::Value && slot.field.width >= OFFSET_WIDTH);
        offsets.for_each(|slot| clear(slot.field, u32::MAX));
    }
    (bits, numbers)
}

/// An access of a pattern, as it would be if its operand's number were 0.
#[derive(Clone, Debug)]
struct Template {
    access: Access,
    run: FoldedRun,
    /// In [`Numbers`].
    place: u8,
}

/// Numbers the patterns of one processor from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    /// Each one's number and templates.
    known: HashMap<Key, (u32, Range<u32>)>,
    templates: Vec<Template>,
}

impl Patterns {
    pub fn with_capacity(count: usize) -> Patterns {
        let known = HashMap::with_capacity_and_hasher(count, Default::default());
        Patterns { known, templates: Vec::with_capacity(4 * count) }
    }

    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Gives the number of an instruction's pattern. Appends what [`Instruction::accesses`] would give to `accesses`, and
    /// adds that to `footprint`.
    #[inline(always)]
    pub fn add(
        &mut self,
        instruction: &Instruction,
        bank: u8,
        accesses: &mut Vec<Access>,
        footprint: &mut Footprint,
    ) -> u32 {
        let (bits, numbers) = split(instruction);
        let key = key_of(&bits, instruction, bank);
        let (pattern, range) = self.known.get(&key).cloned().unwrap_or_else(|| self.add_new(key, instruction, bank));
        accesses.extend(self.templates[range.start as usize..range.end as usize].iter().map(
            #[inline(always)]
            |&Template { mut access, run, place }| {
                let number = numbers[usize::from(place) % numbers.len()];
                access.registers.first += u16::from(number);
                footprint.add(run.moved_by(number), access.written);
                access
            },
        ));
        pattern
    }

    #[cold]
    fn add_new(&mut self, key: Key, instruction: &Instruction, bank: u8) -> (u32, Range<u32>) {
        let (first, mut slots) = (self.templates.len() as u32, (0..).zip(instruction.form().operands()));
        instruction.accesses(bank).for_each(|mut access| {
            let mut place = size_of::<Numbers>() as u8 - 1;
            if let Some((at, _)) = access.slot.and_then(|own| slots.find(|(_, slot)| std::ptr::eq(*slot, own))) {
                (place, access.registers.first) = (at, access.registers.first & !0xff);
            }
            self.templates.push(Template { access, run: FoldedRun::of(access.numbers()), place });
        });
        let pattern = (self.count() as u32, first..self.templates.len() as u32);
        self.known.insert(key, pattern.clone());
        pattern
    }
}
