//! Widens the factors, and their indices and scales, from registers into strips of f32.
//!
//! Each matrix becomes its strips in order: by block, then by every 16 of A's rows or B's columns, and then along k.

use std::ops::Range;

use gfxasm_isa::{Matrix, MatrixLayout, NumberFormat, Value, code};

use super::{is_negated, strip_of};
use crate::emit::{Emitter, THIS_OPERAND, Translated, Unsupported};
use crate::float::Real;
use crate::map::Input;
use crate::minifloat::{Minifloat, power_of_scale};
use crate::simd::{Simd, Strip};
use crate::vector::sources::unary;
use crate::wave::Row;

#[derive(Clone, Copy)]
enum Number {
    /// Both halves of a register are widened at once.
    Halves,
    Brains,
    /// An f32 of which these bits count.
    Single(u32),
    Small(Minifloat),
    /// A product of two is exact in f32, and so is a sum of as many as an instruction has.
    Integer {
        mask: u32,
        sign: i32,
    },
    /// It stays an integer.
    Index,
    PowerOfTwo,
}

/// The registers' strip that holds one strip's values, and where they are in its words.
#[derive(Clone, Copy)]
struct Piece {
    low: u32,
    /// The same, or the next register's.
    high: u32,
    shift: u32,
}

struct Part {
    number: Number,
    pieces: Vec<Piece>,
    into: Range<usize>,
}

pub struct Staged {
    parts: Vec<Part>,
    /// Where A, B, the indices and the two scales start.
    pub starts: [usize; 5],
    pub is_sparse: bool,
    /// The signs that A's even and odd columns get. B's are among them, since only products matter.
    negations: [u32; 2],
    /// A factor of less than this counts as zero.
    least: f32,
    length: usize,
}

/// The first strip of a matrix's line, counted from the matrix's start.
pub fn first_strip(layout: &MatrixLayout, matrix: Matrix, block: u32, line: u32) -> usize {
    let (lines, length) = lines_and_length(layout, matrix);
    ((block * lines.div_ceil(16) + line / 16) * length) as usize
}

fn is_by_rows(matrix: Matrix) -> bool {
    matches!(matrix, Matrix::A | Matrix::Index | Matrix::ScaleA)
}

fn lines_and_length(layout: &MatrixLayout, matrix: Matrix) -> (u32, u32) {
    let (rows, columns) = layout.shape(matrix);
    if is_by_rows(matrix) { (rows, columns) } else { (columns, rows) }
}

fn number_of(emit: &Emitter<'_>, layout: &MatrixLayout, matrix: Matrix) -> Translated<Number> {
    let element = layout.element(matrix);
    let scale_format = if matrix == Matrix::ScaleA { "matrix_a_scale_fmt" } else { "matrix_b_scale_fmt" };
    Ok(match (element.format, element.bits) {
        _ if matrix == Matrix::Index => Number::Index,
        (NumberFormat::Bits, _) => match emit.modifier(scale_format) {
            0 => Number::PowerOfTwo,
            1 => Number::Small(Minifloat::SCALE_E5M3),
            2 => Number::Small(Minifloat::SCALE_E4M3),
            _ => return Err(Unsupported("a reserved number format")),
        },
        (NumberFormat::Float, 16) => Number::Halves,
        (NumberFormat::Brain, 16) => Number::Brains,
        (NumberFormat::Float, _) => Number::Single(u32::MAX),
        (NumberFormat::Reduced, _) => Number::Single(u32::MAX << 13),
        (NumberFormat::Unsigned, bits) => Number::Integer { mask: (1 << bits) - 1, sign: 0 },
        (NumberFormat::Signed, bits) => Number::Integer { mask: (1 << bits) - 1, sign: 1 << (bits - 1) },
        _ => Number::Small(Minifloat::of(element, emit.processor)?),
    })
}

/// Only a scale can be a scalar. It is one byte for all: a float's exponent, or else the lowest, with 0 for no scaling.
fn first_row(emit: &mut Emitter<'_>, layout: &MatrixLayout, matrix: Matrix) -> Translated<Row> {
    let operand = layout.operand(matrix).ok_or(THIS_OPERAND)?;
    let byte = match (emit.input(&operand)?, operand.value) {
        (Input::Rows(row), _) => return Ok(row),
        _ if !matches!(matrix, Matrix::ScaleA | Matrix::ScaleB) => return Err(THIS_OPERAND),
        (input, Value::Constant(0)) => unary(emit, input, |_| 127),
        (input, Value::Constant(_)) if emit.instruction.code_of(operand.slot) >= code::FIRST_FLOAT => {
            unary(emit, input, |bits| bits >> 23)
        }
        (input, _) => input,
    };
    let (rows, repeated) = (emit.temporary(2), unary(emit, byte, |byte| (byte & 0xff) * 0x0101_0101));
    for word in 0..2 {
        emit.copy(repeated, 1, crate::map::Target::whole(rows + word));
    }
    Ok(rows)
}

impl Staged {
    pub fn of(emit: &mut Emitter<'_>, layout: &MatrixLayout) -> Translated<Staged> {
        let (mut parts, mut starts, mut end) = (Vec::new(), [0; 5], 0);
        let matrices = [Matrix::A, Matrix::B, Matrix::Index, Matrix::ScaleA, Matrix::ScaleB];
        for (matrix, start) in matrices.into_iter().zip(&mut starts).filter(|it| layout.operand(it.0).is_some()) {
            let (number, first) = (number_of(emit, layout, matrix)?, first_row(emit, layout, matrix)?);
            let ((lines, length), bits) = (lines_and_length(layout, matrix), u32::from(layout.element(matrix).bits));
            let mut pieces = Vec::new();
            for (block, line) in (0..layout.blocks).flat_map(|block| (0..lines).step_by(16).map(move |it| (block, it)))
            {
                pieces.extend((0..length).step_by(if bits == 16 { 2 } else { 1 }).map(|along| {
                    let (row, column) = if is_by_rows(matrix) { (line, along) } else { (along, line) };
                    let place = layout.place(matrix, block, row, column);
                    let strip =
                        |bit: u32| strip_of(emit, first + (place.register + bit / 32) as u16, place.lane) as u32;
                    Piece { low: strip(0), high: strip(place.bit + bits - 1), shift: place.bit }
                }));
            }
            (*start, end) = (end, end + (layout.blocks * lines.div_ceil(16) * length) as usize);
            parts.push(Part { number, pieces, into: *start..end });
        }
        let (element, processor) = (layout.element(Matrix::A), emit.processor);
        let is_float = matches!(element.format, NumberFormat::Float | NumberFormat::Brain);
        let negations = [false, element.bits == 16]
            .map(|is_high| u32::from(is_float && is_negated(emit, 0, is_high) != is_negated(emit, 1, is_high)) << 31);
        let is_cdna2 = processor.has_unified_vgprs() && !processor.is_at_least(9, 4);
        let least = match element.bits {
            16 if is_cdna2 => f32::power_of_two(Minifloat::of(element, processor)?.least_exponent()),
            32 if !processor.is_at_least(10, 0) && emit.mode.flushes_sources(element) => f32::MIN_POSITIVE,
            _ => 0.0,
        };
        Ok(Staged { parts, starts, is_sparse: layout.operand(Matrix::Index).is_some(), negations, least, length: end })
    }

    #[inline(always)]
    pub fn fill<S: Simd>(&self, registers: &[Strip], strips: &mut Vec<Strip>) {
        if strips.len() < self.length {
            strips.resize(self.length, Strip([0; 16]));
        }
        for part in &self.parts {
            part.fill::<S>(registers, &mut strips[part.into.clone()]);
        }
        if self.negations != [0; 2] {
            for (column, strip) in strips[self.parts[0].into.clone()].iter_mut().enumerate() {
                strip.0.iter_mut().for_each(|value| *value ^= self.negations[column % 2]);
            }
        }
        if self.least != 0.0 {
            for value in bytemuck::cast_slice_mut::<_, f32>(&mut strips[..self.parts[1].into.end]) {
                *value = if value.abs() < self.least { 0f32.copysign(*value) } else { *value };
            }
        }
    }
}

impl Part {
    #[inline(always)]
    fn fill<S: Simd>(&self, registers: &[Strip], strips: &mut [Strip]) {
        // A macro, since a closure would not be compiled for the host's vector instructions unless it was inlined.
        macro_rules! each {
            (|$word:ident| $value:expr) => {
                for (piece, strip) in self.pieces.iter().zip(strips) {
                    let (low, high, shift) =
                        (registers[piece.low as usize], registers[piece.high as usize], piece.shift);
                    for lane in 0..16 {
                        let $word = low.0[lane] >> shift | high.0[lane] << 1 << (31 - shift);
                        strip.0[lane] = $value;
                    }
                }
            };
        }
        match self.number {
            Number::Halves => {
                for (piece, pair) in self.pieces.iter().zip(strips.as_chunks_mut().0) {
                    *pair = S::widen_halves(&registers[piece.low as usize]);
                }
            }
            Number::Brains => {
                for (piece, [low, high]) in self.pieces.iter().zip(strips.as_chunks_mut().0) {
                    let words = registers[piece.low as usize];
                    for lane in 0..16 {
                        (low.0[lane], high.0[lane]) = (words.0[lane] << 16, words.0[lane] & 0xffff_0000);
                    }
                }
            }
            Number::Single(mask) => each!(|word| word & mask),
            Number::Small(format) => each!(|word| format.widen(word).to_bits()),
            Number::Integer { mask, sign } => each!(|word| ((((word & mask) as i32 ^ sign) - sign) as f32).to_bits()),
            Number::Index => each!(|word| word & 3),
            Number::PowerOfTwo => each!(|word| power_of_scale(word).to_bits()),
        }
    }
}
