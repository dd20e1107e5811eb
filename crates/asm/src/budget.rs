//! What a source has used so far of the [`limits`] on time and memory.

use std::ops::Range;

use gfxasm_syntax::expr::{Expr, Value};
use gfxasm_syntax::{Error, Result};

use crate::assembler::Assembler;
use crate::limits::{self, Limit};
use crate::sections::GapKind;

/// How many statements pass between two looks at the totals.
const STATEMENTS_PER_CHECK: u64 = 64;
/// After an expansion longer than this, the totals do not wait for their turn.
const LONG_EXPANSION: usize = 1 << 12;
/// A name or a listed line is copied on its way into the file.
const COPIES_OF_TEXT: u64 = 3;

/// Macro calls, rounds and inclusions, their text, and all statements.
#[derive(Clone, Copy, Default)]
pub struct Expanded {
    count: u64,
    bytes: u64,
    statements: u64,
}

#[derive(Default)]
pub struct Budget {
    /// The size of the files that were read. What they make by themselves is in proportion to it.
    pub file_bytes: u64,
    /// Gaps, fixups and the like, in units of [`limits::RECORD_BYTES`].
    pub records: u64,
    pub expanded: Expanded,
    /// The text and arguments of the expansions that are being read.
    pub open_bytes: usize,
}

/// How many records a late expression counts as.
pub fn records_of(expr: &Expr) -> u64 {
    1 + expr.terms().len() as u64 / 4
}

impl Budget {
    /// Counts a record that holds a copy of so many bytes.
    pub fn count_text(&mut self, bytes: usize) {
        self.records += 1 + bytes as u64 * COPIES_OF_TEXT / limits::RECORD_BYTES;
    }

    /// Counts a record that holds this value.
    pub fn count_value(&mut self, value: &Value) {
        self.records += if let Value::Late(expr) = value { records_of(expr) } else { 1 };
    }
}

impl Assembler<'_> {
    /// How long the text of one more expansion may be.
    pub fn room_for_expansion(&self) -> usize {
        (self.options.limits.get(Limit::OpenBytes) as usize).saturating_sub(self.budget.open_bytes)
    }

    fn record_count(&self) -> u64 {
        let listed = self.symbols.all.len() + self.symbols.sizes.len() + self.sources.frame_count();
        (listed + self.conditions.len() / 4) as u64 + self.budget.records
    }

    pub fn layout_rounds(&self) -> u64 {
        let gaps = self.sections.pieces.iter().flat_map(|piece| &piece.gaps);
        let late = gaps.filter(|gap| matches!(gap.kind, GapKind::Fill { .. } | GapKind::Origin { .. })).count() as u64;
        let affordable = (limits::LATE_SIZES / late.max(1)).max(limits::FEWEST_LATE_ROUNDS);
        let rounds = limits::LAYOUT_STEPS / self.budget.records.max(1);
        rounds.clamp(limits::FEWEST_LAYOUT_ROUNDS, limits::LAYOUT_ROUNDS).min(affordable)
    }

    /// Whether so many more bytes in a section keep to the limits. An error is the message.
    pub fn has_room(&self, more: u64) -> std::result::Result<(), String> {
        let contents = self.sections.bytes().saturating_add(more);
        if contents > (self.options.limits.get(Limit::SectionBytes) + self.budget.file_bytes).min(i32::MAX as u64) {
            return Err(self.options.limits.exceeded(Limit::SectionBytes));
        }
        let printed = self.printed.len() + self.echo.as_ref().map_or(0, |echo| echo.text.len());
        let copied = self.arena.allocated_bytes() + self.instructions.listing.as_ref().map_or(0, |it| it.text_bytes());
        let kept =
            contents + printed as u64 + copied as u64 * COPIES_OF_TEXT + self.record_count() * limits::RECORD_BYTES;
        if kept > self.options.limits.get(Limit::KeptBytes) + self.budget.file_bytes * limits::KEPT_PER_FILE_BYTE {
            return Err(self.options.limits.exceeded(Limit::KeptBytes));
        }
        Ok(())
    }

    /// Stops the reading at `span` unless there is room for so many more bytes.
    pub fn check_room(&mut self, more: u64, span: Range<usize>) -> Result<()> {
        self.has_room(more).map_err(|why| self.fatal(span, why))
    }

    #[inline(always)]
    pub fn count_statement(&mut self, span: Range<usize>) -> Result<()> {
        self.budget.expanded.statements += 1;
        if self.budget.expanded.statements.is_multiple_of(STATEMENTS_PER_CHECK) {
            self.check_totals(span)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn check_totals(&mut self, span: Range<usize>) -> Result<()> {
        self.check_statements(0, &span)?;
        self.check_room(0, span)
    }

    fn check_statements(&mut self, more: u64, span: &Range<usize>) -> Result<()> {
        if self.budget.expanded.statements.saturating_add(more)
            > self.options.limits.get(Limit::Statements) + self.budget.file_bytes
        {
            let why = self.options.limits.exceeded(Limit::Statements);
            return Err(self.fatal(span.clone(), why));
        }
        Ok(())
    }

    /// Whether so many more expansions, with so much text, keep to the limits.
    #[inline]
    pub fn check_expansions(&mut self, count: u64, bytes: u64, span: &Range<usize>) -> Result<()> {
        let too_many = self.budget.expanded.count.saturating_add(count) > self.options.limits.get(Limit::Expansions);
        if too_many || self.budget.expanded.bytes.saturating_add(bytes) > self.options.limits.get(Limit::ExpandedBytes)
        {
            return Err(self.too_much_expanded(too_many, span));
        }
        Ok(())
    }

    #[cold]
    fn too_much_expanded(&mut self, too_many: bool, span: &Range<usize>) -> Error {
        let why = self.options.limits.exceeded(if too_many { Limit::Expansions } else { Limit::ExpandedBytes });
        self.fatal(span.clone(), why)
    }

    #[cold]
    pub fn too_long_at_once(&mut self, span: &Range<usize>) -> Error {
        let why = self.options.limits.exceeded(Limit::OpenBytes);
        self.fatal(span.clone(), why)
    }

    /// Counts a text that is about to be read as so many expansions.
    #[inline]
    pub fn count_expansions(&mut self, count: u64, bytes: usize, span: &Range<usize>) -> Result<()> {
        self.budget.expanded.count += count;
        self.budget.expanded.bytes += bytes as u64;
        if bytes > LONG_EXPANSION {
            self.check_totals(span.clone())?;
        }
        self.check_expansions(0, 0, span)
    }

    #[inline]
    pub fn check_nesting(&mut self, span: &Range<usize>) -> Result<()> {
        if self.sources.depth() > limits::NESTING {
            let why = format!("macros, repetitions and includes are nested more than {} deep", limits::NESTING);
            return Err(self.fatal(span.clone(), why));
        }
        Ok(())
    }
}
