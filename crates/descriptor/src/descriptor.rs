//! The descriptor as bytes.

use gfxasm_target::{Processor, Wave};

use crate::{BitRange, Field, FieldRole};

pub(crate) const SGPR_GRANULE: u64 = 8;
pub(crate) const ACCUM_GRANULE: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; Descriptor::SIZE]);

/// Why a symbol named `NAME.kd` cannot be a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("it has {0} bytes, and a kernel descriptor has 64")]
    Size(usize),
    #[error("it is at {0:#x}, and a kernel descriptor is 64-byte aligned")]
    Address(u64),
}

impl Descriptor {
    pub const SIZE: usize = 64;
    /// What a descriptor's symbol has after its kernel's name.
    pub const SUFFIX: &[u8] = b".kd";
    /// The distance from the descriptor to the kernel's first instruction.
    pub const ENTRY: BitRange = BitRange::new(128, 64);

    /// The descriptor in a symbol's bytes.
    pub fn at(address: u64, bytes: &[u8]) -> Result<Descriptor, Unusable> {
        let bytes = bytes.try_into().map_err(|_| Unusable::Size(bytes.len()))?;
        if address.is_multiple_of(Self::SIZE as u64) { Ok(Descriptor(bytes)) } else { Err(Unusable::Address(address)) }
    }

    /// A field's bits as they are stored.
    pub fn get(&self, field: Field) -> u64 {
        field.bits().get(&self.0)
    }

    pub fn entry_offset(&self) -> i64 {
        Self::ENTRY.get(&self.0) as i64
    }

    pub fn wave(&self, processor: Processor) -> Wave {
        if Field::Wave32.is_on(processor) && self.get(Field::Wave32) == 1 { Wave::Wave32 } else { Wave::Wave64 }
    }

    /// The VGPRs that a wave is given, with the accumulator registers where they share the file.
    pub fn vgprs(&self, processor: Processor) -> u64 {
        (self.get(Field::NextFreeVgpr) + 1) * processor.vgpr_encoding_granule(self.wave(processor))
    }

    /// The SGPRs that a wave is given, with the special ones. From gfx10 on every wave has them all.
    pub fn sgprs(&self, processor: Processor) -> Option<u64> {
        (!processor.is_at_least(10, 0)).then(|| (self.get(Field::NextFreeSgpr) + 1) * SGPR_GRANULE)
    }

    /// Where the accumulator registers start in a shared file.
    pub fn accum_offset(&self, processor: Processor) -> Option<u64> {
        Field::AccumOffset.is_on(processor).then(|| (self.get(Field::AccumOffset) + 1) * ACCUM_GRANULE)
    }

    pub fn user_sgprs(&self, processor: Processor) -> u64 {
        self.get(Field::user_sgpr_count(processor))
    }

    /// The user SGPRs that the enabled inputs take.
    pub fn implied_user_sgprs(&self, processor: Processor) -> u64 {
        implied_user_sgprs(processor, |field| self.get(field))
    }

    /// Whether a workgroup keeps to one compute unit.
    pub fn cu_mode(&self, processor: Processor) -> bool {
        !Field::WgpMode.is_on(processor) || self.get(Field::WgpMode) == 0
    }

    /// The numbers of the set bits that belong to no field, such as `96, 383`, if there are any.
    pub fn reserved_bits(&self, processor: Processor) -> Option<String> {
        let mut rest = self.0;
        let is_reserved = |field| field == Field::NextFreeSgpr && self.sgprs(processor).is_none();
        let fields = Field::of(processor).filter(|&field| !is_reserved(field));
        fields.map(Field::bits).chain([Self::ENTRY]).for_each(|bits| bits.set(&mut rest, 0));
        let set = (0..Self::SIZE * 8).filter(|bit| rest[bit / 8] >> (bit % 8) & 1 == 1);
        (rest != [0; Self::SIZE]).then(|| set.map(|bit| bit.to_string()).collect::<Vec<_>>().join(", "))
    }

    /// Every stored field that has a directive or is not zero, with registers counted singly.
    pub fn values(&self, processor: Processor) -> impl Iterator<Item = (Field, u64)> {
        Field::of(processor).filter_map(move |field| {
            let value = match field {
                Field::NextFreeVgpr => self.vgprs(processor),
                Field::NextFreeSgpr => self.sgprs(processor)?,
                Field::AccumOffset => self.accum_offset(processor)?,
                _ => self.get(field),
            };
            (field.role() != FieldRole::Reserve && (field.is_directive() || value != 0)).then_some((field, value))
        })
    }
}

pub(crate) fn implied_user_sgprs(processor: Processor, value: impl Fn(Field) -> u64) -> u64 {
    let taken = |field: Field| match field.role() {
        FieldRole::Early(each @ 1..) if field.is_on(processor) => u64::from(each) * value(field),
        _ => 0,
    };
    // The switches for the kernel's inputs are listed first.
    Field::ALL[..=Field::PrivateSizeSgpr as usize].iter().copied().map(taken).sum()
}
