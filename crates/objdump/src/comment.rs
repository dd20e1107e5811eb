//! The comment that ends an instruction's line: its address and its words.

use gfxasm_syntax::text::hex_digits;
use gfxasm_syntax::{LineEnd, Text, Written};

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

/// Writes the comments for one page.
#[derive(Clone, Copy)]
pub struct Comments {
    /// The slashes and the digits that its addresses share.
    start: [u8; 16],
    len: u8,
}

impl Comments {
    pub fn for_page_of(address: u64) -> Comments {
        let digits = hex_digits([(address >> 32) as u32, address as u32, 0, 0], b'A');
        let [high, low, ..] = digits.map(u64::from_le_bytes).map(u128::from);
        // An address has at least twelve digits.
        let left_out = (address.leading_zeros() / 4).min(4);
        let start = (high | low << 64) >> (8 * left_out) << 24 | u128::from(u32::from_le_bytes(*b"// \0"));
        Comments { start: start.to_le_bytes(), len: 16 - left_out as u8 }
    }

    /// For an instruction of up to three words. Gives the length.
    #[inline(always)]
    pub fn write(&self, address: u64, Written { size, head, width, .. }: Written, end: &mut LineEnd) -> usize {
        end[..64].fill(b' ');
        let start = COLUMN.saturating_sub(width);
        end[start..][..16].copy_from_slice(&self.start);
        let words = start + usize::from(self.len % 32) + 4;
        end[words - 4..words].copy_from_slice(&ADDRESS_ENDS[(address % PAGE) as usize]);
        let mut write = |index: usize, digits: &[u8; 8]| {
            end[words + index * WORD] = b' ';
            end[words + index * WORD + 1..][..8].copy_from_slice(digits);
        };
        // Whether there is a second word cannot be predicted, so one is always written, if need be beyond the end.
        let first_words = u64::from_le_bytes(head.as_chunks().0[0]);
        let [second, first, ..] = hex_digits([(first_words >> 32) as u32, first_words as u32, 0, 0], b'A');
        write(0, &first);
        write(1, &second);
        if size > 8 {
            std::hint::cold_path();
            write(2, &hex_digits([u32::from_le_bytes(head.as_chunks().0[2]); 4], b'A')[0]);
        }
        let newline = words + size / 4 * WORD;
        end[newline] = b'\n';
        newline + 1
    }

    /// Ends the line from `start` on, which is for these words.
    pub fn end_line(&self, text: &mut Text, start: usize, address: u64, words: &[u32]) {
        let written =
            Written { start: 0, size: 4, head: &u128::from(words[0]).to_le_bytes(), width: text.len() - start };
        let end = text.spare(size_of::<LineEnd>()).first_chunk_mut().expect("the room has this size");
        let len = self.write(address, written, end);
        text.commit(len - 1);
        text.line(|line| {
            for &word in &words[1..] {
                line.byte(b' ');
                line.upper_word(word);
            }
            line.byte(b'\n');
        });
    }
}
