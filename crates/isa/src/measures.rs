//! What the description's formulas can ask of an instruction's types and operands.

use gfxasm_isa_schema::{Element, NumberFormat, OperandRole};

use crate::instruction::Instruction;
use crate::operand::{Operand, RegisterFile, Value};
use crate::tables::Trait;

impl Instruction {
    fn source_element(&self) -> Option<Element> {
        let first = self.form.operands().find(|slot| matches!(slot.role, OperandRole::A | OperandRole::FactorA));
        self.form.element_of(first?)
    }

    /// The VGPRs and accumulators in the chosen operands.
    fn vector_words(&self, is_chosen: impl Fn(&Operand) -> bool) -> u32 {
        let words = |operand: Operand| match operand.value {
            Value::Registers(registers) if registers.file != RegisterFile::Scalar => registers.count.into(),
            _ => 0u32,
        };
        self.operands().filter(is_chosen).map(words).sum()
    }

    /// The width of one value of the result.
    pub(crate) fn measure_result_bits(&self) -> u32 {
        self.form.element().map_or(0, |element| element.bits.into())
    }

    /// The width of one value of the first source.
    pub(crate) fn measure_source_bits(&self) -> u32 {
        self.source_element().map_or(0, |element| element.bits.into())
    }

    pub(crate) fn measure_has_floats(&self) -> u32 {
        let elements = [self.form.element(), self.source_element()];
        elements.iter().flatten().any(|element| element.format == NumberFormat::Float).into()
    }

    pub(crate) fn measure_writes_registers(&self) -> u32 {
        self.accesses(0).any(|access| access.written).into()
    }

    /// The words that each lane moves to memory or from it.
    pub(crate) fn measure_data_words(&self) -> u32 {
        if self.has(Trait::MaskedBlock) {
            return 1;
        } else if self.has(Trait::ToLds) {
            return self.measure_result_bits().div_ceil(32);
        }
        let stored = self.vector_words(|it| matches!(it.slot.role, OperandRole::Data | OperandRole::SecondData));
        stored.max(self.vector_words(|it| it.slot.role == OperandRole::Result))
    }

    /// The VGPRs of address and data that an access takes along.
    pub(crate) fn measure_vgprs_sent(&self) -> u32 {
        self.vector_words(|it| it.read && it.slot.role != OperandRole::Result)
    }

    pub(crate) fn measure_immediate(&self) -> u32 {
        self.immediate().unwrap_or(0)
    }
}
