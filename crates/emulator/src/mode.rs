//! The MODE register. Code is translated once for each mode that it runs in, so no step tests it.

use gfxasm_descriptor::{Descriptor, Field};
use gfxasm_isa::{Element, HardwareField, NumberFormat};
use gfxasm_target::Processor;

use crate::float::Rounding;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mode {
    /// The register, without the banks.
    pub bits: u32,
    /// The operand of the `s_set_vgpr_msb` in force.
    pub bank: u8,
}

const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVERFLOW: u32 = 1 << 23;
const INDEXED: u32 = 1 << 27;
const VSKIP: u32 = 1 << 28;
/// Where gfx12.5 has the banks, with those of the destination lowest.
const BANKS_AT: u32 = 12;

impl Mode {
    pub(crate) const ROUNDING: HardwareField = HardwareField { id: 1, offset: 0, size: 4 };
    pub(crate) const DENORMALS: HardwareField = HardwareField { id: 1, offset: 4, size: 4 };
    pub(crate) const INDEXING: HardwareField = HardwareField { id: 1, offset: INDEXED.ilog2(), size: 1 };
    pub(crate) const SKIPPING: HardwareField = HardwareField { id: 1, offset: VSKIP.ilog2(), size: 1 };

    pub(crate) fn at_launch(descriptor: &Descriptor, processor: Processor) -> Mode {
        let places = [
            (Field::RoundMode32, 0),
            (Field::RoundMode16And64, 2),
            (Field::DenormMode32, 4),
            (Field::DenormMode16And64, 6),
            (Field::Dx10Clamp, DX10_CLAMP.ilog2()),
            (Field::IeeeMode, IEEE.ilog2()),
            (Field::Fp16Overflow, FP16_OVERFLOW.ilog2()),
        ];
        let present = places.into_iter().filter(|(field, _)| field.is_on(processor));
        Mode { bits: present.map(|(field, at)| (descriptor.get(field) as u32) << at).sum(), bank: 0 }
    }

    /// The whole register, as `s_getreg_b32` reads it.
    pub(crate) fn register(self) -> u32 {
        self.bits | u32::from(self.bank.rotate_left(2)) << BANKS_AT
    }

    pub(crate) fn with(self, field: HardwareField, value: u32, processor: Processor) -> Mode {
        let bits = replace_bits(self.register(), field, value);
        match processor.is_gfx12_5() {
            true => Mode { bits: bits & !(0xff << BANKS_AT), bank: ((bits >> BANKS_AT) as u8).rotate_right(2) },
            false => Mode { bits, bank: 0 },
        }
    }

    /// Two bits of a field that has one pair for f32, and one for f16 and f64. Other formats have no mode.
    fn pair(self, at: u32, element: Element) -> Option<u32> {
        (element.format == NumberFormat::Float).then(|| self.bits >> (at + 2 * u32::from(element.bits != 32)) & 3)
    }

    pub(crate) fn rounding(self, element: Element) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::ToZero][self.pair(0, element).unwrap_or(0) as usize]
    }

    pub(crate) fn flushes_sources(self, element: Element) -> bool {
        self.pair(4, element).is_some_and(|allowed| allowed & 1 == 0)
    }

    pub(crate) fn flushes_results(self, element: Element) -> bool {
        self.pair(4, element).is_some_and(|allowed| allowed & 2 == 0)
    }

    /// Whether minimum and maximum pass a signalling NaN on.
    pub(crate) fn is_ieee(self, processor: Processor) -> bool {
        Field::IeeeMode.is_on(processor) && self.bits & IEEE != 0
    }

    pub(crate) fn clamps_nan_to_zero(self, processor: Processor) -> bool {
        !Field::Dx10Clamp.is_on(processor) || self.bits & DX10_CLAMP != 0
    }

    /// Before the IEEE bit went, an output modifier had no effect in IEEE mode or where denormals are kept.
    pub(crate) fn scales_results(self, element: Element, processor: Processor) -> bool {
        !Field::IeeeMode.is_on(processor) || !self.is_ieee(processor) && self.flushes_results(element)
    }

    /// Whether a 16-bit or 8-bit float that overflows becomes the largest finite one.
    pub(crate) fn saturates_overflow(self) -> bool {
        self.bits & FP16_OVERFLOW != 0
    }

    /// Whether M0 is added to the numbers of VGPRs, after `s_set_gpr_idx_on`.
    pub fn indexes_vgprs(self, processor: Processor) -> bool {
        self.bits & INDEXED != 0 && processor.is_at_least(8, 0) && !processor.is_at_least(10, 0)
    }

    pub fn skips_vector_instructions(self, processor: Processor) -> bool {
        self.bits & VSKIP != 0 && !processor.is_at_least(10, 0)
    }
}

pub(crate) fn replace_bits(register: u32, field: HardwareField, value: u32) -> u32 {
    let mask = u32::MAX >> (32 - field.size) << field.offset;
    register & !mask | value << field.offset & mask
}
