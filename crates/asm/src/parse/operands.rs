//! What a directive is read with.

use std::ops::{Deref, DerefMut, RangeBounds};

use gfxasm_syntax::expr::{ExprValue, SymbolId, parse_constant, parse_expression, token};
use gfxasm_syntax::{Cursor, Result};

use crate::environment::{Env, SourceSpan};
use crate::scan::{self, Excerpt};
use crate::statement::{Receiver, Statement};

/// A cursor on the operands of one directive, and the stage that gets its statements.
pub struct Operands<'a, 's, R> {
    pub cursor: Cursor<'a>,
    /// The directive's name.
    pub head: Excerpt<'a>,
    pub env: Env<'s>,
    pub out: &'a mut R,
}

impl<'a, R> Deref for Operands<'a, '_, R> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl<R> DerefMut for Operands<'_, '_, R> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'a, R: Receiver> Operands<'a, '_, R> {
    pub fn since(&self, start: usize) -> Excerpt<'a> {
        scan::since(self, start)
    }

    /// Hands on a statement whose errors point at what was taken since `start`.
    #[inline]
    pub fn put(&mut self, statement: Statement<'_>, start: usize) -> Result<()> {
        self.out.accept(statement, self.since(start))
    }

    /// Whether the statements will be printed, so that their form matters and not only their meaning.
    pub fn is_printed(&mut self) -> bool {
        self.out.symbols().keeps_spelling()
    }

    /// Hands on the text that `print` gives, if the statements will be printed.
    pub fn spell(&mut self, print: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if !self.is_printed() {
            return Ok(());
        }
        let mut text = Vec::new();
        print(&mut text);
        self.out.accept(Statement::Spelling(text.trim_ascii_end()), self.head)
    }

    /// Takes operands with commas between them, if there are any. `take` gets the start of each.
    #[inline]
    pub fn each(&mut self, mut take: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<()> {
        let mut has_more = !self.at_end();
        while has_more {
            take(self, self.cursor.at)?;
            has_more = self.eat(b',');
        }
        Ok(())
    }

    #[inline]
    pub fn expression(&mut self) -> Result<ExprValue> {
        parse_expression(&mut self.cursor, self.out.symbols())
    }

    /// Takes an expression, and where it is late, its location.
    #[inline]
    pub fn located_expression(&mut self) -> Result<(ExprValue, Option<SourceSpan>)> {
        let (start, value) = (self.at, self.expression()?);
        let location = value.constant().is_none().then(|| self.env.location(self.since(start)));
        Ok((value, location))
    }

    pub fn constant(&mut self) -> Result<i64> {
        parse_constant(&mut self.cursor, self.out.symbols())
    }

    pub fn constant_in(&mut self, range: impl RangeBounds<i64>, otherwise: &str) -> Result<i64> {
        let (start, value) = (self.at, self.constant()?);
        if range.contains(&value) { Ok(value) } else { Err(self.since(start).error(otherwise)) }
    }

    /// Takes a constant of 32 bits.
    pub fn word(&mut self) -> Result<u32> {
        let (start, value) = (self.at, self.constant()?);
        value.try_into().map_err(|_| self.since(start).error(format!("expected 0 to {}, not {value}", u32::MAX)))
    }

    /// Takes a comma and a constant, if a comma comes next.
    pub fn further_constant(&mut self, default: i64) -> Result<i64> {
        if self.eat(b',') { self.constant() } else { Ok(default) }
    }

    /// Takes the name of a symbol that the directive uses.
    pub fn symbol(&mut self) -> Result<SymbolId> {
        self.symbol_at(false).map(|(id, _)| id)
    }

    pub fn symbol_at(&mut self, defines: bool) -> Result<(SymbolId, Excerpt<'a>)> {
        let (start, name) = (self.at, token::symbol_name(self)?);
        let at = self.since(start);
        if name.is_empty() {
            Err(at.error("expected a symbol name"))
        } else {
            Ok((self.out.symbol(&name, defines), at))
        }
    }

    /// Takes what `take` does, and the comma after it.
    pub fn before_comma<T>(&mut self, take: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        take(self).and_then(|taken| self.expect(b',').map(|()| taken))
    }
}
