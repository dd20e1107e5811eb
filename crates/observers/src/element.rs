//! The types that users give to bytes, and their values as text.

use std::fmt;
use std::ops::RangeInclusive;

use gfxasm_isa::{Element, NumberFormat};

/// The type of the values in a buffer, an argument or a register. All are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    /// bfloat16.
    Bf16,
    F32,
    F64,
    /// OCP's E4M3, which gfx950 and gfx12 have.
    Fp8,
    /// OCP's E5M2.
    Bf8,
    /// The E4M3 of gfx942.
    Fp8Fnuz,
    /// The E5M2 of gfx942.
    Bf8Fnuz,
}

use ElementType::*;

const NAMES: [(ElementType, &str); 16] = [
    (U8, "u8"),
    (I8, "i8"),
    (U16, "u16"),
    (I16, "i16"),
    (U32, "u32"),
    (I32, "i32"),
    (U64, "u64"),
    (I64, "i64"),
    (F16, "f16"),
    (Bf16, "bf16"),
    (F32, "f32"),
    (F64, "f64"),
    (Fp8, "fp8"),
    (Bf8, "bf8"),
    (Fp8Fnuz, "fp8fnuz"),
    (Bf8Fnuz, "bf8fnuz"),
];

impl ElementType {
    /// Every type.
    pub fn all() -> impl Iterator<Item = ElementType> {
        NAMES.into_iter().map(|(element, _)| element)
    }

    /// The type that displays as this name, such as `bf16`.
    pub fn named(name: &str) -> Option<ElementType> {
        NAMES.into_iter().find(|(_, known)| *known == name).map(|(element, _)| element)
    }

    /// In bytes.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            U8 | I8 | Fp8 | Bf8 | Fp8Fnuz | Bf8Fnuz => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    /// The values of an integer type. None for a float.
    pub fn integers(self) -> Option<RangeInclusive<i128>> {
        let count = 1_i128 << (8 * self.size());
        match self {
            U8 | U16 | U32 | U64 => Some(0..=count - 1),
            I8 | I16 | I32 | I64 => Some(-count / 2..=count / 2 - 1),
            _ => None,
        }
    }

    /// The type to show an operand in. None where its bits say more.
    pub(crate) fn of(element: Element) -> Option<ElementType> {
        let prefix = match element.format {
            NumberFormat::Unsigned => "u",
            NumberFormat::Signed => "i",
            NumberFormat::Float => "f",
            NumberFormat::Brain if element.bits == 16 => "bf",
            _ => return None,
        };
        ElementType::named(&format!("{prefix}{}", element.bits))
    }

    /// Those of the value that `bytes` start with.
    #[inline]
    pub(crate) fn bits(self, bytes: &[u8]) -> u64 {
        bytes.iter().take(self.size()).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    #[inline]
    fn signed(self, bits: u64) -> i64 {
        let unused = 64 - 8 * self.size();
        (bits << unused) as i64 >> unused
    }

    /// The value that `bytes` start with. An integer of more than 53 bits is rounded.
    #[inline]
    pub fn value(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        match self {
            U8 | U16 | U32 | U64 => bits as f64,
            I8 | I16 | I32 | I64 => self.signed(bits) as f64,
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            _ => self.small().decode(bits),
        }
    }

    /// The bits of the nearest value. An integer wraps, and a float that is too large becomes infinite or NaN.
    pub fn nearest(self, value: f64) -> u64 {
        match self {
            F32 => (value as f32).to_bits().into(),
            F64 => value.to_bits(),
            _ if self.integers().is_some() => {
                value.round_ties_even() as i128 as u64 & u64::MAX >> (64 - 8 * self.size())
            }
            _ => self.small().encode(value),
        }
    }

    /// The value that `bytes` start with, in the fewest digits that tell it from its neighbours.
    pub fn show(self, bytes: &[u8]) -> String {
        let (bits, value) = (self.bits(bytes), self.value(bytes));
        match self {
            U8 | U16 | U32 | U64 => bits.to_string(),
            I8 | I16 | I32 | I64 => self.signed(bits).to_string(),
            F32 => format!("{:?}", value as f32),
            F64 => format!("{value:?}"),
            // The fewest digits would show a whole number such as 448 as 450.
            _ if value.fract() == 0.0 && value.abs() < 1e6 => format!("{value:?}"),
            _ => {
                let mut rounded = (0..6).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
                format!("{:?}", rounded.find(|&rounded| self.nearest(rounded) == bits).unwrap_or(value))
            }
        }
    }

    fn small(self) -> SmallFloat {
        let (mantissa_bits, bias, largest, nan) = match self {
            F16 => (10, 15, 0x7bff, 0x7e00),
            Bf16 => (7, 127, 0x7f7f, 0x7fc0),
            Fp8 => (3, 7, 0x7e, 0x7f),
            Bf8 => (2, 15, 0x7b, 0x7e),
            Fp8Fnuz => (3, 8, 0x7f, 0x80),
            _ => (2, 16, 0x7f, 0x80),
        };
        SmallFloat { sign: 1 << (8 * self.size() - 1), mantissa_bits, bias, largest, nan }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(NAMES[*self as usize].1)
    }
}

/// The code after `largest` is infinity, unless it is `nan`. Where `nan` is the sign alone, zero has no sign.
struct SmallFloat {
    sign: u64,
    mantissa_bits: i32,
    bias: i32,
    largest: u64,
    nan: u64,
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl SmallFloat {
    fn decode(&self, bits: u64) -> f64 {
        let code = bits & !self.sign;
        let magnitude = match code {
            _ if bits == self.nan || code == self.nan || code > self.largest + 1 => return f64::NAN,
            _ if code > self.largest => f64::INFINITY,
            _ => {
                let exponent = (code >> self.mantissa_bits).max(1);
                let significand = code - ((exponent - 1) << self.mantissa_bits);
                significand as f64 * power_of_two(exponent as i32 - self.bias - self.mantissa_bits)
            }
        };
        if bits & self.sign == 0 { magnitude } else { -magnitude }
    }

    fn encode(&self, value: f64) -> u64 {
        let magnitude = value.abs().min(1e100);
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(1 - self.bias);
        let significand = (magnitude * power_of_two(self.mantissa_bits - exponent)).round_ties_even() as u64;
        let code = ((((exponent + self.bias - 1) as u64) << self.mantissa_bits) + significand).min(self.largest + 1);
        match value.is_sign_negative() {
            _ if value.is_nan() => self.nan,
            true if code != 0 || self.nan != self.sign => code | self.sign,
            _ => code,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_value_comes_back_from_its_number_and_its_text() {
        for element in ElementType::all().filter(|element| element.size() <= 2) {
            assert_eq!(ElementType::named(&element.to_string()), Some(element));
            for bits in (0..1_u64 << (8 * element.size())).step_by(if element.size() == 2 { 7 } else { 1 }) {
                let (value, text) = (element.value(&bits.to_le_bytes()), element.show(&bits.to_le_bytes()));
                assert!(value.is_nan() || element.nearest(value) == bits, "{element} {bits:#x}");
                assert!(value.is_nan() || element.nearest(text.parse().unwrap()) == bits, "{element} {text}");
            }
        }
    }

    #[test]
    fn small_floats_have_the_values_of_their_specifications() {
        let known = [
            (F16, 0x7bff_u16, "65504.0"),
            (F16, 0x0001, "6e-8"),
            (F16, 0xfc00, "-inf"),
            (Bf16, 0x3dcd, "0.1"),
            (Fp8, 0x7e, "448.0"),
            (Fp8, 0xff, "NaN"),
            (Bf8, 0x7b, "57344.0"),
            (Bf8, 0x7c, "inf"),
            (Fp8Fnuz, 0x7f, "240.0"),
            (Fp8Fnuz, 0x80, "NaN"),
            (Bf8Fnuz, 0xff, "-57344.0"),
        ];
        known.iter().for_each(|(element, bits, text)| assert_eq!(element.show(&bits.to_le_bytes()), *text));
        assert_eq!([2049.0, 2051.0, 65520.0].map(|value| F16.nearest(value)), [0x6800, 0x6802, 0x7c00]);
        assert_eq!([-1e-9, 1000.0, -1000.0].map(|value| Fp8Fnuz.nearest(value)), [0, 0x80, 0x80]);
    }
}
