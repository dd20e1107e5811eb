//! ELF's fixed-size records, each with its reader and its writer made from one list of fields.
//!
//! The linker computes with these and writes them back byte for byte, so their fields are plain integers, where those
//! of the crate `object` are wrapped bytes.

macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl $name {
            pub const SIZE: usize = 0 $(+ size_of::<$type>())*;

            #[inline]
            pub fn read(bytes: &[u8; Self::SIZE]) -> Self {
                let mut at = 0;
                Self { $($field: <$type>::from_le_bytes(take(bytes, &mut at)),)* }
            }

            /// Every whole record in `bytes`.
            pub fn table(bytes: &[u8]) -> impl ExactSizeIterator<Item = Self> + Clone + '_ {
                bytes.as_chunks().0.iter().map(Self::read)
            }

            pub fn bytes_of(table: &[Self]) -> Vec<u8> {
                let mut bytes = Vec::with_capacity(table.len() * Self::SIZE);
                table.iter().for_each(|record| record.write(&mut bytes));
                bytes
            }

            #[inline]
            pub fn write(&self, out: &mut Vec<u8>) {
                let (mut bytes, mut at) = ([0; Self::SIZE], 0);
                $(put(&mut bytes, &mut at, self.$field.to_le_bytes());)*
                out.extend_from_slice(&bytes);
            }
        }
    };
}

#[inline(always)]
fn take<const N: usize>(bytes: &[u8], at: &mut usize) -> [u8; N] {
    *at += N;
    *bytes[*at - N..].first_chunk().expect("a record is as long as its fields")
}

#[inline(always)]
fn put<const N: usize>(bytes: &mut [u8], at: &mut usize, field: [u8; N]) {
    *at += N;
    bytes[*at - N..*at].copy_from_slice(&field);
}

/// The first seven bytes of a little-endian 64-bit ELF file.
pub const MAGIC: [u8; 7] = *b"\x7fELF\x02\x01\x01";

record! {
    /// `Elf64_Ehdr`.
    FileHeader {
        magic: u32,
        class: u8,
        encoding: u8,
        ident_version: u8,
        os_abi: u8,
        abi_version: u8,
        padding_1: u8,
        padding_2: u16,
        padding_4: u32,
        kind: u16,
        machine: u16,
        version: u32,
        entry: u64,
        segments_offset: u64,
        sections_offset: u64,
        flags: u32,
        header_size: u16,
        segment_size: u16,
        segment_count: u16,
        section_size: u16,
        section_count: u16,
        names_index: u16,
    }
}

record! {
    /// `Elf64_Shdr`.
    SectionHeader {
        name_offset: u32,
        kind: u32,
        flags: u64,
        address: u64,
        offset: u64,
        size: u64,
        link: u32,
        info: u32,
        alignment: u64,
        entry_size: u64,
    }
}

record! {
    /// `Elf64_Phdr`.
    Segment {
        kind: u32,
        flags: u32,
        offset: u64,
        address: u64,
        physical_address: u64,
        file_size: u64,
        memory_size: u64,
        alignment: u64,
    }
}

record! {
    /// `Elf64_Sym`.
    SymbolRecord {
        name_offset: u32,
        info: u8,
        other: u8,
        section: u16,
        value: u64,
        size: u64,
    }
}

record! {
    /// `Elf64_Rel`.
    RelRecord {
        offset: u64,
        kind: u32,
        symbol: u32,
    }
}

record! {
    /// `Elf64_Rela`.
    RelaRecord {
        offset: u64,
        kind: u32,
        symbol: u32,
        addend: i64,
    }
}

record! {
    /// `Elf64_Dyn`.
    DynamicRecord {
        tag: u64,
        value: u64,
    }
}

record! {
    /// `Elf64_Nhdr`.
    NoteHeader {
        name_size: u32,
        data_size: u32,
        kind: u32,
    }
}
