//! Bundles, static and kpack archives, host files, compressed sections and mangled names. The last three bytes say how to change which
//! code object, so that any file can serve as a seed.

#![no_main]

#[path = "../../crates/cli/tests/cli/containers/laws.rs"]
mod laws;

use gfxasm_container::expand_section;
use gfxasm_demangle::{KernelPattern, demangle};

/// What marks a code object as one, and is left as it is.
const ELF_HEADER: usize = 64;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(b"_Z") {
        let name = demangle(input);
        assert!(!name.contains(char::is_control) || String::from_utf8_lossy(input).contains(char::is_control));
        let glob = String::from_utf8_lossy(&input[input.len().saturating_sub(12)..]);
        KernelPattern::new([glob]).unwrap().matches(input);
        return;
    }
    let &[ref file @ .., choice, low, high] = input else { return };
    if file.len() < 64 {
        let _ = expand_section(file);
    }
    laws::what_is_put_in_is_read_back(file, usize::from(choice % 8), choice & 8 != 0, |object| {
        let size = ELF_HEADER + usize::from(u16::from_le_bytes([low, high % 64]));
        let mut state = 1u32;
        object.truncate(ELF_HEADER);
        object.resize_with(size, || {
            state = state.wrapping_mul(if choice & 16 == 0 { 1 } else { 0x2c92_77b5 });
            (state >> 24) as u8 | 1
        });
    });
});
