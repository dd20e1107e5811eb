//! What a relocatable file says, without its layout.

use std::borrow::Cow;

use crate::RelocationKind;
use crate::consts::*;

/// A name or contents: owned when the assembler made it, borrowed when it lies in a file.
pub type Bytes<'a> = Cow<'a, [u8]>;

/// The header fields that say what the code runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

/// Sections, symbols and relocations. Indexes count from 0 in these vectors; there are no null entries, and no
/// symbol, string, relocation or group sections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object<'a> {
    pub identity: Identity,
    /// In the order of the file.
    pub sections: Vec<Section<'a>>,
    /// The file has the local ones first and then the others, each kind in this order.
    pub symbols: Vec<Symbol<'a>>,
    pub groups: Vec<Group>,
    /// The symbols of `.llvm_addrsig`, if there is to be one.
    pub address_significant: Option<Vec<u32>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section<'a> {
    pub name: Bytes<'a>,
    /// `SHT_*`.
    pub kind: u32,
    /// `SHF_*`, with `SHF_GROUP` where there is a group.
    pub flags: u64,
    pub alignment: u64,
    pub entry_size: u64,
    /// Empty for `SHT_NOBITS`.
    pub data: Bytes<'a>,
    /// The size of an `SHT_NOBITS` section.
    pub reserved: u64,
    pub relocations: Vec<Relocation>,
    /// The relocations are `SHT_REL`: their addends are in the data.
    pub implicit_addends: bool,
    pub group: Option<u32>,
    /// The section that `SHF_LINK_ORDER` refers to.
    pub linked_to: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: Option<u32>,
    pub addend: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// Empty for `STT_SECTION`.
    pub name: Bytes<'a>,
    pub place: Place,
    /// The offset in the section; for common and LDS symbols, the alignment.
    pub value: u64,
    pub size: u64,
    /// `STB_*`.
    pub binding: u8,
    /// `STT_*`.
    pub kind: u8,
    /// `st_other`, whose low two bits are `STV_*`.
    pub other: u8,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    #[default]
    Undefined,
    Absolute,
    Common,
    /// `.amdgpu_lds`.
    Lds,
    Section(u32),
    /// A signature that is defined nowhere else lies in the section of its group.
    Group(u32),
    /// Another of ELF's reserved section numbers.
    Reserved(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The symbol whose name is the group's.
    pub signature: u32,
    pub comdat: bool,
}

impl<'a> Section<'a> {
    /// An empty section.
    pub fn new(name: impl Into<Bytes<'a>>, kind: u32, flags: u64) -> Section<'a> {
        Section { name: name.into(), kind, flags, alignment: 1, ..Section::default() }
    }

    pub fn is_code(&self) -> bool {
        self.flags & SHF_EXECINSTR != 0 && self.kind != SHT_NOBITS
    }

    pub fn size(&self) -> u64 {
        if self.kind == SHT_NOBITS { self.reserved } else { self.data.len() as u64 }
    }

    /// The addend of one of this section's relocations, wherever it is kept.
    pub fn addend(&self, relocation: &Relocation) -> i64 {
        let field = self.data.get(relocation.offset as usize..).filter(|_| self.implicit_addends).unwrap_or(&[]);
        match relocation.kind.width() {
            8 => field.first_chunk().map(|&bytes| i64::from_le_bytes(bytes)),
            4 => field.first_chunk().map(|&bytes| i32::from_le_bytes(bytes).into()),
            _ => None,
        }
        .unwrap_or(relocation.addend)
    }
}

impl Symbol<'_> {
    /// The symbol that stands for a section in relocations.
    pub fn for_section(section: u32) -> Self {
        Symbol { place: Place::Section(section), kind: STT_SECTION, ..Symbol::default() }
    }

    pub fn is_local(&self) -> bool {
        self.binding == STB_LOCAL
    }

    pub fn visibility(&self) -> u8 {
        self.other & 3
    }
}

impl Place {
    /// The place that a section number means when it names no section.
    pub fn from_reserved(number: u16) -> Place {
        match number {
            SHN_UNDEF => Place::Undefined,
            SHN_ABS => Place::Absolute,
            SHN_COMMON => Place::Common,
            SHN_AMDGPU_LDS => Place::Lds,
            _ => Place::Reserved(number),
        }
    }

    /// The section number of a place that is no section.
    pub fn reserved(self) -> Option<u16> {
        match self {
            Place::Undefined => Some(SHN_UNDEF),
            Place::Absolute => Some(SHN_ABS),
            Place::Common => Some(SHN_COMMON),
            Place::Lds => Some(SHN_AMDGPU_LDS),
            Place::Reserved(number) => Some(number),
            Place::Section(_) | Place::Group(_) => None,
        }
    }
}
