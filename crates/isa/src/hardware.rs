//! The operand of `s_setreg` and `s_getreg`.

use std::ops::Range;

use crate::instruction::Instruction;
use crate::tables::{HazardClass, Spelled, Table};

/// Some bits of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareField {
    pub id: u32,
    pub offset: u32,
    pub size: u32,
}

impl HardwareField {
    pub const LAST_ID: u32 = 63;
    pub const REGISTER_SIZE: u32 = 32;

    pub fn from_operand(bits: u32) -> HardwareField {
        HardwareField { id: bits & Self::LAST_ID, offset: bits >> 6 & 31, size: (bits >> 11 & 31) + 1 }
    }

    pub fn operand(self) -> u32 {
        self.id | self.offset << 6 | (self.size - 1) << 11
    }

    pub fn bits(self) -> Range<u32> {
        self.offset..self.offset + self.size
    }
}

impl Instruction {
    /// The bits that it reads or sets.
    #[inline]
    pub fn hardware_field(&self) -> Option<HardwareField> {
        let has_one = matches!(self.hazard(), HazardClass::SetRegister | HazardClass::GetRegister);
        has_one.then(|| self.immediate())?.map(HardwareField::from_operand)
    }

    /// The same, if the register has this name on this processor.
    pub fn field_of(&self, register: &str) -> Option<HardwareField> {
        let mut names = self.isa.names(Table::HardwareRegisters).iter();
        self.hardware_field().filter(|field| names.any(|it| it.value == field.id && it.name.is(register.as_bytes())))
    }
}
