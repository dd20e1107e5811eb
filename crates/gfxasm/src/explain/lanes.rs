//! Which lane holds which element of a matrix, as formulas and examples.
//!
//! The layout only gives the place of one element at a time. But each bit of a row, a column or a block moves that place
//! by a fixed step, so asking about the powers of two is enough to write the formula.

use std::collections::BTreeSet;

use gfxasm_isa::{Instruction, Matrix, MatrixLayout};

/// The names of an element's three indexes.
const INDEXES: [&str; 3] = ["block", "row", "column"];

/// `factor * (INDEX / divisor % modulus)`.
#[derive(Clone, Copy, Debug)]
struct Term {
    factor: u32,
    index: usize,
    divisor: u32,
    modulus: u32,
}

struct LaidOut<'a> {
    layout: &'a MatrixLayout,
    matrix: Matrix,
    /// How many blocks, rows and columns it has.
    sizes: [u32; 3],
}

impl<'a> LaidOut<'a> {
    fn new(layout: &'a MatrixLayout, matrix: Matrix) -> LaidOut<'a> {
        let (rows, columns) = layout.shape(matrix);
        LaidOut { layout, matrix, sizes: [layout.blocks, rows, columns] }
    }

    /// An element's lane, and its number among the values in that lane.
    fn place(&self, [block, row, column]: [u32; 3]) -> [u32; 2] {
        let place = self.layout.place(self.matrix, block, row, column);
        [place.lane, (32 * place.register + place.bit) / u32::from(self.layout.element(self.matrix).bits)]
    }

    fn elements(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let [blocks, rows, columns] = self.sizes;
        (0..blocks * rows * columns).map(move |at| [at / (rows * columns), at / columns % rows, at % columns])
    }

    /// The terms whose sum is one of the two parts of [`LaidOut::place`], the smallest first.
    fn terms(&self, part: usize) -> Vec<Term> {
        let mut terms: Vec<Term> = Vec::new();
        for (index, size) in self.sizes.into_iter().enumerate() {
            for divisor in (0..size.ilog2()).map(|bit| 1 << bit) {
                let factor = self.place(std::array::from_fn(|which| if which == index { divisor } else { 0 }))[part];
                let goes_on = |last: &&mut Term| {
                    (last.index, last.divisor * last.modulus, last.factor * last.modulus) == (index, divisor, factor)
                };
                match terms.last_mut().filter(goes_on) {
                    Some(last) => last.modulus *= 2,
                    None => terms.extend((factor != 0).then_some(Term { factor, index, divisor, modulus: 2 })),
                }
            }
        }
        terms.sort_by_key(|term| term.factor);
        terms
    }

    fn formula(&self, part: usize) -> String {
        let text = |&Term { factor, index, divisor, modulus }: &Term| {
            let divided = if divisor > 1 { format!(" / {divisor}") } else { String::new() };
            let rest = if divisor * modulus < self.sizes[index] { format!(" % {modulus}") } else { String::new() };
            match (factor, format!("{}{divided}{rest}", INDEXES[index])) {
                (1, text) => text,
                (_, text) if text == INDEXES[index] => format!("{factor} * {text}"),
                (_, text) => format!("{factor} * ({text})"),
            }
        };
        let terms: Vec<String> = self.terms(part).iter().map(text).collect();
        if terms.is_empty() { "0".into() } else { terms.join(" + ") }
    }

    /// The blocks, rows and columns that one lane has elements of.
    fn in_lane(&self, lane: u32) -> String {
        let held: Vec<[u32; 3]> = self.elements().filter(|&element| self.place(element)[0] == lane).collect();
        let along = |index: usize| {
            let numbers = Vec::from_iter(BTreeSet::from_iter(held.iter().map(|element| element[index])));
            let run = |run: &[u32]| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            };
            let runs = Vec::from_iter(numbers.chunk_by(|one, next| one + 1 == *next).map(run)).join(" ");
            format!("{}{} {runs}", INDEXES[index], if numbers.len() > 1 { "s" } else { "" })
        };
        let first = usize::from(self.sizes[0] == 1);
        format!("lane {lane} has {}", Vec::from_iter((first..3).map(along)).join(", "))
    }
}

/// Nothing unless it multiplies matrices.
pub(super) fn describe(instruction: &Instruction) -> Vec<String> {
    let Some(layout) = instruction.matrix_layout() else { return Vec::new() };
    let is_like_d = layout.element(Matrix::C) == layout.element(Matrix::D);
    let mut lines = Vec::new();
    for matrix in layout.matrices().filter(|&matrix| matrix != Matrix::C || !is_like_d) {
        let name = match matrix {
            Matrix::A if layout.shape(matrix).1 < layout.k => "A, without its zeros",
            Matrix::A => "A",
            Matrix::B => "B",
            Matrix::C => "C",
            Matrix::D if is_like_d && layout.operand(Matrix::Index).is_none() => "C and D",
            Matrix::D => "D",
            Matrix::Index => "index",
            Matrix::ScaleA => "scales of A",
            Matrix::ScaleB => "scales of B",
        };
        let laid_out = LaidOut::new(&layout, matrix);
        let [blocks, rows, columns] = laid_out.sizes;
        let blocks = if blocks > 1 { format!("{blocks} blocks of ") } else { String::new() };
        let copies = if layout.copies(matrix) > 1 { ", the same in each 16 lanes" } else { "" };
        lines.push(format!("{name}: {blocks}{rows} x {columns} {}{copies}", layout.element(matrix)));
        lines.push(format!("  lane = {}; value = {}", laid_out.formula(0), laid_out.formula(1)));
        let last = laid_out.place(laid_out.sizes.map(|size| size - 1))[0];
        lines.push(format!("  {}; {}", laid_out.in_lane(0), laid_out.in_lane(last)));
    }
    lines.push("A lane's values are counted from bit 0 of the operand's first register.".into());
    lines
}

#[cfg(test)]
mod tests {
    use gfxasm_isa::{Builder, Isa, Mnemonic};

    use super::*;

    #[test]
    fn the_formulas_give_the_place_of_every_element() {
        let mut matrices = 0;
        for isa in Isa::of_each_set().flat_map(Isa::modes) {
            let forms = Mnemonic::all().filter_map(|mnemonic| isa.forms(mnemonic).next());
            let multiplies = |form: &gfxasm_isa::Form| form.matrix() != gfxasm_isa::MatrixKind::None;
            for form in forms.filter(multiplies) {
                let layout = Builder::new(isa, form).instruction().matrix_layout().unwrap();
                for laid_out in layout.matrices().map(|matrix| LaidOut::new(&layout, matrix)) {
                    let terms = [0, 1].map(|part| laid_out.terms(part));
                    // The step has no factor in common with any size, so it meets every row and column.
                    for element in laid_out.elements().step_by(7) {
                        let value = |term: &Term| term.factor * (element[term.index] / term.divisor % term.modulus);
                        let sums = terms.each_ref().map(|terms| terms.iter().map(value).sum::<u32>());
                        assert_eq!(sums, laid_out.place(element), "{form:?} {:?} {element:?}", laid_out.matrix);
                    }
                    matrices += 1;
                }
            }
        }
        assert!(matrices > 1000);
    }
}
