//! Where the numbers of a form's vector registers are, and whether anything else depends on them.

use gfxasm_isa_schema::{Field, Kind, RuleTest, Slot, class, flag};

use crate::form::Form;
use crate::tables::{LOOKUPS, RULES};

fn may_be_vector(slot: &Slot) -> bool {
    slot.kind == Kind::Register && slot.accepts & (class::VECTOR | class::ACCUMULATOR) != 0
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

    /// Whether each of [`Form::vector_numbers`] only chooses its own register: no rule, list or count, and no other
    /// operand, has to do with it.
    pub fn has_free_numbers(self) -> bool {
        let mut taken = self.shape().identifying;
        for rule in self.shape().rules.of(&RULES) {
            let RuleTest::Holds(lookup) = rule.test else { return false };
            taken |= looked_up(lookup);
        }
        for slot in self.operands().chain(self.modifiers()) {
            let field = if may_be_vector(slot) { 0 } else { slot.field.mask() };
            taken |= field | side_bits(slot) | looked_up(slot.count_lookup) | looked_up(slot.other_counts);
        }
        self.vector_numbers().all(|(slot, number)| {
            let is_whole = slot.field.width > number.width && slot.shift == 0 && !slot.opposite.exists();
            let is_alone = taken & number.mask() == 0 && !slot.has(flag::FIRST | flag::NEXT);
            taken |= number.mask();
            is_whole && is_alone
        })
    }
}
