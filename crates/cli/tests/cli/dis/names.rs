//! Names from a file stay names, in source, in comments and in messages.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, Group, Identity, Object, Place, Relocation, RelocationKind, Section, Symbol};

use super::source::assert_comes_back;
use crate::common::sandbox::{Sandbox, assert_has};

const NAMES: [&[u8]; 12] = [
    b"\"\n.incbin \"in.o\"\n\x1b[2J\xff",
    b"*/\r.incbin\t\\\xc2\x9b\xe2\x80\xae",
    b"a ;! src2=0x1",
    b"a ; gfxasm: as-written",
    b".endif",
    b".Lhelper",
    b"v0",
    b"a b;c",
    b"",
    b".text",
    b".symtab",
    b"f@rel32",
];

/// `s_getpc_b64 s[0:1]`, `v_mov_b32 v0, s0` and `s_mov_b32 s0, lit(0)`: code that `dis` pins, and warns of.
const CODE: [u32; 4] = [0xbe80_1c00, 0x7e00_0200, 0xbe80_00ff, 0];

/// A group, a section, a function, a relocation's target and a descriptor that is none all have this name.
fn object(name: &[u8]) -> Object<'_> {
    let code = Section {
        data: CODE.map(u32::to_le_bytes).concat().into(),
        alignment: 4,
        relocations: vec![Relocation { offset: 12, kind: RelocationKind::REL32_LO, symbol: Some(0), addend: 0 }],
        group: Some(0),
        ..Section::new(name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR | SHF_GROUP)
    };
    let symbol = |name: Vec<u8>, kind| Symbol {
        name: name.into(),
        place: Place::Section(0),
        binding: STB_GLOBAL,
        other: STV_PROTECTED,
        kind,
        ..Symbol::default()
    };
    Object {
        identity: Identity { os_abi: ELFOSABI_AMDGPU_HSA, abi_version: 3, flags: 0x12c },
        sections: vec![code],
        symbols: vec![symbol(name.to_vec(), STT_FUNC), symbol([name, b".kd"].concat(), STT_OBJECT)],
        groups: vec![Group { signature: 0, comdat: false }],
        address_significant: Some(vec![0]),
    }
}

#[track_caller]
fn assert_harmless(text: &str) {
    assert!(text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')), "{text:?}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with(".incbin")), "{text}");
}

#[test]
fn names_come_round_and_are_never_read_as_source() {
    let sandbox = Sandbox::new();
    for name in NAMES {
        sandbox.write("in.o", object(name).write().unwrap());
        sandbox.ok("link in.o -o in.co");
        assert!(Elf::parse(&sandbox.read("in.co")).unwrap().section_named(name).is_some());
        for (file, flags) in [("in.o", "-c"), ("in.co", "")] {
            assert_harmless(&assert_comes_back(&sandbox, file, flags));
            let warnings = sandbox.run(&format!("dis {file}")).stderr;
            assert_has(&warnings, "computes addresses");
            assert_harmless(&warnings);
        }
    }
}

#[test]
fn the_linker_escapes_names_in_its_messages() {
    let sandbox = Sandbox::new();
    type Damage = fn(&mut Object);
    let faults: [(Damage, &str, &str); 4] = [
        (|_| {}, "in.o", "duplicate symbol"),
        (|object| object.symbols[0].place = Place::Undefined, "", "undefined protected symbol"),
        (|object| object.symbols[0].other = STV_DEFAULT, "", "cannot use R_AMDGPU_REL32_LO"),
        (|object| object.sections[0].alignment = 3, "", "has the alignment 3"),
    ];
    for (name, (damage, more, message)) in NAMES[..2].iter().flat_map(|name| faults.map(|fault| (name, fault))) {
        let mut object = object(name);
        damage(&mut object);
        sandbox.write("in.o", object.write().unwrap());
        let errors = sandbox.fails(1, &format!("link in.o {more} -o out.co"));
        assert_has(&errors, message);
        assert_harmless(&errors);
    }
}

#[test]
fn a_long_name_with_many_references_is_refused() {
    let (sandbox, name) = (Sandbox::new(), vec![b'n'; 1 << 18]);
    let mut object = object(&name);
    object.sections[0].name = b"code".into();
    object.address_significant = Some(vec![0; 1000]);
    sandbox.write("listed.o", object.write().unwrap());
    object.address_significant = None;
    object.sections[0].relocations = object.sections[0].relocations.repeat(1000);
    sandbox.write("relocated.o", object.write().unwrap());
    for file in ["listed.o", "relocated.o"] {
        assert_has(&sandbox.fails(1, &format!("dis {file}")), "would repeat names for more than the limit of 16 times");
    }
}
