//! Matrix instructions, `D = A × B + C`. [`gfxasm_isa::MatrixLayout`] says where the elements are.
//!
//! In every layout, 16 neighbouring lanes hold a piece of one column of A, or of one row of B, C or D. So the unit of work
//! is a [`Strip`] of 16 values. [`factors`] widens the strips of A and B to f32, and [`tiles`] multiplies them four rows
//! at a time, straight from C's registers into D's. [`sums`] brings a C or D that is not plain f32 or i32 into that form.
//!
//! - The usual result is a chain of fused multiply-adds in the order of k, and each NaN in it is the default one.
//! - Hardware rounds differently for factors of less than 32 bits. A launch can ask for that, which [`elements`] does.
//! - Every lane takes part, whatever EXEC says, and all sources are read before D is written.

mod elements;
mod factors;
mod sums;
mod tiles;

use gfxasm_isa::{Matrix, MatrixLayout, NumberFormat, Trait};

use self::elements::Rule;
use self::factors::Staged;
use self::sums::Sums;
use self::tiles::{Kind, Tile};
use crate::adder::{Adder, Design};
use crate::code::Outcome;
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::group::Group;
use crate::simd::{Simd, Strip, Work};
use crate::wave::{Row, Wave};

/// What a work-group's matrix instructions share.
pub struct Workspace {
    rounds_as_hardware: bool,
    /// The widened factors of the instruction that is running.
    strips: Vec<Strip>,
}

impl Workspace {
    pub fn new(rounds_as_hardware: bool) -> Workspace {
        Workspace { rounds_as_hardware, strips: Vec::new() }
    }
}

/// The number of the strip, among all of a wave's registers, that holds this lane of a row.
fn strip_of(emit: &Emitter<'_>, row: Row, lane: u32) -> usize {
    usize::from(row.0) * emit.lanes / 16 + lane as usize / 16
}

/// The negation of A, B or C (0, 1 or 2), for a 16-bit factor that of the low or the high half.
fn is_negated(emit: &Emitter<'_>, source: u32, is_high: bool) -> bool {
    (emit.modifier(if is_high { "neg_hi" } else { "neg_lo" }) | emit.modifier("neg")) >> source & 1 != 0
}

struct Product {
    staged: Staged,
    tiles: Vec<Tile>,
    /// From one row of a tile to the next, in C and in D, in strips.
    strides: [usize; 2],
    /// How many products an element sums.
    depth: usize,
    /// How many columns a tile has: 16, or 4.
    width: usize,
    kind: Kind,
    rule: Option<Rule>,
}

impl Work for Product {
    #[inline(always)]
    fn run<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>) -> Outcome {
        let registers: &mut [Strip] = bytemuck::cast_slice_mut(&mut wave.file);
        let Workspace { rounds_as_hardware, strips } = &mut group.matrices;
        self.staged.fill::<S>(registers, strips);
        match &self.rule {
            Some(rule) if rule.is_needed(self, registers, *rounds_as_hardware) => rule.apply(self, strips, registers),
            _ => tiles::multiply::<S>(self, strips, registers),
        }
        Ok(())
    }
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let layout = emit.instruction.matrix_layout().ok_or(THIS_INSTRUCTION)?;
    let (factor, sums) = (layout.element(Matrix::A), Sums::of(emit, &layout)?);
    let is_integer = layout.element(Matrix::D).format == NumberFormat::Signed;
    let is_chain = factor.format == NumberFormat::Float && factor.bits >= 32 && !emit.processor.is_at_least(10, 0);
    if !is_integer && !is_chain {
        emit.approximate();
    }
    if factor.bits == 64 {
        return elements::of_doubles(emit, &layout, &sums);
    }
    let staged = Staged::of(emit, &layout)?;
    let depth = layout.shape(Matrix::A).1 as usize;
    let kind = match layout.operand(Matrix::ScaleA) {
        Some(_) => Kind::Scaled { block: depth / layout.shape(Matrix::ScaleA).1 as usize },
        None if is_integer => Kind::Integer,
        None => Kind::Float,
    };
    let rule = if is_integer { saturation(emit, &layout) } else { rounding(emit, &layout) };
    let (tiles, strides) = tiles::of(emit, &layout, &sums);
    emit.work(Product { staged, tiles, strides, depth, width: layout.n.min(16) as usize, kind, rule });
    sums.finish(emit);
    Ok(())
}

/// Whether FP16_OVFL also bears on the matrix unit's 32-bit results.
fn saturates_words(emit: &Emitter<'_>, is_integer: bool) -> bool {
    let is_cdna4 = emit.processor.is_at_least(9, 5) && !emit.processor.is_at_least(10, 0);
    emit.mode.saturates_overflow() && (is_cdna4 || is_integer && emit.processor.is_gfx12_5())
}

/// An integer sum that saturates does so after each group of products.
fn saturation(emit: &mut Emitter<'_>, layout: &MatrixLayout) -> Option<Rule> {
    if emit.modifier("clamp") == 0 && !saturates_words(emit, true) {
        return None;
    }
    let bits = usize::from(layout.element(Matrix::A).bits);
    let group = match emit.processor.version() {
        _ if layout.copies(Matrix::A) > 1 => 16 / bits,
        version if version.major > 9 && !emit.processor.is_at_least(12, 5) => 64 / bits,
        _ => {
            emit.approximate();
            layout.k as usize
        }
    };
    Some(Rule::Saturating { group })
}

/// How hardware rounds, where that is known.
fn rounding(emit: &Emitter<'_>, layout: &MatrixLayout) -> Option<Rule> {
    let factors = [Matrix::A, Matrix::B].map(|matrix| layout.element(matrix));
    let mut adder = Adder::of(emit.processor, factors, layout.element(Matrix::D), emit.mode.saturates_overflow())?;
    match adder.design {
        // The first bf16 instructions have one register of each factor, and add its two products.
        Design::Tree { .. } => adder.width = 2 * usize::from(emit.words(&layout.operand(Matrix::A)?)),
        Design::Cdna3 if emit.instruction.has(Trait::Sparse) => return None,
        _ => {}
    }
    Some(Rule::Rounding(adder))
}
