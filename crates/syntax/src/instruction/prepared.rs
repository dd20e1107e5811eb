//! The mnemonics that a parser has met, each with its first form ready to be filled.
//!
//! In the description, the way from a mnemonic's text to its slots leads through nine tables. A source has a few
//! hundred mnemonics at most, and nine lines in ten fit the first form.

use gfxasm_isa::schema::{Kind, Shape, Slot};
use gfxasm_isa::{Builder, Instruction, Isa, Mnemonic, Trait};

use crate::cursor::WordWindow;

/// A form with more operands is not prepared.
const OPERANDS: usize = 6;
/// The places of the hash table. When half are taken, all mnemonics are forgotten.
const PLACES: usize = 1 << 11;

/// A mnemonic that the parser has just recognised. It means nothing to another parser, or after the next one.
#[derive(Clone, Copy)]
pub struct MetMnemonic(pub(super) usize);

#[derive(Clone, Debug)]
pub(super) struct Prepared {
    /// The name, and whatever followed it.
    text: [u8; 32],
    length: u8,
    pub mnemonic: Mnemonic,
    /// Whether its statements are worth [keeping whole](super::recurring).
    pub recurs: bool,
    /// There is none if the first form is tried only for some statements.
    pub form: Option<PreparedForm>,
}

#[derive(Clone, Debug)]
pub(super) struct PreparedForm {
    pub empty: Instruction,
    pub shape: &'static Shape,
    slots: [&'static Slot; OPERANDS],
    count: u8,
}

impl PreparedForm {
    #[inline(always)]
    pub fn operands(&self) -> &[&'static Slot] {
        &self.slots[..usize::from(self.count).min(OPERANDS)]
    }

    fn of(isa: Isa, mnemonic: Mnemonic) -> Option<PreparedForm> {
        let form = isa.forms(mnemonic).next().filter(|form| !form.has_any(&[Trait::Dual, Trait::OldSyntax]))?;
        let (mut slots, count) = ([gfxasm_isa::slot(0); OPERANDS], form.shape().operand_count);
        slots.get_mut(..count.into())?.iter_mut().zip(form.operands()).for_each(|(place, slot)| *place = slot);
        Some(PreparedForm { empty: *Builder::new(isa, form).instruction(), shape: form.shape(), slots, count })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct PreparedMnemonics {
    /// Indexes in `all`. One past its end marks a free place.
    places: Option<Box<[u16; PLACES]>>,
    pub all: Vec<Prepared>,
}

#[inline(always)]
fn place_of(window: &[u8; 32], length: usize) -> usize {
    let word = |at: usize| window[at % 24..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let hash = if length < 8 { word(0) << (63 - 8 * length) << 1 } else { word(0).rotate_left(27) ^ word(length - 8) };
    ((hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACES.ilog2())) as usize
}

impl PreparedMnemonics {
    /// The mnemonic that is the first `length` bytes of `window`. `isa` must always be the same.
    #[inline(always)]
    pub fn find(&mut self, isa: &Isa, window: &[u8; 32], length: usize) -> Option<MetMnemonic> {
        let mut place = place_of(window, length);
        while let Some(places) = &self.places
            && let index = usize::from(places[place % PLACES])
            && let Some(known) = self.all.get(index)
        {
            let common = WordWindow::new(window).common_length(WordWindow::new(&known.text));
            if usize::from(known.length) == length && common >= length {
                return Some(MetMnemonic(index));
            }
            place += 1;
        }
        self.prepare(isa, window, length, place)
    }

    #[cold]
    #[inline(never)]
    fn prepare(&mut self, isa: &Isa, text: &[u8; 32], length: usize, mut place: usize) -> Option<MetMnemonic> {
        let mnemonic = Mnemonic::find(&text[..length])?;
        if self.all.len() == PLACES / 2 {
            (*self, place) = (PreparedMnemonics::default(), place_of(text, length));
        }
        self.places.get_or_insert_with(|| Box::new([u16::MAX; PLACES]))[place % PLACES] = self.all.len() as u16;
        let form = PreparedForm::of(*isa, mnemonic);
        let is_fixed = |slot: &&Slot| !matches!(slot.kind, Kind::Register | Kind::Branch);
        let recurs = form.as_ref().is_some_and(|form| form.count > 0 && form.operands().iter().all(is_fixed));
        self.all.push(Prepared { text: *text, length: length as u8, mnemonic, recurs, form });
        Some(MetMnemonic(self.all.len() - 1))
    }
}
