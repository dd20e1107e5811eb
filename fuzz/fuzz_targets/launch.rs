//! Recorded launches. The command's tests have the laws, and make a short run of them.

#![no_main]

#[path = "../../crates/cli/tests/cli/fuzzed/launch.rs"]
mod laws;
mod sowing;
#[allow(dead_code)]
#[path = "../../crates/cli/tests/cli/fuzzed/support.rs"]
mod support;

libfuzzer_sys::fuzz_target!(init: sowing::sow(laws::seeds()), |input: &[u8]| {
    laws::try_out(input);
});
