//! How hardware adds several products to an accumulator at once, in dot products and matrix instructions.
//!
//! It does not round after each. It cuts all terms off at some place below the largest, adds them exactly and rounds
//! once, and each generation cuts differently. Here the terms are f64, in which all of that is exact. The rules were
//! inferred by others from results on gfx1100, gfx1201, MI100, MI250 and MI300: docs/emulator.md names the sources.

use gfxasm_isa::{Element, NumberFormat};
use gfxasm_target::Processor;

use crate::float::{Exact, Format, Real, Rounding, from_f16};
use crate::minifloat::Minifloat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// Each product and each sum of two is rounded.
    Tree {
        flushes: bool,
    },
    Cdna3,
    Rdna3,
    Rdna4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sum {
    F32,
    F16 { saturates: bool },
    Bf16,
}

#[derive(Clone, Copy, Debug)]
pub struct Adder {
    pub design: Design,
    pub sum: Sum,
    /// How many products it takes at once.
    pub width: usize,
    has_byte_factors: bool,
    /// The exponent that each factor's denormals count as having.
    least_exponents: [i32; 2],
}

/// The exponent of a term that is zero. It is below all others, and its power of two is still an f64.
const OF_ZERO: i32 = -500;
/// How many bits of a product are kept below the exponent of the largest.
const PRODUCT_BITS: i32 = 24;
/// How many bits RDNA keeps below the accumulator's leading one.
const ACCUMULATOR_BITS: i32 = 26;

/// `value` in units of `2^unit`.
#[inline(always)]
fn in_units(value: f64, unit: i32) -> f64 {
    value * f64::power_of_two(-unit)
}

#[inline(always)]
fn floor_to(value: f64, unit: i32) -> f64 {
    in_units(value, unit).floor() * f64::power_of_two(unit)
}

#[inline(always)]
fn exponent(value: f32, least: i32) -> i32 {
    (value.exponent() - 127).max(least)
}

#[inline(always)]
fn product(a: f32, b: f32) -> f64 {
    f64::from(a) * f64::from(b)
}

impl Adder {
    /// That of the processor's matrix unit, which on RDNA also does the dot products. None where nobody has measured it.
    pub fn of(processor: Processor, factors: [Element; 2], result: Element, saturates: bool) -> Option<Adder> {
        let (version, bits) = (processor.version(), factors[0].bits);
        let (design, width) = match (version.major, version.minor, bits) {
            (9, 4, 32) if factors[0].format == NumberFormat::Reduced => (Design::Cdna3, 4),
            (9, 4, 8 | 16) => (Design::Cdna3, 128 / bits),
            (9, 0, 16) => (Design::Tree { flushes: processor.has_unified_vgprs() }, 4),
            (11, ..7, 16) => (Design::Rdna3, 2),
            (11, 7.., 8 | 16) | (12, 0, 8 | 16) => (Design::Rdna4, 64 / bits),
            _ => return None,
        };
        let sum = match (result.bits, result.format) {
            (32, _) => Sum::F32,
            (_, NumberFormat::Brain) => Sum::Bf16,
            _ => Sum::F16 { saturates },
        };
        let least_exponents = factors.map(|it| Minifloat::of(it, processor).map_or(-126, |it| it.least_exponent()));
        Some(Adder { design, sum, width: width.into(), has_byte_factors: bits == 8, least_exponents })
    }

    #[inline(always)]
    pub fn to_f32(self) -> Adder {
        Adder { sum: Sum::F32, ..self }
    }

    /// `c` plus the products. A 16-bit sum comes and goes as the f32 of the same value.
    #[inline(always)]
    pub fn add(&self, a: &[f32], b: &[f32], c: f32) -> f32 {
        match self.design {
            Design::Tree { flushes } => tree(a, b, c, flushes),
            Design::Cdna3 => self.cdna3(a, b, c),
            Design::Rdna3 => self.rdna3([a[0], a[1]], [b[0], b[1]], c),
            Design::Rdna4 => self.rdna4(a, b, c),
        }
    }

    /// The largest sum of two factors' exponents, of every `step`th product. A product may be nearly four times that.
    #[inline(always)]
    fn top(&self, a: &[f32], b: &[f32], step: usize) -> i32 {
        let [least_a, least_b] = self.least_exponents;
        let (mut top, mut at) = (OF_ZERO, 0);
        while at < a.len() {
            let is_zero = (a[at] == 0.0) | (b[at] == 0.0);
            top = top.max(if is_zero { OF_ZERO } else { exponent(a[at], least_a) + exponent(b[at], least_b) });
            at += step;
        }
        top
    }

    fn cdna3(&self, a: &[f32], b: &[f32], c: f32) -> f32 {
        let products = || a.iter().zip(b).map(|(&a, &b)| product(a, b));
        let too_large = products().filter(|it| it.abs() >= f64::power_of_two(128) || it.is_nan());
        let special = too_large.fold(f64::from(c), |sum, product| sum + product * f64::INFINITY);
        if !special.is_finite() {
            return if special.is_nan() { f32::DEFAULT_NAN } else { special as f32 };
        }
        // Products of bytes are summed in two sets, the even and the odd ones.
        let (sets, top) = (1 + usize::from(self.has_byte_factors), self.top(a, b, 1));
        let sum_of_set = |first: usize| {
            let unit = self.top(&a[first..], &b[first..], sets) - PRODUCT_BITS;
            let units: f64 = products().skip(first).step_by(sets).map(|it| in_units(it, unit).trunc()).sum();
            floor_to(units * f64::power_of_two(unit), top - PRODUCT_BITS)
        };
        let (sum, own) = ((0..sets).map(sum_of_set).sum(), exponent(c, -126));
        let c = if self.has_byte_factors && own < top - 25 { 0.0 } else { f64::from(c) };
        let total = floor_to(sum, top.max(own) - 32) + floor_to(c, top.max(own) - PRODUCT_BITS) + 0.0;
        floor_to(total, (total.exponent() - 1023).max(-126) - 31) as f32
    }

    /// It works in the accumulator's sign, and negates a product of the other by inverting its bits, without adding one.
    #[inline(always)]
    pub fn rdna3(&self, a: [f32; 2], b: [f32; 2], c: f32) -> f32 {
        let (a, b, c) = ([a[0].flushed(), a[1].flushed()], [b[0].flushed(), b[1].flushed()], c.flushed());
        let top = self.top(&a, &b, 1);
        let own = if matches!(self.sum, Sum::F16 { .. }) { exponent(c, -14) } else { exponent(c, -127) };
        let own = if own == -127 { OF_ZERO } else { own };
        let unit = (top - PRODUCT_BITS).max(own - ACCUMULATOR_BITS);
        let mut units = in_units(c.abs().into(), unit).trunc();
        for index in 0..2 {
            let magnitude = in_units(product(a[index], b[index]).abs(), unit).trunc();
            let opposes = (a[index].to_bits() ^ b[index].to_bits() ^ c.to_bits()) >> 31 != 0;
            units += if opposes { -magnitude - 1.0 } else { magnitude };
        }
        let units = if c.is_sign_negative() { -units } else { units };
        let units = if (top == OF_ZERO) & (c == 0.0) { 0.0 } else { units };
        // It rounds before it looks for a denormal.
        let is_tiny = f64::from(units as f32).abs() < in_units(f32::MIN_POSITIVE.into(), unit);
        self.finish(&a, &b, c, if is_tiny { 0.0 } else { units * f64::power_of_two(unit) })
    }

    /// It sums each pair of products, or each four of bytes, by itself first. It cuts towards minus infinity.
    #[inline(always)]
    pub fn rdna4(&self, a: &[f32], b: &[f32], c: f32) -> f32 {
        let least = if matches!(self.sum, Sum::F16 { .. }) { -14 } else { -126 };
        let unit = (self.top(a, b, 1) - PRODUCT_BITS).max(exponent(c, least) - ACCUMULATOR_BITS);
        let is_lost = (unit > least) & (in_units(c.abs().into(), unit) < 1.0);
        let mut total = if is_lost { 0.0 } else { floor_to(c.into(), unit) };
        let size = if a.len() > 2 && self.has_byte_factors { 4 } else { 2 };
        for group in 0..a.len() / size {
            let (a, b) = (&a[size * group..][..size], &b[size * group..][..size]);
            let (own_unit, mut sum) = (self.top(a, b, 1) - PRODUCT_BITS, 0.0);
            for index in 0..size {
                sum += floor_to(product(a[index], b[index]), own_unit);
            }
            total += floor_to(sum, unit);
        }
        self.finish(a, b, c, total)
    }

    /// RDNA's rounding, which never gives -0, and its infinities and NaNs.
    #[inline(always)]
    fn finish(&self, a: &[f32], b: &[f32], c: f32, total: f64) -> f32 {
        let (mut products, mut has_nan) = (0.0, false);
        for index in 0..a.len() {
            products += product(a[index], b[index]);
            has_nan |= a[index].is_nan() | b[index].is_nan();
        }
        let (of_factor, rounded) = match self.sum {
            Sum::F32 => (0xffc0_0a3d, total as f32 + 0.0),
            Sum::Bf16 => (0xfffd_0000, f32::from_bits((total as f32 + 0.0).to_bits() & 0xffff_0000)),
            Sum::F16 { saturates } => {
                let bits = Exact::of(total).to_bits(Format::F16, Rounding::Nearest) as u32;
                (from_f16(0xfe3d).to_bits(), from_f16(bits - u32::from(saturates && bits & 0x7fff == 0x7c00)) + 0.0)
            }
        };
        let invalid = if self.has_byte_factors { of_factor } else { f32::DEFAULT_NAN.to_bits() };
        let plain = products + f64::from(c);
        let bits = if plain.is_finite() { rounded.to_bits() } else { (plain as f32).to_bits() };
        let bits = if plain.is_nan() { invalid } else { bits };
        let bits = if c.is_nan() & !products.is_nan() { c.quiet().to_bits() } else { bits };
        f32::from_bits(if has_nan { of_factor } else { bits })
    }
}

fn tree(a: &[f32], b: &[f32], c: f32, flushes: bool) -> f32 {
    let kept = |value: f32| if flushes { value.flushed() } else { value };
    let pair = |at: usize| kept(kept(a[at] * b[at] + 0.0) + kept(a[at + 1] * b[at + 1] + 0.0));
    let sum = kept(kept(c) + if a.len() == 2 { pair(0) } else { kept(pair(0) + pair(2)) });
    if sum.is_nan() { f32::DEFAULT_NAN } else { sum }
}
