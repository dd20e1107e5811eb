//! A decoded instruction.

use gfxasm_isa_schema::{Bits, Field, HINTS, Kind, Slot, class, flag, gather};

use crate::form::Form;
use crate::isa::Isa;
use crate::legality::Objection;
use crate::operand::{Value, code};
use crate::tables::{Counter, Flow, MemoryEffect, Operation, Spelled, Trait, look_up};

/// The hint that holds how many registers the text gave, where the code allows several counts.
pub(crate) const WRITTEN_COUNT: Field = Field { at: 32 * HINTS as u8 + 16, width: 6 };

/// A decoded instruction. It keeps its bits.
// Aligned and without padding, so that it is copied in the same pieces as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Instruction {
    pub(crate) bits: Bits,
    pub(crate) form: Form,
    pub(crate) isa: Isa,
    pub(crate) word_count: usize,
}

/// The constant that follows an instruction's fixed part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// In bytes from the start of the instruction.
    pub offset: usize,
    /// 4 or 8.
    pub size: usize,
    pub value: u64,
}

/// It serves all branches of one form and size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LabelField {
    pub field: Field,
    size: u8,
}

impl LabelField {
    /// In bytes from the start of the instruction that has these bits.
    #[inline(always)]
    pub fn distance(self, bits: &Bits) -> i64 {
        i64::from(self.size) + 4 * bits.get_signed(self.field)
    }
}

impl Instruction {
    /// Room for an instruction. It has no words.
    #[inline(always)]
    pub fn blank(isa: Isa) -> Instruction {
        Instruction { bits: Bits::default(), form: Form::numbered(0), isa, word_count: 0 }
    }

    /// The size in bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        4 * self.word_count
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        &self.bits.0[..self.word_count & HINTS]
    }

    #[inline(always)]
    pub fn bits(&self) -> &Bits {
        &self.bits
    }

    #[inline(always)]
    pub fn form(&self) -> Form {
        self.form
    }

    #[inline(always)]
    pub fn isa(&self) -> &Isa {
        &self.isa
    }

    /// Appends the instruction's bytes.
    #[inline]
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.size();
        let mut bytes = [[0; 4]; HINTS + 1];
        bytes.iter_mut().zip(&self.bits.0).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        out.extend_from_slice(bytes.as_flattened());
        out.truncate(end);
    }

    /// The mnemonic, with its `_e32` or like suffix.
    pub fn name(&self) -> &'static str {
        self.form.name().text()
    }

    #[inline]
    pub fn has(&self, wanted: Trait) -> bool {
        self.form.has(wanted)
    }

    #[inline(always)]
    pub fn operation(&self) -> Operation {
        self.form.operation()
    }

    /// The value of an attribute that follows from fields. Zero stands for no lookup.
    #[inline(always)]
    pub(crate) fn computed(&self, lookup: u16) -> u32 {
        if lookup == 0 { 0 } else { look_up(lookup, &self.bits) }
    }

    /// The form's counter, except that an atomic that returns nothing counts as a store.
    #[inline]
    pub fn pending_counter(&self) -> Counter {
        let only_stores = || self.memory() == MemoryEffect::Atomic && !self.operands().any(|operand| operand.written);
        if self.counter() == Counter::Load && only_stores() { Counter::Store } else { self.counter() }
    }

    /// The counters that it waits for without naming them in an operand, each with the low byte of its count.
    #[inline]
    pub fn awaited(&self) -> impl Iterator<Item = (Counter, u32)> + use<> {
        let both = [(self.awaits(), self.awaited_count()), (self.awaits_too(), self.awaited_count_too())];
        both.into_iter().filter(|(counter, _)| *counter != Counter::None)
    }

    /// For an instruction that names a label: its distance in bytes from the start of this instruction.
    #[inline(always)]
    pub fn branch_distance(&self) -> Option<i64> {
        Some(self.label_field()?.distance(&self.bits))
    }

    /// Where a branch or a call that names a label has the distance to it.
    #[inline]
    pub fn label_field(&self) -> Option<LabelField> {
        let has_label = matches!(self.flow(), Flow::Branch | Flow::ConditionalBranch | Flow::Call);
        if has_label { self.find_label_field() } else { None }
    }

    fn find_label_field(&self) -> Option<LabelField> {
        let slot = self.form.operands().find(|slot| slot.kind == Kind::Branch)?;
        Some(LabelField { field: slot.field, size: self.size() as u8 })
    }

    #[inline]
    pub fn literal(&self) -> Option<Literal> {
        let at = usize::from(self.form.shape().word_count);
        let value = match self.words()[at..] {
            [low] => low.into(),
            [low, high] => u64::from(low) | u64::from(high) << 32,
            _ => return None,
        };
        Some(Literal { offset: 4 * at, size: self.size() - 4 * at, value })
    }

    /// The first operand that is no register, as its bits: the count of `s_nop`, the counters of `s_waitcnt`, the
    /// register of `s_setreg_b32`.
    pub fn immediate(&self) -> Option<u32> {
        let slot = self.form.operands().find(|slot| slot.kind != Kind::Register && slot.field.width > 0)?;
        Some(self.bits.get(slot.field))
    }

    /// For an instruction that names counters (`s_waitcnt`, `s_wait_alu`): each one's name, count and largest count.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, u32, u32)> + '_ {
        self.form.operands().filter(|slot| slot.kind == Kind::Counters).flat_map(|slot| {
            let value = self.bits.get(slot.field);
            let table = self.isa.numbered_names(slot.table).iter();
            table.map(move |counter| {
                (counter.name.text(), gather(value, counter.value), gather(counter.value, counter.value))
            })
        })
    }

    /// The bits of the modifier with this name, if the form has it. A flag that is always there reads as one.
    pub fn modifier(&self, name: &str) -> Option<u32> {
        let slot = self.form.modifiers().find(|slot| slot.name.bytes() == name.as_bytes())?;
        Some(if slot.kind == Kind::Flag && slot.has(flag::REQUIRED) { 1 } else { self.value_of(slot) })
    }

    /// The value of a slot that is no register, from its field or from its scattered bits.
    #[inline]
    pub fn value_of(&self, slot: &Slot) -> u32 {
        if slot.field.width > 0 {
            return self.bits.get(slot.field);
        }
        slot.bits[..usize::from(slot.count)]
            .iter()
            .rev()
            .fold(0, |value, bit| value << 1 | u32::from(self.bits.bit(*bit)))
    }

    /// How many registers a slot names. Zero means `off`.
    #[inline]
    pub fn count_of(&self, slot: &Slot) -> u8 {
        match self.bits.get(WRITTEN_COUNT) {
            written if written != 0 && slot.other_counts != 0 => written as u8,
            _ if slot.enable.exists() && !self.bits.bit(slot.enable) => 0,
            _ if slot.count_lookup != 0 => look_up(slot.count_lookup, &self.bits) as u8,
            _ => slot.count,
        }
    }

    /// Before gfx10 the kind of image is not encoded. This says what it is, and so how long the address.
    pub fn with_image_dim(mut self, dim: u8) -> Instruction {
        if let Some(slot) = self.form.modifiers().find(|slot| slot.kind == Kind::Dim && slot.enable.exists()) {
            self.bits.set(slot.field, dim.into());
            self.bits.set(slot.enable.field(), 1);
        }
        self
    }

    /// Whether both have the same bytes.
    #[inline]
    pub fn same_bytes(&self, other: &Instruction) -> bool {
        self.word_count == other.word_count && self.words().iter().zip(other.words()).all(|(own, other)| own == other)
    }

    /// As LLVM would encode it again: with default filler, scalar registers aligned, and the low bits of a constant in
    /// a place that takes none.
    pub fn normalised(mut self) -> Instruction {
        let mut odd = self.odd_filler();
        for slot in self.form.operands().filter(|slot| slot.kind == Kind::Register) {
            let (code, count) = (self.code_of(slot), self.count_of(slot));
            if count > 0 || slot.has(flag::NEXT) {
                odd &= !slot.field.mask();
            }
            let value = match (self.isa.objection(slot, code, count), self.value_in(slot)) {
                _ if count == 0 && slot.has(flag::NEXT) => 0,
                (Some(Objection::Alignment(step)), _) if code < code::VECTOR => {
                    (code & !u16::from(step - 1)).wrapping_sub(slot.base) as u32 >> slot.shift
                }
                (Some(Objection::Class), Some(Value::Constant(bits)))
                    if slot.accepts & class::LITERAL == 0 && !slot.is_accumulator_matrix() =>
                {
                    bits as u32
                }
                _ => continue,
            };
            self.bits.set(slot.field, value);
        }
        self.bits.0.iter_mut().zip(&Bits::from_head(odd).0[..HINTS]).for_each(|(word, odd)| *word ^= odd);
        self
    }

    /// The filler (bits that neither identify the form nor belong to an operand) that differs from what LLVM 22 writes.
    #[inline]
    pub fn odd_filler(&self) -> u128 {
        let shape = self.form.shape();
        let fixed_part = u128::MAX >> (128 - 32 * u32::from(shape.word_count).min(4));
        (self.bits.head() ^ self.form.bits()) & !shape.used & fixed_part
    }
}
