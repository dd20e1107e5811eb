//! Starting threads: how many there is room for, and on which core.

use std::thread::{self, Scope, ScopedJoinHandle};

/// What a main thread usually has.
const STACK: usize = 8 << 20;
/// The addresses that glibc's allocator reserves for each thread.
const ARENA: usize = 64 << 20;

/// Under `ulimit -v`, stacks and arenas may take a quarter of the address space.
pub fn affordable_threads() -> usize {
    system::address_space().map_or(usize::MAX, |limit| (limit / 4 / (STACK + ARENA) as u64) as usize)
}

/// None if the system refuses another thread.
pub fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    // Linux may leave a new thread on its parent's core for ten milliseconds, which is most of a listing. So the
    // parent lets it run for a moment, in which it moves.
    let taken = system::core();
    let apart = move || {
        system::leave(taken);
        work()
    };
    let thread = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, apart).ok();
    thread::yield_now();
    thread
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::process::{Resource, getrlimit};
    pub use rustix::thread::sched_getcpu as core;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn address_space() -> Option<u64> {
        getrlimit(Resource::As).current
    }

    /// Moves this thread off a core. It is free to come back.
    pub fn leave(taken: usize) {
        if core() == taken
            && taken < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(taken);
            _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn address_space() -> Option<u64> {
        None
    }

    pub fn core() -> usize {
        0
    }

    pub fn leave(_: usize) {}
}
