//! Forms, and the mnemonics that lead to them.

use gfxasm_isa_schema::{
    Element, Listed, MNEMONIC_SLOTS, Name, NamedField, OperandRole, Shape, Slot, flag, mnemonic_slot,
};

use crate::tables::{
    ELEMENTS, FACTS, FORMS, Facts, LAYOUTS, LISTS, MEANINGS, MNEMONIC_HASHES, MNEMONICS, Operation, SHAPES, SLOTS,
    Spelled, Trait, Unit, halfword, layout, word,
};

/// One way to encode one instruction: its name, shape, facts and meaning, and its bits before any operand is set.
///
/// Each attribute of the description is a method: here if the form settles its value, and else on the instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form(&'static [u8; 28]);

impl Form {
    #[inline(always)]
    pub(crate) fn numbered(number: u16) -> Form {
        Form(&FORMS.as_chunks().0[usize::from(number)])
    }

    #[inline(always)]
    fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        *self.0[at..].first_chunk().expect("the record has these bytes")
    }

    /// The mnemonic as it is printed.
    #[inline(always)]
    pub fn name(self) -> Name {
        Name(u32::from_le_bytes(self.bytes(0)))
    }

    #[inline(always)]
    pub fn shape_number(self) -> usize {
        u16::from_le_bytes(self.bytes(4)).into()
    }

    #[inline(always)]
    pub fn shape(self) -> &'static Shape {
        &SHAPES[self.shape_number()]
    }

    #[inline(always)]
    pub(crate) fn facts(self) -> &'static Facts {
        &FACTS[usize::from(u16::from_le_bytes(self.bytes(6)))]
    }

    #[inline(always)]
    pub fn has(self, wanted: Trait) -> bool {
        self.facts().traits[wanted as usize / 64] >> (wanted as usize % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn has_any(self, wanted: &[Trait]) -> bool {
        wanted.iter().fold(false, |found, &one| found | self.has(one))
    }

    #[inline(always)]
    fn meaning(self, of_partner: bool) -> (u16, u16) {
        MEANINGS[usize::from(u16::from_le_bytes(self.bytes(if of_partner { 10 } else { 8 })))]
    }

    /// What it does, by a name that is the same in every generation, encoding and element type.
    #[inline(always)]
    pub fn operation(self) -> Operation {
        Operation::ALL[usize::from(self.meaning(false).0)]
    }

    /// What the second half of a dual instruction does.
    pub fn partner_operation(self) -> Option<Operation> {
        self.has(Trait::Dual).then(|| Operation::ALL[usize::from(self.meaning(true).0)])
    }

    #[inline]
    pub(crate) fn elements(self, of_partner: bool) -> &'static [Option<Element>; 4] {
        &ELEMENTS[usize::from(self.meaning(of_partner).1)]
    }

    /// The type of its result, or of the values that it compares or that it accesses in memory.
    #[inline]
    pub fn element(self) -> Option<Element> {
        self.elements(false)[0]
    }

    /// The type of the values in one of its operands. Addresses, descriptors and lane masks have none.
    #[inline]
    pub fn element_of(self, slot: &Slot) -> Option<Element> {
        let place = match slot.role {
            OperandRole::Result | OperandRole::Data | OperandRole::SecondData => 0,
            OperandRole::A | OperandRole::FactorA => 1,
            OperandRole::B | OperandRole::FactorB => 2,
            OperandRole::C | OperandRole::Addend => 3,
            _ => return None,
        };
        self.elements(slot.has(flag::OF_PARTNER))[place]
    }

    /// The identifying bits, the modifiers' defaults and the default filler.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        u128::from_le_bytes(self.bytes(12))
    }

    #[inline(always)]
    pub fn operands(self) -> impl ExactSizeIterator<Item = &'static Slot> + Clone {
        self.listed_operands().map(|item| slot(item.slot))
    }

    #[inline(always)]
    pub fn listed_operands(self) -> impl ExactSizeIterator<Item = Listed> + Clone {
        let shape = self.shape();
        list(shape.slots.0 as usize, shape.slots.0 as usize + usize::from(shape.operand_count))
    }

    #[inline(always)]
    pub fn modifiers(self) -> impl ExactSizeIterator<Item = &'static Slot> + Clone {
        let shape = self.shape();
        list(shape.slots.0 as usize + usize::from(shape.operand_count), shape.slots.1 as usize)
            .map(|item| slot(item.slot))
    }

    /// The name of the format, or of several joined by `+`, and its fields.
    pub fn layout(self) -> (&'static str, &'static [NamedField]) {
        layout(&LAYOUTS[usize::from(self.shape().layout)])
    }
}

#[inline(always)]
fn list(start: usize, end: usize) -> impl ExactSizeIterator<Item = Listed> + Clone {
    LISTS.as_chunks().0[start..end].iter().map(Listed::from_bytes)
}

/// The slot that a [`Listed`] names.
#[inline(always)]
pub fn slot(number: u16) -> &'static Slot {
    &SLOTS[usize::from(number)]
}

impl Unit {
    #[inline]
    pub fn is_vector_memory(self) -> bool {
        matches!(self, Unit::Buffer | Unit::Image | Unit::Flat | Unit::Global | Unit::Scratch)
    }
}

impl std::fmt::Debug for Form {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.name().text(), self.layout().0)
    }
}

/// A word that starts an instruction on some processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mnemonic(pub(crate) u16);

impl Mnemonic {
    /// `name` is in lower case.
    #[inline]
    pub fn find(name: &[u8]) -> Option<Mnemonic> {
        let mut slot = mnemonic_slot(name);
        loop {
            let found = Mnemonic(halfword(MNEMONIC_HASHES + slot as u32));
            if found.0 == 0 {
                return None;
            }
            if found.name().is(name) {
                return Some(found);
            }
            slot = (slot + 1) % MNEMONIC_SLOTS;
        }
    }

    pub fn all() -> impl Iterator<Item = Mnemonic> {
        (1..MNEMONICS.len() as u16).map(Mnemonic)
    }

    #[inline]
    pub fn name(self) -> Name {
        Name(word(MNEMONICS.start + u32::from(self.0)))
    }
}
