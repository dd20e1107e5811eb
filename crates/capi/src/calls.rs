//! The exported functions. Each `unsafe` block rests on the caller's promise that its pointers are null or valid.

use std::ffi::{CStr, c_char, c_int, c_void};

use gfxasm::{Assembler, CodeObject, Output};

use crate::arguments::*;
use crate::result::{self, Failure, GFXASM_INVALID_INPUT, GFXASM_OK, gfxasm_result, guarded};

/// Room for the text of any instruction.
#[allow(dead_code, reason = "only the header has a use for it")]
pub const GFXASM_TEXT_SIZE: usize = 1024;

/// The library's version, such as `0.1.0`. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_version() -> *const c_char {
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0");
    CStr::from_bytes_with_nul(version.as_bytes()).unwrap_or_default().as_ptr()
}

/// Assembles `size` bytes of source into a loadable code object. `target` is an ID such as `gfx90a:xnack-`, or NULL if
/// the source states its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_assemble(
    source: *const c_char,
    size: usize,
    target: *const c_char,
    flags: u32,
) -> Box<gfxasm_result> {
    result::with_warnings(|| {
        let (source, target) = unsafe { (bytes(source.cast(), size)?, optional_text(target)?) };
        let has = |flag| flags & flag != 0;
        let (output, output_flag) = match has(GFXASM_RAW) {
            true => (Output::Raw, GFXASM_RAW),
            false if has(GFXASM_RELOCATABLE) => (Output::Relocatable, GFXASM_RELOCATABLE),
            false => (Output::Loadable, 0),
        };
        let mut assembler = Assembler::new();
        assembler.output(output).embed_listing(has(GFXASM_EMBED_LISTING));
        assembler.debug_info(has(GFXASM_DEBUG_INFO)).file_access(has(GFXASM_FILE_ACCESS));
        if let Some(wave) = wave(flags, output_flag | GFXASM_EMBED_LISTING | GFXASM_DEBUG_INFO | GFXASM_FILE_ACCESS)? {
            assembler.wave(wave);
        }
        if let Some(target) = target {
            assembler.target(target.parse()?);
        }
        let assembly = assembler.assemble(source)?;
        let warnings: Vec<_> = assembly.warnings.iter().map(ToString::to_string).collect();
        Ok((assembly.bytes, warnings.join("\n")))
    })
}

/// Decodes the instruction at the start of `code`. Stores its size in `*length` and its text in `text`, cut to
/// `capacity` bytes with the zero; either may be NULL. For bytes that are no instruction it returns
/// `GFXASM_INVALID_INPUT`, with a data directive for text and the length to skip.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_disassemble_instruction(
    code: *const c_void,
    size: usize,
    target: *const c_char,
    flags: u32,
    length: *mut usize,
    text: *mut c_char,
    capacity: usize,
) -> c_int {
    let decoded = guarded(|| {
        let (code, target) = unsafe { (bytes(code, size)?, target_id(target)?) };
        let instruction = decoder(target, flags)?.decode(code, 0).ok_or(Failure::argument("there is no code"))?;
        let status = if instruction.mnemonic().is_some() { GFXASM_OK } else { GFXASM_INVALID_INPUT };
        Ok((status, instruction.size(), if text.is_null() { String::new() } else { instruction.to_string() }))
    });
    let (status, decoded_size, line) = decoded.unwrap_or_else(|failure| (failure.status, 0, String::new()));
    if !length.is_null() {
        unsafe { length.write(decoded_size) };
    }
    if !text.is_null() && capacity > 0 {
        let count = line.len().min(capacity - 1);
        unsafe {
            text.copy_from_nonoverlapping(line.as_ptr().cast(), count);
            text.add(count).write(0);
        }
    }
    status
}

/// Source for bare instruction bytes, with labels for branch targets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_disassemble_buffer(
    code: *const c_void,
    size: usize,
    target: *const c_char,
    flags: u32,
) -> Box<gfxasm_result> {
    result::of_text(|| {
        let (code, target) = unsafe { (bytes(code, size)?, target_id(target)?) };
        Ok(decoder(target, flags)?.disassemble(code)?)
    })
}

/// Source for a code object: for all of it if `kernel` is NULL, or else for the kernels whose names, mangled or
/// demangled, match that glob.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_disassemble_object(
    object: *const c_void,
    size: usize,
    kernel: *const c_char,
) -> Box<gfxasm_result> {
    result::of_text(|| {
        let (object, kernel) = unsafe { (CodeObject::new(bytes(object, size)?)?, optional_text(kernel)?) };
        Ok(kernel.map_or_else(|| object.disassemble(), |glob| object.disassemble_kernel(glob))?)
    })
}

/// The listing that a driver hands to applications: the one in `.AMDGPU.disasm`, or the same made from the code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_listing(object: *const c_void, size: usize) -> Box<gfxasm_result> {
    result::of_text(|| Ok(CodeObject::new(unsafe { bytes(object, size) }?)?.listing()?))
}

/// The target ID of a code object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_target_of(object: *const c_void, size: usize) -> Box<gfxasm_result> {
    result::of_text(|| Ok(CodeObject::new(unsafe { bytes(object, size) }?)?.target()?.to_string()))
}

/// A target ID in its one standard spelling, so that `strcmp` can compare two. It may have a triple in front.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_target_parse(target: *const c_char) -> Box<gfxasm_result> {
    result::of_text(|| Ok(unsafe { target_id(target) }?.to_string()))
}

/// The target ID of code linked from both. It is an error if they conflict.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_target_merge(one: *const c_char, other: *const c_char) -> Box<gfxasm_result> {
    result::of_text(|| Ok(unsafe { target_id(one)?.merge(target_id(other)?) }?.to_string()))
}

/// 1 if code for `target` runs on `device`, and 0 if not or if either is no target ID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_target_runs_on(target: *const c_char, device: *const c_char) -> c_int {
    guarded(|| Ok(unsafe { target_id(target)?.runs_on(target_id(device)?) })).unwrap_or(false).into()
}
