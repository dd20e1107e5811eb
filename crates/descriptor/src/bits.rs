//! Bit fields in a little-endian record.

/// At most 64 bits, which lie within eight consecutive bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitRange {
    pub offset: u16,
    pub width: u8,
}

impl BitRange {
    pub const fn new(offset: u16, width: u8) -> BitRange {
        BitRange { offset, width }
    }

    /// The largest value.
    pub fn max(self) -> u64 {
        u64::MAX.checked_shr(64 - u32::from(self.width)).unwrap_or(0)
    }

    fn bytes(self) -> std::ops::Range<usize> {
        usize::from(self.offset / 8)..usize::from(self.offset + u16::from(self.width)).div_ceil(8)
    }

    fn window(self, record: &[u8]) -> u64 {
        match record[self.bytes().start..].first_chunk() {
            Some(window) => u64::from_le_bytes(*window),
            None => record[self.bytes()].iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
        }
    }

    pub fn get(self, record: &[u8]) -> u64 {
        self.window(record) >> (self.offset % 8) & self.max()
    }

    /// Stores the low bits of `value`.
    pub fn set(self, record: &mut [u8], value: u64) {
        let shift = self.offset % 8;
        let window = self.window(record) & !(self.max() << shift) | (value & self.max()) << shift;
        record[self.bytes()].iter_mut().zip(window.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }
}

/// The runs of set bits in `mask`, split where a 32-bit word ends.
pub(crate) fn runs(mask: &[u8]) -> Vec<BitRange> {
    let mut runs = Vec::new();
    for start in (0..mask.len() as u16 * 8).step_by(32) {
        let mut word = BitRange::new(start, 32).get(mask);
        while word != 0 {
            let low = word.trailing_zeros();
            let run = BitRange::new(start + low as u16, (word >> low).trailing_ones() as u8);
            word &= !(run.max() << low);
            runs.push(run);
        }
    }
    runs
}
