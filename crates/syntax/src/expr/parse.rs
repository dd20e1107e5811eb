//! Text to [`ExprValue`], by operator precedence.
//!
//! Most expressions have a value where they stand, so the parser only computes. At the first operand without one it
//! starts again, and this time also keeps the terms.

use super::postfix::Postfix;
use super::token::{self, Number};
use super::{Binary, Builtin, ExprValue, Meaning, Specifier, SymbolUse, Symbols, Term, Unary};
use crate::cursor::{continues_name, is_name_byte, run_end, starts_name};
use crate::{Cursor, Error, Result};

/// How deep parentheses, calls and signs may nest.
pub const NESTING_LIMIT: u32 = 256;
/// How many operands and operators an expression may keep for later.
pub const TERM_LIMIT: usize = 1 << 22;

/// Takes an expression.
#[inline]
pub fn parse_expression(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<ExprValue> {
    match lone_integer(cursor).or_else(|| symbols.recall(cursor)) {
        Some(value) => Ok(ExprValue::Constant(value)),
        None => ExprParser::value(cursor, symbols, ExprParser::expression),
    }
}

/// Takes a number, a symbol, a call or a parenthesis, with any signs before it, and stops at a binary operator.
pub fn parse_primary(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<ExprValue> {
    ExprParser::value(cursor, symbols, ExprParser::primary)
}

/// Takes an expression whose value must be known here.
#[inline(always)]
pub fn parse_constant(cursor: &mut Cursor<'_>, symbols: &mut dyn Symbols) -> Result<i64> {
    lone_integer(cursor).or_else(|| symbols.recall(cursor)).map_or_else(|| ExprParser::known_value(cursor, symbols), Ok)
}

/// Takes an integer that no operator follows, as most expressions are.
#[inline(always)]
pub(crate) fn lone_integer(cursor: &mut Cursor<'_>) -> Option<i64> {
    let (value, mut end) = token::short_integer_at(cursor.text, cursor.at)?;
    if FOLLOWERS[usize::from(after_spaces(cursor.text, &mut end))].precedence != END {
        return None;
    }
    cursor.at = end;
    Some(value)
}

/// Moves past spaces, and gives the next byte. Other blanks are so rare that they are treated as odd tokens.
#[inline(always)]
fn after_spaces(text: &[u8], at: &mut usize) -> u8 {
    loop {
        match text.get(*at) {
            Some(b' ') => *at += 1,
            Some(&byte) => return byte,
            None => return b'\n',
        }
    }
}

/// What follows an operand.
#[derive(Clone, Copy)]
struct AfterOperand {
    operator: Binary,
    /// The precedence of the operator that follows, or else [`END`] or [`UNCLEAR`].
    precedence: u8,
}

const END: u8 = 0;
/// The byte starts a longer operator, a specifier or a blank.
const UNCLEAR: u8 = u8::MAX;

impl AfterOperand {
    const NONE: AfterOperand = AfterOperand { operator: Binary::LogicalOr, precedence: END };

    const fn of(operator: Binary) -> AfterOperand {
        AfterOperand { operator, precedence: operator.precedence() }
    }
}

static FOLLOWERS: [AfterOperand; 256] = {
    let (mut followers, mut byte) = ([AfterOperand::NONE; 256], 0u8);
    while byte.is_ascii() {
        followers[byte as usize] = match (Binary::starting(byte, byte), Binary::starting(byte, b'=')) {
            (Some((operator, 1)), Some((_, 1))) => AfterOperand::of(operator),
            (None, None) if byte != b'\t' && byte != b'@' => AfterOperand::NONE,
            _ => AfterOperand { precedence: UNCLEAR, ..AfterOperand::NONE },
        };
        byte += 1;
    }
    followers
};

/// Stops the parser. If it holds no error, it met a symbol without a value and starts again, keeping the terms.
struct Halt;

/// The value of what was read. If that holds a symbol without a value, the number is a placeholder.
type Halting<T = i64> = std::result::Result<T, Halt>;

struct ExprParser<'p, 'a> {
    cursor: Cursor<'a>,
    start: usize,
    symbols: &'p mut dyn Symbols,
    depth: u32,
    kept: Option<Box<Postfix>>,
    error: Option<Error>,
}

impl<'p, 'a> ExprParser<'p, 'a> {
    #[inline(always)]
    fn new(cursor: Cursor<'a>, symbols: &'p mut dyn Symbols) -> Self {
        ExprParser { cursor, start: cursor.at, symbols, depth: 0, kept: None, error: None }
    }

    #[inline(never)]
    fn value(
        cursor: &mut Cursor<'a>,
        symbols: &'p mut dyn Symbols,
        rule: fn(&mut Self) -> Halting,
    ) -> Result<ExprValue> {
        let mut parser = ExprParser::new(*cursor, symbols);
        let value = match rule(&mut parser) {
            Ok(value) if parser.kept.is_none() => ExprValue::Constant(value),
            first => parser.finish(first, rule)?,
        };
        cursor.at = parser.cursor.at;
        Ok(value)
    }

    #[inline(never)]
    fn known_value(cursor: &mut Cursor<'a>, symbols: &'p mut dyn Symbols) -> Result<i64> {
        let mut parser = ExprParser::new(*cursor, symbols);
        let first = parser.expression();
        if let (Ok(value), None, None) = (&first, &parser.kept, &parser.error) {
            cursor.at = parser.cursor.at;
            return Ok(*value);
        }
        let value = parser.finish(first, ExprParser::expression)?;
        cursor.at = parser.cursor.at;
        match value {
            ExprValue::Constant(value) => Ok(value),
            ExprValue::Late(expr) => {
                parser.symbols.evaluate_now(&expr).map_err(|why| Error::new(cursor.span_from(parser.start), why))
            }
        }
    }

    #[inline(never)]
    fn finish(&mut self, mut step: Halting, rule: fn(&mut Self) -> Halting) -> Result<ExprValue> {
        loop {
            match (step, self.error.take()) {
                (_, Some(error)) => return Err(error),
                (Ok(value), _) => return Ok(self.kept.take().map_or(value.into(), |kept| kept.finish(value))),
                (Err(Halt), _) => (self.cursor.at, self.depth) = (self.start, 0),
            }
            step = rule(self);
        }
    }

    /// The terms, for a token at `at` that needs them. If those before it are missing, the reading starts again.
    fn terms(&mut self, at: usize) -> Halting<&mut Postfix> {
        let is_whole = self.kept.is_some() || at == self.start;
        let kept = self.kept.get_or_insert_with(|| Box::new(Postfix::new(self.symbols.keeps_spelling())));
        if is_whole { Ok(kept) } else { Err(Halt) }
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Halt {
        self.error = Some(error);
        Halt
    }

    #[inline(never)]
    fn expression(&mut self) -> Halting {
        let mark = self.kept.as_ref().map_or(0, |kept| kept.len());
        let Cursor { text, mut at } = self.cursor;
        // Operators that wait for their right sides, each tighter than the one before. The first is no operator.
        const ROOM: usize = 8;
        let (mut lefts, mut waiting, mut top) = ([0; ROOM], [AfterOperand::NONE; ROOM], 0);
        loop {
            let mut value = self.operand(text, &mut at)?;
            let mut next = FOLLOWERS[usize::from(after_spaces(text, &mut at))];
            if next.precedence == UNCLEAR {
                next = self.long_operator(at);
                at = self.cursor.at;
            }
            while waiting[top].precedence >= next.precedence {
                if top == 0 {
                    self.cursor.at = at;
                    let is_plain = self.kept.is_none() && text.get(at) != Some(&b'@');
                    return if is_plain { Ok(value) } else { self.close(mark, value) };
                }
                let operator = waiting[top].operator;
                value = match operator.apply(lefts[top], value) {
                    Some(value) if self.kept.is_none() => value,
                    result => self.keep_operation(Term::Binary(operator), 2, result, at)?,
                };
                top -= 1;
            }
            top = (top + 1) % ROOM;
            (lefts[top], waiting[top]) = (value, next);
            at += 1;
        }
    }

    /// Leaves the cursor on the last byte of the operator, or else on the next token.
    #[inline(never)]
    fn long_operator(&mut self, at: usize) -> AfterOperand {
        self.cursor.at = at;
        self.cursor.skip_blanks();
        let Some((operator, length)) = Binary::starting(self.cursor.peek(), self.cursor.peek_at(1)) else {
            return AfterOperand::NONE;
        };
        self.cursor.at += length - 1;
        AfterOperand::of(operator)
    }

    /// `at` is where the reading has come to.
    #[cold]
    #[inline(never)]
    fn keep_operation(&mut self, term: Term, count: usize, result: Option<i64>, at: usize) -> Halting {
        self.terms(at)?.operation(term, count, result);
        self.check_length(at).map(|()| result.unwrap_or(0))
    }

    fn check_length(&mut self, at: usize) -> Halting<()> {
        if self.kept.as_ref().is_some_and(|kept| kept.len() > TERM_LIMIT) {
            let why = format!("this expression has more than the limit of {TERM_LIMIT} terms");
            return Err(self.fail(Error::new(at..at, why)));
        }
        Ok(())
    }

    #[inline(never)]
    fn close(&mut self, mark: usize, value: i64) -> Halting {
        if self.cursor.peek() == b'@' {
            self.apply_specifier(mark).map_err(|error| self.fail(error))?;
        }
        if let Some(kept) = &mut self.kept {
            kept.close(mark, value);
        }
        Ok(value)
    }

    #[inline(always)]
    fn constant(&mut self, value: i64) -> Halting {
        if let Some(kept) = &mut self.kept {
            kept.constant(value);
        }
        Ok(value)
    }

    /// Takes what stands between operators, with the blanks before it. Those after it may be left.
    #[inline(always)]
    fn operand(&mut self, text: &[u8], at: &mut usize) -> Halting {
        let first = after_spaces(text, at);
        if let Some((value, end)) = token::short_integer_at(text, *at) {
            *at = end;
            return self.constant(value);
        }
        self.cursor.at = *at;
        let value = match first {
            _ if starts_name(first) => self.name(),
            b'(' => self.enclosed(b')'),
            _ => self.rare_operand(),
        }?;
        *at = self.cursor.at;
        Ok(value)
    }

    #[inline(never)]
    fn primary(&mut self) -> Halting {
        let Cursor { text, mut at } = self.cursor;
        let value = self.operand(text, &mut at)?;
        self.cursor.at = at;
        self.cursor.skip_blanks();
        Ok(value)
    }

    #[inline(always)]
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Halting) -> Halting {
        if self.depth == NESTING_LIMIT {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let value = rule(self)?;
        self.depth -= 1;
        Ok(value)
    }

    #[cold]
    #[inline(never)]
    fn too_deep(&mut self) -> Halt {
        self.fail(self.cursor.error(format!("this expression is nested more than {NESTING_LIMIT} deep")))
    }

    #[cold]
    #[inline(never)]
    fn expected(&mut self, what: &str) -> Halt {
        self.fail(self.cursor.error(format!("expected {what}")))
    }

    #[inline(always)]
    fn enclosed(&mut self, closing: u8) -> Halting {
        let value = self.nested(|parser| {
            parser.cursor.at += 1;
            parser.expression()
        })?;
        if self.cursor.peek() != closing {
            return Err(self.expected(if closing == b')' { "`)`" } else { "`]`" }));
        }
        self.cursor.at += 1;
        Ok(value)
    }

    #[inline(never)]
    fn rare_operand(&mut self) -> Halting {
        let start = self.cursor.at;
        self.cursor.skip_blanks();
        let operator = match self.cursor.peek() {
            _ if self.cursor.at > start => return self.primary(),
            b'-' => Unary::Minus,
            b'+' => Unary::Plus,
            b'~' => Unary::Not,
            b'!' => Unary::LogicalNot,
            b'0'..=b'9' => return self.number(),
            b'[' => return self.enclosed(b']'),
            b'\'' => {
                let value = token::character(&mut self.cursor).map_err(|error| self.fail(error))?;
                return self.constant(value);
            }
            b'"' => return self.quoted_name(),
            b'$' | b'@' if continues_name(self.cursor.peek_at(1)) => {
                let name = self.take_name();
                return self.specified(name, start);
            }
            _ => return Err(self.expected("an expression")),
        };
        let value = operator.apply(self.nested(|parser| {
            parser.cursor.at += 1;
            parser.primary()
        })?);
        if let Some(kept) = &mut self.kept {
            kept.operation(Term::Unary(operator), 1, Some(value));
        }
        Ok(value)
    }

    #[inline(never)]
    fn number(&mut self) -> Halting {
        let start = self.cursor.at;
        let value = match token::number(&mut self.cursor).map_err(|error| self.fail(error))? {
            Number::Real(real) => real.to_bits(),
            Number::Integer(integer) => u64::try_from(integer)
                .map_err(|_| self.fail(Error::new(start..self.cursor.at, "this number does not fit in 64 bits")))?,
        };
        let label = match self.cursor.peek_name() {
            b"b" => SymbolUse::Backward(value),
            b"f" => SymbolUse::Forward(value),
            _ => return self.constant(value as i64),
        };
        self.cursor.advance(1);
        let specifier = self.specifier().map_err(|error| self.fail(error))?;
        self.reference(label, specifier, start)
    }

    /// Takes the next byte, and the rest of the name that it starts.
    #[inline(always)]
    fn take_name(&mut self) -> &'a [u8] {
        let Cursor { text, at: start } = self.cursor;
        let name = &text[start..run_end(text, start + 1, is_name_byte)];
        self.cursor.advance(name.len());
        name
    }

    #[inline(never)]
    fn name(&mut self) -> Halting {
        let start = self.cursor.at;
        let name = self.take_name();
        if (name[0] != b'.' || name.get(1).is_some_and(|second| !second.is_ascii_digit()))
            && !matches!(self.cursor.peek(), b'@' | b'(')
            && let Some(value) = self.symbols.number(name)
        {
            return self.constant(value);
        }
        self.other_name(name, start)
    }

    /// What looked like a name may also be a number, a function or the current position.
    #[inline(never)]
    fn other_name(&mut self, name: &[u8], start: usize) -> Halting {
        if token::starts_number(&Cursor { at: start, ..self.cursor }) {
            self.cursor.at = start;
            return self.number();
        }
        if self.cursor.peek() == b'('
            && let Some(function) = Builtin::named(name)
        {
            return self.nested(|parser| parser.call(function, start));
        }
        if name == b"." && self.cursor.peek() != b'@' {
            // Each use of the position makes a label, so it must not be resolved twice.
            self.terms(start)?;
            return self.reference(SymbolUse::Here, None, start);
        }
        self.specified(name, start)
    }

    fn quoted_name(&mut self) -> Halting {
        let start = self.cursor.at;
        let name = token::symbol_name(&mut self.cursor).map_err(|error| self.fail(error))?;
        if name.is_empty() {
            return Err(self.fail(Error::new(start..start + 2, "expected a symbol name")));
        }
        self.specified(&name, start)
    }

    fn specified(&mut self, name: &[u8], start: usize) -> Halting {
        let specifier = self.specifier().map_err(|error| self.fail(error))?;
        let reference = if specifier.is_some() { SymbolUse::Relocated(name) } else { SymbolUse::Name(name) };
        self.reference(reference, specifier, start)
    }

    fn reference(&mut self, reference: SymbolUse<'_>, specifier: Option<Specifier>, start: usize) -> Halting {
        match self.symbols.resolve(reference) {
            Ok(Meaning::Constant(value)) => self.constant(value),
            Ok(Meaning::Symbol(symbol)) => self.terms(start).map(|kept| kept.symbol(symbol, specifier)).map(|()| 0),
            Err(why) => Err(self.fail(Error::new(self.cursor.span_from(start), why))),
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
        for slot in self.kept.iter_mut().flat_map(|kept| kept.specifiers(mark)) {
            if slot.is_some() {
                return Err(Error::new(self.cursor.span_from(start), "the symbol already has a specifier"));
            }
            (*slot, applied) = (specifier, true);
        }
        if applied { Ok(()) } else { Err(Error::new(self.cursor.span_from(start), "a specifier needs a symbol")) }
    }

    fn call(&mut self, function: Builtin, start: usize) -> Halting {
        self.cursor.advance(1);
        let mut arguments = vec![self.expression()?];
        while self.cursor.eat(b',') {
            arguments.push(self.expression()?);
            self.check_length(self.cursor.at)?;
        }
        self.cursor.expect(b')').map_err(|error| self.fail(error))?;
        let count = arguments.len();
        if !function.arities().is_empty() && !function.arities().contains(&count) {
            let arities: Vec<String> = function.arities().iter().map(usize::to_string).collect();
            let noun = if function.arities() == [1] { "argument" } else { "arguments" };
            let message = format!("`{}` takes {} {noun}, not {count}", function.name(), arities.join(" or "));
            return Err(self.fail(Error::new(self.cursor.span_from(start), message)));
        }
        match function.apply(&arguments, self.symbols.processor()) {
            Some(value) if self.kept.is_none() => Ok(value),
            result => self.keep_operation(Term::Call(function, count as u32), count, result, self.cursor.at),
        }
    }
}
