//! Conversions of floats of 8 bits or fewer, and scaled and stochastic ones.
//!
//! All of them take their values one at a time through f32, and gather the results in temporaries. Only then is the
//! destination written, so it may overlap a source.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{Element, NumberFormat, Operand, OperandRole};

use super::integer::next_random;
use super::sources::{Source, is_high, unary};
use crate::emit::{Emitter, THIS_OPERAND, Translated, Unsupported};
use crate::float::Real;
use crate::map::{Input, Target};
use crate::minifloat::{Minifloat, power_of_scale};
use crate::wave::{Row, Scalar};

/// The code of the scale 1.
const UNSCALED: u32 = 127;

struct Conversion {
    /// Two sources take turns.
    values: Vec<Source>,
    /// Its low byte is the scale's code.
    scale: Option<Row>,
    random: Option<Row>,
    result: Element,
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let result = emit.required(OperandRole::Result)?;
    let operands = [OperandRole::A, OperandRole::B, OperandRole::C].map(|role| emit.operand(role));
    let mut values = operands.into_iter().flatten().map(|it| Source::of(emit, it)).collect::<Translated<Vec<_>>>()?;
    let scale = match emit.operation() {
        VCvt | VCvtPk | VCvtSr | VCvtSrPk => None,
        VCvtScalePk => Some(scale_of_other_lane(emit, values.pop().ok_or(THIS_OPERAND)?.input, values[0].element)?),
        _ => {
            let code = unary(emit, values.pop().ok_or(THIS_OPERAND)?.input, |scale| scale >> 23);
            Some(emit.rows_of(code, 1))
        }
    };
    let random = values.pop_if(|last| last.element.format == NumberFormat::Unsigned).map(|seed| {
        // The manuals do not say which bits of the seed count for a denormal, or for most formats at all.
        emit.approximate();
        let row = emit.temporary(1);
        emit.copy(seed.input, 1, Target::whole(row));
        row
    });
    let conversion = Conversion { values, scale, random, result: emit.element(&result) };
    let bits = conversion.result.bits * u16::from(conversion.result.count);
    let gathered = emit.temporary(bits.div_ceil(32));
    let widened = emit.temporary(1);
    for index in 0..conversion.result.count.into() {
        emit.apart(|emit| {
            if conversion.result.bits == 32 {
                return conversion.widen(emit, index, conversion.scale, gathered + index);
            }
            let value = conversion.value(emit, index, widened)?;
            conversion.narrow(emit, index, value, gathered)
        })?;
    }
    write(emit, &result, gathered, bits)
}

/// On gfx12.5, `clamp` makes a conversion between f32 and fp8 one of a block's scale.
fn format_of(emit: &Emitter<'_>, element: Element) -> Translated<Minifloat> {
    let with_f32 = emit.find(|operand| emit.element(operand).bits == 32 && super::is_float(emit.element(operand)));
    let is_scale = emit.processor.is_gfx12_5() && emit.modifier("clamp") != 0 && with_f32.is_some();
    match (element.format, element.bits) {
        (NumberFormat::Small, 8) if is_scale => Ok(Minifloat::SCALE_E5M3),
        _ => Minifloat::of(element, emit.processor),
    }
}

/// Each half of the wave takes one byte from the lanes of the half that `scale_sel` names.
fn scale_of_other_lane(emit: &mut Emitter<'_>, scales: Input, values: Element) -> Translated<Row> {
    let choice = emit.modifier("scale_sel");
    let bytes = match (values.bits, choice >> 1) {
        (8, byte @ ..4) => [byte.reverse_bits() >> 30; 2],
        (8, _) if choice == 8 => [0, 1],
        (8, _) => return Err(Unsupported("this scale_sel, which the manual leaves unclear")),
        (_, bytes) => [[0, 1], [2, 3], [0, 2], [1, 3]][bytes as usize % 4],
    };
    let (from, row, first) = (emit.rows_of(scales, 1), emit.temporary(1), 16 * (choice as usize & 1));
    emit.run(move |wave| {
        let scales = wave.copy_of(from);
        let chosen =
            std::array::from_fn(|lane| scales[lane / 32 * 32 + first + lane % 16] >> (8 * bytes[lane / 16 % 2]));
        wave.write(row, &chosen, u64::MAX);
    });
    Ok(row)
}

impl Conversion {
    /// A small float as an f32, times the scale.
    fn widen(&self, emit: &mut Emitter<'_>, index: u16, scale: Option<Row>, into: Row) -> Translated {
        let Source { input, element, is_high, .. } = self.values[0];
        let first = match element.bits * u16::from(element.count) {
            8 if emit.has_modifier("byte_sel") => 8 * emit.modifier("byte_sel"),
            8 if self.scale.is_some() => 8 * (emit.field("op_sel") & 3),
            16 => 16 * u32::from(is_high),
            _ => 0,
        };
        let (format, at) = (format_of(emit, element)?, first as u16 + index * element.bits);
        let scale = scale.map_or(Input::Uniform(Scalar::constant(UNSCALED.into())), Input::Rows);
        let (low, high, shift) = (input.word(at / 32), input.word((at + element.bits - 1) / 32), u32::from(at % 32));
        emit.map(
            &[low, high, scale],
            Target::whole(into),
            #[inline(always)]
            move |(low, high, scale): (u32, u32, u32)| {
                let value = format.widen(low >> shift | high << 1 << (31 - shift)) * power_of_scale(scale);
                if value.is_nan() { f32::DEFAULT_NAN } else { value }
            },
        );
        Ok(())
    }

    /// Any value as an f32, before it is scaled.
    fn value(&self, emit: &mut Emitter<'_>, index: u16, spare: Row) -> Translated<Input> {
        let sources = self.values.len() as u16;
        let (source, item) = (self.values[usize::from(index % sources)], index / sources);
        if source.element.bits <= 8 {
            return self.widen(emit, index, None, spare).map(|()| Input::Rows(spare));
        }
        let (element, at) = (Element { count: 1, ..source.element }, item * source.element.bits);
        let part =
            Source { input: source.input.word(at / 32), element, is_high: source.is_high || at % 32 != 0, ..source };
        Ok(part.prepare(emit, emit.operation()))
    }

    /// Adds a value's code to those that are gathered. A scale multiplies small floats, and divides what becomes one.
    fn narrow(&self, emit: &mut Emitter<'_>, index: u16, value: Input, gathered: Row) -> Translated {
        let (bits, is_gfx12) = (self.result.bits, emit.processor.is_at_least(12, 0));
        let mut format = format_of(emit, self.result)?;
        if emit.mode.saturates_overflow() {
            format = format.saturating(bits == 8 && !(is_gfx12 && self.scale.is_some()));
        }
        let scale = self.scale.map_or(Input::Uniform(Scalar::constant(UNSCALED.into())), Input::Rows);
        let direction = if self.values[0].element.bits <= 8 { 1 } else { -1 };
        // On gfx12 two values share a random number.
        let shares = is_gfx12 && self.result.count > 1;
        let (used, moved) = if shares { (0xffff_0000, 16 * u32::from(index.is_multiple_of(2))) } else { (u32::MAX, 0) };
        let (is_random, random) = (self.random.is_some(), Input::Rows(self.random.unwrap_or(gathered)));
        let at = index * bits;
        // A code of six bits may lie in two words.
        for word in at / 32..=(at + bits - 1) / 32 {
            let (up, down) = if word == at / 32 { (at % 32, 0) } else { (0, 32 - at % 32) };
            let kept = (1u32 << up) - 1;
            emit.map(
                &[value, scale, random, Input::Rows(gathered + word)],
                Target::whole(gathered + word),
                #[inline(always)]
                move |(value, scale, random, others): (f32, u32, u32, u32)| {
                    let value = if scale & 0xff == 0xff { f32::DEFAULT_NAN } else { value };
                    let exponent = direction * ((scale & 0xff) as i32 - UNSCALED as i32);
                    let code = format.narrow(value, exponent, is_random.then_some(random << moved & used));
                    others & kept | code >> down << up
                },
            );
        }
        if let Some(row) = self.random.filter(|_| moved == 0 && index + 1 < self.result.count.into()) {
            emit.map(&[Input::Rows(row)], Target::whole(row), |(seed,): (u32,)| next_random(seed));
        }
        Ok(())
    }
}

/// A result of less than a register leaves the rest of it as it is.
fn write(emit: &mut Emitter<'_>, result: &Operand, gathered: Row, bits: u16) -> Translated {
    let target = emit.target(result)?;
    let shift = match bits {
        8 => 8 * (emit.field("op_sel") >> 2),
        16 => 16 * u32::from(is_high(emit, result)),
        _ => {
            emit.copy(Input::Rows(gathered), bits / 32, target);
            return Ok(());
        }
    };
    let kept = !(((1 << bits) - 1) << shift);
    emit.map(&[Input::Rows(gathered), Input::Rows(target.row)], target, move |(new, old): (u32, u32)| {
        new << shift | old & kept
    });
    Ok(())
}
