//! Starting threads, as many as there is room for.

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// What a main thread usually has.
const STACK: usize = 8 << 20;
/// The addresses that glibc's allocator reserves for each thread.
const ARENA: usize = 64 << 20;

/// A pool of up to `threads` threads, or none if there is no room for them or the system refuses one.
pub fn pool_of(threads: usize) -> Option<ThreadPool> {
    // Under `ulimit -v`, stacks and arenas may take a quarter of the address space.
    let affordable = address_space().map_or(usize::MAX, |limit| (limit / 4 / (STACK + ARENA) as u64) as usize);
    let builder = ThreadPoolBuilder::new().num_threads(threads.min(affordable)).stack_size(STACK);
    (affordable > 1).then(|| builder.build().ok()).flatten()
}

fn address_space() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(target_os = "linux"))]
    None
}
