//! What the program passes: pointers that may be null, and handles.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::status::{Code, Status};

/// A device's or the host's.
pub type Address = u64;
/// A stream, an event, a module or the like. To the program it is a pointer.
pub type Handle = u64;
pub type Dim3 = Triple<u32>;

/// C passes this in registers where it fits, and an array never.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Triple<T>(pub T, pub T, pub T);

impl<T> Triple<T> {
    pub fn array(self) -> [T; 3] {
        [self.0, self.1, self.2]
    }
}

/// Null, or valid during the call for all that HIP's manual says of the parameter. Only the program makes one.
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

pub type In<T> = Pointer<T>;
pub type Out<T> = Pointer<T>;
pub type Text = Pointer<c_char>;

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

impl<T> Pointer<T> {
    pub const NULL: Pointer<T> = Pointer(std::ptr::null_mut());

    #[cfg(test)]
    pub fn to(value: *const T) -> Pointer<T> {
        Pointer(value.cast_mut())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> Address {
        self.0 as Address
    }

    pub fn cast<U>(self) -> Pointer<U> {
        Pointer(self.0.cast())
    }

    pub fn given(self) -> Result<Pointer<T>, Code> {
        if self.is_null() { Err(Code::INVALID_VALUE) } else { Ok(self) }
    }

    pub fn get(self) -> Result<T, Code> {
        self.nth(0)
    }

    pub fn nth(self, index: usize) -> Result<T, Code> {
        // SAFETY: by the type's contract, here and below.
        Ok(unsafe { self.given()?.0.add(index).read_unaligned() })
    }

    pub fn list(self, count: usize) -> Result<Vec<T>, Code> {
        (0..count).map(|index| self.nth(index)).collect()
    }

    pub fn set(self, value: T) -> Status {
        self.set_nth(0, value)
    }

    pub fn set_nth(self, index: usize, value: T) -> Status {
        self.given().map(|pointer| unsafe { pointer.0.add(index).write_unaligned(value) })
    }

    /// For a result that the program need not ask for.
    pub fn offer(self, value: T) {
        self.set(value).ok();
    }

    /// Makes the value only if there is a place for it.
    pub fn make(self, make: impl FnOnce() -> Result<T, Code>) -> Status {
        self.given()?.set(make()?)
    }
}

impl Text {
    pub fn bytes<'a>(self) -> Result<&'a [u8], Code> {
        // SAFETY: by the type's contract.
        Ok(unsafe { CStr::from_ptr(self.given()?.0) }.to_bytes())
    }

    /// As much of the text as fits in `room` bytes with its zero.
    pub fn set_text(self, text: &str, room: i32) -> Status {
        require(room > 0)?;
        let bytes = text.bytes().take(room as usize - 1).chain([0]);
        bytes.enumerate().try_for_each(|(index, byte)| self.set_nth(index, byte as c_char))
    }
}

pub fn require(is_valid: bool) -> Status {
    require_or(is_valid, Code::INVALID_VALUE)
}

pub fn require_or(is_valid: bool, code: Code) -> Status {
    if is_valid { Ok(()) } else { Err(code) }
}

/// One that was never given out before. Small numbers have meanings of their own.
pub fn new_handle() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(0x1000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
