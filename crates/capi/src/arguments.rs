//! What C passes, in Rust's terms.

use std::ffi::{CStr, c_char, c_void};

use gfxasm::{Decoder, Target, Wave};

use crate::result::Failure;

// The suffixes make the flags unsigned in the header too.

/// Flag: wave32, where the source or the code does not say.
pub const GFXASM_WAVE32: u32 = 1u32;
/// Flag: wave64, where the source or the code does not say.
pub const GFXASM_WAVE64: u32 = 2u32;
/// Flag for `gfxasm_assemble`: make a relocatable object, not a loadable one.
pub const GFXASM_RELOCATABLE: u32 = 4u32;
/// Flag for `gfxasm_assemble`: make bare instruction bytes.
pub const GFXASM_RAW: u32 = 8u32;
/// Flag for `gfxasm_assemble`: put the listing in the section `.AMDGPU.disasm`.
pub const GFXASM_EMBED_LISTING: u32 = 16u32;
/// Flag for `gfxasm_assemble`: write line tables for the source.
pub const GFXASM_DEBUG_INFO: u32 = 32u32;
/// Flag for `gfxasm_assemble`: let `.include` and `.incbin` read files.
pub const GFXASM_FILE_ACCESS: u32 = 64u32;

/// `data` must be null or point to `size` bytes that stay as they are for `'a`.
pub(crate) unsafe fn bytes<'a>(data: *const c_void, size: usize) -> Result<&'a [u8], Failure> {
    match size {
        0 => Ok(&[]),
        _ if data.is_null() || isize::try_from(size).is_err() => Err(Failure::argument("a pointer or a size is wrong")),
        // SAFETY: the caller's promise, with the rest just checked.
        _ => Ok(unsafe { std::slice::from_raw_parts(data.cast(), size) }),
    }
}

/// `text` must be null or point to a string that stays as it is for `'a`.
pub(crate) unsafe fn optional_text<'a>(text: *const c_char) -> Result<Option<&'a str>, Failure> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map(CStr::to_str).transpose().map_err(|_| Failure::argument("a string is not UTF-8"))
}

/// As for [`optional_text`].
pub(crate) unsafe fn target_id(text: *const c_char) -> Result<Target, Failure> {
    // SAFETY: the caller's promise.
    Ok(unsafe { optional_text(text) }?.ok_or(Failure::argument("the target ID is NULL"))?.parse()?)
}

/// The wave size among `flags`, which may otherwise hold only those in `others`.
pub(crate) fn wave(flags: u32, others: u32) -> Result<Option<Wave>, Failure> {
    match flags & !others {
        0 => Ok(None),
        GFXASM_WAVE32 => Ok(Some(Wave::Wave32)),
        GFXASM_WAVE64 => Ok(Some(Wave::Wave64)),
        _ => Err(Failure::argument("the flags are unknown or exclude each other")),
    }
}

pub(crate) fn decoder(target: Target, flags: u32) -> Result<Decoder, Failure> {
    let decoder = Decoder::new(target);
    Ok(wave(flags, 0)?.map_or(Ok(decoder), |wave| decoder.with_wave(wave))?)
}
