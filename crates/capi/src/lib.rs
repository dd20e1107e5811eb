//! The C interface of gfxasm: an assembler and disassembler for AMD GPU code.
//!
//! Ownership: arguments are only read, and only during the call. A function that returns a `gfxasm_result` pointer
//! never returns NULL, and the caller frees it with `gfxasm_result_free`. What is read from a result lives as long
//! as the result. Strings are UTF-8 and end in a zero; a pointer to bytes may be NULL if their size is 0.
//!
//! Threads: there is no global state. Any function may be called from any thread at any time, and a result may be
//! read by several threads. No panic leaves the library: one becomes `GFXASM_INTERNAL_ERROR`.

// This crate is the C boundary: exported names and raw pointers are its whole job.
#![allow(unsafe_code, non_camel_case_types)]
#![allow(clippy::missing_safety_doc, reason = "every function has the contract above")]

mod arguments;
mod calls;
mod result;

// The shared library also carries the runtime of `gfxasm exec`, under names of its own.
use gfxasm_hip as _;

#[cfg(test)]
mod tests;
