//! A kernel's `printf`, formatted as glibc does it, on any host.
//!
//! The arguments are words of 64 bits, with floats as doubles. A string stands in their place, padded to whole words.

use crate::limits;

#[derive(Default)]
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// Of an integer.
    bits: u32,
    letter: u8,
}

pub fn take_word(arguments: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(*arguments.split_off(..8)?.first_chunk()?))
}

pub fn take_string<'a>(arguments: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = arguments.iter().position(|&byte| byte == 0)?;
    Some(&arguments.split_off(..arguments.len().min((length + 1).next_multiple_of(8)))?[..length])
}

/// The text ends where the arguments run out, or the format makes no sense.
pub fn format(mut format: &[u8], mut arguments: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            text.push(byte);
        } else if let Some(rest) = format.strip_prefix(b"%") {
            format = rest;
            text.push(byte);
        } else {
            match Conversion::read(&mut format, &mut arguments).and_then(|it| it.apply(&mut arguments)) {
                Some(converted) if text.len() < limits::PRINTF_BYTES => text.extend(converted),
                _ => break,
            }
        }
    }
    text
}

fn take_while<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    text.split_off(..text.iter().take_while(|byte| set.contains(byte)).count()).unwrap_or_default()
}

impl Conversion {
    fn read(format: &mut &[u8], arguments: &mut &[u8]) -> Option<Conversion> {
        let mut number = |format: &mut &[u8]| match take_while(format, b"*0123456789") {
            b"*" => take_word(arguments).map(|word| word as i32),
            b"" => Some(0),
            digits => str::from_utf8(digits).ok()?.parse().ok(),
        };
        let bounded = |number: u32| (number as usize).min(limits::PRINTF_WIDTH);
        let (mut flags, width) = (take_while(format, b"-+ #0").to_vec(), number(format)?);
        flags.extend((width < 0).then_some(b'-'));
        let precision = if take_while(format, b".").is_empty() { None } else { u32::try_from(number(format)?).ok() };
        let bits = match take_while(format, b"hlLqjzt") {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            _ => 64,
        };
        let (width, precision) = (bounded(width.unsigned_abs()), precision.map(bounded));
        Some(Conversion { flags, width, precision, bits, letter: *format.split_off_first()? })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn apply(&self, arguments: &mut &[u8]) -> Option<Vec<u8>> {
        if self.letter == b's' {
            let string = take_string(arguments)?;
            return Some(self.padded("", &string[..string.len().min(self.precision.unwrap_or(usize::MAX))], false));
        }
        let word = take_word(arguments)?;
        let mut text = match self.letter {
            b'c' => return Some(self.padded("", &[word as u8], false)),
            b'n' => Vec::new(),
            b'p' if word == 0 => self.padded("", b"(nil)", false),
            b'p' => self.padded("0x", format!("{word:x}").as_bytes(), true),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => self.integer(word),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => self.float(f64::from_bits(word)),
            _ => return None,
        };
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        Some(text)
    }

    fn padded(&self, prefix: &str, body: &[u8], may_have_zeros: bool) -> Vec<u8> {
        let (prefix, missing) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        match () {
            () if self.has(b'-') => [prefix, body, &b" ".repeat(missing)].concat(),
            () if self.has(b'0') && may_have_zeros => [prefix, &b"0".repeat(missing), body].concat(),
            () => [&b" ".repeat(missing), prefix, body].concat(),
        }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find(|(applies, _)| *applies).map_or("", |(_, sign)| sign)
    }

    fn integer(&self, word: u64) -> Vec<u8> {
        let unused = 64 - self.bits;
        let (unsigned, signed) = (word << unused >> unused, (word << unused) as i64 >> unused);
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            _ => (if self.has(b'#') && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let for_octal = if self.letter == b'o' && self.has(b'#') { digits.len() + 1 } else { 0 };
        let least = self.precision.unwrap_or(1).max(for_octal);
        self.padded(prefix, format!("{digits:0>least$}").as_bytes(), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let (sign, size, precision) = (self.sign(value.is_sign_negative()), value.abs(), self.precision.unwrap_or(6));
        if !value.is_finite() {
            return self.padded(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i64>().unwrap_or(0))
        };
        let with_exponent = |(digits, exponent): (String, i64)| (digits, format!("e{exponent:+03}"));
        let letter = self.letter.to_ascii_lowercase();
        let (mut digits, exponent) = match letter {
            b'a' => hexadecimal(size, self.precision),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(precision)),
            _ => match (scientific(precision.max(1) - 1), precision.max(1) as i64) {
                ((_, exponent), significant) if (-4..significant).contains(&exponent) => {
                    (format!("{size:.*}", (significant - 1 - exponent) as usize), String::new())
                }
                (parts, _) => with_exponent(parts),
            },
        };
        let drops_zeros = (letter == b'g' && !self.has(b'#')) || (letter == b'a' && self.precision.is_none());
        if drops_zeros && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        self.padded(&[sign, if letter == b'a' { "0x" } else { "" }].concat(), (digits + &exponent).as_bytes(), true)
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, precision) = ((size.to_bits() >> 52) as i64, precision.unwrap_or(DIGITS));
    let significand = size.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
    let kept = precision.min(DIGITS);
    let rounded = (significand as f64 / (1u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let digits = format!("{rounded:0width$x}{}", "0".repeat(precision - kept), width = kept + 1);
    let (point, exponent) = (if precision == 0 { "" } else { "." }, if size == 0.0 { 0 } else { biased.max(1) - 1023 });
    ([&digits[..1], point, &digits[1..]].concat(), format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    fn formatted(format: &str, words: &[u64]) -> String {
        crate::text(&super::format(format.as_bytes(), &Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()))))
    }

    #[test]
    fn conversions_give_what_glibc_gives() {
        let minus = |number: u64| number.wrapping_neg();
        let integers = [minus(5), 42, 42, 255, 8, 0, 0x1ff, minus(1), minus(1), minus(4), 7, 0, 65];
        assert_eq!(
            formatted("%d|%+05d|%8.4u|%#X|%#o|%.0d|%hhd|%u|%llu|%*d|%p|%3c|%%", &integers),
            "-5|+0042|    0042|0XFF|010||-1|4294967295|18446744073709551615|7   |(nil)|  A|%"
        );
        let floats = [2.5, -1.005, 12345.678, 1e-5, 100000.0, 999999.5, 1.0, 1.5, 1.96875, f64::NEG_INFINITY, 0.0];
        assert_eq!(
            formatted("%.0f|%08.2f|%E|%g|%g|%g|%#.3g|%a|%.1a|%06F|%g", &floats.map(f64::to_bits)),
            "2|-0001.00|1.234568E+04|1e-05|100000|1e+06|1.00|0x1.8p+0|0x2.0p+0|  -INF|0"
        );
    }

    #[test]
    fn a_string_takes_whole_words_and_missing_arguments_end_the_text() {
        let words = [u64::from_le_bytes(*b"abcdefgh"), 0, 3];
        assert_eq!(formatted("%-5.3s|%d|%d|never", &words), "abc  |3|");
        assert_eq!(formatted("a%", &[]), "a");
    }
}
