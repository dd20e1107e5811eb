//! The terms of an expression, collected as the parser meets them.

use smallvec::SmallVec;

use super::{Expr, ExprValue, Specifier, SymbolId, Term};

#[derive(Default)]
pub struct Postfix {
    terms: SmallVec<[Term; 4]>,
    /// All terms from here on have known values.
    known_from: usize,
    /// Whether `2*3` stays as it is until its parenthesis or argument ends.
    spelled: bool,
}

impl Postfix {
    pub fn new(spelled: bool) -> Postfix {
        Postfix { spelled, ..Postfix::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn is_known_from(&self, mark: usize) -> bool {
        self.known_from <= mark
    }

    #[cold]
    #[inline(never)]
    pub fn constant(&mut self, value: i64) {
        self.terms.push(Term::Constant(value));
    }

    pub fn symbol(&mut self, symbol: SymbolId, specifier: Option<Specifier>) {
        self.terms.push(Term::Symbol(symbol, specifier));
        self.known_from = self.terms.len();
    }

    /// Adds an operation on the last `count` operands. `result` counts only if they are known.
    pub fn operation(&mut self, term: Term, count: usize, result: Option<i64>) {
        let first = self.terms.len() - count;
        match result {
            Some(value) if !self.spelled && self.is_known_from(first) => self.replace(first, value),
            Some(_) if self.spelled => self.terms.push(term),
            _ => {
                self.terms.push(term);
                self.known_from = self.terms.len();
            }
        }
    }

    /// Ends the expression that started at `mark`, whose value is `value` if it is known.
    pub fn close(&mut self, mark: usize, value: i64) {
        if self.is_known_from(mark) {
            self.replace(mark, value);
        }
    }

    fn replace(&mut self, first: usize, value: i64) {
        self.terms.truncate(first);
        self.constant(value);
    }

    /// The specifiers of the symbols from `mark` on.
    pub fn specifiers(&mut self, mark: usize) -> impl Iterator<Item = &mut Option<Specifier>> {
        self.terms[mark..]
            .iter_mut()
            .filter_map(|term| if let Term::Symbol(_, slot) = term { Some(slot) } else { None })
    }

    /// `value` counts only if all is known.
    pub fn finish(self, value: i64) -> ExprValue {
        if self.is_known_from(0) {
            ExprValue::Constant(value)
        } else {
            ExprValue::Late(Expr(SmallVec::from_slice(&self.terms)))
        }
    }
}
