//! Products that are worked out an element at a time: with hardware's rounding, with saturation, or of doubles.

use gfxasm_isa::{Matrix, MatrixLayout};

use super::sums::Sums;
use super::{Product, is_negated};
use crate::adder::Adder;
use crate::emit::{Emitter, THIS_OPERAND, Translated};
use crate::float::Real;
use crate::simd::Strip;
use crate::wave::Row;

/// The most products that an element has.
const DEEPEST: usize = 128;

pub enum Rule {
    Rounding(Adder),
    /// After each `group` products.
    Saturating {
        group: usize,
    },
}

impl Rule {
    /// Whether the fast product would not do.
    #[inline(always)]
    pub fn is_needed(&self, product: &Product, registers: &[Strip], rounds_as_hardware: bool) -> bool {
        if let Rule::Rounding(_) = self {
            return rounds_as_hardware;
        }
        // No instruction's products add up to 2^23.
        let mut largest = 0;
        for tile in &product.tiles {
            for row in 0..4 {
                for &addend in &registers[tile.c as usize + row * product.strides[0]].0 {
                    largest = largest.max((addend as i32).unsigned_abs());
                }
            }
        }
        largest >= (1 << 31) - (1 << 23)
    }

    fn element(&self, a: &[f32], b: &[f32], addend: u32) -> u32 {
        match self {
            Rule::Rounding(adder) => {
                let steps = a.chunks(adder.width).zip(b.chunks(adder.width));
                steps.fold(f32::from_bits(addend), |sum, (a, b)| adder.add(a, b, sum)).to_bits()
            }
            Rule::Saturating { group } => {
                let sum_of = |(a, b): (&[f32], &[f32])| a.iter().zip(b).map(|(a, b)| (a * b) as i32).sum();
                a.chunks(*group).zip(b.chunks(*group)).map(sum_of).fold(addend as i32, i32::saturating_add) as u32
            }
        }
    }

    #[inline(never)]
    pub fn apply(&self, product: &Product, strips: &[Strip], registers: &mut [Strip]) {
        let ([_, start_b, start_index, ..], depth) = (product.staged.starts, product.depth);
        let (mut a, mut b, mut rows_of_b) = ([0.0; DEEPEST], [0.0; DEEPEST], [0; DEEPEST]);
        for (tile, row) in product.tiles.iter().flat_map(|tile| (0..4).map(move |row| (tile, row))) {
            let of_row =
                |start: usize, k: usize| strips[start + tile.a as usize + k].0[4 * usize::from(tile.quarter) + row];
            for k in 0..depth {
                a[k] = f32::from_bits(of_row(0, k));
                rows_of_b[k] = if product.staged.is_sparse { k / 2 * 4 + of_row(start_index, k) as usize } else { k };
            }
            let [c, d] = [(tile.c, 0), (tile.d, 1)].map(|(first, which)| first as usize + row * product.strides[which]);
            for column in (usize::from(tile.column)..).take(product.width) {
                for k in 0..depth {
                    b[k] = f32::from_bits(strips[start_b + tile.b as usize + rows_of_b[k]].0[column]);
                }
                registers[d].0[column] = self.element(&a[..depth], &b[..depth], registers[c].0[column]);
            }
        }
    }
}

/// Every product of doubles has four terms, 64 values of each factor, and at most 256 results.
pub fn of_doubles(emit: &mut Emitter<'_>, layout: &MatrixLayout, sums: &Sums) -> Translated {
    let (lanes, side) = (emit.lanes, layout.m as usize);
    let word = move |row: Row, lane: u32| (usize::from(row.0) * lanes) as u32 + lane;
    let mut factors = [[0; 64]; 2];
    for (matrix, words) in [Matrix::A, Matrix::B].into_iter().zip(&mut factors) {
        let first = emit.row(&layout.operand(matrix).ok_or(THIS_OPERAND)?)?;
        // By k, and then by block and line.
        for (index, found) in (0..).zip(words) {
            let (k, block, line) = (index / 16, index % 16 / layout.m, index % layout.m);
            let (row, column) = if matrix == Matrix::A { (line, k) } else { (k, line) };
            let place = layout.place(matrix, block, row, column);
            *found = word(first + place.register as u16, place.lane);
        }
    }
    // A row's columns are in neighbouring lanes.
    let rows: [[u32; 2]; 16] = std::array::from_fn(|line| {
        [(Matrix::C, sums.c), (Matrix::D, sums.d)].map(|(matrix, rows)| {
            let place = layout.place(matrix, (line / side) as u32, (line % side) as u32, 0);
            word(rows.row(place), place.lane)
        })
    });
    let sign = u64::from(is_negated(emit, 0, false) != is_negated(emit, 1, false)) << 63;
    emit.fast(
        #[inline(always)]
        move |wave, _| {
            let words: &mut [u32] = bytemuck::cast_slice_mut(&mut wave.file);
            let double = |words: &[u32], at: usize| u64::from(words[at]) | u64::from(words[at + lanes]) << 32;
            let (mut a, mut b) = ([0.0; 64], [0.0; 64]);
            for index in 0..64 {
                a[index] = f64::from_bits(double(words, factors[0][index] as usize) ^ sign);
                b[index] = f64::from_bits(double(words, factors[1][index] as usize));
            }
            for (line, [c, d]) in rows.into_iter().enumerate() {
                for (column, of_b) in (line / side * side..16).take(side).enumerate() {
                    let mut sum = f64::from_bits(double(words, c as usize + column));
                    for k in 0..4 {
                        sum = a[16 * k + line].mul_add(b[16 * k + of_b], sum);
                    }
                    let (bits, at) = (if sum.is_nan() { f64::DEFAULT_NAN } else { sum }.to_bits(), d as usize + column);
                    (words[at], words[at + lanes]) = (bits as u32, (bits >> 32) as u32);
                }
            }
            Ok(())
        },
    );
    Ok(())
}
