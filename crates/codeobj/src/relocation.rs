//! The AMDGPU relocation types.

use std::fmt;

/// An `R_AMDGPU_*` number. A file may hold numbers that have no name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct RelocationKind(pub u32);

/// Each type's name and the bytes that it writes, by number.
const ROWS: [(&str, usize); 15] = [
    ("R_AMDGPU_NONE", 0),
    ("R_AMDGPU_ABS32_LO", 4),
    ("R_AMDGPU_ABS32_HI", 4),
    ("R_AMDGPU_ABS64", 8),
    ("R_AMDGPU_REL32", 4),
    ("R_AMDGPU_REL64", 8),
    ("R_AMDGPU_ABS32", 4),
    ("R_AMDGPU_GOTPCREL", 4),
    ("R_AMDGPU_GOTPCREL32_LO", 4),
    ("R_AMDGPU_GOTPCREL32_HI", 4),
    ("R_AMDGPU_REL32_LO", 4),
    ("R_AMDGPU_REL32_HI", 4),
    ("", 0),
    ("R_AMDGPU_RELATIVE64", 8),
    ("R_AMDGPU_REL16", 2),
];

impl RelocationKind {
    pub const NONE: Self = Self(0);
    pub const ABS32_LO: Self = Self(1);
    pub const ABS32_HI: Self = Self(2);
    pub const ABS64: Self = Self(3);
    pub const REL32: Self = Self(4);
    pub const REL64: Self = Self(5);
    pub const ABS32: Self = Self(6);
    pub const GOTPCREL: Self = Self(7);
    pub const GOTPCREL32_LO: Self = Self(8);
    pub const GOTPCREL32_HI: Self = Self(9);
    pub const REL32_LO: Self = Self(10);
    pub const REL32_HI: Self = Self(11);
    pub const RELATIVE64: Self = Self(13);
    pub const REL16: Self = Self(14);

    /// The type with a name such as `R_AMDGPU_ABS64`.
    pub fn named(name: &[u8]) -> Option<Self> {
        ROWS.iter().position(|row| !row.0.is_empty() && row.0.as_bytes() == name).map(|number| Self(number as u32))
    }

    pub fn name(self) -> Option<&'static str> {
        ROWS.get(self.0 as usize).map(|row| row.0).filter(|name| !name.is_empty())
    }

    /// How many bytes the relocation writes.
    pub fn width(self) -> usize {
        ROWS.get(self.0 as usize).map_or(0, |row| row.1)
    }

    /// Whether the value is the distance to the symbol's GOT entry.
    pub fn uses_got(self) -> bool {
        matches!(self, Self::GOTPCREL | Self::GOTPCREL32_LO | Self::GOTPCREL32_HI)
    }

    /// Whether the address of the place is subtracted.
    pub fn is_pc_relative(self) -> bool {
        self.uses_got() || matches!(self, Self::REL32 | Self::REL64 | Self::REL32_LO | Self::REL32_HI | Self::REL16)
    }
}

impl fmt::Display for RelocationKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => formatter.write_str(name),
            None => write!(formatter, "relocation type {}", self.0),
        }
    }
}

impl fmt::Debug for RelocationKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
