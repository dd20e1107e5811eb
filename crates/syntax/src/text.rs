//! An output buffer that takes short pieces with fixed-size copies and no `core::fmt`.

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

    /// Appends what `write` puts in a line.
    #[inline(always)]
    pub fn line<T>(&mut self, write: impl FnOnce(&mut Line<'_>) -> T) -> T {
        let window = self.spare(LINE_LIMIT + OVERRUN).first_chunk_mut().expect("the spare room has this size");
        let mut line = Line { window, len: 0 };
        let result = write(&mut line);
        let written = line.len;
        assert!(written <= LINE_LIMIT, "a line holds only pieces of bounded length");
        self.len += written;
        result
    }
}

impl std::fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.push(text);
        Ok(())
    }
}

/// The eight hexadecimal digits of `value`, most significant first in memory. `letters` is the digit for ten.
#[inline(always)]
fn hex_digits(value: u32, letters: u8) -> u64 {
    let mut spread = u64::from(value);
    spread = (spread | spread << 16) & 0x0000_ffff_0000_ffff;
    spread = (spread | spread << 8) & 0x00ff_00ff_00ff_00ff;
    spread = (spread | spread << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    let above_nine = (spread + 0x0606_0606_0606_0606) >> 4 & 0x0101_0101_0101_0101;
    (spread + 0x3030_3030_3030_3030 + above_nine * u64::from(letters - b'0' - 10)).swap_bytes()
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

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.window[self.len % LINE_LIMIT] = byte;
        self.len += 1;
    }

    /// Appends the first `len` of `bytes` with one fixed-size copy.
    #[inline(always)]
    pub fn padded<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        const { assert!(N <= OVERRUN) };
        self.window[self.len % LINE_LIMIT..][..N].copy_from_slice(bytes);
        self.len += len;
    }

    /// Two of [`Line::padded`] in one step.
    #[inline(always)]
    pub fn padded_pair<const N: usize>(&mut self, first: (&[u8; 2], usize), second: (&[u8; N], usize)) {
        const { assert!(N + 3 <= OVERRUN) };
        let (at, between) = (self.len % LINE_LIMIT, first.1 & 3);
        self.len += between + second.1;
        self.window[at..][..2].copy_from_slice(first.0);
        self.window[at + between..][..N].copy_from_slice(second.0);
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
        if value < 10 {
            return self.byte(b'0' + value as u8);
        }
        let count = value.ilog10() as usize + 1;
        let mut rest = value;
        for digit in self.window[self.len % LINE_LIMIT..][..count].iter_mut().rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        self.len += count;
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
        self.padded(&(hex_digits(first, b'a') >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize);
        if high != 0 {
            self.lower_word(low);
        }
    }

    /// Appends eight lower-case hexadecimal digits.
    #[inline(always)]
    pub fn lower_word(&mut self, value: u32) {
        self.padded(&hex_digits(value, b'a').to_le_bytes(), 8);
    }

    /// Appends eight capital hexadecimal digits.
    #[inline(always)]
    pub fn upper_word(&mut self, value: u32) {
        self.padded(&hex_digits(value, b'A').to_le_bytes(), 8);
    }
}
