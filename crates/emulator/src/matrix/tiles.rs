//! The fast product. A tile of four rows and 16 columns stays in the host's registers while k runs.

use bytemuck::{Zeroable, cast};
use gfxasm_isa::{Matrix, MatrixLayout};

use super::factors::first_strip;
use super::sums::Sums;
use super::{Product, strip_of};
use crate::emit::Emitter;
use crate::float::Real;
use crate::simd::{Simd, Strip};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Float,
    Integer,
    /// Each `block` products are summed, scaled and then added.
    Scaled {
        block: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Tile {
    /// The strips of its first row, in the registers.
    pub c: u32,
    pub d: u32,
    /// Its first strips of A and B, from where each matrix starts.
    pub a: u32,
    pub b: u32,
    /// Which four of the 16 values in a strip of A are its rows.
    pub quarter: u8,
    /// Its first column in a strip. Only a 4 by 4 block has another than 0.
    pub column: u8,
}

/// The tiles, and the strides of their rows.
pub fn of(emit: &Emitter<'_>, layout: &MatrixLayout, sums: &Sums) -> (Vec<Tile>, [usize; 2]) {
    let strips = |block, row, column| {
        [(Matrix::C, sums.c), (Matrix::D, sums.d)].map(|(matrix, rows)| {
            let place = layout.place(matrix, block, row, column);
            // Every strip of a constant is as good as its first.
            strip_of(emit, rows.row(place), if rows.is_constant { 0 } else { place.lane })
        })
    };
    let mut tiles = Vec::new();
    for (block, column) in (0..layout.blocks).flat_map(|block| (0..layout.n).step_by(16).map(move |it| (block, it))) {
        tiles.extend((0..layout.m).step_by(4).map(|row| {
            let [c, d] = strips(block, row, column).map(|strip| strip as u32);
            let [a, b] =
                [(Matrix::A, row), (Matrix::B, column)].map(|(it, line)| first_strip(layout, it, block, line) as u32);
            let quarter = (layout.place(Matrix::A, block, row, 0).lane % 16 / 4) as u8;
            Tile { c, d, a, b, quarter, column: (layout.place(Matrix::D, block, row, column).lane % 16) as u8 }
        }));
    }
    let (first, second) = (strips(0, 0, 0), strips(0, 1, 0));
    (tiles, [second[0] - first[0], second[1] - first[1]])
}

/// A tile's four values in a strip of A, or of what goes with A.
#[inline(always)]
fn quarter<'a>(strip: &'a Strip, tile: &Tile) -> &'a [u32; 4] {
    &strip.0.as_chunks().0[usize::from(tile.quarter % 4)]
}

#[inline(always)]
fn add_dense<S: Simd>(sums: &mut [S::Floats; 4], tile: &Tile, a: &[Strip], b: &[Strip]) {
    let b = &b[..a.len()];
    for k in 0..a.len() {
        let (a, b) = (quarter(&a[k], tile), cast(b[k]));
        for row in 0..4 {
            sums[row] = S::multiply_add(f32::from_bits(a[row]), b, sums[row]);
        }
    }
}

/// Adds all of an unscaled tile's products.
#[inline(always)]
fn add_products<S: Simd>(sums: &mut [S::Floats; 4], tile: &Tile, product: &Product, strips: &[Strip]) {
    let ([_, start_b, start_index, ..], depth) = (product.staged.starts, product.depth);
    let (a, b) = (&strips[tile.a as usize..][..depth], &strips[start_b + tile.b as usize..]);
    if !product.staged.is_sparse {
        return add_dense::<S>(sums, tile, a, &b[..depth]);
    }
    let (indices, fours) = (&strips[start_index + tile.a as usize..][..depth], b.as_chunks::<4>().0);
    for k in 0..depth {
        let (a, indices, four) = (quarter(&a[k], tile), quarter(&indices[k], tile), &fours[k / 2]);
        for row in 0..4 {
            sums[row] = S::multiply_add(f32::from_bits(a[row]), cast(four[indices[row] as usize % 4]), sums[row]);
        }
    }
}

/// The scales are applied in f64, because their product alone may be beyond f32.
#[inline(always)]
fn add_scaled<S: Simd>(sums: &mut [S::Floats; 4], tile: &Tile, product: &Product, strips: &[Strip], block: usize) {
    let ([_, start_b, _, start_scale_a, start_scale_b], a, b) =
        (product.staged.starts, tile.a as usize, tile.b as usize);
    let (first_scale_a, first_scale_b) = (start_scale_a + a / block, start_scale_b + b / block);
    for part in 0..product.depth / block {
        let k = part * block;
        let mut parts = [S::Floats::zeroed(); 4];
        add_dense::<S>(&mut parts, tile, &strips[a + k..][..block], &strips[start_b + b + k..][..block]);
        let of_rows = quarter(&strips[first_scale_a + part], tile);
        let of_columns: [f32; 16] = cast(strips[first_scale_b + part]);
        for row in 0..4 {
            let (mut sum, products): ([f32; 16], [f32; 16]) = (cast(sums[row]), cast(parts[row]));
            for column in 0..16 {
                let scale = f64::from(f32::from_bits(of_rows[row])) * f64::from(of_columns[column]);
                sum[column] = (f64::from(sum[column]) + f64::from(products[column]) * scale) as f32;
            }
            sums[row] = cast(sum);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(registers: &[Strip], first: u32, stride: usize) -> [S::Floats; 4] {
    let first = first as usize;
    let row = |row: usize| cast(registers[first + row * stride]);
    [row(0), row(1), row(2), row(3)]
}

/// Spelled out, since an iterator over the rows would take them through memory.
#[inline(always)]
fn store<S: Simd>(registers: &mut [Strip], first: u32, stride: usize, rows: [S::Floats; 4]) {
    let first = first as usize;
    registers[first] = cast(rows[0]);
    registers[first + stride] = cast(rows[1]);
    registers[first + 2 * stride] = cast(rows[2]);
    registers[first + 3 * stride] = cast(rows[3]);
}

#[inline(always)]
pub fn multiply<S: Simd>(product: &Product, strips: &[Strip], registers: &mut [Strip]) {
    let [stride_c, stride_d] = product.strides;
    // Adding all results up is the cheapest way to learn that none is a NaN.
    let mut witness = S::Floats::zeroed();
    if product.kind == Kind::Float && product.width == 16 && !product.staged.is_sparse {
        // The usual case has a loop to itself, which keeps the others' variables out of the host's registers.
        let (depth, (all_a, all_b)) = (product.depth, strips.split_at(product.staged.starts[1]));
        for &tile in &product.tiles {
            let mut sums = load::<S>(registers, tile.c, stride_c);
            add_dense::<S>(&mut sums, &tile, &all_a[tile.a as usize..][..depth], &all_b[tile.b as usize..][..depth]);
            store::<S>(registers, tile.d, stride_d, sums);
            witness = S::add(witness, S::add(S::add(sums[0], sums[1]), S::add(sums[2], sums[3])));
        }
    } else {
        for tile in &product.tiles {
            let addends = load::<S>(registers, tile.c, stride_c);
            let mut sums = if product.kind == Kind::Integer { [S::Floats::zeroed(); 4] } else { addends };
            match product.kind {
                Kind::Scaled { block } => add_scaled::<S>(&mut sums, tile, product, strips, block),
                _ => add_products::<S>(&mut sums, tile, product, strips),
            }
            witness = S::add(witness, S::add(S::add(sums[0], sums[1]), S::add(sums[2], sums[3])));
            for row in 0..4 {
                let sum = if product.kind == Kind::Integer {
                    add_whole(cast(addends[row]), cast(sums[row]))
                } else {
                    cast(sums[row])
                };
                let (into, quarter) =
                    (&mut registers[tile.d as usize + row * stride_d], usize::from(tile.column / 4 % 4));
                match product.width {
                    16 => *into = sum,
                    _ => into.0.as_chunks_mut::<4>().0[quarter] = sum.0.as_chunks().0[quarter],
                }
            }
        }
    }
    let mut has_nan = false;
    for value in &cast::<_, [f32; 16]>(witness) {
        has_nan |= value.is_nan();
    }
    if has_nan {
        settle_nans(product, registers);
    }
}

/// Adds floats that are whole and below 2^23 to integers. Through f64 the conversion is two vector instructions.
#[inline(always)]
fn add_whole(mut integers: Strip, floats: [f32; 16]) -> Strip {
    const LOW_BITS_AS_INTEGER: f64 = (3u64 << 51) as f64;
    for (lane, integer) in integers.0.iter_mut().enumerate() {
        *integer = integer.wrapping_add((f64::from(floats[lane]) + LOW_BITS_AS_INTEGER).to_bits() as u32);
    }
    integers
}

/// Which NaN a multiply-add gives depends on the host.
#[cold]
#[inline(never)]
fn settle_nans(product: &Product, registers: &mut [Strip]) {
    for (tile, row) in product.tiles.iter().flat_map(|tile| (0..4).map(move |row| (tile, row))) {
        let strip = &mut registers[tile.d as usize + row * product.strides[1]];
        for value in
            strip.0[tile.column.into()..][..product.width].iter_mut().filter(|it| f32::from_bits(**it).is_nan())
        {
            *value = f32::DEFAULT_NAN.to_bits();
        }
    }
}
