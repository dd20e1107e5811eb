use gfxasm_asm::limits;

use super::*;

#[track_caller]
fn refuses(source: &str, reason: &str) {
    let errors = errors(source);
    assert!(errors.len() == 1 && errors[0].contains(reason), "{errors:?}");
}

#[test]
fn endless_recursion_stops_with_a_short_chain() {
    let source = ".macro m\nm\nm\n.endm\nm";
    refuses(source, "nested more than 256 deep");
    assert!(assemble(source.as_bytes(), &options()).diagnostics[0].notes.len() < 15);
    refuses(&format!("{}{}", ".rept 1\n".repeat(300), ".endr\n".repeat(300)), "nested more than 256 deep");
}

#[test]
fn huge_repetitions_are_refused_before_they_start() {
    refuses(".rept 4000000000\n.endr", "limit of 8388608 macro calls and repetitions");
    refuses(&format!(".rept 1000000\n;{}\n.endr", "x".repeat(1000)), "more than the limit of 512 MiB");
}

#[test]
fn an_argument_that_doubles_stops() {
    refuses(".macro m a:vararg\nm \\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm 12345", "64 MiB at once");
}

#[test]
fn sections_have_a_limit() {
    refuses(".zero 1 << 40", "limit of 256 MiB");
    refuses(".fill n, 8, 0\nn = 1 << 30", "limit of 256 MiB");
    refuses(".org 1 << 32", "limit of 256 MiB");
    refuses(".dcb.l 1 << 30, u", "limit of 256 MiB");
}

#[test]
fn late_values_have_a_limit() {
    refuses(&format!(".rept 100000\n.long {}u\n.endr", "~".repeat(200)), "symbols and late values");
}

#[test]
fn errors_in_a_loop_stop() {
    let errors = errors(".rept 1000000\n.byte 256 + \\+\n.endr");
    assert!(errors.len() <= limits::EXPANDED_DIAGNOSTICS + 1 && errors.iter().any(|error| error.contains("stopping")));
}

#[test]
fn a_layout_that_never_settles_is_an_error() {
    refuses("a: .zero b - a + 1\nb:", "did not settle");
}

#[test]
fn file_numbers_have_a_limit() {
    refuses(".file 99999999999 \"a\"", "at most 1048576");
}

#[test]
fn a_source_has_a_limit() {
    assert!(rendered(&assemble(&vec![0; limits::FILE_BYTES + 1], &options())).contains("a source may have"));
}

#[test]
fn file_access_can_be_switched_off() {
    for directive in [".include", ".incbin"] {
        let source = format!("{directive} \"{}\"", file!());
        let assembly = assemble(source.as_bytes(), &Options { file_access: false, ..options() });
        assert_eq!(assembly.diagnostics[0].message, "file access is switched off");
    }
}
