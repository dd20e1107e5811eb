//! The type of a scalar. As in LLVM it follows from the text alone, quoted or not.

use crate::document::{DocumentNode, NodeKind};

/// An integer with one of C's prefixes, or `0o`.
pub(crate) fn unsigned(text: &[u8]) -> Option<u64> {
    let (digits, radix) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        [b'0', b'o', digits @ ..] => (digits, 8),
        [b'0', _, ..] => (text, 8),
        _ => (text, 10),
    };
    let step = |value: u64, &digit: &u8| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}

fn integer(text: &[u8]) -> Option<(NodeKind, u64)> {
    let Some(digits) = text.strip_prefix(b"-") else {
        return Some((NodeKind::Unsigned, unsigned(text)?));
    };
    let value = 0i64.checked_sub_unsigned(unsigned(digits)?)?;
    Some((if value < 0 { NodeKind::Negative } else { NodeKind::Unsigned }, value as u64))
}

/// Every spelling of YAML 1.1. Without a tag, LLVM 22 takes only `true` and `false`.
pub(crate) fn boolean(text: &[u8]) -> Option<(NodeKind, u64)> {
    match text {
        b"true" | b"True" | b"TRUE" | b"y" | b"Y" | b"yes" | b"Yes" | b"YES" | b"on" | b"On" | b"ON" => {
            Some((NodeKind::Boolean, 1))
        }
        b"false" | b"False" | b"FALSE" | b"n" | b"N" | b"no" | b"No" | b"NO" | b"off" | b"Off" | b"OFF" => {
            Some((NodeKind::Boolean, 0))
        }
        _ => None,
    }
}

/// What C's `strtod` reads to its end, which includes the empty string.
fn float(text: &[u8]) -> Option<(NodeKind, u64)> {
    let text = str::from_utf8(text.split(|&byte| byte == 0).next()?).ok()?;
    let number = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let magnitude = number.strip_prefix(['+', '-']).unwrap_or(number);
    let value = match magnitude.strip_prefix("0x").or_else(|| magnitude.strip_prefix("0X")) {
        _ if text.is_empty() => 0.0,
        Some(digits) => hexadecimal_float(digits)? * if number.starts_with('-') { -1.0 } else { 1.0 },
        None if magnitude.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("nan(")) && text.ends_with(')') => {
            f64::NAN
        }
        None => number.parse().ok()?,
    };
    Some((NodeKind::Float, f64::to_bits(value)))
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.chars().chain(fraction.chars()).peekable();
    digits.peek()?;
    let value = digits.try_fold(0.0, |value, digit| Some(value * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let is_integer = exponent.bytes().all(|byte| byte.is_ascii_digit() || b"+-".contains(&byte));
    let power = (exponent.parse::<f64>().ok().filter(|_| is_integer)? - 4.0 * fraction.len() as f64) as i64;
    // In three steps, each of which a double can hold. `exp2` would make every run of the command load libm.
    let power = power.clamp(-3000, 3000);
    let factor = |power: i64| f64::from_bits(((1023 + power) as u64) << 52);
    Some(value * factor(power / 3) * factor(power / 3) * factor(power - power / 3 * 2))
}

/// The kind and value of a scalar without a tag, unless it is a string.
#[inline(always)]
pub(crate) fn typed(text: &[u8]) -> Option<(NodeKind, u64)> {
    match text {
        [b'.', b'a'..=b'z', ..] => None,
        b"true" | b"false" => boolean(text),
        [b'i' | b'I' | b'n' | b'N', ..] => float(text),
        [b'A'..=u8::MAX, ..] => None,
        _ => number(text),
    }
}

fn number(text: &[u8]) -> Option<(NodeKind, u64)> {
    integer(text).or_else(|| float(text))
}

/// The kind and value of a scalar with one of LLVM's tags. Any other tag means a string.
pub(crate) fn tagged(tag: &[u8], text: &[u8]) -> Result<Option<(NodeKind, u64)>, &'static str> {
    match tag {
        b"" | b"!!str" => Ok(typed(text)),
        b"!nil" => Ok(Some((NodeKind::Nil, 0))),
        b"!int" => integer(text).map(Some).ok_or("expected an integer after `!int`"),
        b"!bool" => boolean(text).map(Some).ok_or("expected true or false after `!bool`"),
        b"!float" => float(text).map(Some).ok_or("expected a number after `!float`"),
        _ => Ok(None),
    }
}

/// The node with the type that its text has without a tag.
#[inline(always)]
pub(crate) fn retype(node: DocumentNode, text: &[u8]) -> DocumentNode {
    typed(text).map_or(node, |(kind, bits)| DocumentNode { kind, bits, ..node })
}
