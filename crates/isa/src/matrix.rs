//! Which lane, and which bits of which register, hold each element of a matrix instruction's operands.
//!
//! Every layout has one plan. Each *line* of a matrix (a row of A, a column of the others) has a lane in each of several
//! groups of lanes. Its elements are dealt to those lanes in runs, and each lane packs what it gets from bit 0 up.

use gfxasm_isa_schema::{Element, NumberFormat, OperandRole};

use crate::instruction::Instruction;
use crate::operand::Operand;
use crate::tables::{MatrixKind, Trait};

/// The parts of `D = A × B + C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Matrix {
    /// A sparse one has only the two values of every four that are stored.
    A,
    B,
    /// A sparse instruction has it in the registers of D.
    C,
    D,
    /// For each stored value of a sparse A, which of its four columns it is in.
    Index,
    /// One factor for each 16 or 32 columns of A.
    ScaleA,
    /// One factor for each 16 or 32 rows of B.
    ScaleB,
}

/// Where one element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixPlace {
    /// Counted from the operand's first.
    pub register: u32,
    pub lane: u32,
    /// The element's lowest bit. One of 6 or 64 bits goes on in the next register.
    pub bit: u32,
}

/// The shape of one instruction's matrices, with its modifiers applied.
#[derive(Clone, Copy, Debug)]
pub struct MatrixLayout {
    /// How many separate products it computes.
    pub blocks: u32,
    pub m: u32,
    pub n: u32,
    pub k: u32,
    plan: Plan,
    lanes: u32,
    is_sparse: bool,
    chooses_formats: bool,
    parts: [Part; MATRICES.len()],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Plan {
    Mfma,
    /// One lane holds a whole row of A, as on gfx11.
    RepeatingWmma,
    Wmma,
}

#[derive(Clone, Copy, Debug)]
struct Part {
    operand: Option<Operand>,
    words: u32,
    element: Element,
    /// The modifiers that move it: a broadcast, a half, a byte or a set of indices.
    choice: [u32; 2],
}

const MATRICES: [Matrix; 7] =
    [Matrix::A, Matrix::B, Matrix::C, Matrix::D, Matrix::Index, Matrix::ScaleA, Matrix::ScaleB];

impl Instruction {
    /// None unless it multiplies matrices.
    pub fn matrix_layout(&self) -> Option<MatrixLayout> {
        let plan = match self.matrix() {
            MatrixKind::None => return None,
            MatrixKind::Mfma => Plan::Mfma,
            MatrixKind::Wmma => Plan::Wmma,
        };
        let mut layout = MatrixLayout {
            blocks: 1,
            m: self.m(),
            n: self.n(),
            k: self.k(),
            plan,
            lanes: self.isa.wave().lanes(),
            is_sparse: self.has(Trait::Sparse),
            chooses_formats: self.form.elements(false)[1].is_some_and(|element| element.format == NumberFormat::Any),
            parts: MATRICES.map(|matrix| self.part(matrix)),
        };
        if plan == Plan::Mfma {
            layout.blocks = layout.words(Matrix::D) * 32 * 64 / (layout.m * layout.n * layout.bits(Matrix::D));
        } else if layout.m == 16 && layout.words(Matrix::A) * 32 == layout.k * layout.bits(Matrix::A) {
            layout.plan = Plan::RepeatingWmma;
        }
        Some(layout)
    }

    fn part(&self, matrix: Matrix) -> Part {
        let role = match matrix {
            Matrix::A => OperandRole::FactorA,
            Matrix::B => OperandRole::FactorB,
            Matrix::C if !self.has(Trait::Sparse) => OperandRole::Addend,
            Matrix::C | Matrix::D => OperandRole::Result,
            Matrix::Index => OperandRole::SparseIndex,
            Matrix::ScaleA | Matrix::ScaleB => OperandRole::Scale,
        };
        let is_second = matrix == Matrix::ScaleB;
        let operand = self.operands().filter(|operand| operand.slot.role == role).nth(is_second.into());
        let given = |name| self.modifier(name).unwrap_or(0);
        let choice = match (matrix, self.matrix()) {
            (Matrix::A | Matrix::Index, MatrixKind::Mfma) => [given("cbsz"), given("abid")],
            (Matrix::A | Matrix::B, _) => [given("blgp"), 0],
            (Matrix::C | Matrix::D, _) => [given("op_sel") >> 2 & 1, 0],
            (Matrix::Index, _) => [given("index_key"), 0],
            (_, MatrixKind::Mfma) => ["op_sel", "op_sel_hi"].map(|name| given(name) >> u32::from(is_second) & 1),
            _ => [given(if is_second { "matrix_b_scale" } else { "matrix_a_scale" }), 0],
        };
        let words = operand.map_or(0, |operand| self.count_of(operand.slot).into());
        Part { operand, words, element: self.element_in(matrix), choice }
    }

    fn element_in(&self, matrix: Matrix) -> Element {
        use NumberFormat::*;
        let single = |(format, bits)| Element { format, bits, count: 1 };
        let (place, formats) = match matrix {
            Matrix::Index => return single((Unsigned, 2)),
            Matrix::ScaleA | Matrix::ScaleB => return single((Bits, 8)),
            Matrix::D => (0, None),
            Matrix::A => (1, self.modifier("matrix_a_fmt").or(self.modifier("cbsz"))),
            Matrix::B => (2, self.modifier("matrix_b_fmt").or(self.modifier("blgp"))),
            Matrix::C => (3, None),
        };
        let declared = self.form.elements(false)[place].unwrap_or(single((Bits, 32)));
        match declared.format {
            Any => {
                let known = [(Small, 8), (Brain, 8), (Small, 6), (Brain, 6), (Small, 4)];
                formats.and_then(|choice| known.get(choice as usize).copied()).map_or(declared, single)
            }
            EitherSign if self.modifier("neg_lo").unwrap_or(0) >> (place - 1) & 1 == 1 => {
                single((Signed, declared.bits))
            }
            EitherSign => single((Unsigned, declared.bits)),
            _ => declared,
        }
    }
}

/// Deals a line to `groups` lanes, `run` elements at a time. Gives an element's group, and its number in the lane.
fn deal(along: u32, run: u32, groups: u32) -> (u32, u32) {
    (along / run % groups, along / (run * groups) * run + along % run)
}

impl MatrixLayout {
    /// Those that the instruction has.
    pub fn matrices(&self) -> impl Iterator<Item = Matrix> + '_ {
        MATRICES.into_iter().filter(|&matrix| self.operand(matrix).is_some())
    }

    pub fn operand(&self, matrix: Matrix) -> Option<Operand> {
        self.parts[matrix as usize].operand
    }

    /// The rows and columns of one block.
    pub fn shape(&self, matrix: Matrix) -> (u32, u32) {
        let scales = || self.k / 32 * self.words(matrix);
        match matrix {
            Matrix::A | Matrix::Index => (self.m, self.k >> u32::from(self.is_sparse)),
            Matrix::B => (self.k, self.n),
            Matrix::C | Matrix::D => (self.m, self.n),
            Matrix::ScaleA => (self.m, scales()),
            Matrix::ScaleB => (scales(), self.n),
        }
    }

    /// The type of one value. Where a modifier chooses it, this is the choice; a reserved one stays `Any`.
    pub fn element(&self, matrix: Matrix) -> Element {
        self.parts[matrix as usize].element
    }

    /// How often each element must be there. gfx11 wants its factors again in every 16 lanes.
    pub fn copies(&self, matrix: Matrix) -> u32 {
        if matches!(matrix, Matrix::A | Matrix::B) && self.plan == Plan::RepeatingWmma { self.lanes / 16 } else { 1 }
    }

    /// Where the instruction finds or puts an element. Under a broadcast, several have the same place.
    pub fn place(&self, matrix: Matrix, block: u32, row: u32, column: u32) -> MatrixPlace {
        let is_by_rows = matches!(matrix, Matrix::A | Matrix::Index | Matrix::ScaleA);
        let (line, along) = if is_by_rows { (row, column) } else { (column, row) };
        let (lane, bit) = match self.plan {
            Plan::Mfma => self.in_mfma(matrix, block, line, along),
            Plan::RepeatingWmma => self.in_repeating_wmma(matrix, line, along),
            Plan::Wmma => self.in_wmma(matrix, line, along),
        };
        MatrixPlace { register: bit / 32, lane, bit: bit % 32 }
    }

    /// The lane, and the bit among all of the operand's bits in that lane.
    fn in_mfma(&self, matrix: Matrix, block: u32, line: u32, along: u32) -> (u32, u32) {
        let (bits, blocks, side) = (self.bits(matrix), self.blocks, self.m);
        let groups = 64 / (side * blocks);
        let factor = |block: u32| {
            let in_lane = self.length(matrix) / groups;
            let (group, item) = deal(along, if bits >= 8 { in_lane.min(128 / bits) } else { in_lane }, groups);
            (line + side * (block + blocks * group), item * bits)
        };
        let broadcasts = !self.is_sparse && !self.chooses_formats && self.bits(Matrix::D) != 64;
        match matrix {
            Matrix::A if broadcasts => {
                let [size, chosen] = self.choice(matrix);
                let shared = (1 << size).min(blocks) - 1;
                factor(block & !shared | chosen & shared)
            }
            Matrix::B if broadcasts => {
                let (lane, bit) = factor(block);
                let lane = match self.choice(matrix)[0] {
                    0 => lane,
                    half @ (1 | 2) => lane % 32 + 32 * (half - 1),
                    3 => (lane + 16) % 64,
                    quarter => lane % 16 + 16 * (quarter - 4),
                };
                (lane, bit)
            }
            Matrix::A | Matrix::B => factor(block),
            Matrix::C | Matrix::D => {
                let abreast = if side == 4 { blocks } else { 1 };
                let (group, item) = deal(along, if bits == 64 { 1 } else { 4 }, 64 / (side * abreast));
                (line + side * (block % abreast + abreast * group), (item + block / abreast * side * side / 64) * bits)
            }
            Matrix::Index => {
                let ((lane, bit), set) = (factor(block), 2 * self.length(matrix) / groups);
                let [ignores, chosen] = self.choice(matrix);
                (lane, bit + if ignores & 3 == 0 { chosen * set % 32 } else { 0 })
            }
            Matrix::ScaleA | Matrix::ScaleB => {
                let [byte, half] = self.choice(matrix);
                (line + side * along, 8 * byte + 16 * half)
            }
        }
    }

    /// A result has a register to itself, even one of 16 bits.
    fn in_repeating_wmma(&self, matrix: Matrix, line: u32, along: u32) -> (u32, u32) {
        if matches!(matrix, Matrix::A | Matrix::B) {
            return (line, along * self.bits(matrix));
        }
        let (group, item) = deal(along, 1, self.lanes / 16);
        (line + 16 * group, 32 * item + 16 * self.choice(matrix)[0])
    }

    fn in_wmma(&self, matrix: Matrix, line: u32, along: u32) -> (u32, u32) {
        let (bits, in_lane) = (self.bits(matrix), self.length(matrix) / 2);
        let has_long_factors = self.length(Matrix::A) * self.bits(Matrix::A) > 256;
        let run = match matrix {
            Matrix::ScaleA | Matrix::ScaleB => {
                let fills_lanes = matrix == Matrix::ScaleA && self.m == 32;
                return (if fills_lanes { line } else { line + 16 * self.choice(matrix)[0] }, 8 * along);
            }
            Matrix::C | Matrix::D => 8,
            // gfx12.5 alone has these. It keeps indices in order, and not in the lanes of their values.
            Matrix::Index if has_long_factors => in_lane,
            _ if self.chooses_formats || self.m == 32 => 32 >> u32::from(bits == 8),
            _ => {
                let of_a = match (has_long_factors, self.is_sparse) {
                    (false, _) => (64 / self.bits(Matrix::A)).max(2),
                    (true, false) => 8,
                    // For 8 bits the manual says 8, but AMD's kernels and simulator agree on 16.
                    (true, true) => 128 / self.bits(Matrix::A),
                };
                of_a.min(self.length(Matrix::A) / 2) << u32::from(matrix == Matrix::B && self.is_sparse)
            }
        };
        let (group, item) = deal(along, run, 2);
        // A wave64 has the second half of a wave32's registers in its upper lanes.
        let values = if matrix == Matrix::Index { Matrix::A } else { matrix };
        let kept = if self.lanes == 64 && in_lane * self.bits(values) > 32 { in_lane / 2 } else { in_lane };
        let set = if matrix == Matrix::Index { self.choice(matrix)[0] * 2 * kept % 32 } else { 0 };
        (line % 16 + 16 * group + 32 * (item / kept), (item % kept + line / 16 * kept) * bits + set)
    }

    /// How many elements a line has.
    fn length(&self, matrix: Matrix) -> u32 {
        let (rows, columns) = self.shape(matrix);
        if matches!(matrix, Matrix::A | Matrix::Index | Matrix::ScaleA) { columns } else { rows }
    }

    fn bits(&self, matrix: Matrix) -> u32 {
        self.element(matrix).bits.into()
    }

    fn words(&self, matrix: Matrix) -> u32 {
        self.parts[matrix as usize].words
    }

    fn choice(&self, matrix: Matrix) -> [u32; 2] {
        self.parts[matrix as usize].choice
    }
}
