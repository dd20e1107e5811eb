//! Text to [`Value`], by precedence climbing.

use super::token::{self, Number};
use super::{Binary, Expr, Function, Meaning, Reference, Specifier, Symbols, Term, Unary, Value};
use crate::cursor::{continues_name, is_name_byte, run_end, starts_name};
use crate::{Cursor, Error, Result};

/// How deep parentheses, calls and signs may nest.
pub const NESTING_LIMIT: u32 = 256;
/// How many operands and operators an expression may keep for later.
pub const TERM_LIMIT: usize = 1 << 22;

/// Takes an expression.
#[inline]
pub fn parse_expression(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<Value> {
    match lone_integer(cursor) {
        Some(value) => Ok(Value::Constant(value)),
        None => Parser::value(cursor, symbols, Parser::expression),
    }
}

/// Takes a number, a symbol, a call or a parenthesis, with any signs before it, and stops at a binary operator.
pub fn parse_primary(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<Value> {
    Parser::value(cursor, symbols, Parser::primary)
}

/// Takes an expression whose value must be known here.
#[inline]
pub fn parse_constant(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<i64> {
    lone_integer(cursor).map_or_else(|| Parser::known_value(cursor, symbols), Ok)
}

/// Takes an integer that no operator follows, as most expressions are.
#[inline(always)]
fn lone_integer(cursor: &mut Cursor<'_>) -> Option<i64> {
    let mut ahead = *cursor;
    let value = token::short_integer(&mut ahead).filter(|_| !continues_expression(ahead.peek()))?;
    cursor.at = ahead.at;
    Some(value)
}

/// Whether an operator or a specifier can start with this byte.
#[inline(always)]
fn continues_expression(byte: u8) -> bool {
    static CONTINUES: [bool; 256] = {
        let (mut table, mut bytes) = ([false; 256], b"+-*/%^|&=!<>@".as_slice());
        while let [byte, rest @ ..] = bytes {
            (table[*byte as usize], bytes) = (true, rest);
        }
        table
    };
    CONTINUES[usize::from(byte)]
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

/// An operator whose right side is still being read.
#[derive(Clone, Copy)]
struct Waiting {
    left: Option<i64>,
    operator: Binary,
    precedence: u8,
    /// Where the terms of the right side start.
    place: u32,
}

impl<'p, 'a> Parser<'p, 'a> {
    #[inline(always)]
    fn new(cursor: Cursor<'a>, symbols: &'p mut dyn Symbols) -> Self {
        Parser { cursor, spelled: symbols.keeps_spelling(), symbols, terms: Vec::new(), depth: 0 }
    }

    #[inline(never)]
    fn value(cursor: &mut Cursor<'a>, symbols: &'p mut dyn Symbols, rule: impl Fn(&mut Self) -> Step) -> Result<Value> {
        let mut parser = Parser::new(*cursor, symbols);
        let known = rule(&mut parser)?;
        cursor.at = parser.cursor.at;
        Ok(known.map_or_else(|| Value::Late(Expr(parser.terms.into())), Value::Constant))
    }

    #[inline(never)]
    fn known_value(cursor: &mut Cursor<'a>, symbols: &'p mut dyn Symbols) -> Result<i64> {
        let mut parser = Parser::new(*cursor, symbols);
        let known = parser.expression()?;
        let start = std::mem::replace(&mut cursor.at, parser.cursor.at);
        known.map_or_else(|| parser.evaluate_now(start), Ok)
    }

    #[cold]
    fn evaluate_now(&mut self, start: usize) -> Result<i64> {
        let expr = Expr(std::mem::take(&mut self.terms).into());
        self.symbols.evaluate_now(&expr).map_err(|why| Error::new(self.cursor.span_from(start), why))
    }

    #[inline(never)]
    fn expression(&mut self) -> Step {
        let mark = self.terms.len();
        // `top` binds more tightly than all below it, and the lowest stands for the start of the expression.
        let mut top = Waiting { left: None, operator: Binary::LogicalOr, precedence: 0, place: 0 };
        let (mut below, mut count) = ([top; Binary::TIGHTEST as usize], 0);
        let known = 'operands: loop {
            let mut right = self.primary()?;
            let next = Binary::starting(self.cursor.peek(), || self.cursor.peek_at(1));
            let precedence = next.map_or(0, |(operator, _)| operator.precedence());
            while top.precedence >= precedence {
                if top.precedence == 0 {
                    break 'operands right;
                }
                let result = top.left.zip(right).and_then(|(left, right)| top.operator.apply(left, right));
                if result.is_none() || self.spelled {
                    self.keep_operation(top.left, top.place, top.operator, right)?;
                }
                count -= 1;
                (right, top) = (result, below[count]);
            }
            if let Some((operator, length)) = next {
                below[count] = top;
                count += 1;
                top = Waiting { left: right, operator, precedence, place: self.terms.len() as u32 };
                self.cursor.advance(length);
            }
        };
        if self.cursor.peek() == b'@' {
            self.apply_specifier(mark)?;
        }
        if let Some(value) = known.filter(|_| self.spelled) {
            self.terms.truncate(mark);
            self.keep(Term::Constant(value));
        }
        Ok(known)
    }

    #[cold]
    #[inline(never)]
    fn keep(&mut self, term: Term) {
        self.terms.push(term);
    }

    #[inline(always)]
    fn constant(&mut self, value: i64) -> Option<i64> {
        if self.spelled {
            self.keep(Term::Constant(value));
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

    #[cold]
    #[inline(never)]
    fn keep_operation(&mut self, left: Option<i64>, place: u32, operator: Binary, right: Option<i64>) -> Result<()> {
        self.spell(left, place as usize);
        self.spell(right, self.terms.len());
        self.terms.push(Term::Binary(operator));
        self.check_length()
    }

    fn check_length(&self) -> Result<()> {
        if self.terms.len() > TERM_LIMIT {
            return Err(self.cursor.error(format!("this expression has more than the limit of {TERM_LIMIT} terms")));
        }
        Ok(())
    }

    #[inline(always)]
    fn primary(&mut self) -> Step {
        match self.cursor.peek() {
            first if starts_name(first) => self.name(),
            b'0'..=b'9' => match token::short_integer(&mut self.cursor) {
                Some(value) => Ok(self.constant(value)),
                None => self.number(),
            },
            b'(' => self.nested(|parser| parser.enclosed(b')')),
            _ => self.nested(Self::punctuated),
        }
    }

    #[inline(always)]
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Step) -> Step {
        if self.depth == NESTING_LIMIT {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let known = rule(self)?;
        self.depth -= 1;
        Ok(known)
    }

    #[cold]
    #[inline(never)]
    fn too_deep(&self) -> Error {
        self.cursor.error(format!("this expression is nested more than {NESTING_LIMIT} deep"))
    }

    #[inline(always)]
    fn enclosed(&mut self, closing: u8) -> Step {
        self.cursor.advance(1);
        let known = self.expression()?;
        self.cursor.expect(closing).map(|()| known)
    }

    #[inline(never)]
    fn punctuated(&mut self) -> Step {
        let operator = match self.cursor.peek() {
            b'-' => Unary::Minus,
            b'+' => Unary::Plus,
            b'~' => Unary::Not,
            b'!' => Unary::LogicalNot,
            b'[' => return self.enclosed(b']'),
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

    #[inline(always)]
    fn name(&mut self) -> Step {
        let Cursor { text, at: start } = self.cursor;
        let name = &text[start..run_end(text, start + 1, is_name_byte)];
        self.cursor.advance(name.len());
        if matches!(name, [b'.'] | [b'.', b'0'..=b'9', ..]) || matches!(self.cursor.peek(), b'@' | b'(') {
            return self.unusual_name(name, start);
        }
        match self.symbols.number(name) {
            Some(value) => Ok(self.constant(value)),
            None => self.reference(Reference::Name(name), None, start),
        }
    }

    /// What looked like a name may be a number, a function or the current position.
    #[inline(never)]
    fn unusual_name(&mut self, name: &[u8], start: usize) -> Step {
        if token::starts_number(&Cursor { at: start, ..self.cursor }) {
            self.cursor.at = start;
            return self.number();
        }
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

    #[inline(never)]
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
            self.check_length()?;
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
