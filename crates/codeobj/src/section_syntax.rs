//! How a `.section` line states a type and flags.

use crate::consts::*;

/// In the order in which LLVM prints them.
pub const FLAG_LETTERS: [(u8, u64); 10] = [
    (b'a', SHF_ALLOC),
    (b'e', SHF_EXCLUDE),
    (b'x', SHF_EXECINSTR),
    (b'w', SHF_WRITE),
    (b'M', SHF_MERGE),
    (b'S', SHF_STRINGS),
    (b'T', SHF_TLS),
    (b'o', SHF_LINK_ORDER),
    (b'G', SHF_GROUP),
    (b'R', SHF_GNU_RETAIN),
];

pub const SECTION_TYPES: [(&str, u32); 18] = [
    ("progbits", SHT_PROGBITS),
    ("nobits", SHT_NOBITS),
    ("note", SHT_NOTE),
    ("init_array", SHT_INIT_ARRAY),
    ("fini_array", SHT_FINI_ARRAY),
    ("preinit_array", SHT_PREINIT_ARRAY),
    ("unwind", 0x7000_0001),
    ("llvm_odrtab", 0x6fff_4c00),
    ("llvm_linker_options", 0x6fff_4c01),
    ("llvm_dependent_libraries", SHT_LLVM_DEPENDENT_LIBRARIES),
    ("llvm_sympart", 0x6fff_4c05),
    ("llvm_call_graph_profile", SHT_LLVM_CALL_GRAPH_PROFILE),
    ("llvm_bb_addr_map", 0x6fff_4c0a),
    ("llvm_offloading", 0x6fff_4c0b),
    ("llvm_lto", 0x6fff_4c0c),
    ("llvm_jt_sizes", 0x6fff_4c0d),
    ("llvm_cfi_jump_table", 0x6fff_4c0e),
    ("llvm_call_graph", 0x6fff_4c0f),
];

/// The type and flags that a name implies.
pub fn implied_by(name: &[u8]) -> (u32, u64) {
    let stem = &name[..name.iter().skip(1).position(|&byte| byte == b'.').map_or(name.len(), |at| at + 1)];
    match (stem, name) {
        (b".text", _) | (_, b".init" | b".fini") => (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
        (b".rodata", _) | (_, b".rodata1") => (SHT_PROGBITS, SHF_ALLOC),
        (b".data", _) | (_, b".data1") => (SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
        (b".bss", _) => (SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
        (b".init_array", _) => (SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
        (b".fini_array", _) => (SHT_FINI_ARRAY, SHF_ALLOC | SHF_WRITE),
        (b".preinit_array", _) => (SHT_PREINIT_ARRAY, SHF_ALLOC | SHF_WRITE),
        (b".tdata", _) => (SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
        (b".tbss", _) => (SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
        _ if name.starts_with(b".note") => (SHT_NOTE, 0),
        _ => (SHT_PROGBITS, 0),
    }
}
