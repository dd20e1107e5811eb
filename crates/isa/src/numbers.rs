//! Where the numbers of a form's registers are, and whether anything else depends on them.

use gfxasm_isa_schema::{Field, Kind, RuleTest, Slot, class, flag};

use crate::form::Form;
use crate::tables::{LOOKUPS, RULES};

fn may_be_vector(slot: &Slot) -> bool {
    slot.kind == Kind::Register && slot.accepts & (class::VECTOR | class::ACCUMULATOR) != 0
}

fn may_be_scalar(slot: &Slot) -> bool {
    slot.kind == Kind::Register && slot.accepts & class::SCALAR != 0 && slot.field.width > 0
}

/// The bits that a slot's text follows from, besides its field and its lookups.
fn side_bits(slot: &Slot) -> u128 {
    let own = [slot.neg, slot.abs, slot.sext, slot.half, slot.acc, slot.scalar, slot.enable, slot.written_if];
    own.iter().chain(&slot.bits).fold(0, |all, bit| all | bit.field().mask())
}

fn looked_up(lookup: u16) -> u128 {
    let fields = if lookup == 0 { &[][..] } else { &LOOKUPS[usize::from(lookup)].fields };
    fields.iter().fold(0, |all, field| all | field.mask())
}

impl Form {
    /// The width of what [`Form::vector_numbers`] gives. The eighth bit may choose the half of a register.
    pub const NUMBER_WIDTH: u8 = 7;

    /// The operands that can be vector registers, each with the low bits of its number.
    pub fn vector_numbers(self) -> impl Iterator<Item = (&'static Slot, Field)> {
        let with_number = |slot: &'static Slot| (slot, Field { width: Form::NUMBER_WIDTH, ..slot.field });
        self.operands().filter(|slot| may_be_vector(slot)).map(with_number)
    }

    /// The width of what [`Form::scalar_numbers`] gives. Below s64, all codes are plain SGPRs on every processor.
    pub const SCALAR_WIDTH: u8 = 6;

    /// The operands whose field can be the number of an SGPR, each with the low bits of that.
    pub fn scalar_numbers(self) -> impl Iterator<Item = (&'static Slot, Field)> {
        let is_direct = |slot: &Slot| (slot.base, slot.shift) == (0, 0) && slot.field.width > Form::SCALAR_WIDTH;
        let with_number = |slot: &'static Slot| (slot, Field { width: Form::SCALAR_WIDTH, ..slot.field });
        self.operands().filter(move |slot| may_be_scalar(slot) && is_direct(slot)).map(with_number)
    }

    /// The bits on which anything depends besides the registers of the `open` slots. None if a rule relates registers.
    fn bits_in_use(self, is_open: fn(&Slot) -> bool) -> Option<u128> {
        let mut taken = self.shape().identifying;
        for rule in self.shape().rules.of(&RULES) {
            let RuleTest::Holds(lookup) = rule.test else { return None };
            taken |= looked_up(lookup);
        }
        for slot in self.operands().chain(self.modifiers()) {
            let field = if is_open(slot) { 0 } else { slot.field.mask() };
            taken |= field | side_bits(slot) | looked_up(slot.count_lookup) | looked_up(slot.other_counts);
        }
        Some(taken)
    }

    /// [`Form::has_free_numbers`] for all operands that can be SGPRs, but for the limit of the constant bus.
    pub fn has_free_scalars(self) -> bool {
        let Some(mut taken) = self.bits_in_use(may_be_scalar) else { return false };
        let mut fields = self.operands().filter(|slot| may_be_scalar(slot)).map(|slot| slot.field.mask());
        fields.all(|field| {
            let is_alone = taken & field == 0;
            taken |= field;
            is_alone
        })
    }

    /// Whether each of [`Form::vector_numbers`] only chooses its own register: no rule, list or count, and no other
    /// operand, has to do with it.
    pub fn has_free_numbers(self) -> bool {
        let Some(mut taken) = self.bits_in_use(may_be_vector) else { return false };
        self.vector_numbers().all(|(slot, number)| {
            let is_whole = slot.field.width > number.width && slot.shift == 0 && !slot.opposite.exists();
            let is_alone = taken & number.mask() == 0 && !slot.has(flag::FIRST | flag::NEXT);
            taken |= number.mask();
            is_whole && is_alone
        })
    }
}
