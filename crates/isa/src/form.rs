//! Forms, and the mnemonics that lead to them.

use gfxasm_isa_schema::{Listed, MNEMONIC_SLOTS, Name, NamedField, Shape, Slot, mnemonic_slot};

use crate::tables::{
    FORMS, LAYOUTS, LISTS, MNEMONIC_HASHES, MNEMONICS, SHAPES, SLOTS, Spelled, TRAITS, Trait, halfword, layout, word,
};

/// One way to encode one instruction: its name, its shape and traits, and its bits before any operand is set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form(&'static [u8; 24]);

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
    pub fn has(self, wanted: Trait) -> bool {
        self.has_any(&[wanted])
    }

    #[inline(always)]
    pub fn has_any(self, wanted: &[Trait]) -> bool {
        let mask: u128 = wanted.iter().fold(0, |mask, &one| mask | 1 << one as u32);
        let traits = &TRAITS[usize::from(u16::from_le_bytes(self.bytes(6)))];
        *traits as u64 & mask as u64 != 0 || (*traits >> 64) as u64 & (mask >> 64) as u64 != 0
    }

    /// The identifying bits, the modifiers' defaults and the default filler.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        u128::from_le_bytes(self.bytes(8))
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
