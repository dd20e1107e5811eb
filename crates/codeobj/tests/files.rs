//! Objects to files and back.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::strings::{Packing, StringTable};
use gfxasm_codeobj::{Elf, Group, Object, Place, Relocation, RelocationKind, Section, Symbol, notes_in, push_note};

fn symbol(name: &str, place: Place, binding: u8) -> Symbol<'_> {
    Symbol { name: name.as_bytes().into(), place, binding, ..Symbol::default() }
}

fn sample() -> Object<'static> {
    let relocations = vec![Relocation { offset: 4, kind: RelocationKind::REL32_LO, symbol: Some(1), addend: 4 }];
    let text = Section::new(&b".text"[..], SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR | SHF_GROUP);
    let text = Section { data: vec![1; 8].into(), alignment: 256, relocations, group: Some(0), ..text };
    let bss = Section { reserved: 99, ..Section::new(&b".bss"[..], SHT_NOBITS, SHF_ALLOC | SHF_WRITE) };
    Object {
        sections: vec![text, bss],
        symbols: vec![symbol("group", Place::Group(0), STB_LOCAL), symbol("shared", Place::Section(1), STB_GLOBAL)],
        groups: vec![Group { signature: 0, comdat: true }],
        address_significant: Some(vec![1]),
        ..Object::default()
    }
}

#[test]
fn an_object_is_laid_out_as_by_llvm_and_read_back() {
    let file = sample().write().unwrap();
    let elf = Elf::parse(&file).unwrap();
    let places: Vec<_> =
        elf.sections[1..].iter().map(|section| (str::from_utf8(section.name).unwrap(), section.offset)).collect();
    let wanted = [
        (".strtab", 0x179),
        (".group", 0x108),
        (".text", 0x100),
        (".rela.text", 0x160),
        (".bss", 0x108),
        (".llvm_addrsig", 0x178),
        (".symtab", 0x118),
    ];
    assert_eq!(places, wanted);
    assert_eq!(Object::read(&elf).unwrap(), sample());
}

#[test]
fn more_sections_than_the_header_can_count_come_back() {
    let sections = vec![Section::new(&b"s"[..], SHT_PROGBITS, 0); 0x1_0000];
    let object =
        Object { sections, symbols: vec![symbol("last", Place::Section(0xffff), STB_LOCAL)], ..Object::default() };
    assert!(Object::read(&Elf::parse(&object.write().unwrap()).unwrap()).unwrap() == object);
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let file = sample().write().unwrap();
    assert!((0..file.len()).all(|size| Elf::parse(&file[..size]).is_err()));
    let mut refused = 0;
    for seed in 0..20_000 {
        let (mut random, mut file) = (fastrand::Rng::with_seed(seed), file.clone());
        for at in [(); 3].map(|()| random.usize(..file.len())) {
            file[at] = random.u8(..);
        }
        refused += usize::from(Elf::parse(&file).and_then(|elf| Object::read(&elf)?.write()).is_err());
    }
    assert!((1000..19_000).contains(&refused), "{refused}");
}

#[test]
fn names_share_their_tails_or_repeat() {
    let names: [&[u8]; 5] = [b".text", b"", b".rela.text", b"a", b".text"];
    for (packing, bytes, offsets) in [
        (Packing::Plain, &b"\0.text\0.rela.text\0a\0.text\0"[..], [1, 0, 7, 18, 20]),
        (Packing::Unique, b"\0.text\0.rela.text\0a\0", [1, 0, 7, 18, 1]),
        (Packing::Tails, b"\0.rela.text\0a\0", [6, 0, 1, 12, 6]),
    ] {
        let table = StringTable::new(&names, packing);
        assert_eq!((&table.bytes[..], &table.offsets[..]), (bytes, &offsets[..]));
    }
}

#[test]
fn notes_are_padded_and_read_back() {
    let mut bytes = Vec::new();
    push_note(&mut bytes, b"AMDGPU", 32, b"12345");
    push_note(&mut bytes, b"GNU", 3, b"");
    let notes: Vec<_> = notes_in(&bytes).map(|note| (note.name, note.kind, note.data, note.record.len())).collect();
    assert_eq!(notes, [(&b"AMDGPU"[..], 32, &b"12345"[..], 28), (b"GNU", 3, b"", 16)]);
}

#[test]
fn the_limits_hold() {
    for (alignment, message) in [(1 << 29, "more padding than the limit"), (1 << 33, "larger than the limit")] {
        let mut object = sample();
        object.sections[0].alignment = alignment;
        assert!(object.write().unwrap_err().to_string().contains(message));
    }
    let name = "n".repeat(1 << 16);
    let object = Object { symbols: vec![symbol(&name, Place::Absolute, STB_LOCAL); 300], ..Object::default() };
    let file = object.write().unwrap();
    assert!(Elf::parse(&file).unwrap().symbols().unwrap_err().to_string().contains("times its size"));
}

#[test]
fn sections_that_share_their_bytes_many_times_over_are_refused() {
    let mut sections = vec![Section::new(&b"s"[..], SHT_PROGBITS, 0); 100];
    sections[0].data = vec![0; 1 << 20].into();
    let mut file = Object { sections, ..Object::default() }.write().unwrap();
    let first = Elf::parse(&file).unwrap().header.sections_offset as usize + 2 * 64;
    (1..100).for_each(|index| file.copy_within(first..first + 64, first + 64 * index));
    assert!(Elf::parse(&file).unwrap_err().to_string().contains("sections overlap"));
}
