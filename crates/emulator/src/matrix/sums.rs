//! C and D as the products want them: a register for each 32-bit value, and C either apart from D or the very same.

use gfxasm_isa::schema::Constant;
use gfxasm_isa::{Element, Matrix, MatrixLayout, MatrixPlace, NumberFormat, Trait, Value, code, inline_float_bits};

use super::{is_negated, saturates_words};
use crate::emit::{Emitter, THIS_OPERAND, Translated};
use crate::float::{from_f16, to_bf16, to_f16};
use crate::map::{Input, Target};
use crate::wave::{Row, Scalar};

#[derive(Clone, Copy)]
pub struct Rows {
    first: Row,
    /// How many bits of the operand each row stands for: 16 where halves are packed, and else 32.
    bits: u32,
    /// A constant has one row, or two for a double, which every element shares.
    pub is_constant: bool,
}

impl Rows {
    pub fn row(&self, place: MatrixPlace) -> Row {
        self.first + if self.is_constant { 0 } else { ((32 * place.register + place.bit) / self.bits) as u16 }
    }
}

pub struct Sums {
    pub c: Rows,
    pub d: Rows,
    /// D's own registers.
    result: Row,
    element: Element,
    /// How many rows D has here.
    count: u16,
    /// Which half of its register an unpacked 16-bit value is in.
    shift: u32,
    saturates: bool,
}

/// Where row number `index` is in the operand: its register, and its shift.
fn origin(index: u16, bits: u32, shift: u32) -> (u16, u32) {
    if bits == 16 { (index / 2, 16 * u32::from(index % 2)) } else { (index, shift) }
}

/// An inline constant as a value of this type, whatever type the text gives it.
fn constant(source: u16, bits: i64, element: Element) -> u64 {
    let kind = match (element.bits, element.format) {
        (16, NumberFormat::Brain) => Constant::Brain,
        (16, _) => Constant::Half,
        (64, _) => Constant::Double,
        _ => Constant::Bits32,
    };
    let float = source.checked_sub(code::FIRST_FLOAT).and_then(|index| inline_float_bits(kind).get(usize::from(index)));
    let bits = float.copied().unwrap_or(bits as u64);
    if element.bits == 16 { (bits & 0xffff) * 0x1_0001 } else { bits }
}

/// The bit that C's modifiers clear, and the one that they then flip.
fn signs(emit: &Emitter<'_>, layout: &MatrixLayout) -> [u32; 2] {
    let is_rdna = emit.processor.is_at_least(11, 0) && !emit.processor.is_at_least(12, 5);
    let (abs, neg) = match layout.element(Matrix::A).bits {
        _ if layout.element(Matrix::C).format == NumberFormat::Signed => (false, false),
        // gfx1201 was seen to ignore them for bytes, and to obey them in a sparse product, whose text lacks them.
        8 if is_rdna => (false, false),
        _ if is_rdna && emit.instruction.has(Trait::Sparse) => {
            (emit.field("neg_hi") & 4 != 0, emit.field("neg") & 4 != 0)
        }
        _ => (emit.modifier("neg_hi") & 4 != 0, is_negated(emit, 2, false)),
    };
    [abs, neg].map(|is_set| u32::from(is_set) << 31)
}

impl Sums {
    pub fn of(emit: &mut Emitter<'_>, layout: &MatrixLayout) -> Translated<Sums> {
        let (addend, result) = layout.operand(Matrix::C).zip(layout.operand(Matrix::D)).ok_or(THIS_OPERAND)?;
        let (given, element, result) = (layout.element(Matrix::C), layout.element(Matrix::D), emit.row(&result)?);
        let count = (layout.blocks * layout.m * layout.n / emit.lanes as u32) as u16 * element.bits.div_ceil(32);
        let bits_of = |element: Element| if element.bits == 16 && layout.copies(Matrix::A) == 1 { 16 } else { 32 };
        let (shift, [cleared, flipped]) = (layout.place(Matrix::D, 0, 0, 0).bit, signs(emit, layout));
        let saturates = match element.bits {
            16 => emit.mode.saturates_overflow(),
            _ => element == crate::vector::F32 && saturates_words(emit, false),
        };

        let input = match addend.value {
            Value::Constant(bits) => {
                Input::Uniform(Scalar::constant(constant(emit.instruction.code_of(addend.slot), bits, given)))
            }
            _ => Input::Rows(emit.row(&addend)?),
        };
        let is_plain = given.bits != 16 && [cleared, flipped] == [0; 2];
        // Telling an overflow from an infinite C takes a C that is still there.
        let may_share = |first| first == result && !(saturates && element.bits == 32);
        let is_apart = |first: Row| first + count <= result || result + count <= first;
        let is_constant = matches!(input, Input::Uniform(_));
        let first = match input {
            Input::Rows(first) if is_plain && (may_share(first) || is_apart(first)) => first,
            _ => {
                let rows = if is_constant { given.bits.div_ceil(32) } else { count };
                let first = emit.temporary(rows);
                for index in 0..rows {
                    let (word, shift) = origin(index, bits_of(given), shift);
                    let has_sign = if given.bits == 64 && index % 2 == 0 { 0 } else { u32::MAX };
                    let (cleared, flipped) = (cleared & has_sign, flipped & has_sign);
                    let widened = move |word: u32| match (given.bits, given.format) {
                        (16, NumberFormat::Brain) => word >> shift << 16,
                        (16, _) => from_f16(word >> shift).to_bits(),
                        _ => word,
                    };
                    let signed = move |(word,): (u32,)| widened(word) & !cleared ^ flipped;
                    emit.map(&[input.word(word)], Target::whole(first + index), signed);
                }
                first
            }
        };
        let c = Rows { first, bits: bits_of(given), is_constant };
        let first = if element.bits == 16 { emit.temporary(count) } else { result };
        let d = Rows { first, bits: bits_of(element), is_constant: false };
        Ok(Sums { c, d, result, element, count, shift, saturates })
    }

    /// Takes the product to D's registers, if it is not there as it should be.
    pub fn finish(&self, emit: &mut Emitter<'_>) {
        let (saturates, is_brain) = (self.saturates, self.element.format == NumberFormat::Brain);
        for index in 0..self.count {
            let sum = self.d.first + index;
            if self.element.bits == 16 {
                let (word, shift) = origin(index, self.d.bits, self.shift);
                let inputs = [Input::Rows(sum), Input::Rows(self.result + word)];
                emit.map(
                    &inputs,
                    Target::whole(self.result + word),
                    #[inline(always)]
                    move |(sum, old): (f32, u32)| {
                        let brain = to_bf16(sum);
                        let brain = brain - u32::from(saturates & sum.is_finite() & (brain & 0x7fff == 0x7f80));
                        (if is_brain { brain } else { to_f16(sum, saturates) }) << shift | old & 0xffff_0000 >> shift
                    },
                );
            } else if saturates {
                let addend = self.c.first + if self.c.is_constant { 0 } else { index };
                emit.map(&[Input::Rows(sum), Input::Rows(addend)], Target::whole(sum), |(sum, addend): (f32, f32)| {
                    if sum.is_infinite() & addend.is_finite() { f32::MAX.copysign(sum) } else { sum }
                });
            }
        }
    }
}
