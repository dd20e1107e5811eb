//! Numbers, strings and symbol names.

use std::borrow::Cow;

use crate::cursor::{continues_name, is_name_byte, run_end, starts_name};
use crate::{Cursor, Error, Result};

/// A number as written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(u128),
    Real(f64),
}

/// Whether a number comes next. `.5` is one and `.5x` is a name.
#[inline]
pub fn starts_number(cursor: &Cursor<'_>) -> bool {
    match cursor.peek() {
        b'0'..=b'9' => true,
        b'.' if cursor.peek_at(1).is_ascii_digit() => {
            let after = cursor.peek_at(digits_end(cursor, 1, 10));
            !continues_name(after) || after | 0x20 == b'e'
        }
        _ => false,
    }
}

fn digits_end(cursor: &Cursor<'_>, mut at: usize, radix: u32) -> usize {
    while char::from(cursor.peek_at(at)).is_digit(radix) {
        at += 1;
    }
    at
}

static DIGIT_VALUES: [u8; 256] = {
    let mut values = [u8::MAX; 256];
    let mut digit = 0;
    while digit < 16 {
        values[b"0123456789abcdef"[digit] as usize] = digit as u8;
        values[b"0123456789ABCDEF"[digit] as usize] = digit as u8;
        digit += 1;
    }
    values
};

/// The value of a hexadecimal digit, or 255.
#[inline]
pub fn digit_value(byte: u8) -> u8 {
    DIGIT_VALUES[usize::from(byte)]
}

/// Adds the digits from `end` on to `value`, and moves `end` past them.
#[inline(always)]
fn add_digits<const RADIX: u8>(text: &[u8], end: &mut usize, mut value: u64) -> u64 {
    while let Some(&byte) = text.get(*end) {
        let digit = if RADIX == 10 { byte.wrapping_sub(b'0') } else { digit_value(byte) };
        if digit >= RADIX {
            break;
        }
        value = value.wrapping_mul(RADIX.into()).wrapping_add(digit.into());
        *end += 1;
    }
    value
}

/// The value and the end of a decimal or hexadecimal integer too short to overflow, if no letter or point follows it.
#[inline(always)]
pub(super) fn short_integer_at(text: &[u8], start: usize) -> Option<(i64, usize)> {
    const LONGEST: usize = "0xffffffffffffffff".len();
    let (first, mut end) = (text.get(start)?.wrapping_sub(b'0'), start + 1);
    let mut value = Some(u64::from(first)).filter(|&digit| digit < 10)?;
    let goes_on = |end: usize| text.get(end).is_some_and(|&byte| continues_name(byte));
    if goes_on(end) {
        value = match text[end..] {
            _ if first != 0 => add_digits::<10>(text, &mut end, value),
            [b'x', digit, ..] if digit_value(digit) < 16 => {
                end += 1;
                add_digits::<16>(text, &mut end, 0)
            }
            _ => return None,
        };
        if goes_on(end) || end - start > LONGEST {
            return None;
        }
    }
    Some((value as i64, end))
}

/// Takes a decimal or hexadecimal integer too short to overflow, if no letter or point follows it.
#[inline(always)]
pub fn short_integer(cursor: &mut Cursor<'_>) -> Option<i64> {
    let value;
    (value, cursor.at) = short_integer_at(cursor.text, cursor.at)?;
    cursor.skip_blanks();
    Some(value)
}

/// Takes the number that [`starts_number`] saw, but not the blanks after it.
pub fn number(cursor: &mut Cursor<'_>) -> Result<Number> {
    let (radix, start) = match (cursor.peek(), cursor.peek_at(1)) {
        (b'0', b'x' | b'X') => (16, 2),
        (b'0', b'b' | b'B') if cursor.peek_at(2).is_ascii_digit() => (2, 2),
        (b'0', next) if next != b'.' => (8, 0),
        _ => (10, 0),
    };
    let mut end = digits_end(cursor, start, radix.max(10));
    match (radix, cursor.peek_at(end)) {
        (10, b'.' | b'e' | b'E') => return decimal_real(cursor, end),
        (16, b'.' | b'p' | b'P') => return hexadecimal_real(cursor, end),
        _ => {}
    }
    let span = cursor.at..cursor.at + end;
    let digits = &cursor.text[span.start + start..span.end];
    if digits.is_empty() || digits.iter().any(|&digit| u32::from(digit_value(digit)) >= radix) {
        return Err(match radix {
            8 => Error::new(span, "invalid octal number").with_help("a number that starts with 0 is octal"),
            2 => Error::new(span, "invalid binary number"),
            _ => Error::new(span, "invalid hexadecimal number"),
        });
    }
    let value = digits
        .iter()
        .try_fold(0u128, |value, &digit| value.checked_mul(radix.into())?.checked_add(digit_value(digit).into()))
        .ok_or_else(|| Error::new(span, "this number does not fit in 128 bits"))?;
    for suffix in *b"ull" {
        end += usize::from(cursor.peek_at(end) | 0x20 == suffix);
    }
    cursor.at += end;
    Ok(Number::Integer(value))
}

/// The end of the exponent whose letter is at `letter`, and its value if it has digits.
fn exponent(cursor: &Cursor<'_>, letter: usize) -> (usize, Option<i64>) {
    let sign = cursor.peek_at(letter + 1);
    let start = letter + 1 + usize::from(matches!(sign, b'+' | b'-'));
    let end = digits_end(cursor, start, 10);
    let size = (start..end).fold(0, |size, at| (size * 10 + i64::from(cursor.peek_at(at) - b'0')).min(1 << 40));
    (end, (end > start).then_some(if sign == b'-' { -size } else { size }))
}

fn decimal_real(cursor: &mut Cursor<'_>, whole: usize) -> Result<Number> {
    let fraction = if cursor.peek_at(whole) == b'.' { digits_end(cursor, whole + 1, 10) } else { whole };
    let (end, power) = match cursor.peek_at(fraction) {
        b'e' | b'E' => exponent(cursor, fraction),
        b'+' | b'-' => return Err(Error::new(cursor.at..cursor.at + fraction + 1, "invalid sign in a real number")),
        _ => (fraction, None),
    };
    let text = &cursor.text[cursor.at..cursor.at + if power.is_some() { end } else { fraction }];
    let value = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    let value = value.ok_or_else(|| cursor.error("invalid real number"))?;
    cursor.at += end;
    Ok(Number::Real(value))
}

fn hexadecimal_real(cursor: &mut Cursor<'_>, whole: usize) -> Result<Number> {
    let has_point = cursor.peek_at(whole) == b'.';
    let fraction = if has_point { digits_end(cursor, whole + 1, 16) } else { whole };
    let has_digits = fraction > 2 + usize::from(has_point);
    let (end, Some(mut power)) = exponent(cursor, fraction) else { return Err(bad_hexadecimal_real(cursor)) };
    if !has_digits || cursor.peek_at(fraction) | 0x20 != b'p' {
        return Err(bad_hexadecimal_real(cursor));
    }
    let mut significand = 0u128;
    for at in (2..fraction).filter(|&at| at != whole) {
        let digit = u128::from(digit_value(cursor.peek_at(at)));
        power -= 4 * i64::from(at > whole);
        if significand >> 100 == 0 {
            significand = significand << 4 | digit;
        } else {
            significand |= u128::from(digit != 0);
            power += 4;
        }
    }
    cursor.at += end;
    Ok(Number::Real(scale(significand, power)))
}

fn bad_hexadecimal_real(cursor: &Cursor<'_>) -> Error {
    cursor.error("invalid hexadecimal real number").with_help("it needs digits and an exponent, as in `0x1.8p3`")
}

/// `significand` times two to the `power`, rounded once.
fn scale(significand: u128, power: i64) -> f64 {
    let top = i64::from(128 - significand.leading_zeros()) + power;
    if significand == 0 || top < -1074 {
        return 0.0;
    }
    let last_place = (top - 53).max(-1074);
    let kept = match last_place - power {
        dropped @ ..=0 => significand << -dropped,
        dropped => (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped,
    };
    let bits = (((last_place + 1074).min(2047) as u64) << 52) + kept as u64;
    f64::from_bits(bits.min(f64::INFINITY.to_bits()))
}

/// Takes a character constant such as `'a'`.
pub fn character(cursor: &mut Cursor<'_>) -> Result<i64> {
    let (value, length) = match (cursor.peek_at(1), cursor.peek_at(2)) {
        (b'\\', letter) => (control_character(letter).unwrap_or(letter), 3),
        (plain, _) => (plain, 2),
    };
    if cursor.peek_at(length) != b'\'' {
        return Err(cursor.error("a character constant holds one character, as in `'a'`"));
    }
    cursor.advance(length + 1);
    Ok((value as i8).into())
}

fn control_character(letter: u8) -> Option<u8> {
    match letter {
        b'b' => Some(8),
        b't' => Some(b'\t'),
        b'n' => Some(b'\n'),
        b'f' => Some(12),
        b'r' => Some(b'\r'),
        _ => None,
    }
}

/// Takes a string and gives what is between its quotes, with the escapes as written. It may span lines.
pub fn raw_string<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    if cursor.peek() != b'"' {
        return Err(cursor.error("expected a string in double quotes"));
    }
    let rest = &cursor.text[cursor.at + 1..];
    let mut length = 0;
    while let Some(found) = rest.get(length..).and_then(|tail| memchr::memchr2(b'"', b'\\', tail)) {
        length += found;
        if rest[length] == b'"' {
            cursor.advance(length + 2);
            return Ok(&rest[..length]);
        }
        length += 2;
    }
    Err(cursor.error("this string has no closing quote"))
}

/// Takes a string and gives its bytes.
pub fn string<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, [u8]>> {
    let start = cursor.at + 1;
    unescape(raw_string(cursor)?, |rest, offset| {
        escape(rest).map(Some).ok_or_else(|| Error::new(start + offset..start + offset + 2, "invalid escape sequence"))
    })
}

/// The byte meant by the escape whose backslash came before `rest`, and how much of `rest` it takes.
fn escape(rest: &[u8]) -> Option<(u8, usize)> {
    let digits = |from: usize, radix: u8, most: usize| {
        let digits = rest[from..].iter().take(most).map(|&digit| digit_value(digit)).take_while(|&it| it < radix);
        digits.fold((0u32, from), |(value, end), digit| (value.wrapping_mul(radix.into()) | u32::from(digit), end + 1))
    };
    match *rest.first()? {
        b'x' | b'X' => Some(digits(1, 16, usize::MAX)).filter(|it| it.1 > 1).map(|(value, end)| (value as u8, end)),
        b'0'..=b'7' => Some(digits(0, 8, 3)).and_then(|(value, end)| Some((u8::try_from(value).ok()?, end))),
        plain @ (b'"' | b'\\') => Some((plain, 1)),
        letter => Some((control_character(letter)?, 1)),
    }
}

/// `decode` gets the text after a backslash and the backslash's offset, and may leave the backslash be.
fn unescape(raw: &[u8], decode: impl Fn(&[u8], usize) -> Result<Option<(u8, usize)>>) -> Result<Cow<'_, [u8]>> {
    if memchr::memchr(b'\\', raw).is_none() {
        return Ok(Cow::Borrowed(raw));
    }
    let mut bytes = Vec::with_capacity(raw.len());
    let mut at = 0;
    while let Some(&byte) = raw.get(at) {
        let (byte, length) = if byte == b'\\' { decode(&raw[at + 1..], at)?.unwrap_or((byte, 0)) } else { (byte, 0) };
        bytes.push(byte);
        at += 1 + length;
    }
    Ok(Cow::Owned(bytes))
}

/// The length of the unquoted symbol name that comes next, or 0. Unlike other names, it may hold `@` and start
/// with `$` or `@`.
#[inline(always)]
pub fn symbol_length(cursor: &Cursor<'_>) -> usize {
    let first = cursor.peek();
    if !(starts_name(first) || matches!(first, b'$' | b'@') && continues_name(cursor.peek_at(1))) {
        return 0;
    }
    run_end(cursor.text, cursor.at + 1, |byte| is_name_byte(byte) | (byte == b'@')) - cursor.at
}

/// Takes a symbol name, plain or in quotes. In quotes, `\"`, `\\`, `\n` and octal escapes stand for their byte.
pub fn symbol_name<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, [u8]>> {
    if cursor.peek() == b'"' {
        let known = |rest: &[u8]| matches!(rest.first(), Some(b'"' | b'\\' | b'n' | b'0'..=b'7'));
        return unescape(raw_string(cursor)?, |rest, _| Ok(escape(rest).filter(|_| known(rest))));
    }
    let length = symbol_length(cursor);
    if length == 0 || starts_number(cursor) {
        return Err(cursor.error("expected a symbol name"));
    }
    let name = &cursor.text[cursor.at..cursor.at + length];
    cursor.advance(length);
    Ok(Cow::Borrowed(name))
}
