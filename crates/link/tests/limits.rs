//! The linker refuses what would take memory or time without bound.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Object, Place, Section, Symbol};
use gfxasm_link::{LinkInput, Options, limits, link};

fn errors_of(objects: &[Object]) -> Vec<String> {
    let inputs: Vec<LinkInput> = objects.iter().map(|object| LinkInput { name: "a.o", object }).collect();
    link(&inputs, &Options::default()).unwrap_err().messages
}

#[test]
fn sections_too_large_or_too_aligned_are_refused() {
    let data =
        |alignment| Section { alignment, data: vec![1].into(), ..Section::new(&b".data"[..], SHT_PROGBITS, SHF_ALLOC) };
    let bss = Section { reserved: limits::ADDRESS, ..Section::new(&b".bss"[..], SHT_NOBITS, SHF_ALLOC | SHF_WRITE) };
    for (sections, message) in [
        (vec![data(2 * limits::ALIGNMENT)], "has the alignment"),
        (vec![data(limits::ALIGNMENT); 3], "larger than the limit of 1 GiB"),
        (vec![data(1 << 29); 2], "more padding than the limit of 256 MiB"),
        (vec![bss], "do not fit in the address space"),
    ] {
        let errors = errors_of(&[Object { sections, ..Object::default() }]);
        assert!(errors[0].contains(message), "{errors:?}");
    }
}

#[test]
fn errors_stop_at_their_limit() {
    let symbol =
        |value| Symbol { name: b"x".into(), place: Place::Absolute, binding: STB_GLOBAL, value, ..Symbol::default() };
    let objects: Vec<Object> =
        (0..2000).map(|value| Object { symbols: vec![symbol(value)], ..Object::default() }).collect();
    let errors = errors_of(&objects);
    assert_eq!((errors.len(), &errors[limits::MESSAGES][..]), (limits::MESSAGES + 1, "stopped after 1000 errors"));
}

#[test]
fn errors_with_long_names_stop_sooner() {
    let name = vec![b'x'; limits::MESSAGE_BYTES / 4];
    let section = Section { alignment: 3, ..Section::new(&name[..], SHT_PROGBITS, 0) };
    let errors = errors_of(&[Object { sections: vec![section; 100], ..Object::default() }]);
    assert_eq!(errors[4..], ["stopped after 4 errors"]);
}
