//! Directives that align, reserve and fill.

use gfxasm_syntax::Result;

use super::{Operands, data};
use crate::statement::{Alignment, Filler, Receiver, Statement};
use crate::{limits, scan};

/// Warns of a number that makes LLVM ignore the directive, and tells whether this is one.
fn is_ignored(line: &mut Operands<impl Receiver>, number: i64, start: usize) -> bool {
    if number < 0 {
        scan::to_end(line);
        line.env.warn(line.since(start), Filler::NEGATIVE_COUNT);
    }
    number < 0
}

/// A statement that may be large takes effect only if the line is right.
fn put_last(line: &mut Operands<impl Receiver>, statement: Statement<'_>, start: usize) -> Result<()> {
    scan::expect_end(line).and_then(|()| line.put(statement, start))
}

/// For copies that each cost a line of text or a late value.
fn put_each<'v>(
    line: &mut Operands<impl Receiver>,
    count: i64,
    start: usize,
    copy: impl Fn() -> Statement<'v>,
) -> Result<()> {
    line.out.check_room((count as u64).saturating_mul(limits::RECORD_BYTES), line.since(start))?;
    (0..count).try_for_each(|_| line.put(copy(), start))
}

/// `.zero`, `.space` and `.skip`.
pub fn space(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (start, count, byte) = (line.at, line.expression()?, line.further_constant(0)?);
    put_last(line, Statement::Space(&count, byte), start)
}

pub fn fill(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (start, count, size, value) =
        (line.at, line.expression()?, line.further_constant(1)?, line.further_constant(0)?);
    if is_ignored(line, size, start) {
        return Ok(());
    }
    if size > 8 || (size > 4 && u32::try_from(value).is_err()) {
        line.env.warn(line.since(start), "`.fill` cuts its size to 8 bytes and its value to 32 bits");
    }
    put_last(
        line,
        Statement::Fill(&count, Filler { value: value as u64 & 0xffff_ffff, size: size.min(8) as u8 }),
        start,
    )
}

/// `.dcb` in its sizes.
pub fn block(line: &mut Operands<impl Receiver>, size: u8, is_real: bool) -> Result<()> {
    let (start, count) = (line.at, line.constant()?);
    if is_ignored(line, count, start) {
        return Ok(());
    }
    line.expect(b',')?;
    let (value, location) =
        if is_real { ((data::real(line, size)? as i64).into(), None) } else { data::integer(line, size)? };
    match value.constant().filter(|_| !line.is_printed()) {
        Some(value) => put_last(line, Statement::Fill(&count.into(), Filler::new(value, size)), start),
        None => put_each(line, count, start, || Statement::Value(value.clone(), size, location)),
    }
}

/// `.ds` in its sizes.
pub fn storage(line: &mut Operands<impl Receiver>, size: i64) -> Result<()> {
    let (start, count, one) = (line.at, line.constant()?, size.into());
    match is_ignored(line, count, start) {
        true => Ok(()),
        false if line.is_printed() => put_each(line, count, start, || Statement::Space(&one, 0)),
        false => put_last(line, Statement::Space(&count.saturating_mul(size).into(), 0), start),
    }
}

/// `.org`.
pub fn origin(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (start, offset, byte) = (line.at, line.expression()?, line.further_constant(0)?);
    line.put(Statement::Origin(&offset, byte as u8), start)
}

pub fn align(line: &mut Operands<impl Receiver>, is_exponent: bool, size: u8) -> Result<()> {
    let start = line.at;
    if line.at_end() && is_exponent && size == 1 {
        line.env.warn(line.since(start), "without an operand, this has no effect");
        return Ok(());
    }
    let bytes = match line.constant()? {
        exponent @ 0..32 if is_exponent => 1 << exponent,
        _ if is_exponent => return Err(line.since(start).error("the exponent must be from 0 to 31")),
        bytes @ 0..=0x8000_0000 if bytes.count_ones() <= 1 => bytes.max(1) as u64,
        _ => {
            let error = line.since(start).error("the alignment must be a power of two below 2^32");
            return Err(error.with_help("`.p2align` takes the exponent"));
        }
    };
    let fill = (line.eat(b',') && line.peek() != b',').then(|| line.constant()).transpose()?;
    let most = match line.further_constant(bytes as i64)? {
        ..1 => return Err(line.since(start).error("the limit on the padding must be at least 1")),
        most => bytes.min(most as u64),
    };
    let pattern = Filler::new(fill.unwrap_or(0), size);
    line.put(Statement::Align(Alignment { bytes, pattern, with_nops: fill.is_none(), most }), start)
}

/// `.prefalign`.
pub fn preferred_alignment(line: &mut Operands<impl Receiver>) -> Result<()> {
    let start = line.at;
    let bytes = 1 << line.before_comma(|line| line.constant_in(0..32, "the exponent must be from 0 to 31"))?;
    let end = line.before_comma(Operands::symbol)?;
    let with_nops = line.peek_name() == b"nop" && !line.name().is_empty();
    let pattern = match with_nops {
        true => Filler::NOP,
        false => Filler::new(line.constant_in(0..256, "expected `nop` or a byte from 0 to 255")?, 1),
    };
    line.put(Statement::PreferredAlign(Alignment { bytes, pattern, with_nops, most: bytes }, end), start)
}
