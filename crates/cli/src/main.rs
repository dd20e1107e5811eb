//! The program. Most of a small job is the start of the process, so with glibc it starts lean: without Rust's runtime,
//! which reads `/proc/self/maps` to find the stack, and without loading the shared unwinder. Together they are a tenth
//! of assembling a small kernel; docs/internals/speed.md has the figures.

#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    gfxasm_cli::run(std::env::args_os()).into()
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "the C runtime calls this `main`, and no other symbol has that name")]
mod glibc {
    use std::fs::File;
    use std::os::fd::{AsRawFd, IntoRawFd};

    /// What Rust's runtime gives.
    const PANICKED: u8 = 101;

    #[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
    unsafe extern "C" {}

    #[unsafe(no_mangle)]
    extern "C" fn main() -> std::ffi::c_int {
        // A closed standard stream would give its number to the next file that is opened, and messages would go there.
        let null = || File::options().read(true).write(true).open("/dev/null").ok();
        while let Some(stream) = null().filter(|file| file.as_raw_fd() <= 2) {
            let _ = stream.into_raw_fd();
        }
        std::panic::catch_unwind(|| gfxasm_cli::run(std::env::args_os())).unwrap_or(PANICKED).into()
    }
}
