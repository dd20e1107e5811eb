//! An output buffer that takes short pieces with fixed-size copies and no `core::fmt`.

use wide::{bytemuck, i8x16, u8x16, u16x8};

/// The most bytes that one [`Line`] can hold.
pub const LINE_LIMIT: usize = 512;
/// Copies are as wide as their source array, so they may run this far past the text.
const OVERRUN: usize = 64;

/// Growing text. Write through [`Text::line`] on hot paths.
#[derive(Clone, Debug, Default)]
pub struct Text {
    /// Initialised beyond `len`, so that a line can be written in place.
    bytes: Vec<u8>,
    len: usize,
}

/// A window on the end of a [`Text`] for at most [`LINE_LIMIT`] bytes. Writes to it need no bounds checks.
pub struct Line<'a> {
    window: &'a mut [u8; LINE_LIMIT + OVERRUN],
    len: usize,
}

impl Text {
    pub fn new() -> Text {
        Text::default()
    }

    pub fn with_capacity(capacity: usize) -> Text {
        Text { bytes: Vec::with_capacity(capacity), len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.truncate(self.len);
        self.bytes
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// The next `count` bytes, which join the text when [`Text::commit`] says so.
    #[inline]
    pub fn spare(&mut self, count: usize) -> &mut [u8] {
        if self.bytes.len() < self.len + count {
            self.grow(count);
        }
        &mut self.bytes[self.len..self.len + count]
    }

    #[inline]
    pub fn commit(&mut self, count: usize) {
        self.len += count;
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        // Only a little is zeroed ahead: untouched capacity costs no memory.
        self.bytes.resize(self.len + count + self.len.min(1 << 16), 0);
    }

    /// Appends bytes of any length.
    #[inline]
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.spare(bytes.len()).copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Puts `bytes` in place of a range near the end.
    pub fn replace(&mut self, range: std::ops::Range<usize>, bytes: &[u8]) {
        self.spare(bytes.len());
        let end = range.start + bytes.len();
        self.bytes.copy_within(range.end..self.len, end);
        self.bytes[range.start..end].copy_from_slice(bytes);
        self.len = end + self.len - range.end;
    }

    /// Starts a line, which joins the text when its length is given to [`Text::commit`].
    #[inline(always)]
    pub fn open_line(&mut self) -> Line<'_> {
        Line { window: self.spare(LINE_LIMIT + OVERRUN).first_chunk_mut().expect("the room has this size"), len: 0 }
    }

    /// Appends what `write` puts in a line.
    #[inline(always)]
    pub fn line<T>(&mut self, write: impl FnOnce(&mut Line<'_>) -> T) -> T {
        let mut line = self.open_line();
        let result = write(&mut line);
        self.len += line.close();
        result
    }
}

impl std::fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.push(text);
        Ok(())
    }
}

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const EIGHT_DIGITS: u32 = 100_000_000;

/// The values of eight decimal digits, most significant first in memory. Each step splits all its lanes in two.
#[inline(always)]
fn decimal_digits(value: u32) -> u64 {
    let fours = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

/// The eight hexadecimal digits of each word. `letters` is the digit for ten.
#[inline(always)]
pub fn hex_digits(words: [u32; 4], letters: u8) -> [[u8; 8]; 4] {
    let pair = |at: usize| (u64::from(words[at]) << 32 | u64::from(words[at + 1])).to_be();
    let bytes: u8x16 = bytemuck::cast([pair(0), pair(2)]);
    let high: u8x16 = bytemuck::cast(bytemuck::cast::<_, u16x8>(bytes) >> 4);
    let digits = |nibbles: u8x16| {
        let values: i8x16 = bytemuck::cast(nibbles & u8x16::splat(15));
        let gaps = values.simd_gt(i8x16::splat(9)) & i8x16::splat((letters - b'0' - 10) as i8);
        values + gaps + i8x16::splat(b'0' as i8)
    };
    bytemuck::cast([digits(high.interleave_low(bytes)), digits(high.interleave_high(bytes))])
}

impl Line<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// The length of the finished line.
    #[inline(always)]
    pub fn close(self) -> usize {
        assert!(self.len <= LINE_LIMIT, "a line holds only pieces of bounded length");
        self.len
    }

    /// Lends the line to code that is not inlined. Its own address does not escape, so it can stay in registers.
    #[inline(always)]
    pub fn lend<T>(&mut self, write: impl FnOnce(Line<'_>) -> (usize, T)) -> T {
        let (len, result) = write(Line { window: self.window, len: self.len });
        self.len = len;
        result
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.window[self.len % LINE_LIMIT] = byte;
        self.len += 1;
    }

    /// Appends the first `len` of the `N` bytes that `fill` writes.
    #[inline(always)]
    pub fn piece<const N: usize>(&mut self, len: usize, fill: impl FnOnce(&mut [u8; N])) {
        const { assert!(N <= OVERRUN) };
        fill(self.window[self.len % LINE_LIMIT..].first_chunk_mut().expect("the window runs this far past any line"));
        self.len += len;
    }

    /// Appends the first `len` of `bytes` with one fixed-size copy.
    #[inline(always)]
    pub fn padded<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        self.piece(len, |piece| *piece = *bytes);
    }

    /// Appends up to 64 bytes.
    #[inline(always)]
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        self.window[self.len % LINE_LIMIT..][..text.len()].copy_from_slice(text);
        self.len += text.len();
    }

    /// Appends `count` spaces, at most 64.
    #[inline(always)]
    pub fn spaces(&mut self, count: usize) {
        self.padded(&[b' '; OVERRUN], count.min(OVERRUN));
    }

    #[inline]
    pub fn unsigned(&mut self, value: u64) {
        match u32::try_from(value) {
            Ok(digit @ ..10) => self.byte(b'0' + digit as u8),
            Ok(value @ ..EIGHT_DIGITS) => {
                let digits = decimal_digits(value);
                let zeros = (digits | 1 << 56).trailing_zeros() / 8;
                self.padded(&((digits | ZEROS) >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize);
            }
            _ => self.long_unsigned(value),
        }
    }

    #[cold]
    fn long_unsigned(&mut self, value: u64) {
        self.unsigned(value / u64::from(EIGHT_DIGITS));
        self.padded(&(decimal_digits((value % u64::from(EIGHT_DIGITS)) as u32) | ZEROS).to_le_bytes(), 8);
    }

    #[inline]
    pub fn signed(&mut self, value: i64) {
        if value < 0 {
            self.byte(b'-');
        }
        self.unsigned(value.unsigned_abs());
    }

    /// Appends `0x` and the lower-case digits of `value`, without leading zeros.
    #[inline]
    pub fn hex(&mut self, value: u64) {
        self.text("0x");
        self.bare_hex(value);
    }

    /// Appends the lower-case digits of `value`, without leading zeros.
    #[inline]
    pub fn bare_hex(&mut self, value: u64) {
        let (high, low) = ((value >> 32) as u32, value as u32);
        let first = if high == 0 { low } else { high };
        let zeros = (first | 1).leading_zeros() / 4;
        self.padded(&hex_digits([first << (4 * zeros); 4], b'a')[0], 8 - zeros as usize);
        if high != 0 {
            self.lower_word(low);
        }
    }

    /// Appends eight lower-case hexadecimal digits.
    #[inline(always)]
    pub fn lower_word(&mut self, value: u32) {
        self.padded(&hex_digits([value; 4], b'a')[0], 8);
    }

    /// Appends eight capital hexadecimal digits.
    #[inline(always)]
    pub fn upper_word(&mut self, value: u32) {
        self.padded(&hex_digits([value; 4], b'A')[0], 8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_digits_that_fmt_gives() {
        let near_powers = (0..64).map(|bits| 1 << bits).chain((0..20).map(|digits| 10u64.pow(digits)));
        let near_powers = near_powers.flat_map(|power| [power - 1, power, power + power / 3]);
        for value in (0..20_000).chain((0..20_000).map(|step| step * 5_003)).chain(near_powers) {
            let mut text = Text::new();
            text.line(|line| {
                line.unsigned(value);
                line.hex(value);
                line.upper_word(value as u32);
            });
            assert_eq!(text.as_bytes(), format!("{value}{value:#x}{:08X}", value as u32).as_bytes());
        }
    }
}
