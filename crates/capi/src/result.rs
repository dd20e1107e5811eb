//! What a call gives back.

use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use gfxasm::{ErrorKind, Location};

/// Status: the call worked.
pub const GFXASM_OK: c_int = 0;
/// Status: the source or the code is wrong.
pub const GFXASM_INVALID_INPUT: c_int = 1;
/// Status: a pointer, a target ID or a flag is wrong.
pub const GFXASM_INVALID_ARGUMENT: c_int = 2;
/// Status: a fault in gfxasm.
pub const GFXASM_INTERNAL_ERROR: c_int = 3;

/// The outcome of a call: a status, and data or messages.
#[derive(Default)]
pub struct gfxasm_result {
    status: c_int,
    /// With a zero after them.
    data: Vec<u8>,
    messages: CString,
    file: CString,
    line: u32,
    column: u32,
}

/// A call that did not work.
pub(crate) struct Failure {
    pub(crate) status: c_int,
    message: String,
    location: Option<Location>,
}

impl Failure {
    pub(crate) fn argument(message: &str) -> Failure {
        Failure { status: GFXASM_INVALID_ARGUMENT, message: message.to_owned(), location: None }
    }
}

impl From<gfxasm::Error> for Failure {
    fn from(error: gfxasm::Error) -> Failure {
        let status = if error.kind() == ErrorKind::Argument { GFXASM_INVALID_ARGUMENT } else { GFXASM_INVALID_INPUT };
        Failure { status, message: error.to_string(), location: error.location().cloned() }
    }
}

/// Runs the body of an exported function.
pub(crate) fn guarded<T>(body: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    // The body shares nothing with the caller that a panic could leave half changed.
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        Err(Failure { status: GFXASM_INTERNAL_ERROR, message: "internal error in gfxasm".to_owned(), location: None })
    })
}

/// The result of a body that gives data and warnings.
pub(crate) fn with_warnings(body: impl FnOnce() -> Result<(Vec<u8>, String), Failure>) -> Box<gfxasm_result> {
    let c_string = |text: &str| CString::new(text.replace('\0', "\\0")).unwrap_or_default();
    let mut result = gfxasm_result::default();
    match guarded(body) {
        Ok((data, warnings)) => (result.status, result.data, result.messages) = (GFXASM_OK, data, c_string(&warnings)),
        Err(failure) => {
            (result.status, result.messages) = (failure.status, c_string(&failure.message));
            if let Some(location) = failure.location {
                (result.file, result.line, result.column) = (c_string(&location.file), location.line, location.column);
            }
        }
    }
    result.data.push(0);
    Box::new(result)
}

pub(crate) fn of_text(body: impl FnOnce() -> Result<String, Failure>) -> Box<gfxasm_result> {
    with_warnings(|| Ok((body()?.into_bytes(), String::new())))
}

/// `GFXASM_OK` or another status.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_status(result: Option<&gfxasm_result>) -> c_int {
    result.map_or(GFXASM_INVALID_ARGUMENT, |result| result.status)
}

/// The code or text, followed by a zero. It is empty after an error.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_data(result: Option<&gfxasm_result>) -> *const c_char {
    result.map_or(c"".as_ptr(), |result| result.data.as_ptr().cast())
}

/// The size of the data, without that zero.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_size(result: Option<&gfxasm_result>) -> usize {
    result.map_or(0, |result| result.data.len() - 1)
}

/// All errors and warnings, as the command prints them. It is empty if there are none.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_messages(result: Option<&gfxasm_result>) -> *const c_char {
    result.map_or(c"".as_ptr(), |result| result.messages.as_ptr())
}

/// The file of the first error in a source: `<source>` or an included file. Otherwise it is empty.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_file(result: Option<&gfxasm_result>) -> *const c_char {
    result.map_or(c"".as_ptr(), |result| result.file.as_ptr())
}

/// The line of that error, from 1, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_line(result: Option<&gfxasm_result>) -> u32 {
    result.map_or(0, |result| result.line)
}

/// The column of that error in bytes, from 1, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_column(result: Option<&gfxasm_result>) -> u32 {
    result.map_or(0, |result| result.column)
}

/// Frees a result. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_result_free(result: Option<Box<gfxasm_result>>) {
    drop(result);
}
