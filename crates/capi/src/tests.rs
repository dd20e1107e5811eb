use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

use crate::arguments::*;
use crate::calls::*;
use crate::result::*;

/// The status, the data and the messages.
fn read(result: Box<gfxasm_result>) -> (c_int, Vec<u8>, String) {
    let shared = Some(&*result);
    let data =
        unsafe { std::slice::from_raw_parts(gfxasm_result_data(shared).cast::<u8>(), gfxasm_result_size(shared) + 1) };
    let messages = unsafe { CStr::from_ptr(gfxasm_result_messages(shared)) }.to_str().unwrap().to_owned();
    let read = (gfxasm_result_status(shared), data.strip_suffix(&[0]).unwrap().to_vec(), messages);
    gfxasm_result_free(Some(result));
    read
}

fn assemble(source: &str, flags: u32) -> Box<gfxasm_result> {
    unsafe { gfxasm_assemble(source.as_ptr().cast(), source.len(), c"gfx1100".as_ptr(), flags) }
}

#[test]
fn a_panic_becomes_a_status() {
    let (status, data, _) = read(of_text(|| panic!("on purpose")));
    assert_eq!((status, data), (GFXASM_INTERNAL_ERROR, Vec::new()));
}

#[test]
fn wrong_arguments_are_refused() {
    let results = unsafe {
        [
            gfxasm_assemble(null(), 1, null(), 0),
            assemble("", GFXASM_WAVE32 | GFXASM_WAVE64),
            assemble("", GFXASM_RAW | GFXASM_RELOCATABLE),
            assemble("", 1 << 31),
            gfxasm_disassemble_buffer(null(), 0, null(), 0),
            gfxasm_disassemble_buffer(null(), 0, c"gfx900".as_ptr(), GFXASM_WAVE32),
            gfxasm_target_parse(c"gfx\xff".as_ptr()),
            gfxasm_target_merge(c"gfx90a:xnack+".as_ptr(), c"gfx90a:xnack-".as_ptr()),
        ]
    };
    for (status, _, message) in results.map(read) {
        assert!(status == GFXASM_INVALID_ARGUMENT && !message.is_empty(), "{message}");
    }
    assert_eq!(read(unsafe { gfxasm_listing(null(), 0) }).0, GFXASM_INVALID_INPUT);
    assert_eq!(gfxasm_result_status(None), GFXASM_INVALID_ARGUMENT);
}

#[test]
fn errors_have_a_place_and_warnings_come_with_the_data() {
    let failed = assemble("s_nop 0\n  s_nope", 0);
    assert_eq!((gfxasm_result_line(Some(&failed)), gfxasm_result_column(Some(&failed))), (2, 3));
    let (status, data, messages) = read(assemble(".warning \"careful\"\n.long 7", GFXASM_RAW));
    assert_eq!((status, data), (GFXASM_OK, vec![7, 0, 0, 0]));
    assert!(messages.contains("careful"));
}

#[test]
fn files_are_read_only_on_request() {
    let source = ".incbin \"Cargo.toml\"";
    assert_eq!(read(assemble(source, GFXASM_RAW)).0, GFXASM_INVALID_INPUT);
    assert_eq!(read(assemble(source, GFXASM_RAW | GFXASM_FILE_ACCESS)).1, std::fs::read("Cargo.toml").unwrap());
}

#[test]
fn the_text_of_an_instruction_is_cut_to_fit() {
    let decode = |code: &[u8], capacity| {
        let (mut length, mut text) = (0, [b'x'; GFXASM_TEXT_SIZE]);
        let (start, target) = (code.as_ptr().cast(), c"gfx900".as_ptr());
        let status = unsafe {
            assert_eq!(
                gfxasm_disassemble_instruction(start, code.len(), target, 0, null_mut(), null_mut(), 0),
                gfxasm_disassemble_instruction(start, code.len(), target, 0, &mut length, text.as_mut_ptr().cast(), 0),
            );
            gfxasm_disassemble_instruction(
                start,
                code.len(),
                target,
                0,
                &mut length,
                text.as_mut_ptr().cast(),
                capacity,
            )
        };
        (status, length, CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap().to_owned())
    };
    assert_eq!(decode(&[0, 0, 0x81, 0xbf, 1], GFXASM_TEXT_SIZE), (GFXASM_OK, 4, "s_endpgm".to_owned()));
    assert_eq!(decode(&[0, 0, 0x81, 0xbf], 4), (GFXASM_OK, 4, "s_e".to_owned()));
    assert_eq!(decode(&[1, 2], 99), (GFXASM_INVALID_INPUT, 2, ".byte 0x01, 0x02".to_owned()));
    assert_eq!(decode(&[], 99), (GFXASM_INVALID_ARGUMENT, 0, String::new()));
}
