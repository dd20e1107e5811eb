//! What one scalar register, and SCC, can be known to hold.

use gfxasm_isa::Operation;

use crate::Addend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Held {
    /// No value is possible: a test of this register has ruled out the path.
    Impossible,
    /// `source` is the instruction whose constant it was made from, if there is just one.
    Constant {
        bits: u32,
        source: Option<Addend>,
    },
    /// The low half of an address that was made from the program counter.
    Low(Pointer),
    /// The high half of such an address. It is the same wherever in the file the code lies.
    High,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    /// The address, or if that is not exact, one that it was made from.
    pub origin: u64,
    pub is_exact: bool,
    /// On some path it has been changed by an amount that is not known.
    pub is_computed: bool,
    /// It may be made from an address within the function's own code, and one that has not served a jump yet.
    pub is_inner: bool,
}

impl Pointer {
    /// An address of which nothing is known.
    pub const ELSEWHERE: Pointer = Pointer { origin: u64::MAX, is_exact: false, is_computed: false, is_inner: false };
}

impl Held {
    /// What is known of a register that holds one or the other.
    pub fn or(self, other: Held) -> Held {
        match (self, other) {
            _ if self == other => self,
            (Held::Impossible, word) | (word, Held::Impossible) => word,
            (Held::Constant { bits, .. }, Held::Constant { bits: same, .. }) if bits == same => {
                Held::Constant { bits, source: None }
            }
            (Held::Low(one), Held::Low(other)) => Held::Low(Pointer {
                origin: if one.origin == Pointer::ELSEWHERE.origin { other.origin } else { one.origin },
                is_exact: one.is_exact && other.is_exact && one.origin == other.origin,
                is_computed: one.is_computed || other.is_computed,
                is_inner: one.is_inner || other.is_inner,
            }),
            (Held::Low(pointer), _) | (_, Held::Low(pointer)) => Held::Low(Pointer { is_exact: false, ..pointer }),
            _ => Held::Unknown,
        }
    }

    /// The value of a constant, unless linking has yet to supply it.
    pub fn bits(self) -> Option<u32> {
        match self {
            Held::Constant { bits, source } if source.is_none_or(|source| !source.is_unlinked) => Some(bits),
            _ => None,
        }
    }

    pub fn source(self) -> Option<Addend> {
        if let Held::Constant { source, .. } = self { source } else { None }
    }

    pub fn negated(self) -> Held {
        let Held::Constant { bits, source } = self else { return self };
        let source = source.map(|source| Addend { is_negated: !source.is_negated, ..source });
        Held::Constant { bits: bits.wrapping_neg(), source }
    }
}

/// What SCC holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scc {
    #[default]
    Unknown,
    /// The outcome of comparing a register, which has not been written since, with a constant.
    Test { register: u16, relation: Outcomes, constant: u32, is_signed: bool },
    /// The carry or borrow of the sum of `addend` and the low half of `base`.
    Carry { base: u64, addend: u32, is_negated: bool },
}

/// For a first value that is less than, equal to and greater than the second: whether a comparison holds.
pub(crate) type Outcomes = [bool; 3];

pub(crate) fn relation_of(operation: Operation) -> Option<Outcomes> {
    use Operation::*;
    Some(match operation {
        SCmpEq | SCmpkEq => [false, true, false],
        SCmpLg | SCmpkLg => [true, false, true],
        SCmpLt | SCmpkLt => [true, false, false],
        SCmpLe | SCmpkLe => [true, true, false],
        SCmpGt | SCmpkGt => [false, false, true],
        SCmpGe | SCmpkGe => [false, true, true],
        _ => return None,
    })
}
