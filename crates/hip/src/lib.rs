//! HIP's runtime on the emulator: what `gfxasm exec` puts in the place of libamdhip64. This crate is internal.
//!
//! It is linked into the C library and the Python module, so it costs no link of its own. Each function is exported as
//! `gfxasm_hip_NAME`, where it cannot meet a real runtime's, and the command makes the libraries with HIP's names.
//!
//! - There is one device. All work is done in the call that asks for it, on the caller's thread.
//! - A handle is a number that is looked up, so a stale one is an error. Host pointers are trusted, as in HIP.
//! - Locks are taken in this order: the loaded code, then the memory. No lock is held while the program is called back.
//! - No panic leaves a function.

#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
// This crate is a C border: exported names and the program's pointers are its whole job.
#![allow(unsafe_code, non_snake_case)]
#![allow(clippy::too_many_arguments, reason = "the signatures are HIP's")]

/// Exports functions that return `hipError_t`. Each also has its result noted for `hipGetLastError`.
macro_rules! api {
    ($($(#[$attribute:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> Status $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(export_name = concat!("gfxasm_hip_", stringify!($name)))]
        pub extern "C" fn $name($($parameter: $type),*) -> crate::status::Code {
            crate::status::noted(crate::status::guarded(move || -> Status { $body }))
        }
    )*};
}

/// Exports functions with results of their own.
macro_rules! export {
    ($($(#[$attribute:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(export_name = concat!("gfxasm_hip_", stringify!($name)))]
        pub extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body
    )*};
}

mod border;
mod code;
mod copies;
mod device;
mod graphs;
mod kernels;
mod lacking;
mod launches;
mod memory;
mod modules;
mod pointers;
mod process;
mod properties;
mod running;
mod status;
mod streams;
mod transfers;

#[cfg(test)]
mod tests;
