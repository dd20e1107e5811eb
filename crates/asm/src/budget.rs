//! What a source has used so far of the [`limits`] on time and memory.

use std::ops::Range;

use gfxasm_syntax::expr::{Expr, Value};
use gfxasm_syntax::{Error, Result};

use crate::assembler::Assembler;
use crate::limits;
use crate::sections::GapKind;

/// How many statements pass between two looks at the totals.
const STATEMENTS_PER_CHECK: u64 = 64;
/// After an expansion longer than this, the totals do not wait for their turn.
const LONG_EXPANSION: usize = 1 << 12;
/// A name or a listed line is copied on its way into the file.
const COPIES_OF_TEXT: u64 = 3;

/// A foreseen use must be this many times a limit, since it is only an estimate.
const FAR: u64 = 4;
/// Nothing is foreseen until one in so many parts of a limit is used, so that sources of a usual size are safe from it.
const MUCH: u64 = 8;

/// Macro calls, rounds and inclusions, their text, and all statements.
#[derive(Clone, Copy, Default)]
pub struct Expanded {
    count: u64,
    bytes: u64,
    statements: u64,
}

impl Expanded {
    /// What has been added since `before`, if that is at least one in so many `parts` of some limit.
    #[inline(always)]
    fn much_since(self, before: Expanded, parts: u64) -> Option<[u64; 3]> {
        let [count, bytes, statements] =
            [self.count - before.count, self.bytes - before.bytes, self.statements - before.statements];
        let is_much = count >= limits::EXPANSIONS / parts
            || bytes >= limits::EXPANDED_BYTES / parts
            || statements >= limits::STATEMENTS / parts;
        is_much.then_some([count, bytes, statements])
    }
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

    /// How long the text of one more expansion may be.
    pub fn room_for_expansion(&self) -> usize {
        limits::EXPANSION_BYTES.saturating_sub(self.open_bytes)
    }
}

impl Assembler<'_> {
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
        if contents > (limits::SECTION_BYTES + self.budget.file_bytes).min(i32::MAX as u64) {
            let limit = limits::SECTION_BYTES >> 20;
            return Err(format!("the sections would grow by more than the limit of {limit} MiB"));
        }
        let printed = self.printed.len() + self.echo.as_ref().map_or(0, |echo| echo.text.len());
        let copied = self.arena.allocated_bytes() + self.instructions.listing.as_ref().map_or(0, |it| it.text_bytes());
        let kept =
            contents + printed as u64 + copied as u64 * COPIES_OF_TEXT + self.record_count() * limits::RECORD_BYTES;
        if kept > limits::KEPT_BYTES + self.budget.file_bytes * limits::KEPT_PER_FILE_BYTE {
            let limit = limits::KEPT_BYTES >> 20;
            return Err(format!("the contents, symbols and late values take more than the limit of {limit} MiB"));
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
        if self.budget.expanded.statements.saturating_add(more) > limits::STATEMENTS + self.budget.file_bytes {
            let why = format!("macros and repetitions make more than the limit of {} statements", limits::STATEMENTS);
            return Err(self.fatal(span.clone(), why));
        }
        Ok(())
    }

    /// Whether so many more expansions, with so much text, keep to the limits.
    #[inline]
    pub fn check_expansions(&mut self, count: u64, bytes: u64, span: &Range<usize>) -> Result<()> {
        let too_many = self.budget.expanded.count.saturating_add(count) > limits::EXPANSIONS;
        if too_many || self.budget.expanded.bytes.saturating_add(bytes) > limits::EXPANDED_BYTES {
            return Err(self.too_much_expanded(too_many, span));
        }
        Ok(())
    }

    /// A repetition that has used much since `before`, at a pace that leads far past a limit, need not get there.
    #[inline]
    pub fn check_pace(&mut self, before: Expanded, done: u64, rounds: u64, span: &Range<usize>) -> Result<()> {
        let Some(used) = self.budget.expanded.much_since(before, MUCH) else { return Ok(()) };
        self.check_foreseen(used.map(|used| (used / done).saturating_mul(rounds - done)), span)
    }

    /// The same for the innermost macro call, which has just ended, if the lines after it and its callers call again.
    #[inline]
    pub fn check_calls_to_come(&mut self, before: Expanded, span: &Range<usize>) -> Result<()> {
        let Some(used) = self.budget.expanded.much_since(before, MUCH * MUCH) else { return Ok(()) };
        if self.budget.expanded.much_since(Expanded::default(), MUCH).is_none() {
            return Ok(());
        }
        // Calls differ more than rounds do.
        let more = (self.sources.calls_like_innermost() - 1) / FAR;
        self.check_foreseen(used.map(|used| used.saturating_mul(more)), span)
    }

    #[cold]
    fn check_foreseen(&mut self, [count, bytes, statements]: [u64; 3], span: &Range<usize>) -> Result<()> {
        self.check_expansions(count / FAR, bytes / FAR, span)
            .and_then(|()| self.check_statements(statements / FAR, span))
            .map_err(|error| error.with_help("it has not got there yet: this is foreseen from its pace so far"))
    }

    #[cold]
    fn too_much_expanded(&mut self, too_many: bool, span: &Range<usize>) -> Error {
        let why = if too_many {
            format!("this goes past the limit of {} macro calls and repetitions", limits::EXPANSIONS)
        } else {
            format!("macros and repetitions expand to more than the limit of {} MiB", limits::EXPANDED_BYTES >> 20)
        };
        self.fatal(span.clone(), why)
    }

    #[cold]
    pub fn too_long_at_once(&mut self, span: &Range<usize>) -> Error {
        let why = format!("this expands to more than the limit of {} MiB at once", limits::EXPANSION_BYTES >> 20);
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
