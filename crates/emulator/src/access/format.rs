//! Buffer accesses that convert between a format in memory and 32-bit or 16-bit values.

use gfxasm_isa::{Half, Isa, OperandRole, Operation, Spelled, Table};

use super::address::{Address, Route};
use super::places::Effect;
use super::transfer::Destination;
use super::{element, row_of};
use crate::code::Stop;
use crate::emit::{Emitter, Translated};
use crate::fault::Cause;
use crate::float::{self, Exact, Rounding, from_f16, to_f16, to_f16_rounding};
use crate::wave::{Wave, each_lane};

/// In the order of the description's `number_formats`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

#[derive(Clone, Copy)]
struct Format {
    /// Of each component, from the lowest bits on. Zero for one that it lacks.
    widths: [u8; 4],
    number: Number,
}

/// Says that a register takes a constant, or from 4 on a component.
type Selects = [u8; 4];
const SELECTS_ONE: u8 = 1;
const IN_ORDER: Selects = [4, 5, 6, 7];

impl Format {
    /// A data format's name lists the widths, highest bits first.
    fn new(name: &str, number: u32) -> Option<Format> {
        use Number::*;
        let mut widths = [0; 4];
        for (width, text) in widths.iter_mut().zip(name.rsplit('_')) {
            *width = text.parse().ok()?;
        }
        let numbers =
            [Some(Unorm), Some(Snorm), Some(Uscaled), Some(Sscaled), Some(Uint), Some(Sint), None, Some(Float)];
        let number = numbers[number as usize % 8]?;
        let has_floats = widths.iter().all(|width| matches!(width, 0 | 10 | 11 | 16 | 32));
        (number != Float || has_floats).then_some(Format { widths, number })
    }

    /// By their codes.
    fn all(isa: &Isa) -> Vec<Option<Format>> {
        if isa.processor().is_at_least(10, 0) {
            return isa.unified_formats().map(|(data, number)| Format::new(data.name.text(), number.value)).collect();
        }
        let data = |code: u32| isa.names(Table::DataFormats).iter().find(|data| data.value == code % 16);
        (0..128).map(|code| Format::new(data(code)?.name.text(), code / 16)).collect()
    }

    fn size(self) -> u32 {
        self.widths.iter().map(|&width| u32::from(width)).sum::<u32>() / 8
    }

    /// Each component's first bit and width.
    fn components(self) -> impl Iterator<Item = (u32, u32)> {
        let widths = self.widths.into_iter().map(u32::from).filter(|&width| width != 0);
        widths.scan(0, |next, width| Some((std::mem::replace(next, *next + width), width)))
    }

    fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// The least and the greatest integer of a component.
    fn range(self, width: u32) -> (i64, i64) {
        let is_signed = matches!(self.number, Number::Snorm | Number::Sscaled | Number::Sint);
        if is_signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) }
    }

    fn decode(self, bits: u32, width: u32) -> u32 {
        let (least, most) = self.range(width);
        let value = if i64::from(bits) > most { i64::from(bits) + 2 * least } else { bits.into() };
        match self.number {
            _ if width == 32 => bits,
            Number::Uint | Number::Sint => value as u32,
            Number::Uscaled | Number::Sscaled => (value as f32).to_bits(),
            Number::Unorm | Number::Snorm => (value as f32 / most as f32).max(-1.0).to_bits(),
            // Floats of 10 and 11 bits are an f16 without its sign and its last bits.
            Number::Float => from_f16(bits << (15 - width.min(15))).to_bits(),
        }
    }

    fn encode(self, register: u32, width: u32) -> u32 {
        let ((least, most), real) = (self.range(width), f32::from_bits(register));
        let value = match self.number {
            _ if width == 32 => return register,
            Number::Uint => register.into(),
            Number::Sint => (register as i32).into(),
            Number::Uscaled | Number::Sscaled => real as i64,
            Number::Unorm | Number::Snorm => (f64::from(real.clamp(-1.0, 1.0)) * most as f64).round_ties_even() as i64,
            Number::Float if width == 16 => to_f16_rounding(real, Rounding::ToZero, false).into(),
            Number::Float if real.is_nan() => most,
            Number::Float if real.is_sign_negative() => 0,
            Number::Float => {
                let small = float::Format { exponent_bits: 5, fraction_bits: width - 5 };
                (if real.is_finite() { Exact::of(real).to_bits(small, Rounding::ToZero) } else { small.infinity() })
                    as i64
            }
        };
        value.clamp(least, most) as u32 & ((1 << width) - 1)
    }

    /// From 32 bits to the 16 of a register's half.
    fn narrowed(self, value: u32) -> u32 {
        match self.widths[0] {
            _ if self.is_integer() => value & 0xffff,
            32 => to_f16_rounding(f32::from_bits(value), Rounding::ToZero, false),
            _ => to_f16(f32::from_bits(value), false),
        }
    }

    fn widened(self, half: u32) -> u32 {
        match self.number {
            Number::Uint => half & 0xffff,
            Number::Sint => half as i16 as u32,
            _ => from_f16(half).to_bits(),
        }
    }
}

struct Formatted {
    address: Address,
    formats: Vec<Option<Format>>,
    /// The format of a typed instruction. Others take the descriptor's.
    typed: Option<u32>,
    /// The values in the registers: how many, whether they have 16 bits, and how many share one.
    count: usize,
    is_narrow: bool,
    per_register: usize,
}

impl Formatted {
    fn of(emit: &Emitter<'_>, address: Address) -> Translated<Formatted> {
        let count = usize::from(element(emit)?.count);
        let registers = emit.operand(OperandRole::Result).or(emit.operand(OperandRole::Data));
        let registers = registers.map_or(1, |operand| emit.words(&operand) - emit.modifier("tfe") as u16);
        let is_typed = emit.instruction.form().operands().any(|slot| slot.kind == gfxasm_isa::schema::Kind::OldFormat);
        Ok(Formatted {
            address,
            formats: Format::all(emit.instruction.isa()),
            typed: is_typed.then(|| emit.field("format")),
            count,
            is_narrow: !matches!(emit.operation(), Operation::LoadFormat | Operation::StoreFormat),
            per_register: count.div_ceil(registers.into()),
        })
    }

    /// None if the descriptor has no data format, which says that no buffer is bound.
    fn format(&self, wave: &mut Wave) -> Result<Option<(Format, Selects)>, Stop> {
        let Route::Buffer(buffered) = self.address.route else { return Ok(None) };
        let bits = buffered.descriptor.bits(wave, 0);
        let (code, selects) = match self.typed {
            Some(code) => (code, IN_ORDER),
            None => (buffered.layout.format(bits) as u32, [96, 99, 102, 105].map(|at| bits.get(at, 3) as u8)),
        };
        match self.formats.get(code as usize).copied().flatten() {
            Some(format) => Ok(Some((format, selects))),
            None if !buffered.layout.has_format(bits) => Ok(None),
            None => {
                Err(wave.fail(Cause::Access { lane: None, reason: format!("no buffer can have the format {code}") }))
            }
        }
    }
}

pub fn load(emit: &mut Emitter<'_>, address: Address, destination: Destination) -> Translated {
    let access = Formatted::of(emit, address)?;
    emit.step(move |wave, group| {
        let (active, words) = (wave.exec(), access.count.div_ceil(access.per_register));
        wave.rows_mut(destination.spare, words).fill(0);
        if active != 0
            && let Some((format, selects)) = access.format(wave)?
        {
            let places = address.places(wave, 0, format.size());
            places.announce(wave, group, Effect::Load)?;
            for lane in each_lane(active) {
                let (mut bytes, mut choices) = ([0; 16], [0; 8]);
                if places.lanes() >> lane & 1 != 0 {
                    places.read(lane, wave, group, &mut bytes)?;
                }
                choices[usize::from(SELECTS_ONE)] = if format.is_integer() { 1 } else { 1f32.to_bits() };
                for (choice, (at, width)) in choices[4..].iter_mut().zip(format.components()) {
                    *choice =
                        format.decode((u128::from_le_bytes(bytes) >> at) as u32 & u32::MAX >> (32 - width), width);
                }
                for (index, &select) in selects[..access.count].iter().enumerate() {
                    let value = choices[usize::from(select)];
                    let value = if access.is_narrow { format.narrowed(value) } else { value };
                    let row = destination.spare + (index / access.per_register) as u16;
                    wave.rows_mut(row, 1)[lane] |= value << (16 * (index % access.per_register));
                }
            }
        }
        destination.fill_slowly(wave, group, words as u16, active);
        Ok(())
    });
    Ok(())
}

pub fn store(emit: &mut Emitter<'_>) -> Translated {
    let (address, row) = (Address::of(emit)?, row_of(emit, OperandRole::Data)?);
    let (access, is_high) = (Formatted::of(emit, address)?, emit.instruction.form().half() == Half::High);
    emit.step(move |wave, group| {
        let found = if wave.exec() == 0 { None } else { access.format(wave)? };
        let Some((format, selects)) = found else { return Ok(()) };
        let places = address.places(wave, 0, format.size());
        places.announce(wave, group, Effect::Store)?;
        each_lane(places.last_writers()).try_for_each(|lane| {
            let mut bits = 0;
            for ((at, width), component) in format.components().zip(IN_ORDER) {
                let Some(index) = selects.iter().position(|&select| select == component) else { continue };
                // The first value stands in for those that the instruction lacks.
                let index = if index < access.count { index } else { 0 };
                let register = wave.row(row + (index / access.per_register) as u16)[lane];
                let value = register >> (16 * (index % access.per_register + usize::from(is_high)));
                bits |= u128::from(format.encode(if access.is_narrow { format.widened(value) } else { value }, width))
                    << at;
            }
            places.write(lane, wave, group, &u128::to_le_bytes(bits))
        })
    });
    Ok(())
}
