//! The process around the runtime: the command's settings, the release of HIP that is asked for, and messages.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::fmt::Display;
use std::io::Write;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use gfxasm::unstable::hip::{MAJORS, News, PREFIX, Settings, library_name};

use crate::border::{Address, lock};

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::from_environment);

/// 5, 6 or 7: the oldest whose library the program has loaded. The name without a number leads to the newest.
pub fn hip_major() -> u8 {
    static MAJOR: LazyLock<u8> = LazyLock::new(|| {
        let files = loaded_files();
        let is_loaded = |major: &u8| files.iter().any(|file| file.path.ends_with(library_name(*major)));
        MAJORS.into_iter().find(is_loaded).unwrap_or(MAJORS[MAJORS.len() - 1])
    });
    *MAJOR
}

/// Writes to standard error, after what the program has printed so far.
pub fn print(text: &[u8]) {
    // SAFETY: the C library's stream.
    unsafe { libc::fflush(stdout) };
    std::io::stderr().write_all(text).ok();
}

/// Prints what a kernel prints, in order with the program's own `printf`.
pub fn print_for_kernel(text: &[u8], is_error: bool) {
    if is_error {
        return print(text);
    }
    // SAFETY: the C library's stream, and a slice.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn fegetenv(environment: *mut FloatEnvironment) -> i32;
    fn fesetenv(environment: *const FloatEnvironment) -> i32;
}

/// Says why a call returns an error. A program that repeats the call gets the message once.
pub fn warn(message: impl Display) {
    static SAID: Mutex<Vec<String>> = Mutex::new(Vec::new());
    const REMEMBERED: usize = 100;
    let (line, mut said) = (format!("gfxasm: warning: {message}\n"), lock(&SAID));
    if !said.contains(&line) {
        print(line.as_bytes());
        said.insert(0, line);
        said.truncate(REMEMBERED);
    }
}

/// Prints an error that the command's exit status will show, even if the program overlooks it.
pub fn fail(message: impl Display) {
    print(format!("gfxasm: error: {message}\n").as_bytes());
    SETTINGS.tell(News::Failure);
}

struct LoadedFile {
    path: PathBuf,
    segments: Vec<Range<Address>>,
}

/// Unlike `dladdr`, this does not wait for another thread's `dlopen`, whose constructors may be waiting for this runtime.
fn loaded_files() -> Vec<LoadedFile> {
    // SAFETY: the loader passes a valid record, and the list that it was given below.
    unsafe extern "C" fn add(file: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> i32 {
        let (file, all) = unsafe { (&*file, &mut *all.cast::<Vec<LoadedFile>>()) };
        let path = OsStr::from_bytes(unsafe { CStr::from_ptr(file.dlpi_name) }.to_bytes()).into();
        let headers = unsafe { std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()) };
        let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let starts = loaded.map(|header| (file.dlpi_addr.wrapping_add(header.p_vaddr), header.p_memsz));
        all.push(LoadedFile { path, segments: starts.map(|(start, size)| start..start + size).collect() });
        0
    }
    let mut all = Vec::<LoadedFile>::new();
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
    all
}

/// The file of the program or library in which an address lies.
pub fn file_at(address: Address) -> Option<PathBuf> {
    let file = loaded_files().into_iter().find(|file| file.segments.iter().any(|range| range.contains(&address)))?;
    if file.path.as_os_str().is_empty() { std::env::current_exe().ok() } else { Some(file.path) }
}

/// The address of one of HIP's functions in this library.
pub fn own_function(name: &[u8]) -> Option<Address> {
    let library = file_at(own_function as *const () as Address)?;
    function_in(
        library.as_os_str().as_bytes(),
        &[PREFIX.as_bytes(), name.strip_suffix(b"_spt").unwrap_or(name)].concat(),
    )
}

pub fn function_in(library: &[u8], name: &[u8]) -> Option<Address> {
    let (library, name) = (CString::new(library).ok()?, CString::new(name).ok()?);
    // SAFETY: the strings are valid, and the library is never closed.
    let address = unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        if handle.is_null() { handle } else { libc::dlsym(handle, name.as_ptr()) }
    };
    (!address.is_null()).then_some(address as Address)
}

/// The process's readable memory. HIP passes a binary without its size, and this keeps a damaged one from being followed
/// into a segmentation fault.
pub struct Readable(Vec<Range<Address>>);

impl Readable {
    pub fn now() -> Readable {
        let mut ranges: Vec<Range<Address>> = Vec::new();
        let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
        let readable = |line: &str| {
            let (range, rest) = line.split_once(' ')?;
            let (start, end) = range.split_once('-').filter(|_| rest.starts_with('r'))?;
            Some(Address::from_str_radix(start, 16).ok()?..Address::from_str_radix(end, 16).ok()?)
        };
        for range in String::from_utf8_lossy(&maps).lines().filter_map(readable) {
            match ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        Readable(ranges)
    }

    /// # Safety
    /// Only the binary at the start may be read, and only while the program keeps it.
    pub unsafe fn from(&self, address: Address) -> &'static [u8] {
        let range = self.0.iter().find(|range| range.contains(&address));
        range.map_or(&[], |it| unsafe { std::slice::from_raw_parts(address as *const u8, (it.end - address) as usize) })
    }
}

/// Room for any processor's `fenv_t`.
type FloatEnvironment = [u64; 8];

/// The emulator computes with the host's floats, and a program linked with `-ffast-math` has them flush denormals.
pub fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    const DEFAULT: *const FloatEnvironment = usize::MAX as _;
    let mut saved = FloatEnvironment::default();
    // SAFETY: Rust assumes the default environment, which this sets. Threads that `work` starts inherit it.
    unsafe { (fegetenv(&mut saved), fesetenv(DEFAULT)) };
    let result = work();
    unsafe { fesetenv(&saved) };
    result
}

/// The host's memory, which is the device's too.
pub fn memory_bytes() -> u64 {
    // SAFETY: these only read numbers.
    static BYTES: LazyLock<u64> = LazyLock::new(|| unsafe {
        libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64
    });
    *BYTES
}
