//! DWARF's numbers. Whatever does not fit, or lies outside the data, is `None`.

pub(super) use gfxasm_codeobj::records::push_uleb128 as push_unsigned;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    data: &'a [u8],
    /// From the start of the section, also in a reader for one unit.
    pub at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(data: &'a [u8]) -> Reader<'a> {
        Reader { data, at: 0 }
    }

    pub fn from(data: &'a [u8], at: u64) -> Reader<'a> {
        Reader { data, at: at as usize }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.data.len()
    }

    pub fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        let bytes = self.data.get(self.at..)?.get(..count as usize)?;
        self.at += bytes.len();
        Some(bytes)
    }

    /// What has been read since `start`.
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.data[start..self.at]
    }

    pub fn fixed(&mut self, size: u64) -> Option<u64> {
        Some(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// The value, and how many bits it has.
    fn leb128(&mut self) -> Option<(u64, u32)> {
        let mut value = 0;
        for shift in (0..70).step_by(7) {
            let byte = self.fixed(1)?;
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((value, (shift + 7).min(64)));
            }
        }
        None
    }

    pub fn unsigned(&mut self) -> Option<u64> {
        self.leb128().map(|(value, _)| value)
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.leb128().map(|(value, bits)| (value << (64 - bits)) as i64 >> (64 - bits))
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let bytes = self.take(memchr::memchr(0, self.data.get(self.at..)?)? as u64)?;
        self.at += 1;
        Some(bytes)
    }

    /// Bytes that follow their count.
    pub fn block(&mut self) -> Option<&'a [u8]> {
        self.unsigned().and_then(|size| self.take(size))
    }

    /// Passes over a unit that starts with its 32-bit length, and returns a reader for it.
    pub fn unit(&mut self) -> Option<Reader<'a>> {
        let (size, at) = (self.fixed(4)?, self.at);
        self.take(size)?;
        Some(Reader { data: &self.data[..self.at], at })
    }
}

pub(super) fn put(out: &mut [u8], at: usize, size: usize, value: u64) -> Option<()> {
    let bytes = value.to_le_bytes();
    let (low, high) = bytes.split_at_checked(size)?;
    out.get_mut(at..)?.get_mut(..size)?.copy_from_slice(low);
    high.iter().all(|&byte| byte == 0).then_some(())
}

/// Sets the length of the unit that starts at `start` and runs to the end.
pub(super) fn close_unit(out: &mut [u8], start: usize) -> Option<()> {
    put(out, start, 4, (out.len() - start - 4) as u64)
}

pub(super) fn push_signed(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}
