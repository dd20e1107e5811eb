//! The counters that bound the time and memory of expansion.

use gfxasm_syntax::Result;

use crate::environment::Env;
use crate::limits::Limit;
use crate::scan::Excerpt;

pub struct ExpansionUse<'s> {
    env: Env<'s>,
    /// Macro calls, rounds of repetitions and inclusions, and the size of their text.
    expansions: u64,
    expanded_bytes: u64,
    statements: u64,
    /// The text and arguments of the expansions that are being read.
    pub open_bytes: usize,
}

impl<'s> ExpansionUse<'s> {
    pub fn new(env: Env<'s>) -> ExpansionUse<'s> {
        ExpansionUse { env, expansions: 0, expanded_bytes: 0, statements: 0, open_bytes: 0 }
    }

    /// How long the text of one more expansion may be.
    pub fn room(&self) -> usize {
        (self.env.options.limits.get(Limit::OpenBytes) as usize).saturating_sub(self.open_bytes)
    }

    /// Gives the number of statements so far.
    #[inline(always)]
    pub fn count_statements(&mut self, more: u64) -> u64 {
        self.statements += more;
        self.statements
    }

    pub fn statements_left(&self) -> u64 {
        (self.env.options.limits.get(Limit::Statements) + self.env.file_bytes()).saturating_sub(self.statements)
    }

    pub fn check_statements(&self, at: Excerpt<'_>) -> Result<()> {
        self.within(Limit::Statements, self.statements.saturating_sub(self.env.file_bytes()), at)
    }

    /// Counts a text that is about to be read as so many expansions.
    #[inline]
    pub fn count(&mut self, expansions: u64, bytes: usize, at: Excerpt<'_>) -> Result<()> {
        self.expansions += expansions;
        self.expanded_bytes += bytes as u64;
        self.check(0, 0, at)
    }

    /// Whether so many more expansions, with so much text, keep to the limits.
    #[inline]
    pub fn check(&self, expansions: u64, bytes: u64, at: Excerpt<'_>) -> Result<()> {
        self.within(Limit::Expansions, self.expansions.saturating_add(expansions), at)?;
        self.within(Limit::ExpandedBytes, self.expanded_bytes.saturating_add(bytes), at)
    }

    #[inline]
    fn within(&self, limit: Limit, count: u64, at: Excerpt<'_>) -> Result<()> {
        if count > self.env.options.limits.get(limit) { Err(self.env.exceeded(limit, at)) } else { Ok(()) }
    }
}
