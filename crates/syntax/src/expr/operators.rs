//! Operators, functions and `@` specifiers: their spelling and their arithmetic.

use gfxasm_target::Processor;
use gfxasm_target::resources::{SpecialSgprs, occupancy_function};

/// Declares an enum with the text of each variant, a method that gives it, and `ALL`.
macro_rules! spelled {
    ($(#[$about:meta])* $name:ident, $method:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: [$name; [$($text),*].len()] = [$($name::$variant),*];

            pub fn $method(self) -> &'static str {
                [$($text),*][self as usize]
            }
        }
    };
}

spelled! {
    Unary, spelling {
        Plus = "+",
        Minus = "-",
        Not = "~",
        LogicalNot = "!",
    }
}

impl Unary {
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Unary::Plus => value,
            Unary::Minus => value.wrapping_neg(),
            Unary::Not => !value,
            Unary::LogicalNot => i64::from(value == 0),
        }
    }
}

spelled! {
    Binary, spelling {
        LogicalOr = "||",
        LogicalAnd = "&&",
        Equal = "==",
        NotEqual = "!=",
        Less = "<",
        LessOrEqual = "<=",
        Greater = ">",
        GreaterOrEqual = ">=",
        Add = "+",
        Subtract = "-",
        Or = "|",
        OrNot = "!",
        Xor = "^",
        And = "&",
        Multiply = "*",
        Divide = "/",
        Remainder = "%",
        ShiftLeft = "<<",
        ShiftRight = ">>",
    }
}

impl Binary {
    /// The operator that starts with these two bytes, and its length.
    #[inline(always)]
    pub(super) const fn starting(first: u8, second: u8) -> Option<(Binary, usize)> {
        use Binary::*;
        Some(match first {
            b'+' => (Add, 1),
            b'-' => (Subtract, 1),
            b'*' => (Multiply, 1),
            b'%' => (Remainder, 1),
            b'^' => (Xor, 1),
            b'/' if second != b'/' => (Divide, 1),
            b'|' if second == b'|' => (LogicalOr, 2),
            b'|' => (Or, 1),
            b'&' if second == b'&' => (LogicalAnd, 2),
            b'&' => (And, 1),
            b'=' if second == b'=' => (Equal, 2),
            b'!' if second == b'=' => (NotEqual, 2),
            b'!' => (OrNot, 1),
            b'<' => match second {
                b'<' => (ShiftLeft, 2),
                b'=' => (LessOrEqual, 2),
                b'>' => (NotEqual, 2),
                _ => (Less, 1),
            },
            b'>' => match second {
                b'>' => (ShiftRight, 2),
                b'=' => (GreaterOrEqual, 2),
                _ => (Greater, 1),
            },
            _ => return None,
        })
    }

    /// GNU's levels, which are not C's: `|` and `&` bind tighter than `+`, and shifts as tightly as `*`.
    #[inline]
    pub(super) const fn precedence(self) -> u8 {
        use Binary::*;
        match self {
            LogicalOr => 1,
            LogicalAnd => 2,
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => 3,
            Add | Subtract => 4,
            Or | OrNot | Xor | And => 5,
            Multiply | Divide | Remainder | ShiftLeft | ShiftRight => 6,
        }
    }

    /// `None` for a division by zero. A comparison that holds is -1, and `>>` shifts zeros in.
    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        use Binary::*;
        Some(match self {
            LogicalOr => i64::from(left != 0 || right != 0),
            LogicalAnd => i64::from(left != 0 && right != 0),
            Equal => -i64::from(left == right),
            NotEqual => -i64::from(left != right),
            Less => -i64::from(left < right),
            LessOrEqual => -i64::from(left <= right),
            Greater => -i64::from(left > right),
            GreaterOrEqual => -i64::from(left >= right),
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Or => left | right,
            OrNot => left | !right,
            Xor => left ^ right,
            And => left & right,
            Multiply => left.wrapping_mul(right),
            Divide | Remainder if right == 0 => return None,
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left.wrapping_shl(right as u32),
            ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

spelled! {
    /// The functions with which compilers leave register counts to the assembler.
    Builtin, name {
        Max = "max",
        Min = "min",
        Or = "or",
        /// `alignto(value, alignment)`
        AlignTo = "alignto",
        /// `totalnumvgprs(agprs, vgprs)`
        TotalVgprs = "totalnumvgprs",
        /// `extrasgprs(vcc, flat_scratch, xnack)`
        ExtraSgprs = "extrasgprs",
        /// `occupancy(most_waves, granule, all_vgprs, generation, start, sgprs, vgprs)`, or from LLVM 24 on
        /// `occupancy(most_waves, granule, all_vgprs, start, all_sgprs, sgpr_granule, trap_sgprs, sgprs, vgprs)`
        Occupancy = "occupancy",
        /// `instprefsize(bytes)`: the cache lines that so much code takes, up to the most that a descriptor can prefetch.
        PrefetchSize = "instprefsize",
    }
}

impl Builtin {
    pub(super) fn named(name: &[u8]) -> Option<Builtin> {
        Self::ALL.into_iter().find(|it| it.name().as_bytes() == name)
    }

    /// The numbers of arguments that it may have. None are listed if any will do.
    pub(super) fn arities(self) -> &'static [usize] {
        match self {
            Builtin::Max | Builtin::Min | Builtin::Or => &[],
            Builtin::PrefetchSize => &[1],
            Builtin::AlignTo | Builtin::TotalVgprs => &[2],
            Builtin::ExtraSgprs => &[3],
            Builtin::Occupancy => &[7, 9],
        }
    }

    /// `None` for a division by zero, or if the answer depends on a processor and there is none.
    pub fn apply(self, arguments: &[i64], processor: Option<Processor>) -> Option<i64> {
        match (self, arguments) {
            (Builtin::Max, _) => arguments.iter().copied().max(),
            (Builtin::Min, _) => arguments.iter().copied().min(),
            (Builtin::Or, _) => arguments.iter().copied().reduce(|all, next| all | next),
            (Builtin::AlignTo, &[value, alignment]) => align(value, alignment),
            (Builtin::TotalVgprs, &[agprs, vgprs]) => Some(processor?.total_vgprs(agprs as u64, vgprs as u64) as i64),
            (Builtin::ExtraSgprs, &[vcc, flat_scratch, xnack]) => {
                let used = SpecialSgprs { vcc: vcc != 0, flat_scratch: flat_scratch != 0, xnack_mask: xnack != 0 };
                Some(processor?.extra_sgprs(used) as i64)
            }
            (Builtin::PrefetchSize, &[bytes]) => {
                let line = if processor?.is_at_least(11, 0) { 128 } else { 64 };
                Some((bytes as u64).div_ceil(line).min(if processor?.is_at_least(12, 0) { 255 } else { 63 }) as i64)
            }
            (Builtin::Occupancy, &[most, granule, size, start, all_sgprs, sgpr_granule, trap_sgprs, sgprs, vgprs]) => {
                let by_vgprs = occupancy_function([most, granule, size, 0, start, 0, vgprs].map(|it| it as u64));
                if sgprs == 0 {
                    return Some(by_vgprs as i64);
                }
                let by_sgprs =
                    (all_sgprs as u64).checked_div(align(sgprs, sgpr_granule)?.wrapping_add(trap_sgprs) as u64)?;
                Some(by_sgprs.min(most as u64).max(1).min(by_vgprs) as i64)
            }
            (Builtin::Occupancy, _) => {
                Some(occupancy_function(<[i64; 7]>::try_from(arguments).ok()?.map(|it| it as u64)) as i64)
            }
            _ => None,
        }
    }
}

fn align(value: i64, alignment: i64) -> Option<i64> {
    (alignment != 0).then(|| (value as u64).div_ceil(alignment as u64).wrapping_mul(alignment as u64) as i64)
}

spelled! {
    /// What follows `@` after a symbol: it chooses the relocation. Its name is without the first `@`.
    Specifier, name {
        Rel32Lo = "rel32@lo",
        Rel32Hi = "rel32@hi",
        GotPcRel32Lo = "gotpcrel32@lo",
        GotPcRel32Hi = "gotpcrel32@hi",
        Abs32Lo = "abs32@lo",
        Abs32Hi = "abs32@hi",
        Rel64 = "rel64",
        Abs64 = "abs64",
        GotPcRel = "gotpcrel",
    }
}

impl Specifier {
    pub fn named(name: &[u8]) -> Option<Specifier> {
        Self::ALL.into_iter().find(|it| it.name().as_bytes().eq_ignore_ascii_case(name))
    }

    pub fn is_absolute(self) -> bool {
        matches!(self, Specifier::Abs32Lo | Specifier::Abs32Hi | Specifier::Abs64)
    }
}
