//! An instruction's bits, and places in them.

/// Adjacent bits within one word. A field without width reads as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Field {
    pub at: u8,
    pub width: u8,
}

impl Field {
    /// The largest value that fits.
    #[inline(always)]
    pub fn max(self) -> u32 {
        ((1u64 << (self.width & 63)) - 1) as u32
    }

    /// The field's bits among the first four words.
    pub fn mask(self) -> u128 {
        u128::from(self.max()).checked_shl(self.at.into()).unwrap_or(0)
    }

    #[inline(always)]
    pub fn word(self) -> usize {
        usize::from(self.at >> 5)
    }

    #[inline(always)]
    pub fn shift(self) -> u32 {
        u32::from(self.at & 31)
    }
}

/// The source fields that can call for a literal, as masks with which all are compared with one code at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LiteralSources {
    /// The lowest and the highest bit of each.
    pub lowest: u64,
    pub highest: u64,
}

impl LiteralSources {
    /// None if the field lies beyond the first two words.
    pub fn with(self, field: Field) -> Option<LiteralSources> {
        let highest = 1u64.checked_shl((field.at + field.width - 1).into())?;
        Some(LiteralSources { lowest: self.lowest | 1 << field.at, highest: self.highest | highest })
    }

    /// Whether any of the fields holds `code`, which must fit in each.
    #[inline(always)]
    pub fn hold(self, words: u64, code: u16) -> bool {
        let mask = (self.highest << 1).wrapping_sub(self.lowest);
        let differences = (words ^ self.lowest.wrapping_mul(code.into())) & mask;
        // Only a field of zeros borrows into a top bit that was clear.
        differences.wrapping_sub(self.lowest) & !differences & self.highest != 0
    }
}

/// The place of one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bit(pub u8);

impl Bit {
    /// A place that is never set, so that reading an absent bit needs no branch.
    pub const NONE: Bit = Bit(255);
    /// A place that is always set.
    pub const SET: Bit = Bit(254);

    #[inline(always)]
    pub fn exists(self) -> bool {
        self != Bit::NONE
    }

    #[inline(always)]
    pub fn field(self) -> Field {
        Field { at: self.0, width: self.exists().into() }
    }
}

impl Default for Bit {
    fn default() -> Bit {
        Bit::NONE
    }
}

/// The word that is never encoded. It holds what the text can say and the code cannot, such as an old image's kind.
pub const HINTS: usize = 7;

/// That word when it holds nothing but [`Bit::SET`].
pub const NO_HINTS: u32 = 1 << (Bit::SET.0 % 32);

/// An instruction's words, zeros after them, and its hints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits(pub [u32; HINTS + 1]);

impl Bits {
    #[inline(always)]
    pub fn get(&self, field: Field) -> u32 {
        self.0[field.word()] >> field.shift() & field.max()
    }

    #[inline(always)]
    pub fn get_signed(&self, field: Field) -> i64 {
        let spare = 64 - u32::from(field.width);
        i64::from(self.get(field)).wrapping_shl(spare).wrapping_shr(spare)
    }

    #[inline(always)]
    pub fn bit(&self, bit: Bit) -> bool {
        self.0[usize::from(bit.0 >> 5)] >> (bit.0 & 31) & 1 != 0
    }

    /// Stores as much of `value` as fits.
    #[inline(always)]
    pub fn set(&mut self, field: Field, value: u32) {
        let word = &mut self.0[field.word()];
        *word = *word & !(field.max() << field.shift()) | (value & field.max()) << field.shift();
    }

    /// The first four words.
    #[inline(always)]
    pub fn head(&self) -> u128 {
        let [a, b, c, d, ..] = self.0.map(u128::from);
        a | b << 32 | c << 64 | d << 96
    }

    #[inline(always)]
    pub fn from_head(head: u128) -> Bits {
        Bits([head as u32, (head >> 32) as u32, (head >> 64) as u32, (head >> 96) as u32, 0, 0, 0, NO_HINTS])
    }
}

/// The bits of `value` under `mask`, side by side.
#[inline]
pub fn gather(value: u32, mask: u32) -> u32 {
    let shift = mask.trailing_zeros();
    let low_width = (mask >> shift).trailing_ones();
    let high = mask & !0 << (shift + low_width);
    let low = value >> shift & !(!0 << low_width);
    if high == 0 { low } else { low | (value & high) >> high.trailing_zeros() << low_width }
}

/// The opposite of [`gather`]. A counter is in at most two pieces.
#[inline]
pub fn scatter(value: u32, mask: u32) -> u32 {
    let shift = mask.trailing_zeros();
    let low_width = (mask >> shift).trailing_ones();
    let high = mask & !0 << (shift + low_width);
    value << shift & mask & !high | (value >> low_width).wrapping_shl(high.trailing_zeros()) & high
}
