//! Text to [`Value`], by precedence climbing.

use super::token::{self, Number};
use super::{Binary, Expr, Function, Meaning, Reference, Specifier, Symbols, Term, Unary, Value};
use crate::cursor::{continues_name, is_name_byte, run_end, starts_name};
use crate::{Cursor, Error, Result};

/// How deep parentheses, calls and signs may nest.
pub const NESTING_LIMIT: u32 = 256;

/// Takes an expression.
#[inline]
pub fn parse_expression(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<Value> {
    let mut ahead = *cursor;
    if let Some(value) = token::short_integer(&mut ahead)
        && !continues_expression(ahead.peek())
    {
        cursor.at = ahead.at;
        return Ok(Value::Constant(value));
    }
    Parser::run(cursor, symbols, Parser::expression)
}

/// Whether an operator or a specifier can start with this byte.
#[inline(always)]
fn continues_expression(byte: u8) -> bool {
    matches!(byte, b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'|' | b'&' | b'=' | b'!' | b'<' | b'>' | b'@')
}

/// Takes a number, a symbol, a call or a parenthesis, with any signs before it, and stops at a binary operator.
pub fn parse_primary(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<Value> {
    Parser::run(cursor, symbols, Parser::primary)
}

/// Takes an expression whose value must be known here.
#[inline]
pub fn parse_constant(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<i64> {
    let start = cursor.at;
    match parse_expression(cursor, symbols)? {
        Value::Constant(value) => Ok(value),
        Value::Late(expr) => symbols.evaluate_now(&expr).map_err(|why| Error::new(cursor.span_from(start), why)),
    }
}

/// Each step gives the value of what it took, if that is known. The terms of what is not known are in `terms`;
/// those of what is known are there only while `spelled`.
struct Parser<'p, 'a> {
    cursor: Cursor<'a>,
    symbols: &'p mut dyn Symbols,
    terms: Vec<Term>,
    spelled: bool,
    depth: u32,
}

type Step = Result<Option<i64>>;

impl<'p, 'a> Parser<'p, 'a> {
    #[inline(never)]
    fn run(cursor: &mut Cursor<'a>, symbols: &'p mut dyn Symbols, rule: impl Fn(&mut Self) -> Step) -> Result<Value> {
        let spelled = symbols.keeps_spelling();
        let mut parser = Parser { cursor: *cursor, symbols, terms: Vec::new(), spelled, depth: 0 };
        let known = rule(&mut parser)?;
        cursor.at = parser.cursor.at;
        Ok(known.map_or_else(|| Value::Late(Expr(parser.terms.into())), Value::Constant))
    }

    #[inline(always)]
    fn expression(&mut self) -> Step {
        let mark = self.terms.len();
        let mut known = self.primary()?;
        if continues_expression(self.cursor.peek()) {
            known = self.operators(known, mark, 1)?;
            if self.cursor.peek() == b'@' {
                self.apply_specifier(mark)?;
            }
        }
        if let Some(value) = known.filter(|_| self.spelled) {
            self.terms.truncate(mark);
            self.terms.push(Term::Constant(value));
        }
        Ok(known)
    }

    #[inline(always)]
    fn constant(&mut self, value: i64) -> Option<i64> {
        if self.spelled {
            self.terms.push(Term::Constant(value));
        }
        Some(value)
    }

    /// Puts an operand that was held back in its place, now that the whole turns out to be late.
    #[cold]
    fn spell(&mut self, known: Option<i64>, place: usize) {
        if let Some(value) = known.filter(|_| !self.spelled) {
            self.terms.insert(place, Term::Constant(value));
        }
    }

    /// The operator that comes next, and its length, if it binds at least as tightly as `weakest`.
    #[inline(always)]
    fn next_operator(&self, weakest: u8) -> Option<(Binary, usize)> {
        Binary::starting(self.cursor.peek(), || self.cursor.peek_at(1)).filter(|next| next.0.precedence() >= weakest)
    }

    /// Takes operators and their right sides. `left` is what was taken since `mark`.
    fn operators(&mut self, mut left: Option<i64>, mark: usize, weakest: u8) -> Step {
        let mut next = self.next_operator(weakest);
        while let Some((operator, length)) = next {
            self.cursor.advance(length);
            let right_mark = self.terms.len();
            let mut right = self.primary()?;
            next = self.next_operator(weakest);
            if next.is_some_and(|next| next.0.precedence() > operator.precedence()) {
                right = self.operators(right, right_mark, operator.precedence() + 1)?;
                next = self.next_operator(weakest);
            }
            let result = left.zip(right).and_then(|(left, right)| operator.apply(left, right));
            if result.is_none() || self.spelled {
                self.keep_operation(left, mark, operator, right);
            }
            left = result;
        }
        Ok(left)
    }

    #[cold]
    fn keep_operation(&mut self, left: Option<i64>, mark: usize, operator: Binary, right: Option<i64>) {
        self.spell(left, mark);
        self.spell(right, self.terms.len());
        self.terms.push(Term::Binary(operator));
    }

    #[inline(always)]
    fn primary(&mut self) -> Step {
        if self.cursor.peek().is_ascii_digit() {
            return match token::short_integer(&mut self.cursor) {
                Some(value) => Ok(self.constant(value)),
                None => self.number(),
            };
        }
        if starts_name(self.cursor.peek()) { self.name() } else { self.nested(Self::punctuated) }
    }

    #[inline(never)]
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Step) -> Step {
        if self.depth == NESTING_LIMIT {
            return Err(self.cursor.error(format!("this expression is nested more than {NESTING_LIMIT} deep")));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    fn punctuated(&mut self) -> Step {
        let operator = match self.cursor.peek() {
            b'-' => Unary::Minus,
            b'+' => Unary::Plus,
            b'~' => Unary::Not,
            b'!' => Unary::LogicalNot,
            open @ (b'(' | b'[') => {
                self.cursor.advance(1);
                let known = self.expression()?;
                return self.cursor.expect(if open == b'(' { b')' } else { b']' }).map(|()| known);
            }
            b'\'' => return token::character(&mut self.cursor).map(|value| self.constant(value)),
            b'"' => return self.quoted_name(),
            b'$' | b'@' if continues_name(self.cursor.peek_at(1)) => return self.prefixed_name(),
            _ => return Err(self.cursor.error("expected an expression")),
        };
        self.cursor.advance(1);
        let known = self.primary()?;
        if known.is_none() || self.spelled {
            self.terms.push(Term::Unary(operator));
        }
        Ok(known.map(|value| operator.apply(value)))
    }

    #[inline(never)]
    fn number(&mut self) -> Step {
        let start = self.cursor.at;
        let value = match token::number(&mut self.cursor)? {
            Number::Real(real) => real.to_bits(),
            Number::Integer(integer) => u64::try_from(integer)
                .map_err(|_| Error::new(start..self.cursor.at, "this number does not fit in 64 bits"))?,
        };
        let label = match self.cursor.peek_name() {
            b"b" => Reference::Backward(value),
            b"f" => Reference::Forward(value),
            _ => {
                self.cursor.skip_blanks();
                return Ok(self.constant(value as i64));
            }
        };
        self.cursor.advance(1);
        let specifier = self.specifier()?;
        self.reference(label, specifier, start)
    }

    fn name(&mut self) -> Step {
        if token::starts_number(&self.cursor) {
            return self.number();
        }
        let start = self.cursor.at;
        let name = self.cursor.name();
        if self.cursor.peek() == b'@' {
            return self.specified(name, start);
        }
        if self.cursor.peek() == b'('
            && let Some(function) = Function::named(name)
        {
            return self.nested(|parser| parser.call(function, start));
        }
        self.reference(if name == b"." { Reference::Here } else { Reference::Name(name) }, None, start)
    }

    #[inline(never)]
    fn prefixed_name(&mut self) -> Step {
        let start = self.cursor.at;
        let name = &self.cursor.text[start..run_end(self.cursor.text, start + 1, is_name_byte)];
        self.cursor.advance(name.len());
        self.specified(name, start)
    }

    #[inline(never)]
    fn quoted_name(&mut self) -> Step {
        let start = self.cursor.at;
        let name = token::symbol_name(&mut self.cursor)?;
        if name.is_empty() {
            return Err(Error::new(start..start + 2, "expected a symbol name"));
        }
        self.specified(&name, start)
    }

    #[inline(never)]
    fn specified(&mut self, name: &[u8], start: usize) -> Step {
        let specifier = self.specifier()?;
        self.reference(
            if specifier.is_some() { Reference::Relocated(name) } else { Reference::Name(name) },
            specifier,
            start,
        )
    }

    #[inline(always)]
    fn reference(&mut self, reference: Reference<'_>, specifier: Option<Specifier>, start: usize) -> Step {
        match self.symbols.resolve(reference) {
            Ok(Meaning::Constant(value)) => Ok(self.constant(value)),
            Ok(Meaning::Symbol(symbol)) => {
                self.terms.push(Term::Symbol(symbol, specifier));
                Ok(None)
            }
            Err(why) => Err(Error::new(self.cursor.span_from(start), why)),
        }
    }

    fn specifier(&mut self) -> Result<Option<Specifier>> {
        if !self.cursor.eat(b'@') {
            return Ok(None);
        }
        let span = self.cursor.at..self.cursor.at + token::symbol_length(&self.cursor);
        let name = &self.cursor.text[span.clone()];
        self.cursor.advance(name.len());
        Specifier::named(name).map(Some).ok_or_else(|| {
            Error::new(span, format!("unknown specifier `@{}`", name.escape_ascii()))
                .with_help(format!("the specifiers are @{}", Specifier::ALL.map(Specifier::name).join(", @")))
        })
    }

    /// `(a+4)@abs64` is `a@abs64+4`.
    #[cold]
    fn apply_specifier(&mut self, mark: usize) -> Result<()> {
        let start = self.cursor.at;
        let specifier = self.specifier()?;
        let mut applied = false;
        for term in &mut self.terms[mark..] {
            if let Term::Symbol(_, slot) = term {
                if slot.is_some() {
                    return Err(Error::new(self.cursor.span_from(start), "the symbol already has a specifier"));
                }
                (*slot, applied) = (specifier, true);
            }
        }
        if applied { Ok(()) } else { Err(Error::new(self.cursor.span_from(start), "a specifier needs a symbol")) }
    }

    fn call(&mut self, function: Function, start: usize) -> Step {
        self.cursor.advance(1);
        let mark = self.terms.len();
        let mut known = Vec::new();
        let mut count = 0;
        loop {
            let argument = self.expression()?;
            self.spell(argument, self.terms.len());
            known.extend(argument);
            count += 1;
            if !self.cursor.eat(b',') {
                break;
            }
        }
        self.cursor.expect(b')')?;
        if let Some(arity) = function.arity().filter(|&arity| arity != count) {
            let message = format!("`{}` takes {arity} arguments, not {count}", function.name());
            return Err(Error::new(self.cursor.span_from(start), message));
        }
        let result = if known.len() == count { function.apply(&known, self.symbols.processor()) } else { None };
        if result.is_some() && !self.spelled {
            self.terms.truncate(mark);
        } else {
            self.terms.push(Term::Call(function, count as u32));
        }
        Ok(result)
    }
}
