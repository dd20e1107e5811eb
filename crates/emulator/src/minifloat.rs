//! Floats of 16 bits or fewer, to and from f32. Nothing here branches, so that a loop over lanes is vectorised.

use gfxasm_isa::{Element, NumberFormat};
use gfxasm_target::Processor;

use crate::emit::{Translated, Unsupported};
use crate::float::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    fraction_bits: u32,
    bias: i32,
    /// Masks. A format for scales has no sign.
    sign: u32,
    magnitude: u32,
    /// Codes, without the sign.
    largest: u32,
    infinity: u32,
    nan: u32,
    /// What a finite value that is too large becomes, and what an infinite one does.
    on_overflow: u32,
    on_infinity: u32,
}

/// The code of a value that a format lacks.
const ABSENT: u32 = u32::MAX;

impl Minifloat {
    pub const F16: Minifloat = Minifloat::ieee(5, 10);
    pub const BF16: Minifloat = Minifloat::ieee(8, 7);
    const E5M2: Minifloat = Minifloat::ieee(5, 2);
    const E4M3: Minifloat = Minifloat::finite(4, 3).with_last_nan();
    pub const SCALE_E4M3: Minifloat = Minifloat { sign: 0, ..Minifloat::E4M3 };
    pub const SCALE_E5M3: Minifloat = Minifloat { sign: 0, ..Minifloat::finite(5, 3).with_last_nan() };

    /// Every code is a number, and what is no number becomes the largest.
    const fn finite(exponent_bits: u32, fraction_bits: u32) -> Minifloat {
        let (sign, bias) = (1 << (exponent_bits + fraction_bits), (1 << (exponent_bits - 1)) - 1);
        let last = sign - 1;
        let (magnitude, largest, nan, on_overflow, on_infinity) = (last, last, last, last, last);
        Minifloat { fraction_bits, bias, sign, magnitude, largest, infinity: ABSENT, nan, on_overflow, on_infinity }
    }

    const fn with_last_nan(self) -> Minifloat {
        Minifloat { largest: self.largest - 1, ..self }
    }

    const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Minifloat {
        let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
        let (largest, nan) = (infinity - 1, infinity | 1 << (fraction_bits - 1));
        let (on_overflow, on_infinity) = (infinity, infinity);
        Minifloat {
            largest,
            infinity,
            nan,
            on_overflow,
            on_infinity,
            ..Minifloat::finite(exponent_bits, fraction_bits)
        }
    }

    /// gfx942's dialect, FNUZ: the bias is one more, and the only NaN has the place of -0.
    const fn with_unsigned_zero(self) -> Minifloat {
        Minifloat { bias: self.bias + 1, nan: self.sign, on_overflow: self.sign, on_infinity: self.sign, ..self }
    }

    pub fn of(element: Element, processor: Processor) -> Translated<Minifloat> {
        let is_standard = processor.is_at_least(9, 5);
        Ok(match (element.format, element.bits) {
            (NumberFormat::Float, 16) => Minifloat::F16,
            (NumberFormat::Brain, 16) => Minifloat::BF16,
            (NumberFormat::Small, 8) if is_standard => Minifloat::E4M3,
            (NumberFormat::Brain, 8) if is_standard => Minifloat::E5M2,
            (NumberFormat::Small, 8) => Minifloat::finite(4, 3).with_unsigned_zero(),
            (NumberFormat::Brain, 8) => Minifloat::finite(5, 2).with_unsigned_zero(),
            (NumberFormat::Small, 6) => Minifloat::finite(2, 3),
            (NumberFormat::Brain, 6) => Minifloat::finite(3, 2),
            (NumberFormat::Small, 4) => Minifloat::finite(2, 1),
            _ => return Err(Unsupported("a reserved number format")),
        })
    }

    /// With the largest number in place of one that is too large, and if `infinities` also of an infinite one.
    pub fn saturating(self, infinities: bool) -> Minifloat {
        let on_infinity = if infinities { self.largest } else { self.on_infinity };
        Minifloat { on_overflow: self.largest, on_infinity, ..self }
    }

    /// That of the smallest normal number.
    #[inline(always)]
    pub fn least_exponent(&self) -> i32 {
        1 - self.bias
    }

    /// From the low bits. Every NaN becomes the default one.
    #[inline(always)]
    pub fn widen(&self, code: u32) -> f32 {
        let (magnitude, is_negative) = (code & self.magnitude, code & self.sign != 0);
        let normal = (magnitude << (23 - self.fraction_bits)) + (((127 - self.bias) as u32) << 23);
        // The denormals of bf16 are f32's own.
        let unit = f32::power_of_two((1 - self.bias - self.fraction_bits as i32).max(-126));
        let is_denormal = (magnitude >> self.fraction_bits == 0) & (self.bias != 127);
        let finite = if is_denormal { (magnitude as i32 as f32 * unit).to_bits() } else { normal };
        let is_infinite = magnitude == self.infinity;
        let is_nan =
            (magnitude > self.largest) & !is_infinite | (self.nan == self.sign) & is_negative & (magnitude == 0);
        let bits = (if is_infinite { f32::INFINITY.to_bits() } else { finite }) | u32::from(is_negative) << 31;
        if is_nan { f32::DEFAULT_NAN } else { f32::from_bits(bits) }
    }

    /// `value * 2^scale`. It goes to the nearest, or else gets the top bits of `random` added and is then cut off.
    #[inline(always)]
    pub fn narrow(&self, value: f32, scale: i32, random: Option<u32>) -> u32 {
        const LEADING: u32 = 1 << 23;
        let (stored, fraction) = (value.exponent(), value.to_bits() % LEADING);
        // A denormal is normalised by taking its bits as an integer.
        let normalised = if stored == 0 { fraction as i32 as f32 } else { value };
        let exponent = normalised.exponent() - if stored == 0 { 149 + 127 } else { 127 } + scale + self.bias;
        let mantissa = (normalised.to_bits() % LEADING) | LEADING;
        let (below, dropped) = ((1 - exponent).clamp(0, 31) as u32, 23 - self.fraction_bits);
        let kept = mantissa >> below;
        let addend = match random {
            Some(random) => random >> (32 - dropped),
            None => (1 << (dropped - 1)) - 1 + ((kept >> dropped) & 1 | u32::from(kept << below != mantissa)),
        };
        let code = ((((exponent.clamp(1, 300) - 1) as u32) << 23) + kept + addend) >> dropped;
        let code = if code > self.largest { self.on_overflow } else { code };
        let code = if value == 0.0 { 0 } else { code };
        let special = if fraction == 0 { self.on_infinity } else { self.nan };
        let code = if stored == 255 { special } else { code };
        let has_sign = value.is_sign_negative() & ((code != 0) | (self.nan != self.sign));
        code | if has_sign { self.sign } else { 0 }
    }
}

/// The scale of a block, E8M0, from the low eight bits.
#[inline(always)]
pub fn power_of_scale(code: u32) -> f32 {
    let code = code & 0xff;
    if code == 0xff { f32::DEFAULT_NAN } else { f32::from_bits((code << 23).max(1 << 22)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(name: &str, processor: &str) -> Minifloat {
        Minifloat::of(Element::named(name).unwrap(), Processor::named(processor).unwrap()).unwrap()
    }

    #[test]
    fn every_code_comes_back_and_midpoints_go_to_even() {
        for (format, least, largest) in [
            (format("f16", "gfx950"), 2f32.powi(-24), 65504.0),
            (format("bf16", "gfx950"), f32::from_bits(1 << 16), f32::from_bits(0x7f7f << 16)),
            (format("fp8", "gfx950"), 2f32.powi(-9), 448.0),
            (format("bf8", "gfx950"), 2f32.powi(-16), 57344.0),
            (format("fp8", "gfx942"), 2f32.powi(-10), 240.0),
            (format("bf8", "gfx942"), 2f32.powi(-17), 57344.0),
            (format("fp6", "gfx950"), 0.125, 7.5),
            (format("bf6", "gfx950"), 0.0625, 28.0),
            (format("fp4", "gfx950"), 0.5, 6.0),
            (Minifloat::SCALE_E5M3, 2f32.powi(-17), 114_688.0),
        ] {
            assert_eq!([0, 1, format.largest].map(|code| format.widen(code)), [0.0, least, largest]);
            for code in 0..format.largest {
                let (value, next) = (format.widen(code), format.widen(code + 1));
                let middle = value.midpoint(next);
                let nearest =
                    [value, middle.next_down(), middle, middle.next_up()].map(|it| format.narrow(it, 0, None));
                assert_eq!(nearest, [code, code, code + code % 2, code + 1], "{format:?}");
                let cut = [0x7fff_ffff, 0x8000_0000].map(|random| format.narrow(middle, 0, Some(random)));
                assert_eq!(cut, [code, code + 1], "{format:?}");
                assert_eq!(format.narrow(-next / 4.0, 2, None), (code + 1) | format.sign, "{format:?}");
            }
        }
    }

    #[test]
    fn each_format_has_its_own_way_with_what_is_no_number() {
        let values = [1e9, f32::NEG_INFINITY, f32::from_bits(0x7fc0_0000), -0.0];
        for (format, plain, saturated) in [
            (format("fp8", "gfx950"), [0x7f, 0xff, 0x7f, 0x80], [0x7e, 0xfe, 0x7f, 0x80]),
            (format("bf8", "gfx950"), [0x7c, 0xfc, 0x7e, 0x80], [0x7b, 0xfb, 0x7e, 0x80]),
            (format("fp8", "gfx942"), [0x80, 0x80, 0x80, 0], [0x7f, 0xff, 0x80, 0]),
            (format("fp4", "gfx950"), [7, 15, 7, 8], [7, 15, 7, 8]),
        ] {
            assert_eq!(values.map(|value| format.narrow(value, 0, None)), plain);
            assert_eq!(values.map(|value| format.saturating(true).narrow(value, 0, None)), saturated);
        }
        assert!(format("bf8", "gfx942").widen(0x80).is_nan() && format("fp8", "gfx950").widen(0xff).is_nan());
        assert_eq!(format("bf8", "gfx950").widen(0xfc), f32::NEG_INFINITY);
        assert_eq!([0, 127, 254].map(power_of_scale), [f32::MIN_POSITIVE / 2.0, 1.0, 2f32.powi(127)]);
    }
}
