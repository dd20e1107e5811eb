//! Edits sent to the editor's server. Its tests have the laws, and make a short run of them.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/lsp/tests/protocol/editor.rs"]
mod editor;
#[path = "../../crates/lsp/tests/protocol/laws.rs"]
mod laws;
mod sowing;

libfuzzer_sys::fuzz_target!(init: sowing::sow(laws::seeds()), |input: &[u8]| laws::try_out(input));
