//! Bounds on what an input may ask of us.

/// The most bytes taken from a pipe or a device, which must be held in memory. A file of any size is mapped.
pub const STREAM_BYTES: usize = 512 << 20;
/// The errors after which the C preprocessor stops. Headers that include each other twice would never end.
pub const PREPROCESSOR_ERRORS: usize = 100;
/// The instructions that all waves of a run may take together, unless the caller says otherwise.
pub const STEPS: u64 = 1 << 36;
/// The header of a `.npy` file. NumPy's own reader stops at 10,000 bytes.
pub const NPY_HEADER_BYTES: u64 = 16 << 10;
/// The header of a recorded launch, which has about 150 bytes for each buffer.
pub const RECORDING_HEADER_BYTES: u64 = 16 << 20;
/// The text of one `printf` in a kernel, and the buffer for all buffered ones of a launch.
pub const PRINTF_BYTES: usize = 16 << 20;
/// A width or a precision in its format.
pub const PRINTF_WIDTH: usize = 4096;
/// All that kernels have from `malloc`.
pub const MALLOC_BYTES: u64 = 1 << 30;

/// The errors and findings that an editor is shown for one source with its includes.
pub const EDITOR_PROBLEMS: usize = 1000;
