//! `hipError_t`, each thread's last one, and the fault that has stopped the device.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI32, Ordering};

use crate::border::Out;
use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Code(pub i32);

pub type Status = Result<(), Code>;

macro_rules! codes {
    ($($constant:ident = $number:literal, $name:literal, $meaning:literal;)*) => {
        impl Code {
            $(pub const $constant: Code = Code($number);)*

            fn name_and_meaning(self) -> Option<(&'static CStr, &'static CStr)> {
                match self {
                    $(Code::$constant => Some(($name, $meaning)),)*
                    _ => None,
                }
            }
        }
    };
}

// Those that this runtime returns, and those that libraries commonly return in its name.
codes! {
    SUCCESS = 0, c"hipSuccess", c"no error";
    INVALID_VALUE = 1, c"hipErrorInvalidValue", c"invalid argument";
    OUT_OF_MEMORY = 2, c"hipErrorOutOfMemory", c"out of memory";
    NOT_INITIALIZED = 3, c"hipErrorNotInitialized", c"initialization error";
    INVALID_CONFIGURATION = 9, c"hipErrorInvalidConfiguration", c"invalid configuration argument";
    INVALID_PITCH_VALUE = 12, c"hipErrorInvalidPitchValue", c"invalid pitch argument";
    INVALID_SYMBOL = 13, c"hipErrorInvalidSymbol", c"invalid device symbol";
    INVALID_DEVICE_POINTER = 17, c"hipErrorInvalidDevicePointer", c"invalid device pointer";
    INVALID_MEMCPY_DIRECTION = 21, c"hipErrorInvalidMemcpyDirection", c"invalid copy direction for memcpy";
    MISSING_CONFIGURATION = 52, c"hipErrorMissingConfiguration", c"__global__ function call is not configured";
    INVALID_DEVICE_FUNCTION = 98, c"hipErrorInvalidDeviceFunction", c"invalid device function";
    NO_DEVICE = 100, c"hipErrorNoDevice", c"no ROCm-capable device is detected";
    INVALID_DEVICE = 101, c"hipErrorInvalidDevice", c"invalid device ordinal";
    INVALID_IMAGE = 200, c"hipErrorInvalidImage", c"device kernel image is invalid";
    INVALID_CONTEXT = 201, c"hipErrorInvalidContext", c"invalid device context";
    NO_BINARY_FOR_GPU = 209, c"hipErrorNoBinaryForGpu", c"no kernel image is available for execution on the device";
    UNSUPPORTED_LIMIT = 215, c"hipErrorUnsupportedLimit", c"limit is not supported on this architecture";
    FILE_NOT_FOUND = 301, c"hipErrorFileNotFound", c"file not found";
    INVALID_HANDLE = 400, c"hipErrorInvalidHandle", c"invalid resource handle";
    ILLEGAL_STATE = 401, c"hipErrorIllegalState", c"the operation cannot be performed in the present state";
    NOT_FOUND = 500, c"hipErrorNotFound", c"named symbol not found";
    NOT_READY = 600, c"hipErrorNotReady", c"device not ready";
    ILLEGAL_ADDRESS = 700, c"hipErrorIllegalAddress", c"an illegal memory access was encountered";
    LAUNCH_OUT_OF_RESOURCES = 701, c"hipErrorLaunchOutOfResources", c"too many resources requested for launch";
    LAUNCH_TIME_OUT = 702, c"hipErrorLaunchTimeOut", c"the launch timed out and was terminated";
    PEER_ACCESS_NOT_ENABLED = 705, c"hipErrorPeerAccessNotEnabled", c"peer access has not been enabled";
    CONTEXT_IS_DESTROYED = 709, c"hipErrorContextIsDestroyed", c"context is destroyed";
    ASSERT = 710, c"hipErrorAssert", c"device-side assert triggered";
    HOST_MEMORY_ALREADY_REGISTERED = 712, c"hipErrorHostMemoryAlreadyRegistered",
        c"part or all of the requested memory range is already mapped";
    HOST_MEMORY_NOT_REGISTERED = 713, c"hipErrorHostMemoryNotRegistered",
        c"pointer does not correspond to a registered memory region";
    LAUNCH_FAILURE = 719, c"hipErrorLaunchFailure", c"unspecified launch failure";
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, c"hipErrorCooperativeLaunchTooLarge", c"too many blocks in cooperative launch";
    NOT_SUPPORTED = 801, c"hipErrorNotSupported", c"operation not supported";
    STREAM_CAPTURE_UNSUPPORTED = 900, c"hipErrorStreamCaptureUnsupported",
        c"operation not permitted when stream is capturing";
    STREAM_CAPTURE_UNMATCHED = 903, c"hipErrorStreamCaptureUnmatched",
        c"capture was not ended in the same stream as it began";
    GRAPH_EXEC_UPDATE_FAILURE = 910, c"hipErrorGraphExecUpdateFailure", c"the graph cannot be updated in place";
    UNKNOWN = 999, c"hipErrorUnknown", c"unknown error";
}

thread_local! {
    static LAST: Cell<Code> = const { Cell::new(Code::SUCCESS) };
    static LAST_OF_ANY_CALL: Cell<Code> = const { Cell::new(Code::SUCCESS) };
}

static FAULT: AtomicI32 = AtomicI32::new(0);

/// After a kernel's fault, all work on the device fails in the same way until the device is reset.
pub fn health() -> Status {
    match Code(FAULT.load(Ordering::Relaxed)) {
        Code::SUCCESS => Ok(()),
        fault => Err(fault),
    }
}

pub fn set_fault(code: Code) {
    FAULT.store(code.0, Ordering::Relaxed);
}

pub fn guarded(call: impl FnOnce() -> Status) -> Code {
    let status = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| {
        process::fail("this is a fault of gfxasm's own, and not of the program");
        Err(Code::UNKNOWN)
    });
    status.err().unwrap_or(Code::SUCCESS)
}

pub fn noted(code: Code) -> Code {
    LAST_OF_ANY_CALL.set(code);
    // Before HIP 7, a call that succeeds clears the last error.
    if code != Code::SUCCESS || (LAST.get() != Code::SUCCESS && process::hip_major() < 7) {
        LAST.set(code);
    }
    code
}

fn described(code: Code) -> (&'static CStr, &'static CStr) {
    code.name_and_meaning().or(Code::UNKNOWN.name_and_meaning()).unwrap_or_default()
}

export!(
    fn hipGetLastError() -> Code {
        health().err().unwrap_or(LAST.replace(Code::SUCCESS))
    }

    fn hipPeekAtLastError() -> Code {
        health().err().unwrap_or(LAST.get())
    }

    fn hipExtGetLastError() -> Code {
        health().err().unwrap_or(LAST_OF_ANY_CALL.replace(Code::SUCCESS))
    }

    fn hipGetErrorName(code: Code) -> *const c_char {
        described(code).0.as_ptr()
    }

    fn hipGetErrorString(code: Code) -> *const c_char {
        described(code).1.as_ptr()
    }

    fn hipDrvGetErrorName(code: Code, name: Out<*const c_char>) -> Code {
        guarded(|| name.set(code.name_and_meaning().ok_or(Code::INVALID_VALUE)?.0.as_ptr()))
    }

    fn hipDrvGetErrorString(code: Code, meaning: Out<*const c_char>) -> Code {
        guarded(|| meaning.set(code.name_and_meaning().ok_or(Code::INVALID_VALUE)?.1.as_ptr()))
    }
);
