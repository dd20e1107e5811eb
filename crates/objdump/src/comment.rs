//! The comment that ends an instruction's line: its address and its words.

use gfxasm_syntax::text::hex_digits;
use gfxasm_syntax::{LineEnd, Text, Written};
use wide::{bytemuck, u32x4};

/// Where it starts, counting the tab as one.
pub const COLUMN: usize = 60;
/// Within so many bytes, addresses differ only in their last three digits.
pub const PAGE: u64 = 1 << 12;
/// What each word adds.
const WORD: usize = " 12345678".len();

/// The last three digits of each address in a page, and the colon.
static ADDRESS_ENDS: [[u8; 4]; PAGE as usize] = {
    let (digits, mut ends, mut address) = (b"0123456789ABCDEF", [[0; 4]; PAGE as usize], 0);
    while address < ends.len() {
        ends[address] = [digits[address >> 8], digits[address >> 4 & 15], digits[address & 15], b':'];
        address += 1;
    }
    ends
};

/// An address has at least so many digits.
const DIGITS: usize = 12;
/// The length of a comment with so many, up to its words.
const START: usize = "// :".len() + DIGITS;

/// Writes the comments for one page, whose addresses have no more than [`DIGITS`].
#[derive(Clone, Copy)]
pub struct Comments {
    /// The slashes and the digits that its addresses share.
    start: u32x4,
}

impl Comments {
    pub fn for_page_of(address: u64) -> Option<Comments> {
        let digits = hex_digits([(address >> 32) as u32, address as u32, 0, 0], b'A');
        let mut start = [0; START];
        start[..3].copy_from_slice(b"// ");
        start[3..DIGITS].copy_from_slice(&digits.as_flattened()[16 - DIGITS..][..DIGITS - 3]);
        (address >> (4 * DIGITS) == 0).then_some(Comments { start: bytemuck::cast(start) })
    }

    /// For an instruction of up to three words. Gives the length.
    #[inline(always)]
    pub fn write(&self, address: u64, Written { size, head, width, .. }: Written, end: &mut LineEnd) -> usize {
        end[..64].fill(b' ');
        let start = COLUMN.saturating_sub(width);
        let (place, words) = end[start..].split_at_mut(START);
        let last_digits = u32x4::from_array([0, 0, 0, u32::from_ne_bytes(ADDRESS_ENDS[(address % PAGE) as usize])]);
        place.copy_from_slice(bytemuck::bytes_of(&(self.start | last_digits)));
        (words[0], words[WORD]) = (b' ', b' ');
        // Whether there is a second word cannot be predicted, so one is always written, if need be beyond the end.
        let first_words = u64::from_le_bytes(head.as_chunks().0[0]);
        let [second, first, ..] = hex_digits([(first_words >> 32) as u32, first_words as u32, 0, 0], b'A');
        words[1..WORD].copy_from_slice(&first);
        words[WORD + 1..2 * WORD].copy_from_slice(&second);
        if size > 8 {
            std::hint::cold_path();
            let [third, ..] = hex_digits([u32::from_le_bytes(head.as_chunks().0[2]); 4], b'A');
            words[2 * WORD] = b' ';
            words[2 * WORD + 1..3 * WORD].copy_from_slice(&third);
        }
        let newline = (size & 12) / 4 * WORD;
        words[newline] = b'\n';
        start + START + newline + 1
    }
}

/// Ends the line from `start` on, which is for these words at any address.
#[inline]
pub fn end_line(text: &mut Text, start: usize, address: u64, words: &[u32]) {
    let width = text.len() - start;
    text.line(|line| {
        line.spaces(COLUMN.saturating_sub(width));
        line.text("// ");
        let left_out = (address.leading_zeros() as usize / 4).min(16 - DIGITS);
        let digits =
            hex_digits([(address << (4 * left_out) >> 32) as u32, (address << (4 * left_out)) as u32, 0, 0], b'A');
        line.padded::<16>(digits.as_flattened().first_chunk().expect("there are 32"), 16 - left_out);
        line.byte(b':');
        for &word in words {
            line.byte(b' ');
            line.upper_word(word);
        }
        line.byte(b'\n');
    });
}
