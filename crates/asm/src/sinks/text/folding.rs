//! Shortening an expression for print by what is known of its bits, as far as llvm-mc does and no further.

use gfxasm_syntax::expr::{Binary, Builtin, Expr, ExprValue, Term, Unary};
use gfxasm_target::Processor;

/// llvm-mc knows nothing of the bits of an operand that is nested this deep.
const KNOWN_DEPTH: usize = 16;
/// Deeper operands are printed as they are, which bounds the recursion.
const FOLDED_DEPTH: usize = 128;

/// An expression in which nothing has been computed yet.
#[derive(Clone)]
pub struct Formula(Vec<Term>);

impl From<i64> for Formula {
    fn from(value: i64) -> Formula {
        Formula(vec![Term::Constant(value)])
    }
}

impl From<ExprValue> for Formula {
    fn from(value: ExprValue) -> Formula {
        match value {
            ExprValue::Constant(value) => value.into(),
            ExprValue::Late(expr) => Formula(expr.terms().to_vec()),
        }
    }
}

impl Formula {
    pub fn with(mut self, operator: Binary, right: impl Into<Formula>) -> Formula {
        self.0.extend(right.into().0);
        self.0.push(Term::Binary(operator));
        self
    }

    pub fn inverted(mut self) -> Formula {
        self.0.push(Term::Unary(Unary::Not));
        self
    }

    pub fn call<const N: usize>(function: Builtin, arguments: [Formula; N]) -> Formula {
        Formula(arguments.into_iter().flat_map(|argument| argument.0).chain([Term::Call(function, N as u32)]).collect())
    }

    /// Its value, if it has no symbols. Otherwise its shape decides what is printed, so it stays.
    pub fn computed(self, processor: Processor) -> Formula {
        if self.0.iter().any(|term| matches!(term, Term::Symbol(..))) { self } else { self.fold(processor).into() }
    }

    pub fn fold(self, processor: Processor) -> ExprValue {
        if let [Term::Constant(value)] = self.0[..] {
            return ExprValue::Constant(value);
        }
        let expr = Expr::from_terms(self.0);
        let tree = Tree::new(&expr, processor);
        let root = expr.terms().len() - 1;
        if let Some(value) = tree.bits[root].constant() {
            return ExprValue::Constant(value);
        }
        let mut terms = Vec::new();
        tree.write(root, 0, &mut terms);
        ExprValue::Late(Expr::from_terms(terms))
    }
}

#[derive(Clone, Copy, Default)]
struct Known {
    zeros: u64,
    ones: u64,
}

impl Known {
    fn exactly(value: i64) -> Known {
        Known { zeros: !value as u64, ones: value as u64 }
    }

    /// A number with this many zeros at its top and at its bottom.
    fn between(high: u32, low: u32) -> Known {
        Known { zeros: !(u64::MAX.unbounded_shr(high) & u64::MAX.unbounded_shl(low)), ones: 0 }
    }

    fn constant(self) -> Option<i64> {
        (self.zeros | self.ones == u64::MAX).then_some(self.ones as i64)
    }

    fn combine(self, operator: Binary, right: Known) -> Known {
        let (high, low) =
            ([self, right].map(|it| it.zeros.leading_ones()), [self, right].map(|it| it.zeros.trailing_ones()));
        match (operator, right.constant()) {
            (Binary::And, _) => Known { zeros: self.zeros | right.zeros, ones: self.ones & right.ones },
            (Binary::Or, _) => Known { zeros: self.zeros & right.zeros, ones: self.ones | right.ones },
            (Binary::Xor, _) => Known {
                zeros: self.zeros & right.zeros | self.ones & right.ones,
                ones: self.zeros & right.ones | self.ones & right.zeros,
            },
            (Binary::ShiftLeft, Some(count @ 0..64)) => {
                Known { zeros: !(!self.zeros << count), ones: self.ones << count }
            }
            (Binary::ShiftRight, Some(count @ 0..64)) => {
                Known { zeros: !(!self.zeros >> count), ones: self.ones >> count }
            }
            (Binary::Add, _) => Known::between(high[0].min(high[1]).saturating_sub(1), low[0].min(low[1])),
            (Binary::Subtract, _) => Known::between(0, low[0].min(low[1])),
            (Binary::Multiply, _) => Known::between((high[0] + high[1]).saturating_sub(64), low[0] + low[1]),
            (Binary::Divide, Some(divisor @ 1..)) if high[0] > 0 => Known::between(high[0] + divisor.ilog2(), 0),
            (Binary::LogicalAnd | Binary::LogicalOr, _) => Known::between(63, 0),
            _ => Known::default(),
        }
    }
}

struct Tree<'e> {
    terms: &'e [Term],
    starts: Vec<usize>,
    bits: Vec<Known>,
}

impl<'e> Tree<'e> {
    fn new(expr: &'e Expr, processor: Processor) -> Tree<'e> {
        let mut tree = Tree { terms: expr.terms(), starts: expr.operand_starts(), bits: Vec::new() };
        let mut depths = vec![0; tree.terms.len()];
        for index in (0..depths.len()).rev() {
            tree.operands(index).into_iter().for_each(|operand| depths[operand] = depths[index] + 1);
        }
        for (index, depth) in depths.into_iter().enumerate() {
            let operands: Vec<Known> = tree.operands(index).into_iter().map(|operand| tree.bits[operand]).collect();
            let values: Option<Vec<i64>> = operands.iter().map(|operand| operand.constant()).collect();
            let value = values.and_then(|values| match tree.terms[index] {
                Term::Constant(value) => Some(value),
                Term::Symbol(..) => None,
                Term::Unary(operator) => Some(operator.apply(values[0])),
                Term::Binary(operator) => operator.apply(values[0], values[1]),
                Term::Call(function, _) => function.apply(&values, Some(processor)),
            });
            tree.bits.push(match (value, tree.terms[index]) {
                (Some(value), _) => Known::exactly(value),
                _ if depth >= KNOWN_DEPTH => Known::default(),
                (_, Term::Unary(Unary::Not)) => Known { zeros: operands[0].ones, ones: operands[0].zeros },
                (_, Term::Binary(operator)) => operands[0].combine(operator, operands[1]),
                (_, Term::Call(Builtin::Or, _)) => {
                    operands.iter().fold(Known::exactly(0), |all, &it| all.combine(Binary::Or, it))
                }
                (_, Term::Call(Builtin::Max, _)) => {
                    Known::between(operands.iter().map(|it| it.zeros.leading_ones()).min().unwrap_or(0), 0)
                }
                _ => Known::default(),
            });
        }
        tree
    }

    /// The last terms of a term's operands, from left to right.
    fn operands(&self, index: usize) -> Vec<usize> {
        let before = |&end: &usize| (self.starts[end] > self.starts[index]).then(|| self.starts[end] - 1);
        let mut ends: Vec<usize> =
            std::iter::successors((self.starts[index] < index).then(|| index - 1), before).collect();
        ends.reverse();
        ends
    }

    fn write(&self, index: usize, depth: usize, out: &mut Vec<Term>) {
        use Binary::{Add, And, Multiply, Or, ShiftLeft, ShiftRight, Subtract};
        let (term, operands) = (self.terms[index], self.operands(index));
        let is = |side: usize, value| depth < KNOWN_DEPTH && self.bits[operands[side]].constant() == Some(value);
        if let Some(value) = self.bits[index].constant().filter(|_| !matches!(term, Term::Unary(_))) {
            return out.push(Term::Constant(value));
        }
        let is_opened = depth < FOLDED_DEPTH
            && match term {
                Term::Binary(operator) => {
                    matches!(operator, Add | Subtract | Multiply | And | Or | ShiftLeft | ShiftRight)
                }
                _ => depth < KNOWN_DEPTH,
            };
        match term {
            _ if !is_opened => out.extend_from_slice(&self.terms[self.starts[index]..=index]),
            Term::Binary(Add | Or) if is(0, 0) => self.write(operands[1], depth + 1, out),
            Term::Binary(Multiply) if is(0, 1) => self.write(operands[1], depth + 1, out),
            Term::Binary(Add | Or | Subtract | ShiftLeft | ShiftRight) if is(1, 0) => {
                self.write(operands[0], depth + 1, out)
            }
            Term::Binary(Multiply) if is(1, 1) => self.write(operands[0], depth + 1, out),
            _ => {
                operands.iter().for_each(|&operand| self.write(operand, depth + 1, out));
                out.push(term);
            }
        }
    }
}
