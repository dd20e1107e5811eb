//! Directives that append numbers and strings.

use gfxasm_codeobj::{Printable, RelocationKind};
use gfxasm_render::base64::{BASE64, Engine};
use gfxasm_syntax::expr::ExprValue;
use gfxasm_syntax::expr::token::{self, Number};
use gfxasm_syntax::{Cursor, Result};
use smallvec::{SmallVec, smallvec};

use super::Operands;
use crate::environment::SourceSpan;
use crate::scan;
use crate::statement::{Receiver, Statement, check_fit};

/// Takes a real number, and gives its bits in 4 or 8 bytes.
pub fn real(cursor: &mut Cursor<'_>, size: u8) -> Result<u64> {
    let negative = cursor.eat(b'-');
    if !negative {
        cursor.eat(b'+');
    }
    let start = cursor.at;
    let sign = u64::from(negative) << (8 * size - 1);
    let wide = match &cursor.peek_name().to_ascii_lowercase()[..] {
        _ if token::starts_number(cursor) => match token::number(cursor)? {
            Number::Real(value) => value,
            Number::Integer(value) => value as f64,
        },
        b"inf" | b"infinity" => {
            cursor.name();
            f64::INFINITY
        }
        b"nan" => {
            cursor.name();
            return Ok(sign | u64::MAX >> (65 - 8 * size));
        }
        _ => return Err(cursor.error("expected a real number")),
    };
    // Decimal text is read again: rounding twice can miss by one bit, and `010` is ten here.
    let text = str::from_utf8(&cursor.text[start..cursor.at]).unwrap_or_default();
    cursor.skip_blanks();
    Ok(sign
        | if size == 4 {
            text.parse().unwrap_or(wide as f32).to_bits().into()
        } else {
            text.parse().unwrap_or(wide).to_bits()
        })
}

/// Takes an expression for so many bytes.
#[inline]
pub fn integer(line: &mut Operands<impl Receiver>, size: u8) -> Result<(ExprValue, Option<SourceSpan>)> {
    let (start, (value, location)) = (line.at, line.located_expression()?);
    value.constant().map_or(Ok(()), |value| check_fit(value, size)).map_err(|why| line.since(start).error(why))?;
    Ok((value, location))
}

fn integer_size(directive: &[u8]) -> Option<u8> {
    match directive {
        b".byte" | b".dc.b" => Some(1),
        b".short" | b".value" | b".2byte" | b".dc" | b".dc.w" => Some(2),
        b".long" | b".int" | b".4byte" | b".dc.l" => Some(4),
        b".quad" | b".8byte" | b".dc.a" => Some(8),
        _ => None,
    }
}

/// Whether this is one of the directives that hold most of a source's data. They never warn, and need no state.
pub fn is_plain(directive: &[u8]) -> bool {
    integer_size(directive).is_some() || directive == b".base64"
}

/// Gives `None` unless the directive [`is_plain`].
pub fn plain(directive: &[u8], line: &mut Operands<impl Receiver>) -> Option<Result<()>> {
    match integer_size(directive) {
        Some(size) => Some(integers(line, size)),
        None => is_plain(directive).then(|| base64(line)),
    }
}

fn integers(line: &mut Operands<impl Receiver>, size: u8) -> Result<()> {
    line.each(|line, start| {
        let (value, location) = integer(line, size)?;
        line.put(Statement::Value(value, size, location), start)
    })
}

pub fn wide_integers(line: &mut Operands<impl Receiver>) -> Result<()> {
    line.each(|line, start| {
        line.out.check_room(16, line.since(start))?;
        let value: u128 = scan::integer(line)?;
        [value as i64, (value >> 64) as i64]
            .into_iter()
            .try_for_each(|half| line.put(Statement::Value(half.into(), 8, None), start))
    })
}

pub fn reals(line: &mut Operands<impl Receiver>, size: u8) -> Result<()> {
    line.each(|line, start| {
        let bits = real(line, size)? as i64;
        line.put(Statement::Value(bits.into(), size, None), start)
    })
}

pub fn leb128(line: &mut Operands<impl Receiver>, signed: bool) -> Result<()> {
    line.each(|line, start| {
        let (value, location) = line.located_expression()?;
        line.put(Statement::Leb128(&value, signed, location), start)
    })
}

pub fn strings(line: &mut Operands<impl Receiver>, terminated: bool) -> Result<()> {
    line.each(|line, _| {
        loop {
            let (start, text) = (line.at, token::string(line)?);
            line.put(Statement::Bytes(&text), start)?;
            if memchr::memchr(b'\n', &line.text[start..line.at]).is_some() {
                line.env
                    .warn(scan::Excerpt::new(line, start..start + 1), "this string goes on past the end of its line");
            }
            if terminated {
                return line.put(Statement::Bytes(&[0]), start);
            } else if line.peek() != b'"' {
                return Ok(());
            }
        }
    })
}

fn base64(line: &mut Operands<impl Receiver>) -> Result<()> {
    line.each(|line, start| {
        let text = token::raw_string(line)?;
        // The lines of `dis` fit on the stack.
        let mut bytes: SmallVec<[u8; 256]> = smallvec![0; text.len().div_ceil(4) * 3];
        match BASE64.decode_slice(text, &mut bytes) {
            Ok(size @ 1..) => line.put(Statement::Bytes(&bytes[..size]), start),
            _ => Err(line.since(start).error("this is not base64")),
        }
    })
}

/// `.reloc`.
pub fn relocation(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (offset, name) = (line.before_comma(Operands::expression)?, line.peek_name());
    let kind = match name {
        b"BFD_RELOC_NONE" => RelocationKind::NONE,
        b"BFD_RELOC_32" => RelocationKind::ABS32,
        b"BFD_RELOC_64" => RelocationKind::ABS64,
        _ => RelocationKind::named(name).ok_or_else(|| {
            let error = line.error(format!("unknown relocation `{}`", Printable(name)));
            error.with_help("relocations have names like R_AMDGPU_ABS64")
        })?,
    };
    line.name();
    let target = line.eat(b',').then(|| line.expression()).transpose()?;
    line.put(Statement::Relocation(&offset, name, kind, target.as_ref()), line.head.start)
}
