//! The heap: whether it has run out, and huge pages for a large job.
//!
//! The first is no matter of speed: it lets the command end with an error in place of an abort. The second takes a
//! seventh off `dis` and off assembling a compiler's output, which is otherwise spent in page faults.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);

/// The system's allocator, with a record of failure. Rust aborts after one, and `errno` does not last until then.
struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

#[inline(always)]
fn watched(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        HAS_RUN_OUT.store(true, Ordering::Relaxed);
    }
    block
}

const HUGE_PAGE: usize = 2 << 20;

/// A thread that takes a block of this size has real work.
const WORKING_BLOCK: usize = 32 << 10;

#[inline(always)]
fn advised(size: usize, take: impl FnOnce() -> *mut u8) -> *mut u8 {
    watched(if size < WORKING_BLOCK { take() } else { take_large(size, take) })
}

/// A large block may lie in any thread's part of the heap, or in a mapping of its own.
#[cold]
#[inline(never)]
fn take_large(size: usize, take: impl FnOnce() -> *mut u8) -> *mut u8 {
    prepare_thread(1);
    let block = take();
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        advise_huge_pages(block, size);
    }
    block
}

#[allow(unsafe_code, reason = "an allocator's interface is unsafe")]
// SAFETY: each call is passed on as it is.
unsafe impl GlobalAlloc for Watched {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(layout.size(), move || unsafe { System.alloc(layout) })
    }

    /// It gets no advice, since it may be a table that is touched only here and there.
    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        watched(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(size, move || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(unix)]
pub fn has_run_out() -> bool {
    HAS_RUN_OUT.load(Ordering::Relaxed)
}

/// Below this size of input, clearing one huge page costs more than the faults that it saves.
const LARGE_INPUT: usize = 256 << 10;

/// How many more threads get huge pages. Each costs memory, and a long job starts many that inherit their heaps.
static THREADS_LEFT: AtomicU8 = AtomicU8::new(0);

pub fn prepare_for(input_size: usize) {
    const MOST_THREADS: u8 = 8;
    static PREPARED: std::sync::Once = std::sync::Once::new();
    if input_size >= LARGE_INPUT {
        PREPARED.call_once(|| {
            THREADS_LEFT.store(MOST_THREADS, Ordering::Relaxed);
            prepare_thread(2);
        });
    }
}

fn prepare_thread(blocks: usize) {
    thread_local!(static IS_PREPARED: Cell<bool> = const { Cell::new(false) });
    let has_turn = || THREADS_LEFT.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
    if !IS_PREPARED.get() && has_turn() {
        IS_PREPARED.set(true);
        ask_for_huge_pages(blocks);
    }
}

/// Grows this thread's heap by one or two blocks, marks them, and hands them back to `malloc`. Nothing is touched
/// meanwhile. Only the main thread's heap is sure to have room for two in a row.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "only the C library can tune its allocator; docs/internals/speed.md has the gain")]
fn ask_for_huge_pages(count: usize) {
    use std::hint::black_box;
    use std::ptr::null_mut;

    /// The highest thresholds that glibc would come to by itself.
    const OWN_MAPPING: i32 = 32 << 20;
    const TRIMMING: i32 = 64 << 20;
    const BLOCK: usize = 30 << 20;
    /// No block of this size has been freed yet, so one comes from the heap's end.
    const PROBE: usize = 32 << 10;
    /// Room for what `malloc` writes between blocks. One byte written past the boundary would give that page up.
    const HEADERS: usize = 256;

    // SAFETY: the advice changes no contents, and the blocks are freed once and never used.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING);
        libc::mallopt(libc::M_TRIM_THRESHOLD, TRIMMING);
        // What lies before the first boundary could only have small pages, so it is kept out of use.
        let first_free = libc::malloc(PROBE).addr() + PROBE + HEADERS;
        black_box(libc::malloc(HUGE_PAGE - first_free % HUGE_PAGE));
        let blocks = [0, 1].map(|index| if index < count { black_box(libc::malloc(BLOCK)) } else { null_mut() });
        if !blocks[..count].contains(&null_mut()) {
            advise_huge_pages(blocks[0].cast(), count * BLOCK);
        }
        blocks.into_iter().for_each(|block| libc::free(block));
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn ask_for_huge_pages(_: usize) {}

/// Marks all pages that the bytes touch. A mapping that is marked in part becomes two, which `realloc` has to copy.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[cold]
#[inline(never)]
#[allow(unsafe_code, reason = "only the system can choose the size of pages")]
fn advise_huge_pages(start: *mut u8, size: usize) {
    /// The most that `malloc` adds to a block's end before it rounds a mapping up to pages.
    const SLACK: usize = 16;

    // SAFETY: the advice changes no contents.
    unsafe {
        let before = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(start.wrapping_sub(before).cast(), before + size + SLACK, libc::MADV_HUGEPAGE);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn advise_huge_pages(_: *mut u8, _: usize) {}
