//! Directives that align, reserve and fill.

use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::{Value, parse_constant, parse_expression};
use gfxasm_syntax::{Cursor, Error, Result};

use super::data::real;
use crate::assembler::Assembler;
use crate::echo::Hex;
use crate::sections::{Alignment, GapKind, Pattern};
use crate::sources::Location;
use crate::{limits, scan};

fn pattern(value: i64, size: u8) -> Pattern {
    Pattern { value: value as u64 & u64::MAX >> (64 - 8 * size), size }
}

impl Assembler<'_> {
    fn optional_constant(&mut self, cursor: &mut Cursor<'_>, default: i64) -> Result<i64> {
        if cursor.eat(b',') { parse_constant(cursor, self) } else { Ok(default) }
    }

    /// Appends `count` copies, now if the count is known. The operands start at `start`.
    fn repeat_pattern(&mut self, count: Value, pattern: Pattern, start: usize, cursor: &Cursor<'_>) -> Result<()> {
        scan::expect_end(cursor)?;
        let span = cursor.span_from(start);
        match self.constant(&count) {
            Ok(_) if self.echo.is_some() => Ok(()),
            Ok(count @ ..0) => Err(Error::new(span, format!("the count is negative: {count}"))),
            Ok(count) => self.emit_fill(count as u64, pattern).map_err(|why| self.fatal(span, why)),
            Err(_) => {
                let location = self.location(cursor, span);
                self.add_gap(GapKind::Fill { count, pattern }, Some(location));
                Ok(())
            }
        }
    }

    /// Warns of a count that LLVM ignores, and returns whether this is one.
    fn ignores(&mut self, count: i64, start: usize, cursor: &mut Cursor<'_>) -> bool {
        if count < 0 {
            scan::to_end(cursor);
            self.warn(cursor, cursor.span_from(start), "with a negative count or size, this has no effect");
        }
        count < 0
    }

    /// `.zero`, `.space` and `.skip`.
    pub(super) fn space(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let count = parse_expression(cursor, self)?;
        let byte = self.optional_constant(cursor, 0)?;
        match byte {
            _ if count.constant() == Some(0) => {}
            0 => self.echo_line(&[&"\t.zero\t", &count]),
            _ => self.echo_line(&[&"\t.zero\t", &count, &",", &i64::from(byte as i32)]),
        }
        self.repeat_pattern(count, pattern(byte, 1), start, cursor)
    }

    pub(super) fn fill(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let count = parse_expression(cursor, self)?;
        let (size, value) = (self.optional_constant(cursor, 1)?, self.optional_constant(cursor, 0)?);
        if self.ignores(size, start, cursor) {
            return Ok(());
        }
        if size > 8 || (size > 4 && u32::try_from(value).is_err()) {
            self.warn(cursor, cursor.span_from(start), "`.fill` cuts its size to 8 bytes and its value to 32 bits");
        }
        let (size, value) = (size.min(8), value & 0xffff_ffff);
        self.echo_line(&[&"\t.fill\t", &count, &", ", &size, &", ", &Hex(value as u64)]);
        let known = self.constant(&count).ok();
        if size == 0 || known.is_some_and(|count| self.ignores(count, start, cursor)) {
            return Ok(());
        }
        if known.is_some_and(|count| count > 0) {
            self.attach_line();
        }
        self.repeat_pattern(count, pattern(value, size as u8), start, cursor)
    }

    /// `.dcb` in its sizes.
    pub(super) fn block(&mut self, cursor: &mut Cursor<'_>, size: u8, is_real: bool) -> Result<()> {
        let start = cursor.at;
        let count = parse_constant(cursor, self)?;
        if self.ignores(count, start, cursor) {
            return Ok(());
        }
        cursor.expect(b',')?;
        let operand = cursor.at;
        let value = if is_real { (real(cursor, size)? as i64).into() } else { parse_expression(cursor, self)? };
        let location = self.check_value(&value, size, operand, cursor)?;
        if let Some(value) = value.constant().filter(|_| self.echo.is_none()) {
            return self.repeat_pattern(count.into(), pattern(value, size), start, cursor);
        }
        self.check_copies(count, start, cursor)?;
        (0..count).try_for_each(|_| {
            self.put_value(value.clone(), size, location);
            self.check_room(0, start..cursor.at)
        })
    }

    /// `.ds` in its sizes.
    pub(super) fn storage(&mut self, cursor: &mut Cursor<'_>, size: i64) -> Result<()> {
        let start = cursor.at;
        let count = parse_constant(cursor, self)?;
        if self.ignores(count, start, cursor) {
            return Ok(());
        }
        if self.echo.is_some() {
            self.check_copies(count, start, cursor)?;
            (0..count).for_each(|_| self.echo_line(&[&"\t.zero\t", &size]));
        }
        self.repeat_pattern(count.saturating_mul(size).into(), Pattern::ZERO, start, cursor)
    }

    /// For copies that each cost a line of text or a fixup.
    fn check_copies(&mut self, count: i64, start: usize, cursor: &Cursor<'_>) -> Result<()> {
        self.check_room((count as u64).saturating_mul(limits::RECORD_BYTES), cursor.span_from(start))
    }

    /// `.org`.
    pub(super) fn origin(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let offset = parse_expression(cursor, self)?;
        let byte = self.optional_constant(cursor, 0)?;
        let location = self.location_from(cursor, start);
        self.put_origin(offset, byte as u8, location);
        Ok(())
    }

    pub(super) fn put_origin(&mut self, offset: Value, byte: u8, location: Location) {
        self.echo_line(&[&".org ", &offset, &", ", &i64::from(byte)]);
        self.add_gap(GapKind::Origin { offset, pattern: Pattern::byte(byte) }, Some(location));
    }

    pub(super) fn align(&mut self, cursor: &mut Cursor<'_>, is_exponent: bool, size: u8) -> Result<()> {
        let start = cursor.at;
        if cursor.at_end() && is_exponent && size == 1 {
            self.warn(cursor, start..start, "without an operand, this has no effect");
            return Ok(());
        }
        let number = parse_constant(cursor, self)?;
        let bytes = match number {
            0..32 if is_exponent => 1 << number,
            _ if is_exponent => return Err(Error::new(cursor.span_from(start), "the exponent must be from 0 to 31")),
            0..=0x8000_0000 if number.count_ones() <= 1 => number.max(1) as u64,
            _ => {
                let error = Error::new(cursor.span_from(start), "the alignment must be a power of two below 2^32");
                return Err(error.with_help("`.p2align` takes the exponent"));
            }
        };
        let fill = (cursor.eat(b',') && cursor.peek() != b',').then(|| parse_constant(cursor, self)).transpose()?;
        let most = match self.optional_constant(cursor, bytes as i64)? {
            ..1 => return Err(Error::new(cursor.span_from(start), "the limit on the padding must be at least 1")),
            most => bytes.min(most as u64),
        };
        let section = self.sections.current();
        let with_nops = fill.is_none() && section.flags & SHF_EXECINSTR != 0;
        let pattern = match fill {
            _ if section.kind == SHT_NOBITS => Pattern::ZERO,
            _ if with_nops => Pattern::NOP,
            fill => pattern(fill.unwrap_or(0), size),
        };
        let location = (bytes > 1 << 12).then(|| self.location_from(cursor, start));
        self.put_alignment(Alignment { bytes, pattern, most }, with_nops, location);
        Ok(())
    }

    pub fn put_alignment(&mut self, alignment: Alignment, with_nops: bool, location: Option<Location>) {
        if self.echo.is_some() {
            let Alignment { bytes, pattern, most } = alignment;
            let name = match pattern.size {
                2 => ".p2alignw ",
                4 if !with_nops => ".p2alignl ",
                _ => "\t.p2align\t",
            };
            let rest = match (with_nops, most < bytes) {
                (true, false) => String::new(),
                (true, true) => format!(", , {most}"),
                (false, false) => format!(", {:#x}", pattern.value),
                (false, true) => format!(", {:#x}, {most}", pattern.value),
            };
            self.echo_line(&[&name, &i64::from(bytes.ilog2()), &rest.as_str()]);
        }
        self.emit_alignment(alignment, location);
    }
}
