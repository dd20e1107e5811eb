//! The types of the values that operations act on.

keywords! {
    /// How the bits of one value are read.
    NumberFormat {
        /// They are only moved or combined.
        Bits = "b",
        Unsigned = "u",
        Signed = "i",
        /// An integer whose signedness a modifier chooses.
        EitherSign = "iu",
        /// IEEE 754's binary formats.
        Float = "f",
        /// The floats with the wider exponent: bf16, bf8 (E5M2) and bf6 (E3M2).
        Brain = "bf",
        /// The small floats with the wider mantissa: fp8 (E4M3), fp6 (E2M3) and fp4 (E2M1).
        Small = "fp",
        /// An f32 of which only the top ten bits of the mantissa count.
        Reduced = "xf",
        /// A float of at most so many bits, whose format a modifier chooses.
        Any = "any",
    }
}

/// The values in an operand, or for a memory access those in memory: `f32`, `u8`, `bf16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub format: NumberFormat,
    /// The width of one value.
    pub bits: u16,
    /// How many lie side by side. It is one where a matrix's shape, or an image's `dmask`, says how many there are.
    pub count: u8,
}

impl Element {
    pub fn named(word: &str) -> Option<Element> {
        let (format, size) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
        let (bits, count) = size.split_once('x').unwrap_or((size, "1"));
        Some(Element { format: NumberFormat::named(format)?, bits: bits.parse().ok()?, count: count.parse().ok()? })
    }
}

/// As the description writes it.
impl std::fmt::Display for Element {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", self.format.word(), self.bits)?;
        if self.count > 1 { write!(formatter, "x{}", self.count) } else { Ok(()) }
    }
}
