//! Forms, and the mnemonics that lead to them.

use gfxasm_isa_schema::{MNEMONIC_SLOTS, Name, NamedField, Shape, Slot, mnemonic_slot};

use crate::tables::{
    FORMS, LAYOUTS, MNEMONIC_HASHES, MNEMONICS, SHAPES, SLOTS, Spelled, TRAITS, Trait, halfword, halfwords, layout,
    word,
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
        std::array::from_fn(|index| self.0[at + index])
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
        let mask = wanted.iter().fold(0, |mask, &one| mask | 1 << one as u32);
        TRAITS[usize::from(u16::from_le_bytes(self.bytes(6)))] & mask != 0
    }

    /// The identifying bits, the modifiers' defaults and the default filler.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        u128::from_le_bytes(self.bytes(8))
    }

    #[inline(always)]
    pub fn operands(self) -> impl ExactSizeIterator<Item = &'static Slot> + Clone {
        let shape = self.shape();
        slots(shape.slots.0, shape.slots.0 + u32::from(shape.operand_count))
    }

    #[inline(always)]
    pub fn modifiers(self) -> impl ExactSizeIterator<Item = &'static Slot> + Clone {
        let shape = self.shape();
        slots(shape.slots.0 + u32::from(shape.operand_count), shape.slots.1)
    }

    /// The name of the format, or of several joined by `+`, and its fields.
    pub fn layout(self) -> (&'static str, &'static [NamedField]) {
        layout(&LAYOUTS[usize::from(self.shape().layout)])
    }
}

#[inline(always)]
fn slots(start: u32, end: u32) -> impl ExactSizeIterator<Item = &'static Slot> + Clone {
    halfwords(start, end).map(|number| &SLOTS[usize::from(number)])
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
            if same_name(found.name().bytes(), name) {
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

/// Equality by overlapping words, which for most mnemonics spares a call to `memcmp`.
#[inline(always)]
fn same_name(one: &[u8], other: &[u8]) -> bool {
    let same_at = |at: usize| one[at..].first_chunk::<8>() == other[at..].first_chunk::<8>();
    match one.len() {
        len if len != other.len() => false,
        len @ 8..=24 => same_at(0) & same_at((len - 8) / 2) & same_at(len - 8),
        _ => one == other,
    }
}
