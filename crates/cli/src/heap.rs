//! Huge pages for the heap of a large job, where page faults are otherwise a tenth of the time.

/// Below this size of input, clearing one huge page costs more than the faults that it saves.
const LARGE_INPUT: usize = 256 << 10;

pub fn prepare_for(input_size: usize) {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    if input_size >= LARGE_INPUT {
        PREPARED.call_once(ask_for_huge_pages);
    }
}

/// Grows glibc's heap once, marks the new part, and hands it back to `malloc`. Nothing is touched meanwhile.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "only the C library can tune its allocator; docs/speed.md has the gain")]
fn ask_for_huge_pages() {
    use std::hint::black_box;

    const HUGE_PAGE: usize = 2 << 20;
    /// The highest thresholds that glibc would come to by itself.
    const OWN_MAPPING: i32 = 32 << 20;
    const TRIMMING: i32 = 64 << 20;
    const BLOCK: usize = 30 << 20;

    // SAFETY: the advice changes no contents, and the blocks are freed once and never used.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING);
        libc::mallopt(libc::M_TRIM_THRESHOLD, TRIMMING);
        // What lies before the first boundary could only have small pages, so it is kept out of use.
        let gap = HUGE_PAGE - libc::sbrk(0).addr() % HUGE_PAGE;
        black_box(libc::malloc(gap));
        let blocks = [(); 2].map(|()| black_box(libc::malloc(BLOCK)));
        if !blocks.contains(&std::ptr::null_mut()) {
            let skipped = blocks[0].align_offset(HUGE_PAGE);
            libc::madvise(blocks[0].add(skipped), 2 * BLOCK - skipped, libc::MADV_HUGEPAGE);
        }
        blocks.into_iter().for_each(|block| libc::free(block));
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn ask_for_huge_pages() {}
