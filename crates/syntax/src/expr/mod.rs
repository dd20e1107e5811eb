//! LLVM's expression language.
//!
//! An expression whose value is known where it stands is a number. Any other is kept as an [`Expr`], which the
//! assembler evaluates once it knows more.

mod operators;
mod parse;
mod postfix;
mod print;
#[cfg(test)]
mod tests;
pub mod token;

use gfxasm_target::Processor;
use smallvec::SmallVec;

use crate::Cursor;

pub use operators::{Binary, Builtin, Specifier, Unary};
pub(crate) use parse::lone_integer;
pub use parse::{NESTING_LIMIT, TERM_LIMIT, parse_constant, parse_expression, parse_primary};

/// A symbol, as numbered by the [`Symbols`] that gave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(pub u32);

/// What a name stands for at the point where it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Constant(i64),
    Symbol(SymbolId),
}

/// A use of a symbol in an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolUse<'a> {
    /// A name, which may be replaced by its value.
    Name(&'a [u8]),
    /// A name before an `@` specifier, which must stay a symbol.
    Relocated(&'a [u8]),
    /// `.`
    Here,
    /// `1b`
    Backward(u64),
    /// `1f`
    Forward(u64),
}

/// The surroundings of an expression.
pub trait Symbols {
    /// The number that `name` was set to. [`Symbols::resolve`] is asked only where this gives none.
    fn number(&self, _name: &[u8]) -> Option<i64> {
        None
    }

    /// Takes the expression at the cursor and gives its value, if that needs no reading because it was read before.
    fn recall(&mut self, _cursor: &mut Cursor<'_>) -> Option<i64> {
        None
    }

    /// What `reference` stands for. An error is the message for the user.
    fn resolve(&mut self, reference: SymbolUse<'_>) -> Result<Meaning, String>;

    /// The value of `expr` where a number is needed at once, as for a difference of labels. An error says why
    /// there is none.
    fn evaluate_now(&mut self, _expr: &Expr) -> Result<i64, String> {
        Err("expected a constant".into())
    }

    /// The processor that `extrasgprs` and `totalnumvgprs` count for.
    fn processor(&self) -> Option<Processor> {
        None
    }

    /// Whether late expressions will be printed, so that `a+2*3` must not become `a+6`.
    fn keeps_spelling(&self) -> bool {
        false
    }
}

/// For text that can hold no symbol.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoSymbols;

impl Symbols for NoSymbols {
    fn resolve(&mut self, reference: SymbolUse<'_>) -> Result<Meaning, String> {
        Err(match reference {
            SymbolUse::Name(name) | SymbolUse::Relocated(name) => format!("unknown name `{}`", name.escape_ascii()),
            _ => "a label cannot be used here".into(),
        })
    }
}

/// For finding out whether a text means the same wherever it stands.
#[derive(Debug, Default)]
pub struct SymbolProbe(std::cell::Cell<bool>);

impl SymbolProbe {
    /// Since the last call.
    #[inline]
    pub fn was_asked(&mut self) -> bool {
        self.0.take()
    }
}

impl Symbols for SymbolProbe {
    fn number(&self, _: &[u8]) -> Option<i64> {
        self.0.set(true);
        None
    }

    fn resolve(&mut self, _: SymbolUse<'_>) -> Result<Meaning, String> {
        self.0.set(true);
        Err(String::new())
    }

    fn processor(&self) -> Option<Processor> {
        self.0.set(true);
        None
    }
}

/// The result of parsing an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprValue {
    Constant(i64),
    Late(Expr),
}

impl ExprValue {
    #[inline]
    pub fn constant(&self) -> Option<i64> {
        match self {
            ExprValue::Constant(value) => Some(*value),
            ExprValue::Late(_) => None,
        }
    }

    pub fn symbol(symbol: SymbolId) -> ExprValue {
        ExprValue::Late(Expr([Term::Symbol(symbol, None)].into()))
    }

    /// `self operator right`, folded if both are known.
    pub fn binary(self, operator: Binary, right: impl Into<ExprValue>) -> ExprValue {
        let right = right.into();
        match self.constant().zip(right.constant()).and_then(|(left, right)| operator.apply(left, right)) {
            Some(value) => ExprValue::Constant(value),
            None => ExprValue::compose([self, right], Term::Binary(operator)),
        }
    }

    /// `function(arguments)`, folded if all are known.
    pub fn call(function: Builtin, arguments: Vec<ExprValue>, processor: Option<Processor>) -> ExprValue {
        let known: Option<Vec<i64>> = arguments.iter().map(ExprValue::constant).collect();
        let call = Term::Call(function, arguments.len() as u32);
        match known.and_then(|known| function.apply(&known, processor)) {
            Some(value) => ExprValue::Constant(value),
            None => ExprValue::compose(arguments, call),
        }
    }

    fn compose(operands: impl IntoIterator<Item = ExprValue>, last: Term) -> ExprValue {
        let mut terms = Vec::new();
        for operand in operands {
            match operand {
                ExprValue::Constant(value) => terms.push(Term::Constant(value)),
                ExprValue::Late(expr) => terms.extend_from_slice(&expr.0),
            }
        }
        terms.push(last);
        ExprValue::Late(Expr(terms.into()))
    }
}

impl From<i64> for ExprValue {
    fn from(value: i64) -> ExprValue {
        ExprValue::Constant(value)
    }
}

/// One step of an [`Expr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Constant(i64),
    Symbol(SymbolId, Option<Specifier>),
    Unary(Unary),
    Binary(Binary),
    /// With the number of arguments.
    Call(Builtin, u32),
}

/// An expression without a value yet. Its terms are in postfix order, so that nothing about it is recursive.
/// Most are one label, which needs no memory of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr(SmallVec<[Term; 1]>);

impl Expr {
    /// `terms` must be one whole expression in postfix order.
    pub fn from_terms(terms: Vec<Term>) -> Expr {
        Expr(terms.into())
    }

    pub fn terms(&self) -> &[Term] {
        &self.0
    }

    /// The symbols in the expression, from left to right.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + '_ {
        self.0.iter().filter_map(|term| if let Term::Symbol(symbol, _) = term { Some(*symbol) } else { None })
    }

    /// The first `@` specifier in the expression.
    pub fn specifier(&self) -> Option<Specifier> {
        self.0.iter().find_map(|term| if let Term::Symbol(_, specifier) = term { *specifier } else { None })
    }

    /// The symbol, if the expression is nothing else.
    pub fn as_symbol(&self) -> Option<SymbolId> {
        if let [Term::Symbol(symbol, None)] = *self.0 { Some(symbol) } else { None }
    }
}
